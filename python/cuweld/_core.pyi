from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict, type_check_only

version: str

class Error(Exception):
    """A failure, with a stable `code`, a `hint` and the compiler's `output`."""

    code: str
    hint: str | None
    output: str | None

@type_check_only
class Built(TypedDict):
    name: str
    binary: str  # in the cache, under a path that no other content ever has
    path: str  # in the output folder, if the request named one
    dll_dirs: list[str]  # on Windows: where the DLLs of its libraries may be
    uses_origin: bool  # its run path starts from the folder that it is loaded from
    uses_torch: bool
    uses_nanobind: bool
    registers_ops: bool
    op_namespaces: list[str]
    report: str | None  # as `cuweld build --json`; only of what is built for a wheel

@type_check_only
class Guard(TypedDict):
    torch: str | None  # the requirement
    torch_cuda: int
    cxx11_abi: bool  # whether to check it
    libraries: list[tuple[str, str, str]]  # NVIDIA's: the name, its folder in site-packages, the requirement
    dlls: list[tuple[str, str, str]]  # that another machine may lack: what needs it, the name, the remedy

@type_check_only
class Wheel(TypedDict):
    tags: tuple[str, str, str]
    requirements: list[str]
    stray_libraries: list[str]  # that nothing is known to bring
    torch_requirement: str | None
    archs: list[str]
    cxx_abi: str | None
    guards: list[tuple[str, Guard]]  # for each module that needs one

@type_check_only
class Toolkit(TypedDict):
    root: str
    include_dirs: list[str]
    library_dirs: list[str]
    arch_flags: list[str]  # nvcc's, if the request has with_cuda
    notes: list[str]

def build(requests: list[dict[str, object]], verbose: bool, jobs: int, /) -> list[Built]:
    """Build as one graph. A request has the keys of cuweld.h; a list sets its key once for each item."""

def run_commands(request: dict[str, object], lines: list[str], has_ninja: bool, verbose: bool, /) -> bool:
    """Run the lines in the request's flags_dir, or else the build.ninja there. False if ninja should."""

def copy_for_reload(binary: str, others: list[str], serial: int, /) -> str:
    """A copy in the cache that shares statics with `others`, but not with its own earlier builds."""

def toolkit_for_torch(request: dict[str, object], /) -> Toolkit:
    """The toolkit that a torch extension would be built with. `cudnn` is torch's CUDNN_HOME."""

def is_torch_cuda_source(path: str, /) -> bool: ...
def has_wrapped_nvcc() -> bool:
    """Whether PYTORCH_NVCC runs anything but nvcc, perhaps behind a compiler cache."""

def read_project(request: dict[str, object], /) -> list[tuple[str, list[tuple[str, str]]]]:
    """The name and the settings of each extension in this folder's pyproject.toml."""

def included_files(request: dict[str, object], /) -> list[str]:
    """The user's files that the sources include, with links resolved."""

def binary_file_name(name: str, is_program: bool, /) -> str:
    """Of a program or a shared library."""

def describe_wheel(
    files: list[Path], reports: list[dict[str, Any]], stock_tags: tuple[str, str, str], /
) -> Wheel:
    """What the binaries among the files need, given the reports of the builds that made them."""

def explain_import(request: dict[str, object], /) -> tuple[str, str] | None:
    """The cause and the remedy, if the request's file_name cannot be imported."""

def error(code: str, message: str, output: str | None, hint: str | None, /) -> Error: ...
def load_dlls(request: dict[str, object], /) -> None: ...
def trial_load(path: str, /) -> str | None:
    """Load a library in a copy of this process. None if the copy lived, else what it printed."""

def terminal_width() -> int: ...

class Function:
    """The kernels, kernel templates and host functions of one name."""

    def __getitem__(self, key: object, /) -> Any: ...
    def __call__(self, *arguments: object, **named: object) -> Any: ...

def load_kernels(
    request: dict[str, object],
    loaded: Mapping[str, object],
    binder: Callable[[object, str], Callable[[object], object]],
    verbose: bool,
    /,
) -> tuple[str, str, str, dict[str, object]]:
    """The build's identity, name and report, and its members unless `loaded` has that identity."""

def instantiate(part: object, name: str, arguments: str, verbose: bool, /) -> Function: ...
def read_variable(variable: object, /) -> tuple[Any, str | None, list[int]]: ...
def write_variable(variable: object, value: object, /) -> bool:
    """True if the variable now points into arrays of the value."""

def release_memory() -> None:
    """Free the GPU memory that is kept for copies of host arrays."""
