"""Finding the part of the ledger that a name stands for. Only reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from docweir.sync.ledger.table import Table

_MOST_OWNERS = 100
_LAST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True)
class Scope:
    """Conditions in SQL on the items `i`, and within them on records and documents."""

    kind: Literal["items", "item", "record", "document"]
    items: str
    values: dict[str, str] = field(default_factory=dict)
    record_keys: str | None = None

    @property
    def records(self) -> str:
        """The tables and conditions for the records `r`, from whichever side is narrower."""
        if self.record_keys is None:
            return f"items i CROSS JOIN records r ON r.item = i.key AND {self.items}"
        return f"records r CROSS JOIN items i ON i.key = r.item AND r.key IN {self.record_keys}"

    @property
    def has_record(self) -> str:
        return self.items if self.record_keys is None else f"r.key IN {self.record_keys}"

    def has_document(self, column: str) -> str:
        return family_of(column) if self.kind == "document" else "1"


def family_of(column: str) -> str:
    """The id `:id` and those built on it: `#` leads a chunk's part, and `!` an attachment's."""
    return (
        f"{column} >= :id AND {column} < :id || '$'"
        f" AND substr({column}, length(:id) + 1, 1) IN ('', '#', '!')"
    )


class Scopes(Table):
    def source(self, name: str) -> Scope:
        return Scope("items", self._in_source(name))

    def item(self, item_id: str, source: str | None = None) -> Scope | None:
        query = f"SELECT i.key FROM items i WHERE {self._in_source(source)} AND i.id = ?"
        keys = [key for (key,) in self._db.execute(query, (item_id,))]
        return Scope("item", f"i.key IN {_listed(keys)}", {"id": item_id}) if keys else None

    def under(self, prefixes: Sequence[str], source: str | None = None) -> Scope | None:
        """The items whose ids start with one of the prefixes."""
        values = {f"prefix{number}": prefix for number, prefix in enumerate(prefixes)}
        ranges = (
            f"{self._in_source(source)} AND i.id >= :{name} AND i.id < :{name} || :last"
            for name in values
        )
        scope = Scope("items", f"({' OR '.join(ranges)})", values | {"last": _LAST_CHARACTER})
        found = self._db.execute(f"SELECT 1 FROM items i WHERE {scope.items}", scope.values)
        return scope if found.fetchone() else None

    def record(self, record_id: str) -> Scope | None:
        """Also a record of a stream that is so far only a change."""
        return self._of_owners(
            "record",
            record_id,
            "SELECT item, key FROM records WHERE id = :id",
            "SELECT DISTINCT item, NULL FROM changes WHERE id = :id",
            "SELECT item, NULL FROM remarks WHERE document = :id AND record IS NULL"
            " AND item IS NOT NULL",
        )

    def document(self, document_id: str) -> Scope | None:
        return self._of_owners(
            "document",
            document_id,
            "SELECT DISTINCT r.item, r.key FROM claims c CROSS JOIN records r"
            f" ON r.key = c.record WHERE {family_of('c.id')}",
            "SELECT DISTINCT item, record FROM remarks"
            f" WHERE {family_of('document')} AND record IS NOT NULL",
        )

    def _of_owners(
        self, kind: Literal["record", "document"], name: str, *queries: str
    ) -> Scope | None:
        values = {"id": name}
        rows = [
            row
            for query in queries
            for row in self._db.execute(f"{query} LIMIT {_MOST_OWNERS}", values)
        ]
        if not rows:
            return None
        items, records = zip(*rows, strict=True)
        return Scope(kind, f"i.key IN {_listed(items)}", values, _listed(records))

    def _in_source(self, name: str | None) -> str:
        query = "SELECT key FROM sources WHERE name = coalesce(?, name)"
        return f"i.source IN {_listed([key for (key,) in self._db.execute(query, (name,))])}"


def _listed(keys: Sequence[int | None]) -> str:
    # SQLite takes an empty list for false, and then refuses to use the index that a query names.
    return f"({', '.join(str(key) for key in dict.fromkeys(keys) if key is not None) or 'NULL'})"
