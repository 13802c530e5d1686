#include "exec/step_kind.h"

#define STOCK_MEMORY ((uint64_t)2048 << 20) // what a stock compile of torch's headers takes
#define PREPROCESS_MEMORY ((uint64_t)400 << 20)
#define HARDLY_ANY 1

const StepTraits STEP_TRAITS[] = {
    [STEP_STOCK] = {.cost = {.seconds = 30}, READS_SOURCES, STOCK_MEMORY},
    [STEP_PREAMBLE] = {.cost = {.seconds = 1.5}, READS_SOURCES, PREPROCESS_MEMORY},
    [STEP_PREAMBLE_REST] = {.cost = {.seconds = 0.3}, READS_SOURCES, PREPROCESS_MEMORY},
    [STEP_PREPROCESS_C] = {.cost = {.seconds = 0.1}, READS_SOURCES, PREPROCESS_MEMORY},
    [STEP_PREPROCESS_CXX] = {.cost = {.seconds = 0.5}, READS_SOURCES, PREPROCESS_MEMORY},
    [STEP_PREPROCESS_HOST] = {.cost = {.seconds = 0.5}, READS_SOURCES, PREPROCESS_MEMORY},
    [STEP_PREPROCESS_DEVICE] = {.cost = {.seconds = 0.5}, READS_SOURCES, PREPROCESS_MEMORY},
    [STEP_COMPILE] = {.cost = {0.1, .per_megabyte = 0.8}, .keeps_failure = true, .compiles = true},
    [STEP_DRYRUN] = {PRIORITY_FIRST, .auxiliary = true},
    [STEP_CUDAFE] = {.cost = {0.1, .per_megabyte = 0.55}, .keeps_failure = true, .compiles = true},
    [STEP_CICC] = {.cost = {0.5, .per_megabyte = 0.4},
                   .keeps_failure = true,
                   .compiles = true,
                   .spreads = true},
    [STEP_PTXAS] = {.cost = {0.05, .per_megabyte = 1.3},
                    .keeps_failure = true,
                    .compiles = true,
                    .spreads = true},
    [STEP_FATBINARY] = {.cost = {.seconds = 0.02}, .memory = HARDLY_ANY, .keeps_failure = true},
    [STEP_COMPILE_HOST] = {.cost = {0.1, .per_megabyte = 0.65}, .keeps_failure = true, .compiles = true},
    [STEP_PACK] = {.cost = {.seconds = 0.05}, .keeps_failure = true},
    [STEP_STAND_INS] = {.cost = {0.5, .per_megabyte = 1.5},
                        .memory = STOCK_MEMORY / 2,
                        .keeps_failure = true},
    [STEP_RECIPE] = {.cost = {.seconds = 0.1}},
    [STEP_HOOKS] = {.cost = {.seconds = 0.05}},
    [STEP_LINK] = {.cost = {.seconds = 0.3}, READS_LIBRARIES},
    [STEP_DOWNLOAD] = {PRIORITY_FIRST, .reads = READS_SOURCES, HARDLY_ANY, .auxiliary = true},
    [STEP_UPLOAD] = {PRIORITY_LAST, .memory = HARDLY_ANY, .auxiliary = true}};
