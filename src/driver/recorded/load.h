// A load as a recording knows it: what can be said of a request with no compiler and no header.
//
// Recordings hold these names and values, so later versions must spell them alike. A new option is left out
// while it has its default.
#pragma once

#include "driver/recorded/load_options.h"
#include "host/machine.h"
#include "project/request.h"
#include "toolchain/find/driver.h"

// Recordings hold the numbers.
typedef enum {
    PLACE_FILE,       // a source, or a file that a flag names
    PLACE_NEIGHBOURS, // the folder of texts, or the one that -include starts from
    PLACE_HEADERS,
    PLACE_LIBRARIES,
    PLACE_VARIABLE // a folder of headers in CPATH or its like; these come last
} PlaceKind;

// A path in the request, from which the build finds the user's files.
typedef struct {
    PlaceKind kind;
    const char *path; // absolute
} LoadPlace;

typedef VEC(LoadPlace) LoadPlaces;

typedef struct {
    const Machine *machine;
    const Request *request;
    const char *kind;          // "module" or "kernels"
    const char *instance;      // of a kernel template, or NULL
    const char *module_suffix; // of the Python that loads it, or NULL
    const Driver *driver;      // or NULL, until it is needed

    // The rest is from load_describe.
    const char *name;
    LoadOptions options;
    LoadPlaces places;
    Strs forced_includes, defines;
    Digest key; // of a part of all this, which a move leaves alone
} Load;

void load_describe(Arena *arena, Load *load);

// What a binary may be bound to, besides its request.
#define ABI_PYTHON "Python"
#define ABI_TORCH "torch"
#define ABI_TENSORFLOW "TensorFlow"
#define ABI_JAXLIB "jaxlib"
#define ABI_PROCESSOR "the processor"
#define ABI_DEVICE "the device"
#define ABI_CPU_ARCH "the CPU device's list of architectures"
// Its value here, or NULL if there is none.
const char *load_abi(Arena *arena, const Load *load, const char *name);

// The list of architectures that a variable or a saved answer gives, or NULL.
const char *load_arch_list(Arena *arena, const Load *load, ArchRequest *request);
// The folder of the installed package, or NULL.
const char *load_package(Arena *arena, const Load *load, const char *name);
