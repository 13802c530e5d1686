"""The cache is never stale, is safe between processes, and keeps to its size."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.sanitized


def program(value="VALUE", before='#include "value.h"'):
    return f"{before}\nint main() {{ return {value}; }}\n"


def result(box, *arguments, source="main.cpp", **options):
    """The program's exit status, and how many steps it took to build."""
    built = box.build(source, "--kind=exe", *arguments, **options)
    assert built["fallbacks"] == []
    return subprocess.run(built["module"]).returncode, built["steps_run"]


def value(box, *arguments, **options):
    return result(box, *arguments, **options)[0]


@pytest.mark.parametrize("plain", [None, "1"])
def test_an_edit_that_keeps_size_and_time_is_seen(warm_box, plain):
    box, env = warm_box, {"CUWELD_PLAIN": plain}
    source, header = box.write("main.cpp", program("VALUE + 0")), box.write("value.h", "#define VALUE 1\n")
    assert value(box, env=env) == 1 and result(box, env=env) == (1, 0)
    for path, old, new, expected in (header, "1", "2", 2), (source, "+ 0", "+ 5", 7), (header, "2", "1", 6):
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert value(box, env=env) == expected


@pytest.mark.parametrize("plain", [None, "1"])
def test_a_header_that_newly_shadows_another_is_seen(warm_box, plain):
    box, options = warm_box, ["-Ifirst", "-Isecond", "-Ithird"]
    box.write("main.cpp", program(before='#include "deep/value.h"'))
    (box.path / "second").mkdir()
    for number, folder in enumerate(["third", "second", "first", "."]):
        box.write(f"{folder}/deep/value.h", f"#define VALUE {number}\n")
        (box.path / "first").mkdir(exist_ok=True)
        assert value(box, *options, env={"CUWELD_PLAIN": plain}) == number
    (box.path / "deep/value.h").unlink()
    assert value(box, *options, env={"CUWELD_PLAIN": plain}) == 2


@pytest.mark.parametrize("include", ['#include "../value.h"', '#define NAME "../value.h"\n#include NAME'])
def test_a_header_above_its_folder_can_be_shadowed_too(warm_box, include):
    warm_box.write("main.cpp", program(before='#include "lib/a/../b/inner.h"'))
    warm_box.write("lib/b/inner.h", include + "\n")
    for name in "lib/a", "other/sub":
        (warm_box.path / name).mkdir(parents=True)
    for number, folder in enumerate(["other", "lib"]):
        warm_box.write(f"{folder}/value.h", f"#define VALUE {number}\n")
        assert value(warm_box, "-Iother/sub") == number


def test_a_header_that_shadows_a_system_one_is_seen(warm_box):
    warm_box.write("main.cpp", program("EXIT_FAILURE", "#include <stdlib.h>"))
    (warm_box.path / "mine").mkdir()
    assert value(warm_box, "-Imine") == 1
    warm_box.write("mine/stdlib.h", "#define EXIT_FAILURE 9\n")
    assert value(warm_box, "-Imine") == 9


@pytest.mark.parametrize("place", ["main.cpp", "value.h"])
def test_a_header_that_is_only_probed_for_is_seen(warm_box, place):
    probe = '#if __has_include("extra.h")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n'
    warm_box.write("value.h", probe)
    warm_box.write("main.cpp", program(before=probe) if place == "main.cpp" else program())
    assert value(warm_box) == 1
    warm_box.write("extra.h", "")
    assert value(warm_box) == 2


