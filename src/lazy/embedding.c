#include "lazy/embedding.h"

#include "base/map.h"
#include "base/pack.h"
#include "lazy/chunked_text.h"
#include "lazy/hooks/protocol.h"

#include "hook_sources.h"

// Of the sections with one symbol, the linker keeps one.
static void begin_shared_section(Buf *out, const char *section, const char *symbol) {
    buf_format(out, ".pushsection %s, \"aG\", %%progbits, %s, comdat\n.weak %s\n.hidden %s\n", section,
               symbol, symbol, symbol);
}

static const char *as_statement(Arena *arena, Buf *assembly) {
    const char *escaped =
        str_replace(arena, str_replace(arena, buf_str(assembly), "\"", "\\\""), "\n", "\\n\"\n\"");
    return str_format(arena, "__asm__(\"%s\");\n", escaped);
}

Embedding embed_recipe(Arena *arena, Recipe recipe, const ChunkFile *texts, const char *symbol) {
    Buf code = {.arena = arena}, pieces = {.arena = arena}, written = {.arena = arena},
        sized = {.arena = arena};
    Map embedded = {0};
    RecipeText *listed = NEW_ARRAY(arena, RecipeText, recipe.texts.count);
    EACH(i, recipe.texts) {
        TextChunks chunks = {0};
        chunks_list(arena, texts[i].content, &chunks);
        listed[i].cicc = recipe.texts.items[i].cicc;
        EACH(j, chunks) {
            TextChunk chunk = chunks.items[j];
            const char *name = str_format(arena, "cuweld_text_%s", digest_hex(arena, chunk.digest));
            PUSH(arena, &listed[i].chunks, chunk.digest);
            if (!map_add(arena, &embedded, name)) continue;
            begin_shared_section(&code, ".cuweld_text", name);
            buf_format(&code, "%s: .incbin \"%s\", %td, %zu\n.popsection\n", name, texts[i].name,
                       chunk.stored.data - texts[i].content.data, chunk.stored.size);
            buf_format(&pieces, ".quad %s - ., %zu\n", name, chunk.stored.size);
        }
    }
    recipe.texts.items = listed;
    recipe_write(&written, &recipe);
    pack_bytes(&sized, buf_bytes(&written));
    buf_add_str(&code, ".pushsection " RECIPE_SECTION ", \"a\", %progbits\n"
                       ".Lrecipe: .incbin \"" EMBEDDED_RECIPE_NAME "\"\n.popsection\n");
    buf_format(&code, ".pushsection .rodata\n.balign 8\n.globl %s\n.hidden %s\n%s: .long %d, %zu\n", symbol,
               symbol, symbol, LAZY_UNIT_MAGIC, embedded.count + 1);
    buf_format(&code, ".quad .Lrecipe - ., %zu\n%s.popsection\n", sized.size, buf_str(&pieces));
    return (Embedding){bytes_of(as_statement(arena, &code)), buf_bytes(&sized)};
}

const char *hooks_source(Arena *arena) {
    Buf program = {.arena = arena};
    begin_shared_section(&program, ".cuweld_program", PROGRAM_SYMBOL);
    buf_add_str(&program, ".balign 8\n" PROGRAM_SYMBOL ": .quad 1f - ., 2f - 1f\n"
                          "1: .incbin \"" EMBEDDED_PROGRAM_NAME "\"\n2:\n.popsection\n");
    const char *source =
        str_replace(arena, (const char *)hooks_c, "#include \"protocol.h\"", (const char *)protocol_h);
    source = str_replace(arena, source, "#include \"entry_points.h\"", (const char *)entry_points_h);
    (void)hook_sources;
    return str_format(arena, "%s%s", source, as_statement(arena, &program));
}
