#include "plan/plan_tools.h"

#include "base/env.h"
#include "base/path.h"
#include "plan/plan_disk.h"
#include "toolchain/find/msvc.h"

static void add_new(Arena *arena, Strs *list, Strs more) {
    EACH(i, more) strs_add_new(arena, list, more.items[i]);
}

static void add_with_real_paths(Arena *arena, Strs *list, Strs folders) {
    add_new(arena, list, with_real_paths(arena, real_disk(), folders));
}

static Abilities abilities_of(const Toolchain *tools) {
    static const Abilities by_family[] = {
        // With -pipe the assembler works beside the compiler.
        [COMPILER_GCC] = {.resumes_preprocessing = true,
                          .links_binding_core = true,
                          .saves_temps = true,
                          .first_error_flag = "-fmax-errors=1",
                          .text_flag = "-pipe"},
        [COMPILER_CLANG] = {.text_flag = "-Qunused-arguments"},
        [COMPILER_MSVC] = {0},
    };
    // Of two host compilers, the less able one counts.
    bool has_clang = tools->cuda_host && tools->cuda_host->family == COMPILER_CLANG;
    Abilities abilities = by_family[has_clang ? COMPILER_CLANG : tools->host->family];
    abilities.runs_nvcc_steps = !tools->toolkit || tools->toolkit->version.major >= 12;
    // NVIDIA does not promise the same code, so only the releases that were compared count.
    int release = tools->toolkit ? 100 * tools->toolkit->version.major + tools->toolkit->version.minor : 0;
    abilities.splits_ptxas = release >= 1209 && release <= 1302;
    abilities.splits_cicc = release >= 1209 && release <= 1300; // 13.2's then orders its variables otherwise
    return abilities;
}

// These variables add flags and folders to every command.
static void add_msvc_environment(Arena *arena, Strs env, const Toolchain *tools, Plan *plan) {
    plan->msvc = tools->host->version.minor;
    plan->env = msvc_environment(arena, env, tools->host);
    strs_extend(arena, &plan->installed_dirs, plan->system_library_dirs);
    if (tools->toolkit) strs_extend(arena, &plan->installed_dirs, tools->toolkit->library_dirs);
    Hasher hasher = hash_begin();
    hash_digest(&hasher, "tools", plan->tools);
    for (const char *const *name = LIST("INCLUDE", "EXTERNAL_INCLUDE", "LIB", "CL", "_CL_", "LINK", "_LINK_");
         *name; name++)
        hash_str(&hasher, *name, env_get(plan->env, *name));
    plan->tools = hash_end(&hasher);
}

static void add_bundled_libraries(Arena *arena, Plan *plan) {
    Strs folders = {0};
    EACH(i, plan->units) add_new(arena, &folders, unit_include_dirs(arena, &plan->units.items[i]));
    EACH(i, folders)
        library_dirs_add_bundled(arena, &plan->narrowable_dirs,
                                 path_absolute(arena, plan->cwd, folders.items[i]));
}

void plan_describe_tools(Arena *arena, Strs env, const Toolchain *tools, Plan *plan) {
    plan->platform = tools->platform;
    plan->abilities = abilities_of(tools);
    if (tools->torch) plan->repairs.torch = tools->torch->version;
    if (tools->toolkit) plan->repairs.cuda = tools->toolkit->version;
    Hasher identities = hash_begin();
    const HostCompiler *hosts[] = {tools->host, tools->cuda_host};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        if (!hosts[i]) continue;
        hash_digest(&identities, "host", hosts[i]->identity);
        add_new(arena, &plan->programs, hosts[i]->programs);
        strs_add_new(arena, &plan->programs, hosts[i]->cc);
        if (hosts[i]->is_wrapper) strs_add_new(arena, &plan->wrappers, hosts[i]->cxx);
        if (hosts[i]->is_wrapper) strs_add_new(arena, &plan->wrappers, hosts[i]->cc);
        add_new(arena, &plan->system_include_dirs, hosts[i]->include_dirs);
        add_new(arena, &plan->system_library_dirs, hosts[i]->library_dirs);
    }
    if (tools->cuda_clang) hash_stamp(&identities, tools->cuda_clang);
    if (tools->cuda_clang) strs_add_new(arena, &plan->programs, tools->cuda_clang);
    add_new(arena, &plan->installed_dirs, plan->system_include_dirs);
    if (tools->toolkit) {
        hash_digest(&identities, "toolkit", tools->toolkit->identity);
        EACH(i, plan->units) {
            if (plan->units.items[i].kind == UNIT_NVCC) plan->nvcc = plan->units.items[i].command.items[0];
        }
        plan->nvcc_host = (tools->cuda_host ? tools->cuda_host : tools->host)->cxx;
        add_new(arena, &plan->programs, tools->toolkit->programs);
        add_new(arena, &plan->installed_dirs, tools->toolkit->include_dirs);
        // nvcc names them by way of its own folder.
        const char *bin = path_parent(arena, tools->toolkit->nvcc), *above = path_parent(arena, bin);
        strs_add(arena, &plan->installed_dirs, path_join(arena, bin, "../targets"));
        EACH(i, tools->toolkit->include_dirs) {
            const char *below = path_below(tools->toolkit->include_dirs.items[i], above);
            if (below) strs_add_new(arena, &plan->installed_dirs, str_format(arena, "%s/../%s", bin, below));
        }
    }
    if (tools->python) add_with_real_paths(arena, &plan->installed_dirs, tools->python->include_dirs);
    plan->tools = hash_end(&identities);

    Strs folders = strs_copy(arena, plan->installed_dirs);
    if (tools->toolkit) add_with_real_paths(arena, &folders, tools->toolkit->include_dirs);
    add_with_real_paths(arena, &folders, tools->binding.include_dirs);
    if (tools->torch) add_with_real_paths(arena, &folders, tools->torch->include_dirs);
    EACH(i, folders) library_dirs_add(arena, &plan->narrowable_dirs, folders.items[i]);
    add_bundled_libraries(arena, plan);
    if (tools->host->family == COMPILER_MSVC) add_msvc_environment(arena, env, tools, plan);
}
