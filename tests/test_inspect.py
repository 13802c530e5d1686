"""`cuweld inspect` and the check after a link. Each failure is made to happen, explained, and then cured."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from machines import TORCH, follow, make_driver, needs_torch, quoted, real_toolkit
from packaging import tags
from samples import KERNEL, imported_value, module

pytestmark = pytest.mark.sanitized

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
DEMO = f"demo{SUFFIX}"


def inspect(box, *arguments, status=0, **options):
    return json.loads(box.cuweld("inspect", "--json", *arguments, status=status, **options).stdout)


def problem(box, *arguments, **options):
    """The first one, with all its words under "text"."""
    found = inspect(box, *arguments, status=1, **options)["problems"][0]
    return {**found, "text": "\n".join([found["message"], *found["causes"]])}


def stock_build(box, source, *flags, name="a.cpp", output=DEMO):
    box.write(name, source)
    include = f"-I{sysconfig.get_path('include')}"
    box.run("g++", "-shared", "-fPIC", include, name, "-o", output, *flags)


def import_error(box, **options):
    return box.python("import demo", status=1, **options).stderr


def make_wheel(box, tag, files=(), metadata="", name=None):
    path = box.path / (name or f"pkg-1-{tag}.whl")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("pkg-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
        wheel.writestr(
            "pkg-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: pkg\nVersion: 1\n{metadata}"
        )
        wheel.writestr("pkg-1.dist-info/RECORD", "")
        for entry, content in dict(files).items():
            wheel.writestr(entry, content)
    return path


def assert_agrees_with_readelf(box, path, described):
    text = box.run("readelf", "-dVW", path).stdout
    assert described["needed"] == re.findall(r"\(NEEDED\).*\[(.*)\]", text)
    assert described["run_path"] == next(iter(re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", text)), None)
    for key in "glibc", "glibcxx", "cxxabi":
        versions = re.findall(rf"Name: {key.upper()}_([\d.]+) +Flags: none +Version", text)
        assert described[key] == max(versions, key=lambda v: [*map(int, v.split("."))], default=None)


def test_describes_a_module_and_judges_it_for_each_gpu(warm_box):
    warm_box.write("a.cu", module("std::to_string(clock()).empty()", before="#include <string>\n" + KERNEL))
    built = warm_box.build("a.cu", "--arch=8.0,9.0a,8.9+PTX")
    report = inspect(warm_box, DEMO, "--arch=8.6,12.0")
    (binary,) = report["binaries"]
    assert (report["install"], report["import"], report["kernels"]) == (None, "yes", "yes")
    assert (binary["cubins"], binary["ptx"]) == ({"sm_80": 1, "sm_89": 1, "sm_90a": 1}, {"compute_89": 1})
    assert (binary["modules"], binary["cxx_abi"]) == (["demo"], "cxx11")
    assert built["cuda"].startswith(binary["cuda"]) and "sm_120" in report["notes"][0]
    assert_agrees_with_readelf(warm_box, DEMO, binary)
    assert "sm_80 (1), sm_89 (1), sm_90a (1)" in warm_box.cuweld("inspect", DEMO).stdout


def test_no_kernel_image(warm_box):
    warm_box.write("a.cu", module(before=KERNEL))
    warm_box.build("a.cu", "--arch=sm_90")
    found = problem(warm_box, DEMO, "--arch=sm_80")
    assert found["code"] == "no-kernel-image" and "for sm_80\nit has sm_90" in found["text"]
    follow(warm_box, found["hint"])
    warm_box.build("a.cu")
    inspect(warm_box, DEMO, "--arch=sm_80")


@needs_torch
def test_code_runs_where_torch_says_that_it_does(warm_box):
    rules = warm_box.python("""
        import torch.cuda
        table = torch.cuda.DEVICE_REQUIREMENT
        for code in table:
            print(code, *(gpu for gpu in table if gpu in table[code]))
    """).stdout.splitlines()
    runs_on = {int(line.split()[0]): set(line.split()[1:]) for line in rules}
    warm_box.write("a.cu", module(before=KERNEL))
    warm_box.build("a.cu", "--arch=sm_80")
    binary = bytearray((warm_box.path / DEMO).read_bytes())
    # No one toolkit compiles for them all, so the cubin is relabelled.
    place = re.search(b"\x50\xed\x55\xba\x01\x00\x10\x00.{8}\x02\x00.{26}\x50\x00", binary, re.S).end() - 2
    for code, gpus in runs_on.items():
        binary[place] = code
        warm_box.write(DEMO, bytes(binary))
        problems = inspect(warm_box, DEMO, "--arch", ",".join(map(str, runs_on)), status=1)["problems"]
        refused = {found["message"].rpartition("sm_")[2] for found in problems}
        assert set(map(str, runs_on)) - refused == gpus, code


def test_ptx_or_runtime_newer_than_the_driver(warm_box):
    warm_box.write("a.cu", module(before=KERNEL))
    warm_box.build("a.cu", "--arch=compute_80")
    major, minor = map(int, inspect(warm_box, DEMO, "--arch=90")["binaries"][0]["cuda"].split("."))
    make_driver(warm_box, (major - 1) * 1000 + 40, [90])
    found = problem(warm_box, DEMO)
    assert found["code"] == "driver-too-old" and f"knows CUDA {major - 1}.4" in found["text"]

    # The PTX is made to claim the next release, as if a newer toolkit had written it.
    binary = bytearray((warm_box.path / DEMO).read_bytes())
    binary[re.search(b"\x50\xed\x55\xba\x01\x00\x10\x00.{8}\x01\x00", binary, re.S).start() + 40] += 1
    warm_box.write(DEMO, bytes(binary))
    make_driver(warm_box, major * 1000 + minor * 10, [90])
    found = problem(warm_box, DEMO)
    assert found["code"] == "ptx-too-new"
    follow(warm_box, found["hint"])
    warm_box.build("a.cu")
    assert inspect(warm_box, DEMO)["kernels"] == "yes"


def test_a_build_that_left_its_cuda_sources_out(warm_box):
    stock_build(warm_box, module())
    assert inspect(warm_box, DEMO)["kernels"] is None
    found = problem(warm_box, DEMO, "--arch=8.0")
    assert "no device code" in found["text"] and found["hint"].startswith("if it has no .cu files")
    stock_build(warm_box, module('puts("Not compiled with GPU support")'))
    found = problem(warm_box, DEMO, "--arch=8.0")
    assert "left the CUDA sources out" in found["text"]
    assert quoted(found["hint"]) == ["cuweld install --arch 8.0"]


@needs_torch
def test_a_library_that_torch_loads_serves_only_those_that_link_it(warm_box):
    """Python loads torch's module locally, so its symbols are not there for the next one."""
    source = module("THPVariableClass", before='extern "C" long THPVariableClass;')
    flags = [f"-L{TORCH}/lib", "-Wl,--no-as-needed", "-lc10"]
    stock_build(warm_box, source, *flags)
    stock_build(warm_box, source, *flags, *quoted(problem(warm_box, DEMO)["hint"]))
    assert inspect(warm_box, DEMO)["import"] == "yes"


