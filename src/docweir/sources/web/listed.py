"""The items of a crawl that give no record."""

import hashlib

from docweir.core.kinds import Item
from docweir.core.values import pack


def passed_over(url: str, reason: str, version: str | None = None) -> Item:
    """Its old record goes, under the brake, and `why` tells the reason."""
    version = version or f"none:{hashlib.sha256(reason.encode()).hexdigest()[:16]}"
    return Item(url, version, pack({"note": f"Not indexed, as {reason}."}))


def failure(url: str, cause: str, *, is_transient: bool = False) -> Item:
    """Its old record stays."""
    return Item(url, None, pack({"cause": cause, "is_transient": is_transient}))
