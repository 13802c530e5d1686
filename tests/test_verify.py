"""`cuweld verify` finds planted differences, and nothing else."""

import json
import shutil

import pytest
from conftest import CASES
from samples import KERNEL, module

pytestmark = pytest.mark.sanitized

PROGRAM = """
#include <cassert>
#include <cstdio>
__constant__ float weights[2] = {1, 2};
namespace {
__global__ void __launch_bounds__(64) scale(float *x) { assert(x); x[0] *= 3 + weights[1]; }
}
static __global__ void greet() { printf("hello\\n"); }
static int table[] = {5, 6, 7};
static int started = puts("starting");
static __attribute__((noinline)) double half(double x) { return x * 0.5; }
int host(float *x, int i) {
    scale<<<1, 1>>>(x);
    greet<<<1, 1>>>();
    return table[i]++ + half(i) + printf("%s: done", __FILE__) + started + 100;
}
"""
ARCHS = "--arch=sm_90,compute_80"


def differences(done, member="differences"):
    return {(item["kind"], item["name"], item["arch"]) for item in json.loads(done.stdout)[member]}


def compare(box, first, second, verdict):
    done = box.cuweld("verify", "--binaries", first, second, "--json", status=int(verdict != "same"))
    report = json.loads(done.stdout)
    assert (report["verdict"], report["same"]) == (verdict, verdict == "same"), report
    return done


def host_library(box, name, text, *flags):
    box.write("host.cpp", text)
    box.run("g++", "-O2", "-shared", "-fPIC", *flags, "host.cpp", "-o", name)
    return name


def faulty_compiler(box, edit, condition="true"):
    """A stand-in for a fault in the tuned path: a compiler that miscompiles what is already preprocessed."""
    path = box.write(
        "faulty/g++",
        f"""
        #!/bin/sh
        for word; do
            case $word in *.ii|unit.*.cpp) [ -f "$word" ] && {condition} && sed -i '{edit}' "$word";; esac
        done
        exec {shutil.which("g++")} "$@"
        """,
    )
    path.chmod(0o755)
    return f"--host-compiler={path}"


@pytest.fixture(scope="module")
def stock(module_box):
    """Built the stock way, in another folder than the others."""
    module_box.write("some where/a.cu", PROGRAM)
    return module_box.build("some where/a.cu", "--kind=shared", ARCHS, env={"CUWELD_PLAIN": "1"})["module"]


def test_finds_no_difference_between_the_stock_and_tuned_builds(module_box, stock):
    report = json.loads(
        module_box.cuweld("verify", "some where/a.cu", "--kind=shared", ARCHS, "--json").stdout
    )
    assert (report["verdict"], report["same"]) == ("same", True)
    assert report["fallbacks"] == report["not_compared"] == report["undecided"] == []
    assert report["first"] != report["second"]
    compare(module_box, report["first"], report["second"], "same")
    assert report["compared"]["kernel"] == 4 and all(report["compared"].values())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", None),
        ("*= 3", "*= 4", ("kernel", "(anonymous namespace)::scale(float*)", "sm_90")),
        ("*= 3", "*= 4", ("kernel", "(anonymous namespace)::scale(float*)", "compute_80")),
        ("(64)", "(128)", ("kernel", "(anonymous namespace)::scale(float*)", "sm_90")),
        ("{1, 2}", "{1, 9}", ("device-data", "weights", "sm_90")),
        ("hello", "howdy", ("device-data", "string literals", "sm_90")),
        ("+ 100", "+ 101", ("function", "host(float*, int)", None)),
        ("done", "gone", ("function", "host(float*, int)", None)),
        ("0.5", "0.7", ("function", "half(double)", None)),
        ("6, 7", "6, 8", ("data", "table", None)),
        ("int host(", "int extra; int host(", ("export", "extra", None)),
        ("starting", "stopping", "initialiser"),
        ('= puts("starting")', "= 1", "initialiser"),
    ],
)
def test_finds_a_planted_difference(module_box, stock, old, new, expected):
    module_box.write("a.cu", PROGRAM.replace(old, new))
    changed = module_box.build("a.cu", "--kind=shared", ARCHS, "-o", "changed")["module"]
    found = differences(
        module_box.cuweld("verify", "--binaries", stock, changed, "--json", status=int(bool(expected)))
    )
    if expected is None:
        assert found == set()
    elif isinstance(expected, str):
        assert expected in {kind for kind, _, _ in found}
    else:
        assert expected in found and {kind for kind, _, _ in found} == {expected[0]}


