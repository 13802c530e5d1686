"""Code that acts without being named means on the tuned path what it means to the stock tools."""

import json
import shutil

import pytest

pytestmark = pytest.mark.sanitized

COUNTER = "inline int &count() { static int n; return n; }\ninline int bump() { return ++count(); }\n"
SHOW = 'int main() { printf("%%d", %s); }'
PRINT_COUNT = SHOW % "count()"

# A library's header, the user's code, and what the program prints.
LIBRARY_CASES = {
    "parentheses": (COUNTER + "static const int a(bump());", PRINT_COUNT, "1"),
    "first of two": (COUNTER + "static int a = bump(), b = 0;", PRINT_COUNT, "1"),
    "pointer": (
        COUNTER + "inline void *next() { bump(); return 0; }\nstatic void *a(next());",
        PRINT_COUNT,
        "1",
    ),
    "cast": (COUNTER + "struct R { R(int) { bump(); } };\nstatic R a(int(3));", PRINT_COUNT, "1"),
    "value named like a type": (
        COUNTER
        + "struct R { R(int) { bump(); } };\nnamespace t { struct key; }\nenum { key };\nstatic R a(key);",
        PRINT_COUNT,
        "1",
    ),
    "static member of a template": (
        COUNTER
        + "template <class T> struct Listed { static inline int id = bump(); Listed() { (void)id; } };\n"
        "struct One : Listed<One> { One() {} };",
        PRINT_COUNT,
        "1",
    ),
    "singleton": (
        COUNTER + "template <class T> struct Only { static T it; static T &get() { return it; } };\n"
        "template <class T> T Only<T>::it;\nstruct R { R() { bump(); } };\n"
        "using Held = Only<R>;\ninline void never_called() { Held::get(); }",
        PRINT_COUNT,
        "1",
    ),
    "explicit instantiation": (
        COUNTER
        + "template <class T> struct Box { static int id; };\ntemplate <class T> int Box<T>::id = bump();",
        "template struct Box<char>;\n" + PRINT_COUNT,
        "1",
    ),
    "override of the user's": (
        "template <class Base> struct Doubled : Base { int factor() { return 2; } };",
        "struct Plain { virtual int factor() { return 1; } int get() { return factor(); } };\n"
        'int main() { printf("%d", Doubled<Plain>().get()); }',
        "2",
    ),
    "alternative token": (
        "namespace n { struct A {}; inline bool ready(A) { return true; } }",
        "template <class T> bool ready(T) { return false; }\n"
        'int main(int c, char **) { n::A a; printf("%d", c and ready(a)); }',
        "1",
    ),
    "operator that a library tests for": (
        "namespace n { struct Raw {}; struct Cooked { Cooked(Raw) {} };\n"
        "inline int operator-(Cooked) { return 2; }\n"
        "template <class T> auto minus(T t, int) -> decltype(-t) { return -t; }\n"
        "template <class T> int minus(T, ...) { return 1; } }",
        'int main() { printf("%d", n::minus(n::Raw(), 0)); }',
        "2",
    ),
    "parameter that is auto": (
        "namespace n { inline int rank(const auto &x) { if constexpr (requires { x.depth(); }) return 2; "
        "return 1; }\n"
        "struct Late { int depth() const; }; }",
        SHOW % "n::rank(n::Late())",
        "2",
    ),
    "name in parentheses": (
        "namespace n { struct Side { int n; }; inline int size(Side) { return 2; }\n"
        "struct Any { Any(long) {} }; template <class = void> int size(Any) { return 1; } }",
        SHOW % "(n::size)({3})",
        "2",
    ),
    "parameter that is not deduced": (
        "namespace n { template <class T> struct Span { Span(T) {} }; struct Ints { using type = int; };\n"
        "template <class C> int fill(C, Span<typename C::type>) { return 2; }\n"
        "inline int fill(...) { return 1; } }",
        SHOW % "n::fill(n::Ints(), 3)",
        "2",
    ),
    "empty pack": (
        "template <class> struct Tag; template <class...> struct Row; template <class> struct Is { enum { "
        "n = 1 }; };\n"
        "template <class... T> struct Is<Row<Tag<T>...>> { enum { n = 2 }; };",
        SHOW % "Is<Row<>>::n",
        "2",
    ),
    "argument of a local class": (
        "namespace n { inline auto make() { struct L {}; return L(); }\ntemplate <class T> int kind(T) { "
        "return 2; } }",
        "int kind(...) { return 1; }\n" + SHOW % "kind(n::make())",
        "2",
    ),
    "conversion from a pointer to itself": (
        "namespace n { struct Link { Link(const Link *) {} }; inline int depth(Link) { return 2; }\n"
        "inline int depth(...) { return 1; } }",
        SHOW % "n::depth(nullptr)",
        "2",
    ),
    "registration by an operator": (
        COUNTER + "struct Book { int operator+(int) const { return bump(); } }; constexpr Book book;\n"
        "template <class> struct Page { static inline int n = book + 1; };\ninline int unused() { "
        "return Page<int>::n; }",
        PRINT_COUNT,
        "1",
    ),
    "explicit instantiation of a nested class": (
        COUNTER + "template <class> struct Out { struct In; };\n"
        "template <class T> struct Out<T>::In { static int id; };\n"
        "template <class T> int Out<T>::In::id = bump();",
        "template struct Out<char>;\n" + PRINT_COUNT,
        "1",
    ),
    "type in a signature": (
        "template <class T, class U = int> struct Pair {};\ninline void unused(Pair<char, int>) {}",
        "template <class T> const char *name() { return __PRETTY_FUNCTION__; }\n"
        "int main() { fputs(name<Pair<char>>(), stdout); }",
        "const char* name() [with T = Pair<char, int>]",
    ),
    "namespace after what is not understood": (
        "namespace n { inline int pick(int) { return 2; } }",
        "int pick(long) { return 1; }\nvoid odd() try {} catch (...) {}\nnamespace n { "
        "int picked = pick(0); }\n" + SHOW % "n::picked",
        "2",
    ),
    "literal operators": (
        "#include <chrono>\n#include <string>",
        'using std::string_literals::operator""s; using namespace std::chrono_literals;\n'
        + SHOW % 'int((20us).count() + "abc"s.size())',
        "23",
    ),
    "coroutine": (
        "#include <coroutine>\nstruct Task { struct promise_type { Task get_return_object() { return {}; }\n"
        "std::suspend_never initial_suspend() { return {}; } "
        "std::suspend_never final_suspend() noexcept { return {}; }\n"
        "std::suspend_never await_transform(std::suspend_always) { return {}; }\n"
        "void return_void() {} void unhandled_exception() {} }; };",
        "int n; Task run() { co_await std::suspend_always(); n = 2; }\n" + SHOW % "(run(), n)",
        "2",
    ),
    "constrained parameter named like a class": (
        "namespace n { struct Item {}; struct Sized { static int size(); }; }",
        "template <class> concept Any = true;\n"
        "template <Any Item> int rank() { if constexpr (requires { Item::size(); }) return 2; return 1; }\n"
        + SHOW
        % "rank<n::Sized>()",
        "2",
    ),
    "constrained parameter named like a namespace": (
        "namespace n { struct Sized { static int size(); }; }",
        "template <class> concept Any = true; using Given = n::Sized;\n"
        "template <Any n> int rank() { if constexpr (requires { n::size(); }) return 2; return 1; }\n"
        + SHOW
        % "rank<Given>()",
        "2",
    ),
    "local class named like a library's": (
        "struct Item { static int size() { return 3; } };\nstruct Root { static int size() { return 1; } };\n"
        "struct Base : Root { static int size() { return 2; } };",
        'int main() { struct Item : Base {}; printf("%d", Item::size()); }',
        "2",
    ),
    "virtual function of a template": (
        "namespace n { template <class T> int kind(T, ...) { return 1; }\n"
        "struct Face { virtual int get() = 0; };\n"
        "template <class T> struct Holder : Face { int get() override { return T::kind(0); } };\n"
        "struct Root { static int kind(int) { return 1; } };\n"
        "struct Late : Root { static int kind(int) { return 2; } }; }",
        'int main() { n::Holder<n::Late> h; n::Face &f = h; printf("%d", (f.*&n::Face::get)()); }',
        "2",
    ),
    "overloads that are counted": (
        "namespace n { struct Unused {}; inline void act(int) {} inline void act(Unused) {} }",
        "template <class F> int one(F *) { return 1; }\nint one(void (*)(int), ...) { return 2; }\n"
        "template <class T> auto test(T t, int) -> decltype(t(n::act), 1) { return 1; }\n"
        "template <class T> int test(T, long) { return 2; }\n" + SHOW % "test([](auto) {}, 0)",
        "2",
    ),
    "conversion to anything": (
        "namespace n { struct Unused {}; inline int take(Unused) { return 2; }\n"
        "inline int take(...) { return 1; } }",
        "struct Any { template <class T> operator T() { return T(); } };\n" + SHOW % "n::take(Any())",
        "2",
    ),
    "member in two parentheses": (
        "namespace n { struct Sized { int size(); }; }",
        "template <class T> int rank(T t) { if constexpr (requires { ((t.size))(); }) return 2; return 1; }\n"
        + SHOW % "rank(n::Sized())",
        "2",
    ),
    "macro below a generator's #line": (
        '#line 1 "<stdout>"\n#define WIDE 1',
        "#if WIDE\nconst int n = 8;\n#else\nconst int n = 4;\n#endif\n" + SHOW % "n",
        "8",
    ),
    "macro that pops another": (
        '#define DEPTH 1\n#pragma push_macro("DEPTH")\n#undef DEPTH\n#define DEPTH 2\n'
        '#define UNDO _Pragma("pop_macro(\\"DEPTH\\")")',
        'int inner = DEPTH;\nUNDO\nint main() { printf("%d%d", inner, DEPTH); }',
        "21",
    ),
}


