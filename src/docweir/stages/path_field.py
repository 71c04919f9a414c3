"""The paths that a document names in a field."""

from typing import Any

from docweir.core.document import Document
from docweir.core.values import MISSING, as_list, lookup


def paths_in(doc: Document, field: str, option: str = "path_field") -> list[Any]:
    found = lookup(doc.fields, field)
    if found is MISSING:
        for name in (name for name in doc.fields if str(name).lower() == field.lower()):
            doc.note(f"`{option}` is '{field}', but the field is spelled '{name}'")
    return [] if found is MISSING or found is None else as_list(found)
