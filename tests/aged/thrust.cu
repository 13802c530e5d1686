// repairs: thrust/execution_policy.h; thrust/device_vector.h; thrust/host_vector.h; thrust/device_ptr.h
// repairs: thrust/sort.h; thrust/unique.h; thrust/remove.h; thrust/count.h; thrust/reduce.h; thrust/scan.h
// repairs: thrust/copy.h; thrust/fill.h; thrust/sequence.h; thrust/for_each.h; thrust/transform.h
// repairs: thrust/transform_reduce.h; thrust/extrema.h; thrust/binary_search.h; thrust/gather.h; thrust/distance.h
// repairs: thrust/tuple.h; thrust/pair.h; thrust/functional.h; thrust/iterator/zip_iterator.h
// repairs: thrust/iterator/counting_iterator.h; thrust/iterator/constant_iterator.h
// repairs: thrust/iterator/transform_iterator.h
namespace thrust {}

template <typename T> void all_of_them(T a) {
    thrust::sort(thrust::device, a, a);
    thrust::device_vector<T> on_device;
    thrust::host_vector<T> on_host;
    thrust::device_pointer_cast(a);
    thrust::unique(a, a);
    thrust::remove_if(a, a, a);
    thrust::count(a, a, a);
    thrust::reduce(a, a);
    thrust::inclusive_scan(a, a, a);
    thrust::copy_if(a, a, a, a);
    thrust::fill(a, a, a);
    thrust::sequence(a, a);
    thrust::for_each(a, a, a);
    thrust::transform(a, a, a, a);
    thrust::transform_reduce(a, a, a, a, a);
    thrust::max_element(a, a);
    thrust::lower_bound(a, a, a);
    thrust::gather(a, a, a, a);
    thrust::distance(a, a);
    thrust::make_tuple(a);
    thrust::make_pair(a, a);
    thrust::greater<T> order;
    thrust::make_zip_iterator(a);
    thrust::make_counting_iterator(a);
    thrust::make_constant_iterator(a);
    thrust::make_transform_iterator(a, a);
}

extern "C" int check() {
    int values[] = {3, 1, 2};
    return thrust::reduce(thrust::host, values, values + 3) == 6;
}
