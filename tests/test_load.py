"""cuweld.load and cuweld.load_source."""

import os
import signal
import subprocess
import sys

import pytest
from samples import KERNEL, module, text_module

PYBIND11_CLASS = """
#include <pybind11/pybind11.h>
struct Box { int get() { return VALUE; } };
inline int &counter() { static int count = VALUE; return count; }
PYBIND11_MODULE(boxes, m) {
    m.def("value", [] { return counter(); });
#if WITH_CLASS
    pybind11::class_<Box>(m, "Box").def(pybind11::init<>()).def("get", &Box::get);
#endif
}
"""

NANOBIND_CLASS = """
#include <nanobind/nanobind.h>
struct Box { int get() { return VALUE; } };
NB_MODULE(boxes, m) { nanobind::class_<Box>(m, "Box").def(nanobind::init<>()).def("get", &Box::get); }
"""


def test_import_and_warm_load_bring_in_nothing_else(warm_box):
    warm_box.write("a.c", module())
    code = """
import os, sys
before = set(sys.modules)
import cuweld, cuweld.torch
assert cuweld.load("a.c").value() == 42
print(*sorted(set(sys.modules) - before))
"""
    warm_box.run(sys.executable, "-S", "-c", code)
    done = warm_box.run(sys.executable, "-S", "-c", code)
    assert done.stdout.split() == ["cuweld", "cuweld._core", "cuweld._loading", "cuweld.torch", "demo"]
    assert done.stderr == ""


def test_building_leaves_cuda_uninitialised_and_the_process_able_to_fork(box):
    box.write("a.cu", module(before=KERNEL))
    box.python("""
        import os, cuweld
        module = cuweld.load("a.cu")
        assert "libcuda.so" not in open("/proc/self/maps").read()
        assert len(os.listdir("/proc/self/task")) == 1
        if os.fork() == 0:
            os._exit(cuweld.load("a.cu").value())
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 42
    """)


def test_load_source_takes_a_string_or_several_files(warm_box):
    files = {
        "main.c": module("FROM_HEADER", before='#include "sub/value.h"'),
        "sub/value.h": "#define FROM_HEADER 9",
    }
    warm_box.python(f"""
        import cuweld
        assert cuweld.load_source({module(before=KERNEL)!r}).value() == 42
        assert cuweld.load_source({files!r}).value() == 9
    """)


def test_keywords_as_people_write_them(warm_box):
    warm_box.write("inc dir/extra.h", "#define EXTRA 100")
    warm_box.write("a.cu", module("A + B + EXTRA", before="#include <extra.h>"))
    warm_box.write("b.c", text_module("TEXT", name="text"))
    warm_box.python("""
        from pathlib import Path
        import cuweld
        first = cuweld.load(Path("a.cu"), include_dirs="inc dir", defines={"A": 1, "B": True}, arch=8.0,
                            cuda_flags=["-Xptxas -O2", ""], cflags="-Wall -O1", name=None)
        assert first.value() == 102
        same = cuweld.load(Path().glob("*.cu"), include_dirs=[Path("inc dir")], defines=["A=1", ("B", 1)],
                           arch=["sm_80"], cuda_flags="-Xptxas -O2", cflags=["-Wall", "-O1"])
        assert same is first
        assert cuweld.load("b.c", cflags=['-DTEXT="a -b"'], libraries="m").value() == "a -b"
    """)


@pytest.mark.parametrize("flags", ["os.RTLD_NOW", "os.RTLD_NOW | os.RTLD_GLOBAL"])
def test_edited_source_gives_new_code(warm_box, flags):
    shared = "int constant = VALUE;\nint function() { return constant; }"
    warm_box.write("a.cpp", module("function()", before=shared))
    warm_box.python(f"""
        import os, sys, cuweld
        sys.setdlopenflags({flags})
        text = open("a.cpp").read()
        for value in 1, 2, 1, 3:
            open("a.cpp", "w").write(text.replace("VALUE", str(value)))
            module = cuweld.load("a.cpp")
            assert (module.value(), module.__name__) == (value, "demo")
            assert __import__("demo") is module
    """)


def test_pybind11_reloads_functions_and_asks_for_a_restart_for_classes(warm_box):
    warm_box.write("boxes.cpp", PYBIND11_CLASS)
    options = 'cflags="-O0", defines={"VALUE": value, "WITH_CLASS": has_class}'
    load = f'load = lambda value, has_class: cuweld.load("boxes.cpp", {options})'
    warm_box.python(f"""
        import cuweld, pytest
        {load}
        assert load(1, True).Box().get() == 1
        assert load(2, False).value() == 2
        for _ in range(2):
            with pytest.raises(cuweld.Error, match="restart Python") as caught:
                load(3, True)
            assert caught.value.code == "restart-needed"
        assert load(1, True).Box().get() == 1
    """)
    assert warm_box.python(f"import cuweld\n{load}\nprint(load(3, True).Box().get())").stdout == "3\n"


