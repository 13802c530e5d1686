"""Asks a build backend what else it needs. Prints requires=TEXT with a NUL after each.

usage: BACKEND wheel|editable BACKEND_PATH...
"""

import functools
import importlib
import os
import sys


def main(backend: str, kind: str, *folders: str) -> None:
    sys.path[:0] = map(os.path.abspath, folders)
    module, _, attribute = backend.partition(":")
    hooks = functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))
    requirements: list[str] = getattr(hooks, f"get_requires_for_build_{kind}", list)()
    sys.stdout.flush()
    os.write(1, os.fsencode("\0".join(["", *(f"requires={text}" for text in requirements), ""])))


main(*sys.argv[1:])
