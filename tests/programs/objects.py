"""Features in which an object's class or lifetime runs the code, or in which a pragma changes it."""

from .writer import feature


@feature(weight=2)
def virtual_call(w):
    virtual = w.pick("virtual", ["$hd int $m() override", "$hd int $m()", "virtual $hd int $m() final"])
    w.add("struct $Base { virtual $hd int $m() { return $wrong; } $hd int $call() { return $m(); } };")
    *declarations, name = w.pick(
        "derived",
        [
            (f"struct $Derived : $Base {{ {virtual} {{ return $right; }} }};", "$Derived"),
            (f"class $Derived : public virtual $Base {{ {virtual} {{ return $right; }} }};", "$Derived"),
            (f"template <class B> struct $Mixin : B {{ {virtual} {{ return $right; }} }};", "$Mixin<$Base>"),
            (
                "struct $Middle : $Base {};",
                f"struct $Derived : $Middle {{ {virtual}; }};",
                "inline $hd int $own$Derived::$m() { return $right; }",
                "$Derived",
            ),
            (
                f"template <class> struct $Derived : $Base {{ {virtual} {{ return $wrong; }} }};",
                "template <> inline $hd int $own$Derived<int>::$m() { return $right; }",
                "$Derived<int>",
            ),
        ],
    )
    w.add(*declarations)
    return w.body(f"{name} object; $Base &base = object; return base.$call();")


@feature(weight=2)
def special_member(w):
    result, signature, definition, statements = w.pick(
        "form",
        [
            ("", "~$Object()", "{ *out = $right; }", "{ $Object a(&n); }"),
            ("", "$Object(const $Object &a)", ": out(a.out) { *out = $right; }", "$Object a(&n), b = a;"),
            ("void", "operator=(const $Object &)", "{ *out = $right; }", "$Object a(&n), b(&n); a = b;"),
            ("void", "operator&()", "{ *out = $right; }", "$Object a(&n); (void)bitand a;"),
            ("void", "operator,(int)", "{ *out = $right; }", "$Object a(&n); a, 0;"),
        ],
    )
    start = "int *out; $hd $Object(int *n) : out(n) {}"
    if w.pick("in class", [True, False]):
        w.add(f"struct $Object {{ {start} $hd {result} {signature} {definition} }};")
    else:
        w.add(
            f"struct $Object {{ {start} $hd {result} {signature}; }};",
            f"inline $hd {result} $own$Object::{signature} {definition}",
        )
    return w.body(f"int n = $wrong; {statements} return n;")


@feature()
def layout(w):
    plain = "struct $Packed { char c; long x; };"
    declarations = w.pick(
        "form",
        [
            [f"#pragma pack(push, 1)\n{plain}\n#pragma pack(pop)"],
            [f'_Pragma("pack(2)") {plain} _Pragma("pack()")'],
            [f"#pragma pack(push, 4)\nstruct $Unused {{}};\n{plain}\n#pragma pack(pop)"],
            [f"inline void $unused() {{\n#pragma pack(push, 1)\n}}\n{plain}\n#pragma pack(pop)"],
            ["struct alignas(64) $Packed;", "struct alignas(64) $Packed { char c; };"],
            ["struct $Packed { char c; long x; } __attribute__((packed));"],
            ["struct $Packed { char c; union { long $m; char other[40]; }; int : 7; };"],
        ],
    )
    w.add(*declarations)
    return w.value("(int(sizeof($q$Packed)) + $const)", constant=True)


@feature(weight=0.5)
def macro_stack(w):
    push, pop = w.pick(
        "spelling",
        [
            ('#pragma push_macro("$LEVEL")', '#pragma pop_macro("$LEVEL")'),
            ('_Pragma("push_macro(\\"$LEVEL\\")")', '_Pragma("pop_macro(\\"$LEVEL\\")")'),
            ('_Pragma("push_macro(\\"$LEVEL\\")")\n#define $POP _Pragma("pop_macro(\\"$LEVEL\\")")', "$POP"),
        ],
    )
    w.add(f"#define $LEVEL $const\n{push}\n#undef $LEVEL\n#define $LEVEL $wrong", pop, scoped=False)
    return w.value("$LEVEL", constant=True)


@feature("cpp", "host", weight=4)
def registration(w):
    w.add(
        "inline int &$total() { static int n; return n; }",
        "inline int $enrol(int n) { return $total() += n; }",
    )
    storage = w.pick("storage", ["static", "static const", "inline", "const", "", "[[maybe_unused]] static"])
    variable = w.pick(
        "initialiser",
        [
            "int $done = %s;",
            "bool $done(%s);",
            "int $done{%s};",
            "auto $done = [] { return %s; }();",
            "int $done = %s, $second = 0;",
            "int $first = 0, $done = %s;",
            "int $done[] = {0, %s};",
            "int &&$done = %s;",
            "bool $done = not %s;",
            "decltype(0) ($done) = %s;",
            "int (*$done)(int) = (%s, nullptr);",
            "struct { int x = %s; } $done{};",
        ],
    )
    holder = "template <class> struct $Auto { static inline int done = $enrol($right); %s };"
    later = ["template <class> struct $Auto { static int done; };"]
    later.append("template <class X> int $own$Auto<X>::done = $enrol($right);")
    registrar = "struct $Registrar { $Registrar() { $enrol($right); } };"
    forms = [
        *[[f"{storage} {variable % '$enrol($right)'}"]] * 6,
        [registrar, f"{storage} $Registrar $instance;"],
        [registrar, "typedef $Registrar $Alias;", f"{storage} $Alias $instances[2];"],
        ["static struct $Registrar { $Registrar() { $enrol($right); } } $instance;"],
        ["struct $Holder { static inline int $m = $enrol($right); };"],
        ["struct $Holder { static int $m; };", "int $own$Holder::$m = $enrol($right);"],
        ["__attribute__((constructor)) static void $start() { $enrol($right); }"],
        ["[[gnu::constructor]] static void $start();", "static void $start() { $enrol($right); }"],
        [holder % "$Auto() { (void)done; }", "struct $Plugin : $Auto<$Plugin> { $Plugin() {} };"],
        [holder % "", "inline int $unused() { return $Auto<int>::done; }"],
        [holder % "", "template struct $own$Auto<char>;"],
        [*later, "template struct $own$Auto<char>;"],
        [*later, "template int $own$Auto<char>::done;"],
        ["template <class> int $flag = $enrol($right);", "template int $own$flag<char>;"],
    ]
    w.add(*w.pick("form", forms))
    return w.value("$q$total()")


@feature("cpp", "host", weight=0.7)
def symbol_name(w):
    w.at_file_scope()
    redirection = w.pick(
        "form",
        [
            'extern "C" int $called() __asm__("$target");',
            '#pragma redefine_extname $called $target\nextern "C" int $called();',
            'extern "C" int $called() __attribute__((alias("$target")));',
            'extern "C" int $called();\n#pragma weak $called = $target',
        ],
    )
    w.add('extern "C" int $target() { return $right; }', redirection)
    return w.value("$called()")


@feature("cpp", weight=0.15)
def weak_symbol(w):
    w.at_file_scope()
    w.add("int $hook() { return $wrong + 1000; }", place="other unit")
    w.add("__attribute__((weak)) int $hook();", "int $hook() { return $wrong; }")
    return w.value("($hook() + $right)")
