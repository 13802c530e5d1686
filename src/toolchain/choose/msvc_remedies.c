#include "toolchain/choose/msvc_remedies.h"

#include "base/path.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/toolkit.h"
#include "toolchain/find/visual_studio.h"
#include "toolchain/releases.h"

#define COMPONENT "Microsoft.VisualStudio.Component"

// The last toolset of each range that a toolkit accepts, as Visual Studio 2022's installer offers it.
static const struct {
    int toolset;
    const char *title, *id;
} components[] = {
    {44, "MSVC v143 - VS 2022 C++ x64/x86 build tools (v14.44-17.14)", COMPONENT ".VC.14.44.17.14.x86.x64"},
    {39, "MSVC v143 - VS 2022 C++ x64/x86 build tools (v14.39-17.9)", COMPONENT ".VC.14.39.17.9.x86.x64"},
    {29, "MSVC v142 - VS 2019 C++ x64/x86 build tools (v14.29-16.11)", COMPONENT ".VC.14.29.16.11.x86.x64"},
    {16, "MSVC v141 - VS 2017 C++ x64/x86 build tools (v14.16)", COMPONENT ".VC.v141.x86.x64"},
};

const char *msvc_range_text(Arena *arena, const Toolkit *toolkit) {
    return str_format(arena, "14.%02d to 14.%02d", toolkit->min_msvc, toolkit->max_msvc);
}

void msvc_describe_absence(Discovery *discovery, Error *error) {
    Arena *arena = discovery->arena;
    Strs roots = visual_studio_roots(arena, discovery->machine);
    const char *runtime = visual_cxx_redistributable(arena, discovery->machine);
    fail(error, ERR_HOST_COMPILER_NOT_FOUND, "Microsoft's C++ compiler, MSVC, is not installed");
    EACH(i, roots) error_cause(error, "the Visual Studio in %s has no C++ tools for x64", roots.items[i]);
    if (runtime && !roots.count)
        error_cause(
            error,
            "only the Visual C++ redistributable %s is here, which runs programs and holds no compiler",
            runtime);
    if (os_find_program(arena, discovery->machine->env, "gcc"))
        error_cause(error,
                    "the gcc on PATH cannot stand in: on Windows, nvcc and torch's libraries need MSVC");
    if (!roots.count && os_find_program(arena, discovery->machine->env, "code"))
        error_cause(error, "Visual Studio Code is an editor, and holds no compiler");
}

// By its name or, in a folder of the user's choice, by its newest toolset.
static const char *visual_studio_2022(Discovery *discovery) {
    Arena *arena = discovery->arena;
    Strs roots = visual_studio_roots(arena, discovery->machine);
    EACH(i, roots) {
        const char *cl = visual_studio_compiler_in(arena, roots.items[i]);
        int newest = cl ? version_of(path_name(toolset_folder(arena, cl))).minor : 0;
        if (strstr(roots.items[i], "/2022/") || (newest >= 30 && newest < 50)) return roots.items[i];
    }
    return NULL;
}

const char *msvc_toolset_remedy(Discovery *discovery, const Toolkit *toolkit) {
    Arena *arena = discovery->arena;
    size_t row = 0;
    while (toolkit && toolkit->max_msvc && row < COUNT_OF(components) &&
           components[row].toolset > toolkit->max_msvc)
        row++;
    if (row == COUNT_OF(components)) return NULL;
    const char *root = visual_studio_2022(discovery);
    if (root)
        return str_format(
            arena, "in the Visual Studio Installer, modify %s and add the component \"%s\" (%s)%s", root,
            components[row].title, components[row].id,
            visual_studio_compiler_in(arena, root) ? ""
                                                   : " and the workload \"Desktop development with C++\"");
    return str_format(
        arena,
        "install Visual Studio's Build Tools with `winget install Microsoft.VisualStudio.2022.BuildTools "
        "--override \"--passive --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended%s%s\"`",
        row ? " --add " : "", row ? components[row].id : "");
}

// The releases that accept a toolset form one run.
const char *msvc_cuda_remedy(Discovery *discovery) {
    Arena *arena = discovery->arena;
    const Inventory *inventory = &discovery->inventory;
    Constraints constraints = discovery->constraints;
    constraints.trial = TRIAL_NVCC;
    EACH(i, inventory->compilers) {
        const CompilerCandidate *host = &inventory->compilers.items[i];
        if (!compiler_serves(arena, inventory, &constraints, host)) continue;
        Version first = {0}, last = {0};
        for (const Release *release = release_after(NULL); release; release = release_after(release)) {
            const Toolkit *toolkit = toolkit_of_release(arena, release->version);
            if (!toolkit->max_msvc || toolkit_fit(arena, inventory, &constraints, toolkit).objection.code ||
                msvc_pair_objection(arena, &constraints, toolkit, host->facts).code)
                continue;
            if (!first.major) first = release->version;
            last = release->version;
        }
        if (!first.major) continue;
        bool open = !release_after(release_find(last));
        return str_format(arena, "install CUDA %s%s%s with NVIDIA's installer, for %s",
                          release_text(arena, first),
                          open                           ? " or newer"
                          : release_compare(first, last) ? " to "
                                                         : "",
                          open || !release_compare(first, last) ? "" : release_text(arena, last),
                          compiler_title(arena, host->facts));
    }
    return NULL;
}
