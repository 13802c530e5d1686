#include "plan/planner.h"

#include "base/env.h"
#include "base/path.h"
#include "flags/flags.h"
#include "os/files.h"
#include "plan/planner_common.h"
#include "driver/wheel_copy.h"

enum { DEFAULT_STANDARD = 17 };

static bool is_msvc(const Planning *p) { return p->toolchain->host->family == COMPILER_MSVC; }

Strs torch_common_nvcc_flags(Arena *arena) {
    Strs flags = {0};
    STRS_ADD(arena, &flags, "-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
             "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__",
             "--expt-relaxed-constexpr");
    return flags;
}

// Naming a folder that the compiler searches anyway would reorder its list and break #include_next.
static void add_system_dirs(const Planning *p, Common *common, Strs folders) {
    EACH(i, folders) {
        if (!strs_contain(p->toolchain->host->include_dirs, folders.items[i]))
            strs_add_new(p->arena, &common->system_dirs, folders.items[i]);
    }
}

static void add_torch_defines(const Planning *p, Common *common) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    if (request->style == STYLE_TORCH_SETUP) return; // torch has put them among the flags
    if (request->kind != KIND_EXE) {
        STRS_ADD(arena, &common->defines, str_format(arena, "TORCH_EXTENSION_NAME=%s", p->inputs->name));
        if (request->style != STYLE_CUWELD || (request->kind == KIND_MODULE && !request->abi3))
            strs_add(arena, &common->defines, "TORCH_API_INCLUDE_EXTENSION_H");
    }
    strs_extend(arena, &common->defines, flag_values(arena, p->toolchain->torch->abi_flags, LIST("-D")));
}

static Strs request_defines(const Planning *p) {
    Strs defines = strs_copy(p->arena, p->request->defines);
    if (p->request->abi3)
        strs_add(p->arena, &defines, str_format(p->arena, "Py_LIMITED_API=0x03%02X0000", p->request->abi3));
    return defines;
}

static Strs path_flags(const Planning *p, const Common *common) {
    if (!p->request->wheel_root) return (Strs){0};
    Strs folders = strs_copy(p->arena, common->system_dirs);
    EACH(i, p->toolchain->binding.sources)
        strs_add(p->arena, &folders, path_parent(p->arena, p->toolchain->binding.sources.items[i]));
    return portable_path_flags(p->arena, p->machine->cwd, p->toolchain, p->inputs, folders);
}

// Torch names its headers whether or not it is linked.
static Strs cudnn_of_torch(const Planning *p) {
    const char *home = env_get(p->machine->env, "CUDNN_HOME");
    if (!home) home = env_get(p->machine->env, "CUDNN_PATH");
    Strs folders = {0};
    if (home)
        strs_add(p->arena, &folders,
                 path_absolute(p->arena, p->machine->cwd, path_join(p->arena, home, "include")));
    return folders;
}

static Common common_settings(const Planning *p) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    const Toolchain *tools = p->toolchain;
    Common common = {.include_dirs = strs_copy(arena, p->inputs->include_dirs)};
    // As -I, since a chosen cuDNN must come before the one inside the toolkit.
    strs_extend(arena, &common.include_dirs, tools->library_include_dirs);
    common.standard = str_format(arena, "c++%d", tools->torch ? tools->torch->standard : DEFAULT_STANDARD);
    if (tools->torch) {
        add_torch_defines(p, &common);
        add_system_dirs(p, &common, tools->torch->include_dirs);
    } else if (p->inputs->follows_name) {
        strs_add(arena, &common.defines, str_format(arena, "TORCH_EXTENSION_NAME=%s", p->inputs->name));
    }
    strs_extend(arena, &common.defines, request_defines(p));
    add_system_dirs(p, &common, tools->binding.include_dirs);
    if (tools->toolkit) add_system_dirs(p, &common, tools->toolkit->include_dirs);
    const char *extra = tools->toolkit && tools->torch ? env_get(p->machine->env, "CUDA_INC_PATH") : NULL;
    if (extra) add_system_dirs(p, &common, (Strs){&extra, 1, 1});
    if (tools->toolkit && request->style == STYLE_TORCH_LOAD) add_system_dirs(p, &common, cudnn_of_torch(p));
    if (tools->python) add_system_dirs(p, &common, tools->python->include_dirs);
    if (is_msvc(p)) {
        common.host_flags = msvc_host_flags(p);
        return common;
    }

    if (request->kind != KIND_EXE || request->style != STYLE_CUWELD)
        strs_add(arena, &common.host_flags, "-fPIC");
    // gcc's unique symbols would make a reloaded module share its statics with the old one. Torch's
    // extensions share theirs with each other, so there reload.h does this.
    bool reloadable = request->style == STYLE_CUWELD && request->kind != KIND_EXE &&
                      (request->kind == KIND_MODULE || tools->torch);
    if (reloadable && tools->host->family == COMPILER_GCC &&
        (!tools->cuda_host || tools->cuda_host->family == COMPILER_GCC))
        strs_add(arena, &common.host_flags, "-fno-gnu-unique");
    if (p->inputs->needs.binding == BINDING_NANOBIND ||
        (p->inputs->needs.binding == BINDING_PYBIND11 && request->kind == KIND_MODULE && !tools->torch))
        strs_add(arena, &common.host_flags, "-fvisibility=hidden");
    strs_extend(arena, &common.host_flags, path_flags(p, &common));
    return common;
}

