"""One file's kernels, spread over cores or kept from the last build, have the stock machine code."""

import json
import re

import pytest
from machines import conda

SOURCE = """\
#include <cassert>
#include <cstdio>
#include <utility>
%(before)s
template <int Taps> __global__ void blur(const float *__restrict__ x, float *y, int width) {
    float sums[8] = {};
#pragma unroll
    for (int r = 0; r < 8; r++)
#pragma unroll
        for (int t = 0; t < Taps; t++)
            if (threadIdx.x + t < width) sums[r] += x[r * width + threadIdx.x + t] * x[t];
#pragma unroll
    for (int r = 0; r < 8; r++) y[r * width + threadIdx.x] = sums[r];
    %(in_blur)s
}
__global__ void fill(float *y) { *y = 1; %(in_fill)s }
template <int... I> const void *choose(int n, std::integer_sequence<int, I...>) {
    const void *all[] = {(const void *)blur<I + 1>...};
    return all[n];
}
const void *kernel(int n) { return choose(n, std::make_integer_sequence<int, 18>()); }
"""

# What stands before the kernels, in blur and in fill; and whether the kernels may be compiled apart.
CASES = {
    "independent": ("", "", "", True),
    "external variables": (
        "__device__ int count;\n__constant__ float gain[2];",
        "*y *= gain[1];",
        "count++;",
        True,
    ),
    "function that is not inlined": (
        "static __device__ __noinline__ float scaled(float x, int n) { return x * n; }",
        "*y = scaled(*y, 3);",
        "*y = scaled(y[1], 3);",
        False,
    ),
    "internal variable": ("static __device__ float gain = 2;", "*y *= gain;", "gain = 3;", False),
    "static variable in a function": (
        "__device__ inline float &gain() { static float value = 2; return value; }",
        "*y *= gain();",
        "gain() = 3;",
        False,
    ),
    "static variable in a member function": (
        "struct Gain { __device__ static float &get() { static float value = 2; return value; } };",
        "*y *= Gain::get();",
        "Gain::get() = 3;",
        False,
    ),
    "const among a variable's template arguments": (
        "template <class> struct Box { float value = 2; };\nstatic __device__ Box<const int> gain;",
        "*y *= gain.value;",
        "gain.value = 3;",
        False,
    ),
    "shared memory at namespace scope": (
        "__shared__ float tile[32];",
        "*y *= tile[threadIdx.x];",
        "tile[threadIdx.x] = 3;",
        False,
    ),
}


def source(before="", in_blur="", in_fill=""):
    return SOURCE % {"before": before, "in_blur": in_blur, "in_fill": in_fill}


def build(box, text, jobs, toolkit=None):
    """How cicc and ptxas ran. The result must be what one plain nvcc gives."""
    box.write("a.cu", text)
    trace = box.root / "trace.json"
    nvcc, choice = (toolkit / "bin/nvcc", ["--cuda", toolkit]) if toolkit else ("nvcc", [])
    built = box.build("a.cu", "--kind=shared", "--arch=9.0", f"-j{jobs}", "--trace", trace, *choice)
    assert built["fallbacks"] == []
    box.run(nvcc, "-std=c++17", "-arch=sm_90", "-O2", "-shared", "-Xcompiler=-fPIC", "a.cu", "-o", "stock.so")
    box.cuweld("verify", "--binaries", "stock.so", built["module"])
    events = json.loads(trace.read_text())["traceEvents"]
    return {event["cat"]: event["args"]["method"] for event in events if event["cat"] in ("cicc", "ptxas")}


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[pytest.mark.slow] * (n > 2) + [pytest.mark.sanitized] * (n == 0))
        for n, case in enumerate(CASES)
    ],
)
def test_kernels_are_compiled_apart_only_if_none_depends_on_another(box, case):
    *parts, independent = CASES[case]
    text = source(*parts)
    assert (build(box, text, 16)["cicc"] == "shards") == independent
    edited = re.sub(r"\*y = 1;.*}", "*y = 2; }", text)
    assert (build(box, edited, 1)["cicc"] == "reuse") == independent


@pytest.mark.slow
@pytest.mark.parametrize("toolkit", [None, "cuda-12.9", "cuda-13.2"])
def test_threads_give_the_stock_code_of_kernels_that_depend_on_each_other(box, toolkit):
    names = ["function that is not inlined", "internal variable", "shared memory at namespace scope"]
    parts = ["\n".join(CASES[name][n] for name in names) for n in range(3)]
    parts[1] += '*y += sin(double(y[2])); if (*y < 0) printf("%d", Taps);'
    methods = build(box, source(*parts), 3, toolkit and conda(toolkit))
    assert methods == {"cicc": None if toolkit == "cuda-13.2" else "threads", "ptxas": "threads"}


def test_one_job_does_no_extra_work_and_an_edit_outside_the_kernels_compiles_them_all(box):
    text = source("__device__ inline float gain() { return 2; }", "*y *= gain();")
    assert build(box, text, 1) == {"cicc": None, "ptxas": None}
    text = text.replace("return 2;", "return 3;")
    assert build(box, text, 1)["cicc"] is None
    assert build(box, text.replace("*y = 1;", "\n*y = gain();"), 1)["cicc"] == "reuse"


@pytest.mark.slow
def test_a_kept_kernel_tells_its_new_line(box):
    text = source(in_fill="assert(y[1] > 0);").replace("float sums[8]", "\nfloat sums[8]")
    build(box, text, 1)
    build(box, text.replace("\nfloat sums[8]", "\n\nfloat sums[8]").replace("= sums[r]", "= -sums[r]"), 1)


def test_an_error_in_an_edited_kernel_is_reported(box):
    build(box, source(), 1)
    box.write("a.cu", source(in_fill="missing();"))
    assert (
        '"missing" is undefined'
        in box.cuweld("build", "a.cu", "--kind=shared", "--arch=9.0", status=1).stderr
    )
