"""Features in which a template's arguments select a declaration."""

from .writer import feature

# A member that holds the number %s, and how it is read from the class %s.
MEMBERS = [
    ("static constexpr int $m = %s;", "%s::$m"),
    ("static constexpr int $m{%s};", "%s::$m"),
    ("static const int $m = %s;", "%s::$m"),
    ("enum { $m = %s };", "int(%s::$m)"),
    ("static $ce int $m() { return %s; }", "%s::$m()"),
    ("$ce int operator()() const { return %s; }", "%s{}()"),
    ("$ce operator int() const { return %s; }", "int(%s{})"),
    ("typedef char $m[%s];", "int(sizeof(%s::$m))"),
    ("int $m = %s;", "%s{}.$m"),
]


@feature(weight=3)
def class_specialisation(w):
    w.key()
    member, read = w.pick("holder", MEMBERS)
    outer, head, path = w.pick(
        "nesting",
        [
            ("%s", "", ""),
            ("struct $Outer { %s };", "", "$Outer::"),
            ("struct $Outer { struct Middle { %s }; };", "", "$Outer::Middle::"),
            ("template <class> struct $Outer { %s };", "template <>", "$Outer<int>::"),
        ],
    )
    parameters, pattern, argument = w.pick(
        "pattern",
        [
            ("", "$T", "$U"),
            ("", "$T, void", "$U"),
            ("class X", "X *", "$U *"),
            ("class X, int N", "X[N]", "$U[2]"),
            ("class X", "X($T)", "int($U)"),
            ("class X", "X, decltype(void(sizeof(X)))", "$U"),
        ],
    )
    w.add(outer % f"template <class, class = void> struct $Tile {{ {member % '$wrong'} }};")
    special = f"{head} template <{parameters}> struct $own{path}$Tile<{pattern}>"
    if w.pick("inherits", [False, False, True]):
        w.add(f"struct $Base {{ {member % '$const'} }};", f"{special} : $own$Base {{}};")
    else:
        w.add(f"{special} {w.pick('final', ['', 'final'])} {{ {member % '$const'} }};")
    return w.value(read % f"$q{path}$Tile<{argument}>", constant=not member.startswith("int"))


@feature(weight=3)
def member_specialisation(w):
    w.key()
    primary, special, read, constant = w.pick(
        "form",
        [
            (
                "static $ce int $m() { return $wrong; }",
                "template <> $ce int $own$Config<$T>::$m() { return $const; }",
                "$q$Config<$U>::$m()",
                True,
            ),
            (
                "$hd int $m() const { return $wrong; }",
                "template <> inline $hd auto $own$Config<$T>::$m() const -> int { return $right; }",
                "$q$Config<$U>().$m()",
                False,
            ),
            (
                "template <int> static $ce int $m() { return $wrong; }",
                "template <> template <> $ce int $own$Config<$T>::$m<4>() { return $const; }",
                "$q$Config<$U>::$m<2 + 2>()",
                True,
            ),
            (
                "struct Inner { enum { $m = $wrong }; };",
                "template <> struct $own$Config<$T>::Inner { enum { $m = $const }; };",
                "int($q$Config<$U>::Inner::$m)",
                True,
            ),
            (
                "int $m; $ce $Config() : $m($wrong) {}",
                "template <> $ce $own$Config<$T>::$Config() : $m{$const} {}",
                "$q$Config<$U>().$m",
                True,
            ),
            (
                "$ce operator int() const { return $wrong; }",
                "template <> $ce $own$Config<$T>::operator int() const { return $const; }",
                "int($q$Config<$U>())",
                True,
            ),
            (
                "$ce int operator[](int) const { return $wrong; }",
                "template <> $ce int $own$Config<$T>::operator[](int) const { return $const; }",
                "$q$Config<$U>{}[0]",
                True,
            ),
        ],
    )
    w.add(f"template <class> struct $Config {{ {primary} }};", special)
    return w.value(read, constant)


@feature(weight=2)
def function_specialisation(w):
    w.key()
    path = w.pick("owner", ["", "$Owner::"])
    primary = "template <class X> %s $ce int $width(X *) { return $wrong; }"
    w.add(f"struct $Owner {{ {primary % 'static'} }};" if path else primary % "")
    arguments = w.pick("arguments", ["<$T>", "<>", ""])
    w.add(f"template <> $ce int $own{path}$width{arguments}($T *) {{ return $const; }}")
    call = w.pick("call", ["$width<$U>(nullptr)", "$width(($U *)0)"])
    return w.value(f"$q{path}{call}", constant=True)


