#include "toolchain/constraints.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "flags/options.h"
#include "host/settings.h"
#include "repair/repairs.h"

bool pin_admits_version(const Pin *pin, Version version) {
    return version.major == pin->version.major &&
           (pin->version_parts < 2 || version.minor == pin->version.minor);
}

const char *choice_variable(Arena *arena, const Machine *machine, const Needs *needs, const char *name) {
    return needs->only_preferences ? NULL : setting_get(arena, machine, name);
}

Pin choice_preferred(const Needs *needs, const char *key) {
    Preference preference = preference_for(needs->preferences, key);
    return (Pin){.origin = preference.origin, .value = preference.value};
}

// On Windows a compiler's path has spaces, and comes in quotes.
static Strs flags_in_variable(Arena *arena, const Machine *machine, const char *name) {
    const char *text = env_get(machine->env, name);
    Strs flags = {0};
    return ON_WINDOWS && text && shell_split(arena, text, &flags) ? flags : str_split(arena, text, " \t\r\n");
}

Strs all_nvcc_flags(Arena *arena, const Machine *machine, const Needs *needs) {
    Strs flags = flags_in_variable(arena, machine, "NVCC_PREPEND_FLAGS");
    strs_extend(arena, &flags, needs->cuda_flags);
    strs_extend(arena, &flags, flags_in_variable(arena, machine, "NVCC_APPEND_FLAGS"));
    return flags;
}

static const char *choice_of_clang(Arena *arena, const Machine *machine, const Needs *needs) {
    const char *cudacxx = choice_variable(arena, machine, needs, "CUDACXX");
    return cudacxx && strstr(path_name(cudacxx), "clang") ? cudacxx : NULL;
}

static const char *ccbin_in(Arena *arena, Strs words) {
    return flags_value(flags_parse(arena, words, DIALECT_NVCC), OPTION_HOST_COMPILER);
}

Pin choice_of_host_compiler(Arena *arena, const Machine *machine, const Needs *needs,
                            const Constraints *constraints) {
    bool nvcc = constraints->compiles_cuda && constraints->trial != TRIAL_CLANG,
         torch = needs->torch_conventions;
    const char *cxx = env_get(machine->env, "CXX");
    const char *prepended = ccbin_in(arena, flags_in_variable(arena, machine, "NVCC_PREPEND_FLAGS"));
    const char *appended = ccbin_in(arena, flags_in_variable(arena, machine, "NVCC_APPEND_FLAGS"));
    const char *const sources[][2] = {
        {"--host-compiler", needs->host_compiler},
        {"CUDACXX", constraints->trial == TRIAL_CLANG ? choice_of_clang(arena, machine, needs) : NULL},
        {"NVCC_APPEND_FLAGS", nvcc ? appended : NULL},
        {"-ccbin", nvcc ? ccbin_in(arena, needs->cuda_flags) : NULL},
        {"CUDAHOSTCXX", nvcc ? env_get(machine->env, "CUDAHOSTCXX") : NULL},
        {"CC", nvcc && torch ? env_get(machine->env, "CC") : NULL},
        {"NVCC_PREPEND_FLAGS", nvcc ? prepended : NULL},
        {"NVCC_CCBIN", nvcc ? env_get(machine->env, "NVCC_CCBIN") : NULL},
        // torch's builder does not give CXX to nvcc.
        {"CXX", !constraints->compiles_cuda || (nvcc && !torch) ? cxx : NULL},
    };
    for (size_t i = 0; i < (needs->only_preferences ? 1 : COUNT_OF(sources)); i++) {
        const char *value = setting_text(arena, sources[i][1]);
        // conda sets CXX to a bare cl.exe, which leaves the toolset open.
        if (needs_platform(needs)->uses_msvc && (path_equal(value, "cl") || path_equal(value, "cl.exe")))
            continue;
        if (value) return (Pin){.origin = sources[i][0], .value = value};
    }
    return choice_preferred(needs, "host_compiler");
}

Pin choice_of_archs(Arena *arena, const Machine *machine, const Needs *needs) {
    Pin pin = {.origin = "--arch", .value = setting_text(arena, needs->arch)};
    const char *const *names = needs->uses_torch ? LIST("TORCH_CUDA_ARCH_LIST", "CUDAARCHS")
                                                 : LIST("CUDAARCHS", "TORCH_CUDA_ARCH_LIST");
    for (; *names && !pin.value; names++) {
        pin = (Pin){.origin = *names, .value = choice_variable(arena, machine, needs, *names)};
        if (str_in(pin.value, LIST("OFF", "off"))) pin.value = NULL; // CMake's "add no flags"
    }
    return pin.value ? pin : choice_preferred(needs, "arch");
}

bool read_archs(Arena *arena, const Machine *machine, const Needs *needs, ArchRequest *request,
                Error *error) {
    Pin pin = choice_of_archs(arena, machine, needs);
    if (!pin.value || arch_request_read(arena, pin.value, pin.origin, request, error)) return true;
    *request = (ArchRequest){0};
    return false;
}

static bool read_cuda_compiler(Arena *arena, const Machine *machine, const Needs *needs, TrialKind *kind,
                               Error *error) {
    const char *given = setting_text(arena, needs->compiler);
    if (!given && !choice_variable(arena, machine, needs, "CUDACXX"))
        given = choice_preferred(needs, "compiler").value;
    const char *name = given                                    ? str_lower(arena, given)
                       : choice_of_clang(arena, machine, needs) ? "clang"
                                                                : "nvcc";
    Flags flags = flags_parse(arena, all_nvcc_flags(arena, machine, needs), DIALECT_NVCC);
    if (flags_find(flags, OPTION_ALLOW_UNSUPPORTED_COMPILER)) *kind = TRIAL_NVCC_UNCHECKED;
    if (needs_platform(needs)->uses_msvc && str_starts(name, "clang")) {
        fail(error, ERR_CLANG_CUDA_UNSUPPORTED, "on Windows, only nvcc compiles CUDA");
        return error_hint(error, "%s", undo_setting(arena, given ? "--compiler" : "CUDACXX"));
    }
    if (str_in(name, LIST("clang", "clang++"))) *kind = TRIAL_CLANG;
    if (str_in(name, LIST("nvcc", "auto", "clang", "clang++"))) return true;
    fail(error, ERR_USAGE, "the CUDA compiler must be nvcc or clang, not '%s'", given);
    return error_hint(error, "name a toolkit with --cuda, or a particular clang with --host-compiler");
}

bool constraints_read(Arena *arena, const Machine *machine, const Needs *needs, Constraints *constraints,
                      Error *error) {
    *constraints = (Constraints){
        .uses_cuda = needs->uses_cuda || needs->compiles_cuda,
        .compiles_cuda = needs->compiles_cuda,
        .chooses_archs = needs->compiles_cuda && !needs->arch_in_flags,
        .uses_torch = needs->uses_torch,
        .drops_aged_archs = needs->torch_conventions && repairs_are_wanted(machine->env),
        .adds_newest_ptx = needs->torch_conventions,
        .confirms = needs->confirm,
    };
    constraints->overrides_library_check =
        strstr(strs_join(arena, all_nvcc_flags(arena, machine, needs), " "), MSVC_LIBRARY_OVERRIDE);
    return (!constraints->compiles_cuda ||
            read_cuda_compiler(arena, machine, needs, &constraints->trial, error)) &&
           (!constraints->chooses_archs || read_archs(arena, machine, needs, &constraints->archs, error));
}
