"""`cuweld run --record` and CUWELD_PREBUILT: what is served where nothing can be built, and what is not."""

import functools
import importlib.util
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest
from conftest import CUWELD, ROOT, STAGE, Sandbox
from machines import TORCH, make_driver, needs_torch, real_toolkit
from samples import KERNEL, module, torch_op

IS_ROOT = os.geteuid() == 0
UNSHARE = ["unshare", "--mount", *([] if IS_ROOT else ["--map-root-user"])]
PACKAGES = Path(sysconfig.get_path("purelib"))

# Prints what each of its arguments evaluates to, or the error.
APP = """
import os, sys, cuweld
here = os.path.dirname(os.path.abspath(__file__))
def demo(**more):
    options = dict(include_dirs=[here + "/first"], cflags=["-I" + here + "/include"], defines={"BASE": 40})
    return cuweld.load(here + "/src/demo.c", **{**options, **more}).value()
def kernels(**more):
    return cuweld.load(here + "/src/k.cu", **{"include_dirs": [here + "/include"], **more})
for expression in sys.argv[1:]:
    try:
        print(repr(eval(expression)))
    except cuweld.Error as error:
        print(repr(f"{error}"))
"""
KERNELS = """
#include <sizes.h>
__constant__ int offset;
__global__ void one(int *x) { *x = EXTRA; }
template <class T> __global__ void fill(T *x) { *x = T(EXTRA + offset); }
"""


@functools.cache
def tools_and_headers():
    programs = ("nvcc", "gcc", "g++", "cc", "c++", "clang", "clang++", "as", "ld", "ninja")
    toolkit_bin, *toolkit = real_toolkit()
    return [
        *(Path(path).resolve() for path in map(shutil.which, programs) if path),
        *([] if toolkit_bin == Path("/usr/bin") else [toolkit_bin, *toolkit]),
        *("/usr/include", "/usr/lib/gcc", sysconfig.get_path("include")),
        *PACKAGES.glob("*/include"),
        *PACKAGES.glob("nvidia/*/include"),
        *PACKAGES.glob("nvidia/*/lib/libnvrtc*builtins*"),
    ]


class Service(Sandbox):
    """An application, which is recorded with every tool at hand and then runs with none."""

    def __init__(self, root, cache):
        super().__init__(root)
        self.env["CUWELD_CACHE_DIR"] = str(cache)
        self.recording = self.path / "prebuilt"
        self.write("app.py", APP)
        self.write("src/demo.c", module("BASE + EXTRA + NEAR", before='#include "near.h"'))
        self.write("src/near.h", "#include <sizes.h>\n#define NEAR 0\n")
        self.write("src/k.cu", KERNELS)
        self.write("include/sizes.h", "#define EXTRA 2\n")
        (self.path / "first").mkdir()

    def record(self, *expressions, **options):
        command = ["run", "--record", "prebuilt", "--", sys.executable, "app.py", *expressions]
        return results(self.cuweld(*command, umask=0o022, **options))

    def in_production(self, *command, env=None, hide=(), **options):
        """With no tool, header, home or temporary folder; and as another user, if the tests run as root."""
        if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
            pytest.skip("needs a mount namespace")
        nvrtc = [] if "torch" in str(command) else PACKAGES.glob("nvidia/*/lib/libnvrtc.so*")
        settings = {
            "hide": [str(path) for path in (*tools_and_headers(), *nvrtc, *hide)],
            "reach": [str(path) for path in (sys.base_prefix, sys.prefix, ROOT, STAGE, *self.root.iterdir())],
            "as_nobody": IS_ROOT,
        }
        env = {
            **dict.fromkeys(
                ["HOME", "CUWELD_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "LIBRARY_PATH", "CUDA_HOME"]
            ),
            **{"XDG_CACHE_HOME": "/proc/none", "TMPDIR": "/proc/none", "CUWELD_PREBUILT": self.recording},
            **(env or {}),
        }
        launcher = [*UNSHARE, sys.executable, "-I", ROOT / "tests/production.py", json.dumps(settings)]
        return self.run(*launcher, *command, env=env, **options)

    def serve(self, *expressions, **options):
        return results(self.in_production(sys.executable, "app.py", *expressions, **options))

    def with_tools(self, *expressions):
        return self.run(sys.executable, "app.py", *expressions, env={"CUWELD_PREBUILT": self.recording})

    def move(self):
        """As an image's layers do: to another path, with other times."""
        moved = self.root / "moved app"
        shutil.copytree(self.path, moved, copy_function=shutil.copy)
        shutil.rmtree(self.path)
        self.path, self.recording = moved, moved / "prebuilt"

    def stored(self, section):
        return sorted(path for path in self.recording.glob(f"*/{section}/*/*"))


def results(done):
    return [eval(line) for line in done.stdout.splitlines()]


@pytest.fixture(autouse=True, scope="module")
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def app(tmp_path, tmp_path_factory):
    return Service(tmp_path, tmp_path_factory.getbasetemp() / "shared-cache")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("m"), tmp_path_factory.getbasetemp() / "shared-cache")
    service.write("prebuilt/notes.txt", "the user's own")
    assert service.record("demo()") == [42]
    return service


