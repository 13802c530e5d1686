#include "driver/recorded/entries.h"

#include "base/env.h"
#include "base/path.h"
#include "binary/contents.h"
#include "cache/recording.h"
#include "driver/recorded/needed_libraries.h"
#include "exec/manifest.h"
#include "flags/effects.h"
#include "host/journal.h"
#include "os/files.h"
#include "plan/plan_disk.h"

enum { MOST_DIFFERENCES_SHOWN = 8 };

// Recording

void entry_require(Arena *arena, const Load *load, const char *abi, RecordedLoad *entry) {
    PUSH(arena, &entry->abis, (LoadOption){.name = abi, .value = load_abi(arena, load, abi)});
}

static Archs archs_of(Arena *arena, const Built *built) {
    Archs archs = built->toolchain.archs;
    Contents contents;
    const char *binary = built->outcome.binary;
    if (archs.count || !contents_of_file(arena, binary, binary, &contents, &(Error){.arena = arena}))
        return archs;
    EACH(i, contents.images) {
        FatbinImage image = contents.images.items[i];
        archs_add(arena, &archs,
                  (Arch){image.arch, image.suffix, image.kind == FATBIN_CUBIN, image.kind == FATBIN_PTX});
    }
    return archs;
}

static Strs tool_folders(Arena *arena, const Load *load, const Built *built) {
    const Toolchain *tools = &built->toolchain;
    Strs folders = both_lists(arena, built->plan.installed_dirs, tools->binding.include_dirs);
    strs_extend(arena, &folders, built->plan.programs);
    EACH(i, tools->binding.sources)
        strs_add(arena, &folders, path_parent(arena, tools->binding.sources.items[i]));
    if (tools->torch) strs_add(arena, &folders, tools->torch->root);
    const Framework *framework = load->request->framework.row;
    const char *package = framework ? load_package(arena, load, framework->name) : NULL;
    if (package) strs_add(arena, &folders, package);
    return with_real_paths(arena, real_disk(), folders);
}

void entry_take_build(Arena *arena, const Load *load, const Built *built, RecordedLoad *entry,
                      BuildTraces *traces) {
    const Plan *plan = &built->plan;
    const Needs *needs = &built->inputs.needs;
    Strs env = load->machine->env;
    entry->binary = built->outcome.binary;
    if (needs->compiles_cuda) {
        entry->archs = archs_of(arena, built);
        entry->cuda = built->toolchain.toolkit->version;
    }
    bool native = false;
    EACH(i, plan->units) {
        const Unit *unit = &plan->units.items[i];
        native |=
            flag_effects(arena, unit->command, unit->kind == UNIT_NVCC, (Strs){0}, env, plan->cwd).native_cpu;
    }
    if (native) entry_require(arena, load, ABI_PROCESSOR, entry);
    if (needs->uses_python && load->module_suffix) entry_require(arena, load, ABI_PYTHON, entry);
    if (needs->uses_torch) entry_require(arena, load, ABI_TORCH, entry);
    if (needs->uses_tensorflow) entry_require(arena, load, ABI_TENSORFLOW, entry);
    if (needs->uses_xla) entry_require(arena, load, ABI_JAXLIB, entry);

    traces->compiles_cuda = needs->compiles_cuda;
    traces->tool_dirs = tool_folders(arena, load, built);
    traces->libraries = flag_effects(arena, both_lists(arena, plan->link, plan->link_libraries), false,
                                     (Strs){0}, env, plan->cwd)
                            .libraries;
    EACH(i, plan->link_libraries) {
        const char *word = plan->link_libraries.items[i];
        if (path_is_absolute(word) && os_is_file(word))
            strs_add_new(arena, &traces->libraries, path_name(word));
    }
    // Those of the system, which the C and C++ libraries come from, say nothing about the user's program.
    Strs read = manifest_files(arena, plan->source_root, built->outcome.manifest);
    Strs system = with_real_paths(arena, real_disk(), plan->system_library_dirs);
    if (built->toolchain.toolkit) strs_extend(arena, &system, built->toolchain.toolkit->library_dirs);
    EACH(i, read) {
        const char *folder = path_parent(arena, read.items[i]), *real = os_real_path(arena, folder);
        if (!strs_contain(system, folder) && !strs_contain(system, real))
            strs_add(arena, &traces->read, read.items[i]);
    }
}

