#include "configure/tensorflow_checkout.h"

#include "base/path.h"
#include "host/probe.h"
#include "os/files.h"

// From the tested configurations in TensorFlow's guide to building from source. A row holds up to the next.
// The guide names one CUDA and one cuDNN for a release; the ranges of major versions are wider estimates.
static const TestedVersions releases[] = {
    {0, {8, 0, 0}, 7, 8, 6, 6},       {104, {8, 0, 0}, 8, 9, 7, 6},     {105, {9, 0, 0}, 8, 9, 7, 6},
    {111, {9, 0, 0}, 9, 10, 7, 6},    {113, {10, 0, 0}, 9, 10, 7, 7},   {201, {10, 1, 0}, 10, 10, 7, 7},
    {202, {10, 1, 0}, 10, 10, 7, 8},  {203, {10, 1, 0}, 10, 11, 8, 8},  {204, {11, 0, 0}, 10, 11, 8, 8},
    {205, {11, 2, 0}, 11, 11, 8, 9},  {208, {11, 2, 0}, 11, 11, 8, 10}, {212, {11, 8, 0}, 11, 12, 8, 11},
    {215, {12, 2, 0}, 11, 12, 8, 11}, {216, {12, 3, 0}, 11, 12, 8, 12}, {218, {12, 5, 0}, 12, 12, 0, 12},
    {220, {12, 5, 0}, 12, 12, 0, 0},
};

static const char *text_of(Arena *arena, const char *root, const char *name) {
    return file_text(arena, path_join(arena, root, name));
}

static Version stated_version(Arena *arena, const char *root) {
    const char *header = text_of(arena, root, "tensorflow/core/public/version.h");
    Version version = {defined_number(header, "TF_MAJOR_VERSION"), defined_number(header, "TF_MINOR_VERSION"),
                       0};
    if (version.major >= 0 && version.minor >= 0) return version;
    const char *text =
        line_after(arena, text_of(arena, root, "tensorflow/tf_version.bzl"), "TF_VERSION = \"");
    if (!text) text = line_after(arena, text_of(arena, root, "tensorflow/tensorflow.bzl"), "\nVERSION = \"");
    return version_of(text);
}

static bool is_readable(const Checkout *checkout) { return strstr(checkout->script, "TF_NEED_CUDA"); }

// The last release whose script looks like this one.
static Version guessed_version(const Checkout *checkout) {
    static const struct {
        const char *mark;
        Version version;
    } marks[] = {{"HERMETIC_CUDA", {2, 20, 0}},
                 {"TF_NEED_CLANG", {2, 17, 0}},
                 {"TF_NEED_AWS", {1, 12, 0}},
                 {"TF_NEED_JEMALLOC", {1, 9, 0}},
                 {"set_mpi_home", {1, 15, 0}}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(checkout->script, marks[i].mark)) return marks[i].version;
    return (Version){2, 12, 0};
}

static Era era_of(const Checkout *checkout, bool in_python) {
    int release = checkout_release(checkout);
    if (!is_readable(checkout))
        return release >= 218   ? ERA_HERMETIC
               : release >= 114 ? ERA_SEARCH
               : release >= 103 ? ERA_PATHS
                                : ERA_SHELL;
    if (strstr(checkout->script, "HERMETIC_CUDA")) return ERA_HERMETIC;
    return strstr(checkout->script, "TF_CUDA_PATHS") ? ERA_SEARCH : in_python ? ERA_PATHS : ERA_SHELL;
}

static void set_limits(Arena *arena, Checkout *checkout) {
    size_t row = COUNT_OF(releases) - 1;
    while (releases[row].since > checkout_release(checkout)) row--;
    checkout->tested = releases[row];
    // A release that is newer than the table names its toolkits itself.
    const char *marker = "HERMETIC_CUDA_VERSION=",
               *own = checkout_default(arena, checkout, "HERMETIC_CUDA_VERSION");
    if (version_of(own).major) checkout->tested.cuda = version_of(own);
    for (const char *at = checkout->bazelrc; (at = strstr(at, marker));) {
        at += strlen(marker);
        int major = leading_number(at + (*at == '"'), NULL);
        if (major > checkout->tested.newest_cuda) checkout->tested.newest_cuda = major;
    }
}

static bool read_checkout(Arena *arena, const char *root, Checkout *checkout) {
    bool in_python = os_is_file(path_join(arena, root, "configure.py"));
    *checkout = (Checkout){.root = root,
                           .version = stated_version(arena, root),
                           .script = text_of(arena, root, in_python ? "configure.py" : "configure"),
                           .bazelrc = str_format(arena, "%s\n%s", text_of(arena, root, ".bazelrc"),
                                                 text_of(arena, root, "tools/bazel.rc"))};
    bool stated = checkout->version.major || checkout->version.minor;
    if (!stated && !is_readable(checkout)) return false;
    if (!stated) checkout->version = guessed_version(checkout);
    checkout->title = str_format(arena, stated ? "TensorFlow %s" : "TensorFlow (about %s)",
                                 release_text(arena, checkout->version));
    checkout->era = era_of(checkout, in_python);
    set_limits(arena, checkout);
    return true;
}

bool checkout_find(Arena *arena, const Machine *machine, Checkout *checkout, Error *error) {
    for (const char *folder = machine->cwd; !read_checkout(arena, folder, checkout);
         folder = path_parent(arena, folder)) {
        if (strlen(folder) > 1) continue;
        fail(error, ERR_SOURCE_NOT_FOUND, "%s is not in a checkout of TensorFlow", machine->cwd);
        return error_hint(error,
                          "run it in the folder that holds TensorFlow's configure.py; a custom op needs only "
                          "cuweld.tensorflow.load_op");
    }
    return true;
}

bool checkout_asks(const Checkout *checkout, const char *variable, int first, int last) {
    if (!is_readable(checkout))
        return checkout_release(checkout) >= first && (!last || checkout_release(checkout) <= last);
    for (const char *at = checkout->script; (at = strstr(at, variable));) {
        const char *example = "e.g. \"";
        bool in_docstring =
            (size_t)(at - checkout->script) >= strlen(example) && str_starts(at - strlen(example), example);
        at += strlen(variable);
        // Scripts still switch off, for Windows, what they no longer ask about.
        if (!in_docstring && !is_word_char(*at) && !str_starts(at, "'] = ")) return true;
    }
    return false;
}

bool checkout_has_config(Arena *arena, const Checkout *checkout, const char *name) {
    if (!name) return false;
    for (const char *const *command = LIST("build", "common"); *command; command++)
        if (strstr(checkout->bazelrc, str_format(arena, "%s:%s ", *command, name))) return true;
    // The script lists them as it ends, and early ones wrote them too.
    return strstr(checkout->script, str_format(arena, "config_info_line('%s'", name)) ||
           strstr(checkout->script, str_format(arena, "build:%s ", name));
}

const char *checkout_default(Arena *arena, const Checkout *checkout, const char *variable) {
    Strs words =
        str_split(arena, line_after(arena, checkout->bazelrc, str_format(arena, "%s=", variable)), "\"' ");
    return words.count ? words.items[0] : NULL;
}