def system_compiler(box):
    """g++, with ./system among its own folders."""
    path = box.write("bin/g++", f'#!/bin/sh\nexec {shutil.which("g++")} -isystem {box.path}/system "$@"\n')
    path.chmod(0o755)
    return path


def output(box, *arguments, tuned=True):
    built = box.build(*arguments, "--kind=exe")
    assert (built["fallbacks"] == []) == tuned, built["fallbacks"]
    return box.run(built["module"]).stdout


@pytest.mark.parametrize("name", LIBRARY_CASES)
def test_a_listed_librarys_code_acts_without_being_named(warm_box, name):
    header, code, expected = LIBRARY_CASES[name]
    warm_box.write("system/bits/library.h", header + "\n")
    warm_box.write("main.cpp", f"#include <stdio.h>\n#include <bits/library.h>\n{code}\n")
    compiler = system_compiler(warm_box)
    assert output(warm_box, "main.cpp", "--cflags=-std=c++20", "--host-compiler", compiler) == expected


@pytest.mark.parametrize(
    ("header", "narrowed"), [("bits/part.h", True), ("other/part.h", False), ("cuda_part.h", False)]
)
def test_only_listed_libraries_are_narrowed(warm_box, header, narrowed):
    warm_box.write(f"system/{header}", "inline int unused() { return mistake; }\n")
    warm_box.write("main.cpp", f"#include <{header}>\nint main() {{}}\n")
    compiler = system_compiler(warm_box)
    warm_box.cuweld("build", "main.cpp", "--kind=exe", "--host-compiler", compiler, status=int(not narrowed))


