"""Preprocessing as a step of its own leaves files, positions and macros as the stock tools see them."""

import json
import shutil

import pytest
from same_program import SHOW, output, stock_output

pytestmark = pytest.mark.sanitized


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.c", '#pragma GCC target("bmi2")\n#ifdef __BMI2__\n#define N 2\n#else\n#define N 1\n#endif\n'),
        (
            "a.c",
            '_Pragma("GCC optimize(\\"fast-math\\")")\n#ifdef __FAST_MATH__\n'
            "#define N 2\n#else\n#define N 1\n#endif\n",
        ),
        (
            "a.cpp",
            "#include <source_location>\nconst int N =      std::source_location::current().column();\n",
        ),
        ("a.cpp", "int line(int n = __builtin_LINE()) { return n; }\nconst int N = 1+\\\nline();\n"),
    ],
)
def test_what_preprocessing_alone_would_change_takes_the_stock_command(warm_box, name, text):
    warm_box.write(name, f'#include <stdio.h>\n{text}int main() {{ printf("%d", N); }}\n')
    stock = stock_output(warm_box, *(["gcc"] if name == "a.c" else ["g++", "-std=c++20"]), "-O2", name)
    assert output(warm_box, name, "--cflags=-std=c++20", tuned=False) == stock


@pytest.mark.parametrize("name", ["a.c", "a.cpp", "a.cu"])
@pytest.mark.parametrize(
    ("header", "condition", "flags"),
    [
        ("", "__has_include(__FILE__)", []),
        ("#define ME __FILE__", "__has_include(ME)", []),
        ("#define FOUND __has_include(__FILE__)", "FOUND", []),
        ("#define HAS(name) __has_include(name)", "HAS(__FILE__)", []),
        ("", "__has_include(ME)", ["-DME=__FILE__"]),
    ],
    ids=["itself", "name in a header", "probe in a header", "wrapped", "name in a flag"],
)
def test_a_file_finds_itself_with_has_include(warm_box, name, header, condition, flags):
    warm_box.write("probe.h", header + "\n")
    text = f"#if {condition}\n#define N 2\n#else\n#define N 1\n#endif\n"
    warm_box.write(name, f'#include <stdio.h>\n#include "probe.h"\n{text}' + SHOW % "N")
    assert output(warm_box, name, *flags) == "2"


PACKED = "#define TWO 2\n#pragma pack(push, %s)\nstruct P { char c; double d; };\n#pragma pack(pop)\n"


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
@pytest.mark.parametrize(
    ("text", "tuned"),
    [
        (PACKED % "TWO" + SHOW % "int(sizeof(P))", False),
        (PACKED % "2" + SHOW % "int(sizeof(P))", True),
        ("#define SUM(a, b) a + b\n" + SHOW % "SUM(1,\n2) + __builtin_LINE()", False),
        ("template <class F> void f(F) { puts(__PRETTY_FUNCTION__); }\nint main() { f(   [] {}); }", False),
    ],
    ids=["macro in a pragma", "number in a pragma", "line", "lambda"],
)
def test_what_clang_reads_otherwise_once_preprocessed_takes_the_stock_command(warm_box, text, tuned):
    source = warm_box.write("a.cpp", f"#include <stdio.h>\n{text}\n")
    stock = stock_output(warm_box, "clang++", source)
    assert output(warm_box, source, "--host-compiler=clang++", tuned=tuned) == stock


@pytest.mark.parametrize("route", ["-Wp,", "-Xpreprocessor "])
def test_a_flag_for_the_preprocessor_reaches_the_compiler_too(warm_box, route):
    warm_box.write("char.cpp", "#include <stdio.h>\n" + SHOW % "int(char(200))")
    assert output(warm_box, "char.cpp", f"--cflags={route}-funsigned-char", tuned=False) == "200"


def test_files_of_one_name_that_are_compiled_in_two_folders_link_together(warm_box):
    for folder in "a", "b":
        warm_box.write(f"{folder}/k.cu", f"__global__ void kernel_{folder}() {{}}\n")
        warm_box.cuweld("compile", "nvcc", "-c", "k.cu", cwd=warm_box.path / folder)
    warm_box.run("ld", "-r", "a/k.o", "b/k.o", "-o", "both.o")
    assert {"kernel_a()", "kernel_b()"} <= set(warm_box.run("nm", "-C", "both.o").stdout.split())


def test_an_edit_counts_after_what_looks_like_a_headers_name(warm_box):
    for number in "1", "2":
        text = f'int main(int important, char **) {{ if (important < 3) printf("-> http://{number}"); }}\n'
        warm_box.write("link.cpp", "#include <stdio.h>\n" + text)
        assert output(warm_box, "link.cpp") == f"-> http://{number}"


def test_a_raw_string_may_hold_a_line_marker(warm_box):
    marker = f'\n# 1 "{warm_box.path}/a.h"\n'
    warm_box.write("raw.cpp", f'#include <stdio.h>\nint main() {{ fputs(R"({marker})", stdout); }}\n')
    assert output(warm_box, "raw.cpp", tuned=False) == marker


