#include "project/request.h"

#include "base/path.h"
#include "base/shell.h"
#include "flags/msvc_spelling.h"
#include "host/version.h"

#include <stdlib.h>

typedef enum {
    FIELD_TEXT,
    FIELD_SWITCH,
    FIELD_LIST,
    FIELD_ARGUMENT, // one item of a list of flags
    FIELD_WORDS     // flags as they would be typed in a shell
} FieldType;

typedef struct {
    const char *key;
    FieldType type;
    size_t offset;
} Field;

#define FIELD(key, type, member)                                                                             \
    { key, type, offsetof(Request, member) }
static const Field fields[] = {
    FIELD("name", FIELD_TEXT, name),
    FIELD("source", FIELD_LIST, sources),
    FIELD("text_dir", FIELD_TEXT, text_dir),
    FIELD("arch", FIELD_TEXT, arch),
    FIELD("cuda", FIELD_TEXT, cuda),
    FIELD("cudnn", FIELD_TEXT, cudnn),
    FIELD("host_compiler", FIELD_TEXT, host_compiler),
    FIELD("python", FIELD_TEXT, python),
    FIELD("compiler", FIELD_TEXT, compiler),
    FIELD("device", FIELD_TEXT, device),
    FIELD("instance", FIELD_LIST, kernels.instances),
    FIELD("python_path", FIELD_LIST, python_path),
    FIELD("with_cuda", FIELD_SWITCH, with_cuda),
    FIELD("with_torch", FIELD_SWITCH, with_torch),
    FIELD("include_dir", FIELD_LIST, include_dirs),
    FIELD("define", FIELD_LIST, defines),
    FIELD("library", FIELD_LIST, libraries),
    FIELD("library_dir", FIELD_LIST, library_dirs),
    FIELD("cflag", FIELD_ARGUMENT, cflags),
    FIELD("cflags", FIELD_WORDS, cflags),
    FIELD("cuda_flag", FIELD_ARGUMENT, cuda_flags),
    FIELD("cuda_flags", FIELD_WORDS, cuda_flags),
    FIELD("ldflag", FIELD_ARGUMENT, ldflags),
    FIELD("ldflags", FIELD_WORDS, ldflags),
    FIELD("dlink_flag", FIELD_ARGUMENT, dlink_flags),
    FIELD("torch_cuda_flags", FIELD_WORDS, torch.nvcc_flags),
    FIELD("pythons_debug_flag", FIELD_ARGUMENT, torch.pythons_debug_flags),
    FIELD("without_ninja", FIELD_SWITCH, torch.without_ninja),
    FIELD("flags_dir", FIELD_TEXT, flags_dir),
    FIELD("debug", FIELD_SWITCH, debug),
    FIELD("lineinfo", FIELD_SWITCH, lineinfo),
    FIELD("rdc", FIELD_SWITCH, rdc),
    FIELD("plain", FIELD_SWITCH, plain),
    FIELD("framework_cflag", FIELD_LIST, framework.cflags),
    FIELD("framework_ldflag", FIELD_LIST, framework.ldflags),
    FIELD("project", FIELD_TEXT, features.project),
    FIELD("extension", FIELD_TEXT, features.extension),
    FIELD("arch_is_default", FIELD_SWITCH, features.arch_is_default),
    FIELD("with", FIELD_LIST, features.with),
    FIELD("without", FIELD_LIST, features.without),
    FIELD("config", FIELD_LIST, features.presets),
    FIELD("output_dir", FIELD_TEXT, output_dir),
    FIELD("file_name", FIELD_TEXT, file_name),
    FIELD("wheel_root", FIELD_TEXT, wheel_root),
    FIELD("keep_dir", FIELD_TEXT, keep_dir),
};

static bool parse_switch(const char *key, const char *value, bool *result, Error *error) {
    *result = str_equal(value, "1");
    return *result || str_equal(value, "0") || fail(error, ERR_USAGE, "%s is '%s', not 0 or 1", key, value);
}

static int parse_choice(const char *key, const char *value, Strs choices, Error *error) {
    EACH(i, choices) {
        if (str_equal(value, choices.items[i])) return (int)i;
    }
    fail(error, ERR_USAGE, "'%s' is not a known %s", value, key);
    error_hint(error, "choose one of %s", strs_join(error->arena, choices, ", "));
    return -1;
}

static bool add_words(Arena *arena, ShellSyntax shell, Strs *list, const char *value, Error *error) {
    Strs words = {0};
    if (!shell_split_as(arena, shell, value, &words))
        return fail(error, ERR_USAGE, "a quote is not closed in the flags: %s", value);
    EACH(i, words) {
        if (*words.items[i]) strs_add(arena, list, words.items[i]);
    }
    return true;
}

// Whether one item holds several arguments, as "-Xptxas -v" and "-O3 -g" do and "-DTEXT=a b" does not.
static bool holds_several_arguments(Arena *arena, const char *item, bool for_msvc) {
    Strs words = str_split(arena, item, " \t\n");
    if (for_msvc && words.count >= 2 && *item == '/')
        return is_msvc_option(words.items[1]) || str_in(words.items[0], LIST("/I", "/D"));
    if (words.count < 2 || words.items[0][0] != '-') return false;
    if (for_msvc && strchr(words.items[0], ':')) return is_msvc_option(words.items[1]);
    if (!strpbrk(words.items[0], "=/,") && !str_starts_any(item, LIST("-I", "-L"))) return true;
    if (strpbrk(item, "\"'")) return false;
    return str_in(words.items[0], LIST("-I", "-L")) || words.items[1][0] == '-';
}

