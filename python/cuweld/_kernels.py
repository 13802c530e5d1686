"""Modules of bare kernels: the names that the core found, as attributes."""

import sys

from . import _core, _loading, _tracing
from ._loading import kernel_modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any
else:
    ModuleType = type(sys)


class Variable:
    """A __constant__ or __device__ variable, on the current GPU."""

    def __init__(self, name: str, handle: object) -> None:
        self._name, self._handle = name, handle
        self._pointed_to: object = None

    def get(self) -> "Any":
        """A copy of its value: a number, a NumPy array, or a dict of a struct's members."""
        value, dtype, shape = _core.read_variable(self._handle)
        if dtype is None:
            return value
        import numpy

        return numpy.frombuffer(value, dtype).reshape(shape)

    def set(self, value: object) -> None:
        self._pointed_to = value if _core.write_variable(self._handle, value) else None

    def __getitem__(self, key: object) -> "Any":
        return self.get()[key]

    def __setitem__(self, key: object, value: object) -> None:
        if key is Ellipsis or (isinstance(key, slice) and key == slice(None) and hasattr(value, "__len__")):
            self.set(value)
        else:
            whole = self.get()
            whole[key] = value
            self.set(whole)

    def __array__(self, dtype: object = None, copy: object = None) -> "Any":
        return sys.modules["numpy"].asarray(self.get(), dtype)

    def __repr__(self) -> str:
        return f"<variable {self._name}>"


class KernelModule(ModuleType):
    """Also stands for each namespace. Assigning to a variable's name sets the variable."""

    def __setattr__(self, name: str, value: object) -> None:
        variable = self.__dict__.get(name)
        if isinstance(variable, Variable):
            variable.set(value)
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> "Any":
        if name == "__build__" and "__report__" in self.__dict__:
            import json

            return json.loads(self.__dict__["__report__"])
        known = ", ".join(key for key in self.__dict__ if not key.startswith("__") and "::" not in key)
        raise AttributeError(f"{self.__name__} has no kernel, function or variable {name!r}; it has {known}")


def _template_argument(value: "Any") -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or type(value).__name__ in ("bool", "bool_"):  # NumPy's too
        return "true" if value else "false"
    if hasattr(type(value), "__index__"):
        return str(value.__index__())
    name = value.__name__ if isinstance(value, type) else str(value).rpartition(".")[2]
    if not _core.names_dtype(name) and name not in ("bool", "int", "float"):
        message = f"{value!r} cannot be a template argument"
        raise _core.error("usage", message, None, "give integers, dtypes, or C++ in a string")
    return str(name)


def _binder(verbose: bool) -> "Callable[[object, str], Callable[[object], object]]":
    def bind(part: object, name: str) -> "Callable[[object], object]":
        built: dict[str, object] = {}

        def instantiate(key: object) -> object:
            text = ", ".join(map(_template_argument, key if isinstance(key, tuple) else [key]))
            instance = _core.instantiate(part, name, text, verbose)
            return built.setdefault(instance.name, instance)

        return instantiate

    return bind


_tracing.show_to_dynamo()


def load(request: "dict[str, object]", *, verbose: bool) -> ModuleType:
    _tracing.define_op()
    request = {**request, **_loading.this_python()}
    identity, name, report, members = _core.load_kernels(request, kernel_modules, _binder(verbose), verbose)
    if identity in kernel_modules:
        kernel_modules[identity].__dict__["__report__"] = report
        return kernel_modules[identity]
    module = KernelModule(name)
    module.__report__ = report
    for full_name, member in members.items():
        *namespaces, last = full_name.split("::")
        scope = module
        for namespace in namespaces:
            scope = scope.__dict__.setdefault(namespace, KernelModule(f"{scope.__name__}.{namespace}"))
        value = Variable(full_name, *member) if isinstance(member, tuple) else member
        scope.__dict__[last] = module.__dict__[full_name] = value
    return kernel_modules.setdefault(identity, module)
