"""Building wheels of small projects, and installing them where there is no toolkit."""

import sys
import zipfile
from email import message_from_bytes

PROJECT = """
[build-system]
requires = ["cuweld"]
build-backend = "cuweld.build_meta"

[project]
name = "pkg"
version = "1.0"

[[tool.cuweld.extensions]]
name = "pkg.demo"
"""

ELSEWHERE = dict.fromkeys(["PYTHONPATH", "VIRTUAL_ENV", "LD_LIBRARY_PATH", "CUDA_HOME"])
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def write_project(box, settings, folder=".", project=""):
    box.write(f"{folder}/pyproject.toml", PROJECT.replace("[project]", f"[project]\n{project}") + settings)
    box.write(f"{folder}/src/pkg/__init__.py", "")


def build_wheel(box, folder=".", **options):
    """As an installer would, through the backend's hook. `box.log` is what the build printed."""
    code = "import cuweld.build_meta as backend; backend.build_wheel('dist')"
    box.log = box.python(code, cwd=box.path / folder, **options).stderr
    return max((box.path / folder / "dist").glob("*.whl"), key=lambda path: path.stat().st_mtime_ns)


def read(wheel, ending):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(ending))
        return archive.read(name)


def requirements(wheel):
    return message_from_bytes(read(wheel, "/METADATA")).get_all("Requires-Dist", [])


class Environment:
    """A new virtual environment with nothing in it."""

    def __init__(self, box, name="elsewhere"):
        self.box = box
        box.run(sys.executable, "-m", "venv", "--without-pip", box.root / name)
        self.executable = box.root / name / "bin/python"
        self.packages = next((box.root / name).glob("lib/python*/site-packages"))

    def install(self, *arguments, **options):
        return self.box.run(
            *PIP, "--python", self.executable, "install", *arguments, env=ELSEWHERE, **options
        )

    def python(self, code, env=None, **options):
        return self.box.run(self.executable, "-c", code, cwd="/", env={**ELSEWHERE, **(env or {})}, **options)
