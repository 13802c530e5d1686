"""`cuweld install`, with pip and with uv. Nothing here needs an index."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import zipfile
from pathlib import Path

import pytest
from conftest import CUWELD
from machines import make_bare, make_driver, needs_torch
from samples import KERNEL, module
from wheels import Environment, write_project

TORCH_SCRIPT = """
import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
{before}
extensions = [CUDAExtension("pkg.demo", ["a.cu"], extra_compile_args={{"nvcc": {flags!r}}})]
setup(name="pkg", version="{version}", packages=["pkg"], cmdclass={{"build_ext": BuildExtension}},
      ext_modules=extensions if torch.cuda.is_available() else [], install_requires={requires!r})
"""


class User(Environment):
    """A new environment that also has the packages of the one that the tests run in, torch among them."""

    def __init__(self, box, installer="pip"):
        if installer == "uv":
            box.run("uv", "venv", "-q", "--python", sys.executable, box.root / "elsewhere")
            self.box, self.executable = box, box.root / "elsewhere/bin/python"
            self.packages = next((box.root / "elsewhere").glob("lib/python*/site-packages"))
        else:
            super().__init__(box)
        # uv sees only what lies in the folder itself.
        for entry in sorted(Path(sysconfig.get_path("platlib")).iterdir()):
            if not (self.packages / entry.name).exists() and entry.name != "__pycache__":
                (self.packages / entry.name).symlink_to(entry)
        self.index = box.root / "index"
        self.index.mkdir()
        box.env.update(PIP_CACHE_DIR=box.root / "pip-cache", UV_CACHE_DIR=box.root / "uv-cache")
        self.command = [CUWELD, "install", "--python", self.executable, "--no-index", "-f", self.index]
        self.env = {"PYTHONPATH": None, "TORCH_CUDA_ARCH_LIST": None, "CUDAARCHS": None}

    def install(self, *arguments, env=None, **options):
        return self.box.run(*self.command, *arguments, env={**self.env, **(env or {})}, **options)

    def offer(self, name, version, text=""):
        """Puts a wheel with one module on the index."""
        with zipfile.ZipFile(self.index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            folder = f"{name}-{version}.dist-info"
            wheel.writestr(f"{name}.py", f"VERSION = {version!r}\n{text}")
            wheel.writestr(f"{folder}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            wheel.writestr(
                f"{folder}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{folder}/RECORD", "".join(f"{each},,\n" for each in wheel.namelist()))

    def own_files(self):
        own = [path for path in self.packages.iterdir() if not path.is_symlink()]
        files = [file for path in own for file in [path, *path.rglob("*")] if file.is_file()]
        return {file: file.read_bytes() for file in files if file.suffix in (".py", ".so")}

    def value(self):
        return self.python("import torch, pkg.demo; print(pkg.demo.value())").stdout.strip()


@pytest.fixture(params=["pip", "uv"])
def user(request, warm_box):
    return User(warm_box, request.param)


@pytest.fixture
def pip_user(warm_box):
    return User(warm_box)


def write_torch_project(box, source=None, before="", flags=(), version=1, requires=()):
    box.write("pkg/__init__.py", "")
    box.write("a.cu", source or module(before=KERNEL))
    script = TORCH_SCRIPT.format(before=before, flags=list(flags), version=version, requires=list(requires))
    box.write("setup.py", script)


def write_plain_project(box, source=None, before="", version=1, requires=()):
    """Without torch, which takes seconds to import."""
    box.write("pkg/__init__.py", "")
    box.write("a.c", source or module())
    script = f"from setuptools import Extension, setup\n{before}\n"
    script += (
        f"setup(name='pkg', version='{version}', packages=['pkg'], install_requires={list(requires)!r}, "
    )
    box.write("setup.py", script + "ext_modules=[Extension('pkg.demo', ['a.c'])])")


@needs_torch
def test_a_git_url_builds_with_this_torch_and_its_own_requirements(user):
    box = user.box
    user.offer("helper", "2")
    many = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (75, 80, 90)]
    before = "import helper; assert torch.cuda.get_device_capability() == (8, 0)"
    write_torch_project(box, before=before, flags=many)
    box.write("pyproject.toml", '[build-system]\nrequires = ["setuptools", "torch==1.4", "helper>=2"]\n')
    git = "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm first"
    box.run("sh", "-c", git)
    done = user.install("--json", "--arch", "8.0", f"git+file://{box.path}")
    report = json.loads(done.stdout)
    (package,) = report["packages"]
    assert (package["name"], package["archs"], len(package["extensions"])) == ("pkg", ["sm_80"], 1)
    assert report["installer"] == (
        "uv" if "uv =" in (box.root / "elsewhere/pyvenv.cfg").read_text() else "pip"
    )
    assert "building only for sm_80" in done.stderr
    assert user.value() == "42"
    user.python("import helper", status=1)
    assert not [*box.root.glob("*-cache/**/*.whl"), *box.root.glob("*-cache/**/*.so")]


@needs_torch
def test_an_editable_install_for_this_machines_gpu(user):
    make_driver(user.box, 13000, [90])
    before = "import os; os.environ['TORCH_CUDA_ARCH_LIST'] = '7.5;8.0;9.0'\n"
    before += "torch.cuda.is_available = lambda: True"
    write_torch_project(user.box, before=before)
    assert (
        user.install("-e", ".").stdout == "installed pkg 1: its extension imports, with kernels for sm_90\n"
    )
    assert user.python("import pkg; print(pkg.__file__)").stdout.startswith(str(user.box.path))


def test_a_scikit_build_core_project(user):
    box = user.box
    box.write("a.cu", module(before="__global__ void reset(float *out) { *out = FLT_MAX; }"))
    box.write(
        "pyproject.toml",
        """
        [build-system]
        requires = ["scikit-build-core"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "pkg"
        version = "1"
        """,
    )
    box.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(pkg CUDA)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        python_add_library(demo MODULE a.cu WITH_SOABI)
        set_target_properties(demo PROPERTIES CUDA_ARCHITECTURES "75;80;90")
        install(TARGETS demo DESTINATION pkg)
        """,
    )
    assert user.install("--arch=9.0", ".").stdout.endswith("with kernels for sm_90+PTX\n")
    assert user.python("import pkg.demo; print(pkg.demo.value())").stdout == "42\n"


