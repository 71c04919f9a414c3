"""The command `run`."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from docweir.cli.common import FAILED, PARTIAL, command, count_of, say, say_json
from docweir.cli.progress import counts_line, showing

if TYPE_CHECKING:
    from docweir.project.running import Summary

_MOST_SHOWN = 20
EXIT_CODES = {"ok": 0, "partial": PARTIAL, "failed": FAILED}


@command("run")
@click.option("--full", is_flag=True, help="Read and process everything; write what differs.")
@click.option("--rebuild", is_flag=True, help="Fill a new index, and swap it in if all goes well.")
@click.option("--workers", type=click.IntRange(0), metavar="N", help="Processes; 0 runs inline.")
@click.option("--source", "sources", metavar="NAME", multiple=True, help="Only this source.")
@click.option("--allow-mass-delete", is_flag=True, help="Carry out what the brake would hold.")
@click.option("--watch", is_flag=True, help="Go on, and run again whenever something changes.")
def run(
    full: bool,
    rebuild: bool,
    workers: int | None,
    sources: tuple[str, ...],
    allow_mass_delete: bool,
    watch: bool,
    config: Path,
    as_json: bool,
) -> int:
    """Bring the index up to date with the sources."""
    from docweir.project.running import Progress, run_watched

    gc.freeze()  # or the exit would take a twentieth of a second to collect what was imported
    options: dict[str, Any] = {
        "full": full,
        "workers": workers,
        "sources": sources,
        "allow_mass_delete": allow_mass_delete,
    }
    if watch and rebuild:
        raise click.UsageError("Run --rebuild by itself, and then --watch.")
    if watch:
        return _watch(config, as_json, options)
    progress = Progress()
    with stop_on_signal() as stop, redirect_stdout(sys.stderr), showing(progress):
        summary = run_watched(config, progress, stop, rebuild=rebuild, **options)
    show_summary(summary, as_json)
    return EXIT_CODES[summary.status]


def _watch(config: Path, as_json: bool, options: dict[str, Any]) -> int:
    from docweir.project.watching import watch

    out = sys.stdout
    with stop_on_signal() as stop, redirect_stdout(sys.stderr):
        for summary in watch(config, showing, stop, **options):
            with redirect_stdout(out):
                show_summary(summary, as_json, lead=f"{local_time(datetime.now())}  ")
    return 0


def show_summary(summary: "Summary", as_json: bool, lead: str = "") -> None:
    if as_json:
        say_json(summary.to_dict())
    else:
        say(lead + "\n".join(summary_lines(summary)))
    if summary.error:
        say(f"error: {summary.error}", err=True)


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %z}"


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks the run to stop; a second ends it at once, which is safe."""
    stop = threading.Event()
    asked = False

    def ask_to_stop(*_: object) -> None:
        nonlocal asked
        if asked:
            raise KeyboardInterrupt
        asked = True
        with suppress(OSError):
            os.write(2, b"\nStopping. A second Ctrl-C or signal stops at once.\n")
        # From another thread: this one may be holding the event's lock.
        threading.Thread(target=stop.set).start()

    before = {
        number: signal.signal(number, ask_to_stop) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def summary_lines(summary: "Summary") -> Iterator[str]:
    verdict = {"ok": "Done", "partial": "Done in part", "failed": "Stopped"}[summary.status]
    yield f"{verdict} in {summary.seconds:.1f} s. {counts_line(summary)}"
    if len(summary.sources) > 1:
        for name, source in summary.sources.items():
            yield f"  {name} ({source.status}). {counts_line(source)}"
    yield from findings_lines(summary)


def findings_lines(summary: "Summary") -> Iterator[str]:
    for heading, reasons in (("Dropped", summary.drop_reasons), ("Notes", summary.notes)):
        by_count = sorted(reasons.items(), key=lambda entry: -entry[1])
        yield from section(
            heading, [f"{count:>5,}  {why}" for why, count in by_count], len(reasons)
        )
    failures = [
        f"{f.id}{'' if f.id.startswith(f.item) else f' in {f.item}'}: {f.stage}: {f.cause}"
        + (" (the next run tries again)" if f.transient else "")
        # The error of a run that stopped early says it once for all.
        for f in summary.failures
        if f.cause not in (summary.error or "")
    ]
    yield from section("Failed", failures, summary.failed)
    yield from section("Conflicts", summary.conflicts, len(summary.conflicts))
    if summary.older_failures:
        standing = count_of(summary.older_failures, "failure")
        yield f"\nStill standing from earlier runs: {standing}. `docweir retry` tries again."
    if summary.older_failures or summary.drop_reasons or summary.notes:
        yield "\n`docweir status --list` names the files; `docweir why FILE` tells of one."
    if summary.rebuilt:
        yield "\nThe new index has taken the old one's place."
    for warning in summary.warnings:
        yield f"\n{warning}"


def section(heading: str, lines: list[str], total: int) -> Iterator[str]:
    if lines:
        yield f"\n{heading}:"
        yield from (f"  {line}" for line in lines[:_MOST_SHOWN])
        if total > _MOST_SHOWN:
            yield f"  ... and {total - _MOST_SHOWN:,} more"
