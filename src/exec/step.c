#include "exec/step.h"

#include "base/path.h"
#include "os/files.h"

const char *step_path(Arena *arena, const Step *step, const char *name) {
    return path_join(arena, step->folder, name);
}

const char *step_argument(Arena *arena, const Step *step, const char *name) {
    return step->in_cwd ? step_path(arena, step, name) : name;
}

bool step_fail_to_read(Arena *arena, const Step *step, const char *name, Error *error) {
    return fail(error, ERR_IO, "cannot read %s, which %s should have written: %s", name, step->tool,
                os_last_error(arena));
}

bool step_read(Arena *arena, const Step *step, const char *name, Bytes *content, Error *error) {
    return os_read_file(arena, step_path(arena, step, name), content) ||
           step_fail_to_read(arena, step, name, error);
}

bool step_write(Arena *arena, const Step *step, const char *name, Bytes content, Error *error) {
    const char *path = step_path(arena, step, name);
    return os_write_file(path, content) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

void step_remove_outputs(Arena *arena, const Step *step) {
    EACH(i, step->outputs) os_remove_tree(arena, step_path(arena, step, step->outputs.items[i].name));
}

double step_seconds(const Step *step) {
    // Rather large, so that the steps which reveal the true size come before those whose size is known.
    const double unknown_megabytes = step->kind == STEP_PTXAS ? 0.5 : 4;
    double megabytes = 0;
    bool known = true;
    EACH(i, step->inputs) {
        const Artifact *input = step->inputs.items[i].artifact;
        known &= input->ready;
        if (input->ready) megabytes += (double)input->size / 1e6;
    }
    return step->cost.seconds +
           step->cost.per_megabyte * (known || megabytes > 1 ? megabytes : unknown_megabytes);
}

const Port *port_named(const Port *ports, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (str_equal(ports[i].name, name)) return &ports[i];
    return NULL;
}
