"""Builds small programs with cuweld and with the stock tools, to compare what they print."""

import shutil

SHOW = 'int main() { printf("%%d", %s); }'


def system_compiler(box):
    """g++, with ./system among its own folders."""
    path = box.write("bin/g++", f'#!/bin/sh\nexec {shutil.which("g++")} -isystem {box.path}/system "$@"\n')
    path.chmod(0o755)
    return path


def output(box, *arguments, tuned=True):
    built = box.build(*arguments, "--kind=exe")
    assert (built["fallbacks"] == []) == tuned, built["fallbacks"]
    return box.run(built["module"]).stdout


def stock_output(box, *command):
    box.run(*command, "-o", "stock")
    return box.run("./stock").stdout
