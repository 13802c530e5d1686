"""Prepares a process in which pip or uv calls a project's build backend under `cuweld install`.

The hook in _run runs this file by its path, since the environment need not have cuweld.
"""

import importlib
import os
import site
import subprocess
import sys
import types
from collections.abc import Callable
from typing import Any


def _prepend(variable: str, folder: str) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))


def add_build_requirements() -> None:
    """Those that the environment lacks are put in a folder that only this build sees."""
    command = [os.environ["CUWELD_EXECUTABLE"], "prepare-build"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        os._exit(1)  # Python would go on after an exception in sitecustomize
    for folder in map(os.fsdecode, done.stdout.splitlines()):
        sys.path.insert(0, folder)
        site.addsitedir(folder)
        _prepend("PYTHONPATH", folder)
        _prepend("PATH", os.path.join(folder, "bin"))
    importlib.invalidate_caches()


def pretend_gpus(torch: Any, capabilities: str) -> None:
    """Scripts ask torch for a GPU only to decide what to build. Torch's own code still gets the truth."""
    gpus = [divmod(int(number), 10) for number in capabilities.split()]

    def capability(device: Any = None) -> tuple[int, int]:
        return gpus[device if isinstance(device, int) else getattr(device, "index", None) or 0]

    def name(device: Any = None) -> str:
        return "sm_{}{}".format(*capability(device))

    def properties(device: Any = None) -> Any:
        major, minor = capability(device)
        return types.SimpleNamespace(name=name(device), major=major, minor=minor)

    def answer(function: str, pretence: Callable[..., Any]) -> None:
        truth = getattr(torch.cuda, function)

        def call(*arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            return (truth if caller.partition(".")[0] == "torch" else pretence)(*arguments, **keywords)

        setattr(torch.cuda, function, call)

    answer("is_available", lambda: True)
    answer("device_count", lambda: len(gpus))
    answer("current_device", lambda: 0)
    answer("get_device_capability", capability)
    answer("get_device_name", name)
    answer("get_device_properties", properties)
