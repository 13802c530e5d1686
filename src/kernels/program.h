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
} ProgramEntry;

typedef VEC(ProgramEntry) ProgramEntries;

// A cubin or PTX.
typedef struct {
    Bytes content;
    Strs symbols; // one for each entry of its source, in order
} DeviceCode;

typedef VEC(DeviceCode) DeviceCodes;

typedef struct {
    const KernelSources *sources;
    Builder builder;
    ProgramEntries entries;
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

// An entry for each offer but the templates, or only for the variables, which an instance has copies of.
void program_add_entries(Arena *arena, Program *program, bool only_variables);
// An entry for each template of that name that may take the arguments.
bool program_add_instance(Arena *arena, Program *program, const Instance *instance, Error *error);

// The fields of `cuweld build --json` that apply, and what the sources offer.
const char *program_json(Arena *arena, const Program *program);
