"""What the sources that read a search index share: pages are fetched ahead, and each document is
an item that carries its record."""

import hashlib
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from queue import Empty, Full, Queue
from typing import Any

from docweir.clients.search_server import ReaderOptions
from docweir.core.document import Document
from docweir.core.errors import DocumentError, DocweirError, describe
from docweir.core.json_values import as_record
from docweir.core.kinds import LULL, Item, Source
from docweir.core.options import option
from docweir.core.values import MISSING, lookup, pack, unpack

Pages = Generator[list[Item], None, None]

HELD_UP_SECONDS = 30.0
"""How often the server hears of a reading that waits for the sink."""

_LULL_SECONDS = 0.05
_TIDYING_SECONDS = 2.0


class IndexSource(ReaderOptions, Source):
    batch_size: int = option(
        500,
        "Most documents in a reply.",
        ge=1,
        le=10_000,
        fingerprint=False,
    )

    _listing: Generator[Item, None, None] | None = None

    def _pages(self) -> Pages:
        """Runs in a thread of its own, as does `_while_held_up`."""
        raise NotImplementedError

    def _while_held_up(self) -> None:
        """Keep what the next page needs from expiring."""

    def items(self) -> Iterator[Item]:
        self.close()
        self._listing = _read_ahead(self._pages(), self._while_held_up)
        return self._listing

    def read(self, item: Item) -> Iterator[Document | DocumentError]:
        record = unpack(item.data)
        yield DocumentError(record) if isinstance(record, str) else _as_document(record)

    def close(self) -> None:
        if self._listing:
            self._listing.close()


def item_of(item_id: str, record: Callable[[], Document]) -> Item:
    """A record that cannot be made fails alone, when its item is read."""
    try:
        data = pack(_as_values(record()))
    except (DocumentError, ValueError, RecursionError) as error:
        data = pack(describe(error))
    return Item(item_id, hashlib.sha256(data).hexdigest()[:32], data)


def id_from(fields: Mapping[str, Any], names: Sequence[str]) -> str:
    """The values of these fields, joined by "/"."""
    parts = []
    for name in names:
        value = lookup(fields, name)
        # A schemaless Solr makes a list of every value.
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        record = as_record(dict(fields) if value is MISSING else {name: value}, "", name, "")
        if isinstance(record, str):
            raise DocumentError(record)
        parts.append(record.id)
    return "/".join(parts)


def drop_ownership(fields: dict[str, Any]) -> bool:
    """Whether docweir wrote the document. The copy gets these two fields anew."""
    if fields.pop("docweir_source", None) is None:
        return False
    fields.pop("record_id", None)
    return True


def reads_own_index(name: str) -> DocweirError:
    return DocweirError(
        f"the sink writes to {name}, so each run would read what the last one wrote, and could "
        "delete the originals. Write to another index."
    )


def _as_values(doc: Document) -> list[Any]:
    return [doc.id, doc.fields, list(map(_as_values, doc.children))]


def _as_document(values: list[Any]) -> Document:
    doc = Document(values[0], values[1])
    doc.children = list(map(_as_document, values[2]))
    return doc


def _read_ahead(pages: Pages, while_held_up: Callable[[], None]) -> Generator[Item, None, None]:
    waiting: Queue[list[Item] | BaseException | None] = Queue(1)
    left = threading.Event()

    def hand_over(found: list[Item] | BaseException | None) -> None:
        while not left.is_set():
            with suppress(Full):
                waiting.put(found, timeout=HELD_UP_SECONDS)
                return
            if isinstance(found, list):
                while_held_up()

    def fetch() -> None:
        try:
            with closing(pages):
                for page in pages:
                    hand_over(page)
                    if left.is_set():
                        return
        except BaseException as error:
            hand_over(error)
        else:
            hand_over(None)

    fetcher = threading.Thread(target=fetch, name="docweir-index", daemon=True)
    fetcher.start()
    try:
        while True:
            try:
                found = waiting.get(timeout=_LULL_SECONDS)
            except Empty:
                found = [LULL]
            if found is None:
                return
            if isinstance(found, BaseException):
                raise found
            yield from found
    finally:
        left.set()
        with suppress(Empty):
            waiting.get_nowait()
        fetcher.join(_TIDYING_SECONDS)
