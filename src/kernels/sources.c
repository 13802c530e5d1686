#include "kernels/sources.h"

#include "base/map.h"
#include "base/pack.h"
#include "base/path.h"
#include "exec/disk_memo.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"
#include "source/libraries.h"
#include "source/lookups.h"
#include "toolchain/choose/discovery.h"

static Strs values_for_both_compilers(Arena *arena, const KernelSources *sources, Option option) {
    Strs values = flags_values(arena, sources->cflags, option);
    strs_extend(arena, &values, flags_values(arena, sources->cuda_flags, option));
    return values;
}

static bool choose_device(Arena *arena, const Machine *machine, KernelSources *sources, Error *error) {
    const char *given = setting_text(arena, sources->request.device);
    const char *origin = given ? "device" : "CUWELD_DEVICE";
    if (!given) given = setting_get(arena, machine, origin);
    const char *device = given ? str_lower(arena, given) : "gpu";
    sources->on_cpu = str_equal(device, "cpu");
    if (sources->on_cpu || str_in(device, LIST("gpu", "cuda"))) return true;
    fail(error, ERR_USAGE, "%s is '%s', not cpu or gpu", origin, given);
    return str_starts_any(device, LIST("cuda:", "gpu:"))
               ? error_hint(error, "say 'gpu': a kernel runs on the GPU that holds its arrays")
               : false;
}

// Left undefined, __CUDA_ARCH__ would empty a kernel that tests it, and nothing would say so.
static bool choose_cpu_arch(Arena *arena, const Machine *machine, KernelSources *sources, Error *error) {
    enum { DEFAULT_ARCH = 90 };
    ArchRequest request = {0};
    if (!read_archs(arena, machine, &sources->inputs.needs, &request, error)) return false;
    Archs archs =
        request.exact.count || !request.families.count ? request.exact : request.families.items[0].members;
    sources->cpu_arch = 10 * (archs.count ? LAST(archs).number : DEFAULT_ARCH);
    return true;
}

// Every name that looks included counts, whatever #if is around it, so a wrong guess there hides no change.
// `watched` gets the files and folders that the answer depends on.
static Digest read_digest(Arena *arena, const KernelSources *sources, Strs more_dirs, Strs *watched) {
    Strs files = {0}, folders = strs_copy(arena, sources->include_dirs);
    strs_extend(arena, &folders, more_dirs);
    EACH(i, sources->files) strs_extend(arena, &files, sources->files.items[i].expansion.files);
    Hasher hasher = hash_begin();
    Map seen = {0};
    strs_extend(arena, watched, folders);
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i], *real = os_real_path(arena, path);
        const char *folder = os_real_path(arena, path_parent(arena, path));
        Bytes text;
        hash_str(&hasher, "file", path);
        if (!real || !map_add(arena, &seen, str_format(arena, "%s\n%s", folder, real)) ||
            !os_read_file(arena, path, &text))
            continue;
        hash_field(&hasher, "content", text);
        strs_add(arena, watched, path);
        if (map_add(arena, &seen, folder)) strs_add(arena, watched, folder);
        Strs names = {0};
        add_included_names(arena, text, &names);
        add_probed_names(arena, text, &names);
        EACH(j, names) {
            const char *beside = find_included(arena, names.items[j], path, (Strs){0});
            const char *searched = find_included(arena, names.items[j], NULL, folders);
            if (beside) strs_add(arena, &files, beside);
            if (searched) strs_add(arena, &files, searched);
        }
    }
    return hash_end(&hasher);
}

static Digest stamps_digest(Strs paths) {
    Hasher hasher = hash_begin();
    EACH(i, paths) hash_stamp(&hasher, paths.items[i]);
    return hash_end(&hasher);
}

