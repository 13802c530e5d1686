"""Projects that change torch's builder or setuptools' compiler, whose own code then makes the commands."""

import json
import os
import shutil
import sys

import pytest
from samples import KERNEL, module
from test_drop_in import OUR_IMPORT, STOCK_IMPORT, build_in_place, value_of, write_setup

BUILDER = "from torch.utils import cpp_extension as builder\n"


def without_ninja(box):
    """A PATH on which ninja fails."""
    box.write("no-ninja/ninja", "#!/bin/sh\necho ninja was run; exit 1\n").chmod(0o755)
    return {"PATH": os.pathsep.join([str(box.path / "no-ninja"), box.env["PATH"]])}


def test_a_project_s_own_ninja_file_is_cached_and_tuned(warm_box):
    warm_box.write("old.cu", "int old() { return PER_FILE; }\n" + KERNEL)
    warm_box.write("new.cu", module("old() + PER_FILE", "a", "int old();\n__global__ void other() {}"))
    write_setup(
        warm_box,
        r"""
        def write(path, sources, objects, cuda_cflags, cuda_post_cflags, **_):
            lines = [
                "# One architecture for each file.",
                f"flags = {' '.join(cuda_cflags)} $\n    {' '.join(cuda_post_cflags)}",
                "rule cuda",
                f"  command = {builder.CUDA_HOME}/bin/nvcc -MD -MF $out.d ${{flags}} $own -c $in -o $out",
                "  depfile = $out.d",
            ]
            for source, target in zip(sources, objects):
                arch = 80 if source == "old.cu" else 90
                lines.append(f"build {target}: cuda {__import__('os').path.abspath(source)}")
                lines.append(f"  own = -arch=sm_{arch} -DPER_FILE={arch}")
            open(path, "w").write("\n".join(lines) + "\n")

        builder._write_ninja_file = write
        extensions = [CUDAExtension("pkg.a", ["old.cu", "new.cu"], extra_compile_args=["-DHAS_arch"])]
        command = BuildExtension
        """,
        BUILDER + STOCK_IMPORT,
    )
    env = {**without_ninja(warm_box), "CUWELD_REPORT_DIR": "reports"}
    reports = []
    for _ in range(2):
        warm_box.cuweld("run", sys.executable, "setup.py", "build_ext", "--inplace", env=env)
        reports.append(json.loads((warm_box.path / "reports/pkg.a.json").read_text()))
    assert value_of(warm_box, "pkg.a") == "170"
    assert reports[0]["fallbacks"] == [] and len(reports[0]["units"]) == 2
    assert reports[0]["steps_run"] > 2 and reports[1]["steps_run"] == 0
    (library,) = warm_box.path.glob("pkg/*.so")
    for arch in "8.0", "9.0":
        assert f"sm_{arch.replace('.', '')}" in warm_box.cuweld("inspect", library, status=None).stdout


def test_a_subclass_that_wraps_the_compiler_s_methods(warm_box):
    warm_box.write("a.cpp", module("BEFORE + WITHIN", "a"))
    warm_box.write("b.cpp", module("BEFORE + FROM_PROGRAM", "b"))
    warm_box.write("own-g++", '#!/bin/sh\nexec g++ -DFROM_PROGRAM=5 "$@"\n').chmod(0o755)
    write_setup(
        warm_box,
        """
        import os
        class command(BuildExtension.with_options(use_ninja=False)):
            def build_extensions(self):
                inner = self.compiler._compile
                def compile_one(target, source, suffix, arguments, *rest):
                    inner(target, source, suffix, [*arguments, "-DBEFORE=10"], *rest)
                    assert os.path.exists(target)
                self.compiler._compile = compile_one
                super().build_extensions()

            def build_extension(self, extension):
                name = "call" if hasattr(self.compiler, "call") else "spawn"
                inner = getattr(self.compiler, name)
                setattr(self.compiler, name, lambda words, **more: inner([*words, "-DWITHIN=2"], **more))
                if extension.name == "pkg.b":
                    getattr(self.compiler, "compiler_so_cxx", self.compiler.compiler_so)[0] = "./own-g++"
                super().build_extension(extension)

        extensions = [CppExtension("pkg.a", ["a.cpp"]), CppExtension("pkg.b", ["b.cpp"])]
        """,
    )
    assert "cuweld: built pkg.a" in build_in_place(warm_box).stderr
    assert (
        warm_box.python("import torch, pkg.a, pkg.b; print(pkg.a.value(), pkg.b.value())").stdout == "12 15\n"
    )


