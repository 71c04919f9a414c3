"""The option `fileHandlers`, and handing a file to one of them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Handler
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.reading import is_python_class, python_class
from docweir.dialects.translation import Entry

_BUILT_IN = {
    "csv": "CSVFileHandler",
    "json": "JsonFileHandler",
    "jsonl": "JsonFileHandler",
    "xml": "XMLFileHandler",
}
_TWIN = {"json": "jsonl", "jsonl": "json"}

LUCILLE.refuses(
    "handler",
    "VideoFileHandler",
    "docweir does not decode video. `class` may name a Python Handler instead.",
)


def handlers_of(options: LucilleOptions, *, required: bool = False) -> dict[str, Entry]:
    """The native entry for each extension."""
    blocks, handlers = options.section("fileHandlers", required=required), {}
    for extension in filter(blocks.has, list(blocks.data)):
        block = blocks.section(extension)
        written = block.maybe_text("class") or _BUILT_IN.get(extension)
        if written is None:
            raise block.error(
                f"the handler for '{extension}' needs a `class`. Only {', '.join(_BUILT_IN)} are "
                "built in, in small letters."
            )
        block.raw("docIdPrefix")
        if is_python_class(written):
            made = python_class(written, block)
        else:
            (made,) = LUCILLE.translate("handler", written, block)
        handlers[extension] = with_prefix(made, block)
    return handlers


def with_prefix(handler: Entry, options: LucilleOptions) -> Entry:
    if prefix := options.maybe_text("docIdPrefix"):
        (given,) = handler.values()
        given["id_prefix"] = prefix
    return handler


def handler_for(handlers: Mapping[str, Handler], path: str) -> Handler | None:
    """By the last extension, whose letter case counts."""
    _, dot, extension = path.rpartition(".")
    return (handlers.get(extension) or handlers.get(_TWIN.get(extension, "/"))) if dot else None


def rows(handler: Handler, stream: BinaryIO, path: str) -> Iterable[Document | DocumentError]:
    """The handler's records, with its `id_prefix` but without the native field `path`."""
    found = handler.read(stream, path)
    return _prefixed(found, handler.id_prefix) if handler.id_prefix else found


def _prefixed(
    records: Iterable[Document | DocumentError], prefix: str
) -> Iterator[Document | DocumentError]:
    for record in records:
        if isinstance(record, Document):
            record.id = f"{prefix}{record.id}"
        yield record
