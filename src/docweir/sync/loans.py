"""Putting back in order the results of an item whose records several workers share."""

import tempfile
from collections import deque
from collections.abc import Iterator
from typing import IO

import msgspec

from docweir.workers.frames import read_frame, write_frame
from docweir.workers.messages import Lent, Part, Result

MOST_HELD_BYTES = 12 << 20
_BYTES_OF_A_RESULT = 400

_decode = msgspec.msgpack.Decoder(list[Result]).decode

_Held = tuple[list[Result], int] | int
"""Results with their size, or their place in the temporary file."""


class Shelf:
    """Results that wait for earlier ones. Beyond a bound they wait in a temporary file, so that a
    slow lot neither fills the memory nor stops the worker that reads."""

    def __init__(self) -> None:
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._in_file = 0

    def put(self, results: list[Result]) -> _Held:
        outputs = (output for one in results if type(one) is Part for output in one.outputs)
        size = sum([len(output.data) for output in outputs]) + len(results) * _BYTES_OF_A_RESULT
        if self._bytes + size <= MOST_HELD_BYTES:
            self._bytes += size
            return results, size
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        place = self._file.seek(0, 2)
        write_frame(self._file, msgspec.msgpack.encode(results))
        self._in_file += 1
        return place

    def take(self, held: _Held) -> list[Result]:
        if not isinstance(held, int):
            self._bytes -= held[1]
            return held[0]
        assert self._file is not None
        self._file.seek(held)
        results = _decode(read_frame(self._file) or b"")
        self._in_file -= 1
        if not self._in_file:
            self.close()
        return results

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


class Stretch:
    """The results of one lot, or those that the reading worker has given between two lots."""

    def __init__(self, shelf: Shelf, *, is_complete: bool) -> None:
        self._shelf = shelf
        self._held: deque[_Held] = deque()
        self.is_complete = is_complete
        self.is_given_up = False

    def add(self, results: list[Result]) -> None:
        if results and not self.is_given_up:
            self._held.append(self._shelf.put(results))

    def drain(self) -> Iterator[list[Result]]:
        while self._held:
            yield self._shelf.take(self._held.popleft())

    def discard(self) -> None:
        deque(self.drain(), maxlen=0)


class Line:
    """The results of one item, from its first loan until none is open."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._stretches: deque[Stretch] = deque()
        self._unplaced: dict[int, Stretch] = {}
        """The lots whose notices are still on their way."""

    @property
    def is_empty(self) -> bool:
        return not (self._stretches or self._unplaced)

    def open_lot(self, number: int) -> Stretch:
        self._unplaced[number] = Stretch(self._shelf, is_complete=False)
        return self._unplaced[number]

    def add(self, results: list[Result]) -> None:
        """What the reading worker has sent of the item, with the notices of its loans."""
        start = 0
        for place, lent in [(n, one) for n, one in enumerate(results) if isinstance(one, Lent)]:
            self._add_own(results[start:place])
            self._stretches.append(self._unplaced.pop(lent.lot))
            start = place + 1
        self._add_own(results[start:])

    def _add_own(self, results: list[Result]) -> None:
        self._stretches.append(Stretch(self._shelf, is_complete=True))
        self._stretches[-1].add(results)

    def due(self) -> Iterator[list[Result]]:
        """The results before which none is missing."""
        while self._stretches and self._stretches[0].is_complete:
            yield from self._stretches.popleft().drain()

    def give_up(self) -> None:
        for stretch in (*self._stretches, *self._unplaced.values()):
            stretch.is_given_up = True
            stretch.discard()
