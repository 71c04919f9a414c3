"""A file's text, laid out as Tika lays it out."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from docweir.core.charset import decode
from docweir.core.document import Document
from docweir.formats.html import decode_page, load_page
from docweir.formats.xml_tree import load_tree

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_ENDING_A_LINE = """p h1 h2 h3 h4 h5 h6 div ul ol menu dl pre hr blockquote address fieldset table
    form noscript li dt dd noframes br tr select option"""
_AFTER = dict.fromkeys(_ENDING_A_LINE.split(), "\n")
_BEFORE = dict.fromkeys(("li", "dd", "dt", "td", "th", "frame"), "\t")
_UNREAD = ("script", "style", "title")


def laid_out(parsed: Document, parser: str | None) -> str:
    """`parsed` has been through `parse`, whose built-in parser of that name has read it."""
    assert parsed.blob is not None
    text: str = parsed["text"]
    if parser in ("text", "markdown"):
        return f"{decode(parsed.blob.read())}\n"
    if parser == "html":
        return "".join(_of_page(load_page(decode_page(parsed, parsed.blob.read())).body))
    if parser == "xml":
        return f"{_of_xml(parsed)}\n"
    if not text or parser == "pdf":
        return text and f"\n{text}\n\n\n"
    if parser in ("xlsx", "xls", "xlsb"):
        return "".join(_of_sheets(parsed))
    if parser in ("eml", "msg") and (subject := parsed.get("subject")):
        return f"{text.removeprefix(subject).lstrip()}\n"
    return text.replace("\n\n", "\n") + "\n"


def _of_page(body: "LexborNode | None") -> Iterator[str]:
    node = body.first_child if body else None
    above: list[LexborNode] = []
    while node is not None or above:
        if node is None:
            node = above.pop()
            yield _AFTER.get(node.tag or "", "")
        elif node.tag == "-text":
            yield node.text_content or ""
        elif node.tag not in _UNREAD:
            yield _BEFORE.get(node.tag or "", "")
            above.append(node)
            node = node.first_child
            continue
        node = node.next


def _of_xml(parsed: Document) -> str:
    """A space stands for each opening tag."""
    from lxml import etree

    if (root := load_tree(parsed)) is None:
        return ""
    for element in root.iter(etree.Element):
        element.text = f" {element.text or ''}"
    etree.strip_elements(root, etree.Comment, etree.ProcessingInstruction, with_tail=False)
    return "".join(root.itertext())


def _of_sheets(parsed: Document) -> Iterator[str]:
    sections = parsed._outline.sections if parsed._outline else ()
    names, at = {section.start for section in sections if section.kind == "sheet"}, 0
    for line in parsed["text"].split("\n\n"):
        yield f"\t{line}\n" if at not in names else f"\n\n{line}\n" if at else f"{line}\n"
        at += len(line) + 2
    yield "\n\n"
