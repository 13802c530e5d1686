#include "compile/dryrun.h"
#include "source/code_digest.h"
#include "source/depfile.h"

#include "unit.h"

static void depfiles_keep_odd_names(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    Strs files = depfile_prerequisites(arena, "unit : a\\ b.cu \\\r\n c$$.h d\\#.h\n\nc$$.h:\n");
    assert_string_equal(strs_join(arena, files, "|"), "a b.cu|c$.h|d#.h");
}

static void only_comments_and_blanks_leave_the_code_digest_alone(void **state) {
    (void)state;
    const struct {
        const char *first, *second;
        bool same;
    } cases[] = {
        {"int a; // one\n", "int  a; /* two */\r\n", true},
        {"int a;\nint b;", "int a;\n\nint b;", false},
        {"s = \"// one\";", "s = \"// two\";", false},
        {"s = R\"(\" // one\n)\";", "s = R\"(\" // two\n)\";", false},
        {"#include <a//b>\n", "#include <a//c>\n", false},
        {"important < f(\"-> http://one\");", "important < f(\"-> http://two\");", false},
        {"included < /* > // */ 1;", "included < /* > // */ 2;", false},
        {"#define F(x) x\n", "#define F (x) x\n", false},
        {"#define A /*\n*/ 1\n", "#define A\n 1\n", false},
        {"// \\\nint a;\n", "//\nint a;\n", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(
            digest_equal(code_digest(bytes_of(cases[i].first)), code_digest(bytes_of(cases[i].second))),
            cases[i].same);
}

static void a_dry_run_is_read_by_flag_and_refused_if_unknown(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    Dryrun dryrun = {0};
    assert_null(dryrun_parse(arena,
                             "#$ CICC_PATH=/cuda/nvvm/bin\n"
                             "#$ gcc -E -x c++ \"my file.cu\" -o \"a.ii\"\n"
                             "#$ \"$CICC_PATH/cicc\" \"a.ii\" --simt-only -o \"a.ptx\"\n",
                             (Strs){0}, &dryrun));
    assert_int_equal(dryrun.commands.count, 2);
    assert_true(strs_contain(dryrun.commands.items[0].argv, "my file.cu"));
    assert_int_equal(dryrun.commands.items[1].kind, STEP_CICC);
    assert_string_equal(dryrun.commands.items[1].argv.items[0], "/cuda/nvvm/bin/cicc");
    assert_non_null(dryrun_parse(arena, "#$ tileiras a.tile -o a.cubin\n", (Strs){0}, &(Dryrun){0}));
    assert_non_null(dryrun_parse(arena, "#$ ptxas a.ptx > log\n", (Strs){0}, &(Dryrun){0}));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(depfiles_keep_odd_names),
                                       TEST(only_comments_and_blanks_leave_the_code_digest_alone),
                                       TEST(a_dry_run_is_read_by_flag_and_refused_if_unknown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