def test_a_library_may_specialise_a_member_of_the_users_class(warm_box):
    warm_box.write("system/bits/late.h", "template <> inline int Own<int>::get() { return 2; }\n")
    own = "template <class> struct Own { static int get() { return 1; } };"
    warm_box.write(
        "main.cpp", f"#include <stdio.h>\n{own}\n#include <bits/late.h>\n{SHOW % 'Own<int>::get()'}\n"
    )
    assert output(warm_box, "main.cpp", "--host-compiler", system_compiler(warm_box)) == "2"


def test_an_explicit_instantiation_serves_other_units(warm_box):
    warm_box.write(
        "list.h", "#include <list>\nstruct A { int n; };\nextern template class std::list<long *>;\n"
    )
    warm_box.write("made.cpp", '#include "list.h"\ntemplate class std::list<long *>;\n')
    warm_box.write(
        "main.cpp",
        '#include "list.h"\n#include <cstdio>\n'
        'int main() { std::list<long *> l(3); l.resize(5); l.unique(); printf("%zu", l.size()); }',
    )
    assert output(warm_box, "made.cpp", "main.cpp", "--cflags=-O0") == "1"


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
    warm_box.run(*(["gcc"] if name == "a.c" else ["g++", "-std=c++20"]), "-O2", name, "-o", "stock")
    assert output(warm_box, name, "--cflags=-std=c++20", tuned=False) == warm_box.run("./stock").stdout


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
    warm_box.run("clang++", source, "-o", "stock")
    assert output(warm_box, source, "--host-compiler=clang++", tuned=tuned) == warm_box.run("./stock").stdout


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


