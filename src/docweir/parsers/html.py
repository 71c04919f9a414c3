"""HTML and XHTML."""

import re
from typing import TYPE_CHECKING, Any

from docweir.core.component import Example
from docweir.core.document import Document
from docweir.core.kinds import Parsed, Parser
from docweir.parsers.metadata import common_fields
from docweir.parsers.text import decode_text

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_DECLARED_CHARSET = re.compile(
    rb"""<(?:meta\b[^>]{0,500}?charset|\?xml[^>]{0,100}?encoding)\s*=\s*["']?\s*([\w.:-]+)""",
    re.IGNORECASE,
)
# XHTML may close these at once. To an HTML parser they would stay open, and swallow the page.
_SELF_CLOSED = re.compile(
    r"<(script|style|title|iframe|textarea|template)\b[^<>]*/>", re.IGNORECASE
)

# `rt` and `rp` hold readings, which would cut the words that they stand above.
_UNSEEN = {"iframe", "noembed", "noframes", "rp", "rt", "script", "style", "template", "title"}
_PARAGRAPHS = """address article aside blockquote caption center details dialog div dl fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend main menu nav noscript
    ol p pre section summary table tr ul"""

# The kinds of gap between two runs of text. Where several meet, the widest wins.
_GAPS = ("", " ", "\t", "\n", "\n\n")
_NONE, _SPACE, _CELL, _LINE, _PARAGRAPH = range(5)
_GAP_AROUND = {
    **dict.fromkeys(_PARAGRAPHS.split(), _PARAGRAPH),
    **dict.fromkeys(("dd", "dt", "li", "option", "textarea"), _LINE),
    **dict.fromkeys(("td", "th"), _CELL),
    **dict.fromkeys(("button", "img", "input", "label", "select", "text"), _SPACE),
}


class HtmlParser(Parser):
    """Read the text that a web page shows, without its scripts and styles."""

    memoize = True

    _examples = (Example(config="html"),)

    def parse(self, doc: Document) -> Parsed:
        from selectolax.lexbor import LexborHTMLParser

        assert doc.blob is not None
        data = doc.blob.read()
        declared = _DECLARED_CHARSET.search(data, 0, 1 << 16)
        markup = decode_text(doc, data, declared[1].decode() if declared else None)
        page = LexborHTMLParser(_SELF_CLOSED.sub(r"<\1></\1>", markup))
        return Parsed(_shown_text(page.root), _fields(page))


def _fields(page: "LexborHTMLParser") -> dict[str, Any]:
    meta: dict[str, str | None] = {}
    for node in page.css("meta[content]"):
        attributes = node.attributes
        name = (attributes.get("name") or attributes.get("property") or "").lower()
        meta.setdefault(re.sub(r"^(dc|dcterms|og)[.:]", "", name), attributes["content"])
    title = page.css_first("title:not(svg title)")
    return common_fields(
        title=(title.text().strip() if title else None) or meta.get("title"),
        author=meta.get("author") or meta.get("creator"),
        subject=meta.get("subject"),
        created=meta.get("created") or meta.get("article:published_time") or meta.get("date"),
    )


def _shown_text(root: "LexborNode | None") -> str:
    pieces: list[str] = []
    gap = _NONE
    preformatted = False
    # A stack of its own, as unclosed tags nest deeper than Python's calls may.
    open_elements: list[tuple[LexborNode, int, bool]] = []
    node = root
    while node is not None or open_elements:
        if node is None:
            node, gap_after, preformatted = open_elements.pop()
            gap = max(gap, gap_after)
        elif (tag := node.tag) == "-text":
            raw = (node.text_content or "").replace("\xad", "")
            if raw[:1].isspace() and not preformatted:
                gap = max(gap, _SPACE)
            if words := raw if preformatted else " ".join(raw.split()):
                pieces += (_GAPS[gap], words)
                gap = _SPACE if raw[-1].isspace() and not preformatted else _NONE
        elif tag == "br":
            gap = _PARAGRAPH if gap >= _LINE else _LINE
        elif tag and tag not in _UNSEEN:
            around = _GAP_AROUND.get(tag, _NONE)
            # Menus are rows of links that only a style sheet keeps apart.
            in_menu = tag == "a" and node.prev is not None and node.prev.tag == "a"
            gap = max(gap, _SPACE if in_menu else around)
            open_elements.append((node, around, preformatted))
            preformatted = preformatted or tag == "pre"
            node = node.first_child
            continue
        node = node.next
    return "".join(pieces).strip()
