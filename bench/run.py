"""Times cuweld beside torch.utils.cpp_extension and plain nvcc. docs/reference/speed.md gives the method."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import nullcontext
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

import report  # noqa: E402
from cores import Cores  # noqa: E402
from projects import suite  # noqa: E402
from projects.catalogue import PROJECTS, download  # noqa: E402

# A stock build gets as many cores as it can use. This order of starting leaves few of 16 cores idle.
STOCK_CORES = {
    **{"causal-conv1d": 13, "torch-scatter": 1, "nerfacc": 1, "torchsort": 1},
    **{"inline": 2, "bias_act": 2, "basicsr": 3, "fused_act": 2, "vector_add": 1, "gsplat": 10},
}
NVCC_THREADS = {"causal-conv1d": 4}  # as its setup.py asks, for each of its three files
WITHOUT_NINJA = {"torch-scatter", "nerfacc"}
OTHER_CORES = 4
CUWELD_CORES = {
    **{"nerfacc": 4, "causal-conv1d": 10, "gsplat": 10, "basicsr": 8, "torch-scatter": 4, "torchsort": 4},
    **dict.fromkeys(["inline", "bias_act", "fused_act", "vector_add"], OTHER_CORES),
}
EDITS = {
    "nerfacc": {
        "kernel": ("nerfacc/cuda/csrc/grid.cu", "eps = 1e-6f", "eps = 2e-6f"),
        "header": ("nerfacc/cuda/csrc/include/utils_grid.cuh", "dir.x > 0.0f ? 1.0f", "dir.x > 0.0f ? 2.0f"),
    },
    "gsplat": {
        "kernel": ("gsplat/cuda/csrc/ProjectionEWA3DGSFused.cu", "extend = 3.33f", "extend = 3.25f"),
        "header": ("gsplat/cuda/csrc/Projection2DGS.cuh", "f = 1 / (distance)", "f = 2 / (distance)"),
    },
}
TREES = {"stock": "stock", "cuweld": "tuned"}


class Bench:
    def __init__(self, arguments):
        self.arguments, self.lock, self.failed = arguments, threading.Lock(), False
        self.cores = Cores()
        self.gpu = suite.gpu_architecture()
        self.arch = self.gpu or "9.0"
        self.results = json.loads(arguments.json.read_text()) if arguments.resume else {}

    def record(self, name, tool, run):
        with self.lock:
            self.results.setdefault(name, {}).setdefault(tool, []).append(run)
            self.arguments.json.write_text(json.dumps(self.results, indent=1))
            print(f"{name}, {tool}: {run['seconds']:.3f} s", file=sys.stderr, flush=True)

    def fail(self, what, detail):
        self.failed = True
        print(f"{what} failed:\n{detail[-3000:]}", file=sys.stderr, flush=True)

    def case(self, name, tool, repeat, cores):
        folder = self.arguments.work / f"{name}-{tool}-{repeat}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        env = {
            **os.environ,
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join([str(suite.STAGE), str(ROOT / "tests")]),
            "CUWELD_CACHE_DIR": str(folder / "cache"),
            "TORCH_EXTENSIONS_DIR": str(folder / "torch_extensions"),
            "TORCH_NO_COMPILER_WRAPPER": "1",
            "BENCH_GPU": str(int(bool(self.gpu))),
            "BENCH_ARCH": self.arch,
        }
        if not self.gpu:
            env.update(TORCH_CUDA_ARCH_LIST=self.arch, CUDAARCHS=self.arch.replace(".", ""))
        script = [sys.executable, Path(__file__).with_name("cases.py"), name, tool, folder]
        command = ["taskset", "-c", ",".join(map(str, cores)), *script]
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True) as process,
        ):
            for line in process.stdout:
                if line == "one core\n":
                    self.cores.release(cores, keep=1)
                else:
                    row, run = json.loads(line)
                    self.record(row, tool, run)
        if process.returncode:
            self.fail(f"{name} with {tool}", (folder / "log").read_text())

    def project(self, name, tool, cores):
        folder = self.arguments.work / name
        shrinks = tool == "stock" and name in NVCC_THREADS
        with self.cores.shrinking(cores, folder / "stock", NVCC_THREADS[name]) if shrinks else nullcontext():
            run = suite.build(PROJECTS[name], TREES[tool], folder, self.arch, list(cores))
        if run["error"]:
            return self.fail(f"{name} with {tool}", run["error"])
        self.record(
            f"{name} project", tool, {**run, **({} if tool == "stock" else suite.tuned_share(folder))}
        )

    def compare(self, name, cores):
        """The two builds must be one program, and compute the same."""
        os.sched_setaffinity(0, cores)  # of this thread; whatever else it starts is given its own
        folder = self.arguments.work / name
        outcome = {
            **suite.tuned_share(folder),
            "verify": suite.verify(folder),
            "results": suite.compare_results(PROJECTS[name], folder) if self.gpu else None,
        }
        (folder / "comparison.json").write_text(json.dumps(outcome, indent=1))
        if problems := suite.problems(outcome):
            return self.fail(f"comparing {name}", "\n".join(problems))
        print(
            f"{name}: no difference; {len(outcome['fallbacks'])} of {outcome['units']} units fell back",
            file=sys.stderr,
        )

    def edits(self, name, tool, places, cores):
        folder = self.arguments.work / name
        if len(places) < len(EDITS[name]):
            built, folder = folder / TREES[tool], folder / "-".join(places)
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(built, folder / TREES[tool], symlinks=True)
        for place in places:
            file, old, new = EDITS[name][place]
            row, path = f"{name} {place} edit", folder / TREES[tool] / file
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
            # Without --force, setuptools overlooks an edited header. ninja still skips what is up to date.
            run = suite.run_setup(PROJECTS[name], TREES[tool], folder, self.arch, cores, "--force")
            if run["error"]:
                return self.fail(f"{row} with {tool}", run["error"])
            self.record(row, tool, run)

    def add(self, cores, work, name, tool, *more, after=()):
        return self.cores.add(cores, partial(work, name, tool, *more), after=after, long=tool == "stock")

    def add_round(self, names, tools, repeat):
        builds = {name: [] for name in names if name in PROJECTS}
        for tool, counts in ("stock", STOCK_CORES), ("cuweld", CUWELD_CORES):
            for name in (name for name in counts if name in names and tool in tools):
                if name in PROJECTS:
                    builds[name].append(self.add(counts[name], self.project, name, tool))
                else:
                    self.add(counts[name], self.case, name, tool, repeat)
        for name, earlier in builds.items():
            if len(tools) == 2:
                earlier = [self.cores.add(1, partial(self.compare, name), after=earlier)]
            for tool in tools if name in EDITS else ():
                self.add_edits(name, tool, earlier)

    def add_edits(self, name, tool, after):
        cores, places = min(2, STOCK_CORES[name]) if tool == "stock" else OTHER_CORES, list(EDITS[name])
        # Without ninja, any edit repeats the whole build in any folder, so edits run side by side in copies.
        apart = tool == "stock" and name in WITHOUT_NINJA
        for part in [[place] for place in places] if apart else [places]:
            self.add(cores, self.edits, name, tool, part, after=after)

    def run(self, names, tools):
        """Repeats come last, so that a run that is cut short has every row."""
        for tool in reversed(tools) if "twenty" in names else ():
            self.cores.add(self.cores.count, partial(self.case, "twenty", tool, 0))
        for repeat in range(self.arguments.repeats):
            self.add_round(set(names) - set(PROJECTS) if repeat else names, tools, repeat)
        self.cores.run()


def main():
    names = [*STOCK_CORES, "twenty"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(names)}; by default all")
    parser.add_argument("--repeats", type=int, default=3, help="of the small cases")
    parser.add_argument("--only", choices=["stock", "cuweld"], help="run one of the two tools")
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), default=ROOT / "build" / "bench")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench.json", help="every measurement")
    parser.add_argument("--resume", action="store_true", help="add to the measurements in that file")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the ratios; needs matplotlib")
    arguments = parser.parse_args()
    chosen = arguments.names or ([] if arguments.resume else names)
    if unknown := set(chosen) - set(names):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(names)}")
    for name in {"basicsr" if name == "fused_act" else name for name in chosen} & set(PROJECTS):
        download(PROJECTS[name])
    bench = Bench(arguments)
    bench.run(chosen, [arguments.only] if arguments.only else list(TREES))
    print(report.table(bench.results))
    if arguments.chart:
        report.chart(bench.results, arguments.chart)
    return int(bench.failed)


sys.exit(main())
