"""Copies, streams and the choice of GPU, against a stand-in driver: it needs no GPU, and has two."""

import textwrap

import pytest
from conftest import ROOT
from kernel_fixtures import KERNELS

PRELUDE = f"""
import ctypes, cuweld, numpy as np
driver = ctypes.CDLL("libcuda.so.1")
add = cuweld.load({str(KERNELS / "kernels.cu")!r}).add

def counter(name):
    return ctypes.c_int.in_dll(driver, name).value

def enter(gpu):
    context = ctypes.c_void_p()
    if gpu is not None:
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), gpu)
    driver.cuCtxSetCurrent(context)

def current():
    gpu = ctypes.c_int()
    return None if driver.cuCtxGetDevice(ctypes.byref(gpu)) else gpu.value

class OnGpu:
    def __init__(self, value, gpu=0, stream=1):
        enter(gpu)
        address = ctypes.c_void_p()
        driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(4))
        self.item = ctypes.c_float.from_address(address.value)
        self.item.value = value
        self.__cuda_array_interface__ = dict(typestr="<f4", shape=(1,), stream=stream)
        self.__cuda_array_interface__["data"] = address.value, False

def refusal(*arguments, shape=(1, 1)):
    try:
        add[shape](*arguments)
    except cuweld.Error as error:
        return str(error)
"""


