#include "kernels/cpu_sources.h"

#include "base/map.h"
#include "base/path.h"
#include "kernels/cpu_rewrite.h"
#include "kernels/headers.h"
#include "os/files.h"

#define CPU_REMEDY "put that code under #ifndef CUWELD_CPU, or run it on a GPU"

static const HeaderAlias headers[] = {
    {"cuweld_cpu.h", "cpu/runtime.cuh", NULL},
    {"cuweld_cpu_vectors.h", "cpu/vectors.cuh", NULL},
    {"cuweld_cpu_arithmetic.h", "cpu/arithmetic.cuh", NULL},
    {"cuweld_cpu_atomics.h", "cpu/atomics.cuh", NULL},
    {"cuweld_cpu_warps.h", "cpu/warps.cuh", NULL},
    {"cuweld_cpu_math.h", "cpu/math.cuh", NULL},
    {"cuweld_cpu_host.h", "cpu/host.cuh", NULL},
    {"cuda_fp16.h", "cpu/halves.cuh", NULL},
    {"cuda_bf16.h", NULL, "#include <cuda_fp16.h>\n"},
    {"cooperative_groups.h", "cpu/groups.cuh", NULL},
    {"cooperative_groups/reduce.h", NULL, "#include <cooperative_groups.h>\n"},
    {"cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h device_functions.h vector_types.h "
     "vector_functions.h math_constants.h",
     NULL, "#include <cuweld_cpu.h>\n"},
};

const char *cpu_copy_path(Arena *arena, const char *folder, const char *path) {
    return str_format(arena, "%s/copy%s", folder, path_without_dot_dots(arena, path));
}

// Refusals

static bool refuse(Error *error, const char *file, const char *what) {
    fail(error, ERR_CPU_UNSUPPORTED, "%s uses %s, which cannot run on the CPU", path_name(file), what);
    return error_hint(error, CPU_REMEDY);
}

static bool check_source(Arena *arena, const KernelSource *file, SourceTexts provided, Error *error) {
    const char *path = file->source.path;
    EACH(i, file->expansion.words) {
        Word word = file->expansion.words.items[i];
        if (!word.guard && str_equal(word.text, "wmma"))
            return refuse(error, word.file, "tensor cores (wmma)");
    }
    if (file->declarations.assembly_user)
        return refuse(error, path,
                      str_format(arena, "inline PTX (the asm in %s)", file->declarations.assembly_user));
    EACH(i, file->expansion.other_headers) {
        const char *name = file->expansion.other_headers.items[i];
        bool is_provided = false;
        EACH(j, provided) is_provided |= str_equal(str_after(provided.items[j].name, "include/"), name);
        if (str_equal(name, "mma.h")) return refuse(error, path, "tensor cores (<mma.h>)");
        if (!is_provided && str_starts_any(name, LIST("cuda", "cub/", "thrust/", "cooperative_groups",
                                                      "cublas", "cudnn", "cufft", "curand", "cusolver",
                                                      "cusparse", "cuComplex", "cutlass/", "cute/", "nccl")))
            return refuse(error, path, str_format(arena, "<%s>", name));
    }
    return true;
}

const char *cpu_doubt(Arena *arena, const KernelSources *sources) {
    EACH(i, sources->files) {
        Words words = sources->files.items[i].expansion.words;
        bool has_volatile_data = false;
        EACH(j, words)
            has_volatile_data |= word_is(words, j, "volatile") && !word_is(words, j + 1, "(") &&
                                 !word_is(words, j - 1, "const");
        if (has_volatile_data && words_have(words, "__shared__") && !words_have(words, "__syncwarp"))
            return str_format(
                arena,
                "%s has volatile data and no __syncwarp; on the CPU, a warp's lanes do not run in step",
                path_name(sources->files.items[i].source.path));
    }
    return NULL;
}

bool cpu_explain_failure(Error *error) {
    if (error->code != ERR_COMPILE_FAILED || !error->output) return false;
    Arena *arena = error->arena;
    Strs lines = str_split(arena, error->output, "\n");
    EACH(i, lines) {
        const char *complaint = strstr(lines.items[i], "error: ");
        if (!complaint) continue;
        if (!strstr(complaint, "declared") && !strstr(complaint, "name a type") &&
            !strstr(complaint, "unknown type"))
            break;
        Words words = words_of(
            arena,
            str_replace(arena, str_replace(arena, str_replace(arena, complaint, "'", " "), "\u2018", " "),
                        "\u2019", " "));
        EACH(j, words) {
            const char *name = words.items[j].text;
            if (!str_starts_any(name,
                                LIST("__", "cuda", "tex1D", "tex2D", "tex3D", "surf1D", "surf2D", "surf3D",
                                     "this_grid", "grid_group", "this_cluster", "coalesced_")))
                continue;
            error->code = ERR_CPU_UNSUPPORTED;
            error->message = str_format(arena, "%s is not available on the CPU", name);
            return error_hint(error, CPU_REMEDY);
        }
        break;
    }
    return error_cause(error, "it was compiled for the CPU, by the host compiler");
}

bool cpu_sources(Arena *arena, const KernelSources *sources, bool with_conversions, SourceTexts *files,
                 Error *error) {
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        Strs names = str_split(arena, headers[i].names, " ");
        Bytes text = bytes_of(alias_text(headers[i]));
        EACH(j, names) PUSH(arena, files, (SourceText){path_join(arena, "include", names.items[j]), text});
    }
    Map copied = {0};
    EACH(i, sources->files) {
        const KernelSource *file = &sources->files.items[i];
        if (!check_source(arena, file, *files, error)) return false;
        EACH(j, file->expansion.files) {
            const char *path = file->expansion.files.items[j],
                       *copy = cpu_copy_path(arena, ".", path) + strlen("./");
            Bytes text;
            if (!map_add(arena, &copied, copy)) continue;
            if (!os_read_file(arena, path, &text))
                return fail(error, ERR_SOURCE_NOT_FOUND, "cannot read %s: %s", path, os_last_error(arena));
            PUSH(arena, files, (SourceText){copy, cpu_rewrite(arena, path, text, with_conversions)});
        }
    }
    return true;
}
