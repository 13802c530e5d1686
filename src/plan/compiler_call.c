#include "plan/compiler_call.h"

#include "base/path.h"
#include "flags/option_files.h"
#include "os/files.h"

static const char *escaped_for_make(Arena *arena, const char *path) {
    Buf text = {.arena = arena};
    for (; *path; path++) {
        if (*path == '$') buf_add_char(&text, '$');
        if (strchr(" \t#", *path)) buf_add_char(&text, '\\');
        buf_add_char(&text, *path);
    }
    return buf_str(&text);
}

static bool is_plain_compile_flag(const Flag *flag) {
    bool hides_depfile = flag->option == OPTION_FOR_PREPROCESSOR && str_starts(flag->value, "-M");
    return !(flag->traits & TRAIT_NO_PLAIN_COMPILE) && !hides_depfile;
}

// False for headers, which would be precompiled, and for languages that cuweld does not know.
static bool choose_kind(Arena *arena, bool nvcc, const char *language, Unit *unit) {
    const char *suffix = path_suffix(unit->source);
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

bool compiler_call_parse(Arena *arena, const char *cwd, const char *compiler, Strs arguments,
                         CompilerCall *call) {
    bool nvcc = str_starts(path_name(compiler), "nvcc");
    OpenedFlags opened = flags_open_files(arena, arguments, nvcc ? DIALECT_NVCC : DIALECT_GCC, cwd);
    if (opened.malformed || opened.doubtful) return false;
    *call = (CompilerCall){0};
    Unit *unit = &call->unit;
    DepfileRequest *depfile = &call->depfile;
    strs_add(arena, &unit->command, compiler);
    EACH(i, opened.flags) {
        const Flag *flag = &opened.flags.items[i];
        if (!is_plain_compile_flag(flag)) return false;
        switch (flag->option) {
        case OPTION_DEPFILE: depfile->wanted = depfile->system_headers = true; break;
        case OPTION_USER_DEPFILE: depfile->wanted = true; break;
        case OPTION_DEPFILE_PHONY: depfile->phony_targets = true; break;
        case OPTION_DEPFILE_PATH: depfile->path = flag->value; break;
        case OPTION_DEPFILE_TARGET: strs_add(arena, &depfile->targets, flag->value); break;
        case OPTION_DEPFILE_QUOTED_TARGET:
            strs_add(arena, &depfile->targets, escaped_for_make(arena, flag->value));
            break;
        case OPTION_OUTPUT: unit->object = flag->value; break;
        case OPTION_COMPILE: break;
        case OPTION_DEVICE_COMPILE: strs_add(arena, &unit->command, "-rdc=true"); break;
        case OPTION_WHOLE_COMPILE: strs_add(arena, &unit->command, "-rdc=false"); break;
        case OPTION_OPERAND:
            // The value of an option that is not in the table looks like one, which only costs the speed-up.
            if (unit->source) return false;
            unit->source = flag->value;
            break;
        default:
            // gcc's -x applies only to the files after it.
            if (unit->source && !nvcc && flag->option == OPTION_LANGUAGE) return false;
            strs_extend(arena, &unit->command, flag->words);
        }
    }
    bool compiles = flags_find(opened.flags, OPTION_COMPILE) ||
                    flags_find(opened.flags, OPTION_DEVICE_COMPILE) ||
                    flags_find(opened.flags, OPTION_WHOLE_COMPILE);
    if (!compiles || !unit->source || !os_is_file(path_join(arena, cwd, unit->source))) return false;
    if (!unit->object) unit->object = str_format(arena, "%s.o", path_stem(arena, unit->source));
    FileKind existing = os_file_info(path_join(arena, cwd, unit->object)).kind;
    bool has_folder = os_is_folder(path_parent(arena, path_join(arena, cwd, unit->object)));
    if (str_equal(unit->object, "-") || (existing != FILE_MISSING && existing != FILE_REGULAR) || !has_folder)
        return false;
    if (!depfile->wanted && (depfile->path || depfile->targets.count || depfile->phony_targets)) return false;
    if (depfile->path && (str_equal(depfile->path, "-") || str_starts(depfile->path, "/dev/"))) return false;
    int stem_size = (int)(path_suffix(unit->object) - unit->object);
    if (!depfile->path) depfile->path = str_format(arena, "%.*s.d", stem_size, unit->object);
    if (!depfile->targets.count) strs_add(arena, &depfile->targets, escaped_for_make(arena, unit->object));
    return choose_kind(arena, nvcc, flags_value(opened.flags, OPTION_LANGUAGE), unit);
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
