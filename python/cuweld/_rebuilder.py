"""Builds an editable project again when it is imported after an edit.

cuweld copies this file into the editable wheel, beside a record of the same name. It starts with every
Python of the environment, which need not have cuweld, so it imports nothing before it must.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES: "list[str]" = []
RECORD_VERSION = 1
RECORD_VARIABLE = "CUWELD_EDITABLE_RECORD"
_BUILD = """
import sys, tempfile
sys.path.append(sys.argv[1])
import cuweld, {module}
with tempfile.TemporaryDirectory() as folder:
    {backend}.build_editable(folder)
"""


def digest(path: str) -> "str | None":
    import hashlib

    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except OSError:
        return None


def _rebuild(record: "dict[str, Any]", record_path: str, changed: str) -> None:
    import subprocess

    sys.stderr.write(f"cuweld: {changed} has changed; building {record['name']} again\n")
    backend = record["backend"]
    code = _BUILD.format(module=backend.removesuffix(".__legacy__"), backend=backend)
    done = subprocess.run(
        [sys.executable, "-c", code, record["cuweld"]],
        cwd=record["folder"],
        env={**record["variables"], **os.environ, RECORD_VARIABLE: record_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if "No module named 'cuweld'" in done.stderr:
        hint = f"install cuweld into this environment, or run `pip install -e {record['folder']}` again"
        raise ImportError(
            f"{record['name']} is older than {changed}, and needs cuweld to be built\nhint: {hint}"
        )
    if done.returncode:
        start = max(done.stderr.find("error:"), 0)
        raise ImportError(f"{record['name']} cannot be built again\n{done.stderr[start:].rstrip()}")


def _bring_up_to_date() -> None:
    import json

    path = os.path.splitext(__file__)[0] + ".json"
    with open(path, encoding="utf-8") as file:
        record = json.load(file)
    for name, known in record["files"].items():
        if digest(os.path.join(record["folder"], name)) != known:
            _rebuild(record, path, name)
            return


class _Finder:
    """Finds nothing itself."""

    is_current = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in PACKAGES and not self.is_current and RECORD_VARIABLE not in os.environ:
            _bring_up_to_date()
            self.is_current = True


if PACKAGES:
    sys.meta_path.insert(0, _Finder())
