"""A launch as a torch op, which compilers and tracers record.

The same op serves all kernels. It takes the tensors and numbers in flat lists, and a *recipe*: a text that
names the kernel and says where in its subscript and arguments each of them goes. Dynamo reads `record` and
what it calls.
"""

import ast
import collections
import dataclasses
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from . import _core, pointer
from ._arrays import Placeholder
from ._loading import kernel_modules

RECIPE_VERSION = 1  # exported programs hold recipes
_STREAM_PLACE = 3

# A tree is a tuple of its kind and its parts. A leaf names a constant, or an item of one of the op's lists.
Tree = tuple[Any, ...]


def _constant(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch.compiler.assume_constant_result, without the seconds that it takes to import Dynamo."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def _find(key: str) -> Any:
    identity, _, name = key.partition(":")
    name, _, overload = name.partition("#")
    base, is_instance, arguments = name.partition("<")
    if identity not in kernel_modules:
        hint = "load the same sources with the same options first"
        raise _core.error(
            "bad-launch", f"the graph launches {name}, from a build that is not loaded", None, hint
        )
    kernel = vars(kernel_modules[identity])[base]
    kernel = kernel[arguments[:-1]] if is_instance else kernel
    return kernel.overloads[int(overload)] if overload else kernel


# Running


@functools.cache
def _named_tuple(names: tuple[str, ...]) -> type:
    return collections.namedtuple("Members", names)


def _source(tree: Tree) -> str:
    """An expression over the op's lists. Nothing of a saved recipe gets into it but literals."""
    kind, *parts = tree
    if kind in ("read", "written", "integers", "floats"):
        return f"{kind}[{int(parts[0])}]"
    if kind == "constant":
        return repr(parts[0])
    if kind == "pointer":
        return f"pointer({_source(parts[0])})"
    if kind == "complex":
        return f"complex({_source(parts[0])}, {_source(parts[1])})"
    if kind == "named":
        names = [name for name, _ in parts]
        return f"named({tuple(names)!r})(*{_source(('tuple', *(part for _, part in parts)))})"
    if kind == "dict":
        return "{" + "".join(f"{name!r}: {_source(part)}, " for name, part in parts) + "}"
    return "(" + "".join(f"{_source(part)}, " for part in parts) + ")"


def _as_function(key: str, subscript: Tree, arguments: Tree, named: Tree, method: str) -> Any:
    listed = "".join(f"{_source(part)}, " for part in arguments[1:])
    keywords = f"**{_source(named)}" if named[1:] else ""
    call = f"configure({_source(subscript)}).{method}({listed}{keywords})"
    text = f"lambda read, written, integers, floats: {call}"
    return eval(text, {"configure": _find(key)._configure, "pointer": pointer, "named": _named_tuple})


@functools.cache
def _launcher(recipe: str) -> Any:
    version, *parts = ast.literal_eval(recipe)
    if version > RECIPE_VERSION:
        raise _core.error("unsupported", "a newer cuweld exported this program", None, "upgrade cuweld")
    key, subscript, arguments, named = parts
    return _as_function(key, subscript, arguments, named, "_run")


def run(recipe: str, read: Any, written: Any, integers: Any, floats: Any) -> None:
    _launcher(recipe)(read, written, integers, floats)


def _write_direct_call(node: Any, write_line: Callable[[str], None]) -> None:
    write_line(f"{node.python_kernel_name}.run({', '.join([*node.codegen_args(), *node.codegen_kwargs()])})")


def _run_on_fakes(*_: object) -> None:
    """Inductor calls this before it writes its code, which can then pass by the dispatcher's microseconds."""
    if registry := sys.modules.get("torch._inductor.codegen.custom_extern_kernel_codegen"):
        direct = registry.CustomCodegen(python=_write_direct_call)
        registry.CUSTOM_EXTERN_KERNEL_CODEGEN["torch.ops.cuweld.launch.default"] = direct


def _define() -> Any:
    library = torch.library.Library("cuweld", "FRAGMENT")
    schema = "(str recipe, Tensor[] read, Tensor(a!)[] written, SymInt[] integers, float[] floats) -> ()"
    # The compiler must not lay out a tensor otherwise than eager code does.
    strides = getattr(torch.Tag, "needs_exact_strides", None) or torch.Tag.needs_fixed_stride_order
    library.define(f"launch{schema}", tags=[strides])
    # A CUDA graph would keep the value that a tensor had, where that is passed as a number.
    unsafe = [torch.Tag.cudagraph_unsafe] if hasattr(torch.Tag, "cudagraph_unsafe") else []
    library.define(f"launch_uncaptured{schema}", tags=[strides, *unsafe])
    # TorchScript sees no write to the items of a list, and would drop the launch as dead code.
    library.define(f"launch_in_script{schema.replace('(a!)', '')}", alias_analysis="CONSERVATIVE")
    for name in ("launch", "launch_uncaptured", "launch_in_script"):
        library.impl(name, run, "CompositeExplicitAutograd")
        library.impl(name, torch.library.fallthrough_kernel, "Autograd")
        torch.library.register_fake(f"cuweld::{name}", _run_on_fakes, lib=library)
    torch.ops.cuweld.launch.default.run = run
    return library


_library = _define() if hasattr(torch.library, "register_fake") else None


# Recording


class _Flattener:
    def __init__(self) -> None:
        self.tensors: list[Any] = []
        self.integers: list[Any] = []
        self.floats: list[Any] = []

    def tree(self, value: Any) -> Tree:
        if isinstance(value, torch.Tensor):
            self.tensors.append(value)
            return "tensor", len(self.tensors) - 1, str(value.dtype), value.dim() == 0
        if value is None or isinstance(value, (str, bytes)):
            return "constant", value
        if isinstance(value, (bool, torch.SymBool)):
            return "constant", True if value else False  # noqa: SIM210 (Dynamo would keep bool() symbolic)
        if isinstance(value, (int, torch.SymInt)):
            if _is_huge(value):
                return "constant", operator.index(value)
            self.integers.append(value)
            return "integers", len(self.integers) - 1
        if isinstance(value, (float, torch.SymFloat)):
            self.floats.append(value)
            return "floats", len(self.floats) - 1
        if isinstance(value, complex):
            return "complex", self.tree(value.real), self.tree(value.imag)
        if isinstance(value, pointer):
            return "pointer", self.tree(value.array)
        if isinstance(value, dict):
            return "dict", *[(name, self.tree(part)) for name, part in value.items()]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return "named", *[(name, self.tree(getattr(value, name))) for name in value._fields]
        if isinstance(value, (tuple, list, range)):
            return "tuple", *[self.tree(part) for part in value]
        numpy = sys.modules.get("numpy")
        is_numpys = numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic))
        # Dynamo holds NumPy's arrays as tensors. Other tracers would keep a copy of one.
        if is_numpys and (value.ndim == 0 or torch.compiler.is_dynamo_compiling()):
            return self.tree(torch.as_tensor(value))
        if dataclasses.is_dataclass(value):
            return self.tree({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        return "unknown", type(value).__name__


def _is_huge(integer: Any) -> bool:
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return bool(statically_known_true(integer >= 2**63))


def _with_leaves(tree: Tree, leaves: dict[int, Tree]) -> Tree:
    """With each tensor replaced by its leaf."""
    kind, *parts = tree
    if kind == "tensor":
        return leaves[parts[0]]
    if kind in ("dict", "named"):
        return kind, *[(name, _with_leaves(part, leaves)) for name, part in parts]
    return (kind, *[_with_leaves(part, leaves) for part in parts]) if kind in ("tuple", "pointer") else tree


def _leaves(tree: Tree) -> Iterator[Tree]:
    kind, *parts = tree
    if kind not in ("dict", "named", "tuple", "pointer", "complex"):
        yield tree
        return
    for part in parts:
        yield from _leaves(part[1] if kind in ("dict", "named") else part)


@contextmanager
def _untraced() -> Iterator[None]:
    from torch.utils._python_dispatch import _disable_current_modes

    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)
    try:
        with _disable_current_modes(), torch._C.DisableTorchFunction(), torch._C._DisableFuncTorch():
            yield
    finally:
        torch._C._set_tracing_state(state)


def _rehearse(key: str, arguments: Tree, named: Tree, leaves: list[Tree]) -> tuple[list[int], bool]:
    """The tensors that the kernel may write to, and whether one stands for a number.

    The core checks the arguments as for a launch, and so knows the overload and what is const.
    """
    tensors = [leaf for leaf in leaves if leaf[0] == "tensor"]
    as_read = {index: ("read", index) for _, index, _, _ in tensors}
    any_shape = "tuple", ("constant", 1), ("constant", 1)
    trees = _with_leaves(arguments, as_read), _with_leaves(named, as_read)
    with _untraced():
        placeholders = {}
        for _, index, dtype_name, is_scalar in tensors:
            dtype = getattr(torch, dtype_name.removeprefix("torch."))
            zero = torch.zeros(dtype.itemsize, dtype=torch.uint8, device="cpu").view(dtype)[0]
            placeholders[index] = Placeholder(index, zero, () if is_scalar else (0,), 0)
        written = _as_function(key, any_shape, *trees, "_written")(
            placeholders, [], [0] * len(leaves), [0.0] * len(leaves)
        )
    return sorted(set(written)), any(each.is_number for each in placeholders.values())


@_constant
def _write_recipe(
    key: str, subscript: Tree, arguments: Tree, named: Tree
) -> tuple[str, str, tuple[int, ...]]:
    """The op's name, the recipe, and the places of the written tensors among all."""
    leaves = [*_leaves(subscript), *_leaves(arguments), *_leaves(named)]
    for kind, *parts in leaves:
        if kind == "unknown":
            message = f"a launch of {_find(key).name} cannot be recorded with this {parts[0]}"
            hint = "pass tensors, numbers, torch's streams, and tuples, dicts or dataclasses of those"
            raise _core.error("unsupported", message, None, hint)
    written, reads_numbers = _rehearse(key, arguments, named, leaves)
    reads_numbers |= any(leaf[0] == "tensor" for leaf in _leaves(subscript))
    read = [leaf[1] for leaf in leaves if leaf[0] == "tensor" and leaf[1] not in written]
    places = {index: ("read", place) for place, index in enumerate(read)}
    places.update({index: ("written", place) for place, index in enumerate(written)})
    trees = [_with_leaves(tree, places) for tree in (subscript, arguments, named)]
    op = "launch_in_script" if torch._C._is_tracing() else "launch_uncaptured" if reads_numbers else "launch"
    return op, repr((RECIPE_VERSION, key, *trees)), tuple(written)


def record(key: str, subscript: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
    has_stream = isinstance(subscript, tuple) and len(subscript) > _STREAM_PLACE
    stream = subscript[_STREAM_PLACE] if has_stream else None
    if isinstance(stream, torch.Stream):
        without_stream = (*subscript[:_STREAM_PLACE], None, *subscript[_STREAM_PLACE + 1 :])
        with torch.cuda.stream(stream):
            record(key, without_stream, arguments, named)
        return
    flat = _Flattener()
    # A stream's handle would not be the stream that the graph is run or captured in.
    shape = flat.tree(subscript) if stream is None else ("unknown", "stream")
    op, recipe, places = _write_recipe(key, shape, flat.tree(arguments), flat.tree(named))
    read = [tensor for place, tensor in enumerate(flat.tensors) if place not in places]
    written = [flat.tensors[place] for place in places]
    getattr(torch.ops.cuweld, op).default(recipe, read, written, flat.integers, flat.floats)


# Dynamo


@_constant
def _names_instance(key: str, outline: Any) -> bool:
    return bool(_find(key)._names_instance(outline))


@_constant
def _instance_key(key: str, arguments: Any) -> str:
    return str(_find(key)[arguments]._key)


def _outline(value: Any) -> Any:
    """Without its numbers, which may be symbolic."""
    if isinstance(value, (tuple, list)):
        return tuple([_outline(part) for part in value])
    return 1 if isinstance(value, (int, torch.SymInt, torch.Tensor)) else None


def _fixed(value: Any) -> Any:
    """A template's argument, which a symbolic size can be only at its present value."""
    if isinstance(value, (bool, torch.SymBool)):
        return True if value else False  # noqa: SIM210
    return operator.index(value) if isinstance(value, (int, torch.SymInt)) else value


class TracedKernel:
    def __init__(self, key: str) -> None:
        self._key = key

    def __getattr__(self, name: str) -> Any:
        """For one that has outlived its graph."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_find(self._key), name)

    def __getitem__(self, subscript: Any) -> Any:
        if not _names_instance(self._key, _outline(subscript)):
            return TracedLaunch(self._key, subscript)
        arguments = subscript if isinstance(subscript, tuple) else (subscript,)
        return TracedKernel(_instance_key(self._key, tuple([_fixed(part) for part in arguments])))


class TracedLaunch:
    def __init__(self, key: str, subscript: Any) -> None:
        self._key, self._subscript = key, subscript

    def __call__(self, /, *arguments: Any, **named: Any) -> None:
        if torch.compiler.is_dynamo_compiling():
            record(self._key, self._subscript, arguments, named)
        else:  # it has outlived a graph break
            launch(self._key, self._subscript, arguments, named)


# The other tracers


def _tracer() -> str | None:
    """What records this thread's operations, and has not recorded the caller as a whole."""
    if torch._C._is_tracing():
        # jit.trace keeps an autograd.Function as a call, and only its forward turns this mode off.
        misses = torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled()
        return "torch.jit.trace" if misses else None
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    find = getattr(proxies, "get_proxy_mode", None) or getattr(proxies, "get_innermost_proxy_mode", None)
    return "make_fx or torch.export" if find is not None and find() is not None else None


def _values(value: Any) -> Iterator[Any]:
    if isinstance(value, pointer):
        yield from _values(value.array)
    elif isinstance(value, (tuple, list, dict)):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _values(part)
    elif dataclasses.is_dataclass(value):
        yield from _values([getattr(value, field.name) for field in dataclasses.fields(value)])
    else:
        yield value


def launch(key: str, subscript: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
    _find(key)[subscript](*arguments, **named)


def _has_no_memory(tensor: Any) -> bool:
    return type(tensor).__name__ in ("FakeTensor", "FunctionalTensor")


def intercept(
    function: _core.Function, subscript: Any, arguments: tuple[Any, ...], named: dict[str, Any]
) -> bool:
    values = list(_values((subscript, arguments, named)))
    proxies = [value for value in values if isinstance(value, torch.fx.Proxy)]
    if proxies and subscript is not None:  # symbolic_trace's, which do not say what they stand for
        parts = function._key, subscript, arguments, named
        proxies[0].tracer.create_proxy("call_function", torch.fx.node.has_side_effect(launch), parts, {})
        return True
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    tracer = tensors and (_tracer() or (any(map(_has_no_memory, tensors)) and "a mode with fake tensors"))
    if not tracer:
        return False
    if subscript is None or _library is None:
        message = f"{tracer} cannot record {function.name}, and would leave it out of the graph"
        hint = "call it inside a torch.library.custom_op, which is recorded as a whole"
        raise _core.error("unsupported", message, None, hint)
    record(function._key, subscript, arguments, named)
    return True