void warn_unrecorded(Arena *arena, const Machine *machine, const char *name, const char *reason) {
    const char *text = str_format(arena, "%s cannot be recorded: %s", name, reason);
    emit(machine->events, EVENT_WARNING, text);
    journal_add(machine->env, "unrecorded", text);
}

bool entry_complete(Arena *arena, const Load *load, const BuildTraces *traces, RecordedLoad *entry) {
    const char *reason;
    entry->name = load->name;
    entry->options = load->options;
    entry->arch_list = load_arch_list(arena, load, &(ArchRequest){0});
    if (find_user_files(arena, load, traces, &entry->files, &reason)) return true;
    warn_unrecorded(arena, load->machine, load->name, reason);
    return false;
}

bool build_is_current(Arena *arena, const Built *built, Error *error) {
    const Plan *plan = &built->plan;
    Site site = {plan->cwd, plan->source_root, plan->installed_dirs, .memo = memo_new()};
    const char *change = manifest_broken(arena, &site, built->outcome.manifest, NULL);
    memo_free(site.memo);
    return !change || fail(error, ERR_SOURCE_CHANGED, "%s while %s was being recorded", change, plan->name);
}

bool entry_save(Arena *arena, const Load *load, RecordedLoad entry, Error *error) {
    Strs env = load->machine->env;
    if (!env_get(env, RECORD_VARIABLE)) return true;
    if (entry.binary && !recording_put_binary(arena, env, entry.binary, &entry.binary_digest, error))
        return false;
    Buf out = {.arena = arena};
    pack_str(&out, entry.name);
    load_options_pack(&out, entry.options);
    load_options_pack(&out, entry.abis);
    user_files_pack(&out, &entry.files);
    pack_number(&out, entry.archs.count);
    EACH(i, entry.archs) {
        Arch arch = entry.archs.items[i];
        pack_number(&out, (uint64_t)arch.number);
        pack_number(&out, (uint64_t)arch.suffix);
        pack_number(&out, arch.cubin + 2U * arch.ptx);
    }
    pack_str(&out, entry.arch_list);
    pack_str(&out, release_text(arena, entry.cuda));
    pack_str(&out, entry.binary ? path_name(entry.binary) : NULL);
    pack_digest(&out, entry.binary_digest);
    pack_bytes(&out, entry.result);
    return recording_add_member(arena, env, load->key, buf_bytes(&out), error);
}

// Serving

// NULL unless it has the load's name.
static RecordedLoad *unpack_entry(Arena *arena, const Load *load, Bytes content) {
    RecordedLoad *entry = NEW(arena, RecordedLoad);
    Unpacker in = {.rest = content};
    entry->name = unpack_str(&in);
    if (!str_equal(entry->name, load->name)) return NULL;
    entry->options = load_options_unpack(arena, &in);
    entry->abis = load_options_unpack(arena, &in);
    entry->files = user_files_unpack(arena, &in);
    for (uint64_t left = unpack_number(&in); left && !in.failed; left--) {
        Arch arch = {.number = (int)unpack_number(&in)};
        arch.suffix = (char)unpack_number(&in);
        uint64_t forms = unpack_number(&in);
        arch.cubin = forms & 1;
        arch.ptx = forms & 2;
        PUSH(arena, &entry->archs, arch);
    }
    entry->arch_list = unpack_str(&in);
    entry->cuda = version_of(unpack_str(&in));
    entry->binary_name = unpack_str(&in);
    entry->binary_digest = unpack_digest(&in);
    entry->result = unpack_bytes(&in);
    return in.failed ? NULL : entry;
}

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
        RecordedLoad *entry = unpack_entry(arena, load, members.items[i].content);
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
        const RecordedLoad *entry = unpack_entry(arena, load, members.items[i].content);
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
