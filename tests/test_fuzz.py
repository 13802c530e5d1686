"""libFuzzer on the readers of binaries and text: a short run, or FUZZ_SECONDS for each (`make fuzz`)."""

import os
import re
import shutil
import struct

import pytest
from conftest import CASES, ROOT
from test_kernel_builds import ODD_DECLARATIONS

DATA = ROOT / "tests/unit/data"
LIBRARY = """
#include <stdio.h>
__attribute__((section(".nv_fatbin"), used)) static const unsigned char code[] = {%s};
const char *names[] = {"a"};
__attribute__((constructor)) void PyInit_demo(void) { puts(names[0]); }
"""


def build_fuzzer(box, entry, *patterns):
    sanitizers = ["clang", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    box.write("empty.c", "int LLVMFuzzerTestOneInput(void) { return 0; }")
    if not shutil.which("clang") or box.run(*sanitizers, "empty.c", status=None).returncode:
        pytest.skip("needs clang with libFuzzer")
    source = ROOT / "src"
    files = [path for pattern in patterns for path in source.glob(pattern)]
    files += [source / f"base/{name}.c" for name in ("arena", "error", "hash", "map", "pack", "path", "text")]
    files += [source / f"os/posix/{name}.c" for name in ("files", "library", "locale", "pages")]
    flags = ["-O1" if "FUZZ_SECONDS" in os.environ else "-O0", "-g", "-D_GNU_SOURCE", f"-I{source}"]
    box.run(*sanitizers, *flags, *files, ROOT / f"tests/fuzz/{entry}.c", "-ldl", "-o", entry)
    return box.path / entry


@pytest.fixture(scope="module")
def fuzzer(module_box):
    return build_fuzzer(module_box, "readers", "binary/**/*.c")


@pytest.fixture(scope="module")
def text_fuzzer(module_box):
    others = ["base/env.c", "base/shell.c", "flags/options.c", "compile/dryrun.c"]
    return build_fuzzer(module_box, "text", "source/*.c", "source/narrow/*.c", *others)


def fuzz(box, fuzzer, reader, runs=3000):
    seconds = os.environ.get("FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={runs}"]
    log = box.run(fuzzer, "seeds", "-timeout=25", *length).stderr
    print(reader, log.splitlines()[-1])
    assert log.splitlines()[-1].startswith("Done ")


def small_pe():
    """A DLL with one import, one export and some device code."""
    code = (DATA / "lz4.fatbin").read_bytes()
    tables = struct.pack("<12xI24x", 0x1000 + 84) + struct.pack("<24xI4xI4x", 1, 0x1000 + 80)
    tables += struct.pack("<I", 0x1000 + 90) + b"a.dll\0PyInit_demo\0"
    headers = struct.pack("<2s58xI", b"MZ", 64) + struct.pack("<4sHH12xHH", b"PE", 0x8664, 2, 240, 0x2000)
    headers += struct.pack("<H106xIIIII112x", 0x20B, 16, 0x1000 + 40, 40, 0x1000, 40)
    headers += struct.pack("<8s4xIII16x", b".rdata", 0x1000, len(tables), 408)
    headers += struct.pack("<8s4xIII16x", b".nv_fatb", 0x2000, len(code), 408 + len(tables))
    return headers + tables + code


def write_seeds(box, reader):
    if reader == "fatbin":
        for path in DATA.glob("*.fatbin"):
            box.write(f"seeds/{path.name}", path.read_bytes())
    elif reader == "pe":
        shown = box.cuweld("inspect", box.write("seeds/demo.pyd", small_pe()), status=1).stdout
        assert all(part in shown for part in ("Windows Python module", "a.dll", "sm_90a"))
    else:
        box.write("a.c", LIBRARY % ",".join(map(str, (DATA / "lz4.fatbin").read_bytes())))
        box.write("versions", "V1 { global: *; };")
        (box.path / "seeds").mkdir()
        flags = "-Wl,-z,noseparate-code,-z,norelro,--version-script=versions,-rpath,$ORIGIN,-soname,a.so"
        box.run("cc", "-shared", "-fPIC", flags, "a.c", "-o", "seeds/a.so")


@pytest.mark.parametrize("reader", ["elf", "pe", "fatbin"])
def test_the_reader_survives(warm_box, fuzzer, reader):
    write_seeds(warm_box, reader)
    fuzz(warm_box, fuzzer, reader)


def text_seeds(box, reader):
    sources = [path for path in sorted(CASES.glob("*/*")) if path.stat().st_size < 3000]
    if reader == "sources":
        return [b"s" + path.read_bytes() for path in sources]
    if reader == "preprocessed":
        lines = [re.sub(r"(?m)^#.*|//.*", "", path.read_text()) for path in sources]
        return [f'p# 1 "/library/a.h" 1 3\n{text}\n# 2 "/a.cu" 2\n{text}'.encode() for text in lines]
    box.write("a b#$.cu", "")
    unit = box.build("a b#$.cu", "--kind=shared")["units"][0]
    if reader == "dryrun":
        return [b"n" + box.run(unit["compiler"], "--dryrun", "-dc", unit["source"]).stderr.encode()]
    return [b"d" + box.run("g++", "-M", "-MP", "-xc++", "-includestddef.h", unit["source"]).stdout.encode()]


@pytest.mark.parametrize("reader", ["sources", "preprocessed", "depfile", "dryrun"])
def test_the_text_reader_survives(warm_box, text_fuzzer, reader):
    for number, seed in enumerate(text_seeds(warm_box, reader)):
        warm_box.write(f"seeds/{number}", seed)
    fuzz(warm_box, text_fuzzer, reader)


def test_the_reader_of_declarations_survives(warm_box):
    warm_box.write("seeds/odd.cu", ODD_DECLARATIONS)
    fuzzer = build_fuzzer(warm_box, "declarations", "source/*.c", "source/bare/*.c")
    fuzz(warm_box, fuzzer, "declarations", runs=10000)