@pytest.mark.parametrize(
    ("declared", "defined", "name", "cause"),
    [
        ("namespace ops { long f(int); }", "", "ops::f(int)", "neither the binary nor"),
        (
            "namespace ops { long f(int); }",
            "namespace ops { long f(long) { return 7; } }",
            "",
            "ops::f(long)",
        ),
        ('extern "C" long f(int);', "long f(int) { return 7; }", "uses f,", "with C++ linkage"),
        ("template <class T> long f(T);", "template <class T> long f(T) { return 7; }", "f<int>", "template"),
    ],
)
def test_an_unresolved_symbol_fails_the_link_with_its_cause(warm_box, declared, defined, name, cause):
    warm_box.write("a.cpp", module("f(1)", before=f"{declared}\nnamespace ops {{}} using namespace ops;"))
    warm_box.write("b.cpp", defined)
    for _ in range(2):
        shown = warm_box.cuweld("build", "a.cpp", "b.cpp", status=1).stderr
        assert "error[undefined-symbol]" in shown and name in shown and cause in shown
    assert not (warm_box.path / DEMO).exists()

    warm_box.build("a.cpp", "b.cpp", "--ldflags=-Wl,-z,undefs")
    assert "undefined symbol" in import_error(warm_box)
    assert cause in problem(warm_box, DEMO)["text"]


