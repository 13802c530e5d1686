#include "compile/shards.h"

#include "base/pack.h"
#include "compile/dryrun.h"
#include "compile/ptx_join.h"
#include "compile/stub.h"
#include "exec/graph.h"
#include "os/files.h"

#define TEXT_NAME "device.ii"
#define PTX_NAME "unit.ptx"

enum { PTX_BYTES_WORTH_REUSING = 200 * 1000 };

// With separate compilation, other units see more than the kernels.
static bool suits_step(const Step *step) {
    EACH(i, step->argv) {
        const char *word = step->argv.items[i];
        if (str_in(word,
                   LIST("--device-c", "-g", "-generate-line-info", "-olto", "-lto", "--promote_warnings")))
            return false;
    }
    return cicc_has_if_constexpr(step->argv) && !step->uncached && !step->effects->warnings_fail &&
           step->outputs.count == 2 && port_named(step->outputs.items, 2, PTX_NAME) &&
           port_named(step->inputs.items, step->inputs.count, TEXT_NAME);
}

static bool is_possible(Shards *self) {
    StepTask *task = self->task;
    Bytes text;
    if (self->is_read) return self->is_possible;
    self->is_read = true;
    return self->is_possible =
               suits_step(task->step) &&
               os_read_file(task->scratch, step_path(task->scratch, task->step, TEXT_NAME), &text) &&
               kernel_bodies_find(task->scratch, text, self->plan->narrowable_dirs, self->plan->cwd,
                                  &self->kernels) &&
               self->kernels.bodies.count && !self->kernels.hides_state;
}

static Bytes file_of(Arena *arena, const Step *step, const char *name) {
    Bytes content = {"", 0};
    os_read_file(arena, step_path(arena, step, name), &content);
    return content;
}

static Bytes stub_of(Arena *arena, const Step *step) {
    return stub_renumber(arena, file_of(arena, step, STUB_NAME));
}

static Subtask *start_shard(StepTask *task, int index, Bytes text) {
    Arena *arena = task->scratch;
    Subtask *shard = subtask_new(task, str_format(arena, "shard%d", index), task->step->argv);
    const char *path = step_path(arena, &shard->step, TEXT_NAME);
    os_remove_tree(arena, path);
    os_write_file(path, text);
    subtask_start(shard);
    return shard;
}

static bool write_outputs(const StepTask *task, Bytes ptx, Bytes stub) {
    Arena *arena = task->scratch;
    return os_replace_file(arena, step_path(arena, task->step, PTX_NAME), ptx, false) &&
           os_replace_file(arena, step_path(arena, task->step, STUB_NAME), stub, false);
}

// False as soon as one has failed, or the stock command has ended.
static bool wait_for_all(StepTask *task, Subtask **shards, int count, const Subtask *stock, int *borrowed) {
    while (*borrowed && !stock->ended && subtask_pause(task)) {
        int running = 0;
        for (int i = 0; i < count; i++) {
            bool ended = shards[i]->ended;
            if (ended && !subtask_succeeded(shards[i])) return false;
            running += !ended;
        }
        graph_return_cores(task, *borrowed - running);
        *borrowed = running;
    }
    return !*borrowed;
}

static bool join_all(StepTask *task, Subtask **shards, int count, Subtask *stock) {
    Arena *arena = task->scratch;
    Bytes *parts = NEW_ARRAY(arena, Bytes, (size_t)count), ptx, stub = stub_of(arena, &shards[0]->step);
    const char *essence = stub_essence(arena, stub).data;
    // The stock command has written only a part of its own.
    if (!str_starts(essence, stub_essence(arena, stub_of(arena, task->step)).data)) return false;
    for (int i = 0; i < count; i++) {
        Arena scratch = {0};
        bool agrees = str_equal(essence, stub_essence(&scratch, stub_of(&scratch, &shards[i]->step)).data);
        arena_clear(&scratch);
        if (!agrees) return false;
        parts[i] = file_of(arena, &shards[i]->step, PTX_NAME);
    }
    if (!ptx_join(arena, parts, (size_t)count, &ptx)) return false;
    subtask_stop(task, stock);
    return !stock->ran && write_outputs(task, ptx, stub);
}

