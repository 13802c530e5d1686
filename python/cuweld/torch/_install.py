"""Switches torch's own module over to cuweld, for good or for the length of a call."""

import inspect
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils import cpp_extension

from .. import _core, _loading
from . import (
    _build_ext,
    _changes,
    _commands,
    _in_this_release,
    _is_for_torch,
    _load,
    _needs_torchs_commands,
    _replaced,
    _setup,
    _stock,
    load,
    load_inline,
)

_lock = threading.RLock()
_users = 0
_ours: dict[str, Any] = {}  # what stands in for each entry of _replaced


def _jit_compile(*positional: Any, **keywords: Any) -> Any:
    """Reached by projects that call it, and through torch's own `load`."""
    stock = _stock("_jit_compile")
    try:
        call = inspect.signature(stock).bind(*positional, **keywords)
    except TypeError:
        return stock(*positional, **keywords)  # callers tell releases apart by this error's own words
    call.apply_defaults()
    given = call.arguments
    known = inspect.signature(load).parameters
    has_unknown = any(value and name not in known for name, value in given.items())
    if (
        has_unknown
        or given.get("with_sycl")
        or _is_for_torch(given["sources"])
        or _needs_torchs_commands(given)
    ):
        _core.note_left_to_torch(given["name"])
        with _numbered_with_ours(given["name"]), _commands.named(given["name"]):
            return stock(*positional, **keywords)
    return _load(given, {"source": list(given["sources"])})


def load_through_torch(arguments: Mapping[str, Any], sources: Mapping[str, Any]) -> Any:
    """Calls _jit_compile as torch's `load` does, whose parameters it shares."""
    name = arguments["name"]
    folder = arguments["build_directory"] or cpp_extension._get_build_directory(name, arguments["verbose"])
    paths = list(sources.get("source", ()))
    for file_name, text in sources.get("text", ()):
        paths.append(os.path.join(folder, file_name))
        cpp_extension._maybe_write(paths[-1], text)
    given = {"is_standalone": False, **arguments, "sources": paths, "build_directory": folder}
    *positional, last = _in_this_release(
        each for each in inspect.signature(load).parameters if each != "lazy"
    )
    with switched():
        return cpp_extension._jit_compile(*(given[each] for each in positional), **{last: given[last]})


@contextmanager
def _numbered_with_ours(name: str) -> Iterator[None]:
    """Torch and cuweld both number a name's builds, and the loader would confuse two of one number."""
    from torch.utils._cpp_extension_versioner import Entry

    versioner, earlier = cpp_extension.JIT_EXTENSION_VERSIONER, _loading.openings.setdefault(name, [])
    if earlier and earlier[-1].built:
        versioner.entries[name] = Entry(len(earlier) - 1, None)
    try:
        yield
    finally:
        while (version := versioner.get_version(name)) is not None and len(earlier) <= version:
            earlier.append(_loading.Opening(None, "", ""))


def _place_of(name: str) -> tuple[Any, str]:
    owner, _, attribute = name.rpartition(".")
    return (_setup.STOCK_CLASS if owner else cpp_extension), attribute


def _switch_over() -> None:
    functions = {
        "load": load,
        "load_inline": load_inline,
        "_jit_compile": _jit_compile,
        "_run_ninja_build": _commands.run_ninja_build,
        "_get_cuda_arch_flags": _setup.cuda_arch_flags,
        "CUDAExtension": _setup.CUDAExtension,
        "include_paths": _setup.include_paths,
        "library_paths": _setup.library_paths,
        "is_ninja_available": _setup.is_ninja_available,
        "verify_ninja_availability": _setup.verify_ninja_availability,
        "_find_cuda_home": _setup.cuda_home,
    }
    # What the project has put there stays. Our methods call those that they replace.
    _ours.update({name: ours for name, ours in functions.items() if not _changes.has_replaced(name)})
    _ours["BuildExtension.build_extensions"] = _build_ext.build_extensions
    _ours["BuildExtension.build_extension"] = _build_ext.build_extension
    if _changes.edited_cuda_home() is None:
        _ours["CUDA_HOME"] = _setup.cuda_home()
    for name, ours in _ours.items():
        owner, attribute = _place_of(name)
        _replaced[name] = vars(owner).get(attribute)
        setattr(owner, attribute, ours)


def _switch_back() -> None:
    for name, ours in _ours.items():
        owner, attribute = _place_of(name)
        if getattr(owner, attribute) is not ours:
            continue
        if _replaced[name] is None and owner is not cpp_extension:
            delattr(owner, attribute)
        else:
            setattr(owner, attribute, _replaced[name])
    _ours.clear()
    _replaced.clear()


def install() -> None:
    """Make torch.utils.cpp_extension build with cuweld, for all code in this process."""
    global _users
    with _lock:
        if not _users and not torch.version.hip:
            _switch_over()
        _users += 1


@contextmanager
def switched() -> Iterator[None]:
    global _users
    install()
    try:
        with _commands.attributes_set(cpp_extension, **_changes.assigned_to_ours()):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _switch_back()