def test_a_source_that_was_left_out(warm_box):
    warm_box.write("a.cpp", module("f(1)", before="long f(int);"))
    warm_box.write("b.cu", "long f(int) { return 7; }")
    assert "add the source file" in warm_box.build("a.cpp", status=1)["error"]["hint"]
    warm_box.build("a.cpp", "b.cu")
    assert imported_value(warm_box) == "7"


def test_the_other_cxx_abi(warm_box):
    declared = "#include <string>\nnamespace tensorflow { struct Op { static long Attr(std::string); }; }\n"
    library = declared + "long tensorflow::Op::Attr(std::string text) { return text.size(); }"
    stock_build(warm_box, library, "-D_GLIBCXX_USE_CXX11_ABI=0", name="f.cpp", output="libframework.so")
    source = module('tensorflow::Op::Attr("four")', before=declared)
    flags = ["-Wl,--no-as-needed", "-L.", "-lframework", "-Wl,-rpath,$ORIGIN"]
    stock_build(warm_box, source, *flags)
    assert "undefined symbol" in import_error(warm_box)
    found = problem(warm_box, DEMO)
    assert found["code"] == "abi-mismatch" and "libframework.so has it for the other" in found["text"]
    stock_build(warm_box, source, *flags, *quoted(found["hint"]))
    assert (
        imported_value(warm_box) == "4" and inspect(warm_box, DEMO)["binaries"][0]["cxx_abi"] == "pre-cxx11"
    )


@needs_torch
def test_torch_must_be_imported_first_and_be_the_same(warm_box):
    flags = [f"-L{TORCH}/lib", "-Wl,--no-as-needed", "-lc10"]
    source = module("c10::NAME() != nullptr", before="namespace c10 { void *NAME(); }")
    stock_build(warm_box, source, "-DNAME=GetCPUAllocator", *flags)
    assert "libc10.so: cannot open" in import_error(warm_box)
    assert "`import torch` must come first" in inspect(warm_box, DEMO)["notes"][0]
    warm_box.run(sys.executable, "-c", "import torch, demo")
    stock_build(warm_box, source, "-DNAME=OfAnEarlierRelease", *flags)
    found = problem(warm_box, DEMO)
    assert found["code"] == "abi-mismatch" and "c10::OfAnEarlierRelease()" in found["text"]
    assert "the installed torch 2." in found["text"]


def test_an_older_libstdcxx_comes_first(warm_box):
    waits = (
        "#include <condition_variable>\nvoid f(std::condition_variable &c, std::unique_lock<std::mutex> &l)"
    )
    # A stand-in for an old conda environment's.
    warm_box.write("old/versions", "GLIBCXX_3.4 {}; GLIBCXX_3.4.9 {}; CXXABI_1.3 {};")
    flags = ["-Wl,--version-script=old/versions", "-Wl,-soname=libstdc++.so.6", "-nostdlib"]
    stock_build(warm_box, "", *flags, name="old.cpp", output="old/libstdc++.so.6")
    stock_build(warm_box, module(before=waits + "{ c.wait(l); }"), "-Wl,-rpath,$ORIGIN/old")
    assert "version `GLIBCXX_3.4." in import_error(warm_box)
    found = problem(warm_box, DEMO)
    assert "old/libstdc++.so.6 is GLIBCXX_3.4.9" in found["text"] and "libstdcxx-ng" in found["hint"]
    shutil.copy(warm_box.run("g++", "-print-file-name=libstdc++.so.6").stdout.strip(), warm_box.path / "old")
    assert inspect(warm_box, DEMO)["ok"] and imported_value(warm_box) == "42"


