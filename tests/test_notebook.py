"""The cell magic, in a real Jupyter kernel."""

import pytest
from conftest import ROOT, count_gpus

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

MORE = {
    "unnamed": '%%cuda\n#include "local.cuh"\n// int main() {}\n__global__ void store(int *x) { *x = V; }',
    "edited": "%%cuda kernels, defines=dict(N=len(a))\n__global__ void store(int *x) { *x = N; }",
    "both": "x = numpy.zeros(2, 'int32'); store[1, 1](x); kernels.store[1, 1](x[1:]); print(x)",
    "wrong": '%%cuda wrong device="gpu"\n__global__ void k(int *x) {\n    *x = missing;\n}',
    "wrong on the cpu": '%%cuda wrong device="cpu"\n__global__ void k(int *x) {\n    *x = missing;\n}',
    "failing": '%%cuda\n#include <cstdio>\nint main() { std::fputs("caf\\xc3\\xa9", stderr); return 3; }',
    "usage": "%%cuda kernels -O3\n__global__ void k() {}",
}


@pytest.fixture(scope="module")
def outputs(module_box):
    """The text of each code cell: the example's by number, and then those of MORE."""
    notebook = nbformat.read(ROOT / "examples/notebook/kernels.ipynb", as_version=4)
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    names = [*range(len(notebook.cells)), *MORE]
    notebook.cells += map(nbformat.v4.new_code_cell, MORE.values())
    module_box.write("local.cuh", "#define V 7")
    env = module_box.environment(
        {"CUWELD_DEVICE": "gpu" if count_gpus() else "cpu", "IPYTHONDIR": module_box.root}
    )
    nbclient.NotebookClient(notebook, timeout=300, allow_errors=True).execute(
        env=env, cwd=str(module_box.path)
    )
    return {
        name: "".join(part.get("text") or "\n".join(part.traceback) for part in cell.outputs)
        for name, cell in zip(names, notebook.cells, strict=True)
    }


def test_the_example(outputs):
    assert outputs[2] == "999000.0\n" and outputs[3].endswith(f"GPUs: {count_gpus()}\n")


def test_cells_without_a_name_and_after_an_edit(outputs):
    assert outputs["both"] == "[   7 1000]\n"


def test_errors_name_the_line_of_the_cell(outputs):
    assert '\ncell(3): error: identifier "missing"' in outputs["wrong"]
    assert "\ncell:3:10: error: " in outputs["wrong on the cpu"]
    assert "Traceback" not in outputs["wrong"]


def test_other_failures(outputs):
    assert "caf\xe9" in outputs["failing"] and "exited with 3" in outputs["failing"]
    assert "keywords of cuweld.load" in outputs["usage"]
