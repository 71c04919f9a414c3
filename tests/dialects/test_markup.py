"""jsoup's habits, and the stages of Lucille and Norconex that work on HTML and XML."""

from base64 import b64encode

import pytest

from docweir import ConfigError
from docweir.dialects.jsoup.html_reader import read_html
from docweir.dialects.jsoup.links import resolved
from docweir.dialects.jsoup.printing import inner_html
from docweir.dialects.jsoup.selector_syntax import selector
from docweir.dialects.jsoup.xml_reader import read_xml
from docweir.dialects.norconex.dom import extractor
from foreign import (
    handler,
    lucille,
    lucille_config,
    lucille_fields,
    norconex,
    norconex_config,
    refusal,
    stage,
)

HARBOUR = """<div id=quay class="Wide wet"><h2 id=h>Boats <b id=b>In Port</b></h2>
<p id=p1 data-Depth=4 lang=en-GB>Ferry (old)  at 9</p><p id=p2 title="a]b"> <!-- gone --></p>
<a id=a href="/Map.PDF">map</a><p id=p3>Tug<br id=br>boat</p></div>
<ul id=ul><li id=l1><sea:buoy id=buoy></sea:buoy><li id=l2><buoy id=plain>x</buoy><li id=l3></ul>
<script id=js>let Tide = 1</script><i id="1:x">i</i>"""


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        ("H2", "h"),
        ("#quay.wide.WET", "quay"),
        ("#QUAY", ""),
        (r"#\31 \:x", "1:x"),
        ("h2 > *", "b"),
        ("div b", "b"),
        ("h2+p", "p1"),
        ("#p1 ~ p", "p2 p3"),
        (" a , h2 ", "h a"),
        ("> html > body > ul", "ul"),
        ("> body > ul", ""),
        (":root > body > ul", "ul"),
        ("sea|buoy", "buoy"),
        (r"sea\:buoy", "buoy"),
        ("sea|*", "buoy"),
        ("*|buoy", "buoy plain"),
        ("[LANG]", "p1"),
        ("[^data-]", "p1"),
        ("h2[*]", "h"),
        ("[lang = 'EN-gb']", "p1"),
        ('[title="a]b"]', "p2"),
        ("p[lang!=en-gb]", "p2 p3"),
        ("[href^=/map][href$=.pdf][href*=p.p]", "a"),
        (r"[href~=[A-Z]{3}$]", "a"),
        ("[href~=pdf]", ""),
        ("[abs:href^=https://example.org/]", "a"),
        ("div :contains(IN port)", "h b"),
        (r"p:contains(\(old\) at)", "p1"),
        (":containsOwn(in port)", "b"),
        (":containsOwn(tug boat)", "p3"),
        ("script:containsData(tide), p:containsData(GONE)", "p2 js"),
        ("p:containsWholeText((old)  at)", "p1"),
        (":containsWholeOwnText(Boats ), :containsWholeOwnText(tug)", "h"),
        (r"div > :matches((?i)^boats\s+in)", "h"),
        (r":matchesOwn(\d$)", "p1"),
        (r"p:matchesWholeText(Tug\nboat)", "p3"),
        (r":matchesWholeOwnText(s $)", "h"),
        ("div:has(b)", "quay"),
        (":has(> b, > br)", "h p3"),
        (":has(+ a)", "p2"),
        ("p:has(~ a)", "p1 p2"),
        ("h2:has(h2 b)", "h"),
        ("h2:has(div b)", ""),
        ("div > :not(p, h2)", "a"),
        (":is(h2, li) > :is(b, buoy)", "b plain"),
        ("p:eq(1)", "p1"),
        ("li:lt(1)", "l1"),
        ("li:gt(0)", "l2 l3"),
        ("li:nth-child(odd)", "l1 l3"),
        ("li:nth-child(even)", "l2"),
        ("li:nth-child(-n + 2)", "l1 l2"),
        ("li:nth-last-child(3n)", "l1"),
        ("p:nth-of-type(2)", "p2"),
        ("p:nth-last-of-type(n+2)", "p1 p2"),
        ("li:first-child, li:last-child", "l1 l3"),
        ("p:first-of-type, p:last-of-type", "p1 p3"),
        ("div :only-child", "b br"),
        ("div > :only-of-type", "h a"),
        ("p:empty, li:empty", "p2 l3"),
    ],
)
def test_selectors(written, ids):
    found = selector(written).select(read_html(HARBOUR, "https://example.org/"))
    assert [element.get("id") for element in found] == ids.split()


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("", "ends too early"),
        ("p >", "ends too early"),
        ("p,,a", "',a' was not expected"),
        ("p::text", "'::text' was not expected"),
        ("a[href", "']' is missing"),
        ("[=a]", "names no attribute"),
        ("p:contans(a)", "'contains'"),
        ("p:has()", "needs an argument"),
        ("p:empty(1)", "takes no argument"),
        ("p:eq(-1)", "position"),
        ("p:nth-child(x)", "formula"),
        ("p:matches(*)", "regular expression"),
        (":not(" * 500 + "p" + ")" * 500, "nests too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_selector_says_why(written, cause):
    with pytest.raises(ConfigError, match=cause):
        selector(written)


def extracted(page, written, kind):
    return [extractor(kind)(page, element) for element in selector(written).select(page)]


@pytest.mark.parametrize(
    ("markup", "written", "kind", "expected"),
    [
        ("<div>a<p>b&nbsp; c\xad</p>d<br>e<b>f</b><style>g</style>", "div", "text", "a b c d ef"),
        ("<div><pre> a\n <b>b  c</b></pre>", "div", "text", "a\n b  c"),
        ("<p>a<button>b</button>c", "p", "text", "a b c"),
        ("<template><p>a</p></template>", "p", "text", "a"),
        ("<p>a <b>b</b> c<br>d", "p", "OWNTEXT", "a c d"),
        ("<div>a<script>1 < 2</script><!--c-->", "div", "data", "1 < 2c"),
        ("<p id=Q>", "p", "id", "Q"),
        ("<P>", "p", "tagName", "p"),
        ("<input value=4>", "input", "val", "4"),
        ("<textarea> a  b </textarea>", "textarea", "val", "a  b"),
        ("<p class=' a  b '>", "p", "className", "a  b"),
        ("<p lang=en>", "p", "Attr( LANG )", "en"),
        ("<p>", "p", "attr(lang)", ""),
        ("<base href=/in/><a href=x>", "a", "attr(abs:href)", "https://example.org/in/x"),
        ("<p id=1a>", "p", "cssSelector", r"#\31 a"),
        ("<ul id=u><li><li class=w:2>", "[class]", "cssSelector", r"#u > li.w\:2"),
        ("<p id=a class=x><p id=a>", ":eq(1)[id]", "cssSelector", "html > body > p:nth-child(2)"),
        ("<a:b></a:b>", "a|b", "cssSelector", "html > body > a|b"),
        ("<p> a  <i>b</i>&nbsp;&lt;", "p", "html", "a <i>b</i>&nbsp;&lt;"),
        ("<div><p>a</p><p>b</p>", "div", "html", "<p>a</p>\n<p>b</p>"),
        ("<div> a </div>", "div", "outerHtml", "<div>a</div>"),
        ("<div>a <b>b</b><p>c", "div", "outerHtml", "<div>\n a <b>b</b>\n <p>c</p>\n</div>"),
        ("<p>a<br>b", "p", "outerHtml", "<p>a\n <br>\n b</p>"),
        ("<pre>a\n <p> b</pre>", "pre", "outerHtml", "<pre>a\n <p> b</p></pre>"),
        ("<input checked='' a b='\"&'>", "input", "outerHtml", '<input checked a b="&quot;&amp;">'),
        ("<svg><path/><g></g></svg>", "svg", "outerHtml", "<svg>\n <path /><g></g>\n</svg>"),
    ],
)
def test_what_is_extracted(markup, written, kind, expected):
    assert extracted(read_html(markup, "https://example.org/"), written, kind) == [expected]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("../../../x/./y", "https://h/x/y"),
        ("", "https://h/a/b?q"),
        ("#", "https://h/a/b?q#"),
        ("?r", "https://h/a/b?r"),
        (" //other/x ", "https://other/x"),
        ("mailto:a@b", "mailto:a@b"),
    ],
)
def test_links_are_resolved(link, expected):
    assert resolved("https://h/a/b?q#f", link) == expected


