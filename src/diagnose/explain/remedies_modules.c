// Remedies for a compiled module that is missing, or lacks a part. The log does not hold the cause, so these
// list the likely ones, and name the module for a look at this machine.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "base/shell.h"
#include "os/files.h"

enum { LINES_OF_TRACEBACK = 8 };

bool is_named_like_extension(Arena *arena, const char *module) {
    Strs parts = str_split(arena, module, ".");
    EACH(i, parts) {
        const char *part = parts.items[i], *lower = str_lower(arena, part);
        if (str_equal(part, "_C") || str_starts(part, "_C_") || str_ends(part, "_C") ||
            strstr(part, "CUDA") ||
            (i && str_in(part, LIST("_ext", "_backend", "_cpp", "_kernels", "_native"))))
            return true;
        Strs words = str_split(arena, lower, "_");
        bool compound = words.count > 1 || *part == '_';
        if (words.count && compound && i + 1 == parts.count &&
            (str_in(LAST(words), LIST("cuda", "ext", "cpp", "gpu", "cpu", "kernel", "kernels", "backend",
                                      "plugin", "cython")) ||
             strs_contain(words, "cuda") || str_in(words.items[0], LIST("gpu", "cython"))))
            return true;
    }
    return false;
}

static const char *package_of(Arena *arena, const char *module) {
    return str_slice(arena, module, strcspn(module, "."));
}

static const char *package_holding(Arena *arena, const char *file) {
    const char *below = file ? strstr(file, "-packages/") : NULL;
    if (!below) return NULL;
    Strs parts = str_split(arena, below + strlen("-packages/"), "/");
    return parts.count ? package_of(arena, parts.items[parts.count > 1 && str_ends(parts.items[0], ".egg")])
                       : NULL;
}

const char *doctor_command_for(Case *c, const char *file) {
    const char *name = package_holding(c->arena, file);
    if (!name) name = c->finding.module;
    return name ? str_format(c->arena, "`cuweld doctor %s`", name) : "`cuweld doctor --all`";
}

// The file of the traceback's last frame before the match, outside torch and Python's own loaders; or NULL.
static const char *last_frame(Case *c) {
    Log near = log_around(c->arena, &c->log, &c->match, LINES_OF_TRACEBACK, 0);
    const char *file = NULL;
    for (Match frame = {0}; log_find(c->arena, &near, frame.end, ".py\", line", &frame);) {
        const char *each = log_word_before(c->arena, &near, frame.start + strlen(".py"));
        if (!strstr(each, "-packages/torch/") && !strstr(each, "/importlib/") && !strstr(each, "/ctypes/"))
            file = each;
    }
    return file;
}

// The package that a source file is part of: by its place in an environment, or by the folders on this disk.
static const char *package_of_frame(Case *c) {
    const char *file = last_frame(c), *name = package_holding(c->arena, file);
    if (name || !file || !path_is_absolute(file)) return name;
    for (const char *folder = path_parent(c->arena, file);
         strlen(folder) > 1 && os_is_file(path_join(c->arena, folder, "__init__.py"));
         folder = c->finding.folder) {
        name = path_name(folder);
        c->finding.folder = path_parent(c->arena, folder);
    }
    return name;
}

const char *module_being_imported(Case *c) {
    Log near = log_around(c->arena, &c->log, &c->match, 2, 0);
    Match match;
    const char *package = package_of_frame(c);
    if (log_find(c->arena, &near, 0, "from % import %", &match))
        return *match.captures[0] == '.' ? package : package_of(c->arena, match.captures[0]);
    bool plain = log_find(c->arena, &near, 0, "import % ", &match) && !strstr(match.line, "importing") &&
                 is_word_char(*match.captures[0]) && !strstr(match.line, "import_");
    return plain ? package_of(c->arena, match.captures[0]) : package;
}

