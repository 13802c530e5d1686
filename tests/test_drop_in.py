"""setup.py, install() and `cuweld run`."""

import json
import sys
import sysconfig
import textwrap

import pytest
from conftest import STAGE
from samples import KERNEL, module

STOCK_IMPORT = "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension"
OUR_IMPORT = "from cuweld.torch import BuildExtension, CppExtension, CUDAExtension"


def write_setup(box, body, first_line=OUR_IMPORT):
    box.write("pkg/__init__.py", "")
    ending = "setup(name='pkg', packages=['pkg'], ext_modules=extensions, cmdclass={'build_ext': command})"
    box.write(
        "setup.py", "\n".join(["from setuptools import setup", first_line, textwrap.dedent(body), ending])
    )


def build_in_place(box, **options):
    return box.run(sys.executable, "setup.py", "build_ext", "--inplace", **options)


def value_of(box, name, **options):
    return box.python(f"import torch, {name} as m; print(m.value())", **options).stdout.strip()


def test_extensions_share_one_graph_and_follow_their_headers(warm_box):
    warm_box.write("inc/value.h", "#define VALUE 1")
    warm_box.write("a.cu", module("VALUE + FOR_NVCC + MACRO", "a", "#include <value.h>\n" + KERNEL))
    warm_box.write("b.cpp", module("Py_LIMITED_API != 0", "b"))
    write_setup(
        warm_box,
        """
        from pathlib import Path
        extensions = [
            CUDAExtension("pkg.a", ["a.cu"], include_dirs=[Path("inc")], define_macros=[("MACRO", 100)],
                          extra_compile_args={"nvcc": ["-DFOR_NVCC=10", "--threads", "4"]}),
            CppExtension("pkg.b", ["b.cpp"], py_limited_api=True),
        ]
        command = BuildExtension.with_options(use_ninja=False, no_python_abi_suffix=True)
        """,
    )
    assert build_in_place(warm_box).stderr.count("cuweld: built") == 1
    assert (warm_box.path / "pkg/a.so").exists()
    assert "libtorch_python" not in warm_box.run("readelf", "-d", "pkg/b.so").stdout
    warm_box.write("inc/value.h", "#define VALUE 2")
    build_in_place(warm_box)
    code = "import torch, pkg.a, pkg.b; print(pkg.a.value(), pkg.b.value())"
    assert warm_box.python(code).stdout == "112 1\n"


def test_a_subclass_may_change_flags_and_use_each_library_at_once(warm_box):
    warm_box.write("a.cpp", module("FIRST + SECOND", "a"))
    write_setup(
        warm_box,
        """
        import os
        class command(BuildExtension):
            def build_extensions(self):
                self.compiler.define_macro("FIRST", "1")
                super().build_extensions()

            def build_extension(self, extension):
                extension.extra_compile_args.append("-DSECOND=2")
                super().build_extension(extension)
                assert os.path.exists(self.get_ext_fullpath(extension.name))

        extensions = [CppExtension("pkg.a", ["a.cpp"])]
        """,
    )
    build_in_place(warm_box)
    assert value_of(warm_box, "pkg.a") == "3"


def test_dlink_and_an_extension_that_links_another(warm_box):
    warm_box.write("twice.cu", "__device__ int twice(int x) { return 2 * x; }")
    warm_box.write("base.cpp", "int base() { return 8; }")
    caller = "int base();\n__device__ int twice(int);\n__global__ void use(int *x) { *x = twice(*x); }"
    warm_box.write("a.cu", module("base()", "a", caller))
    write_setup(
        warm_box,
        """
        extensions = [
            CppExtension("pkg.libbase", ["base.cpp"]),
            CUDAExtension("pkg.a", ["a.cu", "twice.cu"], dlink=True, libraries=["base"],
                          library_dirs=["out/pkg"], runtime_library_dirs=["$ORIGIN"],
                          extra_compile_args={"nvcc": ["-rdc=true", "-O2"]}),
        ]
        command = BuildExtension.with_options(no_python_abi_suffix=True)
        """,
    )
    warm_box.run(sys.executable, "setup.py", "build", "--build-lib", "out")
    assert value_of(warm_box, "pkg.a", cwd=warm_box.path / "out") == "8"


