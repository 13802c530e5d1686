"""`cuweld explain` on logs as people have them. test_failures.py makes the failures happen."""
# ruff: noqa: E501, RUF001  (the messages are as the tools print them)

import json

import pytest
from conftest import ROOT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from machines import explain, make_bare, make_driver, make_toolkit

# A message, its code, and part of the cause or hint. Most kinds come twice, with other versions and paths.
MESSAGES = [
    ("#error -- unsupported GNU version! gcc versions later than 8 are not supported!", "host-compiler-too-new", "--gcc 8"),
    ("/opt/cuda/include/crt/host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not supported! The nvcc flag", "host-compiler-too-new", "gcc 14 needs CUDA 12.8"),
    ("error: -- unsupported clang version! clang version must be less than 18 and greater than 3.2 .", "host-compiler-too-new", "clang up to 17"),
    ("RuntimeError: The current installed version of g++ (12.3.0) is greater than the maximum required version by CUDA 11.7. Please", "host-compiler-too-new", "--gcc 11"),
    ("host_config.h(153): fatal error C1189: #error:  -- unsupported Microsoft Visual Studio version! Only the versions between 2017 and 2022 (inclusive) are supported!", "host-compiler-too-new", "-vcvars_ver=14.39"),
    (r"C:\CUDA\v10.1\include\crt/host_config.h(143): fatal error C1189: #error:  -- unsupported Microsoft Visual Studio version! Only the versions between 2013 and 2017", "host-compiler-too-new", "toolset"),
    ('yvals_core.h(888): error: static assertion failed with "error STL1002: Unexpected compiler version, expected CUDA 12.4 or newer."', "host-compiler-too-new", "install CUDA 12.4"),
    ('mathcalls.h(79): error: exception specification is incompatible with that of previous function "cospi"', "glibc-clash", "CUDA 13.0"),
    ('/usr/include/bits/mathcalls.h(206): error: exception specification is incompatible with that of previous function "rsqrtf" (declared at line 653', "glibc-clash", "CUDA 13.2"),
    ("/usr/include/c++/11/bits/std_function.h:435:145: error: parameter packs not expanded with ‘...’:", "host-headers-clash", "--gcc 10"),
    ("/opt/gcc/11.3.0/include/c++/11.3.0/bits/std_function.h:530:146: error: parameter packs not expanded with '...':", "host-headers-clash", "--gcc 10"),
    ('/usr/include/x86_64-linux-gnu/c++/14/bits/c++config.h(830): error: user-defined literal operator not found', "host-headers-clash", "newer than its toolkit"),
    ("#error C++20 or later compatible compiler is required to use ATen", "cxx-standard", "-std=c++20"),
    ("torch/all.h:4:2: error: #error C++17 or later compatible compiler is required to use PyTorch.", "cxx-standard", "-std=c++17"),
    ("nvcc fatal : Unsupported gpu architecture 'compute_89'", "arch-too-new", "8.6+PTX"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "arch-too-new", "needs CUDA 12.8"),
    ("nvcc fatal: Unsupported gpu architecture 'compute_70'", "arch-too-old", "--cuda 12.9"),
    ("nvcc fatal   : Value 'sm_35' is not defined for option 'gpu-architecture'", "arch-too-old", "after CUDA 11.8"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_native'", "arch-invalid", "compute_native"),
    ("ValueError: Unknown CUDA arch (sm_86) or GPU not supported", "arch-invalid", "LIST=8.6 "),
    ("IndexError: list index out of range", "arch-not-given", "one line cannot show it"),
    ("  File \"/env/torch/utils/cpp_extension.py\", line 1561, in _get_cuda_arch_flags\n    arch_list[-1] += '+PTX'\nIndexError: list index out of range", "arch-not-given", "TORCH_CUDA_ARCH_LIST"),
    ("OSError: CUDA_HOME environment variable is not set", "toolkit-not-found", "toolchain install --cuda 13.0"),
    ("FileNotFoundError: [Errno 2] No such file or directory: ':/usr/local/cuda/bin/nvcc'", "toolkit-not-found", "must be one folder"),
    ("unable to execute '/usr/local/cuda/bin/nvcc': No such file or directory", "toolkit-not-found", "no compiler"),
    ("CMake Error at CMakeLists.txt:2 (project):\n  No CMAKE_CUDA_COMPILER could be\n  found.", "toolkit-not-found", "no nvcc"),
    ("cannot find -lcudart", "library-not-found", "toolchain install"),
    ("/env/compiler_compat/ld: cannot find -lfoo: No such file or directory", "library-not-found", "libfoo.so"),
    ("ATen/cuda/CUDAContextLight.h:7:10: fatal error: cusparse.h: No such file or directory", "header-not-found", "cuSPARSE"),
    ("ATen/cuda/CUDAContext.h:10:10: fatal error: 'cusolverDn.h' file not found", "header-not-found", "cusolverDn.h"),
    ("ptxas /tmp/tmpxft_1.ptx, line 9; fatal   : Unsupported .version 9.2; current version is '9.0'", "toolkit-mixed", "one CUDA release"),
    ("The detected CUDA version (10.1) mismatches the version that was used to compile\nPyTorch (11.3). Please make sure", "torch-cuda-mismatch", "install CUDA 11.3"),
    ("RuntimeError: ('The detected CUDA version (%s) mismatches the version that was used to compilePyTorch (%s). Please make sure to use the same CUDA versions.', '13.0', '12.8')", "torch-cuda-mismatch", "--cuda 12."),
    ("#9 4.1 The detected CUDA version (13.0) mismatches the version that was used to compile\n#9 4.1 PyTorch (12.6). Please", "torch-cuda-mismatch", "built with CUDA 12.6"),
    ("FileNotFoundError: [Errno 2] No such file or directory: 'ninja': 'ninja'", "ninja-not-found", "pip install ninja"),
    ("RuntimeError: Ninja is required to load C++ extensions", "ninja-not-found", "PATH"),
    ("subprocess.CalledProcessError: Command '['where', 'cl']' returned non-zero exit status 1.", "host-compiler-not-found", "Build Tools"),
    ("nvcc fatal   : Cannot find compiler 'cl.exe' in PATH", "host-compiler-not-found", "Native Tools"),
    ("gcc: fatal error: cannot execute ‘cc1plus’: execvp: No such file or directory", "host-compiler-not-found", "g++"),
    ("fatal error LNK1104: cannot open file 'python310.lib'", "library-not-found", "base_prefix"),
    ("LINK : fatal error LNK1104: 'python310.lib' 파일을 열 수 없습니다.", "library-not-found", "python310.lib is in the base"),
    ("LINK : fatal error LNK1181: 无法打开输入文件“D:\\sdk\\zlib.lib”", "library-not-found", "cannot find zlib.lib"),
    ("LINK : fatal error LNK1181: cannot open input file 'm.lib'", "library-not-found", "leave it out"),
    ("LINK : fatal error LNK1181: cannot open input file 'c10_cuda.lib'", "torch-cuda-mismatch", "CUDA build of torch"),
    ("LINK : fatal error LNK1104: cannot open file 'kernel32.lib'", "windows-sdk-not-found", "kernel32.lib belongs to the Windows SDK"),
    ("crtdefs.h(10): fatal error C1083: 无法打开包括文件: “corecrt.h”: No such file or directory", "windows-sdk-not-found", "Native Tools"),
    ("a.cpp(2): fatal error C1083: 포함 파일을 열 수 없습니다. 'unistd.h': No such file or directory", "header-not-found", "unistd.h is a POSIX header"),
    ("a.obj : error LNK2019: unresolved external symbol __imp_cublasCreate_v2 referenced in function f", "undefined-symbol", "cublas.lib"),
    ('a.obj : error LNK2001: unresolved external symbol "int __cdecl f(int)" (?f@@YAHH@Z)', "undefined-symbol", "int __cdecl f(int) is used"),
    ("LINK : error LNK2001: unresolved external symbol PyInit__C", "undefined-symbol", "the extension's name"),
    ('a.obj : error LNK2001: 无法解析的外部符号 "public: long * __cdecl at::TensorBase::data_ptr<long>(void)const "', "undefined-symbol", "int64_t"),
    ("a.obj : error LNK2019: unresolved external symbol __cudaRegisterLinkedBinary_1a_k_cu referenced in", "device-link-needed", "-dlink"),
    ("a.cu(9): fatal error C1060: compiler is out of heap space", "out-of-memory", "MAX_JOBS=1"),
    ("LINK : fatal error LNK1181: cannot open input file 'python313_d.lib'", "library-not-found", "release mode"),
    ("torch/csrc/python_headers.h:9:20: fatal error: Python.h: No such file or directory", "python-headers-missing", "python3-dev"),
    ("a.h:12:10: 致命错误：Python.h：没有那个文件或目录\n   12 | #include <Python.h>\n      |          ^~~~", "python-headers-missing", "python3-dev"),
    ('error: no suitable conversion function from "__half" to "float" exists', "half-operators-disabled", "__half2float"),
    ('k.cu(9): error: no operator "+" matches these operands\n   operand types are: __half2 + __half2', "half-operators-disabled", "HALF2_OPERATORS"),
    ('error: no suitable conversion function from "const at::DeprecatedTypeProperties" to "c10::ScalarType" exists', "torch-api-removed", "scalar_type()"),
    ("ROIPool3d_cuda.cu:4:10: fatal error: THC/THC.h: No such file or directory", "torch-api-removed", "ATen/cuda/CUDAContext.h"),
    (r"c:\p\nms.cu(5): fatal error C1083: Cannot open include file: 'THC/THCNumerics.cuh': No such file", "torch-api-removed", "NumericUtils"),
    ("error: ‘AT_CHECK’ was not declared in this scope; did you mean ‘DCHECK’", "torch-api-removed", "TORCH_CHECK"),
    ('nms.cu(89): error: identifier "THCCeilDiv" is undefined', "torch-api-removed", "at::ceil_div"),
    ("Could not find any cudnn.h matching version '8.0.4' in any subdirectory", "header-not-found", "cudnn_version.h"),
    ("Could not find any cudnn.h matching version '7' in any subdirectory:", "header-not-found", "no cuDNN 7"),
    ("Auto-Configuration Error: Cannot find cudnn.h at /usr/lib/x86_64-linux-gnu/include/cudnn.h", "header-not-found", "separate trees"),
    ("Cuda Configuration Error: Cannot find cudnn.h under /usr/lib", "header-not-found", "CUDNN_INSTALL_PATH"),
    ("c++: fatal error: Killed signal terminated program cc1plus", "out-of-memory", "MAX_JOBS"),
    ("ptxas k.ptx, line 40; error   : Feature 'cp.async' requires .target sm_80 or higher", "arch-lacks-feature", "8.0+PTX"),
    ("ptxas fatal   : Unresolved extern function '_Z6helperf'", "device-link-needed", "-rdc=true"),
    ("k.cpp:3:9: error: expected primary-expression before ‘<’ token\n    3 |   k<<<1, 1>>>();", "cuda-in-cxx-file", ".cu"),
    ("RuntimeError: CUDA error: no kernel image is available for execution on the device", "no-kernel-image", "compute_cap"),
    ("CUDA Runtime Error: the provided PTX was compiled with an unsupported toolchain.", "ptx-too-new", "driver"),
    ("CUDA error: CUDA driver version is insufficient for CUDA runtime version", "driver-too-old", "driver"),
    ("RuntimeError: Not compiled with GPU support.", "no-kernel-image", "cuweld install"),
    ("ImportError: x.so:\nundefined symbol: _ZN3c104impl3cow23materialize_cow_storageERNS_11StorageImplE", "abi-mismatch", "version of torch"),
    ("NotFoundError: op.so: undefined symbol: _ZN10tensorflow12OpDefBuilder4AttrENSt7__cxx1112basic_stringIcEE", "abi-mismatch", "CXX11_ABI"),
    ("ImportError: cpu_adam.so: undefined symbol: curandCreateGenerator", "undefined-symbol", "-lcurand"),
    ("ImportError: /env/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by m.so)", "runtime-library-too-old", "libstdcxx-ng"),
    ("ImportError: /lib64/libc.so.6: version `GLIBC_2.32' not found", "runtime-library-too-old", "glibc 2.32"),
    ("ImportError: libcudart.so.12: cannot open shared object file: No such file or directory", "runtime-library-missing", "libcudart.so.12"),
    ("ImportError: libc10.so: cannot open shared object file", "runtime-library-missing", "import torch"),
    ("ImportError: /lib/x86_64-linux-gnu/libjemalloc.so.2: cannot allocate memory in static TLS block", "static-tls", "LD_PRELOAD=libjemalloc.so.2"),
    ("OSError: /env/lib/python3.12/site-packages/torch/lib/libc10.so: cannot open shared object file", "runtime-library-missing", "import torch"),
    ("ImportError: DLL load failed while importing dlib: The specified module could not be found.", "runtime-library-missing", "add_dll_directory"),
    ("ERROR: a-1-cp36-cp36m-linux_x86_64.whl is not a supported wheel on this platform", "wheel-unsupported", "pip debug"),
    ("Getting requirements to build wheel ... error\n  ModuleNotFoundError: No module named 'torch'", "build-isolation", "--no-build-isolation"),
    ("/usr/bin/ld: final link failed: Stale file handle", "io", "folder of its own"),
    ("UnicodeDecodeError: 'cp949' codec can't decode byte 0xe2 in position 3855", "io", "PYTHONUTF8"),
    ("error[restart-needed]: the op is registered already", "restart-needed", "Restart Python"),
    (r"E:/kit/v12.0/include\cub/device/dispatch/dispatch_segmented_sort.cuh(379): error: invalid combination of type specifiers", "library-header-clash", "#undef small"),
    (r"C:\env\Lib\site-packages\torch\include\torch/csrc/dynamo/compiled_autograd.h(1134): error C2872: 'std': ambiguous symbol", "library-header-clash", "torch/types.h"),
    ("/x/torch/include/ATen/core/boxing/impl/boxing.h:42:103: error: expected primary-expression before '>' token", "library-header-clash", "CUDA 12.3"),
    ("pybind11/detail/../cast.h:45:120: error: expected template-name before ‘<’ token", "library-header-clash", "gcc 11"),
    ("ImportError: torch.utils.ffi is deprecated", "torch-api-removed", "port it"),
    ("a.cpp:9:9: error: ‘THDoubleBlas_gemm’ was not declared in this scope", "torch-api-removed", "cuweld install"),
    ('k.cu(4): error: identifier "CHECK_GT" is undefined', "torch-api-removed", "TORCH_CHECK_GT"),
    ('k.cu(4): error: namespace "cub" has no member "Max"', "cuda-api-removed", "cuweld install"),
    ("k.cu(3): error: texture is not a template", "cuda-api-removed", "CUDA 11.8"),
    ('k.cu(8): error: namespace "thrust" has no member "sort_by_key"', "compile-failed", "<thrust/sort.h>"),
    ('k.cu(8): error: identifier "__dp4a" is undefined', "arch-lacks-feature", "6.1"),
    ("/usr/local/cuda-11.2/bin/nvcc -c k.cu\nk.cu:1:10: fatal error: cuda_fp8.h: No such file or directory", "toolkit-too-old", "CUDA 11.8"),
    ("k.cuh:2:10: fatal error: third_party/glm/glm.hpp: No such file or directory", "header-not-found", "git submodule update"),
    ("a.cpp:1:10: fatal error: 'cstddef' file not found", "host-compiler-unusable", "libstdc++-dev"),
    ("ninja: error: '/p/third_party/f/a.cu', needed by 'a.o', missing and no known rule to make it", "source-not-found", "git submodule update"),
    ("cl : Command line error D8021 : invalid numeric argument '/Wno-unused'", "bad-flag", "/Wno-unused"),
    ('-DPy_LIMITED_API=0x030A0000\nbuffer_info.h(9): error: identifier "PyBUF_STRIDES" is undefined', "bad-flag", "py_limited_api"),
    ("g++: error: /p/build/temp/a.o: No such file or directory", "compile-failed", "ninja --version"),
    ("UserWarning: Error checking compiler version for cl: [WinError 2] Das System kann die Datei nicht finden", "host-compiler-not-found", "Build Tools"),
    ("ModuleNotFoundError: No module named 'pkg_resources'", "build-tool-version", "setuptools<82"),
    ("ImportError: cannot import name 'packaging' from 'pkg_resources'", "build-tool-version", "setuptools<70"),
    ("Compatibility with CMake < 3.5 has been removed from CMake.", "build-tool-version", "CMAKE_POLICY_VERSION_MINIMUM"),
    ("ERROR: Directory './ext/knn' is not installable. Neither 'setup.py' nor 'pyproject.toml' found.", "source-not-found", "submodule"),
    ("xFormers was built for:\n    PyTorch 2.6.0+cu124 with CUDA 1204 (you have 2.7.1+cpu)", "abi-mismatch", "2.7.1+cpu, which has no CUDA"),
    ("RuntimeError: operator boxops::nms does not exist", "abi-mismatch", "cuweld doctor boxops"),
    ("NVIDIA X with CUDA capability sm_120 is not compatible with the current PyTorch installation.", "no-kernel-image", "CUDA 12.8 or newer"),
    ("ImportError: libtorch_cuda_cu.so: cannot open shared object file", "abi-mismatch", "another torch"),
    ("ImportError: DLL load failed while importing _C: The specified procedure could not be found.", "abi-mismatch", "another version"),
    ("ImportError: arg(): could not convert default argument into a Python object (type not registered yet?)", "abi-mismatch", "one compiler"),
    ("ImportError: cannot import name '_ext' from 'meshes' (/srv/a/meshes/__init__.py)", "not-built", "2. a source folder hides"),
    ("ModuleNotFoundError: No module named 'ball_query_cuda'", "not-built", "cuweld doctor ball_query_cuda"),
    ('  File "/srv/e/site-packages/masks/attn.py", line 53, in forward\nNameError: name \'_C\' is not defined', "not-built", "cuweld doctor masks"),
    ("    out = scan_cuda.run(x)\nAttributeError: 'NoneType' object has no attribute 'run'", "not-built", "and hid why"),
    ("UserWarning: the C++ extension of meshy could not be loaded", "not-built", "and hid why"),
    ("ImportError: \nPlease build the warp CUDA op first", "not-built", "and hid why"),
    ("import warpconv failed", "not-built", "and hid why"),
    ("UserWarning: failed to compile the CUDA kernels of blur", "compile-failed", "builds its compiled part when it is used"),
    ("AttributeError: module 'splat_kernel' has no attribute 'draw'", "not-built", "only its source folder"),
    ("ModuleNotFoundError: No module named 'lab.third_party.pooling'", "package-not-found", "git submodule"),
    ("Loading extension module scan_7...\nImportError: DLL load failed while importing scan_7", "not-built", "left no .pyd"),
    ("a.h(9): error: invalid combination of type specifiers\n    void f(bool char);", "library-header-clash", "#undef small"),
    ("error: could not create 'meshy/_C.abi3.so': No such file or directory", "source-not-found", "in-place"),
    ("error: Error: setup script specifies an absolute path:", "source-not-found", ".egg-info"),
    ("error: Multiple top-level packages discovered in a flat-layout: ['csrc', 'data'].", "build-tool-version", "py_modules"),
    ("build.sh: line 2: $'\\r': command not found", "io", "dos2unix"),
    ("error: can't create or remove files in install directory", "io", "virtual environment"),
    ("src/op.cpp:1:1: error: expected unqualified-id before ‘.’ token", "source-not-found", "symbolic link"),
    ("CUDA error: too many resources requested for launch", "bad-launch", "fewer threads"),
    ("RuntimeError: CUDA error: an illegal memory access was encountered", "kernel-failed", "CUDA_LAUNCH_BLOCKING"),
    ("RuntimeError: points must be a CUDA tensor", "bad-argument", "not moved"),
    ("TypeError: Settings() got an unexpected keyword argument 'depth'", "package-not-found", "another version"),
    ("No CUDA runtime is found, using CUDA_HOME='/opt/cuda'", "no-gpu", "docker build"),
    ("ld:\u00a0cannot\u00a0find\u00a0-lfoo", "library-not-found", "libfoo.so"),
    ("Failed to build meshy_cuda", "compile-failed", "pip install -v"),
    ("ERROR: Failed to build 'meshy' when getting requirements to build wheel", "build-isolation", "--no-build-isolation"),
    ("build.sh: 4: /opt/cuda-9.2/bin/nvcc: not found", "toolkit-not-found", "in the script"),
    ("building the scan kernels ...", "io", "lock"),
    ("RuntimeError: CUDA call failed (warp at warp.cc:12)", "kernel-failed", "driver"),
    ('k.cu(9): error: class "at::Context" has no member "getCurrentCUDAStream"', "torch-api-removed", "at::cuda::"),
    ("ERROR: Failed building wheel for meshy", "compile-failed", "pip install -v"),
    ("a.cpp:4:6: error: ‘vector’ is not a member of ‘std’", "compile-failed", "#include <vector>"),
    ('k.cu(4): error: namespace "thrust" has no member "unary_function"', "cuda-api-removed", "cuweld install"),
    ("ImportError: /srv/a/.cache/torch_extensions/py312_cu128/blur/blur.so: cannot open shared object file", "not-built", "earlier build"),
    ("ModuleNotFoundError: No module named 'Voxelize'", "package-not-found", "cuweld doctor Voxelize"),
    ("TypeError: scan(): incompatible function arguments.", "abi-mismatch", "another version than the Python code"),
    ("ERROR: No matching distribution found for torch==1.9.0+cu111", "package-not-found", "--index-url"),
    ('Setting up PyTorch plugin "blur_plugin"...\n', "io", "lock"),
    ("error: command '/usr/bin/nvcc' failed with exit code 2", "compile-failed", "distribution's"),
]  # fmt: skip

ENV = "/srv/other/env/lib/python3.8/site-packages"
ISOLATED = r"C:\Temp\pip-build-env-x1\overlay\Lib\site-packages\torch\utils\cpp_extension.py"
NO_TORCH = "  File \"/tmp/pip-install-a/p/setup.py\", line 2\nModuleNotFoundError: No module named 'torch'"
OLD_MSVC = "host_config.h(1): fatal error C1189: #error: -- unsupported Microsoft Visual Studio version! Only the versions between"
# A log whose facts rule out the usual remedy: what it gets, and what it must not get.
FACTS = [
    (f"{ISOLATED}\nOSError: CUDA_HOME environment variable is not set", "--no-build-isolation", "set CUDA_HOME"),
    ("torch.__version__ = 2.8.0+cpu\nOSError: CUDA_HOME environment variable is not set", "a CUDA build of torch", "set CUDA_HOME"),
    (f"{ISOLATED}\nThe detected CUDA version (11.8) mismatches the version that was used to compile\nPyTorch (12.8).", "fresh environment", "install CUDA"),
    (f"$ pip install --no-build-isolation .\n{NO_TORCH}", "pip install torch", "--no-build-isolation"),
    (f"running develop\n'--use-pep517'\nGetting requirements to build editable\n{NO_TORCH}", "setuptools<80", "--no-build-isolation"),
    ("ImportError: m.so: undefined symbol: _ZSt28__throw_bad_array_new_lengthv", "libstdc++", "add the source"),
    (f"{ENV}/torch/lib/libtorch_cuda.so: undefined symbol: ncclGroupSimulateEnd", "NCCL that was loaded is older", "-lnccl"),
    (f"{ENV}/nvidia/cusparse/lib/libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4", "LD_LIBRARY_PATH", "add the source"),
    (f"{ENV}/torch/lib/libtorch_cpu.so: undefined symbol: iJIT_NotifyEvent", "mkl<2024.1", "add the source"),
    ("/srv/envs/torch/lib/python3.9/site-packages/m.so: undefined symbol: _ZN3c104goneEv", "another version of torch", "LD_LIBRARY_PATH"),
    ("m.so: undefined symbol: THPVariableClass", "import torch", "add the source"),
    (rf"C:\CUDA\v11.1\include\crt/{OLD_MSVC} 2015 and 2019", "vcvars_ver=14.29", "14.39"),
    (f"{OLD_MSVC} 2013 and 2017", "vcvars_ver=14.16", "14.39"),
    (rf"C:\CUDA\v12.8\include\crt/{OLD_MSVC} 2017 and 2022", "vcvars_ver=14.44", "14.39"),
    ("ops.cu:3:5: error: ‘threadIdx’ was not declared in this scope", "includes this .cu", "rename"),
    ("ops.cuh:3:5: error: ‘threadIdx’ was not declared in this scope", "__CUDACC__", "rename"),
    ("a.cpp:3:5: error: ‘THCudaTensor_data’ was not declared in this scope", "at::Tensor", "cuweld install"),
    ("a.cpp:3:5: error: ‘rfft’ is not a member of ‘at’", "fft_rfftn", "cuweld install"),
    ("torch.__version__ = 1.4.0\na.cu:2:10: fatal error: THC/THC.h: No such file or directory", "include path", "removed"),
    ("RuntimeError: Not compiled with CUDA support", "cuweld install", "FORCE_CUDA"),
    (f"{ENV}/torch/x.py\nnvcc fatal : Unsupported gpu architecture 'compute_70'", "needs CUDA 9.0", "take compute_70 out"),
    ("x.py:1: UserWarning: Failed to load: libjpeg.so.9: cannot open shared object file\nld: cannot find -lfoo", "libfoo.so", "libjpeg"),
]  # fmt: skip


@pytest.fixture(scope="module")
def machine(module_box):
    return make_bare(module_box)


@pytest.mark.parametrize(("message", "code", "advice"), MESSAGES, ids=[row[1] for row in MESSAGES])
def test_messages(machine, message, code, advice):
    finding = explain(machine, message)
    assert finding["code"] == code
    assert advice in finding["cause"] + finding["hint"]


@pytest.mark.parametrize(("log", "advice", "misleading"), FACTS, ids=[row[1] for row in FACTS])
def test_remedies_fit_the_facts_in_the_log(machine, log, advice, misleading):
    finding = explain(machine, log)
    assert advice in finding["cause"] + finding["hint"]
    assert misleading not in finding["cause"] + finding["hint"]


def test_another_machines_log_gets_none_of_this_ones_paths(bare):
    root = make_toolkit(bare.system / "opt/cuda")
    for message in "ld: cannot find -lcudart", "fatal error: cuda_runtime.h: No such file", "nvcc: not found":
        assert str(root) in explain(bare, f"{bare.packages}/a.py\n{message}")["hint"]
        assert str(root) not in explain(bare, f"{ENV}/a.py\n{message}")["hint"]


def test_an_unknown_log_gets_its_first_error_and_versions(machine):
    log = f"""error: subprocess-exited-with-error
        torch.__version__  = 2.1.2+cu118
        /usr/local/cuda-11.7/bin/nvcc -I{ENV}/torch/include -c k.cu
        k.cu(2): warning #177-D: variable "error" was declared but never referenced
        k.cu(7): error: expected a ";"
        k.cu(8): error: expected an expression
        RuntimeError: Error compiling objects for extension"""
    report = json.loads(machine.cuweld("explain", "--json", input=log, status=1).stdout)
    assert report["first_error"] == 'k.cu(7): error: expected a ";"'
    assert report["versions"] == {"python": "3.8", "torch": "2.1.2", "cuda": "11.7"}
    text = machine.cuweld("explain", input=log, status=1).stdout
    assert report["first_error"] in text and "CUDA 11.7" in text


@pytest.mark.parametrize(
    "log",
    [
        "",
        "c1xx: fatal error C1083: Cannot open source file: 'a.cpp': No such file or directory",
        "Installed CUDA version 12.4 does not match the version torch was compiled with 12.1 but since the APIs are compatible, accepting this combination",
        "NameError: name 'lenght' is not defined",
        "AttributeError: 'NoneType' object has no attribute 'shape'",
        "LINK : fatal error LNK1104: cannot open file 'build\\\\lib.win-amd64\\\\a.pyd'",
        "Successfully installed torch-2.11.0 ninja-1.13",
        'k.cu(3): error: identifier "oops" is undefined',
        'Traceback (most recent call last):\n  File "train.py", line 3\nIndexError: list index out of range',
        "warning: ‘at::DeprecatedTypeProperties& at::Tensor::type() const’ is deprecated",
        "a.cpp:1:2: error: expected primary-expression before ‘<’ token",
        "a.cpp:4:6: error: ‘vectr’ is not a member of ‘std’\n    1 | #include <map>\n  +++ |+#include <vector>",
        "package init file 'meshy/_ext/__init__.py' not found (or not a regular file)",
        "UserWarning: the fused kernels are not available\nKeyError: 'lr'",
        "-- The CUDA compiler identification is NVIDIA 12.4.131\n-- Found CUDAToolkit: /usr/local/cuda",
    ],
)
def test_it_says_when_it_does_not_know(machine, log):
    assert "does not know" in machine.cuweld("explain", "-", input=log, status=1).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "gbk", "cp949"])
