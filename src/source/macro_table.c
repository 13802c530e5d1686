#include "source/macro_table.h"

#include <stdlib.h>

// Macros that double at each level would never end. Work is counted in words that are read or made.
enum { MOST_WORK = 8000000, DEEPEST = 200, LONGEST_CHOICE = 512 };

// Each use expands the macros of its own rank, and those of the ranks before it.
typedef enum { FOR_CONDITIONS = 1, FOR_CODE, FOR_GUESSES } Purpose;

typedef struct {
    Truth defined;
    Purpose expands; // 0 if it has no definition
    bool takes_arguments, variadic;
    bool active; // its expansion is being read
    Strs parameters;
    Words body;
    const char *as_value, *as_defined; // `NAME` and `defined(NAME)` spelled out, or NULL
    bool is_in_guard;
} Definition;

// A name that the user's files leave undefined is so, unless it looks like a compiler's or a library's.
static Truth is_defined(const MacroTable *table, const char *name) {
    const Definition *macro = map_get(&table->by_name, name);
    if (macro) return macro->defined;
    bool foreign = str_starts_any(name, LIST("CUDA", "CUB_", "CCCL", "THRUST_", "NV_", "NVRTC", "M_")) ||
                   str_ends(name, "_MAX") || str_ends(name, "_VERSION");
    return *name == '_' || (foreign && !table->presumes) ? TRUTH_MAYBE : TRUTH_NO;
}

static const char *either(Arena *arena, Liveness live, const char *now, const char *before) {
    if (live.truth == TRUTH_YES) return now;
    if (!live.guard || !now || !before || strlen(live.guard) + strlen(before) > LONGEST_CHOICE) return NULL;
    return str_format(arena, "((%s) ? %s : %s)", str_replace(arena, live.guard, "\n", ") && ("), now, before);
}

// `number` is the macro's value in a condition, or NULL if that is more than one number.
static void put_definition(MacroTable *table, const char *name, Definition *macro, Liveness live,
                           bool defines, const char *number) {
    Arena *arena = table->arena;
    const Definition *earlier = map_get(&table->by_name, name);
    if (earlier && earlier->is_in_guard) map_add(arena, &table->changed_after_use, name);
    macro->defined = live.truth != TRUTH_YES ? TRUTH_MAYBE : defines ? TRUTH_YES : TRUTH_NO;
    macro->as_value = either(arena, live, number, earlier ? earlier->as_value : name);
    const char *was_defined = earlier      ? earlier->as_defined
                              : live.guard ? str_format(arena, "defined(%s)", name)
                                           : NULL;
    macro->as_defined = either(arena, live, defines ? "1" : "0", was_defined);
    map_put(arena, &table->by_name, name, macro);
}

static size_t read_parameters(Arena *arena, Words line, Definition *macro) {
    size_t end = words_step(line, 1);
    for (size_t at = 2; at + 1 < end; at++) {
        if (at == 2 || word_is(line, at - 1, ","))
            strs_add(arena, &macro->parameters,
                     line.items[at].kind == SCAN_NAME ? line.items[at].text : "__VA_ARGS__");
        macro->variadic |= word_is(line, at, ".");
    }
    return end;
}

static bool marks_cuda_code(Words body) {
    return words_have(body, "__global__") || words_have(body, "__device__") ||
           words_have(body, "__constant__");
}

void macro_table_define(MacroTable *table, Words line, Liveness live) {
    if (!line.count) return;
    // Headers that serve plain C++ too define these away, which the compilers of bare kernels never see.
    if (!table->presumes &&
        str_in(line.items[0].text, LIST("__global__", "__device__", "__host__", "__constant__")))
        return;
    Definition *macro = NEW(table->arena, Definition);
    bool certain = live.truth == TRUTH_YES;
    macro->takes_arguments = word_is(line, 1, "(") && !line.items[1].spaced;
    size_t body = macro->takes_arguments ? read_parameters(table->arena, line, macro) : 1;
    macro->body = words_part(line, body, line.count);
    // A type or number that may be either of two is left for the compiler to fill in.
    macro->expands = certain                                                  ? FOR_CONDITIONS
                     : macro->takes_arguments || marks_cuda_code(macro->body) ? FOR_CODE
                                                                              : FOR_GUESSES;
    const Definition *rival = map_get(&table->by_name, line.items[0].text);
    if (!certain && rival && marks_cuda_code(rival->body) && !marks_cuda_code(macro->body)) return;
    bool is_number = line.count == 2 && line.items[1].kind == SCAN_NUMBER;
    put_definition(table, line.items[0].text, macro, live, true, is_number ? line.items[1].text : NULL);
}

