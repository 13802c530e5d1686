#include "plan/frameworks/framework_settings.h"

#include "plan/configured.h"
#include "plan/frameworks/torch_settings.h"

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
            strs_add(arena, &cflags, str_format(arena, "-std=%s", flag->value));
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
