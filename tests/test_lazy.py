"""A lazy binary compiles each kernel at its first use, once, with nothing but itself and the toolkit."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import CASES, CUWELD, Sandbox
from lazy_fixtures import RUNTIMES, STAND_IN, arch_for, compiled, machine_code, recorded_code
from machines import conda
from test_narrowing import PROGRAMS, TRAPS

WAYS = CASES / "lazy/ways.cu"
# What each way leaves in memory on a GPU.
WRITTEN = {"chevrons": 1, "launch": 2, "ex": 3, "cooperative": 4, "large": 5, "set-node": 14, "set-ready": 15}
WRITTEN |= {"set-general": 16, "add-general": 117, "capture": 18, "threads": 8 * 19}
ASKING = ["attributes", "cache", "occupancy", "room", "cluster", "function", "handle", "name"]


def lines_for(runtime, *ways):
    return [f"{way} ok {0 if runtime else WRITTEN.get(way, 0)}" for way in ways]


def build_ways(box, runtime, *flags):
    """The program, which is then all that is left of its build."""
    shutil.copy(WAYS, box.path)
    report = box.build("--lazy", "--kind", "exe", "--name", "ways", "ways.cu", *runtime, *flags)
    assert report["units"][0]["lazy"], report["units"]
    (box.path / "ways.cu").unlink()
    box.cuweld("cache", "clean")
    return report["module"]


@pytest.fixture(scope="module", params=RUNTIMES)
def runtime(request):
    return request.param


@pytest.fixture(scope="module")
def program(tmp_path_factory, runtime):
    archs = ["--arch", "8.0+PTX,9.0"] if runtime else arch_for(runtime)
    return build_ways(Sandbox(tmp_path_factory.mktemp("m")), runtime, *archs)


def start(box, *command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=box.environment(), **pipes)


@pytest.mark.sanitized
def test_a_kernel_is_compiled_at_its_first_use_and_never_again(box, runtime, program):
    first = box.run(program, "chevrons", "chevrons", "launch")
    assert first.stdout.splitlines() == lines_for(runtime, "chevrons", "chevrons", "launch")
    assert compiled(first) == ["void put<1>(int*)", "void put<2>(int*)"]
    second = box.run(program, "launch", "chevrons")
    assert (second.stdout.splitlines(), second.stderr) == (lines_for(runtime, "launch", "chevrons"), "")


@pytest.mark.slow
@pytest.mark.parametrize("streams", ["legacy", "per-thread"])
def test_every_way_to_use_a_kernel(box, runtime, streams):
    if runtime and streams == "per-thread":
        pytest.skip("the stand-in has no per-thread functions")
    done = box.run(build_ways(box, runtime, *arch_for(runtime), f"--cuda-flags=--default-stream={streams}"))
    assert done.stdout.splitlines() == lines_for(runtime, *sorted([*WRITTEN, *ASKING]))
    assert len(compiled(done)) == len(set(compiled(done))) == 20


@pytest.mark.slow
@pytest.mark.parametrize("toolkit", ["cuda-12.9", "cuda-13.2"])
def test_other_toolkits(box, toolkit):
    done = box.run(build_ways(box, [STAND_IN], "--arch", "9.0", "--cuda", conda(toolkit)))
    assert done.stdout.splitlines() == lines_for([STAND_IN], *sorted([*WRITTEN, *ASKING]))


def test_eight_processes_of_eight_threads_compile_it_once(box, runtime, program):
    processes = [start(box, program, "threads") for _ in range(8)]
    ended = [subprocess.CompletedProcess(0, 0, *process.communicate(timeout=300)) for process in processes]
    assert [done.stdout.splitlines() for done in ended] == [lines_for(runtime, "threads")] * 8
    assert [name for done in ended for name in compiled(done)] == ["void put<19>(int*)"]
    assert not any(process.returncode for process in processes)


def children(process):
    listed = subprocess.run(["ps", "-o", "pid=", "--ppid", str(process)], capture_output=True, text=True)
    return [int(word) for word in listed.stdout.split()]


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def start_compiling(box, *command):
    """The process, and its child that is compiling."""
    process = start(box, *command)
    assert process.stderr.readline().startswith("cuweld: compiling")
    (child,) = children(process.pid)
    return process, child


def test_a_kill_during_a_first_use_leaves_nothing_behind(box, runtime, program):
    process, child = start_compiling(box, program, "chevrons")
    os.kill(child, signal.SIGSTOP)
    process.kill()
    process.wait()
    os.kill(child, signal.SIGCONT)
    assert process.communicate(timeout=60)[0] == ""
    deadline = time.monotonic() + 30
    while is_running(child) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(child)
    assert box.run(program, "chevrons").stdout.splitlines() == lines_for(runtime, "chevrons")


def test_a_launch_whose_compiler_was_killed_fails_and_the_next_tries_again(box, runtime, program):
    process, child = start_compiling(box, program, "chevrons", "chevrons")
    os.kill(child, signal.SIGKILL)
    out, errors = process.communicate(timeout=300)
    assert out.splitlines() == ["chevrons failed 0", *lines_for(runtime, "chevrons")]
    assert "stopped by a signal" in errors


@pytest.fixture
def pretended(runtime, program):
    if not runtime:
        pytest.skip("only the stand-in has other GPUs")
    return program


@pytest.mark.parametrize(
    ("gpus", "targets"),
    [("86", ["sm_80"]), ("90 80 90", ["sm_80", "sm_90"]), ("120", ["compute_80"]), ("75 90", ["sm_90"])],
)
def test_it_is_compiled_as_the_driver_would_have_chosen(box, pretended, gpus, targets):
    done = box.run(pretended, "launch", env={"STAND_IN_GPUS": gpus, "STAND_IN_FATBINS": "registered"})
    assert done.stdout == "launch ok 0\n"
    assert [line.split()[-1] for line in done.stderr.splitlines()] == targets
    registered = (box.path / "registered").read_bytes()
    assert registered.count(b"\x50\xed\x55\xba") == 1
    assert registered.count(b"\x7fELF") == sum(target.startswith("sm_") for target in targets)


def test_a_gpu_that_the_build_does_not_serve(box, pretended):
    done = box.run(pretended, "chevrons", env={"STAND_IN_GPUS": "75"})
    assert done.stdout == "chevrons failed 0\n"
    assert "error[no-kernel-image]: ways.cu was built for sm_80+PTX, sm_90" in done.stderr


def test_a_failure_that_is_not_the_kernels_is_not_remembered(box, pretended):
    broken = box.write("broken/librt.so.1", "cicc needs it").parent
    done = box.run(pretended, "launch", env={"LD_LIBRARY_PATH": broken})
    assert done.stdout == "launch failed 0\n" and "librt.so.1" in done.stderr
    assert box.run(pretended, "launch").stdout == "launch ok 0\n"


def test_a_recorded_kernel_needs_no_cache(box, runtime, program):
    box.cuweld("run", "--record", "recording", "--", program, "chevrons")
    env = {"CUWELD_PREBUILT": box.path / "recording", "CUWELD_CACHE_DIR": "/dev/null/cache"}
    done = box.run(program, "chevrons", env=env)
    assert (done.stdout.splitlines(), done.stderr) == (lines_for(runtime, "chevrons"), "")


def test_inspect_says_that_it_is_lazy_and_what_it_needs(box, pretended):
    (binary,) = json.loads(box.cuweld("inspect", "--json", "--arch", "8.6", pretended).stdout)["binaries"]
    assert (binary["lazy"], binary["lazy_kernels"]) == (True, 20)
    assert binary["cubins"] == {"sm_80": 1, "sm_90": 1}
    text = box.cuweld("inspect", "--arch", "7.5", pretended, status=1).stdout
    assert f"first use, which needs the toolkit of CUDA {binary['lazy_toolkit']}" in text
    assert "no kernel image for sm_75" in text
    assert "is lazy" in box.cuweld("verify", "--binaries", pretended, pretended, status=1).stderr


SMALL = """
    #include <cstdio>
    template <int N> __global__ void put(int *out) { %s }
    int main() {
        put<1><<<1, 1>>>(nullptr);
        puts(cudaGetLastError() ? "failed" : "ok");
    }
