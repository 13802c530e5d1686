#include "diagnose/doctor/follow_up.h"

#include "base/path.h"
#include "diagnose/doctor/package_check.h"
#include "os/files.h"

static void replace(Arena *arena, Finding *finding, const Error *problem) {
    finding->code = problem->code;
    finding->cause = str_format(arena, "%s%s%s", problem->message, problem->causes.count ? "\n" : "",
                                strs_join(arena, problem->causes, "\n"));
    finding->remedy = problem->hint;
}

// Names the binary's module, from the search path or from the __init__.py files above it.
static void name_binary(const Environment *environment, Finding *finding) {
    Arena *arena = environment->arena;
    const char *site = path_parent(arena, finding->binary);
    while (strlen(site) > 1 && os_is_file(path_join(arena, site, "__init__.py")))
        site = path_parent(arena, site);
    EACH(i, environment->python->search_path) {
        const char *folder = environment->python->search_path.items[i];
        if (path_below(site, folder) && str_ends(folder, "-packages")) site = folder;
    }
    finding->module = module_of_binary(arena, site, finding->binary);
    finding->folder = site;
}

static void follow_up(Environment environment, Finding *finding) {
    Arena *arena = environment.arena;
    if (finding->binary) name_binary(&environment, finding);
    if (finding->folder && os_is_folder(finding->folder))
        environment.folder = path_absolute(arena, environment.folder, finding->folder);
    PackageChecks checks = {0};
    if (!packages_check(&environment, (Strs){&finding->module, 1, 0}, &checks, &(Error){.arena = arena}) ||
        !checks.count)
        return;
    const PackageCheck *check = &checks.items[0];
    if (!check->problems.count) {
        finding->cause =
            str_format(arena,
                       "%s\n%s has no such problem here and now; was the log made in another folder or "
                       "environment?",
                       finding->cause, check->package.name);
    } else if (check->package.locations.count || check->problems.items[0].code != ERR_PACKAGE_NOT_FOUND ||
               check->problems.items[0]
                   .causes.count) { // else nothing of it is here, and the log may be another's
        replace(arena, finding, &check->problems.items[0]);
    }
}

void findings_follow_up(Arena *arena, const Machine *machine, const Needs *needs, Diagnosis *diagnosis) {
    Environment environment = {.arena = arena, .machine = machine, .needs = *needs, .folder = machine->cwd};
    if (diagnosis->is_from_elsewhere || !diagnosis->findings.count) return;
    Finding *finding = &diagnosis->findings.items[0];
    if (finding->binary) finding->binary = path_absolute(arena, machine->cwd, finding->binary);
    // A file that torch's builder made belongs to no package.
    if (finding->binary && (!os_is_file(finding->binary) || strstr(finding->binary, "torch_extensions/")))
        return;
    if ((finding->module || finding->binary) && environment_open(&environment, &(Error){.arena = arena}))
        follow_up(environment, finding);
}
