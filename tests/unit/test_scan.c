#include "base/path.h"
#include "os/files.h"
#include "source/preprocessor.h"
#include "source/scan.h"

#include "unit.h"

static Scan scan_text(Fixture *fixture, const char *text, const char *define) {
    const char *path = write_file(fixture, "main.cpp", text);
    ScanOptions options = {.for_module = true};
    if (define) strs_add(fixture->arena, &options.defines, define);
    strs_add(fixture->arena, &options.include_dirs, path_join(fixture->arena, fixture->folder, "include"));
    Scan scan;
    assert_true(scan_source(fixture->arena, path, &options, &scan));
    return scan;
}

#define TORCH "#include <torch/extension.h>\n"

static void only_live_includes_count(void **state) {
    const struct {
        const char *text;
        bool counts;
    } cases[] = {
        {TORCH, true},
        {"\xEF\xBB\xBF" TORCH, true},
        {"int a;\r #  include /* why */ \"ATen/ATen.h\"\r", true},
        {"#inc\\\r\nlude <c10/util/Half.h>", true},
        {"#define HEADER <torch/types.h>\n#include HEADER", true},
        {"int n = 1'000; /*\n*/\n" TORCH, true},
        {"#if 0\nit's off\n#else\n" TORCH "#endif", true},
        {"#if CUDA_VERSION >= 12000\n" TORCH "#endif", true},
        {"#if !(FOO + 1)\n#elif __has_include(<x>)\n" TORCH "#endif", true},
        {"#ifdef _WIN32\n#else\n" TORCH "#endif", true},
        {"#if defined(GIVEN) && GIVEN\n" TORCH "#endif", true},
        {"const char *s = \"/*\";\n" TORCH, true},
        {"#if PY_MAJOR_VERSION >= 3\n" TORCH "#endif", true},
        {"#if 0 && A ? 1 : 1\n" TORCH "#endif", true},
        {"#ifdef _WIN32\n#define HEADER <torch/types.h>\n#endif\n#include HEADER", true},
        {"#define IN(name) <torch/name.h>\n#include IN(types)", true},
        {"#ifndef _SET\n#define _SET 0\n#endif\n#if _SET\n" TORCH "#endif", true},
        {"#ifdef CUDA_ENABLED\n" TORCH "#endif", false},
        {"#if defined(USE_CUDA) && CUDA_VERSION / 1000 >= (A ? 11 : 12)\n" TORCH "#endif", false},
        {"#define HAS(x) x\n#if HAS(0)\n" TORCH "#endif", false},
        {"// " TORCH, false},
        {"// continued \\\n" TORCH, false},
        {"/*\n" TORCH "*/", false},
        {"auto s = R\"x(\n)\"\n" TORCH ")x\";", false},
        {"#if 0\n#if 1\n#else\n#endif\n" TORCH "#endif", false},
        {"#if 1\n#elif 1\n" TORCH "#endif", false},
        {"#if (0) && UNKNOWN(3)\n" TORCH "#endif", false},
        {"#ifdef WITH_TORCH\n" TORCH "#endif", false},
        {"#undef GIVEN\n#if defined GIVEN || false\n" TORCH "#endif", false},
        {"#define USE 0\n#if USE\n" TORCH "#endif", false},
        {"#define USE 0UL\n#if USE\n" TORCH "#endif", false},
        {"#define __device__\n#ifndef __device__\n" TORCH "#endif", false},
        {"#ifndef GIVEN && OTHER\n" TORCH "#endif", false},
        {"#if 1u\n#else\n" TORCH "#endif", false},
        {"#ifdef __CUDACC__\n" TORCH "#endif", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (scan_text(*state, cases[i].text, "GIVEN").uses_torch != cases[i].counts)
            fail_msg("%s", cases[i].text);
    }
}

static void finds_the_modules_name(void **state) {
    const char *const cases[][2] = {
        {"PYBIND11_MODULE(one, m) {}", "one"},
        {"NB_MODULE (\n/* name */ two, m) {}", "two"},
        {"PyMODINIT_FUNC PyInit_three(void) {}", "three"},
        {"#define NAME INNER\n#define INNER four\nPYBIND11_MODULE(NAME, m) {}", "four"},
        {"#ifdef TORCH_EXTENSION_NAME\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}\n#endif",
         "TORCH_EXTENSION_NAME"},
        {"#ifndef TORCH_EXTENSION_NAME\n#define TORCH_EXTENSION_NAME "
         "own\n#endif\nNB_MODULE(TORCH_EXTENSION_NAME, m)",
         "own"},
        {"#define JOIN(a, b) a##b\nNB_MODULE(JOIN(pas, ted), m) {}", "pasted"},
        {"PYBIND11_MODULE(GIVEN, m) {}", "five"},
        {"// NB_MODULE(no, m)\nauto s = \"PyInit_no()\";\n#if 0\nNB_MODULE(no, m)\n#endif\nNB_MODULE(six, m)",
         "six"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Scan scan = scan_text(*state, cases[i][0], "GIVEN=five");
        assert_string_equal(strs_join(((Fixture *)*state)->arena, scan.module_names, " "), cases[i][1]);
    }
    Scan hidden = scan_text(*state, "#define MODULE(name) PYBIND11_MODULE(name, m)\nMODULE(seven) {}", NULL);
    assert_true(hidden.has_module && !hidden.module_names.count);
    assert_false(scan_text(*state, "#define NB_MODULE(name, m) void unused()\n", NULL).has_module);
}

static void follows_the_users_headers(void **state) {
    write_file(*state, "include/outer.h", "#include \"outer.h\"\n#include \"../kernel.cu\"");
    write_file(*state, "kernel.cu", "#include <nanobind/nanobind.h>\n#include <cub/cub.cuh>");
    write_file(*state, "cuda_helpers.h", "");
    Scan scan = scan_text(*state, "#include <outer.h>", NULL);
    assert_true(scan.includes_cu && scan.uses_nanobind && scan.uses_cuda);
    assert_int_equal(scan.included_files.count, 2);
    assert_false(scan_text(*state, "#include \"cuda_helpers.h\"", NULL).uses_cuda);
}

static void survives_any_prefix_of_a_file(void **state) {
    const char *text =
        "#if defined(A) && !(B || 1\n#include <a\n#elif\n#endif\n#endif\n#else\n#define\n#define X X\n"
        "#include X\nu8R\"a(b)a\" '\\'' \"\\\"\" /* */ \\\nPYBIND11_MODULE(X";
    for (size_t size = 0; size <= strlen(text); size++)
        assert_false(scan_text(*state, str_slice(((Fixture *)*state)->arena, text, size), NULL).uses_torch);
}

static void a_program_leaves_its_binding_out(void **state) {
    const char *path = write_file(*state, "main.cpp", "#ifdef TORCH_EXTENSION_NAME\n" TORCH "#endif");
    Scan scan;
    assert_true(scan_source(((Fixture *)*state)->arena, path, &(ScanOptions){0}, &scan));
    assert_false(scan.uses_torch);
}

// Each would take minutes, or all memory, if it were quadratic.
static void long_texts_take_linear_time(void **state) {
    const char *const cases[][3] = {{"#if _A\n", "#elif _B\n", "#endif"},
                                    {"", "#if _A\n", ""},
                                    {"#define F(x) x\n#if ", "F(", "\n#endif"},
                                    {"#define F(x) x\n#define G ", "F ", "\n#if G\n#endif"},
                                    {"#define G a", "##a", "\n#if G\n#endif"},
                                    {"#define F(a", ",a<a", ") a"},
                                    {"", "NB_MODULE(", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Fixture one = {arena_new(), ((Fixture *)*state)->folder};
        Buf text = {.arena = one.arena};
        buf_format(&text, TORCH "%s", cases[i][0]);
        for (int n = 0; n < 100000; n++) buf_add_str(&text, cases[i][1]);
        buf_add_str(&text, cases[i][2]);
        assert_true(scan_text(&one, buf_str(&text), NULL).uses_torch);
        arena_free(one.arena);
    }
}

static Expansion expand_text(Fixture *fixture, const char *text) {
    Expansion expansion;
    assert_true(
        expand_source(fixture->arena, write_file(fixture, "main.cu", text), &(ExpandOptions){0}, &expansion));
    return expansion;
}

static void a_guard_does_not_grow_with_its_chain(void **state) {
    Buf text = {.arena = ((Fixture *)*state)->arena};
    buf_add_str(&text, "#if _A\n");
    for (int n = 0; n < 5000; n++) buf_add_str(&text, "#elif _B\n");
    buf_add_str(&text, "#elif _LAST\nword\n#endif");
    const char *guard = expand_text(*state, buf_str(&text)).words.items[0].guard;
    assert_true(strstr(guard, "_LAST") && strlen(guard) < 5000);
}

static void the_compiler_decides_what_is_open(void **state) {
    const char *const cases[][2] = {
        {"#if CUDA_VERSION >= 12000\nword\n#endif", "CUDA_VERSION >= 12000"},
        {"#ifdef _A\n#define HAS(x) 1\n#else\n#define HAS(x) 0\n#endif\n#if HAS(a)\nword\n#endif", "HAS(a)"},
        {"#if 0 && _A + 1\nother\n#elif MODE == 0\nword\n#endif", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Words words = expand_text(*state, cases[i][0]).words;
        assert_true(words.count == 1 && word_is(words, 0, "word"));
        assert_string_equal(words.items[0].guard ? words.items[0].guard : "", cases[i][1]);
    }
}

static void kernels_are_found_as_deep_as_modules(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    for (int i = 0; i < 100; i++)
        write_file(*state, str_format(arena, "%d.h", i),
                   i < 99 ? str_format(arena, "#include \"%d.h\"", i + 1) : "word");
    assert_true(word_is(expand_text(*state, "#include \"0.h\"").words, 0, "word"));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(only_live_includes_count),
                                       TEST(finds_the_modules_name),
                                       TEST(follows_the_users_headers),
                                       TEST(survives_any_prefix_of_a_file),
                                       TEST(a_program_leaves_its_binding_out),
                                       TEST(long_texts_take_linear_time),
                                       TEST(a_guard_does_not_grow_with_its_chain),
                                       TEST(the_compiler_decides_what_is_open),
                                       TEST(kernels_are_found_as_deep_as_modules)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
