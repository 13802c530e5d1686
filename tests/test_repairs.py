"""Code that has only aged builds as it is, and means what it meant.

Each file in tests/aged names the repairs that it calls for, and has functions that say whether they work.
"""

import json
import re
import shutil
import sys

import pytest
from conftest import CUWELD, ROOT
from machines import make_driver, needs_torch, real_toolkit
from samples import KERNEL, module

pytestmark = needs_torch
AGED = sorted((ROOT / "tests/aged").iterdir())
QUICK = ("standard.cpp", "cuda_13.cu", "torch_macros.cpp", "thc.cu")
TABLES = (ROOT / "src/repair/repairs.c").read_text()


def listed_repairs(source):
    lines = re.findall(r"^// repairs: (.*)", source.read_text(), re.M)
    return {name for line in lines for name in line.split("; ")}


def load(box, sources, then="", env=None, arguments="", **options):
    """Returns the process, with the report's `repairs` and `fallbacks`."""
    code = "import ctypes; from cuweld.torch import load\n"
    code += f"library = ctypes.CDLL(load('demo', {sources!r}, is_python_module=False, {arguments}))\n{then}"
    done = box.python(code, env={"CUWELD_REPORT_DIR": box.root / "reports", **(env or {})}, **options)
    if not done.returncode:
        vars(done).update(json.loads((box.root / "reports/demo.json").read_text()))
    return done


def needs_cuda_13():
    if not (real_toolkit()[1] / "cccl").is_dir():
        pytest.skip("needs CUDA 13")


def test_every_repair_has_a_case():
    table = TABLES[TABLES.index("REPAIRS[] =") : TABLES.index("PORTINGS[] =")]
    rows = re.findall(r'^    (?:\{|MOVED\(|UNINCLUDED\()"([^"]+)"', table, re.M)
    assert sorted(rows) == sorted(name for source in AGED for name in listed_repairs(source))


@pytest.mark.parametrize(
    "source",
    [pytest.param(path, id=path.name, marks=[] if path.name in QUICK else pytest.mark.slow) for path in AGED],
)
def test_repairs(warm_box, source):
    if source.name == "cuda_13.cu":
        needs_cuda_13()
    copy = shutil.copy(source, warm_box.path)
    done = load(warm_box, [copy], "assert library.check() == 1", arguments="with_cuda=True")
    assert set(done.repairs) == listed_repairs(source)
    notes = [line for line in done.stderr.splitlines() if line.startswith("note: ") and "no GPU" not in line]
    assert len(notes) == len(set(notes)) == len(done.repairs)
    assert not done.fallbacks
    assert [path.read_bytes() for path in warm_box.path.iterdir()] == [source.read_bytes()]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cuda_13.cu", "thc.cu"])
def test_repairs_on_a_gpu(warm_box, name):
    load(warm_box, [str(ROOT / "tests/aged" / name)], "assert library.check() == library.check_on_gpu() == 1")


OLD = 'extern "C" int check() { return FLT_MAX > 1; }\n'


def test_a_repair_is_remembered_verified_and_dropped_with_its_cause(warm_box):
    warm_box.write("a.cpp", OLD)
    assert load(warm_box, ["a.cpp"], env={"CUWELD_VERIFY": 1}).repairs == ["float.h"]
    again = load(warm_box, ["a.cpp"])
    assert (again.repairs, again.steps_run) == (["float.h"], 0)
    assert "FLT_MAX" in load(warm_box, ["a.cpp"], env={"CUWELD_REPAIR": 0}, status=1).stderr
    assert load(warm_box, ["a.cpp"], env={"CUWELD_PLAIN": 1}).repairs == ["float.h"]
    warm_box.write("a.cpp", "#include <cfloat>\n" + OLD)
    assert load(warm_box, ["a.cpp"]).repairs == []


def test_cuwelds_own_builds_are_not_repaired(warm_box):
    warm_box.write("a.cpp", OLD)
    assert "FLT_MAX" in warm_box.cuweld("build", "--kind=shared", "a.cpp", status=1).stderr
    assert "FLT_MAX" in warm_box.cuweld("compile", "g++", "-c", "a.cpp", "-o", "a.o", status=1).stderr


PORTED = """
#if __has_include(<THC/THC.h>)
#include <THC/THC.h>
#error "torch has no THC"
#endif
#ifndef AT_CHECK
#define AT_CHECK(x) 7
#endif
#ifdef FOR_OLD_TORCH
void unused() { THCudaCheck(0); }
#endif
template <class T> T THCCeilDiv(T a, T b) { return 100; }
extern "C" int ported() { return AT_CHECK(0) + THCCeilDiv(1, 2); }
"""


def test_code_that_builds_is_left_alone_even_beside_code_that_does_not(warm_box):
    warm_box.write("ported.cpp", PORTED)
    assert load(warm_box, ["ported.cpp"], "assert library.ported() == 107").repairs == []
    warm_box.write("ported.cpp", PORTED + "int edited;")
    warm_box.write("old.cpp", 'extern "C" int old() { return THCCeilDiv(7, 2); }\n')
    done = load(warm_box, ["ported.cpp", "old.cpp"], "assert (library.ported(), library.old()) == (107, 4)")
    assert done.repairs == ["THCCeilDiv"]


def under_run(box, *command, **options):
    return box.cuweld("run", "--", CUWELD, "compile", *command, **options)


