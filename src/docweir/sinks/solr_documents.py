"""Documents as Solr takes them: flat fields, dates in UTC, and ids that it can index."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

from docweir.clients.solr_api import ORIGINALS
from docweir.core.document import claim_name
from docweir.core.errors import DocumentError
from docweir.sinks.remote import shortened

_LONGEST_TERM = 32_000  # Lucene's limit is 32,766 bytes
_PLAIN = frozenset({str, float, bool})
_COMMANDS = frozenset(
    {"_version_", "_root_", "_route_", "_nest_path_", "_nest_parent_", "_childDocuments_"}
)
"""Solr would act on such a field instead of storing it."""


def solr_id(doc_id: str, *, shard_keys: bool) -> str:
    if not shard_keys and "!" in doc_id:
        digest = hashlib.sha256(doc_id.encode(errors="replace")).hexdigest()[:16]
        doc_id = f"{doc_id.replace('!', '_')}~{digest}"
    return _term(doc_id)


def with_solr_ids(fields: dict[str, Any], *, shard_keys: bool) -> dict[str, Any]:
    for name in ("id", "record_id", "parent_id"):
        given = fields.get(name)
        if isinstance(given, str) and (mapped := solr_id(given, shard_keys=shard_keys)) != given:
            fields[name] = mapped
            if name in ORIGINALS:
                fields[ORIGINALS[name]] = given
    return fields


def _term(text: str) -> str:
    return text if len(text) * 4 <= _LONGEST_TERM else shortened(text, _LONGEST_TERM)


def solr_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Solr reads a map as an atomic update or a child, so `a: {b: 1}` becomes `a.b: 1`."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if name in _COMMANDS:
            name = f"source{name.rstrip('_')}"
        if type(value) in _PLAIN and name not in flat:
            flat[name] = value
        else:
            _add(flat, name, value)
    return flat


def _add(flat: dict[str, Any], name: str, value: Any) -> None:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        for key, inner in value.items():
            _add(flat, f"{name}.{key}", inner)
    elif isinstance(value, list | tuple | set | frozenset):
        if value and name not in flat and _PLAIN.issuperset(map(type, value)):
            flat[name] = list(value)
        else:
            for inner in value:
                _add(flat, name, inner)
    elif value is None:
        return
    elif name not in flat:
        flat[name] = _scalar(name, value)
    elif isinstance(flat[name], list):
        flat[name].append(_scalar(name, value))
    else:
        flat[name] = [flat[name], _scalar(name, value)]


def _scalar(name: str, value: Any) -> Any:
    if isinstance(value, date):
        return solr_date(name, value)
    # Solr would cut such a number down to 64 bits.
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
        return str(value)
    return value


def solr_date(name: str, value: date) -> str:
    """A time without a zone is taken as UTC, and a day as its midnight in UTC."""
    if not isinstance(value, datetime):
        return f"{value.isoformat()}T00:00:00Z"
    try:
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    except OverflowError:
        raise DocumentError(f"field '{name}': {value} is out of range in UTC") from None
    return f"{moment.isoformat(timespec='milliseconds' if moment.microsecond else 'seconds')}Z"


def for_schema(doc: dict[str, Any], unique_key: str) -> dict[str, Any]:
    """The document and its children with `id` under the schema's own name for it."""
    if unique_key != "id":
        claim_name(doc, unique_key, doc.pop("id"))
        for child in children_of(doc):
            for_schema(child, unique_key)
    return doc


def children_of(doc: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A field of the user's own may bear that name too, but it never holds maps."""
    found = doc.get("children")
    return [one for one in (found if isinstance(found, list) else [found]) if isinstance(one, dict)]
