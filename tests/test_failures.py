"""Failures that people report: each is made to happen with the stock tools, explained, and cured by the hint.

Those that need another toolkit or compiler are in test_real_toolchains.py. Those of Windows, and of CUDA 11.5
with gcc 11, cannot be made here and are only in test_explain.py.
"""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from machines import (
    KERNEL,
    MODULE,
    TORCH,
    build_error,
    build_tiny,
    cure,
    failure,
    follow,
    make_cudnn,
    make_new_glibc_compiler,
    make_toolkit,
    needs_torch,
    quoted,
    real_release,
    real_toolkit,
    touch,
)


def python(statement):
    return f'{sys.executable} -c "{statement}"'


@pytest.fixture
def cuda(bare):
    """A bare machine with a toolkit on PATH."""
    bare.toolkit = make_toolkit(bare.root / "cuda")
    bare.env["PATH"] = f"{bare.toolkit}/bin:{bare.bin}"
    bare.write("k.cu", KERNEL)
    return bare


def test_new_glibc(cuda):
    compiler = make_new_glibc_compiler(cuda.root / "system-gcc", admits_it=True)
    cuda.env["CXX"] = compiler
    assert build_error(cuda)["code"] == "glibc-clash"
    cure(cuda, 'nvcc -ccbin "$CXX" -c k.cu', "glibc-clash")


def test_architecture_dropped(cuda):
    command = "nvcc -gencode arch=compute_35,code=sm_35 -gencode arch=compute_80,code=sm_80 -ptx k.cu"
    dropped = re.match(r"take (\w+) out", failure(cuda, command, "arch-too-old"))[1]
    cuda.run("sh", "-c", re.sub(rf"-gencode arch={dropped},\S+", "", command))
    assert build_error(cuda, "--arch", "3.5")["code"] == "arch-too-old"


def test_an_instruction_that_the_default_architecture_lacks(cuda):
    source = MODULE + '__global__ void k() { asm volatile("cp.async.commit_group;"); }'
    error = build_error(cuda, source=source)
    assert error["code"] == "arch-lacks-feature"
    assert cuda.build("tiny.cu", *quoted(error["hint"])[0].split())["archs"] == ["sm_80"]


@needs_torch
def test_no_gpu_while_an_image_is_built(bare):
    statement = "from torch.utils.cpp_extension import _get_cuda_arch_flags as flags; assert flags()"
    cure(bare, python(statement), "arch-not-given")


def test_a_runtime_without_a_compiler(bare):
    make_toolkit(bare.system / "opt/cuda")
    bare.env["CUDA_HOME"] = touch(bare.root / "env/lib/libcudart.so.11.0").parent.parent
    assert "runtime libraries but no nvcc" in build_error(bare)["message"]
    cure(bare, '"$CUDA_HOME/bin/nvcc" --version', "toolkit-not-found")


@pytest.mark.parametrize("dev_links", [True, False], ids=["conda", "wheels"])
def test_cudart_is_not_in_lib64(bare, dev_links):
    bare.env["CUDA_HOME"] = make_toolkit(bare.root / "env", lib="lib", dev_links=dev_links)
    build_tiny(bare, "-l", "cudart")
    # Without the linker's own folders, where this machine may have another copy.
    cure(bare, 'g++ -shared -xc /dev/null -Wl,-nostdlib -L"$CUDA_HOME/lib64" -lcudart', "library-not-found")


@pytest.mark.slow
@needs_torch
def test_cuda_major_differs_from_torchs(bare):
    version = re.search(r"cuda\b.*= '(\d+\.\d+)'", (TORCH / "version.py").read_text())
    if not version:
        pytest.skip("needs a torch with CUDA")
    make_toolkit(bare.system / "opt/cuda", release=version[1])
    bare.env["CUDA_HOME"] = make_toolkit(bare.root / "packaged", release="10.1")
    error = build_error(bare, "--python", sys.executable, source="#include <torch/extension.h>\n" + MODULE)
    assert error["code"] == "torch-cuda-mismatch"
    statement = "from torch.utils.cpp_extension import *; import torch.utils.cpp_extension as e; "
    cure(
        bare,
        python(statement + "e._check_cuda_version('g++', e.TorchVersion('12.2.0'))"),
        "torch-cuda-mismatch",
    )