// `file` is the package's __init__.py, if the log names it.
static bool list_causes(Case *c, const char *module, const char *file) {
    Arena *arena = c->arena;
    bool in_package = strchr(module, '.'), installed = file && strstr(file, "-packages/");
    const char *causes[] = {
        installed ? "the package was installed without it: its build failed or was skipped, or it is a "
                    "release without compiled code"
                  : "it was not built: the project's setup.py has not been run in this environment, or its "
                    "build failed",
        in_package && !installed
            ? "a source folder hides the installed package, since Python looks in the current "
              "folder and the script's first"
            : NULL,
        "it was built for another Python version or environment"};
    Buf text = {.arena = arena};
    buf_format(&text, "the compiled module %s is missing; the likely causes are, in order:", module);
    for (size_t i = 0, number = 1; i < COUNT_OF(causes); i++)
        if (causes[i]) buf_format(&text, "\n%zu. %s", number++, causes[i]);
    c->finding.cause = buf_str(&text);
    c->finding.module = module;
    return case_remedy(
        c, "`cuweld doctor %s`, run in the same folder and environment, says which; %s", module,
        installed ? "`cuweld install` builds the package from its source"
                  : "`cuweld install -e .`, in the folder of the setup.py that builds it, mends them all");
}

// Notes where Python found the module's package, from the path of a file in it.
static void note_folder(Case *c, const char *module, const char *file) {
    const char *inside = str_format(c->arena, "/%s/", package_of(c->arena, module)), *last = NULL;
    for (const char *at = file; at && (at = strstr(at, inside)); at++) last = at;
    if (last) c->finding.folder = str_slice(c->arena, file, (size_t)(last - file));
}

bool remedy_missing_member(Case *c) {
    const char *name = c->match.captures[0], *package = c->match.captures[1];
    Log line = log_around(c->arena, &c->log, &c->match, 0, 0),
        near = log_around(c->arena, &c->log, &c->match, 2, 0);
    Match match;
    if (!*package && log_find(c->arena, &near, 0, "from % import", &match) && *match.captures[0] != '.')
        package = match.captures[0];
    const char *module = *package ? str_format(c->arena, "%s.%s", package, name) : name;
    if (is_named_like_extension(c->arena, package) && !str_starts(package, "torch.")) {
        c->finding.module = package;
        case_cause(c,
                   "%s has no %s: it is an empty folder or a stub since it was not built, or a build of "
                   "another version",
                   package, name);
        return case_remedy(c, "`cuweld doctor %s` says which; build the project again with `cuweld install`",
                           package);
    }
    if (!is_named_like_extension(c->arena, str_format(c->arena, "package.%s", name))) return false;
    const char *file = log_find(c->arena, &line, 0, "__init__.py", &match)
                           ? log_word_before(c->arena, &line, match.end)
                           : last_frame(c);
    note_folder(c, module, file);
    return list_causes(c, module, file);
}

bool remedy_missing_extension(Case *c) {
    const char *module = c->match.captures[0], *file = last_frame(c);
    if (!is_named_like_extension(c->arena, module)) return false;
    note_folder(c, module, file);
    return list_causes(c, module, strchr(module, '.') ? file : NULL);
}

// The name does not say whether the module is compiled, so every cause is named.
bool remedy_missing_module(Case *c) {
    const char *module = c->match.captures[0];
    if (!is_word_char(*module)) return false;
    note_folder(c, module, last_frame(c));
    c->finding.module = module;
    case_cause(c, "Python does not find %s; the likely causes are, in order:\n%s", module,
               strchr(module, '.')
                   ? "1. it is a compiled part that was not built, or a source folder hides the installed "
                     "package that has it\n"
                     "2. the installed version of the package has no such module\n"
                     "3. its folder is a git submodule that is empty\n"
                     "4. it was built for another Python version"
                   : "1. it is not installed in this environment; if it is a compiled part of the project, "
                     "it has not been built\n"
                     "2. it was built for another Python version, or its folder is not on sys.path\n"
                     "3. its sources are in a git submodule that is empty");
    return case_remedy(
        c,
        "`cuweld doctor %s`, run in the same folder and environment, says which; build a part of the "
        "project with `cuweld install FOLDER`, for the folder of its setup.py",
        module);
}

