#include "toolchain/find/compiler.h"

#include "base/env.h"
#include "base/path.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/find/msvc.h"

static const char *const drivers[][2] = {{"clang", "clang++"}, {"gcc", "g++"}, {"cc", "c++"}};

// The other driver of the pair, given the column of this one.
static const char *sibling(Arena *arena, const char *program, int from) {
    const char *name = path_name(program);
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        const char *found = strstr(name, drivers[i][from]);
        if (!found) continue;
        const char *path = str_format(arena, "%.*s%s%s", (int)(found - program), program, drivers[i][!from],
                                      found + strlen(drivers[i][from]));
        return os_file_info(path).executable ? path : NULL;
    }
    return NULL;
}

const char *compiler_for_cxx(Arena *arena, const char *cc) {
    return strstr(path_name(cc), "++") ? cc : sibling(arena, cc, 0);
}

const char *compiler_family_name(CompilerFamily family) { return LIST("gcc", "clang", "msvc")[family]; }

const char *compiler_title(Arena *arena, const HostCompiler *compiler) {
    return str_format(arena, "%s %s",
                      compiler->family == COMPILER_MSVC ? "MSVC" : compiler_family_name(compiler->family),
                      release_text(arena, compiler->version));
}

static Strs existing_folders(Arena *arena, Strs given) {
    Strs folders = {0};
    EACH(i, given) {
        const char *real = os_real_path(arena, str_trim(arena, given.items[i]));
        if (real) strs_add_new(arena, &folders, real);
    }
    return folders;
}

static void read_include_dirs(Arena *arena, const char *verbose, Facts *facts) {
    const char *start = strstr(verbose, "#include <...>"), *end = strstr(verbose, "End of search list");
    if (!start || end < start) return;
    Strs folders =
        existing_folders(arena, str_split(arena, str_slice(arena, start, (size_t)(end - start)), "\r\n"));
    fact_add_all(arena, facts, "include_dir", folders);
    EACH(i, folders) {
        // An upgrade of either library can change what nvcc makes of it.
        for (const char *const *name = LIST("bits/c++config.h", "features.h"); *name; name++) {
            const char *header = path_join(arena, folders.items[i], *name);
            if (os_is_file(header)) fact_add(arena, facts, "tool", header);
        }
    }
    const char *marker = "ignoring nonexistent directory \"";
    for (const char *at = verbose; (at = strstr(at, marker));) {
        at += strlen(marker);
        facts_watch(arena, facts, str_slice(arena, at, strcspn(at, "\"")));
    }
    // clang takes its C++ library from the newest gcc that it finds.
    const char *gcc = line_after(arena, verbose, "Selected GCC installation: ");
    if (gcc) facts_watch(arena, facts, path_parent(arena, gcc));
}

// The driver behind any wrapper, and what it runs. A bare name is looked up on PATH, as the driver does.
static void read_tools(Arena *arena, const char *verbose, const char *search_dirs, Facts *facts) {
    const char *clang = line_after(arena, verbose, "\n \"");
    const char *driver =
        clang ? str_slice(arena, clang, strcspn(clang, "\"")) : line_after(arena, verbose, "COLLECT_GCC=");
    fact_add(arena, facts, "tool", driver);
    const char *real = driver && path_has_folder(driver) ? os_real_path(arena, driver) : NULL;
    fact_add_number(arena, facts, "wrapper", !str_equal(real, os_real_path(arena, fact_get(*facts, "cxx"))));
    const char *target = line_after(arena, verbose, "Target: ");
    Strs folders = str_split(arena, line_after(arena, search_dirs, "programs: ="), ":");
    for (const char *const *name = LIST("cc1plus", "cc1", "collect2", "as", "ld"); *name; name++) {
        const char *found = NULL, *prefixed = str_format(arena, "%s-%s", target ? target : "", *name);
        for (size_t i = 0; i < folders.count * 2 && !found; i++) {
            const char *path = path_join(arena, folders.items[i / 2], i % 2 ? *name : prefixed);
            if (os_is_file(path)) found = path;
        }
        fact_add(arena, facts, "tool", found ? found : strlen(*name) == 2 ? *name : NULL);
    }
}

static Version macro_version(const char *macros, const char *major, const char *minor, const char *patch) {
    Version version = {defined_number(macros, major), defined_number(macros, minor),
                       patch ? defined_number(macros, patch) : 0};
    return version.major > 0 ? version : (Version){0};
}