@pytest.mark.slow
@needs_torch
def test_ninja_is_in_an_environment_that_is_not_active(bare):
    if not (ninja := shutil.which("ninja")):
        pytest.skip("needs ninja")
    (bare.venv / "bin/ninja").symlink_to(ninja)
    cure(
        bare,
        python("from torch.utils.cpp_extension import *; verify_ninja_availability()"),
        "ninja-not-found",
    )


def test_an_include_folder_with_spaces(cuda):
    cuda.write("my $headers/it's here/answer.h", "#define ANSWER 42\n")
    cuda.write("main.cu", '#include "answer.h"\nint main() { return ANSWER; }')
    cuda.write("plain.cpp", '#include "answer.h"\nint main() { return ANSWER; }')
    cuda.write("my headers/answer.h", "#define ANSWER 42\n")
    for source, folder in ("plain.cpp", "my $headers/it's here"), ("main.cu", "my headers"):
        cuda.run(cuda.build(source, "--kind", "exe", "-I", folder)["module"], status=42)


def test_python_without_headers(cuda):
    prefix, library = cuda.root / "python", Path(sysconfig.get_path("stdlib"))
    (prefix / "bin").mkdir(parents=True)
    (prefix / library.parent.name).symlink_to(library.parent)
    interpreter = shutil.copy(os.path.realpath(sys.executable), prefix / "bin/python3")
    error = build_error(cuda, "--python", interpreter)
    assert error["code"] == "python-headers-missing"
    assert str(prefix) in error["hint"]
    cuda.write("m.c", "#include <Python.h>\n")
    hint = failure(cuda, f"gcc -E -I{prefix}/include m.c", "python-headers-missing")
    follow(cuda, hint)
    cuda.run("gcc", "-E", "m.c")


def test_half_conversions(cuda):
    cuda.write("h.cu", "#include <cuda_fp16.h>\n__global__ void k(__half *h, float *f) { *f = *h; }")
    command = "nvcc -D__CUDA_NO_HALF_CONVERSIONS__ -ptx h.cu"
    cuda.run("sh", "-c", f"{command} {quoted(failure(cuda, command, 'half-operators-disabled'))[0]}")


@needs_torch
def test_the_standard_is_too_low(bare):
    bare.write("a.cpp", "#include <ATen/ATen.h>\n")
    command = f"g++ -E -o /dev/null -I{TORCH}/include a.cpp -std=c++14"
    bare.run("sh", "-c", f"{command} {quoted(failure(bare, command, 'cxx-standard'))[0]}")


@needs_torch
@pytest.mark.parametrize(
    "source",
    [
        "#include <THC/THC.h>\n",
        '#include <c10/util/Exception.h>\nvoid f(int n) { AT_CHECK(n, "empty"); }\n',
        "#include <ATen/Dispatch.h>\n#include <ATen/core/Tensor.h>\n"
        'void f(at::Tensor t) { AT_DISPATCH_FLOATING_TYPES(t.type(), "f", [] {}); }\n',
    ],
    ids=["THC.h", "AT_CHECK", "type"],
)
def test_what_torch_removed(box, source):
    only_includes = source.count("\n") == 1
    if only_includes and not (TORCH / "lib/libc10_cuda.so").exists():
        pytest.skip("needs a torch with CUDA")
    folders = [TORCH / "include", real_toolkit()[1], *TORCH.parent.glob("nvidia/*/include")]
    includes = " ".join(f"-I{folder}" for folder in folders)
    command = f"g++ -std=c++20 {'-E -o /dev/null' if only_includes else '-fsyntax-only'} {includes} a.cpp"
    box.write("a.cpp", source)
    old, new, repair = quoted(failure(box, command, "torch-api-removed"))
    assert repair == "cuweld install"
    box.write("a.cpp", source.replace(old, new))
    box.run("sh", "-c", command)