# Each `PICK(a, b)` in turn is the only one that takes its second value. The comment says what must differ.
HOST_PLANTS = r"""
extern "C" int puts(const char *), take(const void *);
void one(), other();
__attribute__((noinline)) static int north(int x) { return take(&x) + 1; }
__attribute__((noinline)) static int south(int x) { return take(&x) + 2; }
int both(int x) { return north(x) * south(x); }
thread_local long depth = PICK(5, 6); // data depth
thread_local char scratch[PICK(16, 24)]; // data scratch
static thread_local int left, right;
int *either(bool x) { return x ? &left : &right; }
int *own() { return &PICK(left, right); } // function own()
short pool[PICK(300, 301)]; // data pool
int (*route)(int) = PICK(north, south); // data route
int scaled(int x) { return x * PICK(3, 8); } // function scaled(int)
int turn(int x) { return PICK(north, south)(x) + 1; } // function turn(int)
void call() { PICK(one, other)(); } // function call()
void chatter() { puts("a"); PICK(, puts("a")); } // function chatter()
long double rate() { return PICK(1.5L, 2.5L); } // function rate()
const char *packed() { return PICK("key\0north", "key\0south"); } // function packed()
const char32_t *wide() { return PICK(U"width", U"widty"); } // function wide()
const char *model() { return PICK("/srv/1/net.bin", "/srv/2/net.bin"); } // function model()
void fill() { int a[80] = {9, 8, 7, 6, 5, 4, 3, 2, 1, MANY, PICK(1, 2)}; take(a); } // function fill()
void guard() { try { one(); } catch (PICK(int, unsigned)) { puts("b"); } } // function guard()
void sealed() PICK(, noexcept) { one(); puts("c"); } // function sealed()
PICK(, __attribute__((destructor))) void finish() { puts("d"); } // initialiser finish()
__attribute__((used, section("hooks"))) static int PICK(hook = 1, rival = 2); // data section hooks
asm(".text; .globl raw; raw: mov $" PICK("1", "2") ", %eax; ret"); // function raw
asm(".section .rodata; .globl blob; blob: .ascii \"" PICK("brim", "brow") "\"; .text"); // data blob
"""
# The same, where the binaries alone do not settle it.
HOST_DOUBTS = r"""
const char *header() { return PICK("/srv/1/rules.h", "/srv/2/rules.h"); } // function header()
const char *label() { return PICK("T g() [with T = char]", "T g() [with T = bool]"); } // function label()
alignas(PICK(8, 256)) char arena[512]; // data section .bss
__attribute__((used)) inline void shut() PICK(, noexcept) { one(); asm(""); } // function shut()
PICK(, __attribute__((weak)) void spare() {}) // export spare()
"""


def picked(text, chosen=()):
    lines = ["#define FIRST(a, b) a", "#define SECOND(a, b) b", f"#define MANY {', '.join('3' * 66)}"]
    lines += [line.replace("PICK", "SECOND" if line in chosen else "FIRST") for line in text.splitlines()]
    return "\n".join(lines) + "\n"


def plants(text):
    return {line: tuple(line.split("// ")[1].split(" ", 1)) for line in text.splitlines() if "PICK" in line}


@pytest.fixture(scope="module")
def host_base(module_box):
    return host_library(module_box, "base.so", picked(HOST_PLANTS + HOST_DOUBTS))


@pytest.mark.parametrize("line", plants(HOST_PLANTS + HOST_DOUBTS), ids=lambda line: line.split("// ")[1])
def test_finds_a_difference_in_host_code_or_data(module_box, host_base, line):
    planted = host_library(module_box, "planted.so", picked(HOST_PLANTS + HOST_DOUBTS, [line]))
    verdict, member = ("different", "differences") if line in HOST_PLANTS else ("cannot-tell", "undecided")
    for pair in (host_base, planted), (planted, host_base):
        assert (*plants(line)[line], None) in differences(compare(module_box, *pair, verdict), member)


