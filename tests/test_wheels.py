"""Projects through pip and setuptools, and the wheels that come of them."""

import json
import os
import re
import shlex
import shutil
import sys
import tarfile
import zipfile

import pytest
from conftest import ROOT
from machines import TORCH, conda, failure, needs_torch, quoted, real_toolkit
from samples import KERNEL, imported_value, module
from wheels import ELSEWHERE, PIP, Environment, build_wheel, read, requirements, write_project

PYTHON_TAG = f"cp3{sys.version_info.minor}"
# All that could bring a path or a scratch name into the binary.
TELLING = """
#include <cassert>
#include <condition_variable>
#include "header.h"
namespace { __global__ void check(int *x) { assert(x); } }
long use(std::condition_variable *c, std::unique_lock<std::mutex> *l) {
    if (c) c->wait(*l), check<<<1, 1>>>(nullptr), puts(__FILE__), puts(where());
    return 42;
}
"""
CUBLAS = "#include <cublas_v2.h>\nlong major() { int n; cublasGetProperty(MAJOR_VERSION, &n); return n; }"
TORCH_CALL = "#include <c10/core/CPUAllocator.h>\n" + module(
    "c10::GetCPUAllocator() && c10::Device(c10::kCPU, !self).is_cpu()"
)


def audited_tag(box, wheel):
    pytest.importorskip("auditwheel")
    shown = box.run(sys.executable, "-m", "auditwheel", "show", wheel).stdout
    return shown.split('"')[1]


