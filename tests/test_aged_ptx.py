"""The PTX of a -gencode flag whose architecture the toolkit has dropped."""

import json

from machines import needs_torch
from samples import KERNEL, module


@needs_torch
def test_it_goes_to_the_oldest_architecture_that_remains(warm_box):
    warm_box.write("a.cu", module(before=KERNEL))
    path = warm_box.python("""
        from cuweld.torch import load
        flags = ["-gencode=arch=compute_35,code=compute_35", "-gencode=arch=compute_80,code=sm_80"]
        print(load("demo", ["a.cu"], extra_cuda_cflags=flags).__file__)
    """).stdout.strip()
    (binary,) = json.loads(warm_box.cuweld("inspect", "--json", "--arch=7.5,12.0", path, status=None).stdout)[
        "binaries"
    ]
    (ptx,) = binary["ptx"]
    assert binary["cubins"] == {"sm_80": 1} and int(ptx.removeprefix("compute_")) <= 75
