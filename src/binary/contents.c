#include "binary/contents.h"

#include "base/pack.h"
#include "binary/bytes.h"
#include "binary/kernel_file.h"
#include "binary/pe.h"
#include "binary/recipe.h"
#include "os/files.h"

#include <stdlib.h>

// Names may overlap in a file, so that a small one could otherwise claim any amount of them.
enum { MOST_NAME_BYTES = 256 << 20 };

typedef struct {
    Arena *arena, *scratch;
    Bytes file;
    bool mapped, only_dll;
    Strs *exports; // to fill, or NULL
    const char *what;
    Contents *contents;
    size_t name_bytes;
    Error *error;
} Reader;

static const char *keep(Reader *self, const char *name) {
    if (!name) return NULL;
    if (self->name_bytes <= MOST_NAME_BYTES) self->name_bytes += strlen(name);
    return self->name_bytes <= MOST_NAME_BYTES ? str_copy(self->arena, name) : "";
}

static void keep_all(Reader *self, Strs *list, Strs names) {
    EACH(i, names) strs_add(self->arena, list, keep(self, names.items[i]));
}

// Older cubins have it in their header, and newer ones in a note.
static int release_of_cubin(Reader *self, const FatbinImage *image) {
    enum { LARGEST_TO_UNPACK = 8 << 20 };
    Bytes cubin;
    if (image->unpacked_size > LARGEST_TO_UNPACK ||
        !fatbin_unpack(self->scratch, image, self->what, &cubin, &(Error){.arena = self->scratch}))
        return 0;
    const char *marker = "compilation tools, release ", *found = bytes_find(cubin, marker);
    Bytes text = bytes_part(cubin, found ? (size_t)(found - cubin.data) + strlen(marker) : cubin.size, 4);
    if (text.size && is_digit(text.data[0]) && is_digit(text.data[1]) && is_digit(text.data[3]))
        return (text.data[0] - '0') * 100 + (text.data[1] - '0') * 10 + (text.data[3] - '0');
    uint64_t version = bytes_number(cubin, 20, 4);
    return version >= 90 && version < 130 ? (int)version : 0;
}

static bool read_device_code(Reader *self, Bytes section) {
    enum { CUBINS_TO_TRY = 4 };
    Contents *contents = self->contents;
    for (size_t container = 0, tried = 0; section.size; container++) {
        size_t first = contents->images.count;
        Bytes before = section;
        if (!fatbin_read_next(self->arena, &section, container, self->what, &contents->images, self->error))
            return false;
        for (size_t i = first; i < contents->images.count; i++) {
            FatbinImage *image = &contents->images.items[i];
            if (!contents->cuda && image->kind == FATBIN_PTX) contents->cuda = image->ptx_cuda;
            if (!contents->cuda && image->kind == FATBIN_CUBIN && tried++ < CUBINS_TO_TRY)
                contents->cuda = release_of_cubin(self, image);
            image->stored = (Bytes){"", 0};
        }
        // Reading a header brings in its neighbours, which adds up to most of a large library.
        if (self->mapped) os_forget_mapped((Bytes){before.data, before.size - section.size});
    }
    return true;
}

// Each counts as a container with the images that it can make.
static bool read_recipes(Reader *self, Bytes section) {
    Contents *contents = self->contents;
    size_t container = contents->images.count ? LAST(contents->images).container + 1 : 0;
    for (Unpacker in = {.rest = section}; in.rest.size; container++) {
        Recipe recipe;
        if (!recipe_read(self->scratch, unpack_bytes(&in), self->what, &recipe, self->error)) return false;
        contents->cuda = recipe.release;
        contents->lazy_kernels += recipe.kernels.count;
        if (recipe.kernels.count) contents->lazy_toolkit = keep(self, recipe.cuda);
        EACH(i, recipe.images) {
            const RecipeImage *image = &recipe.images.items[i];
            PUSH(self->arena, &contents->images,
                 (FatbinImage){container, image->ptxas.count ? FATBIN_CUBIN : FATBIN_PTX, image->arch,
                               image->suffix, .ptx_cuda = image->ptxas.count ? 0 : contents->cuda,
                               .stored = {"", 0}});
        }
    }
    return true;
}

const char *cxx_abi_name(CxxAbi abi) { return LIST(NULL, "pre-cxx11", "cxx11")[abi]; }

CxxAbi symbol_cxx_abi(const char *symbol) {
    if (!str_starts(symbol, "_Z")) return CXX_ABI_UNSEEN;
    if (strstr(symbol, "St7__cxx11") || strstr(symbol, "B5cxx11")) return CXX_ABI_11;
    for (char *at = (char *)symbol + 2; *at;) {
        if (at[0] == 'S' && at[1] == 's') return CXX_ABI_OLD;
        size_t length = is_digit(*at) ? strtoul(at, &at, 10) : 1; // an identifier follows its length
        at += strnlen(at, length);
    }
    return CXX_ABI_UNSEEN;
}

static void note_export(Reader *self, const char *name) {
    const char *module = str_after(name, "PyInit_");
    if (module) strs_add(self->arena, &self->contents->modules, keep(self, module));
}

