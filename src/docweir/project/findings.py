"""The answer of `why`: findings, and the one word that sums them up."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

Status = Literal[
    "held",
    "unreachable",
    "excluded",
    "changed",
    "failed",
    "refused",
    "due",
    "conflict",
    "duplicate",
    "partial",
    "dropped",
    "textless",
    "indexed",
    "new",
    "removed",
    "empty",
    "outside",
    "missing",
    "note",
]
"""In the order in which they matter to someone who misses a document."""

_FAULTS = ("unreachable", "failed", "refused", "conflict", "duplicate")

MOST_FINDINGS = 20
"""Of one kind."""
MOST_DOCUMENTS = 10_000


@dataclass(frozen=True)
class Finding:
    status: Status
    id: str
    message: str
    next_step: str | None = None
    time: datetime | None = None
    """When the run began in which it happened."""
    source: str | None = None
    item: str | None = None
    stage: str | None = None
    rule: str | None = None
    cause: str | None = None
    attempts: int | None = None
    transient: bool | None = None
    last_good: bool | None = None
    whole: bool = True
    """False if it concerns only a part of what was asked about, such as one row of a file."""

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "whole"}


@dataclass
class Story:
    id: str
    findings: list[Finding] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """By status, how many findings there are, with those that are not listed."""
    documents: list[str] = field(default_factory=list)
    document_count: int = 0

    def add(self, *findings: Finding, total: int = 0) -> None:
        """`total` is how many there are of which these are the first."""
        self.findings += findings
        self.findings.sort(key=self._rank)
        self.counts.update(finding.status for finding in findings)
        if total > len(findings):
            self.counts[findings[-1].status] += total - len(findings)

    @property
    def status(self) -> Status:
        return min(map(self._weight, self.findings), key=get_args(Status).index)

    def _weight(self, finding: Finding) -> Status:
        """What the finding means for the whole."""
        if finding.whole:
            return finding.status
        if finding.status in _FAULTS:
            return "partial" if self.document_count else finding.status
        if finding.status in ("held", "due"):
            return finding.status
        return "dropped" if finding.status == "dropped" and not self.document_count else "note"

    def _rank(self, finding: Finding) -> tuple[int, int]:
        order = get_args(Status)
        return order.index(self._weight(finding)), order.index(finding.status)

    def to_dict(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "id": self.id,
            "findings": [finding.to_dict() for finding in self.findings],
            "counts": dict(self.counts),
            "document_count": self.document_count,
            "documents": self.documents,
        }
