#include "plan/planner_common.h"

#include "base/path.h"
#include "flags/flags.h"
#include "loader/wheel_rules.h"
#include "os/files.h"

typedef struct {
    const Planning *p;
    Strs arguments;
    Strs user_dirs; // from -L, searched before the toolchain's
    Strs run_paths;
    Strs site_folders; // where the same libraries will be in site-packages, for a wheel
} Libraries;

static bool in_user_dirs(const Libraries *libraries, const char *name) {
    Arena *arena = libraries->p->arena;
    EACH(i, libraries->user_dirs) {
        const char *stem = str_format(arena, "%s/lib%s", libraries->user_dirs.items[i], name);
        if (os_is_file(str_format(arena, "%s.so", stem)) || os_is_file(str_format(arena, "%s.a", stem)))
            return true;
    }
    return false;
}

// NVIDIA's wheels have only libNAME.so.N, which -lNAME does not find.
static void add_library(Libraries *libraries, const char *name) {
    const Planning *p = libraries->p;
    const char *file =
        in_user_dirs(libraries, name) ? NULL : toolchain_library_file(p->arena, p->toolchain, name);
    strs_add(p->arena, &libraries->arguments, file ? file : str_format(p->arena, "-l%s", name));
    if (file && !str_ends(file, ".a"))
        strs_add_new(p->arena, &libraries->run_paths, path_parent(p->arena, file));
    NvidiaWheel wheel;
    if (p->toolchain->toolkit && p->request->wheel_root &&
        nvidia_wheel_with(p->arena, str_format(p->arena, "lib%s.so", name),
                          p->toolchain->toolkit->version.major, &wheel))
        strs_add_new(p->arena, &libraries->site_folders, wheel.folder);
    if (!file && p->toolchain->toolkit && str_in(name, LIST("cuda", "nvidia-ml"))) {
        Strs folders = p->toolchain->toolkit->library_dirs;
        EACH(i, folders)
            strs_add_new(p->arena, &libraries->arguments,
                         str_format(p->arena, "-L%s/stubs", folders.items[i]));
    }
}

static void add_library_file(Libraries *libraries, const char *given) {
    const Planning *p = libraries->p;
    const char *path = path_absolute(p->arena, p->machine->cwd, given);
    strs_add(p->arena, &libraries->arguments, path);
    if (strstr(path_name(path), ".so"))
        strs_add_new(p->arena, &libraries->run_paths, path_parent(p->arena, path));
}

// As people write them: "cublas", "-lcublas", "libcublas.so" or a path.
static void add_named_library(Libraries *libraries, const char *given) {
    Arena *arena = libraries->p->arena;
    if (libraries->p->request->style == STYLE_CUWELD && strchr(given, '/'))
        add_library_file(libraries, given);
    else if (str_starts(given, "lib") && str_ends(given, ".so"))
        add_library(libraries, path_stem(arena, given + strlen("lib")));
    else if (str_starts(given, "lib") && (str_ends(given, ".a") || strstr(given, ".so.")))
        add_library(libraries, str_format(arena, ":%s", given));
    else
        add_library(libraries, str_starts(given, "-l") ? given + 2 : given);
}

static void add_user_libraries(Libraries *libraries) {
    const Planning *p = libraries->p;
    const Request *request = p->request;
    Strs folders = strs_copy(p->arena, request->library_dirs);
    EACH(i, folders) {
        folders.items[i] = path_absolute(p->arena, p->machine->cwd, folders.items[i]);
        strs_add(p->arena, &libraries->arguments, str_format(p->arena, "-L%s", folders.items[i]));
    }
    strs_extend(p->arena, &folders, flag_values(p->arena, request->ldflags, LIST("-L")));
    EACH(i, folders) {
        const char *folder = path_absolute(p->arena, flags_folder(p->machine, request), folders.items[i]);
        strs_add_new(p->arena, &libraries->user_dirs, folder);
        strs_add_new(p->arena, &libraries->run_paths, folder);
    }
    EACH(i, p->inputs->link_inputs) add_library_file(libraries, p->inputs->link_inputs.items[i]);
    EACH(i, request->libraries) add_named_library(libraries, request->libraries.items[i]);
    EACH(i, request->ldflags) {
        const char *name = flag_take(request->ldflags, &i, LIST("-l"));
        if (name)
            add_library(libraries, name);
        else
            strs_add(p->arena, &libraries->arguments, request->ldflags.items[i]);
    }
}

bool wants_torch_cuda(const Planning *p) { return p->toolchain->toolkit && p->toolchain->torch->cuda.major; }

