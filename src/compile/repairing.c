#include "compile/repairing.h"

#include "base/path.h"
#include "flags/nvcc_quoting.h"
#include "os/files.h"
#include "plan/installed.h"
#include "repair/complaints.h"
#include "source/scan.h"

static bool is_repairable(const UnitBuild *unit) {
    return unit->build->plan->repairs.wanted &&
           (unit->unit->kind == UNIT_NVCC || unit->unit->kind == UNIT_CXX);
}

static Age age_of(const UnitBuild *unit) {
    const PlanBuild *build = unit->build;
    return (Age){build->plan->repairs.torch, build->plan->repairs.cuda, build->run->proven};
}

static const char *source_path(const UnitBuild *unit) {
    return path_absolute(unit->build->run->arena, unit->build->plan->cwd, unit->unit->source);
}

void repairing_look_ahead(UnitBuild *unit) {
    Run *run = unit->build->run;
    if (!is_repairable(unit) || run->has_scout) return;
    Signs signs = {0};
    signs_read(source_path(unit), &signs);
    Age age = age_of(unit);
    memset(age.proven.how, REPAIR_AS_HEADER, sizeof age.proven.how);
    RepairSet guess = signs_guess(&signs, &age);
    run->has_scout = unit->is_scout = repair_set_add(&(RepairSet){0}, &guess);
}

static const Signs *signs_of(UnitBuild *unit) {
    if (unit->signs) return unit->signs;
    Run *run = unit->build->run;
    Arena *scratch = arena_new();
    ScanOptions options = {.as_cuda = unit->unit->kind == UNIT_NVCC,
                           .defines =
                               flags_values(scratch, unit_command_flags(scratch, unit->unit), OPTION_DEFINE)};
    EACH(i, unit->effects.include_dirs) {
        const char *folder = unit->effects.include_dirs.items[i];
        if (!path_is_installed(folder, unit->build->plan->installed_dirs))
            strs_add(scratch, &options.include_dirs, folder);
    }
    Scan scan;
    scan_source(scratch, source_path(unit), &options, &scan);
    strs_add(scratch, &scan.included_files, source_path(unit));
    Signs *all = unit->signs = NEW(run->arena, Signs);
    EACH(i, scan.included_files) {
        Signs *signs = map_get(&run->signs, scan.included_files.items[i]);
        if (!signs) {
            signs_read(scan.included_files.items[i], signs = NEW(run->arena, Signs));
            map_put(run->arena, &run->signs, str_copy(run->arena, scan.included_files.items[i]), signs);
        }
        repair_set_add(&all->used, &signs->used);
        repair_set_add(&all->own, &signs->own);
    }
    arena_free(scratch);
    return all;
}

// If that fails, the compiler will say that the file is missing.
static const char *write_header(Run *run, const char *folder, const char *name, const char *text) {
    const char *path = path_join(run->arena, folder, name);
    Bytes old;
    if (!os_read_file(run->arena, path, &old) || !str_equal(old.data, text))
        cache_put_named(run->arena, path, bytes_of(text), false);
    return path;
}

static void add_path_flag(const UnitBuild *unit, Strs *flags, const char *option, const char *for_msvc,
                          const char *path) {
    const Plan *plan = unit->build->plan;
    Arena *arena = unit->build->run->arena;
    if (unit->unit->kind == UNIT_NVCC)
        nvcc_add_include(arena, plan->platform->shell, flags, option, path);
    else if (plan->msvc)
        strs_add_format(arena, flags, "%s%s", for_msvc, path);
    else
        STRS_ADD(arena, flags, option, path);
}

// Its folder comes last in the search, so a header of the user's own is still found first.
static void add_flags(const UnitBuild *unit, const Repair *repair, unsigned how, Strs *flags) {
    Run *run = unit->build->run;
    const char *text = repair_text(run->arena, repair);
    const char *folder =
        cache_named_path(run->arena, &run->machine->cache, digest_of(bytes_of(text)), "repair");
    if (how & REPAIR_FORCED)
        add_path_flag(unit, flags, "-include", "/FI", write_header(run, folder, "cuweld-repair.h", text));
    Strs headers = str_split(run->arena, how & REPAIR_AS_HEADER ? repair->headers : NULL, " ");
    EACH(i, headers) write_header(run, folder, headers.items[i], text);
    if (headers.count) add_path_flag(unit, flags, "-isystem", "/I", folder);
    cache_mark_used(path_parent(run->arena, folder));
}

void repairing_change_command(UnitBuild *unit) {
    PlanBuild *build = unit->build;
    Run *run = build->run;
    UnitOutcome *outcome = unit->outcome;
    *outcome = (UnitOutcome){0};
    for (size_t i = 0; i < REPAIR_COUNT; i++) {
        if (!unit->repairs.how[i]) continue;
        add_flags(unit, &REPAIRS[i], unit->repairs.how[i], &outcome->repair_flags);
        strs_add(run->arena, &outcome->repairs, REPAIRS[i].name);
        if (map_add(run->arena, &run->shown, REPAIRS[i].note))
            emit(run->machine->events, EVENT_NOTE, REPAIRS[i].note);
    }
    Unit *repaired = NEW(run->arena, Unit);
    *repaired =
        unit_with_flags(run->arena, build->plan->units.items[unit - build->units], outcome->repair_flags);
    unit->unit = repaired;
}

static Complaints complaints_of(const UnitBuild *unit, const Step *failed) {
    Arena *arena = unit->build->run->arena;
    if (!is_repairable(unit) || failed->result->error.code) return (Complaints){0};
    return complaints_read(arena, failed->result->output);
}

UnitBuilds repairing_choose(UnitBuild *unit, const Step *failed) {
    Run *run = unit->build->run;
    UnitBuilds changed = {0};
    RepairSet called_for = complaints_of(unit, failed).repairs;
    if (!repair_set_add(&unit->repairs, &called_for)) return changed;
    repair_set_add(&run->proven, &called_for);
    EACH(i, run->builds) {
        PlanBuild *build = run->builds.items[i];
        for (UnitBuild *other = build->units; other < build->units + build->plan->units.count; other++) {
            if (other->done || !is_repairable(other)) continue;
            Age age = age_of(other);
            RepairSet guess = signs_guess(signs_of(other), &age);
            if (!repair_set_add(&other->repairs, &guess) && other != unit) continue;
            PUSH(run->arena, &changed, other);
        }
    }
    return changed;
}

bool repairing_refuse(UnitBuild *unit, const Step *failed) {
    Run *run = unit->build->run;
    Complaints complaints = complaints_of(unit, failed);
    const Porting *porting = complaints.porting;
    if (!porting) return false;
    build_fail(unit->build, failed, porting->code, str_format(run->arena, "cannot compile %s", unit->name));
    error_cause(run->error, "%s uses %s, which %s has removed, and nothing means exactly the same",
                str_replace(run->arena, complaints.place, ROOT_ALIAS "/", ""), complaints.name,
                porting->code == ERR_TORCH_API_REMOVED ? "torch" : "CUDA");
    error_hint(run->error, "%s", porting->advice);
    return true;
}
