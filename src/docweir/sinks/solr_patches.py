"""Atomic updates that change only what they are meant to."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from docweir.clients.solr_api import Api
from docweir.core.errors import DocumentError
from docweir.sinks.solr_documents import children_of, solr_date, solr_fields
from docweir.sinks.solr_schema import Schema, guessed_name

_MUST_EXIST = 1


def current_documents(api: Api, schema: Schema, ids: list[str]) -> dict[str, dict[str, Any]]:
    """By id, committed or not."""
    answer = api.query("get", id=ids, fl="*,[child limit=1]" if schema.nests else "*")
    docs = answer["response"]["docs"] if "response" in answer else filter(None, [answer["doc"]])
    return {str(doc[schema.unique_key]): doc for doc in docs}


def atomic_update(
    schema: Schema, current: dict[str, Any] | None, fields: Mapping[str, Any]
) -> dict[str, Any] | None:
    """None if there is nothing to change: without an operation Solr would replace the document."""
    key = schema.unique_key
    if current is None or current.get("_root_", current[key]) != current[key]:
        raise DocumentError("Solr has no document of this id to update")
    if children_of(current):
        raise DocumentError("a document with nested children can only be written whole")
    if compound := next(filter(schema.has_derived_fields, current), None):
        raise DocumentError(f"an update could spoil the fields derived from '{compound}'")
    changes = {name: value for name, value in fields.items() if name not in ("id", key)}
    values = {name: _typed(schema, name, value) for name, value in solr_fields(changes).items()}
    spellings = {spelling for name in changes for spelling in (name, guessed_name(name))}
    parts = tuple(f"{name}." for name in spellings)
    # Removing a field that a schemaless config has never seen would add it to the schema.
    old = {name for name in spellings if name in current or schema.field(name)}
    old |= {name for name in current if name.startswith(parts)}
    gone = old - {*values, *map(guessed_name, values)} - {"_version_", "_root_", "_nest_path_"}
    operations = {name: {"set": value} for name, value in (dict.fromkeys(gone) | values).items()}
    return {key: current[key], "_version_": _MUST_EXIST, **operations} if operations else None


def _typed(schema: Schema, name: str, value: Any) -> Any:
    """In a patch a date has become text, in any zone."""
    if isinstance(value, list):
        return [_typed(schema, name, one) for one in value]
    if isinstance(value, str) and schema.is_date(name):
        with suppress(ValueError):
            return solr_date(name, datetime.fromisoformat(value))
    return value
