#include "source/header_state.h"

#include "base/path.h"
#include "os/files.h"
#include "os/system.h"
#include "source/inclusions.h"
#include "source/line_markers.h"
#include "source/tokens.h"

// As in `#pragma once`, `_Pragma("once")` and `MY_PRAGMA(once)`. NULL if there is none.
static const char *find_once(Bytes text) {
    for (const char *at, *from = text.data, *end = from + text.size;
         (at = bytes_find((Bytes){from, (size_t)(end - from)}, "once")); from = at + 1) {
        const char *before = at;
        while (before > text.data && strchr(" \t\r\n\\(\"/*", before[-1])) before--;
        const char *word = "pragma", *letter = word + strlen(word);
        while (letter > word && before > text.data && ascii_lower(before[-1]) == letter[-1])
            before--, letter--;
        if (letter == word) return at;
    }
    return NULL;
}

static bool has_once_at(Arena *arena, Bytes text, uint32_t line) {
    const char *at = line ? text.data : NULL;
    while (at && --line)
        if ((at = strchr(at, '\n'))) at++;
    if (!at) return false;
    Tokens tokens = tokens_begin(arena, bytes_of(str_slice(arena, at, strcspn(at, "\n"))));
    return tokens_next(&tokens).kind == SCAN_DIRECTIVE && scan_token_is(tokens_next(&tokens), "pragma") &&
           scan_token_is(tokens_next(&tokens), "once");
}

typedef struct {
    Arena *arena;
    HeaderState state;
    LibraryDirs libraries;
    Buf conditions;
} Reader;

static void add_conditions(Buf *out, Bytes text) {
    for (const char *at = text.data; (at = strchr(at, '#'));) {
        const char *start = ++at;
        if (!str_starts_any(at + strspn(at, " \t"), LIST("if", "elif", "\\", "/"))) continue;
        for (at += strcspn(at, "\\\r\n"); *at == '\\'; at += strcspn(at, "\\\r\n"))
            at += 1 + strspn(at + 1, " \t\r\n");
        buf_add(out, start, (size_t)(at - start));
    }
}

// `is_last` is for the header that the run was for.
static void read_header(Reader *self, const Inclusion *inclusion, const char *path, bool is_last) {
    HeaderState *state = &self->state;
    Arena scratch = {0};
    Bytes text = {"", 0};
    state->pushed.any |= !os_read_file(&scratch, path, &text);
    // A listed library pops what it pushes. Others may leave that to a later header.
    if (add_pushed_macros(self->arena, text, &state->pushed))
        state->can_resume &= is_library_header(&scratch, self->libraries, path);
    state->can_resume &= !bytes_find(text, "__INCLUDE_LEVEL__");
    add_conditions(&self->conditions, text);
    if (is_last || find_once(text)) {
        bool is_certain = has_once_at(&scratch, text, inclusion->first_gap);
        PUSH(self->arena, &state->once, (OnceHeader){inclusion->file, text.size, is_certain});
        if (is_certain && inclusion->name && !path_is_absolute(inclusion->name) &&
            !strpbrk(inclusion->name, " \t"))
            strs_add(self->arena, &state->once_names, inclusion->name);
    }
    arena_clear(&scratch);
}

HeaderState header_state_read(Arena *arena, Bytes output, const char *cwd, LibraryDirs libraries) {
    Reader self = {arena, .libraries = libraries, .conditions = {.arena = arena}};
    // A macro that holds the pragma hides it from the headers that use it.
    self.state.can_resume = !find_once(output) && !bytes_find(output, "\n#import");
    Inclusions inclusions = inclusions_read(arena, output);
    size_t last = 0; // of those that no header includes
    EACH(i, inclusions) {
        Bytes outer = inclusions.items[last].output;
        if (inclusions.items[i].output.data > outer.data + outer.size) last = i;
    }
    Map seen = {0};
    EACH(i, inclusions) {
        const Inclusion *inclusion = &inclusions.items[i];
        if (map_add(arena, &seen, inclusion->file) || i == last)
            read_header(&self, inclusion, path_absolute(arena, cwd, inclusion->file), i == last);
    }
    self.state.can_resume &= !self.state.pushed.any;
    self.state.conditions = buf_bytes(&self.conditions);
    return self.state;
}

// The second run

typedef struct {
    Arena *arena;
    HeaderState *state;
    const SecondRun *run;
    Map macros;          // the #define or #undef line of each, as they stand
    const char *read_to; // here
} Resumer;

typedef enum { HEADER_OTHER, HEADER_REPEATED, HEADER_IN_DOUBT } Repetition;

static int64_t second_of(const char *path) { return os_file_info(path).modified / NANOSECONDS_PER_SECOND; }

