// What a checkout of TensorFlow asks for, and which toolkits its release can use.
#pragma once

#include "configure/interview.h"

// How its ./configure learns of CUDA.
typedef enum {
    ERA_SHELL,   // up to 1.2: a shell script that takes the same paths as the next era
    ERA_PATHS,   // up to 1.13: one root for each library
    ERA_SEARCH,  // up to 2.17: a list of places to search
    ERA_HERMETIC // Bazel downloads CUDA, unless it is given a local one
} Era;

typedef struct {
    int since;                    // the first release that these hold for
    Version cuda;                 // that the release was built with
    int oldest_cuda, newest_cuda; // major versions
    int newest_cudnn, newest_python;
} TestedVersions;

typedef struct {
    const char *root;
    const char *title; // "TensorFlow 2.14"
    Version version;   // guessed from the script if no file states it
    Era era;
    const char *script, *bazelrc;
    TestedVersions tested;
} Checkout;

// In the current folder or above it.
bool checkout_find(Arena *arena, const Machine *machine, Checkout *checkout, Error *error);
// Whether the script reads the variable. The releases given, as 100 * major + minor, decide if it cannot be
// read.
bool checkout_asks(const Checkout *checkout, const char *variable, int first, int last);
static inline int checkout_release(const Checkout *checkout) {
    return checkout->version.major * 100 + checkout->version.minor;
}
bool checkout_has_config(Arena *arena, const Checkout *checkout, const char *name);
// The value that .bazelrc gives a variable, or NULL.
const char *checkout_default(Arena *arena, const Checkout *checkout, const char *variable);

// One run of `--emit tensorflow`.
typedef struct {
    Arena *arena;
    const Machine *machine;
    Interview *interview;
    Checkout checkout;
    bool downloads_cuda;
    Buf exports;
    const char *sycl_config; // of the SDK that was found
    const char *last_option; // of the Bazel command, where it overrides every config
} Handover;

// tensorflow_cuda.c
// Settles on a toolkit that the release can use, on Bazel's download, or on none.
bool handover_choose_cuda(Handover *self, Error *error);
void handover_export_cuda(Handover *self);

// tensorflow_sdks.c
bool handover_export_android(Handover *self, Error *error);
bool handover_export_sycl(Handover *self, Error *error);
bool handover_export_mpi(Handover *self, Error *error);
