"""Bare kernels as JAX functions:

add = cuweld.jax.call(module.add, grid=4, block=256, out=jax.ShapeDtypeStruct((1000,), "float32"))
c = jax.jit(add)(a, b, 1000)
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy

from . import _core, pointer
from ._arrays import Placeholder

__all__ = ["call"]

_TARGET = "cuweld_launch"

jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(True), platform="CUDA")


def _placeholder(index: int, like: Any) -> Placeholder:
    return Placeholder(index, numpy.zeros((), like.dtype), tuple(like.shape), math.prod(like.shape))


def _without_arrays(value: Any, operands: list[Any]) -> Any:
    """With a placeholder for each array, which is added to the operands."""
    if isinstance(value, jax.Array) or (isinstance(value, numpy.ndarray) and value.ndim):
        operands.append(jax.numpy.asarray(value))
        return _placeholder(len(operands) - 1, operands[-1])
    if isinstance(value, pointer):
        return pointer(_without_arrays(value.array, operands))
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {name: _without_arrays(part, operands) for name, part in value.items()}
    if isinstance(value, (tuple, list)):
        parts = [_without_arrays(part, operands) for part in value]
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    return value


def _refusal(kernel: _core.Function, problem: str, hint: str | None = None) -> _core.Error:
    return _core.error("bad-argument", f"{kernel.name}: {problem}", None, hint)


def _reasons(error: _core.Error) -> list[str]:
    """The causes of a refusal, or else its message."""
    message, *rest = str(error).splitlines()
    return [line.strip() for line in rest if line.startswith(" ")] or [message.partition(": ")[2]]


def _bind(
    kernel: _core.Function, parameters: list[Any], arguments: tuple[Any, ...], named: dict[str, Any]
) -> dict[int, Any]:
    """The arguments by the place of their parameter. Those given by position pass over the outputs."""
    names = [name for name, _, _ in parameters]
    if unknown := [name for name in named if name not in names]:
        raise _refusal(kernel, f"it has no parameter {unknown[0]!r}")
    bound = {names.index(name): value for name, value in named.items()}
    places = [place for place, (_, _, written) in enumerate(parameters) if not written and place not in bound]
    if len(arguments) != len(places):
        wanted = ", ".join(parameters[place][1] for place in places)
        hint = "leave the outputs out, or give one by name for the kernel to start from"
        raise _refusal(kernel, f"takes {len(places)} arguments ({wanted}), not {len(arguments)}", hint)
    return {**bound, **dict(zip(places, arguments, strict=True))}


def _launch(
    launch: _core.Launch,
    parameters: list[Any],
    outputs: list[Any],
    arguments: tuple[Any, ...],
    named: dict[str, Any],
) -> list[Any]:
    kernel = launch._kernel
    written = [place for place, (_, _, is_written) in enumerate(parameters) if is_written]
    if len(written) != len(outputs):
        listed = ", ".join(parameters[place][1] for place in written) or "none"
        hint = "each pointer without const is an output, so declare the inputs const"
        raise _refusal(
            kernel, f"`out` describes {len(outputs)} of its {len(written)} outputs ({listed})", hint
        )
    bound = _bind(kernel, parameters, arguments, named)
    starts = {place: bound.pop(place, None) for place in written}
    operands: list[Any] = []
    values = {place: _without_arrays(value, operands) for place, value in sorted(bound.items())}
    results: list[Any] = []
    aliases = {}
    for place, output in zip(written, outputs, strict=True):
        like: Any = output.array if isinstance(output, pointer) else output
        if like is None:
            values[place] = None
            continue
        if not hasattr(like, "shape") or not hasattr(like, "dtype"):
            raise _refusal(
                kernel, f"`out` holds {like!r}", "give a jax.ShapeDtypeStruct or an array for each output"
            )
        result = jax.ShapeDtypeStruct(like.shape, jax.dtypes.canonicalize_dtype(like.dtype))
        if (start := starts[place]) is not None:
            start = jax.numpy.asarray(start.array if isinstance(start, pointer) else start)
            if (start.shape, start.dtype) != (result.shape, result.dtype):
                given, wanted = (f"{each.dtype}{list(each.shape)}" for each in (start, result))
                raise _refusal(
                    kernel, f"{parameters[place][0]!r} starts from {given}, and `out` says {wanted}"
                )
            aliases[len(operands)] = len(results)
            operands.append(start)
        placeholder = _placeholder(-1 - len(results), result)
        values[place] = pointer(placeholder) if isinstance(output, pointer) else placeholder
        results.append(result)
    attribute = launch._for_xla(*(values[place] for place in range(len(parameters))))
    target = jax.ffi.ffi_call(
        _TARGET, results, has_side_effect=not results, vmap_method="sequential", input_output_aliases=aliases
    )
    arrays = iter(target(*operands, launch=attribute))
    return [None if values[place] is None else next(arrays) for place in written]


def call(
    kernel: _core.Function, grid: Any, block: Any, out: Any, *, shared_bytes: Any = 0, cluster: Any = None
) -> Callable[..., Any]:
    """A function that launches the kernel on XLA's stream, and returns what it writes.

    Each pointer without `const` is an output. `out` has its shape and dtype, or is a tuple for several.
    The function takes the other parameters in order. An output that is given by name starts from that array.
    Each of `grid`, `block`, `out`, `shared_bytes` and `cluster` may be a function of the same arguments.
    """
    if not isinstance(kernel, _core.Function):
        raise TypeError(
            f"call() takes a kernel of cuweld.load, such as module.add, not {type(kernel).__name__}"
        )
    kernel._configure((1, 1))  # refuses a template or a host function
    overloads = [
        parameters for kind, head, parameters in kernel._declarations if kind != "function" and not head
    ]

    def function(*arguments: Any, **named: Any) -> Any:
        described: Any
        *shape, described = (
            part(*arguments, **named) if callable(part) else part
            for part in (grid, block, shared_bytes, None, cluster, out)
        )
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(shape)):
            hint = "compute it from the arrays' shapes, or from arguments in jit's static_argnums"
            raise _core.error(
                "bad-launch", f"{kernel.name}: the launch's shape depends on a traced value", None, hint
            )
        launch = kernel._configure(tuple(shape))
        is_many = isinstance(described, (tuple, list))
        refusals = []
        for parameters in overloads:
            try:
                arrays = _launch(
                    launch, parameters, list(described) if is_many else [described], arguments, named
                )
            except _core.Error as error:
                refusals.append(error)
            else:
                return tuple(arrays) if is_many else arrays[0]
        if len(refusals) == 1:
            raise refusals[0]
        causes = "".join(f"\n  {line}" for each in refusals for line in _reasons(each))
        raise _core.error(
            "bad-argument", f"no overload of {kernel.name} takes these arguments{causes}", None, None
        )

    function.__name__ = function.__qualname__ = kernel.name
    return function
