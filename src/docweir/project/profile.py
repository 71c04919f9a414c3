"""Where the time of a run went, and what limits it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from docweir.config.native import Config
from docweir.project.state import look_at
from docweir.project.status import last_working_run
from docweir.sync.ledger.history import History

_FULL = 0.75
"""The share of its time from which a process counts as having none to spare."""

_LEAST_LEDGER_SECONDS = 1.0
"""Less is mostly what any run pays, and no reason to split a job."""

_ADVICE = {
    "source": "the source. The coordinator spent {share:.0%} of the run on its listing",
    "ledger": "the coordinator, which spent {share:.0%} of the run on the ledger. "
    "More workers will not help; several jobs will",
    "sink": "the sink. The coordinator waited for it for {share:.0%} of the run",
}


@dataclass
class SourceProfile:
    seconds: float
    records: int
    workers: int
    coordinator: dict[str, float]
    """Seconds on the source, the ledger and the sink, and waiting for the workers."""
    in_workers: dict[str, float]
    """Seconds on reading, on encoding, and waiting for the coordinator, summed over them."""
    stages: dict[str, float]
    limit: str
    """`source`, `ledger`, `sink`, `reading`, `encoding`, `stages` or `start`."""
    verdict: str


@dataclass
class Profile:
    run_id: str
    started: datetime
    sources: dict[str, SourceProfile]


def profile(config_file: Path) -> Profile | None:
    """Of the last run that processed anything."""
    with look_at(Config(config_file).state_folder()) as state:
        run = last_working_run(History(state.db).runs())
    if not (run and run.summary):
        return None
    timed = {name: one for name, one in run.summary["sources"].items() if one.get("times")}
    return Profile(run.id, run.started, {name: _of_source(one) for name, one in timed.items()})


def _of_source(source: dict[str, Any]) -> SourceProfile:
    times = source["times"]
    coordinator = {part: times[part] for part in (*_ADVICE, "workers")}
    in_workers = {part: times[part] for part in ("reading", "encoding", "waiting")}
    stages = {name: cost["seconds"] for name, cost in source["stages"].items()}
    seconds, workers = sum(coordinator.values()), max(times["most_workers"], 1)
    limit, verdict = _limit(coordinator, in_workers, stages, workers)
    records = source["processed"] + source["unchanged"]
    return SourceProfile(
        round(seconds, 3), records, workers, coordinator, in_workers, stages, limit, verdict
    )


def _limit(
    coordinator: dict[str, float],
    in_workers: dict[str, float],
    stages: dict[str, float],
    workers: int,
) -> tuple[str, str]:
    seconds = sum(coordinator.values()) or 1.0
    own = {part: coordinator[part] for part in _ADVICE}
    work = {"reading": in_workers["reading"], "encoding": in_workers["encoding"]}
    work["stages"] = sum(stages.values())
    busy = sum(work.values()) / seconds
    part = max(own, key=own.__getitem__)
    is_trifle = part == "ledger" and own[part] < _LEAST_LEDGER_SECONDS
    if not is_trifle and sum(own.values()) / seconds >= min(_FULL, max(busy, 1 - _FULL)):
        return part, _ADVICE[part].format(share=own[part] / seconds)
    if busy < 1 - _FULL:
        return "start", "starting the workers and their stages. The work itself was short"
    part = max(work, key=work.__getitem__)
    what, spent = part, work[part]
    if part == "stages":
        name = max(stages, key=stages.__getitem__)
        what, spent = f"the stage '{name}'", stages[name]
    verdict = f"{what}, with {spent / sum(work.values()):.0%} of the workers' time"
    if busy / workers >= _FULL:
        return part, f"{verdict}. They were all busy, so more would help, given the cores"
    return part, f"{verdict}. On average {busy:.1f} of {workers} had work"
