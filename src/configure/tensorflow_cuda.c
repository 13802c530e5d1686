// The answers about CUDA, in each era's terms.
#include "configure/tensorflow_checkout.h"

#include "base/env.h"
#include "base/path.h"
#include "configure/output.h"
#include "host/folders.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/toolkit.h"

#define MATH_LIBRARIES LIST("cublas", "cufft", "curand", "cusolver", "cusparse")

static bool holds(Arena *arena, const char *folder, const char *pattern) {
    return paths_matching(arena, folder, pattern).count;
}

// The folder above its include, or above Debian's include/x86_64-linux-gnu.
static const char *prefix_of(Arena *arena, const char *include_dir) {
    const char *parent = path_parent(arena, include_dir);
    return str_ends(include_dir, "-linux-gnu") ? path_parent(arena, parent) : parent;
}

// The toolkit's own places come first. `missing` is the first library that TensorFlow needs and would not
// find.
static Strs search_paths(Handover *self, const Interview *interview, const char **missing) {
    Arena *arena = self->arena;
    const Toolkit *toolkit = interview->tools.toolkit;
    Strs paths = {0};
    strs_add(arena, &paths, toolkit_home(toolkit));
    strs_add_new(arena, &paths, prefix_of(arena, toolkit->include_dirs.items[0]));
    bool has_cupti = holds(arena, toolkit->root, "extras/CUPTI/include/cupti.h") ||
                     holds(arena, toolkit->include_dirs.items[0], "cupti.h");
    *missing = has_cupti ? NULL : "CUPTI";
    DependencyFinder finder = answers_finder(interview);
    finder_begin(&finder);
    for (const char *const *name = MATH_LIBRARIES; *name; name++) {
        const CudaLibrary *library = library_choose(finder.discovery, toolkit, *name);
        bool inside = library && strs_contain(toolkit->include_dirs, library->include_dir);
        if (!library || (!inside && self->checkout.era != ERA_SEARCH)) *missing = *name;
        if (library) strs_add_new(arena, &paths, prefix_of(arena, library->include_dir));
    }
    return paths;
}

static const char *layout_obstacle(Handover *self, const Toolkit *toolkit) {
    Arena *arena = self->arena;
    const char *runtime = str_format(arena, "lib64/libcudart.so.%s", release_text(arena, toolkit->version));
    const char *const *wanted = self->checkout.era == ERA_HERMETIC
                                    ? LIST("include/cuda_runtime.h", "lib/libcudart.so*", "nvvm")
                                    : LIST(self->checkout.era == ERA_SEARCH ? "" : runtime);
    for (; *wanted; wanted++)
        if (!holds(arena, toolkit->root, *wanted)) return str_format(arena, "it wants %s there", *wanted);
    return NULL;
}

// Why the release cannot use these tools, or NULL.
static const char *obstacle(Handover *self, const Interview *interview) {
    Arena *arena = self->arena;
    const Checkout *checkout = &self->checkout;
    const Toolkit *toolkit = interview->tools.toolkit;
    const CudaLibrary *cudnn = interview->libraries[ASK_CUDNN];
    if (toolkit->version.major < checkout->tested.oldest_cuda ||
        toolkit->version.major > checkout->tested.newest_cuda)
        return str_format(arena, "it was made for CUDA %s", release_text(arena, checkout->tested.cuda));
    const char *missing, *layout = layout_obstacle(self, toolkit);
    search_paths(self, interview, &missing);
    if (layout) return layout;
    if (missing) return str_format(arena, "that toolkit has no %s", missing);
    if (checkout->era == ERA_HERMETIC) return NULL;
    if (!cudnn) return "it needs cuDNN, and there is none for that toolkit";
    if (cudnn->version.major <= checkout->tested.newest_cudnn) return NULL;
    return str_format(arena, "it needs cuDNN %d or older, not %s; name one with --cudnn",
                      checkout->tested.newest_cudnn, version_text(arena, cudnn->version));
}

