#include "driver/recorded/load.h"

#include "base/env.h"
#include "base/path.h"
#include "flags/effects.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"
#include "plan/configured.h"
#include "plan/frameworks/framework_settings.h"
#include "toolchain/constraints.h"
#include "toolchain/find/packages.h"

typedef struct {
    const char *name;
    Strs words;
    bool for_nvcc;
} FlagList;

// Places

static void add_places(Arena *arena, Load *load, PlaceKind kind, const char *from, Strs paths) {
    EACH(i, paths) PUSH(arena, &load->places, (LoadPlace){kind, path_absolute(arena, from, paths.items[i])});
}

static void add_places_in_flags(Arena *arena, Load *load, FlagList list) {
    const char *cwd = flags_folder(load->machine, load->request);
    Strs command = both_lists(arena, (Strs){&list.name, 1, 1}, list.words);
    FlagEffects effects = flag_effects(arena, command, list.for_nvcc, (Strs){0}, (Strs){0}, cwd);
    // An archive to link has its place in the list even where it is not installed.
    Strs operands = flags_values(
        arena, flags_parse(arena, list.words, list.for_nvcc ? DIALECT_NVCC : DIALECT_GCC), OPTION_OPERAND);
    Strs files = {0};
    EACH(i, operands) strs_add_new(arena, &files, path_absolute(arena, cwd, operands.items[i]));
    EACH(i, effects.named_files) strs_add_new(arena, &files, effects.named_files.items[i]);
    EACH(i, effects.forced_includes) {
        const char *name = effects.forced_includes.items[i];
        strs_add_new(arena, path_is_absolute(name) ? &files : &load->forced_includes, name);
    }
    add_places(arena, load, PLACE_FILE, cwd, files);
    add_places(arena, load, PLACE_HEADERS, cwd, effects.include_dirs);
    add_places(arena, load, PLACE_LIBRARIES, cwd, effects.library_dirs);
    strs_extend(arena, &load->defines, effects.defines);
}

static void add_all_places(Arena *arena, Load *load, const FlagList *lists, size_t count) {
    const Request *request = load->request;
    const char *cwd = load->machine->cwd, *flags_dir = flags_folder(load->machine, request);
    Strs libraries = {0};
    EACH(i, request->libraries) {
        if (path_has_folder(request->libraries.items[i]))
            strs_add(arena, &libraries, request->libraries.items[i]);
    }
    add_places(arena, load, PLACE_FILE, cwd, both_lists(arena, request->sources, libraries));
    add_places(arena, load, PLACE_HEADERS, cwd, request->include_dirs);
    add_places(arena, load, PLACE_LIBRARIES, cwd, request->library_dirs);
    for (size_t i = 0; i < count; i++) add_places_in_flags(arena, load, lists[i]);
    if (request->text_dir)
        PUSH(arena, &load->places,
             (LoadPlace){PLACE_NEIGHBOURS, path_absolute(arena, cwd, request->text_dir)});
    if (load->forced_includes.count) PUSH(arena, &load->places, (LoadPlace){PLACE_NEIGHBOURS, flags_dir});
    Strs compiler = {(const char *[]){"compiler"}, 1, 1};
    add_places(arena, load, PLACE_VARIABLE, cwd,
               flag_effects(arena, compiler, false, (Strs){0}, load->machine->env, flags_dir).include_dirs);
}

// Options

static void add_option(Arena *arena, Load *load, const char *name, const char *value) {
    if (value && *value) PUSH(arena, &load->options, (LoadOption){name, value, value});
}

static void add_list(Arena *arena, Load *load, const char *name, Strs words) {
    add_option(arena, load, name, shell_join(arena, words));
}

static const char *without_place(Arena *arena, const Load *load, const char *word) {
    size_t best = 0, longest = 0;
    EACH(i, load->places) {
        const LoadPlace *place = &load->places.items[i];
        if (place->kind == PLACE_VARIABLE || strlen(place->path) <= longest || !strstr(word, place->path))
            continue;
        best = i;
        longest = strlen(place->path);
    }
    if (longest <= 1) return word;
    return without_place(
        arena, load,
        str_replace(arena, word, load->places.items[best].path, str_format(arena, "<%zu>", best)));
}

static void add_list_with_places(Arena *arena, Load *load, const char *name, Strs words) {
    Strs movable = {0};
    EACH(i, words) strs_add(arena, &movable, without_place(arena, load, words.items[i]));
    if (words.count)
        PUSH(arena, &load->options, (LoadOption){name, shell_join(arena, words), shell_join(arena, movable)});
}

