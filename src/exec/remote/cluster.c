#include "exec/remote/cluster.h"

#include "base/env.h"
#include "exec/remote/helper.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

#include <stdlib.h>

enum { GUESSED_SLOTS = 8, MOST_SLOTS = 1024, CONNECT_SECONDS = 60, STEP_SECONDS = 1800 };

// Where the script leaves what the tool printed, and each header that it read with its digest.
#define OUTPUT_NAME "worker-output"
#define HEADERS_NAME "worker-headers"

struct Cluster {
    const Machine *machine;
    Helper *helper;
    const char *address;
    int64_t connect_timeout, step_timeout;

    Monitor *monitor; // guards the rest
    Arena *arena;
    int slots;
    bool connected;
    Strs unfit; // workers, by Ray's id
};

bool cluster_open(Arena *arena, const Machine *machine, const char *folder, Cluster **opened, Error *error) {
    *opened = NULL;
    const char *address = setting_get(arena, machine, "CUWELD_CLUSTER");
    if (!address) return true;
    // For "local", Ray would start a cluster.
    if (!str_equal(address, "auto") && (!strchr(address, ':') || str_starts(address, "http"))) {
        fail(error, ERR_USAGE, "CUWELD_CLUSTER is '%s', which is not the address of a Ray cluster", address);
        return error_hint(
            error, "write HOST:6379 or auto on a machine of the cluster, or ray://HOST:10001 elsewhere");
    }
    Cluster *cluster = NEW(arena, Cluster);
    *cluster = (Cluster){.machine = machine,
                         .address = address,
                         .connect_timeout = (int64_t)CONNECT_SECONDS * NANOSECONDS_PER_SECOND,
                         .step_timeout = (int64_t)STEP_SECONDS * NANOSECONDS_PER_SECOND,
                         .slots = GUESSED_SLOTS};
    if (!read_timeout(arena, machine, "CUWELD_CLUSTER_TIMEOUT", &cluster->step_timeout, error)) return false;
    if (cluster->step_timeout < cluster->connect_timeout) cluster->connect_timeout = cluster->step_timeout;
    Strs env = env_with(arena, machine->env, "CUWELD_CLUSTER", address);
    if (!env_get(env, "RAY_USAGE_STATS_ENABLED")) env = env_with(arena, env, "RAY_USAGE_STATS_ENABLED", "0");
    cluster->helper = helper_new(arena, machine, SCRIPT_CLUSTER, folder, env);
    cluster->monitor = os_monitor_new();
    cluster->arena = arena_new();
    *opened = cluster;
    return true;
}

void cluster_close(Cluster *cluster) {
    if (!cluster) return;
    helper_free(cluster->helper);
    os_monitor_free(cluster->monitor);
    arena_free(cluster->arena);
}

void cluster_prepare(Cluster *cluster) {
    if (cluster) helper_start(cluster->helper);
}

int cluster_slots(Cluster *cluster) {
    if (!cluster) return 0;
    os_monitor_enter(cluster->monitor);
    int slots = cluster->slots;
    os_monitor_leave(cluster->monitor);
    return slots;
}

// A worker has another processor and folder, none of the files that flags name, and no sources: ptxas records
// their times in debug information, and cicc can quote them.
bool cluster_suits(const Step *step) {
    const FlagEffects *effects = step->effects;
    if (!step->traits->compiles || effects->named_files.count || effects->native_cpu || effects->maps_paths)
        return false;
    return !(effects->debug_info && step->kind == STEP_PTXAS) && !strs_contain(step->argv, "-show-src");
}

static bool give_up(Arena *arena, Cluster *cluster, const char *why) {
    os_monitor_enter(cluster->monitor);
    bool was_open = cluster->slots > 0;
    cluster->slots = 0;
    os_monitor_leave(cluster->monitor);
    if (was_open)
        emit(cluster->machine->events, EVENT_WARNING,
             str_format(arena, "the cluster at %s %s; building here", cluster->address, why));
    return false;
}

// False for any answer but "done".
static bool ask(Arena *arena, StepTask *task, Strs request, int64_t timeout, Strs *answer) {
    Cluster *cluster = task->cluster;
    *answer = helper_ask(arena, cluster->helper, request, timeout, &task->kill_switch);
    const char *kind = answer->items[0];
    if (str_equal(kind, "late"))
        give_up(arena, cluster,
                str_format(arena, "did not answer in %d s", (int)(timeout / NANOSECONDS_PER_SECOND)));
    else if (str_equal(kind, "nowhere"))
        give_up(arena, cluster, "has no worker left that can compile this");
    else if (str_in(kind, LIST("gone", "error")))
        give_up(arena, cluster, str_format(arena, "cannot be used: %s", answer->items[1]));
    return str_equal(kind, "done");
}

