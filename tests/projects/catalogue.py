"""The source packages, which are downloaded with pip when first needed."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOWNLOADS = ROOT / "build" / "projects"


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    sha256: str
    # The project's own switches: build the CUDA code, and keep the symbols that `cuweld verify` reads.
    env: dict[str, str] = field(default_factory=dict)


PROJECTS = {
    project.name: project
    for project in [
        Project(
            "basicsr",
            "1.4.2",
            "b89b595a87ef964cda9913b4d99380ddb6554c965577c0c10cb7b78e31301e87",
            {"BASICSR_EXT": "True", "FORCE_CUDA": "1"},
        ),
        Project("torchsort", "0.1.9", "a845c012e27d8cd14c7c072161ad39d87aa4168dd8a43a080b5534a37256f219"),
        Project(
            "torch-scatter",
            "2.1.2",
            "69b3aa435f2424ac6a1bfb6ff702da6eb73b33ca0db38fb26989c74159258e47",
            {"FORCE_ONLY_CUDA": "1", "WITH_SYMBOLS": "1"},
        ),
        Project(
            "nerfacc",
            "0.5.3",
            "01850cbbd71b6aeab059cbfb695755f8b6604f3fdfe48c44925b4b97c0c324db",
            {"WITH_SYMBOLS": "1"},
        ),
        Project(
            "causal-conv1d",
            "1.7.0",
            "3202758494eaa7b597ce1c282dfa188889506bfcb92cad3c407d26736bfcd32b",
            {"CAUSAL_CONV1D_FORCE_BUILD": "TRUE"},
        ),
        Project(
            "gsplat",
            "1.5.3",
            "343f080c470e891ba3c697c03bdf0952cb982d1d535fdc24adb23c2cb4fba906",
            {"WITH_SYMBOLS": "1"},
        ),
    ]
}

# Only for lazy builds: all but causal-conv1d take too long otherwise.
HEAVY_PROJECTS = {
    project.name: project
    for project in [
        Project(
            "flash-attn",
            "2.8.3.post2",
            "d0f9f0b08a986cdeadbffcf5ec8b3a8f514366c68ad1853d3ab061bc83cc340b",
            {"FLASH_ATTENTION_FORCE_BUILD": "TRUE"},
        ),
        PROJECTS["causal-conv1d"],
        Project(
            "mamba-ssm",
            "2.3.2.post1",
            "104cc47e9101e5401a675fa2b784f2952b9b037f3b1dd83b5ac544394e95d028",
            {"MAMBA_FORCE_BUILD": "TRUE"},
        ),
    ]
}


def download(project):
    """The path of the source package."""
    archive = DOWNLOADS / f"{project.name}-{project.version}.tar.gz"
    if archive.exists():
        return archive
    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DOWNLOADS) as folder:
        # pip runs setup.py to read the metadata, so it checks the digest first.
        requirement = Path(folder, "requirement.txt")
        requirement.write_text(f"{project.name}=={project.version} --hash=sha256:{project.sha256}")
        options = ["-q", "--no-deps", "--no-build-isolation", "--no-binary", project.name, "-d", folder]
        env = {**os.environ, "BUILD_NO_CUDA": "1", "CAUSAL_CONV1D_SKIP_CUDA_BUILD": "TRUE"}
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "-r", requirement], env=env, check=True
        )
        (fetched,) = Path(folder).glob("*.tar.gz")
        fetched.rename(archive)
    return archive


def installed(name, *arguments, part="."):
    """A folder among the downloads, with what pip installs from those arguments, or that part of it."""
    folder = DOWNLOADS / name
    if not folder.exists():
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=DOWNLOADS) as scratch:
            options = [
                "-q",
                "--no-compile",
                "--only-binary=:all:",
                "--platform=any",
                f"--target={scratch}/all",
            ]
            subprocess.run([sys.executable, "-m", "pip", "install", *options, *arguments], check=True)
            Path(scratch, "all", part).rename(folder)
    return folder


def helpers():
    """A folder for PYTHONPATH with what the projects import besides torch, for any interpreter."""
    return installed("helpers", "cython", "packaging", "rich", "wheel")


def cutlass_headers():
    return installed("cutlass", "--no-deps", "nvidia-cutlass==4.2.0.0", part="cutlass_library/source/include")


def unpack(project, destination):
    """A fresh copy of the project's sources at `destination`."""
    archive = download(project)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != project.sha256:
        raise RuntimeError(f"{archive} is not the published file; remove it")
    destination = Path(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(destination, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        subprocess.run(["tar", "xf", archive, "-C", folder], check=True)
        (top,) = Path(folder).iterdir()
        top.rename(destination)
    return destination