@feature(weight=2)
def variable_specialisation(w):
    w.key()
    path = w.pick("owner", ["", "$Owner::"])
    primary = "template <class> %s constexpr int $limit = $wrong;"
    w.add(f"struct $Owner {{ {primary % 'static'} }};" if path else primary % "inline")
    head, pattern = w.pick("pattern", [("", "$T *"), ("class X", "X *")])
    initialiser = w.pick("initialiser", [" = $const", "{$const}", "($const)", " = {$const}"])
    w.add(f"template <{head}> inline constexpr int $own{path}$limit<{pattern}>{initialiser};")
    return w.value(f"$q{path}$limit<$U *>", constant=True)


# The class's body, a declaration after it, and an expression in X that is valid only with them.
ABILITIES = [
    ("$hd int $m();", "", "$make<X>().$m()"),
    ("int $m;", "", "&X::$m"),
    ("using $m = int;", "", "typename X::$m()"),
    ("template <class> static $hd int $m();", "", "X::template $m<int>()"),
    ("$hd $Probed(int, int);", "", "X(1, 2)"),
    ("$hd explicit operator long();", "", "long($make<X>())"),
    ("$hd int operator()(char);", "", "$make<X>()('a')"),
    ("friend $hd int $ability($Probed) { return 0; }", "", "$ability($make<X>())"),
    ("", "$fn int $ability($Probed) { return 0; }", "$ability($make<X>())"),
    ("", "$fn int operator!($Probed) { return 0; }", "not $make<X>()"),
    ("", "$fn int operator|($Probed, int) { return 0; }", "$make<X>() bitor 1"),
    ("", "template <class Y> $hd int operator<<($Probed, Y) { return 0; }", "$make<X>() << 1"),
    (
        "",
        "struct $Wide { $hd $Wide($Probed) {} };\n$fn int operator%($Wide, $Wide) { return 0; }",
        "$make<X>() % $make<X>()",
    ),
]


@feature(weight=3)
def detection(w):
    body, after, probe = w.pick("ability", ABILITIES)
    idioms = [
        (
            "template <class X> $ce auto $test(int) -> decltype(void(%s), 0) { return $const; }",
            "template <class X> $ce int $test(long) { return $wrong; }",
            "$q$test<$q$Probed>(0)",
        ),
        (
            "template <class, class = void> struct $Has { static constexpr int $m = $wrong; };",
            "template <class X> struct $Has<X, decltype(void(%s))> { static constexpr int $m = $const; };",
            "$q$Has<$q$Probed>::$m",
        ),
        (
            "template <class X, int = sizeof((%s), 0)> $hd char (&$test(int))[$const];",
            "template <class X> $hd char (&$test(long))[$wrong];",
            "int(sizeof($q$test<$q$Probed>(0)))",
        ),
    ]
    if w.cpp20:
        concept = "template <class X> concept $Able = requires { void(%s); };"
        idioms.append((concept, "", "($q$Able<$q$Probed> ? $const : $wrong)"))
    *tests, read = w.pick("idiom", idioms)
    subject = [f"struct $Probed {{ {body} }};", after]
    tests = ["template <class X> $hd X $make();", *(test.replace("%s", probe) for test in tests)]
    w.add(*w.pick("order", [subject + tests, tests + subject]))
    return w.value(read, constant=True)


@feature()
def completeness(w):
    w.add(
        "struct $Late;",
        "template <class X, int = sizeof(X)> $ce int $known(X *) { return $const; }",
        "$ce int $known(const void *) { return $wrong; }",
        w.pick("definition", ["struct $own$Late {};", "struct alignas(8) $own$Late final { int x; };"]),
    )
    return w.value("$q$known(($q$Late *)nullptr)", constant=True)


@feature()
def deduction_guide(w):
    w.key()
    w.add(
        "template <class X> struct $Held { $ce $Held(X *) {} static constexpr int $m = $wrong; };",
        "template <> struct $Held<void> { $ce $Held(void *) {} static constexpr int $m = $const; };",
        w.pick(
            "guide", ["$hd $Held($T *) -> $Held<void>;", "template <class X> $hd $Held(X *) -> $Held<void>;"]
        ),
    )
    return w.value("decltype($q$Held(($U *)nullptr))::$m", constant=True)
