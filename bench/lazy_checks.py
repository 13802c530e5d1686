"""A first forward and backward pass of an installed project. Prints its seconds and its error."""

import importlib.util
import json
import sys
import time

import torch
from torch.nn import functional


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda", dtype=dtype, requires_grad=True)


def flash_attn():
    from flash_attn import flash_attn_func

    def reference(*inputs):
        by_head = [each.float().transpose(1, 2) for each in inputs]
        return functional.scaled_dot_product_attention(*by_head).transpose(1, 2)

    return flash_attn_func, reference, [random(2, 512, 8, 64, dtype=torch.float16) for _ in "qkv"]


def causal_conv1d():
    from causal_conv1d.causal_conv1d_interface import causal_conv1d_fn, causal_conv1d_ref

    return causal_conv1d_fn, causal_conv1d_ref, [random(2, 64, 512), random(64, 4), random(64)]


def mamba_ssm():
    # Its __init__ imports models, whose requirements are not installed.
    sys.modules["mamba_ssm"] = importlib.util.module_from_spec(importlib.util.find_spec("mamba_ssm"))
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn, selective_scan_ref

    step, decay = (torch.rand(*shape, device="cuda") for shape in ((2, 8, 256), (8, 16)))
    inputs = [random(2, 8, 256), step.requires_grad_(), (-decay).requires_grad_()]
    return selective_scan_fn, selective_scan_ref, [*inputs, random(2, 16, 256), random(2, 16, 256)]


def both_passes(function, inputs):
    result = function(*inputs)
    weights = torch.linspace(-1, 1, result.numel(), device="cuda").view(result.shape).to(result.dtype)
    gradients = torch.autograd.grad(result, inputs, weights)
    torch.cuda.synchronize()
    return [result, *gradients]


torch.manual_seed(0)
torch.backends.cudnn.allow_tf32 = False
own, reference, inputs = globals()[sys.argv[1].replace("-", "_")]()
wanted = both_passes(reference, inputs)
start = time.perf_counter()
got = both_passes(own, inputs)
seconds = time.perf_counter() - start
errors = [((a.float() - b).abs().max() / b.abs().max()).item() for a, b in zip(got, wanted, strict=True)]
print(json.dumps({"seconds": seconds, "error": torch.tensor(errors).max().item()}))
