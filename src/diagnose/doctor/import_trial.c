#include "diagnose/doctor/import_trial.h"

#include "host/interpreter.h"
#include "os/system.h"

enum { IMPORT_TIMEOUT_MS = 120000 };

bool import_trial(const Environment *environment, const char *package, Strs later, ImportTrial *trial,
                  Error *error) {
    Arena *arena = environment->arena;
    Command command = {.argv =
                           python_script_command(arena, environment->python->executable, SCRIPT_WATCH_IMPORT),
                       .env = environment->machine->env,
                       .timeout_ms = IMPORT_TIMEOUT_MS};
    STRS_ADD(arena, &command.argv, environment->folder ? environment->folder : "", package);
    strs_extend(arena, &command.argv, later);
    Completed done;
    int64_t start = os_monotonic_time();
    if (!os_run(arena, environment->machine->processes, &command, &done, error)) return false;
    Facts all = facts_split(arena, done.out, '\0'), own = {all.items, 0, 0};
    while (own.count < all.count && !str_starts(all.items[own.count], "tried=")) own.count++;
    const char *absent = fact_get(own, "absent");
    *trial = (ImportTrial){.ran = true,
                           .error = fact_get(own, "error"),
                           .traceback = fact_get(own, "traceback"),
                           .absent = absent && *absent ? absent : NULL,
                           .missed = fact_all(arena, own, "missed"),
                           .refused = fact_all(arena, own, "refused"),
                           .reasons = fact_all(arena, own, "reason"),
                           .loaded = fact_all(arena, all, "loaded")};
    if (own.count < all.count) return true;
    trial->timed_out = (os_monotonic_time() - start) / 1000000 >= IMPORT_TIMEOUT_MS;
    if (trial->timed_out) return true;
    trial->error = done.signal ? str_format(arena, "the process ended with signal %d", done.signal)
                               : str_format(arena, "the process ended with status %d", done.status);
    trial->traceback = done.err.data;
    return true;
}
