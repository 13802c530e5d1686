#include "verify/verify.h"

#include "base/env.h"
#include "base/path.h"
#include "binary/contents.h"
#include "cache/folder.h"
#include "cache/lock.h"
#include "loader/demangle.h"
#include "os/files.h"
#include "source/libraries.h"
#include "verify/verify_plans.h"

typedef struct {
    const char *path;
    Fingerprint fingerprint;
    const UnitOutcome *units; // how they were built, if that is known
} Binary;

typedef struct {
    Arena *arena;
    const Machine *machine;
    Machine fresh; // with a cache that starts empty
    ExecuteOptions options;
    Plan plan; // the delivered one, with symbols
    Verdict *verdict;
    Error *error;
} Verifier;

static bool read_binary(Verifier *self, const char *path, Binary *binary) {
    binary->path = path;
    return fingerprint_file(self->arena, path, &binary->fingerprint, self->error);
}

// The verdict names the binary, so it moves to the cache that stays.
static bool keep_binary(Verifier *self, const char *built, Binary *binary) {
    Bytes content;
    if (!os_map_file(built, &content))
        return fail(self->error, ERR_IO, "cannot read %s: %s", built, os_last_error(self->arena));
    const char *path =
        cache_named_path(self->arena, &self->machine->cache, digest_of(content), path_name(built));
    bool kept = os_is_file(path) || cache_put_named(self->arena, path, content, true);
    os_unmap_file(content);
    if (!read_binary(self, built, binary)) return false;
    if (kept) binary->path = path;
    return true;
}

static bool build_afresh(Verifier *self, const Plan *plans, size_t count, Binary *binaries) {
    Outcome *outcomes = NEW_ARRAY(self->arena, Outcome, count);
    if (!execute(self->arena, &self->fresh, plans, count, &self->options, outcomes, self->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!keep_binary(self, outcomes[i].binary, &binaries[i])) return false;
        binaries[i].units = outcomes[i].units;
    }
    return true;
}

static Plan as_stock(Plan plan) {
    plan.plain = true;
    return plan;
}

static Comparison compare(const Verifier *self, const Binary *first, const Binary *second,
                          Inlining inlining) {
    Comparison comparison =
        fingerprints_compare(self->arena, &first->fingerprint, &second->fingerprint, inlining);
    Strs symbols = {0};
    EACH(i, comparison.differences)
        strs_add(self->arena, &symbols, comparison.differences.items[i].part.symbol);
    Strs names = demangled(self->arena, self->machine, symbols);
    EACH(i, names) comparison.differences.items[i].name = names.items[i];
    return comparison;
}

// Replaces the verdict's findings.
static void report(Verifier *self, const Binary *first, const Binary *second, const Comparison *comparison) {
    Verdict *verdict = self->verdict;
    verdict->paths[0] = first->path;
    verdict->paths[1] = second->path;
    memcpy(verdict->compared, comparison->compared, sizeof verdict->compared);
    verdict->gaps = comparison->gaps;
    verdict->differences = verdict->undecided = (Differences){0};
    EACH(i, comparison->differences) {
        Difference difference = comparison->differences.items[i];
        if (difference.match == MATCH_NONE)
            PUSH(self->arena, &verdict->differences, difference);
        else if (difference.match > MATCH_SAME_FILES)
            PUSH(self->arena, &verdict->undecided, difference);
    }
}

// Where the build strips its binary, the same steps are linked again with symbols.
static bool read_delivered(Verifier *self, const Delivered *build, Binary *delivered, bool *is_that_binary) {
    if (!read_binary(self, build->is_edited ? build->outcome->binary : build->path, delivered)) return false;
    *is_that_binary = true;
    if (!plan_keep_symbols(self->arena, &self->plan)) return true;
    Digest image = delivered->fingerprint.image;
    Outcome outcome;
    if (!execute(self->arena, self->machine, &self->plan, 1, &self->options, &outcome, self->error) ||
        !read_binary(self, outcome.binary, delivered))
        return false;
    *is_that_binary = digest_equal(image, delivered->fingerprint.image);
    return true;
}

