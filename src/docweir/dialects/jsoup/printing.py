"""Markup from a tree: HTML indented, and XML as it stands."""

import re

from docweir.dialects.java.strings import trim
from docweir.dialects.jsoup.tree import SPACE, CData, Comment, Element, Page, is_blank, is_text

_Piece = str | tuple[Element, int]
"""Markup, or an element that is yet to be written, with its depth."""

_WIDEST_INDENT = 30
# The layout of an element is judged by so many of its first children.
_SAMPLE = 5

_GAP = re.compile(f"[{SPACE}]+")
_IN_TEXT = re.compile("[&<>\xa0\0-\x08\x0b\x0c\x0e-\x1f]")
_IN_ATTRIBUTE = re.compile(f'"|{_IN_TEXT.pattern}')
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\xa0": "&#xa0;"}
_HTML_ESCAPES = _XML_ESCAPES | {"\xa0": "&nbsp;"} | {chr(n): f"&#x{n:x};" for n in range(32)}
_FLAG_NAMES = """allowfullscreen async autofocus checked compact declare default defer disabled
    formnovalidate hidden inert ismap itemscope multiple muted nohref noresize noshade novalidate
    nowrap open readonly required reversed seamless selected sortable truespeed typemustmatch"""
_FLAGS = frozenset(_FLAG_NAMES.split())


def outer_html(page: Page, element: Element) -> str:
    return inner_html(page, element) if element is page.root else _written(page, [(element, 0)])


def inner_html(page: Page, element: Element) -> str:
    markup = _written(page, _content(page, element, 0, is_outermost=True))
    return markup if page.is_xml else trim(markup)


def _written(page: Page, pieces: list[_Piece]) -> str:
    done, waiting = [], pieces[::-1]
    while waiting:
        if isinstance(piece := waiting.pop(), str):
            done.append(piece)
            continue
        element, depth = piece
        attributes = "".join(_attribute(page, *pair) for pair in element.attributes.items())
        if not element.nodes and element.tag in page.self_closed:
            done.append(f"<{element.tag}{attributes} />")
            continue
        done.append(f"<{element.tag}{attributes}>")
        if not element.traits.is_void:
            waiting += (f"</{element.tag}>", *reversed(_content(page, element, depth + 1)))
    return "".join(done)


def _content(page: Page, parent: Element, depth: int, is_outermost: bool = False) -> list[_Piece]:
    nodes = parent.nodes
    if page.is_xml or parent.below_pre is not None or not nodes:
        return [(node, depth) if isinstance(node, Element) else _leaf(page, node) for node in nodes]
    is_block = _is_block(parent)
    on_new_line = _line_starts(parent, is_block)
    on_new_line[0] &= not is_outermost
    ends_bare = _needless_ends(nodes, on_new_line)
    pieces: list[_Piece] = []
    for index, node in enumerate(nodes):
        if on_new_line[index] and (is_block or not is_text(node)):
            pieces.append(_new_line(depth))
        if isinstance(node, Element):
            pieces.append((node, depth))
            continue
        if type(node) is str:
            node = _GAP.sub(" ", node)
            if is_block and (not index or (on_new_line[index - 1] and _is_apart(nodes[index - 1]))):
                node = node.removeprefix(" ")
            if is_block and ends_bare[index]:
                node = node.removesuffix(" ")
        pieces.append(_leaf(page, node))
    firsts = (starts for node, starts in zip(nodes, on_new_line, strict=True) if not is_blank(node))
    if not is_outermost and next(firsts, False):
        pieces.append(_new_line(depth - 1))
    return pieces


def _line_starts(parent: Element, is_block: bool) -> list[bool]:
    is_spread = is_block and not parent.traits.is_one_line
    is_spread = is_spread and not all(map(is_text, parent.nodes[:_SAMPLE]))
    starts, is_due = [], is_spread
    for node in parent.nodes:
        if is_blank(node):
            starts.append(False)
        elif isinstance(node, Element):
            was_due, is_due = is_due, _is_block(node)
            starts.append(was_due or is_due)
        else:
            starts.append(is_due)
            is_due = is_spread and not is_text(node)
    return starts


def _needless_ends(nodes: list[Element | str], on_new_line: list[bool]) -> list[bool]:
    """For each node, whether what follows it makes a space at its end needless."""
    needless, is_space_next = [True], False
    for index in range(len(nodes) - 1, 0, -1):
        node = nodes[index]
        if not is_blank(node):
            is_space_next = type(node) is str and node[0] in SPACE
        needless.append(is_space_next or (on_new_line[index] and not is_text(node)))
    return needless[::-1]


def _is_apart(node: Element | str) -> bool:
    return _is_block(node) if isinstance(node, Element) else not is_text(node)


def _is_block(element: Element) -> bool:
    if element.traits.is_known:
        return element.traits.is_block or element.name == "br"
    sample = (child.traits for child in element.children[:_SAMPLE])
    return any(traits.is_block or not traits.is_known for traits in sample)


def _new_line(depth: int) -> str:
    return "\n" + " " * min(depth, _WIDEST_INDENT)


def _leaf(page: Page, leaf: str) -> str:
    if isinstance(leaf, Comment):
        return f"<!--{leaf}-->"
    if isinstance(leaf, CData):
        return f"<![CDATA[{leaf}]]>"
    return _escaped(page, _IN_TEXT, leaf) if is_text(leaf) else leaf


def _attribute(page: Page, name: str, value: str | None) -> str:
    is_flag = not page.is_xml and name in _FLAGS
    if value is None or (is_flag and value.lower() in ("", name)):
        return f" {name}"
    return f' {name}="{_escaped(page, _IN_ATTRIBUTE, value)}"'


def _escaped(page: Page, special: re.Pattern[str], text: str) -> str:
    # XML has no way to write a control character.
    escapes = _XML_ESCAPES if page.is_xml else _HTML_ESCAPES
    return special.sub(lambda found: escapes.get(found[0], ""), text)
