"""Running a command, and noting what it and all its processes took."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

BENCHMARKS = Path(__file__).resolve().parent.parent
DOCWEIR = (sys.executable, "-m", "docweir")

_SECONDS_BETWEEN_SAMPLES = 0.05
# Looking for children reads the whole process table, which would take CPU from the command.
_SAMPLES_BETWEEN_SEARCHES = 5


class BenchError(Exception):
    """A command failed or gave a wrong output, so its time means nothing."""


class Recorder:
    """`runs` has a list of samples for each piece of work and each tool that did it."""

    def __init__(self):
        self.runs = {}

    def measure(self, work, tool, folder, command, environment=None):
        """Returns what the command printed."""
        # Or the command's first fsync would wait for what was written before it began.
        os.sync()
        cpu_before, began = _cpu_of_children(), time.perf_counter()
        with subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | (environment or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            watch = _MemoryWatch(process.pid)
            watch.start()
            printed, complaints = process.communicate()
            wall = time.perf_counter() - began
        sample = {"wall": wall, "cpu": _cpu_of_children() - cpu_before, "mb": watch.peak() / 1e6}
        if process.returncode:
            last_words = complaints.decode(errors="replace")[-2000:]
            raise BenchError(f"{work}: {tool} exited with {process.returncode}\n{last_words}")
        rounded = {name: round(value, 3) for name, value in sample.items()}
        self.runs.setdefault(work, {}).setdefault(tool, []).append(rounded)
        print(f"{wall:7.2f} s  {work}: {tool}", file=sys.stderr, flush=True)
        return printed


class _MemoryWatch(threading.Thread):
    def __init__(self, pid):
        super().__init__(daemon=True)
        self._root = psutil.Process(pid)
        self._ended = threading.Event()
        self._most = 0

    def run(self):
        family = [self._root]
        while not self._ended.is_set():
            with suppress(psutil.Error):
                family = [self._root, *self._root.children(recursive=True)]
            for _ in range(_SAMPLES_BETWEEN_SEARCHES):
                self._most = max(self._most, sum(map(_resident, family)))
                self._ended.wait(_SECONDS_BETWEEN_SAMPLES)

    def peak(self):
        self._ended.set()
        self.join()
        return self._most


def _resident(process):
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def use_config(name, folder):
    return shutil.copy(BENCHMARKS / "configs" / name, folder / f"docweir{Path(name).suffix}")


def remove(folder, *names):
    for path in (folder / name for name in names):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
