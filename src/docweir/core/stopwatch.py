"""Telling what a thread's time goes on."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter


class _Stopwatch:
    def __init__(self, part: str) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._part, self._since = part, perf_counter()

    def switch(self, part: str) -> str:
        """Returns the part that was running."""
        before, now = self._part, perf_counter()
        self.seconds[before] += now - self._since
        self._part, self._since = part, now
        return before


_running: ContextVar[_Stopwatch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def stopwatch(rest: str) -> Iterator[dict[str, float]]:
    """The seconds of each part, complete once the block ends. `rest` gets those of no other."""
    watch = _Stopwatch(rest)
    token = _running.set(watch)
    try:
        yield watch.seconds
    finally:
        watch.switch(rest)
        _running.reset(token)


@contextmanager
def spent_on(part: str) -> Iterator[None]:
    """Count the block's time for this part, and not for one around it."""
    watch = _running.get()
    before = watch.switch(part) if watch else ""
    try:
        yield
    finally:
        if watch:
            watch.switch(before)
