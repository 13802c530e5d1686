#include "flags/effects.h"
#include "flags/options.h"
#include "unit.h"

static Flags parsed(Arena *arena, const char *line, Dialect dialect) {
    return flags_parse(arena, str_split(arena, line, " "), dialect);
}

static void every_spelling_of_an_option_gives_its_value(void **state) {
    for (const char *const *line = LIST("-DN=1", "-D N=1", "--define-macro N=1", "--define-macro=N=1"); *line;
         line++) {
        assert_string_equal(flags_value(parsed(*state, *line, DIALECT_NVCC), OPTION_DEFINE), "N=1");
        assert_string_equal(flags_value(parsed(*state, *line, DIALECT_GCC), OPTION_DEFINE), "N=1");
    }
    for (const char *const *line = LIST("-t4", "-t 4", "-t=4", "--threads 4"); *line; line++)
        assert_string_equal(flags_value(parsed(*state, *line, DIALECT_NVCC), OPTION_THREADS), "4");
    assert_string_equal(flags_value(parsed(*state, "-rdc a.cu", DIALECT_NVCC), OPTION_RDC), "true");
    assert_string_equal(flags_value(parsed(*state, "-rdc false", DIALECT_NVCC), OPTION_RDC), "false");
}

static void the_longest_name_wins(void **state) {
    Flags flags = parsed(*state, "-lineinfo -time=t.csv -include-pch a.pch -Ofc=max -lm", DIALECT_NVCC);
    assert_int_equal(flags.count, 5);
    assert_string_equal(strs_join(*state, flags_values(*state, flags, OPTION_LIBRARY), " "), "m");
    assert_null(flags_find(flags, OPTION_THREADS));
    assert_null(flags_find(flags, OPTION_FORCED_INCLUDE));
    assert_null(flags_find(flags, OPTION_OPTIMISE));
}

static void an_option_takes_a_word_only_where_its_tool_does(void **state) {
    assert_string_equal(flags_value(parsed(*state, "-O -DN", DIALECT_GCC), OPTION_DEFINE), "N");
    assert_string_equal(flags_value(parsed(*state, "-O 3", DIALECT_NVCC), OPTION_OPTIMISE), "3");
    assert_null(flags_find(parsed(*state, "-Xptxas -O0 -Xcompiler -DN", DIALECT_NVCC), OPTION_OPTIMISE));
    assert_null(flags_find(parsed(*state, "-I", DIALECT_GCC), OPTION_INCLUDE_DIR));
}

static void a_forwarded_value_may_stand_in_the_next_flag(void **state) {
    Flags flags = parsed(*state, "-Wl,-z,defs,-rpath -Xlinker /a,b -lm", DIALECT_GCC);
    size_t at = 0;
    assert_string_equal(strs_join(*state, flags_forwarded(*state, flags, &at), " "), "-z defs -rpath /a,b");
    assert_int_equal(at, 1);
}

static FlagEffects effects_of(Arena *arena, const char *line) {
    return flag_effects(arena, str_split(arena, line, " "), str_starts(line, "nvcc"), (Strs){0}, (Strs){0},
                        TESTS_DIR);
}

static void a_value_that_names_no_file_is_not_taken_for_one(void **state) {
    FlagEffects effects = effects_of(*state, "nvcc --cudart=unit -arch unit --default-stream=unit -std=unit");
    assert_true(!effects.stock_only && !effects.uses_cwd);
    assert_string_equal(effects_of(*state, "g++ -fthing=unit").stock_only, "-fthing=unit");
}

static void forwarded_flags_have_their_effects(void **state) {
    assert_true(effects_of(*state, "nvcc -Xcompiler -O2,-ffast-math").loose_math);
    assert_true(effects_of(*state, "nvcc -Xcudafe --diag_error=177").warnings_fail);
    assert_non_null(effects_of(*state, "nvcc -Xlinker -z,defs,-Map=out.map").uncached);
    assert_non_null(effects_of(*state, "nvcc -arch native").uncached);
    assert_null(effects_of(*state, "nvcc -Xptxas -O3,-v").uncached);
}

static void fused_multiply_add_makes_rounding_depend_on_inlining(void **state) {
    assert_true(effects_of(*state, "g++ -march=native").loose_math);
    assert_true(effects_of(*state, "nvcc -Xcompiler -mavx2,-mfma").loose_math);
    assert_true(effects_of(*state, "g++ -mavx512f -ffp-contract=off -ffp-contract=fast").loose_math);
    assert_false(effects_of(*state, "g++ -ffp-contract=off -march=haswell").loose_math);
    assert_int_equal(effects_of(*state, "g++ -march=nocona -mtune=haswell -mavx2").loose_math,
                     effects_of(*state, "g++").loose_math);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_spelling_of_an_option_gives_its_value),
                                       TEST(the_longest_name_wins),
                                       TEST(an_option_takes_a_word_only_where_its_tool_does),
                                       TEST(a_forwarded_value_may_stand_in_the_next_flag),
                                       TEST(a_value_that_names_no_file_is_not_taken_for_one),
                                       TEST(forwarded_flags_have_their_effects),
                                       TEST(fused_multiply_add_makes_rounding_depend_on_inlining)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
