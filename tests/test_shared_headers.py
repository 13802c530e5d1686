"""Sources that agree only in their first #include share its preprocessing, and are the stock programs."""

import json
import os
import random

import pytest
from same_program import output, stock_output

pytestmark = pytest.mark.sanitized

# A program shows which lines of its headers were read, in their order.
PRINT = """extern "C" int printf(const char *, ...);
#define NOTE(name, value) static int name = printf("%s=%d ", #name, value);
"""
ONCE = "#pragma once\n"


def guarded(name, text):
    return f"#ifndef {name}\n#define {name}\n{text}\n#endif\n"


def includes(*names):
    return "".join(f"#include {name}\n" for name in names)


def headers_steps(box, source, start=""):
    """How each `headers` step went, once the program has been compared with the stock one."""
    trace = box.root / "trace.json"
    flags = ["-I", box.path / "include", "-include", box.write("print.h", PRINT + start)]
    printed = output(box, source, "--cflags=" + " ".join(map(str, flags)), "--trace", trace)
    assert printed == stock_output(box, "g++", *flags, source)
    events = [
        event["args"] for event in json.loads(trace.read_text())["traceEvents"] if event["cat"] == "headers"
    ]
    return ["cached" if event["cached"] else event["method"] or "whole" for event in events]


def test_the_first_include_is_read_once_for_sources_that_go_on_differently(box):
    box.write(
        "include/lib/all.h",
        "#if !defined(NEVER)\n#pragma once\n#include <lib/part.h>\nNOTE(all, __COUNTER__)\n#endif\n",
    )
    box.write("include/lib/part.h", ONCE + "#define PART 7\nNOTE(part, 1)\n")
    box.write("include/lib/extra.h", ONCE + includes("<lib/all.h>", '"part.h"') + "NOTE(extra, PART)\n")
    box.write("own.h", guarded("OWN_H", includes("<lib/all.h>") + "NOTE(own, __LINE__)"))
    box.write("outer.h", ONCE + includes('"own.h"') + "NOTE(outer, __COUNTER__)\n")
    main = "NOTE(last, __COUNTER__ + __LINE__)\nint main() {}\n"
    box.write("alone.cpp", includes("<lib/all.h>") + main)
    assert headers_steps(box, "alone.cpp") == ["whole"]
    box.write("more.cpp", "\ufeff// A comment\n\n" + includes("<lib/all.h>", "<lib/extra.h>") + main)
    assert headers_steps(box, "more.cpp") == ["cached", "resumed"]
    box.write("nested.cpp", includes('"outer.h"', '"own.h"', "<lib/part.h>") + main)
    assert headers_steps(box, "nested.cpp") == ["cached", "resumed"]
    box.write("include/lib/part.h", ONCE + "#define PART 8\n")
    assert headers_steps(box, "more.cpp") == ["whole", "resumed"]


