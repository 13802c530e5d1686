"""Gives each measurement processor cores of its own."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path


def processes_in(folder):
    """The command name of each process that works in the folder, by its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


def confine(processes, cores):
    for process in processes:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{process}/task"):
                os.sched_setaffinity(int(thread), cores)


@dataclass(eq=False)
class Task:
    work: Callable  # is given its list of cores
    count: int
    after: list
    long: bool
    cores: list = field(default_factory=list)
    done: bool = False


class Cores:
    """Tasks start in the order given, but overtake those that they cannot hold up for long."""

    def __init__(self):
        self.free, self.changed = sorted(os.sched_getaffinity(0)), threading.Condition()
        self.count, self.tasks = len(self.free), []

    def add(self, count, work, *, after=(), long=False):
        self.tasks.append(Task(work, min(count, self.count), list(after), long))
        return self.tasks[-1]

    def next_task(self, waiting):
        soon_free = self.count - sum(len(task.cores) for task in self.tasks if task.long)
        ready = [task for task in waiting if all(earlier.done for earlier in task.after)]
        largest_passed, one_is_due = 0, False
        for task in ready:
            if task.count + (largest_passed if task.long else 0) <= soon_free:
                if task.count <= len(self.free) and (task.long or not one_is_due):
                    return task
                one_is_due = True
            largest_passed = max(largest_passed, task.count)
        return None

    def perform(self, task):
        try:
            task.work(task.cores)
        finally:
            task.done = True
            self.release(task.cores, keep=0)

    def run(self):
        # Those that follow others come first, since they are late already when they can start.
        waiting, started = sorted(self.tasks, key=lambda task: not task.after), []
        with ThreadPoolExecutor(self.count) as threads, self.changed:
            while waiting:
                task = self.changed.wait_for(lambda: self.next_task(waiting))
                waiting.remove(task)
                task.cores, self.free = self.free[: task.count], self.free[task.count :]
                started.append(threads.submit(self.perform, task))
        for future in started:
            future.result()

    def release(self, cores, keep):
        with self.changed:
            self.free = sorted(self.free + cores[keep:])
            del cores[keep:]
            self.changed.notify()

    @contextmanager
    def shrinking(self, cores, folder, nvcc_threads):
        """For a stock build that starts all its compilers at once: takes back the cores of those that end."""
        ended = threading.Event()

        def watch():
            while not ended.wait(2):
                processes = processes_in(folder)
                names = list(processes.values())
                if "cicc" in names:
                    needed = nvcc_threads * names.count("nvcc") + names.count("c++")
                    confine(processes, cores[:needed])
                    self.release(cores, keep=needed)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
