"""cuweld's own CPU time and memory, without the compilers', as a project grows (docs/reference/cache.md)."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import samples
from conftest import Sandbox

LOAD = """
import glob, json, resource, time, cuweld
def memory(name):
    return int(next(line for line in open("/proc/self/status") if line.startswith(name)).split()[1]) / 1024
sources = sorted(glob.glob("src/*.c*"))
before, cpu, began = memory("VmRSS"), time.process_time(), time.monotonic()
value = cuweld.load(sources, include_dirs="include", arch="90").value()
print(json.dumps([value, time.process_time() - cpu, time.monotonic() - began, memory("VmHWM") - before]))
"""


def write_part(box, suffix, number, value):
    box.write(f"include/part{number}.h", f"#include <stdint.h>\nint32_t part{number}();\n")
    code = f"int32_t part{number}() {{ return SCALE * {value}; }}"
    box.write(f"src/part{number}{suffix}", f'#include "common.h"\n#include "part{number}.h"\n{code}\n')


def measure(folder, files, suffix):
    box = Sandbox(folder)
    box.write("src/common.h", "#include <stdlib.h>\n#define SCALE 2\n")
    box.write("src/demo.cpp", samples.module("part1()", before='#include "part1.h"'))
    for number in range(1, files):
        write_part(box, suffix, number, number)
    changes = {
        "cold": lambda: None,
        "nothing changed": lambda: None,
        "one file edited": lambda: write_part(box, suffix, 1, 21),
        "a file added beside the sources": lambda: box.write("src/notes.txt", ""),
    }
    for row, (name, change) in enumerate(changes.items()):
        change()
        value, *figures = json.loads(box.python(LOAD).stdout)
        assert value == (2 if row < 2 else 42)
        yield name, figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int, nargs="*", default=[100, 300, 1000])
    parser.add_argument("--suffix", default=".cpp")
    arguments = parser.parse_args()
    print(
        "| Work | Files | Own CPU time | For each file | Wall time | Own memory |\n|---|--:|--:|--:|--:|--:|"
    )
    for files in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            for name, (cpu, wall, memory) in measure(Path(folder), files, arguments.suffix):
                times = f"{cpu:.3f} s | {1000 * cpu / files:.2f} ms | {wall:.2f} s"
                print(f"| {name} | {files} | {times} | {memory:.0f} MiB |", flush=True)


main()