@needs_torch
def test_a_failed_build_keeps_the_text_and_adds_every_replacement(box):
    source = "#include <c10/util/Exception.h>\nvoid f(int n) {\n AT_CHECK(n);\n THCudaCheck(n);\n}\n"
    error = build_error(box, "--kind", "shared", source=source, name="old.cpp")
    assert error["code"] == "torch-api-removed"
    assert "old.cpp:3:" in error["output"]
    assert quoted(error["hint"]) == ["AT_CHECK", "TORCH_CHECK", "THCudaCheck", "C10_CUDA_CHECK"]


@needs_torch
def test_the_headers_named_as_replacements_exist(bare):
    source = (Path(__file__).parent.parent / "src/diagnose/explain/remedies_torch.c").read_text()
    headers = re.findall(r'\{"[\w/.]+", "([\w/]+\.\w+)"\}', source) + re.findall(r"<([\w/]+\.h)>", source)
    folders = TORCH / "include", TORCH / "include/torch/csrc/api/include"
    assert len(headers) > 10
    assert [name for name in headers if not any((folder / name).exists() for folder in folders)] == []


def test_the_first_of_many_errors_stays_in_view(cuda):
    source = "cudaStream_t stream;\n" + "".join(f"int f{n}() {{ return stream; }}\n" for n in range(20))
    error = build_error(cuda, "--kind", "shared", source=source, name="a.cpp")
    assert error["code"] == "compile-failed"
    assert re.search(r"the first error is: \S*a.cpp:1:1: error: ", error["hint"])
    assert quoted(error["hint"]) == ["#include <cuda_runtime.h>"]


@pytest.mark.parametrize("command", ["g++ -fsyntax-only -xc++", "nvcc -ptx"], ids=["gcc", "nvcc"])
def test_a_missing_include_of_torchs(cuda, command):
    cuda.write("a.cu", "torch::Tensor twice(torch::Tensor x) { return x + x; }\n")
    assert quoted(failure(cuda, f"{command} a.cu", "compile-failed")) == ["#include <torch/extension.h>"]


@needs_torch
def test_an_overloaded_function_given_to_def(box):
    source = "#include <pybind11/pybind11.h>\nint add(int);\nint add(float);\n"
    box.write("a.cpp", source + 'PYBIND11_MODULE(a, m) { m.def("add", &add); }\n')
    command = f"g++ -fsyntax-only -I{TORCH}/include -I{sysconfig.get_path('include')} a.cpp"
    assert "py::overload_cast" in failure(box, command, "compile-failed")


def test_wheels_of_different_releases(bare):
    make_toolkit(bare.packages / "nvidia/cu13", lib="lib")
    nvvm = bare.packages / "nvidia_nvvm-19.5.37.dist-info"
    nvvm.mkdir()
    error = build_error(bare)
    assert (error["code"], "nvidia-nvvm from 19.5" in error["message"]) == ("toolkit-mixed", True)
    assert f"{bare.venv}/bin/python -m pip install 'cuda-toolkit[" in error["hint"]
    nvvm.rename(bare.packages / f"nvidia_nvvm-{real_release()}.1.dist-info")
    build_tiny(bare)


# What TensorFlow's old configure scripts do: one root, and the version from cudnn.h alone.
OLD_CONFIGURE = """
root=${CUDNN_INSTALL_PATH:-$1}
[ -f $root/include/cudnn.h ] ||
    { echo "Auto-Configuration Error: Cannot find cudnn.h at $root/include/cudnn.h"; exit 1; }
case $(cat $root/include/cudnn.h) in *"define CUDNN_MAJOR"*) ;;
*) [ -z "$2" ] ||
    { echo "Could not find any cudnn.h matching version '$2' in any subdirectory"; exit 1; } ;; esac
[ -f $root/lib64/libcudnn.so.8 ]
"""


@pytest.mark.parametrize("arguments", ["usr 8.0.4", "usr/lib/x86_64-linux-gnu"], ids=["version", "layout"])
def test_old_tensorflow_and_packaged_cudnn(bare, arguments):
    make_cudnn(bare.system / "usr/include", bare.system / "usr/lib/x86_64-linux-gnu", 8, 0, 4)
    bare.write("configure", OLD_CONFIGURE)
    cure(bare, f"sh configure {bare.system}/{arguments}", "header-not-found")
