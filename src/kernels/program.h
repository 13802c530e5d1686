// Sources with no binding, compiled, with a description of all that they offer to Python.
#pragma once

#include "kernels/sources.h"
#include "kernels/types.h"
#include "toolchain/find/driver.h"

typedef enum { BUILT_BY_NVRTC, BUILT_BY_NVCC, BUILT_BY_HOST_COMPILER } Builder;

typedef struct {
    const Offer *offer;
    const char *name; // with its namespaces and template arguments
    size_t number;    // in the names of its generated symbols
    size_t source;
    const Type *type; // NULL if an #if left it out
} Entry;

typedef VEC(Entry) Entries;

// A cubin or PTX.
typedef struct {
    Bytes content;
    Strs symbols; // one for each entry of its source, in order
} DeviceCode;

typedef VEC(DeviceCode) DeviceCodes;

typedef struct {
    const KernelSources *sources;
    Builder builder;
    Entries entries;
    Digest identity;      // differs if any code does
    const char *library;  // unless NVRTC built it
    DeviceCodes *codes;   // if it did: for each source, in the order to offer them to the driver
    const char *fallback; // why NVRTC did not build device-only sources, or NULL
    const char *cuda, *host_compiler;
    Strs archs;
    Strs grid_syncing; // the mangled names of the kernels that need a cooperative launch
    int steps_run;
} Program;

// A template with its arguments, as C++ spells them.
typedef struct {
    const char *name, *arguments;
} Instance;

typedef struct {
    const Request *request;
    BuildOptions options;
    const Driver *driver; // if this process has CUDA running; else a child is asked
    // To build only an instance of one of its templates, in place of a request.
    const Program *base;
    Instance instance;
    Program program; // the result
} KernelJob;

// A JobWork whose context is a KernelJob.
bool kernel_job(Arena *arena, const Machine *machine, void *context, Error *error);

// The fields of `cuweld build --json` that apply, and what the sources offer.
const char *program_json(Arena *arena, const Program *program);

// Reads the entries of one source from the symbols of a cubin or a library.
bool program_read_types(Arena *arena, Program *program, size_t source, Bytes binary, Strs member_names,
                        Error *error);
