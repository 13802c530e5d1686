#include "toolchain/find/toolkit.h"

#include "base/path.h"
#include "base/shell.h"
#include "flags/options.h"
#include "host/folders.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/releases.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    const char *nvcc, *root, *layout;
    Strs include_dirs, library_dirs;
    Facts facts;
} Look;

// The highest value that passes a check such as `#if X > 13` or `#if X >= 14`, given what follows the '>'.
static int highest_passing(const char *bound) {
    return *bound == '=' ? leading_number(bound + 1, NULL) - 1 : leading_number(bound, NULL);
}

// The message says which compiler a check is for; Grace's and Horizon's clang have checks of their own.
void toolkit_read_limits(Arena *arena, const char *host_config, Facts *facts) {
    enum { TOOLSET_14_0 = 1900 }; // _MSC_VER 1939 is toolset 14.39
    int gcc = 0, clang = 0, min_msvc = 0, max_msvc = 0;
    const char *condition = "";
    Strs lines = str_split(arena, host_config, "\n");
    EACH(i, lines) {
        const char *line = lines.items[i], *bound;
        if (str_starts(line, "#if")) condition = str_replace(arena, line, " ", "");
        if (strstr(line, "unsupported GNU version") && (bound = line_after(arena, condition, "__GNUC__>")))
            gcc = highest_passing(bound);
        if (strstr(line, "unsupported clang version") &&
            (bound = line_after(arena, condition, "__clang_major__>")))
            clang = highest_passing(bound);
        if (strstr(line, "unsupported Microsoft Visual Studio version") &&
            (bound = line_after(arena, condition, "_MSC_VER>"))) {
            int lowest = leading_number(line_after(arena, condition, "_MSC_VER<"), NULL);
            min_msvc = lowest > TOOLSET_14_0 ? lowest - TOOLSET_14_0 : 0;
            max_msvc = highest_passing(bound) - TOOLSET_14_0;
        }
    }
    fact_add_number(arena, facts, "max_gcc", gcc);
    fact_add_number(arena, facts, "max_clang", clang);
    fact_add_number(arena, facts, "min_msvc", min_msvc);
    fact_add_number(arena, facts, "max_msvc", max_msvc);
}

Version runtime_headers_version(Arena *arena, const char *folder) {
    const char *text = file_text(arena, path_join(arena, folder, "cuda_runtime_api.h"));
    int number = defined_number(text, "CUDART_VERSION");
    return number > 0 ? (Version){number / 1000, number % 1000 / 10, 0} : (Version){0};
}

static void add_folder(Look *look, Strs *folders, const char *folder) {
    const char *real = os_real_path(look->arena, folder);
    if (real && os_is_folder(real) && !str_equal(path_name(real), "stubs"))
        strs_add_new(look->arena, folders, real);
}

// The first of the patterns under the root that holds a file matching `marker`.
static void add_folder_with(Look *look, Strs *folders, const char *const *patterns, const char *marker) {
    for (; *patterns; patterns++) {
        Strs found = paths_matching(look->arena, look->root, path_join(look->arena, *patterns, marker));
        if (!found.count) continue;
        add_folder(look, folders, path_parent(look->arena, found.items[0]));
        return;
    }
}

// For a wrapper or a layout that is not known: nvcc prints its variables before it rejects the argument.
static void ask_for_folders(Look *look) {
    Arena *arena = look->arena;
    const char *host = NULL;
    for (const char *const *name = LIST("gcc", "cc", "clang", "/usr/bin/gcc"); *name && !host; name++)
        host = find_tool(arena, look->machine, *name);
    Completed answer;
    probe_ask(arena, look->machine, LIST(look->nvcc, "-v", "-ccbin", host ? host : "gcc", "cuweld-no-input"),
              &answer);
    const char *here = line_after(arena, answer.err.data, "#$ _HERE_=");
    const char *real = here ? os_real_path(arena, here) : NULL;
    if (real) look->root = path_parent(arena, real);
    // A wrapper may reach the toolkit through a link such as /usr/local/cuda, which can be pointed elsewhere.
    // Its folder tells two toolkits apart even if their nvcc is one file, as with conda's hard links.
    if (real) facts_watch(arena, &look->facts, path_join(arena, here, "nvcc"));
    if (real) facts_watch(arena, &look->facts, here);
    Strs words = {0};
    for (const char *const *name = LIST("#$ INCLUDES=", "#$ LIBRARIES="); *name; name++) {
        const char *value = line_after(arena, answer.err.data, *name);
        if (value) shell_split(arena, value, &words);
    }
    Flags flags = flags_parse(arena, words, DIALECT_GCC);
    EACH(i, flags) {
        Flag flag = flags.items[i];
        if (flag.option == OPTION_INCLUDE_DIR) add_folder(look, &look->include_dirs, flag.value);
        if (flag.option == OPTION_LIBRARY_DIR) add_folder(look, &look->library_dirs, flag.value);
    }
}

