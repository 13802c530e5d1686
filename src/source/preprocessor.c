#include "source/preprocessor.h"

#include "base/path.h"
#include "os/files.h"
#include "os/locale.h"
#include "source/source_limits.h"

enum { MOST_READS_OF_A_FILE = 64, LONGEST_GUARD = 4096 };

typedef struct {
    Arena *arena;
    const ExpandOptions *options;
    Expansion *expansion;
    MacroTable macros;
    Map files; // by real path, and by each path that led there
    Map other_headers;
} Expander;

typedef struct {
    Bytes text;
    int reads;
    bool once, too_large;
    const char *guard_macro;
} KnownFile;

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
    Truth truth = a.truth < b.truth ? a.truth : b.truth;
    if (truth != TRUTH_MAYBE) return (Liveness){truth, NULL};
    if (!a.guard || !b.guard) return (Liveness){truth, a.guard ? a.guard : b.guard};
    // Or an endless chain of #elif takes quadratic time. Too weak a guard ends in a compile error.
    if (strlen(a.guard) > LONGEST_GUARD) return b;
    return (Liveness){truth, str_format(arena, "%s\n%s", a.guard, b.guard)};
}

static Liveness opposite(Arena *arena, Liveness a) {
    return (Liveness){(Truth)(TRUTH_YES - a.truth), a.guard ? str_format(arena, "!(%s)", a.guard) : NULL};
}

static Word word_of(Expander *self, const OpenFile *file, ScanToken token, const char *before) {
    return (Word){.text = str_slice(self->arena, token.text.data, token.text.size),
                  .kind = token.kind,
                  .spaced = token.text.data != before,
                  .file = file->path,
                  .guard = file->live.guard};
}

static bool next_word(Expander *self, OpenFile *file, Word *word) {
    const char *before = file->tokens.at;
    *word = word_of(self, file, tokens_next(&file->tokens), before);
    return word->kind != SCAN_LINE_END;
}

static Words rest_of_line(Expander *self, OpenFile *file) {
    Words line = {0};
    for (Word word; file->tokens.in_directive && next_word(self, file, &word);)
        PUSH(self->arena, &line, word);
    return line;
}

static void read_include(Expander *self, OpenFile *file) {
    const Skimmer *skimmer = self->options->skimmer;
    Bytes written;
    bool quoted;
    if (!tokens_header_name(&file->tokens, &written, &quoted)) {
        Words line = rest_of_line(self, file), expanded = {0};
        if (skimmer)
            expanded = macro_table_guess(&self->macros, line);
        else
            macro_table_expand(&self->macros, line, &expanded);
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
    if (skimmer && !skimmer->enters(self->options->context, name, path)) return;
    if (path && file->depth == DEEPEST_INCLUDE_CHAIN) {
        self->expansion->too_deep = path;
        self->expansion->hides_includes = true;
    } else if (path) {
        read_file(self, path, file->live, file->depth + 1);
    } else if (file->live.truth == TRUTH_YES && map_add(self->arena, &self->other_headers, name)) {
        strs_add(self->arena, &self->expansion->other_headers, name);
    }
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
    if (str_ends(keyword, "def") && line.count) line.count = 1; // compilers only warn of what follows
    const char *name = !line.count ? "" : line.items[line.count - 1 - (line.count == 5)].text;
    if (str_ends(keyword, "def"))
        line = words_of(self->arena, str_format(self->arena, "%sdefined(%s)", negated ? "!" : "", name));
    Liveness condition = macro_table_decide(&self->macros, line);
    if (!condition.guard || !negated || line.count > 5 || !defines_next(file, name)) return condition;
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
    bool opens = str_in(keyword, LIST("if", "ifdef", "ifndef"));
    if (opens) PUSH(arena, &file->branches, (Branch){file->live, {TRUTH_YES, NULL}});
    Branch *branch = file->branches.count ? &LAST(file->branches) : NULL;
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
        Words line = rest_of_line(self, file);
        if (self->options->skimmer) self->options->skimmer->on_definition(self->options->context, line);
        macro_table_define(&self->macros, line, file->live);
    } else if (str_equal(keyword, "undef") && next_word(self, file, &first)) {
        macro_table_undefine(&self->macros, first.text, file->live);
    } else if (str_equal(keyword, "pragma") && next_word(self, file, &first)) {
        file->known->once |= str_equal(first.text, "once");
    }
}