static bool try_other_toolkits(Handover *self) {
    Interview *interview = self->interview;
    for (int major = self->checkout.tested.newest_cuda; major >= self->checkout.tested.oldest_cuda; major--) {
        Interview other = *interview;
        other.answers[ASK_TOOLKIT] =
            (Ranked){str_format(self->arena, "%d", major), "the release's CUDA", RANK_OPTION};
        if (!answers_reconcile(&other, &(Error){.arena = self->arena}) || obstacle(self, &other)) continue;
        *interview = other;
        return true;
    }
    return false;
}

// The architectures are judged against the toolkit that Bazel will fetch.
static bool plan_download(Handover *self, Error *error) {
    Arena *arena = self->arena;
    Needs needs = answers_needs(self->interview);
    needs.compiles_cuda = true;
    Discovery discovery;
    if (!discovery_begin(arena, self->machine, &needs, &discovery, error)) return false;
    const Toolkit *toolkit = toolkit_of_release(arena, self->checkout.tested.cuda);
    ToolkitFit fit = toolkit_fit(arena, &discovery.inventory, &discovery.constraints, toolkit);
    if (fit.objection.code) return fail_with(error, fit.objection);
    const HostCompiler *host = self->interview->tools.host;
    if (host->family == COMPILER_GCC && toolkit->max_gcc && host->version.major > toolkit->max_gcc)
        interview_warn(self->interview,
                       "CUDA %s cannot use %s; name gcc %d or older, or clang, with --host-compiler",
                       release_text(arena, toolkit->version), compiler_title(arena, host), toolkit->max_gcc);
    self->interview->tools.archs = fit.archs;
    self->interview->tools.notes = fit.notes;
    return self->downloads_cuda = true;
}

static bool wants_cuda(Handover *self) {
    Interview *interview = self->interview;
    const FeatureState *cuda = interview_feature(interview, "cuda");
    if (cuda->on || cuda->wish == WISH_OFF || interview_feature(interview, "sycl")->on ||
        interview_feature(interview, "rocm")->on)
        return cuda->on;
    return answers_find_cuda(interview);
}

// True if the first choice of tools will do. Otherwise `trouble` says why not.
static bool first_choice_fits(Handover *self, Error *trouble) {
    Arena *arena = self->arena;
    if (!answers_reconcile(self->interview, trouble)) return false;
    const Toolkit *toolkit = self->interview->tools.toolkit;
    const char *reason = obstacle(self, self->interview);
    if (!reason) return true;
    fail(trouble, ERR_TENSORFLOW_CUDA_MISMATCH, "%s cannot use CUDA %s in %s: %s", self->checkout.title,
         release_text(arena, toolkit->version), toolkit->root, reason);
    return error_hint(trouble, "%s; or use `--without cuda`",
                      self->checkout.era == ERA_HERMETIC
                          ? "leave out --cuda, and Bazel downloads a toolkit"
                          : str_format(arena, "install CUDA %s with NVIDIA's installer, and cuDNN %d",
                                       release_text(arena, self->checkout.tested.cuda),
                                       self->checkout.tested.newest_cudnn));
}

bool handover_choose_cuda(Handover *self, Error *error) {
    Arena *arena = self->arena;
    Interview *interview = self->interview;
    bool insisted = interview_feature(interview, "cuda")->on,
         named = interview->answers[ASK_TOOLKIT].rank == RANK_OPTION;
    Error trouble = {.arena = error->arena};
    interview->uses_cuda = wants_cuda(self);
    if (!interview->uses_cuda) return answers_reconcile(interview, error);
    if (first_choice_fits(self, &trouble)) return true;
    bool hermetic = self->checkout.era == ERA_HERMETIC,
         hopeless = named || trouble.code == ERR_ARCH_INVALID || trouble.code == ERR_USAGE;
    if (!hopeless && try_other_toolkits(self)) {
        interview_warn(interview, "%s; using CUDA %s in %s", trouble.message,
                       release_text(arena, interview->tools.toolkit->version),
                       interview->tools.toolkit->root);
        return true;
    }
    if (hopeless || (insisted && !hermetic)) {
        *error = trouble;
        return false;
    }
    interview->uses_cuda = false;
    if (hermetic)
        interview_warn(interview, "%s; Bazel will download CUDA %s", trouble.message,
                       release_text(arena, self->checkout.tested.cuda));
    else
        interview_warn(interview, "%s; these answers build it without CUDA", trouble.message);
    return answers_reconcile(interview, error) && (!hermetic || plan_download(self, error));
}

