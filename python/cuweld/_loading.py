"""Runs builds for this interpreter, and imports their results so that new code is never mistaken for old."""

import _imp
import _thread
import os
import sys

# importlib.machinery and importlib.util hand out these same objects, and take milliseconds to import.
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import ExtensionFileLoader

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from ._core import Built

_NOTEBOOK_WIDTH = 100


class Opening:
    """A library that was loaded: its build, unless torch made that or it failed; the file; its other name."""

    def __init__(self, built: "Built | None", file: str, path: str) -> None:
        self.built, self.file, self.path = built, file, path


lock = _thread.RLock()
_modules: "dict[str, ModuleType]" = {}  # by binary
kernel_modules: "dict[str, ModuleType]" = {}  # of bare kernels, by identity
_failures: "dict[str, _core.Error]" = {}  # by binary: a library cannot be initialised a second time
_taken: "dict[str, ModuleType]" = {}  # what we have put in sys.modules
openings: "dict[str, list[Opening]]" = {}  # by name, in order
_loads_of_name: "dict[str, int]" = {}


def as_list(value: object) -> "list[object]":
    """A new list from nothing, one item or any iterable."""
    if value is None:
        return []
    if isinstance(value, (str, bytes, os.PathLike)) or not hasattr(value, "__iter__"):
        return [value]
    return sorted(value) if isinstance(value, (set, frozenset)) else list(value)


def this_python() -> "dict[str, object]":
    """The options that make the core build for this interpreter and the packages that it sees."""
    path = [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)]
    torch_file = getattr(sys.modules.get("torch"), "__file__", None)
    if torch_file and (packages := os.path.dirname(os.path.dirname(torch_file))) not in path:
        path.insert(0, packages)
    return {"python": sys.executable, "python_path": path}


def build(requests: "list[dict[str, object]]", *, verbose: bool, jobs: int = 0) -> "list[Built]":
    python = this_python()
    return _core.build([{**request, **python} for request in requests], verbose, jobs)


def write_progress(text: str) -> None:
    """The core calls this and status_width by name."""
    if sys.stderr is not None:
        sys.stderr.write(text)
        sys.stderr.flush()


def status_width() -> int:
    """The width of a line that can be redrawn in place, or 0 for a log."""
    if type(sys.stderr).__module__.startswith(("ipykernel", "google.colab")):
        return _NOTEBOOK_WIDTH
    is_terminal = getattr(sys.stderr, "isatty", None)
    return _core.terminal_width() if is_terminal and is_terminal() and os.getenv("TERM") != "dumb" else 0


def import_built(
    built: "Built", torch_name: "str | None" = None, folder: "str | None" = None
) -> "ModuleType":
    """The last two are the name and the build directory that were given to torch's `load`."""
    name, binary = torch_name or built["name"], built["binary"]
    if built["uses_torch"]:
        __import__("torch")
    with lock:
        if binary in _failures:
            raise _failures[binary].with_traceback(None)
        if built["registers_ops"] or (torch_name and (built["uses_origin"] or name in openings)):
            _import_with_care(built, name, torch_name is not None, folder)
        elif binary not in _modules:
            load_dlls(built)
            openings.setdefault(name, []).append(Opening(built, binary, built["path"]))
            _import_once(built, binary)
        if _may_take(name):
            sys.modules[name] = _taken[name] = _modules[binary]
        return _modules[binary]


def _import_with_care(built: "Built", name: str, as_torch: bool, folder: "str | None") -> None:
    from . import _libraries

    has_ops, binary = built["registers_ops"], built["binary"]
    if binary not in _modules or (has_ops and _libraries.is_overridden(built, name)):
        with _libraries.opening(
            built, name, as_torch, folder if has_ops or built["uses_origin"] else None
        ) as entry:
            _import_once(built, entry.file)


def _import_once(built: "Built", file: str) -> None:
    try:
        _modules[built["binary"]] = _import(built, file)
    except _core.Error as error:
        if error.code == "restart-needed":
            _failures[built["binary"]] = error
        raise


def _may_take(name: str) -> bool:
    """Whether `import name` may give a module of ours without hiding someone else's."""
    if name in sys.modules:
        return sys.modules[name] is _taken.get(name)
    return name not in sys.stdlib_module_names


def restart_needed(name: str, what: str, output: str) -> _core.Error:
    return _core.error(
        "restart-needed",
        f"the new build of {name} registers {what} that this process already has",
        output,
        "restart Python (in a notebook, the kernel); the build is cached and will load at once",
    )


def load_dlls(built: "Built") -> None:
    if os.name == "nt":
        folders = [*built["dll_dirs"], sys.base_prefix]
        _core.load_dlls({"name": built["name"], "file_name": built["binary"], "library_dir": folders})


def _create(name: str, binary: str) -> "ModuleType":
    """Python and pybind11 both remember modules by the name in their spec, so only the first gets `name`."""
    while True:
        loads = _loads_of_name.get(name, 0 if name not in sys.modules else 1)
        _loads_of_name[name] = loads + 1
        spec_name = f"_cuweld_{loads}.{name}" if loads else name
        spec = ModuleSpec(spec_name, ExtensionFileLoader(spec_name, binary), origin=binary)
        module = _imp.create_dynamic(spec)
        if sys.modules.get(spec_name) is module:
            del sys.modules[spec_name]
        # Another loader may have used the name.
        if getattr(module, "__file__", binary) == binary:
            break
    module.__name__, module.__file__, module.__spec__, module.__loader__ = name, binary, spec, spec.loader
    return module


def _initialise(name: str, binary: str) -> "ModuleType":
    try:
        module = _create(name, binary)
        _imp.exec_dynamic(module)
    except (ImportError, RuntimeError) as error:
        if "already registered" in str(error):
            raise restart_needed(name, "a class", str(error)) from None
        message, hint = f"{name} was built but cannot be imported", None
        if found := _core.explain_import({"file_name": binary, **this_python()}):
            message, hint = f"{message}\n  {found[0]}", found[1]
        raise _core.error("import-failed", message, str(error), hint) from error
    return module


def _import(built: "Built", file: str) -> "ModuleType":
    if not built["uses_nanobind"]:
        return _initialise(built["name"], file)
    import warnings

    # nanobind only warns about a class that it has already, and keeps the old one.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        module = _initialise(built["name"], file)
    for warning in caught:
        if "already registered" in str(warning.message):
            raise restart_needed(built["name"], "a class", str(warning.message))
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    return module
