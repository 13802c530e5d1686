"""A Function's `__signature__` and `__doc__`, from the declarations that the core gives."""

import keyword
import re
from inspect import Parameter, Signature

from . import _core

_CODE_FACTS = "registers, shared_bytes, local_bytes, ptx and sass"


def _type_of(name: str | None, text: str) -> str:
    """A parameter's text without the last use of its name."""
    return re.sub(rf"\b{re.escape(name)}\b(?!.*\b{re.escape(name)}\b)", "", text).strip() if name else text


def signature(function: _core.Function) -> Signature:
    """Its annotations are the C++ types. Overloads that differ in their names take anything."""
    lists = [parameters for _, _, parameters in function._declarations]
    names = [name for name, _, _ in lists[0]]
    if any([name for name, _, _ in parameters] != names for parameters in lists):
        return Signature(
            [Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)]
        )
    usable = [
        name if name and name.isidentifier() and not keyword.iskeyword(name) else None for name in names
    ]
    parameters = []
    for place, name in enumerate(names):
        types = dict.fromkeys(_type_of(name, parameters[place][1]) for parameters in lists)
        kind = Parameter.POSITIONAL_OR_KEYWORD if all(usable[place:]) else Parameter.POSITIONAL_ONLY
        shown = usable[place] or (f"{name}_" if name and name.isidentifier() else f"_{place + 1}")
        parameters.append(Parameter(shown, kind, annotation=" | ".join(types)))
    return Signature(parameters)


def documentation(function: _core.Function) -> str:
    paragraphs = []
    for kind, head, parameters in function._declarations:
        template = f"[{head}]" if head is not None else ""
        launch = "" if kind == "function" else "[grid, block]"
        text = f"{function.name}{template}{launch}({', '.join(text for _, text, _ in parameters)})"
        written = [
            name or f"parameter {place + 1}" for place, (name, _, writes) in enumerate(parameters) if writes
        ]
        about = "A host function" if kind == "function" else f"A {kind}"
        paragraphs.append(
            f"{text}\n    {about}{', which may write to ' if written else ''}{', '.join(written)}."
        )
    if any(kind != "function" for kind, _, _ in function._declarations):
        paragraphs.append(
            "After the block may come shared_bytes, a stream and a cluster.\n"
            f"The attributes {_CODE_FACTS} describe a kernel's code."
        )
    return "\n\n".join(paragraphs)
