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

__all__ = ["Error", "get_include", "get_library_dir", "load", "load_source", "release_memory"]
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
    "include_dirs": "include_dir",
    "libraries": "library",
    "library_dirs": "library_dir",
    "keep": "keep_dir",
}


def load(sources: "Paths", **options: "Unpack[Options]") -> "ModuleType":
    """Build a module from .cu, .cpp and .c files, unless it is cached, and import it.

    Sources with no binding give their kernels, as `module.name[grid, block](...)`, and their host functions.
    Keywords: name, arch, cuda, cudnn, host_compiler, compiler, device, include_dirs, defines, libraries,
    library_dirs, cflags, cuda_flags, ldflags, rdc, debug, lineinfo, keep, verbose.
    """
    return _load({"source": _loading.as_list(sources)}, options)


def load_source(text: "str | Mapping[str, str]", **options: "Unpack[Options]") -> "ModuleType":
    """Like load, from CUDA source in a string, or from a mapping of file names to their text."""
    texts = [("source.cu", text)] if isinstance(text, (str, bytes)) else list(dict(text).items())
    return _load({"text": texts}, options)


def __getattr__(name: str) -> "ModuleType":
    """The adapters are imported on first use."""
    if name not in ("setuptools", "tensorflow", "torch"):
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
    try:
        (built,) = _loading.build([request], verbose=verbose)
    except Error as error:
        if error.code != "no-binding":
            raise
        built = None
    if built is None:
        from . import _kernels

        return _kernels.load(request, verbose=verbose)
    return _loading.import_built(built)


def _request(request: "dict[str, object]", options: "Mapping[str, object]") -> "dict[str, object]":
    for keyword, value in options.items():
        if keyword in _KEYS:
            items = _loading.as_list(value)
            request[_KEYS[keyword]] = [str(item) if isinstance(item, float) else item for item in items]
        elif keyword in ("cflags", "cuda_flags", "ldflags"):
            # A string is a command line; the items of a list are arguments.
            request[keyword if isinstance(value, str) else keyword[:-1]] = _loading.as_list(value)
        elif keyword in ("debug", "lineinfo", "rdc"):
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
