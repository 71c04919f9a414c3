"""Lucille's ChunkText."""

import re
from typing import Literal

from docweir.core.document import Document
from docweir.core.errors import ConfigError
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects.java import patterns
from docweir.dialects.java.strings import is_blank, length, substring, trim
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.values import first_text_or_null, put
from docweir.dialects.translation import Entry, entry
from docweir.formats.sentences import sentences

_METHODS = ("sentence", "paragraph", "fixed", "custom")
_SPACES = re.compile(r"[\s\x85\u2028\u2029]+", re.ASCII)
_LINE_BREAK = re.compile(r"\r\n|[\n-\r\x85\u2028\u2029]")


@LUCILLE.offers("chunk")
class LucilleChunk(Stage):
    """Cut a text into pieces, merge and overlap them, and attach each as a child."""

    field: str = option(..., "The field with the text.")
    into: str = option("text", "Each child's field for its piece.")
    by: Literal["sentence", "paragraph", "fixed", "custom"] = option("sentence", "Where to cut.")
    size: int | None = option(None, "For `fixed`: the length of a piece.", ge=1)
    pattern: str | None = option(None, "For `custom`: a Java pattern to cut at.")
    clean: bool = option(False, "Turn line breaks into spaces.")
    min_piece: int = option(0, "Gather pieces until they are this long.")
    max_piece: int = option(0, "Cut pieces to this length, and lose the rest.")
    merge: int = option(1, "How many pieces make a chunk.", ge=1)
    overlap: int | None = option(None, "How many of them it shares with the next.", ge=0)
    overlap_percent: int = option(0, "How much to add of each neighbour.", ge=0, le=100)
    max_length: int = option(0, "Cut chunks to this length, and lose the rest.")

    def check(self) -> None:
        if self.by == "fixed" and self.size is None:
            raise ConfigError("cutting at fixed lengths needs a length.", option="by")
        if self.by == "custom":
            if not self.pattern:
                raise ConfigError("custom cutting needs a pattern.", option="by")
            self._pattern = patterns.compiled(self.pattern)
        if self.overlap is not None and self.overlap_percent:
            raise ConfigError("overlap by chunks or by a percentage, not both.", option="overlap")
        if (self.overlap or 0) >= self.merge:
            raise ConfigError("the overlap should be below the number merged.", option="overlap")

    def process(self, doc: Document) -> None:
        text = first_text_or_null(doc, self.field)
        if text is None or is_blank(text):
            return
        pieces = self._cut(text)
        if self.clean:
            pieces = [trim(_SPACES.sub(_without_breaks, piece)) for piece in pieces]
        pieces = _shortened(self._gathered(pieces), self.max_piece)
        chunks = _shortened(self._overlapped(self._merged(pieces)), self.max_length)
        offset = 0
        for number, chunk in enumerate(chunks, 1):
            fields = {"parent_id": doc.id, "offset": offset, "length": length(chunk)}
            fields |= {"chunk_number": number, "total_chunks": len(chunks)}
            put(child := Document(f"{doc.id}-{number}", fields), self.into, chunk)
            doc.attach(child)
            offset += length(chunk)

    def _cut(self, text: str) -> list[str]:
        if self.by == "custom":
            return patterns.split(self._pattern, text)
        if self.by == "sentence":
            return sentences(text)
        if self.by == "paragraph":
            return _paragraphs(text)
        size, units = self.size or 1, text.encode("utf-16-le", "surrogatepass")
        starts = range(0, len(units), 2 * size)
        return [units[at : at + 2 * size].decode("utf-16-le", "ignore") for at in starts]

    def _gathered(self, pieces: list[str]) -> list[str]:
        if self.min_piece <= 0 or len(pieces) < 2:
            return pieces
        gathered: list[str] = []
        waiting, size = [], 0
        for piece in pieces:
            waiting.append(piece)
            size += length(piece) + 1
            if size >= self.min_piece:
                gathered.append(trim(" ".join(waiting)))
                waiting, size = [], 0
        if waiting:
            gathered[-1:] = [" ".join([*gathered[-1:], trim(" ".join(waiting))])]
        return gathered

    def _merged(self, pieces: list[str]) -> list[str]:
        if self.merge == 1 or len(pieces) < 2:
            return pieces
        overlap = self.overlap or 0
        # Lucille gives nothing where there are no more pieces than the overlap, and loses the text.
        starts = range(0, max(len(pieces) - overlap, 1), self.merge - overlap)
        return [trim(" ".join(pieces[start : start + self.merge])) for start in starts]

    def _overlapped(self, chunks: list[str]) -> list[str]:
        if not self.overlap_percent or len(chunks) < 2:
            return chunks
        overlapped = []
        for before, own, after in zip(["", *chunks], chunks, [*chunks[1:], ""], strict=False):
            size = length(own) * self.overlap_percent // 100
            tail = substring(before, max(length(before) - size, 0))
            overlapped.append(trim(f"{tail} {own} {substring(after, 0, size)}"))
        return overlapped


def _without_breaks(spaces: re.Match[str]) -> str:
    return " " if _LINE_BREAK.search(spaces[0]) else spaces[0]


def _shortened(pieces: list[str], most: int) -> list[str]:
    return [trim(substring(one, 0, most)) if 0 < most < length(one) else one for one in pieces]


def _paragraphs(text: str) -> list[str]:
    pieces, at = [], 0
    for spaces in _SPACES.finditer(text):
        if len(_LINE_BREAK.findall(spaces[0])) > 1:
            pieces.append(text[at : spaces.start()])
            at = spaces.end()
    return [*pieces, text[at:]] if text[at:] else pieces


@LUCILLE.translates(
    "stage",
    "ChunkText",
    differs="Sentences are found by rules, not by OpenNLP's model, so some ends differ. "
    "A text of no more pieces than `chunksToOverlap` gives one chunk, where Lucille gives none.",
)
def _chunk_text(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.chunk",
        field=options.text("source"),
        into=options.text("dest", "text"),
        by=options.choice("chunkingMethod", _METHODS, "sentence"),
        size=options.bounded("lengthToSplit", 1, default=None),
        pattern=options.maybe_text("regex"),
        clean=options.flag("cleanChunks", False),
        min_piece=options.maybe_whole("preMergeMinChunkLen"),
        max_piece=options.maybe_whole("preMergeMaxChunkLen"),
        merge=options.bounded("chunksToMerge", 1, default=None),
        overlap=options.bounded("chunksToOverlap", 0, default=None),
        overlap_percent=options.bounded("overlapPercentage", 0, 100, default=None),
        max_length=options.maybe_whole("characterLimit"),
    )
