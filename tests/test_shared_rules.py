"""Rules that the Python adapters and bare kernels take from the core, where a copy would differ."""

import tarfile

import numpy as np
import pytest
from machines import needs_torch
from samples import module
from wheels import build_wheel, read, write_project

STORE = "__global__ void k(long *out) { *out = %s; }"


@pytest.mark.parametrize(
    "setting, is_wrapped",
    [
        ("", False),
        ("nvcc -DV=3", False),
        ("sccache /opt/cuda/bin/nvcc", False),
        ("buildcache nvcc", False),
        ("ccache '/my tools/nvcc' -O2", False),
        ("my-wrapper", True),
        ("time nvcc", True),
    ],
)
def test_which_pytorch_nvcc_is_a_wrapper(cuweld, monkeypatch, setting, is_wrapped):
    monkeypatch.setenv("PYTORCH_NVCC", setting)
    assert cuweld._core.has_wrapped_nvcc() == is_wrapped


def test_the_torch_adapter_knows_cuda_sources_as_the_planner_does(cuweld):
    names = ["a.cu", "a.CU", "a.cuh", "a.cu.cc", "a.cpp"]
    assert [cuweld.torch._has_cuda([name]) for name in names] == [True, True, True, False, False]


@needs_torch
def test_include_paths_names_the_folders_that_a_build_gets(warm_box):
    warm_box.write("cudnn/lib/libcudnn.so", "")
    warm_box.python(
        """
        import os, cuweld.torch as ours
        assert ours.include_paths("cuda")[-2:] == ["/extra", os.path.abspath("cudnn/include")]
        assert ours.library_paths("cuda")[-1] == os.path.abspath("cudnn/lib")
        os.environ["CUDA_INC_PATH"] = "/usr/include"
        assert "/usr/include" not in ours.include_paths("cuda")
        """,
        env={"CUDA_INC_PATH": "/extra", "CUDNN_HOME": "cudnn"},
    )


def test_a_source_package_leaves_out_only_installed_headers(warm_box):
    headers = ["no-site-packages/own.h", "env/dist-packages/installed.h"]
    for header in headers:
        warm_box.write(header, "")
    warm_box.write("a.c", module(before="\n".join(f'#include "{header}"' for header in headers)))
    write_project(warm_box, 'sources = ["a.c"]')
    warm_box.python("import cuweld.build_meta as backend; backend.build_sdist('dist')")
    with tarfile.open(warm_box.path / "dist/pkg-1.0.tar.gz") as archive:
        assert [name for name in archive.getnames() if name.endswith(".h")] == [f"pkg-1.0/{headers[0]}"]


def test_a_wheel_without_a_module_serves_any_python(warm_box):
    warm_box.write("a.c", "int seven(void) { return 7; }")
    write_project(warm_box, 'sources = ["a.c"]\nkind = "shared"')
    wheel = build_wheel(warm_box)
    assert "-py3-none-manylinux_" in wheel.name and read(wheel, "pkg/libdemo.so")


def test_nvrtc_takes_every_spelling_of_its_flags(cuweld):
    flags = "--define-macro A=1 --disable-warnings --std c++20 -maxrregcount 32 -O 2 --debug"
    source = "static_assert(A == 1 && __cplusplus > 201703L);" + STORE % "A"
    assert cuweld.load_source(source, cuda_flags=flags, arch="8.0").__build__["compiler"] == "nvrtc"


def test_a_kernel_reads_its_flags_as_nvcc_would(cuweld, box, monkeypatch):
    box.write("system/value.h", "#define VALUE 1")
    box.write("own/value.h", "#define VALUE 2")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-std=c++20")
    flags = ["-isystem", box.path / "system", "-I", box.path / "own"]
    source = "#include <value.h>\n" + STORE % "VALUE * 10 + (__cplusplus > 201703L)"
    out = np.zeros(1, "int64")
    cuweld.load_source(source, cuda_flags=flags, device="cpu").k[1, 1](out)
    assert out[0] == 21
