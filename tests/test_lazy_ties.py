"""Kernels that share something stay in one module, and those that only seem to are still lazy."""

import pytest
from lazy_fixtures import RUNTIMES, STAND_IN, arch_for, compiled

# One kernel writes, and a later one reads.
SOURCE = """
    #include <cstdio>
    %(before)s
    template <class T> __global__ void writer(T *out) { %(write)s }
    template <class T> __global__ void reader(T *out) { %(read)s }
    int main() {
        long *out, value = 0;
        cudaMalloc(&out, 64);
        %(host)s
        writer<<<1, 1>>>(out);
        reader<<<1, 1>>>(out);
        cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost);
        printf("%%d %%ld\\n", cudaGetLastError(), value);
    }
"""


def case(before, write="", read="*out = 7;", host="", flags=(), whole=None, slow=True):
    text = SOURCE % {"before": before, "write": write, "read": read, "host": host}
    return (text, flags, whole), [pytest.mark.slow] * slow


def variable(declaration, use="x", **more):
    return case(declaration, f"{use} = 7;", f"*out = {use};", whole="variable x", **more)


CASES = {
    "variable": variable("__device__ int x;"),
    "internal variable": variable("namespace n { static __device__ int x; }", "n::x", slow=False),
    "variable template": variable("template <class U> __device__ U x;", "x<T>"),
    "const in its arguments": variable(
        "template <class> struct Box { int v; };\n__device__ Box<const int> x;", "x.v"
    ),
    "mutable member": variable("struct Box { mutable int v; };\nconst __device__ Box x{};", "x.v"),
    "with its class": variable("__device__ struct Box { int v; } x;", "x.v"),
    "looks like a function": variable(
        "struct Box { int v; Box() = default; constexpr Box(int n) : v(n) {} };\n"
        "enum { N };\n__device__ Box x(N);",
        "x.v",
    ),
    "managed": variable("__managed__ int x;"),
    "static in a function": variable("__device__ inline int &f() { static int x; return x; }", "f()"),
    "static in a member": variable(
        "struct S { int a; __device__ S() : a{1} {} __device__ int &f() { static int x; return x; } };",
        "S().f()",
        slow=False,
    ),
    "static in a later definition": variable(
        "__device__ int &f();\nint &f() { static int x; return x; }", "f()"
    ),
    "static in a second lambda": case(
        "template <class... F> void take(F...) {}\ntemplate <class F> F same(F f) { return f; }",
        host="take([] __device__() {}, same([] __device__() { static int x; return x++; }));",
        flags=["--cuda-flags=--extended-lambda"],
        whole="variable x",
    ),
    "pointer to const": case(
        "__device__ const int seven = 7;\n__device__ const int *x;",
        "x = &seven;",
        "*out = *x;",
        whole="variable x",
    ),
    "constant memory": case(
        "__constant__ int x;",
        read="*out = x;",
        host="int v = 7; cudaMemcpyToSymbol(x, &v, 4);",
        whole="variable x",
    ),
    "constant that the host reads": case(
        "const __device__ int x = 7;",
        host="cudaMemcpyFromSymbol(&value, x, 4);",
        whole="cudaMemcpyFromSymbol",
    ),
    "address of a kernel": case(
        "__global__ void other() {}", "out[1] = (long)&other;", whole="address of the kernel other"
    ),
    "unknown entry point": case(
        "", host="if (value) cudaGetExportTable(nullptr, nullptr);", whole="calls cudaGetExportTable"
    ),
    "entry point by name": case(
        "#include <dlfcn.h>", host='if (value) dlsym(0, "cudaLaunchKernel");', whole="calls dlsym"
    ),
    "other function by name": case("#include <dlfcn.h>", host='if (value) dlsym(0, "cos");'),
    "separate compilation": case("", flags=["--rdc"], whole="-rdc"),
    "debug": case("", flags=["--debug"], whole="-G"),
    "old standard": case("", flags=["--cuda-flags=-std=c++14"], whole="before C++17"),
    "constant table": case(
        "static const __device__ int table[] = {1, 7};", read="*out = table[threadIdx.x + 1];"
    ),
    "unused variable": case("static __device__ int spare;"),
    "unused static": case(
        "struct S { __device__ int f() { static int x; return x++; } };\n"
        "template <class U = S> __device__ int g() { return U().f(); }",
        slow=False,
    ),
    "static function of a local class": case(
        "__device__ int f() { struct S { static __device__ int g() { return 7; } }; return S::g(); }",
        read="*out = f();",
    ),
    "static in a kernel": case("", read="static int calls = 6; *out = ++calls;"),
    "shared memory": case(
        "__shared__ int x;\n__device__ int &f() { static __shared__ int y; return y; }",
        "x = f() = 1;",
        "x = 3; f() = 4; *out = x + f();",
    ),
    "function that is not inlined": case(
        "__device__ __noinline__ int f(int n) { return n + 1; }", "*out = f(1);", "*out = f(6);"
    ),
    "line tables": case("#include <cassert>", "assert(out);", flags=["--lineinfo"]),
    "warnings fail": case("", "*out = 1;", flags=["--cuda-flags=-Werror all-warnings"]),
    "no warnings": case("", flags=["--cuda-flags=-w"]),
    "lambda": case(
        "template <class F> __global__ void call(long *out, F f) { out[1] = f(); }",
        read="*out = out[1];",
        host="call<<<1, 1>>>(out, [] __device__() { return 7; });",
        flags=["--cuda-flags=--extended-lambda"],
    ),
}
PARAMETERS = [pytest.param(*values, id=name, marks=marks) for name, (values, marks) in CASES.items()]


