"""Where a document goes: its index, its routing and its `_id`."""

import re
from collections.abc import Mapping
from typing import Any

from docweir.clients.opensearch_api import MOST_ID_BYTES
from docweir.core.errors import ConfigError, DocumentError
from docweir.core.values import MISSING, as_text, lookup
from docweir.sinks.remote import shortened

_MOST_NAME_BYTES = 255
_FIELD = re.compile(r"\{([^{}]+)\}")
_NAME = re.compile(r'[^-_+.\\/*?"<>|,#:{}\s\x00-\x1f][^\\/*?"<>|,#:{}\s\x00-\x1f]*')
_RULES = (
    'small letters, no space and none of \\ / * ? " < > | , # : { }, no - _ + or . at the start, '
    "and 255 bytes at most"
)


class IndexName:
    """The option `index`, in which `{field}` stands for a value of the document."""

    def __init__(self, template: str) -> None:
        self._template = template
        self.pattern = _FIELD.sub("*", template)
        self.fields: list[str] = _FIELD.findall(template)
        self.varies = bool(self.fields)
        if not _is_valid(_FIELD.sub("x", template)):
            raise ConfigError(f"an index's name has {_RULES}.", option="index")
        self._shape = re.compile(".+".join(map(re.escape, self.pattern.split("*"))))

    def of(self, fields: Mapping[str, Any]) -> str:
        def value_of(found: re.Match[str]) -> str:
            value = single_value(fields, found[1], "index")
            if not value:
                raise DocumentError(f"it has no '{found[1]}', which names its index.")
            return value.lower()

        return valid_index(_FIELD.sub(value_of, self._template))

    def covers(self, index: str) -> bool:
        """Whether the index of a place is one of these. That of an earlier config may not be."""
        return bool(self._shape.fullmatch(index) and _is_valid(index)) if self.varies else not index


def valid_index(name: str) -> str:
    """For a name that a document has given."""
    if not _is_valid(name):
        raise DocumentError(f"{name[:80]!r} cannot be its index. A name has {_RULES}.")
    return name


def single_value(fields: Mapping[str, Any], name: str, purpose: str) -> str:
    value = lookup(fields, name)
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise DocumentError(f"the field '{name}' chooses the {purpose}, so it needs one value.")
    return "" if value is MISSING or value is None else as_text(value)


def place_of(index: str, routing: str) -> str:
    """`index` is empty where the config names just one, so that a rebuild keeps all places."""
    return f"{index}/{routing}" if routing else index


def index_and_routing(place: str) -> tuple[str, str]:
    index, _, routing = place.partition("/")
    return index, routing


def server_id(doc_id: str) -> str:
    return shortened(doc_id, MOST_ID_BYTES)


def _is_valid(name: str) -> bool:
    fits = len(name.encode(errors="replace")) <= _MOST_NAME_BYTES
    return fits and name == name.lower() and bool(_NAME.fullmatch(name))