// The same commands on the same text leave nothing to explain, except that nvcc makes up names for each run.
static bool check_cached_steps(Verifier *self, const Binary *delivered) {
    Binary clean;
    if (!build_afresh(self, &self->plan, 1, &clean)) return false;
    Comparison comparison = compare(self, &clean, delivered, INLINING_ALIKE);
    Verdict *verdict = self->verdict;
    EACH(i, comparison.differences) {
        MatchGrade *match = &comparison.differences.items[i].match;
        *match = *match == MATCH_LEFTOVERS && verdict->fallbacks.count ? MATCH_EXACT : MATCH_NONE;
        verdict->stale |= *match == MATCH_NONE;
    }
    if (!verdict->stale) return true;
    report(self, &clean, delivered, &comparison);
    verdict->labels[0] = "the build without cached steps";
    verdict->labels[1] = "the delivered build";
    return true;
}

typedef enum { ORIGIN_UNKNOWN, ORIGIN_LIBRARY, ORIGIN_USER } Origin;

// From the file that defines each function, which binutils' addr2line reads in the line tables.
static Origin *find_origins(const Verifier *self, const Binary *stock, Differences differences) {
    enum { BATCH = 4096 };
    Arena *arena = self->arena;
    Origin *origins = NEW_ARRAY(arena, Origin, differences.count + 1);
    for (size_t start = 0; start < differences.count; start += BATCH) {
        const Difference *batch = differences.items + start;
        size_t count = differences.count - start < BATCH ? differences.count - start : BATCH;
        Command command = {.env = self->machine->env};
        STRS_ADD(arena, &command.argv, "addr2line", "-e", stock->path);
        for (size_t i = 0; i < count; i++)
            strs_add_format(arena, &command.argv, "%llx", (unsigned long long)batch[i].part.address);
        Completed done;
        if (!os_run(arena, self->machine->processes, &command, &done, &(Error){.arena = arena})) continue;
        Strs lines = str_split(arena, done.out.data, "\n");
        for (size_t i = 0; lines.count == count && i < count; i++) {
            const char *line = lines.items[i], *colon = strrchr(line, ':');
            if (batch[i].change == ONLY_IN_SECOND || !batch[i].part.address || !colon ||
                !path_is_absolute(line))
                continue;
            const char *file = path_without_dot_dots(arena, str_slice(arena, line, (size_t)(colon - line)));
            origins[start + i] =
                is_library_header(arena, self->plan.narrowable_dirs, file) ? ORIGIN_LIBRARY : ORIGIN_USER;
        }
    }
    return origins;
}

// Narrowing leaves out library code that nothing uses, and none of the user's. A variable has no line.
static MatchGrade judge_weak_export(const Difference *difference, Origin origin) {
    if (difference->change == ONLY_IN_SECOND || !difference->part.address || origin == ORIGIN_LIBRARY)
        return MATCH_EXACT;
    return origin == ORIGIN_USER ? MATCH_NONE : MATCH_UNUSED;
}

// In a template, the symbol that matched says which arguments a signature means.
static MatchGrade judge_unoptimised(const Difference *difference, Origin origin) {
    switch (difference->match) {
    case MATCH_LEFTOVERS: return MATCH_EXACT;
    case MATCH_SPELLING:
        return difference->part.arch || strchr(difference->name, '<') ? MATCH_EXACT : MATCH_NONE;
    case MATCH_UNUSED: return judge_weak_export(difference, origin);
    default: return difference->match;
    }
}

static bool may_be_other_copy(const Difference *difference, Origin origin) {
    return difference->match == MATCH_NONE && difference->part.kind == PART_FUNCTION && origin != ORIGIN_USER;
}

