from datetime import UTC, datetime

import pytest
from parsers.made_files import parse, text_of

from docweir.core.errors import DocumentError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_alike_however_it_is_saved(encoding, line_end):
    text = "The café opens at nine.\n\nCoffee costs 2 €.\n"
    assert text_of(text.replace("\n", line_end).encode(encoding), "a.txt") == text


def test_nuls_are_removed():
    assert text_of(b"A log that was cut off" + b"\0" * 50, "a.log") == "A log that was cut off"


def test_a_charset_in_the_content_type_is_used():
    (doc,) = parse("да".encode("koi8-r"), fields={"content_type": "Text/Plain; charset=KOI8-R"})
    assert doc["text"] == "да"


def test_words_in_json_lose_their_escapes():
    written = r'{"a": "caf\u00e9\nbar \ud83d\ude00 C:\\new"}'
    assert text_of(written, "a.json") == '{"a": "café\nbar 😀 C:\\\\new"}'


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Leave #\n\nBody", "Leave"),
        ("Intro\n\n## The *new* [rules](a.md) for C#\n", "The new rules for C#"),
        ("Leave\n=====\n", "Leave"),
        ("```sh\n# a comment\n```\n# snake_case_name", "snake_case_name"),
        ('<h1 align="center">Leave</h1>\n\n# Later', "Leave"),
        ("<!--\n# Hidden\n-->\n# Leave ![badge](b.svg)", "Leave"),
        ("---\ntitle: >\n  Long\n  leave\n---\n# Heading", "Long leave"),
        ("---\ntitle: Leave: the rules\n---\n", "Leave: the rules"),
        ('+++\ntitle = "Leave"\n+++\n', "Leave"),
        ("---\ntags: [a]\n---\n# Leave", "Leave"),
        ("#hashtag and no heading", None),
    ],
)
def test_markdown_keeps_its_text_and_gives_a_title(text, title):
    (doc,) = parse(text, "a.md")
    assert (doc["text"], doc.get("title")) == (text, title)


def test_front_matter_gives_author_and_date():
    (doc,) = parse("---\nauthor: [Finance, Legal]\ndate: 2024-03-01\n---\n", "a.md")
    assert (doc["author"], doc["created"]) == ("Finance; Legal", datetime(2024, 3, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (
            "<style>p {}</style><p>Ho<b>li</b>day\n  pay<script>x()</script><!-- c -->",
            "Holiday pay",
        ),
        ("<h1>One</h1>Two<br>three<br><br>Four", "One\n\nTwo\nthree\n\nFour"),
        ("<ul><li>a<li>b</ul><table><tr><td>c<td>d<tr><td>e</table>", "a\nb\n\nc\td\n\ne"),
        ("<pre>a\n  b</pre>R&amp;D&nbsp;re&shy;port", "a\n  b\n\nR&D report"),
        ("<a>Home</a><a>Docs</a>", "Home Docs"),
        ("<ruby>東<rt>とう</rt>京<rt>きょう</rt></ruby>", "東京"),
        ('<head><title/><script src="a.js"/></head><p>Kept</p>', "Kept"),
        ("<b>" * 3000 + "Deep", "Deep"),
    ],
    ids=range(8),
)
def test_html_gives_the_text_that_is_shown(markup, text):
    assert text_of(markup, "a.html") == text


def test_html_gives_its_title_and_author_in_the_declared_charset():
    page = '<meta charset="koi8-r"><meta name="Author" content="Отдел"><title> Да\n</title>'
    (doc,) = parse(page.encode("koi8-r"), "a.html")
    assert (doc["title"], doc["author"]) == ("Да", "Отдел")


def test_the_title_of_an_icon_is_not_the_page_title():
    (doc,) = parse("<svg><title>Icon</title></svg><p>Words", "a.html")
    assert (doc.get("title"), doc["text"]) == (None, "Words")


def test_xml_gives_its_text_whatever_the_declaration_says():
    markup = '<?xml version="1.0" encoding="UTF-8"?><a><b>Café <i>bar</i></b><c n="Oslo"/></a>'
    assert text_of(markup.encode("utf-16"), "a.xml") == "Café bar\n\nOslo"


def test_xml_entities_are_not_expanded(tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    markup = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{outside.as_uri()}">]><a>Plain &e; words</a>'
    assert text_of(markup, "a.xml") == "Plain words"


def test_malformed_xml_fails_with_its_line():
    with pytest.raises(DocumentError, match=r"corrupt XML: .*line 2"):
        parse("<a>\n<b></a>", "a.xml")
