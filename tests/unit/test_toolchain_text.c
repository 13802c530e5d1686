// The readers of architectures, versions and host_config.h.
#include "diagnose/explain/diagnose.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/find/search.h"
#include "toolchain/find/toolkit.h"

#include <setjmp.h>

#include <cmocka.h>

static Arena *arena;

static const char *archs_read_from(const char *text, const char *origin) {
    ArchRequest request;
    Error error = {.arena = arena};
    if (!arch_request_read(arena, text, origin, &request, &error)) return error_text(&error);
    EACH(i, request.families) {
        EACH(k, request.families.items[i].members)
            archs_add(arena, &request.exact, request.families.items[i].members.items[k]);
    }
    return request.native ? "native" : archs_text(arena, request.exact);
}

static void spellings_of_architectures(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"8.6", "sm_86"},
        {"86", "sm_86"},
        {"sm_86", "sm_86"},
        {"SM86", "sm_86"},
        {"sm-86", "sm_86"},
        {"sm 8.6", "sm_86"},
        {"compute_86", "compute_86"},
        {"8.6+PTX", "sm_86+PTX"},
        {"8.6 + ptx", "sm_86+PTX"},
        {"9.0a", "sm_90a"},
        {"100f", "sm_100f"},
        {"12.0", "sm_120"},
        {"86-real;90-virtual", "sm_86, compute_90"},
        {"Ampere", "sm_80, sm_86+PTX"},
        {"Ada Lovelace", "sm_89+PTX"},
        {"NVIDIA H100", "sm_90"},
        {"Native", "native"},
        {"9.0 7.5;8.0,8.0", "sm_75, sm_80, sm_90"},
        {"\"8.0;9.0\"\r\n", "sm_80, sm_90"},
        {"['8.0', '9.0']", "sm_80, sm_90"},
        {"\u201c8.0\u201d", "sm_80"},
        {"8.0\\;9.0;", "sm_80, sm_90"},
        {"sm_86,compute_86", "sm_86+PTX"},
        {"-arch=sm_86", "sm_86"},
        {"-gencode arch=compute_80,code=sm_86", "sm_86"},
        {"-gencode=arch=compute_90,code=[sm_90,compute_90]", "sm_90+PTX"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(archs_read_from(cases[i][0], "--arch"), cases[i][1]);
    assert_string_equal(archs_read_from("86;90-real;8.0", "CUDAARCHS"), "sm_80, sm_86+PTX, sm_90");
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"8,6", "8.0 or sm_80"}, {"12", "12.0 or sm_120"},
                                           {"gfx90a", "AMD"},       {"8.6;ampre", "'ampre' in CUDAARCHS"},
                                           {"8.6.1", "'8.6.1'"},    {"8.60", "'8.60'"},
                                           {";", "names no GPU"},   {"99999999999999", "is not a GPU"},
                                           {"-arch", "'-arch'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_non_null(strstr(archs_read_from(cases[i][0], "CUDAARCHS"), cases[i][1]));
}

