// Where answers come from, and whether they work together.
#include "configure/interview.h"

#include "flags/options.h"
#include "host/settings.h"
#include "toolchain/choose/choose.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/find/compiler.h"

static void tell(Interview *interview, EventKind kind, const char *text) {
    if (!strs_contain(interview->told, text)) emit(interview->machine->events, kind, text);
    strs_add_new(interview->arena, &interview->told, text);
}

void interview_warn(Interview *interview, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tell(interview, EVENT_WARNING, str_vformat(interview->arena, format, arguments));
    va_end(arguments);
}

void interview_warn_of_costs(Interview *interview, size_t topic) {
    const Toolchain *tools = &interview->tools;
    for (size_t i = 0; topic == ASK_ARCH && i < tools->notes.count; i++)
        tell(interview, EVENT_NOTE, tools->notes.items[i]);
    if (topic == ASK_ARCH && tools->archs.count > 1)
        interview_warn(interview,
                       "each architecture adds build time: device code is compiled %zu times, for %s",
                       tools->archs.count, archs_text(interview->arena, tools->archs));
    Flags flags = flags_parse(interview->arena, interview->cpu_flags, DIALECT_GCC);
    for (size_t i = 0; topic == ASK_CPU_FLAGS && i < flags.count; i++) {
        Flag flag = flags.items[i];
        // Tuning alone keeps to the instructions that every processor has.
        if (flag.option != OPTION_PROCESSOR || !str_equal(flag.value, "native") || strstr(flag.name, "tune"))
            continue;
        interview_warn(interview,
                       "%s does not travel: on another machine's processor the code may stop with "
                       "'Illegal instruction'",
                       flag.words.items[0]);
    }
}

static void set_variable(Interview *interview, Topic topic, Pin pin) {
    if (pin.origin && !str_ends(pin.origin, SAVED_FILE))
        interview->variables[topic] = (Ranked){pin.value, pin.origin, RANK_VARIABLE};
}

// The variables are read as a build would read them.
static void read_variables(Interview *interview) {
    Arena *arena = interview->arena;
    Discovery discovery;
    Needs needs = {
        .compiles_cuda = true, .arch_in_flags = true, .compiler = interview->options[ASK_COMPILER]};
    discovery_begin(arena, interview->machine, &needs, &discovery, &(Error){.arena = arena});
    set_variable(interview, ASK_TOOLKIT, discovery.constraints.toolkit);
    set_variable(interview, ASK_HOST_COMPILER, discovery.constraints.compiler);
    if (!needs.compiler && discovery.constraints.trial == TRIAL_CLANG &&
        setting_get(arena, interview->machine, "CUDACXX"))
        set_variable(interview, ASK_COMPILER, (Pin){"CUDACXX", .value = "clang"});
    for (Topic topic = ASK_CUDNN; topic <= ASK_TENSORRT; topic++)
        set_variable(interview, topic, library_choice(&discovery, topics[topic].library));
    set_variable(interview, ASK_ARCH,
                 choice_of_archs(arena, interview->machine, &(Needs){.uses_torch = interview->uses_torch}));
}

void answers_take_library(Interview *interview, size_t topic) {
    Ranked *answer = &interview->answers[topic];
    FeatureState *state = interview_feature(interview, topics[topic].key);
    if (!answer->value || !state) return;
    Wish wish;
    bool is_switch = wish_read(interview->arena, answer->value, &wish) && !is_digit(*answer->value);
    if (is_switch && wish == WISH_OFF)
        selection_wish(state, wish, answer->rank, answer->origin);
    else if (state->wish == WISH_OFF && answer->rank > state->rank)
        *state = (FeatureState){state->feature, .wish = state->feature->wish};
    if (is_switch) *answer = (Ranked){0};
}

bool answers_gather(Interview *interview, Error *error) {
    Arena *arena = interview->arena;
    Preferences saved;
    interview->switches.cpu_flags = interview->options[ASK_CPU_FLAGS];
    if (!saved_read(arena, interview->machine, &saved, error) ||
        !selection_read(arena, interview->machine, &interview->declarations, saved, &interview->switches,
                        &interview->selection, error))
        return false;
    read_variables(interview);
    Ranked *answers = interview->answers, preset_arch = interview->selection.arch;
    ranked_offer(&answers[ASK_ARCH], preset_arch.value, preset_arch.origin, preset_arch.rank);
    for (size_t topic = 0; topic < ASK_CPU_FLAGS; topic++) {
        Preference kept = preference_for(saved, topics[topic].key);
        Ranked variable = interview->variables[topic];
        ranked_offer(&answers[topic], kept.value, kept.origin, RANK_SAVED);
        ranked_offer(&answers[topic], variable.value, variable.origin, RANK_VARIABLE);
        ranked_offer(&answers[topic], setting_text(arena, interview->options[topic]), topics[topic].option,
                     RANK_OPTION);
        if (topics[topic].library) answers_take_library(interview, topic);
    }
    answers[ASK_CPU_FLAGS] = interview->selection.cpu_flags;
    return true;
}

