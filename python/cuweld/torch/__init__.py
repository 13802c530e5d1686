"""torch.utils.cpp_extension, built by cuweld.

A warm load needs this file alone. The other names come from their modules, or from torch's, on first use.
"""

import os
import sys

from .. import _core, _loading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, TypeVar

    from .._core import Built
    from .._types import Flags, Path, Paths
    from ._install import install
    from ._setup import (
        BuildExtension,
        CppExtension,
        CUDAExtension,
        include_paths,
        is_ninja_available,
        library_paths,
        verify_ninja_availability,
    )

    Loader = TypeVar("Loader", bound=Callable[..., Any])

__all__ = [
    "BuildExtension",
    "CUDAExtension",
    "CppExtension",
    "Error",
    "check_compiler_is_gcc",
    "check_compiler_ok_for_platform",
    "get_compiler_abi_compatibility_and_version",
    "get_cxx_compiler",
    "get_default_build_root",
    "include_paths",
    "install",
    "is_ninja_available",
    "library_paths",
    "load",
    "load_inline",
    "remove_extension_h_precompiler_headers",
    "verify_ninja_availability",
]

_SUBMODULES = ("_build_ext", "_changes", "_commands", "_errors", "_install", "_setup")
_STOCK = "torch.utils.cpp_extension"
_replaced: "dict[str, Any]" = {}  # what torch's module held before it was switched over


class Error(_core.Error, RuntimeError):
    """A cuweld.Error that is also the RuntimeError which torch's callers catch."""


def __getattr__(name: str) -> "Any":
    if name.startswith("__") or name in _SUBMODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # First, since under `cuweld run` importing it imports the modules below.
    __import__(_STOCK)
    if name == "install":
        from ._install import install

        return install
    if name not in __all__ and name != "CUDA_HOME":
        return _stock(name)
    from . import _setup

    return _setup.cuda_home() if name == "CUDA_HOME" else getattr(_setup, name, None) or _stock(name)


def _stock(name: str) -> "Any":
    """Torch's own, also after install()."""
    if name in _replaced:
        return _replaced[name]
    __import__(_STOCK)
    return getattr(sys.modules[_STOCK], name)


def _is_for_torch(sources: "Iterable[object]") -> bool:
    """Whether this is a build that cuweld does not handle: ROCm, SYCL or Metal."""
    import torch

    return bool(torch.version.hip) or any(
        str(source).endswith((".sycl", ".hip", ".mm")) for source in sources
    )


def _has_cuda(sources: "Iterable[object]") -> bool:
    return any(_core.is_torch_cuda_source(str(source)) for source in sources)


def _needs_torchs_commands(arguments: "Mapping[str, Any]") -> bool:
    """Whether this call depends on a part of torch's builder that cuweld's own commands would miss."""
    if arguments.get("cuda_sources") or _has_cuda(arguments.get("sources", ())):
        # Without CUDA torch gives such files to the C++ compiler, which takes them after -x.
        flags = _loading.as_list(arguments.get("extra_cflags"))
        as_cxx = arguments.get("with_cuda") is False and any(str(flag).startswith("-x") for flag in flags)
        if as_cxx or _core.has_wrapped_nvcc():
            return True
    if _STOCK not in sys.modules:
        return False
    from . import _changes

    return _changes.has_replaced(*_changes.OF_LOAD) or _changes.has_moved_folders()


def _has_replaced(*names: str) -> bool:
    if _STOCK not in sys.modules:
        return False
    from . import _changes

    return _changes.has_replaced(*names)


def _edited_settings() -> "dict[str, object]":
    """Torch reads COMMON_NVCC_FLAGS and CUDA_HOME when it builds, and callers change them before that."""
    flags, home = globals().get("COMMON_NVCC_FLAGS"), globals().get("CUDA_HOME")
    if _STOCK in sys.modules:
        from . import _changes

        flags = sys.modules[_STOCK].COMMON_NVCC_FLAGS if flags is None else flags
        home = _changes.edited_cuda_home() or home
    return {"torch_cuda_flags": None if flags is None else ["", *flags], "cuda": home}


def _in_this_release(parameters: "Iterable[str]") -> "list[str]":
    """Release 2.7 put the SYCL arguments in the middle of the list."""
    import torch

    has_sycl = [int(part) for part in str(torch.__version__).split(".")[:2]] >= [2, 7]
    return [name for name in parameters if has_sycl or "sycl" not in name]


