"""The methods that cuweld puts on torch's BuildExtension, whose own code still prepares the flags."""

import os
import sysconfig
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from typing import Any

import setuptools
import torch
from torch.utils import cpp_extension

from .. import _core, _loading
from . import _changes, _commands, _edited_settings, _has_cuda, _is_for_torch, _replaced, _setup
from ._commands import attributes_set
from ._errors import as_setuptools_error, as_torch_error

_WINDOWS = os.name == "nt"


def _flags_of(command: Sequence[str]) -> list[str]:
    """Without the program and any launcher before it, as in `ccache gcc -O2`."""
    first = next((i for i, word in enumerate(command) if word.startswith("-")), len(command))
    return list(command[first:])


def _base_flags_of_each(compiler: Any, sources: Sequence[Any]) -> list[list[str]]:
    """Without ninja, newer setuptools give CXXFLAGS to C++ files and CFLAGS to the others."""
    for_cxx = getattr(compiler, "compiler_so_cxx", None)
    return [
        _flags_of(
            for_cxx if for_cxx and compiler.detect_language(str(source)) == "c++" else compiler.compiler_so
        )
        for source in sources
        if not _WINDOWS and not _has_cuda([source])
    ]


def _pythons_debug_flags(flags: Sequence[str]) -> list[str]:
    """None if a variable has a -g too, or if the script has changed how many there are."""
    own = [flag for flag in (sysconfig.get_config_var("CFLAGS") or "").split() if flag == "-g"]
    variables = " ".join(os.environ.get(name, "") for name in ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "CC", "CXX"))
    return own if "-g" not in variables.split() and flags.count("-g") == len(own) else []


class _Recorder:
    """Stands in for the compile and link calls that setuptools makes for one extension."""

    def __init__(self, command: Any, extension: Any) -> None:
        self.compiler = command.compiler
        self.request: dict[str, Any] = {
            "style": "torch-setup",
            "name": extension.name,
            "without_ninja": not command.use_ninja,
            **_edited_settings(),
        }

    def base_flags(self, sources: Sequence[str], debug: bool) -> list[str]:
        """On Windows setuptools knows them only once it has found Visual Studio, which cuweld does itself."""
        if _WINDOWS:
            return ["/Od", "/Z7", "/W3"] if debug else ["/O2", "/W3", "/DNDEBUG"]
        each = _base_flags_of_each(self.compiler, sources) if self.request["without_ninja"] else []
        flags = each[0] if each else _flags_of(self.compiler.compiler_so)
        return [
            flag for flag in flags if not flag.startswith(("-std=c++", "-std=gnu++"))
        ]  # torch's comes later

    def compile(
        self,
        sources: Sequence[str],
        macros: Sequence[tuple[Any, ...]] | None = None,
        include_dirs: Sequence[str] | None = None,
        debug: bool = False,
        extra_postargs: Any = None,
        **_: object,
    ) -> list[str]:
        common = ["-g"] if debug and not _WINDOWS else []
        for name, *value in [*(macros or []), *self.compiler.macros]:
            common.append(
                f"-U{name}" if not value else f"-D{name}" if value[0] is None else f"-D{name}={value[0]}"
            )
        common += [
            f"-I{os.path.abspath(path)}" for path in [*(include_dirs or []), *self.compiler.include_dirs]
        ]
        extra = extra_postargs or []
        by_tool = extra if isinstance(extra, dict) else {"cxx": extra, "nvcc": extra}
        self.request.update(
            source=list(sources),
            cflag=[*self.base_flags(sources, debug), *common, *by_tool.get("cxx", [])],
            pythons_debug_flag=_pythons_debug_flags(self.base_flags(sources, debug)),
            cuda_flag=[*common, *by_tool.get("nvcc", [])],
            dlink_flag=["-dlink", *by_tool["nvcc_dlink"]] if "nvcc_dlink" in by_tool else None,
        )
        return []

    def link(
        self,
        objects: Sequence[str],
        output: str,
        libraries: Sequence[str] | None = None,
        library_dirs: Sequence[str] | None = None,
        runtime_library_dirs: Sequence[str] | None = None,
        extra_postargs: Sequence[str] | None = None,
        export_symbols: Sequence[str] | None = None,
        target_lang: str | None = None,
        **_: object,
    ) -> None:
        compiler = self.compiler
        if _WINDOWS:
            flags = [f"/EXPORT:{symbol}" for symbol in export_symbols or []]
        else:
            for_cxx = getattr(compiler, "linker_so_cxx", None) if target_lang == "c++" else None
            flags = _flags_of(for_cxx or compiler.linker_so)
        flags += [*objects, *compiler.objects]
        flags += [f"-L{folder}" for folder in [*(library_dirs or []), *compiler.library_dirs]]
        for folder in [] if _WINDOWS else [*(runtime_library_dirs or []), *compiler.runtime_library_dirs]:
            flags += map(str, _loading.as_list(compiler.runtime_library_dir_option(folder)))
        for library in [*(libraries or []), *compiler.libraries]:
            folder, name = os.path.split(library)
            flags.append(
                compiler.find_library_file([folder], name) if folder and not _WINDOWS else f"-l{library}"
            )
        self.request.update(
            ldflag=[*flags, *(extra_postargs or [])],
            output_dir=os.path.dirname(output) or ".",
            file_name=os.path.basename(output),
        )


