#include "repair/signs.h"

#include "os/files.h"
#include "repair/names.h"
#include "source/source_limits.h"
#include "source/tokens.h"

typedef struct {
    Tokens rest;
    ScanToken token, before[3]; // the nearest first
} SignReader;

static bool follows(const SignReader *self, const char *pattern) {
    Tokens ahead = self->rest;
    ScanToken token = self->token;
    if (!pattern) return false;
    if (*pattern == '^' && token.text.data > ahead.start && token.text.data[-1] != '\n') return false;
    pattern += *pattern == '^';
    for (Bytes item; next_item(&pattern, &item); token = tokens_next(&ahead))
        if (*item.data != '?' && !word_fits(token.text, item)) return false;
    return true;
}

// A name that follows another is declared, defined or tested for. A wrong "yes" only leaves it to the
// compiler.
static bool is_own(const SignReader *self) {
    ScanToken last = self->before[0];
    if (scan_token_is(last, "(")) return scan_token_is(self->before[1], "defined");
    return last.kind == SCAN_NAME && !scan_token_is(last, "return") && !scan_token_is(last, "else");
}

// Whether an item's name is this one, whatever its scope.
static bool has_bare_name(const char *list, Bytes name) {
    for (Bytes item; next_item(&list, &item);) {
        const char *colons = memchr(item.data, ':', item.size);
        size_t skipped = colons ? (size_t)(colons - item.data) + 2 : 0;
        if (word_fits(name, (Bytes){item.data + skipped, item.size - skipped})) return true;
    }
    return false;
}

static bool may_be_guessed(const Repair *repair) {
    return repair->gone_in_torch.major || repair->gone_in_cuda.major;
}

static void read_name(const SignReader *self, Signs *signs) {
    bool scoped = scan_token_is(self->before[0], ":") && scan_token_is(self->before[1], ":");
    Bytes scope = scoped ? self->before[2].text : bytes_of("");
    for (size_t i = 0; i < REPAIR_COUNT; i++) {
        const Repair *repair = &REPAIRS[i];
        if (!may_be_guessed(repair)) continue;
        if (follows(self, repair->unless) || (is_own(self) && has_bare_name(repair->names, self->token.text)))
            signs->own.how[i] |= REPAIR_FORCED;
        else if (follows(self, repair->sign) || list_has_name(repair->names, scope, self->token.text))
            signs->used.how[i] |= REPAIR_FORCED;
    }
}

static void read_include(SignReader *self, Signs *signs) {
    Bytes header;
    bool quoted;
    if (!tokens_header_name(&self->rest, &header, &quoted)) return;
    for (size_t i = 0; i < REPAIR_COUNT; i++)
        if (list_has_name(REPAIRS[i].headers, bytes_of(""), header)) signs->used.how[i] |= REPAIR_AS_HEADER;
}

void signs_read(const char *path, Signs *signs) {
    Arena *scratch = arena_new();
    Bytes text = {"", 0};
    if (!is_too_large(os_file_info(path))) os_read_file(scratch, path, &text);
    const ScanToken none = {SCAN_END, {"", 0}};
    SignReader self = {tokens_begin(scratch, text), none, {none, none, none}};
    while ((self.token = tokens_next(&self.rest)).kind != SCAN_END) {
        if (self.before[0].kind == SCAN_DIRECTIVE && scan_token_is(self.token, "include"))
            read_include(&self, signs);
        else if (self.token.kind == SCAN_NAME)
            read_name(&self, signs);
        memmove(self.before + 1, self.before, 2 * sizeof *self.before);
        self.before[0] = self.token;
    }
    // Code that asks whether a header exists must get the true answer.
    if (bytes_find(text, "__has_include"))
        for (size_t i = 0; i < REPAIR_COUNT; i++) signs->own.how[i] |= REPAIR_AS_HEADER;
    arena_free(scratch);
}

static bool is_gone(Version since, Version installed) {
    return since.major && release_compare(installed, since) >= 0;
}

RepairSet signs_guess(const Signs *signs, const Age *age) {
    RepairSet guess = {0};
    for (size_t i = 0; i < REPAIR_COUNT; i++) {
        bool gone =
            is_gone(REPAIRS[i].gone_in_torch, age->torch) || is_gone(REPAIRS[i].gone_in_cuda, age->cuda);
        guess.how[i] = (uint8_t)(signs->used.how[i] & ~signs->own.how[i] &
                                 (age->proven.how[i] | (gone ? REPAIR_FORCED : 0)));
    }
    return guess;
}
