#include "compile/source_errors.h"

#include "base/path.h"

typedef struct {
    const char *file, *text;
    const char *quoted_line; // of the source
} Message;

// NVIDIA's front end writes `file(3): error: ...`, gcc `file:3:7: error: ...`.
static bool read_first_error(Arena *arena, const char *output, Message *message) {
    Strs lines = str_split(arena, output, "\n");
    EACH(i, lines) {
        const char *line = lines.items[i], *kind = strstr(line, ": error"), *end = kind;
        if (!kind || is_space(*line)) continue;
        if (!str_starts(kind, ": error: ")) return false;
        while (end > line && strchr("0123456789():", end[-1])) end--;
        // gcc's quotes depend on the locale.
        const char *text = str_replace(arena, kind + strlen(": error: "), "\xE2\x80\x98", "'");
        *message = (Message){str_slice(arena, line, (size_t)(end - line)),
                             str_replace(arena, text, "\xE2\x80\x99", "'"),
                             i + 1 < lines.count ? lines.items[i + 1] : ""};
        return true;
    }
    return false;
}

// A lost name draws another error first; but a lost template can turn `<` into a comparison.
static bool is_syntax(const Message *message) {
    if (str_equal(message->text, "expected an expression")) return !strstr(message->quoted_line, ">(");
    return str_starts_any(
        message->text, LIST("expected a \";\"", "expected a \")\"", "expected a \"]\"", "expected a \"}\"",
                            "expected a \"(\"", "expected a statement", "expected a declaration",
                            "unrecognized token", "extra text after expected end of number", "expected ';'",
                            "expected ',' or ';'", "expected '}'", "expected ']'", "expected ')' before ';'",
                            "expected primary-expression before ';'", "expected declaration before '}'"));
}

static const char *undeclared_name(Arena *arena, const char *text) {
    const char *name = str_after(text, "identifier \"");
    if (name ? !str_ends(text, "\" is undefined") : !strstr(text, "' was not declared in this scope"))
        return NULL;
    if (!name) name = text + 1;
    size_t size = 0;
    while (is_word_char(name[size])) size++;
    return size && strchr("\"'", name[size]) ? str_slice(arena, name, size) : NULL;
}

bool is_source_error(const UnitBuild *unit, const Step *step) {
    Arena *arena = unit->build->run->arena;
    const Plan *plan = unit->build->plan;
    Message message;
    // The host compile of a CUDA unit reads generated text.
    bool reads_source = unit->unit->kind == UNIT_NVCC ? step->kind == STEP_CUDAFE || step->kind == STEP_CICC
                                                      : step->kind == STEP_COMPILE;
    // nvcc stops at cudafe++, with another status and maybe more errors than cicc gives.
    if (unit->build->run->options->replay_output && step->kind == STEP_CICC) return false;
    if (step->result->error.code || !read_first_error(arena, step->result->output, &message)) return false;
    // The stock command might never end.
    if (str_starts(message.text, "#include nested ")) return true;
    if (!reads_source ||
        is_library_header(arena, plan->narrowable_dirs, path_absolute(arena, plan->cwd, message.file)))
        return false;
    if (is_syntax(&message)) return true;
    const char *name = undeclared_name(arena, message.text);
    if (!name || *name == '_') return false;
    EACH(i, unit->steps) {
        const StepResult *result = unit->steps.items[i]->result;
        if (result->state == STEP_DONE && strs_contain(result->notes.lost_names, name)) return false;
    }
    return true;
}

bool has_doubtful_warning(const Step *step) {
    for (const char *const *name =
             LIST("[-Wimplicit-fallthrough", "[-Wtautological-compare", "[-Wparentheses-equality",
                  "[-Wself-assign", "[-Wmisleading-indentation", "[-Wduplicated-branches");
         *name; name++)
        if (strstr(step->result->output, *name)) return true;
    return false;
}
