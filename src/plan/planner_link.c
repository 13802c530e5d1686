#include "plan/planner_common.h"

#include "base/path.h"
#include "flags/msvc_spelling.h"
#include "loader/wheel_rules.h"

typedef struct {
    const Planning *p;
    Strs arguments;
    Strs user_dirs; // from -L, searched before the toolchain's
    Strs run_paths;
    Strs site_folders; // where the same libraries will be in site-packages, for a wheel
} LinkLine;

static void add_library(LinkLine *line, const char *name) {
    const Planning *p = line->p;
    const char *file = library_to_name(p->arena, p->disk, p->toolchain, line->user_dirs, name);
    strs_add(p->arena, &line->arguments, file ? file : str_format(p->arena, "-l%s", name));
    if (file && !str_ends(file, ".a")) strs_add_new(p->arena, &line->run_paths, path_parent(p->arena, file));
    NvidiaWheel wheel;
    if (p->toolchain->toolkit && p->request->wheel_root &&
        nvidia_wheel_with(p->arena, str_format(p->arena, "lib%s.so", name),
                          p->toolchain->toolkit->version.major, &wheel))
        strs_add_new(p->arena, &line->site_folders, wheel.folder);
    if (!file && p->toolchain->toolkit && str_in(name, LIST("cuda", "nvidia-ml"))) {
        Strs folders = p->toolchain->toolkit->library_dirs;
        EACH(i, folders)
            strs_add_new(p->arena, &line->arguments, str_format(p->arena, "-L%s/stubs", folders.items[i]));
    }
}

static void add_library_file(LinkLine *line, const char *given) {
    const Planning *p = line->p;
    const char *path = path_absolute(p->arena, p->machine->cwd, given);
    strs_add(p->arena, &line->arguments, path);
    if (strstr(path_name(path), ".so")) strs_add_new(p->arena, &line->run_paths, path_parent(p->arena, path));
}

// As people write them: "cublas", "-lcublas", "libcublas.so" or a path.
static void add_named_library(LinkLine *line, const char *given) {
    Arena *arena = line->p->arena;
    if (line->p->builder->completes_link && strchr(given, '/'))
        add_library_file(line, given);
    else if (str_starts(given, "lib") && str_ends(given, ".so"))
        add_library(line, path_stem(arena, given + strlen("lib")));
    else if (str_starts(given, "lib") && (str_ends(given, ".a") || strstr(given, ".so.")))
        add_library(line, str_format(arena, ":%s", given));
    else
        add_library(line, str_starts(given, "-l") ? given + 2 : given);
}

static void add_user_libraries(LinkLine *line) {
    const Planning *p = line->p;
    const Request *request = p->request;
    Flags ldflags = p->inputs->flags.link;
    Strs folders = strs_copy(p->arena, request->library_dirs);
    EACH(i, folders) {
        folders.items[i] = path_absolute(p->arena, p->machine->cwd, folders.items[i]);
        strs_add_format(p->arena, &line->arguments, "-L%s", folders.items[i]);
    }
    strs_extend(p->arena, &folders, flags_values(p->arena, ldflags, OPTION_LIBRARY_DIR));
    EACH(i, folders) {
        const char *folder = path_absolute(p->arena, flags_folder(p->machine, request), folders.items[i]);
        strs_add_new(p->arena, &line->user_dirs, folder);
        strs_add_new(p->arena, &line->run_paths, folder);
    }
    EACH(i, p->inputs->link_inputs) add_library_file(line, p->inputs->link_inputs.items[i]);
    EACH(i, request->libraries) add_named_library(line, request->libraries.items[i]);
    EACH(i, ldflags) {
        if (ldflags.items[i].option == OPTION_LIBRARY)
            add_library(line, ldflags.items[i].value);
        else
            strs_extend(p->arena, &line->arguments, ldflags.items[i].words);
    }
}

static void add_framework_libraries(LinkLine *line) {
    Arena *arena = line->p->arena;
    const FrameworkSettings *framework = &line->p->framework;
    strs_add_format(arena, &line->arguments, "-L%s", framework->library_dir);
    EACH(i, framework->libraries)
        strs_add_format(arena, &line->arguments, "-l%s", framework->libraries.items[i]);
    strs_add_new(arena, &line->run_paths, framework->library_dir);
    strs_add(arena, &line->site_folders, framework->site_folder);
}

// Static, as with nvcc, unless the process has the shared one already.
bool wants_cuda_runtime(const Planning *p, bool *shared) {
    const char *asked = flags_value(p->inputs->flags.cuda, OPTION_CUDART);
    *shared = p->framework.loads_cuda_runtime || str_equal(asked, "shared") ||
              !p->disk->library_file(p->arena, p->toolchain, "cudart_static");
    return !str_equal(asked, "none") && !strs_contain(p->inputs->needs.libraries, "cudart");
}

static void add_cuda_runtime(LinkLine *line) {
    const Planning *p = line->p;
    bool shared;
    if (!wants_cuda_runtime(p, &shared)) return;
    if (!strs_contain(p->inputs->needs.libraries, "cudart_static"))
        add_library(line, shared ? "cudart" : "cudart_static");
    if (!shared) STRS_ADD(p->arena, &line->arguments, "-lrt", "-lpthread", "-ldl");
}

