"""Features and presets: how they combine, how their libraries are found, and what builds make of them."""

import json
import os
import re
import shutil
import sys

import pytest
import samples
from conftest import ROOT
from machines import configure, explain, make_bare, make_toolkit, touch

EXTENSION = '[[tool.cuweld.extensions]]\nname = "demo"\nsources = ["demo.c"]\n'

RELATED = """
[tool.cuweld.features]
base = { default = "off" }
top = { default = "off", requires = ["middle"] }
middle = { default = "off", requires = "base" }
red = { default = "on", excludes = ["blue"] }
blue = { default = "off" }
green = { default = "auto", excludes = ["red"] }
extra = { default = "auto", requires = ["base"] }
kernels = { sources = ["k.cu"] }

[tool.cuweld.presets]
cold = { with = ["blue"] }
full = { config = ["cold", "debug"], with = "top", without = ["extra"] }
"""


def project(box, text):
    box.write("pyproject.toml", EXTENSION + text)


def enabled(report):
    return {name for name, feature in report["features"].items() if feature["enabled"]}


def needed(box, path):
    return re.findall(r"NEEDED.*\[(.*?)\.so", box.run(shutil.which("readelf"), "-d", path).stdout)


@pytest.fixture(scope="module")
def shared_machine(module_box):
    return make_bare(module_box)


@pytest.fixture
def machine(shared_machine, tmp_path):
    """An empty folder on a machine with no toolkit."""
    shared_machine.path = tmp_path
    return shared_machine


@pytest.mark.parametrize(
    ("options", "on"),
    [
        ("", "red"),
        ("--with top", "top middle base extra red"),
        ("--with Blue", "blue green"),
        ("--without red", "green"),
        ("--with green", "green"),
        ("--config full", "top middle base blue green"),
        ("--config full --with red,extra", "top middle base extra red"),
        ("--config full --without middle", "blue green"),
    ],
)
@pytest.mark.sanitized
def test_what_follows_from_a_wish(machine, options, on):
    project(machine, RELATED)
    assert enabled(configure(machine, *options.split())) == set(on.split())


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ("--with top --without base", 1, "top requires base, which is off"),
        ("--with red --with blue", 1, "blue and red exclude each other"),
        ("--with kernels --without cuda", 1, "kernels requires cuda"),
        ("--with kernels", 1, "no CUDA toolkit was found"),
        ("--with red --without red", 2, "in both --with and --without"),
        ("--with bleu", 2, "did you mean blue?"),
        ("--config fastest", 2, "the presets are cold, full, opt, debug, portable, monolithic, mkl"),
    ],
)
def test_wishes_that_cannot_be_met(machine, options, status, text):
    project(machine, RELATED)
    assert text in machine.cuweld("configure", "--yes", *options.split(), status=status).stderr
    assert not (machine.path / "cuweld.conf").exists()


def test_a_later_wish_overrules_a_saved_one_and_a_preset_can_be_taken_back(machine):
    project(machine, RELATED)
    configure(machine, "--with", "top,red")
    report = configure(machine, "--with", "blue")
    assert enabled(report) == {"top", "middle", "base", "extra", "blue", "green"}
    assert report["warnings"][-1].startswith("red is off despite feature.red in cuweld.conf")
    assert "top" not in enabled(configure(machine, env={"CUWELD_WITHOUT": "top"}))
    (machine.path / "cuweld.conf").unlink()
    assert configure(machine, "--config", "cold")["presets"] == configure(machine)["presets"] == ["cold"]
    assert enabled(configure(machine, "--config", "none")) == {"red"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[tool.cuweld.features.a]\nrequire = ["b"]', "requires"),
        ('[tool.cuweld.features.a]\ndefault = "often"', "features.a.default"),
        ('[tool.cuweld.features.a]\nexcludes = ["jemaloc"]', "did you mean jemalloc?"),
        ('[tool.cuweld.features.a]\nextensions = ["other"]', "the extensions are demo"),
        ('[tool.cuweld.features.a]\nlibraries = [{ package = "x" }]', "needs a name"),
        ('[tool.cuweld.features."a b"]', "letters, digits"),
        ("[tool.cuweld.features.a-b]\n[tool.cuweld.features.A_B]", "an earlier one"),
        ('[tool.cuweld]\nfeatures = ["mpi"]', "[tool.cuweld.features.NAME]"),
        ('[tool.cuweld.presets.a]\nconfig = ["b"]', "is not a preset"),
    ],
)
def test_a_mistake_in_the_declarations_is_named(machine, text, message):
    project(machine, text)
    for command in "configure", "build":
        shown = machine.cuweld(command, status=1).stderr
        assert "error[project-invalid]" in shown
        assert message in shown