DEVICE_PLANTS = r"""
#include <cstdio>
__device__ int low = 1, high = 2;
__device__ int *limit = &PICK(low, high); // device-data limit
__constant__ int *bound = &PICK(low, high); // device-data bound
__device__ float sums[PICK(8, 9)]; // device-data sums
__device__ int PICK(first, second), PICK(second, first); // device-data first
__constant__ int PICK(gain, bias), PICK(bias, gain); // device-data gain
__global__ void store() { PICK(first, second) = PICK(gain, bias); }
__global__ void speak(int x) { printf(PICK("up", "down")); if (x) printf(PICK("down", "up")); }
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int square(int x) { return x * x; }
__device__ int (*steps[])(int) = {twice, square, PICK(twice, square)}; // device-data steps
__global__ void step(int *x) { *x = steps[x[1]](*x); }
"""


@pytest.mark.parametrize("arch", ["sm_90", "compute_90"])
def test_finds_differences_that_leave_device_code_as_it_was(module_box, arch):
    for name, chosen in ("a.so", ()), ("b.so", DEVICE_PLANTS.splitlines()):
        module_box.write("device.cu", picked(DEVICE_PLANTS, chosen))
        flags = ["-shared", "-Xcompiler=-fPIC", "-cudart=none", f"-gencode=arch=compute_90,code={arch}"]
        module_box.run("nvcc", *flags, "device.cu", "-o", name)
    expected = {("device-data", name) for name in ("limit", "bound", "sums", "steps")}
    if arch == "sm_90":
        expected |= {("device-data", name) for name in ("first", "gain", "string literals")}
    else:
        expected |= {("kernel", "store()"), ("device-data", "string literals")}
    assert {(*part, arch) for part in expected} <= differences(
        compare(module_box, "a.so", "b.so", "different")
    )


INLINED = """
extern "C" int take(int), puts(const char *);
static INLINE int wrapped(int x) { return take(x); }
static INLINE int mixed(int x) { return take(x * 7) ^ take(x); }
int outer(int x) { return HELPER(x) + 1; }
int apart(int x) { return puts("kept") + x * 1000; }
"""


@pytest.mark.parametrize("helper", ["wrapped", "mixed"])
def test_what_inlining_explains_is_undecided_and_hides_no_edit(box, helper):
    def library(name, inline, text=INLINED):
        return host_library(box, name, text, f"-DHELPER={helper}", f"-DINLINE={inline}")

    called, inlined = library("called.so", "__attribute__((noinline))"), library("inlined.so", "inline")
    done = compare(box, called, inlined, "cannot-tell")
    assert differences(done, "undecided") == {("function", "outer(int)", None)}
    text = box.cuweld("verify", "--binaries", called, inlined, status=1).stdout
    assert "inlining may explain" in text and text.endswith("verdict: cannot tell\n")
    for old, new in ("1000", "1001"), ("kept", "lost"):
        edited = library("edited.so", "inline", INLINED.replace(old, new))
        assert differences(compare(box, called, edited, "different")) == {("function", "apart(int)", None)}


def test_a_library_namespace_excuses_nothing(box):
    text = "namespace std { template <class> int rank(); template <> int rank<int>() { return %d; } }\n"
    done = compare(box, host_library(box, "a.so", text % 4), host_library(box, "b.so", text % 5), "different")
    assert differences(done) == {("function", "int std::rank<int>()", None)}


