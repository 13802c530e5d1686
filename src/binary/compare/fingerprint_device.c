#include "binary/compare/fingerprint.h"

#include "base/map.h"
#include "binary/bytes.h"
#include "binary/compare/stable_names.h"
#include "binary/fatbin.h"

#include <stdlib.h>

typedef struct {
    Arena *arena, *scratch;
    Fingerprint *fingerprint;
    const char *arch;
    Elf elf;
    ElfSymbols symbols;
    Map sections;     // by name
    Map ptx_literals; // by name: how many came before each, as text
} Image;

static const ElfSection *section_of(const Image *image, const char *prefix, const char *function) {
    return map_get(&image->sections, str_format(image->scratch, "%s%s", prefix, function));
}

// Launch bounds, parameter layout and cluster shape. The other attributes hold symbol numbers, or follow
// from the code.
static void hash_attributes(Hasher *hasher, Bytes info) {
    enum { FORMAT_SIZED = 4, MAX_THREADS = 0x05, REQUIRED_THREADS = 0x10, PARAMETER = 0x17 };
    enum { CLUSTER_SHAPE = 0x3d, LARGEST_CLUSTER = 0x3f };
    while (info.size >= 4) {
        uint64_t attribute = bytes_number(info, 1, 1), size = 4;
        if (bytes_number(info, 0, 1) == FORMAT_SIZED) size += bytes_number(info, 2, 2);
        if (attribute == MAX_THREADS || attribute == REQUIRED_THREADS || attribute == PARAMETER ||
            (attribute >= CLUSTER_SHAPE && attribute <= LARGEST_CLUSTER))
            hash_field(hasher, "attribute", bytes_part(info, 0, size));
        info = bytes_from(info, size);
    }
}

static bool is_literal(const char *name) { return strstr(name, "$str") || strstr(name, "__unnamed_"); }

static void describe_literal(Meaning *meaning, const char *name, Bytes content) {
    const char *text = bytes_string(content, 0);
    if (text)
        meaning_add_literal(meaning, (Literal){.text = text, .is_signature = strstr(name, "__unnamed_")});
    hash_field(&meaning->hasher, "rest", bytes_from(content, text ? strlen(text) + 1 : 0));
}

// They have only numbers for names, so all share one key.
static void add_literal(Image *image, Meaning *meaning, const char *name, Bytes content) {
    describe_literal(meaning, name, content);
    fingerprint_add(image->fingerprint, PART_DEVICE_DATA, "string literals", image->arch, meaning)->if_alone =
        MATCH_NONE;
}

static ElfRelocations relocations_of(const Image *image, const char *section_name) {
    ElfRelocations all = {0}, valid = {0};
    elf_add_relocations(image->scratch, section_of(image, ".rela", section_name), &all);
    elf_add_relocations(image->scratch, section_of(image, ".rel", section_name), &all);
    EACH(i, all) {
        if (all.items[i].symbol < image->symbols.count) PUSH(image->scratch, &valid, all.items[i]);
    }
    return valid;
}

// Of those that apply to `size` bytes from `start`.
static void describe_relocations(const Image *image, Meaning *meaning, ElfRelocations relocations,
                                 uint64_t start, uint64_t size) {
    EACH(i, relocations) {
        ElfRelocation relocation = relocations.items[i];
        if (relocation.offset - start >= size) continue;
        const ElfSymbol *symbol = &image->symbols.items[relocation.symbol];
        hash_number(&meaning->hasher, "at", relocation.offset - start);
        hash_number(&meaning->hasher, "addend", relocation.addend);
        hash_str(&meaning->hasher, "symbol", stable_symbol(image->scratch, symbol->name));
        if (is_literal(symbol->name)) describe_literal(meaning, symbol->name, elf_symbol_content(symbol));
    }
}

static void describe_section(const Image *image, Meaning *meaning, const ElfSection *section) {
    hash_field(&meaning->hasher, "content", section->content);
    describe_relocations(image, meaning, relocations_of(image, section->name), 0, section->size);
}

static void add_function(Image *image, const ElfSection *code, const char *name) {
    Meaning meaning = meaning_begin(image->arena);
    describe_section(image, &meaning, code);
    const ElfSection *section;
    if ((section = section_of(image, ".nv.shared.", name)))
        hash_number(&meaning.hasher, "shared", section->size);
    if ((section = section_of(image, ".nv.constant2.", name))) describe_section(image, &meaning, section);
    if ((section = section_of(image, ".nv.info.", name))) hash_attributes(&meaning.hasher, section->content);
    fingerprint_add(image->fingerprint, PART_KERNEL, name, image->arch, &meaning);
}