def test_a_link_needs_a_base_that_is_a_url():
    assert (resolved("a.html", "b"), resolved("a.html", "http://h/")) == ("", "http://h/")


def test_xml_is_written_as_it_stands():
    markup = '<?xml version="1.0"?>\n<R x:Y="1"> <!--c--><e /><T><![CDATA[a <  b]]>&amp;</T></R>'
    page = read_xml(markup)
    assert inner_html(page, page.root) == markup
    assert extracted(page, "r[x:y] > t", "tagName") == ["T"]
    assert extracted(page, "t", "text") == ["a <  b&"]


def test_bad_xml_is_mended():
    page = read_xml("<a u=?x&copy=1 v='&lt;>'><b>1 < &eacute; &no;</c></a><d>open")
    mended = '<a u="?x&amp;copy=1" v="&lt;&gt;"><b>1 &lt; é &amp;no;</b></a><d>open</d>'
    assert inner_html(page, page.root) == mended


@pytest.mark.parametrize("read", [read_html, read_xml])
def test_deep_nesting_loses_no_text(read):
    page = read("".join(f"<t{number}>x" for number in range(5000)))
    assert len(selector("* *:contains(x):not(:has(y))").select(page)) >= 4999
    assert extracted(page, "t0", "text") == ["x" * 5000]
    assert extracted(page, "t0", "outerHtml")[0].count("x") == 5000


