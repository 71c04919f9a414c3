"""A web page without its navigation, footers and sidebars.

What an extractor writes has lost headings, table rows or list items on most manuals. So trafilatura
only says where the content begins and ends, and the page's own markup is cut there.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from docweir.core.extras import require
from docweir.formats.html import load_page, shown_paragraphs

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_MAIN = ":is(main, [role=main]):not([hidden])"
_UNSEEN = "body :is(script, style, template)"
_NAVIGATION = "body :is(nav, [role=navigation], [role=search], [role=banner], [role=contentinfo])"
# Within the content these hold titles, notes and footnotes.
_SURROUNDINGS = (
    "body :is(aside, footer, header:not(:has(h1)), [role=complementary])"
    ":not(:is(article, main, section, [role=main]) *, [role=note], [role=doc-footnote])"
)
_OF_THE_HEAD = "body :is(title, meta[content], base):not(svg *)"
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_PARTS_OF_A_WHOLE = {"dd", "dt", "li", "p", "pre", "tr", *_HEADINGS}
_WRAPPERS = {"center", "div", "form", "header"}
_INLINE = {"a", "b", "code", "em", "font", "i", "small", "span", "strong"}
_FURNITURE = re.compile(
    r"(?<![a-z])(nav|menu|side-?bar|footer|breadcrumb|cookie-|copyright|masthead)"
    r"|(^|\s|page-|site-)header(\s|$)",
    re.IGNORECASE,
)

_TELLING_LENGTH = 25
"""A shorter text may be in the content by chance."""
_MOST_TAGS_TO_JUDGE = 100_000


def main_content(html: str, url: str) -> str:
    """HTML with the same head. A page of which nothing would be left is given as it is."""
    page = load_page(html)
    if page.body is None or page.head is None:
        return html
    for node in page.css(_OF_THE_HEAD):
        page.head.insert_child(node)
        _remove([node])
    _remove(page.css(_UNSEEN))
    _remove(node for node in page.css(f"{_NAVIGATION}, {_SURROUNDINGS}") if not _has(node, _MAIN))
    if mains := [node for node in page.css(f"body {_MAIN}") if node.text(strip=True)]:
        _remove(list(_beside(mains[0], "prev")) + list(_beside(mains[-1], "next")))
    elif html.count("<") <= _MOST_TAGS_TO_JUDGE:
        _trim(page, url)
    return (page.html or html) if shown_paragraphs(page.body) else html


@cache
def extractor() -> Callable[..., str | None]:
    """Raises DocweirError if the library is not installed."""
    with warnings.catch_warnings():
        # Its downloader, which is not used, has urllib3 warn that it lacks SOCKS.
        warnings.simplefilter("ignore")
        extract: Callable[..., str | None] = require("trafilatura", "web").extract
    return extract


def _trim(page: "LexborHTMLParser", url: str) -> None:
    assert page.body is not None
    # The library logs the URL, and a query may be signed.
    place = urlsplit(url).path
    content = _letters(
        extractor()(page.html, url=place, favor_recall=True, include_comments=False) or ""
    )
    texts = list(_unlinked_texts(page.body))
    first, last = _first_in(content, texts), _first_in(content, reversed(texts))
    if first is None or last is None:
        return
    edges = [*_beside(_whole(first), "prev"), *_beside(_whole(last), "next")]
    furniture = list(_furniture_in(edges))
    left = len(_letters(page.body.text())) - sum(len(_letters(one.text())) for one in furniture)
    # On a page that is all links, such as an index, the links are the content.
    if left * 2 >= len(content):
        _remove(furniture)


def _furniture_in(edges: list["LexborNode"]) -> Iterator["LexborNode"]:
    while edges:
        node = edges.pop()
        if not node.is_element_node or node.tag in (*_HEADINGS, "pre"):
            continue
        if _has(node, "h1, pre"):
            edges += node.iter()
        elif _is_furniture(node):
            yield node
        elif node.tag in _WRAPPERS and not _has(node, ", ".join(_HEADINGS)):
            edges += node.iter()


def _is_furniture(node: "LexborNode") -> bool:
    """The library misses a short last section, so that alone is no reason to remove a part."""
    if _FURNITURE.search(f"{node.id or ''} {node.attributes.get('class') or ''}"):
        return True
    unlinked = sum(len(_letters(text.text_content or "")) for text in _unlinked_texts(node))
    return node.tag not in _INLINE and unlinked * 2 < len(_letters(node.text()))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _first_in(content: str, texts: Iterable["LexborNode"]) -> "LexborNode | None":
    for text in texts:
        letters = _letters(text.text_content or "")
        if len(letters) >= _TELLING_LENGTH and letters in content:
            return text
    return None


def _unlinked_texts(root: "LexborNode") -> Iterator["LexborNode"]:
    """A menu repeats the content's headings, so a link's text proves nothing."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.is_text_node:
            yield node
        elif node.is_element_node and not (node.tag == "a" and "href" in node.attributes):
            waiting += reversed(list(node.iter(include_text=True)))


def _whole(text: "LexborNode") -> "LexborNode":
    """The paragraph, list or table that the text is in, which is not to be cut."""
    whole = text
    for node in _upwards(text):
        # A row with paragraphs or tables in it lays the page out, and may have a menu too.
        if node.tag in _PARTS_OF_A_WHOLE and not (node.tag == "tr" and _has(node, "table, h1, h2")):
            whole = node.parent if node.tag in ("dd", "dt", "li", "tr") and node.parent else node
        elif node.tag in _INLINE and whole.tag in ("-text", *_INLINE):
            whole = node
    return whole


def _upwards(node: "LexborNode | None") -> Iterator["LexborNode"]:
    while node is not None and node.tag != "body":
        yield node
        node = node.parent


def _beside(start: "LexborNode", side: str) -> Iterator["LexborNode"]:
    """The largest parts of the body that lie before (`prev`) or after (`next`) a node."""
    for node in _upwards(start):
        while (node := getattr(node, side)) is not None:
            yield node


def _has(node: "LexborNode", selector: str) -> bool:
    return node.is_element_node and node.css_first(selector) is not None


def _remove(nodes: Iterable["LexborNode"]) -> None:
    for node in list(nodes):
        node.decompose(recursive=False)
