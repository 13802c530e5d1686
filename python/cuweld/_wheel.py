"""Makes setuptools' wheel true to its binaries: its tags, requirements, record and import guards."""

import json
import os
import pprint
import re
import sys
from pathlib import Path
from typing import Any

from . import _core, _requirements

RECORD_VERSION = 1
EARLIEST_ZIP_TIME = "315532800"  # 1980
_GUARD_PLACEHOLDER = "NEEDS: dict = {}"
_ABOUT_OTHER_LIBRARIES = (
    ", which Python will not find on PATH\nhint: add their folder to library_dirs, and they go into the wheel"
    if os.name == "nt"
    else " from the system, so it gets no manylinux tag\n"
    "hint: link statically, or run `auditwheel repair` on the wheel"
)


def _record(wheel: "_core.Wheel", reports: list[dict[str, Any]]) -> dict[str, object]:
    cuda, torch = (next(filter(None, (r.get(key) for r in reports)), None) for key in ("cuda", "torch"))
    return {
        "version": RECORD_VERSION,
        "cuda": cuda,
        "archs": wheel["archs"],
        "torch": torch,
        "torch_requirement": wheel["torch_requirement"],
        "cxx_abi": wheel["cxx_abi"],
    }


def _write_guard(module: Path, checks: "_core.Guard", torch_cxx11_abi: bool) -> None:
    """A package hides a module of its name, so the binary stays where tools look for it."""
    guard = module.with_name(module.name.partition(".")[0]) / "__init__.py"
    if guard.exists():
        return
    needs = {**checks, "file": module.name, "cxx11_abi": torch_cxx11_abi if checks["cxx11_abi"] else None}
    template = Path(__file__).with_name("_guard.py").read_text(encoding="utf-8")
    guard.parent.mkdir(exist_ok=True)
    guard.write_text(
        template.replace(_GUARD_PLACEHOLDER, f"NEEDS = {pprint.pformat(needs)}"), encoding="utf-8"
    )
    if (stub := guard.parent.with_suffix(".pyi")).exists():  # the package would hide that too
        guard.with_suffix(".pyi").write_bytes(stub.read_bytes())


def _add_local_version(command: Any, label: str) -> None:
    """After a local version that the project has itself."""
    metadata = command.distribution.metadata
    metadata.version += f"{'.' if '+' in metadata.version else '+'}{label}"
    command.data_dir = f"{command.wheel_dist_name}.data"


def take_over(command: Any, reports: list[dict[str, Any]]) -> None:
    """Changes a bdist_wheel command that is running, and has yet to gather its files."""
    stock_tag, stock_write = command.get_tag, command.write_wheelfile

    def describe(folder: str = command.bdist_dir) -> "_core.Wheel":
        files = sorted(filter(Path.is_file, Path(folder).rglob("*")))
        return _core.describe_wheel(files, reports, stock_tag())

    if os.getenv("CUWELD_LOCAL_VERSION", "0") not in ("", "0"):
        _add_local_version(
            command, describe(command.get_finalized_command("build_ext").build_lib)["local_version"]
        )

    def get_tag() -> tuple[str, str, str]:
        python, abi, platform = describe()["tags"]
        return python, abi, stock_tag()[2] if command.plat_name_supplied else platform

    def write_wheelfile(folder: str, *arguments: Any, **keywords: Any) -> None:
        stock_write(folder, *arguments, **keywords)
        wheel = describe()
        if strays := wheel["stray_libraries"]:
            sys.stderr.write(f"warning: the wheel needs {', '.join(strays)}{_ABOUT_OTHER_LIBRARIES}\n")
        metadata, version = Path(folder, "METADATA"), command.distribution.get_version()
        # setuptools may have written it before the local version was known.
        metadata.write_bytes(
            re.sub(rb"(?m)^Version: \S+", f"Version: {version}".encode(), metadata.read_bytes(), count=1)
        )
        _requirements.add(metadata, wheel["requirements"])
        Path(folder, "cuweld.json").write_text(json.dumps(_record(wheel, reports), indent=1) + "\n")
        for module, checks in wheel["guards"]:
            _write_guard(Path(module), checks, any(report.get("torch_cxx11_abi") for report in reports))
        # The times and the builder's umask would make two builds differ.
        os.environ.setdefault("SOURCE_DATE_EPOCH", EARLIEST_ZIP_TIME)
        for path in Path(command.bdist_dir).rglob("*"):
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    command.get_tag, command.write_wheelfile = get_tag, write_wheelfile
