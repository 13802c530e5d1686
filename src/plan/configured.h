// Adds to a request what its features, its presets and the saved answers call for.
#pragma once

#include "project/features/selection.h"
#include "project/request.h"

// The choice of tools is not touched: toolchain_choose reads the saved answers itself.
bool request_configure(Arena *arena, const Machine *machine, Request *request, Strs *warnings, Error *error);
// For a source package: the files of every feature, on or off. Such a request is not for building.
bool request_add_every_feature(Arena *arena, const Machine *machine, Request *request, Error *error);

// The first of the sources that nvcc would compile, or NULL.
const char *request_cuda_source(const Request *request);
bool fail_without_cuda(const FeatureState *cuda, const char *source, Error *error);
// Why a Python module with this library may not import, or NULL.
const char *preload_warning(Arena *arena, const Linkage *linkage);
