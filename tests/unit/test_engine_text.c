#include "compile/dryrun.h"
#include "source/code_digest.h"
#include "source/depfile.h"
#include "source/narrow/narrow.h"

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
    assert_int_equal(dryrun.commands.items[1].tool, NVCC_CICC);
    assert_string_equal(dryrun.commands.items[1].argv.items[0], "/cuda/nvvm/bin/cicc");
    assert_non_null(dryrun_parse(arena, "#$ tileiras a.tile -o a.cubin\n", (Strs){0}, &(Dryrun){0}));
    assert_non_null(dryrun_parse(arena, "#$ ptxas a.ptx > log\n", (Strs){0}, &(Dryrun){0}));
}

// In the library's text, names that start with `keep` must stay and those with `drop` must go.
static void narrowing_keeps_what_the_user_can_reach(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    const char *const cases[][2] = {
        {"inline int keep1() { return 1; } inline int f() { return keep1(); } inline void drop1() {}",
         "int x = f();"},
        {"int keep1(); static int started = keep1(); int keep2() { return 0; } static const int drop1 = 1;",
         ""},
        {"struct A { inline void f(int); void f(long); }; void A::f(long keep1) {}", ""},
        {"struct A { int keep1; virtual void keep2(); void drop1(); };", "A a;"},
        {"struct A {}; struct B {}; template <class> struct T; template <> struct T<A> { int keep1; };"
         "template <> struct T<B> { int drop1; };",
         "T<A> t;"},
        {"namespace n { struct A {}; void f(A, int keep1); } namespace m { struct B {}; void f(B, int "
         "drop1); }",
         "void g(n::A a) { f(a, 1); }"},
        {"namespace n { struct A {}; struct B {}; void f(B *keep1, A); }",
         "void g(n::A a) { f(nullptr, a); }"},
        {"namespace n { struct A {}; A operator+(A, A); A &operator+=(A &, int keep1); }",
         "using n::operator+=;"},
        {"int keep1(); static PyMethodDef table[] = {keep1()}; int drop1(); static PyType_Slot slots[] = "
         "{drop1};",
         ""},
    };
    NarrowOptions options = {.cwd = "/"};
    const char *const *everything = LIST("*");
    PUSH(arena, &options.library_dirs, (LibraryDir){"/lib", everything});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = str_format(arena, "# 1 \"a.cpp\"\n# 1 \"/lib/a.h\" 1\n%s\n# 2 \"a.cpp\" 2\n%s\n",
                                      cases[i][0], cases[i][1]);
        Narrowed narrowed;
        assert_true(narrow(arena, bytes_of(text), &options, &narrowed));
        for (const char *const *name = LIST("keep1", "keep2"); *name; name++)
            if (strstr(text, *name) && !bytes_find(narrowed.text, *name))
                fail_msg("lost %s in %s", *name, text);
        if (bytes_find(narrowed.text, "drop")) fail_msg("kept too much of %s", text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(depfiles_keep_odd_names),
                                       TEST(only_comments_and_blanks_leave_the_code_digest_alone),
                                       TEST(a_dry_run_is_read_by_flag_and_refused_if_unknown),
                                       TEST(narrowing_keeps_what_the_user_can_reach)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
