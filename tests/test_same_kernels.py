"""Hiding host code from cicc, and device code from cudafe++, changes neither kernels nor host code."""

import json

import pytest
from same_program import output, stock_output, system_compiler

pytestmark = pytest.mark.sanitized


def test_a_string_may_hold_what_nvcc_writes_for_a_kernel(warm_box):
    text = "::cudaLaunchKernel(0, 0, 0, 0, 0, 0);}"
    warm_box.write("text.cu", f'#include <stdio.h>\nint main() {{ fputs("{text}", stdout); }}\n')
    assert output(warm_box, "text.cu", tuned=False) == text


STORE = "__global__ void store(int *out) { *out = %s; }\n"

KERNEL_CASES = {
    "nested specialisation": "struct Outer {"
    " template <class> struct Inner { enum { n = 1 }; }; };\n"
    "template <> struct Outer::Inner<int> { enum { n = 2 }; };\n" + STORE % "Outer::Inner<int>::n",
    "specialised member": "template <class> struct A {"
    " static constexpr int f() { return 1; } static const int v; };\n"
    "template <> constexpr int A<int>::f() { return 2; }\n"
    "template <class T> const int A<T>::v = 10;\ntemplate <> const int A<int>::v = 20;\n"
    "constexpr int both = A<int>::f() + A<int>::v;\n" + STORE % "both",
    "host overload in decltype": "char size(long);\nstruct Wide { operator long(); };\ndouble size(Wide);\n"
    "double operator+(Wide, Wide);\n" + STORE % "sizeof size(Wide()) + sizeof(Wide() + Wide())",
    "deduced return type": "auto wide() -> const auto { return 1.0; }\n"
    "template <class T> constexpr int bytes = 1;\ntemplate <> constexpr int bytes<double> = 8;\n"
    + STORE
    % "bytes<decltype(wide())>",
    "friend that host code brings about": "struct Key { friend constexpr int get(Key); };\n"
    "template <int N> struct Put { friend constexpr int get(Key) { return N; } };\nvoid host() { "
    "Put<2>(); }\n"
    "template <class K, int N = get(K())> __device__ int read(int) { return N; }\n"
    "template <class K> __device__ int read(long) { return 1; }\n" + STORE % "read<Key>(0)",
    "operator that host code brings about": "struct Key { friend constexpr int operator-(Key); };\n"
    "template <int N> struct Put { friend constexpr int operator-(Key) { return N; } };\nvoid host() { "
    "Put<2>(); }\n"
    "template <class K, int N = -K()> __device__ int read(int) { return N; }\n"
    "template <class K> __device__ int read(long) { return 1; }\n" + STORE % "read<Key>(0)",
    "trait that host code asks first": "template <class, int = 1> struct Whole { enum { n = 1 }; };\n"
    "template <class T> struct Whole<T, !!sizeof(T)> { enum { n = 2 }; };\n"
    "struct Late;\nint host() { return Whole<Late>::n; }\nstruct Late {};\n" + STORE % "Whole<Late>::n",
    "overload after host code's instance": "struct Base {};\nstruct Leaf : Base {};\n"
    "constexpr int rank(Base) { return 1; }\ntemplate <class T> struct Of { enum { n = rank(T()) }; };\n"
    "int host() { return Of<Leaf>::n; }\nconstexpr int rank(Leaf) { return 2; }\n" + STORE % "Of<Leaf>::n",
    "class after host code asks a library's trait": "#include <type_traits>\nstruct Base {};\nstruct Late;\n"
    "using Fits = std::is_convertible<Late *, Base *>;\nint host() { return Fits::value; }\n"
    "struct Late : Base {};\n" + STORE % "Fits::value",
    "operator after host code asks a library's trait": "#include <functional>\nstruct A {};\n"
    "using Adds = std::is_invocable<std::plus<>, A, A>;\nint host() { return Adds::value; }\n"
    "int operator+(A, A);\n" + STORE % "Adds::value",
    "header after host code asks a library's trait": "#include <iosfwd>\n#include <type_traits>\n"
    "using Fits = std::is_convertible<std::stringstream *, std::ostream *>;\n"
    "int host() { return Fits::value; }\n#include <sstream>\n" + STORE % "Fits::value",
    "using-declaration after host code's instance": "namespace a { struct X {}; }\n"
    "namespace b { constexpr int rank(a::X) { return 2; } }\n"
    "template <class T> constexpr int rank(T) { return 1; }\n"
    "template <class T> struct Of { enum { n = rank(T()) }; };\nint host() { return Of<a::X>::n; }\n"
    "namespace a { using b::rank; }\n" + STORE % "Of<a::X>::n",
    "bound after host code's instance": "extern int table[];\n"
    "template <class T> constexpr int size(T &) { return 1; }\n"
    "template <class T, int N> constexpr int size(T (&)[N]) { return N; }\n"
    "template <class> struct Of { enum { n = size(table) }; };\nint host() { return Of<int>::n; }\n"
    "int table[3];\n" + STORE % "Of<int>::n",
    "key function that is host code": "struct Base {"
    " __device__ virtual int f() { return 7; } virtual void describe() {} };\n"
    "struct Leaf : Base { void describe() override; };\nvoid Leaf::describe() {}\n"
    "__global__ void make(Base **out) { *out = new Leaf; }\n",
    "constant in a pragma": "#include <limits>\nconstexpr int rounds() { return 2; }\n"
    "__global__ void sum(int *x, int n) {\n#pragma unroll(rounds() * std::numeric_limits<char>::radix)\n"
    "for (int i = 0; i < n; i++) x[i] += x[i + 7] * i; }\n",
    "variable that a member template uses": "template <int N> __constant__ int table = N;\n"
    "struct Setter { template <int N> void set() { int v = 0; cudaMemcpyToSymbol(table<N>, &v, 4); } };\n"
    "Setter &setter();\nvoid set_all() { setter().set<5>(); }\n"
    "Setter &setter() { static Setter s; return s; }\n",
}


