// The user's files behind a load, each known by its way from one of the load's places, so that they may move.
//
// Checking them only repeats the lookups that were recorded. It reads no C++, so it gives the same answer in
// every later version.
#pragma once

#include "driver/recorded/load.h"

// Recordings hold the numbers.
typedef enum {
    OWNER_PROJECT,
    OWNER_OUTSIDE, // beyond the project, like a library's checkout: it may be left behind as a whole
    OWNER_PACKAGE, // installed: any of its files may be left behind
    OWNER_TOOL     // of the compilers, Python or a framework: nothing in it is looked at
} PlaceOwner;

typedef struct {
    LoadPlace place;
    PlaceOwner owner;
} RecordedPlace;

typedef struct {
    size_t place;
    const char *name; // from the place, or from the folder of a file; "" is that file. It may be absolute
    bool exists, may_go;
    Digest content;
} FileLookup;

typedef struct {
    VEC(RecordedPlace) places;
    VEC(FileLookup) lookups;
    Strs names; // that any header looks for. Unless a lookup says so, no folder of headers has them
} UserFiles;

void user_files_pack(Buf *out, const UserFiles *files);
UserFiles user_files_unpack(Arena *arena, Unpacker *in);
const char *user_file_path(Arena *arena, LoadPlace place, const char *name);
// Adds a sentence for each difference.
void user_files_compare(Arena *arena, const UserFiles *files, LoadPlaces now, Strs *differences);
