"""The catalogue of the Lucille dialect, and its way of reading options."""

import math
import re
from typing import Any

from docweir.core.errors import unknown
from docweir.dialects import scalars
from docweir.dialects.catalogue import Catalogue
from docweir.dialects.lucille.field_options import unless_replace
from docweir.dialects.options import REQUIRED, Options

_IF_EXISTS = {"overwrite": "replace", "append": "append", "skip": "keep"}
_UNIT_SECONDS = {
    **dict.fromkeys(("ns", "nano", "nanos", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "micro", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("", "ms", "milli", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "second", "seconds"), 1),
    **dict.fromkeys(("m", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}


class LucilleOptions(Options):
    """An option is also found by its older name, in snake case."""

    def _key(self, name: str) -> str:
        if name in self.data:
            return name
        folded = name.lower()
        older = (key for key in self.data if "_" in key and key.replace("_", "").lower() == folded)
        return next(older, name)

    def if_exists(self) -> str:
        """`updateMode`, by its native name."""
        written = self.text("updateMode", "overwrite")
        if written not in _IF_EXISTS:
            raise self.error(unknown("updateMode", written, _IF_EXISTS), "updateMode")
        return _IF_EXISTS[written]

    def pairs(self) -> list[dict[str, Any]]:
        """`source`, `dest` and `updateMode`, as `field`, `into` and `if_exists` for each of as few
        stages as will do."""
        sources, targets, if_exists = self.texts("source"), self.texts("dest"), self.if_exists()
        if not sources or len(targets) not in (1, len(sources)):
            raise self.error("'dest' should have one name, or as many as 'source'.", "dest")
        groups: list[tuple[list[str], str | None]]
        if targets == sources:
            groups = [(sources, None)]
        elif len(targets) == 1:
            groups = [(sources, targets[0])]
        else:
            groups = [([source], target) for source, target in zip(sources, targets, strict=True)]
        return [
            {"field": shortest(names), "into": target, "if_exists": unless_replace(if_exists)}
            for names, target in groups
        ]

    def bounded(
        self, name: str, least: int, most: float = math.inf, *, default: Any = REQUIRED
    ) -> int | None:
        """A whole number. The native stage would refuse it too, but by its own name for it."""
        number: int | None = self.get(name, scalars.whole, default)
        if number is not None and not least <= number <= most:
            wanted = f"{least} or more" if most == math.inf else f"from {least} to {most}"
            raise self.error(f"'{name}' should be {wanted}.", name)
        return number

    def seconds(self, name: str, default: float | None = REQUIRED) -> float | None:
        """A duration, such as `30s` or `2 days`. A bare number is milliseconds."""
        return self.get(name, _seconds, default)

    def top(self) -> "LucilleOptions":
        """The whole config, for a block such as `solr`. Finish the section that you take of it."""
        return LucilleOptions(self.translation.root, (), self.translation)


def shortest(names: list[str]) -> str | list[str]:
    """For an option that takes one name or a list."""
    return names[0] if len(names) == 1 else names


def _seconds(value: Any) -> float:
    found = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([a-z]*)\s*", scalars.text(value))
    if not found or found[2] not in _UNIT_SECONDS:
        raise ValueError("a duration, such as 500ms, 30s or 7d")
    return float(found[1]) * _UNIT_SECONDS[found[2]]


LUCILLE: Catalogue[LucilleOptions] = Catalogue(
    "lucille", "docweir.dialects.lucille", "com.kmwllc.lucille"
)
