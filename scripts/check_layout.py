"""Checks the rules of ARCHITECTURE.md that a compiler does not: the order of folders, cycles and names."""

import re
import sys
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
# Each folder includes only itself and those before it.
FOLDERS = [
    *("base", "os", "binary", "source", "cache", "host", "flags", "repair", "toolchain", "loader"),
    *(
        "project",
        "plan",
        "exec",
        "lazy",
        "compile",
        "diagnose",
        "verify",
        "driver",
        "install",
        "kernels",
        "runtime",
    ),
    *("configure", "cli", "python"),
]
# Arenas take their pages from the system, and how a path is spelled depends on it.
ALWAYS_ALLOWED = {"os/pages", "os/this_system"}


def read_includes() -> dict[str, set[str]]:
    """By module, which is a header and the source of the same name."""
    includes = defaultdict(set)
    for path in SOURCE.rglob("*.[ch]"):
        module = path.relative_to(SOURCE).with_suffix("").as_posix()
        includes[module] |= set(re.findall(r'^#include "(\w+/[\w/]+)\.h"', path.read_text(), re.M)) - {module}
    return dict(includes)


def order_faults(includes: dict[str, set[str]]) -> list[str]:
    def place(module: str) -> int:
        return FOLDERS.index(module.split("/")[0])

    strangers = sorted(module for module in includes if module.split("/")[0] not in FOLDERS)
    return [f"{module} is in no listed folder" for module in strangers] or [
        f"{module} includes {other}.h, whose folder comes later"
        for module, others in sorted(includes.items())
        for other in sorted(others - ALWAYS_ALLOWED)
        if place(other) > place(module)
    ]


def cycle_faults(includes: dict[str, set[str]]) -> list[str]:
    reach = {}
    for module in includes:
        reach[module], pending = {module}, [module]
        while pending:
            new = includes.get(pending.pop(), set()) - reach[module]
            reach[module] |= new
            pending += new
    cycles = {" ".join(sorted(b for b in reach[a] if a in reach.get(b, ()))) for a in includes}
    return [f"these include each other: {cycle}" for cycle in sorted(cycles) if cycle.count(" ") > 1]


def name_faults() -> list[str]:
    """A header's own name, and each type that it declares, mean one thing in all the source."""
    owners, public = defaultdict(set), set()
    for path in SOURCE.rglob("*.[ch]"):
        module = path.relative_to(SOURCE).with_suffix("").as_posix()
        names = re.findall(r"^(?:\}|typedef (?!struct \w+ \w+;).*) ([A-Z]\w+);", path.read_text(), re.M)
        if path.suffix == ".h":
            names.append(path.name)
            public.update(names)
        for name in names:
            owners[name].add(module)
    return [
        f"{name} names something in each of {', '.join(sorted(owners[name]))}"
        for name in sorted(public)
        if len(owners[name]) > 1
    ]


def main() -> int:
    includes = read_includes()
    faults = order_faults(includes) + cycle_faults(includes) + name_faults()
    for fault in faults:
        print(f"src: {fault}", file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
