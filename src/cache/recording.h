// A recording: a folder with what a command loaded, which serves it where nothing can be compiled.
//
// Later versions of cuweld must find its entries, so a key never comes from cache_key(). Any number of
// processes may add to it at once. The functions that add do nothing unless a recording is being made.
#pragma once

#include "base/error.h"
#include "base/hash.h"

#define RECORD_VARIABLE "CUWELD_RECORD"     // the absolute folder that is being recorded into
#define PREBUILT_VARIABLE "CUWELD_PREBUILT" // the folder that is served from

// Creates the folder that is to be recorded into.
bool recording_start(Arena *arena, Strs env, Error *error);
// Fails unless the prebuilt folder holds a recording that this process can read.
bool recording_check(Arena *arena, Strs env, Error *error);

// `kind` is a plain file name, such as "lazy-kernels". A plain miss, also when there is no prebuilt folder,
// leaves `error` alone. After ERR_RECORDING_UNUSABLE the caller may build the thing instead. What is found
// also goes into the recording that is being made.
bool recording_get(Arena *arena, Strs env, const char *kind, Digest key, Bytes *content, Error *error);
bool recording_put(Arena *arena, Strs env, const char *kind, Digest key, Bytes content, Error *error);

// A group holds the loads that share a key. Each says for itself when it may be used.
typedef struct {
    uint64_t serial; // higher in the one that was recorded later
    Bytes content;
} GroupMember;

typedef VEC(GroupMember) GroupMembers;

// Of every group if `key` is NULL. One that cannot be used is left out, and sets `error`.
GroupMembers recording_members(Arena *arena, Strs env, const Digest *key, Error *error);
bool recording_add_member(Arena *arena, Strs env, Digest key, Bytes content, Error *error);

// A binary keeps its name, and is loaded where it lies. NULL unless it is whole.
const char *recording_get_binary(Arena *arena, Strs env, Digest digest, const char *name, Error *error);
bool recording_put_binary(Arena *arena, Strs env, const char *path, Digest *digest, Error *error);