static KnownFile *know_file(Expander *self, const char *path) {
    Arena *arena = self->arena;
    KnownFile *known = map_get(&self->files, path);
    if (known) return known;
    const char *real = os_real_path(arena, path);
    if (!real) real = path;
    if (!(known = map_get(&self->files, real))) {
        known = NEW(arena, KnownFile);
        *known = (KnownFile){.text = {"", 0}, .too_large = is_too_large(os_file_info(path))};
        if (!known->too_large && !os_read_file(arena, path, &known->text)) return NULL;
        known->text = os_decode_source(arena, known->text);
        map_put(arena, &self->files, real, known);
        strs_add(arena, &self->expansion->files, path);
        strs_add(arena, &self->expansion->real_paths, real);
    }
    map_put(arena, &self->files, path, known);
    return known;
}

static bool read_file(Expander *self, const char *path, Liveness live, int depth) {
    const Skimmer *skimmer = self->options->skimmer;
    KnownFile *known = know_file(self, path);
    if (!known) return false;
    self->expansion->hides_includes |= known->too_large;
    if (known->too_large && live.truth == TRUTH_YES) self->expansion->too_large = path;
    if (known->once) return true;
    known->once = skimmer || ++known->reads == MOST_READS_OF_A_FILE;
    OpenFile file = {.path = path,
                     .known = known,
                     .depth = depth,
                     .tokens = tokens_begin(self->arena, known->text),
                     .live = live};
    for (;;) {
        const char *before = file.tokens.at;
        ScanToken token = tokens_next(&file.tokens);
        if (token.kind == SCAN_END || token.kind == SCAN_DIRECTIVE) {
            macro_table_expand(&self->macros, file.run, &self->expansion->words);
            file.run.count = 0;
            if (token.kind == SCAN_END) return true;
            read_directive(self, &file);
            tokens_skip_directive(&file.tokens);
        } else if (file.live.truth != TRUTH_NO && !skimmer) {
            PUSH(self->arena, &file.run, word_of(self, &file, token, before));
        } else if (file.live.truth != TRUTH_NO && token.kind == SCAN_NAME) {
            skimmer->on_name(self->options->context, token, &file.tokens, &self->macros);
        }
    }
}

bool expand_source(Arena *arena, const char *path, const ExpandOptions *options, Expansion *expansion) {
    *expansion = (Expansion){0};
    Expander self = {.arena = arena,
                     .options = options,
                     .expansion = expansion,
                     .macros = {.arena = arena,
                                .presumes = options->skimmer != NULL,
                                .spelled_out = options->spelled_out}};
    const Liveness surely = {TRUTH_YES, NULL}, maybe = {TRUTH_MAYBE, NULL};
    EACH(i, options->undefined) macro_table_undefine(&self.macros, options->undefined.items[i], surely);
    EACH(i, options->open_macros) macro_table_undefine(&self.macros, options->open_macros.items[i], maybe);
    EACH(i, options->defines) {
        const char *define = options->defines.items[i];
        int size = (int)strcspn(define, "=");
        const char *line = str_format(arena, "%.*s %s", size, define, define[size] ? define + size + 1 : "1");
        macro_table_define(&self.macros, words_of(arena, line), surely);
    }
    bool is_read = read_file(&self, path, surely, 0);
    expansion->changed_after_use = self.macros.changed_after_use;
    return is_read;
}
