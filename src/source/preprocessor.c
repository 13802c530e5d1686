#include "source/preprocessor.h"

#include "base/path.h"
#include "os/files.h"

enum { DEEPEST_INCLUDE = 64, MOST_READS_OF_A_FILE = 64 };

typedef struct {
    Arena *arena;
    const ExpandOptions *options;
    Expansion *expansion;
    MacroTable macros;
    Map files; // by real path
} Expander;

typedef struct {
    Bytes text;
    int reads;
    bool once;
    const char *guard_macro;
} KnownFile;

// Whether code is compiled. With TRUTH_MAYBE, `guard` is the condition.
typedef struct {
    Truth truth;
    const char *guard;
} Liveness;

typedef struct {
    Liveness outer, untaken; // around this #if, and whether no branch so far was taken
} Branch;

typedef struct {
    const char *path;
    KnownFile *known;
    int depth;
    Tokens tokens;
    Words run; // since the last directive
    VEC(Branch) branches;
    Liveness live;
} OpenFile;

static bool read_file(Expander *self, const char *path, Liveness live, int depth);

const char *find_included(Arena *arena, const char *name, const char *includer, Strs include_dirs) {
    if (includer || path_is_absolute(name)) {
        const char *path = path_absolute(arena, includer ? path_parent(arena, includer) : "/", name);
        if (os_is_file(path)) return path;
    }
    EACH(i, include_dirs) {
        const char *path = path_absolute(arena, include_dirs.items[i], name);
        if (os_is_file(path)) return path;
    }
    return NULL;
}

static Liveness both(Arena *arena, Liveness a, Liveness b) {
    Truth truth = truth_and(a.truth, b.truth);
    if (truth != TRUTH_MAYBE) return (Liveness){truth, NULL};
    if (!a.guard || !b.guard) return a.guard ? a : b;
    return (Liveness){truth, str_format(arena, "(%s) && (%s)", a.guard, b.guard)};
}

static Liveness opposite(Arena *arena, Liveness a) {
    return (Liveness){truth_not(a.truth), a.guard ? str_format(arena, "!(%s)", a.guard) : NULL};
}

static bool next_word(Expander *self, OpenFile *file, Word *word) {
    const char *before = file->tokens.at;
    ScanToken token = tokens_next(&file->tokens);
    *word = (Word){.text = file->live.truth == TRUTH_NO && !file->tokens.in_directive
                               ? ""
                               : str_slice(self->arena, token.text.data, token.text.size),
                   .kind = token.kind,
                   .spaced = token.text.data != before,
                   .file = file->path,
                   .guard = file->live.guard};
    return token.kind != SCAN_END && token.kind != SCAN_LINE_END;
}

static Words rest_of_line(Expander *self, OpenFile *file) {
    Words line = {0};
    for (Word word; file->tokens.in_directive && next_word(self, file, &word);)
        PUSH(self->arena, &line, word);
    return line;
}

static void read_include(Expander *self, OpenFile *file) {
    Bytes written;
    bool quoted;
    if (!tokens_header_name(&file->tokens, &written, &quoted)) {
        Words expanded = {0};
        macro_table_expand(&self->macros, rest_of_line(self, file), &expanded);
        Tokens again = tokens_begin(self->arena, bytes_of(words_text(self->arena, expanded)));
        if (!tokens_header_name(&again, &written, &quoted)) {
            self->expansion->hides_includes = true;
            return;
        }
    }
    const char *name = str_slice(self->arena, written.data, written.size);
    if (self->options->on_include) self->options->on_include(self->options->context, name, &self->macros);
    const char *path =
        find_included(self->arena, name, quoted ? file->path : NULL, self->options->include_dirs);
    if (path && file->depth < DEEPEST_INCLUDE)
        read_file(self, path, file->live, file->depth + 1);
    else if (file->live.truth == TRUTH_YES)
        strs_add_new(self->arena, &self->expansion->other_headers, name);
}

// `#ifndef NAME` with `#define NAME` right after it: an include guard, or a default for a setting.
static bool defines_next(const OpenFile *file, const char *name) {
    Tokens ahead = file->tokens;
    return tokens_next(&ahead).kind == SCAN_DIRECTIVE && scan_token_is(tokens_next(&ahead), "define") &&
           scan_token_is(tokens_next(&ahead), name);
}

