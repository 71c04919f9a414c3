"""Costly results are kept by their input."""

import os
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docweir import Document, Pipeline, Stage
from docweir.core.memo import Memo
from docweir.core.values import pack, unpack
from projects import EMBEDDER, ROOT, paragraphs

CONFIG = "sources: [files: {paths: docs}]\npipeline: [parse, chunk: {size: 60}, mine.py:Embed]\n"


@pytest.fixture
def embedded(project):
    project.code(EMBEDDER)
    project.write("docs/a.txt", paragraphs("one", "two", "three"))
    project.configure(CONFIG).sync(2)
    assert len(project.lines("embedded")) == 3
    return project


def test_workers_of_any_run_share_the_results(embedded):
    embedded.write("docs/b.txt", paragraphs("two", "four"))
    summary = embedded.sync(2, full=True)
    assert embedded.lines("embedded")[3:] == ["four"]
    cost = summary.sources["files"].stages["Embed"]
    assert (cost.documents, cost.costly_calls) == (5, 1)
    assert all(doc["vector"] == [len(doc["text"]), 1] for doc in embedded.index().values())


def test_another_model_is_another_result(embedded):
    embedded.configure(CONFIG.replace("mine.py:Embed", "mine.py:Embed: {model: 2}")).sync()
    assert {doc["vector"][1] for doc in embedded.index().values()} == {2}


def test_a_touched_file_costs_a_patch_and_no_parse(project, world):
    file = project.write("docs/a.pdf", next(ROOT.glob("examples/handbook/**/*.pdf")).read_bytes())
    project.configure(
        "{sources: [files: {paths: docs}], pipeline: [parse, chunk], sink: fakes:Memory}"
    )
    assert project.sync().sources["files"].stages["parse"].costly_calls == 1
    before = {key: dict(doc) for key, doc in world.indexes["main"].items()}
    os.utime(file, (0, 0))
    assert project.sync().sources["files"].stages["parse"].costly_calls == 0
    assert [action for action, _ in world.calls] == ["write", "patch"]
    assert world.indexes["main"] == {
        k: doc | {"modified": "1970-01-01T00:00:00Z"} for k, doc in before.items()
    }


def test_attachments_come_back_from_the_memo(project):
    project.code("""
        class Box(Parser):
            memoize = True

            def parse(self, doc):
                doc.note("a box")
                return Parsed("outer", {}, (Blob(b"<p>inner", "in.html") for _ in "1"))
    """)
    project.write("docs/a.txt", "box")
    project.configure(
        "{sources: [files: {paths: docs}], pipeline: [parse: {parsers: {text/plain: mine.py:Box}}]}"
    ).sync()
    before = project.index()
    again = project.sync(full=True)
    assert (again.sources["files"].stages["parse"].costly_calls, again.notes) == (0, {"a box": 1})
    assert project.index() == before
    assert project.leading_words() == ["inner", "outer"]


def test_a_damaged_memo_is_replaced(embedded):
    embedded.write(".docweir/docweir/memo.db", b"rubbish" * 1000)
    for calls in (6, 6):
        assert embedded.sync(full=True).status == "ok"
        assert len(embedded.lines("embedded")) == calls


def test_the_memo_is_bounded_and_keeps_what_was_used_last(tmp_path):
    for number in range(100):
        memo = Memo(tmp_path, 500_000)
        memo.put({bytes([number]): os.urandom(20_000)})
        assert memo.get(bytes([0]))
        memo.close()
    assert (tmp_path / "memo.db").stat().st_size < 600_000
    memo = Memo(tmp_path, 500_000)
    assert [bool(memo.get(bytes([number]))) for number in (1, 99)] == [False, True]
    memo.close()


def test_a_memoized_stage_sees_only_what_it_declares():
    class Look(Stage):
        memoize = ["text"]

        def process(self, doc):
            doc["saw"] = sorted(doc.fields)
            del doc["text"]

    [doc] = Pipeline([Look()]).process(Document("a", {"text": "x", "title": "y"})).documents
    assert doc.fields == {"title": "y", "saw": ["text"]}


scalars = st.sampled_from(
    [
        None,
        True,
        1.5,
        b"\0",
        "\ud800",
        date(2024, 3, 1),
        datetime(2024, 3, 1),
        datetime.now(UTC),
        Decimal("1.10"),
    ]
)


@given(
    st.recursive(
        scalars | st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(st.text(), v)
    )
)
def test_values_come_back_with_their_types(value):
    assert repr(unpack(pack(value))) == repr(value)
