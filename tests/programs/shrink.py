"""Makes a failing recipe as small and plain as it can be while it fails in the same way, and saves it."""

import json
import time
from dataclasses import asdict, replace

from .compare import save
from .program import write


def minimise(items, still_fails):
    """Remove runs of items, halving their length."""
    items, size = list(items), len(items)
    while size:
        start = 0
        while start < len(items):
            fewer = items[:start] + items[start + size :]
            if still_fails(fewer):
                items = fewer
            else:
                start += size
        size = min(size // 2, len(items)) if size != 3 else 2
    return items


def shrink(bench, recipe, outcome, deadline):
    """Returns the smallest recipe found by the deadline, and its outcome."""
    best, tried = (recipe, outcome), set()
    phases = ("cold",) if outcome.phase == "cold" else ("cold", "edited")

    def still_fails(candidate):
        nonlocal best
        if not candidate.chains or candidate in tried or time.monotonic() > deadline:
            return False
        tried.add(candidate)
        numbers = [n for chain in candidate.chains for n in [chain.number, *dict(chain.features)]]
        if outcome.phase == "edited" and candidate.edit not in numbers:
            return False
        result = bench.compare(candidate, outcome.launched, phases)
        if (result.verdict, result.phase, result.symptom) != (
            outcome.verdict,
            outcome.phase,
            outcome.symptom,
        ):
            return False
        best = candidate, result
        return True

    def with_features(kept):
        chains = (replace(c, features=tuple(f for f in c.features if f in kept)) for c in recipe.chains)
        return replace(recipe, chains=tuple(chain for chain in chains if chain.features))

    minimise(
        [f for chain in recipe.chains for f in chain.features], lambda kept: still_fails(with_features(kept))
    )
    small = best[0]
    choices = frozenset(write(small).choices)
    minimise(sorted(choices), lambda kept: still_fails(replace(small, plain=choices - set(kept))))
    return best


def save_finding(recipe, outcome, folder):
    """The program, the files that the edit changes, and how it was built."""
    before, after = write(recipe), write(recipe, edited=True)
    files = before.files | before.library
    if outcome.phase == "edited":
        changed = (after.files | after.library).items() - files.items()
        files |= {f"edited/{name}": text for name, text in changed}
    facts = {"seed": recipe.seed, "features": recipe.kinds(), **asdict(outcome)}
    facts |= {name: getattr(before, name) for name in ("sources", "launcher", "flags", "cuda_flags", "rdc")}
    save({**files, "finding.json": json.dumps(facts, indent=2) + "\n"}, folder)
