#include "lazy/symbols.h"

#include "binary/bytes.h"
#include "binary/elf.h"
#include "lazy/hooks/entry_points.h"
#include "os/files.h"

#define NAME(name, ...) #name,
static const char *const hooked[] = {KERNEL_ENTRY_POINTS(NAME) STUB_ENTRY_POINTS, NULL};

// The families of functions that take no kernel's address. The driver's take only what a hooked one gave out.
// clang-format off
static const char *const harmless[] = {
    "cudaArray", "cudaChooseDevice", "cudaCreate", "cudaCtx", "cudaDestroy", "cudaDev", "cudaDriverGetVersion",
    "cudaEGL", "cudaEvent", "cudaExecutionCtx", "cudaExternalMemory", "cudaFree", "cudaGL", "cudaGetChannelDesc",
    "cudaGetDevice", "cudaGetDriverEntryPoint", "cudaGetError", "cudaGetLastError", "cudaGetMipmapped",
    "cudaGetSurface", "cudaGetSymbol", "cudaGetTexture", "cudaGraph", "cudaGreenCtx", "cudaHost", "cudaImport",
    "cudaInitDevice", "cudaIpc", "cudaKernelSetAttributeForDevice", "cudaLaunchHostFunc", "cudaLibrary", "cudaLogs",
    "cudaMalloc", "cudaMem", "cudaMipmapped", "cudaPeekAtLastError", "cudaPointerGetAttributes", "cudaProfiler",
    "cudaRuntimeGetVersion", "cudaSet", "cudaSignal", "cudaStream", "cudaThread", "cudaUserObject", "cudaWait",
    "__cudaInitModule", "__cudaPopCallConfiguration", "__cudaPushCallConfiguration", NULL};
// clang-format on

static bool is_unknown(const char *name) {
    // A later version of a hooked function may lie in a harmless family.
    if (str_starts_any(name, hooked)) return true;
    const char *rest = str_after(name + strspn(name, "_"), "cuda");
    return rest && *rest >= 'A' && *rest <= 'Z' && !str_starts_any(name, harmless);
}

// As dlsym would take it.
static bool has_hooked_name(const Elf *elf) {
    EACH(i, elf->sections) {
        const ElfSection *section = &elf->sections.items[i];
        for (const char *const *name = hooked; str_starts(section->name, ".rodata") && *name; name++)
            for (Bytes rest = section->content; (rest.data = bytes_find(rest, *name));) {
                rest =
                    bytes_from(section->content, (size_t)(rest.data - section->content.data) + strlen(*name));
                if (rest.size && !*rest.data) return true;
            }
    }
    return false;
}

CudaCalls cuda_calls_of(Arena *arena, const char *object) {
    CudaCalls calls = {0};
    Bytes file;
    Elf elf;
    if (!os_map_file(object, &file)) return (CudaCalls){.unknown = "functions that cannot be listed"};
    Arena scratch = {0};
    if (!elf_read(&scratch, file, object, &elf, &(Error){.arena = &scratch})) {
        calls.unknown = "functions that cannot be listed";
        elf = (Elf){0};
    }
    ElfSymbols symbols = elf_symbols(&scratch, &elf, SECTION_SYMTAB);
    EACH(i, symbols) {
        const char *name = symbols.items[i].name;
        if (!symbols.items[i].undefined) continue;
        if (str_in(name, hooked))
            calls.takes_kernels = true;
        else if (is_unknown(name) || (str_in(name, LIST("dlsym", "dlvsym")) && has_hooked_name(&elf)))
            calls.unknown = str_copy(arena, name);
        else if (str_starts(name, "cuda") && strstr(name, "Symbol"))
            calls.by_symbol = str_copy(arena, name);
    }
    arena_clear(&scratch);
    os_unmap_file(file);
    return calls;
}

const char *hook_link_flag(Arena *arena) {
    Buf flag = {.arena = arena};
    buf_add_str(&flag, "-Wl");
    for (const char *const *name = hooked; *name; name++) buf_format(&flag, ",--wrap=%s", *name);
    return buf_str(&flag);
}
