// Where answers come from, and whether they work together.
#include "configure/interview.h"

#include "flags/options.h"
#include "host/settings.h"
#include "toolchain/choose/choose.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/find/compiler.h"

void interview_tell(Arena *arena, const Machine *machine, Interview *interview, EventKind kind,
                    const char *text) {
    if (!strs_contain(interview->told, text)) emit(machine->events, kind, text);
    strs_add_new(arena, &interview->told, text);
}

void interview_warn_of_costs(Arena *arena, const Machine *machine, Interview *interview, size_t topic) {
    const Toolchain *tools = &interview->tools;
    for (size_t i = 0; topic == ASK_ARCH && i < tools->notes.count; i++)
        interview_tell(arena, machine, interview, EVENT_NOTE, tools->notes.items[i]);
    if (topic == ASK_ARCH && tools->archs.count > 1)
        interview_tell(
            arena, machine, interview, EVENT_WARNING,
            str_format(arena, "each architecture adds build time: device code is compiled %zu times, for %s",
                       tools->archs.count, archs_text(arena, tools->archs)));
    Flags flags = flags_parse(arena, interview->cpu_flags, DIALECT_GCC);
    for (size_t i = 0; topic == ASK_CPU_FLAGS && i < flags.count; i++) {
        Flag flag = flags.items[i];
        // Tuning alone keeps to the instructions that every processor has.
        if (flag.option != OPTION_PROCESSOR || !str_equal(flag.value, "native") || strstr(flag.name, "tune"))
            continue;
        interview_tell(arena, machine, interview, EVENT_WARNING,
                       str_format(arena,
                                  "%s does not travel: on another machine's processor the code may stop with "
                                  "'Illegal instruction'",
                                  flag.words.items[0]));
    }
}

static void set_variable(Interview *interview, Topic topic, Pin pin) {
    if (pin.origin && !str_ends(pin.origin, SAVED_FILE))
        interview->variables[topic] = (Ranked){pin.value, pin.origin, RANK_VARIABLE};
}

// The variables are read as a build would read them.
static void read_variables(Arena *arena, const Machine *machine, Interview *interview) {
    Discovery discovery;
    Needs needs = {
        .compiles_cuda = true, .arch_in_flags = true, .compiler = interview->options[ASK_COMPILER]};
    discovery_begin(arena, machine, &needs, &discovery, &(Error){.arena = arena});
    set_variable(interview, ASK_TOOLKIT, discovery.constraints.toolkit);
    set_variable(interview, ASK_HOST_COMPILER, discovery.constraints.compiler);
    if (!needs.compiler && discovery.constraints.trial == TRIAL_CLANG &&
        setting_get(arena, machine, "CUDACXX"))
        set_variable(interview, ASK_COMPILER, (Pin){"CUDACXX", .value = "clang"});
    for (Topic topic = ASK_CUDNN; topic <= ASK_TENSORRT; topic++)
        set_variable(interview, topic, library_choice(&discovery, topics[topic].library));
    set_variable(interview, ASK_ARCH,
                 choice_of_archs(arena, machine, &(Needs){.uses_torch = interview->uses_torch}));
}

void answers_take_library(Arena *arena, Interview *interview, size_t topic) {
    Ranked *answer = &interview->answers[topic];
    FeatureState *state = selection_state(arena, &interview->selection, topics[topic].key);
    if (!answer->value || !state) return;
    Wish wish;
    bool is_switch = wish_read(arena, answer->value, &wish) && !is_digit(*answer->value);
    if (is_switch && wish == WISH_OFF)
        selection_wish(state, wish, answer->rank, answer->origin);
    else if (state->wish == WISH_OFF && answer->rank > state->rank)
        *state = (FeatureState){state->feature, .wish = state->feature->wish};
    if (is_switch) *answer = (Ranked){0};
}

bool answers_gather(Arena *arena, const Machine *machine, Interview *interview, Error *error) {
    Preferences saved;
    interview->switches.cpu_flags = interview->options[ASK_CPU_FLAGS];
    if (!saved_read(arena, machine, &saved, error) ||
        !selection_read(arena, machine, &interview->declarations, saved, &interview->switches,
                        &interview->selection, error))
        return false;
    read_variables(arena, machine, interview);
    Ranked *answers = interview->answers, preset_arch = interview->selection.arch;
    ranked_offer(&answers[ASK_ARCH], preset_arch.value, preset_arch.origin, preset_arch.rank);
    for (size_t topic = 0; topic < ASK_CPU_FLAGS; topic++) {
        Preference kept = preference_for(saved, topics[topic].key);
        Ranked variable = interview->variables[topic];
        ranked_offer(&answers[topic], kept.value, kept.origin, RANK_SAVED);
        ranked_offer(&answers[topic], variable.value, variable.origin, RANK_VARIABLE);
        ranked_offer(&answers[topic], setting_text(arena, interview->options[topic]), topics[topic].option,
                     RANK_OPTION);
        if (topics[topic].library) answers_take_library(arena, interview, topic);
    }
    answers[ASK_CPU_FLAGS] = interview->selection.cpu_flags;
    return true;
}

