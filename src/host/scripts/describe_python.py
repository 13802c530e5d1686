"""Prints facts about the interpreter that runs it, as NAME=VALUE with a NUL after each."""

import os
import site
import sys
import sysconfig


def main() -> None:
    paths = sysconfig.get_paths()
    headers = [paths["include"], paths["platinclude"]]
    facts = [
        ("executable", sys.executable),
        ("version", ".".join(map(str, sys.version_info[:3]))),
        ("module_suffix", sysconfig.get_config_var("EXT_SUFFIX")),
        ("prefix", sys.prefix),
        ("base_prefix", sys.base_prefix),
    ]
    facts += [("include_dir", folder) for folder in dict.fromkeys(headers) if os.path.isdir(folder)]
    facts += [("search_path", os.path.abspath(folder)) for folder in sys.path]
    # A .pth file that comes, goes or is edited changes the search path.
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    facts += [("watch", folder) for folder in dict.fromkeys([*folders, *headers, sys.executable])]
    for folder in filter(os.path.isdir, folders):
        names = [name for name in os.listdir(folder) if name.endswith(".pth")]
        facts += [("watch", os.path.join(folder, name)) for name in names]
    facts = [(name, value.replace(os.sep, "/")) for name, value in facts]
    # The first NUL ends whatever a sitecustomize printed.
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\0" + b"".join(os.fsencode(f"{name}={value}\0") for name, value in facts))


main()