@pytest.fixture
def copy(app, original):
    """The application at another path, with the recording of demo()."""
    shutil.copytree(original.recording, app.recording, copy_function=shutil.copy)
    return app


def test_a_module_loads_as_another_user_with_no_tools(copy):
    before = {path: path.stat().st_mtime_ns for path in copy.path.rglob("*")}
    value, user, unrecorded = copy.serve("demo()", "os.getuid()", "demo(name='other')")
    assert value == 42 and user == (65534 if IS_ROOT else 0)
    assert "error[not-recorded]" in unrecorded and "has no other" in unrecorded
    assert before == {path: path.stat().st_mtime_ns for path in copy.path.rglob("*")}
    assert (copy.recording / "notes.txt").read_text() == "the user's own"


@pytest.mark.parametrize(
    ("name", "text", "difference"),
    [
        ("src/demo.c", module("7"), "has changed"),
        ("src/near.h", "#include <sizes.h>\n#define NEAR 1\n", "has changed"),
        ("include/sizes.h", "#define EXTRA 3\n", "has changed"),
        ("include/sizes.h", None, "is missing"),
        ("first/sizes.h", "#define EXTRA 3\n", "is new"),
        ("first/stdlib.h", "#include_next <stdlib.h>\n", "is new"),  # only Python.h includes it
    ],
    ids=lambda value: str(value)[:15],
)
def test_a_changed_file_is_not_served(copy, name, text, difference):
    copy.write(name, text) if text else (copy.path / name).unlink()
    (message,) = copy.serve("demo()")
    assert "error[not-recorded]" in message and f"{copy.path / name} {difference}" in message
    assert "it cannot be built here" in message


def test_other_options_are_not_served(copy):
    defines, debug, flags = copy.serve("demo(defines={'BASE': 41})", "demo(debug=True)", "demo(ldflags='-s')")
    assert "defines: the recording has `BASE=40`, and this load `BASE=41`" in defines
    assert "debug: the recording has none" in debug and "ldflags: the recording has none" in flags
    assert "CUWELD_CONFIG" in copy.serve("demo()", env={"CUWELD_CONFIG": "debug"})[0]
    copy.write("more/limits.h", "")
    assert "more/limits.h is new" in copy.serve("demo()", env={"CPATH": copy.path / "more"})[0]
    copy.write("cuweld.conf", "version = 1\ncpu_flags = -mavx2\n")
    assert "cpu_flags in cuweld.conf" in copy.serve("demo()")[0]


def test_a_module_is_not_served_to_another_python(copy):
    installed = [*Path(sys.base_prefix).parent.glob("*/bin/python3.1?"), *Path("/usr/bin").glob("python3.1?")]
    other = next((path for path in installed if path.name != f"python3.{sys.version_info.minor}"), None)
    if not other:
        pytest.skip("needs a second Python")
    done = copy.run(other, "app.py", "demo()", env={"CUWELD_PREBUILT": copy.recording})
    assert (
        f"Python: the recording has `{sysconfig.get_config_var('EXT_SUFFIX')}`" in done.stdout + done.stderr
    )


