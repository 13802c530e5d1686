#include "binary/bytes.h"
#include "binary/compare/fingerprint.h"
#include "binary/compare/stable_names.h"
#include "binary/compare/x86.h"
#include "binary/fatbin.h"
#include "os/process.h"
#include "os/system.h"

#include "unit.h"

static const char *output_of(Arena *arena, const char *const *words) {
    Command command = {.env = os_environment(arena)};
    strs_add_list(arena, &command.argv, words);
    Completed done;
    ProcessGroup *group = os_group_new();
    assert_true(os_run(arena, group, &command, &done, &(Error){.arena = arena}));
    os_group_free(group);
    assert_int_equal(done.status, 0);
    return done.out.data;
}

// The maths library has hand-written code for every vector extension, and compiled code besides.
static void instructions_agree_with_objdump(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    const char *path = str_trim(arena, output_of(arena, LIST("cc", "-print-file-name=libmvec.so.1")));
    Bytes file;
    Elf elf;
    if (!os_read_file(arena, path, &file) || !elf_read(arena, file, path, &elf, &(Error){.arena = arena}) ||
        elf.machine != ELF_MACHINE_X86_64) {
        skip();
        return;
    }
    size_t checked = 0;
    for (const char *const *name = LIST(path, os_own_binary(arena)); *name; name++) {
        Strs lines = str_split(
            arena, output_of(arena, LIST("objdump", "-d", "--insn-width=16", "-j", ".text", *name)), "\n");
        EACH(i, lines) {
            Strs columns = str_split(arena, lines.items[i], "\t");
            if (columns.count != 3 || str_starts(columns.items[1], "9b "))
                continue; // objdump joins fwait to the next
            Strs hex = str_split(arena, columns.items[1], " ");
            char code[16] = {0};
            EACH(j, hex) code[j] = (char)strtol(hex.items[j], NULL, 16);
            X86Instruction found;
            bool relative = strstr(columns.items[2], "(%rip)");
            if (!x86_decode((Bytes){code, hex.count}, &found) || found.size != hex.count ||
                relative != (found.kind == X86_ADDRESS || found.kind == X86_MEMORY))
                fail_msg("%s", lines.items[i]);
            if (found.distance_size) {
                const char *text = columns.items[2],
                           *target = relative ? strstr(text, "# ") + 2 : strstr(text, " <");
                while (!relative && target[-1] != ' ') target--;
                assert_int_equal(strtoull(lines.items[i], NULL, 16) + found.size + (uint64_t)found.distance,
                                 strtoull(target, NULL, 16));
            }
            checked++;
        }
    }
    assert_true(checked > 10000);
}

static void names_lose_only_what_varies(void **state) {
    Arena *arena = ((Fixture *)*state)->arena;
    const char *const same[][2] = {
        {"_ZN32_GLOBAL__N__b92caa7d_5_fb_cu_tab4anonEPf",
         "_ZN37_GLOBAL__N__7a0082c1_5_fb_cu_5ce0dc094anonEPf"},
        {"_ZN3c1030_INTERNAL_b92caa7d_5_fb_cu_tab1fEv", "_ZN3c1035_INTERNAL_7a0082c1_5_fb_cu_5ce0dc091fEv"},
        {"_Z59__device_stub__ZN32_GLOBAL__N__b92caa7d_5_fb_cu_tab4anonEPfPf",
         "_Z64__device_stub__ZN37_GLOBAL__N__7a0082c1_5_fb_cu_5ce0dc094anonEPfPf"},
        {"__nv_static_21__b92caa7d_5_fb_cu_tab__Z2stPd", "__nv_static_26__7a0082c1_5_fb_cu_5ce0dc09__Z2stPd"},
        {"_Z1fv.constprop.0.isra.12", "_Z1fv.constprop.3.isra.0"},
        {"_ZN8pybind116detail7cast_opIbEENS0_11make_casterIT_E4typeEv",
         "_ZN8pybind116detail7cast_opIbEENS0_11type_casterIT_E4typeEv"},
    };
    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_string_equal(stable_symbol(arena, same[i][0]), stable_symbol(arena, same[i][1]));
    assert_string_equal(stable_symbol(arena, same[1][0]), "_ZN3c10<internal>1fEv");
    assert_string_equal(stable_symbol(arena, same[3][0]), "<static>__Z2stPd");
}

static MatchGrade match_of(Arena *arena, const char *first, const char *second) {
    Meaning a = meaning_begin(arena), b = meaning_begin(arena);
    meaning_add_literal(&a, (Literal){.text = first});
    meaning_add_literal(&b, (Literal){.text = second});
    if (!digest_equal(hash_end(&a.hasher), hash_end(&b.hasher))) return MATCH_NONE;
    Surroundings program = {0};
    map_add(arena, &program.units, "kernel");
    return literals_match(arena, (const Literal *[]){a.literals.items, b.literals.items},
                          (const Surroundings *[]){&program, &program});
}

