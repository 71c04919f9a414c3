"""What Lucille's indexers make of a document before they send it."""

from datetime import date
from decimal import Decimal
from typing import Any

from docweir.core.document import MATCHING, Document
from docweir.core.errors import ConfigError, DocumentError
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.lucille.values import (
    CHILDREN,
    first_text,
    first_text_or_null,
    has,
    instant_text,
    texts_or_nulls,
)
from docweir.sinks.remote import OWN_FIELDS, ChoosyFields

_AS_THEY_ARE = frozenset({str, int, float, bool, bytes, type(None)})


@LUCILLE.offers("index_as")
class IndexAs(Stage):
    """Give a document its id for the index, and make a delete of one that is marked."""

    id_field: str | None = option(None, "The field whose first text replaces the id.")
    marker_field: str | None = option(None, "The field that marks a delete.")
    marker_value: str | None = option(None, "The first text of that field in a delete.")
    match_name_field: str | None = option(
        None, "In a delete, the field that names a field of the index. All that match then go."
    )
    match_value_field: str | None = option(None, "The field with the value that they match.")

    _is_last = True

    def process(self, doc: Document) -> None:
        own_id = first_text_or_null(doc, self.id_field) if self.id_field else None
        if self.marker_field and texts_or_nulls(doc, self.marker_field)[:1] == [self.marker_value]:
            name, value = self.match_name_field, self.match_value_field
            if name and value and has(doc, name) and has(doc, value):
                doc[MATCHING] = {first_text(doc, name): first_text(doc, value)}
            doc.action = "delete"
        if own_id == "":
            raise DocumentError(f"the field '{self.id_field}' is empty, so it cannot be the id")
        doc.id = own_id or doc.id


class LucilleFields(ChoosyFields):
    """Stands before a native sink among the bases."""

    fields: TextList = option([], "Write only these fields. `id` is one like any other.")
    index_field: str | None = option(
        None, "The field that names a document's index, where that is not the usual one."
    )

    _also_kept: tuple[str, ...] = ()

    def _check_index_field(self) -> None:
        if self.index_field and self.own_fields:
            raise ConfigError("'index_field' needs `own_fields: false`.", option="index_field")

    def _needed(self) -> tuple[str, ...]:
        return OWN_FIELDS if self.own_fields else ()

    def _own_index(self, doc: Document) -> str | None:
        return first_text_or_null(doc, self.index_field) if self.index_field else None

    def _body(self, doc: Document, more: dict[str, Any] | None = None) -> dict[str, Any]:
        """The chosen fields, without the children."""
        body = {"id": doc.id, **doc.fields, **(more or {})}
        body.pop(CHILDREN, None)
        if self.fields or self.exclude_fields:
            body = self._chosen(body)
        return body if _AS_THEY_ARE.issuperset(map(type, body.values())) else as_sent(body)

    def _children(self, doc: Document) -> list[dict[str, Any]]:
        """One level of them."""
        return [] if CHILDREN in self.exclude_fields else list(map(self._body, doc.children))


def as_sent(value: Any) -> Any:
    """With instants and decimals as Lucille has them."""
    if isinstance(value, dict):
        return {name: as_sent(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return value if _AS_THEY_ARE.issuperset(map(type, value)) else list(map(as_sent, value))
    if isinstance(value, date):
        return instant_text(value)
    return float(value) if isinstance(value, Decimal) else value
