#include "source/scan.h"

#include "base/path.h"
#include "source/preprocessor.h"

typedef struct {
    Arena *arena;
    Scan *scan;
    Map module_names;
} Scanner;

static void note_library_header(Scan *scan, const char *name) {
    scan->uses_torch |= str_starts_any(name, LIST("torch/", "ATen/", "c10/", "THC/"));
    scan->uses_pybind11 |= str_starts(name, "pybind11/");
    scan->uses_nanobind |= str_starts(name, "nanobind/");
    scan->uses_xla |= str_starts(name, "xla/");
    scan->uses_python |= str_in(name, LIST("Python.h", "torch/extension.h", "torch/python.h"));
    scan->uses_cuda |= str_starts_any(
        name, LIST("cuda", "cublas", "cudnn", "cufft", "cufile", "curand", "cusolver", "cusparse", "cupti",
                   "cuComplex.h", "nccl.h", "npp", "nvml.h", "nvrtc.h", "nvjpeg.h", "nvJitLink.h", "nvtx3/",
                   "nvToolsExt", "thrust/", "cub/", "vector_types.h", "vector_functions.h", "driver_types.h",
                   "builtin_types.h", "library_types.h", "device_launch_parameters.h", "ATen/cuda/",
                   "ATen/cudnn/", "c10/cuda/"));
}

static bool enters(void *context, const char *name, const char *found) {
    Scan *scan = ((Scanner *)context)->scan;
    if (!found || str_starts_any(name, LIST("nanobind/", "torch/", "ATen/", "c10/"))) {
        note_library_header(scan, name);
        return false;
    }
    bool is_pybind11 = str_starts(name, "pybind11/");
    scan->uses_python |= is_pybind11; // the project's own copy: only Python's headers are missing
    return !is_pybind11;
}

static void on_definition(void *context, Words line) {
    Words body = words_part(line, 1, line.count);
    ((Scanner *)context)->scan->has_module |=
        words_have(body, "PYBIND11_MODULE") || words_have(body, "NB_MODULE") || words_have(body, "PyInit_");
}

// What the first argument stands for, or "" if that is not one name.
static const char *first_argument(Tokens *tokens, MacroTable *macros) {
    enum { LONGEST = 32 };
    Words words = {0};
    for (int open = 0; words.count < LONGEST;) {
        ScanToken token = tokens_next(tokens);
        open += scan_token_is(token, "(") - scan_token_is(token, ")");
        if (token.kind == SCAN_END || token.kind == SCAN_DIRECTIVE || open < 0 ||
            (!open && scan_token_is(token, ",")))
            break;
        PUSH(macros->arena, &words,
             (Word){.text = str_slice(macros->arena, token.text.data, token.text.size), .kind = token.kind});
    }
    words = macro_table_guess(macros, words);
    return words.count == 1 && words.items[0].kind == SCAN_NAME ? words.items[0].text : "";
}

static bool is_called(const Tokens *rest) {
    Tokens ahead = *rest;
    return scan_token_is(tokens_next(&ahead), "(");
}

static void on_name(void *context, ScanToken name, const Tokens *rest, MacroTable *macros) {
    Scanner *self = context;
    self->scan->has_main |= scan_token_is(name, "main") && is_called(rest);
    self->scan->has_torch_library |=
        (str_starts(name.text.data, "TORCH_LIBRARY") || str_starts(name.text.data, "STABLE_TORCH_LIBRARY")) &&
        is_called(rest);
    bool is_macro = scan_token_is(name, "PYBIND11_MODULE") || scan_token_is(name, "NB_MODULE");
    if (!is_macro && !str_starts(name.text.data, "PyInit_")) return;
    Tokens ahead = *rest;
    if (!scan_token_is(tokens_next(&ahead), "(")) return;
    const char *module = is_macro
                             ? first_argument(&ahead, macros)
                             : str_after(str_slice(self->arena, name.text.data, name.text.size), "PyInit_");
    self->scan->has_module = true;
    if (*module && map_add(self->arena, &self->module_names, module))
        strs_add(self->arena, &self->scan->module_names, module);
}

bool scan_source(Arena *arena, const char *path, const ScanOptions *options, Scan *scan) {
    *scan = (Scan){0};
    ExpandOptions skim = {.include_dirs = options->include_dirs,
                          .skimmer = &(Skimmer){enters, on_definition, on_name},
                          .context = &(Scanner){.arena = arena, .scan = scan}};
    STRS_ADD(arena, options->as_cuda ? &skim.defines : &skim.undefined, "__CUDACC__", "__NVCC__");
    strs_extend(arena, &skim.defines, options->defines);
    strs_extend(arena, &skim.open_macros, options->open_macros);
    if (options->for_module) strs_add(arena, &skim.open_macros, "TORCH_EXTENSION_NAME");
    Expansion found;
    if (!expand_source(arena, path, &skim, &found)) return false;
    for (size_t i = 1; i < found.files.count; i++) {
        strs_add(arena, &scan->included_files, found.real_paths.items[i]);
        scan->includes_cu |= path_is_cu(found.files.items[i]);
    }
    scan->too_large = found.too_large;
    scan->too_deep = found.too_deep;
    return true;
}
