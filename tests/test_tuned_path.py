"""Each speed-up does only the work that an edit calls for, and avoids the traps that give a wrong program."""

import json
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.sanitized

SOURCE = """\
#include <cstdio>
template <class T> __global__ void scale(T *x) {
    *x *= 2;
}
int main(int count, char **) {
    if (count > 5) scale<float><<<1, 1>>>(nullptr);
    std::printf("%s:%d", __FILE_NAME__, __LINE__);
}
"""


def steps_run(box, *arguments, **options):
    """The steps that did not come from the cache, and what the program prints."""
    trace = box.root / "trace.json"
    built = box.build(*arguments, "--kind=exe", "--trace", trace, **options)
    assert built["fallbacks"] == []
    events = json.loads(trace.read_text())["traceEvents"]
    assert all(event["ph"] == "X" and event["dur"] >= 0 for event in events)
    ran = [event["name"] for event in events if not event["args"]["cached"] and "dryrun" not in event["name"]]
    return ran, subprocess.run(built["module"], capture_output=True, text=True).stdout


def tools(box, *arguments, **options):
    ran, output = steps_run(box, *arguments, **options)
    return {name.split()[0] for name in ran}, output


def test_an_edit_runs_only_the_steps_that_it_changes(box):
    box.write("a.cu", SOURCE)
    assert tools(box, "a.cu")[1] == "a.cu:7"
    box.write("a.cu", text := SOURCE.replace("*= 2", "*= 3"))
    assert tools(box, "a.cu")[0] == {"preprocess", "cicc", "ptxas", "fatbinary", "embed", "link"}
    box.write("a.cu", text := text.replace("%s:%d", "%s %d"))
    ran, output = tools(box, "a.cu")
    assert output == "a.cu 7" and not ran & {"headers", "ptxas"}
    box.write("a.cu", text := text.replace("*= 3;", "*= 3; // thrice"))
    assert tools(box, "a.cu") == (set(), "a.cu 7")
    moved = shutil.copytree(box.path, box.root / "else where")
    assert tools(box, "a.cu", cwd=moved) == (set(), "a.cu 7")
    box.write("a.cu", text.replace("    *x *=", "\n    *x *="))
    assert tools(box, "a.cu")[1] == "a.cu 8"
    box.write("b.cu", SOURCE)
    ran, output = tools(box, "b.cu")
    assert output == "b.cu:7" and "headers" not in ran


@pytest.mark.parametrize("reads_list", [False, True])
def test_a_new_architecture_is_compiled_alone_unless_the_code_reads_the_list(warm_box, reads_list):
    listing = "__device__ int archs[] = {__CUDA_ARCH_LIST__};\n" * reads_list
    warm_box.write("archs.cu", SOURCE + listing)
    steps_run(warm_box, "archs.cu", "--arch=sm_80")
    ran, _ = steps_run(warm_box, "archs.cu", "--arch=sm_80,sm_90")
    compiled = sorted(name[-3:-1] for name in ran if name.startswith("cicc"))
    assert compiled == (["80", "90"] if reads_list else ["90"])


def test_units_of_one_name_and_text_keep_their_anonymous_namespaces_apart(warm_box):
    for folder, number in ("one", 1), ("two", 2):
        warm_box.write(f"{folder}/own.h", f"#define NAME {folder}\n#define NUMBER {number}\n")
        warm_box.write(
            f"{folder}/unit.cu",
            """
            #include "own.h"
            namespace { struct Local { static int get() { return NUMBER; } }; }
            template <class T> __global__ void kernel() {}
            template <class T> const void *address() { return (const void *)kernel<T>; }
            int NAME(const void **where) { *where = address<Local>(); return Local::get(); }
            """,
        )
    warm_box.write(
        "main.cpp",
        """
        #include <cstdio>
        int one(const void **), two(const void **);
        int main() { const void *a, *b; int x = one(&a), y = two(&b); std::printf("%d%d%d", x, y, a != b); }
        """,
    )
    assert steps_run(warm_box, "main.cpp", "one/unit.cu", "two/unit.cu")[1] == "121"


def test_a_kernel_edit_that_changes_the_stub_reaches_the_host_object(warm_box):
    text = "template <int N> __device__ int constant = N;\n" + SOURCE
    warm_box.write("stub.cu", text)
    steps_run(warm_box, "stub.cu")
    warm_box.write("stub.cu", text.replace("*= 2", "*= constant<4>"))
    assert "g++" in tools(warm_box, "stub.cu")[0]
    warm_box.cuweld("verify", "stub.cu", "--kind=exe")


