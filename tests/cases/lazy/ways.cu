// Uses a kernel of its own in each way that its arguments name, and prints the status and what the kernel
// wrote.
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

template <int N> __global__ void put(int *out) {
    extern __shared__ int room[];
    room[threadIdx.x] = N;
    atomicAdd(out, room[threadIdx.x]);
}

static int *out;
static void *arguments[] = {&out};

template <int N> cudaKernelNodeParams node_parameters() { return {(void *)put<N>, 1, 1, 4, arguments}; }

template <int N> cudaGraphNodeParams general_parameters() {
    cudaGraphNodeParams node = {cudaGraphNodeTypeKernel};
    node.kernel.func = (void *)put<N>;
    node.kernel.gridDim = node.kernel.blockDim = dim3(1);
    node.kernel.sharedMemBytes = 4;
    node.kernel.kernelParams = arguments;
    return node;
}

// A graph with one node. `change` gets it before it is instantiated and after.
template <class Change> cudaError_t run_graph(Change change) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t ready = nullptr;
    auto first = node_parameters<100>();
    cudaGraphCreate(&graph, 0);
    if (cudaError_t status = cudaGraphAddKernelNode(&node, graph, nullptr, 0, &first)) return status;
    if (cudaError_t status = change(graph, node, ready)) return status;
    cudaGraphInstantiate(&ready, graph, 0);
    if (cudaError_t status = change(graph, node, ready)) return status;
    return cudaGraphLaunch(ready, 0);
}

#define WAY(name, ...)                                                                                       \
    {                                                                                                        \
        name, []() -> cudaError_t { __VA_ARGS__; }                                                           \
    }
#define GRAPH(...)                                                                                           \
    return run_graph([](cudaGraph_t graph, cudaGraphNode_t node, cudaGraphExec_t ready) { __VA_ARGS__; })

static const std::map<std::string, cudaError_t (*)()> ways = {
    WAY("chevrons", put<1><<<1, 1, 4>>>(out); return cudaGetLastError()),
    WAY("launch", return cudaLaunchKernel(put<2>, 1, 1, arguments, 4)),
    WAY("ex", cudaLaunchConfig_t config = {1, 1, 4}; return cudaLaunchKernelEx(&config, put<3>, out)),
    WAY("cooperative", return cudaLaunchCooperativeKernel(put<4>, 1, 1, arguments, 4)),
    WAY("large", cudaFuncSetAttribute(put<5>, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
        put<5><<<1, 1, 60000>>>(out); return cudaGetLastError()),
    WAY("attributes", cudaFuncAttributes all; return cudaFuncGetAttributes(&all, put<6>)),
    WAY("cache", return cudaFuncSetCacheConfig(put<7>, cudaFuncCachePreferL1)),
    WAY("occupancy", int blocks;
        return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, put<8>, 32, 0)),
    WAY("room", size_t size; return cudaOccupancyAvailableDynamicSMemPerBlock(&size, put<9>, 1, 32)),
    WAY("cluster", int size; cudaLaunchConfig_t config = {1, 1, 4};
        return cudaOccupancyMaxPotentialClusterSize(&size, put<10>, &config)),
    WAY("function", cudaFunction_t function; return cudaGetFuncBySymbol(&function, (void *)put<11>)),
    WAY("handle", cudaKernel_t kernel; return cudaGetKernel(&kernel, (const void *)put<12>)),
    WAY("name", const char *name; return cudaFuncGetName(&name, (const void *)put<13>)),
    WAY("set-node", GRAPH(auto p = node_parameters<14>(); return cudaGraphKernelNodeSetParams(node, &p))),
    WAY("set-ready", GRAPH(auto p = node_parameters<15>();
                           return ready ? cudaGraphExecKernelNodeSetParams(ready, node, &p) : cudaSuccess)),
    WAY("set-general", GRAPH(auto p = general_parameters<16>(); return cudaGraphNodeSetParams(node, &p))),
#if CUDART_VERSION >= 13000
    WAY("add-general", GRAPH(auto p = general_parameters<17>();
                             return cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &p))),
#else
    WAY("add-general",
        GRAPH(auto p = general_parameters<17>(); return cudaGraphAddNode(&node, graph, nullptr, 0, &p))),
#endif
    WAY("capture", cudaStream_t stream; cudaGraph_t graph; cudaGraphExec_t ready; cudaStreamCreate(&stream);
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); put<18><<<1, 1, 4, stream>>>(out);
        if (cudaError_t status = cudaStreamEndCapture(stream, &graph)) return status;
        cudaGraphInstantiate(&ready, graph, 0); return cudaGraphLaunch(ready, stream)),
    WAY("threads", std::vector<std::thread> threads; cudaError_t worst[8];
        for (auto &status
             : worst) threads.emplace_back([&status] {
            put<19><<<1, 1, 4>>>(out);
            status = cudaGetLastError();
        });
        for (auto &thread
             : threads) thread.join();
        for (auto status
             : worst) if (status) return status;
        return cudaSuccess),
};

int main(int count, char **words) {
    std::vector<std::string> chosen(words + 1, words + count);
    if (chosen.empty())
        for (auto &way : ways) chosen.push_back(way.first);
    cudaMalloc(&out, sizeof *out);
    for (auto &name : chosen) {
        int value = 0;
        cudaMemcpy(out, &value, sizeof value, cudaMemcpyHostToDevice);
        cudaDeviceSynchronize();
        bool failed = ways.at(name)();
        cudaDeviceSynchronize();
        cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost);
        printf("%s %s %d\n", name.c_str(), failed ? "failed" : "ok", value);
        fflush(stdout);
    }
}
