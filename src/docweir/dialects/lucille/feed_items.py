"""The items of an RSS or Atom feed with Lucille's fields, whose texts stay as they are written."""

import re
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.dialects.lucille.values import instant_text
from docweir.formats.xml_tree import load_tree

_OF_OTHERS = {
    "{http://purl.org/rss/1.0/modules/content/}encoded": "content",
    "{http://purl.org/dc/elements/1.1/}creator": "author",
    "{http://purl.org/dc/elements/1.1/}date": "updated",
}
_TEXTS = {"summary": "description", "id": "guid"} | {
    name: name for name in ("comments", "content", "description", "guid", "title")
}


def feed_items(data: bytes) -> list[dict[str, Any]]:
    root = load_tree(Document("feed", blob=data))
    if root is None or _local(root) not in ("rss", "feed", "RDF"):
        raise DocumentError("not an RSS or Atom feed")
    return [_fields(item) for item in root.iter("{*}item", "{*}entry")]


def _local(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _fields(item: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    dates: dict[str, str] = {}
    namespace = item.tag.removesuffix(_local(item))
    for element in item.iterchildren("{*}*"):
        is_own = element.tag == namespace + _local(element)
        name = _local(element) if is_own else _OF_OTHERS.get(element.tag)
        text = "".join(element.itertext()).strip()
        if name in _TEXTS and text:
            fields[_TEXTS[name]] = text
            if name == "guid" and element.get("isPermaLink") is not None:
                fields["isPermaLink"] = element.get("isPermaLink").lower() == "true"
        elif name == "author" and text:
            fields.setdefault("author", (element.findtext("{*}name") or text).strip())
        elif name == "category" and (term := text or element.get("term")):
            fields.setdefault("categories", []).append(term)
        elif name == "enclosure" or (name == "link" and element.get("rel") == "enclosure"):
            fields.setdefault("enclosures", []).append(_enclosure(element))
        elif name == "link" and element.get("rel") in (None, "alternate"):
            if link := text or element.get("href"):
                fields["link"] = link
        elif name in ("pubDate", "published", "updated"):
            dates[name] = text
    if moment := _instant(dates.get("pubDate") or dates.get("published") or dates.get("updated")):
        fields["pubDate"] = moment
    return fields


def _enclosure(element: Any) -> dict[str, Any]:
    found = {"type": element.get("type"), "url": element.get("url") or element.get("href")}
    length = element.get("length", "").strip()
    return found | {"length": int(length)} if re.fullmatch("[0-9]{1,18}", length) else found


def _instant(text: str | None) -> str | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if text else ():
        with suppress(ValueError, OverflowError):
            return instant_text(parse(text or ""))
    return None
