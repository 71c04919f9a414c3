import time

import pytest

from docweir import ConfigError, Document, Pipeline
from docweir.core.errors import DocumentError
from docweir.stages.links import ExtractLinks
from docweir.stages.selecting import SelectCss, SelectXpath

PAGE = """<title>Tide
 tables</title><meta name=author content=" R. Okafor "><script>{"a":  1}</script>
<div id=main><p class=lead>High <b>water</b></p><p> </p><p>Low<br>water</p></div><p>End</p>"""
FEED = """<feed xmlns="urn:feeds" xmlns:dc="urn:terms" xml:lang="en"><title> News </title>
<entry no="1"><title>Ice <b>ahead</b></title><dc:title>Other</dc:title><div>4</div></entry>
<entry no="2"><title><![CDATA[Calm & clear]]></title><div>6</div></entry></feed>"""


def found(cls, text, **options):
    doc = Document("a", {"source": text})
    cls(field="source", into="out", **options).process(doc)
    return doc.get("out")


def after(project, stages, doc):
    with Pipeline.load(project.write("docweir.yaml", f"pipeline: {stages}")) as pipeline:
        (done,) = pipeline.process(doc).documents
    return done


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"selector": "#main p"}, ["High water", "Low\nwater"]),
        ({"selector": "p.lead, #main > p:first-child, title"}, ["Tide tables", "High water"]),
        ({"selector": "script"}, ['{"a":  1}']),
        ({"selector": "meta, p", "attribute": "CONTENT"}, ["R. Okafor"]),
        ({"selector": ".lead", "take": "html"}, ['<p class="lead">High <b>water</b></p>']),
        ({"selector": ".lead", "take": "inner_html"}, ["High <b>water</b>"]),
        ({"selector": "p", "first": True}, "High water"),
        ({"selector": "table", "first": True}, None),
    ],
)
def test_select_css(options, expected):
    assert found(SelectCss, PAGE, **options) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"xpath": "//title"}, ["News", "Ice ahead", "Calm & clear"]),
        ({"xpath": "feed/entry[2]/title | feed/title"}, ["News", "Calm & clear"]),
        ({"xpath": "//entry/dc:*"}, ["Other"]),
        ({"xpath": "//dc:title"}, ["Other"]),
        ({"xpath": "//absent:title"}, None),
        ({"xpath": "//t:title", "namespaces": {"t": "urn:terms"}}, ["Other"]),
        ({"xpath": "/*/@xml:lang"}, ["en"]),
        ({"xpath": "//entry[div div 2 * 1 = 3 and not(dc:title)]/attribute::no"}, ["2"]),
        ({"xpath": "//entry[title = 'Calm & clear']/div/text()"}, ["6"]),
        ({"xpath": "count(//entry)", "first": True}, 2),
        ({"xpath": "sum(//div) div 4"}, [2.5]),
        ({"xpath": "number(//title)"}, None),
        ({"xpath": "boolean(//absent)", "first": True}, False),
        ({"xpath": "concat(feed/title, '!')"}, ["News !"]),
        ({"xpath": "//b", "take": "xml"}, ['<b xmlns="urn:feeds" xmlns:dc="urn:terms">ahead</b>']),
    ],
)
def test_select_xpath(options, expected):
    assert found(SelectXpath, FEED, **options) == expected


@pytest.mark.parametrize(
    ("cls", "options", "message"),
    [
        (SelectCss, {"selector": "p["}, "selector: 'p\\[' is not a CSS selector"),
        (SelectCss, {"selector": "p", "attribute": "a", "take": "html"}, "either"),
        (SelectXpath, {"xpath": "//a["}, "xpath: .* is not valid XPath"),
        (SelectXpath, {"xpath": "//a[contians(., 'x')]"}, "Did you mean 'contains'"),
        (SelectXpath, {"xpath": "//a[$x]"}, "no variables"),
        (SelectXpath, {"xpath": "//a", "namespaces": {"": "u"}}, "should not be empty"),
    ],
)
def test_a_bad_selector_is_a_config_error(cls, options, message):
    with pytest.raises(ConfigError, match=message):
        cls(into="out", **options)


def test_the_file_is_read_after_parse_in_its_own_encoding(project):
    page = '<meta charset="koi8-r"><h1>Да</h1>'.encode("koi8-r")
    stages = "[parse, {select_css: {selector: h1, into: h}}]"
    assert after(project, stages, Document("a.html", blob=page))["h"] == ["Да"]


