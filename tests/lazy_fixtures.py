"""What the tests of lazy kernels share."""

import re
import struct

import pytest
from conftest import ROOT

# With the sources, it takes the place of CUDA's runtime.
STAND_IN = ROOT / "tests/stand_ins/cudart.cpp"
RUNTIMES = [pytest.param([STAND_IN], id="stand-in"), pytest.param([], id="gpu", marks=pytest.mark.gpu)]


def arch_for(runtime):
    return ["--arch", "9.0" if runtime else "native"]


def compiled(done):
    """The kernels that a process said it compiled."""
    return re.findall(r"^cuweld: compiling (.*) of \S+ for \w+$", done.stderr, re.M)


def machine_code(data):
    """Of the cubins that lie uncompressed in some bytes, each kernel's code by its name."""
    kernels = {}
    for start in (found.start() for found in re.finditer(rb"(?s)\x7fELF.{14}\xbe\x00", data)):
        (table,), (count, names) = (
            struct.unpack_from(form, data, start + at) for form, at in (("<Q", 40), ("<HH", 60))
        )
        sections = [struct.unpack_from("<I20xQQ", data, start + table + 64 * i) for i in range(count)]
        for name_at, offset, size in sections:
            at = start + sections[names][1] + name_at
            name = data[at : data.index(b"\0", at)].decode()
            if name.startswith(".text."):
                kernels[name.removeprefix(".text.")] = data[start + offset : start + offset + size]
    return kernels


def recorded_code(folder):
    files = (path for path in folder.glob("*/lazy-kernels/**/*") if path.is_file())
    return machine_code(b"".join(path.read_bytes() for path in files))
