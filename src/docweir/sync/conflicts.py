"""Ids that are claimed more than once, in words."""

from itertools import chain, islice

from docweir.sync.ledger.claims import Claims
from docweir.sync.ledger.remarks import Remarks
from docweir.sync.summary import MOST_LISTED

_MOST_ORIGINS = 5


def _listed(origins: list[tuple[str, str, int]]) -> str:
    named = [f"record {n} of {item} ({source})" for source, item, n in origins[:_MOST_ORIGINS]]
    more = len(origins) - len(named)
    return " and ".join([*named, f"{more:,} more"] if more else named)


def conflicts(claims: Claims, remarks: Remarks) -> list[str]:
    contests = ((doc_id, _listed(origins)) for doc_id, origins in claims.contests())
    found = chain(contests, remarks.duplicates())
    lines = [
        f"The id '{doc_id}' is claimed by {origins}. The first wins."
        for doc_id, origins in islice(found, MOST_LISTED)
    ]
    if more := sum(1 for _ in found):
        lines.append(f"{more:,} more ids are claimed more than once.")
    return lines
