#include "cli/cli.h"

#include "os/system.h"
#include "toolchain/find/driver.h"

#include <stdio.h>

static int run(const CliArguments *arguments) {
    (void)fputs(driver_query(arguments->arena, os_environment(arguments->arena)), stdout);
    return EXIT_FINE;
}

const CliCommand query_driver_command = {.name = DRIVER_QUERY_COMMAND,
                                         .operands = "",
                                         .summary =
                                             "Ask the NVIDIA driver about its GPUs, for cuweld's own use",
                                         .options = (const CliOption *const[]){NULL},
                                         .hidden = true,
                                         .run = run};
