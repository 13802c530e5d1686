#include "cache/recording.h"

#include "base/env.h"
#include "base/pack.h"
#include "base/path.h"
#include "cache/store.h"
#include "os/files.h"

// All that cuweld writes is below this name, so the folder may hold other things.
#define FORMAT_PREFIX "cuweld-recording-"
#define FORMAT_FOLDER FORMAT_PREFIX "1"

// NULL if the variable is unset.
static const char *top_folder(Arena *arena, Strs env, const char *variable) {
    const char *given = env_get(env, variable), *home = env_get(env, "HOME"), *cwd = os_current_folder(arena);
    if (!given) return NULL;
    if (home && path_after(given, "~/")) given = path_join(arena, home, given + 2);
    return path_absolute(arena, cwd ? cwd : "/", given);
}

static const char *entry_path(Arena *arena, const char *top, const char *kind, const Digest *key) {
    const char *section = path_join(arena, path_join(arena, top, FORMAT_FOLDER), kind);
    return key ? path_join(arena, section, digest_hex(arena, *key)) : section;
}

static bool refuse(Error *error, const char *path, const char *fault) {
    fail(error, ERR_RECORDING_UNUSABLE, "%s %s", path, fault);
    return error_hint(error, "%s", error_code_remedy(ERR_RECORDING_UNUSABLE));
}

static bool refuse_unreadable(Error *error, const char *path) {
    return refuse(error, path, str_format(error->arena, "cannot be read: %s", os_last_error(error->arena)));
}

// Whoever can write to the file, or to a folder on the way, can put code into the process.
static bool is_trusted(Arena *arena, Strs env, const char *top, const char *path, Error *error) {
    if (env_flag(env, "CUWELD_CACHE_SHARED")) return true;
    for (; os_others_access(arena, path) != OTHERS_WRITE; path = path_parent(arena, path))
        if (strlen(path) <= strlen(top)) return true;
    fail(error, ERR_CACHE_UNTRUSTED, "other users can write to the recording, at %s", path);
    error_cause(error, "they could put their code into what you load");
    return error_hint(error, "make it root's or your own, and run `chmod -R go-w` on it; "
                             "or set CUWELD_CACHE_SHARED=1 to trust them");
}

static bool write_entry(Arena *arena, const char *path, Bytes content, bool executable, Error *error) {
    return cache_put_named(arena, path, content, executable) ||
           fail(error, ERR_IO, "cannot record %s: %s", path, os_last_error(arena));
}

bool recording_start(Arena *arena, Strs env, Error *error) {
    const char *top = top_folder(arena, env, RECORD_VARIABLE);
    return os_make_folders(arena, path_join(arena, top, FORMAT_FOLDER)) ||
           fail(error, ERR_IO, "cannot record into %s: %s", top, os_last_error(arena));
}

bool recording_check(Arena *arena, Strs env, Error *error) {
    const char *top = top_folder(arena, env, PREBUILT_VARIABLE);
    // The dot takes the right to enter it.
    if (os_is_folder(str_format(arena, "%s/" FORMAT_FOLDER "/.", top))) return true;
    const char *cause = os_last_error(arena);
    Strs names = os_list_folder(arena, top);
    if (!names.count || strs_contain(names, FORMAT_FOLDER))
        return refuse(error, top, str_format(arena, "holds no recording that can be read: %s", cause));
    EACH(i, names) {
        if (str_starts(names.items[i], FORMAT_PREFIX))
            return refuse(error, top, "was recorded in the format of a later cuweld");
    }
    return refuse(error, top, "holds no recording");
}

bool recording_get(Arena *arena, Strs env, const char *kind, Digest key, Bytes *content, Error *error) {
    const char *top = top_folder(arena, env, PREBUILT_VARIABLE);
    const char *path = top ? entry_path(arena, top, kind, &key) : NULL;
    if (!path || !is_trusted(arena, env, top, path, error) || !os_is_file(path)) return false;
    Bytes sealed;
    if (!os_read_file(arena, path, &sealed)) return refuse_unreadable(error, path);
    if (!record_unseal(key, sealed, content)) return refuse(error, path, "is damaged");
    return recording_put(arena, env, kind, key, *content, error);
}

