"""What a bare kernel tells about itself, and what an editor is told about its source."""

import inspect
import json
import pydoc
import re
import shutil

import numpy as np
import pytest
from kernel_fixtures import KERNELS, refusal

SOURCE = """
    __global__ void plain(const float *__restrict__ in, float *out, int) { *out = *in; }
    namespace deep {
    __global__ void hungry(const int *order, float *out) {
        __shared__ float tile[300];
        float own[50];
        for (int i = 0; i < order[2]; i++) own[i] = out[i] * i;
        tile[threadIdx.x] = own[order[0]];
        __syncthreads();
        asm volatile("{\\n}");
        *out = tile[order[1]];
    }
    }
    template <int size> __global__ void tiled(float *out) {
        __shared__ float tile[size];
        tile[threadIdx.x] = *out;
        __syncthreads();
        *out = tile[size - 1];
    }
    __global__ void pair(float *x) { *x = 1; }
    __global__ void pair(double *x) { *x = 2; }
"""
FIGURES = re.compile(r"(\d+) bytes stack frame.*\n.*Used (\d+) registers.*?(?:(\d+) bytes smem.*)?\n")


def figures(kernel):
    return kernel.local_bytes, kernel.registers, kernel.shared_bytes


def said_by_ptxas(output, name):
    return tuple(int(text or 0) for text in FIGURES.search(output[output.index(name) :]).groups())


@pytest.fixture(scope="module")
def m(cuweld):
    return cuweld.load_source(SOURCE)


@pytest.fixture(scope="module")
def verbose(cuweld):
    return cuweld.load_source(SOURCE, cuda_flags="-Xptxas -v")


def test_name_signature_and_help(m):
    assert (m.deep.hungry.__name__, m.tiled[64].name) == ("deep::hungry", "tiled<64>")
    assert str(inspect.signature(m.deep.hungry)) == "(order: 'const int *', out: 'float *')"
    assert list(inspect.signature(m.plain).parameters) == ["in_", "out", "_3"]
    assert str(inspect.signature(m.pair)) == "(x: 'float * | double *')"
    assert "plain[grid, block](const float *__restrict__ in, float *out, int)" in pydoc.render_doc(m.plain)
    assert "may write to out." in m.plain.__doc__ and "tiled[int size][grid, block]" in m.tiled.__doc__


def test_the_figures_are_those_of_ptxas(m, verbose):
    output = verbose.__build__["output"]
    assert (m.__build__["compiler"], verbose.__build__["compiler"]) == ("nvrtc", "nvcc")
    assert figures(verbose.deep.hungry) == said_by_ptxas(output, "hungry")
    assert figures(m.plain) == figures(verbose.plain) == said_by_ptxas(output, "plain")
    assert (m.deep.hungry.shared_bytes, m.tiled[64].shared_bytes) == (1200, 256)
    assert m.deep.hungry.local_bytes >= 200


def test_ptxas_is_heard_after_a_cache_hit(cuweld, verbose, capsys):
    report = cuweld.load_source(SOURCE, cuda_flags="-Xptxas -v", verbose=True).__build__
    assert report["steps_run"] == 0 and "registers" in report["output"]
    assert report["output"] in capsys.readouterr().err


def test_ptx_and_sass_are_of_that_kernel_alone(m, verbose, box):
    for module in (m, verbose):
        ptx, sass = module.plain.ptx, module.plain.sass
        assert ptx.count(".entry") == 1 and "plain" in ptx and "cuweld" not in ptx
        assert "STG" in sass and "hungry" not in sass
        target = re.search(r"\.target (\w+)", ptx)[1]
        box.run("nvcc", "-cubin", f"-arch={target}", box.write("alone.ptx", ptx))
    assert [
        "f64" in kernel.ptx or "b64 \t[" in kernel.ptx or "u64 \t[" in kernel.ptx
        for kernel in m.pair.overloads
    ] == [False, True]


def test_what_has_no_code_of_its_own_says_so(cuweld, m):
    for function, expected in [(m.pair, r"pair.overloads\[0\].registers"), (m.tiled, "ask an instance")]:
        with pytest.raises(AttributeError, match=expected):
            function.registers  # noqa: B018
    on_cpu = cuweld.load(KERNELS / "kernels.cu", device="cpu")
    assert 'device="gpu"' in refusal("unsupported", lambda: on_cpu.add.ptx)
    portable = cuweld.load_source(SOURCE, arch="compute_75").plain
    assert ".target sm_75" in portable.ptx and "only PTX" in refusal("unsupported", lambda: portable.sass)


@pytest.mark.gpu
@pytest.mark.parametrize("compiler", ["nvrtc", "nvcc"])
def test_the_code_is_that_which_this_gpu_runs(cuweld, compiler):
    cupy = pytest.importorskip("cupy")
    own = cupy.cuda.Device().compute_capability
    kernel = cuweld.load_source(SOURCE, arch=["75", own, "120"], compiler=compiler).deep.hungry
    assert f".target sm_{own}" in kernel.ptx
    name = re.search(r"\.entry (\w+)", kernel.ptx)[1]
    module = cupy.cuda.function.Module()
    module.load(kernel.ptx.encode())
    attribute = cupy.cuda.driver.funcGetAttribute
    assert figures(kernel) == tuple(attribute(number, module.get_function(name).ptr) for number in (3, 4, 1))
    portable = cuweld.load_source(SOURCE, arch="compute_75", compiler=compiler).deep.hungry
    assert portable.shared_bytes == 1200 and portable.registers > 0
    portable[1, 2](np.zeros(3, "int32"), np.zeros(50, "float32"))


@pytest.mark.skipif(not shutil.which("clangd"), reason="needs clangd")
@pytest.mark.parametrize(
    "binding", ["", "#include <Python.h>\nPyMODINIT_FUNC PyInit_a() { return nullptr; }"]
)
def test_compile_commands_open_in_clangd(warm_box, binding):
    warm_box.write("include/tile.cuh", "constexpr int tile = TILE;")
    warm_box.write("b.cpp", "int wide() { return TILE; }")
    source = """
        #include <cooperative_groups.h>
        #include <cuda_fp16.h>
        #include "tile.cuh"
        __global__ void k(const __half *x, float *y) {
            atomicAdd(y, __shfl_xor_sync(~0u, __half2float(*x), tile + MORE));
        }
        void launch(const __half *x, float *y) { k<<<1, 32>>>(x, y); }
    """
    warm_box.write("a.cu", f"{source}\n{binding}\nbroken")
    flags = "--cuda-flags=-DMORE=1,LESS=2 --use_fast_math -Xptxas -v -Xcompiler -Wall"
    warm_box.cuweld("build", "a.cu", "b.cpp", "-Iinclude", "-DTILE=4", flags, "--compile-commands", status=1)
    entries = json.loads((warm_box.path / "compile_commands.json").read_text())
    assert [entry["file"] for entry in entries] == [str(warm_box.path / name) for name in ("a.cu", "b.cpp")]
    warm_box.write("a.cu", f"{source}\n{binding}")
    for name in ("a.cu", "b.cpp"):
        log = warm_box.run("clangd", f"--check={name}", "--check-lines=1").stderr
        assert "All checks completed, 0 errors" in log