def test_flags_environment_and_compiler_are_in_the_key(warm_box):
    box = warm_box
    box.write("main.cpp", program("VALUE + EXTRA", "#include <value.h>"))
    for name, number in ("one", 1), ("two", 2):
        box.write(f"{name}/value.h", f"#define VALUE {number}\n")
    assert value(box, "-DEXTRA=0", env={"CPATH": box.path / "one"}) == 1
    assert value(box, "-DEXTRA=0", env={"CPATH": box.path / "two"}) == 2
    assert value(box, "-DEXTRA=10", env={"CPATH": box.path / "two"}) == 12
    for extra in 20, 30:
        box.write("flags.txt", f"-DEXTRA={extra}")
        assert value(box, "-Ione", "--cflags=@flags.txt") == extra + 1
    for extra in 40, 50:
        box.write("bin/g++", f'#!/bin/sh\nexec {shutil.which("g++")} -DEXTRA={extra} "$@"\n').chmod(0o755)
        assert value(box, "-Ione", "--host-compiler", box.path / "bin/g++") == extra + 1


def test_nvccs_own_variables_are_in_the_key(warm_box):
    warm_box.write("main.cu", program(before=""))
    for number in 1, 2:
        assert value(warm_box, source="main.cu", env={"NVCC_APPEND_FLAGS": f"-DVALUE={number}"}) == number


def wrapper(box, name, flags, compiler="g++"):
    path = box.write(name, f'#!/bin/sh\nexec {shutil.which(compiler)} {flags} "$@"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("plain", [None, "1"])
@pytest.mark.parametrize("place", ["site-packages/lib", "system"])
def test_an_installed_header_that_is_edited_in_place_is_seen(warm_box, place, plain):
    box, env = warm_box, {"CUWELD_PLAIN": plain}
    box.write("main.cpp", program(before="#include <value.h>"))
    header = box.write(f"{place}/value.h", "#define VALUE 1\n")
    options = [
        "-Isite-packages/lib",
        "--host-compiler",
        wrapper(box, "bin/g++", f"-isystem {box.path}/system"),
    ]
    assert value(box, *options, env=env) == 1 and result(box, *options, env=env) == (1, 0)
    header.write_text("#define VALUE 2\n")
    assert value(box, *options, env=env) == 2


@pytest.mark.parametrize("flag", ["-I", "-isystem"])
@pytest.mark.parametrize("home", ["a-long-folder", "site-packages"])
@pytest.mark.parametrize("link", ["lib", "lib/deep", "lib/deep/value.h"])
def test_a_link_that_leads_elsewhere_now_is_seen(warm_box, flag, home, link):
    box = warm_box
    box.write("main.cpp", program(before="#include <deep/value.h>"))
    place = box.path / home / link
    place.parent.mkdir(parents=True)
    for number in 1, 2:
        box.write(f"{number}/lib/deep/value.h", f"#define VALUE {number}\n")
    for number in 1, 2:
        place.unlink(missing_ok=True)
        place.symlink_to(box.path / str(number) / link)
        assert value(box, f"--cflags={flag} {box.path / home}/lib") == number
    box.write("2/lib/deep/new.h", "#define VALUE 3\n").rename(box.path / "2/lib/deep/value.h")
    assert value(box, f"--cflags={flag} {box.path / home}/lib") == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.S", '.globl number\n.include "{}"\n'),
        ("data.S", '#define NAME "{}"\n.globl number\n\t.INCLUDE NAME\n'),
        ("data.cpp", 'asm(".globl number\\n.include \\"{}\\"\\n.text");'),
        ("data.cpp", "#include <embed.h>"),
    ],
)
def test_what_the_assembler_includes_is_seen(warm_box, name, text):
    box, included = warm_box, warm_box.path / "number.inc"
    box.write("main.cpp", program("number", 'extern "C" int number;'))
    box.write(name, text.format(included))
    box.write("site-packages/p/embed.h", f'asm(R"(.globl number\n.include "{included}"\n.text)");')
    for number in 1, 2:
        included.write_text(f".data\nnumber: .long {number}\n")
        built = box.build("main.cpp", name, "--kind=exe", "-Isite-packages/p")
        assert subprocess.run(built["module"]).returncode == number


