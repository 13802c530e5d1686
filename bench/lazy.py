"""Times lazy builds, and their first use on a GPU. docs/reference/lazy.md gives the method."""

import argparse
import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from lazy_fixtures import compiled, machine_code, recorded_code  # noqa: E402
from projects import suite  # noqa: E402
from projects.catalogue import HEAVY_PROJECTS, download, unpack  # noqa: E402

GPU = suite.gpu_architecture()
ARCH = (GPU or "9.0").replace(".", "")
LARGEST_ERROR = 5e-3  # of the largest value, which allows for half precision
# Those of flash-attn's setup.py.
FLASH_FLAGS = [
    *("-O3", "-std=c++17", "--expt-relaxed-constexpr", "--expt-extended-lambda", "--use_fast_math"),
    *(f"-U__CUDA_NO_{name}__" for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS")),
    *("-U__CUDA_NO_BFLOAT16_CONVERSIONS__", "-Icsrc/cutlass/include", "-Icsrc/flash_attn/src"),
]
LAUNCHES = """
#include <chrono>
#include <cstdio>
__global__ void nothing() {}
int main() {
    double best = 1e9;
    for (int round = 0; round < 200; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 500; i++) nothing<<<1, 1>>>();
        std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
        best = std::min(best, spent.count());
        if (cudaDeviceSynchronize()) return 1;
    }
    printf("%f", best / 500 * 1e6);
}
"""


def run(folder, *command, **variables):
    """The finished process, with its seconds."""
    env = {
        **os.environ,
        "PYTHONPATH": str(suite.STAGE),
        "CUWELD_CACHE_DIR": str(folder / "cache"),
        **variables,
    }
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    done.seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-3000:]}")
    return done


def many_kernels(folder):
    source = ROOT / "tests/cases/many_kernels/filters.cu"
    stock = run(
        folder, "nvcc", "-O3", f"-arch=sm_{ARCH}", "-shared", "-Xcompiler=-fPIC", source, "-o", "stock.so"
    )
    lazy = run(folder, suite.CUWELD, "build", "--lazy", "--kind", "shared", "--arch", ARCH, source)
    return f"stock {stock.seconds:.1f} s, lazy {lazy.seconds:.1f} s, {stock.seconds / lazy.seconds:.1f}x"


def launch(folder):
    if not GPU:
        return "needs a GPU"
    (folder / "launches.cu").write_text(LAUNCHES)
    run(folder, "nvcc", "-O3", f"-arch=sm_{ARCH}", "launches.cu", "-o", "stock")
    run(folder, suite.CUWELD, "build", "--lazy", "--kind", "exe", "--name", "lazy", "launches.cu")
    rounds = [[float(run(folder, name).stdout) for name in ("./stock", "./lazy")] for _ in range(3)]
    stock, lazy = map(min, zip(*rounds, strict=True))
    return f"stock {stock:.2f} us, lazy {lazy:.2f} us, {lazy / stock:.2f} of the time"


def new_python(folder):
    """An environment that sees this one's packages."""
    run(folder, sys.executable, "-m", "venv", "--without-pip", "venv")
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder / "venv"}))
    (packages / "outer.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
    return folder / "venv/bin/python"


def install(folder):
    project, python = HEAVY_PROJECTS[folder.name], new_python(folder)
    options = ["--lazy", "--no-deps", "--python", python, *([] if GPU else ["--arch", ARCH])]
    reports = {"CUWELD_REPORT_DIR": str(folder / "reports"), "CUWELD_TRACE": str(folder / "trace.json")}
    installed = run(folder, suite.CUWELD, "install", *options, download(project), **project.env, **reports)
    units = [unit for path in folder.glob("reports/*") for unit in json.loads(path.read_text())["units"]]
    said = f"installs in {installed.seconds:.0f} s, with {sum(unit['lazy'] for unit in units)} lazy units"
    print(f"{folder.name}: {said}", *{unit["whole_because"] for unit in units} - {None}, sep="; ", flush=True)
    if not GPU:
        return "its first use needs a GPU"
    shutil.rmtree(folder / "cache")
    check = [
        suite.CUWELD,
        "run",
        "--record",
        "recording",
        "--",
        python,
        ROOT / "bench/lazy_checks.py",
        folder.name,
    ]
    first, second = run(folder, *check), run(folder, *check)
    results = [json.loads(done.stdout) for done in (first, second)]
    if compiled(second) or not all(result["error"] < LARGEST_ERROR for result in results):
        sys.exit(f"{folder.name} is wrong, or compiled again: {results}\n{second.stderr}")
    return (
        f"the first pass takes {results[0]['seconds']:.1f} s, and in a second process "
        f"{results[1]['seconds']:.2f} s; its error is {results[0]['error']:.1e}; it compiles "
        + ", ".join(name.partition("<")[0] for name in compiled(first))
    )


def flash_attn_stock(folder):
    """Three of its files, one of each kind. They hold the kernels that its first pass used."""
    from torch.utils.cpp_extension import include_paths

    tree = unpack(HEAVY_PROJECTS["flash-attn"], folder / "tree")
    flags = [*FLASH_FLAGS, *(f"-I{path}" for path in include_paths()), f"-arch=sm_{ARCH}", "-c"]
    kinds = "fwd", "bwd", "fwd_split"
    files = [f"csrc/flash_attn/src/flash_{kind}_hdim64_fp16_sm80.cu" for kind in kinds]
    before = sum(os.times()[2:4])
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda file: run(tree, "nvcc", *flags, file), files))
    seconds = sum(os.times()[2:4]) - before
    hours = seconds / len(files) * len(list(tree.glob("csrc/flash_attn/src/*.cu"))) / 3600
    stock = machine_code(b"".join(path.read_bytes() for path in tree.glob("*.o")))
    lazy = recorded_code(folder.with_name("flash-attn") / "recording")
    same = sum(stock.get(name) == code for name, code in lazy.items())
    return (
        f"{seconds:.0f} core-seconds, so an estimated {hours:.1f} core-hours for one "
        f"architecture; {same} of {len(lazy)} lazy kernels have the stock machine code"
    )


WORK = {"many_kernels": many_kernels, "launch": launch, **dict.fromkeys(HEAVY_PROJECTS, install)}
WORK["flash-attn-stock"] = flash_attn_stock

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(WORK)}")
parser.add_argument("--work", type=lambda path: Path(path).resolve(), default=ROOT / "build/bench/lazy")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(WORK):
    parser.error(f"{', '.join(unknown)} is not one of {', '.join(WORK)}")
for name in arguments.names or WORK:
    shutil.rmtree(arguments.work / name, ignore_errors=True)
    (arguments.work / name).mkdir(parents=True)
    print(f"{name}: {WORK[name](arguments.work / name)}", flush=True)
