"""The source that reads the rows of a SQL query."""

from docweir.sources.sql.source import Sql

__all__ = ["Sql"]
