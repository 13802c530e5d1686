// What `cuweld install` is asked for, as far as cuweld must understand it. The installer reads the rest.
#pragma once

#include "base/text.h"

typedef enum { TARGET_PLAIN, TARGET_EDITABLE, TARGET_FILE } TargetKind; // the last is a requirements file

typedef struct {
    TargetKind kind;
    const char *text;
} InstallTarget;

typedef VEC(InstallTarget) InstallTargets;

void target_add_words(Arena *arena, InstallTarget target, Strs *words);
// With each requirements file's lines in its place. Its options that name an index go to `index_options`.
InstallTargets targets_expand(Arena *arena, const char *cwd, InstallTargets targets, Strs *index_options);
// "torch-scatter" for "Torch_Scatter[x]>=2"; NULL for a path or a bare URL.
const char *requirement_name(Arena *arena, const char *requirement);
// Whether the target stands for the package of that normalised name, which came from `url` ("" for an index).
bool target_means(Arena *arena, const char *cwd, InstallTarget target, const char *name, const char *url);
// Packages whose releases each need one release of torch.
bool is_torch_or_companion(const char *name);
