#include "plan/compiler_call.h"

#include "base/path.h"
#include "flags/flags.h"
#include "os/files.h"

enum { DEEPEST_OPTION_FILE = 8 };

typedef struct {
    Arena *arena;
    const char *cwd;
    bool nvcc;
} Reader;

// gcc's rules: quotes group, and a backslash escapes any character, inside quotes too. Those of nvcc differ
// in corners, so there a file with a backslash or a single quote is not read.
static bool split_option_file(const Reader *reader, Bytes text, Strs *words) {
    if (strlen(text.data) != text.size || (reader->nvcc && strpbrk(text.data, "\\'"))) return false;
    for (const char *at = text.data;;) {
        while (is_space(*at)) at++;
        if (!*at) return true;
        Buf word = {.arena = reader->arena};
        char quote = 0;
        for (; *at && (quote || !is_space(*at)); at++) {
            if (*at == '\\' && at[1])
                buf_add_char(&word, *++at);
            else if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else if (quote && reader->nvcc && *at == ',')
                return false;
            else
                buf_add_char(&word, *at);
        }
        if (quote) return false;
        strs_add(reader->arena, words, buf_str(&word));
    }
}

static bool expand_option_files(const Reader *reader, Strs arguments, int depth, Strs *expanded) {
    Arena *arena = reader->arena;
    EACH(i, arguments) {
        const char *named = reader->nvcc ? flag_take(arguments, &i, LIST("--options-file", "-optf"))
                                         : str_after(arguments.items[i], "@");
        if (!named) {
            strs_add(arena, expanded, arguments.items[i]);
            continue;
        }
        Strs paths = str_split(arena, named, reader->nvcc ? "," : "");
        EACH(j, paths) {
            Bytes text;
            Strs words = {0};
            if (depth == DEEPEST_OPTION_FILE ||
                !os_read_file(arena, path_join(arena, reader->cwd, paths.items[j]), &text) ||
                !split_option_file(reader, text, &words) ||
                !expand_option_files(reader, words, depth + 1, expanded))
                return false;
        }
    }
    return true;
}

// A flag that is missing here makes its value look like a second source, which only costs the speed-up.
static bool takes_next_word(const char *flag, bool nvcc) {
    if (flag_forwards(flag) || str_in(flag, LIST("-I", "-D", "-U", "-L", "-l", "-x", "-isystem", "-include")))
        return true;
    if (!nvcc)
        return str_in(flag, LIST("-iquote", "-idirafter", "-imacros", "-isysroot", "--sysroot", "--param",
                                 "-target", "-B", "-mllvm"));
    return str_in(flag, LIST("-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code",
                             "--gpu-code", "-ccbin", "--compiler-bindir", "-std", "--std", "-t", "--threads",
                             "-O", "--optimize", "--x", "-rdc", "--relocatable-device-code", "-maxrregcount",
                             "--maxrregcount", "-diag-suppress", "--diag-suppress", "-diag-error",
                             "--diag-error", "-diag-warn", "--diag-warn", "-Werror", "--Werror", "-cudart",
                             "--cudart", "-default-stream", "--default-stream", "--include-path",
                             "--define-macro", "--undefine-macro", "--system-include", "--pre-include",
                             "-ftz", "--ftz", "-fmad", "--fmad", "-prec-div", "--prec-div", "-prec-sqrt",
                             "--prec-sqrt", "-split-compile", "--split-compile", "-m", "--machine"));
}

// These print, stop early, or leave files whose names follow from the object's.
static bool is_not_a_plain_compile(const char *flag) {
    return str_in(flag, LIST("-", "-E", "-S", "-M", "-MM", "-MG", "-v", "-V", "-h", "-H", "-###", "--version",
                             "--verbose", "--preprocess", "--generate-dependencies",
                             "--generate-nonsystem-dependencies", "-fsyntax-only", "-dryrun", "--dryrun",
                             "-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-cuda", "--cuda",
                             "-dlink", "--device-link", "-optix-ir", "--optix-ir", "-ltoir", "--ltoir",
                             "--coverage", "-coverage", "-ftest-coverage", "-fstack-usage", "-gsplit-dwarf",
                             "-time", "--time", "-odir", "--output-directory")) ||
           str_starts_any(flag, LIST("--help", "-Wp,-M", "-keep", "--keep", "-save-temps", "--save-temps",
                                     "-fprofile-", "-fdump-", "-fmodule", "-fdeps-", "-MJ",
                                     "-odir=", "--output-directory=", "-print-", "-dump"));
}

static const char *escaped_for_make(Arena *arena, const char *path) {
    Buf text = {.arena = arena};
    for (; *path; path++) {
        if (*path == '$') buf_add_char(&text, '$');
        if (strchr(" \t#", *path)) buf_add_char(&text, '\\');
        buf_add_char(&text, *path);
    }
    return buf_str(&text);
}

// gcc also takes the value glued on, as in -MFdeps.d.
static const char *take_value(const Reader *reader, Strs words, size_t *index, const char *name,
                              const char *long_name) {
    if (reader->nvcc) {
        bool glued = str_starts(words.items[*index], name) && words.items[*index][strlen(name)] &&
                     words.items[*index][strlen(name)] != '=';
        return glued ? NULL : flag_take(words, index, LIST(name, long_name));
    }
    const char *rest = str_after(words.items[*index], name);
    return !rest || *rest ? rest : *index + 1 < words.count ? words.items[++*index] : NULL;
}

