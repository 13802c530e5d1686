// Sources with no binding, compiled, with a description of all that they offer to Python.
#pragma once

#include "base/json.h"
#include "driver/built.h"
#include "kernels/sources.h"
#include "kernels/types.h"
#include "toolchain/find/driver.h"

typedef enum { BUILT_BY_NVRTC, BUILT_BY_NVCC, BUILT_BY_HOST_COMPILER } Builder;

typedef struct {
    const Offer *offer;
    const char *name; // with its namespaces and template arguments
    size_t number;    // in the names of its generated symbols
    size_t source;
    const char *arguments; // of a template's instance, as instance_arguments spells them
    const Type *type;      // NULL if an #if left it out
    Bytes description;     // that the type was read from, with these names
    Strs member_names;
} ProgramEntry;

typedef VEC(ProgramEntry) ProgramEntries;

// A cubin or PTX.
typedef struct {
    Arch arch; // as one or the other
    Bytes content;
    Strs symbols; // one for each entry of its source, in order
    Bytes ptx;    // that a cubin was made from, if that is kept
} DeviceCode;

typedef VEC(DeviceCode) DeviceCodes;

typedef struct KernelOrigin KernelOrigin; // see kernels/kernel_load.c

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
    const char *output; // what the compiler printed, now or when it ran; may be NULL
    const char *file;   // that it was read from, with no sources to build more; or NULL
    Strs nvrtc_include_dirs;
    const KernelOrigin *origin; // or NULL if no recording is made or used
} Program;

// A template with its arguments.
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
    Built *library;  // its build, unless NVRTC made it
} KernelJob;

// An entry for the offer, unless another source has it from the same header.
void program_add_entry(Arena *arena, Program *program, const Offer *offer, size_t source,
                       const char *arguments);
// An entry for each offer but the templates, or only for the variables, which an instance has copies of.
void program_add_entries(Arena *arena, Program *program, bool only_variables);
// Its place among the entries of its source, and so among a DeviceCode's symbols.
size_t program_place_in_source(const Program *program, const ProgramEntry *entry);

// The members of `cuweld build --json` that apply.
void program_add_report(Json *json, const Program *program);
const char *program_json(Arena *arena, const Program *program);