bool wants_torch_python(const Planning *p) {
    return (p->request->kind == KIND_MODULE && !p->request->abi3) ||
           (p->request->kind == KIND_SHARED && p->request->style != STYLE_CUWELD);
}

static void add_torch_libraries(Libraries *libraries) {
    const Planning *p = libraries->p;
    const Torch *torch = p->toolchain->torch;
    bool cuda = wants_torch_cuda(p), python = wants_torch_python(p);
    STRS_ADD(p->arena, &libraries->arguments, str_format(p->arena, "-L%s", torch->library_dir), "-lc10");
    if (cuda) strs_add(p->arena, &libraries->arguments, "-lc10_cuda");
    strs_add(p->arena, &libraries->arguments, "-ltorch_cpu");
    if (cuda) strs_add(p->arena, &libraries->arguments, "-ltorch_cuda");
    strs_add(p->arena, &libraries->arguments, "-ltorch");
    if (python) strs_add(p->arena, &libraries->arguments, "-ltorch_python");
    strs_add_new(p->arena, &libraries->run_paths, torch->library_dir);
    strs_add(p->arena, &libraries->site_folders, "torch/lib");
}

// Static, as with nvcc, unless torch is there: then the process has the shared one already.
bool wants_cuda_runtime(const Planning *p, bool *shared) {
    const char *asked = flag_last(p->request->cuda_flags, LIST("-cudart", "--cudart"));
    *shared = p->toolchain->torch || str_equal(asked, "shared") ||
              !toolchain_library_file(p->arena, p->toolchain, "cudart_static");
    return !str_equal(asked, "none") && !strs_contain(p->inputs->needs.libraries, "cudart");
}

static void add_cuda_runtime(Libraries *libraries) {
    const Planning *p = libraries->p;
    bool shared;
    if (!wants_cuda_runtime(p, &shared)) return;
    if (!strs_contain(p->inputs->needs.libraries, "cudart_static"))
        add_library(libraries, shared ? "cudart" : "cudart_static");
    if (!shared) STRS_ADD(p->arena, &libraries->arguments, "-lrt", "-lpthread", "-ldl");
}

// A stub must never be found at run time, and the system's folders are searched anyway.
static void add_run_paths(Libraries *libraries) {
    Arena *arena = libraries->p->arena;
    const char *wheel_root = libraries->p->request->wheel_root;
    if (wheel_root) {
        libraries->run_paths = (Strs){0};
        strs_add(arena, &libraries->run_paths, "$ORIGIN");
        EACH(i, libraries->site_folders)
            strs_add(arena, &libraries->run_paths,
                     str_format(arena, "$ORIGIN/%s/%s", wheel_root, libraries->site_folders.items[i]));
    }
    EACH(i, libraries->run_paths) {
        const char *folder = libraries->run_paths.items[i];
        if (!str_ends(folder, "/stubs") &&
            !str_starts_any(folder,
                            LIST("/lib/x86_64-", "/usr/lib/x86_64-", "/lib/aarch64-", "/usr/lib/aarch64-")) &&
            !str_in(folder, LIST("/usr/lib", "/usr/lib64")))
            STRS_ADD(arena, &libraries->arguments, "-Xlinker", "-rpath", "-Xlinker", folder);
    }
}

static const Unit *cuda_unit(const Plan *plan, bool relocatable) {
    EACH(i, plan->units) {
        const Unit *unit = &plan->units.items[i];
        if (unit->kind == UNIT_NVCC &&
            (!relocatable || str_equal(flag_last(unit->command, RDC_FLAGS), "true")))
            return unit;
    }
    return NULL;
}

// Appends each flag of these names, as NAME=VALUE or as two words, whichever it was.
static void copy_flags(Arena *arena, Strs *to, Strs from, const char *const *names) {
    EACH(i, from) {
        size_t first = i;
        if (flag_take(from, &i, names)) strs_extend(arena, to, (Strs){from.items + first, i + 1 - first, 0});
    }
}

static const char *msvc_runtime_flag(Strs command) {
    const char *flag = "/MD";
    EACH(i, command) {
        if (is_msvc_option(command.items[i]) && str_in(command.items[i] + 1, LIST("MT", "MTd", "MDd")))
            flag = command.items[i];
    }
    return flag;
}

