// Makes one short error of all that a failed installer and its builds have printed.
#pragma once

#include "host/probe.h"
#include "install/installer.h"

// What an old setup.py imports without requiring it, or what it needs of an older setuptools. NULL if the log
// shows nothing of the kind that `tried` does not have.
const char *failure_requirement(const char *log, Strs tried);
// Whether a package requires another release of torch than the one that the install keeps.
bool failure_is_about_torch(const char *log);

void failure_explain(Arena *arena, const Machine *machine, const Installer *installer, const char *log,
                     Facts journal, Error *error);
