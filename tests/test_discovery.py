"""Finding toolkits, compilers, Pythons, GPUs and libraries, and noticing when they change."""

import os
import re
import shutil
import sys

import pytest
from machines import (
    GXX,
    TORCH,
    build_error,
    build_tiny,
    defines,
    doctor,
    follow,
    listing,
    make_cudnn,
    make_driver,
    make_library,
    make_toolkit,
    needs_torch,
    real_gcc,
    real_release,
    script,
    touch,
)


def chosen(report, section):
    return next(item for item in report[section] if item["status"] == "chosen")


def test_toolkits_are_found_in_every_layout(bare):
    targets = "targets/x86_64-linux/include", "targets/x86_64-linux/lib"
    sdk = bare.system / "opt/nvidia/hpc_sdk/Linux_x86_64/25.9"
    (sdk / "math_libs").mkdir(parents=True)
    environment = bare.root / "envs/ml"
    (environment / "conda-meta").mkdir(parents=True)
    touch(bare.home / ".conda/environments.txt", f"{environment}\n/gone\n")
    debian = bare.system / "usr/lib/nvidia-cuda-toolkit"
    expected = {
        "wheels": make_toolkit(bare.packages / "nvidia/cu13", lib="lib", dev_links=False),
        "installer": make_toolkit(bare.system / "usr/local/cuda-13.0", *targets),
        "distribution": make_toolkit(debian, "../../include", "../x86_64-linux-gnu"),
        "hpc-sdk": make_toolkit(sdk / "cuda/13.0"),
        "conda": make_toolkit(environment, *targets),
    }
    (bare.system / "usr/local/cuda").symlink_to("cuda-13.0")
    found = listing(bare)["toolkits"]
    assert [(item["details"]["layout"], item["path"]) for item in found] == [
        (layout, str(root / "bin/nvcc")) for layout, root in expected.items()
    ]
    assert [item["status"] for item in found] == ["chosen"] + ["usable"] * 4
    assert build_tiny(bare)["fallbacks"] == []


def test_nvcc_behind_a_link_or_a_wrapper(bare):
    first, second = make_toolkit(bare.root / "a"), make_toolkit(bare.root / "b", max_gcc=real_gcc() + 7)
    (bare.bin / "nvcc").symlink_to(first / "bin/nvcc")
    assert chosen(listing(bare), "toolkits")["path"] == str(first / "bin/nvcc")

    (bare.bin / "nvcc").unlink()
    current = bare.root / "current"
    current.symlink_to(first)
    script(bare.bin / "nvcc", f'exec {current}/bin/nvcc "$@"')
    assert build_tiny(bare)["steps_run"] > 0
    assert chosen(listing(bare), "toolkits")["details"]["max_gcc"] != str(real_gcc() + 7)
    current.unlink()
    current.symlink_to(second)
    assert chosen(listing(bare), "toolkits")["details"]["max_gcc"] == str(real_gcc() + 7)


@pytest.mark.parametrize(
    "value",
    [
        "{}/",
        "{}/bin",
        "{}/bin/nvcc",
        "{}/lib64",
        "{}/include",
        '"{}"',
        " {}\r",
        ":{}",
        "/gone:{}",
        "~/my cuda",
    ],
)
def test_cuda_home_as_people_set_it(bare, value):
    root = make_toolkit(bare.home / "my cuda")
    toolkit = chosen(listing(bare, env={"CUDA_HOME": value.format(root)}), "toolkits")
    assert (toolkit["path"], toolkit["origin"]) == (str(root / "bin/nvcc"), "CUDA_HOME")


@pytest.mark.parametrize(
    ("variable", "value", "code", "cause"),
    [
        ("CUDA_HOME", "/no/such/cuda", "toolkit-not-found", "does not exist"),
        ("CUDA_PATH", "$CONDA_PREFIX", "toolkit-not-found", "not expanded"),
        ("CUDACXX", "/bin/true", "toolkit-incomplete", "does not answer as nvcc"),
        ("CXX", "g++-99", "host-compiler-not-found", "CXX is g++-99"),
        ("CUDAHOSTCXX", "/bin/false", "host-compiler-unusable", "cannot compile C++"),
        ("CC", "/no/such/gcc", "host-compiler-not-found", "CC is /no/such/gcc"),
    ],
)
def test_a_wrong_variable_is_named_with_what_would_work(bare, variable, value, code, cause):
    make_toolkit(bare.system / "opt/cuda")
    bare.env[variable] = value
    error = build_error(bare)
    assert error["code"] == code
    assert cause in error["message"]
    assert error["hint"].startswith(f"unset {variable} to use ")
    follow(bare, error["hint"])
    assert chosen(listing(bare), "toolkits")