// gcc knows a header by its content and the second of its last change, so a copy may count as the same.
static Repetition repetition_of(const Resumer *self, const char *path, Bytes text) {
    Repetition repetition = HEADER_OTHER;
    EACH(i, self->state->once) {
        const OnceHeader *header = &self->state->once.items[i];
        if (header->size != text.size) continue;
        const char *other = path_absolute(self->arena, self->run->cwd, header->file);
        Bytes content;
        if (!os_read_file(self->arena, other, &content)) return HEADER_IN_DOUBT;
        if (!str_equal(content.data, text.data) || second_of(other) != second_of(path)) continue;
        if (header->is_certain) return HEADER_REPEATED;
        repetition = HEADER_IN_DOUBT;
    }
    return repetition;
}

static void read_changes(Arena *arena, const char *line, const char *end, Map *macros) {
    for (; line < end; line = end_of_output_line(line, end) + 1) {
        const char *name = changed_macro(arena, line);
        if (name) map_put(arena, macros, name, (void *)line);
    }
}

static const char *definition_in(Arena *arena, const char *line) {
    return line && str_starts(line, "#define") ? str_slice(arena, line, strcspn(line, "\n")) : "";
}

static bool leaves_macros(Resumer *self, Bytes output) {
    Arena *arena = self->arena;
    Map after = {0};
    read_changes(arena, self->read_to, output.data, &self->macros);
    self->read_to = output.data + output.size;
    read_changes(arena, output.data, self->read_to, &after);
    for (size_t i = 0; i < after.capacity; i++) {
        const MapSlot *slot = &after.slots[i];
        if (slot->key && (map_get(&self->state->pushed.names, slot->key) ||
                          !str_equal(definition_in(arena, slot->value),
                                     definition_in(arena, map_get(&self->macros, slot->key)))))
            return false;
    }
    return !self->run->used_counter;
}

// The first run read its header without these before it, so it must not have met them.
static bool is_untouched(const Resumer *self, const IncludingFile *opener, const Inclusion *inclusion,
                         Repetition repetition) {
    return repetition == HEADER_OTHER &&
           (!opener->guard || (inclusion->has_effect && !bytes_find(self->state->conditions, opener->guard)));
}

// -dD does not keep the blanks in a macro, so gcc warns when a repeat defines it again.
static bool has_own_messages(Arena *arena, const char *messages, Map *cut) {
    Strs lines = str_split(arena, messages, "\n");
    EACH(i, lines) {
        const char *line = lines.items[i];
        if (*line != ' ' && !str_starts_any(line, LIST("In file included from ", MACROS_FILE ":")) &&
            !map_get(cut, str_slice(arena, line, strcspn(line, ":"))))
            return true;
    }
    return false;
}

bool header_state_resume(Arena *arena, HeaderState *state, const SecondRun *run, Bytes *output) {
    Resumer self = {arena, state, run, .read_to = run->output.data};
    EACH(i, state->once) {
        OnceHeader *header = &state->once.items[i];
        if (!header->size) header->size = os_file_info(path_absolute(arena, run->cwd, header->file)).size;
    }
    Buf kept = {.arena = arena};
    Map cut = {0};
    const char *copied = run->output.data; // what lies before it is kept or cut
    Inclusions inclusions =
        inclusions_read(arena, (Bytes){run->output.data + run->start, run->output.size - run->start});
    EACH(i, inclusions) {
        const Inclusion *inclusion = &inclusions.items[i];
        const char *path = path_absolute(arena, run->cwd, inclusion->file);
        Bytes text;
        if (!os_read_file(arena, path, &text)) return false;
        add_pushed_macros(arena, text, &state->pushed);
        Repetition repetition = repetition_of(&self, path, text);
        if (i + 1 < run->first->openers.count &&
            !is_untouched(&self, &run->first->openers.items[i + 1], inclusion, repetition))
            return false;
        if (repetition == HEADER_REPEATED) map_add(arena, &cut, inclusion->file);
        if (inclusion->output.data <= copied) {
            // One run would not have come here, and could still read this header later.
            if (repetition != HEADER_REPEATED && find_once(text)) return false;
        } else if (repetition == HEADER_REPEATED) {
            if (inclusion->has_effect && !leaves_macros(&self, inclusion->output)) return false;
            buf_add(&kept, copied, (size_t)(inclusion->output.data - copied));
            copied = inclusion->output.data + inclusion->output.size;
        } else if ((repetition == HEADER_IN_DOUBT && inclusion->has_effect) ||
                   (names_any_of(arena, text.data, run->unknown) &&
                    (inclusion->has_effect || !include_guard(arena, text)))) {
            return false;
        }
    }
    buf_add(&kept, copied, (size_t)(run->output.data + run->output.size - copied));
    *output = buf_bytes(&kept);
    return !state->pushed.any && !has_own_messages(arena, run->messages, &cut) &&
           inclusions.count + 1 >= run->first->openers.count;
}