// Every era reads x.y, which gives a cubin and PTX.
static const char *capabilities(Handover *self) {
    Strs words = {0};
    EACH(i, self->interview->tools.archs) {
        Arch arch = self->interview->tools.archs.items[i];
        arch.cubin = true;
        strs_add_new(self->arena, &words,
                     arch.suffix && self->checkout.era == ERA_HERMETIC
                         ? arch_name(self->arena, arch)
                         : str_format(self->arena, "%d.%d", arch.number / 10, arch.number % 10));
    }
    return strs_join(self->arena, words, ",");
}

static const char *major_text(Arena *arena, Version version) {
    return str_format(arena, "%d", version.major);
}

// The library's root, if its files are in that root's include and lib; else NULL.
static const char *plain_root(Arena *arena, const CudaLibrary *library) {
    const char *root = library ? path_parent(arena, library->include_dir) : NULL;
    return root && holds(arena, root, str_format(arena, "lib/lib%s.so.*", library->name)) ? root : NULL;
}

// A current script takes an empty value as "download it", and asks only if the variable is unset.
static void export_local_path(Buf *out, const char *name, const char *path) {
    if (path)
        export_variable(out, name, path);
    else
        buf_format(out, "export %s=\"${%s-}\"\n", name, name);
}

static void export_hermetic(Handover *self) {
    Arena *arena = self->arena;
    Buf *out = &self->exports;
    const Interview *interview = self->interview;
    const Toolkit *toolkit = interview->tools.toolkit;
    const CudaLibrary *cudnn = interview->libraries[ASK_CUDNN];
    const char *local_cudnn = plain_root(arena, cudnn);
    export_variable(out, "HERMETIC_CUDA_VERSION",
                    toolkit ? str_format(arena, "%s.0", release_text(arena, toolkit->version))
                            : checkout_default(arena, &self->checkout, "HERMETIC_CUDA_VERSION"));
    export_variable(out, "HERMETIC_CUDNN_VERSION",
                    local_cudnn ? version_text(arena, cudnn->version)
                                : checkout_default(arena, &self->checkout, "HERMETIC_CUDNN_VERSION"));
    export_variable(out, "HERMETIC_CUDA_COMPUTE_CAPABILITIES", capabilities(self));
    export_local_path(out, "LOCAL_CUDA_PATH", toolkit ? toolkit->root : NULL);
    export_local_path(out, "LOCAL_CUDNN_PATH", local_cudnn);
    export_local_path(out, "LOCAL_NCCL_PATH", plain_root(arena, interview->libraries[ASK_NCCL]));
}

static void export_nccl(Handover *self) {
    Arena *arena = self->arena;
    const CudaLibrary *nccl = self->interview->libraries[ASK_NCCL];
    if (!checkout_asks(&self->checkout, "TF_NCCL_VERSION", 108, 217)) return;
    const char *root = nccl && self->checkout.era == ERA_SEARCH ? prefix_of(arena, nccl->include_dir)
                                                                : plain_root(arena, nccl);
    // Without one, Bazel builds NCCL from source; up to 1.12 that is asked for as version 1.
    bool has_version_1 = self->checkout.era == ERA_PATHS && checkout_release(&self->checkout) <= 112;
    export_variable(&self->exports, "TF_NCCL_VERSION",
                    root            ? major_text(arena, nccl->version)
                    : has_version_1 ? "1.3"
                                    : NULL);
    export_variable(&self->exports, "NCCL_INSTALL_PATH", root);
    if (root && self->checkout.era == ERA_PATHS && checkout_asks(&self->checkout, "NCCL_HDR_PATH", 112, 113))
        export_variable(&self->exports, "NCCL_HDR_PATH", nccl->include_dir);
}