def test_a_wheel_that_hides_its_glibc_floor(warm_box):
    stock_build(warm_box, module("getentropy(&self, 1)", before="#include <unistd.h>"))
    wheel = make_wheel(warm_box, "py3-none-any", {DEMO: (warm_box.path / DEMO).read_bytes()})
    assert inspect(warm_box, wheel, "--glibc=2.28")["import"] == "yes"
    found = problem(warm_box, wheel, "--glibc=2.17")
    assert (found["stage"], found["message"]) == (
        "import",
        f"{DEMO} needs glibc 2.25, and the system has 2.17",
    )


def test_a_cuda_runtime_that_is_not_there(warm_box):
    # Under a number that no installed release has.
    (warm_box.path / "elsewhere").mkdir()
    runtime = warm_box.path / "elsewhere/libcudart.so.99"
    stock_build(warm_box, "int cudaStub;", "-Wl,-soname=libcudart.so.99", output=runtime)
    stock_build(warm_box, module("cudaStub", before="extern int cudaStub;"), runtime)
    assert "libcudart.so.99: cannot open" in import_error(warm_box)
    found = problem(warm_box, DEMO)
    assert found["code"] == "runtime-library-missing" and "nvidia-cuda-runtime>=99,<100" in found["hint"]

    files = {DEMO: (warm_box.path / DEMO).read_bytes()}
    declared = make_wheel(warm_box, "py3-none-any", files, "Requires-Dist: nvidia_cuda_runtime\n")
    assert inspect(warm_box, declared)["import"] == "unknown"
    warm_box.write("site/nvidia/cu99/lib/libcudart.so.99", runtime.read_bytes())
    follow(warm_box, problem(warm_box, DEMO, env={"PYTHONPATH": warm_box.path / "site"})["hint"])
    assert inspect(warm_box, DEMO)["ok"] and warm_box.python("import demo")


@pytest.mark.parametrize(
    ("name", "expected"),
    [("demo.cpython-36m-x86_64-linux-gnu.so", "is for cpython-36m"), ("other.so", "defines the module demo")],
)
def test_a_file_that_python_would_not_import(warm_box, name, expected):
    stock_build(warm_box, module(), output=name)
    assert expected in problem(warm_box, name)["text"]


def test_the_failing_tag_is_named_and_packaging_agrees(warm_box):
    best = next(tag for tag in tags.sys_tags() if "manylinux" in tag.platform)
    minor, cpu = sys.version_info.minor, best.platform.split("_", 3)[3]
    pythons = ["cp36-cp36m", "py3-none", "py2.py3-none", "py2-none", "cp38-abi3", f"cp3{minor + 1}-abi3"]
    pythons += [f"cp3{minor}-{abi}" for abi in (best.abi, f"{best.abi}d", "none")] + ["pp310-pypy310_pp73"]
    platforms = ["win_amd64", "manylinux2014_s390x", f"linux_{cpu}", f"musllinux_1_2_{cpu}"]
    platforms += [f"manylinux_2_99_{cpu}", f"manylinux2014_{cpu}.manylinux_2_99_{cpu}"]
    candidates = [f"{python}-{best.platform}" for python in pythons] + [f"py3-none-{x}" for x in platforms]
    for tag in candidates:
        fits = not tags.parse_tag(tag).isdisjoint(tags.sys_tags())
        report = inspect(warm_box, make_wheel(warm_box, tag), status=int(not fits))
        assert fits or ("platform tag" in report["problems"][0]["message"]) == tag.startswith("py3-none"), tag
    assert "Python tag is cp36" in problem(warm_box, make_wheel(warm_box, "cp36-cp36m-any"))["text"]
    assert (
        "Python <3"
        in problem(warm_box, make_wheel(warm_box, "py3-none-any", (), "Requires-Python: <3"))["text"]
    )
    assert "file name" in problem(warm_box, make_wheel(warm_box, "py3-none-any", name="pkg (1).whl"))["text"]


def test_a_windows_binary_agrees_with_objdump(warm_box):
    # Importing pip would break a later import of setuptools in this process.
    launcher = Path(importlib.util.find_spec("pip").origin).parent / "_vendor/distlib/t64.exe"
    if not launcher.exists():
        pytest.skip("this pip has no Windows launcher")
    report = inspect(warm_box, launcher, status=1)
    assert report["binaries"][0]["needed"] == re.findall(
        "DLL Name: (.*)", warm_box.run("objdump", "-p", launcher).stdout
    )
    assert "for Windows on x86_64" in report["problems"][0]["message"]


