#include "toolchain/find/msvc.h"

#include "base/env.h"
#include "base/path.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/find/visual_studio.h"
#include "toolchain/releases.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    Facts facts;
} Look;

static void add_folders(Look *look, const char *fact, const char *base, const char *const *names) {
    for (; *names; names++) {
        const char *folder = path_join(look->arena, base, *names);
        facts_watch(look->arena, &look->facts, folder);
        if (os_is_folder(folder)) fact_add(look->arena, &look->facts, fact, folder);
    }
}

// Removing an SDK leaves folders behind, and a driver kit adds some that hold only its own files.
static bool is_whole_sdk(Arena *arena, const char *kit, const char *version) {
    const char *const parts[][2] = {{"Include", "ucrt/corecrt.h"},
                                    {"Include", "um/Windows.h"},
                                    {"Lib", "ucrt/x64/ucrt.lib"},
                                    {"Lib", "um/x64/kernel32.lib"}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!os_is_file(str_format(arena, "%s/%s/%s/%s", kit, parts[i][0], version, parts[i][1])))
            return false;
    return true;
}

static bool add_sdk(Look *look) {
    Arena *arena = look->arena;
    Strs kits = windows_kits(arena, look->machine);
    const char *wanted = setting_get(arena, look->machine, "WindowsSDKVersion");
    EACH(i, kits) {
        const char *kit = kits.items[i];
        Strs versions = str_split(arena, wanted, "\\/"),
             all = os_list_folder(arena, path_join(arena, kit, "Include"));
        facts_watch(arena, &look->facts, path_join(arena, kit, "Include"));
        sort_newest_first(&all);
        strs_extend(arena, &versions, all);
        EACH(k, versions) {
            const char *version = versions.items[k];
            if (!is_whole_sdk(arena, kit, version)) continue;
            fact_add(arena, &look->facts, "sdk", version);
            add_folders(look, "include_dir", str_format(arena, "%s/Include/%s", kit, version),
                        LIST("ucrt", "um", "shared", "winrt", "cppwinrt"));
            add_folders(look, "library_dir", str_format(arena, "%s/Lib/%s", kit, version),
                        LIST("ucrt/x64", "um/x64"));
            add_folders(look, "program_dir", str_format(arena, "%s/bin/%s", kit, version), LIST("x64"));
            fact_add(arena, &look->facts, "tool",
                     str_format(arena, "%s/Lib/%s/ucrt/x64/ucrt.lib", kit, version));
            return true;
        }
    }
    return false;
}

// The banner is translated, but for its numbers. Compiler 19.NN is that of toolset 14.NN.
static Version version_in_banner(const char *banner) {
    for (const char *at = banner; (at = strstr(at, " 19.")); at++) {
        Version version;
        if (version_read(at + 1, &version) == 3) return (Version){14, version.minor, version.patch};
    }
    return (Version){0};
}

static Version oldest_cuda_of_library(Look *look, const char *toolset, Version version) {
    const char *header = path_join(look->arena, toolset, "include/yvals_core.h");
    fact_add(look->arena, &look->facts, "tool", header);
    if (!os_is_file(header)) return release_oldest_for_msvc_library(version.minor);
    return version_of(line_after(look->arena, file_text(look->arena, header), "expected CUDA "));
}

static Facts unusable(Look *look, const char *cl, const char *why) {
    return facts_with_defect(look->arena, look->facts, ERR_HOST_COMPILER_UNUSABLE, "%s %s", cl, why);
}

