#include "cli/cli.h"

#include "base/path.h"
#include "diagnose/doctor/follow_up.h"
#include "os/files.h"

#include <stdio.h>

enum { READ_SIZE = 65536 };

static const CliOption explain_options[] = {
    {"--list", NULL, NULL, "list", "print every code, as a Markdown page"}, {0}};

typedef struct {
    Needs needs;
    Bytes log;
    Diagnosis diagnosis;
} Explanation;

static bool examine(Arena *arena, const Machine *machine, void *context, Error *error) {
    (void)error;
    Explanation *explanation = context;
    explanation->diagnosis = explain_log(arena, machine, &explanation->needs, explanation->log);
    findings_follow_up(arena, machine, &explanation->needs, &explanation->diagnosis);
    return true;
}

static Finding finding_for(ErrorCode code) {
    return (Finding){.code = code, .cause = error_code_meaning(code), .remedy = error_code_remedy(code)};
}

static void print_json(Arena *arena, const Diagnosis *diagnosis) {
    Findings findings = diagnosis->findings;
    Json json = report_begin(arena);
    json_bool(&json, "recognised", findings.count);
    json_begin_array(&json, "findings");
    EACH(i, findings) {
        json_begin_object(&json, NULL);
        json_str(&json, "code", error_code_name(findings.items[i].code));
        json_str(&json, "cause", findings.items[i].cause);
        json_str(&json, "hint", findings.items[i].remedy);
        json_str(&json, "line", findings.items[i].evidence);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_str(&json, "first_error", diagnosis->first_error);
    json_begin_object(&json, "versions");
    EACH(i, diagnosis->versions) {
        Strs parts = str_split(arena, diagnosis->versions.items[i], "=");
        json_str(&json, str_lower(arena, parts.items[0]), parts.items[1]);
    }
    json_end_object(&json);
    puts(report_end(&json));
}

static void print_unknown(Arena *arena, const Diagnosis *diagnosis) {
    puts("cuweld does not know the cause: it recognises no message in this log.");
    if (diagnosis->first_error) printf("  first error: %s\n", diagnosis->first_error);
    if (diagnosis->versions.count)
        printf("  versions: %s\n", str_replace(arena, strs_join(arena, diagnosis->versions, ", "), "=", " "));
    puts(diagnosis->first_error
             ? "hint: start from that error, since later ones often follow from it; `cuweld doctor` checks "
               "the tools"
             : "hint: give the whole log, with its first error (`pip install -v` shows it); `cuweld doctor` "
               "checks the tools");
}

static void print_text(Arena *arena, const Diagnosis *diagnosis) {
    Findings findings = diagnosis->findings;
    const char *unexplained = findings.count ? diagnosis->first_error : NULL;
    if (!findings.count) print_unknown(arena, diagnosis);
    EACH(i, findings) {
        const Finding *finding = &findings.items[i];
        Strs lines = str_split(arena, finding->cause, "\n");
        Error shown = {
            .arena = arena, .code = finding->code, .message = lines.items[0], .hint = finding->remedy};
        strs_extend(arena, &shown.causes, (Strs){lines.items + 1, lines.count - 1, 0});
        if (finding->evidence) error_cause(&shown, "%s", finding->evidence);
        printf("%s%s\n", i ? "\n" : "", error_text(&shown));
        if (str_equal(finding->evidence, unexplained)) unexplained = NULL;
    }
    if (unexplained) printf("\nnote: the first error in the log is: %s\n", unexplained);
}

static void print_codes(Findings all) {
    puts("# Error codes\n\n"
         "Every failure has a code, which never changes its meaning: `error[CODE]` on the terminal, `.code` "
         "on a\n"
         "Python exception, `code` in JSON. The failure's own hint is worked out for the machine, and is "
         "more exact\n"
         "than the one here. `cuweld explain CODE` prints a row, and `cuweld explain --list` this page.\n\n"
         "| Code | Meaning | What usually helps |\n|---|---|---|");
    EACH(i, all)
        printf("| `%s` | %s | %s |\n", error_code_name(all.items[i].code), all.items[i].cause,
               all.items[i].remedy);
}

static Findings all_codes(Arena *arena) {
    Findings all = {0};
    for (int code = ERR_NONE + 1; code < ERR_COUNT; code++) PUSH(arena, &all, finding_for((ErrorCode)code));
    return all;
}

static Bytes read_input(Arena *arena) {
    Buf input = {.arena = arena};
    for (size_t got; (got = fread(buf_reserve(&input, READ_SIZE), 1, READ_SIZE, stdin));) input.size += got;
    return buf_bytes(&input);
}

// "error[host-compiler-too-new]:" as copied from a terminal, or HOST_COMPILER_TOO_NEW.
static ErrorCode code_named(Arena *arena, const char *operand) {
    Strs words = str_split(arena, str_replace(arena, str_lower(arena, operand), "_", "-"), "[]: ");
    return words.count == 1 || (words.count == 2 && str_equal(words.items[0], "error"))
               ? error_code_named(LAST(words))
               : ERR_NONE;
}

static bool fail_to_read(Arena *arena, const char *operand, Error *error) {
    const char *reason = os_last_error(arena);
    Strs codes = {0};
    for (int code = ERR_NONE + 1; code < ERR_COUNT; code++)
        strs_add(arena, &codes, error_code_name((ErrorCode)code));
    const char *nearest = str_nearest(operand, codes);
    fail(error, ERR_IO, "%s is not an error code, and cannot be read as a log: %s", operand, reason);
    if (nearest) return error_hint(error, "did you mean %s?", nearest);
    return error_hint(error, "`cuweld explain --list` lists the codes");
}

// Several words that name no file are a pasted message.
static bool read_log(const CliCall *call, Bytes *log, Error *error) {
    Arena *arena = call->arena;
    const char *operand = strs_join(arena, call->operands, " ");
    if (!*operand || str_equal(operand, "-")) {
        *log = read_input(arena);
        return true;
    }
    if (os_read_file(arena, operand, log)) return true;
    *log = bytes_of(operand);
    bool like_path = str_in(path_suffix(operand), LIST(".log", ".txt", ".out", ".err"));
    return (strpbrk(operand, " \n") && !like_path) || fail_to_read(arena, operand, error);
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    if (cli_value(call, "list")) {
        call->json ? print_json(arena, &(Diagnosis){.findings = all_codes(arena)})
                   : print_codes(all_codes(arena));
        return true;
    }
    Explanation explanation = {.needs = cli_needs(call)};
    const char *first = call->operands.count == 1 ? call->operands.items[0] : NULL;
    ErrorCode code = first && !os_is_file(first) ? code_named(arena, first) : ERR_NONE;
    if (code)
        PUSH(arena, &explanation.diagnosis.findings, finding_for(code));
    else if (!read_log(call, &explanation.log, error) || !cli_run_job(arena, examine, &explanation, error))
        return false;
    (call->json ? print_json : print_text)(arena, &explanation.diagnosis);
    if (!explanation.diagnosis.findings.count) call->status = EXIT_FAILED;
    return true;
}

const CliCommand explain_command = {.name = "explain",
                                    .operands = "LOG | CODE | -",
                                    .summary = "Give the cause and remedy for a failure log from any tool",
                                    .options =
                                        CLI_OPTIONS(explain_options, cli_choice_options, cli_json_option),
                                    .run = run};
