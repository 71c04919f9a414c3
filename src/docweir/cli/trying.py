"""The command `try`."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from docweir.cli.common import PARTIAL, brief, command, say, say_json
from docweir.core.errors import DocumentError

if TYPE_CHECKING:
    from docweir.project.trying import TraceEvent


@command("try")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, readable=False, path_type=Path),
)
@click.option("--trace", is_flag=True, help="Show on stderr what each stage changes.")
@click.option("--source", metavar="NAME", help="Use this source's handlers and pipeline.")
@click.option(
    "--output",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write each document's text and fields there.",
)
def try_(
    files: tuple[Path, ...],
    trace: bool,
    source: str | None,
    output: Path | None,
    config: Path,
    as_json: bool,
) -> int:
    """Send files through the pipeline and print the documents as JSON lines.

    Nothing is written to the index or the ledger.
    """
    from docweir.core.values import to_json
    from docweir.project.saving import DocumentFolder
    from docweir.project.trying import Loss, try_files

    tell = partial(say_json, err=True) if as_json else _show_event
    out, failed = sys.stdout.buffer, False
    folder = DocumentFolder(output) if output else None
    with redirect_stdout(sys.stderr):
        for outcome in try_files(config, files, source, tell if trace else None):
            if not isinstance(outcome, Loss):
                try:
                    out.write(to_json(outcome.to_dict()) + b"\n")
                    out.flush()
                    if folder:
                        folder.save(outcome)
                    continue
                except DocumentError as error:
                    outcome = Loss(outcome.id, "failed", "sink", str(error))
            failed |= outcome.outcome == "failed"
            if as_json:
                say_json(outcome, err=True)
            else:
                say(f"{outcome.outcome}: {outcome.id}: {outcome.stage}: {outcome.reason}", err=True)
    return PARTIAL if failed else 0


def _show_event(event: "TraceEvent") -> None:
    unchanged = event.event == "ran" and not (event.set or event.unset)
    what = "no change" if unchanged else "changed" if event.event == "ran" else event.event
    lines = [": ".join(filter(None, (f"[{event.id}] {event.stage}".strip(), what, event.reason)))]
    lines += [f"    + {name} = {brief(value)}" for name, value in event.set.items()]
    lines += [f"    - {name}" for name in event.unset]
    lines += [f"    note: {note}" for note in event.notes]
    say("\n".join(lines), err=True)
