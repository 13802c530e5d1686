"""A Windows machine under Wine: a Korean user with a virtual environment, and stand-ins for Visual Studio."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

from stand_ins import msvc

TESTS = Path(__file__).resolve().parent.parent
WORK = TESTS.parent / "build" / "windows"
PREFIX = WORK / "prefix"
DRIVE = PREFIX / "drive_c"
HOME = DRIVE / "users" / "홍 길동"
VENV = HOME / "my env"
PACKAGES = VENV / "Lib" / "site-packages"
LAUNCHER = WORK / "launcher.exe"
LOCALES = {949: "ko_KR.UTF-8", 936: "zh_CN.UTF-8", 437: "C.UTF-8"}
SDK = "10.0.22621.0"
BUILD_TOOLS = "Program Files (x86)/Microsoft Visual Studio/2022/BuildTools"
# Debian's Wine has no preloader, so a heap at a random address now and then covers the page that every
# Windows process needs at 0x7ffe0000, and the process dies as it starts. Children inherit fixed addresses.
WINE = ["setarch", "-R", "wine"]
ENV = {
    "HOME": str(WORK),
    "PATH": os.environ["PATH"],
    "LOCPATH": str(WORK / "locales"),
    "LC_ALL": "C.UTF-8",
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    # Python's query of WMI crashes Wine 8.
    "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d;wbemprox=d",
    "KMP_AFFINITY": "disabled",  # torch's OpenMP would ask Wine 8 about NUMA nodes, and abort
    "PYTHONIOENCODING": "utf-8",
    "STAND_IN_SCRIPT": f"Z:{msvc.__file__}",
}
# Those of MSVC's headers that CUDA's include.
CRT_HEADERS = """assert.h cmath cstdarg cstdlib ctype.h functional limits.h math.h new stddef.h
stdio.h stdlib.h string.h time.h utility vector"""


def win(path):
    """A path as Windows programs know it."""
    return f"C:/{path.relative_to(DRIVE)}" if path.is_relative_to(DRIVE) else f"Z:{path}"


def unix(path):
    path = path.replace("\\", "/")
    return DRIVE / path[3:] if path[0] in "Cc" else Path(path[2:])


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
    return path


def put_launcher(path):
    write(path, LAUNCHER.read_bytes())


def mingw(*arguments):
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", "-s", "-static", *arguments], check=True)


def service(*command):
    """Wine's own processes outlive the command that starts them, and would hold its pipes."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run(command, env=ENV, timeout=300, check=False, **quiet)


def download(folder, *arguments):
    pip = [sys.executable, "-m", "pip", "download", "-q", "--only-binary=:all:", "-d", folder]
    subprocess.run([*pip, "--platform=win_amd64", "--python-version=3.12", *arguments], check=True)


def unpacked(name, *requirements):
    """Windows wheels, laid out as in site-packages. They stay for later runs."""
    folder = WORK / name
    if not folder.exists():
        wheels, draft = WORK / f"{name}-wheels", WORK / f"{name}-draft"
        download(wheels, *requirements)
        for wheel in wheels.iterdir():
            zipfile.ZipFile(wheel).extractall(draft)
        draft.rename(folder)
    return folder


def add_toolset(studio, version, oldest_cuda=None):
    toolset = studio / "VC/Tools/MSVC" / version
    for program in "Hostx64/x64/cl.exe", "Hostx64/x64/link.exe", "Hostx86/x86/cl.exe":
        put_launcher(toolset / "bin" / program)
    check = f"#error STL1002: Unexpected compiler version, expected CUDA {oldest_cuda} or newer.\n"
    write(toolset / "include/yvals_core.h", check if oldest_cuda else "")
    write(toolset / "lib/x64/msvcrt.lib")
    write(studio / "VC/Auxiliary/Build/vcvarsall.bat")  # by which nvcc knows Visual Studio
    return toolset


def add_headers_for_nvcc(toolset):
    """They would hide mingw's, so they serve only calls from nvcc."""
    for name in CRT_HEADERS.split():
        write(
            toolset / "include" / name, "#ifndef __NVCC__\n#include_next <%s>\n#endif\n".replace("%s", name)
        )
    for name in "crtdefs.h", "corecrt.h":
        own = f'#include "{TESTS}/stand_ins/crtdefs.h"'
        write(toolset / "include" / name, f"#ifdef __NVCC__\n{own}\n#else\n#include_next <{name}>\n#endif\n")


def add_sdk(kit, version=SDK):
    write(kit / "Include" / version / "ucrt/corecrt.h", "#include_next <corecrt.h>\n")
    write(kit / "Include" / version / "um/Windows.h")
    write(kit / "Lib" / version / "ucrt/x64/ucrt.lib")
    write(kit / "Lib" / version / "um/x64/kernel32.lib")


