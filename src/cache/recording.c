#include "cache/recording.h"

#include "base/env.h"
#include "base/path.h"
#include "cache/store.h"
#include "os/files.h"

// All that cuweld writes is below this name, so the folder may hold other things.
#define FORMAT_FOLDER "cuweld-recording-1"

static const char *entry_path(Arena *arena, const char *folder, const char *kind, Digest key) {
    return str_format(arena, "%s/" FORMAT_FOLDER "/%s/%s", folder, kind, digest_hex(arena, key));
}

// Whoever can write to a folder on the way can put code into the process.
static bool is_trusted(Arena *arena, Strs env, const char *entry, Error *error) {
    const char *part = entry;
    for (int level = 0; level < 3 && !env_flag(env, "CUWELD_CACHE_SHARED"); level++) {
        part = path_parent(arena, part);
        if (os_others_access(arena, part) != OTHERS_WRITE) continue;
        fail(error, ERR_CACHE_UNTRUSTED, "other users can write to the recording in %s", part);
        error_cause(error, "they could put their code into what you load");
        return error_hint(error, "give it to root or to yourself, and run `chmod -R go-w` on it; "
                                 "or set CUWELD_CACHE_SHARED=1 to trust them");
    }
    return true;
}

bool recording_start(Arena *arena, Strs env, Error *error) {
    const char *folder = env_get(env, RECORD_VARIABLE);
    return os_make_folders(arena, path_join(arena, folder, FORMAT_FOLDER)) ||
           fail(error, ERR_IO, "cannot record into %s: %s", folder, os_last_error(arena));
}

bool recording_get(Arena *arena, Strs env, const char *kind, Digest key, Bytes *content, Error *error) {
    const char *folder = env_get(env, PREBUILT_VARIABLE);
    if (!folder) return false;
    const char *path = entry_path(arena, folder, kind, key);
    if (!is_trusted(arena, env, path, error) || !os_is_file(path)) return false;
    Bytes sealed;
    if (!os_read_file(arena, path, &sealed))
        return fail(error, ERR_RECORDING_UNUSABLE, "cannot read %s: %s", path, os_last_error(arena));
    if (!record_unseal(key, sealed, content))
        return fail(error, ERR_RECORDING_UNUSABLE, "%s is damaged", path);
    return recording_put(arena, env, kind, key, *content, error);
}

bool recording_put(Arena *arena, Strs env, const char *kind, Digest key, Bytes content, Error *error) {
    const char *folder = env_get(env, RECORD_VARIABLE);
    if (!folder) return true;
    const char *path = entry_path(arena, folder, kind, key);
    return cache_put_named(arena, path, record_seal(arena, key, content), false) ||
           fail(error, ERR_IO, "cannot add to the recording in %s: %s", folder, os_last_error(arena));
}