@pytest.mark.parametrize(
    ("feature", "package"),
    [
        ("mpi", "libopenmpi-dev"),
        ("mkl", "pip install mkl-devel"),
        ("cudnn", "--library cudnn"),
        ("tensorrt", "libnvinfer-dev"),
    ],
)
def test_a_missing_library_names_its_package(bare, feature, package):
    make_toolkit(bare.system / "opt/cuda")
    touch(bare.system / "etc/debian_version")
    error = configure(bare, "--with", feature, status=1)["error"]
    assert (error["code"], package in error["hint"]) == ("library-not-found", True)


def make_answer_library(box, prefix, value):
    """libanswer, shared and static, with its header and its file for pkg-config."""
    touch(prefix / "include/answer.h", "int answer(void);\n")
    source = touch(prefix / "lib/answer.c", f"int answer(void) {{ return {value}; }}\n")
    box.run("gcc", "-fPIC", "-c", source, cwd=source.parent)
    box.run("gcc", "-shared", "answer.o", "-o", "libanswer.so", cwd=source.parent)
    box.run(shutil.which("ar"), "rcs", "libanswer.a", "answer.o", cwd=source.parent)
    folder = str(prefix).replace(" ", "\\ ")
    flags = f"Cflags: -I{folder}/include\nLibs: -L{folder}/lib -lanswer\n"
    touch(prefix / "lib/pkgconfig/answer.pc", f"Name: answer\nDescription:\nVersion: 4.2\n{flags}")


OPTIONAL_ANSWER = """
#if CUWELD_WITH_DEEP_THOUGHT
#include <answer.h>
int offset(void);
#define VALUE (answer() + offset())
#else
#define VALUE -1
#endif
"""


@pytest.mark.parametrize(
    "library", ['"answer"', '{ header = "answer.h", library = "answer" }'], ids=["pkg-config", "name"]
)
def test_a_library_switched_on_off_and_static(bare, library):
    prefix = bare.root / "my libs"
    if "header" not in library:
        if not shutil.which("pkg-config"):
            pytest.skip("needs pkg-config")
        (bare.bin / "pkg-config").symlink_to(shutil.which("pkg-config"))
    project(
        bare,
        f"[tool.cuweld.features.deep-thought]\nlibraries = [{library}]\n"
        'sources = ["more/*.c"]\ndefines = { OFFSET = 100 }',
    )
    bare.write("demo.c", samples.module("VALUE", before=OPTIONAL_ANSWER))
    bare.write("more/offset.c", "int offset(void) { return OFFSET; }")

    def value(*options):
        bare.cuweld("build", *options)
        return samples.imported_value(bare)

    assert "the feature deep-thought is off: answer was not found" in bare.cuweld("build").stderr
    assert value() == "-1"
    make_answer_library(bare, prefix, 42)
    bare.env.update(PKG_CONFIG_PATH=prefix / "lib/pkgconfig", ANSWER_HOME=prefix)
    assert value() == "142"
    assert value("--without", "deep_thought") == "-1"
    configure(bare, "--config", "monolithic")
    assert value() == "142"
    make_answer_library(bare, prefix, 7)
    assert value() == "107"
    shutil.rmtree(prefix)
    assert samples.imported_value(bare) == "107"


