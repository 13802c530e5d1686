#include "source/macro_state.h"

#include "source/line_markers.h"

bool add_pushed_macros(Arena *arena, Bytes header, PushedMacros *pushed) {
    bool pushes = false;
    for (const char *at; (at = bytes_find(header, "push_macro"));) {
        at += strlen("push_macro");
        header = (Bytes){at, (size_t)(header.data + header.size - at)};
        at += strspn(at, " \t");
        if (*at != '(') continue;
        at += strspn(at, "( \t\\");
        pushes = true;
        if (*at == '"')
            map_add(arena, &pushed->names, str_slice(arena, at + 1, strcspn(at + 1, "\"\\\n")));
        else
            pushed->any = true;
    }
    return pushes;
}

typedef struct {
    const char *name;
    Bytes definition;  // the whole line; empty while it is undefined
    const char *flags; // of the marker above it: gcc spares system headers' macros its warnings
    bool predefined, changed, was_defined;
} MacroHistory;

typedef struct {
    Arena *arena;
    Map by_name;
    VEC(MacroHistory *) macros;
    const char *flags;
    int depth; // of includes
    bool in_predefined;
} Reader;

const char *changed_macro(Arena *arena, const char *line) {
    const char *at = str_after(line, "#define ");
    if (!at) at = str_after(line, "#undef ");
    return at ? str_slice(arena, at, strcspn(at, " (\n")) : NULL;
}

static bool read_change(Reader *reader, Bytes line) {
    const char *name = changed_macro(reader->arena, line.data);
    if (!name) return false;
    bool defined = str_starts(line.data, "#define");
    MacroHistory *macro = map_get(&reader->by_name, name);
    if (!macro) {
        macro = NEW(reader->arena, MacroHistory);
        macro->name = name;
        map_put(reader->arena, &reader->by_name, name, macro);
        PUSH(reader->arena, &reader->macros, macro);
    }
    macro->definition = defined ? line : (Bytes){0};
    macro->flags = reader->flags;
    macro->was_defined |= defined;
    macro->predefined |= reader->in_predefined;
    macro->changed |= !reader->in_predefined;
    return true;
}

static bool is_bound(Bytes definition) {
    for (const char *const *word = LIST("pop_macro", "has_include", "__TIMESTAMP__");
         definition.size && *word; word++)
        if (bytes_find(definition, *word)) return true;
    return false;
}

static void write_directives(const Reader *reader, const PushedMacros *pushed, MacroState *state) {
    Buf out = {.arena = reader->arena};
    const char *flags = NULL;
    EACH(i, reader->macros) {
        const MacroHistory *macro = reader->macros.items[i];
        if (is_bound(macro->definition)) strs_add(reader->arena, &state->bound, macro->name);
        if (!macro->changed) continue;
        if (!str_equal(macro->flags, flags))
            buf_format(&out, "# 1 \"" MACROS_FILE "\"%s\n", flags = macro->flags);
        // Those such as __COUNTER__ are predefined without being printed.
        if (macro->predefined || !macro->definition.size) buf_format(&out, "#undef %s\n", macro->name);
        if (macro->definition.size) {
            // From an earlier run that this one went on from.
            if (bytes_find(macro->definition, UNKNOWN_WORD))
                strs_add(reader->arena, &state->unknown, macro->name);
            buf_add(&out, macro->definition.data, macro->definition.size);
            // The comment keeps a last backslash from joining the next line.
            buf_add_str(&out, macro->definition.data[macro->definition.size - 1] == '\\' ? "/**/\n" : "\n");
        } else if (macro->was_defined && (pushed->any || map_get(&pushed->names, macro->name))) {
            buf_format(&out, "#define %s " UNKNOWN_VALUE "\n", macro->name);
            strs_add(reader->arena, &state->unknown, macro->name);
        }
    }
    state->directives = buf_bytes(&out);
}

MacroState macro_state_read(Arena *arena, Bytes output, const PushedMacros *pushed) {
    Reader reader = {.arena = arena, .flags = ""};
    Buf text = {.arena = arena};
    buf_reserve(&text, output.size);
    const char *copied = output.data, *end = output.data + output.size;
    for (const char *line = output.data, *next; line < end; line = next + 1) {
        next = end_of_output_line(line, end);
        if (*line != '#') continue;
        LineMarker marker;
        if (read_line_marker(line, &marker)) {
            reader.flags = marker.system_flags;
            reader.depth += marker.enters - marker.leaves;
            // In a header, #line may give such a name too.
            reader.in_predefined = !reader.depth && marker.file.data[0] == '<';
        } else if (read_change(&reader, (Bytes){line, (size_t)(next - line)}) ||
                   str_starts_any(line, LIST("#include", "#import"))) {
            buf_add(&text, copied, (size_t)(line - copied));
            copied = next;
        }
    }
    buf_add(&text, copied, (size_t)(end - copied));
    MacroState state = {.text = buf_bytes(&text)};
    write_directives(&reader, pushed, &state);
    return state;
}

bool names_any_of(Arena *arena, const char *text, Strs macros) {
    Map wanted = {0};
    EACH(i, macros) map_add(arena, &wanted, macros.items[i]);
    for (const char *at = text; macros.count && *at;) {
        const char *start = at;
        while (is_word_char(*at)) at++;
        if (at == start)
            at++;
        else if (map_get(&wanted, str_slice(arena, start, (size_t)(at - start))))
            return true;
    }
    return false;
}