void macro_table_undefine(MacroTable *table, const char *name, Liveness live) {
    put_definition(table, name, NEW(table->arena, Definition), live, false, "0");
}

// Expansion

// What is still to be read, last first. An item with `ends` marks the end of that macro's expansion.
typedef struct {
    Word word;
    Definition *ends;
} Pending;

typedef VEC(Pending) Input;

static void expand(MacroTable *table, Words words, Words *expanded, Purpose purpose, int depth);

static void put_back(Arena *arena, Input *input, Words words) {
    for (size_t i = words.count; i--;) PUSH(arena, input, (Pending){.word = words.items[i]});
}

// Leaves the input alone unless a whole list of arguments follows.
static bool take_arguments(MacroTable *table, Input *input, const Definition *macro, WordLists *arguments) {
    Arena *arena = table->arena;
    Words argument = {0};
    int open = 0;
    size_t at = input->count;
    while (at--) {
        if (input->items[at].ends) continue;
        Word word = input->items[at].word;
        char symbol = (char)(word.kind == SCAN_SYMBOL ? *word.text : 0);
        if (!open && symbol != '(') return false;
        open += (symbol == '(') - (symbol == ')');
        bool in_last = macro->variadic && arguments->count + 1 == macro->parameters.count;
        if (!open || (open == 1 && symbol == ',' && !in_last)) {
            PUSH(arena, arguments, argument);
            argument = (Words){0};
        } else if (open > 1 || symbol != '(') {
            PUSH(arena, &argument, word);
        }
        if (open) continue;
        for (; input->count > at; input->count--) {
            if (LAST(*input).ends) LAST(*input).ends->active = false;
        }
        return true;
    }
    table->work += 16 * input->count; // all of it was copied in vain
    return false;
}

static bool argument_for(const Definition *macro, WordLists arguments, const char *name, Words *argument) {
    EACH(i, macro->parameters) {
        if (!str_equal(macro->parameters.items[i], name)) continue;
        *argument = i < arguments.count ? arguments.items[i] : (Words){0};
        return true;
    }
    return false;
}

static bool pastes_at(Words body, size_t at) { return word_is(body, at, "#") && word_is(body, at + 1, "#"); }

static void add_piece(Arena *arena, Words *result, Words piece, bool pasted, bool spaced) {
    EACH(i, piece) {
        Word word = piece.items[i], *last = result->count ? &LAST(*result) : NULL;
        if (!i) word.spaced = spaced && !pasted;
        if (!i && pasted && last && last->kind != SCAN_SYMBOL && word.kind != SCAN_SYMBOL) {
            last->text = str_format(arena, "%s%s", last->text, word.text);
            last->settled = false;
        } else {
            PUSH(arena, result, word);
        }
    }
}

static Words substitute(MacroTable *table, const Definition *macro, WordLists arguments, Purpose purpose,
                        int depth) {
    Arena *arena = table->arena;
    Words body = macro->body, result = {0};
    bool pasted = false, left_is_empty = false;
    for (size_t at = 0; at < body.count && table->work < MOST_WORK; at++) {
        if (pastes_at(body, at)) {
            pasted = true;
            at++;
            continue;
        }
        Words piece = words_part(body, at, at + 1), argument = {0};
        Word quoted = {.kind = SCAN_LITERAL};
        bool spaced = body.items[at].spaced;
        if (word_is(body, at, "#") && at + 1 < body.count &&
            argument_for(macro, arguments, body.items[at + 1].text, &argument)) {
            quoted.text = str_format(arena, "\"%s\"", words_text(arena, argument));
            piece = (Words){&quoted, 1, 0};
            at++;
        } else if (argument_for(macro, arguments, body.items[at].text, &argument)) {
            bool as_written = pasted || pastes_at(body, at + 1);
            piece = as_written ? argument : (Words){0};
            table->passed_unknown |= piece.count && is_defined(table, piece.items[0].text) == TRUTH_MAYBE;
            if (!as_written) expand(table, argument, &piece, purpose, depth + 1);
            if (pasted && !piece.count && macro->variadic && word_is(result, result.count - 1, ","))
                result.count--;
        }
        add_piece(arena, &result, piece, pasted && !left_is_empty, spaced);
        table->work += 1 + piece.count + argument.count + macro->parameters.count / 16;
        if (pasted && result.count) table->work += strlen(LAST(result).text) / 16;
        left_is_empty = !piece.count && (!pasted || left_is_empty);
        pasted = false;
    }
    return result;
}

