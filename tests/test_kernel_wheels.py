"""Bare kernels in projects and wheels, which run where there is no compiler."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy
import pytest
from conftest import CASES, ROOT, STAGE
from kernel_fixtures import KERNELS
from wheels import PIP, Environment, build_wheel, read, requirements, write_project

ON_CPU = {"CUWELD_DEVICE": "cpu"}
# The environment has no NVRTC, and nothing else leads to a toolkit.
CHECK_NO_COMPILER = """
import array, cuweld
try:
    cuweld.load_source("__global__ void k() {}")
except cuweld.Error as error:
    assert error.code.endswith("not-found"), error
else:
    raise SystemExit("a compiler was found")
"""


def run_without_compilers(box, wheel, code, env=None):
    elsewhere = Environment(box)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(elsewhere.packages)
    (elsewhere.packages / "cuweld").symlink_to(STAGE / "cuweld")
    for path in Path(numpy.__file__).parent.parent.glob("numpy*"):
        (elsewhere.packages / path.name).symlink_to(path)
    (box.root / "empty").mkdir()
    hidden = {"PATH": box.root / "empty", "CUWELD_SYSTEM_ROOT": box.root / "empty", "CUDA_PATH": None}
    hidden |= {"CUWELD_CACHE_DIR": box.root / "other-cache", "HOME": box.root / "empty", **(env or {})}
    ending = "\nassert 'nvrtc' not in open('/proc/self/maps').read()"
    return elsewhere.python(CHECK_NO_COMPILER + code + ending, env=hidden).stdout


def kernel_wheel(box, source, settings):
    shutil.copy(KERNELS / source, box.path)
    write_project(box, f'sources = ["{source}"]\n{settings}', project='dynamic = ["dependencies"]')
    return build_wheel(box, env=ON_CPU)


def test_one_wheel_serves_every_python(warm_box):
    wheel = kernel_wheel(
        warm_box, "kernels.cu", 'arch = ["7.5", "8.0+PTX"]\ninstances = ["fill<float32>", "fill< int >"]'
    )
    assert wheel.name == "pkg-1.0-py3-none-any.whl" and requirements(wheel) == ["cuweld>=0.1.0"]
    assert json.loads(read(wheel, "cuweld.json"))["archs"] == ["sm_75", "sm_80+PTX"]
    assert str(warm_box.path).encode() not in read(wheel, "demo.kernels")
    assert "bare kernels" in warm_box.cuweld("inspect", wheel, "--arch", "9.0").stdout
    assert "no kernel image for sm_70" in warm_box.cuweld("inspect", wheel, "--arch", "7.0", status=1).stdout

    stand_in = ROOT / "tests/stand_ins/running_driver.c"
    warm_box.run("cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", stand_in, "-o", "libcuda.so.1")
    code = """
from pkg.demo import add, fill
a, c = array.array("f", [1, 2]), array.array("f", [0, 0])
add[1, 2](a, a, c, 2)
print(c.tolist(), fill[float].name, fill["int32_t"].name, add.registers > 0, ".target sm_80" in add.ptx)
try:
    fill["double"]
except cuweld.Error as error:
    print(error)
"""
    printed = run_without_compilers(warm_box, wheel, code, {"LD_LIBRARY_PATH": warm_box.path})
    assert printed.startswith("[2.0, 4.0] fill<float> fill<int> True True\n")
    assert 'it has fill<float>, fill<int>\nhint: add "fill<double>" to' in printed


@pytest.mark.gpu
@pytest.mark.parametrize("settings", ["", 'cuda-flags = "-Xptxas -O2"'], ids=["nvrtc", "nvcc"])
def test_a_wheel_runs_on_a_gpu(warm_box, settings):
    wheel = kernel_wheel(
        warm_box, "kernels.cu", f'arch = ["7.5+PTX", "9.0"]\ninstances = ["fill<double>"]\n{settings}'
    )
    code = """
