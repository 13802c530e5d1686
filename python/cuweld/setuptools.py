"""Extensions in a setup.py, with no paths to give:

from setuptools import setup
from cuweld.setuptools import BuildExtension, CUDAExtension

setup(ext_modules=[CUDAExtension("pkg.add", ["add.cu"])], cmdclass={"build_ext": BuildExtension})
"""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import setuptools
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

from . import _core, _editable, _loading, _request, _requirements, _wheel

__all__ = ["BuildExtension", "CUDAExtension"]

# Those of cuweld.load that setuptools.Extension does not have itself.
_LOAD_KEYWORDS = (
    *("arch", "cuda", "cudnn", "host_compiler", "compiler", "defines"),
    *("cflags", "cuda_flags", "ldflags", "rdc", "debug", "lineinfo", "lazy", "instances"),
)
_EXTENSION_LISTS = (
    *("include_dirs", "library_dirs", "libraries", "runtime_library_dirs", "extra_objects", "depends"),
    *("define_macros", "undef_macros", "extra_link_args"),
)


class CUDAExtension(setuptools.Extension):  # type: ignore[misc]
    """A module from .cu, .cpp and .c files. It takes the keywords of setuptools.Extension and cuweld.load.

    `abi3` is the oldest Python whose stable ABI it keeps to, such as "3.10".
    """

    def __init__(self, name: str, sources: Any, *, abi3: str | None = None, **keywords: Any) -> None:
        self.options = _request({}, {key: keywords.pop(key) for key in _LOAD_KEYWORDS if key in keywords})
        self.abi3, self.kind = abi3, "module"
        self.kernel_files: list[str] = []  # what it became, if it has only bare kernels
        for key in keywords:
            if key not in (*_EXTENSION_LISTS, "extra_compile_args", "py_limited_api", "optional", "language"):
                raise TypeError(f"CUDAExtension() got an unexpected keyword argument {key!r}")
        keywords.update({key: _loading.as_list(keywords.get(key)) for key in _EXTENSION_LISTS})
        keywords["py_limited_api"] = bool(abi3 or keywords.get("py_limited_api"))
        super().__init__(name, [str(source) for source in _loading.as_list(sources)], **keywords)


def _inside_project(paths: Iterable[str]) -> list[str]:
    drive = os.path.splitdrive(os.path.realpath("."))[0]  # no relative path leads to another
    relative = (os.path.relpath(path) for path in map(os.path.realpath, paths) if path.startswith(drive))
    return [path for path in relative if not path.startswith("..")]


