#include "flags/effects.h"

#include "base/env.h"
#include "base/map.h"
#include "base/path.h"
#include "base/shell.h"
#include "os/files.h"
#include "source/lookups.h"
#include "source/user_text.h"

enum { MAX_NESTING = 8 };

// They write files beside the object, print what the user wants to see each time, or ask the GPU.
static const char *const uncached_prefixes[] = {"-save-temps",
                                                "--save-temps",
                                                "-keep",
                                                "--keep",
                                                "-gsplit-dwarf",
                                                "--coverage",
                                                "-coverage",
                                                "-ftest-coverage",
                                                "-fprofile",
                                                "-fauto-profile",
                                                "-fbranch-probabilities",
                                                "-fdump-",
                                                "-fstack-usage",
                                                "-ftime-",
                                                "-time",
                                                "--time",
                                                "-fcallgraph-info",
                                                "-fopt-info",
                                                "-fmodule",
                                                "-arch=native",
                                                "--gpu-architecture=native",
                                                "-Map",
                                                "--Map",
                                                "-fdevice-time-trace",
                                                "--fdevice-time-trace",
                                                "-fsave-optimization-record",
                                                "-iwithprefix",
                                                "--include-with-prefix",
                                                "-aux-info",
                                                "-wrapper",
                                                "-fdiagnostics-format=sarif-file",
                                                "-fdiagnostics-format=json-file",
                                                "-fdiagnostics-add-output",
                                                "-fdiagnostics-set-output",
                                                "--serialize-diagnostics",
                                                "-fsymbol-partition",
                                                "-fcompare-debug",
                                                "--dependency-file",
                                                "--out-implib",
                                                "--print-map",
                                                "--cref",
                                                "--reproduce",
                                                "--why-extract",
                                                "--print-archive-stats",
                                                "--print-symbol-counts",
                                                "-MF",
                                                "-MJ",
                                                "--dependency-output",
                                                "-gen-opt-lto",
                                                "--gen-opt-lto",
                                                NULL};
static const char *const uncached_words[] = {"native", "-v", "--verbose", "-H", "-###", "-MMD", NULL};

// Their values name no file, even if one is called so, as the last build's output is.
static const char *const naming_options[] = {"-soname",
                                             "--soname",
                                             "-h",
                                             "-e",
                                             "--entry",
                                             "-u",
                                             "--undefined",
                                             "--wrap",
                                             "-wrap",
                                             "-init",
                                             "-fini",
                                             "--require-defined",
                                             "--export-dynamic-symbol",
                                             "-z",
                                             "-x",
                                             "--x",
                                             "-cudart",
                                             "--cudart",
                                             NULL};

// An assembler's other flags may write listings or read files.
static const char *const plain_assembler_prefixes[] = {"-m",
                                                       "--32",
                                                       "--64",
                                                       "--noexecstack",
                                                       "--execstack",
                                                       "--compress-debug-sections",
                                                       "--nocompress-debug-sections",
                                                       "--gdwarf",
                                                       "-gdwarf",
                                                       "--gsframe",
                                                       "--generate-missing-build-notes",
                                                       "--fatal-warnings",
                                                       "--no-warn",
                                                       "-W",
                                                       "-O",
                                                       "-I",
                                                       "--defsym",
                                                       NULL};

// They change what the preprocessor prints, or how its output would be read.
static const char *const stock_only_prefixes[] = {"-finput-charset",
                                                  "-fdirectives-only",
                                                  "-traditional",
                                                  "-include-pch",
                                                  "-fpch-",
                                                  "-fplugin",
                                                  "-fkeep-inline-functions",
                                                  "-fkeep-static-",
                                                  "-femit-all-decls",
                                                  "-fno-eliminate-unused-debug-types",
                                                  "-Wunused-macros",
                                                  "-Wsystem-headers",
                                                  "-g3",
                                                  "-ggdb3",
                                                  "-fvisibility-ms-compat",
                                                  NULL};
