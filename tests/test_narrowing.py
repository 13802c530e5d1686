"""Code that traps narrowing: it must stay on the tuned path and mean what it means to the stock tools."""

import json

import pytest
from conftest import ROOT
from projects.catalogue import cutlass_headers

TRAPS = ROOT / "tests" / "traps"


def verify(box, *arguments, env=None):
    done = box.cuweld("verify", "--json", *arguments, env=env, status=None)
    report = json.loads(done.stdout)
    assert (report.get("error"), report.get("differences"), report.get("fallbacks")) == (None, [], [])
    assert report["verdict"] == "same", report
    return report


def build(box, *arguments):
    built = box.build(*arguments)
    assert built["fallbacks"] == [] and all(unit["narrowed"] for unit in built["units"])
    return built


@pytest.fixture(scope="module")
def torch_traps(module_box):
    build(module_box, TRAPS / "torch_names.cpp", "--cflags=-O0")
    return lambda code: module_box.python("import torch, torch_names as m\n" + code)


def test_torch_code_means_the_same(torch_traps):
    torch_traps("""
x, y = torch.tensor([1.0, 4.0]), torch.tensor([2.0, 3.0])
assert m.pasted(x).tolist() == (x.sqrt() + x.neg()).tolist()
assert m.unqualified(x, y).tolist() == (torch.maximum(x, y) + x.cumsum(0)).tolist()
assert m.operators(x, y).tolist() == ((2 - x) * y / 2 + (x > y) + (-x) % 3).tolist()
assert m.indexed(torch.arange(6).view(2, 3)).tolist() == [[1, 2], [4, 5]]
assert m.competing() == ["torch", "mine", "torch", "mine"]
assert m.probes() == [True, False, True, True, False]
assert m.printed(x) == "[2] Float cpu"

assert m.stack_all([x, y]).tolist() == [[1, 4], [2, 3]]
assert m.plus_optional(x, None).tolist() == [1, 4] and m.plus_optional(x, y).tolist() == [3, 7]
assert m.zeros([2, 1], torch.int16, torch.device("cpu")).dtype == torch.int16
assert m.dtype_of(x) is torch.float32 and m.scaled(x, 2)["twice"].tolist() == [2, 8]

assert torch.ops.traps.triple(x).tolist() == [3, 12]
counter = torch.classes.traps.Counter(5)
assert (counter.next(), counter.next()) == (6, 7)

leaf = x.clone().requires_grad_()
m.cube(leaf).sum().backward()
assert leaf.grad.tolist() == [3, 48]
assert m.linear_shape() == [5, 3]
try:
    m.checked(x)
except RuntimeError as error:
    assert "wanted 3 elements, got [2]" in str(error)
else:
    raise AssertionError
""")


@pytest.mark.slow
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_torch_code_is_the_stock_program(module_box, level):
    verify(module_box, TRAPS / "torch_names.cpp", f"--cflags={level}")


TORCH_OP = """
#include <ATen/core/Tensor.h>
#include <ATen/Dispatch.h>
#include <torch/library.h>
template <class T> __global__ void twice(T *x) { x[threadIdx.x] += x[threadIdx.x]; }
static void twice_(at::Tensor x) {
    TORCH_CHECK(x.is_contiguous(), "it has strides ", x.strides());
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "twice", [&] {
        twice<<<1, x.numel()>>>(x.data_ptr<scalar_t>());
    });
}
TORCH_LIBRARY(small, m) { m.def("twice_", twice_); }
"""


def test_a_torch_op_is_the_stock_program(module_box):
    source = module_box.write("small.cu", TORCH_OP)
    report = verify(module_box, source, "--kind=shared", env={"CUWELD_VERIFY_UNOPTIMISED": "1"})
    assert report["compared"]["kernel"] == 3


def test_standard_library_code_is_the_stock_program(module_box):
    verify(module_box, TRAPS / "standard_names.cu", "--kind=exe")
    module_box.run(build(module_box, TRAPS / "standard_names.cu", "--kind=exe")["module"])


