"""The stages that gather, divide and make fields."""

import hashlib
import time
import uuid
from datetime import datetime

import pytest

from docweir import Document, Pipeline
from staging import after, cause, refusal


@pytest.mark.parametrize(
    ("stage", "before", "fields"),
    [
        ("unset: {fields: a.x}", {"a": [{"x": 1, "y": 2}, 3]}, {"a": [{"y": 2}, 3]}),
        ("unset: {fields: a.x}", {"a.x": 1, "a": {"x": 2}}, {"a": {"x": 2}}),
        ("set: {fields: {a.x: 1, b.x: 2}}", {"a": {}}, {"a": {"x": 1}, "b.x": 2}),
        ("rename: {fields: {a.x: x}}", {"a": {"x": 1}}, {"a": {}, "x": 1}),
        (
            "keep: {fields: [m*, a.x]}",
            {"m1": 1, "n": 2, "a": [{"x": 1, "y": 2}, 3]},
            {"m1": 1, "a": [{"x": 1}]},
        ),
        ("keep: {fields: a.x}", {"a": {"y": 1}}, {}),
        ("prune: {}", {"a": 0, "b": False, "c": [], "d": {}, "e": None}, {"a": 0, "b": False}),
        (
            "prune: {field: a, empty: false, repeated: true}",
            {"a": [1, "1", 1.0, True, 1, "", ""], "b": ""},
            {"a": [1, "1", 1.0, True, ""], "b": ""},
        ),
        ("prune: {values: 0}", {"a": [0, 1], "b": "0"}, {"a": [1]}),
        ("merge: {field: [x, y], into: z}", {"x": None}, {"x": None}),
        (
            "merge: {field: ['*', x], into: x, keep_sources: false}",
            {"x": 1, "y": [2, None]},
            {"x": [1, 2]},
        ),
        ("merge: {field: [id, x], into: x, separator: '-'}", {"x": 1}, {"x": "a-1"}),
        ("format: {template: '{{{x}}}{y}', into: x}", {"x": "{y}"}, {"x": "{{y}}"}),
        ("format: {template: '{x:02}', into: x, separator: /}", {"x": [1, 2]}, {"x": "01/02"}),
        ("format: {template: '{x.__class__}', into: x}", {"x": "a"}, {"x": ""}),
        ("split: {field: x}", {"x": ["a, b", None, 3]}, {"x": ["a", "b", "3"]}),
        ("split: {field: x}", {"x": None}, {"x": None}),
        ("split: {field: x, separator: '|'}", {"x": "a|b"}, {"x": ["a", "b"]}),
        ("split: {field: x, trim: false, keep_empty: true}", {"x": " a,"}, {"x": [" a", ""]}),
        (
            "split: {separator: '( and |;)', literal: false, ignore_case: true, into: x}",
            {"text": "a AND b;c"},
            {"text": "a AND b;c", "x": ["a", "b", "c"]},
        ),
        (
            "expand_hierarchy: {field: x, max_depth: 2}",
            {"x": ["a/b/c", "a//d"]},
            {"x": ["a", "a/b", "a/d"]},
        ),
    ],
    ids=str,
)
def test_fields(stage, before, fields):
    assert after(stage, before) == fields


@pytest.mark.parametrize(
    ("path", "parts"),
    [
        (r"C:\hr\.profile", {"folder": "C:/hr", "file_name": ".profile"}),
        ("/a.tar.GZ", {"folder": "/", "file_name": "a.tar.GZ", "extension": "gz"}),
        ("https://me@Example.com:8/a%20b/?x=y.z", {"host": "example.com", "folder": "/a b"}),
        ("s3://b/k/50%20#1", {"host": "b", "folder": "k", "file_name": "50%20#1"}),
    ],
)
def test_parse_path(path, parts):
    found = after("parse_path: {field: x, prefix: p_}", {"x": path})
    assert found == {"x": path} | {f"p_{name}": part for name, part in parts.items()}


def test_fold_children():
    doc = Document("a", {"c_n": 0})
    doc.children = [Document("1", {"n": [1, 2]}), Document("2", {"n": 3, "m": 4})]
    stage = {"fold_children": {"prefix": "c_", "keep_children": True}}
    (folded,) = Pipeline([stage]).process(doc).documents
    assert (folded.fields, len(folded.children)) == ({"c_n": [0, 1, 2, 3], "c_m": [4]}, 2)


def test_hash():
    assert after("hash: {}", {}, b"\xff")["hash"] == hashlib.sha256(b"\xff").hexdigest()
    both = "hash: {field: [x, y], algorithm: sha1}"
    assert after(both, {"x": "ab", "y": "c"})["hash"] != after(both, {"x": "a", "y": "bc"})["hash"]
    assert after(both, {}) == {}


def test_the_time_and_uuids():
    written = datetime.fromisoformat(after("timestamp: {}", {})["processed_at"])
    assert written.timestamp() == pytest.approx(time.time(), abs=600)
    first, second = (after("set_uuid: {random: true}", {})["uuid"] for _ in range(2))
    assert (first != second, uuid.UUID(first).version) == (True, 4)


def test_random_values_depend_on_the_seed_and_stay_in_range():
    def drawn(options):
        return after(f"set_random: {{into: x, count: 200, {options}}}", {})["x"]

    assert set(drawn("min: -1, max: 1")) == {-1, 0, 1}
    assert drawn("seed: 1") == drawn("seed: 1") != drawn("seed: 2")
    assert set(drawn("type: bool")) == {True, False}
    assert all(2 <= one <= 3 for one in drawn("type: float, min: 2, max: 3"))
    dates = drawn("type: date, min: '2024-01-01', max: '2024-01-31'")
    assert {one[:7] for one in dates} == {"2024-01"}
    assert set(drawn("choices: [a, b], separator: ''")) == {"a", "b"}


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("format: {template: '{', into: x}", "not valid"),
        ("format: {template: '{}', into: x}", "should name a field"),
        ("split: {}", "give `field`"),
        ("split: {field: x, separator: '(', literal: false}", "not a valid regular expression"),
        ("expand_hierarchy: {field: x, literal: false}", "needs `new_separator`"),
        ("set_random: {into: x, min: 2, max: 1}", "should not be above"),
        ("set_random: {into: x, type: date, min: 2}", "should be dates"),
    ],
)
def test_a_wrong_option_is_refused(stage, message):
    assert message in refusal(stage)


def test_a_text_cannot_be_formatted_as_a_number():
    assert "needs `parse_number`" in cause("format: {template: '{x:.2f}', into: y}", {"x": "1"})
