"""Says where Python would find each package from a folder, without running any of its code.

The arguments are the folder and the names; with no name, it describes every package that has binaries.
It prints NAME=VALUE with a NUL after each, and "module" starts the facts of a package.
"""

import importlib.machinery
import importlib.metadata
import importlib.util
import json
import os
import re
import sys
import urllib.parse
from collections.abc import Iterator

BINARY = re.compile(r"\.(so(\.[\d.]+)?|pyd|dll)$")
IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[^#;\n]*)", re.M)
LOADED_BY_NAME = re.compile(r"""\b(?:load_\w+|import_module|find_spec)\(\s*["']\.?(_\w+)["']""")


def say(name: str, value: object) -> None:
    if value:
        sys.stdout.buffer.write(os.fsencode(f"{name}={value}\0".replace(os.sep, "/")))


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


class Installed:
    """A distribution, as its installer recorded it."""

    def __init__(self, distribution: importlib.metadata.Distribution) -> None:
        self.distribution = distribution
        self.name = distribution.metadata["Name"] or ""
        self.site = os.path.abspath(str(distribution.locate_file("")))
        files = [line.rsplit(",", 2)[0] for line in (distribution.read_text("RECORD") or "").splitlines()]
        self.binaries = [name for name in files if BINARY.search(name) and not name.startswith("..")]
        tops = [name.split("/")[0] for name in files if name.endswith(".py") or BINARY.search(name)]
        tops = [top.split(".")[0] for top in tops if not top.endswith(".libs")]
        tops += (distribution.read_text("top_level.txt") or "").split()
        self.tops = sorted(
            {top for top in tops if top.isidentifier() and not top.startswith("__")},
            key=lambda top: (canonical(top) != canonical(self.name), -tops.count(top), top),
        )
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        self.url, self.folder = origin.get("url"), None
        self.editable = origin.get("dir_info", {}).get("editable")
        if "vcs_info" in origin:
            self.url = f"{origin['vcs_info']['vcs']}+{self.url}@{origin['vcs_info']['commit_id']}"
            self.url += f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
        elif "dir_info" in origin:
            path = urllib.parse.unquote(urllib.parse.urlsplit(self.url).path)
            self.url, self.folder = None, re.sub(r"^/(?=\w:)", "", path)
        elif not files and os.path.isfile(os.path.join(self.site, "setup.py")):  # setup.py develop
            self.folder, self.editable = self.site, True
        self.is_recorded = bool(files)

    def describe(self) -> None:
        say("distribution", self.name)
        say("version", self.distribution.version)
        say("url", self.url)
        say("source", self.folder)
        say("editable", self.editable)
        for requirement in self.distribution.requires or []:
            say("requires", requirement)
        for name in self.binaries:
            say("recorded", os.path.join(self.site, name))


def all_installed() -> list[Installed]:
    found: dict[str, Installed] = {}
    for distribution in importlib.metadata.distributions():
        try:
            each = Installed(distribution)
        except (OSError, ValueError, KeyError, TypeError):  # the remains of an install that broke off
            continue
        if each.name:
            found.setdefault(canonical(each.name), each)
    return list(found.values())


def locations(top: str, first: list[str]) -> list[str]:
    sys.path[:0] = first
    try:
        # This script's own imports would be answered from sys.modules.
        spec = (first and importlib.machinery.PathFinder.find_spec(top)) or importlib.util.find_spec(top)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        return list(dict.fromkeys(os.path.abspath(place) for place in places if os.path.exists(place)))
    except (ImportError, ValueError):
        return []
    finally:
        del sys.path[: len(first)]


def binds(package: str, text: str, name: str) -> bool:
    """Whether a package's __init__.py gives the name a value other than by importing that submodule."""
    other = rf"from[ \t]+(?!\.\s|{re.escape(package)}\s)\S+[ \t]+import[ \t]+(\([^)]*|[^\n]*)\b{name}\b"
    return bool(re.search(rf"\b{name}[ \t]*(:.*)?=(?!=| *None)|\b(def|class|as)\s+{name}\b|{other}", text))


def imports(root: str) -> Iterator[str]:
    """The modules that the import statements of a package may mean."""
    site = os.path.dirname(root)
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name.isidentifier() and name not in ("tests", "build")]
        package = os.path.relpath(folder, site).split(os.sep)
        for file in (name for name in files if name.endswith(".py")):
            text = read(os.path.join(folder, file))
            yield from (f"{package[0]}.{name}" for name in LOADED_BY_NAME.findall(text))
            for source, names in IMPORT.findall(text):
                dots = len(source) - len(source.lstrip("."))
                base = [
                    *(package[: len(package) + 1 - dots] if dots else []),
                    *filter(None, source.split(".")),
                ]
                yield ".".join(base)
                init = os.path.join(site, *base, "__init__.py")
                for words in map(str.split, names.strip("()").split(",")):
                    if not words or not re.fullmatch(r"[\w.]+", words[0]):
                        continue
                    if not source:
                        yield words[0]
                    elif base[:1] == package[:1] and os.path.isfile(init):
                        stem = os.path.join(site, *base, words[0])
                        if not os.path.isfile(f"{stem}.py") and not binds(
                            ".".join(base), read(init), words[0]
                        ):
                            yield ".".join([*base, words[0]])


def describe(module: str, folder: str, owner: "Installed | None", with_imports: bool) -> None:
    top = module.split(".")[0]
    say("module", module)
    found, installed = locations(top, [folder] if folder else []), locations(top, [])
    with_imports &= not (owner and owner.binaries and found == installed)  # such a package can be very large
    for location in found:
        say("location", location)
        if with_imports and os.path.isfile(os.path.join(location, "__init__.py")):
            for name in sorted(set(imports(location))):
                say("imports", name)
    for location in installed:
        say("installed", location)
    if owner:
        owner.describe()


def main() -> None:
    folder, *names = sys.argv[1:]
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\0")  # ends whatever a sitecustomize printed
    installed = all_installed()
    for name in names:
        named = [each for each in installed if canonical(each.name) == canonical(name) and each.tops]
        top = name.split(".")[0]
        if named and not (top.isidentifier() and locations(top, [folder])):
            describe(named[0].tops[0], folder, named[0], True)
        else:
            owners = [each for each in [*named, *installed] if top in each.tops]
            describe(name.replace("-", "_"), folder, owners[0] if owners else None, True)
    for each in [] if names else sorted(installed, key=lambda each: canonical(each.name)):
        if each.tops and (each.binaries or each.editable or not each.is_recorded):
            describe(each.tops[0], "", each, False)


main()