bool recording_put(Arena *arena, Strs env, const char *kind, Digest key, Bytes content, Error *error) {
    const char *top = top_folder(arena, env, RECORD_VARIABLE);
    return !top || write_entry(arena, entry_path(arena, top, kind, &key), record_seal(arena, key, content),
                               false, error);
}

// Groups

// Without the drafts that a writer has open, or left when it was killed.
static Strs paths_in(Arena *arena, const char *folder) {
    Strs names = os_list_folder(arena, folder), paths = {0};
    EACH(i, names) {
        if (!strchr(names.items[i], '.')) strs_add(arena, &paths, path_join(arena, folder, names.items[i]));
    }
    return paths;
}

// Its file is named after its content. Times do not survive a copy, so the order is in the file too.
static bool read_member(Arena *arena, const char *path, GroupMember *member, Error *error) {
    Unpacker in = {0};
    if (!os_read_file(arena, path, &in.rest)) return refuse_unreadable(error, path);
    member->serial = unpack_number(&in);
    member->content = in.rest;
    return str_equal(path_name(path), digest_hex(arena, digest_of(in.rest))) ||
           refuse(error, path, "is damaged");
}

GroupMembers recording_members(Arena *arena, Strs env, const Digest *key, Error *error) {
    const char *top = top_folder(arena, env, PREBUILT_VARIABLE),
               *place = entry_path(arena, top, "loads", key);
    Strs groups = key ? (Strs){&place, 1, 1} : paths_in(arena, place);
    GroupMembers members = {0};
    EACH(i, groups) {
        Strs paths = paths_in(arena, groups.items[i]);
        EACH(j, paths) {
            GroupMember member;
            if (!is_trusted(arena, env, top, paths.items[j], error)) return (GroupMembers){0};
            if (read_member(arena, paths.items[j], &member, error)) PUSH(arena, &members, member);
        }
    }
    return members;
}

bool recording_add_member(Arena *arena, Strs env, Digest key, Bytes content, Error *error) {
    const char *top = top_folder(arena, env, RECORD_VARIABLE);
    if (!top) return true;
    const char *group = entry_path(arena, top, "loads", &key);
    const char *path = path_join(arena, group, digest_hex(arena, digest_of(content)));
    Strs others = paths_in(arena, group);
    uint64_t serial = 0;
    Arena scratch = {0};
    EACH(i, others) {
        GroupMember other = {0};
        if (!str_equal(others.items[i], path) &&
            read_member(&scratch, others.items[i], &other, &(Error){.arena = &scratch}) &&
            other.serial >= serial)
            serial = other.serial + 1;
        arena_clear(&scratch);
    }
    Buf file = {.arena = arena};
    pack_number(&file, serial);
    buf_add(&file, content.data, content.size);
    return write_entry(arena, path, buf_bytes(&file), false, error);
}

// Binaries

const char *recording_get_binary(Arena *arena, Strs env, Digest digest, const char *name, Error *error) {
    const char *top = top_folder(arena, env, PREBUILT_VARIABLE);
    const char *path = path_join(arena, entry_path(arena, top, "binaries", &digest), path_name(name));
    Digest found;
    bool whole = is_trusted(arena, env, top, path, error) &&
                 (digest_of_file(path, &found, &(uint64_t){0}) || refuse_unreadable(error, path)) &&
                 (digest_equal(found, digest) || refuse(error, path, "is damaged"));
    return whole ? path : NULL;
}

bool recording_put_binary(Arena *arena, Strs env, const char *path, Digest *digest, Error *error) {
    const char *top = top_folder(arena, env, RECORD_VARIABLE);
    Bytes content;
    if (!top) return true;
    if (!os_map_file(path, &content))
        return fail(error, ERR_IO, "cannot read %s: %s", path, os_last_error(arena));
    *digest = digest_of(content);
    const char *copy = path_join(arena, entry_path(arena, top, "binaries", digest), path_name(path));
    // A file that is already right stays: a process that has loaded it knows it by its inode.
    Digest there;
    bool written = (digest_of_file(copy, &there, &(uint64_t){0}) && digest_equal(there, *digest)) ||
                   write_entry(arena, copy, content, true, error);
    os_unmap_file(content);
    return written;
}
