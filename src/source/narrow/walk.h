// The state of one search for what stays, and the ways to ask for a declaration.
#pragma once

#include "source/narrow/horizons.h"
#include "source/narrow/locals.h"

typedef struct {
    Horizon horizon;
    DeclIndex decl;
} QueuedDecl;

typedef struct {
    const uint64_t *scopes;
    Horizon horizon;
} LastUse;

typedef struct {
    Symbol name;
    const uint64_t *scopes;
    TokenIndex at;
} Mention;

typedef struct {
    Reach reach;
    const Outline *outline;
    const TokenList *tokens;
    const bool *hollow, *excluded;
    VEC(QueuedDecl) heap; // the farthest horizon first, so that few declarations are scanned twice
    VEC(DeclIndex) filtered, called;
    ScopeSet active;     // the namespaces in which kept code can find operators without their operands' help
    Horizon *associated; // by scope: how far a type from it can be an argument
    LastUse *last_uses;
    VEC(Mention) mentions; // of functions, of which at least one must be declared
    Locals locals;
} Walk;

// Keeps a declaration, and queues it for its own names to be followed.
void keep(Walk *walk, DeclIndex index, Horizon horizon);
QueuedDecl dequeue(Walk *walk);
bool comes_too_late(const Decl *decl, Horizon wanted);

// A name has found the declaration, which stays unless it comes too late or the overload filter keeps it out.
void want(Walk *walk, DeclIndex index, Horizon horizon);
void want_all_members(Walk *walk, DeclIndex index);

// What a name finds in these namespaces, in any class, by argument-dependent lookup, and in the user's code.
void want_in(Walk *walk, Symbol name, const uint64_t *scopes, Horizon horizon);
void want_member(Walk *walk, Symbol name, Horizon horizon, MemberUse use);
void want_by_call(Walk *walk, Symbol name, Horizon horizon);
void want_users_functions(Walk *walk, Symbol name, Horizon horizon);
