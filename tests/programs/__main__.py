"""Compare generated programs with their stock builds. Exits with 1 if any differs or is invalid."""

import argparse
import json
import math
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cache
from pathlib import Path
from threading import get_ident

from .compare import Bench
from .program import recipe_for
from .shrink import save_finding, shrink


def seeds_in(text):
    seeds = []
    for part in text.split(","):
        seeds += range(*map(int, part.split(":"))) if ":" in part else [int(part)]
    return seeds


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m programs", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seeds_in, default="0:40", help="such as 0:2000, 0:400:4 (only CUDA) or 7,12")
    add("--jobs", type=int, default=os.cpu_count(), help="how many programs are built at once")
    add("--json", type=Path, metavar="FILE", help="write the report here")
    add("--seconds", type=float, default=math.inf, help="start no program after this time")
    add("--shrink-seconds", type=float, default=60, help="the time for shrinking all findings, afterwards")
    add("--findings", type=Path, metavar="DIR", help="where findings go; by default a new temporary folder")
    add("--launch-every", type=int, default=4, metavar="N", help="with a GPU, every Nth CUDA program uses it")
    return parser.parse_args()


def summarise(results):
    verdicts = Counter(outcome.verdict for _, outcome in results)
    return {
        "programs": len(results),
        "cuda": sum(recipe.cuda for recipe, _ in results),
        "launched": sum(outcome.launched for _, outcome in results),
        **{verdict: verdicts[verdict] for verdict in ("same", "different", "invalid")},
        "fell_back": sum(bool(outcome.fallbacks) for _, outcome in results),
    }


def main():
    options = parse_arguments()
    stage = Path(os.environ.get("CUWELD_TEST_STAGE", Path(__file__).parents[2] / "build" / "dev" / "stage"))
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="programs-") as root, ThreadPoolExecutor(options.jobs) as pool:

        @cache
        def bench_of(thread):
            """A build does not finish while others keep changing its system headers' folder."""
            return Bench(Path(root, str(thread)), stage.resolve() / "cuweld" / "bin" / "cuweld")

        pool.submit(lambda: bench_of(get_ident()).check_narrowing()).result()

        def attempt(seed):
            if time.monotonic() - start > options.seconds:
                return None
            recipe = recipe_for(seed)
            outcome = bench_of(get_ident()).compare(recipe, launch=seed // 4 % options.launch_every == 0)
            if outcome.verdict != "same":
                print(f"seed {seed}: {outcome.verdict}, {outcome.phase}, {outcome.symptom}", file=sys.stderr)
            return recipe, outcome

        results = list(filter(None, pool.map(attempt, options.seeds)))
        summary = summarise(results)
        summary |= {"seconds": round(time.monotonic() - start), "cpu_seconds": round(sum(os.times()[:4]))}
        print(json.dumps(summary), flush=True)

        failed = [(recipe, outcome) for recipe, outcome in results if outcome.verdict != "same"]
        folder = options.findings or (failed and Path(tempfile.mkdtemp(prefix="findings-")))
        deadline = time.monotonic() + options.shrink_seconds

        def keep(result):
            recipe, outcome = shrink(bench_of(get_ident()), *result, deadline)
            path = folder / f"seed-{recipe.seed}"
            save_finding(recipe, outcome, path)
            print(f"{path}: {' '.join(recipe.kinds())}", file=sys.stderr)
            return {"seed": recipe.seed, "path": str(path), "features": recipe.kinds(), **asdict(outcome)}

        findings = list(pool.map(keep, failed))
    if options.json:
        fallbacks = {recipe.seed: outcome.fallbacks for recipe, outcome in results if outcome.fallbacks}
        options.json.write_text(
            json.dumps({**summary, "findings": findings, "fallbacks": fallbacks}, indent=2)
        )
    return int(bool(findings))


if __name__ == "__main__":
    sys.exit(main())