// Reading CUB's headers takes a quarter of a second, so the answer is kept while their stamps stand.
Digest kernel_sources_whole_digest(Arena *arena, const Cache *cache, const KernelSources *sources,
                                   Strs compiler_dirs) {
    Hasher hasher = cache_key("kernel headers");
    hash_digest(&hasher, "sources", sources->content);
    hash_strs(&hasher, "own folders", sources->include_dirs);
    hash_strs(&hasher, "compiler's folders", compiler_dirs);
    Digest key = hash_end(&hasher);
    Unpacker in = {0};
    if (cache_get_record(arena, cache, key, &in.rest)) {
        Digest whole = unpack_digest(&in), stamps = unpack_digest(&in);
        if (digest_equal(stamps, stamps_digest(unpack_strs(arena, &in))) && !in.failed) return whole;
    }
    int64_t last_tick = os_file_clock() - 1;
    Strs watched = {0};
    Digest whole = read_digest(arena, sources, compiler_dirs, &watched);
    Buf record = {.arena = arena};
    pack_digest(&record, whole);
    pack_digest(&record, stamps_digest(watched));
    pack_strs(&record, watched);
    EACH(i, watched) {
        if (may_postdate(os_file_info(watched.items[i]), last_tick)) return whole;
    }
    cache_put_record(arena, cache, key, buf_bytes(&record));
    return whole;
}

bool kernel_sources_unchanged(const KernelSources *sources, Error *error) {
    Arena *scratch = arena_new();
    bool same = digest_equal(read_digest(scratch, sources, (Strs){0}, &(Strs){0}), sources->content);
    arena_free(scratch);
    if (same) return true;
    fail(error, ERR_SOURCE_CHANGED, "the sources of %s have changed since they were loaded",
         sources->inputs.name);
    return error_hint(error, "load them again");
}

static ExpandOptions expand_options(Arena *arena, const KernelSources *sources, Language language) {
    ExpandOptions options = {.include_dirs = sources->include_dirs};
    bool has_standard = values_for_both_compilers(arena, sources, OPTION_STANDARD).count;
    strs_add(arena, &options.defines, has_standard ? "__cplusplus=__cplusplus" : "__cplusplus=201703L");
    strs_add(arena, language == LANGUAGE_CUDA ? &options.defines : &options.undefined, "__CUDACC__");
    strs_add(arena, sources->on_cpu ? &options.defines : &options.undefined, "CUWELD_CPU");
    if (sources->on_cpu) STRS_ADD(arena, &options.undefined, "__NVCC__", "__CUDACC_RTC__");
    if (sources->on_cpu && language == LANGUAGE_CUDA)
        strs_add_format(arena, &options.defines, "__CUDA_ARCH__=%d", sources->cpu_arch);
    strs_extend(arena, &options.defines, sources->request.defines);
    strs_extend(arena, &options.defines, values_for_both_compilers(arena, sources, OPTION_DEFINE));
    return options;
}

static bool may_sync_grid(const Expansion *expansion) {
    EACH(i, expansion->other_headers) {
        if (strstr(expansion->other_headers.items[i], "cooperative_groups")) return true;
    }
    return words_have(expansion->words, "this_grid") || words_have(expansion->words, "grid_group");
}

// A project's copy of CCCL offers no more than the toolkit's does.
static void drop_offers_of(Arena *arena, LibraryDirs cccl, Declarations *found) {
    size_t kept = 0;
    EACH(i, found->offers) {
        if (!is_library_header(arena, cccl, found->offers.items[i].file))
            found->offers.items[kept++] = found->offers.items[i];
    }
    found->offers.count = kept;
}

static bool read_file(Arena *arena, const ExpandOptions *options, LibraryDirs cccl, KernelSource *file) {
    if (!expand_source(arena, file->source.path, options, &file->expansion)) return false;
    if (file->source.language == LANGUAGE_CUDA || file->source.language == LANGUAGE_CXX)
        file->declarations = declarations_read(arena, file->expansion.words);
    if (cccl.count) drop_offers_of(arena, cccl, &file->declarations);
    return true;
}

static bool has_outdated_guard(Arena *arena, const KernelSource *file) {
    EACH(i, file->declarations.offers) {
        const char *guard = file->declarations.offers.items[i].guard;
        Words words = words_of(arena, guard ? guard : "");
        EACH(j, words) {
            if (map_get(&file->expansion.changed_after_use, words.items[j].text)) return true;
        }
    }
    return false;
}