def test_files_that_cannot_be_read(warm_box):
    whole = sorted(real_toolkit()[2].glob("libcudart.so.*"))[0].read_bytes()
    for content, name, cause in [
        (b"", "a.so", "is empty"),
        (b"INPUT(libb.so)", "a.so", "not an ELF or PE binary"),
        (whole[: len(whole) // 2], "a.so", "truncated or damaged"),
        (b"MZ" + bytes(100), "a.pyd", "truncated or damaged"),
        (b"<html>", "a-1-py3-none-any.whl", "not a zip file"),
    ]:
        assert cause in inspect(warm_box, warm_box.write(name, content), status=1)["error"]["message"]
    for files, cause in ({"a.so": whole[:999]}, "a.so is truncated"), ({"../a.so": whole}, "points outside"):
        assert (
            cause
            in inspect(warm_box, make_wheel(warm_box, "py3-none-any", files), status=1)["error"]["message"]
        )
    assert "does not exist" in warm_box.cuweld("inspect", "absent.whl", status=1).stderr
    warm_box.cuweld("inspect", status=2)


@settings(
    max_examples=20, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(changes=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=8))
def test_a_damaged_wheel_is_read_or_refused(warm_box, changes):
    wheel = make_wheel(warm_box, "py3-none-any", {"a.so": b"text" * 50})
    content = bytearray(wheel.read_bytes())
    for at, value in changes:
        content[at % len(content)] = value
    wheel.write_bytes(content)
    report = inspect(warm_box, wheel, status=None)
    assert report.get("ok") or report["error"]["code"] == "binary-unreadable"


def download(box, requirement, *options):
    folder = box.root / requirement
    box.run(
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--only-binary=:all:",
        "-d",
        folder,
        *options,
        requirement,
    )
    (wheel,) = folder.iterdir()
    zipfile.ZipFile(wheel).extractall(folder)
    return wheel


def listed_by_cuobjdump(cuobjdump, path):
    text = subprocess.run([cuobjdump, path], capture_output=True, text=True).stdout
    return [
        Counter(prefix + arch for arch in re.findall(rf"Fatbin {kind} code:\n=+\narch = sm_(\w+)", text))
        for kind, prefix in (("elf", "sm_"), ("ptx", "compute_"))
    ]


@pytest.mark.slow
@needs_torch
def test_real_binaries_agree_with_readelf_objdump_and_cuobjdump(warm_box):
    cuobjdump = next(download(warm_box, "nvidia-cuda-cuobjdump").parent.rglob("bin/cuobjdump"))
    cuobjdump.chmod(0o755)
    libraries = [*TORCH.glob("lib/*.so"), *TORCH.parent.glob("nvidia/*/lib/*.so.*")]
    windows = download(warm_box, "nvidia-nvjpeg", "--platform=win_amd64")
    described = [(path, inspect(warm_box, path, status=None)["binaries"][0]) for path in libraries]
    described += [(windows.parent / x["name"], x) for x in inspect(warm_box, windows, status=1)["binaries"]]
    for path, binary in described:
        if binary["format"] == "elf":
            assert_agrees_with_readelf(warm_box, path, binary)
            assert [binary["cubins"], binary["ptx"]] == listed_by_cuobjdump(cuobjdump, path), path
        else:
            assert binary["needed"] == re.findall(
                "DLL Name: (.*)", warm_box.run("objdump", "-p", path).stdout
            )
            assert binary["cubins"]  # Linux's cuobjdump cannot read it


@pytest.mark.slow
def test_a_windows_module_names_the_cuda_dlls_that_it_needs(warm_box):
    wheel = download(warm_box, "cupy-cuda13x", "--platform=win_amd64", "--python-version=3.12")
    report = inspect(warm_box, wheel, status=1)
    assert any(binary["modules"] for binary in report["binaries"])
    assert any("curand64_10.dll" in note and "add_dll_directory" in note for note in report["notes"])
