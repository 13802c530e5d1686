#include "repair/repairs.h"

#include "base/env.h"

#include "repair_headers.h"

// clang-format off
#define MOVED(old, today) \
    {old, "torch has moved <" old ">; using <" today ">", .headers = (old), .text = "#include <" today ">\n"}
#define UNINCLUDED(header, its_names) \
    {header, "the code does not include <" header ">, which other headers once brought in; including it", \
     its_names, .text = "#include <" header ">\n"}

// Their headers are read in this order. What has code stands in an inline namespace: the linker must not take it
// for a function of the same name that the user has in another file.
const Repair REPAIRS[] = {
    UNINCLUDED("stdint.h", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t "
               "INT8_M* INT16_M* INT32_M* INT64_M* UINT8_MAX UINT16_MAX UINT32_MAX UINT64_MAX SIZE_MAX"),
    UNINCLUDED("cstdint", "std::int8_t std::int16_t std::int32_t std::int64_t std::uint8_t std::uint16_t "
               "std::uint32_t std::uint64_t std::intptr_t std::uintptr_t"),
    UNINCLUDED("float.h", "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON"),
    UNINCLUDED("limits.h", "INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN LLONG_MAX LLONG_MIN ULLONG_MAX CHAR_BIT"),
    UNINCLUDED("assert.h", "assert"),
    UNINCLUDED("stdio.h", "printf fprintf snprintf stderr stdout"),
    UNINCLUDED("string.h", "memcpy memset strlen strcmp"),
    UNINCLUDED("cstring", "std::memcpy std::memset std::strlen std::strcmp"),
    UNINCLUDED("limits", "std::numeric_limits"),
    UNINCLUDED("stdexcept", "std::runtime_error std::invalid_argument std::out_of_range std::logic_error"),
    UNINCLUDED("iostream", "std::cout std::cerr std::endl"),
    UNINCLUDED("algorithm", "std::sort std::stable_sort std::find std::find_if std::transform std::max_element "
               "std::min_element std::reverse std::unique std::all_of std::any_of"),
    UNINCLUDED("numeric", "std::accumulate std::iota std::partial_sum"),
    UNINCLUDED("functional", "std::function"),
    UNINCLUDED("memory", "std::unique_ptr std::shared_ptr std::make_unique std::make_shared"),
    UNINCLUDED("vector", "std::vector"),
    UNINCLUDED("tuple", "std::tuple std::make_tuple std::tie"),
    UNINCLUDED("utility", "std::exchange"),
    UNINCLUDED("mutex", "std::mutex std::lock_guard std::call_once std::once_flag"),
    UNINCLUDED("thread", "std::thread std::this_thread"),
    UNINCLUDED("chrono", "std::chrono"),

    UNINCLUDED("thrust/execution_policy.h", "thrust::device thrust::host thrust::seq cuda::par"),
    UNINCLUDED("thrust/device_vector.h", "thrust::device_vector"),
    UNINCLUDED("thrust/host_vector.h", "thrust::host_vector"),
    UNINCLUDED("thrust/device_ptr.h", "thrust::device_ptr thrust::device_pointer_cast thrust::raw_pointer_cast"),
    UNINCLUDED("thrust/sort.h", "thrust::sort* thrust::stable_sort*"),
    UNINCLUDED("thrust/unique.h", "thrust::unique thrust::unique_by_key* thrust::unique_copy"),
    UNINCLUDED("thrust/remove.h", "thrust::remove thrust::remove_if thrust::remove_copy*"),
    UNINCLUDED("thrust/count.h", "thrust::count thrust::count_if"),
    UNINCLUDED("thrust/reduce.h", "thrust::reduce thrust::reduce_by_key"),
    UNINCLUDED("thrust/scan.h", "thrust::inclusive_scan* thrust::exclusive_scan*"),
    UNINCLUDED("thrust/copy.h", "thrust::copy thrust::copy_if thrust::copy_n"),
    UNINCLUDED("thrust/fill.h", "thrust::fill thrust::fill_n"),
    UNINCLUDED("thrust/sequence.h", "thrust::sequence"),
    UNINCLUDED("thrust/for_each.h", "thrust::for_each*"),
    UNINCLUDED("thrust/transform.h", "thrust::transform thrust::transform_if"),
    UNINCLUDED("thrust/transform_reduce.h", "thrust::transform_reduce"),
    UNINCLUDED("thrust/extrema.h", "thrust::min_element thrust::max_element thrust::minmax_element"),
    UNINCLUDED("thrust/binary_search.h", "thrust::lower_bound thrust::upper_bound thrust::binary_search"),
    UNINCLUDED("thrust/gather.h", "thrust::gather*"),
    UNINCLUDED("thrust/distance.h", "thrust::distance"),
    UNINCLUDED("thrust/tuple.h", "thrust::tuple thrust::make_tuple thrust::get thrust::tie"),
    UNINCLUDED("thrust/pair.h", "thrust::pair thrust::make_pair"),
    UNINCLUDED("thrust/functional.h", "thrust::plus thrust::minus thrust::multiplies thrust::maximum thrust::minimum "
               "thrust::greater thrust::less thrust::equal_to"),
    UNINCLUDED("thrust/iterator/zip_iterator.h", "thrust::zip_iterator thrust::make_zip_iterator"),
    UNINCLUDED("thrust/iterator/counting_iterator.h", "thrust::counting_iterator thrust::make_counting_iterator"),
    UNINCLUDED("thrust/iterator/constant_iterator.h", "thrust::constant_iterator thrust::make_constant_iterator"),
    UNINCLUDED("thrust/iterator/transform_iterator.h", "thrust::transform_iterator thrust::make_transform_iterator"),

    {"thrust::unary_function", "CUDA 13 removed thrust::unary_function and binary_function; declaring them",
     "thrust::unary_function thrust::binary_function", .gone_in_cuda = {13, 0, 0},
     .text = "namespace thrust {\n"
             "template <class A, class R> struct unary_function { using argument_type = A; using result_type = R; };\n"
             "template <class A, class B, class R> struct binary_function {\n"
             "    using first_argument_type = A; using second_argument_type = B; using result_type = R;\n};\n}\n"},
    {"thrust::identity", "CUDA 13 removed thrust::identity; declaring it", "thrust::identity", .files = "spaces.cuh",
     .text = "namespace thrust { inline namespace repaired {\n"
             "template <class T = void> struct identity {\n"
             "    using argument_type = T; using result_type = T;\n"
             "    CUWELD_ANYWHERE T operator()(const T &x) const { return x; }\n};\n"
             "template <> struct identity<void> {\n"
             "    template <class T> CUWELD_ANYWHERE T &&operator()(T &&x) const { return static_cast<T &&>(x); }\n};\n}}\n"},
    {"cub::Sum", "CUDA 13 removed cub::Sum, cub::Max and CUB's other operators; declaring them",
     "cub::Sum cub::Max cub::Min cub::Difference cub::Division cub::Equality cub::Inequality",
     .files = "spaces.cuh cub_operators.cuh", .gone_in_cuda = {13, 0, 0}},
    {"cub::LaneId", "CUDA 13 removed cub::LaneId, cub::CTA_SYNC and CUB's other intrinsics; declaring them",
     "cub::LaneId cub::WarpId cub::LaneMask* cub::CTA_SYNC* cub::WARP_SYNC cub::WARP_ANY cub::WARP_ALL "
     "cub::WARP_BALLOT cub::ThreadTrap cub::IADD3 cub::SHR_ADD cub::SHL_ADD cub::FMUL_RZ cub::FFMA_RZ cub::PRMT",
     .files = "cub_intrinsics.cuh", .gone_in_cuda = {13, 0, 0}},
    {"cub::TransformInputIterator", "CUDA 13 removed CUB's iterators; using Thrust's",
     "cub::TransformInputIterator cub::CountingInputIterator cub::ConstantInputIterator cub::DiscardOutputIterator",
     "cub/iterator/transform_input_iterator.cuh cub/iterator/counting_input_iterator.cuh "
     "cub/iterator/constant_input_iterator.cuh cub/iterator/discard_output_iterator.cuh", .files = "cub_iterators.cuh"},
    {"cub::Int2Type", "CUDA 13 removed cub::Int2Type; declaring it", "cub::Int2Type", .gone_in_cuda = {13, 0, 0},
     .text = "namespace cub { template <int N> struct Int2Type { enum { VALUE = N }; }; }\n"},
    {"cub::FpLimits", "CUDA 13 removed cub::FpLimits; declaring it", "cub::FpLimits", .gone_in_cuda = {13, 0, 0},
     .files = "spaces.cuh",
     .text = "#include <cuda/std/limits>\nnamespace cub { inline namespace repaired {\ntemplate <class T> struct FpLimits {\n"
             "    static CUWELD_ANYWHERE T Max() { return ::cuda::std::numeric_limits<T>::max(); }\n"
             "    static CUWELD_ANYWHERE T Lowest() { return ::cuda::std::numeric_limits<T>::lowest(); }\n};\n}}\n"},
    {"CUB_MAX", "CUDA 13 removed CUB_MAX and CUB's other arithmetic macros; defining them",
     "CUB_MAX CUB_MIN CUB_QUOTIENT_* CUB_ROUND_UP_NEAREST CUB_ROUND_DOWN_NEAREST", .gone_in_cuda = {13, 0, 0},
     .text = "#define CUB_MAX(x, y) ((y) > (x) ? (y) : (x))\n#define CUB_MIN(x, y) ((y) < (x) ? (y) : (x))\n"
             "#define CUB_QUOTIENT_FLOOR(n, d) ((n) / (d))\n#define CUB_QUOTIENT_CEILING(n, d) (((n) + (d) - 1) / (d))\n"
             "#define CUB_ROUND_UP_NEAREST(n, d) (CUB_QUOTIENT_CEILING(n, d) * d)\n"
             "#define CUB_ROUND_DOWN_NEAREST(n, d) (CUB_QUOTIENT_FLOOR(n, d) * d)\n"},
    {"cudaThreadSynchronize", "CUDA 13 removed the cudaThread functions; using their cudaDevice twins",
     "cudaThreadSynchronize cudaThreadExit cudaThreadSetLimit cudaThreadGetLimit cudaThreadSetCacheConfig "
     "cudaThreadGetCacheConfig", .gone_in_cuda = {13, 0, 0},
     .text = "#define cudaThreadSynchronize cudaDeviceSynchronize\n#define cudaThreadExit cudaDeviceReset\n"
             "#define cudaThreadSetLimit cudaDeviceSetLimit\n#define cudaThreadGetLimit cudaDeviceGetLimit\n"
             "#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig\n"
             "#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig\n"},
    {"cudaMemAdvise", "CUDA 13 changed cudaMemAdvise and cudaMemPrefetchAsync; declaring those that take a device",
     .message = LIST("int", "cudaMemLocation"), .files = "memory_hints.cuh"},
    {"nvToolsExt.h", "CUDA 12.9 removed <nvToolsExt.h>; using <nvtx3/nvToolsExt.h>", .headers = "nvToolsExt.h",
     .text = "#include <nvtx3/nvToolsExt.h>\n"},
    {"texture_fetch_functions.h", "CUDA 12 removed the headers of texture references; using <cuda_runtime.h>",
     .headers = "texture_fetch_functions.h surface_functions.h cuda_texture_types.h cuda_surface_types.h",
     .text = "#include <cuda_runtime.h>\n"},

    {"AT_CHECK", "torch has removed AT_CHECK; using TORCH_CHECK", "AT_CHECK", .gone_in_torch = {1, 5, 0},
     .text = "#define AT_CHECK TORCH_CHECK\n"},
    {"AT_WARN", "torch has removed AT_WARN and AT_INDEX_ERROR; using TORCH_WARN and TORCH_CHECK_INDEX",
     "AT_WARN AT_INDEX_ERROR", .gone_in_torch = {1, 6, 0},
     .text = "#define AT_WARN TORCH_WARN\n#define AT_INDEX_ERROR(...) TORCH_CHECK_INDEX(false, __VA_ARGS__)\n"},
    {"CHECK_EQ", "torch has renamed CHECK_EQ and glog's other checks; using TORCH_CHECK_EQ and its like",
     "CHECK_EQ CHECK_NE CHECK_LT CHECK_LE CHECK_GT CHECK_GE CHECK_NOTNULL DCHECK_EQ DCHECK_NE DCHECK_LT DCHECK_LE "
     "DCHECK_GT DCHECK_GE DCHECK_NOTNULL", .files = "glog_checks.cuh", .gone_in_torch = {1, 13, 0}},
    {"AT_DISPATCH with type()", "torch's AT_DISPATCH macros no longer take x.type(); using its scalar type",
     .message = LIST("DeprecatedTypeProperties", "ScalarType", "conver"), .gone_in_torch = {2, 11, 0},
     .sign = "AT_DISPATCH_* ( ? . type ( )",
     .text = "namespace detail {\n"
             "template <class Type> auto scalar_type(const Type &type) -> decltype(type.scalarType()) {\n"
             "    return type.scalarType();\n}\n}\n"},
    {"AT_DISPATCH_ALL_TYPES_AND_HALF", "torch has removed AT_DISPATCH_ALL_TYPES_AND_HALF; using AT_DISPATCH_ALL_TYPES_AND",
     "AT_DISPATCH_ALL_TYPES_AND_HALF", .gone_in_torch = {2, 11, 0},
     .text = "#define AT_DISPATCH_ALL_TYPES_AND_HALF(...) AT_DISPATCH_ALL_TYPES_AND(::at::ScalarType::Half, __VA_ARGS__)\n"},
    {"c10::guts", "torch has removed its copies of make_unique and variant; using the standard ones",
     "c10::variant c10::visit c10::get_if c10::holds_alternative c10::in_place guts::make_unique torch::make_unique",
     "c10/util/variant.h c10/util/in_place.h",
     .text = "#include <memory>\n#include <utility>\n#include <variant>\n"
             "namespace c10 { using std::get_if, std::holds_alternative, std::in_place, std::variant, std::visit; }\n"
             "namespace c10::guts { using std::make_unique; }\nnamespace torch { using std::make_unique; }\n"},
    UNINCLUDED("ATen/cuda/CUDAContext.h", "cuda::getCurrentCUDAStream cuda::getCurrentDeviceProperties "
               "cuda::getCurrentCUDABlasHandle"),
    UNINCLUDED("c10/cuda/CUDAGuard.h", "cuda::CUDAGuard cuda::OptionalCUDAGuard cuda::CUDAStreamGuard"),
    UNINCLUDED("ATen/cuda/Exceptions.h", "AT_CUDA_CHECK C10_CUDA_CHECK C10_CUDA_KERNEL_LAUNCH_CHECK"),
    UNINCLUDED("ATen/cuda/Atomic.cuh", "gpuAtomicAdd"),
    UNINCLUDED("ATen/AccumulateType.h", "at::acc_type"),
    MOVED("ATen/cuda/CUDAGuard.h", "c10/cuda/CUDAGuard.h"),
    MOVED("ATen/cuda/CUDAStream.h", "c10/cuda/CUDAStream.h"),
    MOVED("ATen/CUDAGeneratorImpl.h", "ATen/cuda/CUDAGeneratorImpl.h"),
    MOVED("ATen/Allocator.h", "c10/core/Allocator.h"),
    MOVED("ATen/Half.h", "c10/util/Half.h"),
    MOVED("ATen/core/TensorOptions.h", "c10/core/TensorOptions.h"),
    MOVED("ATen/cudnn/Exceptions.h", "ATen/cuda/Exceptions.h"),
    MOVED("ATen/SparseTensorUtils.h", "ATen/native/SparseTensorUtils.h"),

    {"TH", "torch has removed TH; declaring its checks", "THError THArgCheck THArgError THAssert THAssertMsg",
     "TH/TH.h TH/THGeneral.h TH/THBlas.h TH/THMath.h TH/THHalf.h TH/THTensor.h TH/THTensor.hpp", .files = "th.cuh"},
    {"THC", "torch has removed THC; declaring its state, streams, memory and checks",
     "THCState THCState_getCurrentStream* THCudaCheck* THCublasCheck THCudaMalloc THCudaFree THCThrustAllocator",
     "THC/THC.h THC/THCGeneral.h THC/THCGeneral.hpp THC/THCBlas.h THC/THCStream.h THC/THCAllocator.h "
     "THC/THCCachingAllocator.h THC/THCThrustAllocator.cuh THC/THCTensor.h THC/THCTensor.hpp THC/THCTensorMath.h "
     "THC/THCTensorCopy.h THC/THCApply.cuh THC/THCReduceApplyUtils.cuh THC/THCTensorInfo.cuh "
     "THC/THCDeviceTensor.cuh THC/THCDeviceTensorUtils.cuh THC/THCTensorRandom.h", .files = "th.cuh thc.cuh"},
    // Only the loader would miss it, so no error calls for this one.
    {"THCState *state", "torch no longer defines the global THCState *state; defining it", .gone_in_torch = {1, 11, 0},
     .sign = "extern THCState * state", .unless = "^THCState * state",
     .text = "struct THCState;\n#ifdef _MSC_VER\n__declspec(selectany) THCState *state = nullptr;\n#else\n"
             "__attribute__((weak, visibility(\"hidden\"))) THCState *state;\n#endif\n"},
    {"THCNumerics", "torch has removed THCNumerics; declaring it", "THCNumerics ScalarConvert", "THC/THCNumerics.cuh",
     .files = "spaces.cuh thc_numerics.cuh"},
    {"THCCeilDiv", "torch has removed THCCeilDiv; declaring it", "THCCeilDiv", .gone_in_torch = {1, 11, 0},
     .files = "spaces.cuh",
     .text = "inline namespace cuweld_repaired {\n"
             "template <class T> CUWELD_ANYWHERE T THCCeilDiv(T n, T d) { return (n + d - 1) / d; }\n}\n"},
    {"THCRoundUp", "torch has removed THCRoundUp; declaring it", "THCRoundUp", .gone_in_torch = {1, 11, 0},
     .files = "spaces.cuh",
     .text = "inline namespace cuweld_repaired {\n"
             "template <class T> CUWELD_ANYWHERE T THCRoundUp(T n, T d) { return T((n + d - 1) / d) * d; }\n}\n"},
    {"THBlas", "torch has removed TH's BLAS; computing it with ATen",
     "THFloatBlas_gem* THFloatBlas_axpy THFloatBlas_dot THDoubleBlas_gem* THDoubleBlas_axpy THDoubleBlas_dot",
     .files = "th_blas.cuh", .gone_in_torch = {1, 11, 0}},
    {"THCudaBlas", "torch has removed THC's BLAS; calling cuBLAS", "THCudaBlas_S* THCudaBlas_D*",
     .files = "thc_blas.cuh", .gone_in_torch = {1, 11, 0}},
};

