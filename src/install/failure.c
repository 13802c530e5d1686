#include "install/failure.h"

#include "diagnose/explain/diagnose.h"
#include "host/journal.h"

enum { MOST_LINES = 8 };

#define OLDER_SETUPTOOLS "setuptools<70"

// Only well-known names: one that was guessed from an import could be anybody's package.
static const char *const UNSPOKEN_NEEDS[][2] = {
    {"No module named 'pkg_resources'", "setuptools<82"},
    {"No module named 'setuptools.", OLDER_SETUPTOOLS},
    {"from 'setuptools", OLDER_SETUPTOOLS}, // cannot import name
    {"No module named 'distutils.", OLDER_SETUPTOOLS},
    {"from 'pkg_resources'", OLDER_SETUPTOOLS},
    {"argument 'dry_run'", OLDER_SETUPTOOLS},
    {"attribute 'dry_run'", OLDER_SETUPTOOLS},
    {"Invalid dash-separated", OLDER_SETUPTOOLS},
    {"No module named 'wheel", "wheel"},
    {"No module named 'packaging'", "packaging"},
    {"No module named 'Cython'", "Cython"},
    {"No module named 'numpy'", "numpy"},
    {"No module named 'pybind11'", "pybind11"},
    {"No module named 'psutil'", "psutil"},
    {"No module named 'skbuild'", "scikit-build"},
    {"No such file or directory: 'cmake'", "cmake"},
    {"No such file or directory: 'ninja'", "ninja"},
};

const char *failure_requirement(const char *log, Strs tried) {
    for (size_t i = 0; i < COUNT_OF(UNSPOKEN_NEEDS); i++) {
        if (strs_contain(tried, UNSPOKEN_NEEDS[i][1])) continue;
        // Torch only warns that it has no numpy.
        for (const char *at = log; (at = strstr(at, UNSPOKEN_NEEDS[i][0])); at++) {
            const char *line = at;
            while (line > log && line[-1] != '\n') line--;
            const char *kind = strstr(line, "Error: ");
            if (kind && kind < at) return UNSPOKEN_NEEDS[i][1];
        }
    }
    return NULL;
}

bool failure_is_about_torch(const char *log) {
    if (!strstr(log, "ResolutionImpossible") && !strstr(log, "No solution found")) return false;
    return strstr(log, "(constraint) torch==") || strstr(log, " torch==") || strstr(log, " torch>");
}

static size_t indent_of(const char *line) { return strspn(line, " \t"); }

// That line, and those below it that are indented further.
static const char *excerpt(Arena *arena, Strs lines, size_t first) {
    Strs kept = {0};
    size_t indent = indent_of(lines.items[first]);
    for (size_t i = first;
         i < lines.count && kept.count < MOST_LINES && (i == first || indent_of(lines.items[i]) > indent);
         i++)
        strs_add(arena, &kept, lines.items[i] + indent);
    return strs_join(arena, kept, "\n");
}

static bool has_any(const char *line, const char *const *parts) {
    while (*parts && !strstr(line, *parts)) parts++;
    return *parts != NULL;
}

static bool is_exception(const char *line) {
    line += indent_of(line);
    size_t size = 0;
    while (is_word_char(line[size]) || line[size] == '.') size++;
    return (line[size] == ':' || !line[size]) && ((size > 5 && !strncmp(line + size - 5, "Error", 5)) ||
                                                  (size >= 9 && !strncmp(line + size - 9, "Exception", 9)));
}

// A tool's own error says more than the script's that follows it, and that more than the installer's.
static const char *first_real_error(Arena *arena, const char *text) {
    Strs lines = str_split(arena, text, "\r\n");
    EACH(i, lines) {
        if (has_any(lines.items[i], LIST(": error: ", ": fatal error", "): error",
                                         " fatal   : ", "; error   : ", "CMake Error",
                                         ": ERROR: ", "undefined reference", "cannot find -l")))
            return excerpt(arena, lines, i);
    }
    for (size_t i = lines.count; i--;) {
        if (is_exception(lines.items[i]) && !str_starts(lines.items[i], "pip._"))
            return excerpt(arena, lines, i);
    }
    EACH(i, lines) {
        const char *line = lines.items[i] + indent_of(lines.items[i]);
        if (str_starts_any(line, LIST("error", "ERROR", "fatal: ", "\xC3\x97 ")) &&
            !strstr(line, "subprocess-exited"))
            return excerpt(arena, lines, i);
    }
    return lines.count ? LAST(lines) : NULL;
}

// Build systems try things that may fail, and then keep the message to themselves.
static bool take_build_error(Arena *arena, const char *log, Facts journal, Error *error) {
    Strs entries = fact_all(arena, journal, "error");
    for (size_t i = entries.count; i--;) {
        Error entry = journal_error(arena, entries.items[i]);
        entry.output = entry.output ? first_real_error(arena, entry.output) : NULL;
        bool is_shown =
            strstr(log, entry.message) ||
            (entry.output && strstr(log, str_slice(arena, entry.output, strcspn(entry.output, "\n"))));
        if (!entry.code || !is_shown) continue;
        *error = entry;
        return true;
    }
    return false;
}

static void read_log(Arena *arena, const Machine *machine, const Installer *installer, const char *log,
                     Error *error) {
    if (strstr(log, "Error: No module named 'torch'")) {
        fail_without_torch(installer, error);
        return;
    }
    fail(error, ERR_INSTALLER_FAILED, "%s could not install it", installer_name(installer));
    error->output = first_real_error(arena, log);
    if (failure_is_about_torch(log)) {
        error_cause(error, "a package requires another release of torch than the one that is installed");
        error_hint(error, "to change torch, name that release among the targets; to keep it, add --no-deps");
        return;
    }
    Findings findings = diagnose_log(arena, machine, &(Needs){.python = installer->python}, bytes_of(log));
    if (!findings.count || findings.items[0].code == ERR_BUILD_ISOLATION) return;
    error->code = findings.items[0].code;
    error_cause(error, "%s", findings.items[0].cause);
    error_hint(error, "%s", findings.items[0].remedy);
}

void failure_explain(Arena *arena, const Machine *machine, const Installer *installer, const char *log,
                     Facts journal, Error *error) {
    if (!take_build_error(arena, log, journal, error)) read_log(arena, machine, installer, log, error);
    Strs suspicions = fact_all(arena, journal, "suspicion"),
         submodules = fact_all(arena, journal, "submodules");
    EACH(i, suspicions) strs_add_new(arena, &error->causes, suspicions.items[i]);
    if (!submodules.count) return;
    if (error->code == ERR_HEADER_NOT_FOUND || error->code == ERR_SOURCE_NOT_FOUND || !error->hint)
        error_hint(error, "%s", LAST(submodules));
    else
        error_cause(error, "%s", LAST(submodules));
}
