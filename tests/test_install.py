"""The wheel, installed into a new environment outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from conftest import CASES, ROOT
from packaging.requirements import Requirement
from samples import KERNEL, module
from wheels import PIP, Environment, requirements

CLEAN = {"PYTHONPATH": None, "VIRTUAL_ENV": None, "LD_LIBRARY_PATH": None}
VECTOR_ADD = (
    f"import cuweld; print(cuweld.load({str(CASES / 'vector_add/vector_add.cu')!r}).blocks_for(1000))"
)


@pytest.fixture(scope="module")
def wheel(module_box):
    """Built from the source package, so that a file missing from that is noticed too."""
    module_box.run(sys.executable, "-m", "build", "--no-isolation", "-o", "dist", ROOT, env=CLEAN)
    (path,) = (module_box.path / "dist").glob("*.whl")
    return path


def install(box, *requirement):
    venv = box.root / "venv"
    box.run(sys.executable, "-m", "venv", "--without-pip", venv)
    box.run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", *requirement, env=CLEAN)
    return venv / "bin"


def test_one_abi3_wheel_holds_everything(wheel):
    assert "-cp310-abi3-" in wheel.name
    names = set(zipfile.ZipFile(wheel).namelist())
    parts = ["_core.abi3.so", "_core.pyi", "py.typed", "bin/cuweld", "lib/libcuweld.so", "include/cuweld.h"]
    assert {f"cuweld/{part}" for part in parts} <= names


def test_no_requirement_can_replace_an_installed_version(wheel):
    needed = [Requirement(text) for text in requirements(wheel) if "extra ==" not in text]
    assert {"pybind11", "setuptools"} <= {requirement.name for requirement in needed}
    assert [str(requirement) for requirement in needed if requirement.specifier] == []


@pytest.mark.slow
def test_old_packages_stay_and_build_a_project(box, wheel):
    user = Environment(box)
    old = ["setuptools==65.5.0" if sys.version_info < (3, 12) else "setuptools==70.1.0", "pybind11==2.12.0"]
    user.install(*old)
    user.install(wheel)
    listed = box.run(*PIP, "--python", user.executable, "list", "--format=freeze", env=CLEAN).stdout.split()
    assert set(old) <= set(listed)
    box.run(user.executable.with_name("cuweld"), "init", "sums", env=CLEAN)
    for way in ["./sums"], ["-e", "./sums"]:
        user.install("--no-build-isolation", *way)
        assert user.python("import sums; print(sums.add_one(2, 3))").stdout == "5.0\n"
    user.install("setuptools==68.2.2")
    box.run(*PIP, "--python", user.executable, "uninstall", "-y", "wheel", env=CLEAN)
    assert "setuptools 68.2.2 is too old" in user.install("--no-build-isolation", "./sums", status=1).stderr


def test_the_source_package_is_made_without_following_links_in_build(box):
    """Wine's prefix there has a link to /, and a walk through that does not end."""
    for name in "pyproject.toml", ".gitignore", "CMakeLists.txt", "README.md", "LICENSE":
        shutil.copy(ROOT / name, box.path)
    (box.root / "disk").mkdir()
    (box.path / "build").mkdir()
    (box.path / "build/drive").symlink_to(box.root / "disk")
    listed = box.python("""
        import sys
        from scikit_build_core.build import build_sdist
        sys.addaudithook(lambda event, arguments: event == "os.scandir" and print(arguments[0]))
        build_sdist("dist")
    """).stdout.splitlines()
    assert "." in listed and "./build/drive" not in listed


def test_installed_command_module_and_library(warm_box, wheel):
    scripts = install(warm_box, "--no-index", "--no-deps", wheel)
    assert (scripts / "cuweld").read_bytes().startswith(b"\x7fELF")
    warm_box.write("a.cu", module(before=KERNEL))
    report = json.loads(warm_box.run(scripts / "cuweld", "build", "a.cu", "--json", env=CLEAN).stdout)
    assert report["python"].startswith(str(scripts))
    code = "import cuweld; print(cuweld.load('a.cu').value(), cuweld.get_include(), cuweld.get_library_dir())"
    value, include, library = warm_box.run(scripts / "python", "-c", code, env=CLEAN).stdout.split()
    assert value == "42"
    hook = warm_box.run(scripts / "cuweld", "run", "printenv", "PYTHONPATH", env=CLEAN).stdout
    assert hook.startswith(str(scripts.parent))

    source = ROOT / "examples/c_api/build.c"
    warm_box.run(
        "cc", source, f"-I{include}", f"-L{library}", f"-Wl,-rpath,{library}", "-lcuweld", "-o", "build"
    )
    assert warm_box.run("./build", "a.cu", env=CLEAN).stdout.strip().endswith("liba.so")
    exported = warm_box.run("nm", "-D", "--defined-only", "-j", f"{library}/libcuweld.so").stdout.split()
    assert exported and all(name.startswith("cuweld_") for name in exported)


@pytest.mark.slow
def test_vector_add_from_a_wheel_with_nvidias_wheels_as_the_only_toolkit(box, wheel):
    scripts = install(box, f"{wheel}[cuda]")
    tools = box.root / "tools"
    tools.mkdir()
    for name in "gcc", "g++", "as", "ld", "sh", "rm":
        (tools / name).symlink_to(shutil.which(name))
    env = {**CLEAN, "PATH": tools, "HOME": box.root, "CUWELD_SYSTEM_ROOT": box.root}
    env.update(dict.fromkeys(["CUDA_HOME", "CUDA_PATH", "CUDACXX", "LIBRARY_PATH"]))
    assert box.run(scripts / "python", "-c", VECTOR_ADD, env=env).stdout == "4\n"
    box.write("a.cu", module(before=KERNEL))
    done = box.run(scripts / "cuweld", "build", "a.cu", "--json", "--rdc", "-lcudart", env=env)
    assert json.loads(done.stdout)["units"][0]["compiler"].startswith(str(scripts.parent))
    box.run(scripts / "python", "-c", "import demo", env=env)


@pytest.mark.slow
def test_vector_add_from_a_git_url(box):
    if subprocess.run(["git", "-C", ROOT, "rev-parse"], capture_output=True).returncode:
        pytest.skip("this is not a git checkout")
    scripts = install(box, f"git+{ROOT.as_uri()}")
    assert box.run(scripts / "python", "-c", VECTOR_ADD, env=CLEAN).stdout == "4\n"
