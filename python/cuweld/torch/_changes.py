"""Finds a project's changes to torch's builder and to setuptools that cuweld's own commands would miss."""

import copy
import os
import shutil
import sys
from typing import Any

from torch.utils import cpp_extension

from . import _replaced

_OF_BOTH = (
    *("_write_ninja_file", "_run_ninja_build", "_maybe_write", "_get_num_workers"),
    *("_get_cuda_arch_flags", "_is_cuda_file", "_join_cuda_home", "get_cxx_compiler"),
)
OF_SETUP = (*_OF_BOTH, "_write_ninja_file_and_compile_objects", "_check_cuda_version")
OF_LOAD = (
    *_OF_BOTH,
    *("_write_ninja_file_and_build_library", "_write_ninja_file_to_build_library", "_prepare_ldflags"),
    *("include_paths", "_import_module_from_library", "_get_exec_path"),
)


def _module_of(function: Any) -> str:
    """Where its code is from, whatever functools.wraps says. The standard decorators do not count."""
    module: str = getattr(function, "__globals__", {}).get("__name__", "")
    is_decorator = module in ("", "typing_extensions") or module in sys.stdlib_module_names
    return _module_of(function.__wrapped__) if is_decorator and hasattr(function, "__wrapped__") else module


def is_projects(function: Any) -> bool:
    module = _module_of(function)
    return module != cpp_extension.__name__ and not module.startswith("cuweld.")


def assigned_to_ours() -> dict[str, Any]:
    """What a project has set on cuweld.torch, which it imports in place of torch's module."""
    ours = vars(sys.modules["cuweld.torch"])
    names = (*OF_LOAD, *OF_SETUP, "_jit_compile", "COMMON_NVCC_FLAGS", "CUDA_HOME", "min_supported_cpython")
    return {name: ours[name] for name in names if name in ours}


def has_replaced(*names: str) -> bool:
    current = {**vars(cpp_extension), **assigned_to_ours()}
    return any(is_projects(current[name]) for name in names if name in current)


def has_moved_folders() -> bool:
    cudnn = os.environ.get("CUDNN_HOME") or os.environ.get("CUDNN_PATH")
    libraries = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(cpp_extension.__file__))), "lib")
    return cpp_extension.CUDNN_HOME not in (None, cudnn) or libraries != cpp_extension.TORCH_LIB_PATH


def edited_cuda_home() -> Any:
    """Torch's CUDA_HOME, unless torch or cuweld put it there."""
    home = cpp_extension.CUDA_HOME
    if "CUDA_HOME" in _replaced:
        from ._setup import cuda_home

        return None if home == cuda_home() else home
    if os.name == "nt" or home in (None, "/usr/local/cuda", *map(os.environ.get, ("CUDA_HOME", "CUDA_PATH"))):
        return None
    return None if home == os.path.dirname(os.path.dirname(shutil.which("nvcc") or "")) else home


def is_of_setuptools(value: Any) -> bool:
    module = value.__module__ if isinstance(value, type) else _module_of(value)
    return module.startswith(("distutils.", "setuptools."))


def has_changed_methods(compiler: Any) -> bool:
    """Whether anything but setuptools, torch and cuweld has a say in how it compiles and links."""
    for name in dir(compiler):
        method = None if name.startswith("__") else getattr(compiler, name, None)
        if callable(method) and is_projects(method) and not is_of_setuptools(method):
            return True
    return False


def has_changed_programs(compiler: Any) -> bool:
    """Whether it names other programs than setuptools chose."""
    if os.name == "nt":
        return False
    from distutils.sysconfig import customize_compiler  # setuptools provides it

    fresh = copy.copy(compiler)
    customize_compiler(fresh)
    names = ("compiler_so", "compiler_so_cxx", "compiler_cxx", "linker_so", "linker_so_cxx")
    return any(getattr(compiler, name, [])[:1] != getattr(fresh, name, [])[:1] for name in names)
