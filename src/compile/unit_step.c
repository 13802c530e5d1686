#include "compile/unit_step.h"

#include "base/path.h"
#include "compile/costs.h"
#include "os/files.h"

Step *unit_new_step(UnitBuild *unit, StepKind kind, const char *tool, const char *detail, Strs argv) {
    Arena *arena = unit->build->run->arena;
    const char *subject = detail ? str_format(arena, "%s (%s)", unit->name, detail) : unit->name;
    Step *step = build_new_step(unit->build, kind, tool, subject, argv);
    step->context = unit;
    costs_estimate(unit, step);
    if (unit->is_scout && (kind == STEP_PREPROCESS_HOST || kind == STEP_PREPROCESS_CXX ||
                           kind == STEP_CUDAFE || kind == STEP_COMPILE))
        step->priority = PRIORITY_FIRST;
    PUSH(arena, &unit->steps, step);
    return step;
}

void unit_track_sources(UnitBuild *unit, Step *step) {
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    step->source = unit->unit->source;
    step->effects = &unit->effects;
    step->search_dirs = build->plan->system_include_dirs;
    if (!build->plan->msvc)
        STRS_ADD(arena, &step->argv, "-MD", "-MF", step_path(arena, step, DEPFILE_NAME), "-MT", "unit");
    if (build->run->options->list_headers) graph_add_output(build->graph, step, DEPFILE_NAME);
    build_track_portably(build, step, unit->portable);
}

bool unit_uses_shell(const UnitBuild *unit) {
    return unit->unit->kind == UNIT_NVCC && unit->build->plan->platform->shell == SHELL_POSIX;
}

const char *unit_path_argument(const UnitBuild *unit, const char *path) {
    if (!unit_uses_shell(unit) || !strpbrk(path, "$`")) return path;
    Buf escaped = {.arena = unit->build->run->arena};
    const char *name = path_name(path);
    for (const char *at = path; *at; at++) {
        if (at < name && strchr("$`\\", *at)) buf_add_char(&escaped, '\\');
        buf_add_char(&escaped, *at);
    }
    return buf_str(&escaped);
}

const char *relocated_name(Arena *arena, const UnitBuild *unit, const char *file) {
    const Site *site = &unit->build->site;
    const char *relative =
        unit->relocatable && !site_is_installed(site, file) ? path_below(file, site->root) : NULL;
    return relative ? path_join(arena, ROOT_ALIAS, relative) : file;
}

Strs without_preprocessor_flags(Arena *arena, Strs argv) {
    Flags flags = flags_parse(arena, argv, DIALECT_GCC);
    Strs kept = {0};
    EACH(i, flags) {
        if (!(flags.items[i].traits & TRAIT_PREPROCESSOR)) strs_extend(arena, &kept, flags.items[i].words);
    }
    return kept;
}

Strs with_only_target_flags(Arena *arena, Strs argv) {
    Flags flags = flags_parse(arena, argv, DIALECT_GCC);
    Strs kept = {0};
    EACH(i, flags) {
        if (!i || (flags.items[i].traits & TRAIT_TARGET)) strs_extend(arena, &kept, flags.items[i].words);
    }
    return kept;
}

void prepare_host_compile(UnitBuild *unit, Step *step) {
    Arena *arena = unit->build->run->arena;
    step->effects = &unit->effects;
    // A warning quotes its source line, so the compiler must find the file where the text says it is.
    step->in_cwd = !unit->relocatable;
    EACH(i, step->argv) {
        const char *file = str_after(step->argv.items[i], "@");
        if (file) step->argv.items[i] = str_format(arena, "@%s", path_absolute(arena, step->site->cwd, file));
    }
    if (unit->relocatable) strs_add(arena, &step->argv, "-fmacro-prefix-map=" ROOT_ALIAS "/=./");
    if (unit->effects.debug_info)
        strs_add_format(arena, &step->argv, "-fdebug-prefix-map=%s=%s", step->folder, step->site->cwd);
    const char *text_flag = unit->build->plan->abilities.text_flag;
    if (text_flag) strs_add(arena, &step->argv, text_flag);
}
