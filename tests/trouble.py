"""Means of causing trouble, each confined to a test's own folder and processes."""

import contextlib
import os
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest
from conftest import CUWELD

PROGRAM = '#include "value.h"\nint main() { return VALUE; }\n'


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def write_program(box, value):
    box.write("main.cpp", PROGRAM)
    box.write("value.h", f"#define VALUE {value}\n")


def status_of(built):
    return subprocess.run(built["module"]).returncode


def copy_torch(box):
    """Another site-packages with torch, whose headers are copies and whose other files are links."""
    original, packages = Path(sysconfig.get_path("purelib")), box.root / "env/site-packages"
    packages.mkdir(parents=True)
    box.run("cp", "-rs", original / "torch", packages)
    (packages / "nvidia").symlink_to(original / "nvidia")
    box.run("cp", "-r", "--remove-destination", original / "torch/include", packages / "torch")
    return packages


def start(box, *command, env=None):
    """Starts a command without waiting. Its standard error can be read from `.log` meanwhile."""
    log = box.root / f"log-{time.monotonic_ns()}"
    with log.open("w") as errors:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=box.environment(env),
            cwd=box.path,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
    process.log = log
    return process


def start_build(box, *arguments, **options):
    return start(box, CUWELD, "build", "--json", *arguments, **options)


def processes_in(folder):
    """The ids of the live processes that work in the folder."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if Path(os.readlink(entry / "cwd")).is_relative_to(folder):
                found.append(int(entry.name))
    return found


def count_company(folder, expected):
    """Shell commands that set $jobs to the number of processes which run them at the same time.

    The first wait for the expected number, so that a busy machine does not lower the count.
    """
    folder.mkdir()
    return f"""
        touch "{folder}/$$"
        for try in $(seq 600); do
            [ "$(ls "{folder}" | wc -l)" -lt {expected} ] && [ ! -e "{folder}/.met" ] || break
            sleep 0.05
        done
        sleep 0.3; jobs=$(ls "{folder}" | wc -l); sleep 0.1; touch "{folder}/.met"; rm "{folder}/$$"
    """


class HookedCompiler:
    """g++, which first runs a test's shell commands when it is about to compile or link."""

    def __init__(self, box):
        self.folder = box.root / "hooked"
        self.folder.mkdir()
        self.path = self.folder / "g++"
        self.path.write_text(
            f'#!/bin/sh\ncase " $* " in *" -### "*) ;; *" -c "*|*" -Wl,-t "*)\n'
            f'  echo "$*" >>"{self.folder}/calls"; . "{self.folder}/hook";;\nesac\n'
            f'exec {shutil.which("g++")} "$@"\n'
        )
        self.path.chmod(0o755)
        self.option = f"--host-compiler={self.path}"
        self.hook(":")

    def hook(self, commands):
        (self.folder / "hook.new").write_text(f'here="{self.folder}"\n{commands}\n')
        (self.folder / "hook.new").rename(self.folder / "hook")

    def calls(self):
        path = self.folder / "calls"
        return path.read_text().splitlines() if path.exists() else []

    def hold(self):
        """Makes each call wait until `release`."""
        (self.folder / "held").touch()
        self.hook('while [ -e "$here/held" ]; do sleep 0.02; done')

    def release(self):
        (self.folder / "held").unlink()


def preload(box, code):
    """The environment that puts this C code into every process."""
    box.write("shim/shim.c", "#define _GNU_SOURCE\n" + code)
    box.run("cc", "-shared", "-fPIC", "shim/shim.c", "-o", "shim/shim.so")
    return {"LD_PRELOAD": box.path / "shim/shim.so"}


@contextlib.contextmanager
def namespace(*kinds):
    """Gives the words that run a command in new namespaces, such as --mount, as their root."""
    as_root = [] if os.geteuid() == 0 else ["--user"]
    command = [
        "unshare",
        *(["--map-root-user"] if as_root else []),
        *kinds,
        "sh",
        "-c",
        "echo ready; read line",
    ]
    if not shutil.which("unshare") or not shutil.which("nsenter"):
        pytest.skip("needs unshare and nsenter")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip(f"cannot make a namespace with {' '.join(kinds)}")
        yield ["nsenter", f"--target={holder.pid}", "--preserve-credentials", "--wd=.", *as_root, *kinds]