def _called_as_in_torch(function: "Loader") -> "Loader":
    """Takes arguments as the installed torch does, and leaves to it those that cuweld does not know."""
    known = function.__code__.co_varnames[: function.__code__.co_argcount]

    def call(*positional: "Any", **keywords: "Any") -> "Any":
        names = _in_this_release(known)
        given = dict(zip(names, positional, strict=False))
        regular = len(positional) <= len(names) and keywords.keys() <= {*known, "lazy"} - given.keys()
        given.update(keywords)
        if "sources" in given:
            given["sources"] = _loading.as_list(given["sources"])
        sycl = given.get("with_sycl") or given.get("sycl_sources")
        if not regular or sycl or _is_for_torch(given.get("sources", ())):
            return _stock(function.__name__)(*positional, **keywords)
        return function(**given)

    for attribute in ("__name__", "__qualname__", "__doc__"):
        setattr(call, attribute, getattr(function, attribute))
    vars(call)["__wrapped__"] = function
    return call  # type: ignore[return-value]


@_called_as_in_torch
def load(
    name: str,
    sources: "Paths",
    extra_cflags: "Flags | None" = None,
    extra_cuda_cflags: "Flags | None" = None,
    extra_sycl_cflags: "Flags | None" = None,
    extra_ldflags: "Flags | None" = None,
    extra_include_paths: "Paths | None" = None,
    build_directory: "Path | None" = None,
    verbose: bool = False,
    with_cuda: "bool | None" = None,
    with_sycl: "bool | None" = None,
    is_python_module: bool = True,
    is_standalone: bool = False,
    keep_intermediates: bool = True,
    *,
    lazy: "bool | None" = None,
) -> "Any":
    """Build and import an extension. Without is_python_module, load its ops and return its path."""
    return _load_either_way(locals(), {"source": _loading.as_list(sources)})


@_called_as_in_torch
def load_inline(
    name: str,
    cpp_sources: "str | Iterable[str]",
    cuda_sources: "str | Iterable[str] | None" = None,
    sycl_sources: "str | Iterable[str] | None" = None,
    functions: "str | Iterable[str] | Mapping[str, str] | None" = None,
    extra_cflags: "Flags | None" = None,
    extra_cuda_cflags: "Flags | None" = None,
    extra_sycl_cflags: "Flags | None" = None,
    extra_ldflags: "Flags | None" = None,
    extra_include_paths: "Paths | None" = None,
    build_directory: "Path | None" = None,
    verbose: bool = False,
    with_cuda: "bool | None" = None,
    with_sycl: "bool | None" = None,
    is_python_module: bool = True,
    with_pytorch_error_handling: bool = True,
    keep_intermediates: bool = True,
    use_pch: bool = False,
    no_implicit_headers: bool = False,
    gil_not_used: bool = False,
    *,
    lazy: "bool | None" = None,
) -> "Any":
    """Like load, from strings. Each name in `functions` is bound to Python."""
    arguments = dict(locals())
    cpp = [] if no_implicit_headers else ["#include <torch/extension.h>"]
    cpp += _lines(cpp_sources)
    if functions is not None:
        cpp += _module_definition(functions, with_pytorch_error_handling, gil_not_used)
    texts = [("main.cpp", "\n".join(cpp))]
    if cuda_sources:
        headers = () if no_implicit_headers else ("torch/types.h", "cuda.h", "cuda_runtime.h")
        cuda = [f"#include <{header}>" for header in headers] + _lines(cuda_sources)
        texts.append(("cuda.cu", "\n".join(cuda)))
    return _load_either_way(arguments, {"text": texts, "text_dir": build_directory})


def _lines(texts: "str | Iterable[str]") -> "list[str]":
    return [texts] if isinstance(texts, str) else list(texts)


def _c_string(text: str) -> str:
    escaped = (c if c >= " " and c not in '"\\?' else f"\\{ord(c):03o}" for c in text)
    return '"' + "".join(escaped) + '"'