def test_what_leaves_the_binary_alone_does_not_count(copy):
    copy.write("include/unused.h", "#error\n")
    copy.write("cuweld.conf", "version = 1\ncuda = /opt/gone\n")
    env = {"CUWELD_LAZY": "1", "CXX": "g++-99", "LIBRARY_PATH": "/opt/gone", "CUWELD_CACHE_DIR": "/proc/none"}
    assert copy.serve("demo()", env=env) == [42]


def test_a_change_is_built_where_it_can_be_and_a_second_recording_adds_to_the_first(copy):
    copy.write("include/sizes.h", "#define EXTRA 3\n")
    done = copy.with_tools("demo()")
    assert results(done) == [43] and "sizes.h has changed" in done.stderr
    assert copy.record("demo()") == [43]  # from the cache
    assert copy.serve("demo()") == [43]
    copy.write("include/sizes.h", "#define EXTRA 2\n")
    assert copy.serve("demo()") == [42]


@pytest.mark.parametrize("section", ["loads", "binaries"])
def test_a_damaged_entry_is_not_loaded(copy, section):
    (path,) = copy.stored(section)
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    (message,) = copy.serve("demo()")
    assert "error[recording-unusable]" in message and f"{path} is damaged" in message


def test_a_folder_that_others_can_write_to_is_refused(copy):
    for path in copy.recording, copy.stored("loads")[0], copy.stored("binaries")[0].parent:
        path.chmod(0o777)
        assert "error[cache-untrusted]" in copy.serve("demo()")[0]
        path.chmod(0o755)
    copy.recording.chmod(0o777)
    assert copy.serve("demo()", env={"CUWELD_CACHE_SHARED": "1"}) == [42]


def test_a_folder_without_a_readable_recording_is_named(copy):
    assert "No such file" in copy.serve("demo()", env={"CUWELD_PREBUILT": "typo"})[0]
    if IS_ROOT:
        (copy.recording / "cuweld-recording-1").chmod(0o700)
        assert "Permission denied" in copy.serve("demo()")[0]
    (copy.recording / "cuweld-recording-1").rename(copy.recording / "cuweld-recording-2")
    assert "format of a later cuweld" in copy.serve("demo()")[0]


def test_recording_fails_early_where_it_cannot_write(box):
    shown = box.cuweld("run", "--record", "/proc/none", "--", "touch", "ran", status=1).stderr
    assert "cannot record into /proc/none" in shown and not (box.path / "ran").exists()


def test_a_module_whose_files_cannot_be_known_fails_the_recording(app):
    app.write("data.txt", "x")
    app.write(
        "a.c", module(before=f'asm(".pushsection .rodata; .incbin \\"{app.path}/data.txt\\"; .popsection");')
    )
    done = app.cuweld(
        "run", "--record", "prebuilt", "python", "app.py", "cuweld.load('a.c').value()", status=1
    )
    assert results(done) == [42] and "a.c has the assembler read a file" in done.stderr
    assert not app.stored("loads")


def test_bare_kernels_and_their_instances_are_matched_by_the_gpu(app):
    load = "kernels().fill['float'].name", "cuweld.load_source('__global__ void k() {}').k.name"
    assert app.record(*load, env={"CUDAARCHS": "80-real"}) == ["fill<float>", "k"]
    app.move()
    make_driver(app, 13000, [86])
    *names, code, other = app.serve(*load, "'.entry' in kernels().one.ptx", "kernels().fill['double']")
    assert names == ["fill<float>", "k"] and code is True
    assert "error[not-recorded]" in other and "fill<double>" in other
    assert "the architectures" in app.serve("kernels()", env={"CUDAARCHS": "80;90"})[0]
    make_driver(app, 13000, [86, 90])
    assert "the GPU is sm_90, and the recording has code for sm_80" in app.serve("kernels()")[0]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it was recorded on x86_64")
def test_the_first_format_is_still_read(app):
    app.copy_case("recording_1")
    load = "cuweld.load('k.cu', arch='75+PTX', cuda_flags=['-I' + here + '/include', '-DN=1']).one.name"
    # A checkout's permissions follow its user's umask.
    assert app.serve(load, env={"CUDA_VISIBLE_DEVICES": "", "CUWELD_CACHE_SHARED": "1"}) == ["one"]


