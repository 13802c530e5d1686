"""A build backend: setuptools' own, given the extensions of [tool.cuweld] in pyproject.toml.

It has no prepare_metadata_for_build_wheel. A wheel's requirements follow from its binaries, and without that
hook an installer reads them from the finished wheel.
"""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import setuptools
from setuptools import build_meta

from . import _core, _loading
from .setuptools import BuildExtension, CUDAExtension


def _check_setuptools() -> None:
    """cuweld takes whichever is installed. Release 64 has all the hooks, and 70.1 makes wheels by itself."""
    release = tuple(int(part) for part in setuptools.__version__.split(".")[:2])
    if release < (64, 0) or (release < (70, 1) and not importlib.util.find_spec("wheel")):
        message = f"setuptools {setuptools.__version__} is too old to build this project"
        hint = 'run `pip install "setuptools==70.*"`, or a later one that your other packages allow'
        raise SystemExit(str(_core.error("unsupported", message, None, hint)))


def _extensions() -> list[CUDAExtension]:
    extensions = []
    for name, settings in _core.read_project(_loading.this_python()):
        last = dict(settings)
        sources = [value for key, value in settings if key == "source"]
        extension = CUDAExtension(name, sources, abi3=last.get("abi3"))
        extension.kind = last.get("kind", "module")
        extension.options["setting"] = [(key, value) for key, value in settings if key != "source"]
        extensions.append(extension)
    return extensions


def _with_extensions(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Setuptools' hooks end in a call of setup(), from the project's setup.py or from one of their own."""
    stock_setup = setuptools.setup

    @functools.wraps(hook)
    def run(*arguments: Any, **keywords: Any) -> Any:
        try:
            extensions = _extensions()
        except _core.Error as error:
            raise SystemExit(str(error)) from None

        def setup(**attributes: Any) -> Any:
            attributes["ext_modules"] = [*(attributes.get("ext_modules") or []), *extensions]
            attributes.setdefault("install_requires", [])  # setuptools wants a source for a dynamic field
            commands = attributes["cmdclass"] = dict(attributes.get("cmdclass") or {})
            theirs = commands.setdefault("build_ext", BuildExtension)
            if not issubclass(theirs, BuildExtension):
                commands["build_ext"] = type("build_ext", (BuildExtension, theirs), {})
            return stock_setup(**attributes)

        setuptools.setup = setup
        try:
            return hook(*arguments, **keywords)
        finally:
            setuptools.setup = stock_setup

    return run


_check_setuptools()
build_editable = _with_extensions(build_meta.build_editable)
build_sdist = _with_extensions(build_meta.build_sdist)
build_wheel = _with_extensions(build_meta.build_wheel)
get_requires_for_build_editable = _with_extensions(build_meta.get_requires_for_build_editable)
get_requires_for_build_sdist = _with_extensions(build_meta.get_requires_for_build_sdist)
get_requires_for_build_wheel = _with_extensions(build_meta.get_requires_for_build_wheel)
prepare_metadata_for_build_editable = _with_extensions(build_meta.prepare_metadata_for_build_editable)
