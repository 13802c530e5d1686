#include "toolchain/choose/trial.h"

#include "base/path.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/msvc.h"

// The headers on which supported pairs have been seen to fail, and a launch to reach every step.
// Some pairs parse those headers and fail only once their templates are used.
static const char source[] = "#include <cmath>\n"
                             "#include <functional>\n"
                             "#include <vector>\n"
                             "__global__ void scale(float *x) { x[threadIdx.x] *= sqrtf(2.0f); }\n"
                             "void launch(float *x) { scale<<<1, 32>>>(x); }\n"
                             "#ifndef WITHOUT_TEMPLATES\n"
                             "void launch_all(std::vector<float *> &all) {\n"
                             "    std::function<void(float *)> each = launch;\n"
                             "    for (float *x : all) each(x);\n"
                             "}\n"
                             "#endif\n";

static const char *clang_folder(Arena *arena, const Machine *machine, const Toolkit *toolkit,
                                const char *name) {
    Hasher key = cache_key("clang's view of a toolkit");
    hash_str(&key, "root", toolkit->root);
    const char *folder = cache_named_path(arena, &machine->cache, hash_end(&key), name);
    os_make_folders(arena, folder);
    return folder;
}

Strs clang_cuda_flags(Arena *arena, const Machine *machine, const Toolkit *toolkit,
                      const HostCompiler *clang) {
    const char *root = toolkit->root, *headers = toolkit->include_dirs.items[0];
    // clang wants include, lib, bin and nvvm under one folder, which conda and Debian do not give it.
    if (!os_is_file(path_join(arena, root, "include/cuda_runtime.h"))) {
        root = clang_folder(arena, machine, toolkit, "cuda");
        os_symlink(headers, path_join(arena, root, "include"));
        os_symlink(toolkit->library_dirs.items[0], path_join(arena, root, "lib64"));
        for (const char *const *name = LIST("bin", "nvvm"); *name; name++)
            os_symlink(path_join(arena, toolkit->root, *name), path_join(arena, root, *name));
        // CMake gives clang the folder that nvcc calls its top.
        os_make_folders(arena, path_join(arena, root, "targets"));
        os_symlink("..", str_format(arena, "%s/targets/%s", root, path_name(path_parent(arena, headers))));
    }
    Strs flags = {0};
    STRS_ADD(arena, &flags, str_format(arena, "--cuda-path=%s", root), "-Wno-unknown-cuda-version");
    // These releases announce the host's __float128 to device code, reject it there, and libstdc++ 16 uses
    // it.
    if (clang->version.major < 21 && clang->libstdcxx >= 16)
        STRS_ADD(arena, &flags, "-U__FLOAT128__", "-U__SIZEOF_FLOAT128__");
    // clang includes this header of cuRAND's in every file, only to correct two of its declarations.
    const char *name = "curand_mtgp32_kernel.h";
    if (os_is_file(path_join(arena, headers, name))) return flags;
    const char *folder = clang_folder(arena, machine, toolkit, "include"),
               *empty = path_join(arena, folder, name);
    if (!os_is_file(empty)) cache_put_named(arena, empty, bytes_of(""), false);
    STRS_ADD(arena, &flags, "-isystem", folder);
    return flags;
}

static Strs trial_command(Arena *arena, const Machine *machine, const Trial *trial) {
    const Toolkit *toolkit = trial->toolkit;
    Strs command = {0};
    if (trial->kind == TRIAL_CLANG) {
        Arch lowest = toolkit->archs.count ? toolkit->archs.items[0] : (Arch){.number = 75, .cubin = true};
        STRS_ADD(arena, &command, trial->compiler->cxx, "-x", "cuda", "-std=c++17",
                 str_format(arena, "--cuda-gpu-arch=%s", arch_name(arena, lowest)));
        strs_extend(arena, &command, clang_cuda_flags(arena, machine, toolkit, trial->compiler));
        return command;
    }
    STRS_ADD(arena, &command, toolkit->nvcc, "-ccbin", trial->compiler->cxx);
    if (trial->kind == TRIAL_NVCC_UNCHECKED) strs_add(arena, &command, "-allow-unsupported-compiler");
    if (trial->compiler->family != COMPILER_MSVC) return command;
    strs_extend(arena, &command, msvc_cuda_flags(arena, toolkit, trial->compiler));
    // Whether the C++ library accepts the toolkit's version is known without a test.
    strs_add(arena, &command, "-D" MSVC_LIBRARY_OVERRIDE);
    return command;
}

