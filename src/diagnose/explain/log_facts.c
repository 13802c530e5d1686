#include "diagnose/explain/log_facts.h"

#include "base/path.h"
#include "os/files.h"

enum { MOST_PATHS = 200 };

// The first capture that reads as a version in that range of major numbers.
static Version version_after(Arena *arena, const Log *log, const char *patterns, int lowest, int highest) {
    Strs list = str_split(arena, patterns, "\n");
    EACH(i, list) {
        for (Match match = {0}; log_find(arena, log, match.start + !!match.end, list.items[i], &match);) {
            Version version;
            if (version_read(match.captures[0], &version) && version.major >= lowest &&
                version.major <= highest)
                return version;
        }
    }
    return (Version){0};
}

static Version python_version(Arena *arena, const Log *log) {
    int minor =
        version_after(arena, log, "python3.%\nPython3%\ncpython-3%\nPython 3.%\n/py3%_c", 4, 30).major;
    return (Version){minor ? 3 : 0, minor, 0};
}

// The folder whose absence would show that the path is another machine's, or NULL.
static const char *telling_folder(Arena *arena, const char *path) {
    if (strstr(path, "/pip-") || strstr(path, "/uv/") || strstr(path, "nvcc")) return NULL;
    const char *packages = strstr(path, "-packages/");
    if (packages) return str_slice(arena, path, (size_t)(packages - path) + strlen("-packages"));
    if (path[1] == ':') return path_parent(arena, path);
    Strs parts = str_split(arena, path, "/");
    if (parts.count > 3 && str_starts(path, "/usr/local/cuda-"))
        return str_format(arena, "/usr/local/%s", parts.items[2]);
    if (parts.count < 3 ||
        str_in(parts.items[0], LIST("usr", "tmp", "lib", "lib64", "bin", "etc", "var", "dev")))
        return NULL;
    return str_format(arena, "/%s/%s", parts.items[0], parts.items[1]);
}

static bool has_drive(const char *word) {
    return is_word_char(word[0]) && !is_digit(word[0]) && word[1] == ':' &&
           (word[2] == '/' || word[2] == '\\');
}

// A Python environment is the best witness, since folders such as /root/.cache are on many machines.
static void weigh_paths(Arena *arena, const Log *log, LogFacts *facts) {
    Strs words = str_split(arena, log->text, " \t\r\n\"'`(),;<>[]="), seen = {0};
    bool here[2] = {0}, missing[2] = {0}; // any folder; an environment
    EACH(i, words) {
        const char *word = words.items[i] + (str_starts_any(words.items[i], LIST("-I", "-L")) ? 2 : 0);
        facts->windows |= has_drive(word);
        if (seen.count == MOST_PATHS || (*word != '/' && !has_drive(word))) continue;
        const char *folder = telling_folder(arena, str_replace(arena, word, "\\", "/"));
        if (!folder || strs_contain(seen, folder)) continue;
        strs_add(arena, &seen, folder);
        (os_is_folder(folder) ? here : missing)[str_ends(folder, "-packages")] = true;
    }
    facts->elsewhere = !here[1] && (missing[1] || (missing[0] && !here[0]));
}

static bool turns_isolation_off(Arena *arena, const Log *log) {
    for (Match match = {0}; log_find(arena, log, match.end, "install~--no-build-isolation", &match);)
        if (!strstr(match.line, "re-run") && !strstr(match.line, "hint")) return true;
    return false;
}

LogFacts log_facts(Arena *arena, const Log *log) {
    LogFacts facts = {
        .python = python_version(arena, log),
        .torch = version_after(arena, log,
                               "torch.__version__ = %\nPyTorch version: %\nPyTorch: %\nPyTorch~(you have %\n"
                               "torch==%\ntorch version: %\nTorch version: %",
                               1, 9),
        .cuda = version_after(arena, log,
                              "detected CUDA version (%\ncompilation tools, release %\n"
                              "CUDA compiler identification is NVIDIA %\nCUDA/v%\ncuda/v%\n/cuda-%\n"
                              "/cuda/%\nCUDA/%\nrequired version by CUDA %",
                              7, 30),
        .gcc = version_after(arena, log,
                             "include/c++/%\ncompiler identification is GNU %\ngcc version %\n"
                             "gcc/x86_64-linux-gnu/%\nconda-linux-gnu/%",
                             4, 30),
        .msvc = version_after(arena, log, "MSVC/14.%\nidentification is MSVC 19.%", 10, 99).major,
        .isolated = log_has(arena, log,
                            "pip-build-env\nGetting requirements to build\nuv/builds-v\n"
                            "cache/builds-v\nInstalling build dependencies"),
        .isolation_off = turns_isolation_off(arena, log),
        .windows = log_has(arena, log, "cl.exe\nWinError\nerror LNK\nwin_amd64\nwin-amd64\nDLL load"),
    };
    facts.cpu_torch = log_has(arena, log,
                              "torch.__version__~+cpu\nyou have~+cpu\ntorch==%+cpu\n"
                              "orch version~+cpu\nPyTorch:~+cpu");
    weigh_paths(arena, log, &facts);
    facts.elsewhere |= facts.windows && !ON_WINDOWS;
    return facts;
}

Strs log_facts_versions(Arena *arena, const LogFacts *facts) {
    Strs versions = {0};
    if (facts->python.major)
        strs_add_format(arena, &versions, "Python=%s", release_text(arena, facts->python));
    if (facts->torch.major)
        strs_add_format(arena, &versions, "torch=%s%s", version_text(arena, facts->torch),
                        facts->cpu_torch ? "+cpu" : "");
    if (facts->cuda.major) strs_add_format(arena, &versions, "CUDA=%s", release_text(arena, facts->cuda));
    if (facts->gcc.major) strs_add_format(arena, &versions, "gcc=%d", facts->gcc.major);
    if (facts->msvc) strs_add_format(arena, &versions, "MSVC=14.%d", facts->msvc);
    return versions;
}
