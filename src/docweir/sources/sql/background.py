"""A thread that waits for the database, so that the run need not."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

from docweir.core.errors import TransientError
from docweir.core.kinds import LULL

T = TypeVar("T")

_LULL_SECONDS = 0.05
_SECONDS_TO_CLOSE = 2.0


class Background:
    """Does one call at a time. A daemon, as not every driver can be told to give up."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="docweir-sql", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while entry := self._calls.get():
            call, outcome = entry
            try:
                outcome.set_result(call())
            except BaseException as error:
                outcome.set_exception(error)

    def submit(self, call: Callable[[], T]) -> Future[T]:
        outcome: Future[T] = Future()
        self._calls.put((call, outcome))
        return outcome

    def awaited(self, call: Callable[[], T]) -> Generator[Any, None, T]:
        """Yields LULL until it can return the call's result."""
        outcome, waited = self.submit(call), 0.0
        while not wait([outcome], _LULL_SECONDS).done:
            # Not by the clock: between two lulls the run may have stood still for the sink.
            waited += _LULL_SECONDS
            if waited > self._patience:
                raise TransientError(f"the database gave no answer in {waited:.0f} s (timeout)")
            yield LULL
        return outcome.result()

    def close(self, last_call: Callable[[], None]) -> None:
        self.submit(last_call)
        self._calls.put(None)
        self._thread.join(_SECONDS_TO_CLOSE)
