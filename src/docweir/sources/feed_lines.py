"""Reading the lines of a growing file, so that the reading can resume after any of them."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple
from zlib import crc32

from docweir.core.charset import decode

MAX_LINE_BYTES = 32_000_000

_BLOCK_BYTES = 1 << 18
# UTF-32 first: its little-endian characters start like those of UTF-16.
_WIDE_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_FIRST_CHARACTERS = "\ufeff\x1e{[ \t\r\n"


class Mark(NamedTuple):
    """A place in the file, with the checksum of all that lies before it."""

    offset: int = 0
    line_ends: int = 0
    checksum: int = 0


class Line(NamedTuple):
    number: int
    text: str | None
    """None if the line is over the limit."""
    is_ended: bool
    after: Mark


def still_leads_to(file: BinaryIO, mark: Mark) -> bool:
    """Whether the bytes before the mark are those that were there when it was made."""
    file.seek(0)
    checksum, left = 0, mark.offset
    while left > 0 and (block := file.read(min(left, _BLOCK_BYTES))):
        checksum, left = crc32(block, checksum), left - len(block)
    return left == 0 and checksum == mark.checksum


def lines_after(file: BinaryIO, mark: Mark, codec: str | None) -> Iterator[Line]:
    """The lines that are not empty. Without `codec`, the encoding is detected."""
    file.seek(0)
    wide = _wide_codec(file.read(4))
    for batch in _batches(file, mark, wide or "ascii"):
        texts = _decoded([raw or b"" for _, raw, _, _ in batch], wide or codec)
        for (number, raw, is_ended, after), text in zip(batch, texts, strict=True):
            yield Line(number, None if raw is None else text, is_ended, after)


def _wide_codec(head: bytes) -> str | None:
    for codec in _WIDE_CODECS:
        if head.startswith(tuple(char.encode(codec) for char in _FIRST_CHARACTERS)):
            return codec
    return None


_RawLine = tuple[int, bytes | None, bool, Mark]


def _batches(file: BinaryIO, mark: Mark, codec: str) -> Iterator[list[_RawLine]]:
    """The lines that end in each block, and at last the one that has no end."""
    cr, lf = "\r".encode(codec), "\n".encode(codec)
    unit, line_end = len(lf), re.compile(b"%b|%b" % (cr, lf))
    offset, line_ends, checksum = mark
    file.seek(max(0, offset - unit))
    follows_cr = offset > 0 and file.read(unit) == cr
    open_line, open_size, spare = bytearray(), 0, b""
    while block := file.read(_BLOCK_BYTES):
        # A writer may be halfway through a character of several bytes.
        block = spare + block
        whole = len(block) - len(block) % unit
        block, spare = block[:whole], block[whole:]
        batch: list[_RawLine] = []
        start = 0
        for found in line_end.finditer(block):
            if found.start() % unit:
                continue
            piece, start = block[start : found.end()], found.end()
            offset, checksum = offset + len(piece), crc32(piece, checksum)
            size = open_size + len(piece) - unit
            line_ends += bool(size) or not (follows_cr and found[0] == lf)
            follows_cr = found[0] == cr
            if size:
                raw = None if size > MAX_LINE_BYTES else bytes(open_line) + piece[:-unit]
                batch.append((line_ends, raw, True, Mark(offset, line_ends, checksum)))
                open_line, open_size = bytearray(), 0
        rest = block[start:]
        offset, checksum = offset + len(rest), crc32(rest, checksum)
        open_size += len(rest)
        if open_size <= MAX_LINE_BYTES:
            open_line += rest
        yield batch
    if open_size:
        raw = None if open_size > MAX_LINE_BYTES else bytes(open_line)
        yield [(line_ends + 1, raw, False, Mark(offset, line_ends, checksum))]


def _decoded(lines: list[bytes], codec: str | None) -> list[str]:
    if codec and codec != "utf-8":
        return [line.decode(codec, "replace") for line in lines]
    texts, legacy = [], {}
    for index, line in enumerate(lines):
        try:
            texts.append(line.decode())
        except UnicodeDecodeError:
            texts.append(line.decode(errors="replace"))
            legacy[index] = line
    if legacy and not codec:
        # One line is seldom enough to tell a code page by, so they are judged together.
        guessed = decode(b"\n".join(legacy.values())).split("\n")
        if len(guessed) == len(legacy):
            for index, text in zip(legacy, guessed, strict=True):
                texts[index] = text
    return texts
