// What the commands of the `cuweld` executable share. A command is one file and one row in main.c.
#pragma once

#include "driver/progress.h"
#include "driver/report.h"
#include "host/job.h"
#include "project/request.h"
#include "toolchain/toolchain.h"

enum { EXIT_FINE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

typedef struct {
    const char *name;  // "--output"
    const char *alias; // "-o", or NULL
    const char
        *value;      // "DIR" in the help; NULL for a switch. One in [] may be left out, and follows no space
    const char *key; // what it is stored under: for a build's options, the key of the request
    const char *help;
} CliOption;

typedef struct {
    const char *key, *value; // a switch has the value "1"
    bool is_given;           // the value is the user's own
    size_t operands_before;
} CliSetting;

typedef struct {
    Arena *arena;
    VEC(CliSetting) settings; // in the order given
    Strs operands;
    bool json;
    int status; // to exit with, where EXIT_FINE or the error's own does not fit
} CliCall;

typedef struct {
    const char *name, *operands, *summary; // `operands` is "" if it takes none
    const CliOption *const *options;       // ends in NULL; each group ends in {0}
    bool runs_a_command;                   // its first operand ends the options
    bool hidden;                           // for cuweld's own use
    bool (*run)(CliCall *call, Error *error);
} CliCommand;

extern const CliOption cli_json_option[];    // --json
extern const CliOption cli_choice_options[]; // --arch, --cuda, --cudnn, --host-compiler, --python, --compiler
extern const CliOption cli_request_options[]; // -I, -D, --cflags and the rest of what describes a build
#define CLI_OPTIONS(...) ((const CliOption *const[]){__VA_ARGS__, NULL})

bool cli_parse(const CliCommand *command, Strs words, CliCall *call, Error *error);
const char *cli_help(Arena *arena, const CliCommand *command);
// All values given, in order; and the last, or NULL.
Strs cli_values(const CliCall *call, const char *key);
const char *cli_value(const CliCall *call, const char *key);

// The options of cli_choice_options.
Needs cli_needs(const CliCall *call);
// The operands are its sources.
bool cli_request(const CliCall *call, Request *request, BuildOptions *options, Error *error);

// job_run with progress on stderr. Ctrl-C stops the job and then ends this process.
bool cli_run_job(Arena *arena, JobWork work, void *context, Error *error);
bool cli_run_job_with(Arena *arena, Listener listener, JobWork work, void *context, Error *error);
// Its two halves, for a command that has something to undo in between.
bool cli_run_job_until_signal(Arena *arena, Listener listener, JobWork work, void *context, Error *error);
void cli_die_if_signalled(void);
// For stderr. The caller frees its arena.
Progress cli_progress(void);

extern const CliCommand build_command;
extern const CliCommand cache_command;
extern const CliCommand compile_command, compile_kernel_command;
extern const CliCommand configure_command;
extern const CliCommand run_command, install_command, prepare_build_command;
extern const CliCommand verify_command;
extern const CliCommand init_command, inspect_command;
extern const CliCommand doctor_command, toolchain_command, explain_command, query_driver_command;
