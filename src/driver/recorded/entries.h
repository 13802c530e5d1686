// The entries of a recording: what a load gave, with the conditions under which it may be served again.
#pragma once

#include "driver/recorded/user_files.h"

typedef struct {
    const char *name;
    LoadOptions options;
    LoadOptions abis; // see load_abi
    UserFiles files;
    Archs archs;             // of its device code
    const char *arch_list;   // that they came from; see load_arch_list
    Version cuda;            // that its device code was built with
    const char *binary_name; // or NULL if it has no binary
    Digest binary_digest;
    Bytes result; // whatever else its kind needs

    const char *binary; // the file's path; not stored
} RecordedLoad;

// Adds it, with its binary, to the recording that is being made, if one is.
bool entry_save(Arena *arena, const Load *load, RecordedLoad entry, Error *error);
// NULL unless it has the load's name.
RecordedLoad *entry_unpack(Arena *arena, const Load *load, Bytes content);