static const char *layout_of(Look *look) {
    Arena *arena = look->arena;
    if (os_is_folder(path_join(arena, look->root, THIS_PLATFORM->conda_records))) return "conda";
    if (os_is_folder(path_join(arena, look->root, "../../math_libs"))) return "hpc-sdk";
    if (str_ends(look->root, "/nvidia-cuda-toolkit") || str_equal(look->root, "/usr")) return "distribution";
    bool wheels =
        str_ends(path_parent(arena, look->root), "/nvidia") && str_starts(path_name(look->root), "cu1");
    return wheels || os_is_folder(path_join(arena, look->root, "dist-info")) ? "wheels" : "installer";
}

static void find_folders(Look *look) {
    Arena *arena = look->arena;
    const char *folder = path_parent(arena, look->nvcc);
    look->root = path_parent(arena, folder);
    // With several targets, only nvcc knows which is this machine's.
    if (!ON_WINDOWS && (is_script(look->nvcc) || !os_is_file(path_join(arena, folder, "nvcc.profile")) ||
                        paths_matching(arena, look->root, "targets/*").count > 1))
        ask_for_folders(look);
    look->layout = layout_of(look);
    bool packaged = str_equal(look->layout, "distribution");
    if (!look->include_dirs.count)
        add_folder_with(look, &look->include_dirs,
                        packaged ? LIST("include/cuda", "../../include", "include")
                                 : LIST("targets/*/include", "include"),
                        "cuda_runtime.h");
    if (THIS_PLATFORM->uses_msvc)
        add_folder_with(look, &look->library_dirs, LIST("lib/x64", "lib"), "cudart*.lib");
    if (!look->library_dirs.count)
        add_folder_with(look, &look->library_dirs,
                        packaged ? LIST("../*-linux-gnu", "lib64", "lib")
                                 : LIST("targets/*/lib", "lib64", "lib"),
                        "libcudart*");
    // conda's packages for Windows keep CCCL under targets.
    for (const char *const *cccl = LIST("cccl", "targets/x64", "targets/x64/cccl");
         *cccl && look->include_dirs.count; cccl++)
        add_folder(look, &look->include_dirs, path_join(arena, look->include_dirs.items[0], *cccl));
}

// The programs that nvcc runs, in the folders that it puts first on its PATH.
static const char *missing_program(Look *look) {
    for (const char *const *name =
             LIST("nvcc", "nvcc.profile", "cicc", "ptxas", "cudafe++", "fatbinary", "nvlink");
         *name; name++) {
        const char *found = NULL;
        for (const char *const *folder = LIST("bin", "nvvm/bin", "libexec/cuda"); *folder && !found;
             folder++) {
            const char *path = str_format(look->arena, "%s/%s/%s%s", look->root, *folder, *name,
                                          strchr(*name, '.') ? "" : THIS_PLATFORM->program_suffix);
            if (os_is_file(path)) found = path;
        }
        if (!found && str_equal(look->layout, "distribution"))
            found = find_tool(look->arena, look->machine, *name);
        if (!found && str_in(*name, LIST("cicc", "ptxas"))) return *name;
        fact_add(look->arena, &look->facts, "tool", found);
    }
    fact_add_all(look->arena, &look->facts, "tool",
                 paths_matching(look->arena, look->root, "nvvm/libdevice/*.bc"));
    return NULL;
}

static Version wheel_version(Look *look, const char *name) {
    const char *found = first_matching(look->arena, look->root,
                                       LIST(str_format(look->arena, "dist-info/%s-*.dist-info", name),
                                            str_format(look->arena, "../../%s-*.dist-info", name)));
    return version_of(found ? path_name(found) + strlen(name) + 1 : NULL);
}