// Machine code knows a variable only by a place: a constant's in its bank, and any other's in a table of
// addresses. So the same code means something else if that place changes.
static void add_variables(Image *image, const char *section_name) {
    uint64_t *slots = NEW_ARRAY(image->scratch, uint64_t, image->symbols.count + 1);
    ElfRelocations table = relocations_of(image, ".nv.constant4"),
                   pointers = relocations_of(image, section_name);
    EACH(i, table) slots[table.items[i].symbol] = table.items[i].offset + 1;
    EACH(i, image->symbols) {
        const ElfSymbol *symbol = &image->symbols.items[i];
        if (!symbol->section || !symbol->size || !str_equal(symbol->section->name, section_name)) continue;
        Meaning meaning = meaning_begin(image->arena);
        Bytes content = elf_symbol_content(symbol);
        bool is_tag = symbol->size == 1 && !content.size; // an object of an empty class
        if (!is_tag)
            hash_number(&meaning.hasher, "place",
                        strstr(section_name, "constant") ? symbol->value : slots[i]);
        if (is_literal(symbol->name)) {
            add_literal(image, &meaning, symbol->name, content);
            continue;
        }
        hash_number(&meaning.hasher, "size", symbol->size);
        hash_number(&meaning.hasher, "managed", symbol->other);
        hash_field(&meaning.hasher, "value", content);
        describe_relocations(image, &meaning, pointers, symbol->value, symbol->size);
        fingerprint_add(image->fingerprint, PART_DEVICE_DATA, symbol->name, image->arch, &meaning);
    }
}

static bool add_cubin(Image *image, Bytes content, const char *path, Error *error) {
    if (!elf_read(image->scratch, content, str_format(image->scratch, "a cubin in %s", path), &image->elf,
                  error))
        return false;
    image->symbols = elf_symbols(image->scratch, &image->elf, SECTION_SYMTAB);
    EACH(i, image->elf.sections)
        map_put(image->scratch, &image->sections, image->elf.sections.items[i].name,
                &image->elf.sections.items[i]);
    EACH(i, image->elf.sections) {
        const char *name = str_after(image->elf.sections.items[i].name, ".text.");
        if (name) add_function(image, &image->elf.sections.items[i], name);
    }
    for (const char *const *name = LIST(".nv.global", ".nv.global.init", ".nv.constant3"); *name; name++)
        add_variables(image, *name);
    return true;
}

// Labels and locals are numbered through the whole file, so they shift when an unused function goes.
static const char *stable_ptx_word(Arena *arena, const char *word) {
    for (const char *const *prefix = LIST("$L__BB", "__local_depot", "prototype_", "$L_brx_"); *prefix;
         prefix++) {
        const char *rest = str_after(word, *prefix);
        if (rest) return str_format(arena, "%s%s", *prefix, rest + strspn(rest, "0123456789"));
    }
    return *word == '_' || *word == '$' ? stable_symbol(arena, word) : word;
}

// The bytes in `NAME[3] = {104, 105};`, which leaves out the zeros at the end.
static Bytes ptx_bytes(Arena *arena, const char *line) {
    Buf bytes = {.arena = arena};
    Strs numbers = str_split(arena, line + strcspn(line, "="), "={}, ;");
    EACH(i, numbers) buf_add_char(&bytes, (char)strtol(numbers.items[i], NULL, 10));
    while (bytes.size && !bytes.data[bytes.size - 1]) bytes.size--;
    buf_add_char(&bytes, 0);
    return buf_bytes(&bytes);
}

static void describe_ptx_line(const Image *image, Meaning *meaning, const char *line) {
    Arena *arena = image->scratch;
    if (str_starts_any(line, LIST(".loc\t", ".loc ", "$L__tmp", "$L__func_"))) return;
    for (const char *at = line; *at;) {
        size_t size = 0;
        while (is_word_char(at[size]) || at[size] == '$') size++;
        const char *word = size ? str_slice(arena, at, size) : NULL,
                   *literal = word ? map_get(&image->ptx_literals, word) : NULL;
        if (word)
            hash_str(&meaning->hasher, literal ? "literal" : "",
                     literal ? literal : stable_ptx_word(arena, word));
        else
            hash_raw(&meaning->hasher, at, 1);
        at += size ? size : 1;
    }
}

