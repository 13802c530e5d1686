"""Prints unmet=TEXT, with a NUL after it, for each requirement that the environment does not meet.

usage: REQUIREMENT...
"""

import importlib
import os
import sys
from importlib import metadata
from typing import Any


def is_met(text: str) -> bool:
    """Where no parser is installed, nothing counts as met, and the installer decides."""
    for name in "packaging.requirements", "pip._vendor.packaging.requirements":
        try:
            requirement: Any = importlib.import_module(name).Requirement(text)
            if requirement.marker and not requirement.marker.evaluate():
                return True
            version = metadata.version(requirement.name)
            return not requirement.url and requirement.specifier.contains(version, prereleases=True)
        except (ImportError, ValueError):
            continue
    return False


unmet = [f"unmet={text}" for text in sys.argv[1:] if not is_met(text)]
# The first NUL ends whatever a sitecustomize printed.
sys.stdout.flush()
os.write(1, os.fsencode("\0".join(["", *unmet, ""])))