@pytest.mark.parametrize("stage", ["select_css: {selector: a", "select_xpath: {xpath: //a"])
def test_other_formats_pass(project, stage):
    doc = Document("a.pdf", blob=b"%PDF-1.4 <a>x</a>")
    assert "out" not in after(project, f"[{{{stage}, into: out}}}}]", doc)


def test_each_value_of_each_field_is_read():
    doc = Document("a", {"x1": ["<b>1</b>", None, ""], "x2": "<b>2</b>", "out": "0"})
    SelectXpath(field="x*", xpath="b", into="out", if_exists="append").process(doc)
    assert doc["out"] == ["0", "1", "2"]


def test_bad_xml_fails_the_document():
    with pytest.raises(DocumentError, match="corrupt XML"):
        found(SelectXpath, "<a><b></a>", xpath="//b")


def test_an_external_entity_is_not_read(project):
    secret = project.write("other.txt", "private")
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a>x&e;</a>'
    assert found(SelectXpath, xml, xpath="/a") == ["x"]


def test_nested_matches_cannot_multiply_a_page():
    with pytest.raises(DocumentError, match="lie within each other"):
        found(SelectCss, "<div>" * 400 + "x" * 100_000, selector="div")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://a.example/x?y=1, or https://a.example/x?y=1.", ["https://a.example/x?y=1"]),
        (
            "[a](http://a.example/Tide_(sea))[b](ftp://b.example)",
            ["http://a.example/Tide_(sea)", "ftp://b.example"],
        ),
        ("<https://a.example> 'www.b.example'", ["https://a.example", "https://www.b.example"]),
        ("见https://a.example/东京。好", ["https://a.example/东京"]),
        ("me@www.example.com, http:// and www.", None),
        ('<A HREF="b.html?x=1&amp;y">b</A> http://c.example', ["b.html?x=1&y"]),
    ],
)
def test_links_in_a_text(text, expected):
    assert found(ExtractLinks, text) == expected


def test_the_format_may_be_given():
    assert found(ExtractLinks, '<a href="/a">http://b.example', format="text") == [
        "http://b.example"
    ]
    assert found(ExtractLinks, "<p>http://b.example", format="html") is None


@pytest.mark.parametrize(
    ("id", "fields", "head", "expected"),
    [
        ("https://a.example/x/y.html", {}, "", "https://a.example/z.html"),
        ("docs/x/y.html", {}, "", "docs/z.html"),
        ("s3://acme/x/y.html#part", {}, "", "s3://acme/z.html"),
        ("y.html", {"url": "http://b.example/1/2/"}, "", "http://b.example/1/z.html"),
        ("https://a.example/y.html", {}, '<base href="/p/q/">', "https://a.example/p/z.html"),
    ],
)
def test_links_of_a_page_are_resolved(project, id, fields, head, expected):
    page = f"""{head}<p><a href=" ../z.html">z</a><a href="JavaScript:go()">j</a><a href>e</a>
        <a href="//[">bad</a><iframe src="../z.html"></iframe><a href="mailto:a@example.com">m"""
    done = after(project, "[parse, extract_links]", Document(id, fields, page.encode()))
    assert done["links"] == [expected, "mailto:a@example.com"]


def test_the_base_may_be_in_another_field():
    doc = Document("7", {"text": "<a href=b>", "home": "http://a.example/"})
    ExtractLinks(base_field="home").process(doc)
    assert doc["links"] == ["http://a.example/b"]


def test_a_binary_file_has_links_only_in_its_text():
    doc = Document("a.pdf", blob=b"%PDF-1.4 http://ns.example/")
    ExtractLinks().process(doc)
    assert "links" not in doc
    doc["text"] = "http://a.example"
    ExtractLinks().process(doc)
    assert doc["links"] == ["http://a.example"]


@pytest.mark.parametrize("piece", ["(http://a)", "http://a(", "<a x ", "www."])
def test_a_long_run_without_a_break_takes_linear_time(piece):
    began = time.process_time()
    found(ExtractLinks, piece * 100_000)
    assert time.process_time() - began < 3


def test_the_shapes_of_a_large_drawing_do_not_count_as_nested():
    stage = {"select_css": {"selector": "path", "attribute": "d", "into": "shapes"}}
    page = Document("a.html", blob=b"<svg>" + b'<path d="M0"/>' * 2000 + b"</svg>")
    assert len(Pipeline([stage]).process(page).documents[0]["shapes"]) == 2000
