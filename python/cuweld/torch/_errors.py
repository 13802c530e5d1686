"""cuweld's errors, as the exceptions that the callers of torch's builder catch."""

import sys
from functools import cache

from .. import _core
from . import Error


class ImportFailed(Error, ImportError):
    pass


class SourceNotFound(Error, FileNotFoundError):
    pass


class InvalidArchitecture(Error, ValueError):
    pass


_CLASSES = {
    "import-failed": ImportFailed,
    "source-not-found": SourceNotFound,
    "arch-invalid": InvalidArchitecture,
}


def _converted(error: _core.Error, kind: type[Error], text: str) -> Error:
    converted = kind(text)
    vars(converted).update(vars(error))
    return converted


def as_torch_error(error: _core.Error, heading: str, verbose: bool = False) -> Error:
    """When it is verbose, torch prints the compiler's text and leaves it out of the exception."""
    kind = _CLASSES.get(error.code, Error)
    if not verbose or not error.output or error.code in ("import-failed", "restart-needed"):
        return _converted(error, kind, f"{heading}: {error}")
    if sys.stdout is not None:
        print(error, flush=True)
    return _converted(error, kind, heading)


@cache
def _setuptools_class() -> type[Error]:
    from setuptools.errors import CompileError, LinkError

    return type("BuildError", (Error, CompileError, LinkError), {})


def as_setuptools_error(error: _core.Error) -> Error:
    """What setuptools raises for its own commands, and forgives in an optional extension."""
    return _converted(error, _setuptools_class(), f"Error compiling objects for extension: {error}")