static bool read_elf(Reader *self) {
    Contents *contents = self->contents;
    Elf elf;
    if (!elf_read(self->scratch, self->file, self->what, &elf, self->error)) return false;
    if ((elf.type != ELF_SHARED && elf.type != ELF_EXECUTABLE) || elf.machine == ELF_MACHINE_CUDA)
        return fail(self->error, ERR_BINARY_UNREADABLE, "%s is not a linked library or program", self->what);
    Dynamic dynamic = dynamic_read(self->scratch, &elf);
    contents->cpu = elf_cpu_name(&elf);
    contents->is_library = elf.type == ELF_SHARED && (dynamic.soname || !elf_section_named(&elf, ".interp"));
    contents->soname = keep(self, dynamic.soname);
    contents->run_path = keep(self, dynamic.run_path);
    keep_all(self, &contents->needed, dynamic.needed);
    EACH(i, dynamic.versions_needed) {
        VersionNeed need = dynamic.versions_needed.items[i];
        PUSH(self->arena, &contents->versions_needed,
             (VersionNeed){keep(self, need.library), keep(self, need.name)});
    }
    ElfSymbols symbols = elf_symbols(self->scratch, &elf, SECTION_DYNSYM);
    EACH(i, symbols) {
        const ElfSymbol *symbol = &symbols.items[i];
        if (symbol->section)
            note_export(self, symbol->name);
        else if (symbol->undefined && symbol->binding == SYMBOL_GLOBAL)
            strs_add(self->arena, &contents->imports, keep(self, symbol->name));
        // Code of the new ABI may have the old one's exception classes, but never the reverse.
        CxxAbi abi = contents->cxx_abi == CXX_ABI_11 ? CXX_ABI_11 : symbol_cxx_abi(symbol->name);
        if (abi) contents->cxx_abi = abi;
    }
    const ElfSection *device_code = elf_section_named(&elf, ".nv_fatbin");
    const ElfSection *recipes = elf_section_named(&elf, RECIPE_SECTION);
    return (!device_code || read_device_code(self, device_code->content)) &&
           (!recipes || read_recipes(self, recipes->content));
}

static bool read_pe(Reader *self) {
    Pe pe;
    if (!pe_read(self->scratch, self->file, self->what, &pe, self->error)) return false;
    *self->contents = (Contents){
        .for_windows = true, .is_library = pe.is_library, .cpu = pe.cpu, .needed_at_once = pe.needed_at_once};
    keep_all(self, &self->contents->needed, pe.needed);
    if (self->exports) keep_all(self, self->exports, pe.exports);
    if (self->only_dll) return true;
    keep_all(self, &self->contents->imports, pe.imports);
    keep_all(self, &self->contents->import_libraries, pe.import_libraries);
    EACH(i, pe.exports) note_export(self, pe.exports.items[i]);
    return read_device_code(self, pe.device_code);
}

static bool read_kernels(Reader *self) {
    KernelFile parts;
    *self->contents = (Contents){.only_kernels = true, .cpu = "any"};
    return kernel_file_read(self->file, self->what, &parts, self->error) &&
           read_device_code(self, parts.device_code);
}

static bool refuse_format(Reader *self) {
    uint64_t magic = bytes_number(self->file, 0, 4);
    return fail(self->error, ERR_BINARY_UNREADABLE, "%s %s", self->what,
                !self->file.size ? "is empty"
                : magic == 0xfeedfacf || magic == 0xbebafeca
                    ? "is for macOS, whose format cuweld does not read"
                    : "is not an ELF or PE binary");
}

static bool read_any(Reader self) {
    *self.contents = (Contents){0};
    self.scratch = arena_new();
    bool read = bytes_number(self.file, 0, 4) == 0x464c457f         ? read_elf(&self)
                : bytes_number(self.file, 0, 2) == ('M' | 'Z' << 8) ? read_pe(&self)
                : is_kernel_file(self.file)                         ? read_kernels(&self)
                                                                    : refuse_format(&self);
    arena_free(self.scratch);
    return read && (self.name_bytes <= MOST_NAME_BYTES ||
                    binary_damaged(self.error, self.what, "its names take more than 256 MiB"));
}

bool contents_of_bytes(Arena *arena, Bytes file, const char *what, Contents *contents, Error *error) {
    return read_any(
        (Reader){.arena = arena, .file = file, .what = what, .contents = contents, .error = error});
}

bool contents_of_file(Arena *arena, const char *path, const char *what, Contents *contents, Error *error) {
    Reader self = {.arena = arena, .mapped = true, .what = what, .contents = contents, .error = error};
    if (!os_is_file(path)) return fail(error, ERR_IO, "%s does not exist, or is not a file", what);
    if (!os_map_file(path, &self.file))
        return fail(error, ERR_IO, "cannot read %s: %s", what, os_last_error(arena));
    bool read = read_any(self);
    os_unmap_file(self.file);
    return read;
}

static bool read_dll(Arena *arena, const char *path, Contents *contents, Strs *exports) {
    Reader self = {.arena = arena,
                   .only_dll = true,
                   .exports = exports,
                   .what = path,
                   .contents = contents,
                   .error = &(Error){.arena = arena}};
    if (!os_map_file(path, &self.file)) return false;
    bool read = read_any(self) && contents->for_windows;
    os_unmap_file(self.file);
    return read;
}

bool contents_of_dll(Arena *arena, const char *path, Contents *contents) {
    return read_dll(arena, path, contents, NULL);
}

Strs dll_exports(Arena *arena, const char *path) {
    Strs exports = {0};
    read_dll(arena, path, &(Contents){0}, &exports);
    return exports;
}
