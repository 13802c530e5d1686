#include "exec/step_kind.h"

#define STOCK_MEMORY ((uint64_t)2048 << 20) // what a stock compile of torch's headers takes
#define PREPROCESS_MEMORY ((uint64_t)400 << 20)
#define HARDLY_ANY 1

const StepTraits STEP_TRAITS[] = {
    [STEP_STOCK] = {PRIORITY_FIRST, READS_SOURCES, .memory = STOCK_MEMORY, .seconds = 30},
    [STEP_PREAMBLE] = {PRIORITY_CXX, READS_SOURCES, .memory = PREPROCESS_MEMORY, .seconds = 1.5},
    [STEP_PREPROCESS_C] = {PRIORITY_CXX, READS_SOURCES, .memory = PREPROCESS_MEMORY, .seconds = 0.1},
    [STEP_PREPROCESS_CXX] = {PRIORITY_CXX, READS_SOURCES, .memory = PREPROCESS_MEMORY, .seconds = 0.7},
    [STEP_PREPROCESS_HOST] = {PRIORITY_HOST_SOURCE, READS_SOURCES, .memory = PREPROCESS_MEMORY,
                              .seconds = 0.7},
    [STEP_PREPROCESS_DEVICE] = {PRIORITY_DEVICE_SOURCE, READS_SOURCES, .memory = PREPROCESS_MEMORY,
                                .seconds = 0.7},
    [STEP_COMPILE] = {PRIORITY_CXX, .keeps_failure = true, .compiles = true, .seconds = 6},
    [STEP_DRYRUN] = {PRIORITY_FIRST, .auxiliary = true},
    [STEP_CUDAFE] = {PRIORITY_HOST_SOURCE, .keeps_failure = true, .compiles = true, .seconds = 1.5},
    [STEP_CICC] = {PRIORITY_DEVICE, .keeps_failure = true, .compiles = true, .seconds = 2},
    [STEP_PTXAS] = {PRIORITY_DEVICE, .keeps_failure = true, .compiles = true, .seconds = 0.7},
    [STEP_FATBINARY] = {PRIORITY_DEVICE, .memory = HARDLY_ANY, .keeps_failure = true, .seconds = 0.02},
    [STEP_COMPILE_HOST] = {PRIORITY_HOST, .keeps_failure = true, .compiles = true, .seconds = 3},
    [STEP_PACK] = {PRIORITY_LAST, .keeps_failure = true, .seconds = 0.05},
    [STEP_LINK] = {PRIORITY_LAST, .reads = READS_LIBRARIES, .seconds = 0.5},
    [STEP_DOWNLOAD] = {PRIORITY_FIRST, READS_SOURCES, HARDLY_ANY, .auxiliary = true},
    [STEP_UPLOAD] = {PRIORITY_LAST, .memory = HARDLY_ANY, .auxiliary = true}};
