// Remedies for a name that the compiler does not know: a missing include, or another version of a library.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"

// clang-format off
// In these tables, names are separated by spaces, and one that ends in '*' is a prefix.
static const struct {
    const char *scope, *names, *header;
} declared_in[] = {
    {"", "torch at c10 py PYBIND11_MODULE TORCH_CHECK AT_DISPATCH_* AT_ASSERTM", "torch/extension.h"},
    {"", "TORCH_LIBRARY*", "torch/library.h"},
    {"", "at::cuda", "ATen/cuda/CUDAContext.h"},
    {"at", "cuda getCurrentCUDAStream getCurrentDeviceProperties getCurrentCUDABlasHandle", "ATen/cuda/CUDAContext.h"},
    {"at", "CUDAGuard OptionalCUDAGuard", "c10/cuda/CUDAGuard.h"},
    {"c10", "cuda CUDAGuard OptionalCUDAGuard getCurrentCUDAStream", "c10/cuda/CUDAGuard.h"},
    {"", "C10_CUDA_CHECK C10_CUDA_KERNEL_LAUNCH_CHECK", "c10/cuda/CUDAException.h"},
    {"", "AT_CUDA_CHECK", "ATen/cuda/Exceptions.h"},
    {"", "gpuAtomicAdd", "ATen/cuda/Atomic.cuh"},
    {"", "cudaStream_t cudaError_t cudaMalloc cudaFree cudaMemcpy cudaDeviceSynchronize cudaGetLastError dim3", "cuda_runtime.h"},
    {"", "half half2 __half __half2 __float2half __half2float", "cuda_fp16.h"},
    {"", "__nv_bfloat16 nv_bfloat16 __nv_bfloat162", "cuda_bf16.h"},
    {"", "cublasHandle_t", "cublas_v2.h"},
    {"", "curandState curandState_t curand_init", "curand_kernel.h"},
};

static const struct {
    const char *scope, *names, *last_cuda, *port;
} removed_from_cuda[] = {
    {"cub", "Sum Max Min Equality", "12.9", "use cuda::std::plus, cuda::maximum and their like"},
    {"cub", "LaneId CTA_SYNC WARP_SYNC", "12.9", "use cuda::ptx::get_sreg_laneid, __syncthreads and __syncwarp"},
    {"cub", "TransformInputIterator CountingInputIterator ConstantInputIterator", "12.9", "use Thrust's iterators"},
    {"cudaDeviceProp", "clockRate memoryClockRate computeMode deviceOverlap kernelExecTimeoutEnabled", "12.9", "ask cudaDeviceGetAttribute"},
    {"", "cudaBindTexture* cudaUnbindTexture", "11.8", "port the texture references to texture objects"},
    {"", "cusparseScsrmm* cusparseDcsrmm* cusparseScsrmv cusparseDcsrmv cusparseScsr2csc", "10.2", "use cuSPARSE's generic functions, such as cusparseSpMM"},
};

static const struct {
    const char *names, *arch;
} needs_arch[] = {
    {"__hfma* __hadd2 __hmul* __hsub* __hdiv __h2div __hneg* __hgt __hlt hexp h2exp", "6.0"},
    {"__dp4a __dp2a*", "6.1"},
    {"nvcuda wmma __nanosleep __match_any_sync", "7.0"},
    {"__hmax* __hmin* __reduce_add_sync __reduce_max_sync __reduce_min_sync __bfloat1622float2 __bfloat162bfloat162", "8.0"},
};
// clang-format on

static bool is_among(Arena *arena, const char *name, const char *names) {
    Strs list = str_split(arena, names, " ");
    EACH(i, list) {
        size_t size = strcspn(list.items[i], "*");
        if (strncmp(name, list.items[i], size) == 0 && (list.items[i][size] || !name[size])) return true;
    }
    return false;
}

// The namespace or class in which the name was looked for, such as at::cuda, or "".
static const char *whole_scope(Case *c) {
    Log line = log_read(c->arena, bytes_of(c->match.line));
    Match match;
    if (!log_find_any(c->arena, &line,
                      "is not a member of \"%\nin namespace \"%\nnamespace \"%\" has no\n"
                      "struct %\" has no\nclass \"%\" has no\nclass %\" has no",
                      &match))
        return "";
    return match.captures[0];
}

static const char *scope_of(Case *c) {
    const char *scope = whole_scope(c);
    return str_slice(c->arena, scope, strcspn(scope, ":"));
}

static const char *innermost_scope(Case *c) {
    const char *scope = whole_scope(c), *colon = strrchr(scope, ':');
    return colon ? colon + 1 : scope;
}

