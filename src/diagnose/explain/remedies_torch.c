// Remedies for code that was written for an older torch, or without its flags in mind.
#include "diagnose/explain/symptoms.h"

#include "flags/options.h"

// clang-format off
static const struct {
    const char *header, *replacement;
} removed_headers[] = {
    {"THC/THC.h", "ATen/cuda/CUDAContext.h"},
    {"THC/THCGeneral.h", "ATen/cuda/CUDAContext.h"},
    {"THC/THCNumerics.cuh", "ATen/NumericUtils.h"},
    {"THC/THCAtomics.cuh", "ATen/cuda/Atomic.cuh"},
    {"THC/THCDeviceUtils.cuh", "ATen/ceil_div.h"},
    {"THC/THCThrustAllocator.cuh", "ATen/cuda/ThrustAllocator.h"},
    {"THC/THCBlas.h", "ATen/cuda/CUDABlas.h"},
    {"THC/THCCachingAllocator.h", "c10/cuda/CUDACachingAllocator.h"},
    {"TH/TH.h", "ATen/ATen.h"},
    {"ATen/CUDAGeneratorImpl.h", "ATen/cuda/CUDAGeneratorImpl.h"},
    {"ATen/CUDAGenerator.h", "ATen/cuda/CUDAGeneratorImpl.h"},
    {"ATen/cuda/CUDAGuard.h", "c10/cuda/CUDAGuard.h"},
    {"ATen/SparseTensorUtils.h", "ATen/native/SparseTensorUtils.h"},
    {"torch/serialize/tensor.h", "torch/serialize.h"},
};

static const struct {
    const char *name, *replacement, *more;
} removed_names[] = {
    {"AT_CHECK", "TORCH_CHECK", ""},
    {"THCudaCheck", "C10_CUDA_CHECK", ", from <c10/cuda/CUDAException.h>"},
    {"THCublasCheck", "TORCH_CUDABLAS_CHECK", ", from <ATen/cuda/Exceptions.h>"},
    {"THCCeilDiv", "at::ceil_div", ", from <ATen/ceil_div.h>"},
    {"THCudaMalloc", "c10::cuda::CUDACachingAllocator::raw_alloc", ", which takes only the size"},
    {"THCudaFree", "c10::cuda::CUDACachingAllocator::raw_delete", ", which takes only the pointer"},
    {"THCState_getCurrentStream", "at::cuda::getCurrentCUDAStream", ", which takes no state"},
    {"THCudaTensor", "at::Tensor", ""},
    {"THFloatTensor", "at::Tensor", ""},
    {"THArgCheck", "TORCH_CHECK", ", without the argument's number"},
    {"THAssert", "TORCH_INTERNAL_ASSERT", ""},
    {"THError", "TORCH_CHECK", ", with false as its first argument"},
    {"THCState", NULL, "remove the THCState and the arguments that pass it; nothing needs one now"},
    {"lazyInitCUDA", NULL, "remove the call of lazyInitCUDA; CUDA starts with the first tensor"},
};
// clang-format on

bool remedy_removed_header(Case *c, const char *header) {
    const char *replacement = str_starts(header, "THC/")  ? "ATen/cuda/CUDAContext.h"
                              : str_starts(header, "TH/") ? "ATen/ATen.h"
                                                          : NULL;
    for (size_t i = 0; i < COUNT_OF(removed_headers); i++)
        if (str_equal(header, removed_headers[i].header)) replacement = removed_headers[i].replacement;
    if (!replacement) return remedy_by_porting(c, "", header) || remedy_by_repair(c, "", header);
    // Before that, only a torch without CUDA lacked them.
    if (*header == 'T' && c->facts.torch.major == 1 && c->facts.torch.minor < 11) return false;
    c->finding.code = ERR_TORCH_API_REMOVED;
    case_cause(c, "torch has removed %s", header);
    case_remedy(c, "replace `%s` with `%s`", header, replacement);
    return offer_repair(c, "", header);
}

bool remedy_removed_name(Case *c, const char *name) {
    const char *comparison = str_after(name, "CHECK_");
    c->finding.code = ERR_TORCH_API_REMOVED;
    case_cause(c, "torch has removed %s", name);
    if (comparison && str_in(comparison, LIST("EQ", "NE", "LT", "LE", "GT", "GE")))
        return case_remedy(c, "replace `%s` with `TORCH_%s`", name, name) && offer_repair(c, "", name);
    for (size_t i = 0; i < COUNT_OF(removed_names); i++) {
        if (!str_equal(name, removed_names[i].name)) continue;
        const char *replacement = removed_names[i].replacement, *more = removed_names[i].more;
        c->finding.remedy =
            replacement ? str_format(c->arena, "replace `%s` with `%s`%s", name, replacement, more) : more;
        return offer_repair(c, "", name);
    }
    if (!str_starts_any(name, LIST("THCuda", "THCState_", "THFloat", "THDouble", "THLong", "THInt", "THByte",
                                   "THHalf", "THC_", "THCTensor", "THCNumerics")))
        return false;
    if (remedy_by_porting(c, "", name)) return true;
    return case_remedy(c, "port the calls of TH and THC to ATen's functions") && offer_repair(c, "", name);
}

bool remedy_standard(Case *c) {
    int standard = leading_number(c->match.captures[0], NULL);
    case_remedy(
        c, "in the flags for both the host compiler and nvcc, change -std to `-std=c++%d` or remove it%s",
        standard, standard >= 20 ? "; that needs CUDA 12 and gcc 10 or newer" : "");
    return standard;
}

bool remedy_half(Case *c) {
    c->finding.remedy =
        "convert with __half2float and its like, or add these nvcc flags: `-U__CUDA_NO_HALF_OPERATORS__ "
        "-U__CUDA_NO_HALF_CONVERSIONS__ -U__CUDA_NO_HALF2_OPERATORS__ -U__CUDA_NO_BFLOAT16_CONVERSIONS__`";
    // Without those macros such an error is the code's own. Another tool's log need not show its flags.
    if (!c->toolchain && (case_has(c, "-U__CUDA_NO_HALF_OPERATORS__") || !case_has(c, "NO_HALF\ntorch"))) {
        case_cause(
            c, "before CUDA 12.2 the operators of __half need sm_53, and those of __nv_bfloat16 sm_80; or %s",
            c->finding.cause);
        case_remedy(c, "build for no older architecture; under torch, %s", c->finding.remedy);
    }
    if (!c->toolchain) return true;
    Flags flags = flags_parse(c->arena, c->needs.cuda_flags, DIALECT_NVCC);
    const char *macro = "__CUDA_NO_HALF_CONVERSIONS__";
    return (c->toolchain->torch || strs_contain(flags_values(c->arena, flags, OPTION_DEFINE), macro)) &&
           !strs_contain(flags_values(c->arena, flags, OPTION_UNDEFINE), macro);
}