PROGRAMS = {
    "thrust_cub.cu": lambda: [],
    "lambdas.cu": lambda: ["--cuda-flags=--extended-lambda"],
    "cutlass_gemm.cu": lambda: [
        "--arch=sm_90a",
        "--cuda-flags=--expt-relaxed-constexpr",
        "-DNDEBUG",
        f"-I{cutlass_headers()}",
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_device_libraries_give_the_stock_program(module_box, name):
    report = verify(module_box, TRAPS / name, "--kind=exe", *PROGRAMS[name]())
    assert report["compared"]["kernel"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", PROGRAMS)
def test_device_libraries_compute_the_right_values(module_box, name):
    program = build(module_box, TRAPS / name, "--kind=exe", *PROGRAMS[name]())["module"]
    done = module_box.run(program, status=None)
    if done.returncode == 77:
        pytest.skip("needs an sm_90 GPU")
    assert done.returncode == 0, done.stdout


def test_torch_kernels_and_their_binding_in_one_file_stay_tuned(module_box):
    build(module_box, TRAPS / "torch_kernels.cu", "--cuda-flags=--extended-lambda")
    module_box.python("import torch, torch_kernels as m; assert 'Tensor' in m.squares.__doc__")


@pytest.mark.slow
def test_torch_kernels_are_the_stock_program(module_box):
    assert verify(module_box, TRAPS / "torch_kernels.cu", "--cuda-flags=--extended-lambda")["compared"][
        "kernel"
    ]


@pytest.mark.gpu
def test_torch_kernels_compute_the_right_values(module_box):
    build(module_box, TRAPS / "torch_kernels.cu", "--cuda-flags=--extended-lambda")
    module_box.python("""
        import torch, torch_kernels as m
        for dtype in torch.float32, torch.float64, torch.float16, torch.bfloat16:
            x = torch.arange(8, device="cuda").to(dtype)
            assert m.column_sums(x.view(2, 4)).tolist() == [4, 6, 8, 10]
        assert m.squares(torch.arange(4.0, device="cuda")).tolist() == [0, 1, 4, 9]
    """)


BOUND = """
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
namespace py = pybind11;
struct Shape { virtual ~Shape() = default; virtual int sides() const { return 0; } };
struct PyShape : Shape { int sides() const override { PYBIND11_OVERRIDE(int, Shape, sides); } };
enum class Colour { red, green };
struct Oops : std::runtime_error { using runtime_error::runtime_error; };
PYBIND11_MODULE(bound, m) {
    py::class_<Shape, PyShape>(m, "Shape").def(py::init<>()).def("sides", &Shape::sides);
    py::enum_<Colour>(m, "Colour").value("red", Colour::red).value("green", Colour::green);
    py::register_local_exception<Oops>(m, "Oops");
    m.def("total", [](std::vector<Shape *> all) { int n = 0; for (auto s : all) n += s->sides(); return n; });
    m.def("fail", [] { throw Oops("first"); });
}
"""


def test_pybind11s_own_code_is_compiled_apart_and_once(box):
    trace = box.root / "trace.json"
    for word, compiled in ("first", True), ("second", False):
        # Where the user's lines lie must not matter either.
        box.write(
            "bound.cpp",
            BOUND.replace("first", word).replace("struct Oops", "\n" * 9 * compiled + "struct Oops"),
        )
        assert box.build("bound.cpp", "--trace", trace)["fallbacks"] == []
        (core,) = [
            e for e in json.loads(trace.read_text())["traceEvents"] if e["name"].endswith("(pybind11)")
        ]
        assert core["args"]["cached"] != compiled
        box.python(f"""
            import bound, pytest
            class Square(bound.Shape):
                def sides(self): return 4
            assert bound.total([Square(), bound.Shape()]) == 4 and int(bound.Colour.green) == 1
            with pytest.raises(bound.Oops, match="{word}"):
                bound.fail()
        """)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bound.cpp", "bound.cu"])
def test_a_module_with_pybind11_apart_is_the_stock_program(box, name):
    verify(box, box.write(name, BOUND))
