#include "cli/cli.h"

#include "configure/output.h"
#include "configure/tensorflow.h"
#include "os/system.h"

#include <stdio.h>

static const CliOption configure_options[] = {
    {"--yes", "-y", NULL, "yes", "take the default for every question"},
    {"--with", NULL, "FEATURE", "with", "switch a feature on; may be repeated"},
    {"--without", NULL, "FEATURE", "without", "switch one off; --without cuda builds for the CPU alone"},
    {"--config", NULL, "PRESET", "config",
     "opt, debug, portable, monolithic, mkl, the project's own, or none"},
    {"--emit", NULL, "FORMAT", "emit", "print the result as sh, cmake, json or tensorflow; asks nothing"},
    {"--nccl", NULL, "VERSION|PATH", "nccl", "the NCCL"},
    {"--tensorrt", NULL, "VERSION|PATH", "tensorrt", "the TensorRT"},
    {"--cpu-flags", NULL, "FLAGS", "cpu_flags", "CPU optimisation flags, such as -march=native"},
    {0}};

typedef struct {
    Interview interview;
    Question question;
    const char *text; // the answer, or what is emitted
} Session;

static bool begin(Arena *arena, const Machine *machine, void *context, Error *error) {
    return interview_begin(arena, machine, &((Session *)context)->interview, error);
}

static bool next(Arena *arena, const Machine *machine, void *context, Error *error) {
    Session *session = context;
    return interview_next(arena, machine, &session->interview, &session->question, error);
}

static bool answer(Arena *arena, const Machine *machine, void *context, Error *error) {
    Session *session = context;
    return interview_answer(arena, machine, &session->interview, session->text, error);
}

static bool answer_tensorflow(Arena *arena, const Machine *machine, void *context, Error *error) {
    Session *session = context;
    return tensorflow_script(arena, machine, &session->interview, &session->text, error);
}

// NULL at the end of input.
static const char *read_line(Arena *arena) {
    Buf line = {.arena = arena};
    for (int c; (c = getchar()) != '\n'; buf_add_char(&line, (char)c))
        if (c == EOF) return NULL;
    return str_trim(arena, buf_str(&line));
}

// No job runs while it waits, so Ctrl-C ends the process as it would any other.
static bool ask(Arena *arena, Session *session, Error *error) {
    const Question *question = &session->question;
    for (;;) {
        (void)fprintf(stderr, "%s [%s]: ", question->prompt,
                      question->offer ? question->offer : "no default");
        session->text = read_line(arena);
        if (!session->text) {
            (void)fputs("\n", stderr);
            fail(error, ERR_INTERRUPTED, "the input ended before the last question, so nothing was saved");
            return error_hint(error, "--yes takes the defaults");
        }
        Error refusal = {.arena = arena};
        if (str_equal(session->text, "?"))
            (void)fprintf(stderr, "%s\n", question->help);
        else if (cli_run_job(arena, answer, session, &refusal))
            return true;
        else
            (void)fprintf(stderr, "%s\n", error_text(&refusal));
    }
}

static bool hold_interview(Arena *arena, Session *session, Error *error) {
    if (!cli_run_job(arena, begin, session, error)) return false;
    if (session->interview.interactive)
        (void)fputs("Enter takes the default in brackets, and ? explains a question.\n", stderr);
    while (cli_run_job(arena, next, session, error)) {
        if (!session->question.prompt) return true;
        if (!ask(arena, session, error)) return false;
    }
    return false;
}

static bool read_arguments(const CliCall *call, const char *format, Interview *interview, Error *error) {
    if (format && !str_in(format, LIST("sh", "cmake", "json", "tensorflow"))) {
        fail(error, ERR_USAGE, "'%s' is not a format to emit", format);
        return error_hint(error, "the formats are sh, cmake, json and tensorflow");
    }
    if (format && call->json && !str_equal(format, "json"))
        return fail(error, ERR_USAGE, "--json and --emit %s ask for two formats", format);
    for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
        interview->options[topic] = cli_value(call, topics[topic].key);
    interview->switches = (Switches){cli_values(call, "with"), cli_values(call, "without"),
                                     .presets = cli_values(call, "config")};
    return true;
}

static const char *configure(const CliCall *call, Error *error) {
    Arena *arena = call->arena;
    const char *format = cli_value(call, "emit");
    if (format) format = str_lower(arena, format);
    Session session = {0};
    Interview *interview = &session.interview;
    if (!read_arguments(call, format, interview, error)) return NULL;
    if (str_equal(format, "tensorflow"))
        return cli_run_job(arena, answer_tensorflow, &session, error) ? session.text : NULL;

    bool yes = cli_value(call, "yes"), saves = yes || !format;
    interview->interactive = !yes && !format && os_stdin_is_terminal();
    if (!yes && !format && !interview->interactive)
        (void)fputs("note: the input is not a terminal, so every question takes its default\n", stderr);
    if (!hold_interview(arena, &session, error) || (saves && !configuration_save(arena, interview, error)))
        return NULL;
    if (str_equal(format, "sh")) return configuration_sh(arena, interview);
    if (str_equal(format, "cmake")) return configuration_cmake(arena, interview);
    return format || call->json ? configuration_json(arena, interview, saves)
                                : configuration_summary(arena, interview);
}

static bool run(CliCall *call, Error *error) {
    const char *result = configure(call, error);
    if (result) (void)fputs(result, stdout);
    return result;
}

const CliCommand configure_command = {
    .name = "configure",
    .operands = "",
    .summary = "Ask, check and save a project's build answers, or hand them to other tools",
    .options = CLI_OPTIONS(configure_options, cli_choice_options, cli_json_option),
    .run = run};