def soup(selections, **options):
    return stage("ApplyJSoup", destinationFields=selections, **(options or {"stringField": "h"}))


PARAGRAPHS = {"p": {"type": "text", "selector": "p"}}


def test_apply_jsoup_leaves_out_what_an_element_lacks(project):
    selections = {
        "texts": {"type": "text", "selector": "a"},
        "a.links": {"type": "attribute", "selector": "a", "attribute": "HREF"},
        "whole": {"type": "attribute", "selector": "a", "attribute": "abs:href"},
        "inner": {"type": "html", "selector": "a"},
        "kept": {"type": "text", "selector": "table"},
    }
    page = "<a href=x>1</a><a> </a><a href='http://h/'>2</a>"
    assert lucille_fields(project, soup(selections), h=page, texts="old", kept="old") == {
        "h": page,
        "texts": ["1", "2"],
        "a.links": ["x", "http://h/"],
        "whole": "http://h/",
        "inner": ["1", "", "2"],
        "kept": "old",
    }
    assert lucille_fields(project, soup(selections)) == {}


def test_apply_jsoup_decodes_bytes_and_files(project):
    data = "<meta charset=koi8-r><p>да".encode("koi8-r")
    from_bytes = soup(PARAGRAPHS, byteArrayField="h", charset="KOI8-R")
    assert lucille_fields(project, from_bytes, h=b64encode(data).decode())["p"] == "да"
    project.write("a.html", "").write_bytes(data)
    assert lucille_fields(project, soup(PARAGRAPHS, filePathField="f"), f="a.html")["p"] == "да"
    as_latin = soup(PARAGRAPHS, filePathField="f", charset="ISO-8859-1")
    assert lucille_fields(project, as_latin, f="a.html")["p"] == "ÄÁ"


def test_apply_jsoup_fails_a_document_without_its_file(project):
    indexed = lucille(project, [soup(PARAGRAPHS, filePathField="f")], {"id": "a", "f": "no.html"})
    assert "no.html" in indexed.failed[0]


