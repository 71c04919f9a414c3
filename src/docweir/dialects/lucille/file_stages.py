"""ApplyFileHandlers and FetchFileContent."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, describe
from docweir.core.kinds import Fetcher, Handler, Stage
from docweir.core.options import option
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.cloud import FETCHER, fetcher_of
from docweir.dialects.lucille.file_handlers import handler_for, handlers_of, rows
from docweir.dialects.lucille.values import (
    first_bytes,
    first_text,
    first_text_or_null,
    has,
    published,
    put,
)
from docweir.dialects.translation import Entry, entry


class _OfAFile(Stage):
    path_field: str = option("file_path", "The field with the file's path or URI.")
    content_field: str = option("file_content", "The field for the file's bytes.")
    fetcher: Fetcher = option(FETCHER, "What opens the path.")


@LUCILLE.offers("fetch")
class LucilleFetch(_OfAFile):
    """Put the bytes of the file that a field names into another field."""

    def process(self, doc: Document) -> None:
        if has(doc, self.path_field):
            with self.fetcher.open(first_text(doc, self.path_field), doc) as stream:
                put(doc, self.content_field, stream.read())


@LUCILLE.offers("apply_handlers")
class LucilleApplyHandlers(_OfAFile):
    """Emit the records of the file that a field names. They inherit nothing, and the parent stays.

    The file is opened only if the document does not have its bytes. A bad row fails alone.
    """

    handlers: dict[str, Handler] = option(..., "The handler for each extension.")

    def check(self) -> None:
        if not self.handlers:
            raise ConfigError("there should be at least one handler.", option="handlers")

    def process(self, doc: Document) -> Iterator[Document] | None:
        path = first_text_or_null(doc, self.path_field)
        handler = handler_for(self.handlers, path) if path else None
        return self._children(doc, handler, path) if handler and path else None

    def _children(self, doc: Document, handler: Handler, path: str) -> Iterator[Document]:
        with self._open(doc, path) as stream:
            try:
                for row in rows(handler, stream, path):
                    yield self._child(row, doc, path)
            except DocumentError as error:
                raise DocumentError(f"{path}, {error}") from error

    def _child(self, row: Document | DocumentError, parent: Document, path: str) -> Document:
        try:
            if isinstance(row, DocumentError):
                raise row
            if not isinstance(row, Document):
                raise DocumentError(f"the handler gave a {type(row).__name__}, not a Document")
            return published(row, self.context.run_id)
        except DocumentError as error:
            failed = Document(parent.id)
            failed.fail(f"{path}, {describe(error)}")
            return failed

    def _open(self, doc: Document, path: str) -> BinaryIO:
        if self.content_field not in doc:
            return self.fetcher.open(path, doc)
        return io.BytesIO(first_bytes(doc, self.content_field))


def _file_options(options: LucilleOptions) -> dict[str, Any]:
    return {
        "path_field": options.maybe_text("filePathField"),
        "content_field": options.maybe_text("fileContentField"),
        "fetcher": fetcher_of(options),
    }


@LUCILLE.translates("stage", "FetchFileContent")
def _fetch(options: LucilleOptions) -> Entry:
    return entry("lucille.fetch", **_file_options(options))


@LUCILLE.translates("stage", "ApplyFileHandlers")
def _apply_handlers(options: LucilleOptions) -> Entry:
    handlers = handlers_of(options, required=True)
    return entry("lucille.apply_handlers", handlers=handlers, **_file_options(options))
