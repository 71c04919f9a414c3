"""Java's habits. The right values are what Java 17 gives."""

import pytest

from docweir import ConfigError, DocumentError
from docweir.dialects.java import patterns, strings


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
