"""Takes the commands that torch and setuptools make themselves, and runs them through cuweld."""

import os
import shlex
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from setuptools.errors import ExecError

from .. import _core, _loading
from . import _changes, _edited_settings, _stock
from ._errors import as_setuptools_error, as_torch_error

_current = threading.local()


@contextmanager
def attributes_set(target: Any, **values: Any) -> Iterator[None]:
    before = {name: vars(target)[name] for name in values if name in vars(target)}
    vars(target).update(values)
    try:
        yield
    finally:
        for name in values:
            vars(target).pop(name, None)
        vars(target).update(before)


def named(name: str) -> Any:
    """The commands of this thread are for the extension of that name."""
    return attributes_set(_current, name=name)


def _run(lines: list[str], folder: Any, verbose: bool = False) -> bool:
    name = getattr(_current, "name", os.path.basename(os.path.abspath(folder)))
    request = {"style": "torch-setup", "name": name, "flags_dir": folder, "cuda": _edited_settings()["cuda"]}
    has_ninja = not lines and bool(shutil.which("ninja"))
    request.update(_loading.this_python())
    return _core.run_commands(
        request, lines, has_ninja, _loading.write_progress, _loading.status_width(), verbose, 0
    )


def run_ninja_build(build_directory: Any, verbose: bool, error_prefix: str) -> None:
    try:
        done = os.name != "nt" and _run([], build_directory)
    except _core.Error as error:
        raise as_torch_error(error, error_prefix, verbose) from None
    if not done:
        _stock("_run_ninja_build")(build_directory, verbose, error_prefix)


@contextmanager
def spawning_through_cuweld(compiler: Any, changed: bool) -> Iterator[None]:
    """Replaces the function below the compiler's `spawn`, so that a project's changes above it count."""
    owner = next((each for each in reversed(type(compiler).__mro__) if "spawn" in vars(each)), None)
    module = sys.modules[owner.__module__] if owner else None
    if os.name == "nt" or module is None or not _changes.is_of_setuptools(getattr(module, "spawn", None)):
        yield
        return
    stock_spawn, stock_compile = module.spawn, compiler.compile

    def spawn(command: Any, *arguments: Any, **keywords: Any) -> None:
        if arguments or any(keywords.values()):
            stock_spawn(command, *arguments, **keywords)
            return
        line = shlex.join(map(os.fspath, command))
        if hasattr(_current, "waiting"):
            _current.waiting.append(line)
            return
        try:
            _run([line], ".")
        except _core.Error as error:
            raise ExecError(str(error)) from None

    def compile_together(*arguments: Any, **keywords: Any) -> Any:
        lines: list[str] = []
        with attributes_set(_current, waiting=lines):
            objects = stock_compile(*arguments, **keywords)
        try:
            if lines:
                _run(lines, ".")
        except _core.Error as error:
            raise as_setuptools_error(error) from None
        return objects

    with ExitStack() as stack:
        stack.enter_context(attributes_set(module, spawn=spawn))
        # A project's own methods may use each object as soon as it is made.
        if not changed and not _changes.has_changed_methods(compiler):
            stack.enter_context(attributes_set(compiler, compile=compile_together))
        yield
