#include "build/verify.h"

#include "base/env.h"
#include "binary/stable_names.h"
#include "build/flags.h"
#include "diagnose/demangle.h"

const char *part_kind_name(PartKind kind) {
    static const char *const names[PART_KIND_COUNT] = {
        [PART_KERNEL] = "kernel",           [PART_DEVICE_DATA] = "device-data", [PART_EXPORT] = "export",
        [PART_INITIALISER] = "initialiser", [PART_FUNCTION] = "function",       [PART_DATA] = "data"};
    return names[kind];
}

static bool compare_paths(Arena *arena, Verdict *verdict, Error *error) {
    Fingerprint first, second;
    if (!fingerprint_file(arena, verdict->paths[0], &first, error) ||
        !fingerprint_file(arena, verdict->paths[1], &second, error))
        return false;
    verdict->comparison = fingerprints_compare(arena, &first, &second);
    return true;
}

static void set_aside_library_functions(Verdict *verdict) {
    size_t kept = 0;
    EACH(i, verdict->comparison.differences) {
        Difference difference = verdict->comparison.differences.items[i];
        if (difference.part.kind == PART_FUNCTION && symbol_is_librarys(difference.part.symbol))
            verdict->optimised_differently++;
        else
            verdict->comparison.differences.items[kept++] = difference;
    }
    verdict->comparison.differences.count = kept;
}

static Strs without_flags(Arena *arena, Strs flags, const char *const *unwanted) {
    Strs kept = {0};
    EACH(i, flags) {
        if (!str_in(flags.items[i], unwanted)) strs_add(arena, &kept, flags.items[i]);
        if (flag_forwards(flags.items[i]) && i + 1 < flags.count) strs_add(arena, &kept, flags.items[++i]);
    }
    return kept;
}

// nvcc's -O is for the host alone, so the device code stays as it was. Even unoptimised, gcc leaves out the
// clean-up around a call if it has already seen that the callee cannot throw; -fnon-call-exceptions stops
// that.
static Request with_unoptimised_host(Arena *arena, Request request) {
    Strs flags = {0};
    EACH(i, request.cuda_flags) {
        if (!flag_take(request.cuda_flags, &i, LIST("-O", "--optimize")))
            strs_add(arena, &flags, request.cuda_flags.items[i]);
    }
    STRS_ADD(arena, &flags, "-Xcompiler", "-O0", "-Xcompiler", "-fnon-call-exceptions");
    request.cuda_flags = flags;
    request.cflags = strs_copy(arena, request.cflags);
    STRS_ADD(arena, &request.cflags, "-O0", "-fnon-call-exceptions");
    return request;
}

static bool build_and_compare(Arena *arena, const Machine *machine, Request request, BuildOptions options,
                              Verdict *verdict, Error *error) {
    // The comparison goes by symbols, and stripping them changes no code.
    request.ldflags = without_flags(arena, request.ldflags, LIST("-s", "-Wl,-s", "-Wl,--strip-all"));
    request.output_dir = request.keep_dir = request.wheel_root = NULL;
    Request pair[] = {request, request};
    pair[0].plain = true;
    BuildJob job = {.requests = pair, .count = 2, .options = options};
    Machine quiet = *machine;
    quiet.env =
        env_with(arena, env_with(arena, machine->env, "CUWELD_VERIFY", NULL), "CUWELD_REPORT_DIR", NULL);
    if (!build_job(arena, &quiet, &job, error)) return false;
    const Built *tuned = &job.built[1];
    *verdict = (Verdict){.paths = {job.built[0].path, tuned->path}};
    EACH(i, tuned->plan.units) {
        if (tuned->outcome.units[i].fallback)
            strs_add(arena, &verdict->fallbacks,
                     str_format(arena, "%s: %s", tuned->plan.units.items[i].source,
                                tuned->outcome.units[i].fallback));
    }
    if (!compare_paths(arena, verdict, error)) return false;
    // Libraries' inline functions differ between nvcc's units and the others, and the linker keeps the first
    // copy that it meets. Narrowing removes unused copies, so that can be another one.
    size_t by_nvcc = 0;
    EACH(i, tuned->plan.units) by_nvcc += tuned->plan.units.items[i].kind == UNIT_NVCC;
    if (by_nvcc && by_nvcc < tuned->plan.units.count) set_aside_library_functions(verdict);
    return true;
}

static bool only_host_code_differs(const Comparison *comparison) {
    EACH(i, comparison->differences) {
        Difference difference = comparison->differences.items[i];
        if (difference.change != CHANGED ||
            (difference.part.kind != PART_FUNCTION && difference.part.kind != PART_INITIALISER))
            return false;
    }
    return comparison->differences.count;
}

