"""Calling the sink until every entry has an outcome."""

import logging
import threading
from collections.abc import Callable, Sequence

from docweir.core.errors import DocumentError, DocweirError, TransientError, describe
from docweir.core.kinds import Entry, Refusals, Sink

log = logging.getLogger("docweir")

FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0
_FOR_NOW = (TransientError, ConnectionError, TimeoutError)

_Call = Callable[[Sequence[Entry]], Refusals]


class InterruptedRunError(DocweirError):
    def __init__(self) -> None:
        super().__init__("interrupted. The next run goes on from here.")


def is_transient(refusal: Exception) -> bool:
    return isinstance(refusal, _FOR_NOW)


def send(
    sink: Sink, call: _Call, entries: list[Entry], stop: threading.Event
) -> dict[int, Exception]:
    """The refusals that stand in the end, by index. Raises if the sink stays down."""
    refused: dict[int, Exception] = {}
    due = list(range(len(entries)))
    for attempt in range(sink.retries + 1):
        if attempt:
            wait = min(FIRST_WAIT * 2 ** min(attempt - 1, 16), _LONGEST_WAIT)
            cause = describe(refused[due[0]])
            log.warning("the sink refused %d for now (%s); again in %g s", len(due), cause, wait)
            if stop.wait(wait):
                raise InterruptedRunError
        try:
            outcomes, down = _outcomes(sink, call, [entries[index] for index in due]), False
        except _FOR_NOW as error:
            outcomes, down = [error] * len(due), True
        for index, outcome in zip(due, outcomes, strict=True):
            if outcome is not None:
                refused[index] = outcome
            elif attempt:
                del refused[index]
        due = [index for index, refusal in refused.items() if is_transient(refusal)]
        if not due:
            return refused
    if down or len(due) == len(entries) > 1:
        raise DocweirError(
            f"the sink '{sink._label}' stays down after {sink.retries + 1} tries: "
            f"{describe(refused[due[0]])}. What it has not confirmed stays due for the next run."
        )
    return refused


def _outcomes(sink: Sink, call: _Call, entries: list[Entry]) -> Sequence[Exception | None]:
    try:
        outcomes = call(entries)
    except _FOR_NOW:
        raise
    except DocumentError as error:
        if len(entries) == 1:
            return [error]
        half = len(entries) // 2
        return [*_outcomes(sink, call, entries[:half]), *_outcomes(sink, call, entries[half:])]
    except Exception as error:
        raise DocweirError(f"the sink '{sink._label}' failed: {describe(error)}") from error
    if outcomes is None:
        return [None] * len(entries)
    if not isinstance(outcomes, Sequence) or len(outcomes) != len(entries):
        raise DocweirError(f"the sink '{sink._label}' should give None, or an outcome per entry.")
    return outcomes
