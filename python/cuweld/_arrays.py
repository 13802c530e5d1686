"""The ways of each array library, for the core, which calls these where it has no quick path of its own."""

import operator
import sys

from . import pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# As Protocol in src/python/array_views.c.
BY_ADAPTER, BY_NUMPY, BY_CUDA_INTERFACE, BY_EXCHANGE, BY_POINTER, BY_PLACEHOLDER = range(6)

_ON_GPU = (2, 13)  # DLPack's device types
_DEFAULT_STREAM, _DO_NOT_WAIT = 1, -1
_PLAIN_TENSORS = ("torch", "Tensor"), ("torch.nn.parameter", "Parameter")
_USER_DEFINED = 2  # as NumPy's dtype.isbuiltin


class Placeholder:
    """Stands for a traced array or number while a launch is rehearsed. `array` is one zero of its type."""

    is_number = False  # until its value is asked for

    def __init__(self, index: int, array: "Any", shape: "tuple[int, ...]", size: int) -> None:
        self.index, self.array, self.dtype, self.shape, self.size = index, array, array.dtype, shape, size

    def item(self) -> object:
        self.is_number = True
        return self.array.item()


def _is_from(kind: type, *libraries: str) -> bool:
    return any(str(base.__module__).partition(".")[0] in libraries for base in kind.__mro__)


def protocol(kind: type) -> "tuple[int, object, bool]":
    """How to view a type's arrays, its DLPack exchange API if that is the way, and whether it is torch's."""
    exchange = getattr(kind, "__dlpack_c_exchange_api__", None)
    if issubclass(kind, (pointer, Placeholder)):
        return BY_POINTER if issubclass(kind, pointer) else BY_PLACEHOLDER, None, False
    if _is_from(kind, "jax", "jaxlib"):
        return BY_ADAPTER, None, False
    if _is_from(kind, "torch"):
        return BY_EXCHANGE, exchange, issubclass(kind, sys.modules["torch"].Tensor)
    if hasattr(kind, "__array_struct__") and hasattr(kind, "__setitem__"):
        return BY_NUMPY, None, False
    if hasattr(kind, "__cuda_array_interface__"):
        return BY_CUDA_INTERFACE, None, False
    return BY_EXCHANGE, exchange, False


def traceable(kind: type) -> int:
    """As Traceable in src/python/array_views.h."""
    if _is_from(kind, "numpy", "cupy", "jax", "jaxlib"):
        return 0
    return 1 if (kind.__module__, kind.__name__) in _PLAIN_TENSORS else 2


def export(value: "Any") -> "tuple[object, int | None, bool] | None":
    """Something that the core can view, the stream that its library uses, and whether it is read-only."""
    kind = type(value)
    if _is_from(kind, "jax", "jaxlib"):
        if isinstance(value, sys.modules["jax"].core.Tracer):
            raise BufferError("JAX is tracing it; launch through cuweld.jax.call")
        return value.block_until_ready().__dlpack__(), None, True
    if _is_from(kind, "torch") and hasattr(value, "__dlpack__"):
        if not value.is_cuda:
            return value.detach().__dlpack__(), None, False
        stream = sys.modules["torch"].cuda.current_stream(value.device).cuda_stream
        return value.detach().__dlpack__(stream=_DO_NOT_WAIT), stream, False
    if hasattr(value, "__cuda_array_interface__"):
        return value, None, False
    if hasattr(value, "__dlpack__"):
        stream = _DEFAULT_STREAM if value.__dlpack_device__()[0] in _ON_GPU else None
        try:
            return value.__dlpack__(stream=stream, max_version=(1, 0)), None, False
        except TypeError:
            return value.__dlpack__(stream=stream), None, False
    if _is_from(kind, "numpy") or address(value, False) is not None:
        return None
    if not hasattr(value, "__array_interface__"):
        try:
            value = memoryview(value)
        except TypeError:
            return None
    import numpy

    return numpy.asarray(value), None, False


def torch_hooks() -> "tuple[object, ...]":
    """As `torch` in src/python/tensors.c."""
    torch = sys.modules["torch"]
    __import__("torch.fx")
    increment = getattr(torch._C, "_increment_version", None)
    takes_many = tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 5)

    # Before 2.5 it takes one tensor, and refuses those that have no version. Before 2.1 there is none.
    def increment_each(tensors: "Any") -> None:
        for tensor in tensors:
            if not tensor.is_inference():
                increment(tensor) if increment else tensor.detach().unsqueeze(0)[:0].zero_()

    return (
        torch.Tensor.is_neg,
        torch.Tensor.is_conj,
        increment if takes_many else increment_each,
        torch._C._is_tracing,
        getattr(torch._C, "_len_torch_dispatch_stack", int),
        vars(torch.fx._symbolic_trace),
        "_is_fx_tracing_flag",
    )


