// CUB's iterators, as Thrust's.
#ifndef CUWELD_CUB_ITERATORS
#define CUWELD_CUB_ITERATORS
#include <cstddef>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace cub {
template <typename Value, typename Function, typename Iterator, typename = std::ptrdiff_t>
using TransformInputIterator = thrust::transform_iterator<Function, Iterator, Value, Value>;
template <typename Value, typename = std::ptrdiff_t>
using CountingInputIterator = thrust::counting_iterator<Value>;
template <typename Value, typename = std::ptrdiff_t>
using ConstantInputIterator = thrust::constant_iterator<Value>;
template <typename = std::ptrdiff_t> using DiscardOutputIterator = thrust::discard_iterator<>;
} // namespace cub
#endif
