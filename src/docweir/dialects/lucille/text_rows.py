"""What the CSV and the JSON handler share: their lines, and the ids of their rows."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from docweir.core.errors import ConfigError
from docweir.core.kinds import Handler
from docweir.core.options import TextList, option
from docweir.dialects.lucille.base import LucilleOptions, shortest

_BLOCK = 1 << 18
_FORMAT_TOKEN = re.compile(
    r"(?P<text>[^%]+)|%(?P<fixed>[%n])"
    r"|%(?:(?P<number>[1-9]\d*)\$|(?P<again><))?(?P<shape>(?:-?[1-9]\d*)?(?:\.\d+)?)(?P<case>[sS])"
    r"|%.?"
)


class TextRows(Handler):
    id_field: TextList = option([], "The fields whose texts make a row's id, joined by `_`.")
    id_format: str | None = option(None, "A format of Java's that joins them, such as `%s/%s`.")

    def check(self) -> None:
        self._joined: Callable[[Sequence[str]], str] = "_".join
        if self.id_field and self.id_format is not None:
            self._joined = _formatter(self.id_format, len(self.id_field))

    def _lines(self, stream: BinaryIO, path: str) -> Iterator[str]:
        return chain.from_iterable(self._blocks(stream, path))

    def _blocks(self, stream: BinaryIO, path: str) -> Iterator[list[str]]:
        # Nothing is detected, since an id has to come out as it does in Lucille.
        text, count, has_warned = io.TextIOWrapper(stream, "utf-8-sig", "replace"), 0, False
        try:
            for lines in iter(partial(text.readlines, _BLOCK), []):
                if not has_warned and "\ufffd" in "".join(lines):
                    first = next(n for n, line in enumerate(lines, count + 1) if "\ufffd" in line)
                    self.log.warning(
                        "%s, line %d: what is not UTF-8 reads as U+FFFD. Save the file as UTF-8",
                        *(path, first),
                    )
                    has_warned = True
                count += len(lines)
                yield lines
        finally:
            if not stream.closed:
                text.detach()


def other_separator(cells: Sequence[str]) -> str | None:
    """What a row that has come out as one cell seems to be separated by."""
    return next((one for one in "\t;," if one in cells[0]), None) if len(cells) == 1 else None


def id_options(options: LucilleOptions, *, takes_several: bool = True) -> dict[str, Any]:
    several = options.texts("idFields", []) if takes_several else []
    names = [one] if (one := options.maybe_text("idField")) is not None else several
    return {"id_field": shortest(names) or None, "id_format": options.maybe_text("docIdFormat")}


def _formatter(written: str, count: int) -> Callable[[Sequence[str]], str]:
    """`String.format` for so many texts."""
    parts: list[str | tuple[int, str, bool]] = []
    following, place = 0, -1
    for token in _FORMAT_TOKEN.finditer(written):
        if not token["case"]:
            if not (text := token["text"] or {"%": "%", "n": "\n"}.get(token["fixed"])):
                raise ConfigError(
                    f"the id's format has '{token[0]}', but only %s takes a text.",
                    option="id_format",
                )
            parts.append(text)
            continue
        if token["number"]:
            place = int(token["number"]) - 1
        elif not token["again"]:
            place, following = following, following + 1
        if not 0 <= place < count:
            raise ConfigError(
                f"the id's format takes more texts than the {count} that the id's fields give.",
                option="id_format",
            )
        parts.append((place, f"%{token['shape']}s", token["case"] == "S"))

    def filled(texts: Sequence[str], place: int, shape: str, in_capitals: bool) -> str:
        return (shape % texts[place]).upper() if in_capitals else shape % texts[place]

    return lambda texts: "".join(p if isinstance(p, str) else filled(texts, *p) for p in parts)