static bool is_cxx_standard(const char *standard) { return standard && strstr(standard, "++"); }

Strs without_standard(Arena *arena, Strs flags, bool cxx, const char **standard) {
    Strs rest = {0};
    EACH(i, flags) {
        const char *value = flag_take(flags, &i, STANDARD_FLAGS);
        if (!value)
            strs_add(arena, &rest, flags.items[i]);
        else if (is_cxx_standard(value) == cxx)
            *standard = value;
    }
    return rest;
}

static void add_host_settings(const Planning *p, const Common *common, Strs *command) {
    Arena *arena = p->arena;
    EACH(i, common->defines) strs_add(arena, command, str_format(arena, "-D%s", common->defines.items[i]));
    EACH(i, common->include_dirs)
        strs_add(arena, command, str_format(arena, "-I%s", common->include_dirs.items[i]));
    // An extension from setup.py names most of them itself, with -I, and so sees their warnings.
    Strs named = p->request->style == STYLE_TORCH_SETUP ? flag_values(arena, p->request->cflags, LIST("-I"))
                                                        : (Strs){0};
    EACH(i, common->system_dirs) {
        if (!strs_contain(named, common->system_dirs.items[i]))
            STRS_ADD(arena, command, "-isystem", common->system_dirs.items[i]);
    }
    strs_extend(arena, command, common->host_flags);
    if (p->request->debug)
        STRS_ADD(arena, command, "-O0", "-g");
    else if (p->request->style == STYLE_CUWELD)
        strs_add(arena, command, "-O2");
}

static Strs host_command(const Planning *p, const Common *common, Language language) {
    Arena *arena = p->arena;
    bool cxx = language == LANGUAGE_CXX;
    if (is_msvc(p)) return msvc_command(p, common, p->request->cflags, cxx);
    const char *standard = cxx ? common->standard : NULL;
    Strs command = {0}, flags = without_standard(arena, p->request->cflags, cxx, &standard);
    strs_add(arena, &command, cxx ? p->toolchain->host->cxx : p->toolchain->host->cc);
    add_host_settings(p, common, &command);
    if (standard) strs_add(arena, &command, str_format(arena, "-std=%s", standard));
    strs_extend(arena, &command, flags);
    return command;
}

// nvcc knows no GNU dialects, and reads the host's extensions anyway.
static const char *cuda_standard(const Planning *p, const Common *common) {
    const char *standard = common->standard;
    if (p->request->style == STYLE_CUWELD) without_standard(p->arena, p->request->cflags, true, &standard);
    standard = str_replace(p->arena, str_replace(p->arena, standard, "gnu++", "c++"), "latest", "20");
    return str_format(p->arena, "-std=%s",
                      str_replace(p->arena, str_replace(p->arena, standard, "1z", "17"), "2a", "20"));
}

static bool sets_optimisation(Strs flags) { return flag_last(flags, LIST("-O", "--optimize")); }

