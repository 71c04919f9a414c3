"""Norconex's transformers that take a value apart."""

from docweir.core.errors import DocumentError
from docweir.core.options import option
from docweir.dialects.java import patterns
from docweir.dialects.java.strings import is_blank
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexRewrites
from docweir.dialects.translation import Entry, entry

# The prefixes of a path grow with the square of its depth.
_MOST_LEVELS = 1000


class _Divides(NorconexRewrites):
    separator: str = option(..., "What stands between the pieces.", min_length=1)
    literal: bool = option(True, "With false, the separator is a Java pattern.")

    def check(self) -> None:
        pattern = patterns.quote(self.separator) if self.literal else self.separator
        self._separator = patterns.compiled(pattern)

    def _pieces(self, text: str) -> tuple[list[str], list[str]]:
        """All of them, and the separators between them."""
        found = list(patterns.matches(self._separator, text))
        starts = [0, *(one.end() for one in found)]
        ends = [*(one.start() for one in found), len(text)]
        pieces = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        return pieces, [one[0] for one in found]


@NORCONEX.offers("split")
class NorconexSplit(_Divides):
    """Split each value. Which empty pieces stay depends on what is split, and by what."""

    def _results(self, text: str) -> list[str]:
        pieces, _ = self._pieces(text)
        if self.field is None:
            return pieces[not pieces[0] : len(pieces) - (not pieces[-1])]
        if not self.literal:
            return [piece for piece in pieces if not is_blank(piece)]
        return [*filter(None, pieces[:-1]), pieces[-1]] if text else []


@NORCONEX.translates("handler", "SplitTransformer")
def _split(options: NorconexOptions) -> list[Entry]:
    def split(one: NorconexOptions) -> Entry:
        field = one.matcher("fieldMatcher")
        return entry(
            "norconex.split",
            field=field,
            separator=one.text("separator"),
            literal=not one.flag("separatorRegex", False),
            **(one.target() if field is None else one.target(None)),
        )

    return list(map(split, options.sections("operations")))


@NORCONEX.offers("expand_hierarchy")
class NorconexExpandHierarchy(_Divides):
    """Turn each path into all its prefixes. A leading separator stays."""

    new_separator: str | None = option(None, "What is to stand there. Default: what has matched.")
    keep_empty: bool = option(False, "Each of repeated separators makes a level.")

    def _results(self, text: str) -> list[str]:
        (path, *steps), separators = self._pieces(text)
        if len(steps) >= _MOST_LEVELS:
            raise DocumentError(f"the path {text[:40]!r}... has more than {_MOST_LEVELS} levels")
        paths, is_open = [path] if path else [], False
        for separator, step in zip(separators, steps, strict=True):
            if is_open and self.keep_empty:
                paths.append(path)
            if self.keep_empty or step:
                path += self.new_separator or separator
            if step:
                paths.append(path := path + step)
            is_open = not step
        return paths


@NORCONEX.translates("handler", "HierarchyTransformer")
def _hierarchy(options: NorconexOptions) -> list[Entry]:
    return [
        entry(
            "norconex.expand_hierarchy",
            field=one.text("fromField"),
            separator=one.text("fromSeparator"),
            literal=not one.flag("regex", False),
            new_separator=one.maybe_text("toSeparator"),
            keep_empty=one.flag("keepEmptySegments", False),
            **one.target(None),
        )
        for one in options.sections("operations")
    ]
