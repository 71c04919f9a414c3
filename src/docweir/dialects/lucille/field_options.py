"""Options that several of Lucille's field stages have."""

from typing import Any

from docweir.dialects import scalars
from docweir.dialects.lucille.values import RESERVED


def name_map(written: Any) -> dict[str, str]:
    if any(isinstance(name, dict | list) for name in scalars.mapping(written).values()):
        raise ValueError('a map of names. Put a name that has a dot in quotes: "a.b"')
    return {old: scalars.text(new) for old, new in written.items() if new is not None}


def one_or_more(written: Any) -> list[str]:
    return scalars.texts(written) if isinstance(written, list) else [scalars.text(written)]


def unless_replace(if_exists: str) -> str | None:
    """The default is left out of what `convert` prints."""
    return None if if_exists == "replace" else if_exists


def are_plain(*names: str) -> bool:
    """Whether a native stage takes these names as Lucille does."""
    return not any(name in RESERVED or not name or "." in name or "*" in name for name in names)
