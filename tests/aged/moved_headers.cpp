// repairs: ATen/cuda/CUDAGuard.h; ATen/cuda/CUDAStream.h; ATen/CUDAGeneratorImpl.h; ATen/Allocator.h; ATen/Half.h
// repairs: ATen/core/TensorOptions.h; ATen/cudnn/Exceptions.h; ATen/SparseTensorUtils.h; c10::guts
#include <ATen/Allocator.h>
#include <ATen/CUDAGeneratorImpl.h>
#include <ATen/Half.h>
#include <ATen/SparseTensorUtils.h>
#include <ATen/core/TensorOptions.h>
#include <ATen/cuda/CUDAGuard.h>
#include <ATen/cuda/CUDAStream.h>
#include <ATen/cudnn/Exceptions.h>
#include <c10/util/variant.h>

extern "C" int check() {
    c10::variant<int, float> either = *c10::guts::make_unique<int>(2);
    return c10::holds_alternative<int>(either) && at::Half(1.5f) == 1.5f && sizeof(at::cuda::CUDAGuard);
}
