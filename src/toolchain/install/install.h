// Decides what to install, and installs it.
#pragma once

#include "base/json.h"
#include "toolchain/install/bundles.h"

// What the user asked for by name; all zero for "what is missing".
typedef struct {
    Pin cuda;
    int gcc;
    Strs libraries;
} Order;

typedef struct {
    bool dry_run;
    Bundles bundles; // what was installed, or would be
} Installation;

// Until a build with these needs works, also with torch if one with CUDA is installed, or nothing more helps.
bool install_missing(Arena *arena, const Machine *machine, Needs needs, Installation *installation,
                     Error *error);
// A toolkit comes with a gcc if no compiler here suits it.
bool install_order(Arena *arena, const Machine *machine, Needs needs, const Order *order,
                   Installation *installation, Error *error);

// Adds the member "installed" to an object that is open.
void installation_json(Json *json, const Installation *installation);
