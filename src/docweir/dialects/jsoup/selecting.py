"""Finding what a parsed selector selects.

Each step works on the set of all its candidates, so the time is linear in the size of the page.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from docweir.dialects.jsoup.tree import Element, Page

Test = Callable[[Page, Element], bool]


@dataclass(frozen=True)
class Step:
    combinator: str
    """How it is reached from the step before: ` `, `>`, `+` or `~`. A first step may have none."""
    tests: list[Test]

    def passed_by(self, page: Page, candidates: Iterable[Element]) -> set[Element]:
        for test in self.tests:
            candidates = [element for element in candidates if test(page, element)]
        return set(candidates)


class Selector:
    def __init__(self, alternatives: list[list[Step]]) -> None:
        self._alternatives = alternatives

    def select(self, page: Page) -> list[Element]:
        """In document order."""
        found = page.derived(self._matching)
        return [element for element in page.elements if element in found]

    def matches(self, page: Page, element: Element) -> bool:
        return element in page.derived(self._matching)

    def matches_from(self, page: Page, element: Element) -> bool:
        """As `:has`: whether it finds something if it starts at this element."""
        return element in page.derived(self._origins)

    def _matching(self, page: Page) -> set[Element]:
        found: set[Element] = set()
        for steps in self._alternatives:
            reached = {page.root}
            for step in steps:
                near = _after(page, reached, step.combinator) if step.combinator else page.elements
                reached = step.passed_by(page, near)
            found |= reached
        return found

    def _origins(self, page: Page) -> set[Element]:
        found: set[Element] = set()
        for steps in self._alternatives:
            near: Iterable[Element] = page.elements
            for step in reversed(steps):
                reached = step.passed_by(page, near)
                near = _before(page, reached, step.combinator or " ")
            found.update(near)
            # Unlike in CSS, the `a` of `:has(a b)` may be the element itself.
            if not steps[0].combinator and steps[1:] and steps[1].combinator in " >":
                found |= reached
        return found


def _after(page: Page, known: set[Element], combinator: str) -> Iterable[Element]:
    if combinator == ">":
        return [child for element in known for child in element.children]
    if combinator == " ":
        return _spread(known, lambda element: element.children)
    return _siblings(page, known, 1, is_adjacent=combinator == "+")


def _before(page: Page, known: set[Element], combinator: str) -> Iterable[Element]:
    if combinator == ">":
        return {element.parent for element in known if element.parent}
    if combinator == " ":
        return _spread(known, lambda element: [element.parent] if element.parent else [])
    return _siblings(page, known, -1, is_adjacent=combinator == "+")


def _siblings(page: Page, known: set[Element], way: int, is_adjacent: bool) -> Iterable[Element]:
    def neighbour(element: Element) -> list[Element]:
        index = page.position(element) + way
        return element.parent.children[index : index + 1] if element.parent and index >= 0 else []

    if is_adjacent:
        return [one for element in known for one in neighbour(element)]
    return _spread(known, neighbour)


def _spread(known: set[Element], near: Callable[[Element], list[Element]]) -> set[Element]:
    """All that one move or more lead to."""
    reached: set[Element] = set()
    waiting = [one for element in known for one in near(element)]
    while waiting:
        if (element := waiting.pop()) not in reached:
            reached.add(element)
            if element not in known:
                waiting += near(element)
    return reached