// Steps sent to a cluster that others have filled would only queue.
static bool connect_once(Arena *arena, StepTask *task, Error *error) {
    Cluster *cluster = task->cluster;
    os_monitor_enter(cluster->monitor);
    bool connected = cluster->connected;
    os_monitor_leave(cluster->monitor);
    Strs answer;
    if (connected) return true;
    if (!ask(arena, task, (Strs){(const char *[]){"cores"}, 1, 1}, cluster->connect_timeout, &answer)) {
        if (!str_equal(answer.items[0], "no-ray")) return false;
        fail(error, ERR_PACKAGE_NOT_FOUND, "CUWELD_CLUSTER is set, but %s has no Ray", answer.items[1]);
        return error_hint(error,
                          "install cuweld's `cluster` extra, or the cluster's own version of ray; or unset "
                          "CUWELD_CLUSTER");
    }
    long cores = strtol(answer.items[1], NULL, 10);
    if (cores <= 0) return give_up(arena, cluster, "has no free core");
    os_monitor_enter(cluster->monitor);
    if (cluster->slots) cluster->slots = cores < MOST_SLOTS ? (int)cores : MOST_SLOTS;
    cluster->connected = true;
    os_monitor_leave(cluster->monitor);
    return true;
}

static void avoid_worker(Arena *arena, Cluster *cluster, const char *worker, const char *file) {
    os_monitor_enter(cluster->monitor);
    bool is_new = !strs_contain(cluster->unfit, worker);
    if (is_new) strs_add(cluster->arena, &cluster->unfit, str_copy(cluster->arena, worker));
    os_monitor_leave(cluster->monitor);
    if (is_new)
        emit(cluster->machine->events, EVENT_WARNING,
             str_format(arena, "the cluster's worker %.8s gets no steps: its %s is missing or differs",
                        worker, file));
}

static void add_field(Arena *arena, Strs *request, const char *name, const char *value) {
    strs_add_format(arena, request, "%s=%s", name, value);
}

// Of the user's environment, which may hold secrets, only what compilers read is sent.
static void add_environment(Arena *arena, const Cluster *cluster, const Step *step, Strs *request) {
    EACH(i, step->env) {
        const char *variable = step->env.items[i], *name = str_slice(arena, variable, strcspn(variable, "="));
        if (!strs_contain(cluster->machine->env, variable) || is_compiler_variable(name) ||
            str_in(name, LIST("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE", "LC_MESSAGES")))
            add_field(arena, request, "env", variable);
    }
}

static Strs request_for(Arena *arena, const Cluster *cluster, const Step *step, Strs argv) {
    Strs request = {0};
    strs_add(arena, &request, "run");
    add_field(arena, &request, "folder", step->folder);
    EACH(i, argv) add_field(arena, &request, "argument", argv.items[i]);
    // The stub that nvcc's host compile includes has headers of its own.
    if (step->kind == STEP_COMPILE_HOST)
        STRS_ADD(arena, &request, "argument=-MD", "argument=-MF" HEADERS_NAME);
    add_environment(arena, cluster, step, &request);
    EACH(i, step->inputs) add_field(arena, &request, "input", step->inputs.items[i].name);
    EACH(i, step->outputs) add_field(arena, &request, "output", step->outputs.items[i].name);
    EACH(i, step->programs)
        add_field(
            arena, &request, "tool",
            str_format(arena, "%s %s", digest_hex(arena, step->program_digests[i]), step->programs.items[i]));
    os_monitor_enter(cluster->monitor);
    EACH(i, cluster->unfit) add_field(arena, &request, "avoid", cluster->unfit.items[i]);
    os_monitor_leave(cluster->monitor);
    return request;
}

static const char *differing_header(Arena *arena, const Step *step) {
    Bytes listed;
    if (!os_read_file(arena, step_path(arena, step, HEADERS_NAME), &listed)) return "list of headers";
    Strs lines = str_split(arena, listed.data, "\n");
    EACH(i, lines) {
        const char *space = strchr(lines.items[i], ' '), *path = space ? space + 1 : "";
        if (!str_starts(lines.items[i], digest_hex(arena, memo_digest(step->site->memo, path)))) return path;
    }
    return NULL;
}

bool cluster_run(StepTask *task, Strs argv, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;

    Cluster *cluster = task->cluster;
    if (!connect_once(scratch, task, error)) return false;
    while (cluster_slots(cluster)) {
        Strs answer;
        bool done =
            ask(scratch, task, request_for(scratch, cluster, step, argv), cluster->step_timeout, &answer);
        const char *differing = done                                  ? differing_header(scratch, step)
                                : str_equal(answer.items[0], "unfit") ? answer.items[2]
                                                                      : NULL;
        if (differing) {
            avoid_worker(scratch, cluster, answer.items[1], differing);
            continue;
        }
        if (!done) return false;
        *completed = (Completed){.out = {"", 0}, .cpu_time = strtoll(answer.items[2], NULL, 10)};
        if (!os_read_file(scratch, step_path(scratch, step, OUTPUT_NAME), &completed->err)) return false;
        EACH(i, step->outputs) {
            const char *path = step_path(scratch, step, step->outputs.items[i].name);
            if (!os_rename(str_format(scratch, "%s" ARRIVING_SUFFIX, path), path)) return false;
        }
        step->result->worker = str_copy(step->result->arena, answer.items[1]);
        return true;
    }
    return false;
}