static Liveness read_condition(Expander *self, OpenFile *file, const char *keyword) {
    Words line = rest_of_line(self, file);
    if (str_equal(keyword, "else")) return (Liveness){TRUTH_YES, NULL};
    bool negated = str_ends(keyword, "ndef") || (word_is(line, 0, "!") && word_is(line, 1, "defined"));
    const char *name = !line.count ? "" : line.items[line.count - 1 - (line.count == 5)].text;
    if (str_ends(keyword, "def"))
        line = words_of(self->arena, str_format(self->arena, "%sdefined(%s)", negated ? "!" : "", name));
    Liveness condition = {0};
    condition.truth = macro_table_decide(&self->macros, line, &condition.guard);
    if (condition.truth != TRUTH_MAYBE || !negated || line.count > 5 || !defines_next(file, name))
        return condition;
    // The compiler could not be asked later, since by then the name is defined either way.
    bool is_repeat = str_equal(file->known->guard_macro, name);
    if (!file->known->guard_macro) file->known->guard_macro = name;
    return (Liveness){is_repeat ? TRUTH_NO : TRUTH_YES, NULL};
}

static void read_directive(Expander *self, OpenFile *file) {
    Arena *arena = self->arena;
    Word first;
    if (!next_word(self, file, &first)) return;
    const char *keyword = first.text;
    bool opens = str_in(keyword, LIST("if", "ifdef", "ifndef")), certain = file->live.truth == TRUTH_YES;
    if (opens) PUSH(arena, &file->branches, (Branch){file->live, {TRUTH_YES, NULL}});
    Branch *branch = file->branches.count ? &file->branches.items[file->branches.count - 1] : NULL;
    if (branch && (opens || str_in(keyword, LIST("else", "elif", "elifdef", "elifndef")))) {
        Liveness condition = read_condition(self, file, keyword);
        file->live = both(arena, branch->outer, both(arena, branch->untaken, condition));
        branch->untaken = both(arena, branch->untaken, opposite(arena, condition));
    } else if (branch && str_equal(keyword, "endif")) {
        file->live = branch->outer;
        file->branches.count--;
    } else if (file->live.truth == TRUTH_NO) {
        return;
    } else if (str_equal(keyword, "include")) {
        read_include(self, file);
    } else if (str_equal(keyword, "define")) {
        macro_table_define(&self->macros, rest_of_line(self, file), certain);
    } else if (str_equal(keyword, "undef") && next_word(self, file, &first)) {
        macro_table_undefine(&self->macros, first.text, certain);
    } else if (str_equal(keyword, "pragma") && next_word(self, file, &first)) {
        file->known->once |= str_equal(first.text, "once");
    }
}

static KnownFile *know_file(Expander *self, const char *path) {
    const char *real = os_real_path(self->arena, path);
    KnownFile *known = real ? map_get(&self->files, real) : NULL;
    if (known || !real) return known;
    known = NEW(self->arena, KnownFile);
    if (!os_read_file(self->arena, path, &known->text)) return NULL;
    map_put(self->arena, &self->files, real, known);
    strs_add(self->arena, &self->expansion->files, path);
    return known;
}

static bool read_file(Expander *self, const char *path, Liveness live, int depth) {
    KnownFile *known = know_file(self, path);
    if (!known || known->once || known->reads++ == MOST_READS_OF_A_FILE) return known;
    known->once = known->reads == MOST_READS_OF_A_FILE;
    OpenFile file = {.path = path,
                     .known = known,
                     .depth = depth,
                     .tokens = tokens_begin(self->arena, known->text),
                     .live = live};
    for (bool more = true; more;) {
        Word word;
        more = next_word(self, &file, &word);
        if (more && word.kind != SCAN_DIRECTIVE) {
            if (file.live.truth != TRUTH_NO) PUSH(self->arena, &file.run, word);
            continue;
        }
        macro_table_expand(&self->macros, file.run, &self->expansion->words);
        file.run.count = 0;
        if (more) read_directive(self, &file);
        tokens_skip_directive(&file.tokens);
    }
    return true;
}

bool expand_source(Arena *arena, const char *path, const ExpandOptions *options, Expansion *expansion) {
    *expansion = (Expansion){0};
    Expander self = {.arena = arena, .options = options, .expansion = expansion, .macros = {.arena = arena}};
    EACH(i, options->undefined) macro_table_undefine(&self.macros, options->undefined.items[i], true);
    EACH(i, options->defines) {
        const char *define = options->defines.items[i];
        int size = (int)strcspn(define, "=");
        const char *line = str_format(arena, "%.*s %s", size, define, define[size] ? define + size + 1 : "1");
        macro_table_define(&self.macros, words_of(arena, line), true);
    }
    return read_file(&self, path, (Liveness){TRUTH_YES, NULL}, 0);
}
