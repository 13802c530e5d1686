"""Bare kernels against their peers, in one run: python bench/kernels.py [SECTION...].

Needs a GPU, torch, Triton and CuPy.
Each line gives both figures, their ratio and the goal. Times are medians of runs that take turns.
"""

import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cuweld
import numpy

ROOT = Path(__file__).resolve().parent.parent
CASE = ROOT / "tests/cases/kernels/kernels.cu"

LAUNCH_FROM_C = """
__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
void launch_many(const float *a, const float *b, float *c, int n, int times) {
    while (times--) add<<<4, 256>>>(a, b, c, n);
}
"""

# The imports and the context are ready before the clock starts, for both.
COLD_START = """
import sys, time, cupy, cuweld
source = open(sys.argv[2]).read()
x = cupy.zeros(1024, "float32")
x.get()
start = time.perf_counter()
if sys.argv[1] == "cupy":
    cupy.RawModule(code=source, name_expressions=["add"]).get_function("add")((4,), (256,), (x, x, x, 1024))
else:
    cuweld.load(sys.argv[2]).add[4, 256](x, x, x, 1024)
x.get()
print(time.perf_counter() - start)
"""


def report(title, ours, peer_name, peer, unit, goal):
    print(
        f"{title}: {ours:.4g} {unit}, {peer_name} {peer:.4g} {unit}: {ours / peer:.2f}x (goal {goal})",
        flush=True,
    )


def medians(*runs, rounds):
    """The median of what each function returns, after one round to warm up."""
    results = [[run() for run in runs] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*results[1:], strict=True)]


def timed(function, *arguments, times=1):
    def run():
        start = time.perf_counter()
        for _ in range(times):
            function(*arguments)
        return (time.perf_counter() - start) / times

    return run