def test_a_device_link_for_a_static_library_alone(warm_box):
    warm_box.write("lib.cu", KERNEL + "int in_library() { return 3; }")
    warm_box.write("a.cu", module("in_library()", "a", "int in_library();"))
    warm_box.write("b.cpp", module("in_library()", "b", "int in_library();"))
    write_setup(
        warm_box,
        """
        import os, subprocess, cuweld.torch
        nvcc = [cuweld.torch.CUDA_HOME + "/bin/nvcc", "-arch=sm_80", "-rdc=true", "-Xcompiler", "-fPIC"]
        subprocess.run([*nvcc, "-lib", "lib.cu", "-o", "libparts.a"], check=True)
        extensions = [
            CUDAExtension(f"pkg.{source[0]}", [source], libraries=["parts"], library_dirs=[os.getcwd()],
                          extra_compile_args={"nvcc_dlink": ["-dlink", "-L" + os.getcwd(), "-lparts"]})
            for source in ("a.cu", "b.cpp")
        ]
        command = BuildExtension
        """,
    )
    build_in_place(warm_box, env={"TORCH_CUDA_ARCH_LIST": "8.0"})
    assert (
        warm_box.python("import torch, pkg.a, pkg.b; print(pkg.a.value(), pkg.b.value())").stdout == "3 3\n"
    )


@pytest.mark.parametrize(("use_ninja", "values"), [(False, "2 12 0"), (True, "1 11 3")])
def test_variables_count_where_they_do_under_torch(warm_box, use_ninja, values):
    is_current = "static_assert(__cplusplus >= 201703 && __cplusplus <= 202002);"
    warm_box.write("a.cpp", module("V", "a", is_current))
    warm_box.write("b.cpp", module("V + in_c()", "b", 'extern "C" int in_c();'))
    warm_box.write("part.c", '#ifdef __cplusplus\nextern "C"\n#endif\nint in_c(void) { return 10 * V; }')
    warm_box.write("c.cu", module("V", "c", "#ifndef V\n#define V 0\n#endif"))
    write_setup(
        warm_box,
        f"""
        extensions = [CppExtension("pkg.a", ["a.cpp"]), CppExtension("pkg.b", ["b.cpp", "part.c"])]
        extensions.append(CUDAExtension("pkg.c", ["c.cu"]))
        command = BuildExtension.with_options(use_ninja={use_ninja})
        """,
    )
    env = {
        "CFLAGS": "-DV=1",
        "CXXFLAGS": "-DV=2 -std=c++2b",
        "PYTORCH_NVCC": "nvcc -DV=3",
        "MAX_JOBS": "auto",
    }
    build_in_place(warm_box, env=env)
    code = "import torch, pkg.a, pkg.b, pkg.c; print(pkg.a.value(), pkg.b.value(), pkg.c.value())"
    assert warm_box.python(code).stdout == values + "\n"


def test_an_optional_extension_may_fail_and_lists_stay_the_script_s(warm_box):
    warm_box.write("late/value.h", "#define VALUE 4")
    warm_box.write("a.cpp", module("VALUE", "a", "#include <value.h>"))
    warm_box.write("b.cpp", module("no_such_name", "b"))
    write_setup(
        warm_box,
        """
        folders = []
        extensions = [CppExtension("pkg.a", ["a.cpp"], include_dirs=folders)]
        extensions.append(CppExtension("pkg.b", ["b.cpp"], optional=True))
        folders.append("late")
        command = BuildExtension.with_options(use_ninja=False)
        """,
    )
    assert "no_such_name" in build_in_place(warm_box).stderr
    assert value_of(warm_box, "pkg.a") == "4" and not list(warm_box.path.glob("pkg/b.*"))


def test_a_failed_setup_keeps_the_compilers_message(warm_box):
    warm_box.write("a.cpp", module("no_such_name", "a"))
    write_setup(warm_box, "extensions, command = [CppExtension('pkg.a', ['a.cpp'])], BuildExtension")
    shown = build_in_place(warm_box, status=1).stderr
    assert "Error compiling objects for extension" in shown and "no_such_name" in shown


def test_install_reaches_names_imported_before_it(warm_box):
    warm_box.write("a.cpp", module())
    warm_box.python("""
        import pytest, cuweld.torch
        from torch.utils.cpp_extension import load
        from torch.utils import cpp_extension
        for _ in range(2):
            cuweld.torch.install()
        first = load("demo", ["a.cpp"])
        assert "shared-cache" in first.__file__ and cpp_extension.load("demo", "a.cpp") is first
        with pytest.raises(TypeError, match=r"_jit_compile\\(\\) missing"):
            cpp_extension._jit_compile("demo", ["a.cpp"])
    """)