static const char *const stock_only_words[] = {"-P", "-C", "-CC", "-dD", "-dM", "-dI", "-dN", "-dU", NULL};

typedef struct {
    Arena *arena;
    const char *cwd;
    FlagEffects effects;
    Strs words;
    Map noted;
} Reader;

static const char *note_path(Reader *reader, Strs *list, const char *path) {
    reader->effects.uses_cwd |= !path_is_absolute(path);
    path = path_absolute(reader->arena, reader->cwd, path);
    if (map_add(reader->arena, &reader->noted, str_format(reader->arena, "%p%s", (void *)list, path)))
        strs_add(reader->arena, list, path);
    return path;
}

// The value of `-o VALUE`, `-o=VALUE` or, for `joined` options, `-oVALUE`.
static const char *option_value(Strs words, size_t *at, const char *const *names, bool joined) {
    for (; *names; names++) {
        const char *rest = str_after(words.items[*at], *names);
        if (rest && !*rest && *at + 1 < words.count) return words.items[++*at];
        if (rest && *rest == '=') return rest + 1;
        if (rest && *rest && joined) return rest;
    }
    return NULL;
}

static void flatten(Reader *reader, Strs words, bool is_nvcc, int depth);

static void flatten_text(Reader *reader, const char *text, bool is_nvcc, int depth) {
    Strs words = {0};
    if (!shell_split(reader->arena, text, &words) || depth > MAX_NESTING)
        reader->effects.uncached = text;
    else
        flatten(reader, words, is_nvcc, depth + 1);
}

static void flatten_file(Reader *reader, const char *name, bool is_nvcc, int depth) {
    Bytes content;
    if (os_read_file(reader->arena, note_path(reader, &reader->effects.named_files, name), &content))
        flatten_text(reader, content.data, is_nvcc, depth);
}

static void note_assembler_flags(Reader *reader, Strs flags) {
    EACH(i, flags) {
        const char *flag = flags.items[i];
        if (*flag == '@' || (*flag == '-' && !str_starts_any(flag, plain_assembler_prefixes)))
            reader->effects.uncached = flag;
    }
}

// gcc's compiler proper gets them too, unless it compiles preprocessed text.
static void flatten_for_preprocessor(Reader *reader, Strs flags, int depth) {
    EACH(i, flags) {
        const char *flag = flags.items[i];
        if (*flag == '-' && !str_starts_any(flag, LIST("-D", "-U", "-I", "-M", "-isystem", "-iquote")))
            reader->effects.stock_only = flag;
    }
    flatten(reader, flags, false, depth + 1);
}

static void flatten_for_device_tool(Reader *reader, Strs flags, int depth) {
    Strs kept = {0};
    EACH(i, flags) {
        // That is only output, which the cache keeps.
        if (!str_in(flags.items[i], LIST("-v", "--verbose"))) strs_add(reader->arena, &kept, flags.items[i]);
    }
    flatten(reader, kept, true, depth + 1);
}

// Opens option files and the lists that a driver hands on, so that every flag stands alone.
static void flatten(Reader *reader, Strs words, bool is_nvcc, int depth) {
    Arena *arena = reader->arena;
    EACH(i, words) {
        const char *word = words.items[i], *value;
        if (*word == '@') {
            flatten_file(reader, word + 1, is_nvcc, depth);
        } else if (str_starts(word, "-Wa,")) {
            note_assembler_flags(reader, str_split(arena, word + 4, ","));
        } else if ((value = option_value(words, &i, LIST("-Xassembler", "--for-assembler"), false))) {
            note_assembler_flags(reader, (Strs){&value, 1, 1});
        } else if (str_starts(word, "-Wl,")) {
            flatten(reader, str_split(arena, word + 4, ","), false, depth + 1);
        } else if (str_starts(word, "-Wp,")) {
            flatten_for_preprocessor(reader, str_split(arena, word + 4, ","), depth);
        } else if ((value = option_value(words, &i, LIST("-Xpreprocessor"), false))) {
            flatten_for_preprocessor(reader, (Strs){&value, 1, 1}, depth);
        } else if (!is_nvcc) {
            if (!str_equal(word, "-Xlinker")) strs_add(arena, &reader->words, word);
        } else if ((value = option_value(words, &i, LIST("-optf", "--options-file"), false))) {
            Strs files = str_split(arena, value, ",");
            EACH(j, files) flatten_file(reader, files.items[j], true, depth);
        } else if ((value = option_value(words, &i, LIST("-Xcompiler", "--compiler-options"), false))) {
            flatten_text(reader, str_replace(arena, value, ",", " "), false, depth);
        } else if ((value = option_value(words, &i,
                                         LIST("-Xptxas", "--ptxas-options", "-Xnvlink", "--nvlink-options"),
                                         false))) {
            flatten_for_device_tool(reader, str_split(arena, value, ", "), depth);
        } else if (!option_value(words, &i, LIST("-ccbin"), false)) {
            strs_add(arena, &reader->words, word);
        }
    }
}

