#include "driver/reload.h"

#include "base/map.h"
#include "base/path.h"
#include "binary/elf.h"
#include "os/files.h"

enum { BINDING_UNIQUE = 10, VISIBILITY_PROTECTED = 3 };
enum { ENTRY_SIZE = 24, ENTRY_INFO = 4, ENTRY_VISIBILITY = 5 };

static void add_unique_symbols(Arena *arena, const char *path, Map *names) {
    Bytes content;
    if (!os_map_file(path, &content)) return;
    Arena *scratch = arena_new();
    Elf elf;
    ElfSymbols symbols = elf_read(scratch, content, path, &elf, &(Error){.arena = scratch})
                             ? elf_symbols(scratch, &elf, SECTION_DYNSYM)
                             : (ElfSymbols){0};
    EACH(i, symbols) {
        const char *name = symbols.items[i].name;
        if (symbols.items[i].binding == BINDING_UNIQUE && !map_get(names, name))
            map_add(arena, names, str_copy(arena, name));
    }
    arena_free(scratch);
    os_unmap_file(content);
}

// By the outermost namespace of its mangled name. Such data may be one for the whole process.
static bool is_library_data(ElfSymbol symbol) {
    const char *name = str_after(symbol.name, "_Z");
    if (!name || symbol.type == SYMBOL_FUNCTION) return false;
    if (str_starts(name, "GV")) name += 2; // a guard variable goes with what it guards
    name += strspn(name, "Z");
    if (*name == 'N') name += 1 + strspn(name + 1, "KVROr");
    return str_starts_any(name, LIST("S", "9__gnu_cxx", "3c10", "2at", "5torch", "6caffe2"));
}

static void bind_to_itself(Arena *arena, Bytes content, Strs others) {
    Elf elf;
    if (!elf_read(arena, content, "", &elf, &(Error){.arena = arena})) return; // a DLL shares nothing
    Map shared = {0};
    EACH(i, others) add_unique_symbols(arena, others.items[i], &shared);
    char *table = NULL;
    EACH(i, elf.sections) {
        if (elf.sections.items[i].type == SECTION_DYNSYM) table = (char *)elf.sections.items[i].content.data;
    }
    ElfSymbols symbols = elf_symbols(arena, &elf, SECTION_DYNSYM);
    for (size_t i = 0; table && i < symbols.count; i++) {
        ElfSymbol symbol = symbols.items[i];
        if (!symbol.section || symbol.binding == SYMBOL_LOCAL || map_get(&shared, symbol.name) ||
            is_library_data(symbol))
            continue;
        char *entry = table + i * ENTRY_SIZE;
        if (symbol.binding == BINDING_UNIQUE) entry[ENTRY_INFO] = (char)(SYMBOL_GLOBAL << 4 | symbol.type);
        entry[ENTRY_VISIBILITY] |= VISIBILITY_PROTECTED;
    }
}

bool reload_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    ReloadJob *job = context;
    Bytes content;
    if (!os_read_file(arena, job->binary, &content))
        return fail(error, ERR_IO, "cannot read %s: %s", job->binary, os_last_error(arena));
    bind_to_itself(arena, content, job->others);
    Hasher hasher = cache_key("reload");
    hash_field(&hasher, "content", content);
    hash_number(&hasher, "serial", (uint64_t)job->serial);
    job->copy = cache_named_path(arena, &machine->cache, hash_end(&hasher), path_name(job->binary));
    // A file that is already right stays: a process that has loaded it knows it by its inode.
    Digest there;
    if (digest_of_file(job->copy, &there, &(uint64_t){0}) && digest_equal(there, digest_of(content))) {
        cache_mark_used(path_parent(arena, job->copy));
        return true;
    }
    return cache_put_named(arena, job->copy, content, true) ||
           fail(error, ERR_CACHE_UNUSABLE, "cannot write %s: %s", job->copy, os_last_error(arena));
}
