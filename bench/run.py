"""Times cuweld beside torch.utils.cpp_extension and plain nvcc. docs/reference/speed.md gives the method."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from projects import suite  # noqa: E402
from projects.catalogue import PROJECTS, download, helpers  # noqa: E402


class Work(NamedTuple):
    name: str
    cores: int
    rows: int = 0  # only the first so many, which start with the cold build; or all


# In the order of starting. After the first, they keep four groups of 16 cores busy for about equal times.
WORK = [
    Work("many_kernels", 16, rows=1),
    Work("gsplat", 8),
    Work("inline", 2),
    Work("inline", 4, rows=3),
    Work("many_kernels", 2),
    Work("bias_act", 4),
    Work("vector_add", 2),
    Work("bias_act", 2, rows=1),
]


def measure(work, tool, cores, folder, gpu):
    """Each row's measurement, by its label."""
    arch = gpu or "9.0"
    env = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(suite.STAGE), str(ROOT / "tests")]),
        "CUWELD_CACHE_DIR": str(folder / "cache"),
        "CUWELD_TRACE": str(folder / "trace.json"),
        "TORCH_EXTENSIONS_DIR": str(folder / f"{tool}_extensions"),
        "TORCH_NO_COMPILER_WRAPPER": "1",
        "TORCH_CUDA_ARCH_LIST": arch,
        "CUDAARCHS": arch.replace(".", ""),
        "MAX_JOBS": str(len(cores)),
    }
    command = [
        "taskset",
        "-c",
        ",".join(map(str, cores)),
        sys.executable,
        Path(__file__).with_name("cases.py"),
    ]
    command += [work.name, tool, folder, *["--gpu"] * bool(gpu), f"--rows={work.rows}"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{work.name} failed with {tool}:\n{done.stderr[-3000:]}")
    return json.loads((folder / f"{tool}.json").read_text())


def require_one_program(work, folder, gpu):
    outcome = {"units": 1, "results": None, "verify": suite.verify(folder)}
    if work.name in PROJECTS:
        outcome.update(suite.tuned_share(folder))
        outcome["results"] = suite.compare_results(PROJECTS[work.name], folder) if gpu else None
    if problems := suite.problems(outcome):
        raise RuntimeError("\n".join([f"the builds of {work.name} differ:", *problems]))


def compare(work, cores, folder, gpu):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    tuned, stock = (measure(work, tool, cores, folder, gpu) for tool in reversed(suite.TOOLS))
    rows = [table_row(label, len(cores), stock[label], tuned[label]) for label in stock]
    print(*rows, sep="\n", file=sys.stderr, flush=True)
    if work.name in (*PROJECTS, "many_kernels"):
        os.sched_setaffinity(0, cores)  # of this thread
        require_one_program(work, folder, gpu)
    return rows


def table_row(label, cores, stock, tuned):
    ratio = stock["seconds"] / tuned["seconds"]
    times = [f"{s * 1000:.0f} ms" if s < 0.5 else f"{s:.1f} s" for s in (stock["seconds"], tuned["seconds"])]
    memory = " / ".join(f"{run['mib'] / 1024:.1f}" for run in (stock, tuned))
    return (
        f"| {label} | {cores} | {' | '.join(times)} | {ratio:.{0 if ratio >= 20 else 1}f}x | {memory} GiB |"
    )


def run_side_by_side(chosen, perform):
    """Starts each work as soon as it can have cores of its own. Gives the futures."""
    free, changed = sorted(os.sched_getaffinity(0)), threading.Condition()
    most, futures = len(free), []

    def perform_and_release(work, cores):
        try:
            return perform(work, cores)
        except Exception as error:
            print(f"FAILED on {len(cores)} cores: {error}", file=sys.stderr, flush=True)
            raise
        finally:
            with changed:
                free[:] = sorted(free + cores)
                changed.notify()

    with ThreadPoolExecutor(most) as threads:
        for work in chosen:
            count = min(work.cores, most)
            with changed:
                changed.wait_for(lambda count=count: len(free) >= count)
                cores, free[:] = free[:count], free[count:]
            futures.append(threads.submit(perform_and_release, work, cores))
    return futures


def main():
    known = sorted({work.name for work in WORK} | set(PROJECTS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME[:CORES]", help=f"of {', '.join(known)}")
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), default=ROOT / "build" / "bench")
    arguments = parser.parse_args()
    chosen = [Work(name, int(cores or 4)) for name, _, cores in (n.partition(":") for n in arguments.names)]
    if unknown := {work.name for work in chosen} - set(known):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(known)}")
    chosen = chosen or WORK
    for name in {work.name for work in chosen} & set(PROJECTS):
        download(PROJECTS[name])
        helpers()
    gpu = suite.gpu_architecture()
    started = time.monotonic()
    futures = run_side_by_side(
        chosen, lambda work, cores: compare(work, cores, arguments.work / f"{work.name}-{work.cores}", gpu)
    )
    print("| Work | Cores | Stock | cuweld | Ratio | Memory, stock / cuweld |\n|---|--:|--:|--:|--:|--:|")
    for future in futures:
        print(future.exception() or "\n".join(future.result()))
    print(f"It took {time.monotonic() - started:.0f} s.", file=sys.stderr)
    return any(future.exception() for future in futures)


sys.exit(main())