bool remedy_package_without_extension(Case *c) {
    if (!c->finding.module) c->finding.module = package_of_frame(c);
    c->finding.cause =
        "a package could not import its compiled part, and hid why; the likely causes are, in "
        "order:\n"
        "1. it was not built, as when setup.py finds no CUDA_HOME or GPU, or lacks an option, and skips it\n"
        "2. it was built for another torch, CUDA or Python\n"
        "3. a source folder hides the installed package";
    return case_remedy(
        c,
        "`cuweld doctor %s` says which; install a build that fits, or build the package from its source "
        "with `cuweld install` and any variable that its README names for that",
        c->finding.module ? c->finding.module : "PACKAGE");
}

// Many packages catch the import's error and say in words of their own that something compiled is missing.
bool remedy_own_complaint(Case *c) {
    const char *first = log_first_error(c->arena, &c->log), *said = c->match.line;
    if (first && !remedy_first_error(c) &&
        !str_starts_any(first, LIST("ImportError", "ModuleNotFoundError", "NameError")))
        return false;
    for (const char *file; (file = strstr(said, ".py"));) said = file + 1; // a path's words do not count
    Log line = log_read(c->arena, bytes_of(str_lower(c->arena, said)));
    bool compiled = log_has(c->arena, &line,
                            "extension\nkernels\ncuda kernel\ncuda op\ncustom op\nc++ op\ncuda module\n"
                            "compiled \n_ext\n_cuda\ncuda version of");
    if (!compiled && !(*c->match.captures[0] && str_starts(line.text, "import"))) return false;
    if (!log_has(c->arena, &line, "failed to build\nfailed to compile"))
        return remedy_package_without_extension(c);
    // pip says the same of a package, whose name may have such a word in it.
    if (!strstr(line.text, " kernel") && !strstr(line.text, " extension")) return false;
    c->finding.code = ERR_COMPILE_FAILED;
    c->finding.cause =
        "a package builds its compiled part when it is used, and hid why that failed; the likely causes are, "
        "in order:\n"
        "1. nvcc, the host compiler or ninja is missing, or they do not fit each other or torch\n"
        "2. an earlier build left stale files in ~/.cache/torch_extensions";
    return case_remedy(c, "`cuweld doctor` checks the first; run the program through `cuweld run`, which "
                          "chooses tools that fit and has a cache of its own");
}

// Whether the traceback's last lines take that member from a compiled module.
static bool is_member_of_extension(Case *c, const char *member) {
    Log near = log_around(c->arena, &c->log, &c->match, 3, 0);
    Match use;
    if (!log_find(c->arena, &near, 0, str_format(c->arena, ".%s", member), &use)) return false;
    const char *word = log_word_before(c->arena, &near, use.start), *dot = strrchr(word, '.');
    return is_named_like_extension(c->arena, str_format(c->arena, "package.%s", dot ? dot + 1 : word));
}

// A package that hides a failed import leaves the module's name undefined, or None.
bool remedy_undefined_module(Case *c) {
    const char *name = c->match.captures[0], *member = c->match.captures[1];
    if (*member && is_named_like_extension(c->arena, name) && !str_starts(name, "torch.")) {
        c->finding.module = name;
        case_cause(c,
                   "%s has no %s; the likely causes are, in order:\n"
                   "1. it is a build of another version or copy of the project, or a stale one\n"
                   "2. its build failed or was skipped, and Python found only its source folder\n"
                   "3. it was built without CUDA",
                   name, member);
        return case_remedy(
            c,
            "`cuweld doctor %s` shows what Python finds; uninstall it, and build this copy with "
            "`cuweld install`, without its old build folder",
            name);
    }
    if (*member)
        return str_in(member, LIST("_C", "_ext")) &&
               list_causes(c, str_format(c->arena, "%s.%s", name, member), NULL);
    bool compiled = case_has_near(c, 0, 0, "NoneType")
                        ? is_member_of_extension(c, name) || str_ends(name, "_fwd") ||
                              str_ends(name, "_bwd") || strstr(name, "_cuda")
                        : is_named_like_extension(c->arena, str_format(c->arena, "package.%s", name)) ||
                              str_ends(name, "_ops");
    return compiled && remedy_package_without_extension(c);
}