// pip installs the newest nvvm and crt wheels beside any nvcc wheel, since that does not pin them.
static Facts check_parts_agree(Look *look, Version version) {
    Arena *arena = look->arena;
    const char *own = release_text(arena, version);
    for (const char *const *name = LIST("nvidia_nvvm", "nvidia_cuda_crt"); *name; name++) {
        Version part = str_equal(look->layout, "wheels") ? wheel_version(look, *name) : (Version){0};
        if (!part.major || release_compare(part, version) == 0) continue;
        const char *wheel = str_replace(arena, *name, "_", "-");
        return facts_with_defect(arena, look->facts, ERR_TOOLKIT_MIXED, "nvcc is from CUDA %s but %s from %s",
                                 own, wheel, release_text(arena, part));
    }
    Version headers = runtime_headers_version(arena, look->include_dirs.items[0]);
    if (!headers.major || release_compare(headers, version) == 0) return look->facts;
    const char *text = str_format(arena, "nvcc is from CUDA %s but its runtime headers from %s", own,
                                  release_text(arena, headers));
    if (headers.major != version.major)
        return facts_with_defect(arena, look->facts, ERR_TOOLKIT_MIXED, "%s", text);
    fact_add(arena, &look->facts, "doubt", text);
    return look->facts;
}

// --list-gpu-code is missing from old releases and leaves out the a and f targets.
static void read_help(Look *look) {
    Arena *arena = look->arena;
    Completed help;
    probe_ask(arena, look->machine, LIST(look->nvcc, "--help"), &help);
    Strs targets = {0};
    int standard = 0;
    for (const char *at = help.out.data; (at = strstr(at, "Allowed values for this option:"));) {
        size_t size = strcspn(at, ".");
        Strs values = str_split(arena, str_slice(arena, at, size), "', \r\n");
        at += size;
        EACH(i, values) {
            int year = leading_number(str_after(values.items[i], "c++"), NULL);
            if (year > standard && year < 98) standard = year;
            if (str_starts(values.items[i], "sm_")) strs_add_new(arena, &targets, values.items[i] + 3);
        }
    }
    fact_add(arena, &look->facts, "archs", strs_join(arena, targets, ","));
    fact_add_number(arena, &look->facts, "max_standard", standard);
}

static void add_hpc_math_libraries(Look *look) {
    const char *folder = str_format(look->arena, "%s/../../math_libs/%s", look->root, path_name(look->root));
    add_folder(look, &look->include_dirs, path_join(look->arena, folder, "include"));
    add_folder(look, &look->library_dirs, path_join(look->arena, folder, "lib64"));
}

static Facts look_at_toolkit(Arena *arena, const Machine *machine, const void *nvcc) {
    Look look = {.arena = arena, .machine = machine, .nvcc = nvcc};
    Facts *facts = &look.facts;
    fact_add(arena, facts, "nvcc", nvcc);
    fact_add(arena, facts, "tool", nvcc);
    Completed answer;
    probe_ask(arena, machine, LIST(look.nvcc, "--version"), &answer);
    Version version = version_of(line_after(arena, line_after(arena, answer.out.data, "release "), ", V"));
    if (!version.major)
        return facts_with_defect(arena, *facts, ERR_TOOLKIT_INCOMPLETE, "%s does not answer as nvcc: %s",
                                 look.nvcc, first_error_line(arena, &answer));
    fact_add(arena, facts, "version", version_text(arena, version));

    find_folders(&look);
    if (str_equal(look.layout, "hpc-sdk") && look.include_dirs.count) add_hpc_math_libraries(&look);
    fact_add(arena, facts, "root", look.root);
    fact_add(arena, facts, "layout", look.layout);
    fact_add_all(arena, facts, "include_dir", look.include_dirs);
    fact_add_all(arena, facts, "library_dir", look.library_dirs);
    const char *headers = look.include_dirs.count ? look.include_dirs.items[0] : look.root;
    const char *missing = missing_program(&look);
    for (const char *const *name = LIST("cuda_runtime.h", "crt/host_config.h"); *name && !missing; name++)
        if (!os_is_file(path_join(arena, headers, *name))) missing = *name;
    if (!missing && !look.library_dirs.count) missing = THIS_PLATFORM->cuda_runtime;
    if (missing)
        return facts_with_defect(arena, *facts, ERR_TOOLKIT_INCOMPLETE, "CUDA %s in %s has no %s",
                                 release_text(arena, version), look.root, missing);

    const char *host_config = path_join(arena, headers, "crt/host_config.h");
    toolkit_read_limits(arena, file_text(arena, host_config), facts);
    read_help(&look);

    // These two headers decide a test compile, and people patch them.
    fact_add(arena, facts, "tool", host_config);
    fact_add(arena, facts, "tool", path_join(arena, headers, "crt/math_functions.h"));
    Strs watched = fact_all(arena, *facts, "tool");
    strs_extend(arena, &watched, look.include_dirs);
    strs_extend(arena, &watched, look.library_dirs);
    EACH(i, watched) facts_watch(arena, facts, watched.items[i]);
    return check_parts_agree(&look, version);
}

