// The repairs: what old code expects of torch, CUDA and the standard library, and how to give it back.
//
// A repair adds a header to a unit's command, and changes no file. It is made only in a build that has
// failed without it, and means what the old name meant. To add one, add a row to repairs.c and a case to
// tests/aged.
#pragma once

#include "base/error.h"
#include "host/version.h"

// The lists have spaces between their items. A name may have a scope, as in cub::Sum, and may end in '*'.
typedef struct {
    const char *name; // in the report
    const char *note;

    // What calls for it: a name that is not declared, a header that is not found, or an error that has all
    // the parts of `message`.
    const char *names, *headers;
    const char *const *message;

    // The header: these files of headers/, and then this text.
    const char *files, *text;

    // Once a build has failed for its age, a unit that uses one of the names gets the repair untried, if its
    // torch or CUDA is at least this release. Tokens may stand for the names: see repair/signs.h.
    Version gone_in_torch, gone_in_cuda;
    const char *sign, *unless;
} Repair;

enum { MOST_REPAIRS = 128 };

extern const Repair REPAIRS[];
extern const size_t REPAIR_COUNT;

// What is gone and has no exact equivalent, so that a person must choose.
typedef struct {
    const char *names, *headers;
    ErrorCode code;
    const char *advice;
} Porting;

extern const Porting PORTINGS[];
extern const size_t PORTING_COUNT;

// How a unit has a repair: in place of the missing headers, before its first line, or both.
enum { REPAIR_AS_HEADER = 1, REPAIR_FORCED = 2 };

typedef struct {
    uint8_t how[MOST_REPAIRS]; // by row
} RepairSet;

// Whether that adds anything.
bool repair_set_add(RepairSet *set, const RepairSet *more);
const char *repair_text(Arena *arena, const Repair *repair);
// Unless CUWELD_REPAIR says no.
bool repairs_are_wanted(Strs env);
