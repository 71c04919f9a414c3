"""What each stage did to each document, for `try --trace`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from docweir.core.values import copy_value
from docweir.pipeline.passage import Passage


@dataclass
class TraceEvent:
    id: str
    stage: str
    event: str
    """read, emitted, ran, then, else, passed by, skipped, replaced, dropped or failed."""
    reason: str = ""
    set: dict[str, Any] = field(default_factory=dict)
    unset: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Trace:
    """A tracer that reports each event with the differences since the one before."""

    def __init__(self, report: Callable[[TraceEvent], None]) -> None:
        self._report = report
        self._last_seen: dict[Passage, dict[str, Any]] = {}

    def __call__(self, passage: Passage, stage: str, event: str) -> None:
        if not event and not passage.fate:
            return
        now = copy_value(passage.doc.to_dict())
        # A child is shown by what tells it from its parent.
        known = passage if passage in self._last_seen else passage.parent
        before = self._last_seen.get(known, {}) if known else {}
        self._last_seen[passage] = now
        changed = {k: v for k, v in now.items() if k not in before or before[k] != v}
        if known is not passage:
            changed.pop("id", None)
        held_back = passage.family.held_back
        self._report(
            TraceEvent(
                passage.doc.id,
                stage,
                "failed" if held_back else passage.fate or event,
                held_back[1] if held_back else passage.doc.reason,
                changed,
                [name for name in before if name not in now and known is passage],
                [note for noted_by, note in passage.notes if noted_by == stage],
            )
        )

    def forget(self, passage: Passage) -> None:
        self._last_seen.pop(passage, None)
