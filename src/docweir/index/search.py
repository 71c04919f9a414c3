"""Searching the embedded index."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docweir.index.content import texts
from docweir.index.query import parse
from docweir.index.ranking import Match, Ranker, Ranking
from docweir.index.snippets import one_line, snippet
from docweir.index.store import field_names, reading


@dataclass(frozen=True)
class Hit:
    """A document that a search found."""

    id: str
    record_id: str
    score: float
    """1 for the best hit, and less for the others."""
    title: str
    """On one line. Empty if the document has none, as is `path`."""
    path: str
    snippet: str
    """About 200 characters of the document, on one line."""
    highlights: list[tuple[int, int]]
    """Where each match starts and ends in `snippet`."""
    fields: dict[str, Any]
    """The whole flat document."""
    partial: bool = False
    """Nothing has all the words of the query, so this hit has only some."""


def search(
    file: Path,
    query: str,
    *,
    limit: int = 10,
    filters: Sequence[tuple[str, str]] = (),
    per_record: bool = True,
) -> list[Hit]:
    """The best hits for any text, among the documents that pass every (field, value) filter.

    With `per_record`, each record is stood for by its best document.
    """
    with reading(file) as db:
        if limit < 1:
            return []
        ranking = Ranker(db, parse(query, filters, field_names(db)), limit, per_record).rank()
    return [_hit(match, ranking) for match in ranking.matches]


def _hit(match: Match, ranking: Ranking) -> Hit:
    line, highlights = snippet(match.fields, ranking.terms)
    return Hit(
        id=match.fields["id"],
        record_id=match.record_id,
        # BM25's own scale means nothing: in a small index every score is next to zero.
        score=match.score / ranking.matches[0].score,
        title=one_line(" ".join(texts(match.fields.get("title")))),
        path=next(texts(match.fields.get("path")), ""),
        snippet=line,
        highlights=highlights,
        fields=match.fields,
        partial=ranking.partial,
    )