from pkg import demo
x = array.array("d", [0, 0])
demo.fill["float64"][1, 2](x, 1.5, 2)
print(x.tolist(), demo.add.registers > 0)
"""
    assert run_without_compilers(warm_box, wheel, code) == "[1.5, 1.5] True\n"


def test_host_functions_go_into_a_library(warm_box):
    warm_box.write("host.cu", "__global__ void k(int *x) { *x = 1; }\nint twice(int x) { return 2 * x; }")
    write_project(warm_box, 'sources = ["host.cu"]\narch = "8.0"', project='dynamic = ["dependencies"]')
    wheel = build_wheel(warm_box, env={"CUWELD_LOCAL_VERSION": "1"})
    cuda = "".join(json.loads(read(wheel, "cuweld.json"))["cuda"].split(".")[:2])
    assert (
        wheel.name.startswith(f"pkg-1.0+cu{cuda}-py3-none-manylinux_")
        and "machine's path" not in warm_box.log
    )
    assert f"Version: 1.0+cu{cuda}\n".encode() in read(wheel, f"pkg-1.0+cu{cuda}.dist-info/METADATA")
    code = "from pkg import demo\nprint(demo.twice(4), demo.k.name)"
    assert run_without_compilers(warm_box, wheel, code) == "8 k\n"


def test_the_project_that_init_writes(warm_box):
    warm_box.cuweld("init", "--kernels", "--name", "mine")
    report = warm_box.build(env=ON_CPU)
    assert (report["kind"], report["extensions"][0]["device"]) == ("kernels", "cpu")
    code = "import mine, numpy; print(mine.add(*numpy.ones((3, 2))).tolist())"
    assert warm_box.python(code, cwd=warm_box.path / "src").stdout == "[2.0, 2.0]\n"
    warm_box.build()
    assert sorted(path.name for path in warm_box.path.glob("src/mine/*kernels*")) == [
        "_kernels.kernels",
        "_kernels.py",
    ]
    warm_box.python("import cuweld.build_meta as backend; backend.build_sdist('dist')")
    shutil.unpack_archive(next(warm_box.path.glob("dist/*.tar.gz")), warm_box.path / "unpacked")
    assert build_wheel(warm_box, "unpacked/mine-0.1.0").name == "mine-0.1.0-py3-none-any.whl"
    assert "one of" in warm_box.cuweld("init", "other", "--kernels", "--torch", status=2).stderr


@pytest.mark.sanitized
def test_a_build_replaces_nothing_of_the_users(warm_box):
    warm_box.write("2-step.cu", "template <int n> __global__ void k(int *x) { *x = n; }")
    for name in ("_2_step.py", "_2_step.kernels", "_2_step.abi3.so", "_2_step/__init__.py"):
        own = warm_box.write(name, "mine")
        assert "error[module-name]" in warm_box.cuweld("build", "2-step.cu", status=1).stderr
        assert own.read_text() == "mine"
        own.unlink()
    for instance, expected in [
        ("k", "as in C++"),
        ("q<1>", "no kernel template q"),
        ("k<float>", "cannot take"),
    ]:
        assert expected in warm_box.cuweld("build", "2-step.cu", "--instance", instance, status=2).stderr
    for _ in range(2):
        assert (
            warm_box.cuweld("build", "2-step.cu", "--instance", "k<1>").stdout
            == f"{warm_box.path}/_2_step.py\n"
        )


def test_a_file_of_the_first_version_loads_and_a_damaged_one_does_not(cuweld, tmp_path):
    stored = CASES / "kernels/version_1.kernels"
    module = cuweld.load(stored)
    assert (repr(module.fill["float"]), module.total.__name__) == (
        "<kernel fill<float>(T *x, T value, int n)>",
        "total",
    )
    content = stored.read_bytes()
    for code, damaged in [
        ("binary-unreadable", b""),
        ("binary-unreadable", content[:-1]),
        ("binary-unreadable", content[:999] + b"\xff" + content[1000:]),
        ("unsupported", content[:16] + b"\2" + content[17:]),
    ]:
        (tmp_path / "a.kernels").write_bytes(damaged)
        with pytest.raises(cuweld.Error) as caught:
            cuweld.load(tmp_path / "a.kernels")
        assert caught.value.code == code


def test_an_editable_install_follows_an_edit(warm_box):
    warm_box.cuweld("init", "--kernels", "--name", "mine")
    warm_box.python("import cuweld.build_meta as b; b.build_editable('dist')", env=ON_CPU)
    warm_box.run(*PIP, "install", "--no-deps", "--target", "../site", *warm_box.path.glob("dist/*.whl"))
    source = warm_box.path / "csrc/add.cu"
    source.write_text(source.read_text().replace("a[i] + b[i]", "a[i] - b[i]"))
    code = "import site; site.addsitedir('site'); import mine, numpy; print(mine.add(*numpy.ones((3, 1))))"
    assert warm_box.python(code, cwd=warm_box.root).stdout == "[0.]\n"
