"""What `status --profile` prints."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from docweir.cli.common import count_of, say, say_json
from docweir.cli.running import local_time

if TYPE_CHECKING:
    from docweir.project.profile import SourceProfile

_NAMES = {"workers": "waiting for workers", "waiting": "waiting for the coordinator"}


def show_profile(config: Path, as_json: bool) -> None:
    from docweir.project.profile import profile

    found = profile(config)
    if as_json:
        say_json(found or {"run_id": None, "started": None, "sources": {}})
    elif found is None:
        say("No run has processed a record yet.")
    else:
        say(f"The run of {local_time(found.started)}, the last to process a record:")
        for name, source in found.sources.items():
            say("\n".join(_lines(name, source)) if source.seconds else f"\n{name}: not run.")


def _lines(name: str, source: "SourceProfile") -> Iterator[str]:
    rate = f"{source.records / source.seconds:,.0f} a second"
    yield f"\n{name}: {count_of(source.records, 'record')} in {source.seconds:.1f} s, {rate}"
    yield "  The coordinator:"
    yield from _table([(_NAMES.get(part, part), s) for part, s in source.coordinator.items()])
    reading, *after = [(_NAMES.get(part, part), s) for part, s in source.in_workers.items()]
    yield f"  {count_of(source.workers, 'worker')}, summed:"
    yield from _table([reading, *((f"stage {n}", s) for n, s in source.stages.items()), *after])
    yield f"  The limit is {source.verdict}."


def _table(rows: list[tuple[str, float]]) -> Iterator[str]:
    total = sum(seconds for _, seconds in rows) or 1.0
    for name, seconds in rows:
        yield f"  {seconds:10.2f} s {seconds / total:4.0%}  {name}"