static void what_runs_where(void **state) {
    (void)state;
    static const struct {
        const char *arch;
        int gpu;
        bool runs;
    } cases[] = {
        {"80", 86, true},         {"86", 80, false},        {"80", 90, false},    {"compute_80", 120, true},
        {"90a+ptx", 90, true},    {"90a+ptx", 100, false},  {"100f", 103, true},  {"100f+ptx", 120, false},
        {"100a", 103, false},     {"87", 89, false},        {"86", 87, false},    {"87", 87, true},
        {"compute_86", 87, true}, {"compute_87", 89, true}, {"101", 103, false},  {"100", 101, false},
        {"100f", 101, false},     {"100f", 110, false},     {"101", 110, true},   {"101a", 110, true},
        {"103f", 100, false},     {"120f+ptx", 121, true},  {"121f", 120, false}, {"70", 75, true},
        {"72", 75, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arch arch;
        assert_true(arch_read(cases[i].arch, &arch));
        assert_int_equal(arch_cubin_runs_on(arch, cases[i].gpu) || arch_ptx_runs_on(arch, cases[i].gpu),
                         cases[i].runs);
    }
}

static void spellings_of_cuda_versions(void **state) {
    (void)state;
    Version version;
    for (const char *const *text = LIST("12.4", "v12.4", "CUDA 12.4", "cuda-12.4", "cu124", "12.4.1"); *text;
         text++) {
        assert_true(cuda_version_read(arena, *text, &version) >= 2);
        assert_string_equal(release_text(arena, version), "12.4");
    }
    assert_int_equal(cuda_version_read(arena, "12.x", &version), 1);
    assert_int_equal(cuda_version_read(arena, "/opt/cuda-12.4", &version), 0);
}

static void limits_skip_other_vendors_clang(void **state) {
    (void)state;
    Facts facts = {0};
    toolkit_read_limits(
        arena,
        "#if (__GRCO_CLANG_COMPILER__ == 1) && ((__clang_major__ < 16) || (__clang_major__ > 18))\n"
        "#error -- unsupported Grace clang version!\n#endif\n"
        "#if __GNUC__ > 13\n\n#error -- unsupported GNU version!\n#endif\n"
        "#if (__clang_major__ >= 18) || (__clang_major__ < 3)\n#error -- unsupported clang version!\n#endif\n"
        "#if (__clang_major__ >= 30)\n#error -- unsupported HOS clang version!\n#endif\n",
        &facts);
    assert_string_equal(fact_get(facts, "max_gcc"), "13");
    assert_string_equal(fact_get(facts, "max_clang"), "17");
}

static ErrorCode diagnosis_with(const char *flags) {
    Error error = {.arena = arena,
                   .output = "error: no suitable conversion function from \"__half\" to \"float\" exists"};
    diagnose_build(arena, &(Machine){0}, &(Needs){.cuda_flags = str_split(arena, flags, " ")},
                   &(Toolchain){0}, &error);
    return error.code;
}

static void half_macros_count_in_every_spelling(void **state) {
    (void)state;
    assert_int_equal(diagnosis_with("--define-macro __CUDA_NO_HALF_CONVERSIONS__"),
                     ERR_HALF_OPERATORS_DISABLED);
    assert_int_equal(diagnosis_with("-D__CUDA_NO_HALF_CONVERSIONS__ -U __CUDA_NO_HALF_CONVERSIONS__"),
                     ERR_NONE);
}

static void a_missing_library_has_its_platforms_remedy(void **state) {
    (void)state;
    Discovery discovery = {arena, .inventory.python = &(Python){.executable = "py"},
                           .platform = &LINUX_PLATFORM};
    const Toolkit *toolkit = toolkit_of_release(arena, (Version){11, 8, 0});
    assert_string_equal(missing_library_remedy(&discovery, toolkit, "cublas"),
                        "run `py -m pip install nvidia-cublas-cu11`");
    discovery.platform = &WINDOWS_PLATFORM;
    assert_string_equal(missing_library_remedy(&discovery, toolkit, "cublas"),
                        "install cuBLAS with NVIDIA's installer");
}

static void newer_folders_come_first(void **state) {
    (void)state;
    Strs names = str_split(arena, "cuda-9.2 cuda-12.10 cuda-12.4 cuda-13.0", " ");
    sort_newest_first(&names);
    assert_string_equal(strs_join(arena, names, " "), "cuda-13.0 cuda-12.10 cuda-12.4 cuda-9.2");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(spellings_of_architectures),
                                       cmocka_unit_test(mistakes_are_named),
                                       cmocka_unit_test(what_runs_where),
                                       cmocka_unit_test(spellings_of_cuda_versions),
                                       cmocka_unit_test(limits_skip_other_vendors_clang),
                                       cmocka_unit_test(half_macros_count_in_every_spelling),
                                       cmocka_unit_test(a_missing_library_has_its_platforms_remedy),
                                       cmocka_unit_test(newer_folders_come_first)};
    arena = arena_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(arena);
    return failures;
}