@pytest.mark.parametrize("plain", [None, "1"])
@pytest.mark.parametrize(("flags", "before"), [(["-include", "pre.h"], ""), ([], '#include "pre.h"')])
def test_a_precompiled_header_counts_as_it_does_for_the_compiler(warm_box, flags, before, plain):
    box = warm_box
    box.write("main.cpp", program(before=before))
    for header, precompiled in (1, None), (1, 2), (1, 3), (4, None):
        (box.path / "pre.h.gch").unlink(missing_ok=True)
        if precompiled:
            box.write("other.h", f"#define VALUE {precompiled}\n")
            box.run("g++", "-x", "c++-header", "other.h", "-o", "pre.h.gch")
        else:
            box.write("pre.h", f"#define VALUE {header}\n")
        box.cuweld("compile", "g++", *flags, "-c", "main.cpp", env={"CUWELD_PLAIN": plain})
        box.run("g++", "main.o", "-o", "main")
        box.run("./main", status=precompiled or header)


@pytest.mark.parametrize("how", ["-specs=outer", "-specs={}/outer", "-specs {}/inner", "-B{}/prefix"])
def test_a_specs_file_is_seen(warm_box, how):
    warm_box.write("main.cpp", program(before=""))
    warm_box.write("outer", f"%include <{warm_box.path}/inner>\n")
    for number in 1, 2:
        specs = f"*cpp:\n+ -DVALUE={number}\n\n"
        warm_box.write("inner", specs)
        built_in = warm_box.run("g++", "-dumpspecs").stdout
        warm_box.write("prefix/specs", built_in.replace("*cpp:\n", f"*cpp:\n-DVALUE={number} ").encode())
        built = warm_box.build("main.cpp", "--kind=exe", f"--cflags={how.format(warm_box.path)}")
        assert subprocess.run(built["module"]).returncode == number


@pytest.mark.parametrize(("compiler", "source"), [("g++", "main.cpp"), ("nvcc", "main.cu")])
@pytest.mark.parametrize("flags", ["$WRAPPER_FLAGS", "$(cat flags.txt)"])
def test_what_a_wrapper_adds_is_in_the_key(warm_box, compiler, source, flags):
    box = warm_box
    box.write(source, program(before=""))
    launched = wrapper(box, f"bin/{compiler}", flags, compiler)
    for number in 1, 2:
        box.write("flags.txt", f"-DVALUE={number}")
        box.cuweld("compile", launched, "-c", source, env={"WRAPPER_FLAGS": f"-DVALUE={number}"})
        box.run(compiler, "main.o", "-o", "main")
        box.run("./main", status=number)


def test_a_wrapper_that_is_no_script_is_asked_too(warm_box):
    warm_box.write("main.cpp", program(before="#ifndef VALUE\n#define VALUE 0\n#endif"))
    for number, steps in (1, True), (2, True), (2, False):
        env = {"OMPI_CXXFLAGS": f"-DVALUE={number}"}  # which mpicxx does not give to the preprocessor alone
        built = warm_box.build("main.cpp", "--kind=exe", "--host-compiler=mpicxx", env=env)
        assert (subprocess.run(built["module"]).returncode, bool(built["steps_run"])) == (number, steps)


@pytest.mark.parametrize("flag", ["-Wa,-adhln=written", "-Xassembler -al=written", "-Wp,-MD,written"])
def test_a_file_that_a_flag_asks_for_is_written_each_time(warm_box, flag):
    warm_box.write("main.cpp", program("0", ""))
    for _ in range(2):
        warm_box.build("main.cpp", "--kind=exe", f"--cflags={flag}")
        assert "main" in (warm_box.path / "written").read_text()
        (warm_box.path / "written").unlink()


def test_the_time_of_the_build_is_new_whenever_the_compiler_would_run(warm_box):
    box = warm_box
    source = box.write(
        "main.cpp", "#define WHEN __TIMESTAMP__\n#include <stdio.h>\nint main() { puts(WHEN); }\n"
    )
    for year, seconds in ("2001", 10**9), ("2033", 2 * 10**9):
        os.utime(source, (seconds, seconds))
        box.cuweld("compile", "g++", "-c", "main.cpp")
        box.run("g++", "main.o", "-o", "main")
        assert box.run("./main").stdout.split()[-1] == year
    result(box)
    assert result(box) == (0, 0)


