"""The records in one file, wherever it lies: itself, its rows, or those of its members."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import BinaryIO

from docweir.core.blob import MOST_HASHED, Blob
from docweir.core.document import Document
from docweir.core.errors import DocumentError, describe
from docweir.core.kinds import ExpansionLimits, Handler
from docweir.core.rows import handler_for, rows
from docweir.formats.expansion import Budget, LimitError
from docweir.formats.member_names import MemberNames
from docweir.sources.selection import Selection

_ARCHIVE_ENDING = re.compile(r"\.(zip|tar|gz|tgz|bz2|tbz2?|xz|txz)$", re.IGNORECASE)

Records = Iterator[Document | DocumentError]


@dataclass(slots=True)
class File:
    id: str
    relative: str
    """Its path below the entry of `paths`, where an archive counts as a folder."""
    size: int | None
    modified: datetime | None
    open: Callable[[], BinaryIO]
    blob: Callable[[], Blob]


class FileReader:
    def __init__(self, handlers: Mapping[str, Handler], archives: ExpansionLimits | None) -> None:
        self._handlers, self._archives = handlers, archives

    def is_handled(self, name: str) -> bool:
        return handler_for(self._handlers, name) is not None

    def is_opened(self, name: str) -> bool:
        """Whether the file is an archive whose members take its place."""
        return bool(self._archives and _ARCHIVE_ENDING.search(name) and not self.is_handled(name))

    def records(self, file: File, selection: Selection) -> Records:
        if self._archives and self.is_opened(file.id):
            return self._members(file, selection, Budget(self._archives, file.size or 0), depth=1)
        return self._own_records(file)

    def _own_records(self, file: File) -> Records:
        if handler := handler_for(self._handlers, file.relative):
            with file.open() as stream:
                yield from rows(handler, stream, file.id)
            return
        blob = file.blob()
        fields = {"path": file.id, "size": blob.size if file.size is None else file.size}
        yield Document(
            file.id, fields | {"modified": file.modified} if file.modified else fields, blob
        )

    def _members(self, archive: File, selection: Selection, budget: Budget, depth: int) -> Records:
        from docweir.formats.archive import members
        from docweir.formats.member_blobs import blob_of

        budget.require_depth(depth)
        names = MemberNames()
        # A ZIP is read from its end, and a member's stream cannot seek.
        with archive.open() if depth == 1 else archive.blob().open() as stream:
            for member in members(stream, archive.id, budget):
                name = member.name
                member_id, relative = (
                    f"{archive.id}!{names.take(name)}",
                    f"{archive.relative}/{name}",
                )
                if selection.rule_for_path(name, relative, member_id.replace("!", "/")):
                    continue
                is_opened = self.is_opened(name)
                blob = partial(blob_of, member, budget.limits.size if is_opened else MOST_HASHED)
                file = File(member_id, relative, member.size, member.modified, member.open, blob)
                yield from alone(
                    name,
                    self._members(file, selection, budget, depth + 1)
                    if is_opened
                    else self._own_records(file),
                )


def alone(name: str, records: Records) -> Records:
    """A member's records. Its faults name it, and do not end the archive."""
    try:
        for found in records:
            yield found if isinstance(found, Document) else DocumentError(f"{name}: {found}")
    except LimitError:
        raise
    except DocumentError as error:
        yield DocumentError(f"{name}: {describe(error)}")
