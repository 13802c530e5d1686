#include "configure/interview.h"

#include "base/path.h"
#include "host/settings.h"
#include "plan/configured.h"
#include "plan/inputs.h"

#define TYPED "the answer"

static void enter_root(Arena *arena, const Machine *machine, Interview *interview) {
    Machine *moved = NEW(arena, Machine);
    *moved = *machine;
    moved->cwd = interview->root;
    interview->arena = arena;
    interview->machine = moved;
}

// What the extensions need whatever the answers are. A source that cannot be read is the build's to report.
static void read_extensions(Interview *interview) {
    Arena *arena = interview->arena;
    EACH(i, interview->project.extensions) {
        Request request = {0};
        Inputs inputs;
        Error ignored = {.arena = arena};
        settings_apply(arena, interview->project.extensions.items[i].settings, &request, &ignored);
        interview->uses_torch |=
            inputs_read(arena, interview->machine, &request, &inputs, &ignored) && inputs.needs.uses_torch;
        if (!interview->cuda_source) interview->cuda_source = request_cuda_source(&request);
        if (!i)
            ranked_offer(&interview->answers[ASK_ARCH], request.arch, "arch in pyproject.toml", RANK_DEFAULT);
    }
}

bool interview_begin(Arena *arena, const Machine *machine, Interview *interview, Error *error) {
    const char *path = project_find(arena, machine->cwd);
    if (path &&
        !project_read_any(arena, machine, interview->options[ASK_PYTHON], path, &interview->project, error))
        return false;
    const Project *project = interview->project.table ? &interview->project : NULL;
    interview->root = project ? project->root : machine->cwd;
    for (size_t topic = 0; topic < ASK_ARCH; topic++) {
        const char *option = setting_text(arena, interview->options[topic]);
        if (option && *option == '.') interview->options[topic] = path_absolute(arena, machine->cwd, option);
    }
    enter_root(arena, machine, interview);
    read_extensions(interview);
    if (!project_catalog(arena, interview->machine, project, &interview->declarations, error) ||
        !answers_gather(interview, error))
        return false;
    FeatureState *cuda = interview_feature(interview, "cuda");
    if (!cuda->origin && !cuda->feature->declared) cuda->wish = WISH_AUTO;
    if (!cuda->origin && interview->cuda_source) cuda->wish = WISH_ON;
    if (interview->options[ASK_TOOLKIT]) selection_wish(cuda, WISH_ON, RANK_OPTION_PRESET, "--cuda");
    return true;
}

static const char *library_folder(Arena *arena, const CudaLibrary *library) {
    const char *folder = library ? library->include_dir : NULL;
    return folder && str_ends(folder, "/include") ? path_parent(arena, folder) : folder;
}

static const char *on_one_line(Arena *arena, const char *text) {
    return strs_join(arena, str_split(arena, text, "\r\n"), " ");
}

const char *interview_value(Arena *arena, const Interview *interview, size_t topic) {
    const Toolchain *tools = &interview->tools;
    Ranked given = interview->answers[topic];
    if (topic_needs_cuda(topic) && !tools->toolkit) return NULL;
    switch (topic) {
    case ASK_PYTHON: return tools->python ? tools->python->executable : NULL;
    case ASK_USE_CUDA: return interview->uses_cuda ? "on" : "off";
    case ASK_TOOLKIT:
        // A wrapper around nvcc is part of the choice.
        return str_equal(tools->toolkit->nvcc, path_join(arena, tools->toolkit->root, "bin/nvcc"))
                   ? tools->toolkit->root
                   : tools->toolkit->nvcc;
    case ASK_COMPILER: return tools->cuda_clang ? "clang" : "nvcc";
    case ASK_HOST_COMPILER: return tools->host->cxx;
    case ASK_ARCH:
        if (!given.value) return "native";
        // CUDAARCHS gives a bare number a meaning of its own.
        return str_equal(given.origin, "CUDAARCHS") && is_digit(*given.value)
                   ? archs_text(arena, tools->archs)
                   : on_one_line(arena, given.value);
    case ASK_CPU_FLAGS: return given.value ? on_one_line(arena, given.value) : "none";
    default: return library_folder(arena, interview->libraries[topic]);
    }
}

bool interview_lists_feature(const FeatureState *state) {
    return !str_equal(state->feature->alias, "gpu") &&
           (state->feature->declared || state->origin || state->on);
}

// When someone is there to ask, a default that cannot be met becomes their question.
static ChoiceRank binding_rank(const Interview *interview) {
    return interview->interactive ? RANK_OPTION_PRESET : RANK_DEFAULT;
}