def test_encodings_colours_and_line_ends(machine, encoding):
    text = (
        "a.cpp:3:5: \x1b[01;31m\x1b[Kerror: \x1b[m\x1b[K‘\x1b[01m\x1b[KAT_CHECK\x1b[m’ was not declared\r\n"
    )
    machine.write("build.log", f"running build_ext\r\n{text}ninja: build stopped\r\n".encode(encoding))
    (finding,) = json.loads(machine.cuweld("explain", "--json", "build.log").stdout)["findings"]
    assert "TORCH_CHECK" in finding["hint"]
    assert finding["line"].startswith("a.cpp:3:5: error: ")


def test_the_root_cause_comes_first_and_each_once(machine):
    noise = 'a.cu(1): error: identifier "other" is undefined\n' * 5000
    log = f"{noise}ld: cannot find -lfoo\n" + 'a.cu(2): error: identifier "THCudaCheck" is undefined\n' * 3
    log += "#error -- unsupported GNU version! gcc versions later than 11 are not supported!\n"
    findings = json.loads(machine.cuweld("explain", "--json", input=log).stdout)["findings"]
    assert [item["code"] for item in findings] == [
        "host-compiler-too-new",
        "library-not-found",
        "torch-api-removed",
    ]


def test_the_hint_has_this_machines_gpu(bare):
    make_driver(bare, 12040, [89])
    assert "TORCH_CUDA_ARCH_LIST=8.9 " in explain(bare, "no kernel image is available for execution")["hint"]
    assert (
        "update it to 580"
        in explain(bare, "CUDA driver version is insufficient for CUDA runtime version")["hint"]
    )


