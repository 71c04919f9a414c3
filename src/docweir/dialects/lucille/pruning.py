"""Lucille's stages that remove empty, repeated or unwanted values."""

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.core.values import as_list
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.field_options import name_map
from docweir.dialects.lucille.values import RESERVED, add, has, put, remove, texts_or_nulls
from docweir.dialects.translation import Entry, entry
from docweir.stages.field_sets import distinct


@LUCILLE.offers("unset_empty")
class LucilleUnsetEmpty(Stage):
    """Remove each field that holds nothing but nulls and empty texts. A space is not empty."""

    def process(self, doc: Document) -> None:
        for name, value in list(doc.fields.items()):
            if name not in RESERVED and all(one in (None, "", {}) for one in as_list(value)):
                del doc.fields[name]


@LUCILLE.translates(
    "stage",
    "RemoveEmptyFields",
    differs="An object stays, and so does a list with any value that is not empty.",
)
def _remove_empty(options: LucilleOptions) -> Entry:
    return entry("lucille.unset_empty")


@LUCILLE.offers("distinct")
class LucilleDistinct(Stage):
    """Keep the first of equal values in a list."""

    fields: dict[str, str] = option(..., "Each list, with itself or with a list to add them to.")

    def process(self, doc: Document) -> None:
        for old, new in self.fields.items():
            if not isinstance(values := doc.get(old), list):
                continue
            if not isinstance(doc.get(new, []), list):
                raise DocumentError(f"the field '{new}' is not a list, so it cannot be added to")
            put(doc, new, [*(doc.get(new, []) if new != old else []), *distinct(values)])


@LUCILLE.translates("stage", "RemoveDuplicateValues")
def _remove_duplicates(options: LucilleOptions) -> Entry:
    if not (names := options.get("fieldMapping", name_map)):
        raise options.error("'fieldMapping' should not be empty.", "fieldMapping")
    return entry("lucille.distinct", fields=names)


@LUCILLE.offers("drop_values")
class LucilleDropValues(Stage):
    """Leave a list of the texts that are not among these, or no field."""

    field: TextList = option(..., "Their very names.")
    values: TextList = option(..., "The texts to remove.")

    def process(self, doc: Document) -> None:
        for name in (name for name in self.field if has(doc, name)):
            kept = [text for text in texts_or_nulls(doc, name) if text not in self.values]
            remove(doc, name)
            add(doc, name, kept)


@LUCILLE.translates("stage", "DropValues")
def _drop_values(options: LucilleOptions) -> Entry:
    names = shortest(options.texts("source"))
    return entry("lucille.drop_values", field=names, values=options.texts("values"))
