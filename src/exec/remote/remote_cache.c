#include "exec/remote/remote_cache.h"

#include "base/env.h"
#include "base/pack.h"
#include "base/path.h"
#include "exec/remote/helper.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

#include <stdlib.h>

// A request may take a second, and a second for each megabyte. What all take beyond that is bounded too.
enum {
    PATIENCE_SECONDS = 5,
    NANOSECONDS_PER_BYTE = 1000,
    RESPITE_SECONDS = 60,
    LARGEST_RECORD = 64 * 1024 * 1024
};

struct RemoteCache {
    const Machine *machine;
    Helper *helper;
    const char *shown; // the address, without what may be secret
    Strs secrets;
    Digest slow_key; // of the record that spares the next processes the same wait
    bool writable;

    Monitor *monitor; // guards the rest
    int64_t patience;
    bool asked_before, closed, refuses_uploads, told_of_damage;
};

// Credentials may stand before the host or in the query.
static bool read_address(Arena *arena, const char *url, RemoteCache *remote) {
    const char *host = strstr(url, "://");
    if (!host ||
        !str_in(str_lower(arena, str_slice(arena, url, (size_t)(host - url))), LIST("http", "https")))
        return false;
    host += strlen("://");
    const char *scheme = str_slice(arena, url, (size_t)(host - url));
    const char *rest = str_slice(arena, host, strcspn(host, "?#")), *at = strrchr(rest, '@');
    const char *query = host + strlen(rest), *address = at ? at + 1 : rest;
    if (at) strs_add(arena, &remote->secrets, str_slice(arena, rest, (size_t)(at - rest)));
    if (*query && query[1]) strs_add(arena, &remote->secrets, query + 1);
    remote->shown = str_format(arena, "%s%s", scheme, address);
    // A password with one of these in it would be taken for the host.
    bool misread = (at && strchr(rest, '/') && strchr(rest, '/') < at) || (!at && strchr(query, '@'));
    return *address && *address != '/' && !misread && !strpbrk(url, " \t\r\n");
}

bool remote_cache_open(Arena *arena, const Machine *machine, const char *folder, RemoteCache **opened,
                       Error *error) {
    *opened = NULL;
    const char *url = setting_get(arena, machine, "CUWELD_REMOTE_CACHE");
    if (!url) return true;
    const char *token = setting_get(arena, machine, "CUWELD_REMOTE_TOKEN");
    RemoteCache *remote = NEW(arena, RemoteCache);
    *remote = (RemoteCache){.machine = machine,
                            .writable = !env_flag(machine->env, "CUWELD_REMOTE_READ_ONLY"),
                            .patience = (int64_t)PATIENCE_SECONDS * NANOSECONDS_PER_SECOND};
    if (!read_address(arena, url, remote)) {
        fail(error, ERR_USAGE, "CUWELD_REMOTE_CACHE is not an http:// or https:// address");
        return error_hint(error,
                          "write it like https://cache.example.com/cuweld, with any / ? # @ or space in a "
                          "password percent-encoded. A shared folder goes in CUWELD_CACHE_DIR");
    }
    for (const char *at = token; at && *at; at++) {
        if (*at >= ' ' && *at <= '~') continue;
        fail(error, ERR_USAGE, "CUWELD_REMOTE_TOKEN has a character that HTTP cannot carry");
        return error_hint(error, "set it to the token alone, on one line");
    }
    if (!read_timeout(arena, machine, "CUWELD_REMOTE_TIMEOUT", &remote->patience, error)) return false;
    if (token) strs_add(arena, &remote->secrets, token);
    Hasher key = cache_key("slow server");
    hash_str(&key, "address", remote->shown);
    hash_number(&key, "patience", (uint64_t)remote->patience);
    remote->slow_key = hash_end(&key);
    // In the environment, since any user can read a command line.
    Strs env = env_with(arena, machine->env, "CUWELD_REMOTE_CACHE", url);
    remote->helper = helper_new(arena, machine, SCRIPT_REMOTE_CACHE, folder,
                                env_with(arena, env, "CUWELD_REMOTE_TOKEN", token));
    remote->monitor = os_monitor_new();
    *opened = remote;
    return true;
}

void remote_cache_close(RemoteCache *remote) {
    if (!remote) return;
    helper_free(remote->helper);
    os_monitor_free(remote->monitor);
}

bool remote_cache_is_writable(const RemoteCache *remote) { return remote && remote->writable; }

// Sets the flag, and warns if it was not set.
static void warn_once(RemoteAccess access, bool *flag, const char *what) {
    RemoteCache *remote = access.remote;
    os_monitor_enter(remote->monitor);
    bool told = *flag || remote->closed;
    *flag = true;
    os_monitor_leave(remote->monitor);
    EACH(i, remote->secrets) what = str_replace(access.arena, what, remote->secrets.items[i], "***");
    if (!told)
        emit(remote->machine->events, EVENT_WARNING,
             str_format(access.arena, "the shared cache at %s %s", remote->shown, what));
}

static void give_up(RemoteAccess access, const char *why) {
    warn_once(access, &access.remote->closed, str_format(access.arena, "%s; building without it", why));
}

