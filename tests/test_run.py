"""`cuweld run` around build systems other than torch's, and as the parent of any command."""

import signal
import subprocess
import sys

import pytest
from conftest import CUWELD
from machines import needs_torch
from samples import KERNEL, module

AGED_KERNEL = "__global__ void reset(float *out) { *out = FLT_MAX; }\nint main() {}\n"


def test_it_reaches_cmake(warm_box):
    warm_box.write("a.cu", AGED_KERNEL)
    warm_box.write(
        "CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(a CUDA)\nadd_executable(a a.cu)\n"
    )
    done = warm_box.cuweld(
        "run", "--", "sh", "-c", "cmake -B build -G Ninja && cmake --build build && build/a"
    )
    assert "<float.h>" in done.stdout and "nothing" not in done.stderr


def test_it_reaches_meson(warm_box):
    warm_box.write("a.cu", AGED_KERNEL)
    warm_box.write("meson.build", "project('a', 'cpp', 'cuda')\nexecutable('a', 'a.cu')\n")
    done = warm_box.cuweld("run", "--", "sh", "-c", "meson setup build && meson compile -C build && build/a")
    assert "<float.h>" in done.stdout and "nothing" not in done.stderr


@needs_torch
def test_it_says_when_a_script_leaves_out_its_cuda_part(warm_box):
    warm_box.write("src/a.cu", module(before=KERNEL))
    warm_box.write("setup.py", "from setuptools import setup; setup(name='a', packages=[])")
    shown = warm_box.cuweld("run", "--", sys.executable, "setup.py", "build_ext").stderr
    assert "CUDA sources, such as src/a.cu, and compiled none" in shown


def test_it_names_an_empty_submodule_after_a_failure(box):
    box.write(".gitmodules", '[submodule "glm"]\n\tpath = third party/glm\n\turl = ../glm.git\n')
    box.run("git", "init", "-q")
    shown = box.cuweld("run", "--", "false", ".", status=1).stderr
    assert "third party/glm is empty" in shown and "submodule update --init" in shown


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_the_command_gets_its_signals(box, number):
    code = f"import signal, sys, time; signal.signal({int(number)}, lambda *_: sys.exit(7))\n"
    # Python handles a signal that comes just before a sleep only after it.
    code += "print(flush=True)\nfor _ in range(600): time.sleep(0.1)"
    command = [CUWELD, "run", "--", sys.executable, "-c", code]
    with subprocess.Popen(command, env=box.environment(), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(30) == 7


def test_they_end_together(box):
    box.cuweld("run", "--", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    command = [CUWELD, "run", "--", "sh", "-c", "echo; exec sleep 600"]
    with subprocess.Popen(
        command, env=box.environment({"TMPDIR": box.root}), stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.kill()
        assert process.stdout.read() == b""


def test_the_command_keeps_its_input_and_leaves_no_files(box):
    assert box.cuweld("run", "cat", input="typed", env={"TMPDIR": box.path}).stdout == "typed"
    assert not list(box.path.iterdir())


def test_a_bare_kernel_counts_as_compiled(warm_box):
    warm_box.write("k.cu", "__global__ void fill(int *x) { *x = 1; }\n")
    code = "import cuweld; cuweld.load('k.cu', arch='90')"
    assert "nothing" not in warm_box.cuweld("run", "--", "python", "-c", code).stderr
    assert "compiled nothing" in warm_box.cuweld("run", "--", "python", "-c", "import cuweld").stderr
