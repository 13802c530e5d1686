"""CUWELD_CLUSTER, against a real Ray cluster."""

import contextlib
import importlib.util
import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from conftest import CUWELD
from ray_cluster import ADDRESS, CLIENT_ADDRESS, SETTINGS, RayCluster, loopback_only
from trouble import start, status_of, wait_until, write_program

needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs ray")
FILES = 12


def write_project(box):
    sources = ["main.cpp"]
    calls = " + ".join(f"part{number}()" for number in range(FILES))
    declarations = "".join(f"int part{number}();\n" for number in range(FILES))
    box.write("main.cpp", f"{declarations}int main() {{ return {calls}; }}\n")
    for number in range(FILES):
        sources.append(f"part{number}.{'cpp' if number % 2 else 'cu'}")
        kernel = f"namespace {{ __global__ void fill(int *out) {{ *out = {number}; }} }}\n"
        kernel += f"void launch{number}(int *out) {{ fill<<<1, 1>>>(out); }}\n"
        host = f"int part{number}() {{ std::map<int, int> map{{{{1, {number}}}}}; return map[1]; }}\n"
        box.write(sources[-1], f"#include <map>\n{'' if number % 2 else kernel}{host}")
    return [*sources, "--kind=exe", "--arch=90"]


class Project:
    def __init__(self, box, cluster, *flags):
        self.box, self.cluster, self.arguments = box, cluster, [*write_project(box), *flags]
        built = box.build(*self.arguments)
        assert status_of(built) == sum(range(FILES))
        self.local_bytes = Path(built["module"]).read_bytes()

    def start(self, address=ADDRESS):
        shutil.rmtree(self.box.cache)
        command = [
            *self.cluster.inside,
            CUWELD,
            "build",
            "--json",
            "--trace=trace.json",
            "-j1",
            *self.arguments,
        ]
        return start(self.box, *command, env={**SETTINGS, "CUWELD_CLUSTER": address})

    def finish(self, build):
        """Checks the bytes, and gives the workers' steps and the warnings."""
        output = build.communicate(timeout=600)[0]
        assert build.returncode == 0, build.log.read_text()
        built = json.loads(output)
        assert built["fallbacks"] == [] and Path(built["module"]).read_bytes() == self.local_bytes
        events = json.loads((self.box.path / "trace.json").read_text())["traceEvents"]
        steps = [(event["args"]["worker"], event["cat"]) for event in events if event["args"]["worker"]]
        print(Counter((worker[:8], tool) for worker, tool in steps))
        return steps, [line for line in build.log.read_text().splitlines() if line.startswith("warning")]


def is_live_compiler(process):
    """A node's first process reaps no orphans, so a dead compiler may still be listed."""
    try:
        name, state = Path(f"/proc/{process}/stat").read_text().split()[1:3]
    except OSError:
        return False
    return name in ("(cc1plus)", "(cicc)") and state != "Z"


def compilers_on(node):
    below = [node.pid]
    for process in below:
        with contextlib.suppress(OSError):
            for children in Path(f"/proc/{process}/task").glob("*/children"):
                below += children.read_text().split()
    return list(filter(is_live_compiler, below))


@needs_ray
@pytest.mark.slow
def test_two_workers_give_the_local_bytes_also_when_they_are_killed(box):
    with RayCluster(box) as cluster:
        workers = [cluster.add_worker(), cluster.add_worker()]
        # Enough cicc steps that some are left once the cluster has answered.
        project = Project(box, cluster, "--arch=7.5,8.0,8.6,8.7,8.9,9.0,10.0,12.0")
        # On a busy machine it may still answer too late for them, in one build.
        for _ in range(6):
            steps, warnings = project.finish(project.start())
            assert not warnings
            used, tools = {worker for worker, _ in steps}, {tool for _, tool in steps}
            if len(used) == 2 and tools >= {"g++", "cicc"}:
                break
        else:
            pytest.fail(f"only these steps ran on the workers: {steps}")

        for worker in workers:
            build = project.start()
            wait_until(lambda: compilers_on(worker), 120)  # noqa: B023
            cluster.kill(worker)
            steps, warnings = project.finish(build)
        assert len(warnings) == 1 and "no worker left" in warnings[0]


