"""Runs a command as an image without compilers would.

    unshare --mount python production.py SETTINGS COMMAND...

SETTINGS is JSON: `hide` lists files and folders, and `reach` the folders that the command must get to.
Root hands over to the user nobody. The mounts are seen only by the command.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

BIND, RECURSIVE, NOBODY = 0x1000, 0x4000, 65534
libc = ctypes.CDLL(None, use_errno=True)


def mount(source, target, kind=None, flags=0, options=None):
    if libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options):
        raise OSError(ctypes.get_errno(), "cannot mount", str(target))


def empty(folder):
    mount("none", folder, b"tmpfs", options=b"mode=755")


def open_the_way(folders):
    """Python and pytest's files may lie in private folders. Those are replaced by ones with nothing else."""
    handles = {folder: os.open(folder, os.O_PATH) for folder in folders}
    for folder, handle in sorted(handles.items()):
        for parent in reversed(folder.parents):
            if parent.exists() and not parent.stat().st_mode & 1:
                empty(parent)
        if not folder.exists():
            folder.mkdir(parents=True)
            mount(f"/proc/self/fd/{handle}", folder, flags=BIND | RECURSIVE)


def main():
    settings, *command = sys.argv[1:]
    settings, cwd = json.loads(settings), os.getcwd()
    os.umask(0o022)
    if settings["as_nobody"]:
        open_the_way([Path(folder).resolve() for folder in settings["reach"]])
    for path in map(Path, settings["hide"]):
        if path.is_dir():
            empty(path)
        elif path.exists():
            mount(os.devnull, path, flags=BIND)
    if settings["as_nobody"]:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    os.chdir(cwd)
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
