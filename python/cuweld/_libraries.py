"""Opens libraries that act when they are loaded, such as those with torch ops, and loads them again."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING

from . import _core, _loading
from ._loading import Opening, openings

if TYPE_CHECKING:
    from ._core import Built

_op_namespaces: set[str] = set()
_op_modules: dict[str, ModuleType] = {}  # by binary


def is_overridden(built: "Built", name: str) -> bool:
    """Whether a later build of the name may have registered its own kernels for this one's ops."""
    ours = set(built["op_namespaces"])
    for later in (each.built for each in reversed(openings.get(name, ()))):
        if later is None:
            return True
        if later["binary"] == built["binary"]:
            break
        theirs = later["op_namespaces"]
        if later["registers_ops"] and (not ours or not theirs or ours.intersection(theirs)):
            return True
    return False


def _last_opening(built: "Built", name: str) -> Opening | None:
    same = [each for each in openings.get(name, ()) if each.built and each.built["binary"] == built["binary"]]
    return same[-1] if same else None


def _check_ops(built: "Built", file: str) -> None:
    """Torch aborts the process when an op is registered twice, so try that in a copy of it first."""
    namespaces = built["op_namespaces"]
    if not namespaces or _op_namespaces.intersection(namespaces) or _has_ops_in(namespaces):
        last_words = _core.trial_load(file)
        if last_words is not None:
            reason = last_words.partition("what():")[2].strip().partition("\n")[0]
            raise _loading.restart_needed(built["name"], "a torch op or library", reason or last_words)
    _op_namespaces.update(namespaces)


def _has_ops_in(namespaces: list[str]) -> bool:
    names = "\n".join(["", *sys.modules["torch"]._C._dispatch_get_all_op_names()])
    return any(f"\n{namespace}::" in names for namespace in namespaces)


def _is_same_file(first: str, second: str) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)


def _have_same_content(first: str, second: str) -> bool:
    with suppress(OSError), open(first, "rb") as one, open(second, "rb") as other:
        return one.read() == other.read()
    return False


def _put(file: str, path: str) -> None:
    """As a second name where it can be, so that it is not loaded twice."""
    import shutil

    if _is_same_file(file, path):
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    beside = f"{path}.{os.urandom(8).hex()}"
    try:
        os.link(file, beside)
    except OSError:
        shutil.copy(file, beside)
    os.replace(beside, path)


@contextmanager
def opening(built: "Built", name: str, as_torch: bool, folder: str | None) -> Iterator[Opening]:
    """Says which file to open. `folder` is a build directory in which the caller may open it as well.

    The loader knows a library by its path and by its inode, so each build gets a path of its own, and the
    process has only one of its copies.
    """
    earlier = openings.setdefault(name, [])
    cached, path = built["binary"], built["path"]
    if earlier and (as_torch or _last_opening(built, name)):
        others = [each.file for other in openings if other != name for each in openings[other]]
        cached = path = _core.copy_for_reload(cached, others, len(earlier))
        if folder:
            path = os.path.join(folder, f"{name}_v{len(earlier)}{os.path.splitext(cached)[1]}")
            _put(cached, path)
    _loading.load_dlls(built)
    if built["registers_ops"]:
        _check_ops(built, path if built["uses_origin"] else cached)
    in_folder = (
        folder
        and os.name != "nt"
        and (built["uses_origin"] or not _is_same_file(cached, path))
        and _have_same_content(cached, path)
    )
    # It counts as a build of ours only once it has loaded.
    earlier.append(entry := Opening(None, path if in_folder else cached, path))
    yield entry
    if in_folder and not _have_same_content(cached, path):
        hint = "give builds of different sources different names or build directories"
        raise _core.error("source-changed", f"{path} was replaced while it was being loaded", None, hint)
    entry.built = built


def load_library(built: "Built", name: str, folder: str | None) -> str:
    """Loads it as torch does. Opening the path that this returns does not load it a second time."""
    with _loading.lock:
        last = _last_opening(built, name)
        # An earlier build's initialisers run again, unless its ops still stand.
        if last and (
            last is openings[name][-1] or (built["registers_ops"] and not is_overridden(built, name))
        ):
            if folder and _is_same_file(last.file, built["path"]):
                return built["path"]
            if not _have_same_content(last.file, last.path) or not os.path.exists(last.path):
                _put(last.file if os.path.exists(last.file) else built["binary"], last.path)
            return last.path
        with opening(built, name, True, folder) as entry:
            sys.modules["torch"].ops.load_library(entry.file)
        return entry.path


def load_ops(request: "dict[str, object]", *, verbose: bool) -> ModuleType:
    """Builds and loads a library of torch ops, and gives a module of those that it defines."""
    (built,) = _loading.build([{**request, "kind": "shared"}], verbose=verbose)
    torch = __import__("torch")
    with _loading.lock:
        before = set(torch._C._dispatch_get_all_op_names())
        path = load_library(built, built["name"], None)
        module = _op_modules.setdefault(built["binary"], ModuleType(built["name"]))
        module.__file__ = path
        for full_name in set(torch._C._dispatch_get_all_op_names()) - before:
            namespace, _, name = full_name.partition(".")[0].partition("::")
            setattr(module, name, getattr(getattr(torch.ops, namespace), name))
    return module
