"""One source's part of a run, from `before_run` to `close`."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from docweir.core.errors import DocweirError, describe
from docweir.core.kinds import Source
from docweir.sync.delivery import Delivery
from docweir.sync.differences import Differences
from docweir.sync.dispatch import Dispatcher
from docweir.sync.fingerprint import source_fingerprint
from docweir.sync.keyset import KeySet
from docweir.sync.listing import Listing
from docweir.sync.removals import remove_leaving
from docweir.sync.sending import InterruptedRunError
from docweir.sync.settings import Request, Settings, SourceSettings
from docweir.sync.summary import Progress
from docweir.sync.work import SourceWork
from docweir.workers.messages import Recipe
from docweir.workers.pool import Pool, make_pool

_MOST_BACKLOG = 20_000
_PATIENCE = 0.05

T = TypeVar("T")


@dataclass
class Shared:
    """What the sources of one run have in common."""

    settings: Settings
    request: Request
    delivery: Delivery
    progress: Progress
    stop: threading.Event


class SourceRun:
    def __init__(self, shared: Shared, config: SourceSettings, work: SourceWork) -> None:
        self._shared, self._config, self._work = shared, config, work
        self._source = config.source
        self._ledger = work.ledger
        self._redone = KeySet()
        work.rank = shared.settings.sources.index(config)
        work.write_all = not self._source.incremental
        work.process_all = work.write_all or shared.request.full
        work.deletes = self._source.deletes

    def run(self) -> None:
        source, settings, run_id = self._source, self._shared.settings, self._work.summary.run_id
        try:
            self._work.fingerprint = source_fingerprint(settings, self._config)
            with closing(make_pool(self._recipe(), settings.workers, settings.limits)) as pool:
                # Otherwise the stages start at the first change, and a run with none starts none.
                if type(source).before_run is not Source.before_run:
                    pool.start()
                self._call("before_run", lambda: source.before_run(run_id))
                self._check_index()
                self._sync(pool)
            self._call("after_run", lambda: source.after_run(run_id))
        finally:
            self._call("close", source.close)

    def _recipe(self) -> Recipe:
        settings, work = self._shared.settings, self._work
        return Recipe(
            settings.file.parent,
            settings.state_folder,
            work.summary.run_id,
            self._config.entry,
            self._config.pipeline,
            settings.sink_entry,
            work.label,
            work.fingerprint,
        )

    def _call(self, step: str, call: Callable[[], T], who: str | None = None) -> T:
        try:
            return call()
        except Exception as error:
            who = who or f"the source '{self._work.name}'"
            raise DocweirError(f"{who} failed in `{step}`: {describe(error)}") from error

    def _check_index(self) -> None:
        work, sink = self._work, self._shared.settings.sink
        found = self._call("count", lambda: sink.count(work.label), f"the sink '{sink._label}'")
        if found is None:
            return
        sure, possible = self._ledger.claims.count(work.key)
        if found < sure:
            self._ledger.distrust(work.key)
            work.summary.warnings.append(
                f"The index held {found:,} of the {sure:,} documents of the source '{work.name}', "
                "so they are all written again."
            )
        elif found > possible and not self._ledger.claims.any_owed():
            work.summary.warnings.append(
                f"The index holds {found - possible:,} more documents of the source '{work.name}' "
                "than the ledger knows of. Any that the source no longer gives will stay."
            )

    def _sync(self, pool: Pool) -> None:
        work, ledger, delivery = self._work, self._ledger, self._shared.delivery
        brake = None if self._shared.request.allow_mass_delete else self._config.brake
        first_new_record = next(ledger.records.new_keys)
        ledger.remarks.clear_for_new_run(work.key)
        listing = self._read(pool, *self._owed(), only_owed=False)
        unlisted = listing.unlisted() if work.deletes else []
        ledger.records.mark_unlisted(work.key, unlisted)
        while True:
            remove_leaving(work, delivery, brake, first_new_record)
            owed_items, owed_records = self._owed()
            if not owed_items:
                break
            self._read(pool, owed_items, owed_records, only_owed=True)
        delivery.delete_owed(work)
        ledger.items.forget_if_empty(unlisted)
        delivery.flush()

    def _owed(self) -> tuple[set[int], KeySet]:
        """The items and records that have come to win an id, and have not been redone for it."""
        self._ledger.claims.settle_contests()
        items, records = set(), KeySet()
        for claim, record, item in self._ledger.claims.owed(self._work.key):
            if claim not in self._redone:
                self._redone.add(claim)
                items.add(item)
                records.add(record)
        return items, records

    def _read(
        self, pool: Pool, owed_items: set[int], owed_records: KeySet, *, only_owed: bool
    ) -> Listing:
        """List the source and do what is due. Returns only if the listing was complete."""
        delivery, progress = self._shared.delivery, self._shared.progress
        listing = Listing(self._work, self._source, owed_items, only_owed=only_owed)
        differences = Differences(self._work, delivery, owed_records)
        workers, batch_size = self._shared.settings.workers, self._config.tree.batch_size
        dispatcher = Dispatcher(pool, differences, workers, batch_size)
        progress.source, progress.counts = self._work.name, self._work.counts
        progress.items_due = progress.items_done = 0
        while not (listing.ended and dispatcher.idle):
            if self._shared.stop.is_set():
                delivery.flush()
                raise InterruptedRunError
            lists_on = not listing.ended and dispatcher.backlog < _MOST_BACKLOG
            if lists_on:
                due = listing.due_among(listing.next_items())
                dispatcher.add(due)
                progress.items_due += len(due)
            dispatcher.hand_out()
            pool.pump(0 if lists_on else _PATIENCE)
            delivery.flush_if_old()
            progress.items_done, progress.listing = differences.items_done, not listing.ended
        delivery.flush()
        # A source that lists nothing of its own is its one item, and fails with it.
        is_one_item = type(self._source).items is Source.items
        if cause := listing.error or (is_one_item and differences.unread):
            raise DocweirError(f"the source '{self._work.name}' failed: {cause}")
        return listing
