"""Bare kernels with the arrays of torch, CuPy and JAX, their streams, and CUDA's own failures."""

import array
import shutil
import sys

import numpy as np
import pytest
from kernel_fixtures import KERNELS, import_example, refusal

gpu = pytest.mark.gpu
LONG = 100_000_000  # clock cycles, in which a launch on a wrong stream would overtake


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(scope="module")
def basic(cuweld):
    return cuweld.load(KERNELS / "kernels.cu")


@pytest.fixture(scope="module")
def m(cuweld):
    return cuweld.load(KERNELS / "features.cu")


def results_of_the_case(module, convert, convert_output, back):
    rng = np.random.default_rng(0)
    a, b, x = rng.random(1000, "float32"), rng.random(1000, "float32"), rng.integers(-9, 9, 1000, "int32")
    c, total, filled = (convert_output(np.zeros(n, t)) for n, t in [(1000, "f4"), (1, "i4"), (3, "f4")])
    module.add[4, 256](convert(a), convert(b), c, 1000)
    module.total[4, 256](convert(x), total, 1000)
    module.fill["float"][1, 32](filled, 1.5, 3)
    assert np.array_equal(back(c), a + b)
    assert (back(total)[0], back(filled).tolist()) == (x.sum(), [1.5] * 3)


def test_torch(cuweld, torch, device):
    module = cuweld.load(KERNELS / "kernels.cu", device=device)

    def convert(x):
        return torch.from_numpy(x).to(device)

    results_of_the_case(module, convert, convert, lambda x: x.cpu().numpy())
    x = torch.nn.Parameter(torch.zeros(6, dtype=torch.bfloat16, device=device))
    module.fill[torch.bfloat16][1, 32](x[2:], torch.tensor(0.1), 3)
    assert x.tolist() == [0, 0, *torch.full((3,), 0.1, dtype=torch.bfloat16).tolist(), 0]
    assert "not of bfloat16" in refusal("bad-argument", module.add[1, 1], x, x, x, 1)
    assert "contiguous" in refusal("bad-argument", module.fill[torch.bfloat16][1, 1], x[::2], 1, 1)
    for odd in (torch.zeros(1, device="meta"), torch.zeros(1).to_sparse()):
        assert "parameter 'a'" in refusal("bad-argument", module.add[1, 1], odd, odd, odd, 1)