// What an optimiser inlines, and how it orders instructions, depends on all else in the file, even on what
// is unused. Unoptimised, a function's code follows from its own text alone.
static bool verify_request(Arena *arena, const Machine *machine, VerifyJob *job, Error *error) {
    if (env_flag(machine->env, "CUWELD_PLAIN")) {
        fail(error, ERR_USAGE, "CUWELD_PLAIN is set, so both builds would be without the speed-ups");
        return error_hint(error, "unset CUWELD_PLAIN");
    }
    if (env_flag(machine->env, "CUWELD_VERIFY_UNOPTIMISED"))
        return build_and_compare(arena, machine, with_unoptimised_host(arena, *job->request), job->options,
                                 &job->verdict, error);
    if (!build_and_compare(arena, machine, *job->request, job->options, &job->verdict, error)) return false;
    if (!only_host_code_differs(&job->verdict.comparison)) return true;
    emit(machine->events, EVENT_NOTE,
         "host code differs; building it again without optimisation, to see whether that is the cause");
    Verdict second;
    if (!build_and_compare(arena, machine, with_unoptimised_host(arena, *job->request), job->options, &second,
                           error))
        return false;
    if (second.comparison.differences.count) {
        job->verdict = second;
    } else {
        job->verdict.optimised_differently = job->verdict.comparison.differences.count;
        job->verdict.proven = true;
        job->verdict.comparison.differences.count = 0;
    }
    return true;
}

bool verify_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    VerifyJob *job = context;
    Verdict *verdict = &job->verdict;
    if (ON_WINDOWS && job->request)
        return fail(error, ERR_UNSUPPORTED,
                    "on Windows every build runs the stock commands, so there is nothing to verify");
    if (job->request ? !verify_request(arena, machine, job, error) : !compare_paths(arena, verdict, error))
        return false;
    if (!job->request) set_aside_library_functions(verdict);
    Strs symbols = {0};
    EACH(i, verdict->comparison.differences)
        strs_add(arena, &symbols, verdict->comparison.differences.items[i].part.symbol);
    verdict->names = demangled(arena, machine, symbols);
    return true;
}

Strs verdict_lines(Arena *arena, const Verdict *verdict, const char *first_label, const char *second_label) {
    enum { MOST_LISTED = 40 };
    Strs lines = {0};
    size_t count = verdict->comparison.differences.count;
    for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
        Difference difference = verdict->comparison.differences.items[i];
        const char *change =
            difference.change == CHANGED
                ? "differs"
                : str_format(arena, "only in %s",
                             difference.change == ONLY_IN_FIRST ? first_label : second_label);
        const char *arch = difference.part.arch ? str_format(arena, " (%s)", difference.part.arch) : "";
        strs_add(arena, &lines,
                 str_format(arena, "%s %s: %s%s", part_kind_name(difference.part.kind), change,
                            verdict->names.items[i], arch));
    }
    if (count > MOST_LISTED) strs_add(arena, &lines, str_format(arena, "and %zu more", count - MOST_LISTED));
    return lines;
}

bool verdict_fail(const char *name, Error *error) {
    fail(error, ERR_PROGRAMS_DIFFER, "the builds of %s with and without the speed-ups differ", name);
    return error_hint(error, "build with CUWELD_PLAIN=1, and report this as a fault of cuweld");
}

bool verify_if_asked(Arena *arena, const Machine *machine, const BuildJob *job, Error *error) {
    if (!env_flag(machine->env, "CUWELD_VERIFY")) return true;
    Strs wanted = str_split(arena, env_get(machine->env, "CUWELD_VERIFY"), ", ");
    bool all = wanted.count == 1 && str_in(str_lower(arena, wanted.items[0]), LIST("1", "true", "yes", "on"));
    for (size_t i = 0; i < job->count; i++) {
        const char *name = job->built[i].plan.name;
        if (!all && !strs_contain(wanted, name)) continue;
        VerifyJob check = {.request = &job->requests[i], .options = {.jobs = job->options.jobs}};
        if (!verify_job(arena, machine, &check, error)) return false;
        if (check.verdict.comparison.differences.count) {
            verdict_fail(name, error);
            error->causes = verdict_lines(arena, &check.verdict, "the stock build", "the tuned build");
            return false;
        }
        emit(machine->events, EVENT_NOTE,
             str_format(arena, "%s is the same with and without the speed-ups", name));
    }
    return true;
}