// Before the search, a root had to hold lib64; the library's own folder is accepted too.
static const char *install_path(Handover *self, const CudaLibrary *library) {
    const char *prefix = prefix_of(self->arena, library->include_dir);
    bool found = self->checkout.era == ERA_SEARCH ||
                 holds(self->arena, prefix, str_format(self->arena, "lib64/lib%s.so.*", library->name));
    return found ? prefix : path_parent(self->arena, library->file);
}

static void export_installed(Handover *self) {
    Arena *arena = self->arena;
    Buf *out = &self->exports;
    const Interview *interview = self->interview;
    const CudaLibrary *cudnn = interview->libraries[ASK_CUDNN],
                      *tensorrt = interview->libraries[ASK_TENSORRT];
    const char *missing;
    export_variable(out, "TF_CUDA_VERSION", release_text(arena, interview->tools.toolkit->version));
    if (self->checkout.era == ERA_SEARCH)
        export_variable(out, "TF_CUDA_PATHS", strs_join(arena, search_paths(self, interview, &missing), ","));
    if (self->checkout.era != ERA_SEARCH)
        export_variable(out, "CUDA_TOOLKIT_PATH", interview->tools.toolkit->root);
    else if (env_get(self->machine->env, "CUDA_TOOLKIT_PATH"))
        buf_add_str(out, "unset CUDA_TOOLKIT_PATH\n");
    export_variable(out, "TF_CUDNN_VERSION", major_text(arena, cudnn->version));
    export_variable(out, "CUDNN_INSTALL_PATH", install_path(self, cudnn));
    if (interview_feature(interview, "tensorrt")->on && tensorrt) {
        export_variable(out, "TF_TENSORRT_VERSION", major_text(arena, tensorrt->version));
        export_variable(out, "TENSORRT_INSTALL_PATH", install_path(self, tensorrt));
    }
    export_nccl(self);
    export_variable(out, "TF_CUDA_COMPUTE_CAPABILITIES", capabilities(self));
}

// .bazelrc has its own list of architectures for clang, which Bazel reads after the script's answer.
static void insist_on_capabilities(Handover *self) {
    const char *name = self->checkout.era == ERA_HERMETIC ? "HERMETIC_CUDA_COMPUTE_CAPABILITIES"
                                                          : "TF_CUDA_COMPUTE_CAPABILITIES";
    if (checkout_default(self->arena, &self->checkout, name))
        self->last_option = str_format(self->arena, "--repo_env=%s=%s", name, capabilities(self));
}

void handover_export_cuda(Handover *self) {
    Buf *out = &self->exports;
    const HostCompiler *host = self->interview->tools.host;
    bool cuda = self->interview->uses_cuda || self->downloads_cuda, clang = host->family == COMPILER_CLANG;
    export_variable(out, "TF_NEED_CUDA", cuda ? "1" : "0");
    if (checkout_asks(&self->checkout, "TF_DOWNLOAD_CLANG", 105, 217))
        export_variable(out, "TF_DOWNLOAD_CLANG", "0");
    if (!cuda && checkout_asks(&self->checkout, "TF_NEED_CLANG", 213, 0)) {
        export_variable(out, "TF_NEED_CLANG", clang ? "1" : "0");
        export_variable(out, "CLANG_COMPILER_PATH", clang ? host->cc : NULL);
    }
    // Without CUDA, Bazel takes the compiler from the environment.
    if (!cuda) export_variable(out, "CC", host->cc);
    if (!cuda) return;
    (self->checkout.era == ERA_HERMETIC ? export_hermetic : export_installed)(self);
    if (clang) insist_on_capabilities(self);
    export_variable(out, "TF_CUDA_CLANG", clang ? "1" : "0");
    export_variable(out, clang ? "CLANG_CUDA_COMPILER_PATH" : "GCC_HOST_COMPILER_PATH", host->cc);
}