static void note_folders(Reader *reader, Strs *list, const char *value, bool is_nvcc) {
    Arena *arena = reader->arena;
    note_path(reader, list, value);
    if (!is_nvcc || !strpbrk(value, ",\\\"")) return;
    // To nvcc it may be a list, or a path with escapes. Watching a folder too many is harmless.
    const char *bare = str_replace(arena, str_replace(arena, value, "\\", ""), "\"", "");
    Strs parts = str_split(arena, bare, ",");
    strs_add(arena, &parts, bare);
    EACH(i, parts) strs_add_new(arena, list, path_absolute(arena, reader->cwd, parts.items[i]));
}

static void note_library(Reader *reader, const char *name) {
    Arena *arena = reader->arena;
    Strs *libraries = &reader->effects.libraries;
    if (*name == ':')
        strs_add(arena, libraries, name + 1);
    else
        STRS_ADD(arena, libraries, str_format(arena, "lib%s.so", name), str_format(arena, "lib%s.a", name));
}

static void note_other_flag(Reader *reader, const char *word) {
    FlagEffects *effects = &reader->effects;
    if (str_starts_any(word, uncached_prefixes) || str_in(word, uncached_words)) effects->uncached = word;
    if (str_starts_any(word, stock_only_prefixes) || str_in(word, stock_only_words))
        effects->stock_only = word;
    effects->warnings_fail |=
        strstr(word, "all-warnings") || strstr(word, "diag-error") || strstr(word, "diag_error");
    effects->debug_info |=
        (str_starts(word, "-g") && !str_starts_any(word, LIST("-gencode", "-g0", "-gno-"))) ||
        str_in(word, LIST("-G", "--device-debug", "--debug", "-lineinfo", "--generate-line-info")) ||
        str_starts(word, "-fsanitize");
    effects->native_cpu |= str_starts(word, "-m") && str_ends(word, "=native");
    effects->loose_math |=
        str_in(word, LIST("-Ofast", "-ffast-math", "-funsafe-math-optimizations", "-fassociative-math",
                          "-freciprocal-math", "-ffinite-math-only", "-ffp-model=fast"));
    effects->lto |= str_starts(word, "-flto");
    if (strstr(word, "-prefix-map=")) {
        effects->maps_paths = true;
        return;
    }
    const char *equals = strchr(word, '='), *name = *word != '-' ? word : equals ? equals + 1 : NULL;
    if (str_starts(word, "-T")) name = word + 2;
    FileKind kind =
        name && *name ? os_file_info(path_join(reader->arena, reader->cwd, name)).kind : FILE_MISSING;
    if (kind == FILE_REGULAR) note_path(reader, &effects->named_files, name);
    // A later step runs in its own folder, where that name would mean nothing.
    if (kind != FILE_MISSING && !path_is_absolute(name)) {
        effects->uses_cwd = true;
        if (*word == '-') effects->stock_only = word;
    }
}