Strs nvcc_command(const Planning *p, const Common *common) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    const Toolchain *tools = p->toolchain;
    Strs command = {0}, flags = nvcc_spell_rdc(arena, request->cuda_flags);
    strs_add(arena, &command, tools->toolkit->nvcc);
    if (!flag_last(flags, HOST_COMPILER_FLAGS)) STRS_ADD(arena, &command, "-ccbin", tools->cuda_host->cxx);
    strs_extend(arena, &command, tools->cuda_flags);
    if (is_msvc(p)) strs_extend(arena, &command, msvc_nvcc_flags(p));
    EACH(i, common->defines) nvcc_add_define(arena, &command, common->defines.items[i]);
    EACH(i, common->include_dirs) nvcc_add_include(arena, &command, "-I", common->include_dirs.items[i]);
    Strs named = request->style == STYLE_TORCH_SETUP ? flag_values(arena, flags, LIST("-I")) : (Strs){0};
    EACH(i, common->system_dirs) {
        const char *folder = common->system_dirs.items[i];
        if (!strs_contain(named, folder) && !strs_contain(tools->toolkit->include_dirs, folder))
            nvcc_add_include(arena, &command, "-isystem", folder);
    }
    if (tools->torch)
        strs_extend(arena, &command,
                    request->has_torch_cuda_flags ? request->torch_cuda_flags
                                                  : torch_common_nvcc_flags(arena));
    if (request->with_tensorflow) strs_add(arena, &command, "--expt-relaxed-constexpr");
    if (!p->inputs->needs.arch_in_flags) strs_extend(arena, &command, arch_nvcc_flags(arena, tools->archs));
    EACH(i, common->host_flags) nvcc_add_host_flag(arena, &command, common->host_flags.items[i]);
    if (!flag_last(flags, STANDARD_FLAGS)) strs_add(arena, &command, cuda_standard(p, common));
    if (request->debug && !flags_have(flags, LIST("-G", "--device-debug")))
        STRS_ADD(arena, &command, "-g", "-G");
    if (request->lineinfo && !request->debug) strs_add(arena, &command, "-lineinfo");
    if (request->rdc && !flag_last(flags, RDC_FLAGS)) strs_add(arena, &command, "-rdc=true");
    if (request->style == STYLE_CUWELD) {
        if (!request->debug && !sets_optimisation(flags) && !sets_optimisation(request->cflags))
            strs_add(arena, &command, "-O2");
        nvcc_add_cflags(arena, &command, is_msvc(p) ? msvc_user_flags(p, request->cflags) : request->cflags);
    }
    strs_extend(arena, &command, flags);
    return command;
}

static Strs clang_cuda_command(const Planning *p, const Common *common) {
    Arena *arena = p->arena;
    const Toolchain *tools = p->toolchain;
    Strs command = {0};
    STRS_ADD(arena, &command, tools->cuda_clang, "-x", "cuda");
    strs_extend(arena, &command, tools->cuda_flags);
    strs_extend(arena, &command, arch_clang_flags(arena, tools->archs));
    Common for_clang = *common;
    for_clang.host_flags = (Strs){0};
    EACH(i, common->host_flags) {
        if (!str_equal(common->host_flags.items[i], "-fno-gnu-unique"))
            strs_add(arena, &for_clang.host_flags, common->host_flags.items[i]);
    }
    Strs host = host_command(p, &for_clang, LANGUAGE_CXX);
    strs_extend(arena, &command, (Strs){host.items + 1, host.count - 1, 0});
    if (p->request->lineinfo) strs_add(arena, &command, "-gline-tables-only");
    strs_extend(arena, &command, p->request->cuda_flags);
    return command;
}

static Strs binding_command(const Planning *p, Common common) {
    Arena *arena = p->arena;
    Strs command = {0};
    if (is_msvc(p)) {
        // All objects must agree on the C library, so the user's choice of it counts here too.
        EACH(i, p->request->cflags) {
            const char *flag = p->request->cflags.items[i];
            if (is_msvc_option(flag) && str_starts_any(flag + 1, LIST("MT", "MD")))
                strs_add(arena, &command, flag);
        }
        common.standard = "c++17";
        common.host_flags = msvc_host_flags(p);
        return msvc_command(p, &common, command, true);
    }
    STRS_ADD(arena, &command, p->toolchain->host->cxx, "-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden",
             "-fno-strict-aliasing");
    EACH(i, common.system_dirs) STRS_ADD(arena, &command, "-isystem", common.system_dirs.items[i]);
    strs_extend(arena, &command, path_flags(p, &common));
    return command;
}

