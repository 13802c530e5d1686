"""Takes one tool through one case's builds and edits, and writes each one's time to FOLDER/TOOL.json.

Every load runs in a new process that has already imported torch, and its result is checked, so a stale
module fails the run.
"""

import argparse
import ctypes
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import traceback
from pathlib import Path

import memory
from projects import suite
from projects.catalogue import PROJECTS, unpack

CASES = Path(__file__).resolve().parent.parent / "tests" / "cases"


def in_new_process(work):
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(writer, json.dumps(work()).encode())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    os.waitpid(pid, 0)
    return json.loads(text)


def timed(load, check):
    """`check` is given the module, or is None if the build must fail."""
    with memory.sampled() as samples:
        started = time.monotonic()
        try:
            module = load()
        except RuntimeError as error:
            if check:
                raise
            module = str(error)
        seconds = time.monotonic() - started
    if check:
        check(module)
    else:
        assert isinstance(module, str) and 'expected a ";"' in module, module
    return {"seconds": seconds, "mib": max(samples)}


class Session:
    def __init__(self, arguments):
        self.tool, self.folder, self.gpu = arguments.tool, arguments.folder, arguments.gpu
        self.most_rows, self.rows = arguments.rows, {}
        self.sources = self.folder / self.tool
        self.device = "cuda" if self.gpu else "cpu"

    def builder(self):
        name = "torch.utils.cpp_extension" if self.tool == "stock" else "cuweld.torch"
        __import__(name)
        return sys.modules[name]

    def nvcc(self, *arguments):
        flags = ["-shared", "-O2", "-std=c++17", f"-arch=sm_{os.environ['CUDAARCHS']}", "-Xcompiler=-fPIC"]
        subprocess.run(["nvcc", *flags, *arguments], check=True)

    def edit(self, file, old, new):
        path = self.sources / file
        assert old in path.read_text(), old
        path.write_text(path.read_text().replace(old, new))

    def measure(self, label, load, check):
        self.rows[label] = in_new_process(lambda: timed(load, check))
        (self.folder / f"{self.tool}.json").write_text(json.dumps(self.rows))
        if len(self.rows) == self.most_rows:
            sys.exit()


def axpy(session, edits=()):
    texts = [(session.sources / file).read_text() for file in ("declarations.cpp", "axpy.cu")]
    for old, new in edits:
        texts = [text.replace(old, new) for text in texts]
    return session.builder().load_inline("axpy", *texts, functions=["axpy"])


def axpy_check(session, factor=2):
    def check(module):
        import torch

        x, y = torch.randn(2, 1000)
        torch.testing.assert_close(module.axpy(x, y), 2 * x + y)
        if session.gpu:
            torch.testing.assert_close(module.axpy(x.cuda(), y.cuda()).cpu(), factor * x + y)

    return check


OTHER_CPP = "torch::Tensor clipped(torch::Tensor x, double limit);"
OTHER_CUDA = """
__global__ void clip(float *x, float limit, long n) {
    long i = blockIdx.x * 128L + threadIdx.x;
    if (i < n) x[i] = fminf(x[i], limit);
}

torch::Tensor clipped(torch::Tensor x, double limit) {
    TORCH_CHECK(x.scalar_type() == torch::kFloat32, "expected float32");
    if (!x.is_cuda()) return x.clamp_max(limit);
    auto out = x.contiguous().clone();
    clip<<<(out.numel() + 127) / 128, 128>>>(out.data_ptr<float>(), limit, out.numel());
    return out;
}
"""


def inline(session):
    import torch

    def load():
        return axpy(session)

    def check_other(module):
        assert module.clipped(torch.tensor([0.0, 5.0], device=session.device), 2).tolist() == [0, 2]

    shutil.copytree(CASES / "inline", session.sources)
    session.measure("`inline`, cold", load, axpy_check(session))
    session.measure("`inline`, nothing changed", load, axpy_check(session))
    session.measure(
        "a later `load_inline` extension, with other `#include`s",
        lambda: session.builder().load_inline("clip", OTHER_CPP, OTHER_CUDA, functions=["clipped"]),
        check_other,
    )
    session.edit("axpy.cu", "2.0f * x[i]", "3.0f * x[i]")
    session.measure("`inline`, kernel edited", load, axpy_check(session, factor=3))
    session.measure(
        "`inline`, syntax error in the kernel", lambda: axpy(session, [("threadIdx.x;", "threadIdx.x")]), None
    )