def build(box, text, *flags):
    box.write("ties.cu", text)
    return box.build("--lazy", "--kind", "exe", "--name", "ties", "ties.cu", *flags)


@pytest.mark.parametrize(("text", "flags", "whole"), PARAMETERS)
def test_the_report_says_why_a_unit_is_whole(warm_box, text, flags, whole):
    report = build(warm_box, text, "--arch", "9.0", *flags, *([] if whole else [STAND_IN]))
    unit = report["units"][0]
    assert not report["fallbacks"]
    if whole:
        assert not unit["lazy"] and whole in unit["whole_because"]
    else:
        assert (unit["lazy"], unit["whole_because"]) == (True, None)
        done = warm_box.run(report["module"])
        assert done.stdout == "0 0\n", done.stderr
        assert "all the kernels" not in compiled(done)


@pytest.mark.gpu
@pytest.mark.parametrize(("text", "flags", "whole"), PARAMETERS)
def test_the_result_is_right_either_way(warm_box, text, flags, whole):
    assert warm_box.run(build(warm_box, text, *flags)["module"]).stdout == "0 7\n"


# Nothing shows these until a kernel is compiled.
LATE = {
    "function pointer": case(
        "__device__ int seven() { return 7; }", "*out = (long)&seven;", "*out = ((int (*)())*out)();"
    ),
    "virtual function": case(
        "#include <new>\nstruct A { __device__ virtual int f() = 0; };\n"
        "struct B : A { __device__ int f() override { return 7; } };",
        "new (out + 1) B;",
        "*out = ((A *)(out + 1))->f();",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", LATE)
def test_kernels_that_pass_functions_come_from_one_module(box, runtime, name):
    (text, _, _), _ = LATE[name]
    done = box.run(build(box, text, *runtime, *arch_for(runtime))["module"])
    assert done.stdout == f"0 {0 if runtime else 7}\n"
    assert compiled(done) == ["void writer<long>(long*)", "all the kernels"]


@pytest.mark.slow
def test_a_variable_that_only_one_architecture_has(box):
    before = "#if __CUDA_ARCH__ == 800\n__device__ int &f() { static int x; return x; }\n"
    before += "#else\n#define f() *out\n#endif"
    (text, _, _), _ = case(before, "f() = 7;", "*out = f();")
    program = build(box, text, STAND_IN, "--arch", "8.0,9.0")["module"]
    assert compiled(box.run(program, env={"STAND_IN_GPUS": "80"}))[-1] == "all the kernels"
    assert "all the kernels" not in compiled(box.run(program))