def xpaths(mapping, **options):
    return stage("XPathExtractor", fieldMapping=mapping, **options)


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (soup(PARAGRAPHS, stringField="a", filePathField="b"), "give one of"),
        (soup(PARAGRAPHS, byteArrayField="a", charset="nope"), "unknown encoding"),
        (soup({"p": {"type": "text", "selector": "p["}}), "not a valid selector"),
        (soup({"p": {"type": "txt", "selector": "p"}}), "'text'"),
        (soup({"p": {"type": "attribute", "selector": "p"}}), "'attribute' is required"),
        (xpaths({"//a[": ["a"]}), "not valid XPath"),
        (xpaths({"count(//a)": ["a"]}), "should select nodes"),
    ],
)
def test_lucille_refuses(project, wrong, said):
    assert said in refusal(lucille_config(project, [wrong]))


@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("/r/t", ["one", "two"]),
        ("r/t[1]/@a", "1"),
        ("//t", "two"),
        ("(//t[.])[1]", "two"),
        ("/r//t", ["one", "two"]),
        ("//*[name()='d:t']/text()", "one"),
        ("//d:t", None),
        ("//comment()", "c"),
    ],
)
def test_xpath_treats_prefixes_as_java_does(project, xpath, expected):
    xml = "<!DOCTYPE r [<!ENTITY e 'wo'>]><r xmlns='urn:r'><d:t d:a='1'>one</d:t><t>t&e;</t>"
    found = lucille_fields(project, xpaths({xpath: ["f"]}, xmlField="x"), x=xml + "<!--c--></r>")
    assert found.get("f") == expected


def test_xpath_loads_no_external_entity(project):
    file = project.write("other.txt", "outside")
    xml = f"<!DOCTYPE r [<!ENTITY e SYSTEM '{file.as_uri()}'>]><r>a&e;</r>"
    assert lucille_fields(project, xpaths({"/r": ["f"]}), xml=xml)["f"] == "a"


@pytest.mark.parametrize("xml", [None, "", "<a>" * 5000 + "</a>" * 5000], ids=range(3))
def test_xpath_passes_over_what_it_cannot_read(project, xml):
    assert lucille_fields(project, xpaths({"/a": ["f"]}), xml=xml) == {"xml": xml}


PAGE = "<html><body><nav>Home</nav><p>One</p><p>Two <b>2</b></p></body></html>"


def edited(project, *operations, content=PAGE, metadata=None, reference="a.html", **options):
    handlers = [handler("DomTransformer", operations=operations, **options)]
    return norconex(project, handlers, content, metadata, reference)[reference]


def test_later_operations_see_deletions(project):
    taken = {"selector": "b", "toField": "b", "delete": True}
    doc = edited(
        project, taken, {"selector": "nav", "delete": True}, {"selector": "body", "toField": "t"}
    )
    assert (doc.metadata["b"], doc.metadata["t"]) == (["2"], ["One Two"])
    assert doc.content == (
        "<html>\n <head></head>\n <body>\n  <p>One</p>\n  <p>Two</p>\n </body>\n</html>"
    )


def test_kept_values_replace_the_content(project):
    kept = {"selector": "b", "extract": "outerHtml"}, {"selector": "i", "defaultValue": "-"}
    assert edited(project, {"selector": "p"}, *kept).content == "One\nTwo 2\n<b>2</b>\n-"


@pytest.mark.parametrize(
    ("on_set", "expected"),
    [("prepend", ["2", "old"]), ("replace", ["2"]), ("optional", ["old"]), (None, ["old", "2"])],
)
def test_on_set(project, on_set, expected):
    found = {"selector": "b", "toField": "f", "onSet": on_set}
    not_found = {"selector": "i", "toField": "f", "onSet": "replace"}
    assert edited(project, found, not_found, metadata={"f": ["old"]}).metadata["f"] == expected