@pytest.mark.parametrize("how", ["text", "-Wp,-DPLACE={}", "--define-macro=PLACE={}"])
def test_a_clone_keeps_its_own_path_where_it_spells_it(warm_box, how):
    for clone in warm_box.path / "first", warm_box.path / "second":
        defined = f"#define PLACE {clone}/data\n" * (how == "text")
        spelled = "#define TEXT(x) #x\n#define SPELL(x) TEXT(x)\nint main() { puts(SPELL(PLACE)); }\n"
        source = warm_box.write(clone / "main.cpp", f"{defined}#include <stdio.h>\n{spelled}")
        flags = [] if defined else [f"--cflags={how.format(clone / 'data')}"]
        assert (
            warm_box.run(warm_box.build(source, "--kind=exe", *flags)["module"]).stdout == f"{clone}/data\n"
        )


@pytest.mark.parametrize("how", ["source", "header", "variable"])
def test_a_clone_that_reads_the_originals_header_sees_its_edits(warm_box, how):
    first = warm_box.path / "first"
    include = '#include "value.h"' if how == "variable" else f'#include "{first}/inc/value.h"'
    warm_box.write("first/between.h", include + "\n")
    warm_box.write("first/main.cpp", program(before=include if how == "source" else '#include "between.h"'))
    header = warm_box.write("first/inc/value.h", "#define VALUE 1\n")
    env = {"CPATH": header.parent if how == "variable" else None}
    assert value(warm_box, source="first/main.cpp", env=env) == 1
    shutil.copytree(first, warm_box.path / "second")
    header.write_text("#define VALUE 2\n")
    assert value(warm_box, source="second/main.cpp", env=env) == 2


@pytest.mark.parametrize(
    ("before", "flags"),
    [
        ('#define HAS __has_include\n#include <stddef.h>\n#if HAS("new/extra.h")', ""),
        ("#if HAS", """'-DHAS=__has_include("new/extra.h")'"""),
        (
            "#include <extra.h>\n#ifndef OLD",
            "--include-directory-after={0}/new --include-directory-after={0}/old",
        ),
        ("#include <extra.h>\n#ifndef OLD", "-Idangling -Iold"),
    ],
)
def test_a_new_header_is_seen_however_it_is_looked_for(warm_box, before, flags):
    box = warm_box
    box.write("main.cpp", program(before=f"{before}\n#define VALUE 2\n#else\n#define VALUE 1\n#endif"))
    box.write("old/extra.h", "#define OLD\n")
    for name in "new", "dangling":
        (box.path / name).mkdir()
    (box.path / "dangling/extra.h").symlink_to("../new/extra.h")
    for number in 1, 2:
        box.run(
            box.build("main.cpp", "--kind=exe", f"--cflags={flags.format(box.path)}")["module"], status=number
        )
        box.write("new/extra.h", "")


def test_a_linker_script_that_another_includes_is_seen(warm_box):
    warm_box.write("main.cpp", program("(long)&number", 'extern "C" char number;'))
    script = warm_box.write("outer.ld", f"INCLUDE {warm_box.path}/inner.ld\n")
    for number in 1, 2:
        warm_box.write("inner.ld", f"number = {number};\n")
        assert value(warm_box, f"--ldflags={script} -no-pie") == number


def test_an_option_file_of_ptxas_is_seen(warm_box):
    warm_box.write("k.cu", "__global__ void k(int *x) { x[1] = x[0] * x[0]; }")
    binaries = set()
    for level in 0, 3:
        options = warm_box.write("ptxas.txt", f"-O{level}")
        built = warm_box.build("k.cu", "--kind=shared", f"--cuda-flags=-Xptxas --options-file={options}")
        binaries.add(Path(built["module"]).read_bytes())
    assert len(binaries) == 2