static bool decide_cuda(Interview *interview, Error *error) {
    FeatureState *cuda = interview_feature(interview, "cuda");
    if (interview->cuda_source && cuda->wish == WISH_OFF && cuda->rank <= RANK_SAVED)
        *cuda = (FeatureState){cuda->feature, .wish = WISH_ON};
    if (interview->cuda_source && cuda->wish == WISH_OFF)
        return fail_without_cuda(cuda, interview->cuda_source, error);
    if (!selection_resolve(interview->arena, &interview->selection, NULL, binding_rank(interview), error))
        return false;
    interview->uses_cuda =
        cuda->on || interview->cuda_source || (cuda->wish == WISH_AUTO && answers_find_cuda(interview));
    return true;
}

static bool resolve_features(Interview *interview, ChoiceRank binding, Error *error) {
    DependencyFinder finder = answers_finder(interview);
    return selection_resolve(interview->arena, &interview->selection, &finder, binding, error);
}

// A later answer must not change a tool that has been accepted.
static void settle(Interview *interview) {
    Arena *arena = interview->arena;
    size_t topic = interview->position++;
    if (topic >= TOPIC_COUNT) return;
    Ranked *answer = &interview->answers[topic];
    bool names_a_tool =
        topic == ASK_PYTHON || topic == ASK_TOOLKIT || topic == ASK_COMPILER || topic == ASK_HOST_COMPILER;
    if (interview->interactive && names_a_tool && interview_value(arena, interview, topic))
        *answer = (Ranked){interview_value(arena, interview, topic),
                           str_format(arena, "the %s answer", topics[topic].option + 2), answer->rank};
    interview_warn_of_costs(interview, topic);
}

static bool is_answered(const Interview *interview, size_t topic) {
    if (!interview->interactive || (topic_needs_cuda(topic) && !interview->uses_cuda)) return true;
    if (topic == ASK_USE_CUDA) return interview_feature(interview, "cuda")->rank >= RANK_OPTION_PRESET;
    if (topics[topic].library) {
        const FeatureState *state = interview_feature(interview, topics[topic].key);
        if (state->wish == WISH_OFF && state->rank >= RANK_OPTION_PRESET) return true;
    }
    return interview->answers[topic].rank >= RANK_OPTION_PRESET;
}

// The person may know of a toolkit or an interpreter that no search finds.
static bool an_answer_may_help(size_t topic, ErrorCode code) {
    if (topic == ASK_TOOLKIT)
        return code == ERR_TOOLKIT_NOT_FOUND || code == ERR_TOOLKIT_INCOMPLETE ||
               code == ERR_TORCH_CUDA_MISMATCH;
    return code == ERR_PYTHON_NOT_FOUND || code == ERR_PYTHON_HEADERS_MISSING ||
           code == ERR_PACKAGE_NOT_FOUND;
}

static bool next_topic(Interview *interview, Question *question, Error *error) {
    size_t topic = interview->position;
    bool answered = is_answered(interview, topic);
    if (topic == ASK_USE_CUDA && !decide_cuda(interview, error)) return false;
    bool works = (topic != ASK_PYTHON && topic != ASK_TOOLKIT) || answers_reconcile(interview, error);
    if (!works && (answered || !an_answer_may_help(topic, error->code))) return false;
    if (!works) interview_warn(interview, "%s", error->message);
    if (answered) return true;
    const char *value = works ? interview_value(interview->arena, interview, topic) : NULL;
    if (topic == ASK_USE_CUDA) value = interview->uses_cuda ? "y" : "n";
    *question = (Question){topics[topic].prompt, topics[topic].help,
                           !value && topics[topic].library ? "none" : value};
    return true;
}

static const char *feature_help(Arena *arena, const FeatureState *state) {
    const Feature *feature = state->feature;
    Buf help = {.arena = arena};
    Strs libraries = {0};
    EACH(i, feature->dependencies) strs_add(arena, &libraries, feature->dependencies.items[i].name);
    const struct {
        const char *label;
        Strs names;
    } lists[] = {{"Libraries", libraries},
                 {"Requires", feature->requires},
                 {"Excludes", feature->excludes},
                 {"Adds", feature->extras.sources}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i].names.count)
            buf_format(&help, "%s: %s\n", lists[i].label, strs_join(arena, lists[i].names, ", "));
    buf_format(&help, "With auto, it is on whenever it can be. As things stand it is %s",
               feature_state_text(arena, state));
    return buf_str(&help);
}