// A library's inline function may differ between nvcc's units and the others. The linker keeps the first copy
// that it meets, and narrowing removes unused copies. A stock link in the other order has the other copy.
static bool allow_other_copies(Verifier *self, Plan stock_plan, const Binary *tuned, Differences differences,
                               const Origin *origins) {
    bool needed = false;
    EACH(i, differences) needed |= may_be_other_copy(&differences.items[i], origins[i]);
    if (!needed || !plan_swap_unit_kinds(self->arena, &stock_plan)) return true;
    Binary swapped;
    if (!build_afresh(self, &stock_plan, 1, &swapped)) return false;
    Differences others = compare(self, &swapped, tuned, INLINING_ALIKE).differences;
    Map unmatched = {0};
    EACH(i, others) {
        if (others.items[i].part.kind == PART_FUNCTION &&
            judge_unoptimised(&others.items[i], ORIGIN_UNKNOWN) > MATCH_SAME_FILES)
            map_add(self->arena, &unmatched, others.items[i].part.key);
    }
    EACH(i, differences) {
        Difference *difference = &differences.items[i];
        if (!may_be_other_copy(difference, origins[i])) continue;
        bool is_other_copy = !map_get(&unmatched, difference->part.key);
        difference->match = is_other_copy && origins[i] == ORIGIN_LIBRARY ? MATCH_EXACT : MATCH_OTHER_COPY;
    }
    return true;
}

// What an optimiser inlines, and how it orders instructions, depends on all else in the file, even on what
// is unused. Unoptimised, a function's code follows from its own text alone. Only the stock build gets line
// tables, since debug information turns some speed-ups off.
static bool compare_unoptimised(Verifier *self, const Binary *delivered) {
    Plan plans[] = {as_stock(plan_with_unoptimised_host(self->arena, self->plan, true)),
                    plan_with_unoptimised_host(self->arena, self->plan, false)};
    Binary pair[2];
    if (!build_afresh(self, plans, 2, pair)) return false;
    Comparison comparison = compare(self, &pair[0], &pair[1], INLINING_ALIKE);
    Differences differences = comparison.differences;
    const Origin *origins = find_origins(self, &pair[0], differences);
    EACH(i, differences) differences.items[i].match = judge_unoptimised(&differences.items[i], origins[i]);
    if (!allow_other_copies(self, plans[0], &pair[1], differences, origins)) return false;
    report(self, &pair[0], &pair[1], &comparison);
    EACH(i, self->plan.units) {
        const UnitOutcome *given = &delivered->units[i], *now = &pair[1].units[i];
        if ((now->fallback && !given->fallback) || (given->narrowed && !now->narrowed))
            strs_add_format(self->arena, &self->verdict->gaps,
                            "%s does not take the same speed-ups without optimisation",
                            self->plan.units.items[i].source);
    }
    return true;
}

static bool judge(Verifier *self, const Binary *delivered) {
    Verdict *verdict = self->verdict;
    bool optimised_too = !env_flag(self->machine->env, "CUWELD_VERIFY_UNOPTIMISED");
    if (optimised_too) {
        Plan plan = as_stock(self->plan);
        Binary stock;
        if (!build_afresh(self, &plan, 1, &stock)) return false;
        Comparison comparison = compare(self, &stock, delivered, INLINING_DIFFERS);
        report(self, &stock, delivered, &comparison);
        if (!verdict->differences.count && !verdict->undecided.count) return true;
    }
    // The unoptimised pair speaks of the delivered binary only if that is what the speed-ups give now.
    if (!check_cached_steps(self, delivered)) return false;
    if (verdict->differences.count) return true;
    if (optimised_too)
        emit(self->machine->events, EVENT_NOTE,
             "host code differs; building it again without optimisation, to see whether that is the cause");
    Verdict optimised = *verdict;
    if (!compare_unoptimised(self, delivered)) {
        // Some code needs the optimiser, as C's inline functions do.
        if (self->error->code != ERR_COMPILE_FAILED && self->error->code != ERR_LINK_FAILED) return false;
        if (!optimised_too) return false;
        strs_add_format(self->arena, &verdict->gaps, "the build fails without optimisation: %s",
                        self->error->message);
        *self->error = (Error){.arena = self->error->arena};
        return true;
    }
    if (!optimised_too || verdict_kind(verdict) != VERDICT_SAME) return true;
    *verdict = optimised;
    EACH(i, optimised.undecided)
        verdict->optimised_differently += optimised.undecided.items[i].match == MATCH_OPTIMISER;
    verdict->undecided.count = 0;
    return true;
}