def test_a_rebuilt_static_library_is_linked_again(warm_box):
    warm_box.write("main.cpp", program("number()", "int number();"))
    for number in 1, 2:
        warm_box.write("number.cpp", f"int number() {{ return {number}; }}")
        warm_box.run("sh", "-c", "g++ -c number.cpp && ar rcs libnumber.a number.o")
        assert value(warm_box, "-L.", "-lnumber") == number


def test_verbose_says_why_a_step_ran(warm_box):
    warm_box.write("why.cpp", program())
    warm_box.write("value.h", "#define VALUE 11\n")
    warm_box.build("why.cpp", "--kind=exe")
    warm_box.write("value.h", "#define VALUE 12\n")
    assert "value.h changed" in warm_box.cuweld("build", "why.cpp", "--kind=exe", "-v").stderr
    warm_box.write("why.cpp", program("VALUE + 1"))
    assert "why.cpp changed" in warm_box.cuweld("build", "why.cpp", "--kind=exe", "-v").stderr


def test_processes_that_want_one_program_build_it_once(warm_box):
    warm_box.write("together.cpp", program("23", "#include <vector>"))
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda n: result(warm_box, f"-o{n}", source="together.cpp"), range(6)))
    assert {status for status, _ in results} == {23}
    assert sum(steps > 0 for _, steps in results) == 1


def test_damaged_entries_are_misses(box):
    box.write("main.cpp", program())
    box.write("value.h", "#define VALUE 5\n")
    assert value(box) == 5
    for section, damage in ("named", b"\0"), ("files", b""), ("records", b"junk" * 20):
        for path in [*box.cache.glob(f"*/{section}/**/*"), *box.cache.glob("*/named/**/*")]:
            if path.is_file():
                path.write_bytes(path.read_bytes()[:100] + damage)
        assert value(box) == 5


def test_size_is_shown_and_bounded(box):
    def cache(*arguments, **options):
        return json.loads(box.cuweld("cache", *arguments, "--json", **options).stdout)

    env = {"CUWELD_CACHE_SIZE": "0.5 MB"}
    for number in range(8):
        box.write("main.cpp", program(f"table[0] + {number}", f"char table[50000] = {{1, {number}}};"))
        assert value(box, env=env) == number + 1
    shown = cache("info", env=env)
    assert (shown["folder"], shown["limit"]) == (str(box.cache), 512 * 1024)
    assert 100_000 < shown["bytes"] <= shown["limit"]
    assert result(box, env=env) == (8, 0)
    assert cache("prune", "--size=60k")["bytes"] <= 60 * 1024
    assert cache("clean")["entries"] == 0
    assert value(box) == 8
    assert "limit    10.0 GiB" in box.cuweld("cache").stdout
    assert "not 'lots'" in box.cuweld("cache", "prune", "--size=lots", status=2).stderr
    assert "CUWELD_CACHE_SIZE" in box.cuweld("cache", env={"CUWELD_CACHE_SIZE": "big"}, status=2).stderr


def test_a_variant_of_a_large_text_adds_only_what_differs(box):
    def cached_bytes():
        return json.loads(box.cuweld("cache", "--json").stdout)["bytes"]

    unused = "\n".join(f"inline int f{n}(int x) {{ return x * {n}; }}" for n in range(30000))
    sizes = []
    for number in 1, 2, 1:
        box.write("main.cpp", program(f"f{number}(7)", unused))
        assert value(box) == 7 * number
        sizes.append(cached_bytes())
    assert sizes[1] - sizes[0] < len(unused) / 4 < sizes[0]
    for chunk in sorted(box.cache.glob("*/files/*/*"))[::2]:
        chunk.write_bytes(chunk.read_bytes()[::-1])
    assert value(box, "--ldflags=-s") == 7
