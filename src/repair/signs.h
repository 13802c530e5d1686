// Guesses from the text of the user's files which repairs a unit will need, to spare it a failure for each.
//
// A row's `sign` and `unless` are tokens with spaces between. "?" is any token, a name may end in '*', and
// one that starts with '^' must start its line.
#pragma once

#include "repair/repairs.h"

typedef struct {
    RepairSet used;
    RepairSet own; // the files declare one of its names, or test for it, so they may not need it
} Signs;

// Adds those of one file.
void signs_read(const char *path, Signs *signs);

// What is known of a build's libraries.
typedef struct {
    Version torch, cuda;
    RepairSet proven; // errors have called for these
} Age;

RepairSet signs_guess(const Signs *signs, const Age *age);
