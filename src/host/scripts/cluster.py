"""Hands commands to the Ray cluster in CUWELD_CLUSTER. It runs after serving.py.

cores                 done FREE_CORES | no-ray INTERPRETER
run FIELD=VALUE...    done WORKER CPU_NANOSECONDS | unfit WORKER TOOL | failed | nowhere

Ray sends the workers' functions along, so they need no cuweld.
"""

import hashlib
import importlib.util
import logging
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serving import serve

OUTPUT, HEADERS = "worker-output", "worker-headers"
Files = dict[str, bytes]


def digest(path: str) -> str:
    """Remembered by stamp for the life of the worker's process, since a compiler is large."""
    known = vars(sys).setdefault("cuweld_digests", {})
    try:
        status = os.stat(path)
        stamp = (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if stamp not in known:
            known[stamp] = hashlib.blake2b(Path(path).read_bytes(), digest_size=20).hexdigest()
        return str(known[stamp])
    except OSError:
        return "missing"


def headers_read(folder: Path) -> bytes:
    rule = os.fsdecode((folder / HEADERS).read_bytes()) if (folder / HEADERS).exists() else ""
    paths = [re.sub(r"\\(.)", r"\1", word) for word in re.findall(r"(?:\\.|[^\s\\])+", rule)[1:]]
    outside = [path for path in paths if (folder / path).parent != folder]
    return os.fsencode("".join(f"{digest(path)} {path}\n" for path in outside))


def run_guarded(command: list[str], env: dict[str, str], folder: str) -> "subprocess.CompletedProcess[bytes]":
    """The compiler and its folder go when the worker does, however it ends."""
    # A subshell, since Ray kills a worker's own children as it ends, but not theirs.
    script = '(read line && exit; trap "" TERM; kill -s TERM 0; rm -rf "$0"); exit'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, folder], stdin=subprocess.PIPE, preexec_fn=os.setpgrp
    ) as guard:
        done = subprocess.run(
            command,
            env={**env, "TMPDIR": folder},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: os.setpgid(0, guard.pid),
        )
        guard.communicate(b"done\n")
    return done


def work(fields: dict[str, list[str]], inputs: Files) -> tuple[list[object], Files]:
    worker = importlib.import_module("ray").get_runtime_context().get_node_id()
    for expected, _, path in (tool.partition(" ") for tool in fields["tool"]):
        if digest(path) != expected:
            return ["unfit", worker, path], {}
    with tempfile.TemporaryDirectory(prefix="cuweld-") as name:
        folder, home = Path(name).resolve(), fields["folder"][0]
        for file, content in inputs.items():
            (folder / file).write_bytes(content)
        command = [word.replace(home, str(folder)) for word in fields["argument"]]
        env = dict(variable.split("=", 1) for variable in fields["env"])
        before = os.times()
        done = run_guarded(command, env, str(folder))
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        # Some of NVIDIA's tools end well on a full disk.
        (folder / "room").write_bytes(bytes(16384))
        if done.returncode:
            return ["failed"], {}
        files = {f"{file}.arriving": (folder / file).read_bytes() for file in fields.get("output", [])}
        files[OUTPUT] = done.stdout.replace(os.fsencode(folder), os.fsencode(home))
        return ["done", worker, int(seconds * 1e9)], {**files, HEADERS: headers_read(folder)}


class Connection:
    def __init__(self) -> None:
        self.ray = importlib.import_module("ray")
        self.ray.init(os.environ["CUWELD_CLUSTER"], log_to_driver=False, logging_level=logging.ERROR)
        self.task = self.ray.remote(work)
        self.free_cores = int(self.ray.available_resources().get("CPU", 0))

    def has_worker(self, avoided: list[str]) -> bool:
        nodes = [node for node in self.ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        return any(node["NodeID"] not in avoided for node in nodes)

    def run(self, fields: dict[str, list[str]]) -> list[object]:
        folder, avoided = Path(fields["folder"][0]), fields.get("avoid", [])
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": 2, "name": "cuweld"}
        if avoided:
            options["label_selector"] = {"ray.io/node-id": f"!in({','.join(avoided)})"}
        inputs = {name: (folder / name).read_bytes() for name in fields["input"]}
        result = self.task.options(**options).remote(fields, inputs)
        # Ray would keep the task until a worker joins.
        while not self.ray.wait([result], timeout=2)[0]:
            if not self.has_worker(avoided):
                self.ray.cancel(result)
                return ["nowhere"]
        try:
            answer, files = self.ray.get(result)
        except self.ray.exceptions.RayError:
            return ["failed"]
        for name, content in files.items():
            (folder / Path(name).name).write_bytes(content)
        return list(answer)

    def handle(self, kind: str, *words: str) -> list[object]:
        fields: dict[str, list[str]] = {"env": []}
        for name, _, value in (word.partition("=") for word in words):
            fields.setdefault(name, []).append(value)
        return self.run(fields) if kind == "run" else ["done", self.free_cores]


serve(Connection().handle if importlib.util.find_spec("ray") else lambda *_: ["no-ray", sys.executable])
