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
    local_version: str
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

def build_extensions(
    requests: list[dict[str, object]], verbose: bool, jobs: int, /
) -> list[tuple[str, list[str]]]:
    """Like build, with bare kernels too. Each one's report, and the files that bare kernels became."""

def survey(request: dict[str, object], /) -> dict[str, bool]:
    """has_main and has_torch_library, from reading the sources."""

def run_commands(request: dict[str, object], lines: list[str], has_ninja: bool, verbose: bool, /) -> bool:
    """Run the lines in the request's flags_dir, or else the build.ninja there. False if ninja should."""

def note_left_to_torch(name: str, /) -> None:
    """Tells a recording that is being made that it lacks this extension."""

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

    name: str
    overloads: tuple[Function, ...]
    registers: int
    shared_bytes: int
    local_bytes: int
    ptx: str
    sass: str
    _key: str  # the build's identity and the name
    # Each one's kind, a template's head, and the parameters: name, text, and whether it may be written to.
    _declarations: list[tuple[str, str | None, list[tuple[str | None, str, bool]]]]

    def __getitem__(self, key: object, /) -> Any: ...
    def __call__(self, *arguments: object, **named: object) -> Any: ...
    def _names_instance(self, key: object, /) -> bool: ...
    def _configure(self, key: object, /) -> Launch:
        """A subscript that no tracer is asked about."""

class Launch:
    _kernel: Function
    _subscript: object

    def __call__(self, *arguments: object, **named: object) -> None: ...
    def _run(self, *arguments: object, **named: object) -> None:
        """A call that no tracer is asked about."""

    def _written(self, *arguments: object, **named: object) -> list[int]: ...
    def _for_xla(self, *arguments: object, **named: object) -> bytes: ...

def show_to_dynamo(subscript: Callable[..., object], call: Callable[..., object], /) -> None: ...
def xla_handler(on_gpu: bool, /) -> object: ...
def names_dtype(name: str, /) -> bool: ...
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
