"""Builds real packages with the stock tools and with cuweld, and compares times, programs and results."""

import argparse
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .catalogue import PROJECTS, ROOT, cutlass_headers, download, helpers
from .suite import gpu_architecture, problems, run_project, summary


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m projects", description=__doc__)
    parser.add_argument(
        "projects",
        nargs="*",
        metavar="NAME[:CORES]",
        help=f"of {', '.join(PROJECTS)}; with CORES they run side by side, each on cores of its own",
    )
    parser.add_argument(
        "--download", action="store_true", help="only download them and CUTLASS, to build/projects"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the outcomes, as they come")
    parser.add_argument("--work", default=ROOT / "build" / "project-builds", metavar="DIR")
    parser.add_argument("--reuse-stock", action="store_true", help="keep the stock builds that are in --work")
    parser.add_argument("--no-host-code", action="store_true", help="skip the third build, which compares it")
    arguments = parser.parse_args()
    free, arguments.cores = sorted(os.sched_getaffinity(0)), {}
    for word in arguments.projects or PROJECTS:
        name, _, count = word.partition(":")
        if name not in PROJECTS or (count and not (count.isdigit() and 0 < int(count) <= len(free))):
            parser.error(f"{word} is not a known project, or asks for more cores than are left")
        arguments.cores[name], free = free[: int(count or 0)], free[int(count or 0) :]
    return arguments


def main():
    arguments = parse_arguments()
    for name in arguments.cores:
        download(PROJECTS[name])
    helpers()
    if arguments.download:
        cutlass_headers()
        return 0
    gpu, outcomes, lock = gpu_architecture(), {}, threading.Lock()

    def record(outcome):
        with lock:
            outcomes[outcome["project"]] = dict(outcome)
            if arguments.json:
                arguments.json.write_text(
                    json.dumps({"version": 1, "projects": list(outcomes.values())}, indent=1)
                )

    def run(name):
        options = {"cores": arguments.cores[name], "reuse_stock": arguments.reuse_stock}
        options["host_code"] = not arguments.no_host_code
        outcome = run_project(PROJECTS[name], arguments.work, gpu=gpu, announce=record, **options)
        record(outcome)
        reasons = [
            f"  {Path(item['source']).name} fell back: {item['reason']}" for item in outcome["fallbacks"]
        ]
        print(summary(outcome), *reasons, *(text[-1200:] for text in problems(outcome)), sep="\n", flush=True)
        return not problems(outcome)

    side_by_side = all(arguments.cores.values())
    with ThreadPoolExecutor(len(arguments.cores) if side_by_side else 1) as pool:
        return 0 if all(list(pool.map(run, arguments.cores))) else 1


sys.exit(main())
