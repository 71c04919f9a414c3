from contextlib import ExitStack

import pytest

from docweir.core.component import Context, start_on
from docweir.core.document import Document
from docweir.core.errors import DocweirError
from docweir.core.kinds import Entry
from docweir.index.search import search
from docweir.sinks.embedded import Embedded


def entry(doc_id, text, source="one"):
    return Entry(doc_id, "", doc_id, source, Embedded().encode(Document(doc_id, {"text": text})))


def started(stack, folder):
    sink = Embedded()
    start_on(stack, sink, Context(state_folder=folder))
    return sink


def test_what_is_written_is_there_after_a_restart(tmp_path):
    with ExitStack() as stack:
        started(stack, tmp_path / "new").write([entry("a", "pear"), entry("b", "plum", "two")])
    with ExitStack() as stack:
        sink = started(stack, tmp_path / "new")
        assert [sink.count(source) for source in ("one", "two", "three")] == [1, 1, 0]
    assert [hit.id for hit in search(Embedded.file(tmp_path / "new"), "pear")] == ["a"]


def test_changes_may_be_repeated(tmp_path):
    with ExitStack() as stack:
        sink = started(stack, tmp_path)
        for _ in range(2):
            sink.write([entry("a", "old"), entry("a", "new"), entry("b", "old")])
        for _ in range(2):
            sink.delete([entry("b", ""), entry("b", ""), entry("never written", "")])
        assert sink.count("one") == 1
    assert [hit.snippet for hit in search(sink.file(tmp_path), "old new")] == ["new"]


def test_a_document_can_pass_to_another_source(tmp_path):
    with ExitStack() as stack:
        sink = started(stack, tmp_path)
        sink.write([entry("a", "pear", "one")])
        sink.write([entry("a", "pear", "two")])
        assert (sink.count("one"), sink.count("two")) == (0, 1)


def test_it_cannot_start_outside_a_run():
    with ExitStack() as stack, pytest.raises(DocweirError, match="needs a state folder"):
        started(stack, None)
