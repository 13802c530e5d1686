#include "kernels/nvrtc_search.h"

#include "base/path.h"
#include "host/folders.h"
#include "os/files.h"
#include "os/library.h"
#include "toolchain/choose/discovery.h"
#include "toolchain/choose/rules.h"
#include "toolchain/find/search.h"
#include "toolchain/releases.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    Constraints constraints;
    Inventory inventory;
    Strs tried;
    Nvrtc *best; // has a drawback, or is the choice
    const char *reason;
} Search;

// NVRTC opens its builtins by name, which the loader may not find beside it.
void *nvrtc_open(Arena *arena, const char *library) {
    Strs builtins = paths_matching(arena, path_parent(arena, library),
                                   ON_WINDOWS ? "nvrtc-builtins64_*.dll" : "libnvrtc-builtins.so.*");
    if (builtins.count) os_load_library(builtins.items[0]);
    return os_load_library(library);
}

static Facts look_at_nvrtc(Arena *arena, const Machine *machine, const void *subject) {
    (void)machine;
    void *library = nvrtc_open(arena, subject);
    int (*version)(int *, int *) = (int (*)(int *, int *))os_library_function(library, "nvrtcVersion");
    int (*count_archs)(int *) = (int (*)(int *))os_library_function(library, "nvrtcGetNumSupportedArchs");
    int (*list_archs)(int *) = (int (*)(int *))os_library_function(library, "nvrtcGetSupportedArchs");
    Facts facts = {0};
    int major, minor, count;
    if (!version || !count_archs || !list_archs || version(&major, &minor) || count_archs(&count)) {
        facts_are_fleeting(arena, &facts);
        return facts;
    }
    fact_add(arena, &facts, "version", str_format(arena, "%d.%d", major, minor));
    int *archs = NEW_ARRAY(arena, int, (size_t)count);
    list_archs(archs);
    for (int i = 0; i < count; i++) fact_add_number(arena, &facts, "arch", archs[i]);
    return facts;
}

// As far as the rules for architectures and drivers go, NVRTC is a toolkit.
static Toolkit as_toolkit(Search *self, const char *library) {
    Arena *arena = self->arena;
    Hasher key = cache_key("nvrtc");
    hash_str(&key, "path", library);
    hash_stamp(&key, library);
    Probe probes[2] = {{.key = hash_end(&key), .look = look_at_nvrtc, .subject = library}};
    if (!self->inventory.driver) probes[1] = driver_probe(arena, self->machine);
    probes_run(arena, self->machine, probes, COUNT_OF(probes));
    if (!self->inventory.driver) self->inventory.driver = driver_from_facts(arena, probes[1].facts);

    Toolkit toolkit = {.version = version_of(fact_get(probes[0].facts, "version"))};
    const Release *release = release_find(toolkit.version);
    if (release) toolkit.archs = release_archs(arena, release);
    Strs numbers = fact_all(arena, probes[0].facts, "arch");
    EACH(i, numbers)
        archs_add(arena, &toolkit.archs,
                  (Arch){.number = leading_number(numbers.items[i], NULL), .cubin = true});
    if (!toolkit.version.major)
        toolkit.defect =
            (Objection){ERR_TOOLKIT_INCOMPLETE, str_format(arena, "%s cannot be loaded", library)};
    return toolkit;
}

static const char *first_match(Arena *arena, const char *root, const char *const *folders, const char *name) {
    for (; *folders; folders++) {
        Strs found = paths_matching(arena, root, path_join(arena, *folders, name));
        if (found.count) return found.items[0];
    }
    return NULL;
}

// CUDA 12's wheels keep each part in a folder of its own.
static Strs headers_of(Arena *arena, const char *root) {
    Strs folders = {0};
    const char *runtime = first_match(
        arena, root, LIST("targets/*/include", "include", "../cuda_runtime/include"), "cuda_fp16.h");
    const char *cccl = first_match(
        arena, root, LIST("targets/*/include/cccl", "include/cccl", "../cuda_cccl/include"), "cuda");
    if (runtime) strs_add(arena, &folders, path_parent(arena, runtime));
    if (cccl) strs_add(arena, &folders, path_parent(arena, cccl));
    return folders;
}

static bool try_root(Search *self, const char *root) {
    Arena *arena = self->arena;
    const char *found =
        ON_WINDOWS ? first_match(arena, root, LIST("bin", "bin/x*", "lib"), "nvrtc64_*_0.dll")
                   : first_match(arena, root, LIST("targets/*/lib", "lib64", "lib"), "libnvrtc.so.*");
    const char *library = found ? os_real_path(arena, found) : NULL;
    if (!library || strs_contain(self->tried, library)) return false;
    strs_add(arena, &self->tried, library);
    Toolkit toolkit = as_toolkit(self, library);
    if (!pin_admits_toolkit(&self->constraints.toolkit,
                            &(ToolkitCandidate){.named = true, .facts = &toolkit}))
        return false;
    ToolkitFit fit = toolkit_fit(arena, &self->inventory, &self->constraints, &toolkit);
    if (fit.objection.code) self->reason = fit.objection.text;
    if (fit.objection.code || (fit.drawback && self->best->library)) return false;
    *self->best = (Nvrtc){library, toolkit.version, headers_of(arena, root), fit.archs, fit.notes};
    return !fit.drawback;
}

static bool try_toolkits(Search *self) {
    EACH(i, self->inventory.toolkits) {
        const char *path = self->inventory.toolkits.items[i].path;
        if (try_root(self,
                     os_is_folder(path) ? path : path_parent(self->arena, path_parent(self->arena, path))))
            return true;
    }
    return false;
}

static bool try_packages(Search *self, Strs search_path) {
    EACH(i, search_path) {
        Strs roots = paths_matching(self->arena, search_path.items[i], "nvidia/cu*");
        // torch's wheels for Windows hold CUDA's libraries themselves.
        if (ON_WINDOWS) strs_add(self->arena, &roots, path_join(self->arena, search_path.items[i], "torch"));
        EACH(j, roots) {
            if (try_root(self, roots.items[j])) return true;
        }
    }
    return false;
}

bool nvrtc_choose(Arena *arena, const Machine *machine, const Needs *needs, const Driver *driver,
                  Nvrtc *nvrtc, const char **reason) {
    *nvrtc = (Nvrtc){0};
    Search self = {.arena = arena,
                   .machine = machine,
                   .constraints = {.uses_cuda = true, .chooses_archs = true},
                   .inventory = {.driver = driver},
                   .best = nvrtc,
                   .reason = "no NVRTC was found"};
    Error error = {.arena = arena};
    Needs configured = *needs;
    needs = &configured;
    if (!saved_read(arena, machine, &configured.preferences, &error) ||
        !read_archs(arena, machine, needs, &self.constraints.archs, &error)) {
        *reason = error.message;
        return false;
    }
    search_first_toolkits(arena, machine, needs, &self.constraints, &self.inventory);
    bool only_named = self.constraints.toolkit.origin && !self.constraints.toolkit.version_parts;
    if (!try_toolkits(&self) && !only_named && !try_packages(&self, needs->python_search_path)) {
        search_all_toolkits(arena, machine, &self.inventory);
        try_toolkits(&self);
    }
    *reason = self.reason;
    return nvrtc->library;
}
