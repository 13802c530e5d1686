"""From a seed to a recipe, which can be shrunk, and from a recipe to a program's files and flags."""

import random
from dataclasses import dataclass

from . import contexts, device, lookup, objects, standard, templates  # noqa: F401 (they fill KINDS)
from .writer import KINDS, Draft, Writer

SHOW = """\
bool has_gpu;
static void show(const char *name, void (*launch)(int *)) {
    int values[2] = {}, *p;
    cudaMalloc(&p, sizeof values);
    cudaMemset(p, 0, sizeof values);
    launch(p);
    cudaMemcpy(values, p, sizeof values, cudaMemcpyDeviceToHost);
    printf("%s %d\\n", name, values[0]);
}"""


@dataclass(frozen=True)
class Chain:
    number: int  # of its context
    side: str
    features: tuple  # of (number, kind)


@dataclass(frozen=True)
class Recipe:
    seed: int
    cuda: bool
    chains: tuple
    edit: int  # the feature or context whose constants the edit changes
    plain: frozenset = frozenset()  # choices that take their first option

    def kinds(self):
        return [kind for chain in self.chains for _, kind in chain.features]


@dataclass(frozen=True)
class Program:
    files: dict  # the user's, by name
    library: dict  # headers, by the name that includes them
    sources: list
    launcher: bool  # built through `cuweld compile`, not `cuweld build`
    flags: list
    cuda_flags: list
    rdc: bool
    choices: list


def recipe_for(seed):
    """Every fourth seed gives a CUDA program, which costs five times what the others do."""
    rng = random.Random(seed)
    cuda = seed % 4 == 0
    chains, edits, number = [], [], 0
    for side in ["device"] * 6 + ["host"] * 2 if cuda else ["cpp"] * 7:
        names = [name for name, kind in KINDS.items() if side in kind.sides]
        kinds = rng.choices(names, [KINDS[name].weight for name in names], k=rng.randint(1, 3))
        features = tuple(enumerate(kinds, number + 1))
        number += len(kinds) + 1
        chains.append(Chain(number, side, features))
        # An edit to device code is the one after which a host object may be reused.
        edits += [number] * (2 if side == "device" else 1)
        edits += [n for n, kind in features for _ in range(10 if kind == "execution_space" else 1)]
    return Recipe(seed, cuda, tuple(chains), rng.choice(edits))


def write(recipe, edited=False, tag="generated"):
    """`tag` names the library's headers, which lie in a folder that programs share."""
    draft = Draft(recipe, edited)
    calls = []
    for chain in recipe.chains:
        value = None
        for number, kind in chain.features:
            value = KINDS[kind].write(Writer(draft, number, chain.side, value))
        calls += contexts.use(Writer(draft, chain.number, chain.side, None), value)

    launcher = draft.pick("launcher", [False] * (11 if recipe.cuda else 3) + [True])
    folder = "pybind11" if launcher else "bits"
    headers = {
        "both units": "both.h",
        "library": f"{folder}/{tag}.h",
        "header": "user.h",
        "late library": f"{folder}/{tag}_late.h",
    }
    files, library = {}, {}
    source = [f"#include <{name}>" for name in ["stdio.h", *sorted(draft.includes)]]
    for place, name in headers.items():
        if lines := draft.lines[place]:
            uses_gpu = ["extern bool has_gpu;"] * any("has_gpu" in line for line in lines)
            (library if "/" in name else files)[name] = "\n".join(["#pragma once", *uses_gpu, *lines, ""])
            source.append(f"#include <{name}>" if "/" in name else f'#include "{name}"')
    if recipe.cuda:
        source.append(SHOW)
        calls = ["has_gpu = argc > 1;", *calls, "return has_gpu ? cudaGetLastError() != cudaSuccess : 0;"]
    source += [
        *draft.lines["source"],
        "int main(int argc, char **) {",
        *(f"    {call}" for call in calls),
        "}\n",
    ]
    sources = ["main.cu" if recipe.cuda else "main.cpp"]
    files[sources[0]] = "\n".join(source)
    if other := draft.lines["other unit"]:
        sources.append("other.cpp")
        files["other.cpp"] = "\n".join([*['#include "both.h"'] * ("both.h" in files), *other, ""])

    flags = [f"-std=c++{draft.pick('standard', [17, 17, 20])}", draft.pick("optimisation", ["-O2", "-O0"])]
    rdc = recipe.cuda and draft.pick("rdc", [False] * 7 + [True])
    choices = list(dict.fromkeys(draft.choices))
    return Program(files, library, sources, launcher, flags, sorted(draft.cuda_flags), rdc, choices)