def test_a_string_may_hold_what_nvcc_writes_for_a_kernel(warm_box):
    text = "::cudaLaunchKernel(0, 0, 0, 0, 0, 0);}"
    warm_box.write("text.cu", f'#include <stdio.h>\nint main() {{ fputs("{text}", stdout); }}\n')
    assert output(warm_box, "text.cu", tuned=False) == text


def test_an_unnamed_type_has_the_name_that_gcc_gives_it(warm_box):
    warm_box.write(
        "name.cpp",
        "#include <cstdlib>\n#include <cstdio>\n#include <typeinfo>\n"
        "static struct { int n; } it;\nint main() { puts(typeid(it).name()); }\n",
    )
    warm_box.run("g++", "name.cpp", "-o", "stock")
    assert output(warm_box, "name.cpp") == warm_box.run("./stock").stdout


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
    warm_box.run("g++", "-std=c++20", "main.cpp", "log.cpp", "-o", "stock")
    stock = warm_box.run("./stock").stdout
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


def test_gcc_finds_the_vector_form_of_a_function_that_it_calls_unasked(warm_box):
    text = "#include <math.h>\nvoid all(float *x) { for (int i = 0; i < 64; i++) x[i] = powf(3.f, x[i]); }\n"
    warm_box.write("power.cpp", text)
    warm_box.run("g++", "-O3", "-ffast-math", "-shared", "-fPIC", "power.cpp", "-o", "stock.so")
    built = warm_box.build(
        "power.cpp", "--kind=shared", "--cflags=-O3 -ffast-math", "--ldflags=-Wl,-z,undefs"
    )
    stock, tuned = (
        [line.split()[-1] for line in warm_box.run("nm", "-uD", path).stdout.splitlines() if "_ZGV" in line]
        for path in ("stock.so", built["module"])
    )
    assert stock and tuned == stock and built["fallbacks"] == []


