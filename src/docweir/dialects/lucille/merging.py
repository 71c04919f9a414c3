"""Merging a document into the one before it, for `collapse`."""

from typing import Any

from docweir.core.document import Document
from docweir.core.values import as_list
from docweir.dialects.lucille.values import RESERVED


class Merger:
    """It extends the lists that it has made in place, so that a long run takes linear time."""

    def __init__(self) -> None:
        self._first: Document | None = None
        self._own_lists: dict[str, list[Any]] = {}

    def merge(self, first: Document, other: Document) -> None:
        if first is not self._first:
            self._first, self._own_lists = first, {}
        for name, value in other.fields.items():
            if name in RESERVED:
                continue
            if name in self._own_lists:
                self._own_lists[name] += as_list(value)
            elif name in first:
                first[name] = self._own_lists[name] = [*as_list(first[name]), *as_list(value)]
            else:
                first[name] = value
