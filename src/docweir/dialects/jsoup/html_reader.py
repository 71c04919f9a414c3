"""HTML as a page."""

import re
from typing import TYPE_CHECKING

from docweir.dialects.jsoup.links import resolved
from docweir.dialects.jsoup.tags import TRAITS, UNKNOWN
from docweir.dialects.jsoup.tree import Comment, Data, Declaration, Element, Page
from docweir.formats.html import load_page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_BACK_TO_HTML = {
    "svg": ("desc", "foreignobject", "title"),
    "math": ("mi", "mn", "mo", "ms", "mtext"),
}
_SELF_CLOSED = re.compile(r"<([a-zA-Z][^\s<>/]*+)[^<>]*+(?<=/)>")
_DOCTYPE = re.compile(r"""<!doctype\s*+([^\s>]*+)([^>]*+)>""", re.IGNORECASE)


def read_html(markup: str, url: str = "") -> Page:
    page = Page(url, is_xml=False)
    markup = markup.removeprefix("\ufeff")
    html = load_page(markup).root
    node = html.parent.first_child if html and html.parent else None
    stack: list[tuple[LexborNode, Element, str]] = []
    vocabulary, foreign = "html", set()
    while node is not None or stack:
        if node is None:
            node, element, vocabulary = stack.pop()
            page.close(element)
        elif node.is_text_node:
            text = node.text_content or ""
            page.add(Data(text) if stack and stack[-1][1].traits.holds_data else text)
        elif node.is_element_node:
            tag = node.tag or ""
            name = tag.lower()
            own = name if vocabulary == "html" and name in _BACK_TO_HTML else vocabulary
            element = page.open(tag, node.attributes, TRAITS[own].get(name, UNKNOWN))
            stack.append((node, element, vocabulary))
            if own != "html":
                foreign.add(tag)
            vocabulary = "html" if name in _BACK_TO_HTML.get(own, ()) else own
            fragments = node.template_fragments() if name == "template" else None
            node = (fragments[0] if fragments else node).first_child
            continue
        else:
            page.add(_other(node, markup))
        node = node.next
    if foreign:
        closed = {name.lower() for name in _SELF_CLOSED.findall(markup)}
        page.self_closed = {tag for tag in foreign if tag.lower() in closed}
    bases = (one.get("href") for one in page.elements if one.name == "base")
    page.url = next(filter(None, (resolved(url, href) for href in bases if href)), url)
    return page


def _other(node: "LexborNode", markup: str) -> str:
    written = node.html or ""
    if written.startswith("<!--"):
        return Comment(written[4:-3])
    if written.startswith("<?"):
        return Comment(written[1:-1])
    # The parser does not give a doctype's identifiers back.
    found = _DOCTYPE.search(markup)
    name, rest = (found[1].lower(), " ".join(found[2].split())) if found else ("", "")
    return Declaration(f"<!DOCTYPE {name} {rest}>" if rest else f"<!doctype {name}>")
