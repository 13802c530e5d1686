#include "loader/wheel_needs.h"

#include "base/path.h"
#include "loader/dlls.h"
#include "loader/loader.h"

typedef enum { FROM_SYSTEM, FROM_TORCH, FROM_NVIDIA, FROM_ELSEWHERE } Provider;

static Provider provider_of(Arena *arena, const char *library, int cuda_major, bool *torch_loads_it) {
    NvidiaWheel nvidia;
    *torch_loads_it = str_equal(library, "libgomp.so.1");
    if (ON_WINDOWS ? is_system_dll(arena, library)
                   : is_manylinux_library(library) || is_driver_library(library))
        return FROM_SYSTEM;
    if (is_torch_library(library)) return FROM_TORCH;
    if (!cuda_major || !nvidia_wheel_with(arena, library, cuda_major, &nvidia)) return FROM_ELSEWHERE;
    *torch_loads_it = nvidia.torch_loads_it;
    return FROM_NVIDIA;
}

// In any folder, if `folder` is NULL.
static const WheelBinary *binary_named(Arena *arena, WheelBinaries binaries, const char *folder,
                                       const char *name) {
    EACH(i, binaries) {
        const char *path = binaries.items[i]->path;
        if (path_equal(path_name(path), name) && (!folder || path_equal(path_parent(arena, path), folder)))
            return binaries.items[i];
    }
    return NULL;
}

// What `users` need from that provider, unless the wheel itself or torch brings it.
static Strs libraries_from(Arena *arena, const NewWheel *wheel, WheelBinaries users, Provider provider) {
    Strs libraries = {0};
    EACH(i, users) {
        Strs needed = users.items[i]->contents.needed;
        bool uses_torch = false, torch_loads_it;
        EACH(j, needed) uses_torch |= is_torch_library(needed.items[j]);
        EACH(j, needed) {
            if (provider_of(arena, needed.items[j], wheel->cuda.major, &torch_loads_it) == provider &&
                !(uses_torch && torch_loads_it) &&
                !binary_named(arena, wheel->binaries, NULL, needed.items[j]))
                strs_add_new(arena, &libraries, needed.items[j]);
        }
    }
    return libraries;
}

static bool any_contains(Strs names, const char *part) {
    EACH(i, names) {
        if (strstr(names.items[i], part)) return true;
    }
    return false;
}

static bool uses_torch_cxx(const WheelBinary *binary) {
    EACH(i, binary->contents.imports) {
        if (is_torch_cxx_symbol(binary->contents.imports.items[i])) return true;
    }
    return false;
}

// Torch's C++ interface changes with each release; its C interface only grows.
const char *wheel_torch_requirement(Arena *arena, const NewWheel *wheel) {
    if (!wheel->torch.major || !libraries_from(arena, wheel, wheel->binaries, FROM_TORCH).count) return NULL;
    EACH(i, wheel->binaries) {
        if (uses_torch_cxx(wheel->binaries.items[i]))
            return str_format(arena, "torch==%s.*", release_text(arena, wheel->torch));
    }
    return str_format(arena, "torch>=%s", release_text(arena, wheel->torch_floor));
}

Strs wheel_requirements(Arena *arena, const NewWheel *wheel) {
    Strs requirements = {0}, libraries = libraries_from(arena, wheel, wheel->binaries, FROM_NVIDIA);
    const char *torch = wheel_torch_requirement(arena, wheel);
    if (torch) strs_add(arena, &requirements, torch);
    EACH(i, wheel->binaries) {
        if (wheel->binaries.items[i]->contents.only_kernels)
            strs_add_new(arena, &requirements, "cuweld>=" CUWELD_VERSION);
    }
    EACH(i, libraries) {
        NvidiaWheel nvidia;
        if (nvidia_wheel_with(arena, libraries.items[i], wheel->cuda.major, &nvidia))
            strs_add_new(arena, &requirements, nvidia.requirement);
    }
    strs_sort(&requirements);
    return requirements;
}

const char *wheel_local_version(Arena *arena, const NewWheel *wheel) {
    const char *cuda =
        wheel->cuda.major ? str_format(arena, "cu%d%d", wheel->cuda.major, wheel->cuda.minor) : "cpu";
    if (!wheel_torch_requirement(arena, wheel)) return cuda;
    return str_format(arena, "%storch%s", cuda, release_text(arena, wheel->torch));
}

