#include "compile/resumed_run.h"

#include "base/path.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "os/files.h"
#include "source/line_markers.h"

#include <stdlib.h>

#define NAME_MAP "header.gcc" // with -remap, it gives other files for the names in its folder
#define START "cuweld_end_of_macros"

bool read_ending(Bytes *output, uint64_t *counter) {
    const char *seam = bytes_find(*output, "\n" SEAM " ");
    if (!seam) return false;
    *counter = strtoul(seam + strlen("\n" SEAM " "), NULL, 10);
    output->size = (size_t)(seam + 1 - output->data);
    return true;
}

// Starts a file that takes gcc to the state after `result`.
static Buf resumed_text(Arena *arena, const PreambleResult *result, const char *more) {
    Buf text = {.arena = arena};
    buf_add(&text, result->macros.directives.data, result->macros.directives.size);
    buf_add_str(&text, more);
    for (uint64_t i = 0; i < result->counter; i++) buf_add_str(&text, "#if __COUNTER__\n#endif\n");
    buf_add_str(&text, "# 1 \"<seam>\"\n" START "\n");
    return text;
}

static Strs resumed_command(Arena *arena, const Step *step, const char *source, const char *name) {
    Strs argv = flags_without(arena, flags_parse(arena, step->argv, DIALECT_GCC), OPTION_FORCED_INCLUDE);
    EACH(i, argv) {
        if (str_equal(argv.items[i], source)) argv.items[i] = step_path(arena, step, name);
    }
    return argv;
}

// Fills in the output, the messages, and where the output goes on after that of resumed_text.
static bool run_resumed(StepTask *task, Strs argv, const char *output_name, SecondRun *run) {
    Error ignored = {.arena = task->scratch};
    Completed completed;
    if (!task_spawn(task, argv, &completed, &ignored) || completed.status || completed.signal ||
        !step_read(task->scratch, task->step, output_name, &run->output, &ignored))
        return false;
    run->messages = completed.err.data;
    const char *found = strstr(run->output.data, "\n" START "\n");
    if (found) run->start = (size_t)(found - run->output.data) + strlen("\n" START "\n");
    return found && strlen(run->output.data) == run->output.size;
}

// Has gcc find one empty file for the names of headers that it must not read again. That spares it nearly
// all repeats; those that a name in quotes leads to are cut later.
static bool skip_once_headers(Arena *arena, const Step *step, Strs names, Strs *argv) {
    Buf map = {.arena = arena};
    EACH(i, names) buf_format(&map, "%s " EMPTY_HEADER_NAME "\n", names.items[i]);
    const char *folder = step_path(arena, step, "once");
    Flags flags = flags_parse(arena, *argv, DIALECT_GCC);
    bool added = false;
    *argv = (Strs){0};
    EACH(i, flags) {
        if (!added && (i + 1 == flags.count || (flags.items[i].traits & TRAIT_INCLUDE_DIR))) {
            STRS_ADD(arena, argv, "-remap", "-I", folder);
            added = true;
        }
        strs_extend(arena, argv, flags.items[i].words);
    }
    EACH(i, step->effects->include_dirs) {
        const char *searched = path_absolute(arena, step->site->cwd, step->effects->include_dirs.items[i]);
        if (os_is_file(path_join(arena, searched, NAME_MAP))) return false;
    }
    return os_make_folders(arena, folder) &&
           os_write_file(path_join(arena, folder, NAME_MAP), buf_bytes(&map)) &&
           os_write_file(path_join(arena, folder, EMPTY_HEADER_NAME), bytes_of("#pragma once\n"));
}

// The first #include was read before the headers that lead to it, and not within them.
static bool holds_within_openers(const PreambleResult *first, const FirstInclude *include) {
    EACH(i, include->openers) {
        const char *guard = include->openers.items[i].guard;
        if (guard && (bytes_find(first->macros.text, guard) || bytes_find(first->macros.directives, guard)))
            return false;
    }
    return include->openers.count == 1 || !*first->messages;
}

bool resume_preamble(StepTask *task, const Preamble *preamble, const PreambleResult *first,
                     PreambleResult *result) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    Error ignored = {.arena = scratch};
    Bytes output;
    if (!first->headers.can_resume || !holds_within_openers(first, &preamble->first) ||
        names_any_of(scratch, preamble->text, first->macros.unknown))
        return false;
    Buf text = resumed_text(scratch, first, "#include <" EMPTY_HEADER_NAME ">\n");
    const char *after_mark = str_after(preamble->text, "\xEF\xBB\xBF");
    buf_format(&text, "# 1 \"/" PREAMBLE_NAME "\"\n%s" ENDING, after_mark ? after_mark : preamble->text);
    Strs argv = resumed_command(scratch, step, step_path(scratch, step, PREAMBLE_NAME), BODY_NAME);
    SecondRun run = {.cwd = step->site->cwd, .unknown = first->macros.unknown, .first = &preamble->first};
    HeaderState headers = first->headers;
    if (!step_write(scratch, step, BODY_NAME, buf_bytes(&text), &ignored) ||
        !skip_once_headers(scratch, step, headers.once_names, &argv) ||
        !run_resumed(task, argv, OUTPUT_NAME, &run) || !read_ending(&run.output, &result->counter))
        return false;
    run.used_counter = result->counter != first->counter;
    if (!header_state_resume(scratch, &headers, &run, &output)) return false;
    result->macros = macro_state_read(scratch, output, &headers.pushed);
    result->macros.text =
        bytes_of(strstr(result->macros.text.data, "\n" START "\n") + strlen("\n" START "\n"));
    return !bytes_find(result->macros.text, BODY_NAME);
}

static bool enters_a_file(const char *output) { return strstr(output, "\" 1\n") || strstr(output, "\" 1 3"); }

bool resume_source(StepTask *task, const Preamble *preamble, const PreambleResult *result, Bytes *body) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    Strs unknown = strs_copy(scratch, result->macros.unknown), bound = result->macros.bound;
    strs_extend(scratch, &unknown, bound);
    if (names_any_of(scratch, preamble->body.data, unknown)) return false;
    Buf unbind = {.arena = scratch};
    EACH(i, bound)
        buf_format(&unbind, "#undef %s\n#define %s " UNKNOWN_VALUE "\n", bound.items[i], bound.items[i]);
    Buf text = resumed_text(scratch, result, buf_str(&unbind));
    add_line_marker(&text, preamble->lines + 1, step->source);
    buf_add(&text, preamble->body.data, preamble->body.size);
    SecondRun run;
    if (!step_write(scratch, step, BODY_NAME, buf_bytes(&text), &(Error){.arena = scratch}) ||
        !run_resumed(task, resumed_command(scratch, step, step->source, BODY_NAME), WHOLE_TEXT_NAME, &run))
        return false;
    *body = (Bytes){run.output.data + run.start, run.output.size - run.start};
    return !*run.messages && !enters_a_file(body->data) && !strstr(body->data, UNKNOWN_WORD) &&
           !strstr(body->data, BODY_NAME);
}
