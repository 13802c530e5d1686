"""What the tests of bare kernels share."""

import importlib.util
import sys

import pytest
from conftest import CASES, ROOT

KERNELS = CASES / "kernels"
CPU = pytest.param({"device": "cpu"}, id="cpu")
NVRTC = pytest.param({"device": "gpu", "compiler": "nvrtc"}, id="nvrtc", marks=pytest.mark.gpu)
NVCC = pytest.param({"device": "gpu", "compiler": "nvcc"}, id="nvcc", marks=pytest.mark.gpu)


DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def refusal(code, call, *arguments, **named):
    """The text of the error that the call raises."""
    with pytest.raises(sys.modules["cuweld"].Error) as caught:
        call(*arguments, **named)
    assert caught.value.code == code, str(caught.value)
    return str(caught.value)


def import_example(name, device):
    spec = importlib.util.spec_from_file_location(name, ROOT / "examples" / name / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUWELD_DEVICE", device)
        spec.loader.exec_module(module)
    return module
