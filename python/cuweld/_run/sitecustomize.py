"""Started by every Python under `cuweld run`, whatever its version.

It waits for torch's builder or Meson to be imported.
This folder is on PYTHONPATH, so it must hold nothing else.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


def _import_cuweld() -> None:
    """The command may use an environment that has no cuweld. The core's stable ABI serves it all the same."""
    import importlib.util

    found = importlib.util.find_spec("cuweld")
    if found is not None and found.origin is not None:
        return
    init = os.path.join(os.path.dirname(_HERE), "__init__.py")
    spec: Any = importlib.util.spec_from_file_location("cuweld", init)
    sys.modules["cuweld"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["cuweld"])


def _switch_over(_: "Any") -> None:
    if sys.version_info < (3, 10) or "t" in getattr(
        sys, "abiflags", "t" if "free-threading" in sys.version else ""
    ):
        sys.stderr.write("warning: cuweld needs Python 3.10 or later, with the GIL; torch builds by itself\n")
        return
    _import_cuweld()
    import cuweld.torch

    cuweld.torch.install()


def _give_meson_the_launcher(detect: "Any") -> None:
    """Meson has no variable for a launcher, nor one for nvcc."""
    stock = detect._get_compilers

    def get_compilers(env: "Any", language: str, *arguments: "Any", **keywords: "Any") -> "Any":
        compilers, cache = stock(env, language, *arguments, **keywords)
        if language not in ("cpp", "cuda"):
            return compilers, cache
        launcher = [os.environ["CUWELD_EXECUTABLE"], "compile"]
        found = [each for each in compilers if shutil.which(each[0])]
        return [each if "compile" in each else launcher + each for each in found] or compilers, cache

    import shutil

    detect._get_compilers = get_compilers


def _prepare_backend() -> None:
    import runpy

    backend = runpy.run_path(os.path.join(os.path.dirname(_HERE), "_backend.py"))
    backend["add_build_requirements"]()
    _import_cuweld()
    gpus = os.environ.get("CUWELD_PRETEND_GPUS")
    if gpus:
        _ACTIONS["torch"] = lambda torch: backend["pretend_gpus"](torch, gpus)


def _is_backend_call() -> bool:
    """As pip and uv start one."""
    words = " ".join(getattr(sys, "orig_argv", [])[1:4])
    return "CUWELD_INSTALL" in os.environ and ("_in_process.py" in words or " as backend" in words)


_ACTIONS: "dict[str, Callable[[Any], None]]" = {"torch.utils.cpp_extension": _switch_over}
if os.name != "nt" and "CUWELD_EXECUTABLE" in os.environ:
    _ACTIONS["mesonbuild.compilers.detect"] = _give_meson_the_launcher


class _Watcher:
    """Lets the other finders find a module, and acts once it has run."""

    searching = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _ACTIONS or self.searching:
            return None
        import importlib.util

        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_act(module: "Any") -> None:
                execute(module)
                _ACTIONS[name](module)

            spec.loader.exec_module = execute_and_act
        return spec


def _run_hidden_sitecustomize() -> None:
    places = [at for at, entry in enumerate(sys.path) if os.path.abspath(entry) == _HERE]
    sys.path[:] = [entry for at, entry in enumerate(sys.path) if at not in places]
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        sys.modules["sitecustomize"] = ours
        if error.name != "sitecustomize":
            raise
    finally:
        # Programs give their sys.path to their children as PYTHONPATH.
        sys.path.insert(places[0] if places else 0, _HERE)


sys.meta_path.insert(0, _Watcher())
_run_hidden_sitecustomize()
if _is_backend_call():
    _prepare_backend()