static Facts look_at_compiler(Arena *arena, const Machine *machine, const void *subject) {
    const char *cxx = subject;
    Facts facts = {0};
    fact_add(arena, &facts, "cxx", cxx);
    fact_add(arena, &facts, "tool", cxx);
    Completed answer, folders;
    if (!probe_ask(arena, machine,
                   LIST(cxx, "-x", "c++", "-E", "-dM", "-v", "-include", "cstddef", "/dev/null"), &answer))
        return facts_with_defect(arena, facts, ERR_HOST_COMPILER_UNUSABLE, "%s cannot compile C++: %s", cxx,
                                 first_error_line(arena, &answer));
    const char *macros = answer.out.data;
    Version clang = macro_version(macros, "__clang_major__", "__clang_minor__", "__clang_patchlevel__");
    Version gcc = macro_version(macros, "__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__");
    if (!clang.major && !gcc.major)
        return facts_with_defect(arena, facts, ERR_HOST_COMPILER_UNUSABLE, "%s is neither gcc nor clang",
                                 cxx);
    fact_add(arena, &facts, "family", clang.major ? "clang" : "gcc");
    fact_add(arena, &facts, "version", version_text(arena, clang.major ? clang : gcc));
    fact_add(arena, &facts, "glibc",
             release_text(arena, macro_version(macros, "__GLIBC__", "__GLIBC_MINOR__", NULL)));
    fact_add_number(arena, &facts, "libstdcxx", defined_number(macros, "_GLIBCXX_RELEASE"));
    read_include_dirs(arena, answer.err.data, &facts);

    if (!probe_ask(arena, machine, LIST(cxx, "-print-search-dirs"), &folders))
        facts_are_fleeting(arena, &facts);
    Strs libraries = str_split(arena, line_after(arena, folders.out.data, "libraries: ="), ":");
    fact_add_all(arena, &facts, "library_dir", existing_folders(arena, libraries));
    read_tools(arena, answer.err.data, folders.out.data, &facts);
    Strs tools = fact_all(arena, facts, "tool");
    EACH(i, tools) {
        if (path_is_absolute(tools.items[i])) facts_watch(arena, &facts, tools.items[i]);
    }
    return facts;
}

Probe compiler_probe(Arena *arena, const Machine *machine, const char *cxx) {
    if (THIS_PLATFORM->uses_msvc) return msvc_probe(arena, machine, cxx);
    Hasher key = cache_key("compiler");
    hash_program(arena, &key, machine, cxx);
    for (const char *const *name =
             LIST("GCC_EXEC_PREFIX", "COMPILER_PATH", "SDKROOT", "CCC_OVERRIDE_OPTIONS");
         *name; name++)
        hash_str(&key, *name, env_get(machine->env, *name));
    return (Probe){.key = hash_end(&key), .look = look_at_compiler, .subject = cxx};
}

const HostCompiler *compiler_from_facts(Arena *arena, Strs env, Facts facts) {
    const char *cxx = fact_get(facts, "cxx"), *cc = sibling(arena, cxx, 1);
    const char *family = fact_get(facts, "family");
    HostCompiler *compiler = NEW(arena, HostCompiler);
    *compiler = (HostCompiler){
        .cxx = cxx,
        .cc = cc ? cc : cxx,
        .family = str_equal(family, "clang")  ? COMPILER_CLANG
                  : str_equal(family, "msvc") ? COMPILER_MSVC
                                              : COMPILER_GCC,
        .version = version_of(fact_get(facts, "version")),
        .include_dirs = fact_all(arena, facts, "include_dir"),
        .library_dirs = fact_all(arena, facts, "library_dir"),
        .is_wrapper = fact_number(facts, "wrapper") == 1,
        .libstdcxx = fact_number(facts, "libstdcxx"),
        .glibc = version_of(fact_get(facts, "glibc")),
        .program_dirs = fact_all(arena, facts, "program_dir"),
        .sdk = fact_get(facts, "sdk"),
        .min_cuda = version_of(fact_get(facts, "min_cuda")),
        .defect = facts_defect(facts),
    };
    Hasher identity = hash_begin();
    hash_str(&identity, "version", fact_get(facts, "version"));
    hash_tool(&identity, compiler->cc);
    Strs tools = fact_all(arena, facts, "tool");
    EACH(i, tools) {
        const char *tool =
            path_is_absolute(tools.items[i]) ? tools.items[i] : os_find_program(arena, env, tools.items[i]);
        if (!tool) continue;
        hash_tool(&identity, tool);
        strs_add(arena, &compiler->programs, tool);
    }
    compiler->identity = hash_end(&identity);
    return compiler;
}

const HostCompiler *compiler_facts(Arena *arena, const Machine *machine, const char *cxx) {
    Facts facts = probe_facts(arena, machine, compiler_probe(arena, machine, cxx));
    return compiler_from_facts(arena, machine->env, facts);
}

const HostCompiler *host_compiler_at(Arena *arena, const Machine *machine, const char *program,
                                     Error *error) {
    const char *found = find_tool(arena, machine, program);
    if (!found) {
        fail(error, ERR_HOST_COMPILER_NOT_FOUND, "there is no program %s", program);
        return NULL;
    }
    const HostCompiler *compiler = compiler_facts(arena, machine, found);
    if (!compiler->defect.code) return compiler;
    fail_with(error, compiler->defect);
    return NULL;
}
