"""Features in which name lookup or overload resolution selects a declaration."""

from .writer import feature


@feature(weight=3)
def argument_lookup(w):
    types, parameter, argument = w.pick(
        "argument",
        [
            ("struct $Arg {};", "$Arg", "$q$Arg{}"),
            ("struct $Arg;", "$Arg *", "($q$Arg *)nullptr"),
            ("enum $Arg { $first };", "$Arg", "$q$first"),
            ("struct $Arg { struct Inner {}; };", "$Arg::Inner", "$q$Arg::Inner()"),
            ("struct $Arg {};", "::$Box<$Arg>", "$Box<$q$Arg>{}"),
            ("struct $Arg {};", "void (*)($Arg)", "(void (*)($q$Arg))nullptr"),
            ("struct $Arg {};\n$ce $Arg $source() { return {}; }", "const $Arg &", "$q$source()"),
        ],
    )
    w.add("template <class> struct $Box {};" * ("$Box" in argument), scoped=False)
    w.add("template <class X> $ce int $visit(const X &) { return $wrong; }", scoped=False)
    call = w.pick(
        "call", ["%s", "(0, %s)", "true ? %s : 0", "compl compl %s", "0 bitor %s", "0 xor %s", "int{%s}"]
    )
    caller = f"template <class X> $ce int $apply(X x) {{ return {call % '$visit(x)'}; }}"
    caller_first = w.pick("caller first", [False, True])
    w.add(caller * caller_first, scoped=False)
    better = f"$ce int $visit({parameter}) {{ return $const; }}"
    if types == "struct $Arg {};" and "void" not in parameter and w.pick("hidden", [False, True]):
        w.add(f"struct $Arg {{ friend {better} }};")
    else:
        w.add(types, better)
    if caller_first:
        return w.value(f"$apply({argument})", constant=True)
    return w.value(f"({call % f'$visit({argument})'})", constant=True)


@feature(weight=2)
def conversion(w):
    declarations = w.pick(
        "by",
        [
            ["struct $From {};", "struct $To { $ce $To($From) {} };"],
            [
                "struct $From { using $tag = int; };",
                "struct $To { template <class X, class = typename X::$tag> $ce $To(X) {} };",
            ],
            ["struct $To {};", "struct $From { $ce operator $To() const { return {}; } };"],
            ["struct $To {};", "struct $From : $To {};"],
            ["using $To = long;", "struct $From { $ce operator short() const { return 1; } };"],
            ["enum $From {};", "typedef int $To;"],
        ],
    )
    name, call = w.pick(
        "callee",
        [
            ("$take", "$take(%s, 0)"),
            ("operator+", "%s + 0"),
            ("operator^", "%s xor 0"),
            ("operator<", "%s < 0"),
        ],
    )
    if declarations[0].startswith(("using", "enum")):  # the built-in operators would compete
        name, call = "$take", "$take(%s, 0)"
    w.add(*declarations)
    fallback = "struct $Any { $ce $Any($From) {} };\n" + f"$ce int {name}($Any, long) {{ return $wrong; }}"
    better = f"$ce int {name}($To, int) {{ return $const; }}"
    w.add(*w.pick("order", [[fallback, better], [better, fallback]]))
    call %= "X{}"
    # Naming the fallback's class leaves only the better overload to be found without a name.
    w.add(f"template <class X> $ce int $convert() {{ return int(sizeof($Any)) * ({call}); }}")
    return w.value("$q$convert<$q$From>()", constant=True)


