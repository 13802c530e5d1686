"""Imports modules as a program in a folder would, and reports on each compiled one, hidden errors included.

The arguments are the folder and the modules, where "torch,ext" counts as one. It prints NAME=VALUE with a NUL
after each, at once, since an import can end the process.
"""

import importlib
import importlib.machinery
import os
import sys
import traceback
from types import ModuleType

REPORT = os.dup(1)


def say(name: str, value: str) -> None:
    os.write(REPORT, f"{name}={value.replace(chr(0), '')}\0".encode(errors="surrogateescape"))


class LastFinder:
    """Is asked only for what no other finder has."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        say("missed", name)


def watch_extensions() -> None:
    loader = importlib.machinery.ExtensionFileLoader
    create = loader.create_module

    def create_module(
        self: importlib.machinery.ExtensionFileLoader, spec: importlib.machinery.ModuleSpec
    ) -> ModuleType:
        path = os.path.abspath(self.path).replace(os.sep, "/")
        try:
            module = create(self, spec)
        except ImportError as error:
            say("refused", path)
            say("reason", f"ImportError: {error}")
            raise
        say("loaded", path)
        return module

    loader.create_module = create_module  # type: ignore[method-assign]


def main() -> None:
    folder, *modules = sys.argv[1:]
    os.write(REPORT, b"\0")  # ends whatever a sitecustomize printed
    os.dup2(2, 1)
    sys.path[:0] = [folder] if folder else []
    del sys.argv[1:]
    sys.meta_path.append(LastFinder)
    watch_extensions()
    for module in modules:
        say("trying", module)
        try:
            for each in module.split(","):
                importlib.import_module(each)
        except BaseException as error:
            say("absent", (error.name or "") if isinstance(error, ModuleNotFoundError) else "")
            say("error", traceback.format_exception_only(type(error), error)[-1].strip())
            say("traceback", traceback.format_exc())
        say("tried", module)
    os._exit(0)  # whatever threads the packages have started


main()
