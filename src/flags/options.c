#include "flags/options.h"

typedef enum {
    ALONE,    // -c
    PREFIX,   // -fdump-tree-all: what follows the name is the value
    SEPARATE, // -std c++17, -std=c++17
    JOINED,   // the same, or -Ifolder
    NUMBER,   // the same, but only digits are joined: -t4
    SWITCH    // -rdc, -rdc=false, -rdc false
} Arity;

typedef struct {
    const char *const *names;
    unsigned dialects;
    Arity arity;
    Option option;
    unsigned traits;
} Row;

enum {
    GCC = DIALECT_GCC,
    NVCC = DIALECT_NVCC,
    LD = DIALECT_LINKER,
    DRIVERS = GCC | NVCC,
    ALL = GCC | NVCC | LD,
    HEADER_DIR = TRAIT_PREPROCESSOR | TRAIT_INCLUDE_DIR,
    SIDE_FILES = TRAIT_UNCACHED | TRAIT_NO_PLAIN_COMPILE
};

// The longest name that fits a word wins, so the order is free.
// clang-format off
static const Row rows[] = {
    {LIST("@"), GCC | LD, PREFIX, OPTION_OPTION_FILE, 0},
    {LIST("@"), NVCC, PREFIX, OPTION_OPTION_FILE, TRAIT_NO_PLAIN_COMPILE}, // only with MSVC
    {LIST("-optf", "--options-file"), NVCC, SEPARATE, OPTION_OPTION_FILE, TRAIT_COMMA_LIST},

    // The preprocessor
    {LIST("-I"), DRIVERS, JOINED, OPTION_INCLUDE_DIR, HEADER_DIR | TRAIT_NVRTC_IMPLIED},
    {LIST("--include-path", "--include-directory"), DRIVERS, SEPARATE, OPTION_INCLUDE_DIR, HEADER_DIR | TRAIT_NVRTC_IMPLIED},
    {LIST("-isystem"), DRIVERS, JOINED, OPTION_SYSTEM_INCLUDE_DIR, HEADER_DIR},
    {LIST("--system-include"), NVCC, SEPARATE, OPTION_SYSTEM_INCLUDE_DIR, HEADER_DIR},
    {LIST("-iquote", "-idirafter", "-isystem-after", "-cxx-isystem", "-stdlib++-isystem"), DRIVERS, JOINED, OPTION_OTHER, HEADER_DIR},
    {LIST("--include-directory-after"), GCC, SEPARATE, OPTION_OTHER, HEADER_DIR},
    {LIST("-D"), DRIVERS, JOINED, OPTION_DEFINE, TRAIT_PREPROCESSOR},
    {LIST("--define-macro"), DRIVERS, SEPARATE, OPTION_DEFINE, TRAIT_PREPROCESSOR},
    {LIST("-U"), DRIVERS, JOINED, OPTION_UNDEFINE, TRAIT_PREPROCESSOR},
    {LIST("--undefine-macro"), DRIVERS, SEPARATE, OPTION_UNDEFINE, TRAIT_PREPROCESSOR},
    {LIST("-include"), DRIVERS, JOINED, OPTION_FORCED_INCLUDE, TRAIT_PREPROCESSOR},
    {LIST("--include", "--pre-include"), DRIVERS, SEPARATE, OPTION_FORCED_INCLUDE, TRAIT_PREPROCESSOR},
    {LIST("-imacros", "--imacros"), DRIVERS, JOINED, OPTION_FORCED_MACROS, TRAIT_PREPROCESSOR},
    {LIST("-x"), GCC, JOINED, OPTION_LANGUAGE, TRAIT_PREPROCESSOR | TRAIT_NAMES_NO_FILE},
    {LIST("-x", "--x"), NVCC, SEPARATE, OPTION_LANGUAGE, TRAIT_PREPROCESSOR | TRAIT_NAMES_NO_FILE},
    {LIST("-iwithprefix", "--include-with-prefix"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_UNCACHED},
    {LIST("-include-pch"), DRIVERS, SEPARATE, OPTION_OTHER, TRAIT_STOCK_ONLY},
    {LIST("-P", "-C", "-CC", "-dD", "-dM", "-dI", "-dN", "-dU"), DRIVERS, ALONE, OPTION_OTHER, TRAIT_STOCK_ONLY},
    {LIST("-finput-charset", "-fdirectives-only", "-traditional", "-fpch-", "-Wunused-macros"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_STOCK_ONLY},

    // The code
    {LIST("-std", "--std"), DRIVERS, SEPARATE, OPTION_STANDARD, TRAIT_NVRTC | TRAIT_NAMES_NO_FILE},
    {LIST("-O", "--optimize"), GCC, PREFIX, OPTION_OPTIMISE, TRAIT_NAMES_NO_FILE},
    {LIST("-O", "--optimize"), NVCC, NUMBER, OPTION_OPTIMISE, TRAIT_NVRTC_IMPLIED | TRAIT_NAMES_NO_FILE},
    {LIST("-Ofast"), DRIVERS, ALONE, OPTION_OPTIMISE, TRAIT_LOOSE_MATH},
    {LIST("-ffast-math", "-funsafe-math-optimizations", "-fassociative-math", "-freciprocal-math", "-ffinite-math-only",
          "-ffp-model=fast"), DRIVERS, ALONE, OPTION_OTHER, TRAIT_LOOSE_MATH},
    {LIST("-flto"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_LTO | TRAIT_NAMES_NO_FILE | TRAIT_ALSO_LINKS},
    {LIST("-fopenmp", "-pthread", "-stdlib="), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_ALSO_LINKS},
    {LIST("-fsanitize="), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_DEBUG_INFO | TRAIT_ALSO_LINKS},
    {LIST("--coverage"), ALL, ALONE, OPTION_OTHER, SIDE_FILES | TRAIT_ALSO_LINKS},
    {LIST("-ffp-contract="), DRIVERS, PREFIX, OPTION_FP_CONTRACT, TRAIT_NAMES_NO_FILE},
    {LIST("-march="), DRIVERS, PREFIX, OPTION_PROCESSOR, TRAIT_TARGET | TRAIT_NAMES_NO_FILE | TRAIT_FMA},
    {LIST("-mcpu=", "-mtune="), DRIVERS, PREFIX, OPTION_PROCESSOR, TRAIT_TARGET | TRAIT_NAMES_NO_FILE},
    {LIST("-mfma", "-mavx512", "-mavx10", "-mxop"), GCC, PREFIX, OPTION_OTHER, TRAIT_TARGET | TRAIT_FMA},
    {LIST("-m"), GCC, PREFIX, OPTION_OTHER, TRAIT_TARGET},
    {LIST("-m", "--machine"), NVCC, NUMBER, OPTION_OTHER, TRAIT_TARGET},
    {LIST("-target", "--target"), GCC, SEPARATE, OPTION_OTHER, TRAIT_TARGET | TRAIT_NAMES_NO_FILE},
    {LIST("--param", "-mllvm"), GCC, SEPARATE, OPTION_OTHER, 0},
    {LIST("-g", "-fsanitize"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_DEBUG_INFO},
    {LIST("-g", "--debug"), DRIVERS, ALONE, OPTION_OTHER, TRAIT_DEBUG_INFO | TRAIT_NVRTC_IMPLIED},
    {LIST("-g0", "-gno-"), DRIVERS, PREFIX, OPTION_OTHER, 0},
    {LIST("-g3", "-ggdb3"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_DEBUG_INFO | TRAIT_STOCK_ONLY},
    {LIST("-gsplit-dwarf"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_DEBUG_INFO | SIDE_FILES},
    {LIST("-ffile-prefix-map=", "-fmacro-prefix-map=", "-fdebug-prefix-map=", "-fprofile-prefix-map=", "-fcoverage-prefix-map="),
     DRIVERS, PREFIX, OPTION_PREFIX_MAP, TRAIT_NAMES_NO_FILE},
    // These show or emit what narrowing would drop.
    {LIST("-fplugin", "-fkeep-inline-functions", "-fkeep-static-", "-femit-all-decls", "-fno-eliminate-unused-debug-types",
          "-Wsystem-headers", "-fvisibility-ms-compat"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_STOCK_ONLY},

    // The driver's own tools
    {LIST("--sysroot"), ALL, SEPARATE, OPTION_SYSROOT, TRAIT_TARGET},
    {LIST("-isysroot"), DRIVERS, JOINED, OPTION_SYSROOT, 0},
    {LIST("-specs", "--specs"), DRIVERS, SEPARATE, OPTION_SPECS, 0},
    {LIST("-B"), DRIVERS, JOINED, OPTION_PROGRAM_PREFIX, TRAIT_TARGET},
    {LIST("-Bstatic", "-Bsymbolic", "-Bdynamic", "-Bdirect", "-Bshareable", "-Bno-", "-Bgroup"), DRIVERS, PREFIX, OPTION_OTHER, 0},
    {LIST("-wrapper"), GCC, SEPARATE, OPTION_OTHER, TRAIT_UNCACHED},

    // What is made
    {LIST("-c", "--compile"), DRIVERS, ALONE, OPTION_COMPILE, 0},
    {LIST("-E", "--preprocess"), DRIVERS, ALONE, OPTION_PREPROCESS, TRAIT_NO_PLAIN_COMPILE},
    {LIST("-o"), GCC | LD, JOINED, OPTION_OUTPUT, 0},
    {LIST("-o", "--output-file"), NVCC, SEPARATE, OPTION_OUTPUT, 0},
    {LIST("-MD", "--generate-dependencies-with-compile"), DRIVERS, ALONE, OPTION_DEPFILE, 0},
    {LIST("-MMD", "--generate-nonsystem-dependencies-with-compile"), DRIVERS, ALONE, OPTION_USER_DEPFILE, TRAIT_UNCACHED},
    {LIST("-MP", "--generate-dependency-targets"), DRIVERS, ALONE, OPTION_DEPFILE_PHONY, 0},
    {LIST("-MF"), GCC, JOINED, OPTION_DEPFILE_PATH, TRAIT_UNCACHED},
    {LIST("-MF", "--dependency-output"), NVCC, SEPARATE, OPTION_DEPFILE_PATH, TRAIT_UNCACHED},
    {LIST("-MT"), GCC, JOINED, OPTION_DEPFILE_TARGET, TRAIT_NAMES_NO_FILE},
    {LIST("-MT", "--dependency-target-name"), NVCC, SEPARATE, OPTION_DEPFILE_TARGET, TRAIT_NAMES_NO_FILE},
    {LIST("-MQ"), GCC, JOINED, OPTION_DEPFILE_QUOTED_TARGET, TRAIT_NAMES_NO_FILE},
    {LIST("-", "-S", "-M", "-MM", "-MG", "-V", "-h", "--version", "--generate-dependencies", "--generate-nonsystem-dependencies",
          "-fsyntax-only", "-dryrun", "--dryrun", "-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-cuda", "--cuda",
          "-optix-ir", "--optix-ir", "-ltoir", "--ltoir"), DRIVERS, ALONE, OPTION_OTHER, TRAIT_NO_PLAIN_COMPILE},
    {LIST("--help", "-fdeps-", "-odir", "--output-directory", "-print-", "-dump"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_NO_PLAIN_COMPILE},
    {LIST("-v", "--verbose"), ALL, ALONE, OPTION_VERBOSE, SIDE_FILES},
    {LIST("-H", "-###"), DRIVERS, ALONE, OPTION_OTHER, SIDE_FILES},
    {LIST("-save-temps", "--save-temps", "-keep", "--keep", "-coverage", "-ftest-coverage", "-fprofile", "-fdump-",
          "-fstack-usage", "-time", "--time", "-fmodule", "-MJ"), ALL, PREFIX, OPTION_OTHER, SIDE_FILES},
    {LIST("-fauto-profile", "-fbranch-probabilities", "-ftime-", "-fcallgraph-info", "-fopt-info", "-fdevice-time-trace",
          "--fdevice-time-trace", "-fsave-optimization-record", "-aux-info", "-fdiagnostics-format=sarif-file",
          "-fdiagnostics-format=json-file", "-fdiagnostics-add-output", "-fdiagnostics-set-output", "--serialize-diagnostics",
          "-fsymbol-partition", "-fcompare-debug", "-gen-opt-lto", "--gen-opt-lto"), DRIVERS, PREFIX, OPTION_OTHER, TRAIT_UNCACHED},

    // The linker
    {LIST("-L"), ALL, JOINED, OPTION_LIBRARY_DIR, 0},
    {LIST("--library-path"), ALL, SEPARATE, OPTION_LIBRARY_DIR, 0},
    {LIST("-l"), ALL, JOINED, OPTION_LIBRARY, 0},
    {LIST("--library"), NVCC | LD, SEPARATE, OPTION_LIBRARY, 0},
    {LIST("-shared", "--shared"), ALL, ALONE, OPTION_SHARED, 0},
    {LIST("-T"), ALL, JOINED, OPTION_LINKER_SCRIPT, 0},
    {LIST("-s"), GCC, ALONE, OPTION_STRIP, 0},
    {LIST("-s", "-x", "--strip-all", "--discard-all"), LD, ALONE, OPTION_STRIP, 0},
    {LIST("-e", "--entry", "-u", "-z"), GCC | LD, SEPARATE, OPTION_OTHER, TRAIT_NAMES_NO_FILE},
    {LIST("-soname", "--soname", "-h", "--undefined", "--wrap", "-wrap", "-init", "-fini", "--require-defined",
          "--export-dynamic-symbol"), LD, SEPARATE, OPTION_OTHER, TRAIT_NAMES_NO_FILE},
    {LIST("-Map", "--Map", "--dependency-file", "--out-implib", "--print-map", "--cref", "--reproduce", "--why-extract",
          "--print-archive-stats", "--print-symbol-counts"), ALL, PREFIX, OPTION_OTHER, TRAIT_UNCACHED},

    // CUDA
    {LIST("-gencode", "--generate-code"), NVCC, SEPARATE, OPTION_GENCODE, TRAIT_NAMES_NO_FILE},
    {LIST("-arch", "--gpu-architecture"), NVCC, SEPARATE, OPTION_ARCH, TRAIT_NAMES_NO_FILE},
    {LIST("-code", "--gpu-code"), NVCC, SEPARATE, OPTION_CODE, TRAIT_NAMES_NO_FILE},
    {LIST("-ccbin", "--compiler-bindir"), NVCC, SEPARATE, OPTION_HOST_COMPILER, TRAIT_NAMES_NO_FILE},
    {LIST("-allow-unsupported-compiler", "--allow-unsupported-compiler"), NVCC, ALONE, OPTION_ALLOW_UNSUPPORTED_COMPILER, 0},
    {LIST("--cuda-path"), GCC, SEPARATE, OPTION_CUDA_PATH, 0},
    {LIST("-cudart", "--cudart"), NVCC, SEPARATE, OPTION_CUDART, TRAIT_NAMES_NO_FILE},
    {LIST("-rdc", "--relocatable-device-code"), NVCC, SWITCH, OPTION_RDC, TRAIT_NAMES_NO_FILE},
    {LIST("-dc", "--device-c"), NVCC, ALONE, OPTION_DEVICE_COMPILE, 0},
    {LIST("-dw", "--device-w"), NVCC, ALONE, OPTION_WHOLE_COMPILE, 0},
    {LIST("-dlink", "--device-link"), NVCC, ALONE, OPTION_DEVICE_LINK, TRAIT_NO_PLAIN_COMPILE},
    {LIST("-dlto", "--dlink-time-opt"), NVCC, ALONE, OPTION_DEVICE_LTO, 0},
    {LIST("-G", "--device-debug"), NVCC, ALONE, OPTION_DEVICE_DEBUG, TRAIT_DEBUG_INFO | TRAIT_NVRTC},
    {LIST("-lineinfo", "--generate-line-info"), NVCC, ALONE, OPTION_LINE_INFO, TRAIT_DEBUG_INFO | TRAIT_NVRTC},
    {LIST("-t", "--threads"), NVCC, NUMBER, OPTION_THREADS, TRAIT_NAMES_NO_FILE},
    {LIST("-Werror", "--Werror"), NVCC, SEPARATE, OPTION_OTHER, TRAIT_NAMES_NO_FILE},
    {LIST("-maxrregcount", "--maxrregcount", "-fmad", "--fmad", "-ftz", "--ftz", "-prec-div", "--prec-div", "-prec-sqrt",
          "--prec-sqrt"), NVCC, SEPARATE, OPTION_OTHER, TRAIT_NVRTC | TRAIT_NAMES_NO_FILE},
    {LIST("--use_fast_math", "-use_fast_math", "-w", "--disable-warnings", "--restrict", "-restrict"), NVCC, ALONE, OPTION_OTHER, TRAIT_NVRTC},
    {LIST("-expt-relaxed-constexpr", "--expt-relaxed-constexpr", "-extended-lambda", "--extended-lambda", "-expt-extended-lambda",
          "--expt-extended-lambda"), NVCC, ALONE, OPTION_OTHER, TRAIT_NVRTC_IMPLIED},
    {LIST("-diag-suppress", "--diag-suppress", "-diag-error", "--diag-error", "-diag-warn", "--diag-warn", "-default-stream",
          "--default-stream", "-split-compile", "--split-compile"), NVCC, SEPARATE, OPTION_OTHER, TRAIT_NAMES_NO_FILE},

    // For other tools
    {LIST("-Xcompiler", "--compiler-options"), NVCC, SEPARATE, OPTION_FOR_HOST_COMPILER, TRAIT_COMMA_LIST},
    {LIST("-Wp,"), DRIVERS, PREFIX, OPTION_FOR_PREPROCESSOR, TRAIT_COMMA_LIST | TRAIT_PREPROCESSOR},
    {LIST("-Xpreprocessor"), DRIVERS, SEPARATE, OPTION_FOR_PREPROCESSOR, 0},
    {LIST("-Wa,"), DRIVERS, PREFIX, OPTION_FOR_ASSEMBLER, TRAIT_COMMA_LIST},
    {LIST("-Xassembler", "--for-assembler"), DRIVERS, SEPARATE, OPTION_FOR_ASSEMBLER, 0},
    {LIST("-Wl,"), DRIVERS, PREFIX, OPTION_FOR_LINKER, TRAIT_COMMA_LIST},
    {LIST("-Xlinker", "--for-linker"), GCC, SEPARATE, OPTION_FOR_LINKER, 0},
    {LIST("-Xlinker", "--linker-options"), NVCC, SEPARATE, OPTION_FOR_LINKER, TRAIT_COMMA_LIST},
    {LIST("-Xptxas", "--ptxas-options"), NVCC, SEPARATE, OPTION_FOR_PTXAS, TRAIT_COMMA_LIST},
    {LIST("-Xnvlink", "--nvlink-options"), NVCC, SEPARATE, OPTION_FOR_NVLINK, TRAIT_COMMA_LIST},
    {LIST("-Xcudafe", "-Xcicc", "-Xfatbin", "-Xarchive"), NVCC, SEPARATE, OPTION_FOR_OTHER_TOOL, TRAIT_COMMA_LIST},
    {LIST("-Xclang"), GCC, SEPARATE, OPTION_FOR_OTHER_TOOL, 0},
};
// clang-format on

static bool fits(Arity arity, const char *rest) {
    if (!*rest || arity == PREFIX || arity == JOINED) return true;
    return arity != ALONE && (*rest == '=' || (arity == NUMBER && is_digit(*rest)));
}

static const Row *find_row(const char *word, Dialect dialect, const char **name) {
    const Row *best = NULL;
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
        for (const char *const *known = row->names; (row->dialects & dialect) && *known; known++) {
            if ((*known)[1] && (*known)[1] != word[1]) continue;
            const char *rest = str_after(word, *known);
            if (!rest || !fits(row->arity, rest)) continue;
            size_t length = strlen(*known), longest = best ? strlen(*name) : 0;
            if (length > longest || (length == longest && row->arity == ALONE)) best = row, *name = *known;
        }
    }
    return best;
}

static Flag read_flag(Strs words, size_t at, Dialect dialect) {
    const char *word = words.items[at], *name = word,
               *next = at + 1 < words.count ? words.items[at + 1] : NULL;
    Flag flag = {.name = word, .words = {words.items + at, 1, 0}};
    if (*word != '-' && *word != '@') return (Flag){OPTION_OPERAND, 0, word, word, flag.words};
    const Row *row = find_row(word, dialect, &name);
    if (!row) return flag;
    const char *rest = word + strlen(name), *value = NULL;
    if (row->arity == PREFIX) {
        value = rest;
    } else if (*rest) {
        value = rest + (*rest == '=');
    } else if (row->arity == SWITCH && !(next && str_in(next, LIST("true", "false")))) {
        value = "true";
    } else if (row->arity != ALONE) {
        if (!next) return flag;
        value = next;
        flag.words.count++;
    }
    return (Flag){row->option, row->traits, name, value, flag.words};
}

Flags flags_parse(Arena *arena, Strs words, Dialect dialect) {
    Flags flags = {0};
    for (size_t at = 0; at < words.count;) {
        Flag flag = read_flag(words, at, dialect);
        PUSH(arena, &flags, flag);
        at += flag.words.count;
    }
    return flags;
}

const Flag *flags_find(Flags flags, Option option) {
    for (size_t i = flags.count; i--;)
        if (flags.items[i].option == option) return &flags.items[i];
    return NULL;
}

const char *flags_value(Flags flags, Option option) {
    const Flag *flag = flags_find(flags, option);
    return flag ? flag->value : NULL;
}

Strs flags_values(Arena *arena, Flags flags, Option option) {
    Strs values = {0};
    EACH(i, flags) {
        if (flags.items[i].option == option) strs_add(arena, &values, flags.items[i].value);
    }
    return values;
}

Strs flags_without(Arena *arena, Flags flags, Option option) {
    Strs words = {0};
    EACH(i, flags) {
        if (flags.items[i].option != option) strs_extend(arena, &words, flags.items[i].words);
    }
    return words;
}

Strs flags_forwarded(Arena *arena, Flags flags, size_t *at) {
    Strs words = {0};
    for (;; ++*at) {
        const Flag *flag = &flags.items[*at];
        if (flag->traits & TRAIT_COMMA_LIST)
            strs_extend(arena, &words, str_split(arena, flag->value, ","));
        else
            strs_add(arena, &words, flag->value);
        if (*at + 1 == flags.count || flag[1].option != flag->option) return words;
    }
}