const Porting PORTINGS[] = {
    {"THCudaTensor* THCudaIntTensor* THCudaLongTensor* THCudaByteTensor* THCudaDoubleTensor* THCudaHalfTensor* "
     "THCTensor* THFloatTensor* THDoubleTensor* THIntTensor* THLongTensor* THByteTensor*", NULL, ERR_TORCH_API_REMOVED,
     "pass an at::Tensor, and use its methods, such as size() and data_ptr<float>()"},
    {"THCDeviceTensor toDeviceTensor", NULL, ERR_TORCH_API_REMOVED, "use a tensor's packed_accessor32<T, N>()"},
    {"THCudaBlas_H*", NULL, ERR_TORCH_API_REMOVED, "use at::addmm, or cublasGemmEx with the precision that you want"},
    {"at::rfft at::irfft at::ifft torch::rfft torch::irfft Tensor::rfft Tensor::irfft Tensor::fft Tensor::ifft", NULL,
     ERR_TORCH_API_REMOVED, "use at::fft_rfftn and its like, whose tensors are complex"},
    {"at::symeig at::eig at::solve at::gesv at::lstsq torch::symeig torch::eig torch::solve torch::lstsq "
     "Tensor::symeig Tensor::eig Tensor::solve Tensor::lstsq", "torch/linalg.h", ERR_TORCH_API_REMOVED,
     "use at::linalg_eigh, at::linalg_solve and their like, whose arguments and results differ"},
    {"DeprecatedTypeProperties::tensor DeprecatedTypeProperties::zeros DeprecatedTypeProperties::ones", NULL,
     ERR_TORCH_API_REMOVED, "make the tensor with at::empty(sizes, x.options()) or at::zeros"},
    {"Context::getCurrentCUDAStream", NULL, ERR_TORCH_API_REMOVED, "call at::cuda::getCurrentCUDAStream()"},
    {"jit::RegisterOperators", NULL, ERR_TORCH_API_REMOVED, "register the ops with TORCH_LIBRARY"},
    {"AT_PRIVATE_CASE_TYPE", NULL, ERR_TORCH_API_REMOVED, "write the macro with AT_DISPATCH_SWITCH and AT_DISPATCH_CASE"},
    {"at::CUDAGenerator at::CPUGenerator", "ATen/CUDAGenerator.h ATen/CPUGenerator.h", ERR_TORCH_API_REMOVED,
     "use at::CUDAGeneratorImpl or at::CPUGeneratorImpl, through at::get_generator_or_default"},
    {"texture surface cudaBindTexture* cudaUnbindTexture cudaBindSurfaceToArray", NULL, ERR_CUDA_API_REMOVED,
     "pass the kernel a cudaTextureObject_t from cudaCreateTextureObject, or read plain memory with __ldg"},
    {"__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all", NULL, ERR_CUDA_API_REMOVED,
     "call the function whose name ends in _sync, with the mask of the lanes that take part: 0xffffffff for all"},
    {"cudaDeviceProp::clockRate cudaDeviceProp::memoryClockRate cudaDeviceProp::computeMode "
     "cudaDeviceProp::deviceOverlap cudaDeviceProp::kernelExecTimeoutEnabled cudaDeviceProp::maxTexture1DLinear "
     "cudaDeviceProp::singleToDoublePrecisionPerfRatio", NULL, ERR_CUDA_API_REMOVED,
     "ask cudaDeviceGetAttribute for it, as with cudaDevAttrClockRate"},
    {"cudaLaunchCooperativeKernelMultiDevice cudaDeviceProp::cooperativeMultiDeviceLaunch", NULL, ERR_CUDA_API_REMOVED,
     "launch on each GPU with cudaLaunchCooperativeKernel"},
    {"cub::GridBarrier*", "cub/grid/grid_barrier.cuh", ERR_CUDA_API_REMOVED,
     "use cooperative_groups::this_grid().sync() in a cooperative launch"},
    {"cub::DeviceSpmv", "cub/device/device_spmv.cuh", ERR_CUDA_API_REMOVED, "use cusparseSpMV"},
    {"thrust::optional thrust::nullopt", "thrust/optional.h", ERR_CUDA_API_REMOVED, "use cuda::std::optional"},
    {"thrust::null_type", NULL, ERR_CUDA_API_REMOVED, "leave it out, since thrust::tuple now takes any number of types"},
};
// clang-format on

const size_t REPAIR_COUNT = COUNT_OF(REPAIRS), PORTING_COUNT = COUNT_OF(PORTINGS);
_Static_assert(COUNT_OF(REPAIRS) <= MOST_REPAIRS, "a RepairSet is too small");

bool repair_set_add(RepairSet *set, const RepairSet *more) {
    bool grew = false;
    for (size_t i = 0; i < REPAIR_COUNT; i++) {
        grew |= (more->how[i] & ~set->how[i]) != 0;
        set->how[i] |= more->how[i];
    }
    return grew;
}

const char *repair_text(Arena *arena, const Repair *repair) {
    Buf text = {.arena = arena};
    Strs files = str_split(arena, repair->files, " ");
    EACH(i, files) {
        for (size_t k = 0; k < COUNT_OF(repair_headers); k++)
            if (str_equal(repair_headers[k].name, files.items[i]))
                buf_add_str(&text, (const char *)repair_headers[k].text);
    }
    if (repair->text) buf_add_str(&text, repair->text);
    return buf_str(&text);
}

bool repairs_are_wanted(Strs env) { return !env_get(env, "CUWELD_REPAIR") || env_flag(env, "CUWELD_REPAIR"); }
