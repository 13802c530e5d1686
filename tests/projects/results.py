"""Runs each project's kernels on fixed inputs.

usage: results.py PROJECT FIRST_TREE SECOND_TREE   compares what two builds compute
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape).to("cuda", dtype).requires_grad_()


def with_gradients(output, *inputs):
    weights = torch.randn(output.shape).to(output)
    return [output, *torch.autograd.grad((output * weights).sum(), inputs)]


def basicsr():
    sys.path.insert(0, "basicsr")  # the package itself imports training libraries that the ops do not need
    from ops.dcn import deform_conv, modulated_deform_conv
    from ops.fused_act import fused_leaky_relu
    from ops.upfirdn2d import upfirdn2d

    x, bias, weight = random(2, 4, 16, 16), random(4), random(4, 4, 3, 3)
    offset, mask = random(2, 18, 14, 14), random(2, 9, 14, 14)
    yield from with_gradients(fused_leaky_relu(x, bias), x, bias)
    for up, down in (1, 1), (2, 1), (1, 2):
        yield from with_gradients(upfirdn2d(x, random(4, 4).detach(), up, down, (2, 1)), x)
    # With more than one image, the package takes a view that today's torch refuses.
    yield from with_gradients(deform_conv(x[:1], offset[:1], weight), x, offset, weight)
    yield from with_gradients(modulated_deform_conv(x, offset, mask, weight, bias), x, offset, mask, weight)


def torchsort():
    from torchsort import soft_rank, soft_sort

    for values in random(8, 50), random(8, 50).cpu():
        for function in soft_rank, soft_sort:
            for regularization in "l2", "kl":
                positive = values.abs() + 0.1
                yield from with_gradients(function(positive, regularization), values)


def torch_scatter():
    from torch_scatter import scatter, segment_coo, segment_csr

    index = torch.randint(20, (300,)).sort().values.cuda()
    pointers = torch.searchsorted(index, torch.arange(21, device="cuda"))
    for reduce in "sum", "mean", "min", "max":
        x = random(300, 8)
        yield from with_gradients(scatter(x, index, 0, reduce=reduce), x)
        yield from with_gradients(segment_coo(x, index, reduce=reduce), x)
        yield from with_gradients(segment_csr(x, pointers, reduce=reduce), x)


def nerfacc():
    from nerfacc import csrc  # noqa: F401 (without it the package would compile itself again)
    from nerfacc.cameras import opencv_lens_undistortion
    from nerfacc.data_specs import RayIntervals
    from nerfacc.grid import ray_aabb_intersect, traverse_grids
    from nerfacc.pdf import importance_sampling
    from nerfacc.scan import exclusive_prod, inclusive_sum

    x, packed = random(12), torch.tensor([[0, 5], [5, 7]], device="cuda")
    yield from with_gradients(inclusive_sum(x, packed), x)
    yield from with_gradients(exclusive_prod(x, packed), x)
    origins, directions = random(64, 3).detach(), torch.nn.functional.normalize(random(64, 3).detach())
    box = torch.tensor([[-1.0, -1, -1, 1, 1, 1]], device="cuda")
    yield from ray_aabb_intersect(origins, directions, box, miss_value=-1.0)
    occupied = torch.rand(1, 16, 16, 16).cuda() > 0.5
    yield traverse_grids(origins, directions, occupied, box, step_size=0.05)[1].vals
    edges, cdfs = (torch.rand(4, 11).sort().values.cuda() for _ in range(2))
    yield importance_sampling(RayIntervals(vals=edges), cdfs, 6)[1].vals
    yield opencv_lens_undistortion(torch.rand(32, 2).cuda(), torch.rand(4).cuda() * 0.01)


def causal_conv1d():
    from causal_conv1d import causal_conv1d_fn, causal_conv1d_update

    weight, bias = random(64, 4), random(64)
    for x in random(2, 64, 128), random(2, 128, 64).transpose(1, 2), random(2, 64, 128, dtype=torch.half):
        yield from with_gradients(causal_conv1d_fn(x, weight, bias, activation="silu"), x, weight, bias)
    with torch.no_grad():
        state = random(2, 64, 4).detach()
        yield causal_conv1d_update(random(2, 64), state, weight, bias, activation="silu")
        yield state


def gsplat():
    from gsplat import csrc, rasterization, rasterization_2dgs  # noqa: F401 (as for nerfacc)

    means, rotations = random(200, 3), random(200, 4)
    scales, opacities = torch.rand(200, 3).cuda() * 0.2 + 0.05, torch.rand(200).cuda()
    view = torch.eye(4, device="cuda")[None]
    view[0, 2, 3] = 6
    camera = view, torch.tensor([[[60.0, 0, 32], [0, 60, 32], [0, 0, 1]]], device="cuda"), 64, 64
    scene = means, rotations, scales, opacities
    for packed in False, True:
        harmonics = random(200, 9, 3)
        image = rasterization(*scene, harmonics, *camera, sh_degree=2, packed=packed)[0]
        yield from with_gradients(image, means, rotations, harmonics)
    harmonics = random(200, 9, 3)
    yield from with_gradients(
        rasterization_2dgs(*scene, harmonics, *camera, sh_degree=2)[0], means, harmonics
    )


def save(project, path):
    sys.path[0] = "."
    # Torch's own thread for gradients can abort a process that exits right after using it.
    torch.autograd.set_multithreading_enabled(False)
    torch.manual_seed(0)
    torch.save([tensor.detach().cpu() for tensor in globals()[project.replace("-", "_")]()], path)


def compare(project, *trees):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.pt") for i in range(len(trees))]
        runs = [
            subprocess.Popen([sys.executable, __file__, "--save", project, path], cwd=tree)
            for tree, path in zip(trees, paths, strict=True)
        ]
        if any([run.wait() for run in runs]):
            sys.exit("running the kernels failed")
        first, second = map(torch.load, paths)
    pairs = list(zip(first, second, strict=True))
    assert all(a.numel() and a.isfinite().any() for a, _ in pairs), "a result holds nothing to compare"
    for a, b in pairs:
        # Kernels that add with atomics round differently from run to run.
        scale = a.float().nan_to_num(0, 0, 0).abs().max().item()
        torch.testing.assert_close(a, b, rtol=0, atol=1e-5 * scale, equal_nan=True)
    print(f"{len(pairs)} tensors agree, {sum(torch.equal(a, b) for a, b in pairs)} bit for bit")


if __name__ == "__main__":
    if sys.argv[1] == "--save":
        save(*sys.argv[2:])
    else:
        compare(*sys.argv[1:])
