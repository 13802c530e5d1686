"""Lists an environment's packages, and saves and restores their files.

It prints NAME=VALUE with a NUL after each.
usage: list | describe NAME... | save FOLDER NAME... | restore FOLDER NAME...
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

Facts = Iterator[tuple[str, object]]


def installed() -> dict[str, metadata.Distribution]:
    """By normalised name. The egg-info that a build leaves among the sources does not count."""
    found: dict[str, metadata.Distribution] = {}
    for package in metadata.distributions():
        if package.read_text("METADATA") and (name := package.metadata["Name"]):
            found.setdefault(re.sub(r"[-_.]+", "-", name).lower(), package)
    return found


def files_of(package: metadata.Distribution) -> list[Path]:
    return list(filter(Path.is_file, (Path(os.path.abspath(file.locate())) for file in package.files or ())))


def listing(name: str, package: metadata.Distribution) -> Facts:
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    record = Path(vars(package)["_path"], "METADATA").stat()
    # Indexes take no wheel with this tag.
    is_local = bool(origin or re.search(r"^Tag: .*-linux_", package.read_text("WHEEL") or "", re.M))
    yield from (("package", name), ("version", package.version), ("url", origin.get("url", "")))
    yield from (("stamp", f"{record.st_ino} {record.st_ctime_ns}"), ("local", int(is_local)))
    yield "megabytes", sum(file.stat().st_size for file in files_of(package)) >> 20 if is_local else 0


def description(name: str, package: metadata.Distribution) -> Facts:
    yield "package", name
    yield from (("requires", requirement) for requirement in package.requires or ())
    yield from (("binary", file) for file in files_of(package) if file.suffix in (".so", ".pyd"))
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        yield "sources", url2pathname(urlparse(origin["url"]).path)


def save(folder: Path, package: metadata.Distribution) -> None:
    folder.mkdir()
    files = files_of(package)
    for number, file in enumerate(files):
        shutil.copy2(file, folder / str(number))
    (folder / "files").write_text(json.dumps(list(map(str, files))))


def restore(folder: Path) -> None:
    for number, file in enumerate(json.loads((folder / "files").read_text())):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / str(number), file)


def main(action: str, *names: str) -> None:
    packages = installed()
    facts: list[tuple[str, object]] = []
    for name in packages if action == "list" else names[action != "describe" :]:
        if action == "save":
            save(Path(names[0], name), packages[name])
        elif action == "restore":
            restore(Path(names[0], name))
        else:
            facts += (listing if action == "list" else description)(name, packages[name])
    # The first NUL ends whatever a sitecustomize printed.
    sys.stdout.flush()
    texts = (f"{name}={value.as_posix() if isinstance(value, Path) else value}" for name, value in facts)
    sys.stdout.buffer.write(os.fsencode("\0".join(["", *texts, ""])))


main(*sys.argv[1:])
