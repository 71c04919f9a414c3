"""The texts of an element.

Those that take in descendants are cut from the text of the whole page, which is made once.
"""

import re
from collections.abc import Callable

from docweir.dialects.java.strings import trim
from docweir.dialects.jsoup.tree import SPACE, CData, Comment, Data, Element, Page, is_text

_GAP = re.compile(f"[{SPACE}\xa0]+")
_INVISIBLE = re.compile("[\u200b\xad]")
# So far below a `pre` does text keep its whitespace.
_PRE_REACH = 5


class _Run:
    """A page's text of one kind. `piece` gives what a step of the walk adds to the last piece."""

    def __init__(self, page: Page, piece: Callable[[Page, Element, int, str], str]) -> None:
        self._starts: dict[Element, int] = {}
        self._ends: dict[Element, int] = {}
        pieces, size = [""], 0
        for element, index in page.walk():
            if not index:
                self._starts[element] = size
            if index == len(element.nodes):
                self._ends[element] = size
            elif added := piece(page, element, index, pieces[-1]):
                pieces.append(added)
                size += len(added)
        self._text = "".join(pieces)

    def of(self, element: Element) -> str:
        return self._text[self._starts[element] : self._ends[element]]


def text(page: Page, element: Element) -> str:
    """With whitespace collapsed, and a space between blocks."""
    return trim(page.derived(_shown).of(element))


def whole_text(page: Page, element: Element) -> str:
    """As it is written, with a line end for `br`."""
    return page.derived(_whole).of(element)


def data(page: Page, element: Element) -> str:
    """The scripts, style sheets, comments and CDATA in it."""
    return page.derived(_data).of(element)


def has_text(page: Page, element: Element) -> bool:
    return bool(whole_text(page, element).strip(SPACE))


def own_text(page: Page, element: Element) -> str:
    pieces = [""]
    for node in element.nodes:
        if isinstance(node, Element):
            added = " " if node.name == "br" and not pieces[-1].endswith(" ") else ""
        else:
            added = _normal(node, element, pieces[-1])
        if added:
            pieces.append(added)
    return trim("".join(pieces))


def whole_own_text(page: Page, element: Element) -> str:
    return "".join(map(_as_written, element.nodes))


def collapsed(written: str) -> str:
    return _GAP.sub(" ", _INVISIBLE.sub("", written))


def _normal(leaf: str, parent: Element, before: str) -> str:
    if not is_text(leaf):
        return ""
    if type(leaf) is CData or (parent.below_pre is not None and parent.below_pre <= _PRE_REACH):
        return leaf
    return collapsed(leaf).removeprefix(" " if before.endswith(" ") else "")


def _shown_piece(page: Page, parent: Element, index: int, before: str) -> str:
    node, previous = parent.nodes[index], parent.nodes[index - 1] if index else None
    is_apart = isinstance(previous, Element) and _ends_a_word(previous)
    if isinstance(node, Element):
        is_apart = is_apart or node.traits.is_block or node.name == "br"
        is_apart = is_apart or (node.traits.parts_words and has_text(page, node))
        return " " if is_apart and not before.endswith(" ") else ""
    if is_apart and is_text(node) and not before.endswith(" "):
        return " " + _normal(node, parent, " ")
    return _normal(node, parent, before)


def _ends_a_word(element: Element) -> bool:
    traits = element.traits
    return traits.is_block or traits.parts_words or any(c.traits.is_block for c in element.children)


def _as_written(node: Element | str) -> str:
    if isinstance(node, Element):
        return "\n" if node.name == "br" else ""
    return node if is_text(node) else ""


def _as_data(node: Element | str) -> str:
    return node if isinstance(node, Data | Comment | CData) else ""


def _shown(page: Page) -> _Run:
    return _Run(page, _shown_piece)


def _whole(page: Page) -> _Run:
    return _Run(page, lambda _, parent, index, __: _as_written(parent.nodes[index]))


def _data(page: Page) -> _Run:
    return _Run(page, lambda _, parent, index, __: _as_data(parent.nodes[index]))