static Facts look_at_msvc(Arena *arena, const Machine *machine, const void *subject) {
    const char *cl = subject, *bin = path_parent(arena, cl), *toolset = toolset_folder(arena, cl);
    Look look = {.arena = arena, .machine = machine};
    fact_add(arena, &look.facts, "cxx", cl);
    fact_add(arena, &look.facts, "family", "msvc");
    if (!path_equal(path_name(cl), "cl.exe"))
        return unusable(&look, cl,
                        "is not MSVC; on Windows, nvcc and torch's libraries work with no other compiler");
    if (!path_equal(path_name(bin), "x64"))
        return unusable(&look, cl, "is not the compiler for x64 of Visual Studio 2017 or later");
    // A 32-bit compiler keeps its DLLs with the one for its own processor.
    add_folders(&look, "program_dir", path_parent(arena, bin),
                path_equal(path_name(path_parent(arena, bin)), "Hostx86") ? LIST("x64", "x86") : LIST("x64"));
    HostCompiler bare = {.program_dirs = fact_all(arena, look.facts, "program_dir")};
    Machine prompt = *machine;
    prompt.env = env_with(arena, env_with(arena, msvc_environment(arena, machine->env, &bare), "CL", NULL),
                          "_CL_", NULL);
    Completed answer;
    probe_ask(arena, &prompt, LIST(cl), &answer);
    Version version = version_in_banner(str_format(arena, "%s\n%s", answer.err.data, answer.out.data));
    if (!version.major)
        return unusable(&look, cl,
                        str_format(arena, "does not answer as MSVC: %s", first_error_line(arena, &answer)));
    // The installer's name for it, which is the one that people see.
    Version named = version_of(path_name(toolset));
    fact_add(arena, &look.facts, "version",
             version_text(arena, release_compare(named, version) ? version : named));
    for (const char *const *name = LIST("cl.exe", "c1.dll", "c1xx.dll", "c2.dll", "link.exe"); *name; name++)
        fact_add(arena, &look.facts, "tool", path_join(arena, bin, *name));
    if (!os_is_file(path_join(arena, bin, "link.exe")) ||
        !os_is_folder(path_join(arena, toolset, "include")) ||
        !os_is_folder(path_join(arena, toolset, "lib/x64")))
        return unusable(&look, cl,
                        "lacks its linker, headers or libraries; repair it in the Visual Studio Installer");
    add_folders(&look, "include_dir", toolset, LIST("include", "atlmfc/include"));
    add_folders(&look, "library_dir", toolset, LIST("lib/x64", "atlmfc/lib/x64"));
    fact_add(arena, &look.facts, "min_cuda",
             release_text(arena, oldest_cuda_of_library(&look, toolset, version)));
    if (!add_sdk(&look))
        return facts_with_defect(arena, look.facts, ERR_WINDOWS_SDK_NOT_FOUND,
                                 "MSVC %s is installed, but no Windows SDK, which holds its C library",
                                 release_text(arena, version));
    Strs tools = fact_all(arena, look.facts, "tool");
    EACH(i, tools) facts_watch(arena, &look.facts, tools.items[i]);
    return look.facts;
}

Probe msvc_probe(Arena *arena, const Machine *machine, const char *cl) {
    Hasher key = cache_key("msvc");
    hash_stamp(&key, cl);
    hash_strs(&key, "kits", windows_kits(arena, machine));
    hash_str(&key, "sdk", env_get(machine->env, "WindowsSDKVersion"));
    return (Probe){.key = hash_end(&key), .look = look_at_msvc, .subject = cl};
}

Strs msvc_search_folders(Arena *arena, Strs env, const char *name) {
    const char *value = env_get(env, name);
    return str_split(arena, value ? str_replace(arena, value, "\"", "") : NULL, ";");
}

// Two toolsets' headers in one list fail in ways that name neither.
static Strs with_folders_first(Arena *arena, Strs env, const char *name, Strs own) {
    Strs folders = {0}, others = msvc_search_folders(arena, env, name);
    EACH(i, own) strs_add(arena, &folders, path_native(arena, own.items[i]));
    EACH(i, others) {
        const char *folded = path_folded(arena, others.items[i]);
        if (!strstr(folded, "/vc/tools/msvc/") && !strstr(folded, "/windows kits/"))
            strs_add_new(arena, &folders, others.items[i]);
    }
    return env_with(arena, env, name, strs_join(arena, folders, ";"));
}

Strs msvc_environment(Arena *arena, Strs env, const HostCompiler *compiler) {
    env = with_folders_first(arena, env, "PATH", compiler->program_dirs);
    env = with_folders_first(arena, env, "INCLUDE", compiler->include_dirs);
    env = with_folders_first(arena, env, "LIB", compiler->library_dirs);
    // Inside Visual Studio this would send the tools' messages to its window.
    return env_with(arena, env, "VS_UNICODE_OUTPUT", NULL);
}

bool needs_standard_preprocessor(const Toolkit *toolkit, const HostCompiler *compiler) {
    enum { FIRST_TOOLSET_WITH_IT = 26 };
    return toolkit && release_compare(toolkit->version, (Version){13, 1, 0}) >= 0 &&
           compiler->version.minor >= FIRST_TOOLSET_WITH_IT;
}

// Without --use-local-env, nvcc runs vcvars64.bat, which takes seconds and selects the newest toolset.
Strs msvc_cuda_flags(Arena *arena, const Toolkit *toolkit, const HostCompiler *compiler) {
    Strs flags = {0};
    strs_add(arena, &flags, "--use-local-env");
    if (needs_standard_preprocessor(toolkit, compiler))
        STRS_ADD(arena, &flags, "-Xcompiler", "/Zc:preprocessor");
    return flags;
}
