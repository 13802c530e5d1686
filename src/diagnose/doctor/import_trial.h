// What happens when a child process imports a package.
#pragma once

#include "diagnose/doctor/package.h"

typedef struct {
    bool ran;
    // The package's own import. `error` is NULL if it worked.
    const char *error, *traceback;
    const char *absent; // the module that the error says is missing, or NULL
    bool timed_out;
    Strs missed;           // modules that it looked for in vain, whether or not it then went on
    Strs refused, reasons; // extensions that it tried and could not load
    Strs loaded;           // extensions that loaded, the later ones too
} ImportTrial;

// Imports the package, and then each of the later modules.
bool import_trial(const Environment *environment, const char *package, Strs later, ImportTrial *trial,
                  Error *error);
