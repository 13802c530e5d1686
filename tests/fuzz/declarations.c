// libFuzzer's entry for the readers of bare sources: macros, conditions and declarations.
#include "source/bare/declarations.h"
#include "os/files.h"
#include "source/preprocessor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena *arena = arena_new();
    const char *path = str_format(arena, "%s/input.cu", os_current_folder(arena));
    Expansion expansion;
    // An input must not name a file of this machine.
    Bytes text =
        bytes_of(str_replace(arena, str_slice(arena, (const char *)data, size), "include", "exclude"));
    if (os_write_file(path, text) && expand_source(arena, path, &(ExpandOptions){0}, &expansion)) {
        Declarations found = declarations_read(arena, expansion.words);
        Strs spellings = {0};
        EACH(i, found.offers) strs_add(arena, &spellings, found.offers.items[i].type_text);
        declarations_members(arena, &found, spellings);
    }
    arena_free(arena);
    return 0;
}
