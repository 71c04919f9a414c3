"""Placeholder."""

from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.translation import Entry, entry


@LUCILLE.translates("connector", "SequenceConnector")
def _sequence(options: LucilleOptions) -> Entry:
    return entry("sequence", count=options.whole("numDocs"))