def test_the_loader_and_the_linker_each_get_their_own_variable(bare):
    root = make_toolkit(bare.root / "cuda")
    runtime = next(root.glob("lib64/libcudart.so.*")).name
    for log, variable in [
        (f"ImportError: {runtime}: cannot open shared object file", "LD_LIBRARY_PATH"),
        ("ld: cannot find -lcudart", "LIBRARY_PATH"),
    ]:
        assert f"export {variable}={root}/lib64" in explain(bare, log, "--cuda", root)["hint"]


@settings(
    max_examples=150, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.sampled_from(MESSAGES), st.integers(0, 200), st.binary(max_size=8), st.integers(0, 200))
def test_damaged_logs_get_an_answer(machine, row, cut, junk, resume):
    message = row[0].encode()
    machine.write("damaged.log", message[:cut] + junk + message[cut + resume :])
    done = machine.cuweld("explain", "--json", "damaged.log", status=None)
    assert done.returncode == (0 if json.loads(done.stdout)["recognised"] else 1)


def test_codes_and_pasted_lines_as_operands(machine):
    for spelling in "arch-too-old", "ARCH_TOO_OLD", "error[arch-too-old]:":
        assert machine.cuweld("explain", spelling).stdout.startswith("error[arch-too-old]: ")
    assert "error[library-not-found]" in machine.cuweld("explain", "ld: cannot find -lfoo").stdout
    assert "did you mean arch-too-old" in machine.cuweld("explain", "arch-to-old", status=1).stderr
    assert "No such file" in machine.cuweld("explain", "my build.log", status=1).stderr


def test_the_reference_page_is_current(machine):
    assert machine.cuweld("explain", "--list").stdout == (ROOT / "docs/errors.md").read_text(), (
        "run `make docs`"
    )