def example(name):
    spec = importlib.util.spec_from_file_location(name, ROOT / "examples" / name / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def launch():
    import cupy
    import torch

    count = 5000
    add, from_c = cuweld.load(CASE).add, cuweld.load_source(LAUNCH_FROM_C).launch_many
    raw = cupy.RawKernel('extern "C" ' + LAUNCH_FROM_C.split("void launch_many")[0], "add")
    tensors, arrays = (
        [torch.zeros(1024, device="cuda") for _ in "abc"],
        [cupy.zeros(1024, "f4") for _ in "abc"],
    )

    def ours(a, b, c):
        for _ in range(count):
            add[4, 256](a, b, c, 1024)

    def theirs(a, b, c):
        for _ in range(count):
            raw((4,), (256,), (a, b, c, 1024))

    def drained(function, *arguments):
        return timed(lambda: (function(*arguments), torch.cuda.synchronize()))

    runs = (
        drained(ours, *tensors),
        drained(ours, *arrays),
        drained(theirs, *arrays),
        drained(from_c, *tensors, 1024, count),
    )
    with_torch, with_cupy, peer, native = (seconds / count * 1e6 for seconds in medians(*runs, rounds=9))
    report("launch, torch tensors", with_torch, "CuPy's RawKernel", peer, "us", "<= 1")
    report("launch, torch tensors", with_torch, "from C", native, "us", "<= 1.3")
    report("launch, CuPy arrays", with_cupy, "CuPy's RawKernel", peer, "us", "none")


def compiled():
    """A chain of launches in one compiled function, so that the function's own cost counts for little."""
    import torch
    import triton
    import triton.language as tl

    count, add = 60, cuweld.load(CASE).add

    @triton.jit
    def triton_add(a, b, c, n):
        i = tl.program_id(0) * 256 + tl.arange(0, 256)
        tl.store(c + i, tl.load(a + i, i < n) + tl.load(b + i, i < n), i < n)

    def ours(a, b):
        for _ in range(count):
            c = torch.empty_like(a)
            add[4, 256](a, b, c, 1024)
            a = c
        return a

    def theirs(a, b):
        for _ in range(count):
            c = torch.empty_like(a)
            triton_add[(4,)](a, b, c, 1024)
            a = c
        return a

    def drained(function):
        assert function(x, x)[0].item() == count + 1
        return timed(lambda: ([function(x, x) for _ in range(50)], torch.cuda.synchronize()))

    x = torch.ones(1024, device="cuda")
    runs = [drained(torch.compile(function, fullgraph=True)) for function in (ours, theirs)]
    mine, peer = (seconds / count / 50 * 1e6 for seconds in medians(*runs, rounds=15))
    report("launch in a compiled function", mine, "Triton", peer, "us", "<= 1.2")


def cold():
    def first_result(tool):
        with tempfile.TemporaryDirectory() as cache:
            env = {**os.environ, "CUWELD_CACHE_DIR": cache, "CUPY_CACHE_DIR": cache, "CUDA_CACHE_PATH": cache}
            command = [sys.executable, "-c", COLD_START, tool, CASE]
            return float(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout) * 1e3

    ours, peer = medians(lambda: first_result("cuweld"), lambda: first_result("cupy"), rounds=3)
    report("source to first result, cold", ours, "CuPy", peer, "ms", "<= 1.2")


def host_arrays():
    ours, peer = (
        example("vector_add").vector_add,
        cuweld.load(ROOT / "tests/cases/vector_add/vector_add.cu").vector_add,
    )
    for n, times, rounds, goal in [(1024, 200, 7, 2), (10**6, 20, 9, 2), (10**8, 1, 5, 3)]:
        a, b, c = (numpy.full(n, value, "float32") for value in (1, 2, 0))
        assert (ours(a, b, c) == 3).all()
        mine, theirs = medians(
            timed(ours, a, b, c, times=times), timed(peer, a, b, c, times=times), rounds=rounds
        )
        report(
            f"c = a + b on NumPy, {n} floats: copying by hand",
            theirs * 1e3,
            "cuweld",
            mine * 1e3,
            "ms",
            f">= {goal}",
        )


def pinned_copies():
    """What the bus allows for the largest of those: three arrays in and one out, from pinned memory."""
    import torch

    host, device = torch.zeros(10**8, pin_memory=True), torch.zeros(10**8, device="cuda")
    up, down = medians(timed(device.copy_, host), timed(host.copy_, device), rounds=2)
    print(f"the same copies of 10^8 floats from pinned memory: {(3 * up + down) * 1e3:.4g} ms")


def bandwidth():
    import torch

    def rate(moved, function, *arguments):
        def run():
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            function(*arguments)
            start.record()
            for _ in range(10):
                function(*arguments)
            end.record()
            end.synchronize()
            return 10 * moved / start.elapsed_time(end) / 1e6

        return run

    def compare(title, x, arrays_moved, function, *arguments):
        copy = rate(2 * x.nbytes, torch.empty_like(x).copy_, x)
        ours, peer = medians(rate(arrays_moved * x.nbytes, function, *arguments), copy, rounds=5)
        report(title, ours, "a device copy", peer, "GB/s", ">= 0.9")

    a, b, c = (torch.rand(10**8, device="cuda") for _ in "abc")
    compare("vector_add", a, 3, example("vector_add").vector_add, a, b, c)
    fused = example("fused_bias_act").fused_leaky_relu
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        x, bias = (torch.randn(shape, device="cuda", dtype=dtype) for shape in [(16, 128, 256, 256), (128,)])
        compare(f"fused_bias_act, {dtype}", x, 2, fused, x, bias)


def leaks():
    import torch

    def usage():
        torch.cuda.synchronize()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return numpy.array(
            [resident, -torch.cuda.mem_get_info()[0], sys.getallocatedblocks(), sys.getrefcount(x)]
        )

    add, x, y = cuweld.load(CASE).add, torch.zeros(1024, device="cuda"), numpy.zeros(1024, "float32")
    for scale in (1, 100):
        before = usage()
        for array, times in [(x, 10_000 * scale), (y, 300 * scale)]:
            for _ in range(times):
                add[4, 256](array, array, array, 1024)
        grown = usage() - before
    names = "bytes resident", "bytes on the GPU", "Python blocks", "references"
    print(
        "growth over 1,030,000 launches:",
        ", ".join(f"{n} {name}" for n, name in zip(grown, names, strict=True)),
    )


SECTIONS = {
    section.__name__: section
    for section in (launch, compiled, cold, host_arrays, pinned_copies, bandwidth, leaks)
}


def main():
    chosen = sys.argv[1:] or list(SECTIONS)
    if unknown := set(chosen) - set(SECTIONS):
        sys.exit(f"no section {unknown.pop()}; there are {', '.join(SECTIONS)}")
    with ThreadPoolExecutor() as pool:
        pool.submit(cuweld.load, ROOT / "tests/cases/vector_add/vector_add.cu")
        pool.submit(cuweld.load_source, LAUNCH_FROM_C)
        pool.submit(__import__, "torch")
    for name in chosen:
        SECTIONS[name]()


if __name__ == "__main__":
    main()