FIRST, NEXT = "include/lib/first.h", "include/lib/next.h"
TEST_X = "#ifdef X\nNOTE(x, 1)\n#else\nNOTE(x, 0)\n#endif\n"
# Each has the files, and whether gcc can go on after the first #include.
CASES = {
    "a repeat that keeps the macros": (
        {
            FIRST: ONCE + "#define X 1\n#define Y\nNOTE(first, 1)\n#undef Y\n",
            NEXT: '#include "first.h"\n' + TEST_X,
        },
        True,
    ),
    "a repeat whose macro gcc spells anew": (
        {FIRST: ONCE + "#define GLUE(a, b) a##b\n", NEXT: '#include "first.h"\n'},
        True,
    ),
    "a warning after the first": ({FIRST: ONCE + "#define X 1\n", NEXT: "#define X 2\n"}, False),
    "a repeat that would bring a macro back": (
        {FIRST: ONCE + "#define X 1\n", NEXT: '#undef X\n#include "first.h"\n' + TEST_X},
        False,
    ),
    "a repeat that would count": (
        {FIRST: ONCE + "NOTE(a, __COUNTER__)\n", NEXT: '#include "first.h"\nNOTE(b, __COUNTER__)\n'},
        False,
    ),
    "a repeat that would reach a new header": (
        {
            FIRST: ONCE + '#ifdef X\n#include "new.h"\n#endif\n',
            "include/lib/new.h": ONCE + "NOTE(fresh, 1)\n",
            NEXT: '#define X\n#include "first.h"\n#include "new.h"\n',
        },
        False,
    ),
    "a pragma that is not obeyed": (
        {
            FIRST: ONCE + "#define NAME a\n#include <lib/twice.h>\n#undef NAME\n",
            "include/lib/twice.h": '#ifdef _MSC_VER\n#pragma once\n#endif\nstatic int NAME = printf("+");\n',
            NEXT: "#define NAME b\n#include <lib/twice.h>\n",
        },
        False,
    ),
    "a pragma in a macro": (
        {
            FIRST: ONCE + '#define ONLY _Pragma("once")\n#define NAME a\n#include <lib/b.h>\n#undef NAME\n',
            "include/lib/b.h": 'ONLY\nstatic int NAME = printf("+");\n',
            NEXT: "#define NAME b\n#include <lib/b.h>\n",
        },
        False,
    ),
    "a header without a guard": ({FIRST: "NOTE(first, 1)\n", NEXT: "NOTE(next, 1)\n"}, False),
    "a push whose pop comes later": (
        {
            FIRST: ONCE + '#define X 1\n#pragma push_macro("X")\n#undef X\n#define X 2\n',
            NEXT: '#pragma pop_macro("X")\nNOTE(x, X)\n',
        },
        False,
    ),
    "a push and pop after the first": (
        {
            FIRST: ONCE + "#define X 1\n",
            NEXT: '#pragma push_macro("X")\n#undef X\n#pragma pop_macro("X")\nNOTE(x, X)\n',
        },
        True,
    ),
    "a guard that the first tests": (
        {"opener.h": guarded("X", "#include <lib/first.h>"), FIRST: ONCE + TEST_X},
        False,
    ),
    "a guard that the first expands": (
        {"opener.h": guarded("X", "#include <lib/first.h>"), FIRST: ONCE + "NOTE(size, X + 1)\n"},
        False,
    ),
    "a guard that is already defined": (
        {"opener.h": guarded("__GNUC__", "#include <lib/first.h>"), FIRST: ONCE + "NOTE(first, 1)\n"},
        False,
    ),
    "an opener that the first includes": (
        {
            "opener.h": ONCE + "#include <lib/first.h>\nNOTE(opener, 1)\n",
            FIRST: ONCE + '#include "../../opener.h"\nNOTE(first, 1)\n',
        },
        False,
    ),
    "the depth of includes": (
        {"opener.h": ONCE + "#include <lib/first.h>\n", FIRST: ONCE + "NOTE(level, __INCLUDE_LEVEL__)\n"},
        False,
    ),
    "a folder with a map of names": (
        {FIRST: ONCE, NEXT: "NOTE(next, 1)\n", "include/header.gcc": "lib/next.h lib/first.h\n"},
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_gcc_goes_on_only_where_that_gives_the_same_text(warm_box, case):
    files, resumes = CASES[case]
    for name, text in {NEXT: "", **files}.items():
        warm_box.write(name, text)
    first = '"opener.h"' if "opener.h" in files else "<lib/first.h>"
    warm_box.write("main.cpp", includes(first, "<lib/next.h>") + "int main() {}\n")
    assert headers_steps(warm_box, "main.cpp")[-1] == ("resumed" if resumes else "whole")


@pytest.mark.parametrize("age", [0, 60])
def test_a_copy_of_a_header_counts_as_gcc_counts_it(box, age):
    text = ONCE + 'static int NAME = printf("+");\n'
    box.write(FIRST, ONCE + "#define NAME a\n#include <lib/a.h>\n#undef NAME\n#define NAME b\n")
    changed = box.write("include/lib/a.h", text).stat().st_mtime - age
    os.utime(box.write(NEXT, text), (changed, changed))
    box.write("main.cpp", includes("<lib/first.h>", "<lib/next.h>") + "int main() {}\n")
    assert headers_steps(box, "main.cpp") == ["whole", "resumed"]


def test_a_warning_names_the_headers_that_lead_to_it(box):
    box.write(FIRST, ONCE + "inline int lacks_return() {}\n")
    box.write("opener.h", ONCE + "\n#include <lib/first.h>\n")
    box.write("main.cpp", '// One\n#include "opener.h"\nint main() {}\n')
    command = ["g++", "-Iinclude", "-c", box.path / "main.cpp"]
    assert box.cuweld("compile", *command).stderr == box.run(*command).stderr


def random_header(choose, number, count):
    """It adds to the string that the program prints. Only one with a guard may include an earlier header."""
    guard = choose.choice(["once", "once", "guard", "guard", None])
    others = [n for n in range(count) if n > number or (guard and choose.random() < 0.3)]
    lines = []
    for at in range(choose.randrange(1, 6)):
        macro, other = f"M{choose.randrange(4)}", choose.choice(others or [None])
        include = choose.choice([f"#include <lib/h{other}.h>", f'#include "h{other}.h"']) * bool(others)
        text = f'"{number}:" QUOTE(__LINE__ {macro})'
        choices = [include, include, text, f"#undef {macro}\n#define {macro} {number}", f"#undef {macro}"]
        choices += [f"#ifdef {choose.choice([macro, f'G{other}'])}\n{choose.choice([include, text])}\n#endif"]
        rare = ["QUOTE(__COUNTER__)", f'#pragma push_macro("{macro}")', f'#pragma pop_macro("{macro}")']
        lines.append(choose.choice(rare if choose.random() < 0.04 else choices + [include] * 6 * (not at)))
    text = "\n".join(lines) + "\n"
    return ONCE + text if guard == "once" else guarded(f"G{number}", text) if guard else text


@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 400), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_random_headers(warm_box, seeds):
    ways = set()
    for seed in seeds:
        choose, count = random.Random(seed), 7
        for number in range(count):
            warm_box.write(f"include/lib/h{number}.h", random_header(choose, number, count))
        names = [
            choose.choice([f"<lib/h{n}.h>", f'"include/lib/h{n}.h"'])
            for n in choose.choices(range(count), k=3)
        ]
        end = 'QUOTE(M0 M1 M2 M3 __COUNTER__);\nint main() { printf("%s", text); }\n'
        warm_box.write("main.cpp", includes(*names) + end)
        start = '#define SPELL(x) #x " "\n#define QUOTE(x) SPELL(x)\nconst char *text =\n'
        ways.update(headers_steps(warm_box, "main.cpp", start))
    assert {"resumed", "whole"} <= ways
