from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from docweir import ConfigError, Document
from docweir.core.conditions import compile_condition

FIELDS = {
    "title": "Draft budget",
    "zip": "007",
    "cell": "7",
    "count": 7,
    "price": Decimal("2.50"),
    "flag": True,
    "tags": ["hr", "Pay"],
    "sizes": [1, 20],
    "none": None,
    "spaces": " \n",
    "meta": {"owner": "ops"},
    "day": date(2024, 3, 1),
    "stamp": "2024-03-01T10:00:00+02:00",
}
YES, NO = {"has": "title"}, {"has": "absent"}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"has": "spaces"}, True),
        ({"has": "none"}, False),
        ({"has": "meta.owner"}, True),
        ({"has": ["title", "absent"]}, False),
        ({"field": "cell", "equals": 7}, True),
        ({"field": "zip", "equals": 7}, False),
        ({"field": "count", "equals": "7"}, True),
        ({"field": "count", "equals": 7.0}, True),
        ({"field": "price", "equals": 2.5}, True),
        ({"field": "flag", "equals": True}, True),
        ({"field": "flag", "equals": 1}, False),
        ({"field": "none", "equals": None}, True),
        ({"field": "absent", "equals": None}, False),
        ({"field": "day", "equals": "2024-03-01"}, True),
        ({"field": "tags", "in": ["pay", "it"]}, False),
        ({"field": "tags", "in": ["pay", "it"], "ignore_case": True}, True),
        ({"field": "title", "matches": "bud"}, True),
        ({"field": "title", "matches": "^bud"}, False),
        ({"field": "absent", "matches": ".*"}, False),
        ({"field": "title", "glob": "Draft*"}, True),
        ({"field": "title", "glob": "budget"}, False),
        ({"field": "cell", "gt": 6, "lt": 10}, True),
        ({"field": "sizes", "gt": 5, "lt": 10}, False),
        ({"field": "title", "gt": 0}, False),
        ({"field": "day", "ge": "2024-03-01"}, True),
        ({"field": "stamp", "lt": "2024-03-01T09:00:00"}, True),
        ({"field": "recent", "gt": "now-5m"}, True),
        ({"field": "recent", "gt": "now-30s"}, False),
        ({"field": "spaces", "blank": True}, True),
        ({"field": "absent", "blank": True}, True),
        ({"field": "count", "blank": False}, True),
        ({"id": {"glob": "docs/*.html"}}, True),
        ({"body": {"matches": "<p"}}, True),
        ({"css": "p.note"}, True),
        ({"css": "div"}, False),
        ({"all_of": []}, True),
        ({"any_of": []}, False),
        ({"none_of": []}, True),
        ({"all_of": [YES, {"any_of": [NO, {"none_of": [NO, {"not": YES}]}]}]}, True),
        ({"none_of": [NO, YES]}, False),
    ],
    ids=str,
)
def test_conditions(condition, expected):
    recent = datetime.now(UTC) - timedelta(minutes=1)
    doc = Document("docs/a.html", FIELDS | {"recent": recent}, b"<p class=note>Hi")
    assert compile_condition(condition).test(doc) is expected


@pytest.mark.parametrize(
    ("condition", "complaint"),
    [
        ("title", "should be a map"),
        ({"field": "a"}, "compares with nothing"),
        ({"equals": 1}, "Add `field: NAME`"),
        ({"field": "a", "equal": 1}, "Did you mean 'equals'"),
        ({"has": "a", "equals": 1}, "unknown condition 'equals'"),
        ({"has": "a", "field": "b"}, "all_of"),
        ({"any_of": [{"field": "a", "matches": "("}]}, "any_of.0.matches: .* regular expression"),
        ({"field": "a", "gt": "soon"}, "now-5m"),
        ({"css": "p["}, "CSS selector"),
    ],
    ids=str,
)
def test_a_wrong_condition_says_what_would_be_right(condition, complaint):
    with pytest.raises(ConfigError, match=complaint):
        compile_condition(condition)