static bool take_depfile_flag(const Reader *reader, Strs words, size_t *index, DepfileRequest *depfile) {
    const char *flag = words.items[*index], *value;
    if (str_in(flag, LIST("-MD", "--generate-dependencies-with-compile")))
        depfile->wanted = depfile->system_headers = true;
    else if (str_in(flag, LIST("-MMD", "--generate-nonsystem-dependencies-with-compile")))
        depfile->wanted = true;
    else if (str_in(flag, LIST("-MP", "--generate-dependency-targets")))
        depfile->phony_targets = true;
    else if ((value = take_value(reader, words, index, "-MF", "--dependency-output")))
        depfile->path = value;
    else if ((value = take_value(reader, words, index, "-MT", "--dependency-target-name")))
        strs_add(reader->arena, &depfile->targets, value);
    else if (!reader->nvcc && (value = take_value(reader, words, index, "-MQ", NULL)))
        strs_add(reader->arena, &depfile->targets, escaped_for_make(reader->arena, value));
    else
        return false;
    return true;
}

// False for headers, which would be precompiled, and for languages that cuweld does not know.
static bool choose_kind(Arena *arena, bool nvcc, Unit *unit) {
    const char *language = flag_last(unit->command, LIST("-x", "--x")), *suffix = path_suffix(unit->source);
    if (nvcc) {
        unit->kind = UNIT_NVCC;
        return language ? str_equal(language, "cu") : str_equal(suffix, ".cu");
    }
    if (!language && path_is_cxx(unit->source)) language = "c++";
    if (!language && str_equal(suffix, ".c"))
        language = strstr(path_stem(arena, unit->command.items[0]), "++") ? "c++" : "c";
    if (!language && str_equal(suffix, ".cu")) language = "cuda";
    unit->kind = str_equal(language, "c++") ? UNIT_CXX : str_equal(language, "c") ? UNIT_C : UNIT_OTHER;
    return unit->kind != UNIT_OTHER || str_equal(language, "cuda");
}

static void complete_depfile(Arena *arena, CompilerCall *call) {
    const char *object = call->unit.object;
    if (!call->depfile.path)
        call->depfile.path = str_format(arena, "%.*s.d", (int)(path_suffix(object) - object), object);
    if (!call->depfile.targets.count)
        strs_add(arena, &call->depfile.targets, escaped_for_make(arena, object));
}

bool compiler_call_parse(Arena *arena, const char *cwd, const char *compiler, Strs arguments,
                         CompilerCall *call) {
    Reader reader = {arena, cwd, str_starts(path_name(compiler), "nvcc")};
    Strs words = {0};
    if (!expand_option_files(&reader, arguments, 0, &words)) return false;
    *call = (CompilerCall){0};
    Unit *unit = &call->unit;
    strs_add(arena, &unit->command, compiler);
    bool compiles = false;
    EACH(i, words) {
        const char *word = words.items[i], *object;
        if (is_not_a_plain_compile(word)) return false;
        if (take_depfile_flag(&reader, words, &i, &call->depfile)) continue;
        if ((object = take_value(&reader, words, &i, "-o", "--output-file"))) {
            unit->object = object;
        } else if (str_in(word, LIST("-c", "--compile"))) {
            compiles = true;
        } else if (reader.nvcc && str_in(word, LIST("-dc", "--device-c", "-dw", "--device-w"))) {
            compiles = true;
            strs_add(arena, &unit->command, str_ends(word, "c") ? "-rdc=true" : "-rdc=false");
        } else if (word[0] != '-') {
            if (unit->source) return false;
            unit->source = word;
        } else {
            // gcc's -x applies only to the files after it.
            if (unit->source && !reader.nvcc && str_starts(word, "-x")) return false;
            strs_add(arena, &unit->command, word);
            if (takes_next_word(word, reader.nvcc) && i + 1 < words.count)
                strs_add(arena, &unit->command, words.items[++i]);
        }
    }
    if (!compiles || !unit->source || !os_is_file(path_join(arena, cwd, unit->source))) return false;
    if (!unit->object) unit->object = str_format(arena, "%s.o", path_stem(arena, unit->source));
    FileKind existing = os_file_info(path_join(arena, cwd, unit->object)).kind;
    bool has_folder = os_is_folder(path_parent(arena, path_join(arena, cwd, unit->object)));
    if (str_equal(unit->object, "-") || (existing != FILE_MISSING && existing != FILE_REGULAR) || !has_folder)
        return false;
    DepfileRequest depfile = call->depfile;
    if (!depfile.wanted && (depfile.path || depfile.targets.count || depfile.phony_targets)) return false;
    if (str_equal(depfile.path, "-") || str_starts(depfile.path ? depfile.path : "", "/dev/")) return false;
    complete_depfile(arena, call);
    return choose_kind(arena, reader.nvcc, unit);
}

const char *compiler_call_depfile(Arena *arena, const CompilerCall *call, Strs files_read, Strs system_dirs) {
    Buf rule = {.arena = arena}, phony = {.arena = arena};
    buf_format(&rule, "%s: %s", strs_join(arena, call->depfile.targets, " "),
               escaped_for_make(arena, call->unit.source));
    EACH(i, files_read) {
        const char *file = files_read.items[i];
        if (str_equal(file, call->unit.source) ||
            (!call->depfile.system_headers && path_below_any(file, system_dirs)))
            continue;
        buf_format(&rule, " \\\n %s", escaped_for_make(arena, file));
        if (call->depfile.phony_targets) buf_format(&phony, "%s:\n", escaped_for_make(arena, file));
    }
    buf_format(&rule, "\n%s", buf_str(&phony));
    return buf_str(&rule);
}
