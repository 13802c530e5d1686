#include "plan/planner.h"

#include "base/env.h"
#include "base/path.h"
#include "flags/msvc_spelling.h"
#include "flags/nvcc_quoting.h"
#include "plan/binary_name.h"
#include "plan/planner_common.h"
#include "repair/repairs.h"

enum { DEFAULT_STANDARD = 17 };

static bool is_msvc(const Planning *p) { return p->toolchain->host->family == COMPILER_MSVC; }

// Naming a folder that the compiler searches anyway would reorder its list and break #include_next.
static void add_system_dirs(const Planning *p, Common *common, Strs folders) {
    EACH(i, folders) {
        if (!strs_contain(p->toolchain->host->include_dirs, folders.items[i]))
            strs_add_new(p->arena, &common->system_dirs, folders.items[i]);
    }
}

static Strs request_defines(const Planning *p) {
    Strs defines = strs_copy(p->arena, p->request->defines);
    if (p->request->abi3)
        strs_add_format(p->arena, &defines, "Py_LIMITED_API=0x03%02X0000", p->request->abi3);
    return defines;
}

Strs machine_folders(Arena *arena, const char *cwd, const Toolchain *toolchain, const Inputs *inputs) {
    Strs folders = {0};
    if (inputs->source_root) strs_add(arena, &folders, inputs->source_root);
    EACH(i, inputs->include_dirs) {
        if (!path_below(inputs->include_dirs.items[i], cwd))
            strs_add_new(arena, &folders, inputs->include_dirs.items[i]);
    }
    strs_add(arena, &folders, cwd);
    if (toolchain->python) strs_add_new(arena, &folders, toolchain->python->prefix);
    if (toolchain->toolkit) strs_add_new(arena, &folders, toolchain->toolkit->root);
    return folders;
}

// They keep this machine's folders out of a wheel's __FILE__. The compiler takes the last map that fits, so
// the narrower ones come later.
static Strs path_flags(const Planning *p, const Common *common) {
    Arena *arena = p->arena;
    const Toolchain *tools = p->toolchain;
    if (!p->request->wheel_root) return (Strs){0};
    Strs folders = machine_folders(arena, p->machine->cwd, tools, p->inputs), flags = {0};
    Strs system_dirs = strs_copy(arena, common->system_dirs);
    EACH(i, tools->binding.sources)
        strs_add(arena, &system_dirs, path_parent(arena, tools->binding.sources.items[i]));
    strs_extend(arena, &folders, tools->library_include_dirs);
    strs_extend(arena, &folders, with_real_paths(arena, p->disk, system_dirs));
    EACH(i, folders) {
        if (strlen(folders.items[i]) > 1 && !strchr(folders.items[i], '='))
            strs_add_format(arena, &flags, "-ffile-prefix-map=%s/=", folders.items[i]);
    }
    return flags;
}

static Common common_settings(const Planning *p) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    const Toolchain *tools = p->toolchain;
    const FrameworkSettings *framework = &p->framework;
    // As -I, since a chosen cuDNN must come before the one inside the toolkit.
    Common common = {.include_dirs = both_lists(arena, p->inputs->include_dirs, tools->library_include_dirs),
                     .defines = both_lists(arena, framework->defines, request_defines(p))};
    common.standard =
        str_format(arena, "c++%d", framework->standard ? framework->standard : DEFAULT_STANDARD);
    add_system_dirs(p, &common, framework->include_dirs);
    add_system_dirs(p, &common, tools->binding.include_dirs);
    if (tools->toolkit) add_system_dirs(p, &common, tools->toolkit->include_dirs);
    add_system_dirs(p, &common, framework->cuda_include_dirs);
    if (tools->python) add_system_dirs(p, &common, tools->python->include_dirs);
    if (is_msvc(p)) {
        common.host_flags = msvc_host_flags(p);
        return common;
    }

    if (request->kind != KIND_EXE || p->builder->builds_only_extensions)
        strs_add(arena, &common.host_flags, "-fPIC");
    // gcc's unique symbols would make a reloaded module share its statics with the old one. What a
    // framework's builder makes shares them with other extensions, so there driver/reload.h does this.
    bool reloadable = p->builder->completes_link && request->kind != KIND_EXE &&
                      (request->kind == KIND_MODULE || framework->loads_libraries);
    if (reloadable && tools->host->family == COMPILER_GCC &&
        (!tools->cuda_host || tools->cuda_host->family == COMPILER_GCC))
        strs_add(arena, &common.host_flags, "-fno-gnu-unique");
    if (framework->hides_symbols) strs_add(arena, &common.host_flags, "-fvisibility=hidden");
    strs_extend(arena, &common.host_flags, path_flags(p, &common));
    return common;
}

