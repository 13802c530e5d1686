#include "runtime/kernel_code.h"

#include "base/path.h"
#include "binary/elf.h"
#include "binary/fatbin.h"
#include "host/folders.h"
#include "host/tools.h"
#include "os/files.h"
#include "plan/binary_name.h"
#include "toolchain/find/search.h"

enum { STATIC_SHARED_BYTES = 1, LOCAL_BYTES = 3, REGISTERS = 4 };

// Choosing

static bool defines_kernel(Arena *arena, const DeviceCode *code, const char *name) {
    return code->arch.cubin ? cubin_find_kernel(arena, code->content, name, &(KernelResources){0})
                            : bytes_find(code->content, str_format(arena, ".entry %s(", name)) != NULL;
}

static bool read_library(Arena *arena, const char *path, const char *name, DeviceCodes *codes, Error *error) {
    Bytes file;
    Elf elf;
    FatbinImages images = {0};
    if (!os_read_file(arena, path, &file))
        return fail(error, ERR_IO, "cannot read %s: %s", path, os_last_error(arena));
    if (!elf_read(arena, file, path, &elf, error)) return false;
    const ElfSection *section = elf_section_named(&elf, ".nv_fatbin");
    if (section && !fatbin_read(arena, section->content, path, &images, error)) return false;
    EACH(i, images) {
        const FatbinImage *image = &images.items[i];
        DeviceCode code = {
            .arch = {image->arch, image->suffix, image->kind == FATBIN_CUBIN, image->kind == FATBIN_PTX}};
        if (!code.arch.cubin && !code.arch.ptx) continue;
        if (!fatbin_unpack(arena, image, path, &code.content, error)) return false;
        if (defines_kernel(arena, &code, name)) PUSH(arena, codes, code);
    }
    return true;
}

// 0 without a GPU.
static int capability_or_none(Arena *arena, int number) {
    void *previous;
    const Device *device = gpu_enter(number, &previous, &(Error){.arena = arena});
    if (device) gpu_leave(device, previous);
    return device ? device->capability : 0;
}

// As the driver chooses: any cubin before PTX, and then the nearest architecture.
static int rank(Arch arch, int gpu) {
    enum { CUBIN = 1 << 20 };
    if (gpu && !arch_cubin_runs_on(arch, gpu) && !arch_ptx_runs_on(arch, gpu)) return 0;
    return (arch.cubin ? CUBIN : 0) + 2 * arch.number + (arch.suffix != 0);
}

static Bytes ptx_behind(Arena *arena, DeviceCodes codes, const DeviceCode *code) {
    if (code->ptx.size) return code->ptx;
    EACH(i, codes) {
        Arch arch = codes.items[i].arch;
        if (arch.ptx && arch.number == code->arch.number && arch.suffix == code->arch.suffix)
            return codes.items[i].content;
    }
    return cubin_debug_ptx(arena, code->content);
}

static bool choose_code(Arena *arena, const LoadedSymbol *kernel, int number, DeviceCode *chosen,
                        Error *error) {
    const Program *program = &kernel->part->program;
    const char *name = kernel->entry->name;
    if (program->sources->on_cpu) {
        fail(error, ERR_UNSUPPORTED, "%s was built for the CPU, and has no device code", name);
        return error_hint(error, "load it with device=\"gpu\", which needs no GPU");
    }
    DeviceCodes codes = program->library ? (DeviceCodes){0} : program->codes[kernel->entry->source];
    if (program->library &&
        !read_library(arena, program->library, kernel_mangled_name(arena, kernel), &codes, error))
        return false;
    int gpu = capability_or_none(arena, number), best = 0;
    EACH(i, codes) {
        if (rank(codes.items[i].arch, gpu) <= best) continue;
        *chosen = codes.items[i];
        best = rank(chosen->arch, gpu);
    }
    if (best) chosen->ptx = ptx_behind(arena, codes, chosen);
    return best || fail(error, ERR_NO_KERNEL_IMAGE, "%s was built for %s, and has no code for %s", name,
                        strs_join(arena, program->archs, ", "),
                        gpu ? str_format(arena, "this GPU's sm_%d", gpu) : "any GPU");
}

static bool refuse_ptx_alone(const LoadedSymbol *kernel, Error *error) {
    fail(error, ERR_UNSUPPORTED, "%s has only PTX here, from which a GPU's driver makes the machine code",
         kernel->entry->name);
    return error_hint(error, "name the GPU's own architecture in `arch`");
}

// Resources

static bool ask_driver(LoadedSymbol *kernel, KernelResources *resources, Error *error) {
    void *previous;
    const Device *device = gpu_enter(NO_GPU, &previous, error);
    if (!device) return refuse_ptx_alone(kernel, error);
    Placement *placement = symbol_place(kernel, device, error);
    int registers = 0, shared = 0, local = 0;
    if (placement) {
        cuda.function_attribute(&registers, REGISTERS, placement->handle);
        cuda.function_attribute(&shared, STATIC_SHARED_BYTES, placement->handle);
        cuda.function_attribute(&local, LOCAL_BYTES, placement->handle);
    }
    *resources = (KernelResources){(size_t)registers, (size_t)shared, (size_t)local, 0};
    gpu_leave(device, previous);
    return placement;
}

