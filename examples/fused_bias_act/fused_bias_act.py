"""StyleGAN2's fused_leaky_relu as a torch autograd function, with first and second derivatives.

It also works under torch.compile(fullgraph=True). Without a GPU, set CUWELD_DEVICE=cpu.
"""

import math
from pathlib import Path

import cuweld
import torch

THREADS = 256
PACK_BYTES = 16

kernels = cuweld.load(Path(__file__).with_suffix(".cu"))


def _launch(x, bias, signs, slope, gain):
    x, bias, signs = (None if tensor is None else tensor.contiguous() for tensor in (x, bias, signs))
    out = torch.empty_like(x)
    size, pack = x.numel(), PACK_BYTES // x.element_size()
    kernel = kernels.fused_bias_act[x.dtype, pack, "unsigned" if size < 2**31 else "size_t"]
    channels, inner = 1 if bias is None else bias.shape[0], math.prod(x.shape[2:])
    kernel[-(-size // (pack * THREADS)), THREADS](x, bias, signs, out, size, channels, inner, slope, gain)
    return out


class _BiasAct(torch.autograd.Function):
    """With `signs` it is linear in x and bias, and so is its own derivative, to any order."""

    @staticmethod
    def forward(ctx, x, bias, signs, slope, gain):
        out = _launch(x, bias, signs, slope, gain)
        ctx.save_for_backward(out if signs is None else signs)
        ctx.slope, ctx.gain = slope, gain
        return out

    @staticmethod
    def backward(ctx, grad):
        (signs,) = ctx.saved_tensors
        grad_x = _BiasAct.apply(grad, None, signs.detach(), ctx.slope, ctx.gain)
        grad_bias = None
        if ctx.needs_input_grad[1]:
            others = [dim for dim in range(grad.dim()) if dim != min(1, grad.dim() - 1)]
            grad_bias = grad_x.sum(others) if others else grad_x
        return grad_x, grad_bias, None, None, None


def fused_leaky_relu(input, bias=None, negative_slope=0.2, scale=2**0.5):
    """leaky_relu(input + bias, negative_slope) * scale, with one bias for each index of dimension 1."""
    if negative_slope < 0 or scale <= 0:
        raise ValueError("the derivatives read signs off the output, so negative_slope >= 0 and scale > 0")
    if bias is not None:
        if not input.dim() or bias.shape != (input.shape[min(1, input.dim() - 1)],):
            raise ValueError(f"a bias of shape {tuple(bias.shape)} does not suit {tuple(input.shape)}")
        bias = bias.to(input.dtype)
    return _BiasAct.apply(input, bias, None, negative_slope, scale)


class FusedLeakyReLU(torch.nn.Module):
    def __init__(self, channel, bias=True, negative_slope=0.2, scale=2**0.5):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.zeros(channel)) if bias else None
        self.negative_slope, self.scale = negative_slope, scale

    def forward(self, input):
        return fused_leaky_relu(input, self.bias, self.negative_slope, self.scale)


if __name__ == "__main__":
    x = torch.tensor([[-1.0, 2.0]], device="cuda" if torch.cuda.is_available() else "cpu")
    print(fused_leaky_relu(x, torch.tensor([0.5, 0.5], device=x.device)))