@pytest.mark.parametrize("flag", ["--rdc", "-DWHOLE"])
def test_a_definition_need_not_repeat_that_it_is_device_code(warm_box, flag):
    warm_box.write(
        "apart.cu",
        """
        template <class T> struct Pair {
            __host__ __device__ static T first();
            struct Inner { __device__ T second(); };
        };
        __device__ int uncalled();
        template <class T> T Pair<T>::first() { return 1; }
        template <class T> T Pair<T>::Inner::second() { return 2; }
        int uncalled() { return 3; }
        __global__ void sum(int *out) { *out = Pair<int>::first() + Pair<int>::Inner().second(); }
        int main() {}
        """,
    )
    assert (
        json.loads(warm_box.cuweld("verify", "apart.cu", "--kind=exe", flag, "--json").stdout)["fallbacks"]
        == []
    )


HEADER = """
#pragma once
#define KEPT 1
#pragma push_macro("KEPT")
#undef KEPT
#pragma pop_macro("KEPT")
#define GONE 1
#undef GONE
#undef GIVEN
#define TEXT(x) #x
#define EXPANDED(x) TEXT(x)
enum { FIRST = __COUNTER__ };
const char *const raw = R"(
#define INSIDE 1
)";
"""


@pytest.mark.parametrize(
    ("before", "expression"),
    [
        ("", "EXPANDED(KEPT)"),
        ("", "EXPANDED(GONE GIVEN INSIDE __COUNTER__ __LINE__ __FILE__ __INCLUDE_LEVEL__)"),
        ("", "raw"),
        ("", "EXPANDED(__BASE_FILE__)"),
        ("", "EXPANDED(TORCH_EXTENSION_NAME)"),
        ('#include "name.h"', "name"),
        ("#if TORCH_EXTENSION_NAME\n#error\n#endif\n#include <cstddef>", "EXPANDED(__LINE__)"),
        ("const char *here = __FILE__;\n#include <cstddef>", "here"),
        ('#line 50 "other.cpp"\n#include <cstddef>', "EXPANDED(__LINE__ __FILE__)"),
        ("#define A \\\r\n 1\r\n#inc\\\nlude <cstddef> /*\n*/", "EXPANDED(A __LINE__)"),
        ('#define AGAIN "state.h"\n#include AGAIN', "EXPANDED(__COUNTER__)"),
    ],
)
def test_the_rest_of_a_source_sees_the_state_that_its_headers_leave(warm_box, before, expression):
    box, defines = warm_box, ["-DGIVEN=1", "-DTORCH_EXTENSION_NAME=mine"]
    box.write("state.h", HEADER)
    box.write("name.h", "const char *name = EXPANDED(TORCH_EXTENSION_NAME);")
    text = f'\ufeff#include <cstdio>\n#include "state.h"\n{before}\nint main() {{ puts({expression}); }}'
    source = box.write("main.cpp", text.encode())
    box.run("g++", *defines, source, "-o", "stock")
    assert steps_run(box, "main.cpp", *defines)[1] == box.run("./stock").stdout


@pytest.mark.parametrize("header_reads_name", [False, True])
def test_extensions_that_differ_in_name_share_their_headers(box, header_reads_name):
    early = "TORCH_EXTENSION_NAME" if header_reads_name else "0"
    box.write("early.h", f"const int early = {early};")
    box.write(
        "main.cu",
        '#include <cstdio>\n#include "early.h"\n'
        'int main() { std::printf("%d %d", early, TORCH_EXTENSION_NAME); }',
    )
    for name in 1, 2:
        ran, output = tools(box, "main.cu", f"-DTORCH_EXTENSION_NAME={name}")
        assert ("headers" in ran, output) == (name == 1, f"{name * header_reads_name} {name}")


def test_a_headers_warning_is_shown_with_the_source_that_includes_it(warm_box):
    warm_box.write("old.h", "#warning old header\n")
    for name in "first", "second":
        warm_box.write(f"{name}.cpp", '#include "old.h"\nint main() {}\n')
        shown = warm_box.cuweld("build", f"{name}.cpp", "--kind=exe").stderr
        assert shown.count("warning: #warning old header") == 1
        assert f"from {warm_box.path}/{name}.cpp:1" in shown and f"{warm_box.path}/old.h:1" in shown


