"""Unpacks a wheel's binaries, and prints its facts as NAME=VALUE with a NUL after each.

usage: WHEEL FOLDER
"""

import importlib
import json
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator
from email.parser import BytesHeaderParser

MOST_ENTRIES = 500_000
MOST_BINARY_BYTES = 16 << 30
MOST_METADATA_BYTES = 16 << 20


def read_metadata(wheel: zipfile.ZipFile, name: str) -> bytes:
    for entry in wheel.infolist():
        if re.fullmatch(rf"[^/]+\.dist-info/{name}", entry.filename):
            if entry.file_size > MOST_METADATA_BYTES:
                raise ValueError(f"its {name} is larger than 16 MiB")
            return wheel.read(entry)
    return b""


def admits_this_python(specifier: str) -> bool:
    for name in "packaging.specifiers", "pip._vendor.packaging.specifiers":
        try:
            versions = importlib.import_module(name).SpecifierSet(specifier)
        except (ImportError, ValueError):
            continue
        return ".".join(map(str, sys.version_info[:3])) in versions
    return True


def describe(wheel: zipfile.ZipFile) -> Iterator[tuple[str, object]]:
    tags = BytesHeaderParser().parsebytes(read_metadata(wheel, "WHEEL")).get_all("Tag")
    if not tags:
        raise ValueError("it has no .dist-info/WHEEL file with tags")
    yield from (("tag", str(tag).strip()) for tag in tags)
    metadata = BytesHeaderParser().parsebytes(read_metadata(wheel, "METADATA"))
    yield from (("requires", text) for text in metadata.get_all("Requires-Dist", []))
    if not admits_this_python(str(metadata.get("Requires-Python", ""))):
        yield "other_python", metadata["Requires-Python"]
    record = json.loads(read_metadata(wheel, "cuweld.json") or "{}")
    for key in "cuda", "torch", "torch_requirement":
        if record.get(key):
            yield f"built_for_{key}", record[key]


def unpack(wheel: zipfile.ZipFile, folder: str) -> Iterator[tuple[str, object]]:
    entries = [
        entry for entry in wheel.infolist() if re.search(r"\.(so(\.\d+)*|pyd|dll|kernels)$", entry.filename)
    ]
    # zipfile stops at the size that an entry declares.
    if sum(entry.file_size for entry in entries) > MOST_BINARY_BYTES:
        raise ValueError("its binaries unpack to more than 16 GiB")
    for entry in entries:
        name = re.sub(r"^[^/]+\.data/(platlib|purelib)/", "", entry.filename)
        if name.startswith("/") or ".." in name.split("/"):
            raise ValueError(f"its entry {entry.filename} points outside it")
        path = os.path.join(folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with wheel.open(entry) as source, open(path, "wb") as target:
            shutil.copyfileobj(source, target, 1 << 20)
        yield "binary", name


def main(path: str, folder: str) -> None:
    try:
        with zipfile.ZipFile(path) as wheel:
            if len(wheel.infolist()) > MOST_ENTRIES:
                raise ValueError(f"it has more than {MOST_ENTRIES} entries")
            facts = [*describe(wheel), *unpack(wheel, folder)]
    except Exception as error:  # each of zipfile's codecs has errors of its own
        facts = [("error", str(error) or "it ends too early")]
    texts = (f"{name}={value}".replace("\0", " ") for name, value in facts)
    # The first NUL ends whatever a sitecustomize printed.
    sys.stdout.flush()
    sys.stdout.buffer.write(os.fsencode("\0".join(["", *texts, ""])))


main(*sys.argv[1:])
