#include "install/survey.h"

#include "base/env.h"
#include "base/path.h"
#include "driver/flag_repairs.h"
#include "host/interpreter.h"
#include "os/files.h"
#include "toolchain/choose/choose.h"
#include "toolchain/find/driver.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"

// A larger package is saved only if a target stands for it.
enum { SAVED_MEGABYTES = 64 };

static const Python *find_python(Arena *arena, const Machine *machine, const char *given, Error *error) {
    const char *program = python_find(arena, machine, given, "--python", error);
    return program
               ? python_from_facts(arena, probe_facts(arena, machine, python_probe(arena, machine, program)),
                                   (Strs){0}, error)
               : NULL;
}

bool survey_environment(Arena *arena, const Machine *machine, void *context, Error *error) {
    Install *self = context;
    Installer *installer = &self->terms.installer;
    const Python *python = find_python(arena, machine, self->needs.python, error);
    if (!python || !read_archs(arena, machine, &self->needs, &(ArchRequest){0}, error)) return false;
    if (release_compare(python->version, (Version){3, 10, 0}) < 0) {
        fail(error, ERR_UNSUPPORTED, "%s is Python %s, and cuweld needs 3.10 or later", python->executable,
             release_text(arena, python->version));
        return error_hint(error, "name a newer one with --python");
    }
    self->needs.python = python->executable;
    if (!installer_find(arena, machine, python, installer, error) ||
        !packages_list(arena, machine, python->executable, &self->before, error))
        return false;
    EACH(i, self->before) {
        Package *package = &self->before.items[i];
        bool is_meant = false;
        EACH(j, self->lines)
            is_meant |= target_means(arena, self->cwd, self->lines.items[j], package->name, package->url);
        package->is_saved = package->is_local && (is_meant || package->megabytes < SAVED_MEGABYTES);
    }
    const char *folder = path_join(arena, self->folder, "saved");
    os_remove_tree(arena, folder);
    os_make_folders(arena, folder);
    return packages_save(arena, machine, python->executable, self->before, folder, error);
}

static void set_default(Install *self, const char *name, const char *value) {
    if (!env_get(self->env, name)) self->env = env_with(self->arena, self->env, name, value);
}

// Scripts and CMake read these.
static void name_tools(Install *self, const Toolchain *tools) {
    set_default(self, "CUDA_HOME", toolkit_home(tools->toolkit));
    set_default(self, "CUDACXX", tools->toolkit->nvcc);
    if (!ON_WINDOWS) set_default(self, "CUDAHOSTCXX", tools->cuda_host->cxx);
    set_default(self, "FORCE_CUDA", "1");
    if (!os_find_program(self->arena, self->env, "nvcc"))
        self->env =
            env_with_folder(self->arena, self->env, "PATH", path_parent(self->arena, tools->toolkit->nvcc));
}

static void name_archs(Install *self, Archs archs, bool is_chosen, bool has_gpu) {
    Arena *arena = self->arena;
    Strs capabilities = {0}, for_cmake = {0};
    EACH(i, archs) {
        Arch arch = archs.items[i];
        strs_add_new(arena, &capabilities, str_format(arena, "%d", arch.number));
        strs_add_format(arena, &for_cmake, "%d%s%s", arch.number, (char[]){arch.suffix, '\0'},
                        !arch.ptx    ? "-real"
                        : arch.cubin ? ""
                                     : "-virtual");
    }
    const char *list = archs_torch_list(arena, archs, ";");
    self->env = env_with(arena, self->env, "TORCH_CUDA_ARCH_LIST", list);
    self->env = env_with(arena, self->env, "CUDAARCHS", strs_join(arena, for_cmake, ";"));
    self->env = env_with(arena, self->env, USER_ARCHS_VARIABLE, is_chosen || has_gpu ? list : "native");
    self->env = env_with(arena, self->env, ONLY_ARCHS_VARIABLE, is_chosen || has_gpu ? "1" : NULL);
    if (is_chosen || !has_gpu)
        self->env = env_with(arena, self->env, "CUWELD_PRETEND_GPUS", strs_join(arena, capabilities, " "));
    self->archs = is_chosen ? list : NULL;
}

bool survey_tools(Arena *arena, const Machine *machine, void *context, Error *error) {
    Install *self = context;
    const Python *python = find_python(arena, machine, self->needs.python, error);
    if (!python) return false;
    const Torch *torch = torch_find(arena, machine, python);
    self->terms.has_torch = torch;
    self->env = env_with_folder(arena, self->env, "PATH", path_parent(arena, python->executable));
    if (torch && !torch->cuda.major) return true;

    Needs needs = self->needs;
    needs.uses_cuda = needs.compiles_cuda = true;
    needs.uses_torch = torch;
    Pin pin = choice_of_archs(arena, machine, &needs);
    bool is_chosen = pin.value && !str_equal(pin.value, "native");
    bool has_gpu =
        driver_from_facts(arena, probe_facts(arena, machine, driver_probe(arena, machine)))->gpus.count;
    // An image's variable may list what its toolkit no longer has, but --arch is meant as it is.
    needs.torch_conventions = torch && !self->needs.arch && is_chosen;
    Toolchain tools;
    Error trouble = {.arena = arena};
    if (toolchain_choose(arena, machine, &needs, &tools, &trouble)) {
        name_tools(self, &tools);
        name_archs(self, tools.archs, is_chosen, has_gpu);
        if (!is_chosen && !has_gpu)
            emit(machine->events, EVENT_NOTE,
                 str_format(arena,
                            "there is no GPU here, so projects that name no architecture are built for %s; "
                            "--arch chooses others",
                            archs_text(arena, tools.archs)));
        return true;
    }
    if (trouble.code == ERR_INTERRUPTED || self->needs.cuda || self->needs.host_compiler) {
        *error = trouble;
        return false;
    }
    // Without a GPU or a list, the user may want a project's CPU part alone.
    if (!is_chosen && !has_gpu) return true;
    self->terms.toolkit_code = error_code_name(trouble.code);
    self->terms.toolkit_error = trouble.message;
    self->terms.toolkit_hint = trouble.hint ? trouble.hint : error_code_remedy(trouble.code);
    if (trouble.code == ERR_TOOLKIT_NOT_FOUND && !strstr(self->terms.toolkit_hint, "--fix"))
        self->terms.toolkit_hint =
            str_format(arena, "run `cuweld doctor --fix`, which installs a toolkit without root; or %s",
                       self->terms.toolkit_hint);
    return true;
}