SWITCH = """
void a(), b(), c();
void choose(int mode, bool quiet) {
    switch (mode) {
    case 1: if (!quiet) a(); break;
    case 2: if (!quiet) b(); break;
    case 3: if (!quiet) c(); break;
    case 4: if (quiet) a(); break;
    case 5: break;
    case 6: if (quiet) b(); break;
    }
}
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        # Without columns, as late in a large file, gcc gives a debugger fewer places to stop at.
        ("", "", True),
        (
            "case 2: if (!quiet) b(); break;\n    case 3:",
            "case 3: if (!quiet) b(); break;\n    case 2:",
            False,
        ),
        ("case 5: break;", "case 5:", False),
        ("c(); break;", "c();", False),
    ],
)
def test_compares_where_a_switch_leads(box, old, new, same):
    box.write("a.cpp", SWITCH)
    box.write("b.cpp", SWITCH.replace(old, new).replace("\n", " " * 5000))
    for name in "ab":
        box.run("g++", "-O0", "-shared", "-fPIC", f"{name}.cpp", "-o", f"{name}.so")
    code = [box.run("objdump", "-d", f"{name}.so").stdout.count("jmp") for name in "ab"]
    assert code[0] > code[1]
    done = box.cuweld("verify", "--binaries", "a.so", "b.so", "--json", status=int(not same))
    assert differences(done) == (set() if same else {("function", "choose(int, bool)", None)})


WAYS = {
    "command": ("verify", {}),
    "variable": ("build", {"CUWELD_VERIFY": "1"}),
    "unoptimised": ("build", {"CUWELD_VERIFY": "1", "CUWELD_VERIFY_UNOPTIMISED": "1"}),
}
# The edit changes the instructions and what is called, as inlining might.
COUNTER = """
#include <cstdio>
__attribute__((noinline)) int next(int x) { return std::printf("%d\\n", x); }
int main() { return next(12345) < 0; }
"""
MISCOMPILE = "s/next(12345)/next(next(1))/"


@pytest.mark.parametrize("how", WAYS)
def test_a_fault_in_the_tuned_path_is_reported(box, how):
    compiler = faulty_compiler(box, "s/12345/12346/")
    box.write("a.cpp", module("12345"))
    box.build("a.cpp", compiler, env={"CUWELD_VERIFY": "another_module"})
    command, env = WAYS[how]
    done = box.cuweld(command, "a.cpp", compiler, "--ldflags=-s", env=env, status=1)
    assert "error[programs-differ]" in done.stderr and "without the speed-ups differ" in done.stderr
    assert "function differs: value(_object*, _object*)" in done.stdout + done.stderr


@pytest.mark.parametrize("how", WAYS)
def test_a_stale_cached_step_is_reported(box, how):
    switch = box.write("switch", "")
    options = ["a.cpp", "--kind=exe", faulty_compiler(box, MISCOMPILE, f"[ -f {switch} ]")]
    box.write("a.cpp", COUNTER)
    assert box.run(box.build(*options)["module"]).stdout == "1\n2\n"
    switch.unlink()
    command, env = WAYS[how]
    done = box.cuweld(command, *options, env=env, status=1)
    assert "with and without cached steps differ" in done.stderr
    assert "function differs: main" in done.stdout + done.stderr
    box.cuweld("cache", "clean")
    box.cuweld(command, *options, env=env)


def test_the_stock_build_is_not_taken_from_the_cache(box):
    box.write("a.cpp", COUNTER)
    for env in {}, {"CUWELD_PLAIN": "1"}:
        box.build("a.cpp", "--kind=exe", env=env)
    assert "g++ a.cpp" in box.cuweld("verify", "a.cpp", "--kind=exe").stderr
    assert not list(box.cache.glob("*/work/*"))


@pytest.mark.parametrize(
    ("edit", "condition"),
    [
        ("s/12345/12346/", 'echo "$*" | grep -qv -- -O0'),  # which the unoptimised builds do not show
        (MISCOMPILE, "true"),
    ],
)
def test_the_unoptimised_builds_excuse_only_the_optimiser(box, edit, condition):
    box.write("a.cpp", COUNTER)
    done = box.cuweld(
        "verify", "a.cpp", "--kind=exe", faulty_compiler(box, edit, condition), "--json", status=1
    )
    assert differences(done) == {("function", "main", None)} and not json.loads(done.stdout)["stale"]


def test_a_unit_that_falls_back_only_without_optimisation_proves_nothing(box):
    box.write("a.cpp", COUNTER)
    compiler = faulty_compiler(box, "s/12345/@/", 'echo "$*" | grep -q -- -O0')
    env = {"CUWELD_VERIFY_UNOPTIMISED": "1"}
    done = box.cuweld("verify", "a.cpp", "--kind=exe", compiler, env=env, status=1)
    assert "a.cpp does not take the same speed-ups" in done.stdout and "cannot tell whether" in done.stderr


def test_what_the_optimiser_alone_changes_is_the_same(box):
    box.write("a.cpp", COUNTER)
    report = json.loads(
        box.cuweld(
            "verify", "a.cpp", "--kind=exe", faulty_compiler(box, "s/noinline/unused/"), "--json"
        ).stdout
    )
    assert (report["verdict"], report["optimised_differently"]) == ("same", 1)


# nvcc's unit comes first, and has a copy of each function only for the sake of code that is then dropped.
COPIES = {
    "shared.h": """
        #include <vector>
        namespace std { template <> inline void swap(long &a, long &) noexcept { a = NUMBER; } }
        """,
    "first.cu": """
        #define NUMBER 1
        #define _GLIBCXX_ASSERTIONS
        #include "shared.h"
        __attribute__((used)) static void dropped(std::vector<long> &v, long &a) { USE; }
        """,
    "second.cpp": """
        #define NUMBER 2
        #include "shared.h"
        int main() { std::vector<long> v(2); std::swap(v[0], v[1]); }
        """,
}


@pytest.mark.parametrize(("use", "verdict"), [("a = v[0]", "same"), ("std::swap(a, a)", "different")])
def test_only_a_librarys_function_may_be_another_units_copy(box, use, verdict):
    for name, text in COPIES.items():
        box.write(name, text.replace("USE", use))
    compiler = faulty_compiler(box, "s/dropped(.*/dropped() {}/")
    done = box.cuweld(
        "verify",
        "first.cu",
        "second.cpp",
        "--kind=exe",
        compiler,
        "--json",
        env={"CUWELD_VERIFY_UNOPTIMISED": "1"},
        status=None,
    )
    assert json.loads(done.stdout)["verdict"] == verdict
    assert ["std::swap<long>" in name for _, name, _ in differences(done)] == [True] * (
        verdict == "different"
    )


def test_separate_compilation_and_debug_builds_verify(module_box):
    module_box.write(
        "r1.cu", "static __device__ int calls;\n__device__ int next() { return ++calls; }" + KERNEL
    )
    module_box.write(
        "r2.cu",
        "__device__ int next();\nstatic __global__ void k(int *x) { *x = next(); }\n"
        "void go() { k<<<1, 1>>>(0); }",
    )
    report = module_box.cuweld("verify", "r1.cu", "r2.cu", "--kind=shared", "--rdc", "--debug").stdout
    assert "differences: 0" in report and "the stock way both times" not in report


def test_says_what_it_cannot_compare(module_box, stock):
    module_box.run("strip", stock, "-o", "stripped.so")
    compare(module_box, stock, "stripped.so", "same")  # all that is loaded is identical
    hidden = (
        "static int __attribute__((noinline)) f(int x) { return x + %d; }\nint g(int x) { return f(x); }\n"
    )
    pair = [host_library(module_box, f"{number}.so", hidden % number, "-s") for number in (1, 2)]
    assert (
        "1.so is stripped" in json.loads(compare(module_box, *pair, "cannot-tell").stdout)["not_compared"][0]
    )
    compare(module_box, "1.so", host_library(module_box, "named.so", hidden % 2), "cannot-tell")
    pair = [host_library(module_box, f"{number}.so", hidden % number, "-Wl,-x") for number in (1, 2)]
    compare(module_box, *pair, "cannot-tell")
    with open(stock, "rb") as whole:
        module_box.write("cut.so", whole.read(5000))
    module_box.write("empty.so", "")
    for name, cause in (
        ("cut.so", "truncated"),
        ("empty.so", "not an ELF file"),
        ("absent.so", "does not exist"),
    ):
        assert cause in module_box.cuweld("verify", "--binaries", stock, name, status=1).stderr
    module_box.cuweld("verify", "--binaries", stock, status=2)
    module_box.cuweld("verify", "a.cu", env={"CUWELD_PLAIN": "1"}, status=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "sources", [["vector_add/vector_add.cu"], ["bias_act/bias_act.cpp", "bias_act/bias_act_kernel.cu"]]
)
def test_the_cases_verify(box, sources):
    report = json.loads(box.cuweld("verify", "--json", *sources, cwd=CASES).stdout)
    assert report["same"] and report["compared"]["kernel"] and not report["fallbacks"]
