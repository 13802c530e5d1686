// `cuweld configure` as a series of steps, so that the caller can wait for a person between them.
#pragma once

#include "project/features/selection.h"
#include "project/project_features.h"

// In the order asked. The project's features follow.
typedef enum {
    ASK_PYTHON,
    ASK_USE_CUDA,
    ASK_TOOLKIT,
    ASK_CUDNN,
    ASK_NCCL,
    ASK_TENSORRT,
    ASK_COMPILER,
    ASK_HOST_COMPILER,
    ASK_ARCH,
    ASK_CPU_FLAGS,
    TOPIC_COUNT
} Topic;

typedef struct {
    const char *key;     // in the saved file
    const char *title;   // in the summary
    const char *option;  // that answers it
    const char *library; // its name for discovery, or NULL
    const char *prompt, *help;
} TopicText;

extern const TopicText topics[TOPIC_COUNT];

static inline bool topic_needs_cuda(size_t topic) {
    return topic > ASK_USE_CUDA && topic <= ASK_ARCH && topic != ASK_HOST_COMPILER;
}

typedef struct {
    const char *prompt, *help;
    const char *offer; // what an empty answer means; NULL if there is no default
} Question;

typedef struct {
    // Set by the caller
    const char *options[TOPIC_COUNT];
    Switches switches;
    bool interactive;

    Arena *arena;
    const Machine *machine; // of the step that is running
    const char *root;       // of the project, else the current folder
    Project project;
    FeatureCatalog declarations;
    FeatureSelection selection;
    bool uses_torch;
    const char *cuda_source; // one that the project cannot do without, or NULL

    size_t position; // a topic, then TOPIC_COUNT plus the index of a feature
    Ranked answers[TOPIC_COUNT];
    Ranked variables[TOPIC_COUNT]; // what the environment says, which builds follow before the saved answer
    Strs told;

    // What the answers so far lead to
    bool uses_cuda;
    Toolchain tools;
    const CudaLibrary *libraries[TOPIC_COUNT];
    Strs cpu_flags;
} Interview;

static inline FeatureState *interview_feature(const Interview *interview, const char *name) {
    return selection_state(interview->arena, &interview->selection, name);
}

// Warnings are events.
bool interview_begin(Arena *arena, const Machine *machine, Interview *interview, Error *error);
// Settles topics until one needs the person. At the end, `question` is all zero.
bool interview_next(Arena *arena, const Machine *machine, Interview *interview, Question *question,
                    Error *error);
// False if the answer is refused; the question then stands.
bool interview_answer(Arena *arena, const Machine *machine, Interview *interview, const char *text,
                      Error *error);
// The answer as it is saved, or NULL for a topic that does not apply or a library that is absent.
const char *interview_value(Arena *arena, const Interview *interview, size_t topic);
// CUDA is a topic, and a built-in feature is listed only once something has asked for it.
bool interview_lists_feature(const FeatureState *state);

// answers.c
// From the options, the variables, the presets and the saved file.
bool answers_gather(Interview *interview, Error *error);
// Checks the answers together and updates what they lead to. Defaults that no longer work are dropped.
bool answers_reconcile(Interview *interview, Error *error);
// For a library, "none" switches its feature off, and any other answer takes that back.
void answers_take_library(Interview *interview, size_t topic);
Needs answers_needs(const Interview *interview);
DependencyFinder answers_finder(const Interview *interview);
// Whether they lead to a toolkit that works.
bool answers_find_cuda(const Interview *interview);
// Each text is told once.
void interview_warn(Interview *interview, const char *format, ...) PRINTF_LIKE(2, 3);
void interview_warn_of_costs(Interview *interview, size_t topic);
