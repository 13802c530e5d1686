"""How bare kernels are found, built and cached, and what the CPU does with code that goes wrong."""

import gc
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import samples
from conftest import ROOT
from kernel_fixtures import KERNELS, refusal
from machines import make_driver

STORE = "__global__ void store(int *out) { *out = %s; }\n"


def stored(kernel, shape=(1, 1), size=1):
    out = np.zeros(size, "int32")
    kernel[shape](out)
    return out[0] if size == 1 else out.tolist()


def names(module):
    return sorted(name for name in vars(module) if not name.startswith("__"))


def test_nvrtc_needs_no_compiler_and_a_launch_needs_a_gpu(box):
    script = f"""
        import cuweld
        module = cuweld.load({str(KERNELS / "kernels.cu")!r})
        report = module.__build__
        print(report["compiler"], report["host_compiler"], report["steps_run"], module.fill["double"])
        try:
            module.add[1, 1](None, None, None, 0)
        except cuweld.Error as error:
            print(error)
    """
    env = {"PATH": "/nowhere", "CUDA_VISIBLE_DEVICES": ""}
    cold, warm = box.python(script, env=env), box.python(script, env=env)
    assert cold.stdout.startswith("nvrtc None 1 <kernel fill<double>(") and "(NVRTC " in cold.stderr
    assert warm.stdout.startswith("nvrtc None 0 ") and not warm.stderr
    assert all(words in warm.stdout for words in ("error[no-gpu]", 'device="cpu"', "CUWELD_DEVICE=cpu"))


def test_what_nvrtc_refuses_goes_to_nvcc(cuweld, capsys):
    source = "#include <limits>\n" + STORE % "std::numeric_limits<int>::digits"
    report = cuweld.load_source(source).__build__
    assert report["compiler"] == "nvcc" and '"limits"' in report["fallbacks"][0]["reason"]
    assert "built with nvcc, since NVRTC" in capsys.readouterr().err
    assert cuweld.load_source(source).__build__["steps_run"] == 0
    assert 'compiler="nvcc"' in refusal("compile-failed", cuweld.load_source, source, compiler="nvrtc")
    assert "f is a host function" in refusal(
        "unsupported", cuweld.load_source, "void f() {}", compiler="nvrtc"
    )


def test_nvrtc_takes_the_usual_headers_beside_libcudacxx(cuweld, capsys):
    headers = "".join(f"#include <{name}>\n" for name in ("cstdint", "cfloat", "cmath", "cuda/std/complex"))
    source = "__global__ void k(cuda::std::complex<float> *z, int64_t n) { *z = FLT_MAX / M_PI / INT32_MAX; }"
    kernel = cuweld.load_source(headers + source, compiler="nvrtc").k
    assert "array of complex64" in refusal("bad-argument", kernel[1, 1], np.zeros(2, "float32"), 1)
    assert "warning" not in capsys.readouterr().err


def test_an_edit_to_one_of_nvrtcs_own_headers_is_seen(cuweld, tmp_path):
    from nvidia import cu13

    (tmp_path / "lib").symlink_to(Path(cu13.__path__[0], "lib"))
    (tmp_path / "include").mkdir()
    source = "#include <cuda_fp16.h>\n__global__ void k() {}"
    for name, steps in ("first", 1), ("other", 1), ("other", 0):
        (tmp_path / "include/cuda_fp16.h").write_text(f"__global__ void {name}_() {{}}\n")
        module = cuweld.load_source(source, compiler="nvrtc", cuda=tmp_path)
        assert module.__build__["steps_run"] == steps


