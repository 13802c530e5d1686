// From a request to the facts about its sources: how each is compiled, and what they need.
#pragma once

#include "flags/options.h"
#include "project/request.h"
#include "toolchain/toolchain.h"

typedef enum { LANGUAGE_CUDA, LANGUAGE_CXX, LANGUAGE_C, LANGUAGE_ASSEMBLY } Language;

typedef struct {
    const char *path; // absolute
    Language language;
} Source;

// A request's lists of flags, parsed once. Planning reads these, whose aged flags may have been adjusted.
typedef struct {
    Flags host, cuda, link, device_link;
} RequestFlags;

typedef struct {
    RequestFlags flags;
    VEC(Source) sources; // without those that another one includes
    Strs link_inputs;    // objects and libraries that were listed among the sources
    Strs include_dirs;   // the request's, absolute
    Strs included_files; // the user's own, as far as reading the sources tells
    const char *source_root;
    const char *name;
    const char *defined_name; // the module's name in the sources, if that is another
    bool follows_name;        // the sources take the name from TORCH_EXTENSION_NAME
    bool has_module, has_main, has_torch_library;
    Needs needs;
} Inputs;

// Where a request's commands run, and so what the paths in its flags start from.
static inline const char *flags_folder(const Machine *machine, const Request *request) {
    return request->flags_dir ? request->flags_dir : machine->cwd;
}

static inline Strs flags_words(Arena *arena, Flags flags) {
    Strs words = {0};
    EACH(i, flags) strs_extend(arena, &words, flags.items[i].words);
    return words;
}

static inline bool names_archs(Flags flags) {
    return flags_find(flags, OPTION_GENCODE) || flags_find(flags, OPTION_ARCH);
}

// The part of its needs that does not depend on the sources.
Needs request_choices(const Request *request);
// Writes the request's texts to files, then reads the sources.
bool inputs_read(Arena *arena, const Machine *machine, const Request *request, Inputs *inputs, Error *error);