@feature(weight=2)
def hiding(w):
    *declarations, read = w.pick(
        "form",
        [
            (
                "constexpr int $level = $wrong;",
                "namespace $inner { enum { $other, $level = $const }; }",
                "namespace $inner { $ce int $read() { return $level; } }",
                "$q$inner::$read()",
            ),
            (
                "$ce int $level(long) { return $wrong; }",
                "namespace $inner { $ce int $level(int) { return $const; } }",
                w.pick("import", ["using $inner::$level;", "using namespace $inner;"]),
                "$ce int $read() { return $level(0); }",
                "$q$read()",
            ),
            (
                "struct $Base { $ce int $m(int) const { return $const; } };",
                "struct $Derived : $Base { using $Base::$m; $ce int $m(long) const { return $wrong; } };",
                "$q$Derived().$m(0)",
            ),
            (
                "struct $Base { static constexpr int $m = $wrong; };",
                "template <class B> struct $Derived : B { static constexpr int $m = $const; };",
                "$q$Derived<$q$Base>::$m",
            ),
            (
                "constexpr int $level = $wrong;",
                "struct $Base { static constexpr int $level = $const; };",
                "typedef $Base $Parent;",
                "struct $Derived : $Parent { static $ce int $m() { return $level; } };",
                "$q$Derived::$m()",
            ),
            (
                "struct $Base { int $m; $ce $Base(int) : $m($const) {} };",
                "struct $Derived : $Base { using $Base::$Base; "
                "$ce $Derived(long) : $Base(0) { $m = $wrong; } };",
                "$q$Derived(0).$m",
            ),
            (
                "$ce int $level(int, int);",
                "$ce int $level(long) { return $wrong; }",
                "$ce int $level(int, int = 1);",
                "$ce int $level(int, int) { return $const; }",
                "$q$level(0)",
            ),
            (
                '$ce int operator""$_unit(const char *) { return $wrong; }',
                '$ce int operator""$_unit(unsigned long long) { return $const; }',
                "$ce int $read() { return 1$_unit; }",
                "$q$read()",
            ),
        ],
    )
    w.add(*declarations)
    return w.value(read, constant=True)


@feature(weight=2)
def operators(w):
    """Without the overload, the built-in operator or a conversion would serve."""
    forms = [
        (",", "int", "(x, $wrong)"),
        ("&&", "bool", "x and true"),
        ("!=", "int", "x not_eq 0"),
        ("*", "int", "x * 2"),
        (">>", "int", "x >> 1"),
        ("!", "", "not x"),
        ("~", "", "compl x"),
        ("-", "", "-x"),
    ]
    symbol, second, use = w.pick("operator", forms)
    symbol = w.pick("token", [symbol, {"&&": " and", "!": " not", "~": " compl"}.get(symbol, symbol)])
    free = f"$ce int operator{symbol}($Number{second and ', ' + second}) {{ return $const; }}"
    member = f"$ce int operator{symbol}({second}) const {{ return $const; }}"
    inside, after = w.pick("where", [("", free), (member, ""), (f"friend {free}", "")])
    w.add(f"struct $Number {{ $ce operator int() const {{ return $wrong; }} {inside} }};", after)
    w.add(f"template <class X> $ce int $operate(X x) {{ return {use}; }}")
    return w.value("$q$operate($q$Number())", constant=True)


@feature("cpp", "host")
def protocols(w):
    """The language itself calls these."""
    form = w.pick("form", ["range", "binding", "list", *["reversed"] * w.cpp20])
    if form == "range":
        w.add(
            "struct $Range { using $tag = int; int items[2] = {$wrong, $right}; };",
            "template <class X, typename X::$tag = 0> const int *begin(const X &x) { return x.items; }",
            "inline const int *begin(const $Range &x) { return x.items + 1; }",
            "inline const int *end(const $Range &x) { return x.items + 2; }",
        )
        return w.body("const $Range all; for (int item : all) return item; return 0;")
    if form == "binding":
        w.include("utility")
        w.at_file_scope()
        w.add(
            "struct $Pair { int a = $wrong; template <int> int get() const { return $right; } };",
            "template <> struct std::tuple_size<$Pair> { static constexpr int value = 1; };",
            "namespace std { template <> struct tuple_element<0, $Pair> { using type = int; }; }",
        )
        return w.body("auto [only] = $Pair(); return only;")
    if form == "list":
        w.include("initializer_list")
        w.add(
            "struct $List { int $m; $List(int) : $m($wrong) {} "
            "$List(std::initializer_list<int>) : $m($right) {} };"
        )
        return w.body("return $List{1}.$m;")
    w.add(
        "struct $Left { operator int() const { return 0; } };",
        "inline bool operator==($Left, int) { return true; }",
    )
    return w.body("return 1 != $Left() ? $wrong : $right;")
