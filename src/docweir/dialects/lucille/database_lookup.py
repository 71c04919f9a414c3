"""QueryDatabase."""

from collections.abc import Callable
from datetime import date, datetime
from functools import cache, cached_property, partial
from itertools import chain, count, islice
from typing import Any, Literal, get_args

from docweir.clients.sql_text import Statement
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError
from docweir.core.options import TextList, option
from docweir.core.values import as_list
from docweir.dialects import scalars
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.jdbc import JdbcOptions, JdbcValues, database
from docweir.dialects.lucille.values import first_text_or_null, has, update, value_of
from docweir.dialects.translation import Entry, entry
from docweir.stages.query_database import QueryDatabase

_KeyType = Literal["String", "Integer", "Long", "Double", "Boolean", "Date"]


@LUCILLE.offers("query_database")
class LucilleQueryDatabase(JdbcOptions, QueryDatabase):
    """Run a query with a field for each `?`, and add the columns of every row to fields."""

    query: str = option(..., "A SELECT with a `?` for each of `key_fields`.", min_length=1)
    key_fields: TextList = option([], "The fields whose first values the query gets.")
    key_types: list[_KeyType] = option([], "What each of them is read as.")
    max_rows: int = option(1_000_000, "A document for which there are more rows fails.", ge=1)

    def check(self) -> None:
        self._check_database()
        parameters = map(self._parameter, count())
        named = Statement(self.query, self._dialect).with_marks_filled(parameters)
        self._query = Statement(named, self._dialect)
        if not len(self._query.parameters) == len(self.key_fields) == len(self.key_types):
            raise ConfigError("each `?` of the query needs one key field and one type.")

    def _parameter(self, number: int) -> str:
        """PostgreSQL would give it the type of its column, and refuse 1.5 beside a whole number."""
        is_cast = self._dialect == "postgresql" and self.key_types[number : number + 1] == [
            "Double"
        ]
        return f"CAST(:key_{number} AS float8)" if is_cast else f":key_{number}"

    def _values(self, doc: Document) -> dict[str, Any]:
        keys = enumerate(zip(self.key_fields, self.key_types, strict=True))
        return {f"key_{n}": [self._bindable(_key(doc, *key), key[0])] for n, key in keys}

    def _look_up(self, values: dict[str, Any]) -> dict[str, list[Any]]:
        columns, batches = self._session.table(self._query, values)
        rows = list(islice(chain.from_iterable(batches), self.max_rows + 1))
        if len(rows) > self.max_rows:
            raise DocumentError(f"the query gives more than {self.max_rows:,} rows (max_rows)")
        typed = JdbcValues(columns, self, self._warn_once)
        places = [(columns.place(one, "fields"), to) for one, to in (self.fields or {}).items()]
        found: dict[str, list[Any]] = {}
        for row in rows:
            for place, field in places:
                if (value := typed.value(place, row[place])) is not None:
                    found.setdefault(field, []).append(value)
        return found

    def _take(self, doc: Document, found: dict[str, list[Any]]) -> None:
        for field, values in found.items():
            update(doc, field, "append", values)

    @cached_property
    def _warn_once(self) -> Callable[[str], None]:
        return cache(partial(self.log.warning, "%s"))


def _key(doc: Document, name: str, kind: _KeyType) -> Any:
    if not has(doc, name):
        raise DocumentError(f"the key field '{name}' is missing")
    text = first_text_or_null(doc, name)
    if text is None or kind == "String":
        return text
    if kind == "Date":
        return _day(name, text)
    # As Jackson reads them: what is no number is 0, and every other number is true.
    value = as_list(value_of(doc, name))[0]
    if kind == "Boolean":
        return value != 0 if isinstance(value, int) else text.strip() == "true"
    number = value if isinstance(value, int) else _number(text)
    return float(number) if kind == "Double" else int(number)


def _number(text: str) -> float:
    for read in (scalars.whole, scalars.number):
        try:
            return read(text)
        except ValueError:
            continue
    return 0


def _day(name: str, text: str) -> date:
    try:
        return datetime.fromisoformat(text).astimezone().date()
    except (ValueError, OverflowError):
        raise DocumentError(f"the key field '{name}' holds no instant") from None


@LUCILLE.translates(
    "stage",
    "QueryDatabase",
    differs="For the databases of DatabaseConnector. An outage holds the record back.",
)
def _query_database(options: LucilleOptions) -> Entry:
    types = options.texts("inputTypes")
    if not set(types) <= set(get_args(_KeyType)):
        raise options.error(f"a type is one of {', '.join(get_args(_KeyType))}.", "inputTypes")
    return entry(
        "lucille.query_database",
        **database(options),
        query=options.text("sql"),
        key_fields=options.texts("keyFields"),
        key_types=types,
        fields=options.mapping("fieldMapping"),
    )
