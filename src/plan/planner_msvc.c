// The commands of cl.exe and link.exe. Requests spell -I, -D, -std, -L and -l as gcc does, on every system.
#include "plan/planner_common.h"

#include "base/path.h"
#include "flags/msvc_spelling.h"
#include "toolchain/find/msvc.h"

// cl.exe takes the last of two options that conflict, but warns of each.
Strs msvc_host_flags(const Planning *p) {
    Arena *arena = p->arena;
    const Request *request = p->request;
    Strs flags = {0};
    if (!msvc_flag(request->cflags, MSVC_RUNTIME)) strs_add(arena, &flags, "/MD");
    strs_extend(arena, &flags, p->framework.msvc_flags);
    strs_add(arena, &flags, "/EHsc");
    if (!p->builder->adapts_to_msvc) return flags;
    // What code that also builds with gcc takes for granted.
    STRS_ADD(arena, &flags, "/bigobj", "/Zc:__cplusplus");
    if (!msvc_flag(request->cflags, MSVC_CHARSET)) strs_add(arena, &flags, "/utf-8");
    return flags;
}

Flags msvc_user_flags(const Planning *p, Flags cflags) {
    Arena *arena = p->arena;
    Strs words = {0};
    EACH(i, cflags) {
        const Flag *flag = &cflags.items[i];
        if (flag->option == OPTION_SYSTEM_INCLUDE_DIR || flag->option == OPTION_FORCED_INCLUDE) {
            const char *option = flag->option == OPTION_FORCED_INCLUDE ? "/FI" : "-I";
            strs_add_format(arena, &words, "%s%s", option, flag->value);
            continue;
        }
        EACH(j, flag->words) {
            const char *word = flag->words.items[j];
            if (p->builder->adapts_to_msvc) word = cflag_in_msvc_spelling(word);
            // The other forms put it in a file that all units share, and that no cache can keep.
            if (msvc_flag((Strs){&word, 1, 0}, MSVC_DEBUG_INFO)) word = "/Z7";
            if (*word) strs_add(arena, &words, word);
        }
    }
    return flags_parse(arena, words, DIALECT_GCC);
}

Strs msvc_command(const Planning *p, const Common *common, Flags cflags, bool cxx) {
    Arena *arena = p->arena;
    const Toolchain *tools = p->toolchain;
    const char *standard = standard_for(common, cflags, cxx);
    Flags flags = msvc_user_flags(p, cflags);
    Strs command = {0}, rest = {0};
    EACH(i, flags) {
        if (flags.items[i].option != OPTION_STANDARD && flags.items[i].option != OPTION_INCLUDE_DIR)
            strs_extend(arena, &rest, flags.items[i].words);
    }
    STRS_ADD(arena, &command, tools->host->cxx, "/nologo");
    if (cxx) strs_add(arena, &command, "/TP");
    EACH(i, common->defines) strs_add_format(arena, &command, "-D%s", common->defines.items[i]);
    Strs folders = both_lists(arena, common->include_dirs, flags_values(arena, flags, OPTION_INCLUDE_DIR));
    strs_extend(arena, &folders, common->system_dirs);
    EACH(i, folders) strs_add_new(arena, &command, str_format(arena, "-I%s", folders.items[i]));
    strs_extend(arena, &command, common->host_flags);
    if (needs_standard_preprocessor(tools->toolkit, tools->host))
        strs_add(arena, &command, "/Zc:preprocessor");
    bool optimises = p->builder->optimises && !msvc_flag(rest, MSVC_OPTIMISE);
    if (p->request->debug)
        STRS_ADD(arena, &command, "/Od", "/Z7");
    else if (optimises)
        strs_add(arena, &command, "/O2");
    if (standard) strs_add(arena, &command, standard_in_msvc_spelling(arena, standard));
    strs_extend(arena, &command, rest);
    return command;
}

// Linking

typedef struct {
    const Planning *p;
    Plan *plan;
    Strs user_dirs;
} Linking;

static void add(Linking *self, const char *argument) {
    strs_add_new(self->p->arena, &self->plan->link_libraries, argument);
}

static void add_folder(Linking *self, const char *folder) {
    add(self, str_format(self->p->arena, "/LIBPATH:%s", folder));
}

static void add_user_folder(Linking *self, const char *given) {
    const char *folder = path_absolute(self->p->arena, self->p->machine->cwd, given);
    strs_add_new(self->p->arena, &self->user_dirs, folder);
    add_folder(self, folder);
}

static void add_file(Linking *self, const char *given) {
    Arena *arena = self->p->arena;
    const char *path = path_absolute(arena, self->p->machine->cwd, given);
    add(self, path);
    strs_add_new(arena, &self->user_dirs, path_parent(arena, path));
}

