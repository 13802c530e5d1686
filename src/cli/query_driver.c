#include "cli/cli.h"

#include "os/system.h"
#include "toolchain/find/driver.h"

#include <stdio.h>

static bool run(CliCall *call, Error *error) {
    (void)error;
    (void)fputs(driver_query(call->arena, os_environment(call->arena)), stdout);
    return true;
}

const CliCommand query_driver_command = {.name = DRIVER_QUERY_COMMAND,
                                         .operands = "",
                                         .summary =
                                             "Ask the NVIDIA driver about its GPUs, for cuweld's own use",
                                         .hidden = true,
                                         .run = run};
