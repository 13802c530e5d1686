"""Writes one feature's declarations, varying the axes that all features share: file, namespace, spelling."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass, field

# In the order of inclusion. A declaration never lies before one that was written earlier in its feature.
PLACES = ["library", "header", "late library", "source"]

# Opening, closing, and the qualifier of what is inside.
NAMESPACES = [
    ("", "", ""),
    ("namespace $ns {", "}", "$ns::"),
    ("namespace $ns::detail {", "}", "$ns::detail::"),
    ("namespace $ns { namespace impl {", "} }", "$ns::impl::"),
    ("namespace $ns { inline namespace v1 {", "} }", "$ns::"),
    ('namespace $ns __attribute__((visibility("default"))) {', "}", "$ns::"),
    ('extern "C++" {', "}", ""),
    ("namespace {", "}", ""),
    ("namespace $ns { namespace {", "} }", "$ns::"),
]
ATTRIBUTES = ["", "", "[[maybe_unused]]", "[[nodiscard]]", "__attribute__((unused))", "[[gnu::cold]]"]
KEYS = [
    ("", "float"),
    ("", "unsigned long"),
    ("struct $Key {};", "$Key"),
    ("enum class $Key { one };", "$Key"),
    ("typedef struct { int x; } $Key;", "$Key"),
    ("union $Key { int x; };", "$Key"),
    ("struct $Keys { struct Inner {}; };", "$Keys::Inner"),
    ("template <int> struct $Key {};", "$Key<(3 > 2)>"),
]
KINDS = {}


@dataclass(frozen=True)
class Kind:
    write: object
    sides: tuple  # of "cpp" (in a C++ source), "host" (in a CUDA source) and "device"
    weight: float


def feature(*sides, weight=1.0):
    def register(write):
        KINDS[write.__name__] = Kind(write, sides or ("cpp", "host", "device"), weight)
        return write

    return register


@dataclass(frozen=True)
class Value:
    """An expression of type int, and the first place in which it can stand."""

    text: str
    constant: bool = False
    place: int = 0


@dataclass
class Draft:
    """A program while it is being written."""

    recipe: object
    edited: bool
    lines: dict = field(default_factory=lambda: defaultdict(list))  # by place
    includes: set = field(default_factory=set)
    cuda_flags: set = field(default_factory=set)
    choices: list = field(default_factory=list)  # those that did not take their first, plainest option

    def pick(self, name, options):
        """Each choice has its own random stream, so that shrinking one leaves the others as they were."""
        index = random.Random(f"{self.recipe.seed} {name}").randrange(len(options))
        if name in self.recipe.plain or options[index] == options[0]:
            return options[0]
        self.choices.append(name)
        return options[index]


class Writer:
    """In a declaration's text, these stand for:

    $right    a constant that the program should use, plus the previous feature's value
    $const    the same, where a constant expression is needed
    $wrong    a constant that only the silent alternative has
    $hd, $ce  what makes a function callable on the chain's side; the same for a constexpr function
    $fn       attributes, `inline` and $hd
    $q        the feature's namespace, as code outside names it
    $own      the same, in a declaration that may stand outside it
    $m        a member's name, common or unique
    $Other    any other name, made unique to the feature
    """

    def __init__(self, draft, number, side, previous):
        self.draft, self.number, self.side, self.previous = draft, number, side, previous
        self.device = side == "device"
        self.cpp20 = draft.pick("standard", [17, 17, 20]) == 20
        self.constants = self.declarations = 0
        self.place = 0
        self.is_constant = True
        self.opening, self.closing, self.qualifier = self.pick("namespace", NAMESPACES)
        hd = "__host__ __device__" if self.device else ""
        relaxed = self.device and draft.pick("relaxed", [False, True])
        if relaxed:
            draft.cuda_flags.add("--expt-relaxed-constexpr")
        self.words = {
            "hd": hd,
            "ce": "constexpr" if relaxed else f"{hd} constexpr",
            "fn": f"{self.pick('attribute', ATTRIBUTES)} inline {hd}",
            "m": self.pick("member", [f"member{number}", f"member{number}", "value", "get", "size", "n"]),
        }

    def pick(self, name, options):
        return self.draft.pick(f"{self.number} {name}", options)

    def include(self, *headers):
        self.draft.includes.update(headers)

    def at_file_scope(self):
        self.opening, self.closing, self.qualifier = NAMESPACES[0]

    def constant(self, chained, needs_constant=False):
        self.constants += 1
        is_edited = self.draft.edited and self.draft.recipe.edit == self.number and chained
        text = str(100 * self.number + self.constants + 50 * is_edited)
        if chained and self.previous and (self.previous.constant or not needs_constant):
            previous, self.previous = self.previous, None
            self.place = max(self.place, previous.place)
            self.is_constant &= previous.constant
            return f"({text} + {previous.text})"
        return text

    def expand(self, text):
        def replace(match):
            word = match[1]
            if word in ("right", "const", "wrong"):
                return self.constant(word != "wrong", word == "const")
            return self.expand(self.words[word]) if word in self.words else f"{word}{self.number}"

        return re.sub(r"\$([A-Za-z_]+)", replace, text)

    def add(self, *texts, scoped=True, place=None):
        """Each text is a declaration, or a few that must stay together."""
        for text in filter(None, texts):
            self.declarations += 1
            # Only the device pass leaves out the user's code; elsewhere the library's is at stake.
            places = [3, 3, 3, 1, 0, 0, 0, 2] if self.device else [3, 1, 2, *[0] * 14]
            self.place = max(self.place, self.pick(f"place {self.declarations}", places))
            outside = "$own" in text and self.qualifier and "namespace {" not in self.opening
            outside = outside and self.pick(f"outside {self.declarations}", [False, True])
            self.words["own"] = self.qualifier if outside else ""
            if scoped and not outside and self.opening:
                text = f"{self.opening}\n{text}\n{self.closing}"
            text = re.sub(r"(?m)^ +| +(?= )", "", self.expand(text))
            self.draft.lines[place or PLACES[self.place]].append(text)

    def key(self, builtin=True):
        """Declare a type: $T names it, and $U too, perhaps through an alias."""
        declaration, name = self.pick("key", KEYS if builtin else KEYS[2:])
        alias = self.pick("alias", ["", "using $Alias = $T;", "typedef $T $Alias;"])
        self.words.update(T=name, U="$Alias" if alias else name)
        self.add(declaration, alias, scoped=False)

    def reach(self):
        """Decide how code outside names the feature's namespace."""
        name = self.qualifier.removesuffix("::")
        ways = [
            ("", self.qualifier),
            ("", f"::{self.qualifier}"),
            (f"namespace $brief = {name};", "$brief::"),
            (f"using namespace {name};", ""),
            (f"namespace $via {{ using namespace {name}; }}", "$via::"),
        ]
        if self.side != "cpp" and "namespace {" in self.opening:
            del ways[3]  # nvcc's stub would find two unnamed namespaces
        declaration, self.words["q"] = self.pick("reach", ways if name else ways[:1])
        self.add(declaration, scoped=False)

    def value(self, text, constant=False):
        """The feature's result. It takes in the previous one, if no declaration could."""
        if "$q" in text:
            self.reach()
        text = self.expand(text)
        if self.previous:
            text = f"({text} + {self.expand('$right')})"
        return Value(text, constant and self.is_constant, self.place)

    def body(self, statements):
        """A result that needs statements."""
        self.add(f"$fn int $run() {{ {statements} }}")
        return self.value("$q$run()")
