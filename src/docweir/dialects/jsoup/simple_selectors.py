"""What the simple selectors ask of an element. A wrong one raises ValueError."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable

from docweir.core.errors import unknown
from docweir.dialects.java import patterns
from docweir.dialects.jsoup import text
from docweir.dialects.jsoup.links import attribute
from docweir.dialects.jsoup.paths import class_names
from docweir.dialects.jsoup.selecting import Test
from docweir.dialects.jsoup.tree import Comment, Declaration, Element, Page, is_blank

_COMPARISON = re.compile(r"(.*?)([!^$*~]?=)(.*)", re.DOTALL)
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
_COMPARE: dict[str, Callable[[str, str], bool]] = {
    "=": operator.eq,
    "^=": str.startswith,
    "$=": str.endswith,
    "*=": operator.contains,
}
_FORMULA = re.compile(r"(?:([+-]?)([0-9]*)n(?=[+-]|\Z))?([+-]?[0-9]+)?")
_TEXTS = {
    "": text.text,
    "Own": text.own_text,
    "WholeText": text.whole_text,
    "WholeOwnText": text.whole_own_text,
}
_CONTAINS = {f"contains{kind}": read for kind, read in (_TEXTS | {"Data": text.data}).items()}
_MATCHES = {f"matches{kind}": read for kind, read in _TEXTS.items()}
_INDEXES = {"eq": operator.eq, "lt": operator.lt, "gt": operator.gt}
_NTH = ("nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type")
_ENDS = [f"{end}-{kind}" for end in ("first", "last", "only") for kind in ("child", "of-type")]
_WITH_ARGUMENT = (*_CONTAINS, *_MATCHES, *_INDEXES, *_NTH, "has", "is", "not")
_BARE = (*_ENDS, "empty", "root")


def by_tag(written: str) -> Test:
    name = written.lower().replace("|", ":")
    if name in ("*", "*:*"):
        return lambda page, element: True
    if name.startswith("*:"):
        return lambda _, element: f":{element.name}".endswith(name[1:])
    if name.endswith(":*"):
        return lambda _, element: element.name.startswith(name[:-1])
    return lambda _, element: element.name == name


def by_id(name: str) -> Test:
    return lambda _, element: element.get("id") == name


def by_class(name: str) -> Test:
    wanted = name.lower()
    return lambda _, element: wanted in map(str.lower, class_names(element))


def by_attribute(written: str) -> Test:
    """What stands between the brackets. Only a regular expression heeds case."""
    parts = _COMPARISON.fullmatch(written)
    name, sign, value = parts.groups() if parts else (written, "", "")
    if not (name := name.strip().lower()):
        raise ValueError(f"[{written}] names no attribute")
    if not sign and (name == "*" or name.startswith("^")):
        return lambda _, element: any(k.lower().startswith(name[1:]) for k in element.attributes)
    if sign == "~=":
        pattern = patterns.compiled(value)
        return _with_value(name, lambda found: bool(pattern.search(found)))
    quoted = _QUOTED.fullmatch(value := value.strip().lower())
    wanted = quoted[2] if quoted else value
    if sign == "!=":
        return lambda page, element: (attribute(page, element, name) or "").lower() != wanted
    return _with_value(name, lambda found: not sign or _COMPARE[sign](found.lower(), wanted))


def _with_value(name: str, fits: Callable[[str], bool]) -> Test:
    return lambda page, one: (found := attribute(page, one, name)) is not None and fits(found)


def by_pseudo_class(name: str, argument: str | None) -> Test:
    """All but those whose argument is a selector."""
    if name not in (*_WITH_ARGUMENT, *_BARE):
        raise ValueError(unknown("pseudo-class", name, (*_WITH_ARGUMENT, *_BARE)))
    if name in _BARE:
        if argument is not None:
            raise ValueError(f":{name} takes no argument")
        return _bare(name)
    if not argument:
        raise ValueError(f":{name} needs an argument in parentheses")
    if name in _CONTAINS:
        return _containing(name, re.sub(r"\\(.)", r"\1", argument, flags=re.DOTALL))
    if name in _MATCHES:
        pattern, read = patterns.compiled(argument), _MATCHES[name]
        return lambda page, element: bool(pattern.search(read(page, element)))
    if name in _NTH:
        return _nth(name, argument)
    if not re.fullmatch(r"\s*[0-9]+\s*", argument):
        raise ValueError(f":{name} takes a position from 0")
    index, compare = int(argument), _INDEXES[name]
    return lambda page, one: compare(page.position(one), index) and bool(one.parent or name == "eq")


def _containing(name: str, written: str) -> Test:
    read = _CONTAINS[name]
    if "Whole" in name:
        return lambda page, element: written in read(page, element)
    wanted = (written if name == "containsData" else text.collapsed(written)).lower()
    return lambda page, element: wanted in read(page, element).lower()


def _bare(name: str) -> Test:
    if name == "root":
        return lambda page, element: page.root.children[:1] == [element]
    if name == "empty":
        return lambda _, element: all(
            is_blank(node) or isinstance(node, Comment | Declaration) for node in element.nodes
        )
    end, _, kind = name.partition("-")
    first, last = _nth(f"nth-{kind}", "1"), _nth(f"nth-last-{kind}", "1")
    if end == "only":
        return lambda page, element: first(page, element) and last(page, element)
    return first if end == "first" else last


def _nth(name: str, argument: str) -> Test:
    written = "".join(argument.lower().split())
    formula = _FORMULA.fullmatch({"odd": "2n+1", "even": "2n"}.get(written, written))
    if not formula or not written:
        raise ValueError(f":{name} takes a formula such as 3, odd or 2n+1")
    stride = 0 if formula[2] is None else int(formula[1] + (formula[2] or "1"))
    offset, is_from_end, is_by_type = int(formula[3] or 0), "last" in name, "type" in name

    def test(page: Page, element: Element) -> bool:
        if element.parent in (None, page.root):
            return False
        assert element.parent is not None
        if is_by_type:
            index, count = page.derived(_places_by_type)[element]
        else:
            index, count = page.position(element), len(element.parent.children)
        beyond = (count - index if is_from_end else index + 1) - offset
        return beyond * stride >= 0 and not beyond % stride if stride else not beyond

    return test


def _places_by_type(page: Page) -> dict[Element, tuple[int, int]]:
    groups = defaultdict(list)
    for element in page.elements:
        groups[element.parent, element.name].append(element)
    return {one: (n, len(group)) for group in groups.values() for n, one in enumerate(group)}
