"""The suite for sources, streams among them."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from docweir.core.kinds import LULL, Gap, Item, Source, Stream
from docweir.core.options import relative_to
from docweir.testing.harness import WORDS, as_stored, missing_hook, started, words_in
from docweir.testing.trial import sync

_FIRST, _EDITED, _ADDED = WORDS[:3], WORDS[3], WORDS[4]
_NAMES = ("a", "b", "c")

_Record = dict[str, Any]


class SourceContract:
    """What every source has to do. Define `make_source`, `put` and `remove`."""

    shows_removals: ClassVar[bool] = True
    """Unset this if what `remove` takes away is meant to stay in the index, as with a news feed."""

    def make_source(self, folder: Path) -> Source:
        """A new source, not started. Each check has an empty `folder` of its own.

        The sources for one folder read the same records, and only those that `put` gave.
        """
        raise missing_hook(self, "make_source")

    def put(self, folder: Path, name: str, text: str) -> None:
        """Add or replace the record of that name. Its fields or its blob hold the text."""
        raise missing_hook(self, "put")

    def remove(self, folder: Path, name: str) -> None:
        """Take the record of that name away."""
        raise missing_hook(self, "remove")

    def cut_off(self, folder: Path) -> None:
        """Put the records out of reach, as when a drive is not mounted or a server is down."""
        shutil.rmtree(folder)
        folder.mkdir()

    def test_another_instance_reads_every_record_from_plain_data(self, tmp_path: Path) -> None:
        self._fill(tmp_path)
        records = self._records(tmp_path)
        assert sorted(words_in(records)) == sorted(_FIRST)
        assert len({record["id"] for record in records}) == len(records), "an id came twice"

    def test_nothing_changes_by_itself(self, tmp_path: Path) -> None:
        self._fill(tmp_path)
        if not self._is_stream(tmp_path):
            assert self._versions(tmp_path) == self._versions(tmp_path)
        assert self._records(tmp_path) == self._records(tmp_path)

    def test_a_record_keeps_its_id_while_others_come_and_go(self, tmp_path: Path) -> None:
        self._fill(tmp_path)
        before = _id_of(_FIRST[1], self._records(tmp_path))
        self.remove(tmp_path, _NAMES[0])
        self.put(tmp_path, _NAMES[1], _EDITED)
        assert _id_of(_EDITED, self._records(tmp_path)) == before

    def test_an_edit_of_the_same_size_shows(self, tmp_path: Path) -> None:
        self._fill(tmp_path)
        if self._is_stream(tmp_path):
            _, position = self._changes(tmp_path, None)[-1]
            self.put(tmp_path, _NAMES[1], _EDITED)
            news = [record for record, _ in self._changes(tmp_path, position)]
        else:
            items = self._items(tmp_path)
            self._read(tmp_path, items)
            known = {(item.id, item.version) for item in items if item.version is not None}
            self.put(tmp_path, _NAMES[1], _EDITED)
            changed = [i for i in self._items(tmp_path) if (i.id, i.version) not in known]
            news = self._read(tmp_path, changed)
        assert _EDITED in words_in(news), "a run would pass the edit over"

    def test_it_can_be_asked_again(self, tmp_path: Path) -> None:
        """A listing, within one run; a stream, from each of its positions."""
        self._fill(tmp_path)
        if self._is_stream(tmp_path):
            self.remove(tmp_path, _NAMES[0])
            changes = self._changes(tmp_path, None)
            records = [record for record, _ in changes]
            for done, (_, position) in enumerate(changes, 1):
                rest = [record for record, _ in self._changes(tmp_path, position)]
                assert rest == records[done:], f"other changes followed the position {position}"
        else:
            with self._coordinating(tmp_path) as source:
                first, second = (sorted(item.id for item in _listed(source)) for _ in range(2))
            assert first == second

    def test_the_id_prefix_is_left_to_the_engine(self, tmp_path: Path) -> None:
        self._fill(tmp_path)
        assert self._records(tmp_path, id_prefix="prefix-") == self._records(tmp_path)

    def test_what_is_out_of_reach_is_not_taken_for_gone(self, tmp_path: Path) -> None:
        self._fill(tmp_path)
        before = {} if self._is_stream(tmp_path) else self._versions(tmp_path)
        self.cut_off(tmp_path)
        try:
            with self._coordinating(tmp_path) as source:
                if isinstance(source, Stream):
                    lost = [
                        c for c, _ in _given(source, None) if getattr(c, "action", "") == "delete"
                    ]
                else:
                    lost = _unaccounted(list(before), list(source.items()))
        except Exception:
            # The source fails, which deletes nothing.
            lost = []
        assert not lost, "these would be deleted. Raise an error, or yield a Gap."

    def test_runs_keep_the_index_true(self, tmp_path: Path) -> None:
        def indexed() -> list[str]:
            return sorted(words_in(sync(tmp_path, lambda: self._made(tmp_path))[1]))

        self._fill(tmp_path)
        assert indexed() == sorted(_FIRST)
        self.remove(tmp_path, _NAMES[0])
        self.put(tmp_path, _NAMES[1], _EDITED)
        self.put(tmp_path, "d", _ADDED)
        kept = [] if self.shows_removals else [_FIRST[0]]
        assert indexed() == sorted([*kept, _EDITED, _FIRST[2], _ADDED])
        idle, _ = sync(tmp_path, lambda: self._made(tmp_path))
        assert (idle.written, idle.deleted) == (0, 0), "a run after no change has changed the index"

    def _fill(self, folder: Path) -> None:
        for name, text in zip(_NAMES, _FIRST, strict=True):
            self.put(folder, name, text)

    def _made(self, folder: Path, id_prefix: str = "") -> Source:
        with relative_to(folder):
            source = self.make_source(folder)
        source.id_prefix += id_prefix
        return source

    def _is_stream(self, folder: Path) -> bool:
        return isinstance(self._made(folder), Stream)

    @contextmanager
    def _coordinating(self, folder: Path, id_prefix: str = "") -> Iterator[Source]:
        source = self._made(folder, id_prefix)
        with started(source, folder), closing(source):
            source.before_run(str(source.context.run_id))
            yield source

    def _items(self, folder: Path, id_prefix: str = "") -> list[Item]:
        with self._coordinating(folder, id_prefix) as source:
            return _listed(source)

    def _versions(self, folder: Path) -> dict[str, str | None]:
        return {item.id: item.version for item in self._items(folder)}

    def _read(self, folder: Path, items: list[Item], id_prefix: str = "") -> list[_Record]:
        with started(self._made(folder, id_prefix), folder) as source:
            return [as_stored(record) for item in items for record in source.read(item)]

    def _changes(
        self, folder: Path, position: Any, id_prefix: str = ""
    ) -> list[tuple[_Record, Any]]:
        with self._coordinating(folder, id_prefix) as source:
            assert isinstance(source, Stream)
            return [(as_stored(c), _as_kept(after)) for c, after in _given(source, position)]

    def _records(self, folder: Path, id_prefix: str = "") -> list[_Record]:
        if self._is_stream(folder):
            return [record for record, _ in self._changes(folder, None, id_prefix)]
        records = self._read(folder, self._items(folder, id_prefix), id_prefix)
        return sorted(records, key=lambda record: record["id"])


def _listed(source: Source) -> list[Item]:
    """The items as they reach a worker."""
    items = []
    for item in source.items():
        if item is LULL:
            continue
        assert isinstance(item, Item), f"expected an Item, and got {item!r}"
        try:
            items.append(msgspec.msgpack.decode(msgspec.msgpack.encode(item), type=Item))
        except (TypeError, msgspec.MsgspecError) as error:
            raise AssertionError(f"{item!r} cannot be sent to a worker: {error}") from error
    assert len({item.id for item in items}) == len(items), "an item was listed twice"
    return items


def _given(stream: Stream, position: Any) -> list[tuple[Any, Any]]:
    return [one for one in stream.changes(position) if one is not LULL and one[0] is not LULL]


def _as_kept(position: Any) -> Any:
    try:
        return json.loads(json.dumps(position))
    except (TypeError, ValueError) as error:
        raise AssertionError(f"the position {position!r} is not JSON values") from error


def _unaccounted(ids: list[str], listing: list[Item | Gap]) -> list[Any]:
    listed = {found.id for found in listing if isinstance(found, Item)}
    gaps = tuple(found.prefix for found in listing if isinstance(found, Gap))
    return [one for one in ids if one not in listed and not one.startswith(gaps)]


def _id_of(word: str, records: list[_Record]) -> str:
    ids: list[str] = [record["id"] for record in records if word in words_in([record])]
    assert ids, f"no record holds {word!r}"
    return ids[-1]
