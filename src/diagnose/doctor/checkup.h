// What `cuweld doctor` and `cuweld toolchain list` report: all that was found, the choice, and why the rest
// lost.
#pragma once

#include "base/json.h"
#include "toolchain/toolchain.h"

typedef enum { STANDING_CHOSEN, STANDING_USABLE, STANDING_REJECTED, STANDING_FOUND } Standing;

typedef struct {
    const char *section; // "toolkits", "compilers", "python", "frameworks", "driver", "gpus", "libraries"
    const char *name, *version, *path, *origin;
    Standing standing;
    ErrorCode code;     // why it was rejected, if there is a code for it
    const char *reason; // why it lost, or NULL
    Strs details;       // NAME=VALUE
} Item;

typedef struct {
    VEC(Item) items;
    bool solved;
    Toolchain chosen;
    const Toolchain *for_torch; // where a torch with CUDA is installed and a set works for it
    bool runs_here;             // there is a GPU that the chosen architectures cover
    VEC(Error) problems;
    Strs warnings;
} Checkup;

// What a module with CUDA needs, with the user's choices.
Needs checkup_needs(Needs choices);

// False only if it was interrupted or a choice cannot be read. Other trouble is among the problems.
bool checkup_run(Arena *arena, const Machine *machine, const Needs *needs, Checkup *checkup, Error *error);

const char *checkup_items_text(Arena *arena, const Checkup *checkup);
// These add members to an object that is open.
void checkup_items_json(Json *json, const Checkup *checkup);
void checkup_choice_json(Json *json, const char *key, const Toolchain *toolchain);
// "CUDA 13.0 with gcc 12.2 for sm_90"
const char *checkup_choice_text(Arena *arena, const Toolchain *toolchain);