def test_compilers_by_every_name(bare):
    make_toolkit(bare.system / "opt/cuda")
    forward = f'exec {GXX} "$@"'
    cpu = os.uname().machine
    wanted = [script(bare.bin / "g++-7", forward), script(bare.bin / f"{cpu}-conda-linux-gnu-g++", forward)]
    wanted.append(script(bare.system / "opt/rh/gcc-toolset-12/root/usr/bin/g++", forward))
    for other in "arm-none-eabi-g++", f"{cpu}-w64-mingw32-g++", "g++filt":
        script(bare.bin / other, forward)
    assert [item["path"] for item in listing(bare)["compilers"]] == list(
        map(str, [bare.bin / "g++", *wanted])
    )

    script(bare.root / "launchers/ccache", "exit 1")
    (bare.root / "launchers/g++").symlink_to("ccache")
    path = f"{bare.root}/launchers:{bare.bin}"
    for value in "gcc", "ccache g++", "g++ -m64", "'g++'", bare.bin, f"gcc {real_gcc()}":
        report = listing(bare, env={"CXX": value, "PATH": path})
        assert chosen(report, "compilers")["path"] == str(bare.bin / "g++"), value


def test_precedence_of_choices(bare):
    roots = {name: make_toolkit(bare.root / name) for name in ("option", "CUDACXX", "CUDA_HOME", "CUDA_PATH")}
    env = {name: root for name, root in roots.items() if name != "option"}
    assert chosen(listing(bare, "--cuda", roots["option"], env=env), "toolkits")["origin"] == "--cuda"
    for name in "CUDACXX", "CUDA_HOME", "CUDA_PATH":
        assert chosen(listing(bare, env=env), "toolkits")["path"] == str(roots[name] / "bin/nvcc")
        del env[name]

    names = "CUDAHOSTCXX", "NVCC_PREPEND_FLAGS", "CXX"
    env = {name: script(bare.root / name / "g++", f'exec {GXX} "$@"') for name in names}
    env["NVCC_PREPEND_FLAGS"] = f" -ccbin={env['NVCC_PREPEND_FLAGS']}"
    for name in names:
        assert chosen(listing(bare, "--cuda", roots["option"], env=env), "compilers")["origin"] == name
        del env[name]


def test_known_facts_are_not_asked_for_again_until_a_tool_changes(bare):
    root, calls = make_toolkit(bare.root / "cuda"), bare.root / "calls"
    compiler = script(bare.root / "behind/g++", f'exec {GXX} "$@"')
    env = {
        "CUDACXX": script(bare.root / "counted/nvcc", f'echo "$@" >> {calls}; exec {root}/bin/nvcc "$@"'),
        "CXX": script(bare.root / "counted/g++", f'echo "$@" >> {calls}; exec {compiler} "$@"'),
    }
    listing(bare, env=env)  # facts about a file that is younger than a clock tick are not kept
    build_tiny(bare, env=env)
    calls.unlink()
    assert bare.build("tiny.cu", env=env)["steps_run"] == 0
    # Only a wrapper itself knows what it would run today. nvcc's dry run has the host compiler preprocess.
    assert all(re.search("-###|--dryrun --keep -c|^-E .*tmpxft", x) for x in calls.read_text().splitlines())

    (root / "bin/ptxas").rename(root / "ptxas")
    script(root / "bin/ptxas", f'exec {root}/ptxas "$@"')
    assert bare.build("tiny.cu", env=env)["steps_run"] > 0
    (root / "bin/ptxas").unlink()
    assert "has no ptxas" in build_error(bare, env=env)["message"]


@pytest.mark.parametrize(("release", "tuned"), [("11.8", False), ("19.2", True)])
def test_toolkits_before_and_after_the_known_ones(bare, release, tuned):
    make_toolkit(bare.system / "opt/cuda", release=release)
    report = build_tiny(bare)
    assert report["cuda"] == f"{release}.1"
    assert ["plain nvcc" in fallback["reason"] for fallback in report["fallbacks"]] == (
        [] if tuned else [True]
    )


def test_gpus_come_from_a_child_and_follow_the_machine(bare):
    make_toolkit(bare.system / "opt/cuda")

    def archs(**env):
        return [item["details"]["arch"] for item in listing(bare, env=env)["gpus"]]

    make_driver(bare, 99000, [90, 90])
    assert archs() == ["sm_90", "sm_90"]
    assert archs(CUDA_VISIBLE_DEVICES="1") == ["sm_90"]
    assert not bare.driver_log.exists(), "NVML was enough"
    assert archs(CUDA_VISIBLE_DEVICES="") == archs(CUDA_VISIBLE_DEVICES="-1") == []

    make_driver(bare, 99000, [86, 90])
    assert archs(CUDA_VISIBLE_DEVICES="1") == ["sm_90"]
    make_driver(bare, 99000, [80], nvml=False)
    code = "import os, cuweld, machines; cuweld.load_source(machines.MODULE); print(os.getpid())"
    paths = os.pathsep.join([str(bare.env["PYTHONPATH"]), os.path.dirname(__file__)])
    caller = bare.python(code, env={"PYTHONPATH": paths}).stdout.strip()
    assert caller not in bare.driver_log.read_text().split()
    assert build_tiny(bare)["archs"] == ["sm_80"]