def test_each_value_of_a_field_is_edited(project):
    operations = {"selector": "b", "toField": "f"}, {"selector": "p"}
    fields = {"h": ["<p>a<b>1</b>", " ", "<p>c<b>2</b>", "<p>c<b>2</b>"]}
    doc = edited(project, *operations, metadata=fields, fieldMatcher={"pattern": "h"})
    assert (doc.metadata["h"], doc.metadata["f"]) == (["a1", " ", "c2", "c2"], ["1", "2", "2"])
    assert doc.content == PAGE


def test_other_types_are_edited_only_on_request(project):
    text = {"content": "Plain <b>2</b>", "reference": "a.txt"}
    assert edited(project, {"selector": "b"}, **text).content == "Plain <b>2</b>"
    chosen = {"pattern": "text/plain"}
    assert edited(project, {"selector": "b"}, contentTypeMatcher=chosen, **text).content == "2"


def test_the_charset_is_the_given_or_the_declared_one(project):
    content = "<html><meta charset=koi8-r><p>да".encode("koi8-r")
    assert edited(project, {"selector": "p"}, content=content).content == "да"
    assert edited(project, {"selector": "p"}, content=content, sourceCharset="latin1").content == (
        "ÄÁ"
    )


def test_an_unknown_extract_is_the_text(project):
    assert edited(project, {"selector": "b", "extract": "words"}).content == "2"


@pytest.mark.parametrize(
    ("options", "reference", "holds"),
    [
        ({"selector": "link:contains(x)"}, "a.xml", False),
        ({"selector": "link:contains(x)", "parser": "XML"}, "a.xml", True),
        ({"selector": "link", "sourceCharset": "UTF-16"}, "a.xml", False),
        ({"selector": "link", "contentTypeMatcher": {"pattern": "text/html"}}, "a.xml", False),
        ({"selector": "i", "fieldMatcher": {"pattern": "h"}}, "a.xml", True),
        ({"selector": "link", "fieldMatcher": {"pattern": "h"}}, "a.xml", False),
        ({"selector": "link"}, "a.txt", False),
    ],
)
def test_the_condition(project, options, reference, holds):
    flow = {"if": {"condition": {"class": "DomCondition", **options}, "then": [handler("Reject")]}}
    content = "See <link>x</link>" if reference == "a.txt" else "<r><link>x</link></r>"
    doc = norconex(project, [flow], content, {"h": ["<b>", "<i>"]}, reference)[reference]
    assert doc.status == ("rejected" if holds else "success")


def split(project, content, metadata=None, reference="a.html", **options):
    docs = norconex(project, [handler("DomSplitter", **options)], content, metadata, reference)
    return {
        name.removeprefix(reference): doc.content
        for name, doc in docs.items()
        if doc.status == "success"
    }


def test_nested_matches_are_split_once(project):
    content = "<html><div id=a>1<div>2</div></div>"
    assert split(project, content, selector="div", discardOriginal=True) == {
        "!#a": '<div id="a">\n 1\n <div>2</div>\n</div>',
        "!#a > div": "<div>2</div>",
    }


def test_the_only_node_of_the_body_is_not_split_off(project):
    assert split(project, "<p>a</p>", selector="p", discardOriginal=True) == {"": "<p>a</p>"}


def test_splitting_xml_in_a_field(project):
    options = {"parser": "xml", "fieldMatcher": "x", "contentTypeMatcher": "text/plain"}
    assert split(
        project, "t", {"x": ["<R><E/><E>b</E></R>"]}, "a.txt", selector="e", **options
    ) == {
        "": "t",
        "!R > E:nth-child(1)": "<E />",
        "!R > E:nth-child(2)": "<E>b</E>",
    }


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (handler("DomSplitter"), "'selector' is required"),
        (handler("DomSplitter", selector="p", parser="sgml"), "parser"),
        (handler("DomTransformer", operations=[{"selector": "p:x"}]), "not a valid selector"),
        (handler("DomTransformer", operations=[{"selector": "p", "to": "f"}]), "option 'to'"),
    ],
)
def test_norconex_refuses(project, wrong, said):
    assert said in refusal(norconex_config(project, [wrong]))