def added_dtype_name(value: "Any") -> "str | None":
    dtype = getattr(value, "dtype", None)
    return str(dtype) if dtype is not None and getattr(dtype, "isbuiltin", 0) == _USER_DEFINED else None


def record_flags(array: "Any") -> "tuple[bool, bool, bool]":
    """Contiguous, read-only, and made of plain bytes in this machine's order."""
    flags, dtype = array.flags, array.dtype
    return flags.c_contiguous, not flags.writeable, dtype.isnative and not dtype.hasobject


def type_name(value: object) -> str:
    if isinstance(value, Placeholder):
        return f"a traced {'array' if value.shape else 'number'} of {str(value.dtype).rpartition('.')[2]}"
    kind = type(value)
    module = kind.__module__.partition(".")[0]
    return kind.__name__ if module in ("builtins", "__main__") else f"{module}.{kind.__name__}"


def plain_number(value: "Any", is_character: bool) -> "tuple[object, str | None] | None":
    """A library's scalar as a Python number, and the name of its dtype."""
    if isinstance(value, (str, bytes)):
        return (ord(value), None) if is_character and len(value) == 1 and value.isascii() else None
    if hasattr(value, "dtype"):
        return (value.item(), str(value.dtype).rpartition(".")[2]) if value.shape == () else None
    if hasattr(value, "_type_") and hasattr(value, "value"):  # ctypes
        return value.value, None
    if hasattr(value, "__index__"):
        return operator.index(value), None
    return (float(value), None) if hasattr(value, "__float__") else None


def address(value: "Any", may_be_integer: bool) -> "int | None":
    if (
        _is_from(type(value), "ctypes", "_ctypes")
        and hasattr(value, "_type_")
        and not hasattr(value, "_length_")
    ):
        ctypes = sys.modules["ctypes"]
        if isinstance(value, (ctypes.c_void_p, ctypes._Pointer)):
            return ctypes.cast(value, ctypes.c_void_p).value or 0
    return operator.index(value) if may_be_integer and hasattr(value, "__index__") else None


def stream_handle(value: "Any") -> "int | None":
    if isinstance(value, int):
        return None if isinstance(value, bool) or value < 0 else value
    for name in ("cuda_stream", "ptr"):  # torch's and CuPy's
        if hasattr(value, name) and hasattr(value, "synchronize"):
            return int(getattr(value, name))
    return int(value.__cuda_stream__()[1]) if hasattr(value, "__cuda_stream__") else None


def _by_name(values: "dict[str, object]", names: "list[str]") -> "tuple[object, ...]":
    for problem, odd in (("has no", set(values) - set(names)), ("also needs the", set(names) - set(values))):
        if odd:
            raise ValueError(
                f"the struct {problem} member {sorted(odd, key=str)[0]!r}; it has {', '.join(names)}"
            )
    return tuple(values[name] for name in names)


def parts(value: "Any", members: "str | None", size: int) -> "tuple[object, ...] | bytes | None":
    """The items of an array or the members of a struct, in order; or all its bytes.

    `members` lists a struct's names. It is empty for an array, and None if they are not all known.
    """
    names = members.split(", ") if members else []
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, dict):
        return _by_name(value, names) if names else None
    if isinstance(value, complex):
        return value.real, value.imag
    if hasattr(value, "_fields") and set(value._fields) == set(names):  # a named tuple
        return _by_name(value._asdict(), names)
    if isinstance(value, (tuple, list, range)):
        return tuple(value)
    fields = getattr(getattr(value, "dtype", None), "names", None)
    if fields and members != "":
        if value.size == 1 and set(fields) == set(names):
            return tuple(value.reshape(())[name][()] for name in names)
        return bytes(value.tobytes())
    if names and all(hasattr(value, name) for name in names) and not hasattr(value, "dtype"):
        return tuple(getattr(value, name) for name in names)
    if hasattr(value, "_fields_"):  # a ctypes structure
        return bytes(value)
    if hasattr(value, "_length_"):  # a ctypes array
        return tuple(value)
    if members is None:
        return bytes(value.tobytes()) if getattr(value, "nbytes", None) == size else None
    items = value.tolist() if hasattr(value, "tolist") else None
    return parts(items, members, size) if isinstance(items, (list, complex)) else None
