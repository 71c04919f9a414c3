import json
import logging
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docweir import ConfigError, Document, DocweirError
from docweir.core.component import Context, bind
from docweir.sources import feed_lines
from docweir.sources.changes import Changes


class Feed:
    """Reads as runs do: each from the position that the last one stored."""

    def __init__(self, folder, **options):
        self.path = folder / "feed.jsonl"
        self.source = Changes(path=self.path, **options)
        bind(self.source, Context(folder))
        self.position = None

    def read(self):
        found = []
        for change, position in self.source.changes(self.position):
            is_good = isinstance(change, Document)
            found.append((change.action, change.id, change.fields) if is_good else str(change))
            self.position = json.loads(json.dumps(position))
        return found

    def append(self, content):
        with self.path.open("ab") as file:
            file.write(content if isinstance(content, bytes) else content.encode())
        return self.read()

    def replace(self, content):
        self.path.write_bytes(b"")
        return self.append(content)


@pytest.fixture
def feed(tmp_path):
    return Feed(tmp_path)


def adds(*ids):
    return [("add", one, {}) for one in ids]


def lines(*ids):
    return "".join(f'{{"id": "{one}"}}\n' for one in ids)


def test_each_line_is_a_change(feed):
    assert feed.append(
        '{"id": 7, "n": 1}\n\n  \n{"action": "Update", "id": 7.0, "n": null}\n'
        '{"action": "REMOVE", "id": "7"}\n{"action": "delete", "id": "b"}\n'
    ) == [
        ("add", "7", {"n": 1}),
        ("update", "7", {"n": None}),
        ("delete", "7", {}),
        ("delete", "b", {}),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "a",', "not valid JSON: expecting property name"),
        ("[1]", "expected an object"),
        ('{"ID": "a"}', "no id: there is no key 'id'. The nearest is 'ID'"),
        ('{"id": " "}', "no id: 'id' is blank"),
        ('{"id": true}', "no id: 'id' should be a text or a whole number"),
        ('{"id": 1e20}', "no id: 'id' should be a text or a whole number"),
        ('{"id": "a", "action": "delte"}', "unknown action 'delte'. Did you mean 'delete'?"),
        ('{"id": "a", "Action": "delete"}', "there is a key 'Action' but no 'action'"),
        ('{"id": "a", "n": ' + "[" * 100 + "]" * 100 + "}", "nested more than 100 levels"),
        ("[" * 200_000, "nested more than 100 levels"),
        ('{"id": "a", "n": ' + "1" * 5000 + "}", "a number is too long"),
    ],
    ids=lambda text: text[:25],
)
def test_a_bad_line_is_named_and_passed(feed, line, cause):
    first, bad, last = feed.append(f"{lines('a')}\n{line}\n{lines('b')}")
    assert [first, last] == adds("a", "b")
    assert bad.startswith(f"feed.jsonl, line 3: {cause}")
    assert feed.read() == []


def test_a_last_line_waits_until_it_is_whole(feed, caplog):
    assert feed.append(lines("a") + '{"id": "b') == adds("a")
    assert "feed.jsonl, line 2 is unfinished" in caplog.text
    assert feed.append('"}') == adds("b")
    assert feed.append("\n{}\n") == ["feed.jsonl, line 3: no id: there is no key 'id'"]


@pytest.mark.parametrize("ids", ["a", "xyz", "axc", "axcd"])
def test_a_cut_replaced_or_edited_feed_is_read_from_its_start(feed, caplog, ids):
    caplog.set_level(logging.INFO, "docweir")
    feed.append(lines(*"abc"))
    assert feed.replace(lines(*ids)) == adds(*ids)
    assert "feed.jsonl was cut, replaced or edited" in caplog.text


def test_a_feed_that_was_saved_again_with_more_lines_goes_on(feed):
    feed.append(lines("a"))
    assert feed.replace(lines("a", "b")) == adds("b")


def test_the_position_of_another_kind_of_stream_starts_it_over(feed):
    feed.position = {"partition": 7}
    assert feed.append(lines("a")) == adds("a")


@given(
    codec=st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
    mark=st.sampled_from(["", "\ufeff"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    # In UTF-16, these characters side by side hold the bytes of a line end.
    rows=st.lists(st.text("a\u0a05\u0100\u0d05\u2028😀", max_size=4) | st.none(), max_size=5),
    cuts=st.lists(st.integers(4, 200), max_size=5),
    block=st.sampled_from([4, 7, 1000]),
)
def test_a_feed_reads_alike_however_its_bytes_arrive(
    tmp_path_factory, codec, mark, ending, rows, cuts, block
):
    texts = ["{}" if row is None else row and f'{{"id": "-{row}"}}' for row in rows]
    content = (mark + "".join(text + ending for text in texts)).encode(codec)
    feed, found, edges = Feed(tmp_path_factory.mktemp("feed")), [], [0, *sorted(cuts), None]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(feed_lines, "_BLOCK_BYTES", block)
        for start, end in pairwise(edges):
            found += feed.append(content[start:end])
    assert found == [
        ("add", f"-{row}", {}) if row else f"feed.jsonl, line {number}: no id: there is no key 'id'"
        for number, row in enumerate(rows, 1)
        if row != ""
    ]


@pytest.mark.parametrize(
    ("codec", "option", "text"),
    [
        ("cp1252", None, "Müller zahlt 5 €"),
        ("cp1251", None, "Правила отпуска для всех сотрудников компании"),
        ("cp1250", "windows-1250", "Łódź"),
    ],
)
def test_a_code_page_is_detected_or_given(tmp_path, codec, option, text):
    content = f'{{"id": "a", "text": "{text}"}}\n'.encode(codec)
    assert Feed(tmp_path, encoding=option).append(content) == [("add", "a", {"text": text})]


def test_an_unknown_encoding_is_a_wrong_config(tmp_path):
    with pytest.raises(ConfigError, match="unknown encoding 'latin-99'"):
        Feed(tmp_path, encoding="latin-99")


def test_a_line_over_the_limit_is_passed_without_being_held(feed, monkeypatch):
    monkeypatch.setattr(feed_lines, "MAX_LINE_BYTES", 1000)
    feed.path.write_text("x" * 10_000_000 + "\n" + lines("a"))
    tracemalloc.start()
    try:
        bad, *rest = feed.read()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert bad.startswith("feed.jsonl, line 1: longer than")
    assert rest == adds("a")
    assert peak < 3_000_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n{"id": "a"}\n]', "line 1: this is JSON, but a feed has one object on each line"),
        (bytes(range(32)) * 10, "is a binary file"),
    ],
    ids=["array", "binary"],
)
def test_another_kind_of_file_fails_the_source(feed, content, cause):
    with pytest.raises(DocweirError, match=cause):
        feed.append(content)


def test_a_missing_feed_or_a_folder_fails_the_source(feed):
    with pytest.raises(DocweirError, match=r"cannot read the feed .*feed\.jsonl"):
        feed.read()
    feed.path.mkdir()
    with pytest.raises(DocweirError, match="not an ordinary file"):
        feed.read()


def test_the_sinks_own_file_is_no_feed(feed):
    bind(feed.source, Context(_own_paths=(feed.path,)))
    with pytest.raises(DocweirError, match="Give the source and the sink different paths"):
        feed.append(lines("a"))
