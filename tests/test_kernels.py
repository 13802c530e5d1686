"""What bare kernels take and do. Each test runs on the CPU, and on the GPU through NVRTC and through nvcc."""

import collections
import ctypes
import dataclasses
import math
import threading
import time

import numpy as np
import pytest
from kernel_fixtures import CPU, KERNELS, NVCC, NVRTC, refusal


@pytest.fixture(scope="module", params=[CPU, NVRTC, NVCC])
def target(request):
    return request.param


@pytest.fixture(scope="module")
def basic(cuweld, target):
    return cuweld.load(KERNELS / "kernels.cu", **target)


@pytest.fixture(scope="module")
def m(cuweld, target):
    return cuweld.load(KERNELS / "features.cu", **target)


@pytest.fixture(scope="module", params=[CPU, NVCC])
def mixed(cuweld, request):
    return cuweld.load(KERNELS / "with_host.cu", device=request.param["device"])


def floats(*values):
    return np.array(values, "float32")


def result(kernel, *arguments, dtype="int32"):
    out = np.zeros(1, dtype)
    kernel[1, 1](out, *arguments)
    return out[0]


# The sizes take each way of copying: packed, a few pieces, and many with a ragged end.
@pytest.mark.parametrize("n", [1, 1000, 100_003, 3_000_001, pytest.param(30_000_001, marks=pytest.mark.gpu)])
def test_add(basic, n):
    a, b = np.random.default_rng(n).random((2, n), "float32")
    c = np.full(n + 5, -1, "float32")
    basic.add[(n + 255) // 256, 256](a, b, c, n)
    assert np.array_equal(c[:n], a + b)
    assert (c[n:] == -1).all()


def test_total(basic):
    x, total = np.arange(-3000, 7001, dtype="int32"), np.array([5], "int32")
    basic.total[40, 256](x, total, len(x))
    assert total[0] == x.sum() + 5


def test_template(basic):
    x = np.zeros(5, "float32")
    basic.fill["float"][1, 32](x, 1.5, 4)
    assert x.tolist() == [1.5, 1.5, 1.5, 1.5, 0]
    assert basic.fill[np.float32] is basic.fill[x.dtype] is basic.fill["float"]
    assert "template <typename T> fill" in refusal("usage", basic.fill.__getitem__, (1, 32))
    assert "[grid, block]" in refusal("bad-launch", basic.fill, x, 1.5, 4)


def test_template_of_a_type_that_the_source_does_not_include(basic):
    x = np.zeros(2, "float16")
    basic.fill["half"][1, 2](x, 0.1, 2)
    assert x.tolist() == [np.float16(0.1)] * 2


def test_integer_template_arguments(m):
    assert result(m.area[6, 7]) == 42


def test_names(m):
    assert result(m.outer.inner.mark) == result(getattr(m, "outer::inner::mark")) == 12
    assert result(m.norm) == 5
    assert not hasattr(m, "left_out")
    assert "const float *" in repr(m.which)


def test_overloads(m):
    arguments = [floats(1), np.ones(1), 1, np.float32(1), 1.0]
    assert [result(m.which, argument) for argument in arguments] == [32, 64, 1, 2, 3]
    assert "no overload of which" in refusal("bad-argument", result, m.which, "text")
    assert "equally" in refusal("bad-argument", result, m.which, None)


@pytest.mark.parametrize(
    "name, dtype, good, bad",
    [
        ("int8_t", "int8", [-128, 127, np.int64(-3)], [128, -129, 1.0]),
        ("uint16_t", "uint16", [0, 65535, True], [-1, 65536]),
        ("int64_t", "int64", [-(2**63), 2**63 - 1], [2**63, -(2**63) - 1]),
        ("uint64_t", "uint64", [2**64 - 1, 2**63], [2**64, -1, -(2**70)]),
        ("bool", "bool", [True, False, np.True_, 1], [2, 0.5]),
        ("float", "float32", [0.1, 3, -math.inf, np.float16(2)], [1e39, "1", None, 1j, np.ones(1)]),
        ("double", "float64", [0.1, 2**60], [10**400]),
        ("half", "float16", [0.1, 65504, 6e-8, 2049, 2051, 1 + 2**-11 + 2**-40], [65520]),
    ],
)
def test_scalars(m, name, dtype, good, bad):
    kernel = getattr(m, f"store_{name}")
    assert [result(kernel, value, dtype=dtype) for value in good] == [np.dtype(dtype).type(v) for v in good]
    for value in bad:
        assert "parameter 'value'" in refusal("bad-argument", result, kernel, value, dtype=dtype)


def test_arguments_by_name(basic):
    c = floats(0)
    basic.add[1, 1](floats(1), n=1, c=c, b=floats(2))
    assert c[0] == 3
    assert "'c'" in refusal("bad-argument", basic.add[1, 1], c, c, d=c, n=1)


def test_structs(m):
    x = floats(-3, 0.25, 3)
    members = {"tag": 1, "scale": 2, "range": (-1, 1), "steps": [0, 10], "input": x}
    job = dataclasses.make_dataclass("Job", members)(**members)
    backwards = collections.namedtuple("Job", reversed(members))(**members)
    for value in (members, tuple(members.values()), job, backwards):
        out = floats(0, 0, 0)
        m.clamp[1, 3](value, out)
        assert out.tolist() == [10, 11.5, 12]
    for change, words in [({"scale": "2"}, "member 'scale'"), ({"steps": [1]}, "2 items"), ({"x": 1}, "'x'")]:
        assert words in refusal("bad-argument", m.clamp[1, 3], {**members, **change}, out)


def test_vectors_and_records(m):
    class Shift(ctypes.Structure):
        _fields_ = tuple((name, ctypes.c_float) for name in "abc")

    record = np.array((0, 0, 100), [(name, "f8") for name in "xyz"])
    for shift in (
        (0, 0, 100),
        floats(0, 0, 100),
        record,
        record[()],
        Shift(0, 0, 100),
        floats(0, 0, 100).tobytes(),
    ):
        out = floats(0, 0)
        m.add_lanes[1, 2](np.arange(8, dtype="float32"), shift, out)
        assert out.tolist() == [106, 122]
    m.widths[1, 2](np.array([(1, 3), (2, 7)], [("low", "f4"), ("high", "f4")]), out)
    assert out.tolist() == [2, 5]
    assert "aligned to 16" in refusal("bad-argument", m.add_lanes[1, 1], np.zeros(9, "f4")[1:5], shift, out)
    assert "whole number" in refusal("bad-argument", m.add_lanes[1, 1], np.zeros(6, "f4"), shift, out)


def test_variables_are_shared_with_template_instances(m):
    assert m.limits.get() == {"low": -1, "high": 1}
    m.weights = floats(1, 2, 3)
    m.limits.set((0, 10))
    m.launches = 0
    out, doubled = floats(0, 0, 0), np.zeros(3, "int32")
    m.weigh[1, 3](out)
    m.count[2, 3]()
    m.weigh_as["int", 2][1, 3](doubled)
    m.count[1, 1]()
    assert (out.tolist(), doubled.tolist(), m.launches.get()) == ([10, 20, 30], [2, 4, 6], 107)
    m.weights[1] = 5
    m.weigh_as["int", 2][1, 3](doubled)
    assert (doubled.tolist(), m.weights.get().tolist()) == ([2, 10, 6], [1, 5, 3])
    assert "weights takes 3 items, not 2" in refusal("bad-argument", m.weights.set, floats(1, 2))


@pytest.mark.parametrize("n", [100, 16_000])
def test_dynamic_shared_memory_also_above_48_kb(m, n):
    x = np.arange(n, dtype="float32")
    m.reverse["float"][1, 256, x.nbytes](x, n)
    assert np.array_equal(x, np.arange(n)[::-1])
    assert "shared_bytes" in refusal("bad-launch", m.reverse["float"][1, 256, 2**20], x, n)


def test_an_array_passed_twice_is_one_buffer(m):
    x, seen = np.zeros(4, "int32"), np.zeros(1, "int32")
    m.write_then_read[1, 1](x, x, seen)
    assert (x[0], seen[0]) == (7, 7)
    x[:] = 0
    m.write_then_read[1, 1](x[2:], x[2:3], x[1:])
    assert x.tolist() == [0, 7, 7, 0]


def test_null_and_empty(m):
    out = np.zeros(1, "int32")
    m.is_null[1, 1](None, out)
    assert out[0] == 1
    m.is_null[1, 1](floats(), out)
    assert out[0] == 0


def test_three_dimensions(m):
    out = np.zeros((2, 3, 4, 5, 6, 7), "int32")
    m.indices[(4, 3, 2), [7, 6, np.int64(5)]](out)
    assert np.array_equal(out, np.tensordot(10 ** np.arange(5, -1, -1), np.indices(out.shape), 1))


def test_warp_functions(m):
    out, t = np.zeros((10, 64), "int32"), np.arange(64)
    m.warps[1, 64](out)
    expected = [
        t // 8 * 8 + 3,
        np.where(t % 16 >= 2, t - 2, t),
        np.where(t % 16 < 14, t + 2, t),
        t ^ 5,
        np.full(64, 11),
        np.where(t < 32, 2, 1),
        np.full(64, 110),
        t % 32 // 4 * 4 + 1,
        t // 32 * 32 + 2 - t % 2,
        t < 48,
    ]
    assert out.tolist() == np.array(expected).tolist()


def test_warp_functions_promote(cuweld, target):
    source = """
        __global__ void k(int *out) {
            unsigned char large = 200;
            auto shuffled = __shfl_sync(~0U, large, 0);
            shuffled += 200;
            int count = __reduce_add_sync(~0U, threadIdx.x < 5), sum = __reduce_add_sync(~0U, large);
            if (!threadIdx.x) out[0] = count, out[1] = sum, out[2] = shuffled;
        }
    """
    out = np.zeros(3, "int32")
    cuweld.load_source(source, **target).k[1, 32](out)
    assert out.tolist() == [5, 6400, 400]


def test_casts_to_integers_saturate(cuweld, target):
    source = """
        #include <cstdint>
        #define TO_INT(x) ((int)(x))
        template <class Real> __global__ void k(Real x, int *narrow, unsigned *positive, long long *wide) {
            const int defined = x;
            narrow[0] = (int)x, narrow[1] = int(x), narrow[2] = static_cast<int32_t>(x), narrow[3] = defined;
            narrow[4] = TO_INT(x), narrow[5] = (int)-(-x);
            positive[0] = (unsigned)x, positive[1] = static_cast<unsigned int>(x), positive[2] = uint32_t(x);
            *wide = (long long)x;
        }
    """
    kernel = cuweld.load_source(source, **target).k
    for real in ("float", "double"):
        for x in (2.75, -1.5, 3e9, -3e9, 2.0**31, 2.0**40, 2.0**63, -math.inf):
            outputs = np.zeros(6, "int32"), np.zeros(3, "uint32"), np.zeros(1, "int64")
            kernel[real][1, 1](x, *outputs)
            for out in outputs:
                limits = np.iinfo(out.dtype)
                assert set(out.tolist()) == {int(min(max(x, limits.min), limits.max))}, (real, x)
    kernel["float"][1, 1](math.nan, *outputs)
    assert [set(out.tolist()) for out in outputs] == [{0}, {0}, {-(2**63)}]


def test_atomics(m):
    ints, total, wrapped, wide = np.zeros(5, "int32"), floats(0), np.zeros(1, "uint32"), np.zeros(1, "uint64")
    m.atomics[33, 128](ints, total, wrapped, wide)
    n = 33 * 128
    assert ints.tolist() == [n, n - 1, 1 - n, 2**20 - 1, 2 * n]
    assert (total[0], wrapped[0], wide[0]) == (n / 2, n % 10, n << 33)


def test_maths(m):
    from statistics import NormalDist

    x, out, t = np.linspace(0.1, 3.7, 8, dtype="float32"), np.zeros((5, 8), "float32"), np.arange(8)
    m.maths[1, 8](x, out)
    normal = NormalDist()
    statistics = [normal.cdf(v) + normal.inv_cdf(v / 8 + 0.5) / 2**0.5 for v in x.tolist()]
    assert out[0] == pytest.approx(x**-0.5 + np.exp(x) + np.log(x) + np.pi, rel=1e-5)
    assert out[1] == pytest.approx(np.sin(np.pi * x) + statistics + x.clip(0, 1), rel=1e-5, abs=1e-5)
    assert out[2] == pytest.approx(x.clip(1) + t.clip(0, 3) + x.round() + 31 - np.log2(t + 1) // 1 + x)
    assert out[3].tolist() == (x.astype("float16").astype("float64") * 3 + 1).astype("float16").tolist()
    assert out[4].view("uint32").tolist() == ((x.view("uint32") + 0x8000) >> 16 << 16).tolist()


def test_bad_arrays_name_the_parameter(basic):
    good, frozen = np.zeros(8, "float32"), np.zeros(8, "float32")
    frozen.flags.writeable = False
    basic.add[1, 8](frozen, frozen, good, 8)
    for bad, words in [
        (np.zeros(8), "float32, not of float64"),
        (np.zeros(8, ">f4"), "byte order"),
        (good[::2], "contiguous"),
        (good.reshape(2, 4).T, "contiguous"),
        (frozen, "read-only"),
        ([0.0] * 8, "not list"),
        (1234, "not int"),
        (np.float32(1), "not numpy.float32"),
    ]:
        text = refusal("bad-argument", basic.add[1, 8], good, good, bad, 8)
        assert "add: parameter 'c' (float *c)" in text and words in text, text
    assert "'n'" in refusal("bad-argument", basic.add[1, 8], good, good, good)
    assert "takes 4 arguments, not 5" in refusal("bad-argument", basic.add[1, 8], good, good, good, 8, 8)
    assert "'n' (int n) is int32" in refusal("bad-argument", basic.add[1, 8], good, good, good, 2**31)


def test_bad_launches(basic):
    for key, words in [
        (1, "[grid, block]"),
        ((2**31, 32), "the grid's x"),
        ((-1, 32), "the grid cannot be -1"),
        (((1, 65536), 32), "the grid's y"),
        ((1, 1025), "the block's x"),
        ((1, (32, 32, 2)), "not 2048"),
        ((1.0, 32), "the grid must be an integer"),
        (((1, 1, 1, 1), 32), "1 to 3 dimensions"),
        ((1, 32, -1), "shared_bytes"),
        ((1, 32, 0, "default"), "the stream"),
        ("float", "no template"),
    ]:
        assert words in refusal("bad-launch", basic.add.__getitem__, key)


def test_other_threads_run_during_a_wait(m):
    x, pauses = floats(0), []
    m.spin[1, 1](x, 0)
    launch = threading.Thread(target=m.spin[1, 1], args=(x, 400_000_000))
    launch.start()
    while launch.is_alive():
        pauses.append(time.sleep(0.001))
    assert x[0] == 2 and len(pauses) > 10


def test_launches_from_many_threads(basic):
    arrays = [np.full(300_000, i, "float32") for i in range(4)]

    def double_five_times(x):
        for _ in range(5):
            basic.add[len(x) // 256 + 1, 256](x, x, x, len(x))

    threads = [threading.Thread(target=double_five_times, args=(x,)) for x in arrays]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert [set(x.tolist()) for x in arrays] == [{0}, {32}, {64}, {96}]


def test_host_functions(mixed):
    x = floats(3, -1, 2)
    assert mixed.host.address(x) == x.ctypes.data
    assert mixed.host.extremes(x, 3) == {"least": -1, "most": 3}
    assert mixed.host.skip("héllo", 1) == "éllo"
    assert not hasattr(mixed, "blocks_for")
    assert "extremes threw: no items" in refusal("function-failed", mixed.host.extremes, x, 0)
    assert "'items'" in refusal("bad-argument", mixed.host.length, [1])


def test_host_functions_and_kernels_share_variables(mixed):
    x = floats(1, 2)
    mixed.scaled = 0
    mixed.scale_host_array(x, 2, 3)
    mixed.scale[1, 2](x, 2)
    assert (x.tolist(), mixed.factor.get(), mixed.scaled.get()) == ([9, 18], 3, 4)
    mixed.fill_with_factor["float"][1, 2](x)
    assert x.tolist() == [3, 3]
    assert "a launch in launch_badly failed" in refusal("kernel-failed", mixed.launch_badly)
