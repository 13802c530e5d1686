"""Makes setuptools' wheel true to its binaries: its tags, requirements, record and import guards."""

import json
import os
import pprint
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


class Contents:
    """What the binaries under a folder need, given the reports of the builds that made them."""

    def __init__(self, root: Path, reports: list[dict[str, Any]]) -> None:
        self.root = root
        self.cuda, self.torch, abi3 = (
            [r[key] for r in reports if r[key]] for key in ("cuda", "torch", "abi3")
        )
        self.abi3 = max((int(version.split(".")[1]) for version in abi3), default=sys.version_info.minor)
        self.torch_floors = [
            r.get("torch_target") or ".".join(r["torch"].split(".")[:2]) for r in reports if r["torch"]
        ]
        self.cuda_major = int(self.cuda[0].split(".")[0]) if self.cuda else 0
        self.binaries = {}
        for path in sorted(filter(Path.is_file, root.rglob("*"))):
            try:
                self.binaries[path] = _core.describe_binary(str(path), self.cuda_major)
            except _core.Error:
                continue  # any other kind of file
        self.uses_torch_cxx = any(binary["uses_torch_cxx"] for binary in self.binaries.values())

    def libraries(self, source: str, *binaries: "_core.Binary") -> "list[_core.Library]":
        """Those that neither the wheel itself nor torch brings."""
        own = {os.path.normcase(path.name) for path in self.binaries}
        return [
            library
            for binary in binaries or self.binaries.values()
            for library in binary["libraries"]
            if library["source"] == source and os.path.normcase(library["name"]) not in own
            if not (library["torch_loads_it"] and any(x["source"] == "torch" for x in binary["libraries"]))
        ]

    def torch_requirement(self) -> str | None:
        """Torch's C++ interface changes with each release; its C interface only grows."""
        if not self.torch or not self.libraries("torch"):
            return None
        release = ".".join(self.torch[0].split(".")[:2])
        floor = max(self.torch_floors, key=lambda text: [*map(int, text.split("."))])
        return f"torch=={release}.*" if self.uses_torch_cxx else f"torch>={floor}"

    def requirements(self) -> list[str]:
        found = {self.torch_requirement(), *(library["requirement"] for library in self.libraries("nvidia"))}
        return sorted(filter(None, found))

    def tags(self, stock: tuple[str, str, str]) -> tuple[str, str, str]:
        python, abi, platform = stock
        binaries = self.binaries.values()
        modules = [path.name for path, binary in self.binaries.items() if binary["is_module"]]
        uses_python = any("torch_python." in library["name"] for library in self.libraries("torch"))
        if not modules and not uses_python:
            python, abi = "py3", "none"
        elif all(name.partition(".")[2] in ("abi3.so", "pyd") for name in modules) and not uses_python:
            python, abi = (
                python if abi == "abi3" and int(python[3:]) > self.abi3 else f"cp3{self.abi3}",
                "abi3",
            )
        if binaries and all(binary["manylinux"] for binary in binaries) and not self.libraries("other"):
            floor, cpu = max((binary["manylinux"], binary["cpu"]) for binary in binaries)
            platform = f"manylinux_2_{floor}_{cpu}"
        return python, abi, platform

    def record(self) -> dict[str, object]:
        abis = [binary["cxx_abi"] for binary in self.binaries.values() if binary["cxx_abi"]]
        return {
            "version": RECORD_VERSION,
            "cuda": self.cuda[0] if self.cuda else None,
            "archs": sorted({arch for binary in self.binaries.values() for arch in binary["archs"]}),
            "torch": self.torch[0] if self.torch else None,
            "torch_requirement": self.torch_requirement(),
            "cxx_abi": abis[0] if abis else None,
        }

    def with_own_dlls(self, module: Path) -> "dict[str, _core.Binary]":
        """A DLL has no run path, so the module's guard must also serve the DLLs that lie beside it."""
        beside = {path.name.lower(): path for path in self.binaries if path.parent == module.parent}
        reached = [module]
        for path in reached if os.name == "nt" else ():
            needed = (beside.get(library["name"].lower()) for library in self.binaries[path]["libraries"])
            reached += [dll for dll in needed if dll and dll not in reached]
        return {path.name: self.binaries[path] for path in reached}

    def write_guards(self, torch_cxx11_abi: bool) -> None:
        """A package hides a module of its name, so the binary stays where tools look for it."""
        template = Path(__file__).with_name("_guard.py").read_text(encoding="utf-8")
        for path, binary in self.binaries.items():
            reached = self.with_own_dlls(path)
            torch, nvidia = (self.libraries(source, *reached.values()) for source in ("torch", "nvidia"))
            own = {name.lower() for name in reached}
            dlls = [
                (user, x["name"], "install the wheel again" if x["name"].lower() in own else x["if_absent"])
                for user, each in reached.items()
                for x in each["libraries"]
                if x["if_absent"]
            ]
            guard = path.with_name(path.name.partition(".")[0]) / "__init__.py"
            if not binary["is_module"] or not (torch or nvidia or dlls) or guard.exists():
                continue
            with_cuda = any("cuda" in library["name"] for library in binary["libraries"])
            needs = {
                "file": path.name,
                "torch": self.torch_requirement() if torch else None,
                "torch_cuda": self.cuda_major if with_cuda else None,
                "cxx11_abi": torch_cxx11_abi if binary["uses_torch_cxx"] and os.name != "nt" else None,
                "libraries": [(x["name"], x["folder"], x["requirement"]) for x in nvidia],
                "dlls": dlls,
            }
            guard.parent.mkdir(exist_ok=True)
            text = template.replace(_GUARD_PLACEHOLDER, f"NEEDS = {pprint.pformat(needs)}")
            guard.write_text(text, encoding="utf-8")
            if (stub := guard.parent.with_suffix(".pyi")).exists():  # the package would hide that too
                guard.with_suffix(".pyi").write_bytes(stub.read_bytes())


def take_over(command: Any, reports: list[dict[str, Any]]) -> None:
    """Changes a bdist_wheel command that is running, and has yet to gather its files."""
    stock_tag, stock_write = command.get_tag, command.write_wheelfile

    def get_tag() -> tuple[str, str, str]:
        stock = stock_tag()
        python, abi, platform = Contents(Path(command.bdist_dir), reports).tags(stock)
        return python, abi, stock[2] if command.plat_name_supplied else platform

    def write_wheelfile(folder: str, *arguments: Any, **keywords: Any) -> None:
        stock_write(folder, *arguments, **keywords)
        contents = Contents(Path(command.bdist_dir), reports)
        if others := sorted({library["name"] for library in contents.libraries("other")}):
            sys.stderr.write(f"warning: the wheel needs {', '.join(others)}{_ABOUT_OTHER_LIBRARIES}\n")
        _requirements.add(Path(folder, "METADATA"), contents.requirements())
        Path(folder, "cuweld.json").write_text(json.dumps(contents.record(), indent=1) + "\n")
        contents.write_guards(any(report["torch_cxx11_abi"] for report in reports))
        # The times and the builder's umask would make two builds differ.
        os.environ.setdefault("SOURCE_DATE_EPOCH", EARLIEST_ZIP_TIME)
        for path in contents.root.rglob("*"):
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    command.get_tag, command.write_wheelfile = get_tag, write_wheelfile
