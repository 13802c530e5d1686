"""Prints the TOML file named by its argument as a tree: each value in order, with a NUL after each word.

A value is its type and its text. An array's text is its length, and its items follow; so do a table's, each
after its key. A file that cannot be read gives the one value "error", whose text says why.
"""

import importlib
import sys
from collections.abc import Iterator
from typing import Any


def words(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from ("table", str(len(value)))
        for key, item in value.items():
            yield from (key, *words(item))
    elif isinstance(value, list):
        yield from ("array", str(len(value)))
        for item in value:
            yield from words(item)
    elif isinstance(value, bool):
        yield from ("boolean", str(value).lower())
    else:
        yield {str: "string", int: "integer", float: "float"}.get(type(value), "date")
        yield str(value)


def read(path: str) -> list[str]:
    for name in "tomllib", "tomli", "pip._vendor.tomli":
        try:
            parser = importlib.import_module(name)
            break
        except ImportError:
            pass
    else:
        sys.exit(f"run `{sys.executable} -m pip install tomli`")
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        found = list(words(parser.loads(text)))
    except UnicodeDecodeError:
        return ["error", "it is not saved as UTF-8, which TOML requires"]
    except (parser.TOMLDecodeError, RecursionError) as error:
        pasted = any(character in text for character in "\u00a0\u201c\u201d")
        return ["error", f"{error}{'; it holds no-break spaces or curly quotes' if pasted else ''}"]
    return ["error", "a string holds a NUL character"] if any("\0" in word for word in found) else found


# The first NUL ends whatever a sitecustomize printed.
sys.stdout.flush()
sys.stdout.buffer.write("\0".join(["", *read(sys.argv[1]), ""]).encode())
