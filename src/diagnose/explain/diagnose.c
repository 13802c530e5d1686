#include "diagnose/explain/symptoms.h"

// Judging a missing header looks at the disk, and one log can miss thousands.
enum { MOST_HEADERS = 50, LINES_IN_VIEW = 20 };

Discovery *case_discovery(Case *c) {
    if (c->discovery) return c->discovery;
    c->discovery = NEW(c->arena, Discovery);
    // A setting that cannot be read is left out, which is all that a remedy needs.
    discovery_begin(c->arena, c->machine, &c->needs, c->discovery, &(Error){.arena = c->arena});
    discovery_everything(c->discovery);
    return c->discovery;
}

const Toolkit *case_toolkit(Case *c) {
    if (c->toolchain && c->toolchain->toolkit) return c->toolchain->toolkit;
    if (c->facts.elsewhere) return NULL;
    Discovery *discovery = case_discovery(c);
    const Toolkit *first = NULL;
    EACH(i, discovery->inventory.toolkits) {
        const ToolkitCandidate *candidate = &discovery->inventory.toolkits.items[i];
        const Toolkit *toolkit = candidate->facts;
        if (toolkit->defect.code) continue;
        if (strstr(c->log.text, str_format(c->arena, "%s/", toolkit->root)) &&
            !str_equal(toolkit->root, "/usr"))
            return toolkit;
        if (!first && pin_admits_toolkit(&discovery->constraints.toolkit, candidate)) first = toolkit;
    }
    return first;
}

Version case_cuda(Case *c) {
    const Toolkit *toolkit = c->facts.cuda.major ? NULL : case_toolkit(c);
    return toolkit ? toolkit->version : c->facts.cuda;
}

bool case_has(Case *c, const char *patterns) { return log_has(c->arena, &c->log, patterns); }

bool case_has_near(Case *c, int before, int after, const char *patterns) {
    Log near = log_around(c->arena, &c->log, &c->match, before, after);
    return log_has(c->arena, &near, patterns);
}

void case_cause(Case *c, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    c->finding.cause = str_vformat(c->arena, format, arguments);
    va_end(arguments);
}

bool case_remedy(Case *c, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    c->finding.remedy = str_vformat(c->arena, format, arguments);
    va_end(arguments);
    return true;
}

static const char *with_captures(Arena *arena, const char *text, const Match *match) {
    return str_replace(arena, str_replace(arena, text, "$2", match->captures[1]), "$1", match->captures[0]);
}

static bool judge(Case *c, const Symptom *symptom, Match match) {
    c->match = match;
    c->finding = (Finding){.code = symptom->code,
                           .cause = with_captures(c->arena, symptom->cause, &match),
                           .evidence = match.line};
    if (symptom->remedy) c->finding.remedy = with_captures(c->arena, symptom->remedy, &match);
    if (symptom->refine && !symptom->refine(c)) return false;
    if (!c->finding.remedy) c->finding.remedy = error_code_remedy(c->finding.code);
    return true;
}

static bool fits_context(Case *c, const Symptom *symptom) {
    if (!symptom->context) return true;
    return *symptom->context == '!' ? !case_has(c, symptom->context + 1) : case_has(c, symptom->context);
}

// Porting old code takes every replacement; of other kinds the first is the one to act on.
static bool each_counts(ErrorCode code) {
    return code == ERR_TORCH_API_REMOVED || code == ERR_CUDA_API_REMOVED;
}

static bool is_new(const Findings *findings, const Finding *finding) {
    EACH(i, *findings) {
        const Finding *known = &findings->items[i];
        bool repeats = each_counts(finding->code) ? str_equal(known->cause, finding->cause)
                                                  : known->code == finding->code;
        if (repeats || str_equal(known->evidence, finding->evidence)) return false;
    }
    return true;
}

