#include "driver/recorded/recorder.h"

#include "base/path.h"
#include "binary/contents.h"
#include "exec/manifest.h"
#include "flags/effects.h"
#include "host/journal.h"
#include "os/files.h"
#include "plan/plan_disk.h"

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
