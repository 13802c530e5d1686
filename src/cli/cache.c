#include "cli/cli.h"

#include "cache/evict.h"
#include "cache/folder.h"
#include "os/files.h"
#include "os/system.h"

#include <stdio.h>

static const CliOption prune_options[] = {
    {"--size", NULL, "SIZE", "size", "prune: leave at most this much, such as 500M; by default the limit"},
    {0}};

static const char *size_text(Arena *arena, uint64_t bytes) {
    const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++) value /= 1024;
    return str_format(arena, "%.*f %s", unit > 0, value, units[unit]);
}

static void print_json(Arena *arena, const Cache *cache, CacheUsage usage, CacheUsage removed) {
    Json json = report_begin(arena);
    json_str(&json, "folder", cache->folder);
    json_int(&json, "bytes", (int64_t)usage.bytes);
    json_int(&json, "entries", (int64_t)usage.entries);
    json_int(&json, "limit", cache->size_limit > INT64_MAX ? INT64_MAX : (int64_t)cache->size_limit);
    json_int(&json, "bytes_removed", (int64_t)removed.bytes);
    puts(report_end(&json));
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    const char *action = call->operands.count ? strs_join(arena, call->operands, " ") : "info";
    const char *size = cli_value(call, "size");
    Cache cache;
    uint64_t keep = 0;
    if (!str_in(action, LIST("info", "prune", "clean")))
        return fail(error, ERR_USAGE, "`cuweld cache` takes info, prune or clean, not '%s'", action);
    if (size && !str_equal(action, "prune"))
        return fail(error, ERR_USAGE, "--size goes with `cuweld cache prune`");
    if (size && !cache_parse_size(arena, size, &keep))
        return fail(error, ERR_USAGE, "--size takes a size such as 500M or 20G, not '%s'", size);
    if (!cache_open(arena, os_environment(arena), os_current_folder(arena), &cache, error)) return false;

    if (!size && str_equal(action, "prune")) keep = cache.size_limit;
    bool removes = !str_equal(action, "info");
    CacheUsage removed = removes ? cache_prune(&cache, keep) : (CacheUsage){0}, usage = cache_usage(&cache);
    if (call->json) {
        print_json(arena, &cache, usage, removed);
        return true;
    }
    if (removes) printf("removed  %s\n", size_text(arena, removed.bytes));
    printf("folder   %s\nsize     %s in %llu entries\nlimit    %s\n", cache.folder,
           size_text(arena, usage.bytes), (unsigned long long)usage.entries,
           size_text(arena, cache.size_limit));
    return true;
}

const CliCommand cache_command = {.name = "cache",
                                  .operands = "info | prune | clean",
                                  .summary = "Show the cache's place and size, shrink it or empty it",
                                  .options = CLI_OPTIONS(prune_options, cli_json_option),
                                  .run = run};
