// Puts a linked file, and what it needs beside it, in the request's output folder.
#pragma once

#include "driver/built.h"

// NULL if it stays in the cache.
const char *delivery_path(Arena *arena, const Machine *machine, const Built *built);
// Sets `built->path`.
bool deliver(Arena *arena, const Machine *machine, Built *built, Error *error);
