"""Cutting a text into pieces of bounded size, at bounds that an edit elsewhere does not move.

Filling each piece from the left would let one new paragraph shift every later bound. Instead the
text is cut at every paragraph, and the cuts are closed again in an order that a hash of the text
after each decides, wherever the joined piece still fits. A cut then depends on its surroundings
alone, and no two neighbours are left that would fit into one piece.
"""

import re
import unicodedata
from collections.abc import Iterator
from zlib import crc32

Span = tuple[int, int]

_CLOSERS = "\"')\\]»’”」』）"
_FULL_STOPS = ".!?…؟।"
_WIDE_FULL_STOPS = "。！？｡"

# From the best place to cut to the worst. Group 1 is the gap, which goes into neither piece.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r"(\n(?:[^\S\n]*+\n\s*+|(?=#{1,6} )))",
        rf"[{_FULL_STOPS}{_WIDE_FULL_STOPS}][{_CLOSERS}]{{0,3}}+([^\S\n]*+\n\s*+)",
        # Not before a small letter, as in "e.g. this", nor after an initial or a title.
        rf"[{_FULL_STOPS}{_WIDE_FULL_STOPS}](?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!\bMrs\.)"
        rf"(?:(?<=[{_WIDE_FULL_STOPS}])[{_WIDE_FULL_STOPS}{_CLOSERS}]*+"
        rf"|[{_CLOSERS}]{{0,3}}+(?=\s++[^a-z]))(\s*+)",
        rf"[{_FULL_STOPS}][{_CLOSERS}]{{0,3}}+(\s++)",
        r"(\n\s*+)",
        r"(\s++)",
        r"[，、；：,;/\u200b]()",
    )
]
_NOT_SPACE = re.compile(r"\S")
_MARKDOWN_HEADING = re.compile(r"#{1,6} [^\n]*+|[^\n]++\n[=-]{3,}+\s*")
_PLAIN_HEADING = re.compile(rf"[^\n]*[^\s,;{_FULL_STOPS}{_WIDE_FULL_STOPS}]\s*")
_LONGEST_HEADING = 100
_HEADING_LINE = re.compile(rf"#{{1,6}} [^\n]{{0,{_LONGEST_HEADING}}}\n")
_LEAST_HASHED = 24

# A long text is cut a window at a time. Both lengths are in pieces. The pieces near a window's
# end are cut again with the next, so that it does not matter where the window ends.
_WINDOW = 128
_MARGIN = 12


def split_text(text: str, size: int, overlap: int = 0) -> Iterator[str]:
    """Pieces of at most `size` characters, which leave out only the space between them.

    Each starts with up to `overlap` characters from the end of the one before.
    """
    text = text.strip()
    if len(text) <= size:
        if text:
            yield text
        return
    previous = None
    for start, end in _spans(text, size - overlap):
        if overlap and previous:
            start = _overlap_start(text, previous, start, overlap)
        if piece := text[start:end].strip():
            yield piece
            previous = start, end


def _spans(text: str, size: int) -> Iterator[Span]:
    start = 0
    while (window_end := start + _WINDOW * size) < len(text):
        for span in _cut(text, start, start, window_end, size, 0):
            if span[1] > window_end - _MARGIN * size:
                start = span[0]
                break
            yield span
        else:
            following = _NOT_SPACE.search(text, window_end)
            start = following.start() if following else len(text)
    yield from _cut(text, start, start, len(text), size, 0)


def _cut(text: str, start: int, body: int, end: int, size: int, level: int) -> list[Span]:
    """Spans that fit, cut at the breaks of `level` or worse. Up to `body` lies a heading."""
    if level == len(_BREAKS):
        return _cut_anywhere(text, start, end, size)
    parts = []
    for found in _BREAKS[level].finditer(text, body, end):
        gap_start, gap_end = found.span(1)
        if gap_start > body:
            parts.append((start, body, gap_start))
        start = body = gap_end
    if body < end:
        parts.append((start, body, end))
    if level == 0:
        parts = _with_headings_joined(text, parts, size)
    spans = []
    for start, body, end in parts:
        if end - start > size:
            end = start + len(text[start:end].rstrip())
            if level == 0 and (heading := _HEADING_LINE.match(text, body, end)):
                body = heading.end()
        if end - start <= size:
            spans.append((start, end))
        elif body > start and level == len(_BREAKS) - 2:
            # Not even the first word fits beside the heading.
            spans += _cut(text, start, start, end, size, level)
        else:
            spans += _cut(text, start, body, end, size, level + 1)
    return _merged(text, spans, size)


def _with_headings_joined(
    text: str, paragraphs: list[tuple[int, int, int]], size: int
) -> list[tuple[int, int, int]]:
    joined: list[tuple[int, int, int]] = []
    after_marked = after_plain = False
    for start, body, end in paragraphs:
        marked = plain = False
        if end - start <= _LONGEST_HEADING:
            marked = _MARKDOWN_HEADING.fullmatch(text, start, end) is not None
            plain = not marked and _PLAIN_HEADING.fullmatch(text, start, end) is not None
        # A short line heads only real text, and is too weak a sign to cut a paragraph for.
        if after_marked or (after_plain and not marked and not plain):
            heading = joined[-1][0]
            fits = end - heading <= size
            if fits or (start - heading <= size // 2 and (after_marked or end - start > size)):
                start = joined.pop()[0]
        joined.append((start, body, end))
        after_marked, after_plain = marked, plain
    return joined


def _merged(text: str, spans: list[Span], size: int) -> list[Span]:
    if len(spans) < 2:
        return spans
    # Cut n lies before span n. CRC alone would rank numbered paragraphs in a regular pattern.
    ranks = {
        cut: crc32(text[start : max(end, start + _LEAST_HASHED)].encode("utf-8", "surrogatepass"))
        * 0x9E3779B1
        & 0xFFFFFFFF
        for cut, (start, end) in enumerate(spans)
        if cut and end - spans[cut - 1][0] <= size
    }
    # For the first and the last span of a piece, the span at its other end.
    other_end = list(range(len(spans)))
    for cut in sorted(ranks, key=ranks.__getitem__):
        first, last = other_end[cut - 1], other_end[cut]
        if spans[last][1] - spans[first][0] <= size:
            other_end[first], other_end[last] = last, first
    pieces = []
    first = 0
    while first < len(spans):
        last = other_end[first]
        pieces.append((spans[first][0], spans[last][1]))
        first = last + 1
    return pieces


def _cut_anywhere(text: str, start: int, end: int, size: int) -> list[Span]:
    spans = []
    while end - start > size:
        limit = start + size
        nearby = range(limit, max(start, limit - 16), -1)
        cut = next((at for at in nearby if _starts_a_letter(text, at)), limit)
        spans.append((start, cut))
        start = cut
    return [*spans, (start, end)]


def _starts_a_letter(text: str, at: int) -> bool:
    """False before an accent, and on either side of the joiner inside an emoji."""
    return unicodedata.category(text[at])[0] != "M" and "\u200d" not in text[at - 1 : at + 1]


def _overlap_start(text: str, previous: Span, start: int, overlap: int) -> int:
    """The first start of a word within `overlap` characters before `start`."""
    earliest = start - overlap
    if earliest <= previous[0]:
        return previous[0]
    if gap := _BREAKS[-2].search(text, earliest - 1, previous[1]):
        return gap.end()
    # Half a word is of no use, but in a script without spaces any place will do.
    ends_with_a_word = previous[1] < start and text[earliest].isascii()
    return start if ends_with_a_word else earliest
