#include "source/narrow/walk.h"

#include "source/narrow/overload_filter.h"

static void enqueue(Walk *walk, QueuedDecl queued) {
    size_t at = walk->heap.count;
    PUSH(walk->outline->arena, &walk->heap, queued);
    for (; at && walk->heap.items[(at - 1) / 2].horizon < queued.horizon; at = (at - 1) / 2)
        walk->heap.items[at] = walk->heap.items[(at - 1) / 2];
    walk->heap.items[at] = queued;
}

QueuedDecl dequeue(Walk *walk) {
    QueuedDecl *items = walk->heap.items, first = items[0], last = items[--walk->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < walk->heap.count; at = child) {
        child += child + 1 < walk->heap.count && items[child + 1].horizon > items[child].horizon;
        if (items[child].horizon <= last.horizon) break;
        items[at] = items[child];
    }
    items[at] = last;
    return first;
}

void keep(Walk *walk, DeclIndex index, Horizon horizon) {
    if (!horizon || (walk->excluded && walk->excluded[index])) return;
    horizon = higher(horizon, walk->outline->decls.items[index].range.end);
    if (horizon <= walk->reach.decls[index].horizon) return;
    walk->reach.decls[index].horizon = horizon;
    enqueue(walk, (QueuedDecl){horizon, index});
}

// What is declared after the last use of its name cannot be what the name meant. But a variable may be
// defined later, and a specialisation chosen later.
bool comes_too_late(const Decl *decl, Horizon wanted) {
    if (decl->parent)
        return decl->kind == DECL_FUNCTION && !(decl->flags & IS_TEMPLATE) && wanted < decl->class_begin;
    bool is_type = decl->kind == DECL_FUNCTION || decl->kind == DECL_CLASS || decl->kind == DECL_FORWARD ||
                   decl->kind == DECL_ENUM || decl->kind == DECL_ALIAS;
    return is_type && !decl->outside && !(decl->flags & IS_SPECIALISATION) && wanted <= decl->range.begin;
}

void want(Walk *walk, DeclIndex index, Horizon horizon) {
    DeclState *state = &walk->reach.decls[index];
    const Decl *decl = &walk->outline->decls.items[index];
    if (horizon <= state->wanted) return;
    state->wanted = horizon;
    if (decl->parent) {
        if (!comes_too_late(decl, horizon))
            keep(walk, index, lower(horizon, walk->reach.decls[decl->parent].horizon));
    } else if (is_filtered(decl)) {
        if (!state->filtered) PUSH(walk->outline->arena, &walk->filtered, index);
        state->filtered = true;
    } else if (!comes_too_late(decl, horizon)) {
        keep(walk, index, horizon);
    }
}

// A member that is only called need not be kept for a use that is no call.
void want_member(Walk *walk, Symbol name, Horizon horizon, MemberUse use) {
    if (horizon <= walk->reach.names[name].member[use]) return;
    walk->reach.names[name].member[use] = horizon;
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].member_entries) {
        const Decl *member = &walk->outline->decls.items[entry->decl];
        if (member->parent && serves(walk->outline, member, use)) want(walk, entry->decl, horizon);
    }
}

// The device pass drops a function of the user's only if no kept code has its name.
void want_users_functions(Walk *walk, Symbol name, Horizon horizon) {
    if (!walk->outline->names[name].is_users_function || walk->reach.names[name].users_wanted) return;
    walk->reach.names[name].users_wanted = true;
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) {
        if (walk->outline->decls.items[entry->decl].flags & IS_USER) want(walk, entry->decl, horizon);
    }
}

void want_all_members(Walk *walk, DeclIndex index) {
    DeclIndex end = walk->outline->decls.items[index].members_end;
    spend(walk->tokens, end - index);
    if (walk->reach.decls[index].whole) return;
    walk->reach.decls[index].whole = true;
    while (++index < end) {
        const Decl *member = &walk->outline->decls.items[index];
        want(walk, index, EVERYWHERE);
        // A nested class may be defined outside.
        EACH_ENTRY(entry, walk->outline,
                   member->kind == DECL_FORWARD ? walk->outline->names[member->name].member_entries : 0) {
            if (walk->outline->decls.items[entry->decl].outside) want_all_members(walk, entry->decl);
        }
    }
}

void want_in(Walk *walk, Symbol name, const uint64_t *scopes, Horizon horizon) {
    LastUse *last = &walk->last_uses[name];
    if (last->scopes == scopes && last->horizon >= horizon) return;
    *last = (LastUse){scopes, horizon};
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) {
        if (scope_set_has(scopes, walk->outline->decls.items[entry->decl].scope))
            want(walk, entry->decl, horizon);
    }
}

void want_by_call(Walk *walk, Symbol name, Horizon horizon) {
    NameState *state = &walk->reach.names[name];
    if (!state->by_call) {
        EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) {
            const Decl *decl = &walk->outline->decls.items[entry->decl];
            bool is_using = decl->kind == DECL_ALIAS && !(decl->flags & IS_TYPEDEF) &&
                            !walk->outline->names[name].is_type;
            if (decl->kind == DECL_FUNCTION || is_using)
                PUSH(walk->outline->arena, &walk->called, entry->decl);
        }
    }
    state->by_call = higher(state->by_call, horizon);
}
