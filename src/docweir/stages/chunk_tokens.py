"""Counting a text's tokens, with a tokenizer or by an estimate."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

import pydantic

from docweir.clients.hub import HUB_NAME, download, plain_tokenizer, well_formed
from docweir.core import registry
from docweir.core.component import Context, start_on
from docweir.core.errors import DocweirError, describe
from docweir.core.extras import require
from docweir.core.kinds import Fetcher
from docweir.core.options import config_path

_FILE_NAME = "tokenizer.json"
_SCHEME = re.compile(r"[A-Za-z][\w+.-]+:")


class _Source(NamedTuple):
    written: str
    file: Path | None
    """As a Path among the options, a local file's content is part of the fingerprint."""


def _source(given: Any) -> _Source:
    if isinstance(given, _Source):
        return given
    if not isinstance(given, str | os.PathLike) or not (written := os.fspath(given)):
        raise ValueError(f"should be a model's name on the Hugging Face Hub, or a {_FILE_NAME}")
    if _SCHEME.match(written):
        return _Source(written, None)
    path = config_path(written)
    if written.endswith(".json") or os.path.isfile(path):
        return _Source(written, path)
    if os.path.isdir(path) or not HUB_NAME.fullmatch(written):
        return _Source(written, path / _FILE_NAME)
    return _Source(written, None)


TokenizerSource = Annotated[_Source, pydantic.PlainValidator(_source, json_schema_input_type=str)]


class Counting(NamedTuple):
    count: Callable[[str], int]
    special: int
    """How many tokens, such as [CLS], are added to each text. `count` leaves them out."""


def load_tokenizer(source: _Source, fetcher: Fetcher | None, context: Context) -> Counting:
    require("tokenizers", "tokens")
    try:
        encode = plain_tokenizer(_read(source, fetcher, context)).encode
        special = len(encode(""))
    except Exception as error:
        cause = " ".join(describe(error).split())
        raise DocweirError(f"cannot load the tokenizer '{source.written}': {cause}") from error

    def count(text: str) -> int:
        return len(encode(well_formed(text), add_special_tokens=False))

    return Counting(count, special)


def _read(source: _Source, fetcher: Fetcher | None, context: Context) -> bytes:
    with ExitStack() as stack:
        if fetcher is None and _SCHEME.match(source.written):
            fetcher = cast(Fetcher, registry.build("fetcher", "default"))
            start_on(stack, fetcher, context)
        if fetcher is not None:
            return stack.enter_context(fetcher.open(source.written)).read()
    return (source.file or download(source.written, _FILE_NAME)).read_bytes()


def _tenths(byte: int) -> int:
    # Some vocabularies have no token longer than a byte for a script, nor for the space before it.
    if byte >= 0x80:
        return 12 if byte >= 0xE0 else 10
    if byte == ord(" "):
        return 7
    return 4 if chr(byte).islower() else 9 if chr(byte).isupper() else 10


_TENTHS_OF_A_TOKEN = bytes(map(_tenths, range(256)))


def _estimate(text: str) -> int:
    tenths = sum(text.encode(errors="surrogatepass").translate(_TENTHS_OF_A_TOKEN))
    return (tenths + 9) // 10 + text.count("  ")


ESTIMATE = Counting(_estimate, special=2)
