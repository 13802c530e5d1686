#include "cli/cli.h"

#include "lazy/first_use.h"
#include "lazy/hooks/protocol.h"
#include "os/system.h"

#include <stdio.h>

enum { READ_SIZE = 1 << 20 };

// In whole lines, since they land among those of the user's program.
static bool say(void *context, Event event) {
    if (event.kind == EVENT_PROGRESS)
        (void)fprintf(stderr, "cuweld: %s\n", event.text);
    else
        (void)fputs(progress_text(context, event), stderr);
    return true;
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Strs words = call->operands;
    if (words.count < 2)
        return fail(error, ERR_USAGE, "`cuweld " KERNEL_COMMAND "` needs a kernel and a GPU");
    os_end_with_parent();
    Buf input = {.arena = arena};
    for (size_t got; (got = fread(buf_reserve(&input, READ_SIZE), 1, READ_SIZE, stdin));) input.size += got;
    FirstUse use = {buf_bytes(&input), words.items[0], .gpus = {words.items + 1, words.count - 1, 0}};
    if (!first_use_begin(arena, os_environment(arena), &use, error)) return false;
    Progress progress = {.out = {.arena = arena_new()}};
    bool answered =
        use.reply.size || cli_run_job_with(arena, (Listener){say, &progress}, first_use_job, &use, error);
    arena_free(progress.out.arena);
    if (answered) (void)fwrite(use.reply.data, 1, use.reply.size, stdout);
    return answered;
}

const CliCommand compile_kernel_command = {.name = KERNEL_COMMAND,
                                           .operands = "KERNEL GPU...",
                                           .summary =
                                               "Compile a kernel for the lazy binary that holds this program",
                                           .hidden = true,
                                           .run = run};
