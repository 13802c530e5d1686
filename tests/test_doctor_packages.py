"""`cuweld doctor PACKAGE`, and the same look by `cuweld explain`. Each fault is made with real binaries."""

import json
import shlex
import subprocess
import sysconfig

import pytest
from machines import TORCH, doctor, explain, make_driver, needs_torch, quoted, real_toolkit, touch
from samples import KERNEL, module
from test_install_command import User, write_plain_project

pytestmark = pytest.mark.sanitized

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
OLD_SUFFIX = ".cpython-37m-x86_64-linux-gnu.so"
SETUP = "from setuptools import setup\nsetup(name='{0}', ext_modules=[CUDAExtension('{1}', ['op.cu'])])\n"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """An object with one kernel for sm_80, and the static runtime that it needs."""
    programs, _, libraries = real_toolkit()
    folder = tmp_path_factory.mktemp("k")
    touch(folder / "k.cu", KERNEL)
    flags = ["-gencode=arch=compute_80,code=sm_80", "-Xcompiler=-fPIC", "-c", "k.cu"]
    subprocess.run([programs / "nvcc", *flags], cwd=folder, check=True)
    return [folder / "k.o", libraries / "libcudart_static.a", "-lstdc++"]


def extension(box, path, *flags, code=""):
    source = module(name=path.name.split(".")[0], before=code)
    path.parent.mkdir(parents=True, exist_ok=True)
    include = f"-I{sysconfig.get_path('include')}"
    box.run("gcc", "-shared", "-fPIC", include, "-xc", "-", "-xnone", "-o", path, *flags, input=source)
    return path


