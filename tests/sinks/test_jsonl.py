import errno
import json
import os
from contextlib import ExitStack, contextmanager

import pytest

from docweir.core.component import Context, start_on
from docweir.core.document import Document
from docweir.core.errors import DocweirError
from docweir.core.kinds import Entry
from docweir.sinks.jsonl import JsonLines


@contextmanager
def started(path):
    with ExitStack() as stack:
        sink = JsonLines(path=path)
        start_on(stack, sink, Context())
        yield sink


def write(sink, doc_id, **fields):
    sink.write([Entry(doc_id, "", doc_id, "job", sink.encode(Document(doc_id, fields)))])


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_each_run_appends_its_changes(tmp_path):
    path = tmp_path / "new" / "folder" / "out.jsonl"
    with started(path) as sink:
        write(sink, "a", text="two\nlines")
        sink.write([])
    with started(path) as sink:
        sink.delete([Entry("a", "", "a", "job")])
        assert path.read_bytes() == (
            b'{"action":"add","id":"a","text":"two\\nlines"}\n{"action":"delete","id":"a"}\n'
        )


def test_a_field_named_action_is_kept_under_another_name(tmp_path):
    with started(tmp_path / "out.jsonl") as sink:
        write(sink, "a", action="delete")
    assert lines(sink.path) == [{"action": "add", "id": "a", "source_action": "delete"}]


@pytest.mark.parametrize("whole", [b"", b'{"id":"a"}\n'])
@pytest.mark.parametrize("torn", [b"", b'{"id":', b'{"id":"' + b"x" * 200_000], ids=len)
def test_a_torn_last_line_is_cut_off(tmp_path, whole, torn):
    path = tmp_path / "out.jsonl"
    path.write_bytes(whole + torn)
    with started(path) as sink:
        write(sink, "b")
        assert sink.count("job") == (None if whole else 0)
    assert path.read_bytes() == whole + b'{"action":"add","id":"b"}\n'


def test_a_new_file_counts_as_empty_for_every_source_of_the_run(tmp_path):
    with started(tmp_path / "out.jsonl") as sink:
        write(sink, "a")
        assert sink.count("a later source") == 0


def test_a_full_disk_leaves_no_torn_line(tmp_path, monkeypatch):
    real_write = os.write

    def write_until_full(descriptor, data):
        if data[:1] != b"{":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_write(descriptor, data[:5])

    with started(tmp_path / "out.jsonl") as sink:
        write(sink, "a")
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", write_until_full)
            with pytest.raises(DocweirError, match=r"out\.jsonl cannot be written: No space left"):
                write(sink, "b")
        write(sink, "c")
    assert [line["id"] for line in lines(sink.path)] == ["a", "c"]


def test_a_device_takes_lines_and_is_never_taken_for_emptied():
    with started("/dev/null" if os.name == "posix" else r"\\.\nul") as sink:
        write(sink, "a")
        assert sink.count("job") is None


def test_a_path_that_cannot_be_a_file_fails_the_start(tmp_path):
    with pytest.raises(DocweirError, match="could not start"), started(tmp_path):
        pass