static void strings_match_as_far_as_the_evidence_goes(void **state) {
    Fixture *fixture = *state;
    Arena *arena = fixture->arena;
    const char *header = write_file(fixture, "a.h", "");
    const struct {
        const char *first, *second;
        MatchGrade match;
    } cases[] = {
        {"0 < x && x > y", "0 < x && x > y", MATCH_EXACT},
        {"0 < x && x > y", "0 < z && z > y", MATCH_NONE},
        {"/my files/op/kernel.cu", "kernel.cu", MATCH_SAME_FILES},
        {"FAILED at \"/a/b.h/kernel.cpp\":12, a/b", "FAILED at \"b/kernel.cpp\":12, a/b", MATCH_SAME_FILES},
        {"FAILED at \"/a/kernel.cpp\":12", "FAILED at \"/a/kernel.cpp\":13", MATCH_NONE},
        {"error in /a/kernel.cu", "fault in /a/kernel.cu", MATCH_NONE},
        {header, "a.h", MATCH_SAME_FILES},
        {"/absent/a.h", "a.h", MATCH_FOLDER},
        {"/data/a/table.h", "/data/b/table.h", MATCH_FOLDER},
        {"/data/a/kernel.h", "/data/b/kernel.h", MATCH_FOLDER},
        {"/data/a/table.bin", "/data/b/table.bin", MATCH_NONE},
        {"void f(vec<3, P<highp>> *, T) [with T = P<int>]", "void f(vec<3, Q> *, T) [with T = Q]",
         MATCH_SPELLING},
        {"void f(T) [with T = int]", "void g(T) [with T = int]", MATCH_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(match_of(arena, cases[i].first, cases[i].second), cases[i].match);
        assert_int_equal(match_of(arena, cases[i].second, cases[i].first), cases[i].match);
    }
}

static uint32_t next_random(uint32_t *seed) { return (*seed = *seed * 1664525 + 1013904223) >> 8; }

// Exactly sized on the heap, so that the sanitizer sees any read past the end.
static char *damaged_copy(Bytes whole, uint32_t *seed, size_t *size) {
    *size = next_random(seed) % 8 ? whole.size : 1 + next_random(seed) % whole.size;
    char *copy = memcpy(malloc(*size), whole.data, *size);
    for (uint32_t changes = 1 + next_random(seed) % 16; changes--;)
        copy[next_random(seed) % *size] = (char)(next_random(seed) % 2 ? 0xff : next_random(seed));
    return copy;
}

static void damaged_libraries_are_read_or_refused(void **state) {
    Fixture *fixture = *state;
    const char *source =
        write_file(fixture, "a.c",
                   "#include <stdio.h>\nconst char *names[] = {\"a\"};\n_Thread_local int t = 1;\n"
                   "void end(int *); void g(void) { __attribute__((cleanup(end))) int x = t; puts(\"b\"); }"
                   "__attribute__((constructor)) void f(void) { puts(names[0]); }");
    const char *path = path_join(fixture->arena, fixture->folder, "a.so");
    output_of(fixture->arena,
              LIST("cc", "-shared", "-fPIC", "-fexceptions", "-Wl,-z,noseparate-code", source, "-o", path));
    Bytes whole;
    assert_true(os_read_file(fixture->arena, path, &whole));
    size_t refused = 0;
    for (uint32_t round = 0, seed = 1; round < 3000; round++) {
        Arena *arena = arena_new();
        Error error = {.arena = arena};
        size_t size;
        char *copy = damaged_copy(whole, &seed, &size);
        Elf elf;
        if (elf_read(arena, (Bytes){copy, size}, "a.so", &elf, &error))
            fingerprint_host_code(arena, &elf, "a.so", &(Fingerprint){0});
        else
            refused += error.code == ERR_BINARY_UNREADABLE;
        free(copy);
        arena_free(arena);
    }
    assert_in_range(refused, 100, 2900);
}

// Made by `nvcc -fatbin` from tests/unit/data/kernel.cu, whose first lines have the commands.
static void damaged_device_code_is_read_or_refused(void **state) {
    for (const char *const *name = LIST("plain", "lz4", "zstd"); *name; name++) {
        Arena *outer = ((Fixture *)*state)->arena;
        Bytes whole;
        assert_true(os_read_file(outer, str_format(outer, TESTS_DIR "/unit/data/%s.fatbin", *name), &whole));
        for (uint32_t round = 0, seed = 2; round < 1000; round++) {
            Arena *arena = arena_new();
            Error error = {.arena = arena};
            size_t size = whole.size;
            char *copy = round ? damaged_copy(whole, &seed, &size) : NULL;
            ElfSection section = {.name = ".nv_fatbin", .content = {copy ? copy : whole.data, size}};
            Fingerprint found = {0};
            if (!fingerprint_device_code(arena, &(Elf){.sections = {&section, 1, 1}}, *name, &found, &error))
                assert_int_equal(error.code, ERR_BINARY_UNREADABLE);
            Strs keys = {0};
            EACH(i, found.parts) strs_add(arena, &keys, found.parts.items[i].key);
            strs_sort(&keys);
            if (!round)
                assert_string_equal(strs_join(arena, keys, ", "),
                                    "add compute_80, add sm_90a, step compute_80, step sm_90a");
            free(copy);
            arena_free(arena);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(instructions_agree_with_objdump), TEST(names_lose_only_what_varies),
        TEST(strings_match_as_far_as_the_evidence_goes), TEST(damaged_libraries_are_read_or_refused),
        TEST(damaged_device_code_is_read_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
