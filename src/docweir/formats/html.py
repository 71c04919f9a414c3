"""The text that a web page shows."""

import re
from typing import TYPE_CHECKING

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.formats.flow import Heading
from docweir.formats.text import decode_text

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

# The tree takes several hundred bytes for each tag.
MAX_TAGS = 4_000_000
_LONGEST_HEADING = 500

_DECLARED_CHARSET = re.compile(
    rb"""<(?:meta\b[^>]{0,500}?charset|\?xml[^>]{0,100}?encoding)\s*=\s*["']?\s*([\w.:-]+)""",
    re.IGNORECASE,
)
# XHTML may close these at once. To an HTML parser they would stay open, and swallow the page.
_SELF_CLOSED = re.compile(
    r"<(script|style|title|iframe|textarea|template|h[1-6]|pre|rt)\b[^<>]*/>", re.IGNORECASE
)

# HTML's rules search the open elements at each tag, and copy the open formatting elements into
# each paragraph. So the cost of a page would grow with the square of its depth.
_HARMLESS_TAGS = 1000
_MOST_OPEN = 512
_FORMATS = "b big code em font i s small strike strong tt u"
_MOST_OPEN_FORMATS = dict.fromkeys(_FORMATS.split(), 32)
# Within a drawing these close themselves, as no tag of HTML does.
_SHAPES = {"circle", "ellipse", "line", "path", "polygon", "polyline", "rect", "stop", "use"}
_NESTING_TAG = re.compile(
    r"""<(/?)(?!(?:a|p|t[dhr]|li|[bh]r|img|d[dt]|option|input|link|meta|area|base|col|h[1-6]|r[pt]
    |table|tbody|script|style|title|textarea|template)[\s/>])([a-z][^\s<>/]*+)[^<>]*+>""",
    re.IGNORECASE | re.VERBOSE,
)

# `rt` and `rp` hold readings, which would cut the words that they stand above.
_UNSEEN = {"iframe", "noembed", "noframes", "rp", "rt", "script", "style", "template", "title"}
_PARAGRAPHS = """address article aside blockquote caption center details dialog div dl fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend main menu nav noscript
    ol p pre section summary table tr ul"""

# The kinds of gap between two runs of text. Where several meet, the widest wins.
_GAPS = ("", " ", "\t", "\n", "\n\n")
_STAND_INS = ("", " ", " ", "<br>", "<hr>")
_NONE, _SPACE, _CELL, _LINE, _PARAGRAPH = range(5)
_GAP_AROUND = {
    **dict.fromkeys(_PARAGRAPHS.split(), _PARAGRAPH),
    **dict.fromkeys(("dd", "dt", "li", "option", "textarea"), _LINE),
    **dict.fromkeys(("td", "th"), _CELL),
    **dict.fromkeys(("button", "img", "input", "label", "select", "text"), _SPACE),
}
_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_PERMALINK_SIGNS = {"¶", "#", "§", "🔗", "\u200b", "\uf0c1"}


def decode_page(doc: Document, data: bytes) -> str:
    return decode_text(doc, data, declared_charset(data))


def declared_charset(data: bytes) -> str | None:
    declared = _DECLARED_CHARSET.search(data, 0, 1 << 16)
    return declared[1].decode() if declared else None


def load_page(markup: str) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    tags = markup.count("<")
    if tags > MAX_TAGS:
        raise DocumentError(f"too large: the HTML has more than {MAX_TAGS:,} tags")
    markup = _SELF_CLOSED.sub(r"<\1></\1>", markup)
    if tags > _HARMLESS_TAGS:
        markup = _flattened(markup)
    # With events, each option of a drop-down list would be compared with all before it.
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _flattened(markup: str) -> str:
    """The page without the tags that nest too deeply. Their text and their breaks stay."""
    open_counts: dict[str, int] = {}
    kept: list[str] = []
    done = 0
    for tag in _NESTING_TAG.finditer(markup):
        name = tag[2].lower()
        if name in _SHAPES and open_counts.get("svg") and tag[0].endswith("/>"):
            continue
        depth = open_counts.get(name, 0)
        if tag[1]:
            open_counts[name] = depth and depth - 1
        else:
            open_counts[name] = depth = depth + 1
        if depth > _MOST_OPEN_FORMATS.get(name, _MOST_OPEN):
            kept += (markup[done : tag.start()], _STAND_INS[_GAP_AROUND.get(name, _NONE)])
            done = tag.end()
    return "".join((*kept, markup[done:]))


def html_text(markup: str) -> str:
    return shown_text(load_page(markup).root)


def shown_text(root: "LexborNode | None") -> str:
    return "\n\n".join(shown_paragraphs(root))


def shown_paragraphs(root: "LexborNode | None") -> list[str]:
    """The paragraphs of a node and of the siblings that follow it. Some may be Headings."""
    paragraphs: list[str] = []
    run: list[str] = []
    gap = _NONE
    preformatted = False
    # That of the heading which has begun and has no text yet, and that of the text in `run`.
    next_level = level = 0
    # A stack of its own, as unclosed tags nest deeper than Python's calls may.
    open_elements: list[tuple[LexborNode, str, int, bool]] = []
    node = root
    while node is not None or open_elements:
        if node is None:
            node, closed, around, preformatted = open_elements.pop()
            if around > gap:
                gap = around
            if next_level and closed in _HEADING_LEVELS:
                next_level = 0
        elif (tag := node.tag) == "-text":
            raw = (node.text_content or "").replace("\xad", "")
            if not gap and raw[:1].isspace() and not preformatted:
                gap = _SPACE
            words = raw if preformatted else " ".join(raw.split())
            if words and not (level and words in _PERMALINK_SIGNS and _is_in_link(node)):
                if gap == _PARAGRAPH:
                    _end_paragraph(run, level, paragraphs)
                    level, next_level = next_level, 0
                elif gap:
                    run.append(_GAPS[gap])
                run.append(words)
                gap = _SPACE if raw[-1].isspace() and not preformatted else _NONE
        elif tag == "br":
            gap = _PARAGRAPH if gap >= _LINE else _LINE
        elif tag and tag not in _UNSEEN:
            around = _GAP_AROUND.get(tag, _NONE)
            if around > gap:
                gap = around
            # Menus are rows of links that only a style sheet keeps apart.
            elif not gap and tag == "a" and (before := node.prev) and before.tag == "a":
                gap = _SPACE
            open_elements.append((node, tag, around, preformatted))
            if around == _PARAGRAPH:
                preformatted = preformatted or tag == "pre"
                next_level = _HEADING_LEVELS.get(tag, next_level)
            node = node.first_child
            continue
        node = node.next
    _end_paragraph(run, level, paragraphs)
    return paragraphs


def _is_in_link(text: "LexborNode") -> bool:
    return text.parent is not None and text.parent.tag == "a"


def _end_paragraph(run: list[str], level: int, paragraphs: list[str]) -> None:
    # The first line of preformatted text keeps its indent, unless the page starts with it.
    text = "".join(run).rstrip().lstrip("\n" if paragraphs else None)
    run.clear()
    if text:
        paragraphs.append(Heading(text, level) if level and len(text) <= _LONGEST_HEADING else text)
