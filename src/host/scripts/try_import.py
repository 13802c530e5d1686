"""Loads each binary, in a process of its own where that is cheap.

It prints failed=NUMBER TEXT with a NUL after each.
usage: with-torch|without-torch FILE...
"""

import ctypes
import importlib
import importlib.util
import os
import sys
from pathlib import Path


def load(path: Path) -> None:
    name = path.name.partition(".")[0]
    if f"PyInit_{name}".encode() not in path.read_bytes():
        ctypes.CDLL(str(path))  # a library of ops
    elif (spec := importlib.util.spec_from_file_location(name, path)) and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def load_in_package(path: Path) -> None:
    """The package may have to load other libraries first."""
    parts = [path.name.partition(".")[0]]
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        parts.insert(0, folder.name)
    importlib.import_module(parts[0])
    if f"PyInit_{parts[-1]}".encode() in path.read_bytes():
        importlib.import_module(".".join(parts))
    else:
        load(path)


def report(number: int, text: str) -> None:
    sys.stdout.flush()
    os.write(1, os.fsencode(f"\0failed={number} {text}\0"))


def judge(number: int, path: Path) -> None:
    """By itself first, since the package may import others that its script does not require."""
    try:
        load(path)
    except Exception as error:
        try:
            load_in_package(path)
        except Exception:
            report(number, str(error))


def main(torch: str, *paths: str) -> None:
    if torch == "with-torch":
        importlib.import_module("torch")
    if len(paths) == 1 or sys.platform == "win32":
        for number, path in enumerate(paths):
            judge(number, Path(path))
        return
    # Two of a package's libraries may register the same ops.
    for number, path in enumerate(paths):
        if not (child := os.fork()):
            judge(number, Path(path))
            os._exit(0)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            report(number, f"loading it ends Python with status {status}")


main(*sys.argv[1:])