@pytest.mark.parametrize("compiler", ["g++", "clang++", "nvcc"])
def test_the_errors_of_each_compiler_are_read(warm_box, compiler):
    name = "a.cu" if compiler == "nvcc" else "a.cpp"
    source = "#include <nvToolsExt.h>\n#include <cstddef>\nstd::mutex m;\nint f() { THCCeilDiv(1, 2); }\n"
    warm_box.write(name, source)
    shown = under_run(warm_box, compiler, f"-I{real_toolkit()[1]}", "-c", name, "-o", "a.o").stderr
    assert "<mutex>" in shown and "THCCeilDiv" in shown


PORTINGS = [
    ("texture<float> image;", "texture", "cudaTextureObject_t"),
    ("__global__ void f(int *p) { *p = __shfl_down(*p, 1); }", "__shfl_down", "_sync"),
    (
        "int f(cudaDeviceProp p) { return p.clockRate; }",
        "cudaDeviceProp::clockRate",
        "cudaDeviceGetAttribute",
    ),
    ("void f() { cudaLaunchCooperativeKernelMultiDevice(0, 0); }", "MultiDevice", "each GPU"),
    ("#include <cub/grid/grid_barrier.cuh>", "grid_barrier.cuh", "this_grid"),
    ("#include <cub/device/device_spmv.cuh>", "device_spmv.cuh", "cusparseSpMV"),
    ("#include <thrust/optional.h>", "thrust/optional.h", "cuda::std::optional"),
    ("namespace thrust {} thrust::null_type nothing;", "thrust::null_type", "any number"),
    ("int f(THCudaTensor *t);", "THCudaTensor", "at::Tensor"),
    ("THCDeviceTensor<float, 2> t;", "THCDeviceTensor", "packed_accessor32"),
    ("void f() { THCudaBlas_Hgemm(); }", "THCudaBlas_Hgemm", "cublasGemmEx"),
    ("namespace at {} void f() { at::rfft(1, 2); }", "at::rfft", "fft_rfftn"),
    (
        "namespace at { class Tensor {}; } void f(at::Tensor t) { t.symeig(); }",
        "Tensor::symeig",
        "linalg_eigh",
    ),
    ("struct DeprecatedTypeProperties {} type; void f() { type.tensor(); }", "::tensor", "at::empty"),
    ("struct Context {} context; void f() { context.getCurrentCUDAStream(); }", "Context::", "at::cuda::"),
    (
        "namespace torch::jit {} auto ops = torch::jit::RegisterOperators();",
        "RegisterOperators",
        "TORCH_LIBRARY",
    ),
    ("void f() { AT_PRIVATE_CASE_TYPE(1); }", "AT_PRIVATE_CASE_TYPE", "AT_DISPATCH_CASE"),
    ("#include <ATen/CUDAGenerator.h>", "CUDAGenerator.h", "CUDAGeneratorImpl"),
]


def test_what_has_no_exact_equivalent_is_named_with_its_line_and_port(warm_box):
    needs_cuda_13()
    assert len(PORTINGS) == len(re.findall(r"ERR_\w+_API_REMOVED", TABLES))
    for number, (code, _, _) in enumerate(PORTINGS):
        warm_box.write(f"old{number}.cu", f"int first;\n{code}\n")
    script = f"""
        import json, cuweld.torch
        for number in range({len(PORTINGS)}):
            try:
                cuweld.torch.load("demo", [f"old{{number}}.cu"])
            except cuweld.Error as error:
                print(json.dumps([error.code, str(error), error.hint]))
        """
    errors = map(json.loads, warm_box.python(script).stdout.splitlines())
    for number, ((_, name, port), (code, text, hint)) in enumerate(zip(PORTINGS, errors, strict=True)):
        assert code.endswith("-api-removed") and port in hint, text
        assert re.search(rf"old{number}\.cu:2 uses \S*{re.escape(name)}", text), text


def build_with_script(box, lines, flags=(), env=None):
    box.write("a.cu", module(before=KERNEL))
    script = f"import os; {lines}\nfrom setuptools import setup\n"
    script += "from torch.utils.cpp_extension import BuildExtension, CUDAExtension\n"
    script += f"extension = CUDAExtension('demo', ['a.cu'], extra_compile_args={{'nvcc': {list(flags)!r}}})\n"
    box.write("setup.py", script + "setup(ext_modules=[extension], cmdclass={'build_ext': BuildExtension})")
    env = {"CUWELD_REPORT_DIR": box.root, "TORCH_CUDA_ARCH_LIST": None, **(env or {})}
    box.cuweld("run", "--", sys.executable, "setup.py", "build_ext", "--inplace", env=env)
    return json.loads((box.root / "demo.json").read_text())


def test_a_script_that_pins_old_architectures_also_builds_for_this_gpu(warm_box):
    make_driver(warm_box, 13000, [90])
    report = build_with_script(warm_box, "os.environ['TORCH_CUDA_ARCH_LIST'] = '7.5'")
    assert (report["archs"], report["repairs"]) == (["sm_75", "sm_90"], ["added architectures"])
    # The user's own list may be for another machine.
    report = build_with_script(warm_box, "pass", env={"TORCH_CUDA_ARCH_LIST": "7.5"})
    assert (report["archs"], report["repairs"]) == (["sm_75"], [])
