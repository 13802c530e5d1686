// compile_commands.json, for editors. clangd reads none of nvcc's commands, so those are put in clang's
// words.
#pragma once

#include "driver/built.h"

const char *compile_commands_json(Arena *arena, const Machine *machine, const Built *built, size_t count);