Needs answers_needs(Arena *arena, const Interview *interview) {
    const Ranked *answers = interview->answers;
    // A project of another tool's may have no use for Python.
    Needs needs = {.only_preferences = true,
                   .compiles_cuda = interview->uses_cuda,
                   .uses_python = interview->declarations.of_project || answers[ASK_PYTHON].rank > RANK_SAVED,
                   .uses_torch = interview->uses_torch,
                   .confirm = true};
    for (size_t topic = 0; topic < ASK_CPU_FLAGS; topic++) {
        if (!answers[topic].value) continue;
        PUSH(arena, &needs.preferences,
             (Preference){topics[topic].key, answers[topic].value, answers[topic].origin});
        if (topics[topic].library && interview->uses_cuda)
            strs_add(arena, &needs.libraries, topics[topic].library);
    }
    return needs;
}

DependencyFinder answers_finder(Arena *arena, const Machine *machine, const Interview *interview) {
    return (DependencyFinder){arena, machine, .needs = answers_needs(arena, interview)};
}

bool answers_find_cuda(Arena *arena, const Machine *machine, const Interview *interview) {
    DependencyFinder finder = answers_finder(arena, machine, interview);
    finder.needs.compiles_cuda = true;
    return dependency_find(&finder, &(Dependency){.name = "cuda"}, &(Linkage){0}, &(Error){.arena = arena});
}

static bool check_cpu_flags(DependencyFinder *finder, Ranked answer, Strs *flags, Error *error) {
    if (!selection_cpu_flags(finder->arena, answer, flags, error)) return false;
    const char *failure = flags->count ? trial_link(finder, NULL, *flags, (Strs){0}) : NULL;
    if (!failure) return true;
    fail(error, ERR_CONFIG_INVALID, "%s is %s, which %s does not accept", answer.origin, answer.value,
         compiler_title(finder->arena, finder->host));
    return error_cause(error, "%s", failure);
}

static bool check(Arena *arena, const Machine *machine, Interview *interview, Error *error) {
    Needs needs = answers_needs(arena, interview);
    Discovery discovery;
    Toolchain tools;
    Strs cpu_flags = {0};
    if (!discovery_begin(arena, machine, &needs, &discovery, error) ||
        !discovery_choose(&discovery, &tools, error))
        return false;
    discovery_python(&discovery);
    if (!discovery.inventory.python && interview->answers[ASK_PYTHON].value) {
        *error = discovery.python_error;
        return false;
    }
    DependencyFinder finder = {arena, machine, needs, &discovery, tools.toolkit, tools.host};
    if (!check_cpu_flags(&finder, interview->answers[ASK_CPU_FLAGS], &cpu_flags, error)) return false;
    tools.python = discovery.inventory.python;
    interview->tools = tools;
    interview->cpu_flags = cpu_flags;
    for (Topic topic = ASK_CUDNN; topic <= ASK_TENSORRT; topic++) {
        const FeatureState *state = selection_state(arena, &interview->selection, topics[topic].key);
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
static bool check_without(Arena *arena, const Machine *machine, Interview *interview, unsigned dropped,
                          Error *error) {
    Interview rest = *interview;
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        if (dropped & 1U << topic) rest.answers[topic] = (Ranked){0};
    if (!check(arena, machine, &rest, error)) return false;
    *interview = rest;
    return true;
}

bool answers_reconcile(Arena *arena, const Machine *machine, Interview *interview, Error *error) {
    Error trouble = {.arena = error->arena};
    if (check(arena, machine, interview, &trouble)) return true;
    unsigned dropped = 0;
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        dropped |= (unsigned)is_only_default(interview, topic) << topic;
    if (!dropped) *error = trouble;
    Interview probe = *interview;
    if (!dropped || !check_without(arena, machine, &probe, dropped, error)) return false;
    // Each default comes back, in the order asked, if it still works with those kept so far.
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++) {
        unsigned fewer = dropped & ~(1U << topic);
        if (fewer == dropped) continue;
        probe = *interview;
        trouble = (Error){.arena = error->arena};
        if (check_without(arena, machine, &probe, fewer, &trouble))
            dropped = fewer;
        else
            interview_tell(
                arena, machine, interview, EVENT_WARNING,
                str_format(arena, "not using %s: %s", interview->answers[topic].origin, trouble.message));
    }
    return check_without(arena, machine, interview, dropped, error);
}