def test_nanobind_never_keeps_the_old_class(warm_box):
    warm_box.write("boxes.cpp", NANOBIND_CLASS)
    warm_box.python("""
        import cuweld, pytest
        assert cuweld.load("boxes.cpp", defines="VALUE=1").Box().get() == 1
        with pytest.raises(cuweld.Error) as caught:
            cuweld.load("boxes.cpp", defines="VALUE=2")
        assert caught.value.code == "restart-needed"
    """)


def test_does_not_hide_another_module_of_the_same_name(warm_box):
    warm_box.write("a.c", module())
    warm_box.python("""
        import os, sys, cuweld
        assert cuweld.load("a.c", name="os").value() == 42
        assert cuweld.load("a.c", name="colorsys").value() == 42
        import colorsys
        assert sys.modules["os"] is os and hasattr(colorsys, "rgb_to_hsv")
    """)


def test_errors_carry_a_code_and_a_hint(warm_box):
    warm_box.write("typo.c", module("no_such_name"))
    warm_box.write("unlinked.c", module("elsewhere()", before="int elsewhere(void);"))
    warm_box.python("""
        import pickle, cuweld, pytest
        def failure(*sources, **options):
            with pytest.raises(cuweld.Error) as caught:
                cuweld.load(*sources, **options)
            return pickle.loads(pickle.dumps(caught.value))

        assert failure("absent.cu").code == "source-not-found"
        assert "load_source" in failure("__global__ void k() {}").hint
        assert "typo.c:3" in failure("typo.c").output
        assert failure("unlinked.c").code == "undefined-symbol"
        late = failure("unlinked.c", ldflags="-Wl,-z,undefs")
        assert late.code == "import-failed" and "uses elsewhere, which is undefined" in str(late)
        assert "add the source" in late.hint
        assert "include_dir cannot be" in str(failure("typo.c", include_dirs=[object()]))
        assert failure("a\\0b.c").code == "usage"
        with pytest.raises(TypeError, match="extra_cflags"):
            cuweld.load("typo.c", extra_cflags=[])
    """)


def test_a_notebook_gets_a_status_line(box):
    box.write("a.c", module())
    shown = box.python("""
        import io, sys, cuweld
        # A stand-in for Jupyter's stream, which cuweld knows by its module.
        sys.stderr = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
        cuweld.load("a.c")
        print(ascii(sys.stderr.getvalue()))
    """).stdout
    assert "\\r" in shown and "a.c" in shown and "\\x1b" not in shown


def test_ctrl_c_raises_keyboard_interrupt_and_other_threads_run_meanwhile(warm_box):
    os.mkfifo(warm_box.path / "never.h")
    warm_box.write("stuck.c", '#include "never.h"\n' + module())
    warm_box.write("fine.c", module())
    code = """
import cuweld, sys, threading
threading.Thread(target=lambda: print(sys.stdin.readline(), end="", flush=True)).start()
try:
    cuweld.load("stuck.c")
except KeyboardInterrupt:
    print(cuweld.load("fine.c").value())
"""
    options = {"cwd": warm_box.path, "env": warm_box.environment(), "text": True, "bufsize": 1}
    with (
        subprocess.Popen(
            [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        ) as process,
        open(warm_box.path / "never.h", "wb"),
    ):
        process.stdin.write("alive\n")
        assert process.stdout.readline() == "alive\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "42\n"


def test_threads_load_one_module(warm_box):
    warm_box.write("a.c", module("77"))
    warm_box.python("""
        from concurrent.futures import ThreadPoolExecutor
        import cuweld
        modules = set(ThreadPoolExecutor(4).map(cuweld.load, ["a.c"] * 8))
        assert [module.value() for module in modules] == [77]
    """)


def test_naming_the_torch_adapter_does_not_import_torch(box):
    shown = box.python("import sys, cuweld; print(cuweld.torch.__name__, 'torch' in sys.modules)")
    assert shown.stdout.split() == ["cuweld.torch", "False"]


def test_a_source_with_only_torch_ops(warm_box):
    warm_box.write(
        "ops.cpp",
        """
        #include <torch/extension.h>
        torch::Tensor twice(torch::Tensor x) { return 2 * x; }
        TORCH_LIBRARY(only_ops, m) { m.def("twice", twice); }
        """,
    )
    code = """
        import cuweld
        m = cuweld.load("ops.cpp")
        import torch
        print(m.twice(torch.ones(1)).item(), m.twice is torch.ops.only_ops.twice, cuweld.load("ops.cpp") is m)
    """
    assert warm_box.python(code).stdout == "2.0 True True\n"
    assert "--kind shared" in warm_box.cuweld("build", "ops.cpp", status=1).stderr