// As people write them: "cublas", "-lcublas", "cublas.lib" or a path.
static void add_library(Linking *self, const char *given) {
    Arena *arena = self->p->arena;
    const char *name = str_starts(given, "-l") ? given + 2 : given;
    if (path_equal(path_suffix(name), ".lib")) name = str_slice(arena, name, strlen(name) - strlen(".lib"));
    const char *file = str_format(arena, "%s.lib", name);
    if (path_has_folder(name))
        add_file(self, file);
    else if (!self->p->builder->adapts_to_msvc || !str_in(name, LIST("m", "dl", "rt", "pthread", "stdc++")))
        add(self, file);
}

static void add_user_libraries(Linking *self) {
    const Request *request = self->p->request;
    EACH(i, request->library_dirs) add_user_folder(self, request->library_dirs.items[i]);
    EACH(i, self->p->inputs->link_inputs) add_file(self, self->p->inputs->link_inputs.items[i]);
    EACH(i, request->libraries) add_library(self, request->libraries.items[i]);
    EACH(i, self->p->inputs->flags.link) {
        const Flag *flag = &self->p->inputs->flags.link.items[i];
        if (flag->option == OPTION_LIBRARY_DIR)
            add_user_folder(self, flag->value);
        else if (flag->option == OPTION_LIBRARY)
            add_library(self, flag->value);
        else
            EACH(j, flag->words) add(self, flag->words.items[j]);
    }
}

static void add_framework_libraries(Linking *self) {
    const FrameworkSettings *framework = &self->p->framework;
    add_folder(self, framework->library_dir);
    EACH(i, framework->libraries) add_library(self, framework->libraries.items[i]);
    EACH(i, framework->msvc_link_flags) add(self, framework->msvc_link_flags.items[i]);
}

static void add_cuda_runtime(Linking *self) {
    bool shared;
    if (!wants_cuda_runtime(self->p, &shared)) return;
    add(self, shared ? "cudart.lib" : "cudart_static.lib");
    // The static one asks for the static C library, which must not be mixed with the DLL.
    if (!shared && !msvc_flag(self->p->request->cflags, MSVC_STATIC_RUNTIME))
        add(self, "/NODEFAULTLIB:libcmt.lib");
}

// A virtual environment has no libs folder of its own.
static void add_python_library(Linking *self) {
    const Python *python = self->p->toolchain->python;
    const char *abi = str_after(python->module_suffix, ".cp");
    add_folder(self, path_join(self->p->arena, python->base_prefix, "libs"));
    // Otherwise, as under the stable ABI that a setup.py asks for, Python.h names the library itself.
    if (self->p->request->abi3)
        add(self, "python3.lib");
    else if (abi && !strstr(strs_join(self->p->arena, self->p->request->cflags, " "), "Py_LIMITED_API"))
        add(self, str_format(self->p->arena, "python%.*s.lib", (int)strcspn(abi, "-"), abi));
}

void plan_msvc_link(const Planning *p, Plan *plan) {
    Arena *arena = p->arena;
    const Toolchain *tools = p->toolchain;
    const Request *request = p->request;
    // /Brepro leaves the time out, so that the same code gives the same file.
    STRS_ADD(arena, &plan->link, path_join(arena, path_parent(arena, tools->host->cxx), "link.exe"),
             "/nologo", "/INCREMENTAL:NO", "/Brepro");
    if (request->kind != KIND_EXE) strs_add(arena, &plan->link, "/DLL");
    if (request->debug ||
        msvc_flag(flags_words(arena, msvc_user_flags(p, p->inputs->flags.host)), MSVC_DEBUG_INFO))
        STRS_ADD(arena, &plan->link, "/DEBUG", "/PDBALTPATH:%_PDB%");
    if (p->inputs->defined_name)
        strs_add_format(arena, &plan->link, "/EXPORT:PyInit_%s=PyInit_%s", p->inputs->name,
                        p->inputs->defined_name);

    Linking self = {.p = p, .plan = plan};
    add_user_libraries(&self);
    plan->device_link = device_link_command(p, plan);
    if (plan->device_link.count) add(&self, "cudadevrt.lib");
    Strs folders = strs_copy(arena, tools->library_dirs);
    if (tools->toolkit) strs_extend(arena, &folders, tools->toolkit->library_dirs);
    EACH(i, folders) add_folder(&self, folders.items[i]);
    if (p->framework.libraries.count) add_framework_libraries(&self);
    if (tools->toolkit && !p->builder->flags_are_complete) add_cuda_runtime(&self);
    if (tools->python) add_python_library(&self);

    plan->own_dll_dirs = p->disk->dll_folders(arena, self.user_dirs);
    plan->dll_dirs = strs_copy(arena, plan->own_dll_dirs);
    if (p->framework.library_dir) strs_add_new(arena, &plan->dll_dirs, p->framework.library_dir);
    strs_extend(arena, &plan->dll_dirs, p->disk->dll_folders(arena, folders));
}