def bias_act(session):
    import torch

    def load():
        files = [str(session.sources / name) for name in ("bias_act.cpp", "bias_act_kernel.cu")]
        return session.builder().load("bias_act", files)

    def check(offset, gain):
        def run(module):
            x, b = torch.randn(2, 8, 5, 7, device=session.device), torch.randn(8, device=session.device)
            expected = torch.nn.functional.leaky_relu(x + b.view(1, -1, 1, 1) + offset * session.gpu, 0.2)
            torch.testing.assert_close(module.bias_act(x, b, 0.2, 1), expected * (gain if session.gpu else 1))

        return run

    shutil.copytree(CASES / "bias_act", session.sources)
    session.measure("`bias_act`, cold", load, check(0, 1))
    session.edit("bias_act_kernel.cu", "Wide(x[i]) +", "Wide(x[i]) + Wide(1) +")
    session.measure("`bias_act`, kernel edited", load, check(1, 1))
    session.edit("bias_act_kernel.cu", "x.size(1), slope, gain)", "x.size(1), slope, 2 * gain)")
    session.measure("`bias_act`, host code edited", load, check(1, 2))


def vector_add(session):
    import numpy
    import pybind11

    source = session.sources / "vector_add.cu"

    def load():
        if session.tool != "stock":
            return __import__("cuweld").load(source)
        includes = [f"-I{pybind11.get_include()}", f"-I{sysconfig.get_path('include')}"]
        session.nvcc(
            "-Xcompiler=-fvisibility=hidden", *includes, source, "-o", session.folder / "cuda_add.so"
        )
        sys.path.insert(0, str(session.folder))
        return __import__("cuda_add")

    def check(sign):
        def run(module):
            assert module.blocks_for(1000) == 4
            if session.gpu:
                x, y, out = numpy.random.default_rng(0).random((3, 1000), dtype="float32")
                module.vector_add(x, y, out)
                assert (out == x + sign * y).all()

        return run

    shutil.copytree(CASES / "vector_add", session.sources)
    session.measure("`vector_add`, cold", load, check(1))
    session.edit("vector_add.cu", "x[i] + y[i]", "x[i] - y[i]")
    session.measure("`vector_add`, kernel edited", load, check(-1))


def many_kernels(session):
    source, library = session.sources / "filters.cu", session.sources / "libfilters.so"

    def build():
        if session.tool == "stock":
            session.nvcc(source, "-o", library)
        else:
            subprocess.run(
                [suite.CUWELD, "build", "--kind=shared", source, "-o", session.sources], check=True
            )
        return ctypes.CDLL(str(library))

    def check(least):
        def run(module):
            if session.gpu:
                import torch

                x, w, y = torch.tensor([[-5000.0, 7], [0, 0], [0, 0]], device="cuda")
                assert not module.filter(False, 1, 1, *(ctypes.c_void_p(t.data_ptr()) for t in (x, w, y)), 2)
                assert y.tolist() == [least, 7]

        return run

    shutil.copytree(CASES / "many_kernels", session.sources)
    session.measure("`many_kernels`, cold", build, check(-1000))
    session.edit("filters.cu", "best = -1000", "best = -2000")
    session.measure("`many_kernels`, one of its two templates edited", build, check(-2000))


def project(session, name):
    def build():
        return suite.run_setup(
            PROJECTS[name], session.tool, session.folder, os.environ["TORCH_CUDA_ARCH_LIST"], None
        )

    def check(run):
        assert not run["error"], run["error"]

    unpack(PROJECTS[name], session.sources)
    session.measure(f"{name}, cold", build, check)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("tool", choices=suite.TOOLS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--rows", type=int, default=0, help="stop after so many")
    arguments = parser.parse_args()
    if arguments.case in PROJECTS:
        project(Session(arguments), arguments.case)
    else:
        globals()[arguments.case](Session(arguments))


main()