class BuildExtension(build_ext):  # type: ignore[misc]
    """The build_ext command. cuweld builds each CUDAExtension, all in one graph, and setuptools the rest."""

    inplace: bool
    extensions: list[Any]

    def run(self) -> None:
        self._in_place = bool(self.inplace)  # setuptools clears it while it builds
        self._reports: list[dict[str, Any]] = []
        if getattr(self, "editable_mode", False):
            self._run_for_editable_wheel()
            return
        super().run()
        wheel = self.distribution.command_obj.get("bdist_wheel")
        if wheel and self._reports and not self._in_place:
            _wheel.take_over(wheel, self._reports)

    def _run_for_editable_wheel(self) -> None:
        ours = [extension for extension in self.extensions if isinstance(extension, CUDAExtension)]
        read = [path for each in ours for path in [*each.sources, *each.depends, *self._included_files(each)]]
        files = _editable.digests_with_scripts(read)  # first, so that an edit during the build is seen
        super().run()
        if ours:
            made = _editable.digests(self.get_output_mapping().values())
            names = [self.get_ext_fullname(extension.name) for extension in ours]
            _editable.add_rebuilder(self.distribution, names, {**files, **made})

    def build_extensions(self) -> None:
        ours = [extension for extension in self.extensions if isinstance(extension, CUDAExtension)]
        self._build([extension for extension in ours if not extension.optional])
        for extension in (extension for extension in ours if extension.optional):
            with self._filter_build_errors(extension):
                self._build([extension])
        self._with_the_others(super().build_extensions)

    def copy_extensions_to_source(self) -> None:
        self._with_the_others(super().copy_extensions_to_source)

    def get_ext_filename(self, fullname: str) -> str:
        kind = getattr(self.ext_map.get(fullname), "kind", "module")
        if kind == "module":
            return str(super().get_ext_filename(fullname))
        *package, name = fullname.split(".")
        return os.path.join(*package, _core.binary_file_name(name, kind == "exe"))

    def get_outputs(self) -> list[str]:
        return sorted(self._with_kernel_files(dict.fromkeys(super().get_outputs(), "")))

    def get_output_mapping(self) -> dict[str, str]:
        return self._with_kernel_files(super().get_output_mapping()) if self.inplace else {}

    def _with_kernel_files(self, outputs: dict[str, str]) -> dict[str, str]:
        """Bare kernels become other files than the module that setuptools expects."""
        for extension in self.extensions:
            if files := getattr(extension, "kernel_files", None):
                module = os.path.join(
                    self.build_lib, self.get_ext_filename(self.get_ext_fullname(extension.name))
                )
                outputs.pop(module, None)
                outputs.update(
                    {os.path.join(os.path.dirname(module), os.path.basename(file)): file for file in files}
                )
        return outputs

    def get_source_files(self) -> list[str]:
        """With the headers that they include, without which a source package would not build."""
        files = list(super().get_source_files())
        if sdist := self.distribution.command_obj.get("sdist"):
            _requirements.declare_dynamic(sdist)
        for extension in self.extensions:
            if isinstance(extension, CUDAExtension):
                files += _inside_project(self._included_files(extension))
        return files

    def _included_files(self, extension: CUDAExtension) -> list[str]:
        with suppress(_core.Error):  # a source may not be generated yet; the build reports the rest
            return _core.included_files({**self._request_for(extension), **_loading.this_python()})
        return []

    def _with_the_others(self, method: Any) -> None:
        everything = self.extensions
        self.extensions = [extension for extension in everything if not isinstance(extension, CUDAExtension)]
        try:
            method()
        finally:
            self.extensions = everything

    def _abi3(self, extension: CUDAExtension) -> str | None:
        if extension.abi3 or not extension.py_limited_api:
            return extension.abi3
        tag = self.distribution.get_option_dict("bdist_wheel").get("py_limited_api", ("", ""))[1]
        return f"3.{tag.removeprefix('cp3') if tag else sys.version_info.minor}"

    def _request_for(self, extension: CUDAExtension) -> dict[str, object]:
        extra = extension.extra_compile_args
        by_tool = extra if isinstance(extra, dict) else {"cxx": extra}
        run_paths = [("-Xlinker", f"-rpath={folder}") for folder in extension.runtime_library_dirs]
        if os.name == "nt":
            run_paths = [("-L", folder) for folder in extension.runtime_library_dirs]
        macros = [*extension.define_macros, *(self.define or [])]
        stock = {
            "source": [*extension.sources, *extension.extra_objects],
            "include_dir": extension.include_dirs,
            "define": _request({}, {"defines": macros})["define"],
            "library": extension.libraries,
            "library_dir": extension.library_dirs,
            "cflag": [*by_tool.get("cxx", []), *(f"-U{name}" for name in extension.undef_macros)],
            "cuda_flag": by_tool.get("nvcc"),
            "ldflag": [*extension.extra_link_args, *(word for pair in run_paths for word in pair)],
            "name": extension.name.rpartition(".")[2],
            "abi3": self._abi3(extension),
            "debug": True if self.debug else None,
        }
        return {key: [stock.get(key), extension.options.get(key)] for key in {**stock, **extension.options}}

    def _build(self, extensions: list[CUDAExtension]) -> None:
        requests = []
        for extension in extensions:
            *package, _ = self.get_ext_fullname(extension.name).split(".")
            request = self._request_for(extension)
            request["file_name"] = os.path.basename(self.get_ext_fullpath(extension.name))
            if self._in_place:
                folder = self.get_finalized_command("build_py").get_package_dir(".".join(package))
                request["output_dir"] = folder or "."
            else:
                request["output_dir"] = os.path.join(self.build_lib, *package)
                request["wheel_root"] = "/".join([".."] * len(package)) or "."
            requests.append(request)
        jobs = self.parallel if type(self.parallel) is int else 0
        try:
            python = _loading.this_python()
            results = _core.build_extensions(
                [{**each, **python} for each in requests], self.verbose > 1, jobs
            )
        except _core.Error as error:
            text = str(error).removeprefix("error")  # setuptools starts with that word itself
            if error.code == "package-not-found":
                text += "\nan isolated build sees only build-system.requires; --no-build-isolation sees yours"
            raise CompileError(text) from None
        for extension, (report, kernel_files) in zip(extensions, results, strict=True):
            extension.kernel_files = kernel_files
            self._reports.append(json.loads(report))