static Facts look_up_only(Arena *arena, const Machine *machine, const void *subject) {
    (void)machine, (void)subject;
    Facts facts = {0};
    facts_are_fleeting(arena, &facts);
    return facts;
}

// A full disk or a kill says nothing about the pair. The build will meet the same trouble and report it.
static bool is_inconclusive(const Completed *completed) {
    for (const char *const *text = LIST("No space left", "Disk quota", "Killed", "signal", "annot allocate",
                                        "Could not open output file", "Resource temporarily", "error C1060",
                                        "error C1085", "error C1088");
         *text; text++)
        if (bytes_find(completed->err, *text) || bytes_find(completed->out, *text)) return true;
    return completed->signal || completed->status < 0;
}

// The first error, or NULL.
static const char *compile(Arena *arena, const Machine *machine, const Trial *trial, const char *define,
                           Facts *facts) {
    const char *folder = cache_work_folder(arena, &machine->cache);
    const char *file = folder ? path_join(arena, folder, "trial.cu") : NULL;
    Completed completed = {.status = -1, .out = bytes_of(""), .err = bytes_of("")};
    if (file && os_write_file(file, bytes_of(source))) {
        Strs command = trial_command(arena, machine, trial);
        STRS_ADD(arena, &command, "-c", file, "-o", path_join(arena, folder, "trial.o"), define);
        strs_add(arena, &command, NULL);
        Machine prompt = *machine;
        if (trial->compiler->family == COMPILER_MSVC)
            prompt.env = msvc_environment(arena, machine->env, trial->compiler);
        probe_ask_in(arena, &prompt, folder, command.items, &completed);
    }
    if (folder) os_remove_tree(arena, folder);
    if (!completed.status) return NULL;
    if (!is_inconclusive(&completed)) return first_error_line(arena, &completed);
    facts_are_fleeting(arena, facts);
    return NULL;
}

static Facts look_by_compiling(Arena *arena, const Machine *machine, const void *subject) {
    const Trial *trial = subject;
    Facts facts = {0};
    emit(machine->events, EVENT_PROGRESS,
         str_format(arena, "test compile: CUDA %s with %s", release_text(arena, trial->toolkit->version),
                    compiler_title(arena, trial->compiler)));
    fact_add(arena, &facts, "ran", "1");
    const char *flaw = compile(arena, machine, trial, NULL, &facts);
    const char *failure = flaw ? compile(arena, machine, trial, "-DWITHOUT_TEMPLATES", &facts) : NULL;
    fact_add(arena, &facts, failure ? "failure" : "flaw", failure ? failure : flaw);
    return facts;
}

Trial trial_result(Arena *arena, const Machine *machine, const Toolkit *toolkit, const HostCompiler *compiler,
                   TrialKind kind, bool run) {
    Trial trial = {.toolkit = toolkit, .compiler = compiler, .kind = kind};
    Hasher key = cache_key("trial");
    hash_number(&key, "kind", kind);
    hash_digest(&key, "toolkit", toolkit->identity);
    hash_digest(&key, "compiler", compiler->identity);
    hash_strs(&key, "compiler's headers", compiler->include_dirs);
    EACH(i, toolkit->include_dirs) hash_stamp(&key, toolkit->include_dirs.items[i]);
    Probe probe = {.key = hash_end(&key),
                   .look = run ? look_by_compiling : look_up_only,
                   .subject = &trial,
                   .runs_nothing = !run};
    Facts facts = probe_facts(arena, machine, probe);
    trial.ran = fact_get(facts, "ran");
    trial.failure = fact_get(facts, "failure");
    trial.flaw = fact_get(facts, "flaw");
    return trial;
}
