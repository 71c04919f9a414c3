"""The output recorded from the real Lucille and Norconex, directly and after `convert`."""

import json
from pathlib import Path

import pytest

from foreign import lucille, norconex

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "cases"


def cases(name):
    file = FOLDER / f"{name}.jsonl"
    if not file.is_file():
        reason = "the recorded cases are not beside this checkout"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    lines = file.read_text("utf-8").rstrip("\n").split("\n")
    return [pytest.param(case, id=case["name"]) for case in map(json.loads, lines)]


def typed(documents):
    """As text, in which 1, 1.0 and true differ."""
    return [json.dumps(doc, sort_keys=True, ensure_ascii=False) for doc in documents]


@pytest.mark.parametrize("case", cases("lucille"))
def test_lucille(project, case):
    for name, text in case.get("files", {}).items():
        project.write(name, text)
    indexed = lucille(project, case["stages"], *case["input"])
    assert typed(indexed.documents) == typed(case["expected"]), indexed.failed
    assert (indexed.dropped, len(indexed.failed)) == (case["dropped"], case["failed"])


@pytest.mark.parametrize("case", cases("norconex"))
def test_norconex(project, case):
    given = case["content"], case["metadata"], case["reference"]
    imported = norconex(project, case["handlers"], *given)
    assert_imported(imported, case["reference"], case["expected"])


def assert_imported(imported, reference, expected):
    found = imported[reference]
    assert found.status == ("rejected" if expected["rejected"] else "success"), found.reason
    if not expected["rejected"]:
        assert found.content == expected.get("content", found.content)
        assert {name: found.metadata.get(name) for name in expected["metadata"]} == expected[
            "metadata"
        ]
        assert not found.metadata.keys() & set(expected["absent"])
    if "children" in expected:
        descendants = {one for one in imported if one.startswith(reference) and one != reference}
        assert descendants == set(references_below(expected))
        for child in expected["children"]:
            assert_imported(
                {k: v for k, v in imported.items() if is_under(k, child)}, child["reference"], child
            )


def is_under(reference, child):
    own = child["reference"]
    return reference == own or reference.startswith((f"{own}!", f"{own}#"))


def references_below(expected):
    for child in expected.get("children", ()):
        yield child["reference"]
        yield from references_below(child)
