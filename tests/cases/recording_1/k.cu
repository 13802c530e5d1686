#include <sizes.h>
__global__ void one(int *x) { *x = EXTRA + N; }
