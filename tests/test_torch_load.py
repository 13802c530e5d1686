"""cuweld.torch.load and load_inline. Torch's headers are slow to compile, so most sources here avoid them."""

import os
import re

import pytest
from samples import KERNEL, module, text_module, torch_op

START = "import os, pytest, sys, torch, cuweld, cuweld.torch as ours\n"


def run(box, code, **options):
    return box.python(START + re.sub(r"(?m)^        ", "", code), **options)


def test_has_torchs_names_and_signatures(box):
    run(
        box,
        """
        import inspect
        from torch.utils import cpp_extension as stock
        for name in [*stock.__all__, "COMMON_NVCC_FLAGS", "CUDA_HOME", "_get_build_directory"]:
            getattr(ours, name)
        for name in "load", "load_inline":
            theirs, mine = (inspect.signature(getattr(m, name)).parameters for m in (stock, ours))
            assert [(p.name, p.default) for p in theirs.values()] == [
                (p.name, p.default) for p in mine.values() if p.name in theirs
            ]
        exec("from cuweld.torch import *")
        assert not hasattr(ours, "no_such_name")
        assert ours._default_build_directory("x") == stock._get_build_directory("x", False)
        """,
        env={"TORCH_EXTENSIONS_DIR": None, "XDG_CACHE_HOME": box.path},
    )


def test_flags_folders_and_results_are_as_in_torch(warm_box):
    checks = """
#include "extra.h"
#if defined(__OPTIMIZE__) || !defined(TORCH_API_INCLUDE_EXTENSION_H) || defined(__CUDA_NO_HALF_OPERATORS__)
#error the flags are not those that torch's builder passes, as its caller edited them
#endif
#define QUOTE(x) #x
#define TEXT_OF(x) QUOTE(x)
"""
    warm_box.write("a dir/extra.h", '#define EXTRA "!"')
    warm_box.write("a.cu", text_module("TEXT_OF(TORCH_EXTENSION_NAME) WORDS EXTRA", before=checks + KERNEL))
    done = run(
        warm_box,
        r"""
        import inspect
        from torch.utils import cpp_extension as stock
        stock.COMMON_NVCC_FLAGS.remove("-D__CUDA_NO_HALF_OPERATORS__")
        flags = ["-Xptxas -O3", "", "'-DWORDS=\" a b\"'"]
        # By position, wherever this release of torch has its arguments.
        names = list(inspect.signature(stock.load).parameters)
        given = dict(name="demo", sources="a.cu", extra_cuda_cflags=flags, extra_include_paths=["a dir"])
        m = ours.load(*[given.get(name) for name in names[: names.index("build_directory")]])
        assert m.value() == "demo a b!" and __import__("demo") is m and len(flags) == 3
        assert os.path.exists(os.path.join(stock._get_build_directory("demo", False), "demo.so"))

        print("warm", file=sys.stderr)
        assert ours.load(**given, build_directory="new/folder") is m
        assert stock._import_module_from_library("demo", "new/folder", True).value() == "demo a b!"
        """,
    )
    assert done.stderr.endswith("warm\n")


def test_failures_are_runtime_errors_in_torchs_words(warm_box):
    warm_box.write("typo.cpp", module("no_such_name"))
    warm_box.write("fine.cpp", module())
    done = run(
        warm_box,
        """
        with pytest.raises(RuntimeError, match="^Error building extension 'demo'") as caught:
            ours.load("demo", ["typo.cpp"])
        assert "no_such_name" in str(caught.value)
        assert isinstance(caught.value, cuweld.Error) and caught.value.code == "compile-failed"
        with pytest.raises(RuntimeError) as caught:
            ours.load("demo", ["typo.cpp"], verbose=True)
        assert str(caught.value) == "Error building extension 'demo'"
        assert "no_such_name" in caught.value.output
        with pytest.raises(FileNotFoundError):
            ours.load("demo", ["absent.cpp"])
        with pytest.raises(ImportError, match="PyInit_other"):
            ours.load("other", ["fine.cpp"])
        with pytest.raises(ValueError, match="mutually exclusive"):
            ours.load("demo", ["typo.cpp"], is_standalone=True)
        with pytest.raises(ValueError, match="functions"):
            ours.load_inline("demo", "", functions=3)
        with pytest.raises(TypeError, match="no_such_keyword"):
            ours.load("demo", ["typo.cpp"], no_such_keyword=1)
        """,
    )
    assert done.stdout.count("typo.cpp:3:") == 1


