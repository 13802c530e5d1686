#include "cache/tool_digests.h"

#include "base/pack.h"
#include "os/threads.h"

typedef struct {
    const char *path;
    Digest key, *digest;
    Thread *thread;
    bool known;
} Tool;

static Digest stamp_key(const char *path) {
    Hasher hasher = cache_key("tool content");
    hash_stamp(&hasher, path);
    return hash_end(&hasher);
}

static void hash_content(void *context) {
    Tool *tool = context;
    digest_of_file(tool->path, tool->digest, &(uint64_t){0});
}

const Digest *tool_digests(Arena *arena, const Cache *cache, Strs programs) {
    Digest *digests = NEW_ARRAY(arena, Digest, programs.count);
    Tool *tools = NEW_ARRAY(arena, Tool, programs.count);
    EACH(i, programs) {
        Tool *tool = &tools[i];
        *tool = (Tool){.path = programs.items[i], .key = stamp_key(programs.items[i]), .digest = &digests[i]};
        Unpacker in = {0};
        tool->known = cache_get_record(arena, cache, tool->key, &in.rest);
        if (tool->known)
            digests[i] = unpack_digest(&in);
        else if (!(tool->thread = os_thread_start(hash_content, tool)))
            hash_content(tool);
    }
    EACH(i, programs) {
        os_thread_join(tools[i].thread);
        if (!tools[i].known && !digest_equal(digests[i], (Digest){0}) &&
            digest_equal(tools[i].key, stamp_key(tools[i].path)))
            cache_put_record(arena, cache, tools[i].key,
                             (Bytes){(const char *)digests[i].bytes, DIGEST_SIZE});
    }
    return digests;
}