static bool read_resources(Arena *arena, const LoadedSymbol *kernel, Bytes cubin, KernelResources *resources,
                           Error *error) {
    return cubin_find_kernel(arena, cubin, kernel_mangled_name(arena, kernel), resources) ||
           fail(error, ERR_BINARY_UNREADABLE, "the cubin of %s does not describe it", kernel->entry->name);
}

bool kernel_resources(Arena *arena, LoadedSymbol *kernel, KernelResources *resources, Error *error) {
    DeviceCode code = {0};
    if (!choose_code(arena, kernel, NO_GPU, &code, error)) return false;
    return code.arch.cubin ? read_resources(arena, kernel, code.content, resources, error)
                           : ask_driver(kernel, resources, error);
}

// Text

static int count_braces(const char *line, bool *seen) {
    int open = 0;
    for (; *line && *line != '"' && !str_starts(line, "//"); line++) {
        open += (*line == '{') - (*line == '}');
        *seen |= *line == '{' || *line == ';';
    }
    return open;
}

static const char *without_others(Arena *arena, Bytes ptx, const char *name) {
    char *text = arena_alloc(arena, ptx.size + 1);
    for (size_t i = 0; i < ptx.size; i++) text[i] = (char)(ptx.data[i] ? ptx.data[i] : '\n');
    Strs lines = str_split(arena, text, "\n");
    const char *own = str_format(arena, ".entry %s(", name);
    Buf kept = {.arena = arena};
    for (size_t i = 0; i < lines.count;) {
        const char *line = lines.items[i];
        if (*line != '.' || !strstr(line, ".entry ") || strstr(line, own)) {
            if (!strstr(line, " cuweld_type_") && !strstr(line, " cuweld_absent_") &&
                !strstr(line, "// .globl") && !str_ends(line, " has been demoted"))
                buf_format(&kept, "%s\n", line);
            i++;
            continue;
        }
        bool has_begun = false;
        for (int open = 0; i < lines.count && (open || !has_begun); i++)
            open += count_braces(lines.items[i], &has_begun);
    }
    return buf_str(&kept);
}

const char *kernel_ptx(Arena *arena, const LoadedSymbol *kernel, Error *error) {
    DeviceCode code = {0};
    if (!choose_code(arena, kernel, NO_GPU, &code, error)) return NULL;
    if (code.ptx.size) return without_others(arena, code.ptx, kernel_mangled_name(arena, kernel));
    fail(error, ERR_UNSUPPORTED, "the build of %s keeps no PTX for %s", kernel->entry->name,
         arch_name(arena, code.arch));
    error_hint(error, "build it with lineinfo, or with +PTX after that architecture");
    return NULL;
}

// Triton, which comes with torch, has one too.
static Strs disassemblers(Arena *arena, const Machine *machine, Strs python_path) {
    Strs found = {0};
    Inventory inventory = {0};
    const char *name = program_file_name(arena, THIS_PLATFORM, "nvdisasm"),
               *on_path = find_tool(arena, machine, "nvdisasm");
    if (on_path) strs_add(arena, &found, on_path);
    search_all_toolkits(arena, machine, &inventory);
    EACH(i, inventory.toolkits) {
        const char *path = inventory.toolkits.items[i].path;
        strs_extend(
            arena, &found,
            paths_matching(
                arena, os_is_folder(path) ? path_join(arena, path, "bin") : path_parent(arena, path), name));
    }
    EACH(i, python_path) {
        for (const char *const *folder = LIST("nvidia/cu*/bin", "triton/backends/nvidia/bin"); *folder;
             folder++)
            strs_extend(arena, &found,
                        paths_matching(arena, python_path.items[i], path_join(arena, *folder, name)));
    }
    return found;
}

// One of an older release may not know the cubin, so each is tried.
static const char *disassemble(Arena *arena, const Machine *machine, Strs tools, const char *cubin,
                               size_t symbol, Error *error) {
    fail(error, ERR_TOOLKIT_INCOMPLETE, "only nvdisasm can show machine code, and none was found");
    EACH(i, tools) {
        Completed done = {0};
        if (probe_ask(arena, machine,
                      LIST(tools.items[i], "--print-code", "-fun", str_format(arena, "%zu", symbol), cubin),
                      &done))
            return done.out.data;
        fail(error, ERR_TOOL_FAILED, "%s failed: %s", tools.items[i], first_error_line(arena, &done));
    }
    error_hint(error, "run `pip install nvidia-cuda-nvdisasm`");
    return NULL;
}

const char *kernel_sass(Arena *arena, const Machine *machine, const LoadedSymbol *kernel, int gpu,
                        Strs python_path, Error *error) {
    DeviceCode code = {0};
    KernelResources resources;
    if (!choose_code(arena, kernel, gpu, &code, error) ||
        (!code.arch.cubin && !refuse_ptx_alone(kernel, error)) ||
        !read_resources(arena, kernel, code.content, &resources, error))
        return NULL;
    const char *folder = cache_require_work_folder(arena, &machine->cache, error), *sass = NULL;
    if (!folder) return NULL;
    const char *path = path_join(arena, folder, "kernel.cubin");
    if (os_write_file(path, code.content))
        sass = disassemble(arena, machine, disassemblers(arena, machine, python_path), path, resources.symbol,
                           error);
    else
        fail(error, ERR_CACHE_UNUSABLE, "cannot write %s: %s", path, os_last_error(arena));
    os_remove_tree(arena, folder);
    return sass;
}
