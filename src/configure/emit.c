// The chosen tools as a shell script and as a CMake toolchain file.
#include "configure/output.h"

#include "base/path.h"
#include "base/shell.h"
#include "flags/nvcc_quoting.h"
#include "flags/options.h"

// The names under which each library's usual Find modules and setup scripts look for it.
static const char *const library_prefixes[TOPIC_COUNT] = {
    [ASK_CUDNN] = "CUDNN", [ASK_NCCL] = "NCCL", [ASK_TENSORRT] = "TENSORRT"};

static const char *cmake_archs(Arena *arena, Archs archs) {
    Strs words = {0};
    EACH(i, archs) {
        Arch arch = archs.items[i];
        strs_add_format(arena, &words, "%s%s", strchr(arch_name(arena, arch), '_') + 1,
                        !arch.ptx     ? "-real"
                        : !arch.cubin ? "-virtual"
                                      : "");
    }
    return strs_join(arena, words, ";");
}

static Strs host_flags(Arena *arena, const Interview *interview) {
    const FeatureSelection *selection = &interview->selection;
    Strs flags = strs_copy(arena, selection->extras.cflags);
    if (selection->debug) strs_add(arena, &flags, "-g");
    strs_extend(arena, &flags, interview->cpu_flags);
    EACH(i, selection->extras.defines)
        strs_add_format(arena, &flags, "-D%s", selection->extras.defines.items[i]);
    return flags;
}

static Strs link_flags(Arena *arena, const Interview *interview) {
    Strs flags = strs_copy(arena, interview->selection.extras.ldflags);
    if (interview->selection.links_statically) STRS_ADD(arena, &flags, "-static-libstdc++", "-static-libgcc");
    return flags;
}

static const char *joined(Arena *arena, Strs flags) { return flags.count ? shell_join(arena, flags) : NULL; }

void export_variable(Buf *text, const char *name, const char *value) {
    if (value) buf_format(text, "export %s=%s\n", name, shell_quote(text->arena, value));
}

static void prepend_folder(Buf *text, const char *name, const char *folder) {
    buf_format(text, "export %s=%s\"${%s:+:$%s}\"\n", name, shell_quote(text->arena, folder), name, name);
}

const char *configuration_sh(Arena *arena, const Interview *interview) {
    const Toolchain *tools = &interview->tools;
    Buf text = {.arena = arena};
    export_variable(&text, "CC", tools->host->cc);
    export_variable(&text, "CXX", tools->host->cxx);
    export_variable(&text, "CFLAGS", joined(arena, host_flags(arena, interview)));
    export_variable(&text, "CXXFLAGS", joined(arena, host_flags(arena, interview)));
    export_variable(&text, "LDFLAGS", joined(arena, link_flags(arena, interview)));
    export_variable(&text, "PYTHON", interview_value(arena, interview, ASK_PYTHON));
    if (!tools->toolkit) return buf_str(&text);
    export_variable(&text, "CUDA_HOME", toolkit_home(tools->toolkit));
    export_variable(&text, "CUDA_PATH", toolkit_home(tools->toolkit));
    export_variable(&text, "CUDACXX", tools->cuda_clang ? tools->cuda_clang : tools->toolkit->nvcc);
    export_variable(&text, "CUDAHOSTCXX", tools->cuda_host->cxx);
    // Only this reaches an nvcc before 12.6 that a Makefile runs bare.
    if (release_compare(tools->toolkit->version, (Version){12, 6, 0}) < 0)
        buf_format(&text,
                   "export NVCC_PREPEND_FLAGS=\"${NVCC_PREPEND_FLAGS:+$NVCC_PREPEND_FLAGS }\"-ccbin=%s\n",
                   shell_quote(arena, tools->cuda_host->cxx));
    else
        export_variable(&text, "NVCC_CCBIN", tools->cuda_host->cxx);
    export_variable(&text, "CUDAARCHS", cmake_archs(arena, tools->archs));
    export_variable(&text, "TORCH_CUDA_ARCH_LIST", archs_torch_list(arena, tools->archs, ";"));
    prepend_folder(&text, "PATH", path_parent(arena, tools->toolkit->nvcc));
    prepend_folder(&text, "LIBRARY_PATH", strs_join(arena, tools->toolkit->library_dirs, ":"));
    for (size_t topic = ASK_CUDNN; topic <= ASK_TENSORRT; topic++) {
        const CudaLibrary *library = interview->libraries[topic];
        if (!library) continue;
        const char *prefix = library_prefixes[topic];
        export_variable(&text, str_format(arena, "%s_ROOT", prefix),
                        interview_value(arena, interview, topic));
        export_variable(&text, str_format(arena, "%s_INCLUDE_DIR", prefix), library->include_dir);
        export_variable(&text, str_format(arena, "%s_LIB_DIR", prefix), path_parent(arena, library->file));
    }
    return buf_str(&text);
}

