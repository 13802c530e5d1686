// Reads a build.ninja, as far as torch's builder and the projects that change it use the language.
#pragma once

#include "base/map.h"

typedef struct {
    const char *command; // for /bin/sh
    Strs inputs, outputs;
    bool reads_headers; // it has inputs that only a depfile tells
} Edge;

typedef VEC(Edge) Edges;

// The value that ninja gives `NAME = TEXT`, or NULL if it would refuse the text.
const char *ninja_expand(Arena *arena, const char *text, const Map *variables);
// False for a mistake, and for what is not supported: include, phony, response files, dynamic dependencies.
bool ninja_read(Arena *arena, const char *text, Edges *edges);
