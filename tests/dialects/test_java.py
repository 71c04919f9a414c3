"""Java's habits. The right values are what Java 17 gives."""

from datetime import UTC, datetime

import pytest

from docweir import ConfigError, DocumentError
from docweir.dialects.java import patterns, strings
from docweir.dialects.java.date_names import zone_of
from docweir.dialects.java.date_parser import DateParser
from docweir.dialects.java.date_writer import DateWriter
from docweir.dialects.java.sentences import sentences


def marked(pattern, text, replacement="<$0>"):
    compiled = patterns.compiled(pattern)
    return patterns.replaced(compiled, patterns.Replacement(replacement, compiled), text)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"\w+", "café 1_a", "<caf>é <1_a>"),
        (r"(?U)\w+", "café", "<café>"),
        (r"\s", "a\xa0b c", "a\xa0b< >c"),
        (r"\h", "a\xa0b", "a<\xa0>b"),
        (r"(?i)é|k", "ÉéK", "É<é><K>"),
        (r"(?iu)é|ß", "Éss", "<É>ss"),
        (r"(?i)[^a-c]", "aBd", "aB<d>"),
        (r"a(?i)b|c", "aB Ab C", "<aB> Ab <C>"),
        (r".+", "a\rb\u2028c", "<a>\r<b>\u2028<c>"),
        (r"$", "a\r\n", "a<>\r\n<>"),
        (r"(?m)^", "a\r\nb\n", "<>a\r\n<>b\n"),
        (r"\R", "a\r\nb", "a<\r\n>b"),
        (r"[a-z&&[^aeiou]]+", "grain", "<gr>ai<n>"),
        (r"[a||b--]", "|", None),
        (r"\Qa.b\E+", "a.bb axb", "<a.bb> axb"),
        (r"(?<n>.)\k<n>", "aab", "<aa>b"),
        (r"\p{Alpha}+\p{IsAlphabetic}", "abé", "<abé>"),
        (r"\p{Punct}", "$«", "<$>«"),
        (r"\x{1F600}|\u00e9|\0101", "😀éA", "<😀><é><A>"),
        (r"(?x) a  b # no c", "abc", "<ab>c"),
        (r"a*+a", "aaa", "aaa"),
        (r"|a", "a", "<>a<>"),
        (r"(", "", None),
        (r"\y", "", None),
        (r"*a", "", None),
        (r"\p{Nonsense}", "", None),
    ],
)
def test_patterns_mean_what_they_mean_in_java(pattern, text, expected):
    if expected is None:
        with pytest.raises(ConfigError, match="not a valid Java regular expression"):
            patterns.compiled(pattern)
    else:
        assert marked(pattern, text) == expected


def test_replacements():
    assert marked(r"(a)(?<second>b)?", "a ab", r"$10${second}\$") == "a0$ a0b$"
    assert marked("x", "a", "$1") == "a"
    with pytest.raises(DocumentError, match="names no group"):
        marked("a", "a", "$1")


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (",", ",a,,b,,", ["", "a", "", "b"]),
        ("|", "ab", ["a", "b"]),
        ("(,)", "a,b", ["a", "b"]),
        (",", "", [""]),
        (",", ",", []),
    ],
)
def test_split(pattern, text, expected):
    assert patterns.split(patterns.compiled(pattern), text) == expected


def test_strings():
    assert strings.trim("\x01 a\xa0 ") == "a\xa0"
    assert (strings.length("a😀"), strings.substring("a😀b", 1, 3)) == (3, "😀")
    assert [strings.hash_code(text) for text in ("", "hello world", "polygenelubricants")] == [
        0,
        1794106052,
        -(2**31),
    ]
    numbers = (3.0, 0.001, 0.0001, 9999999.0, 1e7, -12345678.0)
    texts = ["3.0", "0.001", "1.0E-4", "9999999.0", "1.0E7", "-1.2345678E7"]
    assert list(map(strings.double_text, numbers)) == texts


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("yyyyMMdd", "20200102x", "2020-01-02T00:00"),
        ("yyyyMMdd", "202001021230", None),
        ("d.M.yyyy", "30.5.19995", None),
        ("yyyyMMddHHmmssSSS", "20200102030405000", "2020-01-02T03:04:05"),
        ("yyyy-MM-dd Hmm", "2020-01-02 905", "2020-01-02T09:05"),
        ("EEE MMM ppd yyyy", "Wed Feb  4 1998", "1998-02-04T00:00"),
        ("EEE MMM d yyyy", "Thu Feb 4 1998", None),
        ("YYYY-'W'ww-e", "2013-W21-2", "2013-05-20T00:00"),
        ("yyyy-MM-DD", "1985-05-12", None),
        ("yyyy-MM-dd HH Z (z)", "2021-12-25 17 +0800 (CST)", "2021-12-25T09:00"),
        ("yyyy-MM-dd HH zzzz", "2021-12-03 13 Central European Standard Time", "2021-12-03T12:00"),
        ("yyyy-MM-dd HH z", "2028-02-07 08 BRT", "2028-02-07T11:00"),
        ("yyyy-MM-dd HHXXX", "2019-08-05 12+19:00", None),
        ("yyyy-MM-dd HH:mm", "2019-08-05 24:00", "2019-08-06T00:00"),
    ],
)
def test_the_start_of_a_text_as_a_date(pattern, text, expected):
    found = DateParser(pattern).parse(text, UTC, whole=False)
    assert found == (expected and datetime.fromisoformat(f"{expected}Z"))


@pytest.mark.parametrize(
    ("pattern", "zone", "expected"),
    [
        ("z zzzz VV", "UTC", "UTC Coordinated Universal Time UTC"),
        ("z zzzz", "Europe/Oslo", "CET Central European Standard Time"),
        ("z zzzz", "Asia/Shanghai", "CST China Standard Time"),
        ("z zzzz", "America/Sao_Paulo", "BRST Brasilia Summer Time"),
        ("X xxx Z O", "Asia/Kolkata", "+0530 +05:30 +0530 GMT+5:30"),
        ("ppd eee e W w QQQ QQQQ G", "UTC", " 4 Wed 4 1 6 Q1 1st quarter AD"),
    ],
)
def test_dates_are_written(pattern, zone, expected):
    moment = datetime(1998, 2, 4, 10, tzinfo=UTC).astimezone(zone_of(zone))
    assert DateWriter(pattern).write(moment) == expected


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. ", "Lee left at 3.5 p.m. today? ", "yes"],
        ["It ends.\u200e ", "Then more!  \u200b", "Done"],
        ['He said "no."', "Then he left. 42 stayed. ", "(So it goes.)"],
        ["One.  ", "two\n\nthree\u3002", "four"],
    ],
)
def test_sentences(expected):
    assert sentences("".join(expected)) == expected
