// Checked packages as text and as JSON.
#include "diagnose/doctor/package_check.h"

static const char *title_of(const PackageCheck *check) {
    const char *distribution =
        check->package.is_installed_copy ? fact_get(check->package.facts, "distribution") : NULL;
    return check->named || !distribution ? check->package.name : distribution;
}

static const char *version_of_package(const FoundPackage *package) {
    return package->is_installed_copy ? fact_get(package->facts, "version") : NULL;
}

static Archs archs_of(Arena *arena, const PackageCheck *check) {
    Archs all = {0};
    EACH(i, check->subjects) {
        Archs own = contents_archs(arena, &check->subjects.items[i].contents);
        EACH(j, own) archs_add(arena, &all, own.items[j]);
    }
    return all;
}

static void add_text(Buf *text, const PackageCheck *check) {
    Arena *arena = text->arena;
    const FoundPackage *package = &check->package;
    const char *version = version_of_package(package);
    size_t count = package->binaries.count;
    Archs archs = archs_of(arena, check);
    buf_format(text, "  %-8s %-32s ", check->problems.count ? "problem" : "ok",
               str_format(arena, "%s %s", title_of(check), version ? version : ""));
    if (!package->locations.count)
        buf_add_str(text, "not found\n");
    else
        buf_format(text, "%s binar%s%s%s\n", count ? str_format(arena, "%zu", count) : "no",
                   count == 1 ? "y" : "ies", archs.count ? ", for " : "",
                   archs.count ? archs_text(arena, archs) : "");
    if (check->named && package->locations.count)
        buf_format(text, "%11sin %s\n", "", package->locations.items[0]);
    EACH(i, check->notes) buf_format(text, "%11snote: %s\n", "", check->notes.items[i]);
}

const char *package_checks_text(Arena *arena, const Environment *environment, PackageChecks checks) {
    Buf text = {.arena = arena}, problems = {.arena = arena};
    const Torch *torch = environment->torch;
    buf_format(&text, "Python %s (%s)", version_text(arena, environment->python->version),
               environment->python->executable);
    if (torch)
        buf_format(&text, ", torch %s %s%s", version_text(arena, torch->version),
                   torch->cuda.major ? "for CUDA " : "without CUDA",
                   torch->cuda.major ? release_text(arena, torch->cuda) : "");
    buf_add_char(&text, '\n');
    EACH(i, checks) {
        add_text(&text, &checks.items[i]);
        EACH(j, checks.items[i].problems) {
            Error shown = checks.items[i].problems.items[j];
            if (checks.count > 1)
                shown.message = str_format(arena, "%s: %s", title_of(&checks.items[i]), shown.message);
            buf_format(&problems, "\n%s\n", error_text(&shown));
        }
    }
    buf_add_str(&text, problems.size ? buf_str(&problems) : "No problems found.\n");
    return buf_str(&text);
}

static void add_json(Json *json, const PackageCheck *check) {
    const FoundPackage *package = &check->package;
    json_begin_object(json, NULL);
    json_str(json, "name", package->name);
    json_str(json, "distribution",
             package->is_installed_copy ? fact_get(package->facts, "distribution") : NULL);
    json_str(json, "version", version_of_package(package));
    json_str(json, "path", package->locations.count ? package->locations.items[0] : NULL);
    json_bool(json, "ok", !check->problems.count);
    json_strs(json, "binaries", package->binaries);
    json_strs(json, "archs", archs_names(json->out.arena, archs_of(json->out.arena, check)));
    json_strs(json, "notes", check->notes);
    json_begin_array(json, "problems");
    EACH(i, check->problems) json_error(json, NULL, &check->problems.items[i]);
    json_end_array(json);
    json_end_object(json);
}

void package_checks_json(Json *json, const Environment *environment, PackageChecks checks) {
    json_str(json, "python", environment->python->executable);
    json_str(json, "torch",
             environment->torch ? version_text(json->out.arena, environment->torch->version) : NULL);
    json_begin_array(json, "packages");
    EACH(i, checks) add_json(json, &checks.items[i]);
    json_end_array(json);
}
