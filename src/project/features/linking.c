// Test links, and through them which libraries can be linked statically.
#include "project/features/dependency.h"

#include "base/path.h"
#include "flags/options.h"
#include "host/probe.h"
#include "host/tools.h"
#include "os/files.h"

typedef struct {
    const char *compiler, *source;
    Strs flags, watched;
} TrialLink;

static Facts look_by_linking(Arena *arena, const Machine *machine, const void *subject) {
    const TrialLink *trial = subject;
    Facts facts = {0};
    const char *folder = cache_work_folder(arena, &machine->cache);
    const char *file = folder ? path_join(arena, folder, "trial.cpp") : NULL;
    bool written = file && os_write_file(file, bytes_of(trial->source));
    if (written) {
        Strs command = {0};
        STRS_ADD(arena, &command, trial->compiler, "-fPIC", file, "-o", path_join(arena, folder, "trial"));
        strs_extend(arena, &command, trial->flags);
        strs_add(arena, &command, NULL);
        Completed completed;
        if (!probe_ask(arena, machine, command.items, &completed)) {
            // The linker's own line comes before the driver's "error: ld returned 1".
            const char *linker = line_after(arena, completed.err.data, "ld: ");
            fact_add(arena, &facts, "failure", linker ? linker : first_error_line(arena, &completed));
        }
    }
    if (folder) os_remove_tree(arena, folder);
    // With no files to watch, nothing would show that a failure has been repaired.
    if (!written || (fact_get(facts, "failure") && !trial->watched.count)) facts_are_fleeting(arena, &facts);
    EACH(i, trial->watched) facts_watch(arena, &facts, trial->watched.items[i]);
    return facts;
}

const char *trial_link(DependencyFinder *finder, const char *header, Strs flags, Strs watched) {
    Arena *arena = finder->arena;
    // Some C headers leave it to their users to include these first.
    const char *includes =
        header ? str_format(arena, "#include <stdint.h>\n#include <stdio.h>\n#include <%s>\n", header) : "";
    TrialLink trial = {finder->host->cxx, str_format(arena, "%sint main() {}\n", includes), flags, watched};
    Hasher key = cache_key("trial link");
    hash_digest(&key, "compiler", finder->host->identity);
    hash_strs(&key, "compiler's libraries", finder->host->library_dirs);
    hash_str(&key, "source", trial.source);
    hash_strs(&key, "flags", flags);
    Probe probe = {.key = hash_end(&key), .look = look_by_linking, .subject = &trial};
    return fact_get(probe_facts(arena, finder->machine, probe), "failure");
}

// Some packages keep the position-independent code in an archive of its own.
static const char *archive_of(Arena *arena, Strs folders, const char *name) {
    if (str_in(name,
               LIST("c", "m", "dl", "rt", "pthread", "util", "resolv", "anl", "gcc", "gcc_s", "stdc++")))
        return NULL;
    EACH(i, folders) {
        for (const char *const *suffix = LIST("_pic.a", ".a"); *suffix; suffix++) {
            const char *path = str_format(arena, "%s/lib%s%s", folders.items[i], name, *suffix);
            if (os_is_file(path)) return path;
        }
        if (library_in_folder(arena, folders.items[i], name)) break;
    }
    return NULL;
}

// One way to link: the arguments, and the archives among them.
typedef struct {
    Strs arguments, archives;
} Attempt;

// `only` limits the libraries that are replaced, unless it is empty.
static Attempt with_archives(DependencyFinder *finder, Strs flags, Strs only) {
    Arena *arena = finder->arena;
    Strs folders = flags_values(arena, flags_parse(arena, flags, DIALECT_GCC), OPTION_LIBRARY_DIR);
    strs_extend(arena, &folders, finder->host->library_dirs);
    Attempt attempt = {0};
    EACH(i, flags) {
        const char *name =
            !only.count || strs_contain(only, flags.items[i]) ? str_after(flags.items[i], "-l") : NULL;
        const char *archive = name ? archive_of(arena, folders, name) : NULL;
        strs_add(arena, &attempt.arguments, archive ? archive : flags.items[i]);
        if (archive) strs_add_new(arena, &attempt.archives, archive);
    }
    return attempt;
}

// Every member of the library's own archives is linked, since the sources may use any.
static const char *attempt_failure(DependencyFinder *finder, const Attempt *attempt, Strs own,
                                   bool for_program) {
    Arena *arena = finder->arena;
    Strs flags = {0};
    if (!for_program) STRS_ADD(arena, &flags, "-shared", "-Wl,-z,text", "-Wl,--no-undefined");
    strs_add(arena, &flags, "-Wl,--whole-archive");
    strs_extend(arena, &flags, own);
    strs_add(arena, &flags, "-Wl,--no-whole-archive");
    strs_extend(arena, &flags, attempt->arguments);
    return trial_link(finder, NULL, flags, attempt->archives);
}

static const char *standing_obstacle(const Linkage *linkage, bool for_program) {
    const KnownLibrary *known = known_library(linkage->dependency.name);
    if (linkage->library) return "it loads its own parts at run time";
    if (known && known->replaces_malloc && !for_program) return "a library must not have a malloc of its own";
    return known ? known->stays_shared : NULL;
}

Strs linkage_static(DependencyFinder *finder, const Linkage *linkage, bool for_program,
                    const char **obstacle) {
    Arena *arena = finder->arena;
    Strs shared = linkage->extras.ldflags, all = {0};
    *obstacle = standing_obstacle(linkage, for_program);
    if (*obstacle || !shared.count) return shared;
    Strs own = with_archives(finder, shared, (Strs){0}).archives;
    *obstacle = "it is installed without an archive";
    if (!own.count) return shared;
    if (!str_starts(linkage->place, "pkg-config ") ||
        !pkg_config_ask(finder, linkage->dependency.pkg_config, LIST("--static", "--libs"), &all))
        all = shared;
    STRS_ADD(arena, &all, "-lpthread", "-ldl");
    // The libraries that it uses in turn are static too if they all can be.
    Attempt attempts[] = {with_archives(finder, all, (Strs){0}), with_archives(finder, all, shared)};
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        const char *failure = attempt_failure(finder, &attempts[i], own, for_program);
        *obstacle = failure ? str_format(arena, "its archive fails a test link: %s", failure) : NULL;
        if (!failure) return attempts[i].arguments;
    }
    return shared;
}

bool has_static_cxx_library(DependencyFinder *finder) {
    finder_begin(finder);
    for (size_t i = 0; finder->host && i < finder->host->library_dirs.count; i++)
        if (os_is_file(path_join(finder->arena, finder->host->library_dirs.items[i], "libstdc++.a")))
            return true;
    return false;
}
