"""Bare kernels as JAX functions, and sources with handlers of their own."""

import numpy as np
import pytest
from kernel_fixtures import DEVICES, KERNELS, refusal


@pytest.fixture(scope="module")
def jax(cuweld):
    return pytest.importorskip("jax")


@pytest.fixture(scope="module", params=DEVICES)
def device(request, jax):
    with jax.default_device(jax.devices(request.param)[0]), jax.default_matmul_precision("highest"):
        yield request.param


@pytest.fixture(scope="module")
def m(cuweld, device):
    return cuweld.load(KERNELS / "model.cu", device=device)


@pytest.fixture(scope="module")
def elementwise(cuweld):
    return lambda kernel: cuweld.jax.call(kernel, lambda x, *_: -(-x.size // 64), 64, lambda x, *_: x)


@pytest.fixture(scope="module")
def swish(jax, m, elementwise):
    forward, backward = elementwise(m.swish), elementwise(m.swish_grad)
    swish = jax.custom_vjp(lambda x: forward(x, x.size, 1.0))
    swish.defvjp(lambda x: (swish(x), x), lambda x, dy: (backward(x, dy, x.size, 1.0),))
    return swish


def test_a_model_trains_as_in_plain_jax(jax, swish):
    def train(activation):
        def loss(weights, x):
            return ((activation(x @ weights[0]) @ weights[1] - x.sum(1)) ** 2).mean()

        @jax.jit
        def step(weights, x):
            return jax.tree.map(lambda w, g: w - 0.05 * g, weights, jax.grad(loss)(weights, x)), loss(
                weights, x
            )

        rng = np.random.default_rng(0)
        weights, losses = [rng.normal(0, 0.3, shape).astype("float32") for shape in [(8, 16), (16,)]], []
        for x in rng.normal(size=(30, 32, 8)).astype("float32"):
            weights, value = step(weights, x)
            losses.append(float(value))
        return losses, weights

    (losses, weights), (expected, plain) = train(swish), train(jax.nn.silu)
    assert losses == pytest.approx(expected, rel=1e-3) and losses[-1] < losses[0] / 4
    np.testing.assert_allclose(weights[0], plain[0], atol=1e-4)


def test_vmap_scan_and_eager_calls(jax, swish):
    x = jax.numpy.linspace(-3, 3, 2 * 3 * 70).reshape(2, 3, 70)
    for transform in (
        lambda f: f,
        lambda f: lambda x: f(x[:0]),
        lambda f: jax.jit(lambda x: f(x.T)),
        lambda f: jax.jit(jax.vmap(jax.vmap(f), 1)),
        lambda f: jax.vmap(jax.grad(lambda x: f(x).sum())),
        lambda f: lambda x: jax.lax.scan(lambda total, row: (f(total + row), None), x[0], x)[0],
    ):
        np.testing.assert_allclose(transform(swish)(x), transform(jax.nn.silu)(x), atol=1e-5)


def test_outputs_that_start_from_a_value(cuweld, jax, m):
    jnp = jax.numpy
    x, total, count = jnp.arange(5.0), jnp.full(1, 100.0), jnp.zeros(1, "int32")
    both = cuweld.jax.call(m.sum_and_count, 1, 32, (total, jax.ShapeDtypeStruct((1,), int)))
    results = jax.jit(lambda x, total: both(x, 5, sum=total, count=count))(x, total)
    assert [each.item() for each in (*results, total, count)] == [110, 5, 100, 0]
    summed, nothing = cuweld.jax.call(m.sum_and_count, 1, 32, (total, None))(n=2, x=x, sum=total)
    assert (summed.item(), nothing) == (101, None)
    assert cuweld.jax.call(m.scale["float", 3], 1, 32, x)(2, x=x).tolist() == [0, 3, 2, 3, 4]


def test_traced_numbers_structs_and_overloads(cuweld, jax, m):
    x = jax.numpy.ones(3)
    affine = jax.jit(cuweld.jax.call(m.affine, 1, 32, x))
    assert affine(x, {"shift": np.ones(1, "float32"), "scale": 2.5}, 3).tolist() == [3.5] * 3
    assert affine(x, (None, -4), 3).tolist() == [-4] * 3
    mark = jax.jit(cuweld.jax.call(m.mark, 1, 1, jax.ShapeDtypeStruct((), "int32")))
    assert jax.vmap(mark)(jax.numpy.array([-32768, 32767])).tolist() == [-32768, 32767]
    with pytest.raises(Exception, match=r"'value' .* is int16, and the number does not fit"):
        mark(32768).block_until_ready()
    assert "takes an integer, not a traced number of float32" in refusal("bad-argument", mark, 1.5)


def test_buffers_are_passed_as_they_are(cuweld, jax, m):
    x, pointer = jax.numpy.arange(16, dtype="bfloat16"), cuweld.pointer
    halves = jax.jit(cuweld.jax.call(m.address_of, 1, 1, jax.ShapeDtypeStruct((2,), "uint32")))(x)
    assert np.asarray(halves).view("uint64")[0] == x.unsafe_buffer_pointer()
    assert cuweld.jax.call(m.copy16, 1, 2, pointer(x))(pointer(x)).tolist() == x.tolist()


def test_mistakes_are_named(cuweld, jax, m):
    call, x = cuweld.jax.call, jax.numpy.ones(3)
    swish = call(m.swish, 1, 32, x)
    for expected, function, *arguments in [
        ("takes 3 arguments (const float *x, int n, float beta), not 4", swish, x, x, 3, 1),
        ("float32, not of int32", swish, x.astype(int), 3, 1),
        ("'y' (float *y) takes an array of float32", call(m.swish, 1, 32, x.astype(int)), x, 3, 1),
        ("describes 1 of its 2 outputs", call(m.sum_and_count, 1, 32, x), x, 3),
        ("ShapeDtypeStruct", call(m.swish, 1, 32, [(3,)]), x, 3, 1),
        ("starts from float32[2]", lambda: swish(x, 3, 1, y=x[1:])),
        ("cuweld.jax.call", jax.jit(lambda x: m.swish[1, 1](x, x, 1, 1)), x),
    ]:
        assert expected in refusal("bad-argument", function, *arguments)
    assert "static_argnums" in refusal("bad-launch", jax.jit(call(m.swish, lambda x, n, _: n, 1, x)), x, 3, 1)
    assert "is a template" in refusal("bad-launch", call, m.scale, 1, 1, x)


HANDLER = """
    #include "xla/ffi/api/ffi.h"
    namespace ffi = xla::ffi;

    #ifdef __CUDACC__
    __global__ void twice_kernel(const float *x, float *y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
    ffi::Error twice(cudaStream_t stream, ffi::Buffer<ffi::F32> x, ffi::ResultBuffer<ffi::F32> y) {
        twice_kernel<<<1, x.element_count(), 0, stream>>>(x.typed_data(), y->typed_data());
        return ffi::Error::Success();
    }
    #define BINDING ffi::Ffi::Bind().Ctx<ffi::PlatformStream<cudaStream_t>>()
    #else
    ffi::Error twice(ffi::Buffer<ffi::F32> x, ffi::ResultBuffer<ffi::F32> y) {
        for (size_t i = 0; i < x.element_count(); i++) y->typed_data()[i] = 2 * x.typed_data()[i];
        return ffi::Error::Success();
    }
    #define BINDING ffi::Ffi::Bind()
    #endif
    using Floats = ffi::Buffer<ffi::F32>;
    XLA_FFI_DEFINE_HANDLER_SYMBOL(Twice, twice, BINDING.Arg<Floats>().Ret<Floats>());
"""


def test_a_source_with_its_own_handler(cuweld, jax, device):
    module = cuweld.load_source({"twice.cu" if device == "cuda" else "twice.cc": HANDLER})
    jax.ffi.register_ffi_target("twice", module.Twice, platform="CUDA" if device == "cuda" else "cpu")
    x = jax.numpy.arange(3.0)
    assert jax.jit(jax.ffi.ffi_call("twice", x))(x).tolist() == [0, 2, 4]
