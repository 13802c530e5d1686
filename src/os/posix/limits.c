// How many cores and how much memory this process may use, under cgroups v1 and v2.
#include "base/path.h"
#include "os/files.h"
#include "os/system.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static const char *read_text(Arena *arena, const char *folder, const char *name) {
    Bytes content;
    return os_read_file(arena, str_format(arena, "%s/%s", folder, name), &content) ? content.data : "";
}

// 0 for "max", -1 and a missing file, which all mean no limit.
static uint64_t number_in(const char *text) {
    while (is_space(*text)) text++;
    return is_digit(*text) ? strtoull(text, NULL, 10) : 0;
}

static uint64_t number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? number_in(found + strlen(label)) : 0;
}

// The folders of this process's group and of those above it, any of which may set the limit.
static Strs group_folders(Arena *arena, const char *root, const char *controller) {
    Strs folders = {0}, lines = str_split(arena, read_text(arena, root, "proc/self/cgroup"), "\n");
    EACH(i, lines) {
        const char *first = strchr(lines.items[i], ':'), *second = first ? strchr(first + 1, ':') : NULL;
        if (!second) continue;
        Strs controllers = str_split(arena, str_slice(arena, first + 1, (size_t)(second - first - 1)), ",");
        if (controllers.count && !strs_contain(controllers, controller)) continue;
        const char *mount =
            str_format(arena, "%s/sys/fs/cgroup/%s", root, controllers.count ? controller : "");
        for (const char *group = second + 1; path_is_absolute(group); group = path_parent(arena, group)) {
            strs_add_format(arena, &folders, "%s%s", mount, group);
            if (!group[1]) break;
        }
    }
    return folders;
}

int os_usable_cores(Arena *arena, const char *root) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
    Strs folders = group_folders(arena, root, "cpu");
    EACH(i, folders) {
        const char *both = read_text(arena, folders.items[i], "cpu.max");
        uint64_t quota = number_in(*both ? both : read_text(arena, folders.items[i], "cpu.cfs_quota_us"));
        uint64_t period = *both ? number_after(both, " ")
                                : number_in(read_text(arena, folders.items[i], "cpu.cfs_period_us"));
        long share = quota && period ? (long)((quota + period - 1) / period) : cores;
        if (share < cores) cores = share;
    }
    return cores > 0 ? (int)cores : 1;
}

uint64_t os_available_memory(Arena *arena, const char *root) {
    uint64_t available = number_after(read_text(arena, root, "proc/meminfo"), "MemAvailable:") * 1024;
    if (!available) available = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    Strs folders = group_folders(arena, root, "memory");
    EACH(i, folders) {
        const char *folder = folders.items[i];
        uint64_t limit = number_in(read_text(arena, folder, "memory.max"));
        bool unified = limit > 0;
        if (!unified) limit = number_in(read_text(arena, folder, "memory.limit_in_bytes"));
        if (!limit) continue;
        uint64_t used =
            number_in(read_text(arena, folder, unified ? "memory.current" : "memory.usage_in_bytes"));
        // Cached files count as used, though the kernel gives them up on demand.
        const char *statistics = read_text(arena, folder, "memory.stat");
        uint64_t cached = number_after(statistics, unified ? "\ninactive_file " : "\ntotal_inactive_file ") +
                          number_after(statistics, unified ? "\nactive_file " : "\ntotal_active_file ");
        used = used > cached ? used - cached : 0;
        uint64_t left = limit > used ? limit - used : 0;
        if (left < available) available = left;
    }
    return available;
}
