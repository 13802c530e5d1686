#include "plan/frameworks/framework_settings.h"

#include "plan/configured.h"
#include "plan/frameworks/torch_paths.h"

void request_add_framework_flags(Arena *arena, Request *request) {
    const Framework *framework = request->framework.row;
    if (!framework) return;
    Strs cflags = {0};
    strs_add_list(arena, &cflags, framework->cflags);
    Flags told = flags_parse(arena, request->framework.cflags, DIALECT_GCC);
    EACH(i, told) {
        const Flag *flag = &told.items[i];
        if (flag->option == OPTION_INCLUDE_DIR)
            STRS_ADD(arena, &cflags, "-isystem", flag->value);
        else if (flag->option == OPTION_STANDARD)
            strs_add_format(arena, &cflags, "-std=%s", flag->value);
        else
            strs_extend(arena, &cflags, flag->words);
    }
    if (request_cuda_source(request)) {
        strs_add_list(arena, &cflags, framework->cuda_cflags);
        request->with_cuda = true;
    }
    request->cflags = both_lists(arena, cflags, request->cflags);
    request->ldflags = both_lists(arena, request->ldflags, request->framework.ldflags);
}

static void add_torch_flags(Arena *arena, const Request *request, FrameworkSettings *settings) {
    if (request->torch.has_nvcc_flags)
        strs_extend(arena, &settings->nvcc_flags, request->torch.nvcc_flags);
    else
        strs_add_list(arena, &settings->nvcc_flags, TORCH_NVCC_FLAGS);
    STRS_ADD(arena, &settings->msvc_flags, "/wd4819", "/wd4251", "/wd4244", "/wd4267", "/wd4275", "/wd4018",
             "/wd4190", "/wd4624", "/wd4067", "/wd4068");
    for (const char *const *warning =
             LIST("base_class_has_different_dll_interface", "field_without_dll_interface",
                  "dll_interface_conflict_none_assumed", "dll_interface_conflict_dllexport_assumed");
         *warning; warning++)
        STRS_ADD(arena, &settings->msvc_nvcc_flags, "-Xcudafe",
                 str_format(arena, "--diag_suppress=%s", *warning));
}

static void add_torch_libraries(Arena *arena, bool cuda, bool python, FrameworkSettings *settings) {
    strs_add_list(arena, &settings->libraries,
                  cuda ? LIST("c10", "c10_cuda", "torch_cpu", "torch_cuda", "torch")
                       : LIST("c10", "torch_cpu", "torch"));
    if (python) strs_add(arena, &settings->libraries, "torch_python");
    // Nothing names torch_cuda's symbols, so without this link.exe would drop it.
    if (cuda) strs_add(arena, &settings->msvc_link_flags, "/INCLUDE:?warp_size@cuda@at@@YAHXZ");
}

// What torch's own builder gives an extension, from the facts about the installed torch.
static FrameworkSettings torch_settings(Arena *arena, const Machine *machine, const Request *request,
                                        const Inputs *inputs, const Toolchain *toolchain) {
    const Torch *torch = toolchain->torch;
    const BuilderRules *builder = request_builder(request);
    const char *name = str_format(arena, "TORCH_EXTENSION_NAME=%s", inputs->name);
    if (!torch) {
        FrameworkSettings settings = {0};
        if (inputs->follows_name) strs_add(arena, &settings.defines, name);
        return settings;
    }
    FrameworkSettings settings = {.standard = torch->standard,
                                  .include_dirs = torch->include_dirs,
                                  .library_dir = torch->library_dir,
                                  .site_folder = "torch/lib",
                                  .loads_libraries = true,
                                  .loads_cuda_runtime = true};
    if (request->kernels.only_torch_headers)
        settings = (FrameworkSettings){.standard = torch->standard, .include_dirs = torch->include_dirs};
    add_torch_flags(arena, request, &settings);
    const char *cudnn =
        builder->of_framework && !builder->flags_are_complete ? torch_cudnn_home(machine) : NULL;
    if (toolchain->toolkit) settings.cuda_include_dirs = torch_added_include_dirs(arena, machine, cudnn);
    if (builder->flags_are_complete || request->kernels.only_torch_headers) return settings;

    bool full_module = request->kind == KIND_MODULE && !request->abi3;
    bool like_module = request->kind != KIND_EXE && builder->builds_only_extensions;
    if (request->kind != KIND_EXE) strs_add(arena, &settings.defines, name);
    if (full_module || like_module) strs_add(arena, &settings.defines, "TORCH_API_INCLUDE_EXTENSION_H");
    strs_extend(arena, &settings.defines,
                flags_values(arena, flags_parse(arena, torch->abi_flags, DIALECT_GCC), OPTION_DEFINE));
    add_torch_libraries(arena, toolchain->toolkit && torch->cuda.major,
                        full_module || (like_module && request->kind == KIND_SHARED), &settings);
    return settings;
}

FrameworkSettings framework_settings(Arena *arena, const Machine *machine, const Request *request,
                                     const Inputs *inputs, const Toolchain *toolchain) {
    FrameworkSettings settings = torch_settings(arena, machine, request, inputs, toolchain);
    if (request->framework.row)
        strs_add_list(arena, &settings.nvcc_flags, request->framework.row->nvcc_flags);
    // Torch's own module shares its pybind11 types with its extensions.
    BindingKind binding = inputs->needs.binding;
    settings.hides_symbols =
        binding == BINDING_NANOBIND ||
        (binding == BINDING_PYBIND11 && request->kind == KIND_MODULE && !toolchain->torch);
    return settings;
}
