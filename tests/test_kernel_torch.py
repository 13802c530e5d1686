"""Bare kernels under torch's compiler and tracers."""

import collections
import copy
import dataclasses

import numpy as np
import pytest
from kernel_fixtures import DEVICES, KERNELS, import_example, refusal

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*", "ignore::torch.jit.TracerWarning")
# It traces and functionalises as Inductor does, and runs no C++ compiler.
QUICK = "aot_eager"


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="module")
def m(cuweld, device):
    return cuweld.load(KERNELS / "model.cu", device=device)


@pytest.fixture(autouse=True)
def fresh_compiler():
    __import__("torch._inductor.compile_fx")  # reset() fails if it has to
    torch._dynamo.reset()


@pytest.fixture(scope="module")
def swish(m):
    class Swish(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            x = x.contiguous()
            y = torch.empty_like(x)
            m.swish[(x.numel() + 63) // 64, 64](x, y, x.numel(), 1.0)
            context.save_for_backward(x)
            return y

        @staticmethod
        def backward(context, dy):
            (x,) = context.saved_tensors
            dx = torch.empty_like(x)
            m.swish_grad[(x.numel() + 63) // 64, 64](x, dy.contiguous(), dx, n=x.numel(), beta=1.0)
            return dx

    return lambda x: Swish.apply(x)


class Model(torch.nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.first, self.last, self.activation = torch.nn.Linear(8, 16), torch.nn.Linear(16, 1), activation

    def forward(self, x):
        return self.last(self.activation(self.first(x)))


def train(model, run, batches):
    optimiser, losses = torch.optim.SGD(model.parameters(), 0.1), []
    for x in batches:
        optimiser.zero_grad()
        loss = (run(x) - x.sum(1, keepdim=True)).square().mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("mode", [None, "reduce-overhead"])
def test_a_model_trains_as_in_plain_torch(swish, device, mode):
    torch.manual_seed(0)
    plain = Model(torch.nn.functional.silu).to(device)
    ours, batches = copy.deepcopy(plain), torch.randn(20, 32, 8, device=device)
    ours.activation = swish
    counters = torch._dynamo.utils.counters
    counters.clear()
    losses = train(ours, torch.compile(ours, fullgraph=True, mode=mode), batches)
    assert losses == pytest.approx(train(plain, plain, batches), rel=1e-3) and losses[-1] < losses[0] / 4
    torch.testing.assert_close(ours.state_dict(), plain.state_dict(), rtol=1e-3, atol=1e-4)
    if mode and device == "cuda":
        assert not counters["inductor"]["cudagraph_skips"]
        assert torch._inductor.cudagraph_trees.get_manager(0).roots


def test_one_graph_serves_every_size_and_copies_nothing(m, device):
    from torch._inductor.utils import run_and_get_code

    def function(x):
        y = torch.empty_like(x)
        m.swish[(x.numel() + 63) // 64, 64](x, y, x.numel(), 2.0)
        m.scale[y.dtype, 3][(len(y) + 63) // 64, 64](y, len(y))
        return y

    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    _, (code,) = run_and_get_code(compiled, torch.randn(100, device=device))
    assert code[code.index("def call(") :].count(" = empty_strided") == 1
    with torch._dynamo.config.patch(error_on_recompile=True):
        for n in (5, 1000):
            x = torch.randn(n, device=device)
            torch.testing.assert_close(compiled(x), 3 * x * torch.sigmoid(2 * x))


def test_views_and_strides_are_as_in_eager_code(cuweld, m, device):
    def function(x, state):
        turned, column = (x + 1).t(), x.new_empty(4)
        m.gather[1, 4](cuweld.pointer(turned[1]), turned.stride(1), column, 4)
        m.scatter[1, 4](cuweld.pointer(turned[2]), turned.stride(1), -1.0)
        m.scale["float", 2][1, 32](state[2:], 2)
        return turned * 2, column

    x, state = torch.arange(12.0, device=device).view(4, 3), torch.ones(5, device=device)
    compiled = torch.compile(function, fullgraph=True)(x, state)
    assert (state.tolist(), compiled[1].tolist()) == ([1, 1, 2, 2, 1], [2, 5, 8, 11])
    torch.testing.assert_close(compiled, function(x, state))


@dataclasses.dataclass
class Affine:
    scale: float
    shift: object


def test_every_kind_of_argument(m, device):
    made_outside, members = m.mark[1, 1], collections.namedtuple("Members", "scale shift")

    def function(x, shift):
        ys, marks = x.new_empty(5, 2), x.new_empty(2)
        count = torch.empty(1, dtype=torch.int32, device=x.device)
        hows = (
            (shift, 2),
            {"scale": 3.0, "shift": None},
            Affine(4, shift),
            members(5, shift),
            [shift, np.float32(6)],
        )
        for y, how in zip(ys, hows, strict=True):
            m.affine[(1, 1), [2], 0, None](x, how, y, 2)
        made_outside(marks[0], 2**63, True)
        m.mark.overloads[0][1, 1](marks[1], 2**60, twice=False)
        m.mark[1, 1](count, 7)
        m.mark[0, 1](count, 8)
        return ys, marks, count

    x, shift = torch.ones(2, device=device), torch.full((1,), 0.5, device=device)
    ys, marks, count = torch.compile(function, fullgraph=True, backend=QUICK)(x, shift)
    assert (ys[:, 0].tolist(), marks.tolist(), count.item()) == ([2.5, 3, 4.5, 5.5, 6.5], [16, 1], 7)


def test_numbers_that_change_between_calls(m, device):
    def function(x, scale, n):
        y = torch.zeros_like(x)
        m.affine[1, 4](x, (None, scale), y, n)
        return y

    compiled, x = torch.compile(function, fullgraph=True, backend=QUICK), torch.ones(4, device=device)
    for n, scale in enumerate([0.5, 1.5, 2.5, float("inf")], 1):
        assert compiled(x, scale, n).tolist() == [scale] * n + [0] * (4 - n)


def test_a_tensor_as_a_number_is_read_at_each_call(m, device):
    def function(x, scale):
        y = torch.empty_like(x)
        m.affine[1, 4](x, (None, scale), y, 4)
        return y

    options = {"mode": "reduce-overhead"} if device == "cuda" else {"backend": QUICK}
    compiled, x = torch.compile(function, fullgraph=True, **options), torch.ones(4, device=device)
    assert [compiled(x, torch.tensor(i / 2))[0].item() for i in range(12)] == [i / 2 for i in range(12)]


def test_a_wrong_argument_is_named_while_compiling(m, device):
    compiled = torch.compile(lambda x: m.swish[1, 1](x, x, 1, 1.0), fullgraph=True, backend=QUICK)
    with pytest.raises(Exception, match=r"'x' .* takes an array of float32, not of float64"):
        compiled(torch.ones(1, dtype=torch.float64, device=device))


def test_another_kernel_in_the_same_place_is_noticed(cuweld, m, device):
    def function(kernel, x):
        kernel[1, 1](x, 1)

    compiled, x = torch.compile(function, fullgraph=True, backend=QUICK), torch.ones(1, device=device)
    for kernel in (m.scale["float", 2], m.scale["float", 3]):
        compiled(kernel, x)
    assert x.item() == 6


def test_the_example_compiles_whole(cuweld, device):
    fused = import_example("fused_bias_act", device).fused_leaky_relu
    compiled = torch.compile(fused, fullgraph=True, dynamic=True)
    for shape in [(2, 3, 5, 7), (4, 6, 9, 2)]:
        x = torch.randn(shape, device=device, requires_grad=True)
        bias, weights = torch.randn(shape[1], device=device, requires_grad=True), torch.randn_like(x)
        results = [compiled(x, bias), torch.nn.functional.leaky_relu(x + bias[:, None, None], 0.2) * 2**0.5]
        torch.testing.assert_close(*([y, *torch.autograd.grad(y, (x, bias), weights)] for y in results))


class Forward(torch.nn.Module):
    def __init__(self, kernel):
        super().__init__()
        self.kernel = kernel

    def forward(self, x):
        y = torch.zeros_like(x)
        self.kernel[(x.numel() + 63) // 64, 64](x, y, x.numel(), 1.0)
        return y + 1


def test_no_tracer_leaves_a_launch_out(m, device):
    from torch.fx.experimental.proxy_tensor import make_fx

    model, first, sizes = (
        copy.deepcopy(Forward(m.swish)),
        torch.ones(2, device=device),
        ({0: torch.export.Dim("n")},),
    )
    for size, traced in [
        (200, torch.jit.trace(model, first)),
        (2, make_fx(model)(first)),
        (2, make_fx(model, pre_dispatch=True)(first)),
        (2, make_fx(model, tracing_mode="fake")(first)),
        (200, make_fx(model, tracing_mode="symbolic")(first)),
        (200, torch.fx.symbolic_trace(model)),
        (200, torch.export.export(model, (first,), dynamic_shapes=sizes, strict=True).module()),
        (200, torch.export.export(model, (first,), dynamic_shapes=sizes).run_decompositions().module()),
    ]:
        x = torch.randn(size, device=device)
        torch.testing.assert_close(traced(x), torch.nn.functional.silu(x) + 1)
    with torch._subclasses.FakeTensorMode():
        assert model(torch.ones(3, device=device)).shape == (3,)


def test_an_exported_program_runs_in_another_process(cuweld, warm_box):
    source = str(KERNELS / "model.cu")
    model = Forward(cuweld.load(source, device="cpu").swish)
    torch.export.save(torch.export.export(model, (torch.ones(2),)), warm_box.path / "model.pt2")
    printed = warm_box.python(f"""
        import cuweld, torch
        cuweld.load({str(KERNELS / "kernels.cu")!r}, device="cpu")
        model = torch.export.load("model.pt2").module()
        try:
            model(torch.zeros(2))
        except cuweld.Error as error:
            print(error)
        cuweld.load({source!r}, device="cpu")
        print(model(torch.zeros(2)).tolist())
    """).stdout
    assert "launches swish, from a build that is not loaded" in printed and printed.endswith("[1.0, 1.0]\n")


def test_what_cannot_be_recorded_is_refused(cuweld):
    from torch.fx.experimental.proxy_tensor import make_fx

    m, x = cuweld.load(KERNELS / "model.cu", device="cpu"), torch.ones(2)
    host = cuweld.load_source({"host.cpp": "void twice(float *x) { *x *= 2; }"})
    for expected, function in [
        ("cannot record twice", lambda x: host.twice(x)),
        ("ndarray", lambda x: m.swish[1, 2](x, np.ones(2, "float32"), 2, 1.0)),
        ("stream", lambda x: m.swish[1, 2, 0, 5](x, x, 2, 1.0)),
    ]:
        assert expected in refusal("unsupported", make_fx(function), x)
    op = torch.library.custom_op(
        "cuweld_tests::twice", lambda x: host.twice(x), mutates_args=["x"], schema="(Tensor(a!) x) -> ()"
    )
    make_fx(lambda x: op(x))(x)(x)
    assert x.tolist() == [4, 1]


def test_a_launch_outlives_a_graph_break(m, device):
    def function(x):
        kernel = m.scale["float", 2]
        torch._dynamo.graph_break()
        launch = kernel[1, 1]
        torch._dynamo.graph_break()
        launch(x, 1)
        return kernel

    x = torch.ones(1, device=device)
    kernel = torch.compile(function, backend=QUICK)(x)
    kernel[1, 1](x, 1)
    assert (x.item(), kernel.name) == (4, "scale<float, 2>")


@pytest.mark.gpu
def test_the_current_stream_may_be_named(cuweld):
    m = cuweld.load(KERNELS / "model.cu")

    def function(x):
        m.scale["float", 2][1, 1, 0, torch.cuda.current_stream()](x, 1)

    x = torch.ones(1, device="cuda")
    torch.compile(function, fullgraph=True)(x)
    assert x.item() == 2