bool shards_race(Shards *self, Subtask *stock, int cores) {
    StepTask *task = self->task;
    int borrowed = cores, count = is_possible(self) && !self->kernels.asserts ? cores : 0;
    Subtask **shards = NEW_ARRAY(task->scratch, Subtask *, (size_t)cores);
    for (int i = 0; i < count; i++) {
        Arena scratch = {0};
        shards[i] = start_shard(task, i, kernel_bodies_shard(&scratch, &self->kernels, i, count));
        arena_clear(&scratch);
    }
    bool won = count && wait_for_all(task, shards, count, stock, &borrowed);
    for (int i = 0; i < count; i++) subtask_stop(task, shards[i]);
    graph_return_cores(task, borrowed);
    won = won && join_all(task, shards, count, stock);
    for (int i = 0; i < count; i++) subtask_free(shards[i]);
    return won;
}

// All that the step's key has, but for the text.
static Digest last_build_key(const StepTask *task) {
    const Step *step = task->step;
    Hasher hasher = cache_key("last kernels");
    hash_digest(&hasher, "tools", step->tools);
    hash_digest(&hasher, "environment", environment_digest(step->env));
    hash_strs(&hasher, "command", step->argv);
    EACH(i, step->inputs) {
        if (!str_equal(step->inputs.items[i].name, TEXT_NAME))
            hash_digest(&hasher, "input", step->inputs.items[i].artifact->digest);
    }
    return hash_end(&hasher);
}

void shards_remember(Shards *self) {
    StepTask *task = self->task;
    Arena *arena = task->scratch;
    if (os_file_info(step_path(arena, task->step, PTX_NAME)).size < PTX_BYTES_WORTH_REUSING) return;
    // So that the host code is the same, whichever way the step went.
    Bytes stub = stub_of(arena, task->step);
    if (!os_replace_file(arena, step_path(arena, task->step, STUB_NAME), stub, false) || !is_possible(self) ||
        self->kernels.bodies.count < 2 || self->kernels.reads_lines)
        return;
    Bytes ptx = file_of(arena, task->step, PTX_NAME);
    if (!ptx_join(arena, &ptx, 1, &(Bytes){0})) return;
    Buf record = {.arena = arena};
    pack_digest(&record, self->kernels.rest);
    pack_digest(&record, digest_of(ptx)); // the step stores the file
    pack_digest(&record, digest_of(stub_essence(arena, stub)));
    EACH(i, self->kernels.bodies) pack_digest(&record, self->kernels.bodies.items[i].digest);
    cache_put_record(arena, &task->machine->cache, last_build_key(task), buf_bytes(&record));
}

// NULL unless some kernels are as they were.
static const bool *find_changed(Shards *self, Unpacker *last) {
    bool *changed = NEW_ARRAY(self->task->scratch, bool, self->kernels.bodies.count), all = true;
    EACH(i, self->kernels.bodies)
        all &= changed[i] = !digest_equal(unpack_digest(last), self->kernels.bodies.items[i].digest);
    return all || last->failed || last->rest.size ? NULL : changed;
}

bool shards_reuse(Shards *self, Completed *completed) {
    StepTask *task = self->task;
    Arena *arena = task->scratch;
    const Cache *cache = &task->machine->cache;
    Unpacker last = {0};
    if (!cache_get_record(arena, cache, last_build_key(task), &last.rest) || !is_possible(self) ||
        self->kernels.reads_lines || !digest_equal(unpack_digest(&last), self->kernels.rest))
        return false;
    Digest old_ptx = unpack_digest(&last), old_stub = unpack_digest(&last);
    const bool *changed = find_changed(self, &last);
    if (!changed ||
        !cache_get_file(arena, cache, old_ptx, step_path(arena, task->step, "last.ptx"), &(uint64_t){0}))
        return false;

    Subtask *shard = start_shard(task, INT16_MAX, kernel_bodies_select(arena, &self->kernels, changed));
    while (!shard->ended && subtask_pause(task)) continue;
    subtask_stop(task, shard);
    Bytes parts[] = {file_of(arena, &shard->step, PTX_NAME), file_of(arena, task->step, "last.ptx")}, ptx;
    Bytes stub = stub_of(arena, &shard->step);
    bool reused = subtask_succeeded(shard) && digest_equal(digest_of(stub_essence(arena, stub)), old_stub) &&
                  ptx_join(arena, parts, COUNT_OF(parts), &ptx) && write_outputs(task, ptx, stub);
    if (reused)
        *completed = (Completed){.out = {"", 0}, .err = bytes_of(str_copy(arena, shard->completed.err.data))};
    subtask_free(shard);
    return reused;
}
