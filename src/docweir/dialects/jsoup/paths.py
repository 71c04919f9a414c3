"""The selector that finds one element and no other."""

import re
from collections import Counter, defaultdict

from docweir.dialects.jsoup.tree import SPACE, Element, Page

_CLASS = re.compile(f"[^{SPACE}]+")
_NEEDS_ESCAPE = re.compile(r"((?:^|(?<=^-))[0-9]|[\x01-\x1f\x7f])|^-\Z|[^\w\x80-\U0010ffff-]")


def class_names(element: Element) -> list[str]:
    return _CLASS.findall(element.get("class") or "")


def css_path(page: Page, element: Element) -> str:
    ids, known = page.derived(_id_counts), page.derived(_known_steps)
    steps = []
    while parent := element.parent:
        if (own_id := element.get("id")) and ids[own_id] == 1:
            steps.append(f"#{_escaped(own_id)}")
            break
        if element not in known:
            known.update(_steps_below(parent))
        steps.append(known[element])
        element = parent
    return " > ".join(reversed(steps))


def _steps_below(parent: Element) -> dict[Element, str]:
    """A step has a position only if it would fit a sibling too."""
    marks = {
        child: frozenset([child.name, *(f".{name.lower()}" for name in class_names(child))])
        for child in parent.children
    }
    bearers = defaultdict(list)
    for own in marks.values():
        for mark in own:
            bearers[mark].append(own)
    steps = {}
    for number, (child, own) in enumerate(marks.items(), 1):
        classes = map(_escaped, dict.fromkeys(class_names(child)))
        step = ".".join([_escaped(child.tag).replace("\\:", "|"), *classes])
        rivals = min((bearers[mark] for mark in own), key=len)
        is_shared = parent.parent and any(own <= other for other in rivals if other is not own)
        steps[child] = f"{step}:nth-child({number})" if is_shared else step
    return steps


def _id_counts(page: Page) -> Counter[str | None]:
    return Counter(element.get("id") for element in page.elements)


def _known_steps(page: Page) -> dict[Element, str]:
    return {}


def _escaped(name: str) -> str:
    """As a CSS identifier."""
    return _NEEDS_ESCAPE.sub(
        lambda found: f"\\{ord(found[1]):x} " if found[1] else f"\\{found[0]}", name
    )
