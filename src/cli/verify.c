#include "cli/cli.h"

#include "base/env.h"
#include "driver/build.h"

#include <stdio.h>

static const CliOption options[] = {
    {"--binaries", NULL, NULL, "binaries", "compare two libraries or programs that are already built"}, {0}};

static void json_differences(Json *json, const char *key, Differences differences) {
    json_begin_array(json, key);
    EACH(i, differences) {
        const Difference *difference = &differences.items[i];
        json_begin_object(json, NULL);
        json_str(json, "kind", part_kind_name(difference->part.kind));
        json_str(json, "change", LIST("changed", "only-in-first", "only-in-second")[difference->change]);
        json_str(json, "name", difference->name);
        json_str(json, "symbol", difference->part.symbol);
        json_str(json, "arch", difference->part.arch);
        if (difference->match != MATCH_NONE) json_str(json, "reason", undecided_reason(difference->match));
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_json(Arena *arena, const Verdict *verdict) {
    Json json = report_begin(arena);
    json_str(&json, "verdict", LIST("same", "different", "cannot-tell")[verdict_kind(verdict)]);
    json_bool(&json, "same", verdict_kind(verdict) == VERDICT_SAME);
    json_bool(&json, "stale", verdict->stale);
    json_str(&json, "first", verdict->paths[0]);
    json_str(&json, "second", verdict->paths[1]);
    json_begin_object(&json, "compared");
    for (PartKind kind = 0; kind < PART_KIND_COUNT; kind++)
        json_int(&json, part_kind_name(kind), (int64_t)verdict->compared[kind]);
    json_end_object(&json);
    json_differences(&json, "differences", verdict->differences);
    json_differences(&json, "undecided", verdict->undecided);
    json_int(&json, "optimised_differently", (int64_t)verdict->optimised_differently);
    json_strs(&json, "not_compared", verdict->gaps);
    json_strs(&json, "fallbacks", verdict->fallbacks);
    puts(report_end(&json));
}

static void print_text(Arena *arena, const Verdict *verdict) {
    const size_t *compared = verdict->compared;
    Strs lines = verdict_lines(arena, verdict);
    EACH(i, lines) puts(lines.items[i]);
    printf("differences: %zu; compared: kernels %zu, exports %zu, static initialisers %zu, host functions "
           "%zu, variables %zu\n",
           verdict->differences.count, compared[PART_KERNEL], compared[PART_EXPORT],
           compared[PART_INITIALISER], compared[PART_FUNCTION],
           compared[PART_DATA] + compared[PART_DEVICE_DATA]);
    if (verdict->optimised_differently)
        printf(
            "note: host functions that are optimised differently, and the same without optimisation: %zu\n",
            verdict->optimised_differently);
    EACH(i, verdict->fallbacks)
        printf("note: built the stock way both times: %s\n", verdict->fallbacks.items[i]);
    printf("verdict: %s\n", LIST("same", "different", "cannot tell")[verdict_kind(verdict)]);
}

typedef struct {
    Request *request; // or NULL, to compare the verdict's paths as they are
    BuildOptions options;
    Verdict verdict;
} VerifyJob;

static bool verify_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    VerifyJob *job = context;
    if (!job->request) return verify_binaries(arena, machine, &job->verdict, error);
    job->request->output_dir = job->request->keep_dir = NULL;
    job->request->lazy = LAZY_NO;
    BuildJob build = {.requests = job->request, .count = 1, .options = job->options};
    Machine quiet = *machine;
    quiet.env =
        env_with(arena, env_with(arena, machine->env, "CUWELD_VERIFY", NULL), "CUWELD_REPORT_DIR", NULL);
    if (!can_verify_builds(machine, error) || !build_job(arena, &quiet, &build, error)) return false;
    Delivered delivered = build_delivered(&build, 0);
    return verify_build(arena, machine, &delivered, &job->verdict, error);
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Strs operands = call->operands;
    VerifyJob job = {0};
    const Verdict *verdict = &job.verdict;
    if (!cli_value(call, "binaries")) {
        job.request = NEW(arena, Request);
        if (!cli_request(call, job.request, &job.options, error)) return false;
    } else if (operands.count == 2) {
        job.verdict = (Verdict){.paths = {operands.items[0], operands.items[1]}};
    } else {
        return fail(error, ERR_USAGE, "--binaries needs two files");
    }
    if (!cli_run_job(arena, verify_job, &job, error)) return false;
    (call->json ? print_json : print_text)(arena, verdict);
    if (verdict_kind(verdict) == VERDICT_SAME) return true;
    if (job.request) {
        verdict_fail(verdict, operands.count ? operands.items[0] : "the project", error);
        (void)fprintf(stderr, "%s\n", error_text(error));
    }
    call->status = EXIT_FAILED;
    return true;
}

const CliCommand verify_command = {
    .name = "verify",
    .operands = "SOURCE... | --binaries FIRST SECOND",
    .summary = "Build with and without the speed-ups, and compare the two programs",
    .options = CLI_OPTIONS(options, cli_request_options, cli_choice_options, cli_json_option),
    .run = run};
