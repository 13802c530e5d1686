"""Features in which the real standard library calls the program's code. Heavy headers have small weights."""

from .writer import feature


def specialise(w, name, body):
    inside = f"namespace std {{ template <> struct {name} {{ {body} }}; }}"
    w.add(w.pick("spelling", [inside, f"template <> struct std::{name} {{ {body} }};"]), scoped=False)


@feature(weight=1.5)
def standard_trait(w):
    w.key(builtin=False)
    header, name, body, read = w.pick(
        "trait",
        [
            ("limits", "numeric_limits<$T>", "static constexpr int digits = $const;", "%s::digits"),
            ("type_traits", "common_type<$T, $T>", "using type = char[$const];", "int(sizeof(%s::type))"),
        ],
    )
    w.include(header)
    specialise(w, name, body)
    return w.value(read % f"std::{name.replace('$T', '$U')}", constant=True)


@feature("cpp", weight=0.12)
def standard_container(w):
    w.at_file_scope()
    w.add("struct $Id { int v; };", "inline bool operator==($Id a, $Id b) { return a.v == b.v; }")
    form = w.pick("form", ["less", "hash", "swap", "stream"])
    if form == "less":
        w.include("set")
        w.add("inline bool operator<($Id a, $Id b) { return a.v < b.v; }")
        specialise(w, "less<$Id>", "bool operator()($Id a, $Id b) const { return a.v > b.v; }")
        return w.body("return std::set<$Id>{{1}, {$right}}.begin()->v;")
    if form == "hash":
        w.include("optional")
        specialise(w, "hash<$Id>", "size_t operator()($Id) const { return $right; }")
        return w.body("return int(std::hash<std::optional<$Id>>()($Id{1}));")
    if form == "swap":
        w.include("utility")
        w.add("inline void swap($Id &a, $Id &) { a.v = $right; }")
        return w.body("std::pair<$Id, int> a{}, b{{$wrong}, 0}; a.swap(b); return a.first.v;")
    w.include("sstream")
    w.add(
        "struct $Shown { operator int() const { return $wrong; } };",
        "inline std::ostream &operator<<(std::ostream &out, $Shown) { return out << $right; }",
    )
    return w.body("std::stringstream text; int n = 0; text << $Shown(); text >> n; return n;")


@feature("cpp", "host", weight=0.12)
def instantiation_elsewhere(w):
    w.at_file_scope()
    forms = [
        (
            "template <class> struct $Store { int $m(); };\n"
            "template <class X> int $Store<X>::$m() { return $wrong; }",
            "$Store<$Item>",
            "return store.$m() + $right;",
        ),
        (
            "#include <vector>",
            "std::vector<$Item>",
            "store.resize(3); store.insert(store.begin(), 2, {$right});",
        ),
        ("#include <deque>", "std::deque<$Item>", "store.resize(3); store.push_front({$right});"),
    ]
    definition, name, statements = w.pick("template", forms if w.side == "cpp" else forms[:1])
    w.add(f"{definition}\nstruct $Item {{ int x; }};\nextern template class {name};", place="both units")
    w.add(f"template class {name};", place="other unit")
    w.place = 3
    result = "" if "return" in statements else "return store.front().x + int(store.size());"
    return w.body(f"{name} store; {statements} {result}")