STORE = "__global__ void store(int *out) { *out = %s; }\n"
KERNEL_CASES = {
    "nested specialisation": "struct Outer {"
    " template <class> struct Inner { enum { n = 1 }; }; };\n"
    "template <> struct Outer::Inner<int> { enum { n = 2 }; };\n" + STORE % "Outer::Inner<int>::n",
    "specialised member": "template <class> struct A {"
    " static constexpr int f() { return 1; } static const int v; };\n"
    "template <> constexpr int A<int>::f() { return 2; }\n"
    "template <class T> const int A<T>::v = 10;\ntemplate <> const int A<int>::v = 20;\n"
    "constexpr int both = A<int>::f() + A<int>::v;\n" + STORE % "both",
    "host overload in decltype": "char size(long);\nstruct Wide { operator long(); };\ndouble size(Wide);\n"
    "double operator+(Wide, Wide);\n" + STORE % "sizeof size(Wide()) + sizeof(Wide() + Wide())",
    "deduced return type": "auto wide() -> const auto { return 1.0; }\n"
    "template <class T> constexpr int bytes = 1;\ntemplate <> constexpr int bytes<double> = 8;\n"
    + STORE
    % "bytes<decltype(wide())>",
    "friend that host code brings about": "struct Key { friend constexpr int get(Key); };\n"
    "template <int N> struct Put { friend constexpr int get(Key) { return N; } };\nvoid host() { "
    "Put<2>(); }\n"
    "template <class K, int N = get(K())> __device__ int read(int) { return N; }\n"
    "template <class K> __device__ int read(long) { return 1; }\n" + STORE % "read<Key>(0)",
    "operator that host code brings about": "struct Key { friend constexpr int operator-(Key); };\n"
    "template <int N> struct Put { friend constexpr int operator-(Key) { return N; } };\nvoid host() { "
    "Put<2>(); }\n"
    "template <class K, int N = -K()> __device__ int read(int) { return N; }\n"
    "template <class K> __device__ int read(long) { return 1; }\n" + STORE % "read<Key>(0)",
    "trait that host code asks first": "template <class, int = 1> struct Whole { enum { n = 1 }; };\n"
    "template <class T> struct Whole<T, !!sizeof(T)> { enum { n = 2 }; };\n"
    "struct Late;\nint host() { return Whole<Late>::n; }\nstruct Late {};\n" + STORE % "Whole<Late>::n",
    "overload after host code's instance": "struct Base {};\nstruct Leaf : Base {};\n"
    "constexpr int rank(Base) { return 1; }\ntemplate <class T> struct Of { enum { n = rank(T()) }; };\n"
    "int host() { return Of<Leaf>::n; }\nconstexpr int rank(Leaf) { return 2; }\n" + STORE % "Of<Leaf>::n",
    "class after host code asks a library's trait": "#include <type_traits>\nstruct Base {};\nstruct Late;\n"
    "using Fits = std::is_convertible<Late *, Base *>;\nint host() { return Fits::value; }\n"
    "struct Late : Base {};\n" + STORE % "Fits::value",
    "operator after host code asks a library's trait": "#include <functional>\nstruct A {};\n"
    "using Adds = std::is_invocable<std::plus<>, A, A>;\nint host() { return Adds::value; }\n"
    "int operator+(A, A);\n" + STORE % "Adds::value",
    "header after host code asks a library's trait": "#include <iosfwd>\n#include <type_traits>\n"
    "using Fits = std::is_convertible<std::stringstream *, std::ostream *>;\n"
    "int host() { return Fits::value; }\n#include <sstream>\n" + STORE % "Fits::value",
    "using-declaration after host code's instance": "namespace a { struct X {}; }\n"
    "namespace b { constexpr int rank(a::X) { return 2; } }\n"
    "template <class T> constexpr int rank(T) { return 1; }\n"
    "template <class T> struct Of { enum { n = rank(T()) }; };\nint host() { return Of<a::X>::n; }\n"
    "namespace a { using b::rank; }\n" + STORE % "Of<a::X>::n",
    "bound after host code's instance": "extern int table[];\n"
    "template <class T> constexpr int size(T &) { return 1; }\n"
    "template <class T, int N> constexpr int size(T (&)[N]) { return N; }\n"
    "template <class> struct Of { enum { n = size(table) }; };\nint host() { return Of<int>::n; }\n"
    "int table[3];\n" + STORE % "Of<int>::n",
    "key function that is host code": "struct Base {"
    " __device__ virtual int f() { return 7; } virtual void describe() {} };\n"
    "struct Leaf : Base { void describe() override; };\nvoid Leaf::describe() {}\n"
    "__global__ void make(Base **out) { *out = new Leaf; }\n",
    "constant in a pragma": "#include <limits>\nconstexpr int rounds() { return 2; }\n"
    "__global__ void sum(int *x, int n) {\n#pragma unroll(rounds() * std::numeric_limits<char>::radix)\n"
    "for (int i = 0; i < n; i++) x[i] += x[i + 7] * i; }\n",
    "variable that a member template uses": "template <int N> __constant__ int table = N;\n"
    "struct Setter { template <int N> void set() { int v = 0; cudaMemcpyToSymbol(table<N>, &v, 4); } };\n"
    "Setter &setter();\nvoid set_all() { setter().set<5>(); }\n"
    "Setter &setter() { static Setter s; return s; }\n",
}


@pytest.mark.parametrize("name", KERNEL_CASES)
def test_the_device_pass_keeps_what_changes_a_kernel(warm_box, name):
    source = warm_box.write("k.cu", KERNEL_CASES[name])
    flags = ["-O2", "-arch=sm_80", "--expt-relaxed-constexpr", "-std=c++17"]
    warm_box.run("nvcc", *flags, "-shared", "-Xcompiler=-fPIC", source, "-o", "stock.so")
    built = warm_box.build("k.cu", "--kind=shared", f"--cuda-flags={' '.join(flags)}")
    assert built["fallbacks"] == []
    report = json.loads(
        warm_box.cuweld("verify", "--binaries", "stock.so", built["module"], "--json", status=None).stdout
    )
    assert [item for item in report["differences"] if item["kind"] in ("kernel", "device-data")] == []
    assert report["compared"]["kernel"] + report["compared"]["device-data"]


