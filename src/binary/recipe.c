#include "binary/recipe.h"

#include "base/pack.h"
#include "binary/bytes.h"

static void pack_digests(Buf *out, const Digest *digests, size_t count) {
    pack_bytes(out, (Bytes){(const char *)digests, count * sizeof *digests});
}

void recipe_write(Buf *out, const Recipe *recipe) {
    pack_number(out, RECIPE_VERSION);
    pack_str(out, recipe->unit);
    pack_str(out, recipe->module_id);
    pack_str(out, recipe->cuda);
    pack_number(out, (uint64_t)recipe->release);
    pack_strs(out, recipe->tools);
    pack_digests(out, recipe->tool_digests.items, recipe->tool_digests.count);
    pack_str(out, recipe->cwd);
    pack_strs(out, recipe->library_dirs);
    pack_strs(out, recipe->fatbinary);
    pack_number(out, recipe->texts.count);
    EACH(i, recipe->texts) {
        const RecipeText *text = &recipe->texts.items[i];
        pack_strs(out, text->cicc);
        pack_digests(out, text->chunks.items, text->chunks.count);
    }
    pack_number(out, recipe->images.count);
    EACH(i, recipe->images) {
        const RecipeImage *image = &recipe->images.items[i];
        pack_number(out, (uint64_t)image->arch);
        pack_number(out, (uint8_t)image->suffix);
        pack_number(out, image->text);
        pack_strs(out, image->ptxas);
        pack_str(out, image->flag);
    }
    pack_number(out, recipe->kernels.count);
    EACH(i, recipe->kernels) {
        pack_str(out, recipe->kernels.items[i].name);
        pack_number(out, recipe->kernels.items[i].selector);
    }
}

static Digest *unpack_digests(Unpacker *in, size_t *count) {
    Bytes all = unpack_bytes(in);
    *count = all.size / sizeof(Digest);
    return (Digest *)all.data;
}

static const char *unpack_text(Unpacker *in) {
    const char *text = unpack_str(in);
    in->failed |= !text;
    return text;
}

static Strs unpack_texts(Arena *arena, Unpacker *in) {
    Strs texts = unpack_strs(arena, in);
    EACH(i, texts) in->failed |= !texts.items[i];
    return texts;
}

static void read_lists(Arena *arena, Unpacker *in, Recipe *recipe) {
    for (uint64_t left = unpack_number(in); left && !in->failed; left--) {
        RecipeText text = {.cicc = unpack_texts(arena, in)};
        text.chunks.items = unpack_digests(in, &text.chunks.count);
        PUSH(arena, &recipe->texts, text);
    }
    for (uint64_t left = unpack_number(in); left && !in->failed; left--) {
        RecipeImage image = {.arch = (uint16_t)unpack_number(in)};
        image.suffix = (char)unpack_number(in);
        image.text = (size_t)unpack_number(in);
        image.ptxas = unpack_texts(arena, in);
        image.flag = unpack_text(in);
        in->failed |= image.text >= recipe->texts.count;
        PUSH(arena, &recipe->images, image);
    }
    for (uint64_t left = unpack_number(in); left && !in->failed; left--) {
        RecipeKernel kernel = {.name = unpack_text(in)};
        kernel.selector = (uint32_t)unpack_number(in);
        PUSH(arena, &recipe->kernels, kernel);
    }
}

bool recipe_read(Arena *arena, Bytes bytes, const char *what, Recipe *recipe, Error *error) {
    Unpacker in = {.rest = bytes};
    uint64_t version = unpack_number(&in);
    if (version != RECIPE_VERSION && !in.failed)
        return fail(error, ERR_BINARY_UNREADABLE, "%s has lazy kernels in the format of another cuweld",
                    what);
    *recipe = (Recipe){.unit = unpack_text(&in)};
    recipe->module_id = unpack_text(&in);
    recipe->cuda = unpack_text(&in);
    recipe->release = (uint16_t)unpack_number(&in);
    recipe->tools = unpack_texts(arena, &in);
    recipe->tool_digests.items = unpack_digests(&in, &recipe->tool_digests.count);
    recipe->cwd = unpack_text(&in);
    recipe->library_dirs = unpack_texts(arena, &in);
    recipe->fatbinary = unpack_texts(arena, &in);
    read_lists(arena, &in, recipe);
    return (!in.failed && recipe->tools.count == recipe->tool_digests.count) ||
           binary_damaged(error, what, "a recipe for its lazy kernels cannot be read");
}
