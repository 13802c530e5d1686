// Whether a binary or a wheel installs, imports and has code for a GPU. Nothing in it is run.
#pragma once

#include "binary/contents.h"
#include "diagnose/explain/diagnose.h"
#include "toolchain/find/driver.h"

typedef enum { STAGE_INSTALL, STAGE_IMPORT, STAGE_KERNELS, STAGE_COUNT } Stage;
// In rising order of weight: of several binaries, the heaviest answer is the wheel's.
typedef enum { ANSWER_NOT_ASKED, ANSWER_YES, ANSWER_UNKNOWN, ANSWER_NO } StageAnswer;

typedef struct {
    const char *name; // in the wheel, or the file's own
    const char *path;
    Contents contents;
} Subject;

typedef struct {
    Stage stage;
    const char *message;
    Finding finding; // its cause may be NULL
} Problem;

typedef struct {
    // What is asked.
    const char *file;
    Needs needs;       // the Python, and as `arch` the GPUs
    const char *glibc; // to judge for in place of this system's, or NULL
    bool only_import;
    Strs own_folders; // whose libraries the package may load first

    bool is_wheel;
    Strs tags;
    Facts wheel; // as scripts/unpack_wheel.py prints them
    VEC(Subject) subjects;
    const Python *python;
    const Torch *torch; // the installed one, or NULL
    StageAnswer answers[STAGE_COUNT];
    VEC(Problem) problems;
    Strs notes;

    Arena *arena;
    const Machine *machine;
    const char *unpacked; // the folder with the wheel's binaries, while they are judged
} Inspection;

// A JobWork whose context is an Inspection. Finding problems is not a failure.
bool inspection_job(Arena *arena, const Machine *machine, void *context, Error *error);
const char *inspection_text(Arena *arena, const Inspection *self);
const char *inspection_json(Arena *arena, const Inspection *self);

// Its parts, which lie in other files.
void judge_import(Inspection *self, const Subject *subject);
void judge_dlls(Inspection *self, const Subject *subject);
// Whether a library may be missing for now, since pip would add it or since only a plugin needs it. Notes
// which.
bool inspection_excuses_absence(Inspection *self, const Subject *subject, const char *library,
                                const char *user);
bool judge_kernels(Inspection *self, Error *error);
void inspection_answer(Inspection *self, Stage stage, StageAnswer answer);
void inspection_object(Inspection *self, Stage stage, Finding finding, const char *format, ...)
    PRINTF_LIKE(4, 5);
void inspection_note(Inspection *self, const char *format, ...) PRINTF_LIKE(2, 3);
// What `cuweld explain` makes of a line that it knows.
Finding inspection_recall(Inspection *self, const char *line);
// "2.34" from the option or this system; all zero without glibc.
Version inspection_glibc(const Inspection *self);
// Each architecture that has code in the binary, once.
Archs contents_archs(Arena *arena, const Contents *contents);
// "cpython-312-x86_64-linux-gnu" or "abi3" from a module's file name, or NULL.
const char *module_file_tag(Arena *arena, const char *name);
// Whether a file's name has no tag, or one that this Python imports.
bool module_file_fits(Arena *arena, const Python *python, const char *name);
// Whether a binary has a message such as "Not compiled with GPU support".
bool says_it_lacks_cuda(const char *path);