static bool next_feature(Interview *interview, Question *question, Error *error) {
    Arena *arena = interview->arena;
    const FeatureState *state = &interview->selection.states.items[interview->position - TOPIC_COUNT];
    const Feature *feature = state->feature;
    if (!interview->interactive || !interview_lists_feature(state) || state->rank >= RANK_OPTION_PRESET ||
        (!feature->declared && state->wish == WISH_OFF))
        return true;
    if (!resolve_features(interview, binding_rank(interview), error)) return false;
    if (state->wish == WISH_ON && state->remedy)
        interview_warn(interview, "%s; %s", state->reason, state->remedy);
    *question = (Question){
        str_format(arena, "Feature %s%s%s? (y, n or auto)", feature->name, feature->description ? ": " : "",
                   feature->description ? feature->description : ""),
        feature_help(arena, state),
        state->wish == WISH_AUTO ? str_format(arena, "auto, now %s", state->on ? "on" : "off")
        : state->on              ? "y"
                                 : "n"};
    return true;
}

// Builds follow a variable before the saved file, so an answer that differs from one would have no effect.
static void warn_of_variables(Interview *interview) {
    Arena *arena = interview->arena;
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++) {
        const char *value = interview_value(arena, interview, topic);
        if (!interview->variables[topic].value || !value || interview->answers[topic].rank == RANK_VARIABLE)
            continue;
        Interview other = *interview;
        other.answers[topic] = interview->variables[topic];
        if (!answers_reconcile(&other, &(Error){.arena = arena}) ||
            !str_equal(value, interview_value(arena, &other, topic)))
            interview_warn(interview, "builds follow %s before " SAVED_FILE "; unset it to use %s",
                           interview->variables[topic].origin, value);
    }
}

static bool finish(Interview *interview, Error *error) {
    FeatureSelection *selection = &interview->selection;
    if (!resolve_features(interview, RANK_DEFAULT, error)) return false;
    EACH(i, selection->notes) interview_warn(interview, "%s", selection->notes.items[i]);
    EACH(i, selection->states) {
        const FeatureState *state = &selection->states.items[i];
        for (size_t k = 0; state->on && k < state->linkages.count; k++) {
            const char *warning = preload_warning(interview->arena, &state->linkages.items[k]);
            if (warning) interview_warn(interview, "%s", warning);
        }
    }
    warn_of_variables(interview);
    return true;
}

bool interview_next(Arena *arena, const Machine *machine, Interview *interview, Question *question,
                    Error *error) {
    enter_root(arena, machine, interview);
    *question = (Question){0};
    while (interview->position < TOPIC_COUNT + interview->selection.states.count) {
        *error = (Error){.arena = error->arena};
        if (!(interview->position < TOPIC_COUNT ? next_topic : next_feature)(interview, question, error))
            return false;
        if (question->prompt) return true;
        settle(interview);
    }
    return finish(interview, error);
}

static bool answer_switch(Interview *interview, const char *text, Error *error) {
    bool is_cuda = interview->position == ASK_USE_CUDA;
    FeatureState *state = is_cuda ? interview_feature(interview, "cuda")
                                  : &interview->selection.states.items[interview->position - TOPIC_COUNT];
    Wish wish = feature_standing_wish(state);
    if (text && !wish_read(interview->arena, text, &wish))
        return fail(error, ERR_USAGE, "'%s' is not y, n or auto", text);
    // The toolkit is not asked about after a no, so a later feature must not switch CUDA on again.
    if (text || wish != state->wish || (is_cuda && wish == WISH_OFF))
        selection_wish(state, wish, RANK_OPTION, TYPED);
    return is_cuda ? decide_cuda(interview, error)
                   : resolve_features(interview, binding_rank(interview), error);
}

static bool answer_topic(Interview *interview, const char *text, Error *error) {
    size_t topic = interview->position;
    if (text) interview->answers[topic] = (Ranked){text, TYPED, RANK_OPTION};
    if (text && topics[topic].library) answers_take_library(interview, topic);
    return (!topics[topic].library || selection_resolve(interview->arena, &interview->selection, NULL,
                                                        binding_rank(interview), error)) &&
           answers_reconcile(interview, error);
}

bool interview_answer(Arena *arena, const Machine *machine, Interview *interview, const char *text,
                      Error *error) {
    enter_root(arena, machine, interview);
    size_t topic = interview->position;
    text = setting_text(arena, text);
    if (text && topic < ASK_ARCH && *text == '.') text = path_absolute(arena, machine->cwd, text);
    Interview tried = *interview;
    size_t count = tried.selection.states.capacity = tried.selection.states.count;
    tried.selection.states.items = NEW_ARRAY(arena, FeatureState, count);
    memcpy(tried.selection.states.items, interview->selection.states.items, count * sizeof(FeatureState));
    if (!(topic == ASK_USE_CUDA || topic >= TOPIC_COUNT ? answer_switch : answer_topic)(&tried, text, error))
        return false;
    *interview = tried;
    settle(interview);
    return true;
}
