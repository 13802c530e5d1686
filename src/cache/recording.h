// A recording: a folder with what a command loaded, which serves it where nothing can be compiled.
//
// Later versions of cuweld must find its entries, so a key never comes from cache_key().
#pragma once

#include "base/error.h"
#include "base/hash.h"

#define RECORD_VARIABLE "CUWELD_RECORD"     // the absolute folder that is being recorded into
#define PREBUILT_VARIABLE "CUWELD_PREBUILT" // the folder that is served from

// Creates the folder that is to be recorded into.
bool recording_start(Arena *arena, Strs env, Error *error);
// `kind` is a plain file name, such as "lazy-kernels". A plain miss, also when there is no prebuilt folder,
// leaves `error` alone. After ERR_RECORDING_UNUSABLE the caller may build the thing instead. What is found
// also goes into the recording that is being made.
bool recording_get(Arena *arena, Strs env, const char *kind, Digest key, Bytes *content, Error *error);
// Does nothing unless a recording is being made. Any number of processes may add to it at once.
bool recording_put(Arena *arena, Strs env, const char *kind, Digest key, Bytes content, Error *error);
