"""XML as a page. Nothing in it is an error, and no entity is defined or loaded."""

import html
import re
from collections import Counter

from docweir.core.errors import DocumentError
from docweir.dialects.jsoup.tree import CData, Comment, Declaration, Element, Page
from docweir.formats.html import MAX_TAGS

# Whatever is left open runs to the end, so that no part of the text is searched twice.
_MARKUP = re.compile(
    r"""<(?:(?P<slash>/?)(?P<tag>[^\W\d][^\s/>]*+)
            (?P<attributes>(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+)(?P<end>>?)
        |!--(?P<comment>.*?)(?:-->|\Z)
        |!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)
        |\?.*?(?:\?>|\Z)
        |![a-zA-Z](?:[^>\[]++|\[.*?(?:\](?=\s*+>)|\Z))*+>?
        |[!/](?P<bogus>[^>]*+)>?)""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|(\S*+)))?""")
_REFERENCE = re.compile(r"&(?:#[0-9]{1,10}+|#[xX][0-9a-fA-F]{1,8}+|[a-zA-Z][a-zA-Z0-9]*+);?")


def read_xml(markup: str, url: str = "") -> Page:
    if markup.count("<") > MAX_TAGS:
        raise DocumentError(f"too large: the XML has more than {MAX_TAGS:,} tags")
    page, done = Page(url, is_xml=True), int(markup.startswith("\ufeff"))
    stack: list[Element] = []
    open_tags: Counter[str] = Counter()
    for found in _MARKUP.finditer(markup):
        if found.start() > done:
            page.add(_text(markup[done : found.start()]))
        done, tag = found.end(), found["tag"]
        if tag is None:
            page.add(_other(found))
        elif found["slash"]:
            while open_tags[tag]:
                page.close(element := stack.pop())
                open_tags[element.tag] -= 1
                if element.tag == tag:
                    break
        elif found["end"]:
            written = found["attributes"]
            element = page.open(tag, _attributes(written.removesuffix("/")))
            if written.endswith("/"):
                page.self_closed.add(tag)
                page.close(element)
            else:
                stack.append(element)
                open_tags[tag] += 1
    if done < len(markup):
        page.add(_text(markup[done:]))
    return page


def _other(found: re.Match[str]) -> str:
    if found["cdata"] is not None:
        return CData(found["cdata"])
    comment = found["comment"] if found["bogus"] is None else found["bogus"]
    return Declaration(found[0]) if comment is None else Comment(comment)


def _attributes(written: str) -> dict[str, str | None]:
    attributes: dict[str, str | None] = {}
    for name, *values in _ATTRIBUTE.findall(written):
        attributes.setdefault(name, _REFERENCE.sub(_in_attribute, "".join(values)))
    return attributes


def _text(written: str) -> str:
    return _REFERENCE.sub(lambda found: html.unescape(found[0]), written)


def _in_attribute(found: re.Match[str]) -> str:
    """`?a=1&copy=2` and `&notes` stay as they are."""
    written, decoded = found[0], html.unescape(found[0])
    goes_on = written[-1] != ";" and found.string.startswith(("=", "-", "_"), found.end())
    is_partial = decoded[1:2].isascii() and decoded[1:2].isalnum() and written != "&fjlig;"
    return written if written[1] != "#" and (goes_on or is_partial) else decoded
