"""Noticing that everything fails alike. No I/O."""

import re
from collections import Counter

from docweir.workers.messages import Remark

LIKE_FAILURES = 20


class Outages:
    """Tell it only of first failures. What has failed in earlier runs too is all that is left to
    do then, and would stop every run before it came to the rest."""

    def __init__(self) -> None:
        self._alike: Counter[tuple[str, str]] = Counter()
        self.found: Remark | None = None

    def failure(self, remark: Remark) -> None:
        # Messages of one outage differ in the document's name and in request numbers.
        kind = (remark.stage, re.sub(r"\S*\d\S*", "", remark.cause.replace(remark.document, "")))
        self._alike[kind] += 1
        if self._alike[kind] >= LIKE_FAILURES:
            self.found = self.found or remark

    def success(self) -> None:
        if self._alike:
            self._alike.clear()