static bool read_files(Arena *arena, KernelSources *sources, Error *error) {
    LibraryDirs cccl = {0};
    EACH(i, sources->include_dirs) library_dirs_add_cccl(arena, &cccl, sources->include_dirs.items[i]);
    sources->files.count = 0;
    EACH(i, sources->inputs.sources) {
        KernelSource file = {.source = sources->inputs.sources.items[i]};
        ExpandOptions options = expand_options(arena, sources, file.source.language);
        bool is_read = read_file(arena, &options, cccl, &file);
        options.spelled_out = file.expansion.changed_after_use;
        if (!is_read || (has_outdated_guard(arena, &file) && !read_file(arena, &options, cccl, &file)))
            return fail(error, ERR_SOURCE_NOT_FOUND, "cannot read %s: %s", file.source.path,
                        os_last_error(arena));
        sources->hides_includes |= file.expansion.hides_includes;
        sources->may_sync_grid |=
            !sources->on_cpu && file.source.language == LANGUAGE_CUDA && may_sync_grid(&file.expansion);
        PUSH(arena, &sources->files, file);
    }
    return true;
}

static bool check_offers(const KernelSources *sources, Error *error) {
    const Needs *needs = &sources->inputs.needs;
    bool offers = false;
    // Where a syntax error hides the kernels, the compiler has the better message.
    EACH(i, sources->files) {
        const KernelSource *file = &sources->files.items[i];
        offers |= file->declarations.offers.count || words_have(file->expansion.words, "__global__");
    }
    const char *first = path_name(sources->inputs.sources.items[0].path);
    if (sources->inputs.has_torch_library) {
        fail(error, ERR_NO_BINDING, "%s registers torch ops but defines no Python module", first);
        return error_hint(error,
                          "add a PyInit_ function, or build with `--kind shared` for torch.ops.load_library");
    }
    if (offers && !needs->uses_python) return true;
    if (offers) {
        fail(error, ERR_NO_BINDING, "%s uses %s's headers but defines no Python module", first,
             needs->uses_torch ? "torch" : "Python");
        return error_hint(error, "add a PYBIND11_MODULE, an NB_MODULE or a PyInit_ function; bare kernels "
                                 "may include only headers that need no Python, such as c10/util/Half.h");
    }
    fail(error, ERR_NO_BINDING, "%s%s no Python module, kernel or host function", first,
         sources->files.count > 1 ? " and the other sources define" : " defines");
    return error_hint(error, "Python can call what is __global__, and C++ functions that are not static");
}

bool kernel_sources_read(Arena *arena, const Machine *machine, const Request *request, KernelSources *sources,
                         Error *error) {
    *sources = (KernelSources){.request = *request, .env = machine->env, .cwd = machine->cwd};
    sources->request.kind = KIND_SHARED;
    sources->request.kernels.only_torch_headers = true;
    if (!choose_device(arena, machine, sources, error) ||
        !inputs_read(arena, machine, &sources->request, &sources->inputs, error) ||
        (sources->on_cpu && !choose_cpu_arch(arena, machine, sources, error)))
        return false;
    sources->cflags = flags_parse(arena, sources->request.cflags, DIALECT_GCC);
    sources->cuda_flags =
        flags_parse(arena, all_nvcc_flags(arena, machine, &sources->inputs.needs), DIALECT_NVCC);
    sources->include_dirs = strs_copy(arena, sources->inputs.include_dirs);
    Strs named = values_for_both_compilers(arena, sources, OPTION_INCLUDE_DIR);
    strs_extend(arena, &named, values_for_both_compilers(arena, sources, OPTION_SYSTEM_INCLUDE_DIR));
    EACH(i, named)
        strs_add_new(arena, &sources->include_dirs, path_absolute(arena, machine->cwd, named.items[i]));
    if (!read_files(arena, sources, error)) return false;
    sources->content = read_digest(arena, sources, (Strs){0}, &(Strs){0});
    return check_offers(sources, error);
}