static void expand(MacroTable *table, Words words, Words *expanded, Purpose purpose, int depth) {
    Arena *arena = table->arena;
    Input input = {0};
    for (size_t next = 0; input.count || next < words.count;) {
        Pending item = input.count ? input.items[--input.count] : (Pending){.word = words.items[next++]};
        if (item.ends) {
            item.ends->active = false;
            continue;
        }
        Word word = item.word;
        Definition *macro = word.kind == SCAN_NAME ? map_get(&table->by_name, word.text) : NULL;
        word.settled |= macro && macro->active;
        bool expands = macro && macro->expands && macro->expands <= purpose && !word.settled &&
                       depth < DEEPEST && table->work < MOST_WORK;
        WordLists arguments = {0};
        if (expands && macro->takes_arguments) {
            size_t unread = input.count;
            while (unread && input.items[unread - 1].ends) unread--;
            if (!unread && word_is(words, next, "(")) {
                EACH(i, input) input.items[i].ends->active = false;
                input.count = 0;
                size_t end = words_step(words, next);
                put_back(arena, &input, words_part(words, next, end));
                next = end;
            }
            expands = take_arguments(table, &input, macro, &arguments);
        }
        if (!expands) {
            table->passed_unknown |= depth && macro && macro->expands > purpose && !macro->as_value;
            PUSH(arena, expanded, word);
            continue;
        }
        Words result = substitute(table, macro, arguments, purpose, depth);
        EACH(i, result) {
            result.items[i].file = word.file;
            result.items[i].guard = word.guard;
        }
        if (result.count) result.items[0].spaced = word.spaced;
        macro->active = true;
        PUSH(arena, &input, (Pending){.ends = macro});
        put_back(arena, &input, result);
    }
}

void macro_table_expand(MacroTable *table, Words words, Words *expanded) {
    expand(table, words, expanded, FOR_CODE, 0);
}

Words macro_table_guess(MacroTable *table, Words words) {
    Words expanded = {0};
    expand(table, words, &expanded, FOR_GUESSES, 0);
    return expanded;
}

// Conditions

typedef struct {
    bool known;
    int64_t number;
} Value;

typedef struct {
    const MacroTable *table;
    Words words;
    size_t at;
} Reader;

static Value read_binary(Reader *reader, size_t level, int depth);

static Value read_operand(Reader *reader, int depth) {
    Words words = reader->words;
    if (reader->at >= words.count || depth > DEEPEST) return (Value){0};
    size_t first = reader->at++;
    Word word = words.items[first];
    if (word.kind == SCAN_SYMBOL && strchr("(!-", *word.text)) {
        Value value = *word.text == '(' ? read_binary(reader, 0, depth + 1) : read_operand(reader, depth + 1);
        if (*word.text != '(') return (Value){value.known, *word.text == '!' ? !value.number : -value.number};
        if (word_is(words, reader->at++, ")")) return value;
        reader->at = words_step(words, first);
        return (Value){0};
    }
    if (word.kind == SCAN_NUMBER) {
        char *end;
        long long number = strtoll(word.text, &end, 0);
        // An unsigned number compares otherwise, but a table that presumes compares none.
        const char *suffixes = reader->table->presumes ? "lLuU" : "lL";
        return (Value){!end[strspn(end, suffixes)] && number <= INT32_MAX, (int32_t)number};
    }
    if (word.kind != SCAN_NAME) return (Value){0};
    if (str_equal(word.text, "true")) return (Value){true, 1};
    bool is_call = word_is(words, reader->at, "(");
    if (is_call) reader->at = words_step(words, reader->at);
    return (Value){!is_call && is_defined(reader->table, word.text) == TRUTH_NO, 0};
}

