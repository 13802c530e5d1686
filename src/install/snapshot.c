#include "install/snapshot.h"

#include "host/interpreter.h"
#include "host/probe.h"
#include "host/tools.h"

static bool run_script(Arena *arena, const Machine *machine, const char *python, const char *const *action,
                       Strs names, Facts *facts, Error *error) {
    Command command = {.argv = python_script_command(arena, python, SCRIPT_PACKAGES), .env = machine->env};
    strs_add_list(arena, &command.argv, action);
    strs_extend(arena, &command.argv, names);
    Completed done;
    if (!os_run(arena, machine->processes, &command, &done, error)) return false;
    *facts = facts_split(arena, done.out, '\0');
    if (!done.status) return true;
    Strs lines = str_split(arena, done.err.data, "\n");
    fail(error, ERR_TOOL_FAILED, "cannot %s the packages of %s", *action, python);
    return lines.count && error_cause(error, "%s", LAST(lines));
}

// The facts up to the next package's.
static Facts next_package(Facts facts, size_t *at) {
    while (*at < facts.count && !str_starts(facts.items[*at], "package=")) ++*at;
    size_t start = *at;
    if (start == facts.count) return (Facts){0};
    for (++*at; *at < facts.count && !str_starts(facts.items[*at], "package=");) ++*at;
    return (Facts){facts.items + start, *at - start, 0};
}

bool packages_list(Arena *arena, const Machine *machine, const char *python, Packages *packages,
                   Error *error) {
    Facts facts, own;
    *packages = (Packages){0};
    if (!run_script(arena, machine, python, LIST("list"), (Strs){0}, &facts, error)) return false;
    for (size_t at = 0; (own = next_package(facts, &at)).count;) {
        const char *url = fact_get(own, "url");
        PUSH(arena, packages,
             (Package){fact_get(own, "package"), fact_get(own, "version"), url ? url : "",
                       fact_get(own, "stamp"), fact_number(own, "local"),
                       .megabytes = fact_number(own, "megabytes")});
    }
    return true;
}

bool packages_describe(Arena *arena, const Machine *machine, const char *python, Packages packages,
                       Error *error) {
    Strs names = {0};
    Facts facts;
    EACH(i, packages) strs_add(arena, &names, packages.items[i].name);
    if (!names.count) return true;
    if (!run_script(arena, machine, python, LIST("describe"), names, &facts, error)) return false;
    size_t at = 0;
    EACH(i, packages) {
        Facts own = next_package(facts, &at);
        packages.items[i].requires = fact_all(arena, own, "requires");
        packages.items[i].binaries = fact_all(arena, own, "binary");
        packages.items[i].sources = fact_get(own, "sources");
    }
    return true;
}

const Package *package_named(Packages packages, const char *name) {
    EACH(i, packages) {
        if (str_equal(packages.items[i].name, name)) return &packages.items[i];
    }
    return NULL;
}

bool package_differs(Packages others, const Package *package) {
    const Package *other = package_named(others, package->name);
    return !other || !str_equal(other->stamp, package->stamp) || !str_equal(other->version, package->version);
}

bool packages_save(Arena *arena, const Machine *machine, const char *python, Packages packages,
                   const char *folder, Error *error) {
    Strs names = {0};
    EACH(i, packages) {
        if (packages.items[i].is_saved) strs_add(arena, &names, packages.items[i].name);
    }
    return !names.count ||
           run_script(arena, machine, python, LIST("save", folder), names, &(Facts){0}, error);
}

Strs packages_restore(Arena *arena, const Machine *machine, const Installer *installer, Packages before,
                      const char *folder) {
    Error ignored = {.arena = arena};
    Packages now;
    Strs unwanted = {0}, saved = {0}, from_index = {0}, left = {0};
    if (!packages_list(arena, machine, installer->python, &now, &ignored)) {
        strs_add(arena, &left, "its packages");
        return left;
    }
    EACH(i, now) {
        const Package *old = package_named(before, now.items[i].name);
        if (!old || (old->is_saved && package_differs(now, old)))
            strs_add(arena, &unwanted, now.items[i].name);
    }
    EACH(i, before) {
        const Package *old = &before.items[i];
        if (!package_differs(now, old)) continue;
        if (old->is_saved)
            strs_add(arena, &saved, old->name);
        else if (old->is_local)
            strs_add(arena, &left, old->name);
        else
            strs_add_format(arena, &from_index, "%s==%s", old->name, old->version);
    }
    Strs again = installer_install(arena, installer);
    strs_add(arena, &again, "--no-deps");
    if (unwanted.count &&
        !installer_run(arena, machine, installer_uninstall(arena, installer), unwanted, &ignored))
        strs_extend(arena, &left, unwanted);
    if (saved.count &&
        !run_script(arena, machine, installer->python, LIST("restore", folder), saved, &(Facts){0}, &ignored))
        strs_extend(arena, &left, saved);
    if (from_index.count && !installer_run(arena, machine, again, from_index, &ignored))
        strs_extend(arena, &left, from_index);
    return left;
}
