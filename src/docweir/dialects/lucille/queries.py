"""Lucille's MatchQuery."""

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.dialects import scalars
from docweir.dialects.java import lucene
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.field_options import name_map
from docweir.dialects.lucille.values import add, first_text_or_null
from docweir.dialects.translation import Entry, entry


@LUCILLE.offers("match_queries")
class LucilleMatchQueries(Stage):
    """Add the names of the Lucene queries that the document matches."""

    field: TextList = option(..., "The fields to search. The first is the default.", min_length=1)
    queries: dict[str, str] = option(..., "Each name with its query.", min_length=1)
    into: str = option(..., "The list for the names.")

    def check(self) -> None:
        self._queries = {n: lucene.compiled(q, self.field[0]) for n, q in self.queries.items()}

    def process(self, doc: Document) -> None:
        words = {name: lucene.words_of(first_text_or_null(doc, name) or "") for name in self.field}
        add(doc, self.into, [name for name, query in self._queries.items() if query(words)])


@LUCILLE.translates(
    "stage",
    "MatchQuery",
    differs="Words are cut by the standard analyser's main rules, and a `/regex/` is Python's.",
)
def _match_query(options: LucilleOptions) -> Entry:
    listed = options.get("queries", lambda written: list(map(name_map, scalars.mappings(written))))
    return entry(
        "lucille.match_queries",
        field=shortest(options.texts("fields")),
        queries={name: query for one in listed for name, query in one.items()},
        into=options.text("matchedQueriesField"),
    )
