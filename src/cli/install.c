#include "cli/cli.h"

#include "install/installation.h"
#include "os/files.h"

#include <stdio.h>

static const CliOption own_options[] = {
    {"--editable", "-e", "[TARGET]", "editable",
     "install the next target in place; after the last, all of them"},
    {"--requirement", "-r", "FILE", "requirement", "install what this file lists"},
    {"--python", NULL, "PROGRAM", "python", "the Python to install into"},
    {"--arch", "-arch", "LIST", "arch", "build for these GPUs, such as 8.0,9.0, in place of this machine's"},
    {"--lazy", NULL, NULL, "lazy", "compile each kernel when it is first used"},
    {"--no-deps", NULL, NULL, "no_deps", "leave out what the targets require"},
    {"--force-reinstall", "--reinstall", NULL, "reinstall",
     "build the targets again even if they are installed"},
    {"--no-check", NULL, NULL, "no_check", "keep a package even if its extensions do not import"},
    {"--verbose", "-v", NULL, "verbose", "show all that the installer and the builds print"},
    {0}};

// Their keys say which of the installer's commands get them.
static const CliOption installer_options[] = {
    {"--upgrade", "-U", NULL, "+--upgrade", "take the newest releases, but for torch's"},
    {"--constraint", "-c", "FILE", "+--constraint", "keep to the versions in this file"},
    {"--no-binary", NULL, "NAMES", "+--no-binary", "build these from source even where there is a wheel"},
    {"--config-settings", "-C", "KEY=VALUE", "+--config-settings", "a setting for the build backend"},
    {"--pre", NULL, NULL, "+--pre", "take pre-releases too"},
    {"--index-url", "-i", "URL", "<--index-url", "the package index"},
    {"--extra-index-url", NULL, "URL", "<--extra-index-url", "a further index"},
    {"--find-links", "-f", "PLACE", "<--find-links", "a page or folder with packages"},
    {"--no-index", NULL, NULL, "<--no-index", "use no index"},
    {"--user", NULL, NULL, ">--user", "install into the user's own site-packages"},
    {"--break-system-packages", NULL, NULL, ">--break-system-packages",
     "install into a Python that the system manages"},
    {"--no-build-isolation", NULL, NULL, "always", "always so"},
    {"--no-cache-dir", NULL, NULL, "always", "always so"},
    {0}};

static void pass_on_options(const CliCall *call, Install *install) {
    Installer *installer = &install->terms.installer;
    EACH(i, call->settings) {
        CliSetting setting = call->settings.items[i];
        Strs *list = *setting.key == '+'   ? &install->more_options
                     : *setting.key == '<' ? &installer->index_options
                     : *setting.key == '>' ? &installer->place_options
                                           : NULL;
        if (!list) continue;
        strs_add(call->arena, list, setting.key + 1);
        // Each build runs in a folder of its own.
        const char *path =
            str_equal(setting.key, "<--find-links") ? os_real_path(call->arena, setting.value) : NULL;
        if (setting.is_given) strs_add(call->arena, list, path ? path : setting.value);
    }
}

static InstallTargets read_targets(const CliCall *call) {
    InstallTargets targets = {0};
    EACH(i, call->operands)
        PUSH(call->arena, &targets, (InstallTarget){TARGET_PLAIN, call->operands.items[i]});
    EACH(i, call->settings) {
        CliSetting setting = call->settings.items[i];
        bool is_editable = str_equal(setting.key, "editable"),
             is_last = setting.operands_before == call->operands.count;
        if (str_equal(setting.key, "requirement") || (is_editable && setting.is_given))
            PUSH(call->arena, &targets,
                 (InstallTarget){is_editable ? TARGET_EDITABLE : TARGET_FILE, setting.value});
        for (size_t k = 0; is_editable && !setting.is_given && k < call->operands.count; k++)
            if (is_last || k == setting.operands_before) targets.items[k].kind = TARGET_EDITABLE;
    }
    return targets;
}

static const Checked *check_of(const Install *install, const char *name) {
    EACH(i, install->checked) {
        if (str_equal(install->checked.items[i].package->name, name)) return &install->checked.items[i];
    }
    return NULL;
}