def test_an_include_folder_from_pkg_config_may_be_two_words(bare):
    folder = touch(bare.root / "headers/answer.h", "").parent
    touch(bare.bin / "pkg-config", f'#!/bin/sh\n[ "$1" != --cflags ] || echo "-I {folder}"\n').chmod(0o755)
    project(bare, '[tool.cuweld.features.x]\nlibraries = ["answer"]')
    bare.write("demo.c", samples.module("1", before="#include <answer.h>\n"))
    bare.cuweld("build", "--with", "x", "--compile-commands", "-o", bare.root / "out")
    (unit,) = json.loads((bare.root / "out/compile_commands.json").read_text())
    # A flag that is only passed on would stay two words.
    assert f"-I{folder}" in unit["arguments"]


def test_a_feature_applies_to_its_extensions_and_not_to_other_builds(machine):
    project(
        machine,
        EXTENSION.replace("demo", "other")
        + '[tool.cuweld.features.x]\ndefault = false\nextensions = ["other"]',
    )
    before = "#ifndef CUWELD_WITH_X\n#define CUWELD_WITH_X 0\n#endif"
    for name in "demo", "other", "loose":
        machine.write(f"{name}.c", samples.module("CUWELD_WITH_X", name, before))
    (machine.path / "below").mkdir()
    configure(machine, "--with", "x", cwd=machine.path / "below")
    machine.cuweld("build", cwd=machine.path / "below")
    machine.cuweld("build", "loose.c")
    assert [samples.imported_value(machine, name) for name in ("demo", "other", "loose")] == ["0", "1", "0"]


def test_a_source_package_has_every_feature_and_a_wheel_follows_the_variables(warm_box):
    box = warm_box
    head = '[project]\nname = "demo"\nversion = "1"\n[tool.setuptools]\npackages = []\n'
    feature = '[tool.cuweld.features.deep-thought]\ndefault = "off"\n'
    feature += 'sources = ["more/offset.c"]\ninclude-dirs = ["more"]'
    box.write("pyproject.toml", head + EXTENSION + feature)
    box.write("demo.c", samples.module("VALUE", before=OPTIONAL_ANSWER))
    box.write("more/answer.h", "int answer(void);")
    box.write("more/offset.c", "int answer(void) { return 40; }\nint offset(void) { return 2; }")
    box.python("from cuweld.build_meta import build_sdist; build_sdist('..')")
    shutil.unpack_archive(box.root / "demo-1.tar.gz", box.root)
    box.path = box.root / "demo-1"
    box.python(
        "from cuweld.build_meta import build_wheel; build_wheel('..')", env={"CUWELD_WITH": "deep-thought"}
    )
    shutil.unpack_archive(next(box.root.glob("*.whl")), box.root / "installed", "zip")
    assert samples.imported_value(box, cwd=box.root / "installed") == "42"


def test_presets_change_the_commands(bare):
    make_toolkit(bare.system / "opt/cuda")
    bare.write("pyproject.toml", EXTENSION.replace("demo.c", "demo.cu") + 'arch = "8.0"\ncflags = "-O1"')
    bare.write("demo.cu", samples.module(before="#error only the commands matter"))

    def command(*options, env=None):
        bare.cuweld(
            "build", "--trace=trace.json", *options, status=1, env={"CUWELD_PLAIN": "1", **(env or {})}
        )
        (step,) = json.loads((bare.path / "trace.json").read_text())["traceEvents"]
        return " ".join(step["args"]["command"])

    assert re.findall(r",code=(\w+)", command()) == ["sm_80"]
    configure(bare, "--config", "opt")
    assert re.findall(r"-O\d|=native|NDEBUG", command()) == ["NDEBUG", "-O1", "-O3", "=native"]
    assert re.findall(r"-O\d|=native|-G\b", command("--config", "debug")) == ["-G", "-O1", "-O0"]
    configure(bare, "--arch", "8.6", "--cpu-flags", "-march=native")
    assert re.findall(r",code=(\w+)", command()) == ["sm_86"]
    portable = command(env={"CUWELD_CONFIG": "portable"})
    assert ("native" in portable, "sm_75" in portable, "sm_90" in portable) == (False, True, True)
    assert (
        "CUDA is off by --without, and demo.cu needs it"
        in bare.cuweld("configure", "--without", "cuda", status=1).stderr
    )