// The last name before the parameters, in `.entry NAME(`, `.func (RESULT) NAME(` or `.global TYPE NAME[`.
static const char *ptx_name(Arena *arena, const char *line) {
    Strs words = str_split(arena, str_slice(arena, line, strcspn(line, "=")), " \t();");
    const char *last = words.count ? LAST(words) : "";
    return str_slice(arena, last, strcspn(last, "["));
}

static bool declares_ptx_variable(const char *line) {
    return line[0] == '.' && str_ends(line, ";") &&
           (strstr(line, ".global ") || strstr(line, ".const ") || strstr(line, ".shared "));
}

static void add_ptx_variable(Image *image, const char *line) {
    const char *name = ptx_name(image->scratch, line);
    Meaning meaning = meaning_begin(image->arena);
    if (!is_literal(name)) {
        describe_ptx_line(image, &meaning, line);
        fingerprint_add(image->fingerprint, PART_DEVICE_DATA, name, image->arch, &meaning);
        return;
    }
    const char *place = str_format(image->scratch, "%zu", image->ptx_literals.count);
    map_put(image->scratch, &image->ptx_literals, name, (void *)place);
    hash_str(&meaning.hasher, "place", place);
    add_literal(image, &meaning, name, ptx_bytes(image->scratch, line));
}

static void add_ptx(Image *image, Bytes content) {
    Arena *scratch = image->scratch;
    Strs lines = str_split(scratch, str_slice(scratch, content.data, content.size), "\n");
    const char *function = NULL;
    int depth = 0; // a fatbin's PTX has no indentation to go by
    Meaning meaning = meaning_begin(image->arena);
    EACH(i, lines) {
        const char *line = lines.items[i], *comment = strstr(line, "//");
        line = str_trim(scratch, comment ? str_slice(scratch, line, (size_t)(comment - line)) : line);
        if (line[0] == '.' && (strstr(line, ".entry ") || strstr(line, ".func "))) {
            function = ptx_name(scratch, line);
            meaning = meaning_begin(image->arena);
        } else if (!function && declares_ptx_variable(line)) {
            add_ptx_variable(image, line);
        }
        if (!function) continue;
        describe_ptx_line(image, &meaning, line);
        for (const char *at = line; *at; at++) depth += (*at == '{') - (*at == '}');
        if (depth) continue;
        if (line[0] == '}') fingerprint_add(image->fingerprint, PART_KERNEL, function, image->arch, &meaning);
        if (line[0] == '}' || line[0] == ';') function = NULL;
    }
}

// Such PTX is what the cubin was made from, so it has nothing to add.
static bool has_cubin(FatbinImages images, size_t index) {
    const FatbinImage *ptx = &images.items[index];
    while (index && images.items[index - 1].container == ptx->container) index--;
    for (; index < images.count && images.items[index].container == ptx->container; index++) {
        if (images.items[index].kind == FATBIN_CUBIN && images.items[index].arch == ptx->arch) return true;
    }
    return false;
}

bool fingerprint_device_code(Arena *arena, const Elf *elf, const char *path, Fingerprint *fingerprint,
                             Error *error) {
    const ElfSection *section = elf_section_named(elf, ".nv_fatbin");
    FatbinImages images = {0};
    if (section && !fatbin_read(arena, section->content, path, &images, error)) return false;
    EACH(i, images) {
        const FatbinImage *stored = &images.items[i];
        bool is_ptx = stored->kind == FATBIN_PTX;
        if (!is_ptx && stored->kind != FATBIN_CUBIN) {
            strs_add_new(arena, &fingerprint->gaps,
                         str_format(arena, "%s holds device code that is neither cubin nor PTX", path));
            continue;
        }
        if (is_ptx && has_cubin(images, i)) continue;
        Image image = {.arena = arena, .scratch = arena_new(), .fingerprint = fingerprint};
        image.arch = str_format(arena, "%s_%d%s", is_ptx ? "compute" : "sm", stored->arch,
                                (char[]){stored->suffix, 0});
        Bytes content;
        bool read = fatbin_unpack(image.scratch, stored, path, &content, error) &&
                    (is_ptx || add_cubin(&image, content, path, error));
        if (read && is_ptx) add_ptx(&image, content);
        arena_free(image.scratch);
        if (!read) return false;
    }
    return true;
}
