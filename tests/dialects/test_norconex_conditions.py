"""The options of Norconex's conditions that no recorded case covers."""

from datetime import UTC, datetime, timedelta

import pytest

from foreign import handler, norconex, norconex_config, refusal


def rejecting(name, **options):
    condition = {"class": f"{name}Condition", "fieldMatcher": "f", **options}
    return [{"if": {"condition": condition, "then": [handler("Reject")]}}]


def holds(project, name, values, **options):
    found = norconex(project, rejecting(name, **options), metadata={"f": values})["a.txt"]
    assert found.status != "error", found.reason
    return found.status == "rejected"


@pytest.mark.parametrize(
    ("spellings", "results"),
    [
        (["gt", ">"], [False, False, True]),
        (["GE", "> =", "=>"], [False, True, True]),
        (["eq", "is", "=", "==", None], [False, True, False]),
        (["le", "<=", "=<"], [True, True, False]),
        (["lt", "<"], [True, False, False]),
    ],
    ids=str,
)
def test_operators(project, spellings, results):
    for operator in spellings:
        bound = {"operator": operator, "number": 2}
        assert [holds(project, "Numeric", [one], valueMatcher=bound) for one in "123"] == results


@pytest.mark.parametrize("text", ["1.5e3", "+5", ".5", "5.", "08.5", "07", "5L", "5f", "0x1F"])
def test_a_java_literal_is_a_number(project, text):
    assert holds(project, "Numeric", [text], valueMatcher={"operator": "gt", "number": 0})


def test_other_texts_are_no_numbers(project):
    assert not holds(project, "Numeric", [" 5", "1,000", "08", "", "1.5L", "NaN", "1_0", "５"])
    assert holds(project, "Numeric", ["5"], fieldMatcher=None)


@pytest.mark.parametrize(
    ("age", "operator", "date", "result"),
    [
        (timedelta(days=85), "gt", "NOW-5m", False),
        (timedelta(days=85), "gt", "NOW-5M", True),
        (timedelta(days=200), "gt", "NOW-5M*", False),
        (timedelta(hours=3), "lt", "NOW - 2h", True),
        (timedelta(hours=3), "lt", "NOW-20000s", False),
        (timedelta(days=-300), "lt", "NOW+1Y", True),
        (timedelta(days=3), "lt", "TODAY-1D", True),
        (timedelta(days=3), "ge", "TODAY", False),
    ],
    ids=str,
)
def test_relative_dates(project, age, operator, date, result):
    millis = str(int((datetime.now(UTC) - age).timestamp() * 1000))
    bound = {"operator": operator, "date": date}
    assert holds(project, "Date", [millis], valueMatcher=bound) is result


def test_today_holds_all_day(project):
    now = datetime.now(UTC)
    zone = f"{12 - now.hour:+03}:00"  # where it is noon, so that the day does not end meanwhile
    bound = {"date": "TODAY", "zoneId": zone}
    assert holds(project, "Date", [str(int(now.timestamp() * 1000))], valueMatcher=bound)


@pytest.mark.parametrize(
    "bound",
    [
        {"date": "2022-06-01T12:00:00[Europe/Paris]"},
        {"date": "2022-06-01T12:00:00+0200[Europe/Paris]"},
        {"date": "2022-06-01T06:00:00", "zoneId": "America/New_York"},
        {"date": "2022-06-01T10:00:00.000Z"},
    ],
    ids=str,
)
def test_absolute_dates(project, bound):
    options = {"format": "yyyy-MM-dd HH", "valueMatcher": bound}
    assert holds(project, "Date", [" ", "2022-06-01 09", "2022-06-01 10"], **options)
    assert not holds(project, "Date", [" ", "2022-06-01 09"], **options)


def test_a_bad_date_is_an_error(project):
    found = norconex(project, rejecting("Date", format="yyyy-MM-dd"), metadata={"f": ["soon"]})
    assert "'soon' in 'f' is no date" in found["a.txt"].reason


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Numeric", {"valueMatcher": {"operator": "greaterThan", "number": 1}}, "unknown operator"),
        ("Date", {"fieldMatcher": None}, "'fieldMatcher' is required"),
        ("Date", {"valueMatcher": {"date": "NOW-1w"}}, "is not a date"),
        ("Date", {"valueMatcher": {"date": "NOW-99999Y"}}, "too far from now"),
        ("Date", {"docZoneId": "Mars/Base"}, "is not a time zone"),
    ],
    ids=str,
)
def test_a_wrong_condition_is_refused(project, name, options, message):
    assert message in refusal(norconex_config(project, rejecting(name, **options)))


def test_blank_and_text(project):
    assert holds(project, "Blank", ["a", " "], matchAnyBlank=True)
    assert not holds(project, "Blank", ["a", " "])
    assert holds(project, "Text", [""])
    assert not holds(project, "Text", [""], valueMatcher={"method": "regex", "pattern": ".*"})
    lenient = {"pattern": "x", "trim": True, "matchEmpty": True}
    assert holds(project, "Text", [" "], valueMatcher=lenient)
