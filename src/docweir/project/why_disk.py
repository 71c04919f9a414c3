"""Putting into words what a listing would make of a path now."""

import os
from datetime import datetime

from docweir.core.kinds import Gap
from docweir.project.findings import Finding
from docweir.sources.local_files import Sighting
from docweir.sources.selection import Exclusion, Rule
from docweir.sync.ledger.inquiry import KnownItem

_RULES: dict[Rule, tuple[str, str | None]] = {
    "exclude": ("fits {patterns} in `exclude`", "To index it, change `exclude`."),
    "include": ("fits nothing in `include` ({patterns})", "To index it, add to `include`."),
    "unhandled": ("has no handler", "To index it, give it one, or unset `skip_unhandled`."),
    "moved": ("is where files are moved to", None),
    "hidden": ("is hidden", "To index it, set `hidden: true`, or name it in `paths`."),
    "temporary": (
        "is a lock file or a temporary file of another program",
        "To index it, rename it, or name it in `paths`.",
    ),
    "own": ("is docweir's own config, state or output", None),
    "loop": ("is a link that leads round in a loop", None),
    "dangling": ("is a link to nothing", "Restore what it points to."),
    "linked": ("is a link to a folder", "To index it, name that folder in `paths`."),
    "skipped": ("is a folder that the source is told to skip", None),
    "special": ("is neither an ordinary file nor a folder", None),
}


def tell_obstacle(source: str, sighting: Sighting, *, to_be_removed: bool) -> Finding | None:
    """Why a listing would not reach the path, if it would not."""
    outcome = sighting.outcome
    if isinstance(outcome, Gap):
        cause = outcome.cause.rstrip(".")
        message = f"'{outcome.prefix or '.'}' is out of reach now: {cause}."
        advice = "Make it readable. Until then, nothing under it is read or removed."
        return Finding(
            "unreachable", sighting.id, message, advice, source=source, stage="list", cause=cause
        )
    if not isinstance(outcome, Exclusion):
        return None
    words, way_in = _RULES[outcome.rule]
    subject = "it" if outcome.at.rstrip("/") == sighting.id else f"'{outcome.at}'"
    patterns = ", ".join(f"'{pattern}'" for pattern in outcome.patterns)
    message = f"Passed over, as {subject} {words.format(patterns=patterns)}."
    if to_be_removed and outcome.rule != "moved":
        message += " Its documents are from before, and are due to be removed."
    return Finding(
        "excluded",
        sighting.id,
        message,
        way_in,
        source=source,
        rule=outcome.rule,
        cause=", ".join(outcome.patterns) or None,
    )


def tell_change(item: KnownItem, sighting: Sighting, advice: str, deletes: bool) -> Finding | None:
    """How the file differs from when it was last read, if it does."""
    if sighting.outcome is None or sighting.is_folder:
        if not deletes:
            message = (
                "It is gone from the disk. Its documents stay, as its source has `deletes: false`."
            )
            return Finding("note", item.id, message, source=item.source, item=item.id)
        message = "It has gone from the disk since it was last read."
    elif sighting.version and item.version and sighting.version != item.version.split()[0]:
        message = "The file has changed on disk since it was last read."
    else:
        return None
    return Finding("changed", item.id, message, advice, source=item.source, item=item.id)


def tell_unread(source: str, sighting: Sighting, last_run: datetime | None, advice: str) -> Finding:
    """For a path that a listing would reach, and that the ledger has nothing of."""
    status = sighting.outcome
    if last_run is None:
        message = "Never seen: there has been no run yet."
    elif isinstance(status, os.stat_result) and _changed_at(status) >= last_run.timestamp():
        message = "Never seen: it is newer than the last run."
    elif sighting.is_folder:
        message = "No run has read a file in this folder. It is empty, or all is passed over."
        return Finding("empty", sighting.id, message, "Ask about a file in it.", source=source)
    else:
        message = (
            "Never seen: the last run did not get to it, or the config or a folder above it has "
            "changed since."
        )
    return Finding("new", sighting.id, message, advice, source=source)


def _changed_at(status: os.stat_result) -> float:
    # A copied or moved file keeps its modification time.
    return max(status.st_mtime, status.st_ctime)
