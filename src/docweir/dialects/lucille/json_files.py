"""JsonFileHandler."""

import json
from collections.abc import Iterator
from typing import BinaryIO, NoReturn

from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError
from docweir.core.json_values import NUMBER_TOO_LONG, TOO_DEEP, is_too_deep, syntax_fault
from docweir.core.options import TextList, option
from docweir.dialects.java.strings import WHITESPACE
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.text_rows import TextRows, id_options
from docweir.dialects.lucille.values import text_of
from docweir.dialects.translation import Entry, entry


def _refuse_constant(name: str) -> NoReturn:
    raise DocumentError(f"not valid JSON: {name} is no number")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


@LUCILLE.offers("jsonl")
class LucilleJsonLines(TextRows):
    """Read UTF-8 JSON Lines up to the first bad line. Without `id_field` each needs an `id`."""

    fields: TextList = option([], "Keep only these top-level fields.")
    exclude_fields: TextList = option([], "Leave out these top-level fields.")

    def check(self) -> None:
        super().check()
        for name in self.id_field or ["id"]:
            is_unlisted = self.id_field and self.fields and name not in self.fields
            if is_unlisted or name in self.exclude_fields:
                raise ConfigError(
                    f"the id is made of '{name}', so that field cannot be left out.",
                    option="fields" if is_unlisted else "exclude_fields",
                )

    def read(self, stream: BinaryIO, path: str) -> Iterator[Document]:
        for number, line in enumerate(self._lines(stream, path), 1):
            if text := line.strip(WHITESPACE):
                try:
                    record = self._record(text)
                except DocumentError as error:
                    raise DocumentError(
                        f"line {number}: {error}. The rest of the file is not read"
                    ) from error
                yield record

    def _record(self, text: str) -> Document:
        fields = _object(text)
        if self.id_field:
            row_id = self._joined([text_of(fields.get(name)) or "" for name in self.id_field])
            if not (row_id or self.id_prefix):
                raise DocumentError(f"no id: '{self.id_field[0]}' is missing or empty")
        elif isinstance(own := fields.get("id"), str) and own:
            row_id = own
        else:
            raise DocumentError("no id: 'id' should be a text that is not empty")
        for name in ("id", *self.exclude_fields):
            fields.pop(name, None)
        if self.fields:
            fields = {name: value for name, value in fields.items() if name in self.fields}
        return Document(row_id, fields)


def _object(text: str) -> dict[str, object]:
    if text == "{" or text.startswith("["):
        raise DocumentError("expected one whole object on each line, as in JSON Lines")
    try:
        # Jackson stops at the end of the value, so a comma after it does no harm.
        value, _ = _DECODER.raw_decode(text)
    except json.JSONDecodeError as error:
        raise DocumentError(syntax_fault(error)) from None
    except RecursionError:
        raise DocumentError(TOO_DEEP) from None
    except ValueError:
        raise DocumentError(NUMBER_TOO_LONG) from None
    if not isinstance(value, dict):
        raise DocumentError("expected an object")
    if is_too_deep(value, text):
        raise DocumentError(TOO_DEEP)
    return value


@LUCILLE.translates("handler", "JsonFileHandler")
def _json_handler(options: LucilleOptions) -> Entry:
    # `ignoreFields` is the older name.
    left_out = [*options.texts("blacklist", []), *options.texts("ignoreFields", [])]
    return entry(
        "lucille.jsonl",
        **id_options(options),
        fields=options.texts("whitelist", []) or None,
        exclude_fields=left_out or None,
    )