def _module_definition(
    functions: "str | Iterable[str] | Mapping[str, str]", wrap: bool, gil_not_used: bool
) -> "list[str]":
    if not isinstance(functions, (str, list, tuple, dict)):
        raise ValueError(f"Expected 'functions' to be a list or dict, but was {type(functions)}")
    docstrings = functions if isinstance(functions, dict) else {name: name for name in _lines(functions)}
    options = ", pybind11::mod_gil_not_used()" if gil_not_used else ""
    lines = [f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m{options}) {{"]
    for name, docstring in docstrings.items():
        function = f"torch::wrap_pybind_function({name})" if wrap else name
        lines.append(f"m.def({_c_string(name)}, {function}, {_c_string(str(docstring))});")
    return [*lines, "}"]


def _default_build_directory(name: str) -> "str | None":
    """Where torch would leave the library, since some callers look there. None if that is read-only."""
    import torch

    if _has_replaced("_get_build_directory", "get_default_build_root"):
        return str(_stock("_get_build_directory")(name, False))
    root = os.environ.get("TORCH_EXTENSIONS_DIR")
    if root is None:
        if os.name == "nt":
            local = os.environ.get("LOCALAPPDATA", os.path.expanduser("~/AppData/Local"))
            caches = os.path.join(local, "torch_extensions", "torch_extensions", "Cache")
        else:
            caches = os.path.join(
                os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache")), "torch_extensions"
            )
        python = f"py{sys.version_info.major}{sys.version_info.minor}{getattr(sys, 'abiflags', '')}"
        device = f"cu{torch.version.cuda.replace('.', '')}" if torch.version.cuda else "cpu"
        root = os.path.join(os.path.realpath(caches), f"{python}_{device}")
    folder = os.path.join(root, name)
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _load_either_way(arguments: "Mapping[str, Any]", sources: "dict[str, Any]") -> "Any":
    if not _needs_torchs_commands(arguments) and not _has_replaced("_jit_compile"):
        return _load(arguments, sources)
    __import__(_STOCK)
    from ._install import load_through_torch

    return load_through_torch(arguments, sources)


def _load(arguments: "Mapping[str, Any]", sources: "dict[str, object]") -> "Any":
    __import__("torch")
    name, is_module = arguments["name"], arguments["is_python_module"]
    is_standalone = arguments.get("is_standalone")
    if is_module and is_standalone:
        raise ValueError("`is_python_module` and `is_standalone` are mutually exclusive.")
    folder = arguments["build_directory"] or _default_build_directory(name)
    folder = folder and os.path.abspath(folder)
    include_dirs = _loading.as_list(arguments["extra_include_paths"])
    request = {
        "style": "torch-load",
        "name": name,
        "kind": "exe" if is_standalone else "module" if is_module else "shared",
        **sources,
        "cflags": _loading.as_list(arguments["extra_cflags"]),
        "cuda_flags": _loading.as_list(arguments["extra_cuda_cflags"]),
        "ldflags": _loading.as_list(arguments["extra_ldflags"]),
        "include_dir": [path.strip() if isinstance(path, str) else path for path in include_dirs],
        "with_cuda": bool(arguments["with_cuda"]),
        "lazy": arguments.get("lazy"),
        "flags_dir": folder,
        "output_dir": folder,
        **_edited_settings(),
    }
    verbose = bool(arguments["verbose"])
    try:
        return _build_and_open(request, verbose)
    except _core.Error as error:
        from ._errors import as_torch_error

        raise as_torch_error(error, f"Error building extension '{name}'", verbose) from error.__cause__


def _build_and_open(request: "dict[str, Any]", verbose: bool) -> "Any":
    """Torch renames each later build to NAME_v1 and so on. cuweld does so where ops are named after it."""
    name, folder = request["name"], request["output_dir"]

    def build_as(new_name: str) -> "Built":
        renamed = {} if new_name == name else {"name": new_name, "output_dir": None}
        return _loading.build([{**request, **renamed}], verbose=verbose)[0]

    def open_built(built: "Built") -> "Any":
        if request["kind"] == "module":
            return _loading.import_built(built, name, folder)
        from .. import _libraries

        return _libraries.load_library(built, name, folder)

    if request["kind"] == "exe":
        return build_as(name)["path"]
    earlier = _loading.openings.get(name, [])
    last = earlier[-1].built if earlier else None
    built = build_as(last["name"] if last else name)
    try:
        return open_built(built)
    except _core.Error as error:
        if (
            error.code != "restart-needed"
            or not earlier
            or built["name"] not in " ".join(built["op_namespaces"])
        ):
            raise
        renamed = build_as(f"{name}_v{len(earlier)}")
        if renamed["op_namespaces"] == built["op_namespaces"]:
            raise
    return open_built(renamed)
