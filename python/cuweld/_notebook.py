"""The cell magic `%%cuda [NAME] [KEYWORD=VALUE, ...]`, whose keywords are those of cuweld.load."""

import codecs
import os
import re
import subprocess
from typing import Any

from . import _core, _loading, _request, load_source


def _read_line(line: str, namespace: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    named = re.match(r"\s*([^\W\d]\w*)(?:\s*,|\s+(?![\s=])|\s*$)", line)
    rest = line[named.end() :] if named else line
    try:
        code = compile(f"(lambda **keywords: keywords)({rest}\n)", "%%cuda", "eval")
        keywords = eval(code, namespace) if "=" in rest or not rest.partition("#")[0].strip() else None
    except SyntaxError:
        keywords = None
    if keywords is None:
        hint = (
            'give a name and keywords of cuweld.load, as in `%%cuda kernels arch="9.0", libraries=["cublas"]`'
        )
        raise _core.error("usage", f"%%cuda cannot read {line.strip()!r}", None, hint)
    return named[1] if named else None, keywords


def _run_program(request: dict[str, object], verbose: bool) -> None:
    """Its output goes through sys.stdout, which alone reaches the notebook."""
    (built,) = _loading.build([{**request, "kind": "exe"}], verbose=verbose)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([built["binary"]], bufsize=0, **pipes) as program:  # type: ignore[call-overload]
        try:
            while data := program.stdout.read(1 << 16):
                print(decoder.decode(data), end="", flush=True)
        except BaseException:
            program.kill()
            raise
    if status := program.returncode:
        ending = f"exited with {status}" if status > 0 else f"was killed by signal {-status}"
        raise _core.error("function-failed", f"the cell's program {ending}", None, None)


def _run_cell(line: str, cell: str, namespace: dict[str, Any]) -> None:
    name, options = _read_line(line, namespace)
    options["include_dirs"] = [*_loading.as_list(options.get("include_dirs")), os.getcwd()]
    texts = {"cell.cu": f"\n{cell}"}  # the magic is the cell's first line
    request = _request({"text": list(texts.items())}, options)
    if _core.survey(request)["has_main"]:
        _run_program(request, bool(options.get("verbose")))
        return
    if name and name.isascii():
        options.setdefault("name", name)
    module = load_source(texts, **options)
    members = {key: value for key, value in vars(module).items() if key.isidentifier() and key[0] != "_"}
    namespace.update({name: module} if name else members)


def _for_notebook(error: _core.Error) -> _core.Error:
    """With the cell in place of its copy in the cache, and without cuweld's own frames."""
    text = re.sub(
        r"(?m)(^|(?<=from )|(?<=\"))(?:[A-Za-z]:)?[/\\][^\n:\"]*[/\\]cell\.cu\b", "cell", str(error)
    )
    error.args = (text,)
    error._render_traceback_ = text.splitlines  # type: ignore[attr-defined]
    return error


def register(shell: Any) -> None:
    def cuda(line: str, cell: str) -> None:
        """Build the cell with cuweld: `%%cuda [NAME] [KEYWORD=VALUE, ...]`.

        A cell with `main` is run as a program. Any other becomes the module NAME; without a name, its kernels
        and functions become variables. The keywords are those of cuweld.load.
        """
        try:
            _run_cell(line, cell, shell.user_ns)
        except _core.Error as error:
            raise _for_notebook(error) from None

    # Braces and dollars on the magic's line are Python's here.
    cuda._ipython_magic_no_var_expand = True  # type: ignore[attr-defined]
    shell.register_magic_function(cuda, "cell")
