"""The resident memory of this process and all below it, together."""

import mmap
import os
import threading
from contextlib import contextmanager, suppress
from pathlib import Path


def resident_mib():
    children, pages = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            fields = stat.read_text().rpartition(")")[2].split()
            children.setdefault(int(fields[1]), []).append(int(stat.parent.name))
            pages[int(stat.parent.name)] = int(fields[21])
    family = [os.getpid()]
    for process in family:
        family += children.get(process, [])
    return sum(pages.get(process, 0) for process in family) * mmap.PAGESIZE >> 20


@contextmanager
def sampled():
    """Gives a list that grows by a sample every half second."""
    samples, ended = [resident_mib()], threading.Event()

    def sample():
        while not ended.wait(0.5):
            samples.append(resident_mib())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        ended.set()
        sampler.join()
