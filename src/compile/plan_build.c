#include "compile/plan_build.h"

#include "compile/msvc_effects.h"

Digest build_tools(const PlanBuild *build) {
    Hasher hasher = hash_begin();
    hash_digest(&hasher, "programs", build->plan->tools);
    hash_digest(&hasher, "wrapped", build->wrapping.commands);
    hash_digest(&hasher, "wrapped here", build->wrapping.local);
    return hash_end(&hasher);
}

Step *build_new_step(PlanBuild *build, StepKind kind, const char *tool, const char *subject, Strs argv) {
    Step *step = graph_new_step(build->graph, kind);
    step->tool = tool;
    step->subject = subject;
    step->owner = build->plan->name;
    step->site = &build->site;
    if (build->plan->msvc) step->env = build->plan->env;
    step->tools = build_tools(build);
    step->uncached = build->wrapping.unknown;
    // A worker has another environment and other files for the wrapper to read.
    step->stays_here = !digest_equal(build->wrapping.commands, (Digest){0});
    step->programs = build->plan->programs;
    step->program_digests = build->program_digests;
    strs_extend(build->run->arena, &step->argv, argv);
    return step;
}

FlagEffects build_flag_effects(const PlanBuild *build, Strs command, bool is_nvcc) {
    const Run *run = build->run;
    if (build->plan->msvc) return msvc_flag_effects(run->arena, build->plan, command, is_nvcc);
    FlagEffects effects = flag_effects(run->arena, command, is_nvcc, build->wrapping.flags, run->machine->env,
                                       build->plan->cwd);
    if (build->wrapping.unknown) effects.uncached = "of a wrapper that does not say what it runs";
    return effects;
}

void build_track_portably(PlanBuild *build, Step *step, const PortablePaths *portable) {
    if (!portable || !remote_cache_is_writable(build->run->remote)) return;
    step->portable = portable;
    graph_add_output(build->graph, step, PORTABLE_MANIFEST_NAME);
}

// NVIDIA's front end warns once for the host and once for each architecture. Blank lines part its messages.
static void add_new_messages(Arena *arena, Map *shown, const char *text, Buf *fresh) {
    while (*text) {
        const char *gap = strstr(text, "\n\n");
        size_t size = gap ? (size_t)(gap - text) + 2 : strlen(text);
        const char *message = str_slice(arena, text, size);
        if (map_add(arena, shown, str_trim(arena, message))) buf_add_str(fresh, message);
        text += size;
    }
}

// A dry run prints commands. Its warnings are the unit's.
static const char *messages_of(const Step *step) {
    return step->kind == STEP_DRYRUN ? "" : step->result->output;
}

void build_show_output(PlanBuild *build, Steps steps, const char *more) {
    Run *run = build->run;
    Buf fresh = {.arena = run->arena};
    bool any_ran = run->options->replay_output;
    EACH(i, steps) any_ran |= steps.items[i]->result->ran && !steps.items[i]->traits->auxiliary;
    if (more && any_ran) add_new_messages(run->arena, &run->shown, more, &fresh);
    EACH(i, steps) {
        if (steps.items[i]->result->ran || run->options->replay_output)
            add_new_messages(run->arena, &run->shown, messages_of(steps.items[i]), &fresh);
    }
    if (fresh.size) emit(run->machine->events, EVENT_OUTPUT, buf_str(&fresh));
}

const char *build_all_messages(Arena *arena, Steps steps, const char *more) {
    Buf all = {.arena = arena};
    Map shown = {0};
    if (more) add_new_messages(arena, &shown, more, &all);
    EACH(i, steps) add_new_messages(arena, &shown, messages_of(steps.items[i]), &all);
    return buf_str(&all);
}

void build_fail(PlanBuild *build, const Step *step, ErrorCode code, const char *message) {
    const StepResult *result = step->result;
    Run *run = build->run;
    Error *error = run->error;
    if (result->error.code)
        fail(error, result->error.code, "%s", result->error.message);
    else
        fail(error, code, "%s", message);
    error->causes = strs_copy(error->arena, result->error.causes);
    error->hint = str_copy(error->arena, result->error.hint);
    Buf output = {.arena = error->arena};
    add_new_messages(run->arena, &(Map){0}, result->output, &output);
    error->output = buf_str(&output);
    build->failed = true;
    if (!result->error.code) build->outcome->failed_status = result->status > 0 ? result->status : 1;
    graph_abandon(build->graph);
}