def needs_headers(*headers):
    present = all(os.path.exists(f"/usr/{header}") for header in headers)
    return pytest.mark.skipif(not present, reason=f"needs {', '.join(headers)}")


JEMALLOC, OPEN_MPI = (
    "include/jemalloc/jemalloc.h",
    f"lib/{os.uname().machine}-linux-gnu/openmpi/include/mpi.h",
)


@needs_headers(JEMALLOC, OPEN_MPI)
def test_the_example_with_real_libraries(warm_box):
    box = warm_box
    shutil.copytree(ROOT / "examples/features", box.path, dirs_exist_ok=True)
    if not configure(box)["cudnn"]:
        pytest.skip("needs cuDNN")
    program = "import optional; print(optional.report())"

    def run(*options, **env):
        configure(box, "--without", "compression", *options)
        module = box.cuweld("build").stdout.strip()
        env.update(OMPI_MCA_btl="self", OMPI_MCA_pml="ob1", OMPI_MCA_ess_singleton_isolated=1)
        lines = box.python(program, env=env).stdout.splitlines()[1:]
        return dict(line.split(": ") for line in lines), needed(box, module)

    for presets in "none", "monolithic":
        report, libraries = run(
            "--with", "jemalloc,mpi,cudnn", "--config", presets, LD_PRELOAD="libjemalloc.so"
        )
        assert (report["jemalloc"], report["mpi"]) == ("100 bytes take 112", "1 processes")
        assert int(report["cudnn"].split()[1]) >= 8000
        assert {"libjemalloc", "libmpi", "libcudnn"} <= set(libraries)
        assert ("libstdc++" in libraries) == (presets == "none")
    if failure := box.python(program, status=None).stderr:
        assert "LD_PRELOAD=libjemalloc.so" in explain(box, failure)["hint"]
    report, libraries = run("--without", "jemalloc,mpi,cudnn,cuda")
    assert report == {}
    assert not {"libjemalloc", "libmpi", "libcudnn"} & set(libraries)


@needs_headers(JEMALLOC)
def test_a_monolithic_program_holds_jemalloc(warm_box):
    warm_box.write(
        "main.cpp", "#include <jemalloc/jemalloc.h>\nint main() { return sallocx(new char[100], 0); }"
    )
    program = warm_box.build("main.cpp", "--kind", "exe", "--with", "jemalloc", "--config", "monolithic")[
        "module"
    ]
    warm_box.run(program, status=112)
    assert not {"libjemalloc", "libstdc++", "libgcc_s"} & set(needed(warm_box, program))


@pytest.mark.slow
@needs_headers("include/librdkafka/rdkafka.h", "include/CL/cl.h", "include/infiniband/verbs.h")
@pytest.mark.parametrize("preset", ["none", "monolithic"])
def test_the_other_ready_entries(box, preset):
    source = """
        #include <CL/cl.h>
        #include <infiniband/verbs.h>
        #include <librdkafka/rdkafka.h>
        int main() {
            return !rd_kafka_version() || !ibv_port_state_str(IBV_PORT_ACTIVE) || !clRetainEvent(0);
        }
    """
    box.write("main.cpp", source)
    box.run(
        box.build("main.cpp", "--kind", "exe", "--with", "kafka,opencl,ibverbs", "--config", preset)["module"]
    )


@pytest.mark.slow
def test_the_mkl_preset_after_its_hint(bare):
    bare.run(sys.executable, "-m", "venv", bare.venv)
    hint = configure(bare, "--config", "mkl", status=1)["error"]["hint"]
    bare.run("sh", "-c", hint.split("`")[1])
    configure(bare, "--config", "mkl")
    bare.write(
        "main.c", "#include <mkl.h>\nint main(void) { double x[] = {3, 4}; return cblas_dnrm2(2, x, 1); }"
    )
    bare.run(bare.build("main.c", "--kind", "exe")["module"], status=5)
