#include "binary/compare/fingerprint.h"

#include "binary/compare/sorted.h"
#include "binary/compare/stable_names.h"
#include "os/files.h"

Part *fingerprint_add(Fingerprint *fingerprint, PartKind kind, const char *symbol, const char *arch,
                      Meaning *meaning) {
    Arena *arena = meaning->arena;
    const char *key = stable_symbol(arena, symbol);
    // Headers leave helpers and constants behind that nothing uses, and narrowing leaves fewer. One that is
    // in use cannot be missing unnoticed, since whatever refers to it would differ.
    bool may_be_unused = kind == PART_FUNCTION || kind == PART_DATA || kind == PART_DEVICE_DATA;
    PUSH(arena, &fingerprint->parts,
         (Part){.kind = kind,
                .key = arch ? str_format(arena, "%s %s", key, arch) : key,
                .symbol = str_copy(arena, symbol),
                .arch = arch,
                .digest = hash_end(&meaning->hasher),
                .literals = meaning->literals,
                .if_alone = may_be_unused ? MATCH_EXACT : MATCH_NONE,
                .if_changed = MATCH_NONE});
    return &LAST(fingerprint->parts);
}

int part_order(const Part *a, const Part *b) {
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->key, b->key);
}

static int order_parts(const void *first, const void *second) {
    const Part *a = first, *b = second;
    int order = part_order(a, b);
    return order ? order : memcmp(a->digest.bytes, b->digest.bytes, DIGEST_SIZE);
}

// The build id covers the symbol table, which is not loaded.
static Digest image_digest(const Elf *elf) {
    Hasher hasher = hash_begin();
    EACH(i, elf->sections) {
        const ElfSection *section = &elf->sections.items[i];
        if (!(section->flags & SECTION_LOADED) || str_equal(section->name, ".note.gnu.build-id")) continue;
        hash_raw(&hasher, (uint64_t[]){section->address, section->size, section->alignment},
                 3 * sizeof(uint64_t));
        hash_field(&hasher, section->name, section->content);
    }
    return hash_end(&hasher);
}

bool fingerprint_file(Arena *arena, const char *path, Fingerprint *fingerprint, Error *error) {
    Bytes file;
    if (!os_is_file(path)) return fail(error, ERR_IO, "%s does not exist, or is not a file", path);
    if (!os_map_file(path, &file))
        return fail(error, ERR_IO, "cannot read %s: %s", path, os_last_error(arena));
    *fingerprint = (Fingerprint){0};
    Elf elf;
    bool read = elf_read(arena, file, path, &elf, error);
    if (read && (elf.type == ELF_RELOCATABLE || elf.machine == ELF_MACHINE_CUDA))
        read = fail(error, ERR_UNSUPPORTED, "%s is not a linked library or program", path);
    read = read && fingerprint_device_code(arena, &elf, path, fingerprint, error);
    if (read) fingerprint_host_code(arena, &elf, path, fingerprint);
    if (read) fingerprint->image = image_digest(&elf);
    os_unmap_file(file);
    SORT(fingerprint->parts, order_parts);
    return read;
}