def test_flags_mean_what_ninja_and_the_shell_make_of_them(warm_box):
    headers = ("home/inc/a.h", "from variable/b.h", "out/gen/c.h", "up/d.h", "spaced/e.h")
    for header in headers:
        warm_box.write(header, "")
    includes = "".join(f"#include <{header[-3:]}>\n" for header in headers)
    text = includes + 'extern "C" int helper();\nextern "C" int value() { return A + B + C + D + helper(); }'
    warm_box.write("$(name) `stays`.cpp", text)
    warm_box.write("k.cu", '#include "c.h"\n#include <of_cudnn.h>\nextern "C" int kernel() { return E; }')
    warm_box.write("cudnn/include/of_cudnn.h", "")
    warm_box.write("helper.c", "int helper(void) { return 10000; }")
    warm_box.run("gcc", "-shared", "helper.c", "-o", "out/libhelper.so")
    run(
        warm_box,
        r"""
        import ctypes
        os.environ.update(HOME=os.path.abspath("home"), FOLDER=os.path.abspath("from variable"))
        os.environ.update(MAX_JOBS="auto", CXX="g++ -DD=1000", PYTORCH_NVCC="nvcc -DE=5", CUDNN_HOME="cudnn")
        flags = ["-I ~/inc", '"-I$$FOLDER"', "-Igen", "-I../up\n", "`echo -DA=1`", "$$(echo '-DB=(10)')"]
        flags += ["-DC='50", "+", "50'", "$nothing"]
        def load(flags, *more):
            return ours.load("lib", ["$(name) `stays`.cpp", *more], flags, ["-Igen"], build_directory="out",
                             extra_ldflags=["libhelper.so", "-Wl,-rpath,'$$ORIGIN'"],
                             extra_include_paths=["  spaced\n"], is_python_module=False)
        library = ctypes.CDLL(load(flags, "k.cu"))
        assert (library.value(), library.kernel()) == (11111, 5)

        with pytest.raises(RuntimeError):
            load([*flags, "; touch", os.path.abspath("ran")])
        assert not os.path.exists("ran")
        with pytest.raises(RuntimeError, match=r"write \$\$"):
            load(["$(echo)"])
        """,
    )


def test_a_cu_file_that_a_cpp_file_includes_is_cxx_there(warm_box):
    both = "#ifdef __CUDACC__\nint on_gpu() { return 1; }\n#else\nint on_cpu() { return 20; }\n#endif"
    warm_box.write("both.cu", both)
    warm_box.write("a.cpp", module("on_cpu() + on_gpu()", before='#include "both.cu"\nint on_gpu();'))
    run(warm_box, """assert ours.load("demo", ["a.cpp", "both.cu"]).value() == 21""")


def test_extensions_share_inline_statics_but_an_edit_gets_new_ones(warm_box):
    statics = "inline int &shared() { static int count; return count; }\n"
    statics += "#ifdef OWN\ninline int &own() { static int start = OWN; return start; }\n#endif\n"
    warm_box.write("a.cpp", module("own() + ++shared()", before=statics))
    warm_box.write("b.cpp", statics + 'extern "C" int value() { return VALUE + ++shared(); }')
    run(
        warm_box,
        """
        import ctypes
        def library(value):
            return ctypes.CDLL(ours.load("other", "b.cpp", [f"-DVALUE={value}"], is_python_module=False))
        assert ours.load("demo", "a.cpp", ["-DOWN=100"]).value() == 101
        assert library(0).value() == 2
        assert ours.load("demo", "a.cpp", ["-DOWN=200"]).value() == 203
        assert [library(value).value() for value in (10, 10, 0)] == [14, 15, 6]
        """,
    )


def test_standalone_program_and_inline_text_beside_the_callers_header(warm_box):
    warm_box.write("main.cpp", "int main() { return 9; }")
    warm_box.write("mine/beside.h", "#define BESIDE 5")
    text = module("BESIDE", before='#include "beside.h"')
    run(
        warm_box,
        f"""
        import subprocess
        program = ours.load("nine", "main.cpp", is_python_module=False, is_standalone=True)
        assert subprocess.run([program], env={{}}).returncode == 9
        texts = [{text!r}]
        assert ours.load_inline("demo", texts, build_directory="mine", no_implicit_headers=True).value() == 5
        assert len(texts) == 1
        """,
    )


def test_inline_docstrings_stay_text(warm_box):
    docstring = 'says "hi"\\n\nand ??/ é'
    text = "#include <pybind11/pybind11.h>\nint one() { return 1; }"
    run(
        warm_box,
        f"""
        m = ours.load_inline("doc", {text!r}, functions={{"one": {docstring!r}}},
                             no_implicit_headers=True, with_pytorch_error_handling=False)
        assert m.one() == 1 and {docstring!r} in m.one.__doc__
        """,
    )


def test_an_op_registered_twice_asks_for_a_restart(warm_box):
    warm_box.write("one.cpp", torch_op(1))
    warm_box.write("two.cpp", torch_op(2))
    run(
        warm_box,
        """
        path = ours.load("ops", "one.cpp", is_python_module=False)
        torch.ops.load_library(path)
        for name in "ops", "under_another_name":
            with pytest.raises(RuntimeError, match="restart Python") as caught:
                ours.load(name, "two.cpp", is_python_module=False)
            assert caught.value.code == "restart-needed"
        ours.load("ops", "one.cpp", is_python_module=False)
        assert torch.ops.sample.value() == 1
        """,
    )
    run(
        warm_box,
        """
        library = torch.library.Library("sample", "DEF")
        library.define("from_python() -> int")
        with pytest.raises(cuweld.Error, match="restart Python"):
            ours.load("ops", "two.cpp", is_python_module=False)
        library._destroy()
        del library
        ours.load("ops", "two.cpp", is_python_module=False)
        assert torch.ops.sample.value() == 2
        """,
    )