// Those that it installed, and then the targets that were there already.
static Packages packages_to_show(Arena *arena, const Install *install) {
    Packages all = {0};
    EACH(i, install->changed) PUSH(arena, &all, install->changed.items[i]);
    EACH(i, install->checked) {
        if (!package_named(all, install->checked.items[i].package->name))
            PUSH(arena, &all, *install->checked.items[i].package);
    }
    return all;
}

static void print_json(Arena *arena, const Install *install) {
    Json json = report_begin(arena);
    Packages packages = packages_to_show(arena, install);
    Strs repairs = {0}, listed = fact_all(arena, install->journal, "repair");
    EACH(i, listed) strs_add_new(arena, &repairs, listed.items[i]);
    json_str(&json, "python", install->needs.python);
    json_str(&json, "installer", installer_name(&install->terms.installer));
    json_strs(&json, "repairs", repairs);
    json_begin_array(&json, "packages");
    EACH(i, packages) {
        const Checked *checked = check_of(install, packages.items[i].name);
        json_begin_object(&json, NULL);
        json_str(&json, "name", packages.items[i].name);
        json_str(&json, "version", packages.items[i].version);
        json_bool(&json, "changed", i < install->changed.count);
        json_strs(&json, "extensions", checked ? checked->extensions : (Strs){0});
        json_strs(&json, "archs", checked ? archs_names(arena, checked->archs) : (Strs){0});
        json_end_object(&json);
    }
    json_end_array(&json);
    puts(report_end(&json));
}

static void print_text(Arena *arena, const Install *install) {
    Packages packages = packages_to_show(arena, install);
    EACH(i, packages) {
        const Checked *checked = check_of(install, packages.items[i].name);
        size_t count = checked ? checked->extensions.count : 0;
        printf("%s %s %s",
               i < install->changed.count ? "installed" : "already installed:", packages.items[i].name,
               packages.items[i].version);
        if (count) printf(count == 1 ? ": its extension imports" : ": its %zu extensions import", count);
        if (count && checked->archs.count) printf(", with kernels for %s", archs_text(arena, checked->archs));
        putchar('\n');
    }
}

typedef struct {
    Arena *arena;
    Progress progress;
} Console;

static void show(void *context, Event event) {
    (void)fputs(progress_text(&((Console *)context)->progress, event), stderr);
}

static bool hear(void *context, Event event) {
    show(context, event);
    return true;
}

static bool run_job(void *context, JobWork work, void *job, Error *error) {
    return cli_run_job_until_signal(((Console *)context)->arena, (Listener){hear, context}, work, job, error);
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Install install = {read_targets(call),
                       cli_needs(call),
                       .lazy = cli_value(call, "lazy"),
                       .no_deps = cli_value(call, "no_deps"),
                       .reinstall = cli_value(call, "reinstall"),
                       .no_check = cli_value(call, "no_check"),
                       .verbose = cli_value(call, "verbose")};
    if (!install.targets.count) {
        fail(error, ERR_USAGE, "`cuweld install` needs a package's name, a folder, a git URL or -r FILE");
        return error_hint(error, "for the project in this folder: cuweld install .");
    }
    pass_on_options(call, &install);
    Console console = {arena, cli_progress()};
    console.progress.is_sparing = true;
    bool succeeded =
        install_run(arena, &install, (InstallFront){run_job, os_run_in_foreground, {show, &console}}, error);
    (void)fputs(progress_end(&console.progress), stderr);
    arena_free(console.progress.out.arena);
    if (install.installer.signal) os_end_like(&install.installer);
    cli_die_if_signalled();
    if (succeeded) (call->json ? print_json : print_text)(arena, &install);
    return succeeded;
}

const CliCommand install_command = {
    .name = "install",
    .operands = "TARGET...",
    .summary = "Install a package, folder or git URL that has CUDA code, and check the result",
    .options = CLI_OPTIONS(own_options, installer_options, cli_json_option),
    .run = run};

static bool prepare_build(CliCall *call, Error *error) {
    Strs folders = {0};
    if (!cli_run_job(call->arena, prepare_build_job, &folders, error)) return false;
    EACH(i, folders) puts(folders.items[i]);
    return true;
}

const CliCommand prepare_build_command = {.name = "prepare-build",
                                          .operands = "",
                                          .summary = "Get what the project in this folder needs to be built",
                                          .hidden = true,
                                          .run = prepare_build};
