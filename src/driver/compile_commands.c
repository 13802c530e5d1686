#include "driver/compile_commands.h"

#include "base/json.h"
#include "base/path.h"
#include "os/files.h"
#include "plan/frameworks/framework_settings.h"
#include "plan/planner.h"
#include "toolchain/choose/trial.h"

// An editor's clang is often older than the toolkit, and then wants the textures that CUDA 12 has dropped.
static const char *const shims[][2] = {
    {"__clang_cuda_texture_intrinsics.h", "#if __clang_major__ < 16 && CUDA_VERSION >= 12000\n"
                                          "template <class, int, cudaTextureReadMode> struct texture;\n"
                                          "#endif\n"
                                          "#include_next <__clang_cuda_texture_intrinsics.h>\n"},
    {"texture_fetch_functions.h", "#if __has_include_next(<texture_fetch_functions.h>)\n"
                                  "#include_next <texture_fetch_functions.h>\n"
                                  "#endif\n"},
};

static const char *write_shims(Arena *arena, const Machine *machine) {
    Hasher key = cache_key("editor's headers");
    const char *folder = cache_named_path(arena, &machine->cache, hash_end(&key), "include");
    for (size_t i = 0; i < COUNT_OF(shims); i++) {
        const char *path = path_join(arena, folder, shims[i][0]);
        if (!os_is_file(path)) cache_put_named(arena, path, bytes_of(shims[i][1]), false);
    }
    cache_mark_used(path_parent(arena, folder));
    return folder;
}

// Those of nvcc's flags that decide what the source says.
static void add_for_clang(Arena *arena, Flags flags, Strs *words) {
    static const char *const spellings[] = {
        [OPTION_INCLUDE_DIR] = "-I", [OPTION_SYSTEM_INCLUDE_DIR] = "-isystem", [OPTION_DEFINE] = "-D",
        [OPTION_UNDEFINE] = "-U",    [OPTION_FORCED_INCLUDE] = "-include",     [OPTION_STANDARD] = "-std="};
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        if ((size_t)flag->option >= COUNT_OF(spellings) || !spellings[flag->option]) continue;
        Strs values = str_split(arena, flag->value, strpbrk(flag->value, "\\\"'") ? "" : ",");
        EACH(j, values) strs_add_format(arena, words, "%s%s", spellings[flag->option], values.items[j]);
    }
}

// The plan as it would be if clang compiled the CUDA sources.
static Plan plan_for_clang(Arena *arena, const Machine *machine, const Built *built) {
    Toolchain tools = built->toolchain;
    Inputs inputs = built->inputs;
    if (!inputs.needs.compiles_cuda || tools.cuda_clang || built->plan.msvc) return built->plan;
    Strs words = {0}, own = framework_settings(arena, machine, &built->request, &inputs, &tools).nvcc_flags;
    add_for_clang(arena, flags_parse(arena, own, DIALECT_NVCC), &words);
    add_for_clang(arena, inputs.flags.cuda, &words);
    inputs.flags.cuda = flags_parse(arena, words, DIALECT_GCC);
    tools.cuda_clang = "clang++";
    tools.archs = (Archs){0};
    tools.cuda_flags = clang_cuda_flags(arena, machine, tools.toolkit, tools.host);
    STRS_ADD(arena, &tools.cuda_flags, "--cuda-host-only", "-nocudalib", "-Xclang",
             "-fcuda-allow-variadic-functions", "-isystem", write_shims(arena, machine));
    return plan_commands(arena, machine, &built->request, &inputs, &tools, real_disk());
}

const char *compile_commands_json(Arena *arena, const Machine *machine, const Built *built, size_t count) {
    Json json = {.out = {.arena = arena}};
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < count; i++) {
        Plan plan = plan_for_clang(arena, machine, &built[i]);
        EACH(j, plan.units) {
            const Unit *unit = &plan.units.items[j];
            Strs arguments = {0};
            EACH(k, unit->command) {
                if (!str_equal(unit->command.items[k], "-fno-gnu-unique"))
                    strs_add(arena, &arguments, unit->command.items[k]);
            }
            STRS_ADD(arena, &arguments, "-c", unit->source);
            json_begin_object(&json, NULL);
            json_str(&json, "directory", plan.cwd);
            json_str(&json, "file", unit->source);
            json_strs(&json, "arguments", arguments);
            json_end_object(&json);
        }
    }
    json_end_array(&json);
    buf_add_char(&json.out, '\n');
    return buf_str(&json.out);
}