def test_run_pip_install_builds_an_unchanged_project(warm_box):
    warm_box.write("a.cu", module("5", "a", KERNEL))
    write_setup(
        warm_box, "extensions, command = [CUDAExtension('pkg.a', ['a.cu'])], BuildExtension", STOCK_IMPORT
    )
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index"]
    # As in an environment that cuweld is not installed in.
    env = {"PYTHONPATH": None, "CUWELD_REPORT_DIR": warm_box.root / "reports"}
    done = warm_box.cuweld("run", "--", *pip, "--target", warm_box.root / "site", ".", env=env)
    assert "isolation hides" not in done.stderr
    assert json.loads((warm_box.root / "reports/pkg.a.json").read_text())["fallbacks"] == []
    assert value_of(warm_box, "pkg.a", cwd=warm_box.root / "site") == "5"


NOTHING_COMPILED = "note: the command compiled nothing through cuweld\n"


def test_run_leaves_other_programs_alone(box):
    box.write("site/sitecustomize.py", "MINE = 'still runs'")
    code = "import sys, sitecustomize\n"
    code += "print(sitecustomize.MINE, {'torch', 'cuweld'} & set(sys.modules)); sys.exit(3)"
    nested = [STAGE / "cuweld/bin/cuweld", "run", sys.executable, "-c", code]
    done = box.cuweld("run", *nested, env={"PYTHONPATH": box.path / "site"}, status=3)
    assert (done.stdout, done.stderr) == ("still runs set()\n", "")
    assert box.cuweld("run", sys.executable, "-c", "pass").stderr == NOTHING_COMPILED


def test_run_reaches_a_child_that_is_given_sys_path(box):
    child = "import sys; print([type(finder).__name__ for finder in sys.meta_path].count('_Watcher'))"
    code = "import os, subprocess, sys; os.environ['PYTHONPATH'] = os.pathsep.join(sys.path)\n"
    code += f"subprocess.run([sys.executable, '-c', {child!r}])"
    assert box.cuweld("run", sys.executable, "-c", code).stdout == "1\n"


def test_run_also_serves_a_script_that_uses_cuweld_itself(box):
    code = "from cuweld.torch import CUDAExtension\n"
    code += "from torch.utils import cpp_extension; print(cpp_extension.CUDAExtension is CUDAExtension)"
    assert box.cuweld("run", sys.executable, "-c", code).stdout == "True\n"


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("pip install .", "--no-build-isolation"),
        ("python3 -m pip -v wheel .", "--no-build-isolation"),
        ("uv pip install -e .", None),
        ("python -m build", "--no-isolation"),
        ("python -m build -n", None),
        ("pip list", None),
        ("python setup.py install", None),
    ],
)
def test_run_warns_about_build_isolation(box, command, hint):
    shown = box.cuweld("run", "--", "sh", "-c", f"true {command}").stderr
    assert f"hint: add {hint}," in shown if hint else shown == NOTHING_COMPILED


def test_run_reports_a_missing_command(box):
    assert "cannot run no-such-program" in box.cuweld("run", "no-such-program", status=127).stderr
    assert "needs a command" in box.cuweld("run", status=2).stderr


@pytest.mark.skipif("-g" not in sysconfig.get_config_var("CFLAGS").split(), reason="this Python passes no -g")
@pytest.mark.parametrize("asker", ["python", "project", "user"])
def test_only_pythons_own_debug_flag_shrinks_to_line_tables(warm_box, asker):
    warm_box.write(
        "a.cpp", module("twice(2)", "a", "int twice(int my_parameter) { return 2 * my_parameter; }")
    )
    flags = ["-g"] if asker == "project" else []
    extension = f"CppExtension('pkg.a', ['a.cpp'], extra_compile_args={flags})"
    write_setup(warm_box, f"extensions = [{extension}]\ncommand = BuildExtension")
    build_in_place(warm_box, env={"CFLAGS": "-g -O1", "CXXFLAGS": "-g -O1"} if asker == "user" else None)
    (library,) = warm_box.path.glob("pkg/a*.so")
    assert value_of(warm_box, "pkg.a") == "4"
    assert b".debug_line" in library.read_bytes()
    assert (b"my_parameter" in library.read_bytes()) == (asker != "python")