"""


def build_small(box, body, *flags, **options):
    box.write("small.cu", SMALL % body)
    arguments = ["--kind", "exe", "--name", "small", "--arch", "9.0", "small.cu", STAND_IN, *flags]
    return box.build(*arguments, **options)


def test_a_kernel_that_does_not_compile_fails_its_launch(warm_box):
    program = build_small(warm_box, 'static_assert(N != 1, "no such size");', "--lazy")["module"]
    for _ in range(2):
        done = warm_box.run(program)
        assert done.stdout == "failed\n"
        assert "error[compile-failed]: cannot compile the kernel _Z3putILi1EEvPi of small.cu" in done.stderr
        assert "no such size" in done.stderr


@pytest.mark.slow
def test_a_long_name_is_cut_and_the_line_is_not(warm_box):
    name, file = "k" * 300, "f" * 100 + ".cu"
    warm_box.write(file, SMALL.replace("put<", f"{name}<").replace("put(", f"{name}(") % "")
    program = warm_box.build("--lazy", "--kind=exe", "--name=long", "--arch=9.0", file, STAND_IN)["module"]
    assert warm_box.run(program).stderr == f"cuweld: compiling void {name[:195]}... of {file} for sm_90\n"


@pytest.mark.slow
def test_only_the_very_same_compilers_will_do(box):
    toolkit = box.root / "toolkit"
    shutil.copytree(conda("cuda-12.9"), toolkit, symlinks=True, copy_function=shutil.copy)
    program = build_small(box, "*out = N;", "--lazy", "--cuda", toolkit)["module"]
    moved = toolkit.rename(box.root / "moved")
    done = box.run(program)
    assert done.stdout == "failed\n"
    assert "needs the compilers of CUDA 12.9" in done.stderr and "cicc is missing" in done.stderr
    assert "is a different compiler" in done.stderr  # this machine's own
    assert box.run(program, env={"CUDA_HOME": moved}).stdout == "ok\n"


def test_the_variable_asks_for_it_and_a_keyword_overrides_that(warm_box):
    warm_box.write(
        "answer.cu",
        """
        #include <Python.h>
        __global__ void put(int *out) { *out = 1; }
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "answer"};
        PyMODINIT_FUNC PyInit_answer() { return PyModule_Create(&definition); }
        """,
    )
    code = "import cuweld; print(cuweld.load('answer.cu', arch='9.0', **%r).__file__)"
    for keywords, variable, is_lazy in [
        ({}, "1", True),
        ({"lazy": False}, "1", False),
        ({"lazy": True}, "", True),
    ]:
        path = warm_box.python(code % keywords, env={"CUWELD_LAZY": variable}).stdout.strip()
        assert (b".cuweld_recipes" in Path(path).read_bytes()) == is_lazy


@pytest.mark.slow
def test_objects_for_another_link_bring_their_hooks(box, runtime):
    """The launch is in a file that has no kernel, and the link knows nothing of cuweld."""
    box.write("kernel.cu", "__global__ void put(int *out) {}\nconst void *kernel() { return (void *)put; }\n")
    box.write(
        "main.cpp",
        """
        #include <cuda_runtime.h>
        const void *kernel();
        int main() {
            int *out = nullptr;
            void *arguments[] = {&out};
            return cudaLaunchKernel(kernel(), 1, 1, arguments) || cudaDeviceSynchronize();
        }
        """,
    )
    include = f"-I{Path(shutil.which('nvcc')).resolve().parent.parent}/include"
    arch = "-arch=sm_90" if runtime else "-arch=compute_75"
    box.cuweld("run", "--lazy", "--", CUWELD, "compile", "nvcc", arch, "-c", "kernel.cu", "-o", "kernel.o")
    box.cuweld("run", "--lazy", "--", CUWELD, "compile", "g++", include, "-c", "main.cpp", "-o", "main.o")
    box.run(*(["g++", include, *runtime] if runtime else ["nvcc"]), "main.o", "kernel.o", "-o", "program")
    assert compiled(box.run("./program")) == ["put(int*)"]


def test_a_lazy_wheel_stays_out_of_the_installers_caches(box):
    done = box.cuweld("run", "--lazy", "--", sys.executable, "-m", "pip", "cache", "dir", status=1)
    assert "cache is disabled" in done.stderr


FILTER_ALL = """
    #include <cstdio>
    #include <cstdlib>
    #include <cuda_runtime.h>
    #include <thread>
    #include <vector>
    extern "C" int filter(bool doubles, int taps, int rows, const void *x, const void *w, void *y, int width);

    template <class T> void run(int taps, int rows, double *sum) {
        std::vector<T> values(16 * 64);
        for (size_t i = 0; i < values.size(); i++) values[i] = T(i * 37 % 101) / 7;
        void *x, *y;
        size_t size = values.size() * sizeof(T);
        for (void **each : {&x, &y}) {
            cudaMalloc(each, size);
            cudaMemcpy(*each, values.data(), size, cudaMemcpyHostToDevice);
        }
        if (filter(sizeof(T) == 8, taps, rows, x, x, y, 64)) abort();
        cudaMemcpy(values.data(), y, size, cudaMemcpyDeviceToHost);
        for (T value : values) *sum += value;
    }

    int main() {
        for (int rows : {1, 8, 16})
            for (int first = 1; first <= 32; first += 4) {
                double sums[8] = {};
                std::vector<std::thread> threads;
                for (int i = 0; i < 8; i++)
                    threads.emplace_back(i % 2 ? run<float> : run<double>, first + i / 2, rows, sums + i);
                for (auto &thread : threads) thread.join();
                for (double sum : sums) printf("%a\\n", sum);
            }
    }
