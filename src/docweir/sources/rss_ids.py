"""Ids for the items of a news feed, which outlast an edit where the feed allows it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from docweir.clients.http import bare
from docweir.core.secrets import sounds_secret

_UNIQUE_EVERYWHERE = re.compile(r"https?://|tag:|urn:", re.IGNORECASE)
_ALSO_SECRET = re.compile(r"auth|key|sig|signature", re.IGNORECASE)
_LONGEST_ID_BYTES = 400


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def feed_name(url: str) -> str:
    """Tells feeds apart, shows no secret, and stays when a token is renewed."""
    query = [
        (name, value)
        for name, value in parse_qsl(urlsplit(url).query, keep_blank_values=True)
        if not (sounds_secret(name) or _ALSO_SECRET.fullmatch(name))
    ]
    return f"{bare(url)}?{digest(query)[:8]}" if query else bare(url)


def item_ids(items: Sequence[dict[str, Any]], feed: str, home_page: str | None) -> list[str]:
    """For each item its guid, or else its link, or else a digest: the first that is its own."""
    links: defaultdict[str, set[str | None]] = defaultdict(set)
    for item in items:
        links[item.get("guid", "")].add(item.get("url"))
    choices = [_choices(item, home_page) for item in items]
    owners: defaultdict[str, set[str]] = defaultdict(set)
    for own in choices:
        for choice in own:
            owners[choice].add(own[-1])
    ids = []
    for item, own in zip(items, choices, strict=True):
        name = item.get("guid")
        # One guid with one link is one item, of which a feed may hold several versions.
        if not name or len(links[name]) > 1:
            name = next(choice for choice in own if len(owners[choice]) == 1)
        ids.append(_shortened(name if _UNIQUE_EVERYWHERE.match(name) else f"{feed}#{name}"))
    return ids


def _choices(item: dict[str, Any], home_page: str | None) -> list[str]:
    url, title = item.get("url"), item.get("title")
    described = (url, str(item.get("created")), title)
    names = (
        url if url and url.rstrip("/") != (home_page or "").rstrip("/") else None,
        digest(*described) if title else None,
        digest(*described, item.get("text"), item.get("enclosures")),
    )
    return [name for name in names if name]


def _shortened(name: str) -> str:
    data = name.encode(errors="replace")
    if len(data) <= _LONGEST_ID_BYTES:
        return name
    return f"{data[: _LONGEST_ID_BYTES - 25].decode(errors='ignore')}#{digest(name)}"
