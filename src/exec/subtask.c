#include "exec/subtask.h"

#include "exec/runner.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

enum { PAUSE_MS = 5 };

Subtask *subtask_new(StepTask *parent, const char *name, Strs argv) {
    Arena *arena = parent->scratch;
    Subtask *self = NEW(arena, Subtask);
    self->step = *parent->step;
    self->step.result = &self->result;
    self->task = (StepTask){&self->step, parent->graph, parent->machine, .scratch = arena_new()};
    self->result.error.arena = self->task.scratch;
    self->argv = argv;
    if (!name) return self;
    self->step.folder = step_path(arena, parent->step, name);
    os_make_folders(arena, self->step.folder);
    const char *root = self->step.site->root;
    if (root) os_symlink(root, step_path(arena, &self->step, ROOT_ALIAS));
    // If that fails, so does the program.
    EACH(i, self->step.inputs) {
        const Port *input = &self->step.inputs.items[i];
        os_symlink(input->artifact->path, step_path(arena, &self->step, input->name));
    }
    return self;
}

static void run(void *context) {
    Subtask *self = context;
    self->ran = task_spawn(&self->task, self->argv, &self->completed, &self->result.error);
    self->ended = true;
}

void subtask_start(Subtask *self) {
    if (!(self->thread = os_thread_start(run, self))) run(self);
}

void subtask_stop(StepTask *parent, Subtask *self) {
    if (!self->ended) os_kill(parent->machine->processes, &self->task.kill_switch);
    os_thread_join(self->thread);
    self->thread = NULL;
    StepResult *result = parent->step->result;
    result->cpu_time += self->result.cpu_time;
    self->result.cpu_time = 0;
    if (self->result.peak_memory > result->peak_memory) result->peak_memory = self->result.peak_memory;
}

void subtask_free(Subtask *self) { arena_free(self->task.scratch); }

bool subtask_pause(StepTask *parent) {
    os_sleep(PAUSE_MS);
    return !os_was_killed(parent->machine->processes, &parent->kill_switch);
}