// Complete flags name most of the system's folders themselves, with -I, and so see their warnings.
static Strs named_system_dirs(const Planning *p, Flags flags) {
    return p->builder->flags_are_complete ? flags_values(p->arena, flags, OPTION_INCLUDE_DIR) : (Strs){0};
}

static void add_host_settings(const Planning *p, const Common *common, Strs *command) {
    Arena *arena = p->arena;
    EACH(i, common->defines) strs_add_format(arena, command, "-D%s", common->defines.items[i]);
    EACH(i, common->include_dirs) strs_add_format(arena, command, "-I%s", common->include_dirs.items[i]);
    Strs named = named_system_dirs(p, p->inputs->flags.host);
    EACH(i, common->system_dirs) {
        if (!strs_contain(named, common->system_dirs.items[i]))
            STRS_ADD(arena, command, "-isystem", common->system_dirs.items[i]);
    }
    strs_extend(arena, command, common->host_flags);
    if (p->request->debug)
        STRS_ADD(arena, command, "-O0", "-g");
    else if (p->builder->optimises)
        strs_add(arena, command, "-O2");
}

static Strs host_command(const Planning *p, const Common *common, Language language) {
    Arena *arena = p->arena;
    bool cxx = language == LANGUAGE_CXX;
    Flags flags = p->inputs->flags.host;
    if (is_msvc(p)) return msvc_command(p, common, flags, cxx);
    const char *standard = standard_for(common, flags, cxx);
    Strs command = {0};
    strs_add(arena, &command, cxx ? p->toolchain->host->cxx : p->toolchain->host->cc);
    add_host_settings(p, common, &command);
    if (standard) strs_add_format(arena, &command, "-std=%s", standard);
    strs_extend(arena, &command, flags_without(arena, flags, OPTION_STANDARD));
    return command;
}

// nvcc knows no GNU dialects, and reads the host's extensions anyway.
static const char *cuda_standard(const Planning *p, const Common *common) {
    const char *standard =
        p->builder->cflags_reach_nvcc ? standard_for(common, p->inputs->flags.host, true) : common->standard;
    standard = str_replace(p->arena, str_replace(p->arena, standard, "gnu++", "c++"), "latest", "20");
    return str_format(p->arena, "-std=%s",
                      str_replace(p->arena, str_replace(p->arena, standard, "1z", "17"), "2a", "20"));
}

static Strs nvcc_command(const Planning *p, const Common *common) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    const Toolchain *tools = p->toolchain;
    ShellSyntax shell = tools->platform->shell;
    Flags flags = p->inputs->flags.cuda, cflags = p->inputs->flags.host;
    Strs command = {0};
    strs_add(arena, &command, tools->toolkit->nvcc);
    if (!flags_find(flags, OPTION_HOST_COMPILER)) STRS_ADD(arena, &command, "-ccbin", tools->cuda_host->cxx);
    strs_extend(arena, &command, tools->cuda_flags);
    if (is_msvc(p)) strs_extend(arena, &command, p->framework.msvc_nvcc_flags);
    EACH(i, common->defines) nvcc_add_define(arena, shell, &command, common->defines.items[i]);
    EACH(i, common->include_dirs)
        nvcc_add_include(arena, shell, &command, "-I", common->include_dirs.items[i]);
    Strs named = named_system_dirs(p, flags);
    EACH(i, common->system_dirs) {
        const char *folder = common->system_dirs.items[i];
        if (!strs_contain(named, folder) && !strs_contain(tools->toolkit->include_dirs, folder))
            nvcc_add_include(arena, shell, &command, "-isystem", folder);
    }
    strs_extend(arena, &command, p->framework.nvcc_flags);
    if (!p->inputs->needs.arch_in_flags) strs_extend(arena, &command, arch_nvcc_flags(arena, tools->archs));
    EACH(i, common->host_flags) nvcc_add_host_flag(arena, shell, &command, common->host_flags.items[i]);
    if (!flags_find(flags, OPTION_STANDARD)) strs_add(arena, &command, cuda_standard(p, common));
    if (request->debug && !flags_find(flags, OPTION_DEVICE_DEBUG)) STRS_ADD(arena, &command, "-g", "-G");
    if (request->lineinfo && !request->debug) strs_add(arena, &command, "-lineinfo");
    if (request->rdc && !flags_find(flags, OPTION_RDC) && !flags_find(flags, OPTION_DEVICE_COMPILE))
        strs_add(arena, &command, "-rdc=true");
    bool has_level = flags_find(flags, OPTION_OPTIMISE) || flags_find(cflags, OPTION_OPTIMISE);
    if (p->builder->optimises && !request->debug && !has_level) strs_add(arena, &command, "-O2");
    if (p->builder->cflags_reach_nvcc)
        nvcc_add_host_flags(arena, shell, &command, is_msvc(p) ? msvc_user_flags(p, cflags) : cflags);
    strs_extend(arena, &command, nvcc_spell_rdc(arena, flags));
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
    strs_extend(arena, &command, flags_words(arena, p->inputs->flags.cuda));
    return command;
}