def test_torch_s_own_methods_prepare_the_flags(warm_box):
    warm_box.write("a.cpp", module("FROM_METHOD + (Py_LIMITED_API == 0x030B0000)", "a"))
    write_setup(
        warm_box,
        """
        builder.min_supported_cpython = "0x030B0000"
        class command(BuildExtension):
            def _define_torch_extension_name(self, extension):
                self._add_compile_flag(extension, "-DFROM_METHOD=6")

        flags = {"nvcc": [], "cxx": ["-DPy_LIMITED_API=0x03080000"]}
        extensions = [CppExtension("pkg.a", ["a.cpp"], py_limited_api=True, extra_compile_args=flags)]
        """,
        BUILDER + OUR_IMPORT,
    )
    build_in_place(warm_box)
    assert value_of(warm_box, "pkg.a") == "7"


def test_a_function_that_is_replaced_on_cuweld_s_module_and_no_list_of_architectures(warm_box):
    warm_box.write("a.cu", module("ADDED", "a", KERNEL))
    write_setup(
        warm_box,
        """
        import cuweld.torch as builder
        inner = builder._write_ninja_file
        def write(cuda_cflags, **given):
            inner(cuda_cflags=["-DADDED=8", *cuda_cflags], **given)
        builder._write_ninja_file = write
        extensions, command = [CUDAExtension("pkg.a", ["a.cu"])], BuildExtension
        """,
    )
    build_in_place(warm_box, env={"TORCH_CUDA_ARCH_LIST": None, "CUDA_VISIBLE_DEVICES": ""})
    assert value_of(warm_box, "pkg.a") == "8"


def test_load_with_replaced_functions(warm_box):
    warm_box.write("a.cpp", 'extern "C" int value() { return VALUE; }')
    warm_box.write("k.cu", KERNEL + 'extern "C" int value() { return 4; }')
    code = """
        import ctypes, functools, os, pytest, sys, cuweld.torch as ours
        from torch.utils import cpp_extension as builder
        def value(source="a.cpp", flags=["-DVALUE=1"], **options):
            path = ours.load("lib", source, list(flags), is_python_module=False, **options)
            return ctypes.CDLL(path).value(), path

        if sys.argv[1] == "first":
            assert value()[0] == 1
        inner = builder._write_ninja_file
        @functools.wraps(inner)
        def write(**given):
            inner(**{**given, "cflags": [*given["cflags"], "-UVALUE", "-DVALUE=2"]})
        builder._write_ninja_file = write
        if sys.argv[1] != "first":
            sys.exit(print(os.stat(value()[1]).st_ctime_ns))
        assert value()[0] == 2 and value("k.cu")[0] == 4
        with pytest.raises(RuntimeError, match="(?s)^Error building extension 'lib.*no-such-library"):
            value(extra_ldflags=["-lno-such-library"])
        assert builder.load is not ours.load

        builder._write_ninja_file = inner
        ours.install()
        builder._jit_compile = lambda name, *rest, **more: name
        assert builder.load_inline("wrapped", "") == "wrapped"
    """
    warm_box.write("use.py", code)
    env = without_ninja(warm_box)
    warm_box.run(sys.executable, "use.py", "first", env=env)
    # Another process may be loading the library, so a link that is current is not repeated.
    times = {warm_box.run(sys.executable, "use.py", "again", env=env).stdout for _ in range(2)}
    assert len(times) == 1


@pytest.mark.parametrize("has_ninja", [True, False])
def test_a_wrapper_around_nvcc_is_run(warm_box, has_ninja):
    if has_ninja and not shutil.which("ninja", path=warm_box.env["PATH"]):
        pytest.skip("needs ninja")
    warm_box.write("k.cu", 'extern "C" int value() { return VALUE; }')
    wrapper = warm_box.write("wrap", '#!/bin/sh\nexec "$CUDA_ROOT/bin/nvcc" -DVALUE=9 "$@"\n')
    wrapper.chmod(0o755)
    warm_box.python(
        f"""
        import ctypes, os, shutil, cuweld.torch as ours
        os.environ["CUDA_ROOT"] = ours.CUDA_HOME
        if not {has_ninja}:
            shutil.which = lambda name, which=shutil.which: None if name == "ninja" else which(name)
        assert ctypes.CDLL(ours.load("lib", "k.cu", is_python_module=False, build_directory=".")).value() == 9
        assert os.path.exists(".ninja_log") == {has_ninja}
        """,
        env={"PYTORCH_NVCC": wrapper},
    )


def test_install_keeps_what_was_changed_before_it(box):
    box.python("""
        import pytest, cuweld.torch
        from torch.utils import cpp_extension as builder
        builder.CUDA_HOME = "/no/such/toolkit"
        with pytest.raises(RuntimeError, match="/no/such/toolkit"):
            cuweld.torch.load_inline("demo", "", "__global__ void k() {}")
        builder.load = own = lambda *arguments: "the project's"
        cuweld.torch.install()
        assert builder.load is own and builder.CUDA_HOME == "/no/such/toolkit"
        assert builder.load_inline is cuweld.torch.load_inline
    """)
