"""A whole run: the lock, the ledger and the sink, and the sources one after another."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path

from docweir.core.component import bind, start_on
from docweir.core.errors import DocweirError, describe
from docweir.core.values import to_json
from docweir.sync.delivery import Delivery
from docweir.sync.fingerprint import sink_identity
from docweir.sync.ledger.ledger import Ledger, open_ledger
from docweir.sync.lock import run_lock
from docweir.sync.removals import remove_leaving, report_holds
from docweir.sync.settings import Request, Settings
from docweir.sync.source_run import Shared, SourceRun
from docweir.sync.summary import MOST_LISTED, Progress, SourceSummary, Summary, add_up
from docweir.sync.work import SourceWork

log = logging.getLogger("docweir")


def sync(
    settings: Settings,
    request: Request,
    progress: Progress,
    stop: threading.Event,
    *,
    locked: bool = False,
) -> Summary:
    """Run once. A run that fails still gives its summary, with the `error`.

    `locked` says that the caller holds the run lock.
    """
    began = time.perf_counter()
    summary = Summary(run_id=str(uuid.uuid4()))
    summary.sources = {source.name: SourceSummary() for source in settings.sources}
    try:
        with (
            nullcontext() if locked else run_lock(settings.state_folder, summary.run_id),
            open_ledger(settings.state_folder) as ledger,
        ):
            _refuse_foreign_state(ledger, settings)
            run = _Run(ledger, settings, summary)
            try:
                run.sync_sources(request, progress, stop)
            except (DocweirError, OSError) as error:
                _fail(summary, error)
                # What was planned and not committed has no intent, and must not look done.
                ledger.roll_back()
            run.report_standing()
            _conclude(summary, began)
            ledger.end_run(run.key, to_json(summary.to_dict()).decode())
            ledger.commit()
    except (DocweirError, OSError) as error:
        _fail(summary, error)
        _conclude(summary, began)
    return summary


def _fail(summary: Summary, error: Exception) -> None:
    log.debug("the run failed", exc_info=error)
    summary.error = summary.error or describe(error)


def _conclude(summary: Summary, began: float) -> None:
    add_up(summary)
    partial = summary.failed or summary.held
    summary.status = "failed" if summary.error else "partial" if partial else "ok"
    summary.seconds = round(time.perf_counter() - began, 3)


def _refuse_foreign_state(ledger: Ledger, settings: Settings) -> None:
    """Two configs with one ledger would each take the other's documents for vanished."""
    file = settings.file
    before = ledger.swap("config", bytes(_seen_from(settings.state_folder, file)))
    other = settings.state_folder / os.fsdecode(before) if before else file
    if other.is_file() and not other.samefile(file):
        raise DocweirError(
            f"the state folder {settings.state_folder} belongs to the config {other.resolve()}. "
            f"Give {file.name} a `state` folder of its own."
        )


def _seen_from(folder: Path, file: Path) -> Path:
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve()))
    except ValueError:  # on another drive
        return file


class _Run:
    def __init__(self, ledger: Ledger, settings: Settings, summary: Summary) -> None:
        self._ledger, self._settings, self._summary = ledger, settings, summary
        ledger.recover()
        self.key = ledger.begin_run(summary.run_id)
        self._source_keys = ledger.rank_sources([source.name for source in settings.sources])
        identity = sink_identity(settings)
        if ledger.swap("sink", identity) != identity:
            for key in self._source_keys.values():
                ledger.distrust(key)
        ledger.commit()

    def sync_sources(self, request: Request, progress: Progress, stop: threading.Event) -> None:
        settings = self._settings
        context = settings.context(self._summary.run_id)
        with ExitStack() as stack:
            start_on(stack, settings.sink, context)
            delivery = Delivery(self._ledger, settings.sink, stop)
            shared = Shared(settings, request, delivery, progress, stop)
            for source in settings.sources:
                if not request.only or source.name in request.only:
                    bind(source.source, context)
                    with self._work_on(source.name, in_config=True) as work:
                        SourceRun(shared, source, work).run()
            departed = [name for name in self._source_keys if name not in self._summary.sources]
            for name in departed if not request.only else ():
                with self._work_on(name, in_config=False) as work:
                    self._remove_source(work, shared)

    @contextmanager
    def _work_on(self, name: str, *, in_config: bool) -> Iterator[SourceWork]:
        key, label = self._source_keys[name], self._settings.label(name)
        work = SourceWork(self._ledger, self._summary, self.key, key, name, label)
        self._summary.sources[name] = counts = work.counts
        counts.status = "failed"
        yield work
        report_holds(work, in_config=in_config)
        counts.status = "partial" if counts.failed or counts.held else "ok"

    def _remove_source(self, work: SourceWork, shared: Shared) -> None:
        ledger = self._ledger
        items = [key for key, _ in ledger.items.all_of(work.key)]
        ledger.remarks.clear_for_new_run(work.key)
        ledger.records.mark_unlisted(work.key, items)
        brake = None if shared.request.allow_mass_delete else self._settings.brake
        remove_leaving(work, shared.delivery, brake, next(ledger.records.new_keys))
        ledger.items.forget_if_empty(items)
        ledger.forget_source_if_empty(work.key)
        shared.delivery.flush()

    def report_standing(self) -> None:
        """Add what earlier runs have left too: failures, and ids that are claimed twice."""
        ledger, summary = self._ledger, self._summary
        summary.older_failures = ledger.remarks.failures_before(self.key)
        contests = (
            (
                doc_id,
                " and ".join(f"record {n} of {item} ({source})" for source, item, n in origins),
            )
            for doc_id, origins in ledger.claims.contests()
        )
        conflicts = chain(contests, ledger.remarks.duplicates())
        for doc_id, origins in islice(conflicts, MOST_LISTED):
            summary.conflicts.append(f"The id '{doc_id}' is claimed by {origins}. The first wins.")
        if more := sum(1 for _ in conflicts):
            summary.conflicts.append(f"{more:,} more ids are claimed more than once.")