static bool look_at_jit_folder(Case *c, const char *file) {
    Arena *arena = c->arena;
    const char *folder = path_parent(arena, file), *quoted = shell_quote(arena, folder);
    if (c->facts.elsewhere || !os_is_file(path_join(arena, folder, "build.ninja"))) return false;
    if (os_is_file(file)) {
        case_cause(c, "%s exists now, so another process was still building it then", file);
        return case_remedy(c, "run the program again");
    }
    bool locked = os_is_file(path_join(arena, folder, "lock"));
    case_cause(c, "an earlier build in %s %s, and left no %s", folder,
               locked ? "was killed or is still running" : "failed", path_name(file));
    if (locked)
        return case_remedy(c, "if no other process is building it, delete %s and run the program again",
                           quoted);
    return case_remedy(c, "`ninja -C %s 2>&1 | cuweld explain -` gives that build's first error", quoted);
}

// torch builds an extension once in a process, and after a failure imports the missing file all the same.
bool remedy_jit_module(Case *c) {
    const char *file = log_word_before(c->arena, &c->log, c->match.start + strlen(".so"));
    bool named = strstr(file, "torch_extensions/") && str_ends(file, ".so");
    bool of_builder = case_has_near(c, 14, 0, "in _import_module_from_library");
    if (!named && !(of_builder && !str_starts(path_name(file), "lib"))) {
        if (!str_ends(c->match.captures[0], "_plugin")) return false;
        // Such code calls torch's load, and then imports the result by name.
        if (case_has(c, "import_module(module_name)") && !case_has(c, "Error building extension")) {
            case_cause(
                c,
                "%s was built, but newer torch no longer adds what it loads to sys.modules, where this code "
                "looks for it",
                c->match.captures[0]);
            return case_remedy(
                c, "use the module that torch.utils.cpp_extension.load returns, in place of "
                   "importlib.import_module; if that fails too, its build did, and the first error says why");
        }
    }
    c->finding.code = ERR_NOT_BUILT;
    if (named && look_at_jit_folder(c, file)) return true;
    c->finding.cause =
        "torch's builder imported a module that is not there, because an earlier build of it failed, in "
        "this process or in another that shares the folder";
    return case_remedy(
        c, "delete %s, run the program in one new process, and give its first error to `cuweld explain`",
        named ? path_parent(c->arena, file) : "its folder in ~/.cache/torch_extensions");
}

bool remedy_without_cuda(Case *c) {
    if (strstr(c->match.line, "aten::") || strstr(c->match.line, "quantized::")) return false;
    c->finding.module = *c->match.captures[0] ? c->match.captures[0] : package_of_frame(c);
    c->finding.cause =
        "the package was built without its CUDA part: it is a build for the CPU, or its setup.py saw no GPU "
        "or no toolkit";
    return case_remedy(
        c, "install its build for torch's CUDA; or check that `nvcc --version` works and that " SHOW_TORCH
           " names a CUDA, and build it from its source with `cuweld install`, without its old build "
           "folder and with --arch where there is no GPU");
}

bool remedy_missing_op(Case *c) {
    const char *space = c->match.captures[0];
    if (str_in(space, LIST("aten", "prim", "quantized"))) return false;
    c->finding.module = *space && *space != '_' ? space : package_of_frame(c);
    c->finding.cause =
        "the library that registers the package's torch ops did not load; the likely causes are, in order:\n"
        "1. it was built for another version or CUDA of torch\n"
        "2. it was not built, or a source folder hides the installed package\n"
        "3. it is an older build, or one for the CPU, that lacks this op";
    return case_remedy(
        c, "%s says which; install the package's release for the versions that " SHOW_TORCH " prints",
        doctor_command_for(c, NULL));
}

bool remedy_built_for(Case *c) {
    const char *built = c->match.captures[0], *installed = c->match.captures[1];
    if (str_equal(built, installed)) {
        c->finding.cause =
            "the package's compiled part does not load, although it was built for the installed torch";
        return case_remedy(c, "`cuweld doctor --all` says why; it may be for another Python");
    }
    case_cause(c, "the package was built for torch %s, and the installed one is %s%s", built, installed,
               strstr(installed, "+cpu") ? ", which has no CUDA" : "");
    return case_remedy(
        c, "install torch %s, from pytorch.org's index for that CUDA%s", built,
        strstr(installed, "+cpu") ? "" : "; or install the package's release for the installed torch");
}
