#include "verify/verdict.h"

VerdictKind verdict_kind(const Verdict *verdict) {
    if (verdict->differences.count) return VERDICT_DIFFERENT;
    return verdict->undecided.count || verdict->gaps.count ? VERDICT_CANNOT_TELL : VERDICT_SAME;
}

const char *part_kind_name(PartKind kind) {
    static const char *const names[PART_KIND_COUNT] = {
        [PART_KERNEL] = "kernel",           [PART_DEVICE_DATA] = "device-data", [PART_EXPORT] = "export",
        [PART_INITIALISER] = "initialiser", [PART_FUNCTION] = "function",       [PART_DATA] = "data"};
    return names[kind];
}

const char *undecided_reason(MatchGrade match) {
    switch (match) {
    case MATCH_LEFTOVERS:
        return "the bytes after a constant may belong to it, or to code that the linker discarded";
    case MATCH_SPELLING: return "the template arguments in a signature may be two names for one type";
    case MATCH_UNUSED: return "a weak symbol may be library code that nothing uses";
    case MATCH_FOLDER: return "the folder in a path may be that of __FILE__, or part of an ordinary string";
    case MATCH_ALIGNMENT: return "the alignment may be that of a variable that nothing uses";
    case MATCH_HANDLERS: return "the compiler may have seen for only one copy that a call cannot throw";
    case MATCH_OPTIMISER: return "inlining may explain the difference";
    case MATCH_OTHER_COPY: return "the linker may have kept another file's copy of a library's code";
    case MATCH_STRIPPED: return "only one of the binaries has symbols";
    default: return NULL;
    }
}

static const char *difference_line(Arena *arena, const Verdict *verdict, const Difference *difference) {
    const char *change =
        difference->change == CHANGED
            ? "differs"
            : str_format(arena, "only in %s", verdict->labels[difference->change == ONLY_IN_SECOND]);
    const char *arch = difference->part.arch ? str_format(arena, " (%s)", difference->part.arch) : "";
    return str_format(arena, "%s %s: %s%s", part_kind_name(difference->part.kind), change, difference->name,
                      arch);
}

static void list_some(Arena *arena, const Verdict *verdict, Differences differences, MatchGrade match,
                      Strs *lines) {
    const size_t most = match == MATCH_NONE ? 40 : 10;
    const char *indent = match == MATCH_NONE ? "" : "  ";
    size_t count = 0;
    EACH(i, differences) {
        if (differences.items[i].match != match || ++count > most) continue;
        if (count == 1 && match != MATCH_NONE)
            strs_add_format(arena, lines, "cannot tell, since %s:", undecided_reason(match));
        strs_add_format(arena, lines, "%s%s", indent, difference_line(arena, verdict, &differences.items[i]));
    }
    if (count > most) strs_add_format(arena, lines, "%sand %zu more", indent, count - most);
}

Strs verdict_lines(Arena *arena, const Verdict *verdict) {
    Strs lines = {0};
    list_some(arena, verdict, verdict->differences, MATCH_NONE, &lines);
    for (MatchGrade match = MATCH_NONE - 1; match > MATCH_SAME_FILES; match--)
        list_some(arena, verdict, verdict->undecided, match, &lines);
    EACH(i, verdict->gaps) strs_add_format(arena, &lines, "cannot tell, since %s", verdict->gaps.items[i]);
    return lines;
}

bool verdict_fail(const Verdict *verdict, const char *name, Error *error) {
    if (verdict_kind(verdict) == VERDICT_CANNOT_TELL) {
        fail(error, ERR_UNSUPPORTED,
             "cannot tell whether the builds of %s with and without the speed-ups are the same", name);
        return error_hint(error, "compare their results, or build with CUWELD_PLAIN=1");
    }
    if (verdict->stale) {
        fail(error, ERR_PROGRAMS_DIFFER, "the builds of %s with and without cached steps differ", name);
        return error_hint(error, "run `cuweld cache clean`, and report this as a fault of cuweld");
    }
    fail(error, ERR_PROGRAMS_DIFFER, "the builds of %s with and without the speed-ups differ", name);
    return error_hint(error, "build with CUWELD_PLAIN=1, and report this as a fault of cuweld");
}
