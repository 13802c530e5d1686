"""Takes the commands that torch and setuptools make themselves, and runs them through cuweld."""

import os
import shlex
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from .. import _core, _loading
from . import _changes, _edited_settings, _stock
from ._errors import as_setuptools_error, as_torch_error

_current = threading.local()


@contextmanager
def attributes_set(target: Any, **values: Any) -> Iterator[None]:
    before = {name: vars(target)[name] for name in values if name in vars(target)}
    for name, value in values.items():
        setattr(target, name, value)
    try:
        yield
    finally:
        for name in values:
            setattr(target, name, before[name]) if name in before else delattr(target, name)


def named(name: str) -> AbstractContextManager[None]:
    """The commands of this thread are for the extension of that name."""
    return attributes_set(_current, name=name)


def _run(lines: list[str], folder: Any, verbose: bool = False) -> bool:
    name = getattr(_current, "name", os.path.basename(os.path.abspath(folder)))
    request = {"style": "torch-setup", "name": name, "flags_dir": folder, "cuda": _edited_settings()["cuda"]}
    has_ninja = not lines and bool(shutil.which("ninja"))
    request.update(_loading.this_python())
    return _core.run_commands(request, lines, has_ninja, verbose)


def run_ninja_build(build_directory: Any, verbose: bool, error_prefix: str) -> None:
    try:
        done = os.name != "nt" and _run([], build_directory)
    except _core.Error as error:
        raise as_torch_error(error, error_prefix, verbose) from None
    if not done:
        _stock("_run_ninja_build")(build_directory, verbose, error_prefix)


def _lowest_runner(compiler: Any) -> tuple[Any, str]:
    """What starts the compiler's programs: a method in newer setuptools, and before that a function."""
    base = next(
        each for each in reversed(type(compiler).__mro__) if "spawn" in vars(each) or "call" in vars(each)
    )
    return (base, "call") if "call" in vars(base) else (sys.modules[base.__module__], "spawn")


def _run_for_setuptools(lines: list[str]) -> None:
    try:
        if lines:
            _run(lines, ".")
    except _core.Error as error:
        raise as_setuptools_error(error) from None


def spawning_through_cuweld(compiler: Any) -> AbstractContextManager[None]:
    """Replaces the lowest function, so that a project's changes above it count."""
    owner, name = _lowest_runner(compiler)
    stock = getattr(owner, name)

    def spawn(*arguments: Any, **keywords: Any) -> None:
        command, *more = arguments[1:] if name == "call" else arguments
        if more or any(keywords.values()) or "-o" not in command:
            stock(*arguments, **keywords)
        elif hasattr(_current, "waiting"):
            _current.waiting.append(shlex.join(map(os.fsdecode, command)))
        else:
            _run_for_setuptools([shlex.join(map(os.fsdecode, command))])

    if os.name == "nt" or not _changes.is_of_setuptools(stock):
        return nullcontext()
    return attributes_set(owner, **{name: spawn})


def compiling_together(compiler: Any) -> AbstractContextManager[None]:
    """The commands of one call of `compile` then run as one graph, at its end."""
    stock = compiler.compile

    def compile_all(*arguments: Any, **keywords: Any) -> Any:
        lines: list[str] = []
        with attributes_set(_current, waiting=lines):
            objects = stock(*arguments, **keywords)
        _run_for_setuptools(lines)
        return objects

    return attributes_set(compiler, compile=compile_all)