def test_a_debug_build_has_the_used_device_functions_that_host_code_instantiates(warm_box):
    warm_box.write(
        "k.cu",
        "template <int N> __host__ __device__ __attribute__((used)) int get() { return N; }\n"
        "int main() { return get<0>(); }\n",
    )
    warm_box.cuweld("verify", "k.cu", "--kind=exe", "--cuda-flags=-G")


def test_a_kernel_whose_body_starts_two_lines_down_stays_on_the_tuned_path(warm_box):
    warm_box.write("k.cu", "__global__ void k(int a,\n#if 1\nint b\n#endif\n)\n{\n}\nint main() {}\n")
    assert output(warm_box, "k.cu") == ""


def test_a_pragma_in_a_kernel_does_not_reach_the_host_compiler(warm_box):
    warm_box.write(
        "k.cu",
        "#include <stdio.h>\n__global__ void k() {\n#pragma pack(1)\n}\n"
        'struct P { char c; int i; };\nint main() { printf("%zu", sizeof(P)); }\n',
    )
    warm_box.run("nvcc", "k.cu", "-o", "stock")
    assert output(warm_box, "k.cu") == warm_box.run("./stock").stdout


def test_a_missed_kernel_is_noticed_even_if_only_unused_code_launches_it(warm_box):
    warm_box.write("system/bits/tidy.h", "template <class T> void tidy(T x) { release(x); }\n")
    warm_box.write(
        "k.cu",
        "#include <bits/tidy.h>\ntemplate <class T> __global__ void k(T) {}\nstruct Handle {};\n"
        "template <class T> void release(T x) { k<<<1, 1>>>(x); }\n"
        "inline void unused() { tidy(Handle()); }\nint main() {}\n",
    )
    warm_box.cuweld("verify", "k.cu", "--kind=exe", "--host-compiler", system_compiler(warm_box))


def test_nvlink_learns_of_every_kernel_that_a_library_could_launch(warm_box):
    warm_box.write(
        "system/bits/fill.h",
        "template <class T> __global__ void fill(T *) {}\n"
        "template <class T> void start(T *x) { fill<<<1, 1>>>(x); }\n",
    )
    warm_box.write(
        "k.cu",
        "#include <bits/fill.h>\ntemplate <int = 0> __global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n",
    )
    compiler = system_compiler(warm_box)
    warm_box.cuweld("verify", "k.cu", "--rdc", "--kind=exe", "--host-compiler", compiler)


@pytest.mark.parametrize(
    ("declaration", "name", "call", "tuned"),
    [
        ("__host__ __device__ int get();", "get", "get", True),
        ("struct A { static __host__ __device__ int get(); };", "A::get", "A::get", True),
        ("struct A { friend __host__ __device__ int get(); };", "get", "get", False),
    ],
)
def test_an_edit_reaches_a_function_that_only_its_declaration_makes_host_code(
    warm_box, declaration, name, call, tuned
):
    for number in "1", "2":
        warm_box.write(
            "both.cu",
            f"#include <stdio.h>\n{declaration}\n__device__ int {name}() {{ return {number}; }}\n"
            f'int main() {{ printf("%d", {call}()); }}\n',
        )
        assert output(warm_box, "both.cu", tuned=tuned) == number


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


@pytest.mark.parametrize(
    "text",
    [
        "template <int> struct S;\n" + "".join(f"template <> struct S<{n}> {{}};\n" for n in range(20000)),
        "#include <algorithm>\nconst int count = 1;\nbool all[] = {" + "count < 2, " * 20000 + "};\n",
    ],
    ids=["specialisations", "comparisons"],
)
def test_text_that_would_take_quadratic_time_is_left_whole(warm_box, text):
    warm_box.write("long.cpp", text)
    built = warm_box.build("long.cpp", "--kind=shared")
    assert built["fallbacks"] == [] and not built["units"][0]["narrowed"]