Strs wheel_stray_libraries(Arena *arena, const NewWheel *wheel) {
    Strs libraries = libraries_from(arena, wheel, wheel->binaries, FROM_ELSEWHERE);
    strs_sort(&libraries);
    return libraries;
}

// NULL if no manylinux tag is known to hold.
static const char *manylinux_tag_of_all(Arena *arena, const NewWheel *wheel) {
    const Contents *newest = NULL;
    EACH(i, wheel->binaries) {
        const Contents *contents = &wheel->binaries.items[i]->contents;
        if (contents->only_kernels) continue;
        if (!manylinux_floor(contents)) return NULL;
        if (!newest || manylinux_floor(contents) > manylinux_floor(newest)) newest = contents;
    }
    if (!newest || wheel_stray_libraries(arena, wheel).count) return NULL;
    return str_format(arena, "manylinux_2_%d_%s", manylinux_floor(newest), newest->cpu);
}

WheelTags wheel_tags_deserved(Arena *arena, const NewWheel *wheel, WheelTags stock) {
    const char *manylinux = manylinux_tag_of_all(arena, wheel),
               *platform = manylinux ? manylinux : stock.platform;
    size_t portable = 0;
    EACH(i, wheel->binaries) portable += wheel->binaries.items[i]->contents.only_kernels;
    if (portable && portable == wheel->binaries.count) return (WheelTags){"py3", "none", "any"};
    bool has_modules = false;
    bool is_stable =
        !any_contains(libraries_from(arena, wheel, wheel->binaries, FROM_TORCH), "torch_python.");
    EACH(i, wheel->binaries) {
        if (!wheel->binaries.items[i]->contents.modules.count) continue;
        has_modules = true;
        const char *suffix = strchr(path_name(wheel->binaries.items[i]->path), '.');
        is_stable &= str_equal(suffix, ".abi3.so") || str_equal(suffix, ".pyd");
    }
    if (!is_stable) return (WheelTags){stock.python, stock.abi, platform};
    if (!has_modules) return (WheelTags){"py3", "none", platform};
    int asked = str_equal(stock.abi, "abi3") ? leading_number(str_after(stock.python, "cp3"), NULL) : 0;
    return (WheelTags){str_format(arena, "cp3%d", asked > wheel->abi3 ? asked : wheel->abi3), "abi3",
                       platform};
}

// A DLL has no run path, so a module's guard must also serve the DLLs that lie beside it.
static WheelBinaries with_sidecar_dlls(Arena *arena, const NewWheel *wheel, const WheelBinary *module) {
    WheelBinaries reached = {0};
    PUSH(arena, &reached, module);
    for (size_t i = 0; module->contents.for_windows && i < reached.count; i++) {
        Strs needed = reached.items[i]->contents.needed;
        EACH(j, needed) {
            const WheelBinary *dll =
                binary_named(arena, wheel->binaries, path_parent(arena, module->path), needed.items[j]);
            if (dll && !binary_named(arena, reached, NULL, needed.items[j])) PUSH(arena, &reached, dll);
        }
    }
    return reached;
}

bool wheel_import_guard(Arena *arena, const NewWheel *wheel, const WheelBinary *module, ImportGuard *guard) {
    if (!module->contents.modules.count) return false;
    WheelBinaries reached = with_sidecar_dlls(arena, wheel, module);
    bool uses_torch = libraries_from(arena, wheel, reached, FROM_TORCH).count;
    *guard =
        (ImportGuard){.torch = uses_torch ? wheel_torch_requirement(arena, wheel) : NULL,
                      .torch_cuda = any_contains(module->contents.needed, "cuda") ? wheel->cuda.major : 0,
                      .checks_cxx11_abi = uses_torch_cxx(module) && !module->contents.for_windows,
                      .nvidia_libraries = libraries_from(arena, wheel, reached, FROM_NVIDIA)};
    for (size_t i = 0; ON_WINDOWS && i < reached.count; i++) {
        Strs needed = reached.items[i]->contents.needed;
        EACH(j, needed) {
            const char *name = needed.items[j];
            if (!dll_may_be_absent(arena, name)) continue;
            const char *remedy = binary_named(arena, reached, NULL, name) ? "install the wheel again"
                                                                          : dll_remedy(arena, name);
            PUSH(arena, &guard->dlls, (GuardedDll){path_name(reached.items[i]->path), name, remedy});
        }
    }
    return uses_torch || guard->nvidia_libraries.count || guard->dlls.count;
}