def test_autograd_sees_what_a_kernel_writes(cuweld, torch, device):
    module = cuweld.load(KERNELS / "kernels.cu", device=device)
    weight, saved, other = (torch.ones(4, device=device) for _ in range(3))
    weight.requires_grad_()
    loss = (weight * saved).sum()
    module.add[1, 4](saved, saved, other, 4)
    loss.backward(retain_graph=True)
    assert weight.grad.tolist() == [1] * 4
    module.add[1, 2](other, other, saved[2:], 2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        unversioned = torch.ones(4, device=device)
    module.add[1, 4](other, other, unversioned, 4)
    assert unversioned.tolist() == [4] * 4


@pytest.fixture(scope="module")
def on_host(cuweld):
    source = """
        #include <cuda_fp8.h>
        struct Job { const float *input; float *output; };
        struct Wrapped { __nv_fp8_e4m3 value; };
        void copy(Job job) { *job.output = *job.input; }
        float e4m3(const __nv_fp8_e4m3 *x) { return float(*x); }
        float e5m2(const __nv_fp8_e5m2 *x) { return float(*x); }
        float wrapped(const Wrapped *x) { return float(x->value); }
        float last(const __nv_fp8x4_e4m3 *x) { return float4(*x).w; }
        float last(const __nv_fp8x4_e5m2 *x) { return float4(*x).w; }
        float by_value(__nv_fp8_e4m3 x) { return float(x); }
    """
    return cuweld.load_source({"host.cpp": source})


def test_autograd_sees_what_a_host_function_writes_through_a_struct(on_host, torch):
    read, written = torch.ones(1), torch.zeros(1)
    on_host.copy({"input": read, "output": written})
    assert (read._version, written._version, written.item()) == (0, 1, 1)


def test_small_floats_are_not_taken_for_each_other(on_host, torch):
    e4m3, e5m2, *foreign = (
        torch.tensor([1.0, 2, 3, 4]).to(getattr(torch, f"float8_{name}"))
        for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu")
    )
    assert (on_host.e4m3(e4m3), on_host.e5m2(e5m2), on_host.e4m3(e4m3.view(torch.uint8))) == (1, 1, 1)
    assert (on_host.wrapped(e4m3), on_host.last(e4m3), on_host.last(e5m2)) == (1, 4, 4)
    for other in (e5m2, *foreign, e4m3.view(torch.float4_e2m1fn_x2)):
        for function in (on_host.e4m3, on_host.wrapped):
            name = str(other.dtype).removeprefix("torch.")
            assert f"float8_e4m3fn, not of {name}" in refusal("bad-argument", function, other)
    assert "float8_e5m2, not of float8_e4m3fn" in refusal("bad-argument", on_host.e5m2, e4m3)


def test_small_floats_of_numpy(on_host):
    types = pytest.importorskip("ml_dtypes")
    e4m3, e5m2 = np.full(1, 3, types.float8_e4m3fn), np.full(1, 3, types.float8_e5m2)
    assert (on_host.e4m3(e4m3), on_host.e5m2(e5m2), on_host.by_value(e4m3[0])) == (3, 3, 3)
    for other in (e5m2, np.ones(1, types.float8_e4m3fnuz), np.ones(1, types.int4)):
        assert "float8_e4m3fn, not of" in refusal("bad-argument", on_host.e4m3, other)
    assert "not float8_e5m2" in refusal("bad-argument", on_host.by_value, e5m2[0])


def test_lazily_negated_views_are_refused(cuweld, torch, device):
    module, out = cuweld.load(KERNELS / "kernels.cu", device=device), torch.zeros(2, device=device)
    for view in (torch.tensor([1 + 2j], device=device).conj().imag, torch._neg_view(out + 2)):
        assert "resolve_neg()" in refusal("bad-argument", module.add[1, 1], view, view, out, 1)
        module.add[1, 1](view.resolve_neg(), view.resolve_neg(), out, 1)
        assert out[0] == -4


@pytest.fixture(scope="module")
def model(cuweld, device):
    return cuweld.load(KERNELS / "model.cu", device=device)


def test_pointer_passes_strided_host_arrays(cuweld, model):
    x, column = np.arange(600_000, dtype="float32").reshape(4, -1), np.zeros(4, "float32")
    assert "cuweld.pointer(array)" in refusal("bad-argument", model.gather[1, 4], x[:, 1], 1, column, 4)
    for view in (x[:, 1], x[::-1, 2], np.broadcast_to(x[1, 1], 4)):
        model.gather[1, 4](cuweld.pointer(view), view.strides[0] // 4, column, 4)
        assert column.tolist() == view.tolist()
    expected = x.copy()
    expected[::-2, 5] = -1
    model.scatter[1, 2](cuweld.pointer(x[::-2, 5]), -2 * x.shape[1], -1)
    assert np.array_equal(x, expected)
    x.flags.writeable = False
    assert "pointer(" not in refusal("bad-argument", model.scatter[1, 1], x[:, 1], 1, 0)
    assert "read-only" in refusal("bad-argument", model.scatter[1, 1], cuweld.pointer(x), 1, 0)


def test_pointer_passes_tensors_of_any_type_and_layout(cuweld, torch, device, model):
    pointer = cuweld.pointer
    halves = torch.randn(2, 4, 2, 2, device=device).half().to(memory_format=torch.channels_last)
    packed = torch.arange(64, dtype=torch.uint8, device=device).view(torch.float4_e2m1fn_x2)
    for source in (halves, packed):
        target = torch.empty_like(source)
        assert "cuweld.pointer(array)" in refusal("bad-argument", model.copy16[1, 4], source, target)
        model.copy16[1, 4](pointer(source), pointer(target))
        assert target.untyped_storage().tolist() == source.untyped_storage().tolist() and target._version == 1
    assert "aligned to 16" in refusal(
        "bad-argument", model.copy16[1, 1], pointer(packed[1:]), pointer(packed)
    )
    x, found = torch.zeros(1, device=device), torch.zeros(2, dtype=torch.uint32, device=device)
    for given, address in [(x.data_ptr(), x.data_ptr()), (None, 0)]:
        model.address_of[1, 1](pointer(given), found)
        assert found.view(torch.int64).item() == address
    assert "takes an array" in refusal("bad-argument", model.address_of[1, 1], pointer(1.5), found)


def test_an_empty_grid_launches_nothing(model):
    x = np.zeros(1, "float32")
    for shape in [(0, 1), ((4, 0), 32), (0, 0)]:
        model.scatter[shape](x, 0, 1)
    assert x[0] == 0
    assert "float32" in refusal("bad-argument", model.scatter[0, 1], x.astype(int), 0, 1)


def test_a_cluster_divides_the_grid(model):
    x = np.zeros(4, "float32")
    assert "no multiple of the cluster's 3" in refusal("bad-launch", lambda: model.scatter[4, 1, 0, None, 3])
    assert "at least one block" in refusal("bad-launch", lambda: model.scatter[4, 1, 0, None, (2, 0)])
    model.scatter[4, 1, 0, None, 1](x, 1, 5)
    assert x.tolist() == [5] * 4


@gpu
@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_clusters(cuweld, torch, compiler):
    if torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("needs sm_90")
    source = """
        __global__ void ranks(unsigned *x) {
            asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(x[blockIdx.y * gridDim.x + blockIdx.x]));
        }
    """
    ranks, x = cuweld.load_source(source, compiler=compiler).ranks, np.zeros(16, "uint32")
    for grid, cluster, expected in [
        (16, 2, [0, 1] * 8),
        (16, 16, range(16)),
        ((8, 2), (1, 2), [0] * 8 + [1] * 8),
    ]:
        ranks[grid, 1, 0, None, cluster](x)
        assert x.tolist() == list(expected)


def test_light_headers_of_torch(cuweld, torch, device):
    source = """
        #include <c10/util/BFloat16.h>
        #include <c10/util/Half.h>
        __global__ void larger(const c10::Half *a, const c10::BFloat16 *b, float *out, c10::Half least) {
            out[0] = a[0] < least ? float(least) : float(a[0]) + float(b[0]);
        }
        template <class T> __global__ void square(T *x) { x[0] = x[0] * x[0]; }
    """
    module = cuweld.load_source(source, device=device, instances="square<bfloat16>")
    a, b, out = (
        torch.full((1,), 3, dtype=t, device=device) for t in (torch.half, torch.bfloat16, torch.float)
    )
    module.square[b.dtype][1, 1](b)
    module.larger[1, 1](a, b, out, 0.5)
    assert out.item() == 12
    assert "of float16, not of bfloat16" in refusal("bad-argument", module.larger[1, 1], b, b, out, 0)


@gpu
def test_cupy(basic, cupy):
    results_of_the_case(basic, cupy.asarray, cupy.asarray, cupy.asnumpy)
    x = cupy.zeros(8, "float32")
    assert "contiguous" in refusal("bad-argument", basic.add[1, 1], x[::2], x, x, 1)
    basic.add[1, 1](x[:0], x[:0], x[:0], 0)


def test_jax_arrays_are_inputs_only(cuweld, device):
    jax = pytest.importorskip("jax")
    module = cuweld.load(KERNELS / "kernels.cu", device=device)
    results_of_the_case(module, lambda x: jax.device_put(x, jax.devices(device)[0]) + 0, np.array, np.array)
    x = jax.device_put(np.zeros(1, "float32"), jax.devices(device)[0])
    assert "'c' (float *c) is not const" in refusal("bad-argument", module.add[1, 1], x, x, x, 1)


def test_buffers_and_plain_dlpack(cuweld):
    class Exporter:
        def __init__(self, inner):
            self.__dlpack__, self.__dlpack_device__ = inner.__dlpack__, inner.__dlpack_device__

    module, c = cuweld.load(KERNELS / "kernels.cu", device="cpu"), array.array("f", [0, 0])
    module.add[1, 2](Exporter(np.ones(2, "float32")), memoryview(array.array("f", [1, 2])), c, 2)
    assert c.tolist() == [2, 3]


@gpu
def test_device_arrays_are_not_copied(m, torch, cupy):
    import jax

    tensor, other, third = torch.zeros(4, device="cuda")[1:], cupy.zeros(4), jax.numpy.zeros(4, "bfloat16")
    out = np.zeros(1, "uint64")
    for x, address in [
        (tensor, tensor.data_ptr()),
        (other, other.data.ptr),
        (third, third.unsafe_buffer_pointer()),
    ]:
        m.address_of[1, 1](x, out)
        assert out[0] == address, type(x)


@gpu
def test_const_host_arrays_are_not_copied_back(m):
    x = np.zeros(1, "int32")
    m.overwrite_const[1, 1](x)
    assert x[0] == 0


@gpu
def test_host_and_device_arrays_together(cuweld, basic, torch, cupy):
    pinned = torch.zeros(3).pin_memory()
    basic.add[1, 3](torch.ones(3, device="cuda"), np.ones(3, "float32"), pinned, 3)
    cuweld.release_memory()
    basic.add[1, 3](cupy.ones(3, "float32"), pinned, pinned, 3)
    assert pinned.tolist() == [3, 3, 3]
    on_cpu = cuweld.load(KERNELS / "kernels.cu", device="cpu")
    assert "'a' (const float *a) is on a GPU" in refusal(
        "bad-argument", on_cpu.add[1, 1], pinned.cuda(), pinned, pinned, 1
    )


@gpu
@pytest.mark.parametrize("explicit", [False, True])
def test_torch_stream(m, torch, explicit):
    x, side = torch.zeros(1, device="cuda"), torch.cuda.Stream()
    m.spin[1, 1](x, 0)
    torch.cuda.synchronize()
    with torch.cuda.stream(None if explicit else side):
        m.spin[1, 1, 0, side if explicit else None](x, 4 * LONG)
    assert (side.query(), torch.cuda.default_stream().query()) == (False, True)
    side.synchronize()
    assert x.item() == 2


@gpu
def test_cupy_stream(m, cupy):
    with cupy.cuda.Stream(non_blocking=True) as side:
        x = cupy.zeros(1, "float32")
        m.spin[1, 1](x, 4 * LONG)
        assert not side.done
        assert x.item() == 1


@gpu
def test_streams_of_two_libraries_are_ordered(basic, m, torch, cupy):
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        a, b = torch.zeros(1, device="cuda"), cupy.zeros(1, "float32")
        basic.add[1, 1](a, b, b, 1)
        m.spin[1, 1](a, LONG)
        m.spin[1, 1](b, 2 * LONG)
        basic.add[1, 1](a, b, b, 1)
        m.spin[1, 1](a, LONG)
        basic.add[1, 1](a, b, b, 1)
        assert b.item() == 4


@gpu
@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_torch_graph_capture(cuweld, torch, compiler):
    fresh = cuweld.load(KERNELS / "kernels.cu", defines=["FIRST_LAUNCH_IS_CAPTURED"], compiler=compiler)
    x, one, graph = torch.zeros(4, device="cuda"), torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fresh.add[1, 4](x, one, x, 4)
        assert "'b'" in refusal("bad-argument", fresh.add[1, 4], x, np.ones(4, "float32"), x, 4)
    for _ in range(3):
        graph.replay()
    assert x.tolist() == [3] * 4


@gpu
def test_cupy_graph_capture(basic, cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.ones(4, "float32")
        stream.begin_capture()
        basic.add[1, 4](x, x, x, 4)
        graph = stream.end_capture()
        graph.launch()
        graph.launch()
        assert x.tolist() == [4] * 4


@gpu
def test_host_function_with_device_arrays(cuweld, torch):
    mixed, x = cuweld.load(KERNELS / "with_host.cu"), torch.ones(3, device="cuda")
    mixed.factor = 4
    mixed.scale(x, 3, torch.cuda.current_stream())
    assert (x.tolist(), mixed.host.address(x)) == ([4] * 3, x.data_ptr())


@gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_host_functions_are_ordered_with_a_side_stream(cuweld, m, torch, cupy, library):
    mixed = cuweld.load(KERNELS / "with_host.cu")
    is_torch = library == "torch"
    with torch.cuda.stream(torch.cuda.Stream()) if is_torch else cupy.cuda.Stream(non_blocking=True):
        x, y = (torch.zeros(1, device="cuda") if is_torch else cupy.zeros(1, "float32") for _ in range(2))
        # Loading a kernel waits for the whole GPU, which would hide a race.
        m.spin[1, 1](x, 0)
        mixed.copy_in_default_stream(x, y, 0)
        torch.cuda.synchronize()
        m.spin[1, 1](x, 2 * LONG)
        assert mixed.first(x) == 2
        m.spin[1, 1](x, LONG)
        mixed.copy_in_default_stream(x, y, 2 * LONG)
        assert y.item() == 3


@gpu
def test_host_functions_in_a_graph(cuweld, torch):
    mixed, x, graph = (
        cuweld.load(KERNELS / "with_host.cu"),
        torch.ones(3, device="cuda"),
        torch.cuda.CUDAGraph(),
    )
    mixed.factor = 2
    mixed.scale(x, 3, None)
    with torch.cuda.graph(graph):
        mixed.scale(x, 3, torch.cuda.current_stream())
        assert "default stream" in refusal("unsupported", mixed.copy_in_default_stream, x, x, 0)
    graph.replay()
    graph.replay()
    assert x.tolist() == [8] * 3


@gpu
@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_grid_synchronisation(cuweld, torch, compiler):
    module, n, many = cuweld.load(KERNELS / "grid.cu", compiler=compiler), 16 * 128, 100_000
    a = torch.rand(many * 128, device="cuda")
    for kernel in (module.in_the_body, module.in_a_callee, module.in_a_template[1]):
        c = torch.zeros_like(a)
        assert "resident at once" in refusal("bad-launch", kernel[many, 128], a, a, c, len(a))
        kernel[16, 128](a, a, c, n)
        assert torch.equal(c[:n], 2 * a[:n] + 2 * a[:n].flip(0))
    module.only_ranks[many, 128](a, a, c, len(a))
    assert torch.equal(c, 2 * a)
    on_host = np.ones(n, "float32")
    module.in_the_body[16, 128](a * 0, on_host, on_host, n)
    assert set(on_host.tolist()) == {2}


@gpu
def test_variable_from_a_device_array(m, torch):
    m.weights = torch.arange(3.0, device="cuda")
    assert m.weights.get().tolist() == [0, 1, 2]


@gpu
def test_limits_of_the_kernel_and_its_code(cuweld, m):
    out = np.zeros(1, "float32")
    assert "at most 64 threads" in refusal("bad-launch", m.store_float[1, 128], out, 1)
    from_ptx = cuweld.load(KERNELS / "kernels.cu", arch="compute_75")
    from_ptx.add[1, 1](out + 1, out + 2, out, 1)
    assert out[0] == 3
    other = cuweld.load(KERNELS / "kernels.cu", arch="sm_87")
    assert "built for sm_87" in refusal("no-kernel-image", other.add[1, 1], out, out, out, 1)


@gpu
def test_a_fault_is_an_exception_and_spares_host_arrays(warm_box):
    printed = warm_box.python(f"""
        import cuweld, numpy
        x = numpy.ones(1, "int32")
        try:
            cuweld.load({str(KERNELS / "features.cu")!r}).trap_if[1, 1](x)
        except cuweld.Error as error:
            print(x, error)
    """).stdout
    assert printed.startswith("[1] error[kernel-failed]: running trap_if") and "CUDA_ERROR_" in printed


@gpu
def test_compute_sanitizer(warm_box):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    script = f"""
import cuweld, numpy as np
m = cuweld.load({str(KERNELS / "kernels.cu")!r})
act = cuweld.load({str(KERNELS.parents[2] / "examples/fused_bias_act/fused_bias_act.cu")!r})
add = cuweld.load({str(KERNELS.parents[2] / "examples/vector_add/vector_add.cu")!r})
for n in (1001, 2**19):
    x, total, h = np.ones(n, "float32"), np.zeros(1, "int32"), np.ones(n, "float16")
    m.add[n // 256 + 1, 256](x, x, x, n)
    add.vector_add[7, 256](x, x, x, n)
    m.total[4, 256](np.ones(n, "int32"), total, 1001)
    m.fill["float"][n // 256 + 1, 256](x, 1.5, n)
    kernel = act.fused_bias_act["half", 8, "unsigned"]
    kernel[n // 2048 + 1, 256](h, h[:7].copy(), None, h.copy(), n, 7, 13, 0.2, 1)
print(total)
"""
    for tool in ("memcheck", "racecheck"):
        done = warm_box.run(
            "compute-sanitizer", "--tool", tool, "--error-exitcode", "9", sys.executable, "-c", script
        )
        assert "[1001]" in done.stdout


def test_vector_add_example(cuweld, torch, device):
    example = import_example("vector_add", device)
    for n, skip in [(0, 0), (3, 0), (4099, 0), (4099, 1)]:
        a, b, out = (torch.rand(n + skip, device=device)[skip:] for _ in range(3))
        assert torch.equal(example.vector_add(a, b, out), a + b)


@pytest.fixture(scope="module")
def fused_leaky_relu(cuweld, device):
    return import_example("fused_bias_act", device).fused_leaky_relu


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_fused_bias_act_example(fused_leaky_relu, torch, device, dtype):
    for shape in [(2, 3, 8, 8), (3, 5, 7), (4, 9), (2, 1, 3), (1, 7, 1, 1), (0, 3, 2)]:
        x = torch.randn(shape, device=device).to(getattr(torch, dtype))
        bias = torch.randn(shape[1], device=device).to(x.dtype)
        shifted = x.float() + bias.float().view(-1, *[1] * (x.dim() - 2))
        expected = torch.nn.functional.leaky_relu(shifted, 0.2) * 2**0.5
        torch.testing.assert_close(fused_leaky_relu(x, bias), expected.to(x.dtype))
    torch.testing.assert_close(
        fused_leaky_relu(bias, None, 0.5, 2), torch.nn.functional.leaky_relu(bias, 0.5) * 2
    )


def test_fused_bias_act_derivatives(fused_leaky_relu, torch, device):
    torch.manual_seed(0)
    x = torch.randn(2, 3, 5, dtype=torch.float64, device=device, requires_grad=True)
    bias = torch.randn(3, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(fused_leaky_relu, (x, bias))
    assert torch.autograd.gradgradcheck(fused_leaky_relu, (x, bias))
