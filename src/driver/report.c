#include "driver/report.h"

#include "plan/frameworks/torch_target.h"

enum { REPORT_VERSION = 1 };

Json report_begin(Arena *arena) {
    Json json = {.out = {.arena = arena}};
    json_begin_object(&json, NULL);
    json_int(&json, "version", REPORT_VERSION);
    return json;
}

const char *report_end(Json *json) {
    json_end_object(json);
    return buf_str(&json->out);
}

// "sm_90" and the like, from `-gencode arch=compute_90,code=[sm_90,compute_90]`, -arch and -code.
static Strs archs_in_flags(Arena *arena, Flags flags) {
    Strs values = flags_values(arena, flags, OPTION_CODE), names = {0};
    if (!values.count) values = flags_values(arena, flags, OPTION_ARCH);
    Strs pairs = flags_values(arena, flags, OPTION_GENCODE);
    EACH(i, pairs) {
        const char *code = strstr(pairs.items[i], "code=");
        if (code) strs_add(arena, &values, code + strlen("code="));
    }
    Strs words = str_split(arena, strs_join(arena, values, ","), ",[]\"\\ ");
    EACH(i, words) strs_add_new(arena, &names, words.items[i]);
    return names;
}

static Strs arch_names(Arena *arena, const Built *built) {
    Strs names = {0};
    if (!built->inputs.needs.compiles_cuda) return names;
    if (built->inputs.needs.arch_in_flags) return archs_in_flags(arena, built->inputs.flags.cuda);
    EACH(i, built->toolchain.archs)
        strs_add_new(arena, &names, arch_name(arena, built->toolchain.archs.items[i]));
    return names;
}

static void add_units(Json *json, const Built *built) {
    json_begin_array(json, "units");
    EACH(i, built->plan.units) {
        json_begin_object(json, NULL);
        json_str(json, "source", built->plan.units.items[i].source);
        json_str(json, "compiler", built->plan.units.items[i].command.items[0]);
        json_bool(json, "narrowed", built->outcome.units[i].narrowed);
        json_bool(json, "lazy", built->outcome.units[i].is_lazy);
        json_str(json, "whole_because", built->outcome.units[i].whole);
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_members(Json *json, const Built *built, int steps_run) {
    Arena *arena = json->out.arena;
    const Toolchain *tools = &built->toolchain;
    json_int(json, "version", REPORT_VERSION);
    json_str(json, "module", built->path);
    json_str(json, "name", built->plan.name);
    json_str(json, "kind", LIST("module", "shared", "exe")[built->request.kind]);
    json_int(json, "steps_run", steps_run);
    json_str(json, "cuda", tools->toolkit ? version_text(arena, tools->toolkit->version) : NULL);
    json_str(json, "host_compiler", tools->host->cxx);
    json_str(json, "python", tools->python ? tools->python->executable : NULL);
    json_str(json, "abi3", built->request.abi3 ? str_format(arena, "3.%d", built->request.abi3) : NULL);
    json_str(json, "torch", tools->torch ? version_text(arena, tools->torch->version) : NULL);
    if (tools->torch && built->request.wheel_root)
        json_str(json, "torch_target", torch_target(arena, &built->plan, built->inputs.include_dirs));
    json_bool(json, "torch_cxx11_abi", tools->torch && tools->torch->cxx11_abi);
    json_strs(json, "archs", arch_names(arena, built));
}

static void add_fallbacks(Json *json, const Built *all, size_t count) {
    json_begin_array(json, "fallbacks");
    for (const Built *built = all; built < all + count; built++) {
        EACH(i, built->plan.units) {
            if (!built->outcome.units[i].fallback) continue;
            json_begin_object(json, NULL);
            json_str(json, "source", built->plan.units.items[i].source);
            json_str(json, "reason", built->outcome.units[i].fallback);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void add_repairs(Json *json, const Built *all, size_t count) {
    Arena *arena = json->out.arena;
    Strs names = {0};
    for (const Built *built = all; built < all + count; built++) {
        EACH(i, built->flag_repairs.names) strs_add_new(arena, &names, built->flag_repairs.names.items[i]);
        EACH(i, built->plan.units) {
            EACH(j, built->outcome.units[i].repairs)
                strs_add_new(arena, &names, built->outcome.units[i].repairs.items[j]);
        }
    }
    json_strs(json, "repairs", names);
}

void report_add(Json *json, const Built *built) {
    json_begin_object(json, NULL);
    add_members(json, built, built->outcome.steps_run);
    json_str(json, "output", built->outcome.output ? built->outcome.output : "");
    add_fallbacks(json, built, 1);
    add_repairs(json, built, 1);
    add_units(json, built);
    json_end_object(json);
}

const char *report_json(Arena *arena, const Built *built) {
    Json json = {.out = {.arena = arena}};
    report_add(&json, built);
    return buf_str(&json.out);
}

void report_add_summary(Json *json, const Built *built, size_t count, int other_steps) {
    for (size_t i = 0; i < count; i++) other_steps += built[i].outcome.steps_run;
    add_members(json, built, other_steps);
    add_fallbacks(json, built, count);
    add_repairs(json, built, count);
}
