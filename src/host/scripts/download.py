"""Downloads packages into a folder, printing a line for each step.

wheels FOLDER SCRATCH FINAL REQUIREMENT...
conda FOLDER SCRATCH FINAL SPEC...

FINAL is where the caller will move FOLDER.
"""

import asyncio
import importlib
import importlib.util
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

RATTLER = "py-rattler>=0.30,<1"


def say(text: str) -> None:
    print(text, flush=True)


def pip_command() -> list[str]:
    """pip honours the user's index, proxy and certificates. Environments made by uv have none."""
    options = ["install", "--disable-pip-version-check", "--progress-bar=off", "--no-compile", "--no-input"]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", *options]
    ensurepip = importlib.util.find_spec("ensurepip")
    if ensurepip and ensurepip.origin:
        for wheel in Path(ensurepip.origin).parent.glob("_bundled/pip-*.whl"):
            return [sys.executable, str(wheel / "pip"), *options]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    sys.exit(f"{sys.executable} has no pip, and there is no uv on PATH")


def install_wheels(folder: str, requirements: list[str]) -> None:
    # These are for the user's own environment, and would veto or redirect an install into a folder.
    unwanted = {"PIP_PREFIX", "PIP_ROOT", "PIP_CONSTRAINT"}
    env = {name: value for name, value in os.environ.items() if name not in unwanted}
    env.update(PIP_USER="0", PIP_REQUIRE_VIRTUALENV="0", PYTHONUNBUFFERED="1")
    command = [*pip_command(), "--only-binary=:all:", "--target", folder, *requirements]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, errors="replace") as pip:
        for line in pip.stdout or ():
            words = line.split()
            if line.lstrip().startswith(("Downloading", "Using cached")) and ".metadata" not in line:
                name = next((word.rsplit("/", 1)[-1] for word in words if word.endswith(".whl")), "")
                say(f"fetching {'-'.join(name.split('-')[:2])} {' '.join(words[-2:])}")
            elif line.startswith("Installing collected"):
                say("unpacking")
    if pip.returncode:
        sys.exit(pip.returncode)


def import_rattler(scratch: str) -> Any:
    if importlib.util.find_spec("rattler"):
        rattler = importlib.import_module("rattler")
        if "reporter" in inspect.signature(rattler.install).parameters:
            return rattler
    folder = os.path.join(scratch, "rattler")
    install_wheels(folder, [RATTLER])
    for name in [name for name in sys.modules if name.split(".")[0] == "rattler"]:
        del sys.modules[name]
    sys.path.insert(0, folder)
    return importlib.import_module("rattler")


async def install_conda(folder: str, scratch: str, final: str, specs: list[str]) -> None:
    rattler = import_rattler(scratch)
    channel = os.environ.get("CUWELD_CONDA_CHANNEL") or "conda-forge"
    say(f"solving {' '.join(specs)} on {channel}")
    records = await rattler.solve(
        [channel],
        specs,
        gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    sizes = {record.name.normalized: record.size or 0 for record in records}

    class Reporter(importlib.import_module("rattler.install").InstallerReporter):  # type: ignore[misc]
        def on_link_start(self, operation: int, package_name: str) -> int:
            say(f"unpacking {package_name} ({sizes.pop(package_name, 0) / 1e6:.1f} MB), {len(sizes)} to go")
            return operation

    say(f"fetching {len(records)} packages ({sum(sizes.values()) / 1e6:.0f} MB)")
    await rattler.install(
        records,
        folder,
        cache_dir=Path(scratch, "packages"),
        alternative_target_prefix=final,
        execute_link_scripts=False,
        show_progress=False,
        reporter=Reporter(),
    )


def main() -> None:
    source, folder, scratch, final, *wanted = sys.argv[1:]
    if source == "wheels":
        install_wheels(folder, wanted)
        return
    try:
        asyncio.run(install_conda(folder, scratch, final, wanted))
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    # rattler's threads may still call into Python, which aborts if it is shutting down by then.
    os._exit(0)


main()