@pytest.mark.parametrize("settings", ["", "rdc = true"])
def test_a_wheel_is_the_same_from_any_folder_and_works_elsewhere(warm_box, settings):
    for folder in "one", "other/the second":
        write_project(warm_box, f'sources = ["a.cu"]\ninclude-dirs = ["inc"]\n{settings}', folder)
        warm_box.write(f"{folder}/a.cu", module("use(0, 0)", before=TELLING))
        warm_box.write(f"{folder}/inc/header.h", "inline const char *where() { return __FILE__; }")
    first = build_wheel(warm_box, "one")
    assert "machine's path" not in warm_box.log
    # Through the source package, which must hold the header too, and with nothing in the cache.
    command = [sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check", "other/the second"]
    warm_box.run(*command, env={"CUWELD_CACHE_DIR": warm_box.root / "empty"}, umask=0o077)
    assert first.read_bytes() == (warm_box.path / "other/the second/dist" / first.name).read_bytes()

    binary = read(first, ".so")
    folders = warm_box.root, sys.prefix, sys.base_prefix, real_toolkit()[0].parent
    assert [folder for folder in folders if f"{folder}/".encode() in binary] == []
    assert requirements(first) == [] and json.loads(read(first, "/cuweld.json"))["archs"]
    elsewhere = Environment(warm_box)
    elsewhere.install("--no-index", first)
    assert elsewhere.python("import pkg.demo; print(pkg.demo.value())").stdout == "42\n"
    assert first.name == f"pkg-1.0-{PYTHON_TAG}-{PYTHON_TAG}-{audited_tag(warm_box, first)}.whl"


def test_abi3_replaces_an_earlier_build_and_gives_its_tag(warm_box):
    warm_box.write("a.c", module())
    write_project(warm_box, 'sources = ["a.c"]')
    build_wheel(warm_box)
    write_project(warm_box, 'sources = ["a.c"]\nabi3 = "3.9"')
    wheel = build_wheel(warm_box)
    assert read(wheel, ".so") and wheel.name == f"pkg-1.0-cp39-abi3-{audited_tag(warm_box, wheel)}.whl"
    pytest.importorskip("abi3audit")
    warm_box.run(sys.executable, "-m", "abi3audit", "--strict", wheel)


def test_a_library_of_this_machine_costs_the_manylinux_tag(warm_box):
    warm_box.write("seven.c", "int seven(void) { return 7; }")
    warm_box.build("seven.c", "--kind=shared", "-o", "libs")
    warm_box.write("a.c", module("seven()", before="int seven(void);"))
    write_project(warm_box, 'sources = ["a.c"]\nlibraries = ["seven"]\nlibrary-dirs = ["libs"]')
    wheel = build_wheel(warm_box)
    assert "-linux_" in wheel.name and "needs libseven.so from the system" in warm_box.log
    assert str(warm_box.path).encode() not in read(wheel, ".so")


def test_setup_py_in_three_lines_beside_an_ordinary_extension(warm_box):
    warm_box.write("pkg/__init__.py", "")
    warm_box.write("add.cu", module("A + B", "cuda_add", KERNEL))
    warm_box.write("plain.c", module("1", "plain"))
    warm_box.write(
        "setup.py",
        """
        from setuptools import Extension, setup
        from cuweld.setuptools import BuildExtension, CUDAExtension
        ours = CUDAExtension("pkg.cuda_add", ["add.cu"], define_macros=[("A", 40)], arch=8.0,
                             extra_compile_args={"nvcc": ["-DB=2"]})
        setup(name="pkg", version="1", packages=["pkg"], cmdclass={"build_ext": BuildExtension},
              ext_modules=[ours, Extension("pkg.plain", ["plain.c"])])
        """,
    )
    warm_box.run(sys.executable, "setup.py", "build_ext", "--inplace")
    assert [imported_value(warm_box, name) for name in ("pkg.cuda_add", "pkg.plain")] == ["42", "1"]
    warm_box.run(*PIP, "wheel", "--no-build-isolation", "--no-index", ".")
    (wheel,) = warm_box.path.glob("*-manylinux_*.whl")
    assert json.loads(read(wheel, "/cuweld.json"))["archs"] == ["sm_80"]
    warm_box.write("add.cu", module("typo", "cuda_add"))
    failed = warm_box.run(sys.executable, "setup.py", "build_ext", status=1).stderr
    assert '"typo" is undefined' in failed and "Traceback" not in failed


@pytest.fixture
def cublas_wheel(warm_box):
    warm_box.write("a.cpp", module("major()", before=CUBLAS))
    write_project(warm_box, 'sources = ["a.cpp"]\nlibraries = ["cublas"]')
    warm_box.write("src/pkg/demo.pyi", "def value() -> int: ...")
    warm_box.write("MANIFEST.in", "include src/pkg/demo.pyi")
    return build_wheel(warm_box)


def test_nvidias_wheels_become_requirements(warm_box, cublas_wheel):
    (requirement,) = requirements(cublas_wheel)
    assert requirement.startswith("nvidia-cublas") and "manylinux" in cublas_wheel.name
    assert read(cublas_wheel, "pkg/demo/__init__.pyi") == read(cublas_wheel, "pkg/demo.pyi")
    elsewhere = Environment(warm_box)
    elsewhere.install("--no-index", "--no-deps", cublas_wheel)
    # A damaged copy stands for a missing one, since this system may have cuBLAS in its own folders.
    report = json.loads(warm_box.cuweld("inspect", "--json", cublas_wheel).stdout)["binaries"][0]
    folder = report["run_path"].split(":")[1].replace("$ORIGIN/..", str(elsewhere.packages))
    warm_box.write(f"{folder}/{report['needed'][0]}", "")
    shown = elsewhere.python("import pkg.demo", status=1).stderr.splitlines()[-1]
    assert "needs libcublas.so" in shown and quoted(shown) == [f"pip install '{requirement}'"]


def build_sdist(box):
    box.python("import cuweld.build_meta as backend; backend.build_sdist('dist')")
    return box.path / "dist/pkg-1.0.tar.gz"


@pytest.mark.parametrize(
    "project, dynamic",
    [
        ("", 'dynamic = ["dependencies"]'),
        ("dynamic = []", 'dynamic = ["dependencies", ]'),
        ('dynamic = ["dependencies"]', 'dynamic = ["dependencies"]'),
        ('dependencies = ["numpy"]', None),
    ],
)
def test_added_requirements_are_declared_dynamic(warm_box, project, dynamic):
    warm_box.write("a.cpp", module("major()", before=CUBLAS))
    write_project(warm_box, 'sources = ["a.cpp"]\nlibraries = ["cublas"]', project=project)
    written = (warm_box.path / "pyproject.toml").read_text()
    with tarfile.open(build_sdist(warm_box)) as archive:
        metadata, packed = (
            archive.extractfile(f"pkg-1.0/{name}").read().decode() for name in ("PKG-INFO", "pyproject.toml")
        )
    assert metadata.lower().count("\ndynamic: requires-dist\n") == 1
    assert [line for line in packed.splitlines() if line.startswith("dynamic")] == [dynamic] * bool(dynamic)
    assert (warm_box.path / "pyproject.toml").read_text() == written
    assert requirements(build_wheel(warm_box))[-1].startswith("nvidia-cublas")
    assert ("uv will not install" in warm_box.log) == (project != dynamic)


@pytest.mark.slow
def test_uv_sees_the_added_requirements(warm_box):
    warm_box.run(*PIP, "install", "--no-deps", "--target", warm_box.root / "uv", "uv")

    def resolved(target):
        command = [warm_box.root / "uv/bin/uv", "pip", "compile", "-", "--python", sys.executable]
        options = ["--no-build-isolation", "--no-cache", "--no-index", "--offline"]
        return warm_box.run(*command, *options, input=str(target), status=1).stderr

    warm_box.write("a.cpp", module("major()", before=CUBLAS))
    settings = 'sources = ["a.cpp"]\nlibraries = ["cublas"]'
    write_project(warm_box, settings)
    assert "depends on nvidia-cublas" in resolved(build_sdist(warm_box))
    warm_box.write("requirements.txt", "pkg")
    settings += '\n[tool.setuptools.dynamic]\ndependencies = { file = "requirements.txt" }'
    write_project(warm_box, settings, project='dynamic = ["dependencies"]')
    assert "depends on nvidia-cublas" in resolved(warm_box.path)
    assert requirements(build_wheel(warm_box))[0] == "pkg"


@pytest.mark.parametrize(
    "library, symbol, floor",
    [
        ("libz.so.1", "gzclose_r", 17),
        ("libz.so.1", "inflateGetDictionary", 27),
        ("libz.so.1", "uncompress2", 34),
        ("libatomic.so.1", "__atomic_is_lock_free", 24),
    ],
)
def test_the_tag_counts_every_versioned_library(warm_box, library, symbol, floor):
    warm_box.write("a.c", module("probe()", before=f'int probe(void) __asm__("{symbol}");'))
    write_project(warm_box, f'sources = ["a.c"]\nldflags = ["-l:{library}"]')
    wheel = build_wheel(warm_box)
    assert wheel.stem.endswith(f"-manylinux_2_{floor}_x86_64")
    assert wheel.stem.endswith(audited_tag(warm_box, wheel))


@pytest.mark.parametrize(
    "soname, requirement, folder",
    [
        ("libcublasmp.so.0", "nvidia-cublasmp-cu{}>=0,<1", "nvidia/cublasmp/cu{}/lib"),
        ("libcusolverMp.so.0", "nvidia-cusolvermp-cu{}>=0,<1", "nvidia/cu{}/lib"),
        ("libcufftMp.so.12", "nvidia-cufftmp-cu{}>=12,<13", "nvidia/cufftmp/cu{}/lib"),
    ],
)
def test_the_multi_process_libraries_have_wheels_of_their_own(warm_box, soname, requirement, folder):
    """They take hundreds of megabytes, and only their names matter here, so the library is a stand-in."""
    name = soname.partition(".")[0].removeprefix("lib")
    warm_box.write("libs/lib.c", "int probe(void) { return 1; }")
    warm_box.run("cc", "-shared", "libs/lib.c", f"-Wl,-soname={soname}", "-o", f"libs/lib{name}.so")
    warm_box.write("a.c", module("probe()", before="#include <cuda_runtime_api.h>\nint probe(void);"))
    write_project(warm_box, f'sources = ["a.c"]\nlibraries = ["{name}"]\nlibrary-dirs = ["libs"]')
    wheel = build_wheel(warm_box)
    major = json.loads(read(wheel, "/cuweld.json"))["cuda"].partition(".")[0]
    assert requirements(wheel) == [requirement.format(major)]
    assert folder.format(major).encode() in read(wheel, "pkg/demo/__init__.py")


@pytest.mark.slow
def test_cublas_comes_from_its_wheel(warm_box, cublas_wheel):
    elsewhere = Environment(warm_box)
    elsewhere.install(cublas_wheel)
    maps = elsewhere.python("import pkg.demo; print(open('/proc/self/maps').read())").stdout
    assert {str(elsewhere.packages) in line for line in maps.splitlines() if "libcublas" in line} == {True}


@needs_torch
def test_a_torch_wheel_loads_torch_itself_and_refuses_another(warm_box):
    warm_box.write("a.cpp", TORCH_CALL)
    write_project(warm_box, 'sources = ["a.cpp"]\nframework = "torch"')
    # Behind a link, as some installers lay packages out.
    linked = warm_box.root / ("longer-than-the-real-folder-" * 3)
    linked.mkdir()
    (linked / "torch").symlink_to(TORCH)
    search_path = os.pathsep.join([warm_box.env["PYTHONPATH"], str(linked)])
    wheel = build_wheel(warm_box, env={"PYTHONPATH": search_path, "CUWELD_REPORT_DIR": warm_box.root})
    assert json.loads((warm_box.root / "demo.json").read_text())["units"][0]["narrowed"]
    release = ".".join(json.loads(read(wheel, "/cuweld.json"))["torch"].split(".")[:2])
    assert requirements(wheel) == [f"torch=={release}.*"]
    assert str(TORCH).encode() not in read(wheel, ".so")
    elsewhere = Environment(warm_box)
    elsewhere.install("--no-index", "--no-deps", wheel)

    def refusal():
        return elsewhere.python("import pkg.demo", status=1).stderr.splitlines()[-1]

    assert f"needs torch {release}, which is not installed" in refusal()
    code = "import sys; from pkg.demo import value; print(value(), 'torch' in sys.modules)"
    assert elsewhere.python(code, env={"PYTHONPATH": TORCH.parent}).stdout == "1 True\n"
    # Stand-ins for other builds of torch, which take gigabytes each.
    warm_box.write(elsewhere.packages / "torch/__init__.py", "__version__ = '2.1.0'")
    assert f"was built for torch {release}, and torch 2.1.0 is installed" in refusal()
    other_abi = f"__version__ = '{release}.0+cpu'\ncompiled_with_cxx11_abi = lambda: None"
    warm_box.write(elsewhere.packages / "torch/__init__.py", other_abi)
    assert "_GLIBCXX_USE_CXX11_ABI" in refusal()


@needs_torch
@pytest.mark.parametrize(
    "settings, first, last, floor",
    [
        ('defines = ["TORCH_TARGET_VERSION=0x0209000000000000"]', "", "", "2.9"),
        ("", "#define TORCH_TARGET_VERSION (((0ULL + 2) << 56) | ((0ULL + 10) << 48))", "", "2.10"),
        ("", "", "#define TORCH_TARGET_VERSION 0x0209000000000000", None),
    ],
    ids=["flag", "source", "too late"],
)
def test_the_torch_floor_is_the_target_version(warm_box, settings, first, last, floor):
    header = f"{first}\n#include <torch/csrc/inductor/aoti_torch/c/shim.h>\n{last}\n"
    warm_box.write("a.cpp", module("aoti_torch_dtype_float32()", before=header))
    warm_box.write("plain.c", "int plain;")
    write_project(warm_box, f'sources = ["a.cpp", "plain.c"]\nframework = "torch"\n{settings}')
    wheel = build_wheel(warm_box)
    built_with = ".".join(json.loads(read(wheel, "/cuweld.json"))["torch"].split(".")[:2])
    assert requirements(wheel) == [f"torch>={floor or built_with}"]
    assert f"torch>={floor or built_with}".encode() in read(wheel, "pkg/demo/__init__.py")


def test_init_an_editable_install_an_edit_and_a_rebuild(warm_box):
    folder = warm_box.path / "My-Kernels"
    warm_box.cuweld("init", folder)
    assert "nothing was written" in warm_box.cuweld("init", cwd=folder, status=1).stderr
    options = {"cwd": folder, "env": {"CUDAARCHS": "80"}}
    prefix = warm_box.root / "prefix"
    warm_box.run(
        *PIP, "install", "--no-build-isolation", "--no-index", "--prefix", prefix, "-e", ".", **options
    )
    packages = str(next(prefix.glob("**/site-packages")))
    code = f"import site; site.addsitedir({packages!r}); import my_kernels; print(my_kernels.add_one(2, 3))"
    assert warm_box.python(code).stdout == "5.0\n"
    source = folder / "csrc/add.cu"
    source.write_text(source.read_text().replace("a + b", "a * b"))
    assert warm_box.python(code).stdout == "6.0\n"
    assert warm_box.python(code).stderr == ""
    source.write_text(source.read_text().replace("a * b", "a * typo"))
    assert re.search(
        r"ImportError: .* cannot be built again[^$]*typo", warm_box.python(code, status=1).stderr
    )


def test_init_refuses_a_name_that_cannot_be_imported(box):
    assert "--name" in box.cuweld("init", "2026", status=2).stderr
    assert os.listdir(box.path) == []


@needs_torch
def test_build_isolation_hides_torch(warm_box):
    # A backend of its own, so that nothing is downloaded.
    warm_box.write(
        "pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]'
    )
    warm_box.write("own.py", "import torch\nfrom setuptools.build_meta import *")
    command = shlex.join([*PIP, "wheel", "--no-index", "."])
    assert "--no-build-isolation" in failure(warm_box, command, "build-isolation")
    warm_box.run("sh", "-c", f"{command} --no-build-isolation")


def test_a_setup_py_that_reads_utf8_in_a_korean_locale(warm_box):
    if warm_box.run("sh", "-c", "localedef -i ko_KR -f CP949 ./ko_KR.CP949", status=None).returncode > 1:
        pytest.skip("needs the sources of the locales")
    warm_box.env.update(LOCPATH=warm_box.path, LC_ALL="ko_KR.CP949", PYTHONUTF8=None)
    warm_box.write("README.md", "fast \N{EM DASH} and right")
    warm_box.write("setup.py", "open('README.md').read()")
    assert "PYTHONUTF8=1" in failure(warm_box, f"{sys.executable} setup.py", "io")
    warm_box.run(sys.executable, "setup.py", env={"PYTHONUTF8": "1"})


@pytest.mark.gpu
@pytest.mark.parametrize("variant", ["pybind11", "torch", "rdc"])
def test_the_wheels_of_init_run_on_a_gpu(warm_box, variant):
    torch = variant == "torch"
    warm_box.cuweld("init", "--name=sums", *["--torch"] * torch)
    with open(warm_box.path / "pyproject.toml", "a") as project:
        project.write("rdc = true" if variant == "rdc" else "")
    wheel = build_wheel(warm_box)
    warm_box.cuweld("inspect", wheel)
    zipfile.ZipFile(wheel).extractall(warm_box.root / "site")
    values = "__import__('torch').tensor([1.0, 2.0]).cuda()" if torch else "[1.0, 2.0]"
    code = f"import sums; x = {values}; assert list(sums.add(x, x)) == [2, 4]"
    warm_box.python(code, cwd=warm_box.root / "site")


@pytest.mark.slow
def test_condas_compiler_leaves_no_run_path(warm_box):
    compiler = conda("gcc-13")
    warm_box.write("a.cpp", module())
    write_project(warm_box, 'sources = ["a.cpp"]')
    wheel = build_wheel(warm_box, env={"CXX": compiler})
    assert str(compiler.parent.parent).encode() not in read(wheel, ".so")
    elsewhere = Environment(warm_box)
    elsewhere.install("--no-index", wheel)
    assert elsewhere.python("import pkg.demo; print(pkg.demo.value())").stdout == "42\n"


@pytest.mark.slow
def test_isolated_builds_get_cuweld_from_where_it_was_installed(box):
    box.run(sys.executable, "-m", "build", "--no-isolation", "--wheel", "-o", "dist", ROOT, env=ELSEWHERE)
    user = Environment(box)
    user.install(*(box.path / "dist").glob("*.whl"), "build", "uv")
    tools, project = user.executable.parent, box.path / "sums"
    box.run(tools / "cuweld", "init", project, env=ELSEWHERE)
    assert "cuweld @ file://" in (project / "pyproject.toml").read_text()
    box.run(user.executable, "-m", "build", cwd=project, env=ELSEWHERE)
    by_build = next((project / "dist").glob("*.whl")).read_bytes()
    shutil.rmtree(project / "dist")
    box.run(tools / "uv", "build", "--python", user.executable, cwd=project, env=ELSEWHERE)
    assert next((project / "dist").glob("*.whl")).read_bytes() == by_build
    for way in [project], ["-e", project]:
        user.install(*way)
        assert user.python("import sums; print(sums.add_one(2, 3))").stdout == "5.0\n"
    box.run(tools / "cuweld", "init", "--torch", "with_torch", env=ELSEWHERE)
    assert "--no-build-isolation sees yours" in user.install("./with_torch", status=1).stderr
