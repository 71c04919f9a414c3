"""What a run did."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

MOST_LISTED = 100
"""How many failures, conflicts and reasons for a drop a summary names. The ledger has them all."""


@dataclass(kw_only=True)
class Counts:
    processed: int = 0
    """Records that went through the pipeline."""
    unchanged: int = 0
    """Records that did not have to."""
    written: int = 0
    deleted: int = 0
    dropped: int = 0
    failed: int = 0
    held: int = 0
    """Records whose removal the brake holds."""


@dataclass
class StageCost:
    seconds: float = 0.0
    """Summed over the workers."""
    documents: int = 0
    costly_calls: int = 0
    """The documents that a memoized stage did not find in the memo."""


@dataclass
class Times:
    """Seconds. The first four are the coordinator's, and the next three summed over the workers."""

    source: float = 0.0
    ledger: float = 0.0
    sink: float = 0.0
    workers: float = 0.0
    """Waiting for them."""
    reading: float = 0.0
    encoding: float = 0.0
    """With all else that is no stage, such as conditions."""
    waiting: float = 0.0
    """For the coordinator."""
    most_workers: int = 0

    def add(self, **seconds: float) -> None:
        for part, more in seconds.items():
            setattr(self, part, round(getattr(self, part) + more, 6))


@dataclass(kw_only=True)
class SourceSummary(Counts):
    times: Times = field(default_factory=Times)
    stages: dict[str, StageCost] = field(default_factory=dict)
    status: Literal["ok", "partial", "failed", "skipped"] = "skipped"


@dataclass(frozen=True)
class Failure:
    id: str
    item: str
    source: str
    stage: str
    cause: str
    transient: bool
    """The next run tries it again. Any other failure waits for a change."""


@dataclass(kw_only=True)
class Summary(Counts):
    run_id: str
    status: Literal["ok", "partial", "failed"] = "ok"
    error: str | None = None
    seconds: float = 0.0
    sources: dict[str, SourceSummary] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    older_failures: int = 0
    drop_reasons: dict[str, int] = field(default_factory=dict)
    notes: dict[str, int] = field(default_factory=dict)
    conflicts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rebuilt: bool = False
    """A new index has taken the old one's place."""

    def to_dict(self) -> dict[str, Any]:
        return {"status": self.status, "run_id": self.run_id} | asdict(self)


def add_up(summary: Summary) -> None:
    totals: Counter[str] = Counter()
    for source in summary.sources.values():
        totals.update({name: getattr(source, name) for name in vars(Counts())})
    vars(summary).update(totals)


def tally(reasons: dict[str, int], reason: str) -> None:
    if reason not in reasons and len(reasons) >= MOST_LISTED:
        reason = "other reasons"
    reasons[reason] = reasons.get(reason, 0) + 1


@dataclass
class Progress:
    """Where a run stands. The run changes it in place, and a display may read it at any time."""

    source: str = ""
    counts: Counts = field(default_factory=Counts)
    items_due: int = 0
    items_done: int = 0
    listing: bool = True
    """More items may yet turn out to be due."""
