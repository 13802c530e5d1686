#include "cache/folder.h"

#include "base/env.h"
#include "base/path.h"
#include "os/files.h"
#include "os/system.h"

#define FORMAT_FOLDER "v1"
#define DEFAULT_SIZE_LIMIT "10G"

bool cache_parse_size(Arena *arena, const char *text, uint64_t *size) {
    const char *at = str_lower(arena, str_trim(arena, text));
    if (!is_digit(*at)) return false;
    double value = 0, place = 1;
    for (; is_digit(*at); at++) value = value * 10 + (*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at); at++) value += (*at - '0') * (place /= 10);
    while (*at == ' ') at++;
    const char *units = "kmgt", *unit = *at ? strchr(units, *at) : NULL;
    if (unit)
        for (at++; units <= unit; units++) value *= 1024;
    *size = value < 1e18 ? (uint64_t)value : UINT64_MAX;
    return str_in(at, LIST("", "b")) || (unit && str_in(at, LIST("i", "ib")));
}

static const char *choose_folder(Arena *arena, Strs env) {
    const char *given = env_get(env, "CUWELD_CACHE_DIR"),
               *home = env_get(env, ON_WINDOWS ? "USERPROFILE" : "HOME");
    if (given) return home && path_after(given, "~/") ? path_join(arena, home, given + 2) : given;
    const char *shared = env_get(env, "XDG_CACHE_HOME");
    if (shared) return path_join(arena, shared, "cuweld");
    if (ON_WINDOWS && env_get(env, "LOCALAPPDATA"))
        return path_join(arena, env_get(env, "LOCALAPPDATA"), "cuweld/cache");
    if (!home) home = os_home_folder(arena);
    return home ? path_join(arena, home, ".cache/cuweld") : NULL;
}

static const char *epoch_path(Arena *arena, const Cache *cache) {
    return path_join(arena, cache->entries, "epoch");
}

Digest cache_epoch(Arena *arena, const Cache *cache) {
    Hasher hasher = hash_begin();
    hash_stamp(&hasher, epoch_path(arena, cache));
    return hash_end(&hasher);
}

void cache_start_epoch(Arena *arena, const Cache *cache) {
    os_replace_file(arena, epoch_path(arena, cache), bytes_of(""), false);
}

// Made as they are needed, they would get the umask of whoever needed them first.
static void make_shared_sections(Arena *arena, const Cache *cache) {
    for (const char *const *name = LIST("work", "records", "files", "named", "locks"); *name; name++) {
        const char *section = path_join(arena, cache->entries, *name);
        os_make_folder_like_parent(arena, section);
        for (int shard = 0; shard < 16 && !str_equal(*name, "work"); shard++)
            os_make_folder_like_parent(arena, str_format(arena, "%s/%x", section, shard));
    }
}

bool cache_make(Arena *arena, const Cache *cache) {
    if (os_is_file(epoch_path(arena, cache))) return true;
    if (cache->shared) {
        if (!os_make_folders(arena, cache->folder) || !os_make_folder_like_parent(arena, cache->entries))
            return false;
        make_shared_sections(arena, cache);
    } else if (!os_make_private_folder(arena, cache->folder) ||
               !os_make_private_folder(arena, cache->entries)) {
        return false;
    }
    // Not by rename: processes that start together must agree on one file.
    FileLock creator = {0};
    os_try_lock(epoch_path(arena, cache), &creator);
    os_unlock(&creator);
    return true;
}

// Whoever can write to the cache can put code into every process that loads from it.
static const char *untrusted_part(Arena *arena, const Cache *cache) {
    OthersAccess access = cache->shared ? OTHERS_NOTHING : os_others_access(arena, cache->folder);
    if (access == OTHERS_WRITE) return cache->folder;
    return access == OTHERS_READ && os_others_access(arena, cache->entries) == OTHERS_WRITE ? cache->entries
                                                                                            : NULL;
}

static void place(Arena *arena, Cache *cache, const char *folder) {
    cache->folder = folder;
    cache->entries = path_join(arena, folder, FORMAT_FOLDER);
}

bool cache_open(Arena *arena, Strs env, const char *cwd, Cache *cache, Error *error) {
    const char *limit = env_get(env, "CUWELD_CACHE_SIZE"), *folder = choose_folder(arena, env);
    *cache = (Cache){.shared = env_flag(env, "CUWELD_CACHE_SHARED")};
    if (!cache_parse_size(arena, limit ? limit : DEFAULT_SIZE_LIMIT, &cache->size_limit)) {
        fail(error, ERR_USAGE, "CUWELD_CACHE_SIZE is '%s', which is not a size", limit);
        return error_hint(error, "write it like 500M or 20G");
    }
    if (!folder) {
        fail(error, ERR_CACHE_UNUSABLE, "there is no home folder to keep the cache in");
        return error_hint(error, "set CUWELD_CACHE_DIR to a folder that you can write to");
    }
    place(arena, cache, path_absolute(arena, cwd, folder));
    const char *untrusted = untrusted_part(arena, cache);
    if (untrusted) {
        fail(error, ERR_CACHE_UNTRUSTED, "other users can write to the cache in %s", untrusted);
        error_cause(error, "they could put their code into what you load");
        return error_hint(error, "set CUWELD_CACHE_DIR to a folder of your own, such as a new one inside it; "
                                 "or set CUWELD_CACHE_SHARED=1 to trust them");
    }
    if (cache_make(arena, cache)) return true;
    const char *cause = os_last_error(arena);
    if (os_is_folder(cache->folder) || !env_get(env, "CUWELD_CACHE_DIR")) return true;
    fail(error, ERR_CACHE_UNUSABLE, "cannot create the cache in %s: %s", cache->folder, cause);
    return error_hint(error, "set CUWELD_CACHE_DIR to a folder that you can write to");
}

bool cache_open_spare(Arena *arena, Strs env, const char *cwd, Cache *cache) {
    const char *temporary = NULL;
    for (const char *const *name = LIST("TMPDIR", "TEMP"); *name && !temporary; name++)
        temporary = env_get(env, *name);
    Hasher owner = hash_begin();
    hash_str(&owner, "cache", cache->folder);
    hash_str(&owner, "user", os_home_folder(arena));
    const char *folder =
        str_format(arena, "%s/cuweld-%.12s", path_absolute(arena, cwd, temporary ? temporary : "/tmp"),
                   digest_hex(arena, hash_end(&owner)));
    Cache spare = {.size_limit = cache->size_limit};
    place(arena, &spare, folder);
    if (!os_make_private_folder(arena, folder) || untrusted_part(arena, &spare) || !cache_make(arena, &spare))
        return false;
    *cache = spare;
    return true;
}

bool cache_open_any(Arena *arena, Strs env, const char *cwd, Cache *cache, Error *error) {
    bool opened = cache_open(arena, env, cwd, cache, error);
    if (opened ? os_is_folder(cache->entries) : error->code == ERR_USAGE) return opened;
    *error = (Error){.arena = error->arena};
    if (!cache_open_spare(arena, env, cwd, cache) && !opened) place(arena, cache, "/dev/null");
    return true;
}
