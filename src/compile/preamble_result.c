#include "compile/preamble_result.h"

#include "base/pack.h"
#include "base/path.h"
#include "compile/unit_step.h"
#include "exec/step_key.h"
#include "source/line_markers.h"

#define SOURCE_ALIAS "<source>"

static const char *name_for_any_source(Arena *arena, const char *file, void *context) {
    const Step *step = context;
    if (str_ends(file, "/" PREAMBLE_NAME)) return SOURCE_ALIAS;
    return step->relocatable ? relocated_name(arena, step->context, file) : file;
}

static const char *name_for_this_source(Arena *arena, const char *file, void *context) {
    const UnitBuild *unit = context;
    if (str_equal(file, SOURCE_ALIAS)) return unit->unit->source;
    const char *below = path_below(file, ROOT_ALIAS);
    return below && unit->relocatable ? path_join(arena, unit->build->site.root, below) : file;
}

static void pack_headers(Buf *out, const Step *step, const HeaderState *state) {
    Strs pushed = {0};
    for (size_t i = 0; i < state->pushed.names.capacity; i++)
        if (state->pushed.names.slots[i].key) strs_add(out->arena, &pushed, state->pushed.names.slots[i].key);
    pack_strs(out, pushed);
    pack_strs(out, state->once_names);
    pack_bytes(out, state->conditions);
    pack_number(out, state->once.count);
    EACH(i, state->once) {
        const OnceHeader *header = &state->once.items[i];
        pack_str(out, name_for_any_source(out->arena, header->file, (void *)step));
        // The result outlasts an edit to the comments in the user's headers.
        pack_number(out, site_is_installed(step->site, header->file) ? header->size : 0);
        pack_number(out, header->is_certain);
    }
}

static void unpack_headers(Arena *arena, const Step *step, Unpacker *in, HeaderState *state) {
    Strs pushed = unpack_strs(arena, in);
    EACH(i, pushed) map_add(arena, &state->pushed.names, pushed.items[i]);
    state->once_names = unpack_strs(arena, in);
    state->conditions = unpack_bytes(in);
    for (uint64_t count = unpack_number(in); count && !in->failed; count--) {
        const char *file = unpack_str(in);
        uint64_t size = unpack_number(in);
        bool is_certain = unpack_number(in);
        if (file)
            PUSH(arena, &state->once,
                 (OnceHeader){name_for_this_source(arena, file, step->context), size, is_certain});
    }
    state->can_resume = true;
}

Bytes preamble_result_pack(Arena *arena, const Step *step, PreambleResult result) {
    Buf out = {.arena = arena};
    Bytes text = rename_marked_files(arena, result.macros.text, name_for_any_source, (void *)step);
    if (bytes_find(text, PREAMBLE_NAME) || bytes_find(text, UNKNOWN_WORD)) return buf_bytes(&out);
    const char *messages =
        str_replace(arena, result.messages, step_path(arena, step, PREAMBLE_NAME), PREAMBLE_NAME);
    pack_digest(&out, result.digest);
    pack_number(&out, result.counter);
    pack_number(&out, result.continues);
    pack_str(&out, alias_root(arena, step->site, messages));
    pack_strs(&out, result.macros.unknown);
    pack_strs(&out, result.macros.bound);
    pack_bytes(&out, result.macros.directives);
    pack_bytes(&out, text);
    pack_number(&out, result.headers.can_resume);
    if (result.headers.can_resume) pack_headers(&out, step, &result.headers);
    return buf_bytes(&out);
}

bool preamble_result_unpack(Arena *arena, const Step *step, Bytes packed, bool with_headers,
                            PreambleResult *result) {
    Unpacker in = {.rest = packed};
    *result = (PreambleResult){.digest = unpack_digest(&in)};
    result->counter = unpack_number(&in);
    result->continues = unpack_number(&in);
    result->messages = unpack_str(&in);
    result->macros.unknown = unpack_strs(arena, &in);
    result->macros.bound = unpack_strs(arena, &in);
    result->macros.directives = unpack_bytes(&in);
    result->macros.text = unpack_bytes(&in);
    if (unpack_number(&in) && with_headers) unpack_headers(arena, step, &in, &result->headers);
    return !in.failed;
}

static void add_text(Buf *out, const Step *step, Bytes text) {
    add_with_renamed_files(out, text, name_for_this_source, step->context);
}

static const char *find_last(Bytes text, const char *needle) {
    const char *last = NULL, *end = text.data + text.size;
    for (const char *at; (at = bytes_find(text, needle)); text = (Bytes){at + 1, (size_t)(end - at - 1)})
        last = at;
    return last;
}

static void add_opener_marker(Buf *out, const char *source, const IncludingFile *opener, uint32_t line,
                              const char *flag) {
    Arena *arena = out->arena;
    add_line_marker(out, line,
                    opener->file ? str_format(arena, "%s/%s", path_parent(arena, source), opener->file)
                                 : source);
    out->size--;
    buf_format(out, "%s\n", flag);
}

// That #include was preprocessed as line 1 of a file of its own.
static void add_first_text(Buf *out, const Step *step, Bytes text, const FirstInclude *first) {
    const char *entered = find_last(text, "\n# 1 \"" SOURCE_ALIAS "\"\n"),
               *left = find_last(text, "\n# 2 \"" SOURCE_ALIAS "\" 2\n");
    if (!entered || !left) { // a forced include had it already
        add_text(out, step, text);
        return;
    }
    entered = strchr(entered + 1, '\n') + 1;
    add_text(out, step, (Bytes){text.data, (size_t)(entered - text.data)});
    const IncludingFile *openers = first->openers.items;
    EACH(i, first->openers) {
        if (i) add_opener_marker(out, step->source, &openers[i], 1, " 1");
        add_opener_marker(out, step->source, &openers[i], openers[i].line, "");
    }
    add_text(out, step, (Bytes){entered, (size_t)(left + 1 - entered)});
    for (size_t i = first->openers.count; i--;)
        add_opener_marker(out, step->source, &openers[i], openers[i].line + 1, " 2");
}

const char *preamble_results_join(Buf *out, const Step *step, const Preamble *preamble,
                                  const PreambleResult *first, const PreambleResult *last) {
    Arena *arena = out->arena;
    const char *messages = last->messages;
    if (preamble->is_first_alone) first = last;
    if (preamble->is_first_alone || last->continues) {
        add_first_text(out, step, first->macros.text, &preamble->first);
        messages = str_replace(arena, first->messages, PREAMBLE_NAME ":1",
                               str_format(arena, PREAMBLE_NAME ":%u", preamble->first.openers.items[0].line));
    }
    if (!preamble->is_first_alone) add_text(out, step, last->macros.text);
    return str_copy(arena, str_replace(arena, messages, PREAMBLE_NAME, step->source));
}