Probe toolkit_probe(Arena *arena, const Machine *machine, const char *nvcc) {
    Hasher key = cache_key("toolkit");
    hash_program(arena, &key, machine, nvcc);
    return (Probe){.key = hash_end(&key), .look = look_at_toolkit, .subject = nvcc};
}

static void fill_from_table(Arena *arena, Toolkit *toolkit) {
    const Release *release = release_find(toolkit->version);
    if (!toolkit->max_standard)
        toolkit->max_standard = toolkit->version.major >= 12 ? 20 : toolkit->version.major == 11 ? 17 : 14;
    if (!release) return;
    if (!toolkit->max_gcc) toolkit->max_gcc = release->max_gcc;
    if (!toolkit->max_clang) toolkit->max_clang = release->max_clang;
    if (!toolkit->max_msvc) release_msvc_range(toolkit->version, &toolkit->min_msvc, &toolkit->max_msvc);
    if (!toolkit->archs.count) toolkit->archs = release_archs(arena, release);
}

const Toolkit *toolkit_from_facts(Arena *arena, Facts facts) {
    Toolkit *toolkit = NEW(arena, Toolkit);
    *toolkit = (Toolkit){
        .nvcc = fact_get(facts, "nvcc"),
        .root = fact_get(facts, "root"),
        .version = version_of(fact_get(facts, "version")),
        .include_dirs = fact_all(arena, facts, "include_dir"),
        .library_dirs = fact_all(arena, facts, "library_dir"),
        .layout = fact_get(facts, "layout"),
        .max_gcc = fact_number(facts, "max_gcc"),
        .max_clang = fact_number(facts, "max_clang"),
        .min_msvc = fact_number(facts, "min_msvc"),
        .max_msvc = fact_number(facts, "max_msvc"),
        .max_standard = fact_number(facts, "max_standard"),
        .defect = facts_defect(facts),
        .doubt = fact_get(facts, "doubt"),
    };
    Strs targets = str_split(arena, fact_get(facts, "archs"), ","), tools = fact_all(arena, facts, "tool");
    EACH(i, targets) {
        Arch arch;
        if (arch_read(targets.items[i], &arch)) archs_add(arena, &toolkit->archs, arch);
    }
    fill_from_table(arena, toolkit);
    Hasher identity = hash_begin();
    hash_str(&identity, "version", fact_get(facts, "version"));
    EACH(i, tools) hash_tool(&identity, tools.items[i]);
    toolkit->programs = tools;
    toolkit->identity = hash_end(&identity);
    return toolkit;
}

const Toolkit *toolkit_facts(Arena *arena, const Machine *machine, const char *nvcc) {
    return toolkit_from_facts(arena, probe_facts(arena, machine, toolkit_probe(arena, machine, nvcc)));
}

const Toolkit *toolkit_of_release(Arena *arena, Version version) {
    Facts facts = {0};
    fact_add(arena, &facts, "version", version_text(arena, version));
    return toolkit_from_facts(arena, facts);
}

const Toolkit *toolkit_of_nvcc(Arena *arena, const Machine *machine, const char *nvcc, Error *error) {
    const char *found = find_tool(arena, machine, nvcc), *real = found ? os_real_path(arena, found) : NULL;
    if (!real) {
        fail(error, ERR_TOOLKIT_NOT_FOUND, "there is no program %s", nvcc);
        return NULL;
    }
    const Toolkit *toolkit = toolkit_facts(arena, machine, real);
    if (!toolkit->defect.code) return toolkit;
    fail_with(error, toolkit->defect);
    return NULL;
}