@pytest.mark.slow
def test_processes_record_at_once(app):
    loads = [f"demo(defines={{'BASE': {base}}})" for base in range(3)]
    script = "".join(f'python app.py "{load}" & ' for load in loads * 2) + "wait"
    app.cuweld("run", "--record", "prebuilt", "--", "sh", "-c", script)
    assert app.serve(*loads) == [2, 3, 4] and len(app.stored("loads")) == 3


@pytest.mark.slow
def test_a_served_load_goes_into_a_new_recording(copy):
    copy.recording.rename(copy.path / "old")
    assert copy.record("demo()", env={"CUWELD_PREBUILT": "old"}) == [42]
    shutil.rmtree(copy.path / "old")
    assert copy.serve("demo()") == [42]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".c", ".cu"])
def test_headers_behind_macros_count(app, suffix):
    includes = """
        #define TEXT(x) #x
        #define NAMED(x) TEXT(x.h)
        #include NAMED(HEADER)
        #define MAYBE "maybe.h"
        #if __has_include(MAYBE)
        #endif
    """
    includes = textwrap.dedent(includes)
    app.write(f"src/m{suffix}", includes + (module("EXTRA") if suffix == ".c" else KERNEL))
    load = (
        f"cuweld.load('src/m{suffix}', include_dirs=['first', 'include'], defines=['HEADER=sizes']).__name__"
    )
    served = app.record(load)
    app.move()
    assert app.serve(load) == served and "error" not in served[0]
    for name in "src/sizes.h", "first/sizes.h", "src/maybe.h":
        path = app.write(name, "#define EXTRA 3\n")
        assert f"{name} is new" in app.serve(load)[0]
        path.unlink()
    app.write("include/sizes.h", "#define EXTRA 3\n")
    assert "include/sizes.h has changed" in app.serve(load)[0]


@pytest.mark.slow
def test_a_library_of_headers_outside_the_project_may_stay_behind(app):
    app.write("src/m.c", module("OUTER + OTHER", before="#include <outer.h>\n#include <other.h>"))
    load = f"cuweld.load('src/m.c', include_dirs=['{app.root}/outer']).value()"
    app.write("../other/other.h", "#define OTHER 10\n")
    env = {"CPATH": f"{real_toolkit()[1]}:{app.root}/other"}
    for value in 1, 2, 1:
        app.write("../outer/outer.h", f"#define OUTER {value}\n")
        assert app.record(load, env=env) == [10 + value]
    app.write("../other/other.h", "#define OTHER 20\n")
    assert "other.h has changed" in app.serve(load, env=env)[0]
    shutil.rmtree(app.root / "other")
    app.write("../outer/outer.h", "#define OUTER 3\n")
    assert "outer.h has changed" in app.serve(load)[0]
    shutil.rmtree(app.root / "outer")
    assert app.serve(load) == [11]  # the last that was recorded
    assert "error[not-recorded]" in app.serve(load.replace("/outer", "/outer-2"))[0]


@pytest.mark.slow
def test_an_installed_package_moves_with_its_environment(app):
    (packages := app.path / "env/site-packages").mkdir(parents=True)
    for name in "src", "include", "app.py":
        (app.path / name).rename(packages / name)
    app.write("app.py", "import runpy, os; runpy.run_path(os.path.abspath('env/site-packages/app.py'))")
    assert app.record("demo()") == [42]
    app.move()
    assert app.serve("demo()") == [42]
    app.write("env/site-packages/include/sizes.h", "#define EXTRA 3\n")
    assert "sizes.h has changed" in app.serve("demo()")[0]


@pytest.mark.slow
def test_linked_files_count_and_move(app):
    def make_libraries(value):
        app.write("lib/a.c", f"int a(void) {{ return {value}; }}")
        app.write("lib/b.c", "int b(void) { return 10; }")
        commands = "cc -c -fPIC a.c && ar rc liba.a a.o && cc -shared -Wl,-soname,libb.so b.c -o libb.so"
        app.run("sh", "-c", commands, cwd=app.path / "lib")

    make_libraries(1)
    app.write("forced.h", "#define FORCED 100\n")
    app.write("src/m.c", module("a() + b() + FORCED", before="int a(void), b(void);"))
    options = "cflags='-include forced.h', libraries=['a', 'b'], library_dirs=[here + '/lib']"
    load = f"cuweld.load('src/m.c', {options}).value()"
    assert app.record(load) == [111]
    app.move()
    assert app.serve(load) == [111]
    make_libraries(2)
    app.write("forced.h", "#define FORCED 200\n")
    (message,) = app.serve(load)
    assert "liba.a has changed" in message and "forced.h has changed" in message


