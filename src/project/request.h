// What the user asked to build. Every front end fills it through the same named options.
// One that changes a loaded binary must also be named in driver/recorded/load.c.
#pragma once

#include "base/error.h"
#include "host/platform.h"
#include "project/frameworks.h"

typedef enum { KIND_MODULE, KIND_SHARED, KIND_EXE } OutputKind;

typedef struct {
    const char *name;
    Bytes content;
} SourceText;

typedef struct {
    const char *name;
    OutputKind kind;
    const BuilderRules *builder; // NULL for cuweld's own
    const Platform *platform;    // that its flags and file names are written for; NULL for this one
    Strs sources;
    VEC(SourceText) texts;
    const char *text_dir; // where the texts are written; NULL for the cache

    const char *arch, *cuda, *cudnn, *host_compiler, *python, *compiler;
    const char *device; // where bare kernels run
    Strs python_path;
    bool with_cuda;  // use the toolkit's headers and runtime, whatever the sources include
    bool with_torch; // likewise torch's
    bool with_xla;   // and jaxlib's headers
    int abi3;        // the oldest Python 3.N whose stable ABI it keeps to, or 0

    Strs include_dirs, defines, libraries, library_dirs;
    Strs cflags, cuda_flags, ldflags, dlink_flags;
    const char *flags_dir; // where the commands run, for the sake of paths in the flags; NULL for here
    bool debug, lineinfo, rdc, plain;
    enum { LAZY_UNSAID, LAZY_NO, LAZY_YES } lazy;

    struct {
        const Framework *row; // or NULL
        Strs cflags, ldflags; // as it tells them
    } framework;
    struct {
        Strs nvcc_flags; // its COMMON_NVCC_FLAGS, if the caller has edited it
        bool has_nvcc_flags;
        Strs pythons_debug_flags; // those among the cflags that sysconfig gave, and nobody asked for
        bool without_ninja;       // use_ninja=False
    } torch;
    struct {
        Strs instances;          // of its templates, to build with it: "fill<float>"
        bool only_torch_headers; // none of torch's libraries is linked
        bool keeps_ptx;          // of each architecture, so that it can be shown
    } kernels;
    struct {
        const char *project, *extension; // its pyproject.toml and its name there
        bool arch_is_default;            // `arch` is the project's, so a saved answer or a preset replaces it
        Strs with, without, presets;
        Strs open_macros; // for listing its files: those that a feature or preset may define
        bool ignored;     // it takes no feature or preset from anywhere
    } features;

    const char *output_dir, *file_name; // where to leave the result besides the cache, and as what
    const char *keep_dir;
    // Set for a binary that goes into a wheel: the way from its folder to site-packages, such as "..".
    const char *wheel_root;
} Request;

static inline const BuilderRules *request_builder(const Request *request) {
    return request->builder ? request->builder : BUILDERS;
}

static inline const Platform *request_platform(const Request *request) {
    return request->platform ? request->platform : THIS_PLATFORM;
}

// A new list, since copies of a request share their old ones.
static inline Strs both_lists(Arena *arena, Strs first, Strs second) {
    Strs all = strs_copy(arena, first);
    strs_extend(arena, &all, second);
    return all;
}

// Sets an option, or adds to it if it is a list. include/cuweld.h names them. The value is copied.
bool request_set(Arena *arena, Request *request, const char *key, const char *value, Error *error);
bool request_add_text(Arena *arena, Request *request, const char *name, Bytes content, Error *error);

// Options of a whole build, which may hold several requests.
typedef struct {
    int jobs;
    bool verbose;
    const char *trace_file, *compile_commands;
    const char *module_suffix; // of the Python that is about to load the result, or NULL
} BuildOptions;

bool build_options_set(Arena *arena, BuildOptions *options, const char *key, const char *value, Error *error);