// Of a file's name only the suffix counts, since temporary files are called anything.
static void add_sources(Arena *arena, Load *load) {
    const Request *request = load->request;
    Strs kinds = {0};
    EACH(i, request->sources) {
        const char *path = request->sources.items[i];
        strs_add(arena, &kinds, is_cuda_source(request_builder(request), path) ? ".cu" : path_suffix(path));
    }
    EACH(i, request->texts) {
        SourceText text = request->texts.items[i];
        strs_add(arena, &kinds, text.name);
        add_option(arena, load, str_format(arena, "the text of %s", text.name),
                   digest_value(arena, digest_of(text.content)));
    }
    add_list(arena, load, "the list of sources", kinds);
}

static void add_keywords(Arena *arena, Load *load) {
    const Request *request = load->request;
    const BuilderRules *builder = request_builder(request);
    const struct {
        const char *name, *value;
    } keywords[] = {
        {"the system", str_format(arena, SYSTEM_NAME " %s", os_cpu_name())},
        {"the builder", builder->name},
        {"the framework", request->framework.row ? request->framework.row->name : NULL},
        {"the kind", LIST("module", "shared", "exe")[request->kind]},
        {"name", request->name},
        {"arch", request->arch},
        {"cuda", builder->of_framework ? NULL : request->cuda}, // there it only says where nvcc is
        {"cudnn", request->cudnn},
        {"host_compiler", request->host_compiler},
        {"compiler", request->compiler},
        {"with_cuda", request->with_cuda && !request_cuda_source(request) ? "on" : NULL},
        {"debug", request->debug ? "on" : NULL},
        {"lineinfo", request->lineinfo ? "on" : NULL},
        {"rdc", request->rdc ? "on" : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        add_option(arena, load, keywords[i].name, keywords[i].value);
    add_list(arena, load, "instances", request->kernels.instances);
    add_list(arena, load, "defines", request->defines);
    add_list(arena, load, "the list of macros in the flags", load->defines);
    add_list_with_places(arena, load, "libraries", request->libraries);
}

// Those that only say where tools are do not count, since an image without the tools lacks them too.
static void add_settings(Arena *arena, Load *load) {
    const Machine *machine = load->machine;
    for (const char *const *name = LIST("CUDAFE_FLAGS", "PTXAS_FLAGS", "CCC_OVERRIDE_OPTIONS", "INCLUDES",
                                        "SYSTEM_INCLUDES", "LIBRARIES", "CL", "_CL_", "LINK", "_LINK_");
         *name; name++)
        add_option(arena, load, *name, env_get(machine->env, *name));
    if (!request_builder(load->request)->takes_features) return;
    for (const char *const *name = LIST("CUWELD_WITH", "CUWELD_WITHOUT", "CUWELD_CONFIG", "CUWELD_CPU_FLAGS");
         *name; name++)
        add_option(arena, load, *name, setting_get(arena, machine, *name));
    Preferences saved;
    Error error = {.arena = arena};
    if (!saved_read(arena, machine, &saved, &error)) add_option(arena, load, SAVED_FILE, error.message);
    bool has_features = false;
    EACH(i, saved) {
        Preference answer = preference_for(saved, saved.items[i].key);
        bool is_feature = str_starts(answer.key, SAVED_FEATURE_PREFIX);
        has_features |= is_feature;
        if (is_feature || str_in(answer.key, LIST("cpu_flags", "config")))
            add_option(arena, load, answer.origin, answer.value);
    }
    // It decides whether saved features are meant for a load.
    Digest project;
    if (has_features &&
        digest_of_file(path_join(arena, machine->cwd, "pyproject.toml"), &project, &(uint64_t){0}))
        add_option(arena, load, "pyproject.toml", digest_value(arena, project));
}

static Digest key_of(const Load *load) {
    const Request *request = load->request;
    Hasher hasher = hash_begin();
    hash_str(&hasher, load->kind, load->name);
    hash_strs(&hasher, "defines", request->defines);
    hash_strs(&hasher, "macros", load->defines);
    EACH(i, request->texts) hash_field(&hasher, "text", request->texts.items[i].content);
    EACH(i, request->sources) {
        const char *path = load->places.items[i].path;
        Digest content = {0};
        if (str_in(path_suffix(path), LIST(".cu", ".cpp", ".cc")))
            digest_of_file(path, &content, &(uint64_t){0});
        hash_digest(&hasher, "source", content);
    }
    return hash_end(&hasher);
}

// A caller that has imported torch's builder passes them on even if they are unchanged.
static bool has_edited_torch_flags(Arena *arena, const Request *request) {
    Strs usual = {0};
    strs_add_list(arena, &usual, TORCH_NVCC_FLAGS);
    return request->torch.has_nvcc_flags &&
           !str_equal(shell_join(arena, usual), shell_join(arena, request->torch.nvcc_flags));
}

void load_describe(Arena *arena, Load *load) {
    const Request *request = load->request;
    bool uses_nvcc = request_cuda_source(request) || !request_builder(request)->of_framework;
    bool edited = has_edited_torch_flags(arena, request);
    Needs needs = request_choices(request);
    Flags for_nvcc = flags_parse(arena, uses_nvcc ? all_nvcc_flags(arena, load->machine, &needs) : (Strs){0},
                                 DIALECT_NVCC);
    const FlagList lists[] = {
        {"cflags", request->cflags, false},
        {"cuda_flags", flags_without(arena, for_nvcc, OPTION_HOST_COMPILER), true},
        {"ldflags", request->ldflags, false},
        {"COMMON_NVCC_FLAGS", edited ? request->torch.nvcc_flags : (Strs){0}, true},
        {"the framework's list of flags",
         both_lists(arena, request->framework.cflags, request->framework.ldflags), false},
    };
    const char *first = request->sources.count ? request->sources.items[0]
                        : request->texts.count ? request->texts.items[0].name
                                               : "";
    load->name = request->name ? request->name : path_stem(arena, first);
    if (load->instance) load->name = str_format(arena, "%s.%s", load->name, load->instance);
    add_all_places(arena, load, lists, COUNT_OF(lists));
    add_sources(arena, load);
    add_keywords(arena, load);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        add_list_with_places(arena, load, lists[i].name, lists[i].words);
    if (edited && !request->torch.nvcc_flags.count) add_option(arena, load, "COMMON_NVCC_FLAGS", "[]");
    add_settings(arena, load);
    load->key = key_of(load);
}

// The process that loads

const char *load_package(Arena *arena, const Load *load, const char *name) {
    return package_folder(arena, &(Python){.search_path = load->request->python_path}, name, "__init__.py");
}

static const char *with_cxx_abi(Arena *arena, const char *release, bool cxx11_abi) {
    return cxx11_abi ? release : str_format(arena, "%s with the old C++ ABI", release);
}

static const char *torch_abi(Arena *arena, const Load *load, const Python *python) {
    const Torch *torch = torch_find(arena, load->machine, python);
    return torch ? with_cxx_abi(arena, torch_build_name(arena, torch), torch->cxx11_abi) : NULL;
}

const char *load_abi(Arena *arena, const Load *load, const char *name) {
    const Python python = {.search_path = load->request->python_path};
    if (str_equal(name, ABI_PYTHON)) return load->module_suffix;
    if (str_equal(name, ABI_TORCH)) return torch_abi(arena, load, &python);
    if (str_equal(name, ABI_PROCESSOR)) return digest_value(arena, processor_digest(arena));
    if (str_equal(name, ABI_CPU_ARCH)) return load_arch_list(arena, load, &(ArchRequest){0});
    if (str_equal(name, ABI_TENSORFLOW)) {
        const TensorFlow *found = tensorflow_find(arena, load->machine, &python);
        return found ? with_cxx_abi(arena, version_text(arena, found->version), found->cxx11_abi) : NULL;
    }
    if (str_equal(name, ABI_JAXLIB)) {
        const char *folder = load_package(arena, load, name);
        return folder ? package_version(arena, folder, name) : NULL;
    }
    if (!str_equal(name, ABI_DEVICE)) return NULL;
    const char *device = setting_text(arena, load->request->device);
    if (!device) device = setting_get(arena, load->machine, "CUWELD_DEVICE");
    device = device ? str_lower(arena, device) : "gpu";
    return str_equal(device, "cuda") ? "gpu" : device;
}

const char *load_arch_list(Arena *arena, const Load *load, ArchRequest *request) {
    Needs needs = request_choices(load->request);
    Error ignored = {.arena = arena};
    needs.uses_torch = needs.torch_conventions;
    if (needs.arch) return NULL;
    saved_read(arena, load->machine, &needs.preferences, &ignored);
    read_archs(arena, load->machine, &needs, request, &ignored);
    return choice_of_archs(arena, load->machine, &needs).value;
}
