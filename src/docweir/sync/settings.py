"""A valid config, as a run needs it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docweir.core.kinds import Sink, Source
from docweir.pipeline.tree import StageTree
from docweir.workers.messages import Limits


@dataclass(frozen=True)
class Brake:
    share: float
    count: int

    def holds(self, losing: int, before: int, left: int) -> bool:
        return losing > 0 and (left == 0 or (losing > self.count and losing > self.share * before))


@dataclass(frozen=True)
class SourceSettings:
    name: str
    source: Source
    tree: StageTree
    brake: Brake
    entry: Any
    """The source as plain data, from which each worker makes its own. `pipeline` likewise."""
    pipeline: Any


@dataclass(frozen=True)
class Settings:
    file: Path
    job: str
    state_folder: Path
    sources: list[SourceSettings]
    sink: Sink
    sink_entry: Any
    workers: int
    limits: Limits
    brake: Brake

    def label(self, source_name: str) -> str:
        """The value of `docweir_source` in that source's documents."""
        return f"{self.job}/{source_name}"


@dataclass(frozen=True)
class Request:
    """What one run is asked to do."""

    full: bool = False
    only: tuple[str, ...] = ()
    allow_mass_delete: bool = False
