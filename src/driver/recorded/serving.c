#include "driver/recorded/serving.h"

#include "base/env.h"
#include "cache/recording.h"
#include "driver/recorded/needed_libraries.h"
#include "host/journal.h"
#include "os/files.h"

enum { MOST_DIFFERENCES_SHOWN = 8 };

// A list that is set only where the tools are asks for nothing here.
static bool has_listed_archs(Arena *arena, const Load *load, const RecordedLoad *entry, const char **list) {
    ArchRequest asked = {0};
    *list = load_arch_list(arena, load, &asked);
    if (!*list || str_equal(*list, entry->arch_list)) return true;
    bool has_all = !asked.all && !asked.all_major;
    EACH(i, asked.families) {
        Archs members = asked.families.items[i].members;
        EACH(j, members) has_all &= archs_contain(entry->archs, members.items[j]);
    }
    EACH(i, asked.exact) has_all &= archs_contain(entry->archs, asked.exact.items[i]);
    return has_all;
}

// Returns whether a GPU would have to compile PTX.
static bool compare_gpus(Arena *arena, Load *load, const RecordedLoad *entry, Strs *differences) {
    const Machine *machine = load->machine;
    const char *recorded = archs_text(arena, entry->archs), *list;
    if (!has_listed_archs(arena, load, entry, &list))
        strs_add(arena, differences, difference_text(arena, "the architectures", recorded, list));
    if (!load->driver)
        load->driver = driver_from_facts(arena, probe_facts(arena, machine, driver_probe(arena, machine)));
    const Driver *driver = load->driver;
    bool needs_ptx = false;
    EACH(i, driver->gpus) {
        int gpu = driver->gpus.items[i].capability;
        bool has_cubin = false, has_ptx = false;
        EACH(j, entry->archs) {
            has_cubin |= arch_cubin_runs_on(entry->archs.items[j], gpu);
            has_ptx |= arch_ptx_runs_on(entry->archs.items[j], gpu) &&
                       release_compare(driver->cuda, entry->cuda) >= 0;
        }
        needs_ptx |= !has_cubin;
        if (!has_cubin && !has_ptx)
            strs_add_new(
                arena, differences,
                str_format(arena, "the GPU is sm_%d, and the recording has code for %s", gpu, recorded));
    }
    if (driver->gpus.count && driver->cuda.major < entry->cuda.major)
        strs_add_format(arena, differences, "the driver knows CUDA %s, and the recording was built with %s",
                        release_text(arena, driver->cuda), release_text(arena, entry->cuda));
    return needs_ptx;
}

static Strs differences_from(Arena *arena, Load *load, const RecordedLoad *entry, bool *needs_ptx) {
    Strs differences = {0};
    load_options_compare(arena, entry->options, load->options, &differences);
    user_files_compare(arena, &entry->files, load->places, &differences);
    EACH(i, entry->abis) {
        LoadOption abi = entry->abis.items[i];
        const char *now = load_abi(arena, load, abi.name);
        if (abi.value != now && !str_equal(abi.value, now))
            strs_add(arena, &differences, difference_text(arena, abi.name, abi.value, now));
    }
    *needs_ptx = entry->archs.count && compare_gpus(arena, load, entry, &differences);
    return differences;
}

// `trouble` gets what is wrong with the folder itself.
static const RecordedLoad *best_entry(Arena *arena, Load *load, Error *trouble) {
    Strs env = load->machine->env;
    GroupMembers members = recording_members(arena, env, &load->key, trouble);
    RecordedLoad *best = NULL;
    uint64_t best_serial = 0;
    bool best_needs_ptx = true;
    // The damaged one may be the later, and so the right one.
    for (size_t i = 0; !trouble->code && i < members.count; i++) {
        RecordedLoad *entry = entry_unpack(arena, load, members.items[i].content);
        bool needs_ptx;
        if (!entry || differences_from(arena, load, entry, &needs_ptx).count) continue;
        if (best && (needs_ptx == best_needs_ptx ? members.items[i].serial < best_serial : needs_ptx))
            continue;
        best = entry;
        best_serial = members.items[i].serial;
        best_needs_ptx = needs_ptx;
    }
    if (!best || !best->binary_name) return best;
    best->binary = recording_get_binary(arena, env, best->binary_digest, best->binary_name, trouble);
    return best->binary ? best : NULL;
}

