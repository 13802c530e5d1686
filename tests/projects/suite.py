"""One stock build and one cuweld build of a project, and all that is learned from the pair."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from .catalogue import ROOT, helpers, unpack

STAGE = Path(os.environ.get("CUWELD_TEST_STAGE", ROOT / "build" / "dev" / "stage")).resolve()
CUWELD = STAGE / "cuweld" / "bin" / "cuweld"
TOOLS = ("stock", "tuned")  # of one length, so that paths in the two binaries are too


def gpu_architecture():
    """Such as "9.0", or None without a GPU."""
    code = "import torch; print(*torch.cuda.get_device_capability(), sep='.')"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() or None


def environment():
    folders = filter(None, [os.environ.get("PYTHONPATH"), str(helpers())])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}


def build(project, tool, folder, arch, cores=None):
    """Builds a fresh copy in FOLDER/TOOL from an empty cache, with `setup.py build_ext --inplace`."""
    unpack(project, folder / tool)
    if tool == "tuned":
        for name in "cache", "reports":
            shutil.rmtree(folder / name, ignore_errors=True)
    return run_setup(project, tool, folder, arch, cores)


def run_setup(project, tool, folder, arch, cores, *options, verifying=False):
    tree = folder / tool
    env = {
        **environment(),
        **project.env,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "TORCH_CUDA_ARCH_LIST": arch,
        "TORCH_NO_COMPILER_WRAPPER": "1",
    }
    command = [sys.executable, "setup.py", "build_ext", "--inplace", *options]
    if tool == "tuned":
        env.update(CUWELD_CACHE_DIR=str(folder / "cache"), CUWELD_REPORT_DIR=str(folder / "reports"))
        command = [CUWELD, "run", "--", *command]
    if verifying:
        env.update(CUWELD_VERIFY="1", CUWELD_VERIFY_UNOPTIMISED="1")
    if cores:
        command = ["taskset", "-c", ",".join(map(str, cores)), *command]
    log = folder / f"{'verify' if verifying else tool}.log"
    start = time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=tree, env=env, stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return {
        "seconds": round(time.perf_counter() - start, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "largest_process_mib": usage.ru_maxrss // 1024,
        "error": log.read_text(errors="replace")[-3000:] if status else None,
    }


def tuned_share(folder):
    reports = [json.loads(path.read_text()) for path in sorted((folder / "reports").glob("*.json"))]
    units = [unit for report in reports for unit in report["units"]]
    return {
        "units": len(units),
        "narrowed": sum(unit["narrowed"] for unit in units),
        "fallbacks": [fallback for report in reports for fallback in report["fallbacks"]],
    }


def verify(folder):
    """What `cuweld verify` says about each library, by its path in the project.

    Optimised host code differs through inlining, so most are undecided; verify_host_code judges those.
    """
    verdicts = {}
    for stock in sorted((folder / "stock").rglob("*.so")):
        path = stock.relative_to(folder / "stock")
        if path.parts[0] not in ("build", ".eggs"):
            command = [CUWELD, "verify", "--json", "--binaries", stock, folder / "tuned" / path]
            verdicts[str(path)] = json.loads(subprocess.run(command, capture_output=True).stdout)
    return verdicts


def agrees(verdict):
    """Whether nothing differs, and nothing was left out of the comparison."""
    return verdict.get("differences") == [] and not verdict["not_compared"]


def verify_host_code(project, folder, arch, cores):
    """After a tuned build, compares everything with the host code unoptimised. As slow as a stock build."""
    return run_setup(project, "tuned", folder, arch, cores, verifying=True)


def compare_results(project, folder):
    command = [sys.executable, Path(__file__).with_name("results.py"), project.name]
    command += [folder / tool for tool in TOOLS]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    return {"same": done.returncode == 0, "detail": (done.stdout + done.stderr).strip()[-2000:]}


def run_project(
    project, work, *, gpu, cores=None, reuse_stock=False, host_code=True, announce=lambda outcome: None
):
    """`gpu` is its architecture, or None: then the kernels are built for 9.0 and not run.

    `announce` is given the outcome so far after each build.
    """
    folder = Path(work).resolve() / project.name
    outcome = {
        "project": project.name,
        "version": project.version,
        "cores": len(cores or os.sched_getaffinity(0)),
    }
    saved = folder / "stock.json"
    for tool in reversed(TOOLS):
        if tool == "stock" and reuse_stock and saved.exists():
            outcome[tool] = json.loads(saved.read_text())
        else:
            outcome[tool] = build(project, tool, folder, gpu or "9.0", cores)
        if tool == "tuned":
            outcome.update(tuned_share(folder))
        announce(outcome)
        if outcome[tool]["error"]:
            return outcome
    saved.write_text(json.dumps(outcome["stock"]))
    outcome["speedup"] = round(outcome["stock"]["seconds"] / outcome["tuned"]["seconds"], 2)
    outcome["results"] = compare_results(project, folder) if gpu else None
    outcome["verify"] = verify(folder)
    announce(outcome)
    if host_code:
        outcome["host_code"] = verify_host_code(project, folder, gpu or "9.0", cores)
    return outcome


def problems(outcome):
    """What is wrong with the outcome, apart from its times."""
    found = [
        f"the {tool} build failed:\n{outcome[tool]['error']}"
        for tool in TOOLS
        if outcome.get(tool, {}).get("error")
    ]
    if found:
        return found
    if not outcome["units"] or not outcome["verify"]:
        found.append("nothing was built")
    if outcome["results"] and not outcome["results"]["same"]:
        found.append(f"the results differ:\n{outcome['results']['detail']}")
    if outcome.get("host_code", {}).get("error"):
        found.append(f"without optimisation the programs differ:\n{outcome['host_code']['error']}")
    for path, verdict in outcome["verify"].items():
        if not agrees(verdict):
            cause = verdict.get("error") or verdict["differences"][:5] or verdict["not_compared"]
            found.append(f"{path}: {json.dumps(cause)}")
    return found


def summary(outcome):
    """One line."""
    line = f"{outcome['project']:14} {outcome['cores']:2} cores"
    for tool, label in ("stock", "stock"), ("tuned", "cuweld"):
        if tool in outcome:
            line += f"  {label} " + (
                "FAILED" if outcome[tool]["error"] else f"{outcome[tool]['seconds']:.1f} s"
            )
    if "verify" not in outcome:
        return line
    same = sum(map(agrees, outcome["verify"].values()))
    results, host = outcome["results"], outcome.get("host_code")
    return (
        f"{line}  {outcome['speedup']:.2f}x"
        f"  narrowed {outcome['narrowed']}/{outcome['units']}, {len(outcome['fallbacks'])} fell back"
        f"  verified {same}/{len(outcome['verify'])}"
        f", host code {'not compared' if host is None else 'DIFFERS' if host['error'] else 'same'}"
        f"  results {'not run (no GPU)' if results is None else 'same' if results['same'] else 'DIFFER'}"
    )
