"""Holding a source's listing against the ledger: which items are due, and which have gone."""

import time
from collections.abc import Container, Iterator, Mapping

from docweir.core.errors import DocweirError, describe
from docweir.core.kinds import LULL, Gap, Item, Source
from docweir.sync.delivery import Delivery
from docweir.sync.keyset import KeySet
from docweir.sync.ledger.items import StoredItem
from docweir.sync.revoking import restate
from docweir.sync.work import ItemWork, SourceWork
from docweir.workers.messages import Job, Remark

_MOST_ITEMS = 500
_MOST_BYTES = 8 << 20
_LONGEST_WAIT = 0.2


class Listing:
    """With `only_owed`, just the items in `owed` are due, and nothing is counted again."""

    def __init__(
        self,
        work: SourceWork,
        source: Source,
        delivery: Delivery,
        owed: Container[int],
        *,
        only_owed: bool,
    ) -> None:
        self._work = work
        self._delivery = delivery
        self._owed = owed
        self._source = source
        source._ask_ledger = self._due_among
        source._has_history = next(work.ledger.items.all_of(work.key), None) is not None
        self.to_move: dict[int, Item] = {}
        self._only_owed = only_owed
        self._found = self._checked(source)
        self._seen = KeySet()
        self._gaps: list[Gap] = []
        self.ended = False
        self._gathered: list[Item | Gap] = []
        self.error: str | None = None
        self._listed_any = False
        self.awaits_sink = False

    @property
    def has_more_now(self) -> bool:
        return not self.ended

    def _checked(self, source: Source) -> Iterator[Item | Gap]:
        try:
            for found in source.items():
                if not isinstance(found, Item | Gap) and found is not LULL:
                    raise DocweirError(f"`items` gave a {type(found).__name__}, not an Item")
                if isinstance(found, Item) and not _is_text(found.id):
                    raise DocweirError(f"an item's id should be text, not {found.id!a:.40}")
                yield found
        except (Exception, SystemExit) as error:
            self.error = describe(error)
        self.ended = True

    def gather(self) -> None:
        # A slow source is cut short by time, so that the work can begin.
        deadline, size = time.monotonic() + _LONGEST_WAIT, 0
        for found in self._found:
            if found is LULL:
                break
            self._gathered.append(found)
            size += found._size() if isinstance(found, Item) else 0
            is_full = len(self._gathered) >= _MOST_ITEMS or size >= _MOST_BYTES
            if is_full or time.monotonic() > deadline:
                break

    def wind_up(self) -> bool:
        return False

    def _due_among(self, versions: Mapping[str, str | None]) -> set[str]:
        with self._delivery.turn():
            stored = self._work.ledger.items.find(self._work.key, list(versions))
        return {
            item_id
            for item_id, version in versions.items()
            if self._is_due(stored.get(item_id), version)
        }

    def _is_unchanged(self, old: StoredItem | None, version: str | None) -> bool:
        return (
            old is not None
            and version is not None
            and (old.version, old.fingerprint) == (version, self._work.fingerprint)
        )

    def _is_due(self, old: StoredItem | None, version: str | None) -> bool:
        if old is not None and old.key in self._owed:
            return True
        if self._only_owed:
            return False
        return self._work.process_all or not self._is_unchanged(old, version)

    def _take_repeat(self, item: Item) -> None:
        if not (self._only_owed or self._source._may_repeat_items):
            origins = f"two items of the source '{self._work.name}'"
            self._work.remark(Remark("duplicate", item.id, "list", origins), None, item.id)

    def _take_gap(self, gap: Gap) -> None:
        self._gaps.append(gap)
        if not self._only_owed:
            name = gap.prefix or "."
            remark = Remark("failed", name, "list", f"{gap.cause}; nothing under it is deleted")
            self._work.remark(remark, None, name, transient=True)

    def due(self) -> list[ItemWork]:
        work, ledger = self._work, self._work.ledger
        gathered, self._gathered = self._gathered, []
        items = [found for found in gathered if isinstance(found, Item)]
        self._listed_any |= bool(items)
        for gap in gathered:
            if isinstance(gap, Gap):
                self._take_gap(gap)
        stored = ledger.items.find(work.key, [item.id for item in items])
        due, listed = [], set()
        for item in items:
            old = stored.get(item.id)
            if item.id in listed or (old is not None and old.key in self._seen):
                self._take_repeat(item)
                continue
            listed.add(item.id)
            key = old.key if old else next(ledger.items.new_keys)
            self._seen.add(key)
            if self._source._moves:
                self.to_move[key] = item
            version = None if item.version is None else str(item.version)
            if self._is_due(old, version):
                if self._only_owed and not self._is_unchanged(old, version):
                    version = None
                job = Job(key, item, known=old is not None)
                due.append(ItemWork(work, key, item.id, job, version, self._only_owed))
            elif old and not self._only_owed:
                work.counts.unchanged += old.records
                if old.grouping != item.group:
                    ledger.items.regroup(key, item.group)
        ledger.items.hand_out(
            (one.key, work.key, one.name, one.job.item.group, work.run) for one in due
        )
        return due

    def conclude(self) -> list[int]:
        """The items that a complete listing has shown to be gone."""
        work, source = self._work, self._source
        if not (self._listed_any or self._gaps or source._moves or source._may_list_nothing):
            work.summary.warnings.append(f"The source '{work.name}' lists nothing.")
        barred = {gap.prefix: gap.inherited for gap in self._gaps if gap.inherited}
        lengths = sorted(set(map(len, barred)))
        for key, item_id in list(self._unseen()) if barred else ():
            if values := next(filter(None, (barred.get(item_id[:n]) for n in lengths)), None):
                item = ItemWork(work, key, item_id, Job(key, Item(item_id), known=True), None)
                restate(item, values, self._delivery)
        prefixes = tuple(gap.prefix for gap in self._gaps)
        return [
            key
            for key, item_id in self._unseen()
            if not (item_id.startswith(prefixes) or source._spares(item_id))
        ]

    def _unseen(self) -> Iterator[tuple[int, str]]:
        known = self._work.ledger.items.unmoved(self._work.key)
        return (one for one in known if one[0] not in self._seen)


def _is_text(item_id: object) -> bool:
    return isinstance(item_id, str) and (
        item_id.isascii() or item_id.encode(errors="replace").decode() == item_id
    )
