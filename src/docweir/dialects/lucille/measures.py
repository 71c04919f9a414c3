"""Lucille's stages that write a count, a size, a bucket or the time."""

from datetime import UTC, datetime

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.core.values import as_list
from docweir.dialects.java.strings import hash_code
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.field_options import name_map
from docweir.dialects.lucille.values import (
    first_bytes,
    first_text_or_null,
    has,
    instant_text,
    put,
    value_of,
)
from docweir.dialects.translation import Entry, entry


@LUCILLE.offers("count_values")
class LucilleCountValues(Stage):
    """Write how many values a field has."""

    fields: dict[str, str] = option(..., "Each field, with the one for its count.")

    def process(self, doc: Document) -> None:
        for name, into in self.fields.items():
            put(doc, into, len(as_list(value_of(doc, name))) if has(doc, name) else 0)


@LUCILLE.translates("stage", "Length")
def _length(options: LucilleOptions) -> Entry:
    return entry("lucille.count_values", fields=options.get("fieldMapping", name_map))


@LUCILLE.offers("count_bytes")
class LucilleCountBytes(Stage):
    """Write the size of a field's bytes. A text is taken for base64."""

    field: str = option(..., "Its very name.")
    into: str = option(..., "The field for the result.")

    def process(self, doc: Document) -> None:
        if has(doc, self.field):
            put(doc, self.into, len(first_bytes(doc, self.field)))


@LUCILLE.translates("stage", "ComputeFieldSize")
def _size(options: LucilleOptions) -> Entry:
    return entry("lucille.count_bytes", field=options.text("source"), into=options.text("dest"))


@LUCILLE.offers("bucket")
class LucilleBucket(Stage):
    """Choose a bucket by Java's hash code of a text."""

    field: str = option(..., "Its very name. Where it is absent, the id is taken.")
    into: str = option(..., "The field for the result.")
    buckets: list[str] = option(..., "What to choose among.", min_length=1)

    def process(self, doc: Document) -> None:
        text = first_text_or_null(doc, self.field)
        code = hash_code(doc.id if text is None else text)
        put(doc, self.into, self.buckets[abs(code) % len(self.buckets)])


@LUCILLE.translates(
    "stage", "HashFieldValueToBucket", differs="It hashes `fieldName`, where Lucille takes the id."
)
def _bucket(options: LucilleOptions) -> Entry:
    if (name := options.text("fieldName")) != "id":
        options.warn(
            f"Lucille hashes the id here, not '{name}', so documents will move to other buckets. "
            "To keep theirs, write `fieldName: id`.",
            "fieldName",
        )
    into, buckets = options.text("dest"), options.texts("buckets")
    return entry("lucille.bucket", field=name, into=into, buckets=buckets)


@LUCILLE.offers("timestamp")
class LucilleTimestamp(Stage):
    """Write the present time as Java writes an instant."""

    into: str = option(..., "The field for the result.")

    def process(self, doc: Document) -> None:
        put(doc, self.into, instant_text(datetime.now(UTC)))


@LUCILLE.translates("stage", "Timestamp")
def _timestamp(options: LucilleOptions) -> Entry:
    return entry("lucille.timestamp", into=options.text("destField"))
