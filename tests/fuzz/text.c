// libFuzzer's entry to the readers of text. The input's first byte chooses the reader.
#include "compile/dryrun.h"
#include "os/files.h"
#include "source/code_digest.h"
#include "source/depfile.h"
#include "source/inclusions.h"
#include "source/line_markers.h"
#include "source/lookups.h"
#include "source/narrow/narrow.h"
#include "source/preamble.h"
#include "source/scan.h"
#include "source/tokens.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Tokens follow each other within the text, so reading them always ends.
static void read_source(Arena *arena, Bytes text) {
    Tokens tokens = tokens_begin(arena, text);
    const char *end = tokens.start;
    for (ScanToken token; (token = tokens_next(&tokens)).kind != SCAN_END;) {
        if (token.kind == SCAN_LINE_END) continue;
        if (!token.text.size || token.text.data < end || tokens.at > tokens.end) abort();
        end = token.text.data + token.text.size;
    }
    if (tokens_source_offset(text, &tokens, end, &(SourceCursor){0}) > text.size) abort();
    code_digest(text);
    add_included_names(arena, text, &(Strs){0});
    add_probed_names(arena, text, &(Strs){0});
    // An input must not name a file of this machine.
    if (bytes_find(text, "\"/") || bytes_find(text, "</") || bytes_find(text, "..")) return;
    preamble_find(arena, text, os_current_folder(arena), &(Preamble){0});
    inclusions_read(arena, text);
    include_guard(arena, text);
    if (os_write_file("input.cu", text)) scan_source(arena, "input.cu", &(ScanOptions){0}, &(Scan){0});
}

static const char *same_name(Arena *arena, const char *file, void *context) {
    (void)context;
    return str_copy(arena, file);
}

static void read_preprocessed(Arena *arena, Bytes text) {
    // Every preprocessor opens with a plain marker.
    text = bytes_of(str_format(arena, "# 0 \"/a.cu\"\n%s", text.data));
    bool device = text.size % 2;
    NarrowOptions options = {.cwd = "/", .cuda = true, .device_only = device, .parts_binding_core = !device};
    const char *const *everything = LIST("*");
    PUSH(arena, &options.library_dirs, (LibraryDir){"/library", everything});
    narrow(arena, text, &options, &(Narrowed){0});
    rename_marked_files(arena, text, same_name, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    // Not from the arena, where reading past the end would go unseen.
    char *copy = calloc(size, 1);
    memcpy(copy, data + 1, size - 1);
    Bytes text = {copy, size - 1};
    Arena *arena = arena_new();
    switch (*data) {
    case 's': read_source(arena, text); break;
    case 'p': read_preprocessed(arena, text); break;
    case 'd': depfile_prerequisites(arena, copy); break;
    case 'n': dryrun_parse(arena, copy, (Strs){0}, &(Dryrun){0}); break;
    default: break;
    }
    arena_free(arena);
    free(copy);
    return 0;
}
