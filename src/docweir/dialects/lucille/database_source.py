"""The source of Lucille's DatabaseConnector."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import count
from typing import Any

from docweir.clients.sql import Row, Session
from docweir.clients.sql_values import Columns, key_text
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, DocweirError
from docweir.core.kinds import Item
from docweir.core.options import TextList, option
from docweir.core.values import as_text, pack, unpack
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.lucille.jdbc import JdbcOptions, JdbcValues
from docweir.dialects.lucille.merging import Merger
from docweir.dialects.lucille.values import RESERVED, update
from docweir.sources.sql.listing import Batches
from docweir.sources.sql.options import ChildQuery
from docweir.sources.sql.source import Sql
from docweir.sources.sql.spool import Spool


@LUCILLE.offers("database")
class LucilleDatabase(JdbcOptions, Sql):
    """Read every row of a query in its order, with Lucille's field names, types and children."""

    ignore_columns: TextList = option([], "The columns to leave out, in any case.")
    collapse: bool = option(False, "Merge rows that follow each other and have the same id.")

    _may_list_nothing = True

    def check(self) -> None:
        super().check()
        for name in ("cursor_field", "blob_field"):
            if getattr(self, name):
                raise ConfigError(f"'{name}' is for the source `sql`.", option=name)

    def items(self) -> Iterator[Item]:
        """An item is a run of rows, so that a repeated id is no repeated item."""
        return self._in_background(self._blocks(self._linked()[0]))

    def read(self, item: Item) -> Iterator[Document | DocumentError]:
        for row_id, fields, children in unpack(item.data):
            if not row_id:
                yield DocumentError(f"a row has no value in '{self.id_field}'")
                continue
            doc = Document(row_id, fields)
            doc.children = [Document(*child) for child in children]
            yield doc

    def _blocks(self, session: Session) -> Batches:
        with session.transaction(read_only=True), closing(Spool()) as spool:
            yield []
            for number, child in enumerate(self.children.values()):
                yield from self._spool_children(session, spool, number, child)
            numbers = count(1)
            for docs in self._documents(session, spool):
                yield [_item(f"block {next(numbers)}", docs)] if docs else []

    def _spool_children(
        self, session: Session, spool: Spool, number: int, child: ChildQuery
    ) -> Batches:
        columns, batches = session.table(session.statement(child.query))
        parent, ranks = columns.place(child.parent_field, "parent_field"), count()
        rows = self._rows(columns, ())
        for batch in batches:
            spool.add_children(
                (
                    _key(columns, parent, row),
                    number,
                    next(ranks),
                    pack(rows.document("", row).fields),
                )
                for row in batch
            )
            yield []

    def _documents(self, session: Session, spool: Spool) -> Iterator[list[Document]]:
        columns, batches = session.table(session.statement(self.query))
        place = columns.place(self.id_field, "id_field")
        rows = self._rows(columns, self.ignore_columns, place)
        docs: list[Document] = []
        merger = Merger()
        for batch in batches:
            for row in batch:
                doc = rows.document(_id_text(row[place]), row)
                is_repeat = bool(doc.id and docs and docs[-1].id == doc.id)
                if is_repeat and self.collapse:
                    merger.merge(docs[-1], doc)
                    continue
                # Lucille's join moves on, so of the rows with one key the first has the children.
                if self.children and not is_repeat:
                    doc.children = _children(spool.children_of(_key(columns, place, row)))
                docs.append(doc)
            # The last one may go on in the next batch.
            yield docs[:-1]
            docs = docs[-1:]
        yield docs

    def _rows(self, columns: Columns, ignored: Iterable[str], id_place: int = -1) -> "_Rows":
        left_out = {name.lower() for name in ignored}
        names = {
            place: name
            for place, name in enumerate(map(str.lower, columns.labels))
            if name not in left_out and (place, name) != (id_place, "id")
        }
        if reserved := RESERVED.intersection(names.values()):
            raise DocweirError(
                f"the column '{min(reserved)}' has a reserved name. Rename it with AS, or leave "
                "it out."
            )
        return _Rows(names, JdbcValues(columns, self, cache(partial(self.log.warning, "%s"))))


class _Rows:
    def __init__(self, names: dict[int, str], values: JdbcValues) -> None:
        self._names, self._values = names, values

    def document(self, row_id: str, row: Row) -> Document:
        doc = Document(row_id)
        for place, name in self._names.items():
            if (value := self._values.value(place, row[place])) is not None:
                update(doc, name, "append", (value,))
        return doc


def _id_text(raw: Any) -> str:
    return "" if raw is None else key_text(raw) if isinstance(raw, bytes) else as_text(raw)


def _key(columns: Columns, place: int, row: Row) -> str:
    return key_text(columns.value(place, row[place]))


def _children(found: list[tuple[int, bytes]]) -> list[Document]:
    """Those of each query are numbered from 0."""
    numbers = {query: count() for query, _ in found}
    return [Document(str(next(numbers[query])), unpack(data)) for query, data in found]


def _item(name: str, docs: list[Document]) -> Item:
    data = pack([(d.id, d.fields, [(c.id, c.fields) for c in d.children]) for d in docs])
    return Item(name, hashlib.sha256(data).hexdigest()[:24], data)
