import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Flags: TypeAlias = str | Iterable[str]

class Options(TypedDict, total=False):
    name: str | None
    arch: str | float | Iterable[str | float] | None
    cuda: Path | float | None
    cudnn: Path | float | None
    host_compiler: Path | None
    compiler: str | None
    device: str | None
    include_dirs: Paths | None
    defines: str | Iterable[str | tuple[str, object]] | Mapping[str, object] | None
    libraries: Paths | None
    library_dirs: Paths | None
    cflags: Flags | None
    cuda_flags: Flags | None
    ldflags: Flags | None
    rdc: bool
    debug: bool
    lineinfo: bool
    lazy: bool
    instances: str | Iterable[str] | None
    keep: Path | None
    verbose: bool