def test_a_header_beside_the_source_may_include_the_next_of_its_name(warm_box):
    warm_box.write("base/config.h", "#define WIDE 1\n")
    warm_box.write("config.h", '#pragma once\n#include_next "config.h"\n')
    choice = "#if WIDE\nconst int n = 8;\n#else\nconst int n = 4;\n#endif\n"
    warm_box.write("main.cpp", f'#include <stdio.h>\n#include "config.h"\n{choice}{SHOW % "n"}\n')
    assert output(warm_box, "main.cpp", "-Ibase") == "8"


def test_another_unit_may_read_a_location(warm_box):
    declaration = "void note(std::source_location at = std::source_location::current());"
    warm_box.write("log.h", f"#include <source_location>\n{declaration}\n")
    warm_box.write(
        "log.cpp",
        '#include "log.h"\n#include <cstdio>\n'
        'void note(std::source_location at) { printf("%u %s", at.column(), at.function_name()); }\n',
    )
    warm_box.write(
        "main.cpp",
        '#include "log.h"\n#include <ratio>\ntemplate <class Unit> void scale() {     note(); }\n'
        "int main() { scale<std::ratio<1000>>(); }\n",
    )
    stock = stock_output(warm_box, "g++", "-std=c++20", "main.cpp", "log.cpp")
    assert output(warm_box, "main.cpp", "log.cpp", "--cflags=-std=c++20", tuned=False) == stock


def test_many_units_with_headers_of_their_own_are_checked_together(warm_box):
    headers = ["vector", "regex", "thread", "random", "filesystem", "future", "complex", "variant"]
    for number, header in enumerate(headers):
        warm_box.write(f"u{number}.cpp", f"#include <{header}>\nint f{number}() {{ return {number}; }}\n")
    warm_box.write("main.cpp", "#include <stdio.h>\nint f7();\n" + SHOW % "f7()")
    assert output(warm_box, "main.cpp", *(f"u{number}.cpp" for number in range(len(headers)))) == "7"


def test_a_librarys_macro_names_the_file_with_a_folder(warm_box):
    warm_box.write("check.cpp", "#include <cassert>\nint main(int count, char **) { assert(count > 5); }\n")
    built = warm_box.build("check.cpp", "--kind=exe", "--cflags=-UNDEBUG")
    assert " ./check.cpp:2: " in warm_box.run(built["module"], status=None).stderr


@pytest.mark.parametrize(
    ("name", "header", "expression", "options"),
    [
        ("a.cpp", "", "__FILE__", []),
        ("a.cu", "#define HERE __FILE__", "HERE", []),
        ("a.cpp", "inline const char *here() { return __FILE__; }", "here()", []),
        ("a.cpp", "inline const char *here(const char *f = __builtin_FILE()) { return f; }", "here()", []),
        ("a.cpp", "", "HERE", ["-DHERE=__FILE__"]),
    ],
)
def test_the_users_own_file_macro_finds_the_file_after_a_move(warm_box, name, header, expression, options):
    for folder in "first", "second":
        warm_box.write(f"{folder}/here.h", header + "\n")
        warm_box.write(
            f"{folder}/{name}",
            f'#include <stdio.h>\n#include "here.h"\nint main() {{ puts({expression}); }}\n',
        )
        expected = "here.h" if "return __FILE__" in header else name
        assert output(warm_box, f"{folder}/{name}", *options) == f"{warm_box.path / folder / expected}\n"


@pytest.mark.parametrize(("in_kernel", "reused"), [("assert(x)", True), ("*x = sizeof __FILE__", False)])
def test_a_clone_reuses_the_kernels_that_do_not_depend_on_its_place(warm_box, in_kernel, reused):
    warm_box.write("elsewhere/include/factor.h", f"#define FACTOR {len(in_kernel)}\n")
    for clone in "one", "another":
        warm_box.write(f"{clone}/setup.py", "")
        warm_box.write(
            f"{clone}/include/check.h", "#include <cassert>\n#include <cstdio>\n#define SAY puts(__FILE__)\n"
        )
        source = warm_box.write(
            f"{clone}/src/k.cu",
            '#include "check.h"\n#include "factor.h"\n'
            f"template <int N> __global__ void k(int *x) {{ {in_kernel}; *x *= N; }}\n"
            "int main(int c, char **) { SAY; if (c > 5) k<FACTOR><<<1, 1>>>(0); }\n",
        )
        trace = warm_box.root / "trace.json"
        printed = output(warm_box, source, f"-I{clone}/include", "-Ielsewhere/include", "--trace", trace)
        assert printed == f"{source}\n"
    (cicc,) = [event for event in json.loads(trace.read_text())["traceEvents"] if event["cat"] == "cicc"]
    assert cicc["args"]["cached"] == reused
