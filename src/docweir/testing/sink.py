"""The suite for sinks."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar
from zlib import crc32

from docweir.core.component import bind
from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Entry, Refusals, Sink
from docweir.core.options import relative_to
from docweir.testing.harness import context_in, missing_hook, require_same, started

_JOB, _SOURCE, _SIBLING = "job_1", "job_1/main", "job_1/main 2"
# Each of these jobs is taken for the first by a match that is loose in some common way.
_STRANGERS = ("job_12/main", "jobs1/main", "JOB_1/main")
_COMPARED = ("title", "text", "team")
_MORE_THAN_A_PAGE = 1200

_ODD_IDS = (
    *("a", "A", "a ", "a b", "a+b", "a%20b", "a/b", "a\\b", "../a", "a:b", "7", "007", "*"),
    *("a#1?x=1&y", "'\"<a>", "a,b;c", "line\nbreak", "\u00e9", "e\u0301", "日本語😀"),
    *("long/" * 400 + end for end in "12"),
)
_ODD_TEXT = "\"quotes\" 'and' \\ <b>&amp;</b> ]]> {0} %s $1\n#DREENDDOC\n\tStraße 日本語 😀 \u2028."

_Index = dict[str, dict[str, Any]]


class SinkContract:
    """What every sink has to do. Define `make_sink`, and `read_index` unless the sink's
    `documents` gives `data`."""

    extra_fields: ClassVar[Mapping[str, Any]] = {}
    """Fields that the index needs in every document, such as a `vector`."""
    refused_fields: ClassVar[Mapping[str, Any] | None] = None
    """Fields for which the index refuses a document, if there are any."""

    def make_sink(self, folder: Path) -> Sink:
        """A new sink, not started. Each check has an empty `folder` of its own.

        The sinks for one folder share an index, which is empty or absent at first.
        """
        raise missing_hook(self, "make_sink")

    def read_index(self, folder: Path) -> Iterable[Mapping[str, Any]]:
        """Every document in the index, as a flat map with its original `id`."""
        with self._started(folder, read_only=True) as sink:
            for source in (_SOURCE, *_STRANGERS):
                listed = sink.documents(source.partition("/")[0])
                if listed is None:
                    raise missing_hook(self, "read_index")
                for entry in listed:
                    if not entry.data:
                        raise missing_hook(self, "read_index")
                    yield {**sink.decode(entry.data), "id": entry.id}

    def test_a_change_is_stored_by_the_time_the_call_returns(self, tmp_path: Path) -> None:
        a, b = (self._entry(tmp_path, doc_id, text="pear") for doc_id in "ab")
        with self._started(tmp_path) as sink:
            _require_taken(sink.write([a, b]), 2)
            assert self._index(tmp_path).keys() == {"a", "b"}
            _require_taken(sink.delete([_bare(a)]), 1)
            assert self._index(tmp_path) == {"b": {"text": "pear"}}

    def test_documents_outlast_a_restart(self, tmp_path: Path) -> None:
        self._write(tmp_path, self._entry(tmp_path, "a", text="pear"))
        self._write(tmp_path, self._entry(tmp_path, "b", text="plum"))
        assert self._index(tmp_path) == {"a": {"text": "pear"}, "b": {"text": "plum"}}

    def test_a_write_may_come_again(self, tmp_path: Path) -> None:
        entry = self._entry(tmp_path, "a", text="pear")
        self._write(tmp_path, entry)
        self._write(tmp_path, entry)
        assert self._index(tmp_path) == {"a": {"text": "pear"}}

    def test_a_write_replaces_the_whole_document(self, tmp_path: Path) -> None:
        self._write(tmp_path, self._entry(tmp_path, "a", text="pear", title="old"))
        self._write(tmp_path, self._entry(tmp_path, "a", text="plum"))
        assert self._index(tmp_path) == {"a": {"text": "plum"}}

    def test_deleting_an_absent_document_succeeds(self, tmp_path: Path) -> None:
        a, b, never = (self._entry(tmp_path, doc_id, text="pear") for doc_id in "abc")
        with self._started(tmp_path) as sink:
            _require_taken(sink.delete([_bare(never)]), 1)
            _require_taken(sink.write([a, b]), 2)
            for _ in range(2):
                _require_taken(sink.delete([_bare(never), _bare(a)]), 2)
        assert self._index(tmp_path).keys() == {"b"}

    def test_a_deleted_document_can_return(self, tmp_path: Path) -> None:
        entry = self._entry(tmp_path, "a", text="pear")
        with self._started(tmp_path) as sink:
            _require_taken(sink.write([entry]), 1)
            _require_taken(sink.delete([_bare(entry)]), 1)
            _require_taken(sink.write([entry]), 1)
        assert self._index(tmp_path) == {"a": {"text": "pear"}}

    def test_each_entry_has_an_outcome_of_its_own(self, tmp_path: Path) -> None:
        entries = [self._entry(tmp_path, doc_id, text="pear") for doc_id in "abc"]
        if self.refused_fields is not None:
            entries[1] = self._entry(tmp_path, "b", **self.refused_fields)
        with self._started(tmp_path) as sink:
            first, second, third = _written(sink, entries)
        assert (first, third) == (None, None)
        assert isinstance(second, type(None) if self.refused_fields is None else DocumentError)
        assert self._index(tmp_path).keys() == set("ac" if second else "abc")

    def test_odd_ids_stay_apart(self, tmp_path: Path) -> None:
        entries = [self._entry(tmp_path, one, text=f"n{n}") for n, one in enumerate(_ODD_IDS)]
        wanted = {one: {"text": f"n{n}"} for n, one in enumerate(_ODD_IDS)}
        self._write(tmp_path, *entries)
        assert self._index(tmp_path) == wanted
        doomed = [_bare(entry) for entry in entries[::2]]
        with self._started(tmp_path) as sink:
            _require_taken(sink.delete(doomed), len(doomed))
        assert self._index(tmp_path).keys() == set(_ODD_IDS[1::2])

    def test_odd_text_comes_back_as_it_was(self, tmp_path: Path) -> None:
        fields = {"title": _ODD_TEXT, "text": "word " * 50_000 + "end"}
        self._write(tmp_path, self._entry(tmp_path, "a", **fields))
        stored = self._index(tmp_path).get("a", {})
        for name, text in fields.items():
            require_same(stored.get(name, ""), text, f"the field '{name}'")

    def test_encoding_is_repeatable_and_needs_no_start(self, tmp_path: Path) -> None:
        first, again, edited = (
            self._entry(tmp_path, "a", text=text) for text in ("pear", "pear", "plum")
        )
        assert first == again, "one document gave two encodings, so it would always be rewritten"
        assert first.data != edited.data, "an edit gave the same bytes, so it would be lost"

    def test_a_count_is_that_of_one_source(self, tmp_path: Path) -> None:
        with self._started(tmp_path) as sink:
            assert sink.count(_SOURCE) in (0, None)
        self._fill_shared_index(tmp_path, 3)
        with self._started(tmp_path) as sink:
            assert sink.count(_SOURCE) in (3, None)
            assert sink.count(_SIBLING) in (1, None)
            assert sink.count(f"{_JOB}/unknown") in (0, None)

    def test_a_listing_is_all_of_one_job_and_no_more(self, tmp_path: Path) -> None:
        own = self._fill_shared_index(tmp_path, _MORE_THAN_A_PAGE)
        with self._started(tmp_path, read_only=True) as sink:
            listing = sink.documents(_JOB)
            listed = own if listing is None else list(listing)
        require_same(sorted(map(_identity, listed)), sorted(map(_identity, own)), "the listing")
        data = {entry.id: entry.data for entry in own}
        altered = [entry.id for entry in listed if entry.data not in (b"", data[entry.id])]
        assert not altered, "`data` should be the very bytes that were written, or be empty"

    def test_a_patch_keeps_the_other_fields(self, tmp_path: Path) -> None:
        old = {"text": "pear", "title": "old", "team": "hr"}
        a, b = (self._entry(tmp_path, doc_id, **old) for doc_id in "ab")
        self._write(tmp_path, a, b)
        changes = {"title": "new", "team": None}
        whole = self._entry(tmp_path, "b", text="pear", title="new")
        whole.fields = dict(changes)
        with self._started(tmp_path) as sink:
            can_patch = sink.can_patch()
            if can_patch:
                _require_taken(sink.patch([_bare(a, changes), whole]), 2)
        wanted = {"text": "pear", "title": "new"} if can_patch else old
        assert self._index(tmp_path) == {"a": wanted, "b": wanted}

    def test_a_patch_never_makes_a_document(self, tmp_path: Path) -> None:
        self._write(tmp_path, self._entry(tmp_path, "a", text="pear"))
        absent = _bare(self._entry(tmp_path, "b", text="plum"), {"title": "new"})
        with self._started(tmp_path) as sink:
            try:
                [outcome] = _outcomes(sink.patch([absent]), 1)
            except DocumentError as error:
                outcome = error
            assert isinstance(outcome, DocumentError) or not sink.can_patch()
        assert self._index(tmp_path).keys() == {"a"}

    def test_a_read_only_start_changes_nothing(self, tmp_path: Path) -> None:
        for wanted in (0, 1):
            unstarted = self._started(tmp_path, read_only=True)
            before = _files(tmp_path)
            with unstarted as sink:
                assert sink.count(_SOURCE) in (wanted, None)
                listing = sink.documents(_JOB)
                assert listing is None or len(list(listing)) == wanted
            assert _files(tmp_path) == before, "`start` should look at `self.context.read_only`"
            self._write(tmp_path, self._entry(tmp_path, "a", text="pear"))

    def _made(self, folder: Path) -> Sink:
        with relative_to(folder):
            return self.make_sink(folder)

    def _started(self, folder: Path, *, read_only: bool = False) -> AbstractContextManager[Sink]:
        return started(self._made(folder), folder, read_only=read_only)

    def _entry(self, folder: Path, doc_id: str, /, **fields: Any) -> Entry:
        return self._entries(folder, {doc_id: _SOURCE}, fields)[0]

    def _entries(self, folder: Path, owners: dict[str, str], fields: dict[str, Any]) -> list[Entry]:
        """As a worker makes them: with a sink of its own, which is never started."""
        sink, entries = self._made(folder), []
        bind(sink, context_in(folder))
        for doc_id, source in owners.items():
            ownership = {"record_id": f"record of {doc_id}", "docweir_source": source}
            doc = Document(doc_id, {**self.extra_fields, **fields, **ownership})
            place, data = sink.locate(doc), sink.encode(doc)
            assert isinstance(data, bytes), "`encode` should give bytes"
            entries.append(Entry(doc_id, place, ownership["record_id"], source, data))
        return entries

    def _write(self, folder: Path, *entries: Entry) -> None:
        with self._started(folder) as sink:
            _require_taken(sink.write(entries), len(entries))

    def _fill_shared_index(self, folder: Path, count: int) -> list[Entry]:
        """Leave `count` documents of one source among others. Returns those of its job."""
        owners = {f"own {n}": _SOURCE for n in range(count + 1)} | {"sibling": _SIBLING}
        owners |= {f"stranger {n}": source for n, source in enumerate(_STRANGERS)}
        gone, *entries = self._entries(folder, owners, {"text": "pear"})
        with self._started(folder) as sink:
            _require_taken(sink.write([gone, *entries]), len(owners))
            _require_taken(sink.write(entries[:1]), 1)
            _require_taken(sink.delete([_bare(gone)]), 1)
        return [entry for entry in entries if entry.source not in _STRANGERS]

    def _index(self, folder: Path) -> _Index:
        index: _Index = {}
        for doc in self.read_index(folder):
            assert doc["id"] not in index, f"the index has {doc['id']!r} twice"
            index[doc["id"]] = {name: doc[name] for name in _COMPARED if name in doc}
        return index


def _bare(entry: Entry, fields: Mapping[str, Any] | None = None) -> Entry:
    """As the ledger knows a document: without its data."""
    changes = None if fields is None else dict(fields)
    return Entry(entry.id, entry.place, entry.record_id, entry.source, fields=changes)


def _identity(entry: Entry) -> tuple[str, ...]:
    return entry.id, entry.place, entry.record_id, entry.source


def _outcomes(refusals: Refusals, count: int) -> list[Exception | None]:
    if refusals is None:
        return [None] * count
    assert isinstance(refusals, Sequence), "a call should give None, or a list of outcomes"
    assert len(refusals) == count, f"{count} entries gave {len(refusals)} outcomes"
    return list(refusals)


def _require_taken(refusals: Refusals, count: int) -> None:
    refused = [outcome for outcome in _outcomes(refusals, count) if outcome is not None]
    assert not refused, f"the sink refused: {refused[0]!r}"


def _written(sink: Sink, entries: list[Entry]) -> list[Exception | None]:
    """The outcomes as a run finds them, which splits a batch that is refused as a whole."""
    try:
        return _outcomes(sink.write(entries), len(entries))
    except DocumentError as error:
        return [error] if len(entries) == 1 else [_written(sink, [one])[0] for one in entries]


def _files(folder: Path) -> dict[Path, int | None]:
    return {
        path: crc32(path.read_bytes()) if path.is_file() else None for path in folder.rglob("*")
    }
