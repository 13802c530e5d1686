#include "compile/costs.h"

#include "base/env.h"
#include "base/path.h"
#include "host/probe.h"
#include "os/files.h"
#include "os/system.h"

enum { WORTH_REMEMBERING_MS = 500 };

// Measured on torch extensions. Only their order of size matters.
static const double SECONDS_PER_BINDING = 0.25, SECONDS_PER_SOURCE_BYTE = 1e-4, OPTIMISER_FACTOR = 2;

static Digest key_of(const UnitBuild *unit) {
    Hasher hasher = cache_key("costs");
    hash_str(&hasher, unit->build->plan->name, unit->name);
    return hash_end(&hasher);
}

static const char *label_of(Arena *arena, const Step *step) {
    return str_replace(arena, str_format(arena, "%s %s", step->tool, step->subject), "=", " ");
}

void costs_recall(UnitBuild *unit) {
    Run *run = unit->build->run;
    Bytes record, source = {"", 0};
    if (cache_get_record(run->arena, &run->machine->cache, key_of(unit), &record))
        unit->costs.earlier = facts_split(run->arena, record, '\0');
    Arena scratch = {0};
    os_read_file(&scratch, path_absolute(&scratch, unit->build->plan->cwd, unit->unit->source), &source);
    unit->costs.of_source = SECONDS_PER_SOURCE_BYTE * (double)source.size;
    for (const char *at = source.data; (at = strstr(at, ".def")); at++)
        unit->costs.of_bindings += SECONDS_PER_BINDING;
    const char *level = flags_value(unit_command_flags(&scratch, unit->unit), OPTION_OPTIMISE);
    unit->costs.is_optimised = level && !str_equal(level, "0");
    arena_clear(&scratch);
}

void costs_estimate(const UnitBuild *unit, Step *step) {
    int earlier = fact_number(unit->costs.earlier, label_of(unit->build->run->arena, step));
    bool is_host = step->kind == STEP_COMPILE || step->kind == STEP_COMPILE_HOST || step->kind == STEP_STOCK;
    Cost *cost = &step->cost;
    if (earlier) {
        *cost = (Cost){earlier / 1000.0, .is_measured = true};
    } else if (is_host || step->kind == STEP_CICC) {
        double factor = is_host && unit->costs.is_optimised ? OPTIMISER_FACTOR : 1;
        cost->seconds =
            factor * (cost->seconds + unit->costs.of_source + (is_host ? unit->costs.of_bindings : 0));
        cost->per_megabyte *= factor;
    }
}

void costs_remember(const UnitBuild *unit) {
    Run *run = unit->build->run;
    Facts costs = unit->costs.earlier;
    bool any = false;
    EACH(i, unit->steps) {
        const Step *step = unit->steps.items[i];
        int64_t spent = step->result->cpu_time / NANOSECONDS_PER_MS;
        if (!step->result->ran || !step->traits->compiles || spent < WORTH_REMEMBERING_MS) continue;
        costs = env_with(run->arena, costs, label_of(run->arena, step),
                         str_format(run->arena, "%lld", (long long)spent));
        any = true;
    }
    Buf record = {.arena = run->arena};
    EACH(i, costs) buf_add(&record, costs.items[i], strlen(costs.items[i]) + 1);
    if (any) cache_put_record(run->arena, &run->machine->cache, key_of(unit), buf_bytes(&record));
}
