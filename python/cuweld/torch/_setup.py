"""The names that a setup.py uses."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch.utils import cpp_extension

from .. import _core, _loading
from . import _edited_settings, _stock
from ._errors import as_torch_error


def _toolkit(**request: object) -> "_core.Toolkit":
    return _core.toolkit_for_torch({**request, **_loading.this_python()})


def require_toolkit(**request: object) -> "_core.Toolkit":
    try:
        return _toolkit(cuda=_edited_settings()["cuda"], **request)
    except _core.Error as error:
        raise as_torch_error(error, "Error finding CUDA") from None


@cache
def cuda_home() -> str | None:
    """The toolkit that cuweld would choose, since scripts run its nvcc to decide on their flags."""
    if torch.version.cuda:
        try:
            return _toolkit()["root"]
        except _core.Error:
            pass  # a build that needs it will say why
    home: str | None = _stock("CUDA_HOME")
    return home


def _paths(kind: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[str]:
    """Torch's folders, then those of the toolkit, whose layout torch may not know."""
    stock = _stock(f"{kind}_paths")
    # Before release 2.6 the first argument was the flag `cuda`.
    device = arguments[0] if arguments else keywords.get("device_type", keywords.get("cuda"))
    if device not in ("cuda", True) or torch.version.hip or keywords.get("cross_target_platform"):
        return list(stock(*arguments, **keywords))
    with_torch = arguments[1] if len(arguments) > 1 else keywords.get("torch_include_dirs", True)
    toolkit = require_toolkit(cudnn=cpp_extension.CUDNN_HOME or None)
    folders = toolkit["include_dirs"] if kind == "include" else toolkit["library_dirs"]
    return [*(stock() if with_torch else []), *folders]


def include_paths(*arguments: Any, **keywords: Any) -> list[str]:
    """The header folders of torch and, with device_type="cuda", of the toolkit."""
    return _paths("include", arguments, keywords)


def library_paths(*arguments: Any, **keywords: Any) -> list[str]:
    """The library folders of torch and, with device_type="cuda", of the toolkit."""
    return _paths("library", arguments, keywords)


def is_ninja_available() -> bool:
    """Callers ask this to learn whether extensions can be built, and cuweld needs no ninja."""
    return not torch.version.hip or bool(_stock("is_ninja_available")())


def verify_ninja_availability() -> None:
    if torch.version.hip:
        _stock("verify_ninja_availability")()


def cuda_arch_flags(*arguments: Any, **keywords: Any) -> list[str]:
    """Torch's, or cuweld's default where there is neither a list nor a GPU."""
    try:
        return list(_stock("_get_cuda_arch_flags")(*arguments, **keywords))
    except IndexError:
        toolkit = require_toolkit(with_cuda=True)
    _loading.write_progress("".join(f"note: {note}\n" for note in toolkit["notes"]))
    return toolkit["arch_flags"]


def _with_lists(keywords: dict[str, Any]) -> dict[str, Any]:
    """Torch adds to the caller's own lists, and setup scripts go on using those."""
    for key in ("include_dirs", "library_dirs", "libraries"):
        if not isinstance(keywords.get(key), list):
            keywords[key] = _loading.as_list(keywords.get(key))
    return keywords


def CppExtension(name: str, sources: Sequence[Any], *arguments: Any, **keywords: Any) -> Any:
    """A setuptools.Extension with torch's headers and libraries."""
    return _stock("CppExtension")(name, sources, *arguments, **_with_lists(keywords))


def CUDAExtension(name: str, sources: Sequence[Any], *arguments: Any, **keywords: Any) -> Any:
    """The same with CUDA's. With dlink or dlink_libraries, the device code is linked too."""
    from ._install import switched

    flags = keywords.get("extra_compile_args")
    if (keywords.get("dlink") or keywords.get("dlink_libraries")) and isinstance(flags, list):
        keywords["extra_compile_args"] = {"cxx": flags, "nvcc": list(flags)}
    with switched():
        return _stock("CUDAExtension")(name, sources, *arguments, **_with_lists(keywords))


STOCK_CLASS: Any = cpp_extension.BuildExtension


class BuildExtension(STOCK_CLASS):  # type: ignore[misc]
    """Torch's build_ext command, with cuweld as its compiler. All extensions share one job graph."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        from ._install import switched

        with switched():  # in which it does not search for ninja
            super().__init__(*arguments, **keywords)

    def build_extensions(self) -> None:
        from ._install import switched

        with switched():
            super().build_extensions()
