// The functions of CUDA's runtime that take a kernel by its address, and so must wait for a lazy one:
// X(name, parameters, arguments, the kernel).
#pragma once

// clang-format off
#define LAUNCH_PARAMETERS (const void *f, Dim3 grid, Dim3 block, void **values, size_t shared, void *stream)
#define LAUNCH_ARGUMENTS (f, grid, block, values, shared, stream)
#define ADD_NODE_PARAMETERS (void *node, void *graph, const void *before, const void *edges, const void *count, const Node *p)
#define ADD_NODE_ARGUMENTS (node, graph, before, edges, count, p)

#define KERNEL_ENTRY_POINTS(X) \
    X(cudaLaunchKernel, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS, f) \
    X(cudaLaunchKernel_ptsz, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS, f) \
    X(cudaLaunchCooperativeKernel, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS, f) \
    X(cudaLaunchCooperativeKernel_ptsz, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS, f) \
    X(cudaLaunchKernelExC, (const void *config, const void *f, void **values), (config, f, values), f) \
    X(cudaLaunchKernelExC_ptsz, (const void *config, const void *f, void **values), (config, f, values), f) \
    X(cudaFuncGetAttributes, (void *out, const void *f), (out, f), f) \
    X(cudaFuncGetName, (void *out, const void *f), (out, f), f) \
    X(cudaFuncGetParamCount, (const void *f, void *out), (f, out), f) \
    X(cudaFuncGetParamInfo, (const void *f, size_t index, void *offset, void *size), (f, index, offset, size), f) \
    X(cudaFuncSetAttribute, (const void *f, int attribute, int value), (f, attribute, value), f) \
    X(cudaFuncSetCacheConfig, (const void *f, int config), (f, config), f) \
    X(cudaFuncSetSharedMemConfig, (const void *f, int config), (f, config), f) \
    X(cudaGetFuncBySymbol, (void *out, const void *f), (out, f), f) \
    X(cudaGetKernel, (void *out, const void *f), (out, f), f) \
    X(cudaOccupancyAvailableDynamicSMemPerBlock, (void *out, const void *f, int blocks, int threads), \
      (out, f, blocks, threads), f) \
    X(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (void *out, const void *f, int threads, size_t shared), \
      (out, f, threads, shared), f) \
    X(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, \
      (void *out, const void *f, int threads, size_t shared, unsigned flags), (out, f, threads, shared, flags), f) \
    X(cudaOccupancyMaxActiveClusters, (void *out, const void *f, const void *config), (out, f, config), f) \
    X(cudaOccupancyMaxPotentialClusterSize, (void *out, const void *f, const void *config), (out, f, config), f) \
    X(cudaGraphAddKernelNode, (void *node, void *graph, const void *before, size_t count, const KernelNode *p), \
      (node, graph, before, count, p), kernel_of(p)) \
    X(cudaGraphKernelNodeSetParams, (void *node, const KernelNode *p), (node, p), kernel_of(p)) \
    X(cudaGraphExecKernelNodeSetParams, (void *graph, void *node, const KernelNode *p), (graph, node, p), kernel_of(p)) \
    X(cudaGraphAddNode, ADD_NODE_PARAMETERS, ADD_NODE_ARGUMENTS, kernel_of_added_node(count, p)) \
    X(cudaGraphAddNode_v2, ADD_NODE_PARAMETERS, ADD_NODE_ARGUMENTS, kernel_of_node(p)) \
    X(cudaGraphNodeSetParams, (void *node, const Node *p), (node, p), kernel_of_node(p)) \
    X(cudaGraphExecNodeSetParams, (void *graph, void *node, const Node *p), (graph, node, p), kernel_of_node(p))

// Those that nvcc's own code calls, each of which has a hook of its own.
#define STUB_ENTRY_POINTS \
    "__cudaRegisterFatBinary", "__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary", "__cudaRegisterFunction", \
    "__cudaRegisterVar", "__cudaLaunchKernel", "__cudaLaunchKernel_ptsz"
// clang-format on
