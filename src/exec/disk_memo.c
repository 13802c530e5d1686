#include "exec/disk_memo.h"

#include "base/map.h"
#include "base/path.h"
#include "binary/elf.h"
#include "os/system.h"
#include "os/threads.h"

#include <stdlib.h>

typedef struct {
    uint32_t hash; // first, for compare_name_hashes
    const char *name;
} HashedName;

typedef struct {
    uint64_t stamp;
    Digest digest;
    VEC(HashedName) listing; // by hash
} Memo;

struct DiskMemo {
    Monitor *monitor;
    Arena *arena;
    Map answers; // never changed once they are here
};

DiskMemo *memo_new(void) {
    Arena *arena = arena_new();
    DiskMemo *memo = NEW(arena, DiskMemo);
    *memo = (DiskMemo){.monitor = os_monitor_new(), .arena = arena};
    return memo;
}

void memo_free(DiskMemo *memo) {
    os_monitor_free(memo->monitor);
    arena_free(memo->arena);
}

uint64_t stamp_of(FileInfo info) {
    if (info.kind == FILE_MISSING) return 0;
    uint64_t parts[] = {info.size, info.inode, (uint64_t)info.modified, (uint64_t)info.changed}, stamp = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        stamp = (stamp ^ parts[i]) * 0x9e3779b97f4a7c15U;
        stamp ^= stamp >> 32;
    }
    return stamp > UNTRUSTED_STAMP ? stamp : stamp + 2;
}

bool may_postdate(FileInfo info, int64_t time) {
    int64_t slack = info.changed % NANOSECONDS_PER_SECOND ? 0 : (int64_t)2 * NANOSECONDS_PER_SECOND;
    return info.kind != FILE_MISSING && info.changed + slack > time;
}

int compare_name_hashes(const void *a, const void *b) {
    uint32_t first, second;
    memcpy(&first, a, sizeof first);
    memcpy(&second, b, sizeof second);
    return (first > second) - (first < second);
}

// False if there is none; `answer` then has the stamp to remember it under.
static bool recall(DiskMemo *memo, const char *question, const char *path, Memo *answer) {
    int64_t last_tick = os_file_clock() - 1;
    FileInfo info = os_file_info(path);
    *answer = (Memo){.stamp = may_postdate(info, last_tick) ? UNTRUSTED_STAMP : stamp_of(info)};
    os_monitor_enter(memo->monitor);
    const Memo *known = map_get(&memo->answers, question);
    os_monitor_leave(memo->monitor);
    if (!known || known->stamp != answer->stamp) return false;
    *answer = *known;
    return true;
}

static void remember(DiskMemo *memo, const char *question, Memo answer) {
    if (answer.stamp == UNTRUSTED_STAMP) return;
    os_monitor_enter(memo->monitor);
    Arena *arena = memo->arena;
    Memo *kept = NEW(arena, Memo);
    *kept = (Memo){.stamp = answer.stamp, .digest = answer.digest};
    EACH(i, answer.listing) {
        HashedName entry = answer.listing.items[i];
        PUSH(arena, &kept->listing, (HashedName){entry.hash, str_copy(arena, entry.name)});
    }
    map_put(arena, &memo->answers, str_copy(arena, question), kept);
    os_monitor_leave(memo->monitor);
}

static Memo listing_of(Arena *arena, DiskMemo *memo, const char *folder, const char *prefix) {
    const char *question = str_format(arena, "%zu %s %s", strlen(prefix), prefix, folder);
    Memo answer;
    if (recall(memo, question, folder, &answer)) return answer;
    Strs all = os_list_folder(arena, folder);
    EACH(i, all) {
        const char *name = path_folded(arena, path_join(arena, prefix, all.items[i]));
        PUSH(arena, &answer.listing, (HashedName){quick_hash(name, strlen(name)), all.items[i]});
    }
    if (all.count) qsort(answer.listing.items, all.count, sizeof(HashedName), compare_name_hashes);
    remember(memo, question, answer);
    return answer;
}

Strs memo_relevant_entries(Arena *arena, DiskMemo *memo, Names names, const char *folder,
                           const char *prefix) {
    Strs relevant = {0};
    if (!names.count) return relevant;
    Memo answer = listing_of(arena, memo, folder, prefix);
    const HashedName *first = answer.listing.items;
    size_t count = answer.listing.count;
    // The shorter list is searched for in the longer.
    for (size_t i = 0; count <= names.count && i < count; i++)
        if (bsearch(&first[i].hash, names.hashes, names.count, sizeof(uint32_t), compare_name_hashes))
            strs_add(arena, &relevant, first[i].name);
    for (size_t i = 0; count > names.count && i < names.count; i++) {
        const char *hash = names.hashes + i * sizeof(uint32_t);
        const HashedName *at = bsearch(hash, first, count, sizeof(HashedName), compare_name_hashes);
        while (at && at > first && !compare_name_hashes(hash, at - 1)) at--;
        for (; at && at < first + count && !compare_name_hashes(hash, at); at++)
            strs_add(arena, &relevant, at->name);
    }
    strs_sort(&relevant);
    return relevant;
}

// torch's libraries hold gigabytes, of which the linker reads the names and versions.
static Digest digest_for_linker(Bytes file) {
    Arena *scratch = arena_new();
    Hasher hasher = hash_begin();
    Elf elf;
    if (elf_read(scratch, file, "", &elf, &(Error){.arena = scratch}) && elf.type == ELF_SHARED &&
        elf_section_named(&elf, ".dynsym")) {
        EACH(i, elf.sections) {
            const ElfSection *section = &elf.sections.items[i];
            if (str_starts_any(section->name, LIST(".dyn", ".gnu.version", ".note")))
                hash_field(&hasher, section->name, section->content);
        }
    } else {
        hash_field(&hasher, "", file);
    }
    arena_free(scratch);
    return hash_end(&hasher);
}

Digest memo_digest(DiskMemo *memo, const char *path) {
    Memo answer;
    Bytes content;
    if (recall(memo, path, path, &answer) || !os_is_file(path) || !os_map_file(path, &content))
        return answer.digest;
    answer.digest = strstr(path_name(path), ".so") ? digest_for_linker(content) : digest_of(content);
    os_unmap_file(content);
    remember(memo, path, answer);
    return answer.digest;
}