def record(box, distribution, *tops, metadata="", origin=None):
    """Register what lies in site-packages under these names, as pip does."""
    files = [path for top in tops for path in [box.packages / top, *(box.packages / top).rglob("*")]]
    info = box.packages / f"{distribution.replace('-', '_')}-1.2.dist-info"
    touch(info / "METADATA", f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.2\n{metadata}")
    touch(info / "RECORD", "".join(f"{f.relative_to(box.packages)},,\n" for f in files if f.is_file()))
    if origin:
        touch(info / "direct_url.json", json.dumps(origin))


def installed(box, *flags, init="from . import _C\n", suffix=SUFFIX, code="", **keywords):
    touch(box.packages / "voxels/__init__.py", init)
    extension(box, box.packages / f"voxels/_C{suffix}", *flags, code=code)
    record(box, "voxel-ops", "voxels", **keywords)


def checkout(box, init="from . import _C\n"):
    box.write("voxels/__init__.py", init)
    box.write("setup.py", SETUP.format("voxel-ops", "voxels._C"))
    box.write("op.cu", "")


def problem(box, *arguments, **keywords):
    packages = doctor(box, *arguments, status=1, **keywords)["packages"]
    (found,) = [each for package in packages for each in package["problems"]]
    return {**found, "text": "\n".join([found["message"], *found["causes"]])}


def failed_import(box, statement):
    return box.run(box.venv / "bin/python", "-c", statement, status=1).stderr


@pytest.mark.parametrize("name", ["voxels", "voxels._C", "Voxel_Ops", "voxels/"])
def test_a_sound_package_by_any_of_its_names(bare, name):
    installed(bare)
    (package,) = doctor(bare, name)["packages"]
    assert (package["name"], package["distribution"], package["version"]) == ("voxels", "voxel-ops", "1.2")
    assert package["binaries"] == [str(bare.packages / f"voxels/_C{SUFFIX}")]


@pytest.mark.parametrize(
    "init",
    [
        "from . import _C\n",
        "try:\n    from voxels import _C\nexcept ImportError:\n    _C = None\n",
        "def pool():\n    import voxels._C\n",
        "",
    ],
    ids=["raised", "hidden", "lazy", "only in setup.py"],
)
def test_never_built(bare, init):
    checkout(bare, init)
    bare.write("voxels/_C.pyi", "")
    found = problem(bare, "voxels")
    assert (found["code"], quoted(found["hint"])) == ("not-built", ["cuweld install -e ."])
    assert "voxels._C was never built" in found["text"]


def test_an_extension_with_a_setup_py_of_its_own(bare):
    bare.write("models/__init__.py", "import DeformAttention\n")
    bare.write("models/my ops/setup.py", SETUP.format("ops", "DeformAttention"))
    bare.write("other/setup.py", SETUP.format("other", "other_cuda"))
    for name in "models", "DeformAttention":
        assert quoted(problem(bare, name)["hint"]) == ["cuweld install './models/my ops'"]
    extension(bare, bare.path / f"models/my ops/build/lib.linux/DeformAttention{SUFFIX}")
    assert "built, but never installed" in problem(bare, "DeformAttention")["text"]


@pytest.mark.parametrize("code", ["from . import _ext", "ext = loader.load_ext('_ext', ['nms'])"])
def test_installed_without_its_extension(bare, code):
    touch(bare.packages / "voxels/__init__.py")
    touch(bare.packages / "voxels/ops.py", code)
    origin = {"url": "https://example.org/v.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    record(bare, "voxel-ops", "voxels", origin=origin)
    found = problem(bare, "voxels")
    assert found["code"] == "not-built"
    assert quoted(found["hint"])[0].endswith(" git+https://example.org/v.git@abc")


def test_names_that_only_look_compiled(bare):
    bare.write("config/__init__.py", "from .defaults import _C\n")
    bare.write("config/defaults.py", "_C = {}\n")
    bare.write(
        "config/use.py", "from config import _C\ntry:\n    import other_cuda\nexcept ImportError: ...\n"
    )
    assert doctor(bare, "config")["ok"]


def test_hidden_by_a_source_folder(bare):
    installed(bare)
    checkout(bare)
    found = problem(bare, "voxels")
    assert found["code"] == "package-hidden"
    assert str(bare.packages / "voxels") in found["text"]
    assert doctor(bare, "voxels", cwd=bare.root)["ok"]
    # The log says where Python found the package, so explain need not run there.
    assert explain(bare, failed_import(bare, "import voxels"), cwd=bare.root)["code"] == "package-hidden"


def test_built_for_another_python(bare):
    installed(bare, suffix=OLD_SUFFIX)
    found = problem(bare, "voxels")
    assert (found["code"], "built for another Python" in found["text"]) == ("abi-mismatch", True)
    assert quoted(found["hint"]) == ["cuweld install --force-reinstall --no-deps voxel-ops==1.2"]
    assert problem(bare, "--all")["code"] == "abi-mismatch"
    extension(bare, bare.packages / f"voxels/_C{SUFFIX}")
    assert doctor(bare, "voxels")["ok"]


def test_installed_for_another_interpreter(bare):
    extension(bare, bare.path / f".venv/lib/python3.7/site-packages/chamfer{OLD_SUFFIX}")
    assert "another Python has it" in problem(bare, "chamfer")["text"]


@needs_torch
def test_built_for_another_torch(bare):
    (bare.packages / "torch").symlink_to(TORCH)
    code = "void _ZN3c107retiredEv(void); void f(void) { _ZN3c107retiredEv(); }"
    flags = [f"-L{TORCH}/lib", f"-Wl,-rpath,{TORCH}/lib", "-Wl,--no-as-needed", "-lc10"]
    installed(bare, *flags, code=code, init="open('imported', 'w')\nfrom . import _C\n")
    found = problem(bare, "--all")
    assert (found["code"], "built for another" in found["text"]) == ("abi-mismatch", True)
    assert quoted(found["hint"])[0].startswith("cuweld install ")
    assert not (bare.path / "imported").exists()
    record(bare, "voxel-ops", "voxels", metadata="Requires-Dist: torch (==1.13.1)\n")
    assert "torch==1.13.1" in explain(bare, failed_import(bare, "import voxels"))["hint"]


def test_a_missing_library_unless_the_package_loads_it(bare):
    library = bare.root / "libs/libpoints.so.3"
    library.parent.mkdir()
    bare.run("gcc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{library.name}", "-o", library)
    installed(
        bare, "-Wl,--no-as-needed", library, init="try:\n    from . import _C\nexcept ImportError: ...\n"
    )
    for arguments in "voxels", "--all":
        found = problem(bare, arguments)
        assert (found["code"], "needs libpoints.so.3" in found["text"]) == ("runtime-library-missing", True)
    touch(
        bare.packages / "voxels/__init__.py", f"import ctypes\nctypes.CDLL('{library}')\nfrom . import _C\n"
    )
    assert doctor(bare, "voxels")["ok"]
    assert doctor(bare, "--all")["ok"]


def test_built_for_another_cuda(bare):
    library = bare.root / "libcudart.so.10.2"
    bare.run("gcc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{library.name}", "-o", library)
    installed(bare, "-Wl,--no-as-needed", library)
    found = problem(bare, "voxels")
    assert "libcudart.so.10.2" in found["text"]
    assert quoted(found["hint"])[0].startswith("cuweld install ")


def test_built_without_cuda_or_for_another_gpu(bare, kernel):
    checkout(bare)
    extension(bare, bare.path / f"voxels/_C{SUFFIX}")
    found = problem(bare, "voxels", "--arch", "8.6")
    assert "built without CUDA" in found["text"]
    assert quoted(found["hint"]) == ["cuweld install --arch 8.6 -e ."]
    extension(bare, bare.path / f"voxels/_C{SUFFIX}", *kernel)
    assert doctor(bare, "voxels", "--arch", "8.6")["packages"][0]["archs"] == ["sm_80"]
    make_driver(bare, 13000, [120])
    found = problem(bare, "voxels")
    assert (found["code"], "no kernel image for sm_120" in found["text"]) == ("no-kernel-image", True)


@pytest.mark.parametrize(
    ("init", "code", "text"),
    [
        ("import os; print('noise'); os.abort()", "import-failed", "signal 6"),
        ("import sys; sys.exit(3)", "import-failed", "SystemExit"),
        ("import termcolour", "package-not-found", "termcolour"),
    ],
)
def test_an_import_that_fails_otherwise(bare, init, code, text):
    installed(bare, init=init)
    found = problem(bare, "voxels")
    assert (found["code"], text in found["text"]) == (code, True)


def test_explain_finds_the_package_behind_a_name_error(bare):
    checkout(bare, "try:\n    from . import _C\nexcept ImportError: ...\ndef pool():\n    _C.pool()\n")
    finding = explain(bare, failed_import(bare, "import voxels; voxels.pool()"))
    assert "voxels._C was never built" in finding["cause"]


def test_explain_imports_nothing_for_another_machines_log(bare):
    installed(bare, init="open('imported', 'w')")
    log = "ImportError: cannot import name '_C' from 'voxels' (/nowhere/lib/site-packages/voxels/__init__.py)"
    assert quoted(explain(bare, log)["hint"])[0] == "cuweld doctor voxels._C"
    assert not (bare.path / "imported").exists()


def test_explain_looks_into_the_folder_of_a_jit_module(bare):
    folder = touch(bare.root / "torch_extensions/py3_cu130/warp/build.ninja").parent
    log = f"ImportError: {folder}/warp.so: cannot open shared object file: No such file or directory"
    assert f"ninja -C {folder}" in explain(bare, log)["hint"]
    touch(folder / "lock")
    assert "was killed" in explain(bare, log)["cause"]


@pytest.mark.parametrize("arguments", [["a/b.so"], ["."], ["--all", "x"], ["--fix", "x"]])
def test_wrong_usage(bare, arguments):
    assert "error[usage]" in bare.cuweld("doctor", *arguments, status=2).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("fault", ["never built", pytest.param("another Python", marks=pytest.mark.slow)])
def test_the_hints_command_mends_the_package(warm_box, fault):
    user = User(warm_box, "uv")
    write_plain_project(warm_box)
    warm_box.write("pkg/__init__.py", "from . import demo\n")
    options = {"cwd": warm_box.path}
    if fault == "another Python":
        user.install(".")
        (user.packages / f"pkg/demo{SUFFIX}").rename(user.packages / f"pkg/demo{OLD_SUFFIX}")
        (listed,) = user.packages.glob("pkg-*/RECORD")
        listed.write_text(listed.read_text().replace(SUFFIX, OLD_SUFFIX))
        options = {"cwd": warm_box.root}
    hint = problem(warm_box, "--python", user.executable, "pkg", **options)["hint"]
    warm_box.cuweld(*shlex.split(quoted(hint)[0])[1:], "--no-index", env=user.env, **options)
    assert doctor(warm_box, "--python", user.executable, "pkg", **options)["ok"]
    warm_box.run(user.executable, "-c", "import pkg", **options)
