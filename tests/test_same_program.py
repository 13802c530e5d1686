"""Code that acts without being named means on the tuned path what it means to the stock tools."""

import pytest
from same_program import SHOW, output, stock_output, system_compiler

pytestmark = pytest.mark.sanitized

COUNTER = "inline int &count() { static int n; return n; }\ninline int bump() { return ++count(); }\n"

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


def test_an_unnamed_type_has_the_name_that_gcc_gives_it(warm_box):
    warm_box.write(
        "name.cpp",
        "#include <cstdlib>\n#include <cstdio>\n#include <typeinfo>\n"
        "static struct { int n; } it;\nint main() { puts(typeid(it).name()); }\n",
    )
    stock = stock_output(warm_box, "g++", "name.cpp")
    assert output(warm_box, "name.cpp") == stock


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