"""


@pytest.mark.slow
def test_each_of_many_kernels_has_the_stock_machine_code_and_result(box, runtime):
    box.copy_case("many_kernels")
    box.write("main.cpp", FILTER_ALL)
    arguments = ["--kind", "exe", "filters.cu", "main.cpp", *runtime, *arch_for(runtime)]
    stock = box.build("--name", "stock", *arguments, env={"CUWELD_PLAIN": "1"})["module"]
    lazy = box.build("--name", "lazy", "--lazy", *arguments)["module"]
    done = box.cuweld("run", "--record", "recording", "--", lazy)
    assert done.stdout == box.run(stock).stdout
    wanted = machine_code(Path(stock).read_bytes())
    assert len(wanted) == len(compiled(done)) == 136
    got = recorded_code(box.path / "recording")
    assert [name for name in wanted if got.get(name) != wanted[name]] == []


def section(box, binary, name):
    box.run("objcopy", "-O", "binary", "--only-section", name, binary, "section")
    return (box.path / "section").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["thrust_cub.cu", "cutlass_gemm.cu"])
def test_the_kernels_of_device_libraries_have_the_stock_machine_code(box, name):
    arguments = ["--kind=exe", TRAPS / name, *PROGRAMS[name]()]
    arguments += [] if "--arch=sm_90a" in arguments else ["--arch=sm_90"]
    wanted = machine_code(Path(box.build(*arguments, env={"CUWELD_PLAIN": "1"})["module"]).read_bytes())
    report = box.build("--lazy", *arguments)
    assert report["units"][0]["lazy"], report["units"]
    recipe, text = (section(box, report["module"], part) for part in (".cuweld_recipes", ".cuweld_text"))
    got = []
    for kernel in map(bytes.decode, re.findall(rb"\0(_Z\w+)\0", recipe)):
        command = [CUWELD, "compile-kernel", kernel, "90"]
        reply = subprocess.run(
            command, input=recipe + text, env=box.environment(), capture_output=True, check=True
        )
        assert b"all the kernels" not in reply.stderr
        got.append(machine_code(reply.stdout)[kernel])
    # Names in unnamed namespaces differ between any two builds.
    assert sorted(got) == sorted(wanted.values())


@pytest.mark.gpu
def test_thrust_and_cub_compute_the_right_values(box):
    assert compiled(box.run(box.build("--lazy", "--kind=exe", TRAPS / "thrust_cub.cu")["module"]))


@pytest.mark.slow
def test_torchs_loaders_take_the_keyword(box):
    code = """
        import cuweld.torch
        module = cuweld.torch.load_inline(
            "m", "int one();", "__global__ void k() {} int one() { return 1; }", functions="one", lazy=True
        )
        assert module.one() == 1 and b".cuweld_recipes" in open(module.__file__, "rb").read()
    """
    box.python(code, env={"TORCH_CUDA_ARCH_LIST": "9.0"})


@pytest.mark.gpu
def test_a_torch_extensions_first_launch_is_inside_a_capture(box):
    box.write(
        "main.py",
        """
        import cuweld.torch, torch
        source = '''
        #include <c10/cuda/CUDAStream.h>
        template <class T> __global__ void twice(T *x) { x[threadIdx.x] *= 2; }
        void run(torch::Tensor x) {
            AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "run", [&] {
                twice<<<1, x.numel(), 0, c10::cuda::getCurrentCUDAStream()>>>(x.data_ptr<scalar_t>());
            });
        }'''
        module = cuweld.torch.load_inline("m", "void run(torch::Tensor);", source, functions="run")
        x, graph = torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            module.run(x)
        graph.replay()
        graph.replay()
        print(x.tolist())
        """,
    )
    done = box.cuweld("run", "--lazy", "--", sys.executable, "main.py")
    assert (done.stdout, compiled(done)) == ("[4.0, 4.0, 4.0, 4.0]\n", ["void twice<float>(float*)"])