static bool set_field(Arena *arena, Request *request, const Field *field, const char *value, Error *error) {
    void *member = (char *)request + field->offset;
    if (field->type == FIELD_SWITCH) return parse_switch(field->key, value, member, error);
    const Platform *platform = request_platform(request);
    FlagItem item = request_builder(request)->flag_item;
    // The items are joined before anything splits them: see driver/torch/conventions.h.
    if (item == ITEM_FOR_SHELL && platform->shell == SHELL_POSIX && field->type == FIELD_WORDS) {
        strs_add(arena, member, str_trim(arena, value));
        return true;
    }
    // On Windows each item that has a space is quoted instead.
    bool is_item = field->type == FIELD_WORDS ? item == ITEM_FOR_SHELL && !strchr(value, '"')
                                              : field->type == FIELD_ARGUMENT && item == ITEM_AS_TYPED;
    if (is_item ? holds_several_arguments(arena, value, platform->uses_msvc) : field->type == FIELD_WORDS)
        return add_words(arena, platform->shell, member, value, error);
    if (field->type == FIELD_TEXT)
        *(const char **)member = *value ? value : NULL;
    else if (*value)
        strs_add(arena, member, value);
    return true;
}

static void respell_new_flags(Arena *arena, Request *request, size_t cflags, size_t ldflags) {
    if (!request_platform(request)->uses_msvc) return;
    for (; cflags < request->cflags.count; cflags++)
        request->cflags.items[cflags] = cflag_in_gcc_spelling(arena, request->cflags.items[cflags]);
    for (; ldflags < request->ldflags.count; ldflags++)
        request->ldflags.items[ldflags] = ldflag_in_gcc_spelling(arena, request->ldflags.items[ldflags]);
}

bool request_set(Arena *arena, Request *request, const char *key, const char *value, Error *error) {
    value = str_copy(arena, value);
    Strs choices = {0};
    if (str_equal(key, "kind")) {
        STRS_ADD(arena, &choices, "module", "shared", "exe");
        int kind = parse_choice(key, value, choices, error);
        if (kind >= 0) request->kind = (OutputKind)kind;
        return kind >= 0;
    }
    if (str_equal(key, "style")) {
        for (const BuilderRules *builder = BUILDERS; builder->name; builder++)
            strs_add(arena, &choices, builder->name);
        int style = parse_choice(key, value, choices, error);
        if (style >= 0) request->builder = &BUILDERS[style];
        return style >= 0;
    }
    for (const Framework *framework = FRAMEWORKS; framework->name; framework++) {
        if (!str_equal(str_after(key, "with_"), framework->name)) continue;
        bool wanted;
        if (!parse_switch(key, value, &wanted, error)) return false;
        if (wanted || request->framework.row == framework) request->framework.row = wanted ? framework : NULL;
        return true;
    }
    if (str_equal(key, "lazy")) {
        bool wanted;
        if (!parse_switch(key, value, &wanted, error)) return false;
        request->lazy = wanted ? LAZY_YES : LAZY_NO;
        return true;
    }
    if (str_equal(key, "abi3")) {
        Version python;
        bool valid = version_read(value, &python) >= 2 && python.major == 3 && python.minor >= 2;
        request->abi3 = valid ? python.minor : 0;
        return valid || fail(error, ERR_USAGE, "abi3 is '%s', not a Python version such as 3.10", value);
    }
    if (str_equal(key, "arch")) request->features.arch_is_default = false;
    if (str_equal(key, "arch") && request->arch) value = str_format(arena, "%s;%s", request->arch, value);
    request->torch.has_nvcc_flags |= str_equal(key, "torch_cuda_flags");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!str_equal(key, fields[i].key)) continue;
        size_t cflags = request->cflags.count, ldflags = request->ldflags.count;
        bool set = set_field(arena, request, &fields[i], value, error);
        respell_new_flags(arena, request, cflags, ldflags);
        return set;
    }
    return fail(error, ERR_USAGE, "'%s' is not an option of a request", key);
}

bool request_add_text(Arena *arena, Request *request, const char *name, Bytes content, Error *error) {
    if (!*name || path_is_absolute(name) ||
        strs_contain(str_split(arena, path_folded(arena, name), "/"), "..")) {
        fail(error, ERR_USAGE, "'%s' cannot be the name of a source given as text", name);
        return error_hint(error, "use a relative name, such as kernel.cu");
    }
    SourceText text = {str_copy(arena, name), {str_slice(arena, content.data, content.size), content.size}};
    PUSH(arena, &request->texts, text);
    return true;
}

bool build_options_set(Arena *arena, BuildOptions *options, const char *key, const char *value,
                       Error *error) {
    enum { MOST_JOBS = 100000 };
    if (str_equal(key, "verbose")) return parse_switch(key, value, &options->verbose, error);
    if (str_equal(key, "trace")) {
        options->trace_file = str_copy(arena, value);
    } else if (str_equal(key, "compile_commands")) {
        options->compile_commands = str_copy(arena, value);
    } else if (str_equal(key, "jobs")) {
        char *end;
        long jobs = strtol(value, &end, 10);
        if (end == value || *end || jobs < 0)
            return fail(error, ERR_USAGE, "'%s' is not a number of jobs", value);
        options->jobs = jobs < MOST_JOBS ? (int)jobs : MOST_JOBS;
    } else {
        return fail(error, ERR_USAGE, "'%s' is not an option of a build", key);
    }
    return true;
}
