"""A build never writes over a file that it reads."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.sanitized

FILES = {
    "main.cpp": '#define NAME "hidden.h"\n#include NAME\n#include "plain.h"\nint main() {}\n',
    "plain.h": "int plain;\n",
    "hidden.h": "int hidden;\n",
    "main.s": ".data\n",
    "flags.txt": "-O1\n",
}
BUILD = ["build", "main.cpp", "--kind=exe"]


@pytest.mark.parametrize(
    "command",
    [
        [*BUILD, "--name=main.cpp"],
        [*BUILD, "--name=plain.h"],
        [*BUILD, "--name=hidden.h"],
        [*BUILD, "--name=main.cpp", "-o", "link"],
        [*BUILD, "--name=flags.txt", "--cflags=@flags.txt"],
        [*BUILD, "--trace=main.cpp"],
        [*BUILD, "main.s", "--keep-dir=."],
        ["compile", "g++", "-c", "main.cpp", "-o", "main.cpp"],
        ["compile", "g++", "-c", "main.cpp", "-o", "hidden.h"],
        ["compile", "g++", "-c", "main.cpp", "-MD", "-MF", "plain.h"],
    ],
)
def test_an_output_that_is_an_input_is_refused(warm_box, command):
    for name, text in FILES.items():
        warm_box.write(name, text)
    (warm_box.path / "link").symlink_to(".")
    for _ in "cold", "warm":
        assert "error[output-is-input]" in warm_box.cuweld(*command, status=1).stderr
        assert {name: (warm_box.path / name).read_text() for name in FILES} == FILES


def test_a_library_is_not_replaced_by_one_that_links_it(warm_box):
    warm_box.write("a.c", "int a(void) { return 1; }")
    library = warm_box.build("a.c", "--kind=shared", "--name=liba")["module"]
    warm_box.write("b.c", "int a(void); int b(void) { return a(); }")
    done = warm_box.cuweld("build", "b.c", library, "--kind=shared", "--name=liba", status=1)
    assert "error[output-is-input]" in done.stderr


@pytest.mark.parametrize("options", [["--kind=shared"], ["--kind=exe", "--ldflags=-Wl,-u,main"]])
def test_an_earlier_output_is_replaced_though_a_flag_has_its_name(warm_box, options):
    built = set()
    for number in range(3):
        warm_box.write("main.c", f"int main(void) {{ return {number}; }}")
        built.add(Path(warm_box.build("main.c", *options)["module"]).read_bytes())
    assert len(built) == 3
