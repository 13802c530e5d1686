// Kernels that synchronise their grid, and one that only looks as if it might.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// c = a + b, and then each thread adds the sum that the far end of the grid made.
__device__ __noinline__ void add_twice(cg::grid_group grid, const float *a, const float *b, float *c, int n) {
    int i = grid.thread_rank();
    c[i] = a[i] + b[i];
    grid.sync();
    float far = c[n - 1 - i];
    grid.sync();
    c[i] += far;
}

__global__ void in_a_callee(const float *a, const float *b, float *c, int n) { add_twice(cg::this_grid(), a, b, c, n); }

template <int> __global__ void in_a_template(const float *a, const float *b, float *c, int n) {
    add_twice(cg::this_grid(), a, b, c, n);
}

static __global__ void in_the_body(const float *a, const float *b, float *c, int n) {
    cg::grid_group grid = cg::this_grid();
    int i = grid.thread_rank();
    c[i] = a[i] + b[i];
    cg::sync(grid);
    float far = c[n - 1 - i];
    cg::sync(grid);
    c[i] += far;
}

__global__ void only_ranks(const float *a, const float *b, float *c, int n) {
    int i = cg::this_grid().thread_rank();
    cg::this_thread_block().sync();
    if (i < n) c[i] = a[i] + b[i];
}
