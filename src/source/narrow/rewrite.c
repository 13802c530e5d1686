#include "source/narrow/rewrite.h"

#include "source/line_markers.h"
#include "source/narrow/marks.h"

enum { MAX_BLANK_LINES = 8 };

// Device code cannot throw, so a body that was needed after all is an error and not a wrong kernel.
#define HOLLOW_BODY " { throw 0; }"

// Inside a declaration, only these outlast it.
static const char *const lasting_pragmas[] = {
    "GCC diagnostic",   "clang diagnostic", "nv_diag",    "diag_",        "pack", "GCC visibility",
    "GCC push_options", "GCC pop_options",  "GCC target", "GCC optimize", NULL};
// Before a declaration, these are about it alone.
static const char *const attached_pragmas[] = {"nv_exec_check_disable", "hd_warning_disable",
                                               "omp declare simd", NULL};

typedef struct {
    Bytes file;
    const char *flags; // " 3 4", " 3" or ""
    uint32_t line;
    uint32_t serial; // tells one inclusion from another
} Position;

typedef VEC(Position) Chain; // the file, last, and those that include it

typedef struct {
    const TokenList *tokens;
    Buf out;
    Chain read, written;
    uint32_t counted_to, serials, bodies_set_aside;
} Writer;

static Position *innermost(Chain chain) { return &LAST(chain); }

static uint32_t count_lines(const char *at, const char *end) {
    uint32_t lines = 0;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++) lines++;
    return lines;
}

static void read_up_to(Writer *writer, uint32_t offset) {
    const char *text = writer->tokens->text.data;
    if (offset <= writer->counted_to) return;
    innermost(writer->read)->line += count_lines(text + writer->counted_to, text + offset);
    writer->counted_to = offset;
}

static void follow_marker(Writer *writer, const LineMarker *marker, uint32_t offset) {
    const char *line = writer->tokens->text.data + offset, *end = line + strcspn(line, "\n");
    if (marker->enters) {
        read_up_to(writer, offset);
        PUSH(writer->out.arena, &writer->read, (Position){.serial = ++writer->serials});
    } else if (marker->leaves && writer->read.count > 1) {
        writer->read.count--;
    }
    Position *position = innermost(writer->read);
    position->line = marker->line;
    if (marker->file.size) {
        position->file = marker->file;
        position->flags = marker->system_flags;
    }
    writer->counted_to = (uint32_t)(end - writer->tokens->text.data) + (*end != '\0');
}

static void end_line(Writer *writer) {
    if (writer->out.data[writer->out.size - 1] == '\n') return;
    buf_add_char(&writer->out, '\n');
    innermost(writer->written)->line++;
}

static void write_marker(Writer *writer, Position position, const char *action) {
    end_line(writer);
    buf_format(&writer->out, "# %u \"%.*s\"%s%s\n", position.line, (int)position.file.size,
               position.file.data, action, position.flags);
    *innermost(writer->written) = position;
}

static void move_within_file(Writer *writer, Position to) {
    Position *from = innermost(writer->written);
    bool same = str_equal(from->flags, to.flags) && from->file.size == to.file.size &&
                memcmp(from->file.data, to.file.data, to.file.size) == 0;
    if (!same || to.line < from->line || to.line - from->line > MAX_BLANK_LINES) write_marker(writer, to, "");
    for (; from->line < to.line; from->line++) buf_add_char(&writer->out, '\n');
}

// Brings the output to the place of the text at `offset`. Files with nothing kept are never entered.
static void move_to(Writer *writer, uint32_t offset) {
    read_up_to(writer, offset);
    Chain *read = &writer->read, *written = &writer->written;
    while (written->count > read->count ||
           innermost(*written)->serial != read->items[written->count - 1].serial) {
        end_line(writer);
        written->count--;
        write_marker(writer, *innermost(*written), " 2");
    }
    while (written->count < read->count) {
        end_line(writer);
        move_within_file(writer, read->items[written->count - 1]);
        Position entered = read->items[written->count];
        PUSH(writer->out.arena, written, entered);
        write_marker(writer, entered, " 1");
    }
    move_within_file(writer, *innermost(*read));
}

static void write_tokens(Writer *writer, uint32_t begin, uint32_t end) {
    const char *text = writer->tokens->text.data;
    while (is_space(text[end - 1])) end--;
    move_to(writer, begin);
    size_t column = 0, written = 0;
    while (text[begin - column - 1] != '\n') column++;
    while (writer->out.data[writer->out.size - written - 1] != '\n') written++;
    spend(writer->tokens, column + written);
    size_t padding = column > written ? column - written : written > 0;
    memset(buf_reserve(&writer->out, padding), ' ', padding);
    writer->out.size += padding;
    buf_add(&writer->out, text + begin, end - begin);
    innermost(writer->written)->line += count_lines(text + begin, text + end);
}

