"""The requirements that a wheel gets from its binaries.

An installer may believe what a project states, and never read the wheel's own. So a source package says that
they are dynamic, in PKG-INFO (PEP 643) and in pyproject.toml (PEP 621).
"""

import re
import sys
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_PROJECT_FILE = "pyproject.toml"


def _static_project(path: Path) -> "dict[str, Any] | None":
    """The file's [project], unless that leaves the requirements open."""
    project = tomllib.loads(path.read_bytes().decode()).get("project") if path.exists() else None
    return project if project and "dependencies" not in project.get("dynamic", ()) else None


def add(metadata: Path, requirements: list[str]) -> None:
    headers, gap, description = metadata.read_bytes().partition(b"\n\n")
    lines = [headers.rstrip(b"\n"), *(f"Requires-Dist: {text}".encode() for text in requirements)]
    metadata.write_bytes(b"\n".join(lines) + (gap or b"\n") + description)
    project = _static_project(Path(_PROJECT_FILE))
    if project and (unsaid := [text for text in requirements if text not in project.get("dependencies", ())]):
        sys.stderr.write(
            f"warning: the wheel needs {', '.join(unsaid)}, which uv will not install from this folder\n"
            f'hint: in [project], write dynamic = ["dependencies"], or list them in dependencies\n'
        )


def _open_metadata(path: Path) -> None:
    """Before version 2.2, every field is dynamic."""
    headers, gap, description = path.read_bytes().partition(b"\n\n")
    lines = headers.splitlines()
    is_said = any(line.lower() == b"dynamic: requires-dist" for line in lines)
    if not is_said and [*map(int, lines[0].split()[1].split(b"."))] >= [2, 2]:
        path.write_bytes(b"\n".join([*lines, b"Dynamic: Requires-Dist"]) + (gap or b"\n") + description)


def _open_project(path: Path) -> None:
    """A list that the project has written stays as it is, since a field cannot be both."""
    project = _static_project(path)
    if not project or "dependencies" in project:
        return
    text = path.read_bytes().decode()
    if tomllib.loads(text).get("build-system", {}).get("build-backend") != "cuweld.build_meta":
        return  # setuptools' own wants a source for each dynamic field
    if "dynamic" in project:
        text = re.sub(r"(?ms)(^\[project\].*?^dynamic *= *\[)", r'\1"dependencies", ', text, count=1)
    else:
        text = re.sub(r"(?m)^\[project\].*\n", r'\g<0>dynamic = ["dependencies"]\n', text, count=1)
    path.unlink()  # it may be a link to the project's own
    path.write_bytes(text.encode())


def declare_dynamic(command: Any) -> None:
    """Changes an sdist command that is running, and has yet to copy its files."""

    def make_release_tree(folder: str, files: list[str]) -> None:
        type(command).make_release_tree(command, folder, files)
        _open_metadata(Path(folder, "PKG-INFO"))
        _open_project(Path(folder, _PROJECT_FILE))

    command.make_release_tree = make_release_tree