@pytest.fixture(scope="module")
def run(module_box):
    source = ROOT / "tests/stand_ins/running_driver.c"
    module_box.run("cc", "-O1", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", source, "-o", "libcuda.so.1")
    env = {"LD_LIBRARY_PATH": module_box.path}
    return lambda code: module_box.python(PRELUDE + textwrap.dedent(code), env=env).stdout.splitlines()


def test_loading_does_not_start_cuda(run):
    assert run('print(counter("started"))') == ["0"]


def test_host_arrays_of_every_size(run):
    printed = run("""
        for n in (1, 20_000, 22_000, 300_001, 1_000_000, 9_000_001):
            a, b = np.random.default_rng(n).random((2, n), "float32")
            c = np.full(n + 1, -1, "float32")
            add[1, 1](a, b, c, n)
            assert np.array_equal(c, np.append(a + b, -1)), n
            expected = a + a
            add[1, 1](a, a, a, n)
            assert np.array_equal(a, expected), n
        x = np.arange(6, dtype="float32")
        add[1, 1](x[:3], x[1:4], x[3:], 2)
        print(x.tolist())
    """)
    assert printed == ["[0.0, 1.0, 2.0, 1.0, 3.0, 5.0]"]


def test_device_memory_is_kept_unless_large_or_released(run):
    printed = run("""
        def allocations_for(n, times):
            before, x = counter("allocations"), np.zeros(n, "float32")
            for _ in range(times):
                add[1, 1](x, x, x, 1)
            return counter("allocations") - before

        print(allocations_for(10**6, 3), allocations_for(10, 3), allocations_for(10**7, 2))
        allocations_for(10, 1)
        cuweld.release_memory()
        print(allocations_for(10, 2))
        huge = np.empty(10**8, "float32")
        print(refusal(huge, huge, huge, 1))
    """)
    assert printed[:2] == ["1 0 2", "1"]
    assert "passing the arrays of add: out of memory" in printed[2]


def test_a_launch_goes_to_the_gpu_of_its_arrays(run):
    printed = run("""
        first, second, out = OnGpu(1, gpu=0), OnGpu(2, gpu=1), np.zeros(1, "float32")
        for before in (0, None):
            enter(before)
            add[1, 1](second, second, out, 1)
            print(out[0], counter("launch_gpu"), current())
        enter(1)
        add[1, 1](out, out, out, 1)
        print(out[0], counter("launch_gpu"), current())
        print(refusal(first, second, out, 1))
        print(refusal(out, out, out, 1, shape=(1, 1024)))
    """)
    assert printed[:3] == ["4.0 1 0", "4.0 1 None", "8.0 1 1"]
    assert "'b' (const float *b) is on GPU 1, but parameter 'a' (const float *a) is on GPU 0" in printed[3]
    assert "at most 512 threads" in printed[4]


def test_streams(run):
    printed = run("""
        a, b = OnGpu(1, stream=3), OnGpu(10, stream=4)
        add[1, 1](b, b, b, 1)
        print(counter("launch_stream"), b.item.value)
        add[1, 1](a, b, b, 1)
        driver.cuStreamSynchronize(ctypes.c_size_t(4))
        print(counter("launch_stream"), b.item.value)
        add[1, 1, 0, 5](a, a, a, 1)
        print(counter("launch_stream"), a.item.value)
    """)
    assert printed == ["4 10.0", "3 21.0", "5 1.0"]


def test_each_library_is_asked_for_its_stream_once_in_every_launch(run):
    printed = run("""
        import struct
        from ctypes import CFUNCTYPE, c_int, c_void_p, py_object

        def library():
            @CFUNCTYPE(c_int, py_object, c_void_p)
            def export(array, out):
                c_void_p.from_address(out).value = ctypes.addressof(array.versioned)
                return 0

            @CFUNCTYPE(c_int, c_int, c_int, c_void_p)
            def current_stream(device_type, gpu, out):
                Array.asked += 1
                c_void_p.from_address(out).value = Array.stream
                return 0

            address = lambda function: ctypes.cast(function, c_void_p)
            table = (c_void_p * 7)(1, 0, 0, address(export), 0, 0, address(current_stream))
            capsule = ctypes.pythonapi.PyCapsule_New
            capsule.restype = py_object

            class Array:
                asked, kept = 0, (export, current_stream, table, b"dlpack_exchange_api")
                __dlpack_c_exchange_api__ = capsule(table, kept[3], None)

                def __init__(self, value):
                    self.item = OnGpu(value).item
                    # Version 1.0 with no deleter, then one float32 of no dimensions on GPU 0.
                    fields = 1, ctypes.addressof(self.item), 2, 0, 0, 2, 32, 1
                    self.versioned = ctypes.create_string_buffer(struct.pack("I28xPiiiBBH24x", *fields))

            return Array

        first, second = library(), library()
        a, b = first(1), second(10)
        for first.stream in (3, 4):
            add[1, 1](a, a, a, 1)
            driver.cuCtxSynchronize()
            print(counter("launch_stream"), first.asked, a.item.value)
        second.stream = 5
        add[1, 1](a, a, b, 1)
        driver.cuStreamSynchronize(ctypes.c_size_t(5))
        print(counter("launch_stream"), second.asked, b.item.value)
    """)
    assert printed == ["3 1 2.0", "4 2 4.0", "4 1 8.0"]


@pytest.mark.parametrize("debug", [False, True])
def test_only_kernels_that_synchronise_their_grid_are_launched_cooperatively(run, debug):
    printed = run(f"""
        m, x = cuweld.load({str(KERNELS / "grid.cu")!r}, debug={debug}), np.ones(1, "float32")
        for add in (m.in_the_body, m.in_a_callee, m.in_a_template[1], m.only_ranks):
            add[40, 256](x, x, x, 1)
            print(counter("launch_cooperative"), refusal(x, x, x, 1, shape=((41, 1), 256)))
    """)
    refused = [line for line in printed if line.startswith("1 error[bad-launch]")]
    assert len(refused) == 3 and printed[-1] == "0 None"
    assert all("41 blocks must be resident at once, and this GPU holds 40" in line for line in refused)


def test_host_functions_are_ordered_with_their_arrays_streams(run):
    source = """
        extern "C" int cuMemcpyHtoDAsync_v2(void *, const void *, unsigned long, void *);
        void copy_in(const float *from, float *to, CUstream_st *in) { cuMemcpyHtoDAsync_v2(to, from, 4, in); }
        void copy_by_handle(const float *from, float *to, long in) { copy_in(from, to, (CUstream_st *)in); }
        void copy(const float *from, float *to) { copy_in(from, to, nullptr); }
    """
    printed = run(f"""
        m = cuweld.load_source(dict([("host.cpp", {source!r})]), ldflags="./libcuda.so.1")
        a, b = OnGpu(1, stream=3), OnGpu(0, stream=3)
        add[1, 1](a, a, a, 1)
        m.copy(a, b)
        print(b.item.value)
        driver.cuStreamSynchronize(ctypes.c_size_t(3))
        print(b.item.value)
        add[1, 1](a, a, a, 1)
        m.copy_in(a, b, 5)
        driver.cuStreamSynchronize(ctypes.c_size_t(3))
        print(b.item.value)

        ctypes.c_int.in_dll(driver, "captured_stream").value = 3
        m.copy_in(a, b, 3)
        m.copy_by_handle(a, b, 3)
        try:
            m.copy(a, b)
        except cuweld.Error as error:
            print(error)
    """)
    assert printed[:3] == ["0.0", "2.0", "4.0"]
    assert "copy works in the default stream, so the CUDA graph would leave it out" in printed[3]


def test_clusters_need_a_gpu_that_has_them(run):
    printed = run("""
        x = np.ones(1, "float32")
        print(refusal(x, x, x, 1, shape=(2, 1, 0, None, 1)), refusal(x, x, x, 1, shape=(2, 1, 0, None, 2)))
    """)
    assert printed[0].startswith("None error[bad-launch]: add: clusters need sm_90") and "sm_80" in printed[0]
