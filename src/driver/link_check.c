#include "driver/link_check.h"

#include "base/path.h"
#include "binary/contents.h"
#include "diagnose/unresolved.h"

static bool is_wanted(Arena *arena, const Built *built) {
    const Request *request = &built->request;
    const char *flags = strs_join(arena, request->ldflags, " ");
    if (built->plan.msvc) return false; // link.exe leaves nothing undefined
    return request->kind != KIND_EXE && request_builder(request)->undefined_symbols != UNDEFINED_ALLOWED &&
           !strstr(flags, "undefs") && !strstr(flags, "--unresolved-symbols=ignore") &&
           !strstr(flags, "--allow-shlib-undefined");
}

// Where the linker found libraries; the binary's run path may be for another place.
static Strs link_folders(Arena *arena, const Built *built) {
    Strs words = built->plan.link_libraries;
    Strs folders = flags_values(arena, flags_parse(arena, words, DIALECT_GCC), OPTION_LIBRARY_DIR);
    EACH(i, words) {
        if (words.items[i][0] != '-' && strstr(path_name(words.items[i]), ".so"))
            strs_add(arena, &folders, path_parent(arena, words.items[i]));
    }
    EACH(i, folders) folders.items[i] = path_absolute(arena, built->plan.cwd, folders.items[i]);
    return folders;
}

// Without what the driver or a sanitizer's runtime will bring. Empty if another library is not here to ask.
static Strs symbols_to_check(Arena *arena, const Loader *loader, Strs imports) {
    Strs symbols = {0};
    EACH(i, loader->absent) {
        if (!is_driver_library(loader->absent.items[i].name)) return symbols;
    }
    EACH(i, imports) {
        const char *name = imports.items[i];
        bool of_driver =
            str_starts(name, "nvml") || (str_starts(name, "cu") && name[2] >= 'A' && name[2] <= 'Z');
        if (!(of_driver && loader->absent.count) &&
            !str_starts_any(name, LIST("__asan_", "__ubsan_", "__tsan_", "__msan_", "__sanitizer_")))
            strs_add(arena, &symbols, name);
    }
    return symbols;
}

bool link_check(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    if (!is_wanted(arena, built)) return true;
    const Toolchain *tools = &built->toolchain;
    const char *binary = built->outcome.binary;
    Hasher hasher = cache_key("link-check");
    hash_str(&hasher, "binary", binary);
    Digest key = hash_end(&hasher);
    Contents contents;
    if (cache_get_record(arena, &machine->cache, key, &(Bytes){0}) ||
        !contents_of_file(arena, binary, binary, &contents, &(Error){.arena = arena}))
        return true;

    Loader loader = {.arena = arena, .machine = machine, .last_resorts = link_folders(arena, built)};
    if (tools->python) loader_add_python(&loader, tools->python);
    if (tools->torch) loader_add_torch(&loader, tools->torch);
    loader_add(&loader, binary);
    Unresolved unresolved = unresolved_symbols(&loader, symbols_to_check(arena, &loader, contents.imports),
                                               tools->torch, &built->inputs.needs);
    loader_close(&loader);
    if (unresolved.count) {
        Error fault = {.arena = error->arena};
        const char *others = unresolved_others(arena, &unresolved);
        fail(&fault, unresolved.finding.code, "%s uses %s, which is undefined", built->plan.file_name,
             unresolved.names.items[0]);
        error_cause(&fault, "%s", unresolved.finding.cause);
        if (others) error_cause(&fault, "%s", others);
        if (request_builder(&built->request)->undefined_symbols == UNDEFINED_FAILS) {
            *error = fault;
            error_cause(error, "if the process will have it already, link with -Wl,-z,undefs");
            return error_hint(error, "%s", unresolved.finding.remedy);
        }
        emit(machine->events, EVENT_WARNING,
             str_format(arena, "%s\n  %s\nhint: %s", fault.message, strs_join(arena, fault.causes, "\n  "),
                        unresolved.finding.remedy));
    }
    cache_put_record(arena, &machine->cache, key, bytes_of(""));
    return true;
}