static bool report_damage(RemoteAccess access) {
    warn_once(access, &access.remote->told_of_damage, "gave a damaged entry; building that part here");
    return false;
}

static bool was_slow_just_now(RemoteAccess access) {
    Unpacker in = {0};
    if (!cache_get_record(access.arena, &access.remote->machine->cache, access.remote->slow_key, &in.rest))
        return false;
    int64_t age = os_wall_time() - (int64_t)unpack_number(&in);
    return age >= 0 && age < (int64_t)RESPITE_SECONDS * NANOSECONDS_PER_SECOND;
}

static void give_up_waiting(RemoteAccess access) {
    Buf now = {.arena = access.arena};
    pack_number(&now, (uint64_t)os_wall_time());
    cache_put_record(access.arena, &access.remote->machine->cache, access.remote->slow_key, buf_bytes(&now));
    give_up(access, "is too slow (CUWELD_REMOTE_TIMEOUT sets the wait)");
}

static void explain_status(RemoteAccess access, bool upload, int status) {
    const char *advice = status == 401 || status == 403 ? " (check CUWELD_REMOTE_TOKEN)" : "";
    if (upload)
        warn_once(access, &access.remote->refuses_uploads,
                  str_format(access.arena,
                             "answered an upload with HTTP %d%s; CUWELD_REMOTE_READ_ONLY=1 only reads",
                             status, advice));
    else if (status != 404 && status != 403) // S3's word for a missing key, to those who may not list them
        give_up(access, str_format(access.arena, "answered HTTP %d%s", status, advice));
}

// `size` is what is expected, or 0 for a record that is yet to come.
static bool exchange(RemoteAccess access, const char *method, Digest name, const char *path, uint64_t size) {
    RemoteCache *remote = access.remote;
    Arena *arena = access.arena;
    bool upload = str_equal(method, "PUT");
    os_monitor_enter(remote->monitor);
    bool first = !remote->asked_before;
    remote->asked_before = true;
    bool slow = first && was_slow_just_now(access);
    bool open = !remote->closed && !slow && !(upload && remote->refuses_uploads);
    int64_t patience = remote->patience;
    remote->patience = slow ? 0 : patience;
    os_monitor_leave(remote->monitor);
    if (slow) give_up(access, "was too slow less than a minute ago");
    if (!open || !patience) return false;

    // 64 digits, as ccache sends to servers that are made for Bazel.
    Strs request = {0};
    STRS_ADD(arena, &request, method, str_format(arena, "%s%024d", digest_hex(arena, name), 0), path,
             str_format(arena, "%llu", (unsigned long long)(size ? size : LARGEST_RECORD)));
    int64_t allowed = NANOSECONDS_PER_SECOND + (int64_t)(size % ((uint64_t)1 << 40)) * NANOSECONDS_PER_BYTE;
    int64_t began = os_monotonic_time();
    Strs answer = helper_ask(arena, remote->helper, request, allowed + patience, access.kill_switch);
    int64_t excess = os_monotonic_time() - began - allowed;
    os_monitor_enter(remote->monitor);
    if (excess > 0) remote->patience = remote->patience > excess ? remote->patience - excess : 0;
    bool exhausted = !remote->patience;
    os_monitor_leave(remote->monitor);

    const char *kind = answer.items[0];
    if (str_equal(kind, "stopped")) return false;
    if (exhausted || str_equal(kind, "late"))
        give_up_waiting(access);
    else if (str_equal(kind, "damaged"))
        report_damage(access);
    else if (str_equal(kind, "status"))
        explain_status(access, upload, (int)strtol(answer.items[1], NULL, 10));
    else if (!str_equal(kind, "done"))
        give_up(access, str_format(arena, "cannot be used: %s", answer.items[1]));
    return str_equal(kind, "done");
}

bool remote_get_record(RemoteAccess access, Digest key, Bytes *record) {
    const char *path = path_join(access.arena, access.folder, "received");
    Bytes sealed;
    if (!exchange(access, "GET", key, path, 0) || !os_read_file(access.arena, path, &sealed)) return false;
    os_remove_tree(access.arena, path);
    return record_unseal(key, sealed, record) || report_damage(access);
}

bool remote_put_record(RemoteAccess access, Digest key, Bytes record) {
    const char *path = path_join(access.arena, access.folder, "sent");
    Bytes sealed = record_seal(access.arena, key, record);
    bool sent = os_write_file(path, sealed) && exchange(access, "PUT", key, path, sealed.size);
    os_remove_tree(access.arena, path);
    return sent;
}

bool remote_get_file(RemoteAccess access, StoredFile file, const char *path) {
    const char *arriving = str_format(access.arena, "%s" ARRIVING_SUFFIX, path);
    StoredFile found;
    if (!exchange(access, "GET", file.digest, arriving, file.size) ||
        !digest_of_file(arriving, &found.digest, &found.size))
        return false;
    return digest_equal(found.digest, file.digest) ? os_rename(arriving, path) : report_damage(access);
}

bool remote_put_file(RemoteAccess access, StoredFile file, const char *path) {
    return exchange(access, "PUT", file.digest, path, file.size);
}
