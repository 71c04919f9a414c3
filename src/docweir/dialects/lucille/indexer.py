"""Placeholder."""

from docweir.dialects.lucille.base import LucilleOptions
from docweir.dialects.translation import Entry


def indexing(options: LucilleOptions) -> tuple[Entry, list[Entry]]:
    """The sink, and the stages that end every pipeline."""
    options.rest()
    return Entry({"embedded": {"own_fields": False}}), []
