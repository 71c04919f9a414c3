"""Web sites, crawled from start URLs and sitemaps."""

from docweir.sources.web.source import Web

__all__ = ["Web"]
