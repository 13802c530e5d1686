"""Times a second user's load of bias_act from nginx beside a stock build (docs/reference/sharing.md)."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from conftest import Sandbox
from servers import Nginx
from trouble import copy_torch

LOAD = """
import importlib, json, os, sys, time, torch
began, before = time.monotonic(), sum(os.times()[:4])
module = importlib.import_module(sys.argv[1]).load("bias_act", ["bias_act.cpp", "bias_act_kernel.cu"])
wall, cpu = time.monotonic() - began, sum(os.times()[:4]) - before
x, bias = torch.randn(2, 4, 3, 3), torch.randn(4)
expected = torch.nn.functional.leaky_relu(x + bias.view(4, 1, 1), 0.2) * 2
torch.testing.assert_close(module.bias_act(x, bias, 0.2, 2.0), expected)
print(json.dumps([wall, cpu]))
"""
REPEATS = 5


def load_as_new_user(work, builder, url, own_torch=False):
    """With a new home, checkout and cache. Gives the wall time, the CPU time and the steps that ran."""
    box = Sandbox(Path(tempfile.mkdtemp(dir=work)))
    box.copy_case("bias_act")
    box.env.update(HOME=box.root, TORCH_CUDA_ARCH_LIST="9.0", CUWELD_REMOTE_CACHE=url, no_proxy="127.0.0.1")
    box.env["CUWELD_REPORT_DIR"] = box.root
    if own_torch:
        box.env["PYTHONPATH"] += os.pathsep + str(copy_torch(box))
    wall, cpu = json.loads(box.run(sys.executable, "-c", LOAD, builder).stdout.splitlines()[-1])
    report = box.root / "bias_act.json"
    return wall, cpu, json.loads(report.read_text())["steps_run"] if report.exists() else None


def main():
    with tempfile.TemporaryDirectory() as work, Nginx(Path(work, "server")) as nginx:
        stock = load_as_new_user(work, "torch.utils.cpp_extension", None)
        rows = {"stock build": [stock], "first user": [load_as_new_user(work, "cuweld.torch", nginx.url)]}
        megabytes = sum(entry.stat().st_size for entry in nginx.entries()) / 1e6
        rows["second user"] = [load_as_new_user(work, "cuweld.torch", nginx.url) for _ in range(REPEATS)]
        rows["second user, own environment"] = [
            load_as_new_user(work, "cuweld.torch", nginx.url, own_torch=True) for _ in range(REPEATS)
        ]
    print("| Load | Steps run | Wall time | Ratio | CPU time | Ratio |\n|---|--:|--:|--:|--:|--:|")
    for name, runs in rows.items():
        wall, cpu = (statistics.median(run[column] for run in runs) for column in (0, 1))
        steps = "" if runs[0][2] is None else max(run[2] for run in runs)
        times = f"{wall:.2f} s | {stock[0] / wall:.1f} | {cpu:.2f} s | {stock[1] / cpu:.1f}"
        print(f"| {name} | {steps} | {times} |")
    print(f"The first user uploaded {megabytes:.1f} MB.")


main()