static Value apply(const char *operation, Value left, Value right) {
    int64_t a = left.number, b = right.number;
    bool known = left.known && right.known;
    if (str_equal(operation, "||")) {
        bool holds = (left.known && a) || (right.known && b);
        return (Value){known || holds, holds};
    }
    if (str_equal(operation, "&&")) {
        bool fails = (left.known && !a) || (right.known && !b);
        return (Value){known || fails, !fails};
    }
    bool holds = (a == b && operation[1]) || (a < b && *operation == '<') || (a > b && *operation == '>');
    return (Value){known, *operation == '!' ? a != b : holds};
}

// `?` and `or` bind less tightly than `&&`. They stop the reader, and the compiler then decides.
static bool ends_term(const Reader *reader) {
    return reader->at >= reader->words.count ||
           str_in(reader->words.items[reader->at].text, LIST("&&", "||", ")", "?", "or"));
}

// Logic and comparisons only. A term with any other operator is unknown.
static Value read_binary(Reader *reader, size_t level, int depth) {
    static const char *const levels[][5] = {{"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}};
    enum { TERM = 2 };
    if (level == COUNT_OF(levels)) return read_operand(reader, depth);
    Value value = read_binary(reader, level + 1, depth);
    for (const char *const *operation = levels[level]; *operation;) {
        bool with_equals = (*operation)[1] == '=';
        char first[] = {**operation, 0};
        if (!word_is(reader->words, reader->at, with_equals ? first : *operation) ||
            (with_equals && !word_is(reader->words, reader->at + 1, "="))) {
            operation++;
            continue;
        }
        reader->at += 1 + (size_t)with_equals;
        value = apply(*operation, value, read_binary(reader, level + 1, depth));
        value.known &= level < TERM || !reader->table->presumes;
        operation = levels[level];
    }
    for (; level == TERM && !ends_term(reader); value.known = false)
        reader->at = words_step(reader->words, reader->at);
    return value;
}

// NULL unless it is to be spelled out.
static const Definition *use_in_guard(MacroTable *table, const char *name) {
    Definition *macro = map_get(&table->by_name, name);
    if (macro) macro->is_in_guard = true;
    return map_get(&table->spelled_out, name) ? macro : NULL;
}

static Words fill_in_defined(MacroTable *table, Words condition) {
    Words result = {0};
    for (size_t at = 0; at < condition.count; at++) {
        size_t name = at + 1 + word_is(condition, at + 1, "(");
        Word word = condition.items[at];
        if (word_is(condition, at, "defined") && name < condition.count) {
            const char *text = condition.items[name].text;
            Truth defined = is_defined(table, text);
            const Definition *macro = defined == TRUTH_MAYBE ? use_in_guard(table, text) : NULL;
            word.kind = defined == TRUTH_MAYBE ? SCAN_LITERAL : SCAN_NUMBER;
            word.text = macro && macro->as_defined ? macro->as_defined
                        : defined == TRUTH_YES     ? "1"
                        : defined == TRUTH_NO      ? "0"
                                                   : str_format(table->arena, "defined(%s)", text);
            at = name + (name - at - 1);
        }
        PUSH(table->arena, &result, word);
    }
    return result;
}

static const char *guard_text(MacroTable *table, Words condition) {
    EACH(i, condition) {
        const Definition *macro = use_in_guard(table, condition.items[i].text);
        if (macro && macro->as_value) condition.items[i].text = macro->as_value;
    }
    return words_text(table->arena, condition);
}

Liveness macro_table_decide(MacroTable *table, Words condition) {
    Reader reader = {.table = table};
    condition = fill_in_defined(table, condition);
    table->passed_unknown = false;
    expand(table, condition, &reader.words, FOR_CONDITIONS, 0);
    if (table->passed_unknown && !table->presumes)
        return (Liveness){TRUTH_MAYBE, words_text(table->arena, condition)};
    reader.words = fill_in_defined(table, reader.words);
    Value value = read_binary(&reader, 0, 0);
    if (value.known && reader.at == reader.words.count && table->work < MOST_WORK)
        return (Liveness){value.number ? TRUTH_YES : TRUTH_NO, NULL};
    return (Liveness){TRUTH_MAYBE, table->presumes ? NULL : guard_text(table, reader.words)};
}
