// Lists of architectures as people type them.
#include "toolchain/arch.h"

#include "flags/options.h"
#include "host/version.h"

// The families hold what torch's builder gives them, so that a TORCH_CUDA_ARCH_LIST means the same here.
static const struct {
    const char *name, *members;
} names[] = {
    {"kepler", "35+ptx"},
    {"kepler+tesla", "37"},
    {"maxwell", "50 52+ptx"},
    {"maxwell+tegra", "53"},
    {"pascal", "60 61+ptx"},
    {"volta", "70+ptx"},
    {"volta+tegra", "72"},
    {"turing", "75+ptx"},
    {"ampere", "80 86+ptx"},
    {"ampere+tegra", "87"},
    {"ada", "89+ptx"},
    {"lovelace", "89+ptx"},
    {"hopper", "90+ptx"},
    {"blackwell", "100 103 120 121+ptx"},
    {"blackwell+tegra", "110"},
    {"p100", "60"},
    {"v100", "70"},
    {"t4", "75"},
    {"a100", "80"},
    {"a10", "86"},
    {"a10g", "86"},
    {"a40", "86"},
    {"l4", "89"},
    {"l40", "89"},
    {"l40s", "89"},
    {"h100", "90"},
    {"h200", "90"},
    {"gh200", "90"},
    {"b200", "100"},
    {"gb200", "100"},
    {"b300", "103"},
};

static bool read_name(Arena *arena, const char *word, ArchRequest *request) {
    bool ptx = str_ends(word, "+ptx");
    const char *name = ptx ? str_slice(arena, word, strlen(word) - 4) : word;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!str_equal(names[i].name, name)) continue;
        ArchFamily family = {.name = name};
        Strs members = str_split(arena, names[i].members, " ");
        EACH(k, members) {
            Arch arch;
            arch_read(members.items[k], &arch);
            arch.ptx |= ptx && k + 1 == members.count;
            archs_add(arena, &family.members, arch);
        }
        PUSH(arena, &request->families, family);
        return true;
    }
    return false;
}

static bool read_word(Arena *arena, const char *word, ArchRequest *request) {
    Arch arch;
    if (arch_read(word, &arch)) {
        // To CMake a bare number means both forms.
        arch.ptx |= str_equal(request->origin, "CUDAARCHS") && is_digit(*word) && !strpbrk(word, ".-");
        archs_add(arena, &request->exact, arch);
    } else if (str_in(word, LIST("native", "auto"))) {
        request->native = true;
    } else if (str_equal(word, "all")) {
        request->all = true;
    } else if (str_in(word, LIST("all-major", "all_major", "common"))) {
        request->all_major = true;
    } else {
        return read_name(arena, word, request);
    }
    return true;
}

// What is left of a word once nvcc's own syntax is taken off; NULL if that is nothing.
static const char *without_flag(Arena *arena, const char *word, bool has_code) {
    Flag flag = flags_parse(arena, (Strs){(const char *[]){word, "value"}, 2, 0}, DIALECT_NVCC).items[0];
    bool name_alone = flag.words.count == 2 && (flag.option == OPTION_GENCODE || flag.option == OPTION_ARCH);
    if (name_alone || str_equal(word, "nvidia")) return NULL;
    const char *value = strrchr(word, '=');
    if (!value) return word;
    return (has_code && strstr(word, "arch=")) || !value[1] ? NULL : value + 1;
}

static bool reject(const char *word, const char *origin, Error *error) {
    const char *end;
    int number = leading_number(word, &end);
    fail(error, ERR_ARCH_INVALID, "'%s' in %s is not a GPU architecture", word, origin);
    if (str_starts(word, "gfx")) return error_hint(error, "that is an AMD GPU; cuweld builds for NVIDIA's");
    if (!*end && number > 2 && number < 20)
        return error_hint(error, "give the minor number too, after a point: %d.0 or sm_%d0", number, number);
    return error_hint(error, "write it like 8.6, sm_86, compute_86, 8.6+PTX, 9.0a, Ampere or native; "
                             "`nvidia-smi --query-gpu=compute_cap --format=csv` prints a GPU's number");
}

bool arch_request_read(Arena *arena, const char *text, const char *origin, ArchRequest *request,
                       Error *error) {
    *request = (ArchRequest){.origin = origin};
    const char *plain = str_lower(arena, text);
    plain = str_replace(arena, str_replace(arena, plain, " +", "+"), "+ ", "+");
    plain = str_replace(arena, str_replace(arena, plain, "sm ", "sm_"), "compute ", "compute_");
    for (const char *const *quote = LIST("\u201c", "\u201d", "\u2018", "\u2019", "\u00a0"); *quote; quote++)
        plain = str_replace(arena, plain, *quote, " ");
    Strs words = str_split(arena, plain, " \t\r\n;,:|\\\"'[](){}");
    if (!words.count) {
        fail(error, ERR_ARCH_INVALID, "%s names no GPU architecture", origin);
        return error_hint(error, "write it like 8.6, sm_86 or native");
    }
    EACH(i, words) {
        const char *word =
            without_flag(arena, words.items[i], strstr(plain, "code=") && strstr(plain, "arch="));
        if (word && !read_word(arena, word, request)) return reject(word, origin, error);
    }
    bool any = request->exact.count || request->families.count;
    return any || request->native || request->all || request->all_major || reject(plain, origin, error);
}