HOST_RUNTIME = """
    #define __global__
    enum cudaError_t { cudaErrorNoDevice = 100, cudaMemcpyDeviceToHost };
    static struct { int x; } threadIdx;
    template <class... T> cudaError_t cudaMalloc(T...) { return cudaErrorNoDevice; }
    #define cudaMemcpy cudaMalloc
    #define cudaGetLastError cudaMalloc
    #define cudaGetErrorString(status) "no device"
"""


def add_toolkit(folder, check=None):
    """A toolkit with a stand-in nvcc, which takes its version from a folder named like v12.6."""
    put_launcher(folder / "bin/nvcc.exe")
    for name in "bin/ptxas.exe", "nvvm/bin/cicc.exe", "lib/x64/cudart.lib", "lib/x64/cudart_static.lib":
        write(folder / name)
    write(folder / "include/cuda_runtime.h", HOST_RUNTIME)
    refusal = f"#if {check}\r\n\r\n#error -- unsupported Microsoft Visual Studio version!\r\n#endif\r\n"
    write(folder / "include/crt/host_config.h", refusal if check else "")
    return folder


class Box:
    """A project folder and a cache in the user's home, and a system drive of its own to install tools on."""

    def __init__(self, name):
        self.root = HOME / name
        self.path, self.cache, self.system = self.root / "내 작업", self.root / "cache", DRIVE / name
        self.calls = WORK / "calls" / name
        for folder in self.root, self.system, self.calls:
            shutil.rmtree(folder, ignore_errors=True)
        for folder in self.path, self.system, self.calls:
            folder.mkdir(parents=True)
        self.env = {
            **ENV,
            "CUWELD_CACHE_DIR": win(self.cache),
            "CUWELD_SYSTEM_ROOT": win(self.system),
            "TORCH_EXTENSIONS_DIR": win(self.root / "torch_extensions"),
            "STAND_IN_CALLS": win(self.calls),
        }

    def add_build_tools(self, version="14.42.34433", oldest_cuda="12.4"):
        add_sdk(self.system / "Program Files (x86)/Windows Kits/10")
        return add_toolset(self.system / BUILD_TOOLS, version, oldest_cuda)

    def add_cuda(self, release, check=None):
        return add_toolkit(self.system / f"Program Files/NVIDIA GPU Computing Toolkit/CUDA/v{release}", check)

    def write(self, name, text=""):
        return write(self.path / name, text)

    def add_dll(self, folder, name, source, *libraries):
        """NAME.dll in FOLDER/bin and its import library in FOLDER/lib."""
        dll, library = self.write(f"{folder}/bin/{name}.dll"), self.write(f"{folder}/lib/{name}.lib")
        mingw(
            "-shared",
            self.write(f"{folder}/{name}.c", source),
            *libraries,
            "-o",
            dll,
            f"-Wl,--out-implib={library}",
        )
        return library

    def start(self, program, *arguments, env=None, page=949, cwd=None):
        merged = {**self.env, "LC_ALL": LOCALES[page], **(env or {})}
        command = [win(word) if isinstance(word, Path) else word for word in (program, *arguments)]
        return subprocess.Popen(
            [*WINE, *command],
            env={name: win(x) if isinstance(x, Path) else x for name, x in merged.items() if x is not None},
            cwd=cwd or self.path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, *command, status=0, **options):
        process = self.start(*command, **options)
        try:
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
        assert status in (None, process.returncode), f"{command}\n{out}\n{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def cuweld(self, *arguments, **options):
        return self.run(VENV / "Scripts/cuweld.exe", *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.cuweld(*arguments, "--json", **options).stdout)

    def python(self, code, **options):
        return self.run(VENV / "Scripts/python.exe", "-c", textwrap.dedent(code), **options)

    def commands(self, tool):
        """The calls that a stand-in has had, oldest first."""
        calls = [msvc.Call(path, PREFIX) for path in sorted(self.calls.glob("*.call"))]
        return [call for call in calls if call.tool == tool]


def set_up():
    """Starts Wine, and installs the wheel that `make windows-wheel` built."""
    mingw("-municode", TESTS / "stand_ins/msvc_launcher.c", "-o", LAUNCHER)
    PREFIX.mkdir(exist_ok=True)
    service("wineserver", "--persistent")
    service(*WINE, "winecfg", "-v", "win10")
    shutil.rmtree(HOME, ignore_errors=True)
    box = Box("set-up")
    box.run(WORK / "python/python.exe", "-m", "venv", "--without-pip", VENV)
    tools = unpacked("tools", "pip", "pybind11", "setuptools", "nanobind")
    shutil.copytree(tools, PACKAGES, dirs_exist_ok=True)
    write(PACKAGES / "wine.pth", "import _winapi; vars(_winapi).pop('CopyFile2', 0)  # Wine 8 lacks it\n")
    (wheel,) = (WORK / "dist").iterdir()
    box.run(VENV / "Scripts/python.exe", "-m", "pip", "install", "--no-index", "--no-compile", wheel)