@pytest.mark.slow
def test_nvrtc_of_cuda_12_from_wheels(box):
    wheels = [f"nvidia-cuda-{part}-cu12==12.1.105" for part in ("nvrtc", "runtime")]
    box.run(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", "site", *wheels)
    printed = box.python(f"""
        import cuweld, sys
        sys.path.append("site")
        m = cuweld.load({str(KERNELS / "features.cu")!r}, cuda="12.1", compiler="nvrtc")
        try:
            m.clamp[1, 1]((), None)
        except cuweld.Error as error:
            print(m.__build__["cuda"], error)
    """).stdout
    assert printed.startswith("12.1 ") and "(tag, scale, range, steps, input)" in printed


def test_bad_requests(cuweld):
    assert "source.cu(1)" in refusal("compile-failed", cuweld.load_source, STORE % "oops", compiler="nvrtc")
    assert "source.cu(1)" in refusal(
        "compile-failed", cuweld.load_source, "__global__ void k( {}", compiler="nvrtc"
    )
    assert "not cpu or gpu" in refusal("usage", cuweld.load_source, STORE % 1, device="tpu")
    assert "nvrtc, nvcc or clang" in refusal("usage", cuweld.load_source, STORE % 1, compiler="gcc")
    assert "no Python module, kernel" in refusal("no-binding", cuweld.load_source, "static int x;")
    binding = ROOT / "tests/cases/vector_add/vector_add.cu"
    assert "have a binding" in refusal("usage", cuweld.load, binding, device="cpu")
    fill = cuweld.load(KERNELS / "kernels.cu", compiler="nvrtc").fill
    assert "cannot be the template arguments" in refusal("usage", fill.__getitem__, "int>; //")
    assert "no_such_type" in refusal("compile-failed", fill.__getitem__, "no_such_type")


@pytest.mark.parametrize("options", [{"compiler": "nvrtc"}, {"device": "cpu"}], ids=["nvrtc", "cpu"])
def test_no_edit_goes_unseen(cuweld, box, options):
    source = box.write(
        "k.cu", '#include "type.h"\ntemplate <int> __global__ void later() {}\n__global__ void k(T x) {}'
    )

    def load(**more):
        return cuweld.load(source, include_dirs=box.path / "include", **options, **more)

    def takes(module):
        return refusal("bad-argument", module.k[1, 1], 1e300).partition("(T x) ")[2]

    box.write("include/type.h", "#ifndef TYPE\n#define TYPE float\n#endif\ntypedef TYPE T;")
    first = load()
    assert takes(first).startswith("is float32") and load() is first
    assert takes(load(defines={"TYPE": "int"})).startswith("takes an integer")
    box.write("include/type.h", "typedef bool T;")
    assert takes(load()).startswith("takes True or False")
    box.write("type.h", "typedef float *T;")
    assert takes(load()).startswith("takes an array")
    assert "load them again" in refusal("source-changed", first.later.__getitem__, 1)


ODD_DECLARATIONS = r"""
#pragma once
#define KERNEL extern "C" __global__
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define EACH_SIZE(X) X(1) X(2)
#define SIZED(n, ...) KERNEL void JOIN(sized_, n)(int *out, ##__VA_ARGS__) { *out = n; }
#define N 3
#define T float
#define x_ y
EACH_SIZE(SIZED)
#if N > 2 && !defined(UNSET)
#define NAME chosen
#else
#define NAME other
#endif
__global__ void NAME(int *, T scale = 1.0f < 2) {}
/* __global__ void commented(int *out) {} */
__device__ const char *text() { return R"(__global__ void quoted() { )"; }
__global__ void declared_first(int *out);
__global__ void declared_first(int out[]) {}
static void __global__ __launch_bounds__(N * 32, 1) late_keyword(void) {}
[[maybe_unused]] __global__ auto trailing(int *__restrict__ const out) -> void {}
extern "C" { __global__ void in_block(int *out) {} }
namespace a { inline namespace v1 { namespace { namespace b { __global__ void deep(int *out) {} } } } }
namespace c { struct Pair { int first, second; }; __global__ void outside(Pair pair); }
__global__ void c::outside(Pair pair) {}
template <class A, class B> struct Both { A a; B b{};
    __device__ Both operator+(Both) const { return *this; } };
struct Hidden { __device__ Hidden() : secret{1}, shown(2) {} private: int secret; public: int shown; };
enum class Mode : unsigned char { off, on };
__global__ void odd_types(Both<int, Both<char, double>> both, Hidden hidden, Mode mode) {}
__global__ void by_reference(const int &value) {}
template <class... Types> __global__ void variadic(int *out, Types... values) { *out = sizeof...(values); }
template <class U> __global__ void special(U *out) {}
template <> __global__ void special<int>(int *out) { *out = 8; }
template <class U, int M> __global__ void special(U *out, U value) {}
__constant__ int table[2][2] = {{1, 2}, {3, 4}}, *pointer;
namespace c { __device__ const float fixed{2.5f}; }
"""


@pytest.mark.parametrize(
    "options",
    [{"compiler": "nvrtc"}, {"device": "cpu"}, pytest.param({"compiler": "nvcc"}, marks=pytest.mark.slow)],
)
def test_declarations_as_people_write_them(cuweld, options):
    m = cuweld.load_source({"odd.cuh": ODD_DECLARATIONS, "main.cu": '#include "odd.cuh"\n' * 2}, **options)
    expected = """a a::b::deep by_reference c c::fixed c::outside chosen declared_first in_block late_keyword
        odd_types pointer sized_1 sized_2 special table trailing variadic"""
    assert names(m) == expected.split()
    assert "parameter 1 (int *)" in refusal("bad-argument", m.chosen[1, 1], 1, 1)
    assert "is a reference" in refusal("bad-argument", m.by_reference[1, 1], 1)
    assert "member 'b' that takes 2 members (a, b)" in refusal(
        "bad-argument", m.odd_types[1, 1], (1, ()), b"", 0
    )
    assert "its 8 bytes" in refusal("bad-argument", m.odd_types[1, 1], (1, (2, 3)), (1,), 0)
    assert "is uint8" in refusal("bad-argument", m.odd_types[1, 1], (1, (2, 3)), bytes(8), 256)
    assert "U value" in repr(m.special["int", 1]) and "U value" not in repr(m.special["int"])
    if "device" in options:
        out = np.zeros(1, "int32")
        m.variadic["int, float"][1, 1](out, 1, 2.0)
        assert (out[0], stored(m.sized_2), stored(m.special["int"])) == (2, 2, 8)
        assert (m.table.get().tolist(), m.c.fixed.get()) == ([[1, 2], [3, 4]], 2.5)
        assert "is const" in refusal("bad-argument", m.c.fixed.set, 1)


def test_the_compiler_decides_what_depends_on_its_macros(cuweld):
    source = """
        #if __CUDA_ARCH__ >= 900
        __global__ void newer(int *) {}
        template <int> __global__ void newer_template() {}
        #else
        __global__ void older(int *) {}
        #endif
    """
    older, newer = (cuweld.load_source(source, arch=arch) for arch in ("8.0", "9.0"))
    assert [hasattr(m, name) for m in (older, newer) for name in ("older", "newer")] == [
        True,
        False,
        False,
        True,
    ]
    assert "an #if leaves" in refusal("usage", older.newer_template.__getitem__, 1)


@pytest.mark.parametrize(
    "before, condition, after",
    [
        ("#if __CUDA_ARCH__ >= 900\n#define NEW 1\n#else\n#define NEW 0\n#endif", "NEW", "#undef NEW"),
        ("#if __CUDA_ARCH__ >= 900\n#define NEW\n#endif", "defined(NEW)", "#undef NEW"),
        (
            "#define NEW 1\n#if __CUDA_ARCH__ < 900\n#undef NEW\n#endif",
            "NEW > 0",
            "#undef NEW\n#define NEW 2",
        ),
        ("#define FROM(a, b) ((a) >= (b))", "FROM(__CUDA_ARCH__, 900)", "#undef FROM"),
        ("#define HAS_900 1\n#define JOIN(a) HAS_##a\n#define HAS(a) JOIN(a)", "HAS(__CUDA_ARCH__)", ""),
        (
            "#if __CUDA_ARCH__ >= 900\n#define PAIR (9, 0)\n#else\n#define PAIR (8, 0)\n#endif\n"
            "#define FIRST(a, b) a\n#define MAJOR(pair) FIRST pair",
            "MAJOR(PAIR) == 9",
            "",
        ),
        (
            "#ifdef __has_nothing\n#if __has_nothing(x)\n#define ODD 1\n#endif\n#endif",
            "!ODD && __CUDA_ARCH__ >= 900",
            "",
        ),
        ("#ifndef _LATER\n#if __CUDA_ARCH__ >= 900\n#define NEW 1\n#endif\n#endif", "NEW", "#define _LATER"),
    ],
    ids=["number", "defined", "redefined", "helper", "pasted", "split", "from a nested #if", "unchanged"],
)
def test_a_condition_means_what_it_does_where_it_stands(cuweld, before, condition, after):
    branches = "__global__ void newer() {}\n#else\n__global__ void older() {}"
    source = f"{before}\n#if {condition}\n{branches}\n#endif\n{after}\n"
    assert [names(cuweld.load_source(source, arch=arch)) for arch in ("8.0", "9.0")] == [["older"], ["newer"]]


def test_a_condition_is_read_only_where_the_outer_one_holds(cuweld):
    source = """
        #ifdef __has_nothing
        #if __has_nothing(x)
        __global__ void absent() {}
        #endif
        #endif
        __global__ void present() {}
    """
    assert names(cuweld.load_source(source, arch="9.0", compiler="nvcc")) == ["present"]


def test_a_projects_copy_of_cccl_adds_nothing_to_the_module(cuweld, tmp_path):
    include = Path(shutil.which("nvcc")).resolve().parent.parent / "include"
    for part in "cub", "cuda", "nv", "thrust":
        shutil.copytree(next(filter(Path.is_dir, (include / "cccl" / part, include / part))), tmp_path / part)
    source = """
        #include <cub/block/block_reduce.cuh>
        __global__ void total(float *x) { *x = cub::BlockReduce<float, 128>().Sum(x[threadIdx.x]); }
    """
    assert names(cuweld.load_source(source, include_dirs=[tmp_path], arch="9.0")) == ["total"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        pytest.param({"rdc": True, "arch": "8.0;9.0"}, marks=pytest.mark.slow),
        pytest.param({"debug": True}, marks=pytest.mark.slow),
        pytest.param({"arch": "compute_75"}, marks=pytest.mark.slow),
        pytest.param({"cuda_flags": "-gencode=arch=compute_120,code=sm_120"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_nvcc_shows_which_kernels_synchronise_their_grid(cuweld, options):
    m = cuweld.load(KERNELS / "grid.cu", compiler="nvcc", **options)
    kernels = m.in_the_body, m.in_a_callee, m.in_a_template[1], m.only_ranks
    assert [repr(kernel).startswith("<cooperative kernel") for kernel in kernels] == [True, True, True, False]


def test_several_sources_in_a_folder_with_an_odd_name(cuweld, box):
    folder = 'a "b" ü'
    box.write(f"{folder}/shared.cuh", "#pragma once\nint twice(int);\ntemplate <int V> " + STORE % "V")
    sources = [
        box.write(
            f"{folder}/one.cu", b'\xef\xbb\xbf#include "shared.cuh"\r\nint four() { return twice(2); }'
        ),
        box.write(f"{folder}/two.cu", '#include "shared.cuh"\n__global__ void other(int *out) { *out = 2; }'),
        box.write(f"{folder}/host.cpp", "int twice(int x) { return 2 * x; }"),
    ]
    m = cuweld.load(sources, device="cpu")
    assert (m.__name__, m.four(), m.twice(4), stored(m.other), stored(m.store[7])) == ("one", 4, 8, 2, 7)
    assert "twice(int)" in refusal("undefined-symbol", cuweld.load, sources[:2], device="cpu")


def test_old_line_ends_on_the_cpu(cuweld):
    source = f"// first\r{STORE % 3}void go(int *out) {{ store<<<1,\0 1>>>(out); }}".replace("\n", "\r")
    out = np.zeros(1, "int32")
    cuweld.load_source(source, device="cpu").go(out)
    assert out[0] == 3


def test_the_cpu_variable_refuses_a_binding_only_where_its_kernels_cannot_run(warm_box):
    warm_box.write("a.cu", samples.module(before=samples.KERNEL))
    warm_box.write("host.c", samples.module())
    warm_box.env.update(CUWELD_DEVICE="cpu", CUDA_VISIBLE_DEVICES="", CUDAARCHS="90")
    refused = warm_box.python("import cuweld; cuweld.load('a.cu')", status=1).stderr
    assert "error[usage]: CUWELD_DEVICE=cpu is for bare kernels" in refused
    warm_box.python("import cuweld; cuweld.load('host.c'); cuweld.load('a.cu', device='gpu')")
    warm_box.build("a.cu")
    make_driver(warm_box, 99000, [90])
    warm_box.python("import cuweld; cuweld.load('a.cu')", env={"CUDA_VISIBLE_DEVICES": None})


def test_the_cpu_needs_no_toolkit(bare):
    printed = bare.python(
        f"""
        import cuweld
        module = cuweld.load({str(KERNELS / "features.cu")!r})
        module.count[3, 5]()
        print(module.launches.get(), module.__build__["cuda"])
        """,
        env={"CUWELD_DEVICE": "cpu"},
    )
    assert printed.stdout == "15 None\n"


@pytest.mark.parametrize(
    "source, words",
    [
        (
            '__device__ void lane(int &x) { asm volatile("mov.u32 %0, %laneid;" : "=r"(x)); }',
            "inline PTX (the asm in lane)",
        ),
        ('struct S { __device__ void exit() { asm("exit;"); } };', "inline PTX"),
        ("#if __CUDA_ARCH__ >= 700\n#include <mma.h>\n#endif", "tensor cores"),
        ("#include <cub/cub.cuh>", "<cub/cub.cuh>"),
        ("__device__ float up(float x) { return __fadd_ru(x, x); }", "__fadd_ru is not available"),
    ],
)
def test_the_cpu_refuses_by_name(cuweld, source, words):
    assert words in refusal("cpu-unsupported", cuweld.load_source, f"{source}\n{STORE % 1}", device="cpu")


@pytest.fixture(scope="module")
def awkward(cuweld):
    source = """
        #include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        extern __shared__ int scratch[];

        __global__ void portable(int *out) {
        #ifndef CUWELD_CPU
            asm("mov.u32 %0, 1;" : "=r"(*out));
        #else
            asm volatile("" ::: "memory");
            *out = __CUDA_ARCH__;
        #endif
        }
        __global__ void asserts(int *out) { __syncthreads(); assert(threadIdx.x != 5); }
        __global__ void deadlocks(int *out) { if (threadIdx.x) __syncthreads(); else __syncwarp(); }
        __global__ void waits_for_the_last(int *out) {
            if (threadIdx.x == 63) atomicExch(out, 1);
            while (!atomicAdd(out, 0)) {}
        }
        __global__ void active(int *out) { if (threadIdx.x % 3 == 0) out[threadIdx.x / 3] = __activemask(); }
        __global__ void tiles(int *out) {
            auto tile = cg::tiled_partition<4>(cg::this_thread_block());
            scratch[tile.meta_group_rank()] = cg::reduce(tile, int(threadIdx.x), cg::plus<int>());
            cg::this_thread_block().sync();
            if (threadIdx.x < 2) out[threadIdx.x] = scratch[1 - threadIdx.x];
        }
        __global__ void last_of_many(int *out) {
            __syncthreads();
            atomicMax(out, blockIdx.x * 1024 + threadIdx.x);
        }
    """
    return cuweld.load_source(source, device="cpu")


def test_the_cpu_follows_arch_and_warns_of_lanes_in_step(cuweld, capsys):
    source = "__global__ void k(int *out) { volatile __shared__ int x; *out = x = __CUDA_ARCH__; }"
    assert stored(cuweld.load_source(source, device="cpu", arch="7.5").k) == 750
    assert "do not run in step" in capsys.readouterr().err


def test_awkward_kernels_on_the_cpu(awkward):
    assert stored(awkward.portable) == 900
    assert stored(awkward.waits_for_the_last, (1, 64)) == 1
    assert stored(awkward.active, (1, 6), 2) == [0b1001] * 2
    assert stored(awkward.tiles, (1, 8, 8), 2) == [22, 6]
    assert stored(awkward.last_of_many, (5, 1024)) == 5 * 1024 - 1


def test_a_failure_on_the_cpu_ends_only_the_launch(awkward):
    text = refusal("kernel-failed", stored, awkward.asserts, (1, 64))
    assert "source.cu:15: assertion `threadIdx.x != 5` failed, in thread (5, 0, 0) of block (0, 0, 0)" in text
    assert "31 threads wait at __syncthreads" in refusal("kernel-failed", stored, awkward.deadlocks, (1, 32))
    assert stored(awkward.asserts, (4, 5)) == 0


@pytest.mark.parametrize("host_compiler", ["g++", "clang++"])
def test_arithmetic_that_the_cpu_cannot_do_ends_only_the_launch(cuweld, host_compiler):
    if not shutil.which(host_compiler):
        pytest.skip(f"needs {host_compiler}")
    source = """__global__ void divide(int *out, int a, int b) { *out = a / b; }
        __global__ void rest(int *out, size_t a, size_t b) { *out = a % b; }
        __global__ void assign(int *out, float x) { *out = x; }
    """
    m, out = cuweld.load_source(source, device="cpu", host_compiler=host_compiler), np.zeros(1, "int32")
    for kernel, arguments, words in [
        (m.divide, (7, 0), "source.cu:1: integer division by zero, in thread (0, 0, 0)"),
        (m.divide, (-(2**31), -1), "source.cu:1: integer division overflows"),
        (m.rest, (7, 0), "source.cu:2: integer division by zero"),
        (m.assign, (3e9,), "source.cu:3: a float does not fit"),
    ]:
        assert words in refusal("kernel-failed", kernel[1, 1], out, *arguments)
    m.divide[1, 1](out, 7, 2)
    assert out[0] == 3


def test_what_only_looks_like_a_cast_is_left_alone_on_the_cpu(cuweld):
    source = """
        #include <functional>
        #include "both.h"
        struct Item { int bits : 3; explicit operator int() const { return 4; } int operator()(int) const; };
        struct Once { Once() {} Once(const Once &) = delete; operator long() { return 5; } };
        using Callback = int(Item);
        typedef int (*Pointer)(int);
        static std::function<int(float)> callback;
        static auto later(int) -> int;
        static int first(int (*rows)[2], Pointer) { return **rows; }
        enum class Size : short { small = 2 };
        template <int N = 1> __global__ void k(int *out, int more) {
            const int count = 2 * (int)Size::small;
            __shared__ int room[count];
            volatile float changing = 1.5f;
            Item item = {3};
            Once once;
            int size = sizeof(int) * N, rows[1][2] = {{int(item.bits)}};
            long converted = once;
            *out = size + sizeof room + first(rows, 0) + (int)item + converted + (int)changing + more;
            *out += (size_t)out % 4 + halve(5e12f) % 5;
        }
        void go(int *out) { k<(int)2.5><<<(int)1.5, 1>>>(out, (int)100.5); }
    """
    files = {
        "k.cu": source,
        "both.h": "static inline int halve(float x) { int half = x / 2; return (int)half; }",
        "plain.c": '#include "both.h"\nint in_c(void) { return halve(1); }',
    }
    out = np.zeros(1, "int32")
    cuweld.load_source(files, device="cpu").go(out)
    assert out[0] == 8 + 16 + 3 + 4 + 5 + 1 + 100 + (2**31 - 1) % 5
    ambiguous = "struct Item;\nstatic void take(int, int(Item)) {}\n" + STORE % "int(2.5)"
    assert stored(cuweld.load_source(ambiguous, device="cpu").store) == 2


def test_the_cpu_after_a_fork_and_at_an_interrupt(warm_box):
    printed = warm_box.python(f"""
        import cuweld, os, signal
        m = cuweld.load({str(KERNELS / "features.cu")!r}, device="cpu")
        m.count[100, 10]()
        if not os.fork():
            m.count[100, 10]()
            os._exit(m.launches.get() != 2000)
        print(os.wait()[1])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            m.count[2**31 - 1, 1024]()
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert printed.stdout == "0\nstopped\n"


def test_address_sanitizer_finds_the_line(warm_box):
    files = [
        warm_box.run("g++", f"-print-file-name={name}").stdout.strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    if not os.path.isabs(files[0]):
        pytest.skip("needs gcc's AddressSanitizer")
    warm_box.write(
        "k.cu",
        """
        __global__ void k(int *out, int place) {
            extern __shared__ int tile[];
            tile[threadIdx.x] = 1;
            __syncthreads();
            out[place] = tile[0];
        }
        """,
    )

    def run(shared_bytes, place):
        script = f"""
            import array, cuweld
            k = cuweld.load("k.cu", device="cpu", debug=True, cflags="-fsanitize=address").k
            k[4, 64, {shared_bytes}](array.array("i", [0]) * 1000, {place})
        """
        env = {"LD_PRELOAD": " ".join(files), "ASAN_OPTIONS": "detect_leaks=0"}
        return warm_box.python(script, env=env, status=None)

    assert run(256, 999).returncode == 0
    report = run(256, 1000).stderr
    assert "heap-buffer-overflow" in report and "project/k.cu:5" in report
    assert "project/k.cu:3" in run(128, 0).stderr


def test_calls_leak_no_python_objects(cuweld):
    m, x = cuweld.load(KERNELS / "features.cu", device="cpu"), np.zeros(3, "float32")

    def blocks_after(times):
        for _ in range(times):
            m.clamp[1, 1](
                {"tag": "a", "scale": np.float32(1), "range": [0, 1], "steps": (1, 2), "input": x}, x
            )
            m.which[1, 1](x.view("int32"), memoryview(x))
            m.weights = m.weights.get()
            refusal("bad-argument", m.clamp[1, 1], (1, 2, (3, 4), (5, 6), x), [x])
        gc.collect()
        return sys.getallocatedblocks() + sys.getrefcount(x)

    blocks_after(100)
    assert abs(blocks_after(1) - blocks_after(2000)) < 1000