static bool judge_with_fresh_cache(Verifier *self, const Binary *delivered) {
    Arena *arena = self->arena;
    const char *folder = cache_require_work_folder(arena, &self->machine->cache, self->error);
    if (!folder) return false;
    CacheLock owner;
    cache_lock(arena, path_join(arena, folder, WORK_LOCK_NAME), (Waiter){0}, &owner);
    Machine *fresh = &self->fresh;
    *fresh = *self->machine;
    fresh->env = env_with(arena, fresh->env, "CUWELD_REMOTE_CACHE", NULL);
    Strs place = env_with(arena, (Strs){0}, "CUWELD_CACHE_DIR", path_join(arena, folder, "cache"));
    bool judged = cache_open(arena, place, fresh->cwd, &fresh->cache, self->error) && judge(self, delivered);
    cache_unlock(&owner);
    os_remove_tree(arena, folder);
    return judged;
}

bool verify_build(Arena *arena, const Machine *machine, const Delivered *build, Verdict *verdict,
                  Error *error) {
    *verdict = (Verdict){.labels = {"the stock build", "the tuned build"}};
    EACH(i, build->plan->units) {
        if (build->outcome->units[i].fallback)
            strs_add_format(arena, &verdict->fallbacks, "%s: %s", build->plan->units.items[i].source,
                            build->outcome->units[i].fallback);
    }
    Verifier self = {.arena = arena,
                     .machine = machine,
                     .options = build->options,
                     .plan = *build->plan,
                     .verdict = verdict,
                     .error = error};
    // Intermediate files come from the stock commands, and only the delivered build's are wanted.
    self.plan.plain |= self.plan.keep_dir != NULL;
    self.plan.keep_dir = NULL;
    Binary delivered = {.units = build->outcome->units};
    bool is_that_binary;
    if (!read_delivered(&self, build, &delivered, &is_that_binary) ||
        !judge_with_fresh_cache(&self, &delivered))
        return false;
    if (!is_that_binary)
        strs_add_format(arena, &verdict->gaps,
                        "%s is stripped, and is not the binary that was compared with symbols", build->path);
    return true;
}

bool can_verify_builds(const Machine *machine, Error *error) {
    if (ON_WINDOWS)
        return fail(error, ERR_UNSUPPORTED,
                    "on Windows every build runs the stock commands, so there is nothing to verify");
    if (!env_flag(machine->env, "CUWELD_PLAIN")) return true;
    fail(error, ERR_USAGE, "CUWELD_PLAIN is set, so both builds would be without the speed-ups");
    return error_hint(error, "unset CUWELD_PLAIN");
}

bool verify_binaries(Arena *arena, const Machine *machine, Verdict *verdict, Error *error) {
    Verifier self = {.arena = arena, .machine = machine, .verdict = verdict, .error = error};
    Binary pair[2];
    for (int side = 0; side < 2; side++) {
        verdict->labels[side] = verdict->paths[side];
        Contents contents;
        if (contents_of_file(arena, verdict->paths[side], "", &contents, &(Error){.arena = arena}) &&
            contents.lazy_kernels)
            return fail(error, ERR_UNSUPPORTED, "%s is lazy, and so holds no kernels to compare",
                        verdict->paths[side]);
        if (!read_binary(&self, verdict->paths[side], &pair[side])) return false;
    }
    Comparison comparison = compare(&self, &pair[0], &pair[1], INLINING_UNKNOWN);
    report(&self, &pair[0], &pair[1], &comparison);
    return true;
}

bool verify_if_asked(Arena *arena, const Machine *machine, const Delivered *build, Error *error) {
    if (!env_flag(machine->env, "CUWELD_VERIFY")) return true;
    const char *name = build->plan->name;
    Strs wanted = str_split(arena, env_get(machine->env, "CUWELD_VERIFY"), ", ");
    bool all = wanted.count == 1 && str_in(str_lower(arena, wanted.items[0]), LIST("1", "true", "yes", "on"));
    if (!all && !strs_contain(wanted, name)) return true;
    Verdict verdict;
    if (!can_verify_builds(machine, error) || !verify_build(arena, machine, build, &verdict, error))
        return false;
    if (verdict_kind(&verdict) != VERDICT_SAME) {
        verdict_fail(&verdict, name, error);
        error->causes = verdict_lines(arena, &verdict);
        return false;
    }
    emit(machine->events, EVENT_NOTE,
         str_format(arena, "%s is the same with and without the speed-ups", name));
    return true;
}
