"""The documents that Lucille's FileConnector makes of one file."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import BinaryIO

from docweir.core.document import Document
from docweir.core.kinds import ExpansionLimits, Handler
from docweir.core.spool import spool
from docweir.dialects.lucille.file_handlers import handler_for, rows
from docweir.dialects.lucille.values import SKIPPED, instant_text
from docweir.formats.expansion import Budget
from docweir.sources.file_records import FileReader, Records, alone

_ARCHIVES = (".zip", ".tar")


@dataclass(frozen=True)
class Located:
    """A file, or an entry of one, as Lucille names and describes it."""

    uri: str
    size: int | None
    modified: str | None
    created: str | None
    open: Callable[[], BinaryIO]


class LucilleReader(FileReader):
    def __init__(
        self,
        handlers: Mapping[str, Handler],
        for_all: Handler | None,
        limits: ExpansionLimits,
        *,
        archives: bool,
        compressed: bool,
        content: bool,
        id_prefix: str,
    ) -> None:
        super().__init__(handlers, limits)
        self._for_all, self._limits = for_all, limits
        self._opens_archives, self._opens_compressed = archives, compressed
        self._content, self._id_prefix = content, id_prefix

    def handler(self, name: str) -> Handler | None:
        return self._for_all or handler_for(self._handlers, name)

    def is_handled(self, name: str) -> bool:
        return self.handler(name) is not None

    def is_opened(self, name: str) -> bool:
        return self._is_compressed(name) or self._is_archive(name)

    def _is_compressed(self, name: str) -> bool:
        return self._opens_compressed and name.endswith(".gz")

    def _is_archive(self, name: str) -> bool:
        return self._opens_archives and name.endswith(_ARCHIVES)

    def documents(self, file: Located, takes: Callable[[str, datetime | None], bool]) -> Records:
        """`takes` chooses an archive's entries, by their paths and times."""
        if not self.is_opened(file.uri):
            return self._own(file)
        return (
            record
            for inner in self.entries(file, takes)
            for record in alone(inner.uri.removeprefix(f"{file.uri}!"), self._own(inner))
        )

    def entries(
        self, file: Located, takes: Callable[[str, datetime | None], bool]
    ) -> Iterator[Located]:
        """What a file that `is_opened` holds. Each can be opened until the next is asked for."""
        from docweir.formats.archive import gunzipped, members_as_written

        budget, name = Budget(self._limits, file.size or 0), file.uri.removesuffix(".gz")
        with file.open() as stream:
            if not self._is_archive(name):
                uri = f"{file.uri}!{name.rpartition('/')[2]}"
                yield replace(file, uri=uri, open=partial(gunzipped, stream, budget))
                return
            with self._seekable(stream, file, budget) as archive:
                for member in members_as_written(archive, name, budget):
                    moment = member.modified
                    if moment and name.endswith(".zip"):
                        # ZIP keeps no zone, and Java takes its times for local ones.
                        moment = moment.replace(tzinfo=None).astimezone()
                    if takes(member.name, moment):
                        uri = f"{file.uri}!{member.name}"
                        yield Located(uri, member.size, maybe_instant(moment), None, member.open)

    @contextmanager
    def _seekable(self, stream: BinaryIO, file: Located, budget: Budget) -> Iterator[BinaryIO]:
        from docweir.formats.archive import gunzipped

        if not file.uri.endswith(".zip.gz"):
            yield stream
            return
        with gunzipped(stream, budget) as inner, spool(inner, None).open() as copy:
            yield copy

    def _own(self, file: Located) -> Records:
        if handler := self.handler(file.uri):
            with file.open() as stream:
                yield from rows(handler, stream, file.uri)
            return
        doc = self._described(file.uri, file.size, file.modified, file.created)
        if self._content:
            with file.open() as stream:
                doc["file_content"] = stream.read()
        yield doc

    def tombstone(self, uri: str) -> Document:
        now = instant_text(datetime.now(UTC))
        doc = self._described(uri, 0, now, now)
        doc.fields |= {"file_expired": True, SKIPPED: True}
        return doc

    def _described(
        self, uri: str, size: int | None, modified: str | None, created: str | None
    ) -> Document:
        fields = {
            "file_path": uri,
            "file_modification_date": modified,
            "file_creation_date": created,
            "file_size_bytes": size,
        }
        known = {name: value for name, value in fields.items() if value is not None}
        return Document(self._id_prefix + md5(uri), known)


def md5(uri: str) -> str:
    return hashlib.md5(uri.encode(errors="replace"), usedforsecurity=False).hexdigest()


def maybe_instant(moment: datetime | None) -> str | None:
    return instant_text(moment) if moment else None


def local_times(status: os.stat_result) -> tuple[str, str]:
    """When a file was changed and made. Where Python is not told the latter, it is the former."""
    seconds, nanos = divmod(status.st_mtime_ns, 10**9)
    moment = datetime.fromtimestamp(seconds, UTC).replace(microsecond=nanos // 1000)
    modified = instant_text(moment, nanos % 1000)
    born = getattr(status, "st_birthtime", None)
    return modified, instant_text(datetime.fromtimestamp(born, UTC)) if born else modified