static bool remedy_include(Case *c, const char *scope, const char *name) {
    for (size_t i = 0; i < COUNT_OF(declared_in); i++) {
        if (!str_equal(scope, declared_in[i].scope) || !is_among(c->arena, name, declared_in[i].names))
            continue;
        c->finding.code = ERR_COMPILE_FAILED;
        case_cause(c, "%s%s%s is declared in <%s>, which this file does not include", scope,
                   *scope ? "::" : "", name, declared_in[i].header);
        return case_remedy(c, "add `#include <%s>`", declared_in[i].header);
    }
    return false;
}

bool remedy_unknown_name(Case *c) {
    const char *name = c->match.captures[0], *scope = scope_of(c);
    if (remedy_removed_name(c, name)) return true;
    for (size_t i = 0; i < COUNT_OF(removed_from_cuda); i++) {
        if (!str_equal(scope, removed_from_cuda[i].scope) ||
            !is_among(c->arena, name, removed_from_cuda[i].names))
            continue;
        c->finding.code = ERR_CUDA_API_REMOVED;
        case_cause(c, "toolkits after CUDA %s have no %s%s%s", removed_from_cuda[i].last_cuda, scope,
                   *scope ? "::" : "", name);
        case_remedy(c, "%s; or use CUDA %s", removed_from_cuda[i].port, removed_from_cuda[i].last_cuda);
        return offer_repair(c, scope, name);
    }
    for (size_t i = 0; !*scope && strstr(c->match.line, "is undefined") && i < COUNT_OF(needs_arch); i++) {
        if (!is_among(c->arena, name, needs_arch[i].names)) continue;
        c->finding.code = ERR_ARCH_LACKS_FEATURE;
        case_cause(
            c,
            "%s is declared only for architectures from about %s on, and the build is for an older one too",
            name, needs_arch[i].arch);
        c->finding.remedy = needs_arch[i].arch;
        return remedy_newer_arch(c);
    }
    if (!str_equal(scope, "std") ||
        !is_among(c->arena, name,
                  "optional nullopt variant string_view is_same_v void_t invoke_result* filesystem"))
        return false;
    c->finding.code = ERR_CXX_STANDARD;
    case_cause(c,
               "std::%s needs C++17 and its own header, and the build has a lower -std or lacks the include",
               name);
    return case_remedy(c, "pass `-std=c++17` to both the host compiler and nvcc, and include the header");
}

// These may follow from an earlier mistake, so only the log's first error counts.
bool remedy_foreign_name(Case *c) {
    const char *name = c->match.captures[0], *scope = scope_of(c),
               *first = log_first_error(c->arena, &c->log);
    if (!first || !strstr(first, str_slice(c->arena, c->match.line, strcspn(c->match.line, " "))))
        return false;
    const char *inner = innermost_scope(c);
    if (remedy_by_porting(c, inner, name) || remedy_include(c, scope, name) ||
        remedy_by_repair(c, inner, name))
        return true;
    if (str_in(scope, LIST("at", "c10", "torch", "caffe2"))) {
        case_cause(c, "the headers of this torch that the file includes have no %s", name);
        return case_remedy(
            c, "check its spelling and its header; in someone else's project, use the version of torch "
               "that the project names, or a release of the project for this torch");
    }
    if (*scope ||
        !is_among(c->arena, name,
                  "cuda* CUDA_R_* CU_* CUBLAS_* CUSPARSE_* CUDNN_* cublas* cusparse* cudnn* nccl* "
                  "CUtensorMap* __nv_*") ||
        str_starts(name, "cuda_"))
        return false;
    case_cause(c, "the CUDA headers that the file includes have no %s", name);
    return case_remedy(
        c, "check its spelling and its header; in someone else's project, use the version of the toolkit or "
           "library that the project names, and check with `nvcc --version` that the build finds it");
}

bool remedy_device_code(Case *c) {
    if (strstr(c->match.line, "primary-expression") && !case_has_near(c, 0, 2, "<<<")) return false;
    if (case_has_near(c, 0, 0, ".cu:\n.cu("))
        return case_remedy(
            c, "a .cpp file includes this .cu, or the build gives it to the host compiler: list it as a "
               "source of its own for nvcc, and declare its host functions in a header");
    if (case_has_near(c, 0, 0, ".cpp:\n.cpp(\n.cc:\n.cxx:\n.c:"))
        return case_remedy(c, "move that code to a .cu file, or rename this file to end in .cu");
    return case_remedy(
        c, "include this header only from .cu files, or put its device code under `#ifdef __CUDACC__`");
}