Needs answers_needs(const Interview *interview) {
    const Ranked *answers = interview->answers;
    // A project of another tool's may have no use for Python.
    Needs needs = {.only_preferences = true,
                   .compiles_cuda = interview->uses_cuda,
                   .uses_python = interview->declarations.of_project || answers[ASK_PYTHON].rank > RANK_SAVED,
                   .uses_torch = interview->uses_torch,
                   .confirm = true};
    for (size_t topic = 0; topic < ASK_CPU_FLAGS; topic++) {
        if (!answers[topic].value) continue;
        PUSH(interview->arena, &needs.preferences,
             (Preference){topics[topic].key, answers[topic].value, answers[topic].origin});
        if (topics[topic].library && interview->uses_cuda)
            strs_add(interview->arena, &needs.libraries, topics[topic].library);
    }
    return needs;
}

DependencyFinder answers_finder(const Interview *interview) {
    return (DependencyFinder){interview->arena, interview->machine, .needs = answers_needs(interview)};
}

bool answers_find_cuda(const Interview *interview) {
    DependencyFinder finder = answers_finder(interview);
    finder.needs.compiles_cuda = true;
    return dependency_find(&finder, &(Dependency){.name = "cuda"}, &(Linkage){0},
                           &(Error){.arena = interview->arena});
}

static bool check_cpu_flags(DependencyFinder *finder, Ranked answer, Strs *flags, Error *error) {
    if (!selection_cpu_flags(finder->arena, answer, flags, error)) return false;
    const char *failure = flags->count ? trial_link(finder, NULL, *flags, (Strs){0}) : NULL;
    if (!failure) return true;
    fail(error, ERR_CONFIG_INVALID, "%s is %s, which %s does not accept", answer.origin, answer.value,
         compiler_title(finder->arena, finder->host));
    return error_cause(error, "%s", failure);
}

static bool check(Interview *interview, Error *error) {
    Needs needs = answers_needs(interview);
    Discovery discovery;
    Toolchain tools;
    Strs cpu_flags = {0};
    if (!discovery_begin(interview->arena, interview->machine, &needs, &discovery, error) ||
        !discovery_choose(&discovery, &tools, error))
        return false;
    discovery_python(&discovery);
    if (!discovery.inventory.python && interview->answers[ASK_PYTHON].value) {
        *error = discovery.python_error;
        return false;
    }
    DependencyFinder finder = {interview->arena, interview->machine, needs,
                               &discovery,       tools.toolkit,      tools.host};
    if (!check_cpu_flags(&finder, interview->answers[ASK_CPU_FLAGS], &cpu_flags, error)) return false;
    tools.python = discovery.inventory.python;
    interview->tools = tools;
    interview->cpu_flags = cpu_flags;
    for (Topic topic = ASK_CUDNN; topic <= ASK_TENSORRT; topic++) {
        const FeatureState *state = interview_feature(interview, topics[topic].key);
        bool wanted = tools.toolkit && (!state || state->wish != WISH_OFF || !state->origin);
        interview->libraries[topic] =
            wanted ? library_choose(&discovery, tools.toolkit, topics[topic].library) : NULL;
    }
    return true;
}

// An answer from an earlier run is only a default, and so is a variable when someone is there to ask.
static bool is_only_default(const Interview *interview, size_t topic) {
    Ranked answer = interview->answers[topic];
    return answer.value && topic >= interview->position && answer.rank > RANK_DEFAULT &&
           answer.rank <= (interview->interactive ? RANK_VARIABLE : RANK_SAVED);
}

// `dropped` has a bit for each topic. The interview changes only if the rest work.
static bool check_without(Interview *interview, unsigned dropped, Error *error) {
    Interview rest = *interview;
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        if (dropped & 1U << topic) rest.answers[topic] = (Ranked){0};
    if (!check(&rest, error)) return false;
    *interview = rest;
    return true;
}

bool answers_reconcile(Interview *interview, Error *error) {
    Error trouble = {.arena = error->arena};
    if (check(interview, &trouble)) return true;
    unsigned dropped = 0;
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        dropped |= (unsigned)is_only_default(interview, topic) << topic;
    if (!dropped) *error = trouble;
    Interview probe = *interview;
    if (!dropped || !check_without(&probe, dropped, error)) return false;
    // Each default comes back, in the order asked, if it still works with those kept so far.
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++) {
        unsigned fewer = dropped & ~(1U << topic);
        if (fewer == dropped) continue;
        probe = *interview;
        trouble = (Error){.arena = error->arena};
        if (check_without(&probe, fewer, &trouble))
            dropped = fewer;
        else
            interview_warn(interview, "not using %s: %s", interview->answers[topic].origin, trouble.message);
    }
    return check_without(interview, dropped, error);
}
