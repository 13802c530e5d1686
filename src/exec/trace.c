#include "exec/trace.h"

#include "base/json.h"
#include "base/path.h"
#include "exec/remote/cluster.h"

#include <stdlib.h>

enum { SUMMARY_TOOLS = 4 };

// A step is known by its folder's name.
static Strs steps_needed(Arena *arena, const Step *step) {
    Strs needed = {0};
    EACH(i, step->inputs) {
        const char *path = step->inputs.items[i].artifact->path;
        const char *folder = path ? path_name(path_parent(arena, path)) : "";
        if (str_starts(folder, "step")) strs_add(arena, &needed, folder);
    }
    return needed;
}

Bytes trace_json(Arena *arena, Steps steps, int64_t began) {
    Json json = {.out = {.arena = arena}};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "traceEvents");
    EACH(i, steps) {
        const Step *step = steps.items[i];
        if (!step->result->ended) continue;
        json_begin_object(&json, NULL);
        json_str(&json, "name", str_format(arena, "%s %s", step->tool, step->subject));
        json_str(&json, "cat", step->tool);
        json_str(&json, "ph", "X");
        json_int(&json, "ts", (step->result->began - began) / 1000);
        json_int(&json, "dur", (step->result->ended - step->result->began) / 1000);
        json_int(&json, "pid", 1);
        json_int(&json, "tid", step->result->lane + 1);
        json_begin_object(&json, "args");
        json_bool(&json, "cached", !step->result->ran);
        json_bool(&json, "succeeded", step->result->state == STEP_DONE);
        json_str(&json, "id", path_name(step->folder));
        json_strs(&json, "needs", steps_needed(arena, step));
        json_bool(&json, "suits_cluster", cluster_suits(step));
        json_str(&json, "worker", step->result->worker);
        json_str(&json, "method", step->result->method);
        json_int(&json, "peak_memory", (int64_t)step->result->peak_memory);
        json_seconds(&json, "cpu_seconds", step->result->cpu_time);
        json_strs(&json, "command", step->argv);
        json_end_object(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    buf_add_char(&json.out, '\n');
    return buf_bytes(&json.out);
}

const char *seconds_text(Arena *arena, int64_t nanoseconds) {
    long long tenths = (nanoseconds + 50000000) / 100000000;
    return str_format(arena, "%lld.%lld s", tenths / 10, tenths % 10);
}

typedef struct {
    const char *tool;
    int64_t time;
} Share;

static int largest_first(const void *a, const void *b) {
    int64_t first = ((const Share *)a)->time, second = ((const Share *)b)->time;
    return (first < second) - (first > second);
}

const char *trace_summary(Arena *arena, Steps steps) {
    VEC(Share) shares = {0};
    EACH(i, steps) {
        const Step *step = steps.items[i];
        if (!step->result->ran || step->traits->auxiliary) continue;
        size_t at = 0;
        while (at < shares.count && !str_equal(shares.items[at].tool, step->tool)) at++;
        if (at == shares.count) PUSH(arena, &shares, (Share){step->tool, 0});
        shares.items[at].time += step->result->ended - step->result->began;
    }
    if (shares.count) qsort(shares.items, shares.count, sizeof(Share), largest_first);
    Strs parts = {0};
    for (size_t i = 0; i < shares.count && i < SUMMARY_TOOLS; i++)
        strs_add_format(arena, &parts, "%s %s", shares.items[i].tool,
                        seconds_text(arena, shares.items[i].time));
    return strs_join(arena, parts, ", ");
}