const RecordedLoad *entry_find(Arena *arena, Load *load, Error *error) {
    if (!env_get(load->machine->env, PREBUILT_VARIABLE)) return NULL;
    Error trouble = {.arena = error->arena};
    const RecordedLoad *entry = best_entry(arena, load, &trouble);
    if (trouble.code == ERR_CACHE_UNTRUSTED) *error = trouble;
    return entry;
}

bool entry_serve(Arena *arena, const Load *load, const RecordedLoad *entry, Error *error) {
    if (entry->binary && load->request->kind != KIND_EXE) open_needed_libraries(arena, load, entry->binary);
    journal_add(load->machine->env, "built", load->name);
    return entry_save(arena, load, *entry, error);
}

// Misses

static Error miss_of(Arena *arena, Load *load) {
    Strs env = load->machine->env;
    Error miss = {.arena = arena};
    if (!recording_check(arena, env, &miss) || best_entry(arena, load, &miss) || miss.code) return miss;
    Error damage = {.arena = arena};
    GroupMembers members = recording_members(arena, env, NULL, &damage);
    Strs fewest = {0};
    EACH(i, members) {
        const RecordedLoad *entry = entry_unpack(arena, load, members.items[i].content);
        Strs differences = entry ? differences_from(arena, load, entry, &(bool){0}) : (Strs){0};
        if (differences.count && (!fewest.count || differences.count < fewest.count)) fewest = differences;
    }
    fail(&miss, ERR_NOT_RECORDED, "the recording in %s has %s %s", env_get(env, PREBUILT_VARIABLE),
         fewest.count ? "another build of" : "no", load->name);
    for (size_t i = 0; i < fewest.count && i < MOST_DIFFERENCES_SHOWN; i++)
        error_cause(&miss, "%s", fewest.items[i]);
    if (fewest.count > MOST_DIFFERENCES_SHOWN)
        error_cause(&miss, "and %zu more", fewest.count - MOST_DIFFERENCES_SHOWN);
    error_hint(&miss, "record it where it can be built, with `cuweld run --record DIR -- COMMAND`");
    return miss;
}

static const char *miss_summary(Arena *arena, const Error *miss) {
    return miss->causes.count
               ? str_format(arena, "%s: %s", miss->message, strs_join(arena, miss->causes, "; "))
               : miss->message;
}

void note_miss(Arena *arena, Load *load) {
    Strs env = load->machine->env;
    if (!env_get(env, PREBUILT_VARIABLE) || env_get(env, RECORD_VARIABLE)) return;
    Error miss = miss_of(arena, load);
    if (miss.code) emit(load->machine->events, EVENT_NOTE, miss_summary(arena, &miss));
}

static bool lacks_means(const Machine *machine, ErrorCode code) {
    if (code == ERR_CACHE_UNUSABLE)
        return !os_is_folder(machine->cache.entries); // else the job tries another
    return str_in(error_code_name(code),
                  LIST("toolkit-not-found", "toolkit-incomplete", "host-compiler-not-found",
                       "host-compiler-unusable", "windows-sdk-not-found", "python-headers-missing",
                       "package-not-found"));
}

bool explain_miss(Arena *arena, Load *load, Error *error) {
    if (!env_get(load->machine->env, PREBUILT_VARIABLE) || error->code == ERR_NO_BINDING ||
        error->code == ERR_INTERRUPTED)
        return false;
    Error miss = miss_of(arena, load);
    if (!miss.code) return false;
    if (!lacks_means(load->machine, error->code)) return error_cause(error, "%s", miss_summary(arena, &miss));
    error_cause(&miss, "it cannot be built here: %s", error->message);
    miss.arena = error->arena;
    *error = miss;
    return false;
}
