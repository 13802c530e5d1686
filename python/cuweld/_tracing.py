"""Lets torch's tracers see a launch, which cuweld._torch_op then records. It is imported without torch.

Dynamo, the tracer of torch.compile, reads Python and cannot look into C. So it is shown Python versions of
`kernel[...]` and of a launch's call. The other tracers run the real ones, which hand over to `intercept`.
"""

import sys

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _is_dynamo_reading() -> bool:
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    return (
        compiler is not None and hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling()
    )


# With exactly two parameters, the interpreter would come to call it in place of the type's own slot.
def _subscript(self: _core.Function, key: object, *_: object) -> "Any":
    if not _is_dynamo_reading():
        return self[key]
    from . import _torch_op

    return _torch_op.TracedKernel(self._key)[key]


def _call(self: _core.Launch, /, *arguments: object, **named: object) -> None:
    if not _is_dynamo_reading():
        return self(*arguments, **named)
    from . import _torch_op

    return _torch_op.record(self._kernel._key, self._subscript, arguments, named)


def show_to_dynamo() -> None:
    _core.show_to_dynamo(_subscript, _call)


def define_op() -> None:
    """An exported program needs the op before it can be loaded. It takes torch 2.4 or later."""
    if hasattr(getattr(sys.modules.get("torch"), "library", None), "register_fake"):
        __import__("cuweld._torch_op")


def intercept(
    function: _core.Function,
    subscript: object,
    arguments: "tuple[object, ...]",
    named: "dict[str, object] | None",
) -> bool:
    """Records the call if a tracer would otherwise miss it. `subscript` is None for a host function."""
    from . import _torch_op

    return _torch_op.intercept(function, subscript, arguments, named or {})


class SymbolicLaunch:
    """A launch whose grid may hold a tracer's numbers."""

    def __init__(self, kernel: _core.Function, subscript: object) -> None:
        self._kernel, self._subscript = kernel, subscript

    def __call__(self, /, *arguments: object, **named: object) -> None:
        if not intercept(self._kernel, self._subscript, arguments, named):
            self._kernel._configure(self._subscript)._run(*arguments, **named)