@pytest.mark.slow
def test_the_cuda_runtime_comes_from_its_wheel_when_the_toolkit_is_gone(app):
    if not list(PACKAGES.glob("nvidia/*/lib/libcudart.so.*")):
        pytest.skip("needs NVIDIA's wheel of the runtime")
    app.write("m.cu", module("cudaRuntimeGetVersion(&version)", before=f"int version;\n{KERNEL}"))
    load = "cuweld.load('m.cu', cuda_flags='--cudart=shared -arch=sm_80').value()"
    assert app.record(load) == [0]
    assert app.serve(load, env={"LD_LIBRARY_PATH": None, "CUDA_VISIBLE_DEVICES": ""}) == [0]
    assert "-DX" in app.serve(load, env={"NVCC_APPEND_FLAGS": "-DX"})[0]
    make_driver(app, 13000, [75])
    assert "the GPU is sm_75" in app.serve(load)[0]


LAUNCHER = """
__global__ void fill(int *out) { *out = 7; }
static int launch() {
    int *x = nullptr, value = 0;
    if (cudaMalloc(&x, sizeof *x)) return -1;
    fill<<<1, 1>>>(x);
    cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("result", [-1, pytest.param(7, marks=pytest.mark.gpu)], ids=["no-gpu", "gpu"])
def test_a_module_that_launches_a_kernel(app, lazy, result):
    app.write("m.cu", module("launch()", before=LAUNCHER))
    if result < 0:
        app.env["CUDA_VISIBLE_DEVICES"] = ""
    load = "cuweld.load('m.cu').value()"
    assert app.record(load, env={"CUWELD_LAZY": int(lazy)}) == [result]
    app.move()
    assert app.serve(load) == [result]


FILL = (
    "(m := kernels({})).offset.set(5) "
    "or m.fill[{!r}][1, 1](x := __import__('numpy').zeros(1, {!r})) or x.item()"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "device='cpu'",
        *(pytest.param(f"compiler={name!r}", marks=pytest.mark.gpu) for name in ("nvrtc", "nvcc")),
    ],
)
def test_served_kernels_run_and_share_variables_with_later_instances(app, options):
    recorded, other = FILL.format(options, "float", "f"), FILL.format(options, "int", "i")
    assert app.record(recorded) == [7]
    app.move()
    assert app.serve(recorded) == [7]
    done = app.with_tools(recorded, other)
    assert results(done) == [7, 7] and "built" in done.stderr
    edit = "open('include/sizes.h', 'a').write(' ')"
    late = results(app.with_tools(f"(m := kernels({options})).one.name", edit, "m.fill['float']"))[2]
    assert "error[source-changed]" in late


@pytest.mark.slow
def test_kernels_for_the_cpu_do_not_serve_a_gpu(app):
    app.record("kernels().one.name", env={"CUWELD_DEVICE": "cpu"})
    assert app.serve("kernels().one.name", env={"CUWELD_DEVICE": "cpu"}) == ["one"]
    assert "the device: the recording has `cpu`" in app.serve("kernels()")[0]


@pytest.mark.slow
def test_notebook_cells(app):
    pytest.importorskip("IPython")
    cells = """
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        shell.run_line_magic("load_ext", "cuweld")
        shell.run_cell_magic("cuda", "", '#include <cstdio>\\nint main() { puts("ran"); }')
        shell.run_cell_magic("cuda", "", "int twice(int x) { return 2 * x; }")
        print(shell.user_ns["twice"](21))
    """
    app.write("cells.py", cells)
    assert app.cuweld("run", "--record", "prebuilt", "python", "cells.py").stdout == "ran\n42\n"
    (scratch := app.root / "scratch").mkdir()
    scratch.chmod(0o777)
    assert app.in_production(sys.executable, "cells.py", env={"TMPDIR": scratch}).stdout == "ran\n42\n"


INLINE = """
import sys, torch
from {} import load, load_inline
cuda = '''
__global__ void add_one(float *x) {{ x[threadIdx.x] += 1; }}
void run(torch::Tensor x) {{ if (x.is_cuda()) add_one<<<1, x.numel()>>>(x.data_ptr<float>()); else x += 1; }}
''' + " ".join(sys.argv[1:])
x = torch.ones(2, device="cuda" if torch.cuda.is_available() else "cpu")
load_inline("inline", "void run(torch::Tensor x);", cuda, functions=["run"]).run(x)
load("ops", ["ops.cpp"], is_python_module=False)
print(x.tolist(), torch.ops.sample.value())
"""


@needs_torch
@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_torch_extensions(app, device):
    app.write("ops.cpp", torch_op(7))
    app.write("stock_torch.py", INLINE.format("torch.utils.cpp_extension"))
    app.write("our_torch.py", INLINE.format("cuweld.torch"))
    if device == "cpu":
        app.env["CUDA_VISIBLE_DEVICES"] = ""
    archs = {"TORCH_CUDA_ARCH_LIST": "9.0" if device == "cpu" else None}
    done = app.cuweld("run", "--record", "prebuilt", "python", "stock_torch.py", env=archs)
    assert done.stdout == "[2.0, 2.0] 7\n"
    app.move()
    served = app.in_production(CUWELD, "run", sys.executable, "stock_torch.py")
    assert served.stdout == done.stdout and "nothing" not in served.stderr
    assert app.in_production(sys.executable, "our_torch.py").stdout == done.stdout
    assert (
        "the text of cuda.cu has changed"
        in app.in_production(sys.executable, "our_torch.py", "//", status=1).stderr
    )

    # Another torch, as far as its files say.
    other = app.root / "packages/torch"
    other.mkdir(parents=True)
    for entry in TORCH.iterdir():
        (other / entry.name).symlink_to(entry)
    (other / "version.py").unlink()
    (other / "version.py").write_text(
        (TORCH / "version.py").read_text().replace("git_version = '", "git_version = '0")
    )
    env = {"PYTHONPATH": f"{STAGE}:{other.parent}"}
    assert (
        "torch: the recording has"
        in app.in_production(sys.executable, "our_torch.py", env=env, status=1).stderr
    )


@needs_torch
@pytest.mark.slow
def test_a_changed_torch_builder_fails_the_recording(app):
    app.write("demo.cpp", module())
    code = """
        from torch.utils import cpp_extension as builder
        builder._get_num_workers = lambda verbose: 1
        print(builder.load("demo", ["demo.cpp"]).value())
    """
    done = app.cuweld("run", "--record", "prebuilt", "python", "-c", textwrap.dedent(code), status=1)
    assert done.stdout == "42\n" and "demo cannot be recorded" in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="needs TensorFlow")
def test_a_tensorflow_op(app):
    app.write(
        "op.cc", '#include "tensorflow/core/framework/op.h"\nREGISTER_OP("Recorded").Output("y: int32");\n'
    )
    load = "cuweld.tensorflow.load_op('op.cc').recorded.__name__"
    assert app.record(load) == ["recorded"]
    app.move()
    assert app.serve(load) == ["recorded"]


@pytest.mark.slow
@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_a_header_in_usr_local_counts_where_it_is_present(app):
    (local := app.root / "local").mkdir()
    app.write("m.c", module("LOCAL", before="#include <local.h>"))

    def with_header(value, *command):
        (local / "local.h").write_text(f"#define LOCAL {value}\n")
        script = 'mount -t overlay -o "lowerdir=$0:/usr/local/include" none /usr/local/include && exec "$@"'
        load = [sys.executable, "app.py", "cuweld.load('m.c').value()"]
        return app.run(*UNSHARE, "sh", "-c", script, local, *command, *load)

    assert results(with_header(1, CUWELD, "run", "--record", "prebuilt")) == [1]
    assert app.serve("cuweld.load('m.c').value()") == [1]
    done = with_header(2, "env", "CUWELD_PREBUILT=prebuilt")
    assert results(done) == [2] and "local.h has changed" in done.stderr
