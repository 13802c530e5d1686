// The server of CUWELD_REMOTE_CACHE: records and files by GET and PUT, checked like those of the local cache.
// Any trouble is a miss and one warning. A server that fails or is slow is left alone for the rest of the
// run.
#pragma once

#include "exec/cached_result.h"
#include "host/machine.h"

typedef struct RemoteCache RemoteCache;

// `*remote` is NULL if none is set. Nothing is contacted yet. `folder` is for its own files.
bool remote_cache_open(Arena *arena, const Machine *machine, const char *folder, RemoteCache **remote,
                       Error *error);
void remote_cache_close(RemoteCache *remote);
bool remote_cache_is_writable(const RemoteCache *remote); // as the user set it

// One thread's use of it.
typedef struct {
    RemoteCache *remote;
    Arena *arena;
    const char *folder; // for the files in transit
    const KillSwitch *kill_switch;
} RemoteAccess;

bool remote_get_record(RemoteAccess access, Digest key, Bytes *record);
bool remote_put_record(RemoteAccess access, Digest key, Bytes record);
bool remote_get_file(RemoteAccess access, StoredFile file, const char *path);
bool remote_put_file(RemoteAccess access, StoredFile file, const char *path);
