#include "exec/attempts.h"

#include "base/pack.h"
#include "cache/folder.h"
#include "os/system.h"

static Unpacker read_latest(Arena *arena, const Attempts *attempts, Digest *latest) {
    Unpacker in = {0};
    cache_get_record(arena, attempts->cache, attempts->key, &in.rest);
    *latest = unpack_digest(&in);
    return in;
}

Attempts attempts_watch(Arena *arena, const Cache *cache, Digest plan, const char *cwd) {
    Hasher hasher = cache_key("attempt");
    hash_digest(&hasher, "plan", plan);
    hash_str(&hasher, "cwd", cwd);
    Attempts attempts = {.cache = cache, .key = hash_end(&hasher), .epoch = cache_epoch(arena, cache)};
    read_latest(arena, &attempts, &attempts.latest);
    return attempts;
}

bool attempts_failed_since(Arena *arena, const Attempts *attempts, Error *error, int *status) {
    Digest latest;
    Unpacker in = read_latest(arena, attempts, &latest);
    // Across an eviction, the record may have been missing at the watch, or the failure due to that.
    if (!in.rest.size || digest_equal(latest, attempts->latest) ||
        !digest_equal(attempts->epoch, cache_epoch(arena, attempts->cache)))
        return false;
    *status = (int)unpack_number(&in);
    ErrorCode code = (ErrorCode)unpack_number(&in);
    fail(error, code, "%s", unpack_str(&in));
    error->causes = strs_copy(error->arena, unpack_strs(arena, &in));
    error->output = str_copy(error->arena, unpack_str(&in));
    error->hint = str_copy(error->arena, unpack_str(&in));
    return true;
}

void attempts_begin(Arena *arena, Attempts *attempts) {
    Hasher hasher = hash_begin();
    hash_number(&hasher, "time", (uint64_t)os_wall_time());
    hash_number(&hasher, "process", (uint64_t)os_process_id());
    attempts->latest = hash_end(&hasher);
    cache_put_record(arena, attempts->cache, attempts->key,
                     (Bytes){(const char *)attempts->latest.bytes, DIGEST_SIZE});
}

void attempts_fail(Arena *arena, const Attempts *attempts, const Error *error, int status) {
    if (error->code != ERR_COMPILE_FAILED && error->code != ERR_LINK_FAILED &&
        error->code != ERR_OUT_OF_MEMORY)
        return;
    Buf record = {.arena = arena};
    pack_digest(&record, attempts->latest);
    pack_number(&record, (uint64_t)status);
    pack_number(&record, error->code);
    pack_str(&record, error->message);
    pack_strs(&record, error->causes);
    pack_str(&record, error->output);
    pack_str(&record, error->hint);
    cache_put_record(arena, attempts->cache, attempts->key, buf_bytes(&record));
}
