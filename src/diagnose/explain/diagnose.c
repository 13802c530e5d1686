#include "diagnose/explain/symptoms.h"

// Judging a missing header looks at the disk, and one log can miss thousands.
enum { MOST_HEADERS = 50 };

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
    c->finding =
        (Finding){symptom->code, with_captures(c->arena, symptom->cause, &match), .evidence = match.line};
    if (symptom->remedy) c->finding.remedy = with_captures(c->arena, symptom->remedy, &match);
    if (symptom->refine && !symptom->refine(c)) return false;
    if (!c->finding.remedy) c->finding.remedy = error_code_remedy(c->finding.code);
    return true;
}

static bool has_any(Case *c, const char *patterns) {
    Strs list = str_split(c->arena, patterns, "\n");
    EACH(i, list) {
        if (log_has(c->arena, &c->log, list.items[i])) return true;
    }
    return false;
}

static bool is_new(const Findings *findings, const Finding *finding) {
    EACH(i, *findings) {
        const Finding *known = &findings->items[i];
        // Porting old code takes every replacement; of other kinds the first is the one to act on.
        bool repeats = finding->code == ERR_TORCH_API_REMOVED ? str_equal(known->cause, finding->cause)
                                                              : known->code == finding->code;
        if (repeats || str_equal(known->evidence, finding->evidence)) return false;
    }
    return true;
}

static void examine(Case *c, const Symptom *symptom, Findings *findings) {
    Strs patterns = str_split(c->arena, symptom->patterns, "\n");
    bool found = false;
    EACH(i, patterns) {
        Match match = {0};
        for (int n = 0; log_find(c->arena, &c->log, match.end, patterns.items[i], &match); n++) {
            if (symptom->refine == remedy_header && n == MOST_HEADERS) break;
            if (symptom->context && !has_any(c, symptom->context)) return;
            if (!judge(c, symptom, match)) continue;
            if (is_new(findings, &c->finding)) PUSH(c->arena, findings, c->finding);
            found = true;
            if (symptom->code != ERR_TORCH_API_REMOVED && symptom->refine != remedy_header) return;
        }
    }
    Match match;
    if (!found && symptom->refine == remedy_header && find_translated_header_error(c, &match) &&
        judge(c, symptom, match))
        PUSH(c->arena, findings, c->finding);
}

static Findings examine_all(Case *c) {
    Findings findings = {0};
    for (size_t i = 0; i < symptom_count; i++) examine(c, &symptoms[i], &findings);
    return findings;
}

Findings diagnose_log(Arena *arena, const Machine *machine, const Needs *needs, Bytes log) {
    Case c = {.arena = arena, .machine = machine, .needs = *needs, .log = log_read(arena, log)};
    c.needs.compiles_cuda = true;
    Findings findings = examine_all(&c);
    Match match;
    ErrorCode code =
        log_find(arena, &c.log, 0, "error[%]:", &match) ? error_code_named(match.captures[0]) : ERR_NONE;
    if (code && !findings.count)
        PUSH(arena, &findings,
             (Finding){code, error_code_meaning(code), error_code_remedy(code), match.line});
    return findings;
}

void diagnose_build(Arena *arena, const Machine *machine, const Needs *needs, const Toolchain *toolchain,
                    Error *error) {
    if (!error->output || !*error->output || error->code == ERR_INTERRUPTED) return;
    Case c = {.arena = arena,
              .machine = machine,
              .needs = *needs,
              .log = log_read(arena, bytes_of(error->output)),
              .toolchain = toolchain};
    Findings findings = examine_all(&c);
    if (!findings.count) return;
    Strs remedies = {0};
    error->code = findings.items[0].code;
    EACH(i, findings) {
        if (findings.items[i].code != error->code) continue;
        error_cause(error, "%s", findings.items[i].cause);
        strs_add_new(arena, &remedies, findings.items[i].remedy);
    }
    error_hint(error, "%s", strs_join(arena, remedies, "; "));
}
