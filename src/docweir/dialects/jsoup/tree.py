"""The tree of a page. A plain `str` in it is text."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from docweir.dialects.jsoup.tags import UNKNOWN, Traits

_Value = TypeVar("_Value")

SPACE = " \t\n\f\r"
# An element's text and markup repeat those of its descendants, so depth multiplies the cost.
MAX_DEPTH = 512


class CData(str):
    """Text that keeps its whitespace."""


class Data(str):
    """The content of a script or a style sheet."""


class Comment(str):
    pass


class Declaration(str):
    """A doctype or a processing instruction, with its brackets."""


def is_text(node: object) -> bool:
    return type(node) is str or type(node) is CData


def is_blank(node: object) -> bool:
    """Whether it is a text of whitespace only."""
    return isinstance(node, str) and is_text(node) and not node.strip(SPACE)


class Element:
    __slots__ = ("attributes", "below_pre", "children", "name", "nodes", "parent", "tag", "traits")

    def __init__(
        self,
        tag: str,
        attributes: dict[str, str | None],
        traits: Traits = UNKNOWN,
        parent: "Element | None" = None,
    ) -> None:
        self.tag, self.name = tag, tag.lower()
        self.attributes, self.traits, self.parent = attributes, traits, parent
        self.nodes: list[Element | str] = []
        self.children: list[Element] = []
        above = parent.below_pre if parent else None
        self.below_pre: int | None = (
            0 if traits.keeps_space else None if above is None else above + 1
        )
        """The steps up to the nearest element that keeps whitespace."""

    def get(self, name: str) -> str | None:
        """An attribute by its name in lower case, however the page spells it."""
        for key, value in self.attributes.items():
            if key == name or key.lower() == name:
                return value or ""
        return None


class Page:
    def __init__(self, url: str, *, is_xml: bool) -> None:
        self.root = Element("#root", {}, Traits(is_known=True, is_block=True))
        self.url, self.is_xml = url, is_xml
        self.self_closed: set[str] = set()
        """The tags that are written as `<a />` where they are empty."""
        self._derived: dict[Any, Any] = {}
        self._open = [self.root]

    def open(
        self, tag: str, attributes: dict[str, str | None], traits: Traits = UNKNOWN
    ) -> Element:
        """Start an element. One that would lie too deep ends its parent, and follows it."""
        del self._open[MAX_DEPTH:]
        parent = self._open[-1]
        element = Element(tag, attributes, traits, parent)
        parent.nodes.append(element)
        parent.children.append(element)
        self._open.append(element)
        return element

    def add(self, leaf: str) -> None:
        self._open[-1].nodes.append(leaf)

    def close(self, element: Element) -> None:
        if self._open[-1] is element:
            self._open.pop()

    def derived(self, work_out: Callable[["Page"], _Value]) -> _Value:
        """The function's result, which is kept until the tree changes."""
        if work_out not in self._derived:
            self._derived[work_out] = work_out(self)
        return self._derived[work_out]  # type: ignore[no-any-return]

    @property
    def elements(self) -> list[Element]:
        """In document order, the root first."""
        return self.derived(_elements)

    def position(self, element: Element) -> int:
        """Among the sibling elements, from 0."""
        return self.derived(_positions).get(element, 0)

    def remove(self, elements: Iterable[Element]) -> None:
        gone = set(elements)
        for parent in {element.parent for element in gone}:
            if parent:
                parent.nodes = [node for node in parent.nodes if node not in gone]
                parent.children = [child for child in parent.children if child not in gone]
        if gone:
            self._derived.clear()

    def walk(self) -> Iterator[tuple[Element, int]]:
        """Each element with the index of each of its nodes, and lastly with their number. The
        steps within a child come after the step that names it."""
        stack = [(self.root, 0)]
        while stack:
            yield (step := stack.pop())
            element, index = step
            if index < len(element.nodes):
                stack.append((element, index + 1))
                if isinstance(node := element.nodes[index], Element):
                    stack.append((node, 0))


def _elements(page: Page) -> list[Element]:
    found, stack = [], [page.root]
    while stack:
        found.append(element := stack.pop())
        stack += reversed(element.children)
    return found


def _positions(page: Page) -> dict[Element, int]:
    return {child: n for parent in page.elements for n, child in enumerate(parent.children)}