// `type` makes it a cache entry, which -D on the command line overrides. NULL for a plain variable.
static void set(Buf *text, const char *name, const char *value, const char *type) {
    if (!value) return;
    buf_format(text, "set(%s \"", name);
    for (; *value; value++) buf_format(text, "%s%c", strchr("\\\"$", *value) ? "\\" : "", *value);
    buf_format(text, "\"%s)\n", type ? str_format(text->arena, " CACHE %s \"\"", type) : "");
}

static const char *cuda_flags(Arena *arena, const Interview *interview) {
    const Toolchain *tools = &interview->tools;
    Strs flags = strs_copy(arena, tools->cuda_flags), host = host_flags(arena, interview);
    if (tools->cuda_clang)
        strs_extend(arena, &flags, host);
    else
        nvcc_add_host_flags(arena, THIS_SHELL, &flags, flags_parse(arena, host, DIALECT_GCC));
    strs_extend(arena, &flags, interview->selection.extras.cuda_flags);
    if (interview->selection.debug && !tools->cuda_clang) strs_add(arena, &flags, "-G");
    // CMake links a test program, and the nvcc of NVIDIA's wheels looks for its runtime in a lib64 that they
    // lack.
    if (str_equal(tools->toolkit->layout, "wheels") && !tools->cuda_clang)
        strs_add_format(arena, &flags, "-L%s", tools->toolkit->library_dirs.items[0]);
    return joined(arena, flags);
}

// FindCUDAToolkit knows only libNAME.so, and NVIDIA's wheels have only libNAME.so.N.
static void add_versioned_libraries(Buf *text, const Toolchain *tools) {
    Arena *arena = text->arena;
    for (const char *const *name = LIST("cudart", "cublas", "cublasLt", "cufft", "curand", "cusolver",
                                        "cusparse", "nvrtc", "nvJitLink");
         *name; name++) {
        const char *file = toolchain_library_file(arena, tools, *name);
        if (!file || !strstr(path_name(file), ".so.")) continue;
        set(text, str_format(arena, "CUDA_%s_LIBRARY", *name), file, "FILEPATH");
        if (str_equal(*name, "cudart")) set(text, "CUDA_CUDART", file, "FILEPATH");
    }
}

static void add_cuda(Buf *text, const Interview *interview) {
    Arena *arena = text->arena;
    const Toolchain *tools = &interview->tools;
    const char *root = flags_value(flags_parse(arena, tools->cuda_flags, DIALECT_GCC), OPTION_CUDA_PATH);
    set(text, "CMAKE_CUDA_COMPILER", tools->cuda_clang ? tools->cuda_clang : tools->toolkit->nvcc, NULL);
    set(text, "CMAKE_CUDA_HOST_COMPILER", tools->cuda_clang ? NULL : tools->cuda_host->cxx, NULL);
    set(text, "CMAKE_CUDA_ARCHITECTURES", cmake_archs(arena, tools->archs), "STRING");
    set(text, "CMAKE_CUDA_FLAGS_INIT", cuda_flags(arena, interview), NULL);
    set(text, "CUDAToolkit_ROOT", root ? root : toolkit_home(tools->toolkit), "PATH");
    add_versioned_libraries(text, tools);
    for (size_t topic = ASK_CUDNN; topic <= ASK_TENSORRT; topic++) {
        const CudaLibrary *library = interview->libraries[topic];
        if (!library) continue;
        set(text, str_format(arena, "%s_INCLUDE_DIR", library_prefixes[topic]), library->include_dir, "PATH");
        set(text, str_format(arena, "%s_LIBRARY", library_prefixes[topic]), library->file, "FILEPATH");
    }
}

const char *configuration_cmake(Arena *arena, const Interview *interview) {
    const Toolchain *tools = &interview->tools;
    Buf text = {.arena = arena};
    buf_add_str(&text,
                "# From `cuweld configure --emit cmake`. Use it with `cmake --toolchain THIS_FILE`.\n");
    set(&text, "CMAKE_C_COMPILER", tools->host->cc, NULL);
    set(&text, "CMAKE_CXX_COMPILER", tools->host->cxx, NULL);
    for (const char *const *name = LIST("CMAKE_C_FLAGS_INIT", "CMAKE_CXX_FLAGS_INIT"); *name; name++)
        set(&text, *name, joined(arena, host_flags(arena, interview)), NULL);
    for (const char *const *kind = LIST("EXE", "SHARED", "MODULE"); *kind; kind++)
        set(&text, str_format(arena, "CMAKE_%s_LINKER_FLAGS_INIT", *kind),
            joined(arena, link_flags(arena, interview)), NULL);
    for (const char *const *name = LIST("Python_EXECUTABLE", "Python3_EXECUTABLE"); *name; name++)
        set(&text, *name, interview_value(arena, interview, ASK_PYTHON), "FILEPATH");
    if (tools->toolkit) add_cuda(&text, interview);
    EACH(i, interview->selection.states) {
        const FeatureState *state = &interview->selection.states.items[i];
        if (state->on || state->feature->declared)
            set(&text, feature_macro(arena, state->feature), state->on ? "ON" : "OFF", NULL);
    }
    return buf_str(&text);
}
