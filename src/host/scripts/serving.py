"""The start of each script that serves exec/remote/helper.h, whose folder is its argument."""

import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence

Handler = Callable[..., Sequence[object]]


def next_request(path: str) -> list[str]:
    pause = 0.0005
    while not os.path.exists(path):
        time.sleep(pause)
        pause = min(pause * 1.1, 0.02)
    with open(path, "rb") as file:
        words = file.read().split(b"\0")[:-1]
    os.remove(path)
    return [word.decode(errors="surrogateescape") for word in words]


def serve(handle: Handler) -> None:
    """Answers each request on a thread of its own, until the process is killed."""
    printing = threading.Lock()

    def answer(number: int, words: list[str]) -> None:
        try:
            fields = handle(*words)
        except Exception as error:
            fields = ["error", str(error) or type(error).__name__]
        line = "\t".join(" ".join(str(field).split()) for field in [number, *fields])
        with printing:
            sys.stdout.buffer.write(f"\n{line}\n".encode(errors="replace"))
            sys.stdout.buffer.flush()

    for number in itertools.count():
        words = next_request(os.path.join(sys.argv[1], str(number)))
        threading.Thread(target=answer, args=(number, words), daemon=True).start()