// The binding library's own code gets none of the user's settings, so all modules share one cached object.
static void add_binding_units(const Planning *p, Plan *plan) {
    Arena *arena = p->arena;
    const Toolchain *tools = p->toolchain;
    if (!tools->binding.sources.count) return;
    Common common = {0};
    add_system_dirs(p, &common, tools->binding.include_dirs);
    add_system_dirs(p, &common, tools->python->include_dirs);
    Strs command = binding_command(p, common);
    Strs defines = flag_values(arena, p->request->cflags, LIST("-D"));
    strs_extend(arena, &defines, request_defines(p));
    EACH(i, defines) {
        if (str_starts_any(defines.items[i], LIST("NB_", "Py_", "_GLIBCXX_")))
            strs_add(arena, &command, str_format(arena, "-D%s", defines.items[i]));
    }
    EACH(i, tools->binding.sources)
        PUSH(arena, &plan->units,
             (Unit){.kind = UNIT_CXX, .source = tools->binding.sources.items[i], .command = command});
}

static void add_new(Arena *arena, Strs *list, Strs more) {
    EACH(i, more) strs_add_new(arena, list, more.items[i]);
}

Strs with_real_paths(Arena *arena, Strs folders) {
    Strs both = {0};
    EACH(i, folders) {
        const char *real = os_real_path(arena, folders.items[i]);
        strs_add_new(arena, &both, folders.items[i]);
        if (real) strs_add_new(arena, &both, real);
    }
    return both;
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
    return abilities;
}

void plan_describe_tools(Arena *arena, const Toolchain *tools, Plan *plan) {
    plan->platform = tools->platform;
    plan->abilities = abilities_of(tools);
    plan->old_nvcc = tools->toolkit && tools->toolkit->version.major < 12;
    Hasher identities = hash_begin();
    const HostCompiler *hosts[] = {tools->host, tools->cuda_host};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        if (!hosts[i]) continue;
        hash_digest(&identities, "host", hosts[i]->identity);
        add_new(arena, &plan->programs, hosts[i]->programs);
        strs_add_new(arena, &plan->programs, hosts[i]->cc);
        if (hosts[i]->is_wrapper) strs_add_new(arena, &plan->wrappers, hosts[i]->cxx);
        if (hosts[i]->is_wrapper) strs_add_new(arena, &plan->wrappers, hosts[i]->cc);
        plan->clang |= hosts[i]->family == COMPILER_CLANG;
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
    if (tools->python)
        add_new(arena, &plan->installed_dirs, with_real_paths(arena, tools->python->include_dirs));
    plan->tools = hash_end(&identities);

    Strs folders = strs_copy(arena, plan->installed_dirs);
    if (tools->toolkit) add_new(arena, &folders, with_real_paths(arena, tools->toolkit->include_dirs));
    add_new(arena, &folders, with_real_paths(arena, tools->binding.include_dirs));
    if (tools->torch) add_new(arena, &folders, with_real_paths(arena, tools->torch->include_dirs));
    EACH(i, folders) library_dirs_add(arena, &plan->narrowable_dirs, folders.items[i]);
}

void plan_build(const Planning *p, Plan *plan) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    *plan = (Plan){.name = p->inputs->name,
                   .cwd = flags_folder(p->machine, request),
                   .source_root = p->inputs->source_root,
                   .plain = request->plain || is_msvc(p) || env_flag(p->machine->env, "CUWELD_PLAIN"),
                   .keep_dir =
                       request->keep_dir ? path_absolute(arena, p->machine->cwd, request->keep_dir) : NULL};
    Common common = common_settings(p);
    EACH(i, p->inputs->sources) {
        Source source = p->inputs->sources.items[i];
        Unit unit = {.source = source.path, .kind = UNIT_OTHER};
        if (source.language != LANGUAGE_CUDA) {
            if (source.language != LANGUAGE_ASSEMBLY)
                unit.kind = source.language == LANGUAGE_C ? UNIT_C : UNIT_CXX;
            unit.command = host_command(p, &common, source.language);
            // clang++ would warn about taking a .c file for C++.
            if (unit.kind == UNIT_CXX && str_ends(source.path, ".c") && !is_msvc(p))
                STRS_ADD(arena, &unit.command, "-x", "c++");
        } else if (p->toolchain->cuda_clang) {
            unit.command = clang_cuda_command(p, &common);
        } else {
            unit.kind = UNIT_NVCC;
            unit.command = nvcc_command(p, &common);
            if (!str_ends(source.path, ".cu")) STRS_ADD(arena, &unit.command, "-x", "cu");
        }
        PUSH(arena, &plan->units, unit);
    }
    add_binding_units(p, plan);
    (is_msvc(p) ? plan_msvc_link : plan_link)(p, plan);
    plan_describe_tools(arena, p->toolchain, plan);
    if (is_msvc(p)) plan_msvc_environment(p, plan);
}
