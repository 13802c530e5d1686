// For the tests of torch's and JAX's tracers.
struct Affine {
    const float *shift;
    float scale;
};

__device__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void swish(const float *x, float *y, int n, float beta) {
    int i = place();
    if (i < n) y[i] = x[i] / (1 + expf(-beta * x[i]));
}

__global__ void swish_grad(const float *x, const float *dy, float *dx, int n, float beta) {
    int i = place();
    if (i >= n) return;
    float s = 1 / (1 + expf(-beta * x[i]));
    dx[i] = dy[i] * s * (1 + beta * x[i] * (1 - s));
}

template <class T, int factor> __global__ void scale(T *x, long long n) {
    if (place() < n) x[place()] *= factor;
}

__global__ void affine(const float *x, Affine how, float *y, int n) {
    if (place() < n) y[place()] = x[place()] * how.scale + (how.shift ? *how.shift : 0);
}

__global__ void gather(const float *x, long long stride, float *y, int n) {
    if (place() < n) y[place()] = x[place() * stride];
}

__global__ void scatter(float *x, long long stride, float value) { x[place() * stride] = value; }

__global__ void sum_and_count(const float *x, float *sum, int *count, int n) {
    if (place() >= n) return;
    atomicAdd(sum, x[place()]);
    if (count) atomicAdd(count, 1);
}

__global__ void mark(float *x, unsigned long long seed, bool twice) {
    *x = float(seed >> 60) * (twice ? 2 : 1);
}
__global__ void mark(int *x, short value) { *x = value; }

__global__ void copy16(const uint4 *from, uint4 *to) { to[place()] = from[place()]; }

__global__ void address_of(const void *x, unsigned *halves) {
    halves[0] = unsigned((unsigned long long)x);
    halves[1] = unsigned((unsigned long long)x >> 32);
}
