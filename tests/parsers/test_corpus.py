"""The public test files, against what their manifest says of them."""

import json
import re

import pytest
from parsers.made_files import parse

from docweir.core import sniff
from docweir.core.blob import Blob
from docweir.core.errors import DocumentError

BINARY = {sniff.PDF, sniff.WORD["docx"], sniff.EXCEL["xlsx"], sniff.POWERPOINT["pptx"]}
MARKUP = {"application/xml", "application/xhtml+xml"}


@pytest.fixture(scope="module")
def files(shared):
    lines = (shared / "corpus" / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    entries = [json.loads(line) for line in lines]
    return [(entry, (shared / "corpus" / entry["file"]).read_bytes()) for entry in entries]


def is_read(entry):
    return entry["type"] in BINARY | MARKUP or entry["type"].startswith("text/")


def plain(text):
    return " ".join(re.sub("[\u200e\u200f\u202a-\u202e]", "", text).split())


def test_every_file_gets_its_type(files):
    found = {e["file"]: sniff.content_type(Blob(data), e["file"]) for e, data in files}
    assert found == {entry["file"]: entry["type"] for entry, _ in files}


def test_binary_files_get_their_type_under_a_wrong_name(files):
    chosen = [(e, data) for e, data in files if b"\0" in data and not is_read(e)]
    chosen += [(e, data) for e, data in files if e["type"] in BINARY and not e.get("needs")]
    found = {entry["file"]: sniff.content_type(Blob(data), "a.txt") for entry, data in chosen}
    assert found == {entry["file"]: entry["type"] for entry, _ in chosen}


def test_files_give_their_phrases_metadata_and_children(files):
    chosen = [(entry, data) for entry, data in files if is_read(entry) and not entry.get("needs")]
    misses = []
    for entry, data in chosen:
        doc, *children = parse(data, entry["file"])
        text = plain(" ".join(member.get("text", "") for member in (doc, *children)))
        names = [child.id.rpartition("!")[2] for child in children]
        missing = [phrase for phrase in entry["contains"] if plain(phrase) not in text]
        missing += [
            key for key, value in entry.get("metadata", {}).items() if doc.get(key) != value
        ]
        missing += [name for name in entry.get("children", ()) if name not in names]
        misses += [(entry["file"], what) for what in missing]
    assert len(chosen) > 60
    assert misses == []


def test_the_other_files_say_why_they_have_no_text(files):
    for entry, data in files:
        if not is_read(entry):
            assert parse(data, entry["file"])[0].reason == f"unsupported type {entry['type']}"
        elif entry.get("needs") == "password":
            assert parse(data, entry["file"])[0].reason.startswith("encrypted: ")
        elif entry.get("needs") == "ocr":
            assert parse(data, entry["file"])[0]._notes == ("no text layer",)


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
def test_truncated_files_fail(files, kept):
    for entry, data in files:
        if entry["type"] in BINARY and not entry.get("needs") and not entry["file"].endswith("ppt"):
            with pytest.raises(DocumentError, match=r"^corrupt .*cut short"):
                parse(data[: int(len(data) * kept)], entry["file"])