// A specs file rewrites the driver's commands. It may name further files, variables and programs.
static void note_specs(Reader *reader, const char *flag, const char *path) {
    FlagEffects *effects = &reader->effects;
    Bytes text;
    if (!os_read_file(reader->arena, note_path(reader, &effects->named_files, path), &text)) {
        effects->uncached = flag; // gcc finds it in its own folders
        return;
    }
    if (!path_is_absolute(path)) effects->stock_only = flag;
    for (const char *const *word =
             LIST("%include", "%:include", "%:getenv", "%:if-exists", "@", "-I", "-i", "-o", "-a");
         *word; word++)
        if (bytes_find(text, *word)) effects->uncached = flag;
}

// The driver takes its programs and its specs from there.
static void note_program_prefix(Reader *reader, const char *flag, const char *prefix) {
    Arena *arena = reader->arena;
    if (os_is_folder(path_join(arena, reader->cwd, prefix))) prefix = str_format(arena, "%s/", prefix);
    if (!path_is_absolute(prefix)) reader->effects.stock_only = flag;
    for (const char *const *name = LIST("cc1", "cc1plus", "as", "collect2", "ld"); *name; name++) {
        const char *path = str_format(arena, "%s%s", prefix, *name);
        if (os_is_file(path_join(arena, reader->cwd, path)))
            note_path(reader, &reader->effects.named_files, path);
    }
    const char *specs = str_format(arena, "%sspecs", prefix);
    if (os_is_file(path_join(arena, reader->cwd, specs))) note_specs(reader, flag, specs);
}

static void note_system_root(Reader *reader, const char *flag, const char *root) {
    if (!path_is_absolute(root)) reader->effects.stock_only = flag;
    for (const char *const *name = LIST("usr/local/include", "usr/include", "include"); *name; name++)
        note_path(reader, &reader->effects.include_dirs, path_join(reader->arena, root, *name));
}

static void note_define(Reader *reader, const char *flag, const char *value) {
    STRS_ADD(reader->arena, &reader->effects.defines, flag, value);
    reader->effects.names_file |= names_own_file(bytes_of(value));
    if (strstr(value, "has_include")) reader->effects.uncached = flag;
    reader->effects.names_time |= names_build_time(bytes_of(value));
}

static void note_forced_include(Reader *reader, const char *flag, const char *name) {
    // Such a file leaves no trace in the preprocessor's output.
    reader->effects.names_file |= str_starts(flag, "-imacros");
    reader->effects.uses_cwd |= !path_is_absolute(name);
    strs_add(reader->arena, &reader->effects.forced_includes, name);
}

static void read_flags(Reader *reader, bool is_nvcc) {
    FlagEffects *effects = &reader->effects;
    Strs words = reader->words;
    EACH(i, words) {
        const char *word = words.items[i], *value;
        if ((value = option_value(words, &i,
                                  LIST("-isystem-after", "-isystem", "-cxx-isystem", "-stdlib++-isystem",
                                       "-iquote", "-idirafter", "-I"),
                                  true)) ||
            (value = option_value(words, &i,
                                  LIST("--include-path", "--system-include", "--include-directory",
                                       "--include-directory-after"),
                                  false)))
            note_folders(reader, &effects->include_dirs, value, is_nvcc);
        else if ((value = option_value(words, &i, LIST("--library-path", "-L"), true)))
            note_folders(reader, &effects->library_dirs, value, is_nvcc);
        else if ((value =
                      option_value(words, &i, LIST("--define-macro", "--undefine-macro", "-D", "-U"), true)))
            note_define(reader, word, value);
        else if ((value = option_value(words, &i, LIST("-include", "--include", "--pre-include", "-imacros"),
                                       !str_starts_any(word, LIST("--", "-include-")))))
            note_forced_include(reader, word, value);
        else if (option_value(words, &i, naming_options, false))
            continue;
        else if ((value = option_value(words, &i, LIST("--sysroot", "-isysroot"), false)))
            note_system_root(reader, word, value);
        else if ((value = option_value(words, &i, LIST("-specs", "--specs"), false)))
            note_specs(reader, word, value);
        else if (!str_starts_any(word, LIST("-Bs", "-Bd", "-Bno-", "-Bgroup")) &&
                 (value = option_value(words, &i, LIST("-B"), true)))
            note_program_prefix(reader, word, value);
        else if (str_starts(word, "-l") && !str_equal(word, "-lineinfo"))
            note_library(reader,
                         option_value(words, &i, LIST("-l"), true) ? words.items[i] + (word[2] ? 2 : 0) : "");
        else
            note_other_flag(reader, word);
    }
}

