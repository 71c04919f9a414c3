"""Attributes, which `abs:` before their name turns into absolute URLs."""

import re

from docweir.dialects.java.strings import trim
from docweir.dialects.jsoup.tree import Element, Page

_CONTROLS = re.compile(r"[\0-\x1f]+")
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
_BASE = re.compile(r"((?:https?|ftp|file):)(//[^/?#]*)?([^?#]*)([^#]*)", re.IGNORECASE)
_PATH_AND_REST = re.compile(r"([^?#]*)(.*)")


def attribute(page: Page, element: Element, name: str) -> str | None:
    """`name` is in lower case. None if it is absent, or cannot be made absolute."""
    value = element.get(name)
    if value is None and name.startswith("abs:") and (link := element.get(name[4:])) is not None:
        return resolved(page.url, link) or None
    return value


def resolved(base: str, link: str) -> str:
    """Empty if it cannot be done. `urljoin` would drop empty steps, queries and fragments."""
    link = trim(_CONTROLS.sub("", link))
    if scheme := _SCHEME.match(link):
        link = scheme[0].lower() + link[scheme.end() :]
    if not (known := _BASE.match(trim(base))):
        return link if scheme else ""
    protocol, host, path, query = known[1].lower(), known[2] or "", known[3], known[4]
    if scheme and (not link.startswith(protocol) or link.startswith("//", scheme.end())):
        return link
    link = link.removeprefix(protocol)
    if link.startswith("//"):
        return protocol + link
    own, rest = _PATH_AND_REST.findall(link)[0]
    if own:
        path = own if own[0] == "/" else _without_dots(f"{path.rpartition('/')[0]}/{own}")
    elif not rest.startswith("?"):
        rest = query + rest
    return f"{protocol}{'' if host == '//' else host}{path}{rest}"


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for step in (steps := path.split("/")):
        if step == "..":
            del kept[max(1, len(kept) - 1) :]
        elif step != ".":
            kept.append(step)
    return "/".join([*kept, ""] if steps[-1] in (".", "..") else kept)