static void examine(Case *c, const Symptom *symptom, bool in_warnings, Findings *findings) {
    Strs patterns = str_split(c->arena, symptom->patterns, "\n");
    bool found = false;
    EACH(i, patterns) {
        Match match = {0};
        for (int n = 0; log_find(c->arena, &c->log, match.end, patterns.items[i], &match); n++) {
            if (symptom->refine == remedy_header && n == MOST_HEADERS) break;
            if (!n && !fits_context(c, symptom)) return;
            if (line_is_warning(match.line) != in_warnings || !judge(c, symptom, match)) continue;
            if (is_new(findings, &c->finding)) PUSH(c->arena, findings, c->finding);
            found = true;
            if (!each_counts(symptom->code) && symptom->refine != remedy_header) return;
        }
    }
    Match match;
    if (!found && !in_warnings && symptom->refine == remedy_header &&
        find_translated_header_error(c, &match) && judge(c, symptom, match))
        PUSH(c->arena, findings, c->finding);
}

// What only a warning says comes last, since a build or a program often goes on after one.
static Findings examine_all(Case *c) {
    const Symptom *const tables[] = {setup_symptoms, version_symptoms, code_symptoms, loading_symptoms};
    Findings findings = {0};
    for (int in_warnings = 0; in_warnings < 2; in_warnings++) {
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            for (const Symptom *row = tables[i]; row->patterns; row++)
                examine(c, row, in_warnings, &findings);
    }
    return findings;
}

static Case case_of_log(Arena *arena, const Machine *machine, const Needs *needs, Bytes log) {
    Case c = {.arena = arena, .machine = machine, .needs = *needs, .log = log_read(arena, log)};
    c.needs.compiles_cuda = true;
    c.facts = log_facts(arena, &c.log);
    return c;
}

// An error of cuweld's own says what it is.
static Findings examine_log(Case *c) {
    Findings findings = examine_all(c);
    Match match;
    ErrorCode code =
        log_find(c->arena, &c->log, 0, "error[%]:", &match) ? error_code_named(match.captures[0]) : ERR_NONE;
    if (code && !findings.count)
        PUSH(c->arena, &findings,
             (Finding){code, error_code_meaning(code), error_code_remedy(code), .evidence = match.line});
    return findings;
}

Findings diagnose_log(Arena *arena, const Machine *machine, const Needs *needs, Bytes log) {
    Case c = case_of_log(arena, machine, needs, log);
    return examine_log(&c);
}

Diagnosis explain_log(Arena *arena, const Machine *machine, const Needs *needs, Bytes log) {
    Case c = case_of_log(arena, machine, needs, log);
    Findings findings = examine_log(&c);
    for (const Symptom *row = vague_symptoms; row->patterns && !findings.count; row++) {
        examine(&c, row, false, &findings);
        if (!findings.count) examine(&c, row, true, &findings);
    }
    return (Diagnosis){findings, log_first_error(arena, &c.log), log_facts_versions(arena, &c.facts),
                       c.facts.elsewhere};
}

void diagnose_build(Arena *arena, const Machine *machine, const Needs *needs, const Toolchain *toolchain,
                    Error *error) {
    if (!error->output || !*error->output || error->code == ERR_INTERRUPTED) return;
    Case c = {.arena = arena,
              .machine = machine,
              .needs = *needs,
              .log = log_read(arena, bytes_of(error->output)),
              .facts.windows = needs_platform(needs)->uses_msvc,
              .toolchain = toolchain};
    Findings findings = examine_all(&c);
    Strs remedies = {0};
    if (findings.count) error->code = findings.items[0].code;
    EACH(i, findings) {
        if (findings.items[i].code != error->code) continue;
        strs_extend(arena, &error->causes, str_split(arena, findings.items[i].cause, "\n"));
        strs_add_new(arena, &remedies, findings.items[i].remedy);
    }
    if (findings.count) error_hint(error, "%s", strs_join(arena, remedies, "; "));
    const char *first = log_first_error(arena, &c.log);
    if (first && str_split(arena, c.log.text, "\n").count > LINES_IN_VIEW)
        error_hint(error, "%s%sthe first error is: %s", error->hint ? error->hint : "",
                   error->hint ? "\n  " : "", first);
}
