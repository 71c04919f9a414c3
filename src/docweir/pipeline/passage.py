"""A document on its way through the pipeline."""

import sys
from collections.abc import Callable, MutableSequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from docweir.core.component import Activity
from docweir.core.document import Document, Fate

END = sys.maxsize
"""The next step of a passage that no step is to touch again."""

NOT_CALLED = "counted as written, though that may depend on a costly call that a plan does not make"


class Family(msgspec.Struct, gc=False, eq=False):
    """What a record and all its descendants share."""

    origin: Any = None
    """The caller's own; it comes out again with every document of the family."""
    number: int = 0
    held_back: tuple[str, str] | None = None
    """The stage and the cause, once a service has been found down."""
    uses_clock: bool = False


class Passage(msgspec.Struct, gc=False, eq=False):
    """Dropped and failed documents travel on too, untouched, so that the order is kept.

    A family comes out in one piece, and its record, the passage without a parent, comes last.
    """

    doc: Document
    family: Family
    born_as: str
    """The document's id before any stage."""
    parent: "Passage | None" = None
    depth: int = 0
    """How often it and its ancestors have started again in a `recurse`."""
    next_step: int = 0
    restarts: bool = False
    fate: Fate | None = None
    stage: str = ""
    """The stage that gave it its fate."""
    notes: tuple[tuple[str, str], ...] = ()

    def end(self, fate: Fate, stage: str, reason: str = "") -> None:
        # Without the costly result, what later stages make of the document tells nothing.
        is_unsure = self.notes and any(note == NOT_CALLED for _, note in self.notes)
        if is_unsure and fate in ("dropped", "failed"):
            fate, reason = "skipped", ""
        self.fate, self.stage, self.next_step = fate, stage, END
        self.doc._fate, self.doc._reason = None, reason

    def obey(self, stage: str) -> None:
        """Carry out what a stage has asked for through the document."""
        doc = self.doc
        if doc._notes:
            self.notes += tuple((stage, note) for note in doc._notes)
            doc._notes = ()
        if doc._fate:
            self.end(doc._fate, stage, doc._reason)


Tracer = Callable[[Passage, str, str], None]
"""Told the passage, the stage's name, and what has just happened, such as "ran" or "then"."""

FAMILY, STEP = 0, 1


@dataclass
class Lookout:
    """How others follow the pipeline's work."""

    activity: Activity = field(default_factory=Activity)
    whereabouts: MutableSequence[int] | memoryview = field(default_factory=lambda: [0, 0])
    """The FAMILY and the STEP being worked on. In a worker this is shared memory, which the
    coordinator can read when the worker hangs or dies. The family of a whole batch is negative."""
    tracer: Tracer | None = None
    singly: bool = False
    """Give batch stages one document at a time, so that a crash can be blamed on one."""