def test_an_old_driver_is_a_conflict_with_its_remedies(bare):
    make_toolkit(bare.system / "opt/cuda", release="13.0")
    make_driver(bare, 12020, [86])
    error = build_error(bare)
    assert error["code"] == "driver-too-old"
    assert "install --cuda 12.9" in error["hint"]
    assert "update the driver to 580" in error["hint"]


def test_the_arch_variables(bare):
    make_toolkit(bare.system / "opt/cuda")
    env = {"CUDAARCHS": "80-real", "TORCH_CUDA_ARCH_LIST": "8.6 9.0+PTX"}
    assert doctor(bare, "--no-build", "--arch", "Hopper", env=env)["chosen"]["archs"] == ["sm_90"]
    assert doctor(bare, "--no-build", env=env)["chosen"]["archs"] == ["sm_80"]
    assert doctor(bare, "--no-build", env={**env, "CUDAARCHS": "OFF"})["chosen"]["archs"] == [
        "sm_86",
        "sm_90",
    ]
    error = build_error(bare, env={"TORCH_CUDA_ARCH_LIST": "8,6"})
    assert (error["code"], "TORCH_CUDA_ARCH_LIST" in error["message"]) == ("arch-invalid", True)


def test_separate_libraries_with_their_versions(bare):
    make_toolkit(bare.system / "opt/cuda")
    usr, lib = bare.system / "usr", bare.system / "usr/lib/x86_64-linux-gnu"
    make_cudnn(bare.packages / "nvidia/cudnn/include", bare.packages / "nvidia/cudnn/lib", 9, 1, 0)
    (bare.packages / "nvidia_cudnn_cu11-9.1.0.70.dist-info").mkdir()
    make_cudnn(usr / "include", lib, 8, 0, 4)
    nccl = defines("NCCL_", "MAJOR MINOR PATCH", (2, 21, 5))
    make_library(usr / "include", lib, "libnccl.so", {"nccl.h": nccl})
    tensorrt = defines("NV_TENSORRT_", "MAJOR MINOR PATCH", (8, 6, 1))
    headers = {"NvInfer.h": "", "NvInferVersion.h": tensorrt}
    make_library(usr / "include/x86_64-linux-gnu", lib, "libnvinfer.so", headers)
    mpi = defines("OMPI_", "MAJOR_VERSION MINOR_VERSION RELEASE_VERSION", (4, 1, 4))
    make_library(lib / "openmpi/include", lib / "openmpi/lib", "libmpi.so", {"mpi.h": mpi})
    found = listing(bare)["libraries"]
    assert [(item["name"], item["version"], item["status"]) for item in found] == [
        ("cuDNN", "9.1.0", "rejected"),
        ("cuDNN", "8.0.4", "chosen"),
        ("NCCL", "2.21.5", "chosen"),
        ("TensorRT", "8.6.1", "chosen"),
        ("MPI", "4.1.4", "chosen"),
    ]
    assert "for CUDA 11" in found[0]["reason"]


def test_cudnn_is_chosen_by_version_or_folder_and_brings_no_other_headers(bare):
    root = make_toolkit(bare.system / "opt/cuda")
    make_cudnn(root / "include", root / "lib64", 9, 5, 0)
    usr = bare.system / "usr"
    make_cudnn(usr / "include", usr / "lib/x86_64-linux-gnu", 8, 0, 4)
    touch(usr / "include/stdio.h", "#error another C library\n")
    bare.write(
        "main.cpp", '#include <cudnn.h>\n#include <stdio.h>\nint main() { printf("%d", CUDNN_MAJOR); }'
    )
    for options, major in ([], "9"), (["--cudnn", "8"], "8"), (["--cudnn", usr / "include"], "8"):
        program = bare.build("main.cpp", "--kind", "exe", "-l", "cudnn", *options)["module"]
        assert bare.run(program).stdout == major
    error = bare.build("main.cpp", "--kind", "exe", "-l", "cudnn", "--cudnn", "7", status=1)["error"]
    assert error["code"] == "library-not-found"
    assert "to use cuDNN 9.5.0" in error["hint"]