static void note_search_variable(Reader *reader, Strs *list, const char *value) {
    if (!value) return;
    Strs folders = str_split(reader->arena, value, ":");
    if (*value == ':' || str_ends(value, ":") || strstr(value, "::")) strs_add(reader->arena, &folders, ".");
    strs_extend(reader->arena, &reader->effects.indirect, folders);
    EACH(i, folders) note_path(reader, list, folders.items[i]);
}

FlagEffects flag_effects(Arena *arena, Strs command, bool is_nvcc, Strs wrapped, Strs env, const char *cwd) {
    Reader reader = {.arena = arena, .cwd = cwd};
    flatten(&reader, (Strs){.items = command.items + 1, .count = command.count - 1}, is_nvcc, 0);
    for (const char *const *name = LIST("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"); is_nvcc && *name; name++)
        if (env_get(env, *name)) flatten_text(&reader, env_get(env, *name), true, 0);
    flatten(&reader, wrapped, false, 0);
    strs_extend(arena, &reader.effects.indirect, wrapped);
    reader.effects.words = reader.words;
    read_flags(&reader, is_nvcc);
    for (const char *const *name = LIST("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"); *name; name++)
        note_search_variable(&reader, &reader.effects.include_dirs, env_get(env, *name));
    note_search_variable(&reader, &reader.effects.library_dirs, env_get(env, "LIBRARY_PATH"));
    return reader.effects;
}

static const char *const compiler_variables[] = {"CPATH",
                                                 "CPLUS_INCLUDE_PATH",
                                                 "C_INCLUDE_PATH",
                                                 "LIBRARY_PATH",
                                                 "LD_RUN_PATH",
                                                 "GCC_EXEC_PREFIX",
                                                 "COMPILER_PATH",
                                                 "SOURCE_DATE_EPOCH",
                                                 "CCC_OVERRIDE_OPTIONS",
                                                 "SDKROOT",
                                                 "NVCC_PREPEND_FLAGS",
                                                 "NVCC_APPEND_FLAGS",
                                                 "NVCC_CCBIN",
                                                 "CUDAFE_FLAGS",
                                                 "PTXAS_FLAGS",
                                                 "NVVMIR_LIBRARY_DIR",
                                                 "INCLUDES",
                                                 "SYSTEM_INCLUDES",
                                                 "LIBRARIES",
                                                 "NIX_CFLAGS_COMPILE",
                                                 "NIX_LDFLAGS",
                                                 NULL};

bool is_compiler_variable(const char *name) { return str_in(name, compiler_variables); }

Digest environment_digest(Strs env) {
    Hasher hasher = hash_begin();
    for (const char *const *name = compiler_variables; *name; name++)
        hash_str(&hasher, *name, env_get(env, *name));
    return hash_end(&hasher);
}

Digest processor_digest(Arena *arena) {
    Bytes description = {"", 0};
    os_read_file(arena, "/proc/cpuinfo", &description);
    Strs lines = str_split(arena, description.data, "\n");
    Hasher hasher = hash_begin();
    EACH(i, lines) {
        if (i && str_starts(lines.items[i], "processor")) break;
        if (str_starts_any(lines.items[i], LIST("model", "cpu family", "flags", "Features", "CPU part")))
            hash_str(&hasher, "", lines.items[i]);
    }
    return hash_end(&hasher);
}
