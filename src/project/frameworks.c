#include "project/frameworks.h"

#include "base/path.h"

const Framework FRAMEWORKS[] = {
    {
        .name = "tensorflow",
        // Its wheels are built with NDEBUG, and some of its inline code differs without it.
        .cflags = LIST("-DNDEBUG"),
        .cuda_cflags = LIST("-DGOOGLE_CUDA=1"),
        .nvcc_flags = LIST("--expt-relaxed-constexpr"),
        .follows_tensorflow = true,
    },
    {0},
};

const BuilderRules BUILDERS[] = {
    {
        .name = "cuweld",
        .flag_item = ITEM_AS_TYPED,
        .scan = SCAN_ALL_SOURCES,
        .cuda_suffix = ".cu.cc",
        .takes_features = true,
        .optimises = true,
        .cflags_reach_nvcc = true,
        .adapts_to_msvc = true,
        .completes_link = true,
        .undefined_symbols = UNDEFINED_FAILS,
    },
    {
        // torch.utils.cpp_extension.load
        .name = "torch-load",
        .of_framework = true,
        .flag_item = ITEM_FOR_SHELL,
        .scan = SCAN_CXX_SOURCES,
        .cuda_suffix = ".cuh",
        .c_is_cxx = true,
        .repairs_aged_code = true,
        .builds_only_extensions = true,
        // It imports at once, into a process whose libraries may have the symbols.
        .undefined_symbols = UNDEFINED_ALLOWED,
        .has_ninja_folder = true,
    },
    {
        // Torch's BuildExtension, under setuptools
        .name = "torch-setup",
        .of_framework = true,
        .flag_item = ITEM_EXACT,
        .scan = SCAN_NO_SOURCE,
        .cuda_suffix = ".cuh",
        .c_is_cxx = true,
        .repairs_aged_code = true,
        .flags_are_complete = true,
        .builds_only_extensions = true,
        .undefined_symbols = UNDEFINED_WARNS,
    },
    {0},
};

const BuilderRules *builder_named(const char *name) {
    const BuilderRules *builder = BUILDERS;
    while (builder->name && !str_equal(builder->name, name)) builder++;
    return builder->name ? builder : NULL;
}

bool is_cuda_source(const BuilderRules *builder, const char *path) {
    return path_is_cu(path) || str_ends(path, builder->cuda_suffix);
}
