#include "repair/complaints.h"

#include "repair/names.h"

typedef struct {
    Arena *arena;
    Complaints found;
    const char *line;
} ComplaintReader;

static bool has_any(const char *text, const char *const *parts) {
    while (*parts && !strstr(text, *parts)) parts++;
    return *parts != NULL;
}

// From `a.cu(12): error` and `a.cpp:12:7: error`.
static const char *place_of(Arena *arena, const char *line) {
    const char *end = strstr(line, ": "), *number = end;
    if (!end) return "the code";
    while (number > line && strchr("0123456789():,", number[-1])) number--;
    return str_format(arena, "%.*s:%d", (int)(number - line), line, leading_number(number + 1, NULL));
}

static void note_porting(ComplaintReader *self, const Porting *porting, const char *name) {
    if (self->found.porting) return;
    self->found.porting = porting;
    self->found.place = place_of(self->arena, self->line);
    self->found.name = name;
}

static void note_name(ComplaintReader *self, const char *scope, const char *name) {
    for (size_t i = 0; i < REPAIR_COUNT; i++)
        if (list_has_name(REPAIRS[i].names, bytes_of(scope), bytes_of(name)))
            self->found.repairs.how[i] |= REPAIR_FORCED;
    for (size_t i = 0; i < PORTING_COUNT; i++)
        if (list_has_name(PORTINGS[i].names, bytes_of(scope), bytes_of(name)))
            note_porting(self, &PORTINGS[i], *scope ? str_format(self->arena, "%s::%s", scope, name) : name);
}

// In any language: gcc puts a colon after the header's name, and the others quote it.
static const char *header_in(Arena *arena, const char *line, const char *headers) {
    for (Bytes item; next_item(&headers, &item);) {
        const char *name = str_slice(arena, item.data, item.size), *at = strstr(line, name);
        if (at && at > line &&
            (at[-1] == '\'' ? at[item.size] == '\'' : at[-1] == ' ' && str_starts(at + item.size, ": ")))
            return name;
    }
    return NULL;
}

static void read_missing_header(ComplaintReader *self) {
    if (!strchr(self->line, '.') || has_any(self->line, LIST(": note: ", ": warning"))) return;
    for (size_t i = 0; i < REPAIR_COUNT; i++)
        if (header_in(self->arena, self->line, REPAIRS[i].headers))
            self->found.repairs.how[i] |= REPAIR_AS_HEADER;
    for (size_t i = 0; i < PORTING_COUNT; i++) {
        const char *header = header_in(self->arena, self->line, PORTINGS[i].headers);
        if (header) note_porting(self, &PORTINGS[i], header);
    }
}

// Of each quoted text, the last name: Tensor for 'const class at::Tensor'.
static Strs quoted_names(Arena *arena, const char *text) {
    Strs names = {0};
    for (const char *open, *close; (open = strchr(text, '\'')) && (close = strchr(open + 1, '\''));
         text = close + 1) {
        const char *start = close;
        while (is_word_char(start[-1])) start--;
        if (start < close) strs_add(arena, &names, str_slice(arena, start, (size_t)(close - start)));
    }
    return names;
}

// For an error that does not say which name it means: those that the quoted line has with a scope, or as one.
static void read_source_line(ComplaintReader *self, const char *source) {
    const char *scope = "";
    for (const char *at = source; *at;) {
        const char *start = at;
        while (is_word_char(*at)) at++;
        const char *name = str_slice(self->arena, start, (size_t)(at - start));
        bool is_scope = *name && str_starts(at, "::");
        if (*name && (*scope || *at == '<')) note_name(self, scope, name);
        scope = is_scope ? name : "";
        at += is_scope ? 2 : at == start;
    }
}

static void read_error(ComplaintReader *self, const char *text, const char *source) {
    Arena *arena = self->arena;
    for (size_t i = 0; i < REPAIR_COUNT; i++) {
        const char *const *part = REPAIRS[i].message;
        while (part && *part && (strstr(text, *part) || strstr(source, *part))) part++;
        if (part && !*part) self->found.repairs.how[i] |= REPAIR_FORCED;
    }
    text = str_slice(arena, text, strcspn(text, ";")); // "; did you mean ..."
    Strs names = quoted_names(arena, text);
    if (names.count >= 2 && has_any(text, LIST("member", "in namespace"))) {
        bool scope_first = strstr(text, "has no member");
        note_name(self, scope_first ? names.items[0] : names.items[1],
                  scope_first ? LAST(names) : names.items[0]);
    } else if (names.count &&
               has_any(text, LIST("is undefined", "not declared", "not been declared", "undeclared",
                                  "does not name a", "no arguments to", "unknown type name",
                                  "no template named", "identifier not found"))) {
        note_name(self, "", names.items[0]);
    }
    if (has_any(text, LIST("name followed by '::'", "not been declared", "does not name a",
                           "expected template-name", "is not a template", "not a class or")))
        read_source_line(self, source);
}

Complaints complaints_read(Arena *arena, const char *output) {
    ComplaintReader self = {.arena = arena};
    for (const char *const *quote = LIST("\xE2\x80\x98", "\xE2\x80\x99", "\""); *quote; quote++)
        output = str_replace(arena, output, *quote, "'");
    Strs lines = str_split(arena, output, "\r\n");
    EACH(i, lines) {
        self.line = lines.items[i];
        if (is_space(*self.line)) continue;
        read_missing_header(&self);
        const char *error = strstr(self.line, ": error"),
                   *next = i + 1 < lines.count ? lines.items[i + 1] : "";
        if (error) read_error(&self, error, is_space(*next) ? next : "");
    }
    return self.found;
}