def test_a_folder_is_built_again_after_an_edit(user):
    for value in "1", "2":
        write_plain_project(user.box, module(value))
        shutil.rmtree(user.box.path / "build", ignore_errors=True)
        user.install(".")
        assert user.python("import pkg.demo; print(pkg.demo.value())").stdout.strip() == value


def test_an_extension_that_does_not_import_is_taken_back(user):
    user.offer("helper", "1")
    write_plain_project(user.box, requires=["helper"])
    user.install(".")
    before = user.own_files()
    user.offer("helper", "2")
    user.offer("other", "1")
    broken = module("missing()", before="int missing(void);")
    write_plain_project(user.box, broken, version=2, requires=["helper>=2", "other"])
    shutil.rmtree(user.box.path / "build")
    shown = user.install(".", status=1).stderr
    assert "cannot be imported" in shown and "undefined symbol: missing" in shown
    assert user.own_files() == before


def test_what_is_installed_but_broken_is_built_again(pip_user):
    box = pip_user.box
    write_plain_project(box)
    box.python(f"from setuptools import build_meta; build_meta.build_sdist({str(pip_user.index)!r})")
    box.write("lists/all.txt", b"\xef\xbb\xbf# Made on Windows\r\nPKG >= 1  # the extension\r\n")
    pip_user.install("-r", "lists/all.txt")
    assert pip_user.install("pkg").stdout == "already installed: pkg 1: its extension imports\n"
    (binary,) = pip_user.packages.glob("pkg/*.so")
    box.write("old.c", module("missing()", before="int missing(void);"))
    box.run("gcc", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", "old.c", "-o", binary)
    assert "installing it again" in pip_user.install("-r", "lists/all.txt").stderr
    assert pip_user.python("import pkg.demo; print(pkg.demo.value())").stdout == "42\n"


@needs_torch
def test_a_projects_bound_on_torch_does_not_replace_it(user):
    user.offer("torch", "1.4")
    user.offer("helper", "1")
    write_plain_project(user.box, requires=["torch<2", "helper"])
    assert "pkg requires torch<2; keeping" in user.install(".").stderr
    user.python("import helper, importlib.metadata as m; assert m.version('torch') != '1.4'")


def test_what_a_script_imports_without_saying_so_serves_only_its_build(pip_user):
    for entry in pip_user.packages.glob("[Cc]ython*"):
        entry.unlink()
    pip_user.offer("Cython", "3")
    write_plain_project(pip_user.box, before="import Cython; assert Cython.VERSION == '3'")
    assert "needs Cython without saying so" in pip_user.install(".").stderr
    pip_user.python("import Cython", status=1)


@pytest.mark.slow
def test_an_older_setuptools_for_pkg_resources(warm_box):
    user = Environment(warm_box)
    user.install("pip", "setuptools>=82")
    write_plain_project(warm_box, before="import pkg_resources")
    warm_box.cuweld("install", "--python", user.executable, ".")
    user.python("import pkg.demo, setuptools; assert int(setuptools.__version__.split('.')[0]) >= 82")


@needs_torch
def test_a_failed_build_ends_with_its_first_error_and_the_hint(user):
    noise = "".join(f'#warning "noise {number}"\n' for number in range(200))
    write_torch_project(user.box, noise + "#include <glm/glm.hpp>\n")
    user.box.write(".gitmodules", '[submodule "glm"]\n\tpath = glm\n\turl = ../glm.git\n')
    user.box.run("git", "init", "-q")
    before = user.own_files()
    shown = user.install(".", status=1).stderr
    assert (
        "a.cu:201:10: fatal error: glm/glm.hpp" in shown and "noise" not in shown and "Traceback" not in shown
    )
    assert shown.endswith("submodule update --init --recursive`\n")
    assert user.own_files() == before


def test_a_script_that_fails_and_a_name_that_does_not_exist(user):
    write_plain_project(user.box, before="raise RuntimeError('needs a licence key')")
    shown = user.install(".", status=1).stderr
    assert shown.rstrip().endswith("RuntimeError: needs a licence key") and "Traceback" not in shown
    assert "no-such-package" in user.install("no-such-package", status=1).stderr.partition("error[")[2]


def test_cuda_sources_that_are_not_built_get_a_warning(pip_user):
    write_plain_project(pip_user.box)
    pip_user.box.write("csrc/kernel.cu", KERNEL)
    assert "has CUDA sources, such as csrc/kernel.cu, and built none" in pip_user.install(".").stderr


def test_a_missing_toolkit_is_offered(pip_user):
    write_plain_project(pip_user.box)
    pip_user.box.write("kernel.cu", KERNEL)
    for entry in pip_user.packages.glob("nvidia*"):
        entry.unlink()
    make_bare(pip_user.box)
    shown = pip_user.install("--arch=9.0", ".", status=1).stderr
    assert "error[toolkit-not-found]" in shown and "doctor --fix" in shown


def test_an_interrupted_install_leaves_nothing(pip_user):
    box = pip_user.box
    write_plain_project(box, before="import time; open('started', 'w'); time.sleep(60)")
    (box.root / "tmp").mkdir()
    env = box.environment({**pip_user.env, "TMPDIR": box.root / "tmp"})
    with subprocess.Popen([*pip_user.command, "."], env=env, cwd=box.path, start_new_session=True) as process:
        while not (box.path / "started").exists():
            assert process.poll() is None
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert not pip_user.own_files() and not list((box.root / "tmp").glob("*/journal"))


def test_an_editable_cuweld_project_never_runs_old_code(pip_user):
    box = pip_user.box
    write_project(box, 'sources = ["a.c"]\n')
    box.write("a.c", module("VALUE", before='#include "value.h"'))
    box.write("value.h", "#define VALUE 1\n")
    pip_user.install("-e", ".")
    code = "import pkg.demo; print(pkg.demo.value())"
    assert pip_user.python(code).stdout == "1\n"
    box.write("value.h", "#define VALUE 2\n")
    assert pip_user.python(code).stdout == "2\n"
    # As after an isolated build, whose cuweld is gone.
    (record,) = pip_user.packages.glob("_cuweld_editable_*.json")
    record.write_text(json.dumps({**json.loads(record.read_text()), "cuweld": "/gone"}))
    assert pip_user.python(code).stdout == "2\n"
    box.write("value.h", "#define VALUE 3\n")
    assert "is older than value.h" in pip_user.python(code, status=1).stderr


@needs_torch
@pytest.mark.parametrize(
    "on_gpu", [pytest.param(False, marks=pytest.mark.slow), pytest.param(True, marks=pytest.mark.gpu)]
)
def test_a_package_for_torch_1_4(pip_user, on_gpu):
    pip_user.box.copy_case("aged")
    report = json.loads(pip_user.install("--json", ".").stdout)
    assert {"THC", "AT_CHECK", "-std"} < set(report["repairs"])
    code = "import aged, torch; assert aged.blocks(1000) == 4\n"
    if on_gpu:
        code += "x = torch.randn(1000, device='cuda')\n"
        code += "assert torch.equal(aged.clip(x), torch.where(x < 0, torch.finfo().tiny, x))"
    pip_user.python(code)


def test_wrong_usage(box):
    assert "needs a package's name" in box.cuweld("install", status=2).stderr
    assert "not a GPU architecture" in box.cuweld("install", "--arch", "fast", "x", status=1).stderr
