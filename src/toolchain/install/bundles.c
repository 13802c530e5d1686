#include "toolchain/install/bundles.h"

#include "base/env.h"
#include "base/path.h"
#include "host/folders.h"
#include "host/interpreter.h"
#include "os/files.h"
#include "os/system.h"
#include "toolchain/find/cuda_libraries.h"
#include "toolchain/releases.h"

enum { LOCK_POLL_MS = 100 };

// NVIDIA's cuda-toolkit wheel is empty and pins all parts of one release. Before 13 the nvcc wheel held no
// nvcc.
static Bundle toolkit_bundle(Arena *arena, Version version) {
    const char *release = release_text(arena, version);
    Bundle bundle = {.name = str_format(arena, "cuda-%s", release),
                     .title = str_format(arena, "CUDA %s", release),
                     .conda = version.major < 13,
                     .proof = version.major < 13 ? "bin/nvcc" : "nvidia/cu*/bin/nvcc" EXE};
    if (bundle.conda)
        STRS_ADD(arena, &bundle.packages, "cuda-nvcc-impl", "cuda-cudart-dev",
                 str_format(arena, "cuda-version=%s", release));
    else
        strs_add_format(arena, &bundle.packages, "cuda-toolkit[" TOOLKIT_WHEELS "]==%s.*", release);
    return bundle;
}

static Bundle gcc_bundle(Arena *arena, int major) {
    Bundle bundle = {.name = str_format(arena, "gcc-%d", major),
                     .title = str_format(arena, "gcc %d", major),
                     .conda = true,
                     .proof = "bin/*-g++"};
    const char *cpu = os_cpu_name(), *platform = str_equal(cpu, "x86_64")    ? "64"
                                                 : str_equal(cpu, "aarch64") ? cpu
                                                                             : "ppc64le";
    STRS_ADD(arena, &bundle.packages, str_format(arena, "gxx_impl_linux-%s=%d", platform, major),
             str_format(arena, "sysroot_linux-%s<%s", platform, release_text(arena, CLASHING_GLIBC)));
    return bundle;
}

static Bundle libraries_bundle(Arena *arena, Version cuda, Strs names) {
    const char *release = release_text(arena, cuda);
    Bundle bundle = {.name = str_format(arena, "%s-for-cuda-%s", strs_join(arena, names, "-"), release),
                     .title = str_format(arena, "%s for CUDA %s", strs_join(arena, names, ", "), release),
                     .proof = "nvidia/*/include"};
    EACH(i, names) {
        strs_add(arena, &bundle.packages,
                 str_in(names.items[i], LIST("cudnn", "nccl"))
                     ? str_format(arena, "nvidia-%s-cu%d", names.items[i], cuda.major)
                     : str_format(arena, "cuda-toolkit[%s]==%s.*", names.items[i], release));
    }
    return bundle;
}

static void add_unless_there(Arena *arena, const char *own, Bundles *bundles, Bundle bundle) {
    bundle.folder = str_format(arena, "%s/" TOOLCHAINS_FORMAT "/%s", own, bundle.name);
    EACH(i, *bundles) {
        if (str_equal(bundles->items[i].name, bundle.name)) return;
    }
    if (!paths_matching(arena, bundle.folder, bundle.proof).count) PUSH(arena, bundles, bundle);
}

bool bundles_add(Arena *arena, const Machine *machine, Additions additions, Bundles *bundles, Error *error) {
    const char *own = own_toolchains_folder(arena, machine);
    if (!os_has_cuda()) return fail(error, ERR_UNSUPPORTED, "there is no CUDA for macOS");
    if (!own) {
        fail(error, ERR_IO, "there is no home folder to install into");
        return error_hint(error, "set CUWELD_TOOLCHAIN_DIR to a folder that you can write to");
    }
    bool too_old = additions.cuda.major && !can_install(THIS_PLATFORM, additions.cuda);
    if (THIS_PLATFORM->uses_msvc && (additions.gcc || too_old)) {
        fail(error, ERR_UNSUPPORTED, "on Windows, cuweld installs only CUDA 13 or newer, and its libraries");
        return error_hint(
            error, "use NVIDIA's installer for an older toolkit, and Visual Studio's for the compiler");
    }
    if (too_old) {
        fail(error, ERR_UNSUPPORTED,
             "CUDA %s cannot be installed: neither NVIDIA's wheels nor conda-forge have its nvcc",
             release_text(arena, additions.cuda));
        return error_hint(
            error,
            "install it with NVIDIA's installer, whose --toolkitpath needs no root, and set CUDA_HOME");
    }
    EACH(i, additions.libraries) {
        if (str_in(additions.libraries.items[i], INSTALLABLE_LIBRARIES)) continue;
        Strs known = {0};
        strs_add_list(arena, &known, INSTALLABLE_LIBRARIES);
        fail(error, ERR_USAGE, "'%s' is not a library that cuweld installs", additions.libraries.items[i]);
        return error_hint(error, "it installs %s", strs_join(arena, known, ", "));
    }
    if (additions.cuda.major) add_unless_there(arena, own, bundles, toolkit_bundle(arena, additions.cuda));
    if (additions.gcc) add_unless_there(arena, own, bundles, gcc_bundle(arena, additions.gcc));
    if (additions.libraries.count)
        add_unless_there(arena, own, bundles,
                         libraries_bundle(arena, additions.libraries_for, additions.libraries));
    return true;
}

