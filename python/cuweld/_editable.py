"""Puts _rebuilder.py and its record into an editable wheel."""

import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import _rebuilder

_SCRIPTS = ("pyproject.toml", "setup.py", "setup.cfg", "cuweld.conf")
# They chose what was built, and a later process may not have them.
_VARIABLES = (
    "CUWELD_WITH",
    "CUWELD_CONFIG",
    "CUWELD_CPU_FLAGS",
    "CUWELD_DEVICE",
    "CUDAARCHS",
    "TORCH_CUDA_ARCH_LIST",
)


def digests(paths: Iterable[str]) -> dict[str, str | None]:
    """By their paths from the project's folder, if they are inside it."""
    inside = os.path.realpath(".") + os.sep
    return {os.path.realpath(path).removeprefix(inside): _rebuilder.digest(path) for path in paths}


def digests_with_scripts(sources: Iterable[str]) -> dict[str, str | None]:
    return digests([*sources, *_SCRIPTS])


def add_rebuilder(distribution: Any, modules: Iterable[str], files: dict[str, str | None]) -> None:
    """During the build of an editable wheel. `files` are the digests of all that was read and made."""
    name = distribution.get_name()
    is_ours = "cuweld.build_meta" in sys.modules
    record = {
        "version": _rebuilder.RECORD_VERSION,
        "name": name,
        "folder": os.path.realpath("."),
        "backend": "cuweld.build_meta" if is_ours else "setuptools.build_meta.__legacy__",
        "cuweld": os.path.dirname(os.path.dirname(__file__)),
        "variables": {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)},
        "files": files,
    }
    if installed := os.environ.get(_rebuilder.RECORD_VARIABLE):
        # Where it cannot be written, each import asks the cache again.
        with suppress(OSError):
            draft = Path(f"{installed}.{os.getpid()}")
            draft.write_text(json.dumps(record), encoding="utf-8")
            draft.replace(installed)
        return
    folder = Path(distribution.get_command_obj("install").install_data).with_name("platlib")
    folder.mkdir(parents=True, exist_ok=True)
    stem = "_cuweld_editable_" + re.sub(r"\W", "_", name)
    packages = sorted({module.partition(".")[0] for module in modules})
    code = Path(_rebuilder.__file__).read_text(encoding="utf-8")
    code = code.replace('PACKAGES: "list[str]" = []', f"PACKAGES = {packages!r}")
    (folder / f"{stem}.py").write_text(code, encoding="utf-8")
    (folder / f"{stem}.json").write_text(json.dumps(record), encoding="utf-8")
    (folder / f"{stem}.pth").write_text(f"import {stem}\n", encoding="utf-8")