static void write_directive(Writer *writer, Directive directive, Fate next) {
    const char *line = writer->tokens->text.data + directive.offset;
    LineMarker marker;
    if (read_line_marker(line, &marker)) {
        follow_marker(writer, &marker, directive.offset);
        return;
    }
    const char *pragma = str_after(line, "#pragma ");
    if (pragma) pragma += strspn(pragma, " ");
    if (pragma && next == TOKEN_DROPPED && !str_starts_any(pragma, lasting_pragmas)) return;
    if (pragma && next == TOKEN_DROPPED_FIRST && str_starts_any(pragma, attached_pragmas)) return;
    end_line(writer);
    move_to(writer, directive.offset);
    buf_add(&writer->out, line, strcspn(line, "\n"));
    end_line(writer);
}

// The compilers take the unit's name, and gcc its folder, from the first markers.
static size_t write_opening(Writer *writer) {
    const TokenList *tokens = writer->tokens;
    size_t count = 0;
    for (; count < 2 && count < tokens->directives.count; count++) {
        uint32_t offset = tokens->directives.items[count].offset;
        const char *line = tokens->text.data + offset;
        LineMarker marker;
        if (!read_line_marker(line, &marker)) break;
        if (count && (marker.file.size < 2 || !str_starts(marker.file.data + marker.file.size - 2, "//")))
            break;
        if (!count) follow_marker(writer, &marker, offset);
        buf_format(&writer->out, "%.*s\n", (int)strcspn(line, "\n"), line);
    }
    PUSH(writer->out.arena, &writer->written, (Position){.file = {"", 0}});
    write_marker(writer, *innermost(writer->read), "");
    return count;
}

static void set_body_aside(Writer *writer, TokenIndex brace, Buf *bodies) {
    const TokenList *tokens = writer->tokens;
    buf_format(&writer->out, " { throw \"" BODY_MARK "%u\"; }", writer->bodies_set_aside++);
    if (!bodies) return;
    uint32_t begin = tokens->tokens.items[brace].offset,
             end = tokens->tokens.items[tokens->closer[brace]].offset + 1;
    read_up_to(writer, begin);
    const Position *position = innermost(writer->read);
    buf_format(bodies, "\n# %u \"%.*s\"%s\n", position->line, (int)position->file.size, position->file.data,
               position->flags);
    buf_add(bodies, tokens->text.data + begin, end - begin);
    buf_add_char(bodies, '\0');
}

Bytes rewrite_text(Arena *arena, const TokenList *tokens, const uint8_t *fates, Buf *set_aside) {
    Writer writer = {.tokens = tokens, .out = {.arena = arena}};
    PUSH(arena, &writer.read, (Position){.file = {"", 0}, .flags = ""});
    size_t next = write_opening(&writer);
    for (TokenIndex at = FIRST_TOKEN;;) {
        for (; next < tokens->directives.count && tokens->directives.items[next].next_token <= at; next++)
            write_directive(&writer, tokens->directives.items[next],
                            at < tokens->end ? (Fate)fates[at] : TOKEN_KEPT);
        if (at >= tokens->end) break;
        bool last = next == tokens->directives.count;
        TokenIndex limit = last ? tokens->end : tokens->directives.items[next].next_token, begin;
        for (; at < limit && fates[at] != TOKEN_KEPT && fates[at] != TOKEN_EMITTED; at++) {
            if (fates[at] == TOKEN_DECLARED) buf_add_char(&writer.out, ';');
            if (fates[at] == TOKEN_HOLLOWED) buf_add_str(&writer.out, HOLLOW_BODY);
            if (fates[at] == TOKEN_DEVICE_BODY)
                buf_add_str(&writer.out, " { throw \"" DEVICE_BODY_MARK "\"; }");
            if (fates[at] == TOKEN_SET_ASIDE) set_body_aside(&writer, at, set_aside);
        }
        begin = at;
        if (at < limit && fates[at++] == TOKEN_EMITTED) buf_add_str(&writer.out, " __attribute__((used))");
        while (at < limit && fates[at] == TOKEN_KEPT) at++;
        uint32_t end =
            at < limit || last ? tokens->tokens.items[at].offset : tokens->directives.items[next].offset;
        if (at > begin) write_tokens(&writer, tokens->tokens.items[begin].offset, end);
    }
    // Back to the source itself: the compilers expect every file to be left. Dropped lines at its end leave
    // no trace, so that texts which differ only in those are equal.
    writer.read.count = 1;
    writer.read.items[0] = writer.written.items[0];
    move_to(&writer, writer.counted_to);
    end_line(&writer);
    return buf_bytes(&writer.out);
}