def test_kernels_and_ops_follow_the_sources_back_and_forth(warm_box):
    # One source for both, since torch's header takes long to compile.
    warm_box.write(
        "ops.cpp",
        """
        #include <torch/library.h>
        extern "C" int64_t number();
        #define DEFINE(name, m) TORCH_LIBRARY(name, m)
        #ifdef NAMED
        DEFINE(TORCH_EXTENSION_NAME, m) { m.def("value", &number); }
        #else
        TORCH_LIBRARY_IMPL(sample, CompositeExplicitAutograd, m) { m.impl("value", &number); }
        #endif
        """,
    )
    for number in 1, 2:
        warm_box.write(f"{number}.cpp", f'extern "C" long number() {{ return {number}; }}')
    run(
        warm_box,
        """
        torch.library.define("sample::value", "() -> int")
        for number in 1, 2, 1, 1, 2:
            ours.load("kernels", ["ops.cpp", f"{number}.cpp"], is_python_module=False)
            assert torch.ops.sample.value() == number
        for number, name in (1, "ops"), (2, "ops_v1"), (2, "ops_v1"):
            path = ours.load("ops", ["ops.cpp", f"{number}.cpp"], ["-DNAMED"], is_python_module=False)
            torch.ops.load_library(path)
            assert os.path.basename(path) == name + ".so" and getattr(torch.ops, name).value() == number
        """,
    )


def test_a_library_is_loaded_once_with_the_cache_on_another_filesystem(warm_box):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == os.stat(warm_box.path).st_dev:
        pytest.skip("needs a second filesystem")
    if os.statvfs("/dev/shm").f_flag & os.ST_NOEXEC:
        pytest.skip("needs a second filesystem that may hold programs")
    warm_box.write("a.cpp", '#include <stdio.h>\nstatic int shown = dprintf(1, "%d ", VALUE);')
    code = """
        import ctypes, tempfile
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            for value, below in (1, "a"), (1, "a"), (1, "b"), (2, "a"), (1, "a"):
                options = dict(build_directory=os.path.join(folder, below), is_python_module=False)
                ctypes.CDLL(ours.load("lib", "a.cpp", [f"-DVALUE={value}"], **options))
        """
    assert run(warm_box, code).stdout == "1 2 1 "


def test_aged_flags_are_adjusted_with_a_note(warm_box):
    warm_box.write("a.cu", module("__cplusplus >= 201703", before=KERNEL))
    warm_box.write("b.cpp", "static_assert(__cplusplus >= 201703);")
    old = "-gencode arch=compute_35,code=sm_35"
    shown = run(
        warm_box,
        f"""
        flags = ["--std c++11", "{old}", "-gencode=arch=compute_80,code=sm_80"]
        assert ours.load("demo", ["a.cu", "b.cpp"], ["-std=c++14"], flags).value() == 1
        os.environ["CUWELD_REPAIR"] = "0"
        with pytest.raises(RuntimeError, match="compute_35"):
            ours.load("demo", "a.cu", None, ["{old}"])
        """,
    ).stderr
    assert re.search(r"note: -std=c\+\+14 is too old for torch", shown)
    assert re.search("note: CUDA .* no longer compiles for sm_35", shown)


def test_outside_cuweld_torch_an_aged_architecture_is_an_error(warm_box):
    warm_box.write("a.cu", module(before=KERNEL))
    flags = "--cuda-flags=-gencode arch=compute_35,code=sm_35 -gencode arch=compute_80,code=sm_80"
    assert "compute_35" in warm_box.cuweld("build", "a.cu", flags, status=1).stderr


def test_rocm_and_sycl_go_to_torchs_own_code(box):
    run(
        box,
        """
        from torch.utils import cpp_extension as stock
        # Stand-ins, since neither a ROCm build of torch nor a SYCL compiler is at hand.
        stock.load = lambda *arguments, **keywords: "torch's"
        assert ours.load("x", ["kernel.sycl"]) == "torch's"
        torch.version.hip = "6.2"
        assert ours.load("x", ["kernel.cu"]) == "torch's"
        """,
    )


@pytest.mark.slow
def test_plain_load_finds_torch_by_its_headers(warm_box):
    warm_box.write(
        "my-op.cpp",
        """
        #include <torch/extension.h>
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("f", [] { return torch::ones(2); }); }
    """,
    )
    warm_box.python("""
        import cuweld
        m = cuweld.load("my-op.cpp")
        assert (m.__name__, m.f().tolist()) == ("my_op", [1, 1])
    """)
