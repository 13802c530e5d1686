// A recorded binary's run path names the folders of the machine that built it, which may have moved or gone.
#pragma once

#include "driver/recorded/load.h"

// Opens, in this process, the libraries that the binary needs and that now lie elsewhere: in the load's own
// folders, or in NVIDIA's wheels. The dynamic loader then knows them by their sonames.
void open_needed_libraries(Arena *arena, const Load *load, const char *binary);