def test_a_cudnn_that_is_linked_out_of_another_toolkit_is_not_mixed_in(bare):
    make_toolkit(bare.system / "opt/cuda", release="12.4")
    other, local = make_toolkit(bare.root / "other", release="13.0"), bare.system / "usr/local"
    make_cudnn(other / "include", local / "lib", 9, 5, 0)
    (local / "include").mkdir()
    (local / "include/cudnn.h").symlink_to(other / "include/cudnn.h")
    assert [item["reason"] for item in listing(bare)["libraries"]] == ["it is for CUDA 13, not CUDA 12"]


def test_cudnn_beside_a_conda_toolkit_that_is_not_active(bare):
    root = make_toolkit(bare.root / "env", "targets/x86_64-linux/include", "targets/x86_64-linux/lib")
    (root / "conda-meta").mkdir()
    make_cudnn(root / "include", root / "lib", 8, 9, 7)
    assert chosen(listing(bare, "--cuda", root), "libraries")["version"] == "8.9.7"


def test_a_library_of_another_toolkit_is_not_mixed_in(bare):
    make_toolkit(bare.system / "opt/cuda")
    other = bare.root / "other"
    touch(other / "cublas_v2.h")
    touch(other / "cuda_runtime_api.h", "#define CUDART_VERSION 10010\n")
    compiler = script(bare.root / "distribution/g++", f'exec {GXX} -isystem {other} "$@"')
    error = build_error(bare, "-l", "cublas", env={"CXX": compiler})
    assert (error["code"], "is from CUDA 10" in error["message"]) == ("library-not-found", True)
    assert f"--cuda {real_release()} --library cublas" in error["hint"]
    warnings = doctor(bare, "--no-build", env={"CPATH": other, "CUDA_ARCHS": "86"})["warnings"]
    assert any("CUDA 10.1 headers" in warning for warning in warnings)
    assert any("the name is CUDAARCHS" in warning for warning in warnings)


@needs_torch
def test_torch_is_read_as_it_reports_itself(box):
    code = """
        import torch
        print(torch.__version__.split("+")[0], torch.version.cuda or "none")
        print(int(torch._C._GLIBCXX_USE_CXX11_ABI))
    """
    item = listing(box)["frameworks"][0]
    assert [item["version"], item["details"]["cuda"], item["details"]["cxx11_abi"]] == box.python(
        code
    ).stdout.split()
    assert f"'-fPIC', '-std={item['details']['standard']}'" in (TORCH / "utils/cpp_extension.py").read_text()


def test_tensorflow_is_read_from_its_files(bare):
    make_toolkit(bare.system / "opt/cuda")
    info = "info = OrderedDict([('cuda_version', '11.2'), ('cudnn_version', '8'), ('is_cuda_build', True)])"
    touch(bare.packages / "tensorflow/python/platform/build_info.py", info)
    touch(bare.packages / "tensorflow/libtensorflow_framework.so.2", "_ZN10tensorflow12OpDefBuilder4AttrESs")
    (bare.packages / "tensorflow-2.8.4.dist-info").mkdir()
    report = doctor(bare, "--no-build")
    assert report["frameworks"][0]["version"] == "2.8.4"
    assert report["frameworks"][0]["details"] == {
        "cuda": "11.2",
        "cudnn": "8",
        "standard": "c++14",
        "cxx11_abi": "0",
    }
    assert any("--cuda 11" in warning for warning in report["warnings"])


def test_python_by_path_folder_or_version(bare):
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    bare.write("sysconfig.py", "raise SystemExit('a file of the project was imported')")
    for value in bare.venv / "bin/python", bare.venv, version:
        found = chosen(
            listing(bare, "--python", value, env={"PATH": f"{bare.venv}/bin:{bare.bin}"}), "python"
        )
        assert found["path"].startswith(str(bare.venv))
    assert build_error(bare, "--python", shutil.which("true"))["code"] == "python-not-found"


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_a_relative_environment_is_made_absolute(bare, variable):
    env = {"VIRTUAL_ENV": None, variable: bare.venv.name}
    started = bare.root / "started"
    (bare.venv / "bin/python").unlink()
    script(bare.venv / "bin/python", f'echo "$0" > {started}\nexec {sys.executable} "$@"')
    listing(bare, env=env, cwd=bare.venv.parent)
    assert started.read_text() == f"{bare.venv}/bin/python\n"


def test_a_package_installed_later_is_seen(bare):
    assert [item["name"] for item in listing(bare)["python"]] == ["Python"]
    touch(bare.root / "elsewhere/nanobind/include/marker")
    touch(bare.packages / "elsewhere.pth", str(bare.root / "elsewhere"))
    assert [item["name"] for item in listing(bare)["python"]] == ["Python", "nanobind"]
