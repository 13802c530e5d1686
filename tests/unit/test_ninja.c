#include "base/shell.h"
#include "driver/torch/ninja.h"

#include "unit.h"

static void edges_get_the_commands_that_ninja_would_run(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    Edges edges = {0};
    assert_true(
        ninja_read(arena,
                   "flags = -a\nearly = $flags\n# a comment that ends in $\nflags = $flags $\n   -b$$\n"
                   "rule cc\n  command = cc $early ${flags} $own $in -o $out\n  depfile = $out.d\n"
                   "rule link\n  command = ld $in -o $out\n\n"
                   "build a$ b.o: cc c$:/a.c | a.h || first\n  own = -D$early\n"
                   "build all.so | all.map: link a$ b.o\ndefault all.so\n",
                   &edges));
    assert_int_equal(edges.count, 2);
    assert_string_equal(edges.items[0].command,
                        str_format(arena, "cc -a -a -b$ -D-a c:/a.c -o %s", shell_quote(arena, "a b.o")));
    assert_string_equal(strs_join(arena, edges.items[0].inputs, "|"), "c:/a.c|a.h|first");
    assert_string_equal(strs_join(arena, edges.items[1].outputs, "|"), "all.so|all.map");
    assert_true(edges.items[0].reads_headers && !edges.items[1].reads_headers);
}

static void what_is_wrong_or_unknown_is_refused(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    const char *const *texts =
        LIST("include other.ninja\n", "a = $(b)\n", "a = ${b\n", "a = $", "  a = b\n", "build a: phony b\n",
             "build a r b\n", "build : r b\n", "build a: r b\nbuild a: r c\n", "build a: r b |@ c\n",
             "build a: r b\n  rspfile = x\n", "build a: r b\nbuild c: r b\ndefault a\n",
             "rule loop\n  command = $command\nbuild a: loop b\n");
    for (; *texts; texts++)
        if (ninja_read(arena, str_format(arena, "rule r\n  command = x\nb = 1\n%s", *texts), &(Edges){0}))
            fail_msg("took %s", *texts);
}

static void operators_become_text_outside_quotes_and_substitutions(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    const struct {
        const char *text, *arguments;
        bool expands;
    } cases[] = {
        {"-a; b >c #d e#", "-a\\; b \\>c \\#d e#", false},
        {"'$a;' \"b;\" \\; a~", NULL, false},
        {"\"$a\"", NULL, true},
        {"$(a | b \"(\" $(c; d)) `e | f` ${g:-;}", NULL, true},
        {"$(a);", "$(a)\\;", true},
        {"~/a", NULL, true},
        {"$('", NULL, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ShellText read = shell_read(arena, cases[i].text);
        assert_string_equal(read.arguments, cases[i].arguments ? cases[i].arguments : cases[i].text);
        assert_int_equal(read.has_operators, cases[i].arguments != NULL);
        assert_int_equal(read.expands, cases[i].expands);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(edges_get_the_commands_that_ninja_would_run),
                                       TEST(what_is_wrong_or_unknown_is_refused),
                                       TEST(operators_become_text_outside_quotes_and_substitutions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
