"""When a cursor value can stand for its row."""

import math
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from docweir.clients.sql_values import key_text, read_time

_DAY = 86_400
_FURTHEST_WEST = timedelta(hours=12)
_EPOCH_AS_JULIAN_DAY = 2_440_587.5


class Cursor:
    """A row that was written a moment ago may be written again under the same value."""

    def __init__(self, now: datetime, overlap: float, zone: tzinfo | None) -> None:
        self._edge = now - timedelta(seconds=min(overlap, now.timestamp()))
        self._local_edge = _earliest_local(self._edge, zone)
        # A number may be a counter or a time. Doubting a counter only costs a read.
        first, last = self._edge.timestamp() - 1, now.timestamp() + _DAY
        self._recent_numbers = [
            *((first * unit, last * unit) for unit in (1, 10**3, 10**6, 10**9)),
            (first / _DAY + _EPOCH_AS_JULIAN_DAY, last / _DAY + _EPOCH_AS_JULIAN_DAY),
        ]

    def version(self, raw: Any) -> str | None:
        """None for a value that is not to be trusted."""
        value = read_time(raw)
        if isinstance(value, str):
            # Of a time in a form of its own, the day may still be legible.
            value = read_time(value[: len("2024-03-01")])
        if isinstance(value, datetime):
            is_settled = value < (self._edge if value.tzinfo else self._local_edge)
        elif isinstance(value, date):
            is_settled = datetime.combine(value, time.max) < self._local_edge
        elif isinstance(value, int | float | Decimal):
            number = float(value)
            is_recent = any(first <= number <= last for first, last in self._recent_numbers)
            is_settled = math.isfinite(number) and not is_recent
        else:
            is_settled = value not in (None, "")
        if not is_settled:
            return None
        return key_text(bytes(raw) if isinstance(raw, memoryview) else raw)


def _earliest_local(edge: datetime, zone: tzinfo | None) -> datetime:
    """The least that a clock without a zone can show from `edge` on."""
    in_utc = edge.astimezone(UTC).replace(tzinfo=None)
    if zone is None:
        return in_utc - _FURTHEST_WEST
    # Clocks may be about to go back. And SQLite's CURRENT_TIMESTAMP is in UTC, whatever the zone.
    moments = (edge, edge + timedelta(hours=3))
    offsets = [moment.astimezone(zone).utcoffset() or timedelta() for moment in moments]
    return in_utc + min(*offsets, timedelta())
