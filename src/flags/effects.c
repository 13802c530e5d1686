#include "flags/effects.h"

#include "base/env.h"
#include "base/map.h"
#include "base/path.h"
#include "base/shell.h"
#include "flags/option_files.h"
#include "os/files.h"
#include "os/system.h"
#include "source/lookups.h"
#include "source/user_text.h"

enum { MAX_NESTING = 8 };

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

typedef struct {
    Arena *arena;
    const char *cwd;
    FlagEffects effects;
    bool is_nvcc;
    int depth;
    Map noted;
    bool has_fma, contracts_freely;
} Reader;

static const char *note_path(Reader *reader, Strs *list, const char *path) {
    reader->effects.uses_cwd |= !path_is_absolute(path);
    path = path_absolute(reader->arena, reader->cwd, path);
    if (map_add(reader->arena, &reader->noted, str_format(reader->arena, "%p%s", (void *)list, path)))
        strs_add(reader->arena, list, path);
    return path;
}

static void note_assembler_flags(Reader *reader, Strs flags) {
    EACH(i, flags) {
        const char *flag = flags.items[i];
        if (*flag == '@' || (*flag == '-' && !str_starts_any(flag, plain_assembler_prefixes)))
            reader->effects.uncached = flag;
    }
}

static void note_folders(Reader *reader, Strs *list, const char *value) {
    Arena *arena = reader->arena;
    note_path(reader, list, value);
    if (!reader->is_nvcc || !strpbrk(value, ",\\\"")) return;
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

static void note_named_file(Reader *reader, const Flag *flag) {
    const char *word = LAST(flag->words), *equals = strchr(word, '=');
    bool stands_alone = *word != '-';
    const char *name = stands_alone                           ? word
                       : flag->option == OPTION_LINKER_SCRIPT ? flag->value
                       : equals                               ? equals + 1
                                                              : "";
    FileKind kind = *name ? os_file_info(path_join(reader->arena, reader->cwd, name)).kind : FILE_MISSING;
    if (kind == FILE_REGULAR) note_path(reader, &reader->effects.named_files, name);
    // A later step runs in its own folder, where that name would mean nothing.
    if (kind != FILE_MISSING && !path_is_absolute(name)) {
        reader->effects.uses_cwd = true;
        if (!stands_alone) reader->effects.stock_only = word;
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

static void note_forced_include(Reader *reader, const Flag *flag) {
    // Such a file leaves no trace in the preprocessor's output.
    reader->effects.names_file |= flag->option == OPTION_FORCED_MACROS;
    reader->effects.uses_cwd |= !path_is_absolute(flag->value);
    strs_add(reader->arena, &reader->effects.forced_includes, flag->value);
}

static void note_traits(FlagEffects *effects, const Flag *flag) {
    const char *word = flag->words.items[0], *last = LAST(flag->words);
    bool is_native = str_equal(flag->value, "native");
    if ((flag->traits & TRAIT_UNCACHED) || (flag->option == OPTION_ARCH && is_native))
        effects->uncached = word;
    if (flag->traits & TRAIT_STOCK_ONLY) effects->stock_only = word;
    effects->debug_info |= (flag->traits & TRAIT_DEBUG_INFO) != 0;
    effects->loose_math |= (flag->traits & TRAIT_LOOSE_MATH) != 0;
    effects->lto |= (flag->traits & TRAIT_LTO) != 0;
    effects->native_cpu |= (flag->traits & TRAIT_TARGET) && str_ends(word, "=native");
    effects->maps_paths |= flag->option == OPTION_PREFIX_MAP;
    effects->warnings_fail |=
        strstr(last, "all-warnings") || strstr(word, "diag-error") || strstr(word, "diag_error");
}

static bool brings_fma(const Flag *flag) {
    return (flag->traits & TRAIT_FMA) &&
           !str_in(flag->value, LIST("x86-64", "x86-64-v2", "nocona", "core2", "corei7", "nehalem",
                                     "westmere", "sandybridge", "ivybridge"));
}

static void note_flag(Reader *reader, const Flag *flag) {
    FlagEffects *effects = &reader->effects;
    const char *word = flag->words.items[0];
    strs_extend(reader->arena, &effects->words, flag->words);
    note_traits(effects, flag);
    reader->has_fma |= brings_fma(flag);
    switch (flag->option) {
    case OPTION_FP_CONTRACT: reader->contracts_freely = !str_in(flag->value, LIST("off", "on")); break;
    case OPTION_LIBRARY_DIR: note_folders(reader, &effects->library_dirs, flag->value); break;
    case OPTION_LIBRARY: note_library(reader, flag->value); break;
    case OPTION_DEFINE:
    case OPTION_UNDEFINE: note_define(reader, word, flag->value); break;
    case OPTION_FORCED_INCLUDE:
    case OPTION_FORCED_MACROS: note_forced_include(reader, flag); break;
    case OPTION_SYSROOT: note_system_root(reader, word, flag->value); break;
    case OPTION_SPECS: note_specs(reader, word, flag->value); break;
    case OPTION_PROGRAM_PREFIX: note_program_prefix(reader, word, flag->value); break;
    default:
        if (flag->traits & TRAIT_INCLUDE_DIR)
            note_folders(reader, &effects->include_dirs, flag->value);
        else if (!(flag->traits & TRAIT_NAMES_NO_FILE))
            note_named_file(reader, flag);
    }
}

static void read_words(Reader *reader, Strs words, Dialect dialect);

static void read_text(Reader *reader, const char *text, Dialect dialect) {
    Strs words = {0};
    if (shell_split(reader->arena, text, &words))
        read_words(reader, words, dialect);
    else
        reader->effects.uncached = text;
}

// gcc's compiler proper gets them too, unless it compiles preprocessed text.
static void read_for_preprocessor(Reader *reader, Strs words) {
    Flags flags = flags_parse(reader->arena, words, DIALECT_GCC);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        bool only_preprocesses = flag->option == OPTION_DEFINE || flag->option == OPTION_UNDEFINE ||
                                 (flag->traits & TRAIT_INCLUDE_DIR) || str_starts(flag->name, "-M");
        if (!only_preprocesses && *flag->name == '-') reader->effects.stock_only = flag->words.items[0];
    }
    read_words(reader, words, DIALECT_GCC);
}

// What they print is only output, which the cache keeps.
static void read_for_device_tool(Reader *reader, Strs words) {
    Arena *arena = reader->arena;
    Flags flags = flags_parse(arena, str_split(arena, strs_join(arena, words, " "), " "), DIALECT_NVCC);
    read_words(reader, flags_without(arena, flags, OPTION_VERBOSE), DIALECT_NVCC);
}

static void read_flags(Reader *reader, Flags flags, Dialect dialect) {
    Arena *arena = reader->arena;
    EACH(i, flags) {
        switch (flags.items[i].option) {
        case OPTION_FOR_HOST_COMPILER:
            read_text(reader, strs_join(arena, flags_forwarded(arena, flags, &i), " "), DIALECT_GCC);
            break;
        case OPTION_FOR_PREPROCESSOR: read_for_preprocessor(reader, flags_forwarded(arena, flags, &i)); break;
        case OPTION_FOR_ASSEMBLER: note_assembler_flags(reader, flags_forwarded(arena, flags, &i)); break;
        case OPTION_FOR_LINKER: read_words(reader, flags_forwarded(arena, flags, &i), DIALECT_LINKER); break;
        case OPTION_FOR_PTXAS:
        case OPTION_FOR_NVLINK: read_for_device_tool(reader, flags_forwarded(arena, flags, &i)); break;
        case OPTION_FOR_OTHER_TOOL: read_words(reader, flags_forwarded(arena, flags, &i), dialect); break;
        default: note_flag(reader, &flags.items[i]);
        }
    }
}

// With option files and forwarded lists opened.
static void read_words(Reader *reader, Strs words, Dialect dialect) {
    OpenedFlags opened = flags_open_files(reader->arena, words, dialect, reader->cwd);
    EACH(i, opened.files) note_path(reader, &reader->effects.named_files, opened.files.items[i]);
    if (opened.malformed || reader->depth == MAX_NESTING) {
        reader->effects.uncached = opened.malformed ? opened.malformed : "that is forwarded without end";
        return;
    }
    reader->depth++;
    read_flags(reader, opened.flags, dialect);
    reader->depth--;
}

static void note_search_variable(Reader *reader, Strs *list, const char *value) {
    if (!value) return;
    Strs folders = str_split(reader->arena, value, ":");
    if (*value == ':' || str_ends(value, ":") || strstr(value, "::")) strs_add(reader->arena, &folders, ".");
    strs_extend(reader->arena, &reader->effects.indirect, folders);
    EACH(i, folders) note_path(reader, list, folders.items[i]);
}

FlagEffects flag_effects(Arena *arena, Strs command, bool is_nvcc, Strs wrapped, Strs env, const char *cwd) {
    Reader reader = {.arena = arena,
                     .cwd = cwd,
                     .is_nvcc = is_nvcc,
                     .has_fma = !str_equal(os_cpu_name(), "x86_64"),
                     .contracts_freely = true};
    read_words(&reader, (Strs){.items = command.items + 1, .count = command.count - 1},
               is_nvcc ? DIALECT_NVCC : DIALECT_GCC);
    for (const char *const *name = LIST("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"); is_nvcc && *name; name++)
        if (env_get(env, *name)) read_text(&reader, env_get(env, *name), DIALECT_NVCC);
    read_words(&reader, wrapped, DIALECT_GCC);
    strs_extend(arena, &reader.effects.indirect, wrapped);
    for (const char *const *name = LIST("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"); *name; name++)
        note_search_variable(&reader, &reader.effects.include_dirs, env_get(env, *name));
    note_search_variable(&reader, &reader.effects.library_dirs, env_get(env, "LIBRARY_PATH"));
    // gcc fuses across the functions that it inlines, so what it inlines decides how a sum is rounded.
    reader.effects.loose_math |= reader.has_fma && reader.contracts_freely;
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