typedef struct {
    Arena *arena;
    const Machine *machine;
    const char *title;
} Reporter;

static void report_line(void *context, const char *line) {
    const Reporter *reporter = context;
    emit(reporter->machine->events, EVENT_PROGRESS,
         str_format(reporter->arena, "%s: %s", reporter->title, line));
}

static bool download(Arena *arena, const Machine *machine, const char *interpreter, const Bundle *bundle,
                     const char *draft, const char *scratch, Error *error) {
    Reporter reporter = {arena, machine, bundle->title};
    Command command = {.argv = python_script_command(arena, interpreter, SCRIPT_DOWNLOAD),
                       .env = env_with(arena, machine->env, "TMPDIR", scratch),
                       .cwd = scratch,
                       .on_line = report_line,
                       .context = &reporter};
    STRS_ADD(arena, &command.argv, bundle->conda ? "conda" : "wheels", draft, scratch, bundle->folder);
    strs_extend(arena, &command.argv, bundle->packages);
    Completed completed;
    if (!os_run(arena, machine->processes, &command, &completed, error)) return false;
    if (!completed.status && paths_matching(arena, draft, bundle->proof).count) return true;
    fail(error, ERR_INSTALL_FAILED, "cannot install %s from %s", bundle->title,
         bundle->conda ? "conda-forge" : "NVIDIA's wheels");
    error_cause(error, "packages: %s", strs_join(arena, bundle->packages, " "));
    if (!completed.status) error_cause(error, "they hold no %s", bundle->proof);
    error->output = completed.err.data;
    return error_hint(error,
                      "check that this version exists and that the network is reachable; %s names a mirror",
                      bundle->conda ? "CUWELD_CONDA_CHANNEL" : "PIP_INDEX_URL");
}

static bool wait_for_lock(Arena *arena, const Machine *machine, const Bundle *bundle, const char *path,
                          FileLock *lock) {
    for (bool first = true; os_try_lock(path, lock) == LOCK_BUSY; first = false) {
        if (first)
            emit(machine->events, EVENT_NOTE,
                 str_format(arena, "waiting for another install of %s", bundle->title));
        if (os_group_stopped(machine->processes)) return false;
        os_sleep(LOCK_POLL_MS);
    }
    return true;
}

// With the lock held, whatever is in `work` was left by an install that was killed.
static bool install_locked(Arena *arena, const Machine *machine, const char *interpreter,
                           const Bundle *bundle, const char *work, Error *error) {
    const char *folder = bundle->folder;
    const char *draft = path_join(arena, work, "draft"), *scratch = path_join(arena, work, "scratch");
    if (paths_matching(arena, folder, bundle->proof).count) return true;
    os_remove_tree(arena, work);
    if (!os_make_folders(arena, scratch) || !os_make_folders(arena, path_parent(arena, folder)))
        return fail(error, ERR_IO, "cannot create %s: %s", scratch, os_last_error(arena));
    emit(machine->events, EVENT_PROGRESS, str_format(arena, "installing %s into %s", bundle->title, folder));
    if (!download(arena, machine, interpreter, bundle, draft, scratch, error)) return false;
    os_rename(folder, path_join(arena, work, "damaged"));
    return os_rename(draft, folder) ||
           fail(error, ERR_IO, "cannot create %s: %s", folder, os_last_error(arena));
}

bool bundle_install(Arena *arena, const Machine *machine, const char *python, const Bundle *bundle,
                    Error *error) {
    const char *own = own_toolchains_folder(arena, machine),
               *interpreter = python_find(arena, machine, python, "--python", error);
    if (!interpreter) return false;
    const char *work = str_format(arena, "%s/partial/%s", own, bundle->name);
    if (!os_make_folders(arena, path_parent(arena, work))) {
        fail(error, ERR_IO, "cannot create %s: %s", own, os_last_error(arena));
        return error_hint(error, "set CUWELD_TOOLCHAIN_DIR to a folder that you can write to");
    }
    FileLock lock = {0};
    if (!wait_for_lock(arena, machine, bundle, str_format(arena, "%s.lock", work), &lock))
        return fail(error, ERR_INTERRUPTED, "interrupted");
    bool installed = install_locked(arena, machine, interpreter, bundle, work, error);
    os_remove_tree(arena, work);
    os_unlock(&lock);
    return installed;
}
