#include "install/installer.h"

#include "base/path.h"
#include "host/probe.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/find/packages.h"

bool installer_find(Arena *arena, const Machine *machine, const Python *python, Installer *installer,
                    Error *error) {
    const char *beside = path_join(arena, path_parent(arena, python->executable), "uv" EXE);
    const char *uv = os_find_program(arena, machine->env, os_is_file(beside) ? beside : "uv");
    bool has_pip = package_folder(arena, python, "pip", "__main__.py");
    bool made_by_uv = strstr(file_text(arena, path_join(arena, python->prefix, "pyvenv.cfg")), "\nuv = ");
    installer->python = python->executable;
    installer->uv = made_by_uv || !has_pip ? uv : NULL;
    if (has_pip || uv) return true;
    fail(error, ERR_PACKAGE_NOT_FOUND, "%s has no pip, and there is no uv on PATH", python->executable);
    return error_hint(error, "run `%s -m ensurepip`, or install uv", python->executable);
}

static Strs command_for(Arena *arena, const Installer *installer, const char *verb) {
    Strs command = {0};
    if (installer->uv)
        STRS_ADD(arena, &command, installer->uv, "pip", verb, "--python", installer->python, "--color",
                 "never");
    else
        STRS_ADD(arena, &command, installer->python, "-m", "pip", verb, "--disable-pip-version-check",
                 "--no-color");
    return command;
}

Strs installer_install(Arena *arena, const Installer *installer) {
    Strs command = command_for(arena, installer, "install");
    strs_extend(arena, &command, installer->index_options);
    strs_extend(arena, &command, installer->place_options);
    return command;
}

Strs installer_uninstall(Arena *arena, const Installer *installer) {
    Strs command = command_for(arena, installer, "uninstall");
    if (!installer->uv) strs_add(arena, &command, "--yes");
    if (strs_contain(installer->place_options, "--break-system-packages"))
        strs_add(arena, &command, "--break-system-packages");
    return command;
}

Strs installer_install_to(Arena *arena, const Installer *installer, const char *folder) {
    Strs command = command_for(arena, installer, "install");
    strs_extend(arena, &command, installer->index_options);
    STRS_ADD(arena, &command, "--target", folder);
    if (!installer->uv) STRS_ADD(arena, &command, "--no-user", "--no-compile");
    return command;
}

Strs installer_build(Arena *arena, const Installer *installer) {
    Strs command = installer_install(arena, installer);
    STRS_ADD(arena, &command, "--no-build-isolation", "--no-cache-dir");
    // An older pip would run `setup.py develop`, which starts an isolated build after all.
    if (!installer->uv) STRS_ADD(arena, &command, "--use-pep517", "--verbose", "--progress-bar", "off");
    return command;
}

bool installer_run(Arena *arena, const Machine *machine, Strs words, Strs requirements, Error *error) {
    Command command = {.argv = strs_copy(arena, words), .env = machine->env, .cwd = machine->cwd};
    strs_extend(arena, &command.argv, requirements);
    Completed done;
    if (!os_run(arena, machine->processes, &command, &done, error)) return false;
    if (!done.status) return true;
    fail(error, ERR_INSTALLER_FAILED, "the installer failed for %s", strs_join(arena, requirements, ", "));
    error->output = done.err.data;
    return false;
}

bool fail_without_torch(const Installer *installer, Error *error) {
    fail(error, ERR_PACKAGE_NOT_FOUND, "the project is built against torch, which %s does not have",
         installer->python);
    return error_hint(
        error, "install the torch that you mean to use first, or name it too: `cuweld install torch ...`");
}
