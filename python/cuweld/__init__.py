"""CUDA and C++ sources to an imported Python module.

Importing this package loads only os, sys and the C core, since a warm load takes milliseconds.
"""

import os

from . import _core, _loading
from ._core import Error, release_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from types import ModuleType

    from typing_extensions import Unpack

    from ._types import Options, Paths

__all__ = ["Error", "get_include", "get_library_dir", "load", "load_source", "pointer", "release_memory"]
__version__ = _core.version

# Keywords that are one value, or a list of them, under another name in the core.
_KEYS = {
    "name": "name",
    "cuda": "cuda",
    "cudnn": "cudnn",
    "host_compiler": "host_compiler",
    "compiler": "compiler",
    "device": "device",
    "arch": "arch",
    "instances": "instance",
    "include_dirs": "include_dir",
    "libraries": "library",
    "library_dirs": "library_dir",
    "keep": "keep_dir",
}


def load(sources: "Paths", **options: "Unpack[Options]") -> "ModuleType":
    """Build a module from .cu, .cpp and .c files, unless it is cached, and import it.

    Sources with no binding give their kernels, as `module.name[grid, block](...)`, and their host functions.
    Keywords: name, arch, cuda, cudnn, host_compiler, compiler, device, include_dirs, defines, libraries,
    library_dirs, cflags, cuda_flags, ldflags, rdc, debug, lineinfo, lazy, instances, keep, verbose.
    """
    return _load({"source": _loading.as_list(sources)}, options)


def load_source(text: "str | Mapping[str, str]", **options: "Unpack[Options]") -> "ModuleType":
    """Like load, from CUDA source in a string, or from a mapping of file names to their text."""
    texts = [("source.cu", text)] if isinstance(text, (str, bytes)) else list(dict(text).items())
    return _load({"text": texts}, options)


class pointer:
    """An argument that passes an array's address as it is, whatever its strides and its type."""

    __slots__ = ("array",)

    def __init__(self, array: object) -> None:
        self.array = array


def load_ipython_extension(shell: object) -> None:
    """For `%load_ext cuweld`, which adds the cell magic `%%cuda`."""
    from . import _notebook

    _notebook.register(shell)


def __getattr__(name: str) -> "ModuleType":
    """The adapters are imported on first use."""
    if name not in ("jax", "setuptools", "tensorflow", "torch"):
        raise AttributeError(f"module 'cuweld' has no attribute {name!r}")
    import importlib

    return importlib.import_module(f"cuweld.{name}")


def get_include() -> str:
    """The folder that holds cuweld.h."""
    return os.path.join(os.path.dirname(_core.__file__), "include")


def get_library_dir() -> str:
    """The folder that holds libcuweld."""
    return os.path.join(os.path.dirname(_core.__file__), "lib")


def _load(request: "dict[str, object]", options: "Mapping[str, object]") -> "ModuleType":
    request, verbose = _request(request, options), bool(options.get("verbose"))
    built = None if _is_built_file(request) else _build_module(request, verbose)
    if built is not None:
        return _loading.import_built(built)
    from . import _kernels

    try:
        return _kernels.load(request, verbose=verbose)
    except Error as error:
        if error.code != "no-binding" or not _core.survey(request)["has_torch_library"]:
            raise
    from . import _libraries

    return _libraries.load_ops(request, verbose=verbose)


def _is_built_file(request: "dict[str, object]") -> bool:
    sources = _loading.as_list(request.get("source"))
    path = sources[0] if len(sources) == 1 else None
    return isinstance(path, (str, bytes, os.PathLike)) and os.fsdecode(path).endswith(".kernels")


def _build_module(request: "dict[str, object]", verbose: bool) -> "_core.Built | None":
    """None if the sources have no binding."""
    try:
        return _loading.build([request], verbose=verbose)[0]
    except Error as error:
        if error.code != "no-binding":
            raise
    return None


def _request(request: "dict[str, object]", options: "Mapping[str, object]") -> "dict[str, object]":
    for keyword, value in options.items():
        if keyword in _KEYS:
            items = _loading.as_list(value)
            request[_KEYS[keyword]] = [str(item) if isinstance(item, float) else item for item in items]
        elif keyword in ("cflags", "cuda_flags", "ldflags"):
            # A string is a command line; the items of a list are arguments.
            request[keyword if isinstance(value, str) else keyword[:-1]] = _loading.as_list(value)
        elif keyword in ("debug", "lineinfo", "rdc", "lazy"):
            request[keyword] = bool(value)
        elif keyword == "defines":
            request["define"] = _defines(value)
        elif keyword != "verbose":
            raise TypeError(f"load() got an unexpected keyword argument {keyword!r}")
    return request


def _defines(given: object) -> "list[object]":
    """NAME=VALUE from each of a list's strings or pairs, or a mapping's items."""
    items: Iterable[object] = given.items() if hasattr(given, "items") else _loading.as_list(given)
    defines: list[object] = []
    for item in items:
        if isinstance(item, tuple) and len(item) == 2:
            name, value = item
            item = name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"
        defines.append(item)
    return defines