// The device link takes the architectures, host compiler and debug settings that the units had.
Strs device_link_command(const Planning *p, const Plan *plan) {
    Arena *arena = p->arena;
    const Unit *unit = cuda_unit(plan, true);
    // The relocatable code may all be in a static library.
    if (!unit && p->request->dlink_flags.count) unit = cuda_unit(plan, false);
    // A setup.py that does not ask for the device link may do it by other means.
    if (!unit || (p->request->style == STYLE_TORCH_SETUP && !p->request->dlink_flags.count)) return (Strs){0};
    Strs command = {0}, archs = {0}, own = p->request->dlink_flags;
    STRS_ADD(arena, &command, unit->command.items[0], "-dlink", "-Xcompiler",
             p->toolchain->host->family == COMPILER_MSVC ? msvc_runtime_flag(unit->command) : "-fPIC");
    strs_extend(arena, &command, p->toolchain->cuda_flags);
    copy_flags(arena, &command, unit->command,
               LIST("-ccbin", "--compiler-bindir", "-Xnvlink", "--nvlink-options"));
    if (flags_have(unit->command, LIST("-G", "--device-debug"))) strs_add(arena, &command, "-G");
    copy_flags(arena, &archs, unit->command,
               LIST("-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code"));
    if (!flag_last(own, GENCODE_FLAGS) && !flag_last(own, ARCH_FLAGS))
        EACH(i, archs) strs_add(arena, &command, str_replace(arena, archs.items[i], "lto_", "sm_"));

    // Torch always asks for -dlto. With nothing to optimise it does nothing, but fails with NVIDIA's wheels.
    bool has_lto_code = flags_have(unit->command, LIST("-dlto", "--dlink-time-opt")) ||
                        strstr(strs_join(arena, archs, " "), "lto_");
    if (has_lto_code || (strs_contain(own, "-dlto") && flag_last(own, LIST("-l"))))
        strs_add(arena, &command, "-dlto");
    EACH(i, own) {
        if (!str_in(own.items[i], LIST("-dlink", "-dlto"))) strs_add(arena, &command, own.items[i]);
    }
    EACH(i, p->inputs->link_inputs) {
        const char *path = p->inputs->link_inputs.items[i];
        if (!str_ends(path, ".so")) strs_add(arena, &command, path);
    }
    return command;
}

static const char *output_name(const Planning *p) {
    const Request *request = p->request;
    const char *name = p->inputs->name;
    if (request->file_name) return request->file_name;
    if (request->kind == KIND_EXE) return name;
    if (request->style != STYLE_CUWELD) return str_format(p->arena, "%s.so", name);
    if (request->kind == KIND_SHARED)
        return str_format(p->arena, "%s%s.so", str_starts(name, "lib") ? "" : "lib", name);
    return str_format(p->arena, "%s%s", name,
                      request->abi3 ? ".abi3.so" : p->toolchain->python->module_suffix);
}

static Strs link_command(const Planning *p, const Plan *plan) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    Strs command = {0};
    strs_add(arena, &command, p->toolchain->host->cxx);
    if (request->kind != KIND_EXE) strs_add(arena, &command, "-shared");
    if (request->style != STYLE_CUWELD) return command;
    // Without this, a reloaded module would call the old one's functions if that was loaded RTLD_GLOBAL.
    if (request->kind == KIND_MODULE) strs_add(arena, &command, "-Wl,-Bsymbolic");
    // The symbol table names the compiler's scratch files.
    if (request->wheel_root && !request->debug && !request->lineinfo) strs_add(arena, &command, "-s");
    if (request->kind == KIND_SHARED)
        STRS_ADD(arena, &command, "-Xlinker", str_format(arena, "-soname=%s", plan->file_name));
    if (p->inputs->defined_name)
        strs_add(
            arena, &command,
            str_format(arena, "-Wl,--defsym=PyInit_%s=PyInit_%s", p->inputs->name, p->inputs->defined_name));
    EACH(i, request->cflags) {
        if (str_starts_any(request->cflags.items[i],
                           LIST("-fopenmp", "-fsanitize=", "-pthread", "--coverage", "-flto", "-stdlib=")))
            strs_add(arena, &command, request->cflags.items[i]);
    }
    return command;
}

void plan_link(const Planning *p, Plan *plan) {
    bool from_setup = p->request->style == STYLE_TORCH_SETUP;
    plan->file_name = output_name(p);
    plan->link = link_command(p, plan);
    Libraries libraries = {.p = p};
    add_user_libraries(&libraries);
    plan->device_link = device_link_command(p, plan);
    if (plan->device_link.count && toolchain_library_file(p->arena, p->toolchain, "cudadevrt"))
        add_library(&libraries, "cudadevrt");
    // What setup.py builds is installed elsewhere, so it gets no path of this machine.
    if (!from_setup) {
        if (p->toolchain->torch) add_torch_libraries(&libraries);
        if (p->toolchain->toolkit) add_cuda_runtime(&libraries);
        add_run_paths(&libraries);
    }
    plan->link_libraries = libraries.arguments;
}
