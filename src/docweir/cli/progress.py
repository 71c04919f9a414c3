"""Showing a run's progress: a bar on a terminal, plain lines elsewhere."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from docweir.cli.common import harmless

if TYPE_CHECKING:
    from docweir.project.running import Counts, Progress

_REFRESH_SECONDS = 0.1
_FIRST_LINE_SECONDS = 1.0
_LINE_SECONDS = 10.0


def counts_line(counts: "Counts") -> str:
    held = f", {counts.held:,} held" if counts.held else ""
    return (
        f"Records: {counts.processed:,} processed, {counts.unchanged:,} unchanged{held}. "
        f"Documents: {counts.written:,} written, {counts.deleted:,} deleted, "
        f"{counts.dropped:,} dropped, {counts.failed:,} failed."
    )


@contextmanager
def showing(progress: "Progress") -> Iterator[None]:
    done = threading.Event()
    show = _show_bar if sys.stderr.isatty() else _show_lines

    def show_once_there_is_work() -> None:
        while not done.wait(_REFRESH_SECONDS):
            if progress.items_due:
                show(progress, done)

    thread = threading.Thread(target=show_once_there_is_work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _show_lines(progress: "Progress", done: threading.Event) -> None:
    wait = _FIRST_LINE_SECONDS
    while not done.wait(wait):
        wait = _LINE_SECONDS
        of = f"{progress.items_done:,} of {progress.items_due:,}{'+' * progress.listing} items"
        sys.stderr.write(f"{harmless(progress.source)}: {of}. {counts_line(progress.counts)}\n")


def _show_bar(progress: "Progress", done: threading.Event) -> None:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TextColumn("{task.fields[counts]}"),
        bars.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        bar = display.add_task("", total=None, counts="")
        while not done.is_set():
            counts = progress.counts
            display.update(
                bar,
                description=harmless(progress.source),
                completed=progress.items_done,
                total=progress.items_due,
                counts=f"{counts.written:,} written, {counts.failed:,} failed",
            )
            done.wait(_REFRESH_SECONDS)
