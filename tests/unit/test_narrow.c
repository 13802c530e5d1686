// Runs the cases in tests/narrowing. reach.txt explains their form.
#include "source/narrow/library_names.h"
#include "source/narrow/narrow.h"

#include "unit.h"

#define NAMED(role) [ROLE_##role] = #role
static const char *const role_names[ROLE_COUNT] = {NAMED(STANDARD_NAMESPACE),
                                                   NAMED(IMPLICIT),
                                                   NAMED(IMPLICIT_MEMBER),
                                                   NAMED(IMPLICIT_CALL),
                                                   NAMED(COROUTINE_SIGN),
                                                   NAMED(COROUTINE),
                                                   NAMED(COROUTINE_MEMBER),
                                                   NAMED(CUDA_IMPLICIT),
                                                   NAMED(CUDA_PREFIX),
                                                   NAMED(LAMBDA_SIGN),
                                                   NAMED(LAMBDA),
                                                   NAMED(DEVICE_CONSTANTS),
                                                   NAMED(READS_SIGNATURE),
                                                   NAMED(READS_TYPE_NAME),
                                                   NAMED(ASSERTION),
                                                   NAMED(DEVICE_PRINT),
                                                   NAMED(PLAIN_STRUCT),
                                                   NAMED(ZERO_OWNER),
                                                   NAMED(ZERO_TYPE),
                                                   NAMED(LIST),
                                                   NAMED(STRING),
                                                   NAMED(STREAM),
                                                   NAMED(TENSOR),
                                                   NAMED(TENSOR_NAMESPACE),
                                                   NAMED(GENERIC_NAMESPACE),
                                                   NAMED(BINDING_NAMESPACE)};

typedef struct {
    const char *keyword, *text;
} Line;

typedef struct {
    const char *name;
    VEC(Line) lines;
} Case;

typedef VEC(Case) Cases;

static Cases read_cases(Arena *arena, const char *name) {
    Bytes text;
    assert_true(os_read_file(arena, path_join(arena, TESTS_DIR "/narrowing", name), &text));
    Strs lines = str_split(arena, text.data, "\r\n");
    Cases cases = {0};
    const char *keyword = "";
    EACH(i, lines) {
        const char *line = lines.items[i];
        size_t size = strcspn(line, " ");
        if (*line == '#') continue;
        if (size) keyword = str_slice(arena, line, size);
        Line read = {keyword, str_trim(arena, line + size)};
        if (str_equal(keyword, "case"))
            PUSH(arena, &cases, (Case){.name = read.text});
        else if (cases.count)
            PUSH(arena, &LAST(cases).lines, read);
    }
    assert_true(cases.count);
    return cases;
}

static bool has_word(Bytes text, const char *word) {
    for (const char *at = text.data; at && (at = strstr(at, word)); at++)
        if ((at == text.data || !is_word_char(at[-1])) && !is_word_char(at[strlen(word)])) return true;
    return false;
}

// Without line markers, and with one space for each run of blanks.
static const char *code_of(Arena *arena, const char *text) {
    Strs lines = str_split(arena, text, "\n"), words = {0};
    EACH(i, lines) {
        if (!str_starts(lines.items[i], "# "))
            strs_extend(arena, &words, str_split(arena, lines.items[i], " "));
    }
    return strs_join(arena, words, " ");
}

static NarrowOptions options_of(Arena *arena, Strs words) {
    static const char *const everything[] = {"*", NULL};
    NarrowOptions options = {.cwd = "/",
                             .cuda = strs_contain(words, "host") || strs_contain(words, "device"),
                             .device_only = strs_contain(words, "device"),
                             .separate_compilation = strs_contain(words, "rdc"),
                             .parts_binding_core = strs_contain(words, "core"),
                             .keeps_user_code = strs_contain(words, "warnings")};
    PUSH(arena, &options.library_dirs, (LibraryDir){"/library", everything});
    return options;
}

// Lines of code count as their keyword says, with what the preprocessor would make of CUDA's words.
static const char *text_of(Arena *arena, const Case *test, const char *keyword, const char *name) {
    Buf lines = {.arena = arena};
    EACH(i, test->lines) {
        Line line = test->lines.items[i];
        if (!str_equal(line.keyword, keyword)) continue;
        const char *repeated = str_after(line.text, "500 times ");
        for (int n = repeated ? 500 : 1; n--;) buf_format(&lines, "%s\n", repeated ? repeated : line.text);
    }
    const char *text = str_replace(arena, buf_str(&lines), "@", name);
    for (const char *const *word = LIST("global", "device", "host"); *word; word++)
        text = str_replace(arena, text, str_format(arena, "__%s__", *word),
                           str_format(arena, "__attribute__((%s))", *word));
    return text;
}

