#include "toolchain/arch.h"

#include "base/shell.h"
#include "host/version.h"

static bool skip(const char **at, const char *prefix) {
    size_t size = 0;
    for (; prefix[size]; size++)
        if (ascii_lower((*at)[size]) != prefix[size]) return false;
    *at += size;
    return true;
}

bool arch_read(const char *word, Arch *arch) {
    const char *at = word;
    bool virtual = skip(&at, "compute");
    if ((virtual || skip(&at, "sm")) && (*at == '_' || *at == '-')) at++;
    *arch = (Arch){.number = leading_number(at, &at), .cubin = !virtual, .ptx = virtual};
    if ((*at == '.' || *at == '_') && is_digit(at[1])) {
        arch->number = arch->number * 10 + (at[1] - '0');
        at += 2;
    }
    if (skip(&at, "a"))
        arch->suffix = 'a';
    else if (skip(&at, "f"))
        arch->suffix = 'f';
    if (skip(&at, "-virtual")) {
        arch->cubin = false;
        arch->ptx = true;
    } else if (!skip(&at, "-real") && skip(&at, "+ptx")) {
        arch->ptx = true;
    }
    return !*at && arch->number >= 20 && arch->number < 1000;
}

static int compare(Arch a, Arch b) {
    return a.number != b.number ? a.number - b.number : a.suffix - b.suffix;
}

void archs_add(Arena *arena, Archs *archs, Arch arch) {
    size_t at = 0;
    while (at < archs->count && compare(archs->items[at], arch) < 0) at++;
    if (at < archs->count && compare(archs->items[at], arch) == 0) {
        archs->items[at].cubin |= arch.cubin;
        archs->items[at].ptx |= arch.ptx;
        return;
    }
    PUSH(arena, archs, arch);
    memmove(archs->items + at + 1, archs->items + at, (archs->count - 1 - at) * sizeof arch);
    archs->items[at] = arch;
}

bool archs_contain(Archs archs, Arch arch) {
    EACH(i, archs) {
        if (compare(archs.items[i], arch) == 0) return true;
    }
    return false;
}

// A cubin runs on the GPUs of its major version, from its own on. Tegra's stand apart: each takes only its
// own code, which runs nowhere else. CUDA 13 renamed one of them.
static const struct {
    int number, renamed;
} tegras[] = {{32, 32}, {53, 53}, {62, 62}, {72, 72}, {87, 87}, {88, 88}, {101, 110}};

// The number that a Tegra has today; 0 for another GPU.
static int as_tegra(int number) {
    for (size_t i = 0; i < COUNT_OF(tegras); i++) {
        if (tegras[i].number == number) return tegras[i].renamed;
    }
    return 0;
}

bool arch_is_tegra(int number) { return as_tegra(number); }

// A family target covers the same GPUs as a plain cubin, and an `a` target only its own.
static bool covers(Arch arch, int gpu) {
    if (arch.number == gpu || as_tegra(arch.number) == gpu) return true;
    return arch.suffix != 'a' && !as_tegra(arch.number) && !as_tegra(gpu) && arch.number / 10 == gpu / 10 &&
           arch.number < gpu;
}

bool arch_cubin_runs_on(Arch arch, int gpu) { return arch.cubin && covers(arch, gpu); }

bool arch_ptx_runs_on(Arch arch, int gpu) {
    return arch.ptx && (arch.suffix ? covers(arch, gpu) : arch.number <= gpu);
}

int archs_next_after(Archs known, int number) {
    EACH(i, known) {
        if (known.items[i].number > number && !arch_is_tegra(known.items[i].number))
            return known.items[i].number;
    }
    return 0;
}

static const char *target(Arena *arena, Arch arch) {
    return str_format(arena, "%d%s", arch.number, (char[]){arch.suffix, '\0'});
}

const char *arch_name(Arena *arena, Arch arch) {
    return str_format(arena, "%s_%s", arch.ptx && !arch.cubin ? "compute" : "sm", target(arena, arch));
}

const char *archs_text(Arena *arena, Archs archs) {
    Buf text = {.arena = arena};
    EACH(i, archs) {
        Arch arch = archs.items[i];
        buf_format(&text, "%s%s%s", i ? ", " : "", arch_name(arena, arch),
                   arch.cubin && arch.ptx ? "+PTX" : "");
    }
    return buf_str(&text);
}

Strs archs_names(Arena *arena, Archs archs) {
    Strs names = {0};
    EACH(i, archs) strs_add(arena, &names, arch_name(arena, archs.items[i]));
    return names;
}

const char *archs_torch_list(Arena *arena, Archs archs, const char *separator) {
    Buf text = {.arena = arena};
    EACH(i, archs) {
        Arch arch = archs.items[i];
        buf_format(&text, "%s%d.%d%s%s", i ? separator : "", arch.number / 10, arch.number % 10,
                   (char[]){arch.suffix, '\0'}, arch.ptx ? "+PTX" : "");
    }
    return buf_str(&text);
}

const char *archs_set_command(Arena *arena, Archs archs) {
    Strs cmake = {0};
    EACH(i, archs) strs_add(arena, &cmake, target(arena, archs.items[i]));
    return shell_set_command(arena, LIST("TORCH_CUDA_ARCH_LIST", archs_torch_list(arena, archs, ";"),
                                         "CUDAARCHS", strs_join(arena, cmake, ";")));
}

Strs arch_nvcc_flags(Arena *arena, Archs archs) {
    Strs flags = {0};
    EACH(i, archs) {
        const char *name = target(arena, archs.items[i]);
        if (archs.items[i].cubin)
            strs_add_format(arena, &flags, "-gencode=arch=compute_%s,code=sm_%s", name, name);
        if (archs.items[i].ptx)
            strs_add_format(arena, &flags, "-gencode=arch=compute_%s,code=compute_%s", name, name);
    }
    return flags;
}

// clang cannot leave the cubin out, and whether it adds PTX unasked depends on its version.
Strs arch_clang_flags(Arena *arena, Archs archs) {
    Strs flags = {0};
    strs_add(arena, &flags, "--no-cuda-include-ptx=all");
    EACH(i, archs) {
        const char *name = target(arena, archs.items[i]);
        strs_add_format(arena, &flags, "--cuda-gpu-arch=sm_%s", name);
        if (archs.items[i].ptx) strs_add_format(arena, &flags, "--cuda-include-ptx=sm_%s", name);
    }
    return flags;
}
