#include "exec/step_kind.h"

#define STOCK_MEMORY ((uint64_t)2048 << 20) // what a stock compile of torch's headers takes
#define PREPROCESS_MEMORY ((uint64_t)400 << 20)
#define HARDLY_ANY 1

const StepTraits STEP_TRAITS[] = {
    [STEP_STOCK] = {PRIORITY_FIRST, READS_SOURCES, .memory = STOCK_MEMORY},
    [STEP_PREAMBLE] = {PRIORITY_CXX, READS_SOURCES, .memory = PREPROCESS_MEMORY},
    [STEP_PREPROCESS_C] = {PRIORITY_CXX, READS_SOURCES, .memory = PREPROCESS_MEMORY},
    [STEP_PREPROCESS_CXX] = {PRIORITY_CXX, READS_SOURCES, .memory = PREPROCESS_MEMORY},
    [STEP_PREPROCESS_HOST] = {PRIORITY_HOST_SOURCE, READS_SOURCES, .memory = PREPROCESS_MEMORY},
    [STEP_PREPROCESS_DEVICE] = {PRIORITY_DEVICE_SOURCE, READS_SOURCES, .memory = PREPROCESS_MEMORY},
    [STEP_COMPILE] = {PRIORITY_CXX, .keeps_failure = true, .compiles = true},
    [STEP_DRYRUN] = {PRIORITY_FIRST, .auxiliary = true},
    [STEP_CUDAFE] = {PRIORITY_HOST_SOURCE, .keeps_failure = true, .compiles = true},
    [STEP_CICC] = {PRIORITY_DEVICE, .keeps_failure = true, .compiles = true},
    [STEP_PTXAS] = {PRIORITY_DEVICE, .keeps_failure = true, .compiles = true},
    [STEP_FATBINARY] = {PRIORITY_DEVICE, .memory = HARDLY_ANY, .keeps_failure = true},
    [STEP_COMPILE_HOST] = {PRIORITY_HOST, .keeps_failure = true, .compiles = true},
    [STEP_PACK] = {PRIORITY_LAST, .keeps_failure = true},
    [STEP_LINK] = {PRIORITY_LAST, .reads = READS_LIBRARIES},
    [STEP_DOWNLOAD] = {PRIORITY_FIRST, READS_SOURCES, HARDLY_ANY, .auxiliary = true},
    [STEP_UPLOAD] = {PRIORITY_LAST, .memory = HARDLY_ANY, .auxiliary = true}};
