"""Builds a program with the stock tools and with cuweld, cold and after its edit, and compares the two."""

import ctypes
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from .program import Program, write

DEVICE_DIFFERENCES = ("kernel", "device-data", "export")
# These tell the runtime of each kernel and device variable.
REGISTRATION = re.compile("__cudaRegisterAll|__nv_cudaEntityRegisterCallback")
COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 75, 76  # of CUdevice_attribute


class Rejected(Exception):
    """A command failed."""


@dataclass
class Outcome:
    verdict: str = "same"  # "different", or "invalid" if the stock build fails: a fault of the generator
    phase: str = ""  # "cold" or "edited"
    symptom: str = ""  # "build", "run", "output", or a kind in DEVICE_DIFFERENCES
    detail: str = ""
    fallbacks: list = field(default_factory=list)
    launched: bool = False


def gpu_architecture():
    """Such as "90", or None without a GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    major, minor = ctypes.c_int(), ctypes.c_int()
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), COMPUTE_CAPABILITY_MAJOR, 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), COMPUTE_CAPABILITY_MINOR, 0)
    )
    return None if failed else f"{major.value}{minor.value}"


def save(files, folder):
    """Leaves alone the files that an edit does not change."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


class Bench:
    """What one thread's programs share: a cache, and a g++ for which `system` is like /usr/include."""

    def __init__(self, root, cuweld):
        self.root, self.cuweld = root, cuweld
        self.gpu = gpu_architecture()
        self.architecture = self.gpu or "80"
        self.system = root / "system"
        (self.system / "bits").mkdir(parents=True)
        for name in ("g++", "gcc"):
            command = shlex.join([shutil.which(name), "-isystem", str(self.system)])
            save({name: f'#!/bin/sh\nexec {command} "$@"\n'}, root / "bin")
            (root / "bin" / name).chmod(0o755)
        self.cxx = root / "bin" / "g++"
        self.nvcc = shutil.which("nvcc") or sys.exit("nvcc is not on PATH")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CUWELD_")}
        self.env["CUWELD_CACHE_DIR"] = str(root / "cache")

    def run(self, folder, *command, check=True):
        words = [str(word) for word in command]
        options = {"cwd": folder, "env": self.env, "capture_output": True, "text": True, "errors": "replace"}
        try:
            done = subprocess.run(words, timeout=600, **options)
        except subprocess.TimeoutExpired as error:
            raise Rejected(str(error)) from error
        if check and done.returncode:
            raise Rejected(f"{shlex.join(words)}: exit {done.returncode}\n{done.stdout}{done.stderr}")
        return done

    def install(self, program, folder):
        save(program.files, folder / "project")
        if program.launcher:
            save({"pybind11/pybind11.h": "", **program.library}, folder / "pybind11" / "include")
        else:
            save(program.library, self.system)

    def nvcc_command(self):
        return [
            self.nvcc,
            "-ccbin",
            self.cxx,
            f"-gencode=arch=compute_{self.architecture},code=sm_{self.architecture}",
        ]

    def build_by_commands(self, program, folder, name, launcher=()):
        """The commands of cuweld's plan. Returns the program's path, and what the compiles said."""
        project, said = folder / "project", ""
        objects = [folder / f"{name}-{source}.o" for source in program.sources]
        for source, output in zip(program.sources, objects, strict=True):
            command = [self.cxx]
            if source.endswith(".cu"):
                command = [*self.nvcc_command(), *program.cuda_flags, *["-rdc=true"] * program.rdc]
            command += [*program.flags, *[f"-I{folder}/pybind11/include"] * program.launcher]
            said += self.run(project, *launcher, *command, "-c", project / source, "-o", output).stderr
        linker = [self.cxx]
        if "main.cu" in program.sources:
            linker = [*self.nvcc_command(), *["--no-device-link"] * (not program.rdc)]
        self.run(project, *linker, *objects, "-o", folder / name)
        return folder / name, said

    def build_with_cuweld(self, program, folder):
        """Returns the program's path, and why any unit went to the stock command."""
        if program.launcher:
            path, said = self.build_by_commands(program, folder, "tuned", [self.cuweld, "compile", "-v"])
            return path, re.findall(r"goes to the stock command: (.*)", said)
        options = [
            "--kind",
            "exe",
            "--name",
            "tuned",
            "-o",
            folder / "out",
            "--host-compiler",
            self.cxx,
            "-j",
            "1",
        ]
        options.append(f"--cflags={shlex.join(program.flags)}")
        if "main.cu" in program.sources:
            options += [
                "--cuda",
                Path(self.nvcc).resolve().parent.parent,
                "--arch",
                f"sm_{self.architecture}",
            ]
            options += [
                f"--cuda-flags={shlex.join(program.flags + program.cuda_flags)}",
                *["--rdc"] * program.rdc,
            ]
        report = json.loads(
            self.run(folder / "project", self.cuweld, "build", "--json", *options, *program.sources).stdout
        )
        return report["module"], [fallback["reason"] for fallback in report["fallbacks"]]

    def check_narrowing(self):
        """Agreement means little unless the library is narrowed: only then does this mistake compile."""
        for source in ("main.cpp", "main.cu"):
            for launcher in (False, True):
                header = f"{'pybind11' if launcher else 'bits'}/unused.h"
                files = {source: f"#include <{header}>\nint main() {{}}\n"}
                library = {header: "inline int unused() { return undeclared; }\n"}
                program = Program(files, library, [source], launcher, ["-std=c++17"], [], False, [])
                folder = Path(tempfile.mkdtemp(dir=self.root))
                self.install(program, folder)
                self.build_with_cuweld(program, folder)

    def compare_builds(self, program, folder, outcome):
        arguments = ["launch"] * outcome.launched
        self.install(program, folder)
        failure = {"verdict": "invalid", "symptom": "build"}
        try:
            stock, _ = self.build_by_commands(program, folder, "stock")
            expected = self.run(folder, stock, *arguments).stdout
            failure["verdict"] = "different"
            tuned, fallbacks = self.build_with_cuweld(program, folder)
            outcome.fallbacks += fallbacks
            failure["symptom"] = "run"
            printed = self.run(folder, tuned, *arguments).stdout
        except Rejected as error:
            return replace(outcome, **failure, detail=str(error))
        if printed != expected:
            return replace(
                outcome, verdict="different", symptom="output", detail=f"stock:\n{expected}cuweld:\n{printed}"
            )
        if "main.cu" in program.sources:
            said = self.run(folder, self.cuweld, "verify", "--binaries", stock, tuned, "--json", check=False)
            report = json.loads(said.stdout)
            unequal = report["differences"] + report.get("undecided", [])
            found = [x for x in unequal if x["kind"] in DEVICE_DIFFERENCES or REGISTRATION.search(x["name"])]
            if found:
                return replace(
                    outcome, verdict="different", symptom=found[0]["kind"], detail=json.dumps(found)
                )
        return outcome

    def compare(self, recipe, launch=False, phases=("cold", "edited")):
        folder = Path(tempfile.mkdtemp(dir=self.root, prefix=f"seed{recipe.seed}_"))
        outcome = Outcome(launched=bool(launch and recipe.cuda and self.gpu))
        for phase in phases:
            outcome.phase = phase
            outcome = self.compare_builds(write(recipe, phase == "edited", folder.name), folder, outcome)
            if outcome.verdict != "same":
                break
        shutil.rmtree(folder)
        for header in self.system.glob(f"bits/{folder.name}*"):
            header.unlink()
        return outcome