@pytest.mark.parametrize(
    ("name", "old", "new", "message", "at_once"),
    [
        ("a.cu", "*= 2;", "*= 2", 'a.cu(4): error: expected a ";"', True),
        ("a.cu", "__LINE__);", "__LINE__;", 'a.cu(7): error: expected a ")"', True),
        ("a.cu", "*= 2", "*= fatcor", 'a.cu(3): error: identifier "fatcor" is undefined', True),
        ("a.cu", "count > 5", "count.size()", "a.cu(6): error: expression must have class type", False),
        ("a.cpp", "0;", "0", "a.cpp:2:22: error: expected", True),
        ("a.cpp", "0;", "tpyo;", "a.cpp:2:21: error:", True),
        ("a.cpp", "0;", "vector<int>().size();", "a.cpp:2:21: error:", False),
    ],
)
def test_plain_mistakes_are_reported_without_a_stock_build(warm_box, name, old, new, message, at_once):
    text = SOURCE if name == "a.cu" else "#include <vector>\nint main() { return 0; }\n"
    warm_box.write(name, text.replace(old, new))
    shown = warm_box.cuweld("build", name, "--kind=exe", "-v", status=1).stderr
    assert ("goes to the stock command" not in shown) == at_once
    error = shown[shown.index("error[compile-failed]") :].split("\nhint:")[0]
    assert error.count(f"{warm_box.path}/{message}") == 1


def test_a_comment_still_silences_a_warning(warm_box):
    warm_box.write(
        "cases.cpp", "int main(int n, char **) { switch (n) { case 1: n++;\n// fall through\ncase 2: n++; } }"
    )
    assert "warning" not in warm_box.cuweld(
        "build", "cases.cpp", "--kind=exe", "--cflags=-Wextra"
    ).stderr.replace("draws a warning", "")


def test_plain_turns_every_speed_up_off(warm_box):
    warm_box.write("plain.cu", SOURCE)
    assert tools(warm_box, "plain.cu", env={"CUWELD_PLAIN": "1"})[0] == {"nvcc", "link"}


@pytest.mark.parametrize("flag", ["--threads=2", "-t2"])
def test_nvccs_own_threads_are_left_to_the_graph(warm_box, flag):
    warm_box.write("threads.cu", SOURCE)
    assert (
        steps_run(warm_box, "threads.cu", f"--cuda-flags={flag}", "--arch=sm_80,sm_86")[1] == "threads.cu:7"
    )


def test_line_tables_name_the_users_file_and_lines(warm_box):
    def tables(**options):
        binary = warm_box.build("lines.cu", "--kind=exe", "--lineinfo", "--arch=sm_90", **options)["module"]
        return shutil.copy(binary, warm_box.path / f"copy{len(options)}")

    for text in SOURCE, SOURCE.replace("    *x *=", "\n\n    *x *="):
        source = warm_box.write("lines.cu", text)
        tuned, stock = tables(), tables(env={"CUWELD_PLAIN": "1"})
        warm_box.cuweld("verify", "--binaries", tuned, stock)
        warm_box.cuweld("compile", "nvcc", "-lineinfo", "-Xfatbin=-compress=false", "-c", source)
        ptx = (warm_box.path / "lines.o").read_bytes()
        line = text[: text.index("*x *=")].count("\n") + 1
        assert f'"{source}"'.encode() in ptx and f".loc 1 {line} 5".encode() in ptx.replace(b"\t", b" ")


def test_the_environment_can_ask_for_a_trace(box):
    box.write("main.c", "int main(void) { return 0; }")
    box.build("main.c", "--kind=exe", env={"CUWELD_TRACE": "steps.json"})
    assert "link" in [e["cat"] for e in json.loads((box.path / "steps.json").read_text())["traceEvents"]]


@pytest.mark.parametrize("spelling", ["-include{}", "--include={}"])
def test_every_spelling_of_a_forced_include_is_read_once_with_the_headers(warm_box, spelling):
    warm_box.write("forced.h", "int unguarded = 7;\n")
    warm_box.write("main.cpp", '#include <cstdio>\nint main() { std::printf("%d", unguarded); }\n')
    ran, output = tools(warm_box, "main.cpp", "--cflags=" + spelling.format(warm_box.path / "forced.h"))
    assert output == "7" and "headers" in ran