static Strs words_after(Arena *arena, const Case *test, const char *keyword, const char *name) {
    return str_split(arena, text_of(arena, test, keyword, name), " \n");
}

// What is wrong, or NULL. `name` stands for each @.
static const char *fault_of(Arena *arena, const Case *test, const char *name) {
    const char *late = text_of(arena, test, "late", name);
    Bytes before = bytes_of(
        str_format(arena,
                   "# 1 \"a.cu\"\n# 1 \"/library/a.h\" 1\n%s# 2 \"a.cu\" 2\n# 1 \"/other/b.h\" 1\n%s# 3 "
                   "\"a.cu\" 2\n%s%s%s",
                   text_of(arena, test, "library", name), text_of(arena, test, "unlisted", name),
                   text_of(arena, test, "user", name), *late ? "# 1 \"/library/c.h\" 1\n" : "", late));
    NarrowOptions options = options_of(arena, words_after(arena, test, "pass", name));
    Narrowed after;
    bool refused = !narrow(arena, before, &options, &after);
    if (refused != (*text_of(arena, test, "refused", name) != '\0'))
        return refused ? "it is refused" : "it is not refused";
    if (refused) return NULL;
    const char *code = code_of(arena, after.text.data), *expected = text_of(arena, test, "after", name);
    if (*expected && !str_equal(code, code_of(arena, expected)))
        return str_format(arena, "it became: %s", code);
    const struct {
        const char *keyword;
        Bytes text;
        bool present;
    } checks[] = {{"stays", after.text, true},
                  {"goes", after.text, false},
                  {"aside", after.bodies, true},
                  {"core", after.binding_core, true},
                  {"lost", bytes_of(strs_join(arena, after.lost_names, " ")), true},
                  {"file", bytes_of(after.device_code_has_file ? "matters" : "is_harmless"), true}};
    size_t checked = *expected != '\0';
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        Strs words = words_after(arena, test, checks[i].keyword, name);
        checked += words.count;
        EACH(j, words) {
            if (!checks[i].present && !has_word(before, words.items[j]))
                return "what should go was never there";
            if (has_word(checks[i].text, words.items[j]) != checks[i].present)
                return str_format(arena, "\"%s %s\" fails; it became: %s", checks[i].keyword, words.items[j],
                                  code);
        }
    }
    return checked ? NULL : "it checks nothing";
}

static bool passes(Arena *arena, const Case *test, const char *name) {
    const char *fault = fault_of(arena, test, name);
    EACH(i, test->lines) {
        if (!str_in(test->lines.items[i].keyword,
                    LIST("library", "unlisted", "user", "late", "pass", "role", "refused", "after", "stays",
                         "goes", "aside", "core", "lost", "file")))
            fault = "it has an unknown keyword";
    }
    if (fault) print_error("%s %s: %s\n", test->name, name, fault);
    return !fault;
}

static void the_rules_hold(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    int failures = 0;
    for (const char *const *file = LIST("reach.txt", "overloads.txt", "side_effects.txt", "cuda.txt"); *file;
         file++) {
        Cases cases = read_cases(arena, *file);
        EACH(i, cases) failures += !passes(arena, &cases.items[i], "");
    }
    assert_int_equal(failures, 0);
}

static void each_name_of_a_library_has_its_effect(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    Cases cases = read_cases(arena, "libraries.txt");
    int failures = 0;
    for (const LibraryNames *row = library_names; row < library_names + library_names_count; row++) {
        Strs names = str_split(arena, row->names, " ");
        bool tested = false;
        EACH(i, cases) {
            const Case *test = &cases.items[i];
            if (!strs_contain(words_after(arena, test, "role", ""), role_names[row->role])) continue;
            tested = true;
            EACH(j, names) failures += !passes(arena, test, names.items[j]);
            if (!fault_of(arena, test, "stranger")) fail_msg("%s: it holds for any name", test->name);
        }
        if (!tested) fail_msg("no case for %s's %s", row->library, row->names);
    }
    assert_int_equal(failures, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(the_rules_hold), TEST(each_name_of_a_library_has_its_effect)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