@pytest.mark.parametrize("name", KERNEL_CASES)
def test_the_device_pass_keeps_what_changes_a_kernel(warm_box, name):
    source = warm_box.write("k.cu", KERNEL_CASES[name])
    flags = ["-O2", "-arch=sm_80", "--expt-relaxed-constexpr", "-std=c++17"]
    warm_box.run("nvcc", *flags, "-shared", "-Xcompiler=-fPIC", source, "-o", "stock.so")
    built = warm_box.build("k.cu", "--kind=shared", f"--cuda-flags={' '.join(flags)}")
    assert built["fallbacks"] == []
    report = json.loads(
        warm_box.cuweld("verify", "--binaries", "stock.so", built["module"], "--json", status=None).stdout
    )
    assert [item for item in report["differences"] if item["kind"] in ("kernel", "device-data")] == []
    assert report["compared"]["kernel"] + report["compared"]["device-data"]


def test_a_debug_build_has_the_used_device_functions_that_host_code_instantiates(warm_box):
    warm_box.write(
        "k.cu",
        "template <int N> __host__ __device__ __attribute__((used)) int get() { return N; }\n"
        "int main() { return get<0>(); }\n",
    )
    warm_box.cuweld("verify", "k.cu", "--kind=exe", "--cuda-flags=-G")


def test_a_kernel_whose_body_starts_two_lines_down_stays_on_the_tuned_path(warm_box):
    warm_box.write("k.cu", "__global__ void k(int a,\n#if 1\nint b\n#endif\n)\n{\n}\nint main() {}\n")
    assert output(warm_box, "k.cu") == ""


def test_a_pragma_in_a_kernel_does_not_reach_the_host_compiler(warm_box):
    warm_box.write(
        "k.cu",
        "#include <stdio.h>\n__global__ void k() {\n#pragma pack(1)\n}\n"
        'struct P { char c; int i; };\nint main() { printf("%zu", sizeof(P)); }\n',
    )
    stock = stock_output(warm_box, "nvcc", "k.cu")
    assert output(warm_box, "k.cu") == stock


def test_a_missed_kernel_is_noticed_even_if_only_unused_code_launches_it(warm_box):
    warm_box.write("system/bits/tidy.h", "template <class T> void tidy(T x) { release(x); }\n")
    warm_box.write(
        "k.cu",
        "#include <bits/tidy.h>\ntemplate <class T> __global__ void k(T) {}\nstruct Handle {};\n"
        "template <class T> void release(T x) { k<<<1, 1>>>(x); }\n"
        "inline void unused() { tidy(Handle()); }\nint main() {}\n",
    )
    warm_box.cuweld("verify", "k.cu", "--kind=exe", "--host-compiler", system_compiler(warm_box))


def test_nvlink_learns_of_every_kernel_that_a_library_could_launch(warm_box):
    warm_box.write(
        "system/bits/fill.h",
        "template <class T> __global__ void fill(T *) {}\n"
        "template <class T> void start(T *x) { fill<<<1, 1>>>(x); }\n",
    )
    warm_box.write(
        "k.cu",
        "#include <bits/fill.h>\ntemplate <int = 0> __global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n",
    )
    compiler = system_compiler(warm_box)
    warm_box.cuweld("verify", "k.cu", "--rdc", "--kind=exe", "--host-compiler", compiler)


@pytest.mark.parametrize(
    ("declaration", "name", "call", "tuned"),
    [
        ("__host__ __device__ int get();", "get", "get", True),
        ("struct A { static __host__ __device__ int get(); };", "A::get", "A::get", True),
        ("struct A { friend __host__ __device__ int get(); };", "get", "get", False),
    ],
)
def test_an_edit_reaches_a_function_that_only_its_declaration_makes_host_code(
    warm_box, declaration, name, call, tuned
):
    for number in "1", "2":
        warm_box.write(
            "both.cu",
            f"#include <stdio.h>\n{declaration}\n__device__ int {name}() {{ return {number}; }}\n"
            f'int main() {{ printf("%d", {call}()); }}\n',
        )
        assert output(warm_box, "both.cu", tuned=tuned) == number
