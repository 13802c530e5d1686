// What the user asked to build. Every front end fills it through the same named options.
#pragma once

#include "base/error.h"

typedef enum { KIND_MODULE, KIND_SHARED, KIND_EXE } OutputKind;

// Whose default flags apply.
typedef enum {
    STYLE_CUWELD,
    STYLE_TORCH_LOAD, // torch.utils.cpp_extension.load
    STYLE_TORCH_SETUP // its BuildExtension: setuptools has supplied the folders, libraries and base flags
} Style;

typedef struct {
    const char *name;
    Bytes content;
} SourceText;

typedef struct {
    const char *name;
    OutputKind kind;
    Style style;
    Strs sources;
    VEC(SourceText) texts;
    const char *text_dir; // where the texts are written; NULL for the cache

    const char *arch, *cuda, *cudnn, *host_compiler, *python, *compiler;
    const char *device; // where bare kernels run
    Strs python_path;
    bool with_cuda;       // use the toolkit's headers and runtime, whatever the sources include
    bool with_torch;      // likewise torch's
    bool with_tensorflow; // a custom op
    Strs framework_cflags, framework_ldflags; // as tf.sysconfig gives them
    int abi3;                                 // the oldest Python 3.N whose stable ABI it keeps to, or 0

    Strs include_dirs, defines, libraries, library_dirs;
    Strs cflags, cuda_flags, ldflags, dlink_flags;
    Strs torch_cuda_flags; // torch's COMMON_NVCC_FLAGS, if the caller has edited it
    bool has_torch_cuda_flags;
    bool without_ninja;    // torch's use_ninja=False, under which a .c file is C
    const char *flags_dir; // where the commands run, for the sake of paths in the flags; NULL for here
    bool debug, lineinfo, rdc, plain;

    const char *project, *extension; // its pyproject.toml and its name there, which give it features
    bool arch_is_default;            // `arch` is the project's, so a saved answer or a preset replaces it
    Strs with, without, presets;
    Strs open_macros;  // for listing its files: those that a feature or preset may define
    bool unconfigured; // takes no feature or preset from anywhere

    const char *output_dir, *file_name; // where to leave the result besides the cache, and as what
    const char *keep_dir;
    // Set for a binary that goes into a wheel: the way from its folder to site-packages, such as "..".
    const char *wheel_root;
} Request;

// Sets an option, or adds to it if it is a list. include/cuweld.h names them. The value is copied.
bool request_set(Arena *arena, Request *request, const char *key, const char *value, Error *error);
bool request_add_text(Arena *arena, Request *request, const char *name, Bytes content, Error *error);

// Options of a whole build, which may hold several requests.
typedef struct {
    int jobs;
    bool verbose;
    const char *trace_file, *compile_commands;
} BuildOptions;

bool build_options_set(Arena *arena, BuildOptions *options, const char *key, const char *value, Error *error);
