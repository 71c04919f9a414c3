"""Checking an index by markers: each paragraph of a workload starts with a word of its own."""

import re
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import msgspec

from suite.measuring import DOCWEIR, BenchError

_MARKER = re.compile(r"f\d+p\d+r?")


def marker(file, paragraph):
    return f"f{file}p{paragraph}"


def revised(text):
    """With its first marker changed, so that the old text cannot pass for the new."""
    return _MARKER.sub(r"\g<0>r", text, count=1)


def markers_in(texts):
    return Counter(found for text in texts for found in _MARKER.findall(text))


def check(what, texts, expected):
    found = markers_in(texts)
    if found != expected:
        lost, extra = (expected - found).total(), (found - expected).total()
        raise BenchError(f"{what}: {lost:,} paragraphs are lost, and {extra:,} stale or doubled")


def docweir_texts(folder):
    with subprocess.Popen([*DOCWEIR, "export"], cwd=folder, stdout=subprocess.PIPE) as export:
        for line in export.stdout:
            yield msgspec.json.decode(line).get("text", "")


def peer_texts(state):
    with closing(sqlite3.connect(state / "index.db")) as db:
        yield from (text for (text,) in db.execute("SELECT text FROM chunks"))