def _links_against(request: dict[str, Any], earlier: dict[str, Any]) -> bool:
    file_name = earlier["file_name"]
    stem = os.path.splitext(file_name)[0] if _WINDOWS else file_name.removeprefix("lib").removesuffix(".so")
    as_library = f"-l{stem}"
    return any(flag == as_library or str(flag).endswith(file_name) for flag in request["ldflag"])


def _build(command: Any, requests: list[dict[str, Any]], is_current: bool = False) -> None:
    """Setuptools may forgive a failure only if it is that of the current extension."""
    jobs = command.parallel if type(command.parallel) is int else 0
    try:
        if requests:
            _loading.build(requests, verbose=command.verbose > 1, jobs=jobs)
    except _core.Error as error:
        if is_current:
            raise as_setuptools_error(error) from None
        raise as_torch_error(error, "Error compiling objects for extension") from None
    requests.clear()


def _depends_on_ninja(command: Any, extension: Any) -> bool:
    """Ninja reads a $ in the flags, and runs the commands in the build folder."""
    extra = extension.extra_compile_args
    flags = [flag for each in extra.values() for flag in each] if isinstance(extra, dict) else extra
    folders = [*extension.include_dirs, *(flag.removeprefix("-I") for flag in map(str, flags))]
    temp = os.path.abspath(command.build_temp)
    outside = [
        os.path.normpath(os.path.join(temp, path)) for path in folders if str(path).startswith("../..")
    ]
    if any("$" in str(flag) for flag in flags) or any(map(os.path.exists, outside)):
        return not _WINDOWS
    return _core.has_wrapped_nvcc() if _has_cuda(extension.sources) else "nvcc_dlink" in extra


def _needs_torchs_commands(command: Any, extension: Any) -> bool:
    compiler = command.compiler
    if command._cuweld.changed or _changes.has_replaced(*_changes.OF_SETUP):
        return True
    if _changes.has_changed_methods(compiler) or _changes.has_changed_programs(compiler):
        return True
    if command.use_ninja:
        return _depends_on_ninja(command, extension)
    return len({tuple(flags) for flags in _base_flags_of_each(compiler, extension.sources)}) > 1


class _Run:
    """One call of build_extensions."""

    def __init__(self, command: Any) -> None:
        # Asked now, since torch is about to hide them behind its own.
        self.changed = _changes.has_changed_methods(command.compiler)
        self.waiting: list[dict[str, Any]] = []
        # Another build_extension around ours, or below it, may use the library at once.
        owners = [each for each in type(command).__mro__ if "build_extension" in vars(each)]
        methods = [_replaced["BuildExtension.build_extension"], command.build_extension]
        methods += [
            vars(each)["build_extension"] for each in owners if not each.__module__.startswith("Cython.")
        ]
        self.may_wait = not any(
            method and _changes.is_projects(method) and not _changes.is_of_setuptools(method)
            for method in methods
        )


def build_extensions(self: Any) -> None:
    """Collects a request for each extension, then builds them all as one graph."""
    stock = _replaced["BuildExtension.build_extensions"]
    if _is_for_torch(source for extension in self.extensions for source in extension.sources):
        stock(self)
        return
    self.force = True  # setuptools compares only the times of the sources; the cache sees everything
    run = _Run(self)
    with ExitStack() as stack:
        # cuweld chooses and checks the compilers itself, and uses every core for one extension.
        stack.enter_context(
            attributes_set(self, _cuweld=run, _build_extensions_parallel=self._build_extensions_serial)
        )
        if not _changes.has_replaced("_check_cuda_version"):
            stack.enter_context(attributes_set(cpp_extension, _check_cuda_version=_check_nothing))
            if not _changes.is_projects(self._check_abi):
                stack.enter_context(attributes_set(self, _check_abi=lambda: ("c++", torch.__version__)))
        stack.enter_context(_commands.spawning_through_cuweld(self.compiler))
        stock(self)
    _build(self, run.waiting)


def _check_nothing(*_: object) -> None:
    pass


def build_extension(self: Any, extension: Any) -> None:
    def stock() -> None:
        method = _replaced["BuildExtension.build_extension"]
        method(self, extension) if method else super(_setup.STOCK_CLASS, self).build_extension(extension)

    # Outside build_extensions torch's class has no say in how an extension is compiled, so ours has none.
    if not hasattr(self, "_cuweld"):
        stock()
        return
    run = self._cuweld
    if isinstance(extension, setuptools.extension.Library) or _needs_torchs_commands(self, extension):
        _build(self, run.waiting)
        if _has_cuda(extension.sources) and not _changes.has_replaced("_check_cuda_version"):
            _setup.require_toolkit()
        # A project's own methods may use each object as soon as it is made.
        one_by_one = run.changed or _changes.has_changed_methods(self.compiler)
        together = nullcontext() if one_by_one else _commands.compiling_together(self.compiler)
        with _commands.named(extension.name), together:
            stock()
        return
    recorder = _Recorder(self, extension)
    with attributes_set(self.compiler, compile=recorder.compile, link_shared_object=recorder.link):
        stock()
    if "file_name" not in recorder.request:
        return
    at_once = extension.optional or not run.may_wait
    if at_once or any(_links_against(recorder.request, earlier) for earlier in run.waiting):
        _build(self, run.waiting)
    if at_once:
        _build(self, [recorder.request], is_current=True)
    else:
        run.waiting.append(recorder.request)