static Strs binding_command(const Planning *p, Common common) {
    Arena *arena = p->arena;
    Strs command = {0};
    if (is_msvc(p)) {
        // All objects must agree on the C library, so the user's choice of it counts here too.
        const char *runtime = msvc_flag(p->request->cflags, MSVC_RUNTIME);
        if (runtime) strs_add(arena, &command, runtime);
        common.standard = "c++17";
        common.host_flags = msvc_host_flags(p);
        return msvc_command(p, &common, flags_parse(arena, command, DIALECT_GCC), true);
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
    Strs defines =
        both_lists(arena, flags_values(arena, p->inputs->flags.host, OPTION_DEFINE), request_defines(p));
    EACH(i, defines) {
        if (str_starts_any(defines.items[i], LIST("NB_", "Py_", "_GLIBCXX_")))
            strs_add_format(arena, &command, "-D%s", defines.items[i]);
    }
    EACH(i, tools->binding.sources)
        PUSH(arena, &plan->units,
             (Unit){.kind = UNIT_CXX, .source = tools->binding.sources.items[i], .command = command});
}

static void add_source_units(const Planning *p, Plan *plan) {
    Arena *arena = p->arena;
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
}

static const char *output_name(const Planning *p) {
    const Request *request = p->request;
    const Platform *platform = p->toolchain->platform;
    const char *name = p->inputs->name;
    if (request->file_name) return request->file_name;
    if (request->kind == KIND_EXE) return program_file_name(p->arena, platform, name);
    bool windows = is_msvc(p), untagged = p->builder->builds_only_extensions || (windows && request->abi3);
    if (untagged) return str_format(p->arena, "%s%s", name, windows ? ".pyd" : ".so");
    if (request->kind == KIND_SHARED) return shared_library_file_name(p->arena, platform, name);
    return str_format(p->arena, "%s%s", name,
                      request->abi3 ? ".abi3.so" : p->toolchain->python->module_suffix);
}

Plan plan_commands(Arena *arena, const Machine *machine, const Request *request, const Inputs *inputs,
                   const Toolchain *toolchain, const PlanDisk *disk) {
    Planning p = {arena,
                  machine,
                  request,
                  inputs,
                  toolchain,
                  disk,
                  request_builder(request),
                  framework_settings(arena, machine, request, inputs, toolchain)};
    Plan plan = {.name = inputs->name,
                 .file_name = output_name(&p),
                 .cwd = flags_folder(machine, request),
                 .source_root = inputs->source_root,
                 .plain = request->plain || is_msvc(&p) || env_flag(machine->env, "CUWELD_PLAIN"),
                 .keep_dir =
                     request->keep_dir ? path_absolute(arena, machine->cwd, request->keep_dir) : NULL};
    plan.repairs.wanted = p.builder->repairs_aged_code && repairs_are_wanted(machine->env);
    plan.pythons_debug_flags = (int)request->torch.pythons_debug_flags.count;
    // Only a whole build can be compared with the stock one.
    plan.lazy = (request->lazy ? request->lazy == LAZY_YES : env_flag(machine->env, LAZY_VARIABLE)) &&
                !env_flag(machine->env, "CUWELD_VERIFY");
    plan.is_reproducible = request->wheel_root;
    add_source_units(&p, &plan);
    add_binding_units(&p, &plan);
    (is_msvc(&p) ? plan_msvc_link : plan_link)(&p, &plan);
    return plan;
}
