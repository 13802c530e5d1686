// Remedies for the environment in which pip or uv runs a project's setup.py.
#include "diagnose/explain/symptoms.h"

// setuptools 80 runs pip for `setup.py develop`, and that second pip isolates the build again.
static bool isolated_by_develop(Case *c) {
    return c->facts.isolated && case_has(c, "running develop\ncommand/develop.py") &&
           case_has(c, "--use-pep517");
}

static bool remedy_isolation(Case *c, const char *first) {
    c->finding.code = ERR_BUILD_ISOLATION;
    if (isolated_by_develop(c)) {
        case_cause(
            c, "%s\nsetuptools 80 turns `setup.py develop` into such a build, whatever options pip was given",
            c->finding.cause);
        return case_remedy(c,
                           "run `cuweld install -e .`; or run `pip install \"setuptools<80\"` and try again");
    }
    if (c->facts.isolation_off)
        return case_remedy(
            c, "the option --no-build-isolation did not reach this build, so use `cuweld install`, which "
               "builds against the installed torch");
    return case_remedy(
        c, "%suse `cuweld install` in place of `pip install`, or give pip --no-build-isolation", first);
}

bool remedy_isolated_torch(Case *c) {
    if (!case_has(c, "pip-build-env~/torch/\nbuilds-v~/torch/")) return false;
    case_cause(
        c, "the build ran in a fresh environment, and fetched a torch for it%s in place of the installed one",
        c->finding.code == ERR_TORCH_CUDA_MISMATCH && *c->match.captures[1]
            ? str_format(c->arena, " (for CUDA %s; nvcc is %s)", c->match.captures[1], c->match.captures[0])
        : c->facts.cpu_torch || c->facts.windows ? " without CUDA"
                                                 : "");
    return remedy_isolation(c, "");
}

static bool is_in_build(Case *c) {
    return c->facts.isolated || case_has(c, "setup.py\", line\negg_info\nbuild_meta.py\nPreparing metadata\n"
                                            "metadata-generation-failed");
}

bool remedy_build_requirement(Case *c) {
    const char *name = c->match.captures[0];
    bool torch = str_equal(name, "torch");
    if (!torch && (!is_in_build(c) || !str_in(name, LIST("numpy", "packaging", "wheel", "setuptools",
                                                         "Cython", "psutil", "pybind11", "ninja", "skbuild",
                                                         "cmake", "setuptools_scm", "pip", "tensorflow"))))
        return false;
    if (c->facts.isolated) {
        case_cause(
            c, "setup.py imports %s, and pip builds in a fresh environment that cannot see the installed one",
            name);
        return remedy_isolation(c, str_format(c->arena, "install %s first, then ", name));
    }
    c->finding.code = ERR_PACKAGE_NOT_FOUND;
    const char *package = str_equal(name, "skbuild") ? "scikit-build" : name;
    if (!is_in_build(c) && !c->facts.isolation_off) {
        case_cause(c, "this interpreter cannot see torch");
        return case_remedy(
            c, "install it with `python -m pip`; if it is installed and this came from pip, use "
               "`cuweld install` or add --no-build-isolation, since pip builds in a fresh environment");
    }
    case_cause(c, "setup.py imports %s, which is not installed yet for the Python that runs it", name);
    return case_remedy(c,
                       "run `python -m pip install %s` first, as a command of its own, and use the same "
                       "`python -m pip` for the project",
                       package);
}

// The symptom's remedy is the first release of setuptools that fails.
bool remedy_setuptools(Case *c) {
    const char *release = c->finding.remedy;
    if (!c->facts.isolated)
        return case_remedy(c, "run `pip install \"setuptools<%s\"`%s", release,
                           is_in_build(c) && !c->facts.isolation_off
                               ? ", and build with --no-build-isolation, so that pip uses it"
                               : "");
    return case_remedy(
        c,
        "run `pip install \"setuptools<%s\"` and build with --no-build-isolation, since pip otherwise "
        "fetches the newest%s",
        release, str_equal(release, "82") ? "; or use `cuweld install`, which brings an older one" : "");
}

bool remedy_no_distribution(Case *c) {
    const char *wanted = c->match.captures[0];
    Match listed;
    if (!strchr(wanted, '+') && log_find(c->arena, &c->log, 0, "(from versions: %", &listed) &&
        is_digit(*listed.captures[0])) {
        case_cause(
            c,
            "the index has %s, but not the version that is asked for, or has no wheel of it for this Python "
            "and system",
            wanted);
        return case_remedy(
            c, "use a Python of that version's time, or change the requirement to a version in the list");
    }
    if (strchr(wanted, '+')) {
        case_cause(c,
                   "PyPI has no versions with a +, such as %s; they are on the project's own index, for some "
                   "Pythons only",
                   wanted);
        return case_remedy(
            c, "give pip that index with --index-url or -f, and use a Python that it has wheels for");
    }
    case_cause(c,
               "the index has no %s for this Python and system; the likely causes are, in order:\n"
               "1. that release has no wheel for this version of Python or this platform\n"
               "2. it is not on PyPI at all, and is built from a repository or from a folder of the project",
               wanted);
    return case_remedy(c, "its page on the index shows which; use a Python that it has wheels for, or give "
                          "`cuweld install` its folder or git URL");
}

bool remedy_long_path(Case *c) {
    enum { WINDOWS_LIMIT = 260 };
    return c->facts.windows &&
           strlen(str_replace(c->arena, c->match.captures[0], "\\\\", "\\")) >= WINDOWS_LIMIT - 10;
}

bool remedy_last_line(Case *c) { return !*str_trim(c->arena, c->log.text + c->match.end); }

bool remedy_first_error(Case *c) {
    const char *first = log_first_error(c->arena, &c->log);
    return first &&
           strstr(first, str_slice(c->arena, c->log.text + c->match.start, c->match.end - c->match.start));
}

bool remedy_no_error(Case *c) { return !log_first_error(c->arena, &c->log); }

bool remedy_bare_failure(Case *c) {
    if (!remedy_no_error(c)) return false;
    case_cause(
        c,
        "the log says that a build failed, but lacks the compiler's own error; the usual causes "
        "are, in order:\n"
        "1. a tool is missing, CUDA_HOME is wrong, or the toolkit does not fit torch or the host compiler%s\n"
        "2. the code was written for an older torch or CUDA\n"
        "3. a header or library is missing, or memory ran out",
        case_has(c, "command \"/usr/bin/nvcc")
            ? "; /usr/bin/nvcc is the distribution's, and often not the one that was meant"
            : "");
    return case_remedy(
        c, "`cuweld doctor` checks the first, and `cuweld install` mends the second and shows the real "
           "error; or "
           "explain the whole output of `pip install -v`. Do not change `ninja -v` to `ninja --version`, "
           "which only skips the compiler");
}
