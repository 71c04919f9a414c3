"""What passes between the coordinator and a worker. All of it is plain data."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec

from docweir.core.copies import Copies
from docweir.core.heritage import Heritage
from docweir.core.kinds import Item

HASH_BYTES = 16


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to make its own source, pipeline and sink."""

    folder: Path
    state_folder: Path
    run_id: str
    source: Any
    pipeline: Any
    sink: Any
    label: str
    """The value of `docweir_source`."""
    fingerprint: bytes
    inherit: tuple[str, ...]
    patches: bool
    """The sink can patch, so each document comes with its shape."""
    memo_size: int
    read_only: bool
    passes: bool
    """The source's documents pass through, so a delete is an output without data."""
    copies: Copies | None = None
    """For a worker on another machine, which also asks the coordinator for the memo."""


@dataclass(frozen=True)
class Cluster:
    address: str
    wait: float
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Limits:
    record_seconds: float
    record_memory: int


class _Message(msgspec.Struct, array_like=True, gc=False):
    pass


class Verdict(_Message):
    stage: str
    cause: str
    in_reading: bool


class Job(_Message):
    """One item to read, or one change of a stream. Results name it by its key."""

    key: int
    item: Item
    known: bool
    """The ledger may hold records of it, so the worker asks which of them have changed."""
    guilty: dict[int, Verdict] = {}
    """By tag, the records that have killed a worker and are to fail unprocessed."""


class Task(_Message):
    jobs: list[Job]
    singly: bool = False
    records: list[bytes] = []
    """Those of a Lot, which stand in for the reading of the only job."""


class Lot(_Message):
    """Records that the worker which has read them leaves to another."""

    item: int
    number: int
    records: list[bytes]


class Output(_Message):
    """A finished document."""

    id: str
    place: str
    hash: bytes
    data: bytes
    lineage: str | None
    """As a JSON list, the ids that it and its ancestors below the record were born with.
    None where that is its own id alone."""
    shape: bytes | None = None
    """A hash of the text, the vector, the children and the names of the fields."""
    others: bytes | None = None
    """The other fields as JSON, which are all that a document of the same shape needs."""


class Remark(_Message):
    kind: Literal["dropped", "failed", "note", "duplicate"]
    document: str
    stage: str
    cause: str
    born_as: str = ""


Ending = Literal["more", "done", "dropped", "deleted", "failed", "held back"]


class Part(_Message, tag=0):
    """What a record gave. A large family comes in several parts, all but the last ending "more"."""

    item: int
    position: int
    id: str
    hash: bytes | None
    """None if the record has to be processed again on the next run."""
    outputs: list[Output]
    remarks: list[Remark]
    ending: Ending
    heritage: Heritage | None = None


class BadRecord(_Message, tag=1):
    item: int
    position: int
    cause: str


class ItemEnd(_Message, tag=2):
    item: int
    cause: str | None = None
    """Why the item could not be read to its end."""
    transient: bool = False
    outage: bool = False
    """A service is down, as against one file being unreadable."""
    inherited: dict[str, Any] | None = None
    notes: list[str] = []


class Returned(_Message, tag=3):
    """A job that the worker will not begin, as it is busy with a slow record."""

    item: int


class Lent(_Message, tag=4):
    """Stands where the results of a Lot belong."""

    item: int
    lot: int


Result = Part | BadRecord | ItemEnd | Returned | Lent


class Costs(_Message):
    seconds: float
    reading: float
    waiting: float
    """For the coordinator."""
    stages: list[tuple[str, float, int, int]]
    """Each stage's name, seconds, documents and misses in the memo."""


class Question(_Message):
    item: int
    position: int
    id: str
    hash: bytes


class Origin(Question):
    """What a worker knows of a record before the pipeline has touched it."""

    inherited: bytes
    """Its `inherit` fields as JSON. Empty if the config names none."""
    seen_before: bool


CLUSTER = "cluster"
"""The stage of a crash in which the worker's whole machine was lost."""


class Crash(_Message):
    """Why a worker was lost, and where it was."""

    cause: str
    timed_out: bool
    stage: str
    in_reading: bool
    record: tuple[int, int] | None
    """The index of the job in its task and the record's tag. None within a batch."""


class _Receiver(Protocol):
    def take(self, results: list[Result]) -> None:
        """Results come in the order in which their records were read."""

    def spare_room(self) -> int:
        """How many lots other workers could take now. Any thread may ask."""

    def lend(self, lot: Lot) -> None: ...


class Coordinator(_Receiver, Protocol):
    """What a task calls while it runs."""

    def ask(self, questions: Sequence[Question]) -> Callable[[], list[bool]]:
        """Gives a call that waits to hear which of these records have to be processed."""


class Owner(_Receiver, Protocol):
    """What a pool calls. Every task ends in exactly one of the last two."""

    def wanted(self, questions: Sequence[Question]) -> list[bool]: ...

    def finished(self, task: Task, costs: Costs) -> None: ...

    def lost(self, task: Task, crash: Crash) -> None: ...


# Values of the whereabouts' STEP outside the pipeline.
READING, ENCODING, WAITING = -1, -2, -3

POSITION_BITS = 40
"""A family's number is its job's index in the task, followed by this many bits of tag. The tag is
its position while it is read, and then a hash of its id, since a source may change its order."""
_IS_HASH = 1 << (POSITION_BITS - 1)


def tag_of(record_id: str) -> int:
    return _IS_HASH | zlib.crc32(record_id.encode())