// A stub must never be found at run time, and the system's folders are searched anyway.
static void add_run_paths(LinkLine *line) {
    Arena *arena = line->p->arena;
    const char *wheel_root = line->p->request->wheel_root;
    if (wheel_root) {
        line->run_paths = (Strs){0};
        strs_add(arena, &line->run_paths, "$ORIGIN");
        EACH(i, line->site_folders)
            strs_add_format(arena, &line->run_paths, "$ORIGIN/%s/%s", wheel_root,
                            line->site_folders.items[i]);
    }
    EACH(i, line->run_paths) {
        const char *folder = line->run_paths.items[i];
        if (!str_ends(folder, "/stubs") &&
            !str_starts_any(folder,
                            LIST("/lib/x86_64-", "/usr/lib/x86_64-", "/lib/aarch64-", "/usr/lib/aarch64-")) &&
            !str_in(folder, LIST("/usr/lib", "/usr/lib64")))
            STRS_ADD(arena, &line->arguments, "-Xlinker", "-rpath", "-Xlinker", folder);
    }
}

// All of nvcc's units have the same flags.
static const Unit *cuda_unit(const Plan *plan) {
    EACH(i, plan->units) {
        if (plan->units.items[i].kind == UNIT_NVCC) return &plan->units.items[i];
    }
    return NULL;
}

static const char *msvc_runtime_flag(Arena *arena, Flags flags) {
    const char *forwarded = strs_join(arena, flags_values(arena, flags, OPTION_FOR_HOST_COMPILER), ",");
    const char *flag = msvc_flag(str_split(arena, forwarded, ", \""), MSVC_RUNTIME);
    return flag ? flag : "/MD";
}

// The device link takes the architectures, host compiler and debug settings that the units had.
Strs device_link_command(const Planning *p, const Plan *plan) {
    Arena *arena = p->arena;
    const Unit *unit = cuda_unit(plan);
    Strs command = {0}, archs = {0};
    if (!unit) return command;
    Flags flags = unit_command_flags(arena, unit), own = p->inputs->flags.device_link;
    // The relocatable code may all be in a static library; and complete flags that do not ask for the device
    // link leave it to other means.
    if (!own.count && (p->builder->flags_are_complete || !str_equal(flags_value(flags, OPTION_RDC), "true")))
        return command;
    STRS_ADD(arena, &command, unit->command.items[0], "-dlink", "-Xcompiler",
             p->toolchain->host->family == COMPILER_MSVC ? msvc_runtime_flag(arena, flags) : "-fPIC");
    strs_extend(arena, &command, p->toolchain->cuda_flags);
    EACH(i, flags) {
        Option option = flags.items[i].option;
        if (option == OPTION_HOST_COMPILER || option == OPTION_FOR_NVLINK)
            strs_extend(arena, &command, flags.items[i].words);
        if (option == OPTION_GENCODE || option == OPTION_ARCH || option == OPTION_CODE)
            strs_extend(arena, &archs, flags.items[i].words);
    }
    if (flags_find(flags, OPTION_DEVICE_DEBUG)) strs_add(arena, &command, "-G");
    if (!names_archs(own))
        EACH(i, archs) strs_add(arena, &command, str_replace(arena, archs.items[i], "lto_", "sm_"));

    // Torch always asks for -dlto. With nothing to optimise it does nothing, but fails with NVIDIA's wheels.
    bool has_lto_code = flags_find(flags, OPTION_DEVICE_LTO) || strstr(strs_join(arena, archs, " "), "lto_");
    if (has_lto_code || (flags_find(own, OPTION_DEVICE_LTO) && flags_find(own, OPTION_LIBRARY)))
        strs_add(arena, &command, "-dlto");
    EACH(i, own) {
        if (own.items[i].option != OPTION_DEVICE_LINK && own.items[i].option != OPTION_DEVICE_LTO)
            strs_extend(arena, &command, own.items[i].words);
    }
    EACH(i, p->inputs->link_inputs) {
        const char *path = p->inputs->link_inputs.items[i];
        if (!str_ends(path, ".so")) strs_add(arena, &command, path);
    }
    return command;
}

static Strs link_command(const Planning *p, const Plan *plan) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    Strs command = {0};
    strs_add(arena, &command, p->toolchain->host->cxx);
    if (request->kind != KIND_EXE) strs_add(arena, &command, "-shared");
    if (!p->builder->completes_link) return command;
    // Without this, a reloaded module would call the old one's functions if that was loaded RTLD_GLOBAL.
    if (request->kind == KIND_MODULE) strs_add(arena, &command, "-Wl,-Bsymbolic");
    // The symbol table names the compiler's scratch files.
    if (request->wheel_root && !request->debug && !request->lineinfo) strs_add(arena, &command, "-s");
    if (request->kind == KIND_SHARED)
        STRS_ADD(arena, &command, "-Xlinker", str_format(arena, "-soname=%s", plan->file_name));
    if (p->inputs->defined_name)
        strs_add_format(arena, &command, "-Wl,--defsym=PyInit_%s=PyInit_%s", p->inputs->name,
                        p->inputs->defined_name);
    Flags cflags = p->inputs->flags.host;
    EACH(i, cflags) {
        if (cflags.items[i].traits & TRAIT_ALSO_LINKS) strs_extend(arena, &command, cflags.items[i].words);
    }
    return command;
}

void plan_link(const Planning *p, Plan *plan) {
    plan->link = link_command(p, plan);
    LinkLine line = {.p = p};
    add_user_libraries(&line);
    plan->device_link = device_link_command(p, plan);
    if (plan->device_link.count && p->disk->library_file(p->arena, p->toolchain, "cudadevrt"))
        add_library(&line, "cudadevrt");
    // What setup.py builds is installed elsewhere, so it gets no path of this machine.
    if (!p->builder->flags_are_complete) {
        if (p->framework.library_dir) add_framework_libraries(&line);
        if (p->toolchain->toolkit) add_cuda_runtime(&line);
        add_run_paths(&line);
    }
    plan->link_libraries = line.arguments;
}