@needs_ray
@pytest.mark.slow
@pytest.mark.parametrize("flag, address", [("--lineinfo", CLIENT_ADDRESS), ("--cflags=-g", ADDRESS)])
def test_debug_information_and_ray_client(box, flag, address):
    with RayCluster(box) as cluster:
        cluster.add_worker(cores=2)
        project = Project(box, cluster, flag)
        steps, warnings = project.finish(project.start(address))
        assert steps and not warnings


@needs_ray
@pytest.mark.slow
@pytest.mark.parametrize("name", ["as", "crt/host_runtime.h"])
def test_a_worker_with_another_compiler_or_header_gets_no_steps(box, name):
    with RayCluster(box) as cluster:
        project = Project(box, cluster)
        toolkit = Path(box.build(*project.arguments)["units"][1]["compiler"]).parents[1]
        original = Path(shutil.which(name) or toolkit / "include" / name)
        other = box.write("other", original.read_bytes() + b"\n")
        other.chmod(0o755)
        cluster.add_worker()
        cluster.add_worker(preparation=f'mount --bind "{other}" "{original}"')
        # Only a host compile reads the header, and Ray may give that worker none in one build.
        builds = (project.finish(project.start()) for _ in range(6))
        steps, (warning,) = next(build for build in builds if build[1])
        unfit = warning.split("worker ")[1][:8]
        assert f"{name} is missing or differs" in warning and steps
        assert name != "as" or not any(worker.startswith(unfit) for worker, _ in steps)


@needs_ray
@pytest.mark.slow
@pytest.mark.parametrize("address", [ADDRESS, CLIENT_ADDRESS])
def test_a_killed_build_leaves_no_compiler_on_the_worker(box, address):
    box.write("main.cpp", "constexpr int spin() { for (;;) {} }\nint main() { constexpr int x = spin(); }\n")
    endless = "--cflags=-fconstexpr-loop-limit=2147483647 -fconstexpr-ops-limit=99999999999"
    with RayCluster(box) as cluster:
        worker = cluster.add_worker()
        command = [*cluster.inside, CUWELD, "build", "main.cpp", "--kind=exe", endless]
        build = start(box, *command, env={**SETTINGS, "CUWELD_CLUSTER": address})
        (compiler,) = wait_until(lambda: compilers_on(worker), 120)
        build.kill()
        build.communicate()
        wait_until(lambda: not is_live_compiler(compiler), 120)


@needs_ray
def test_a_cluster_that_does_not_answer_costs_a_warning(warm_box):
    write_program(warm_box, 15)
    env = {**SETTINGS, "CUWELD_CLUSTER": ADDRESS, "CUWELD_CLUSTER_TIMEOUT": "2"}
    with loopback_only(warm_box) as inside:
        done = warm_box.run(*inside, CUWELD, "build", "--json", "main.cpp", "--kind=exe", env=env)
    assert status_of(json.loads(done.stdout)) == 15
    assert f"warning: the cluster at {ADDRESS} did not answer in 2 s; building here" in done.stderr


@pytest.mark.sanitized
def test_a_wrong_address_or_a_missing_ray_is_an_error(warm_box):
    write_program(warm_box, 16)
    warm_box.run(sys.executable, "-m", "venv", "--without-pip", "empty")
    env = {"VIRTUAL_ENV": warm_box.path / "empty"}
    with loopback_only(warm_box) as inside:
        for address, status, text in ("local", 2, "not the address"), (ADDRESS, 1, "`cluster` extra"):
            build = [*inside, CUWELD, "build", "main.cpp", "--kind=exe"]
            assert text in warm_box.run(*build, env={**env, "CUWELD_CLUSTER": address}, status=status).stderr
