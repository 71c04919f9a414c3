"""The suite for handlers."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from random import Random
from typing import Any, ClassVar

from docweir.core.errors import DocumentError
from docweir.core.kinds import Handler
from docweir.core.options import relative_to
from docweir.testing.damage import require_document_errors
from docweir.testing.harness import WORDS, as_stored, missing_hook, started, words_in

_ROWS_OF_A_LARGE_FILE = 20_000


class _Download(io.RawIOBase):
    """Bytes as they come from a bucket or an archive: with no name, descriptor or way back."""

    def __init__(self, content: bytes) -> None:
        self._content = io.BytesIO(content)
        self.taken = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._content.readinto(buffer)
        self.taken += count
        return count


class HandlerContract:
    """What every handler has to do. Define `make_handler` and `make_file`."""

    file_name: ClassVar[str] = "sample"
    """The name that the files go by. No such file exists."""
    needs_seeking: ClassVar[bool] = False
    """Set this for a format that cannot be read from front to back, such as one in a ZIP file."""

    def make_handler(self, folder: Path) -> Handler:
        """A new handler, not started. Each check has an empty `folder` of its own."""
        raise missing_hook(self, "make_handler")

    def make_file(self, texts: list[str]) -> bytes:
        """A sound file with a record for each text. The texts differ, and are single words."""
        raise missing_hook(self, "make_file")

    def test_a_stream_that_is_no_file_gives_every_record_in_order(self, tmp_path: Path) -> None:
        with self._started(tmp_path) as handler:
            records = self._records(handler, self.make_file(list(WORDS)))
        assert [words_in([record]) for record in records] == [[word] for word in WORDS]

    def test_ids_differ_from_each_other(self, tmp_path: Path) -> None:
        with self._started(tmp_path) as handler:
            ids = [record["id"] for record in self._records(handler, self.make_file(list(WORDS)))]
        assert len(set(ids)) == len(WORDS), f"the ids are {ids}"

    def test_the_same_bytes_give_the_same_records(self, tmp_path: Path) -> None:
        content, readings = self.make_file(list(WORDS)), []
        for _ in range(2):
            with self._started(tmp_path) as handler:
                readings += [self._records(handler, content) for _ in range(2)]
        assert readings[1:] == readings[:-1]

    def test_a_record_added_at_the_end_changes_no_other(self, tmp_path: Path) -> None:
        with self._started(tmp_path) as handler:
            before = self._records(handler, self.make_file(list(WORDS[:-1])))
            assert self._records(handler, self.make_file(list(WORDS)))[:-1] == before

    def test_the_id_prefix_is_left_to_the_caller(self, tmp_path: Path) -> None:
        content = self.make_file(list(WORDS))
        with self._started(tmp_path) as handler:
            before = self._records(handler, content)
            handler.id_prefix += "prefix-"
            assert self._records(handler, content) == before

    def test_records_come_lazily(self, tmp_path: Path) -> None:
        # Random, so that a compressed format stays large too.
        chance = Random(0)
        texts = [f"x{chance.randbytes(100).hex()}" for _ in range(_ROWS_OF_A_LARGE_FILE)]
        content = self.make_file(texts)
        download = _Download(content)
        stream = io.BytesIO(content) if self.needs_seeking else io.BufferedReader(download)
        with self._started(tmp_path) as handler, stream:
            records = handler.read(stream, self.file_name)
            assert isinstance(records, Iterator), "`read` should yield its records"
            as_stored(next(records))
            assert download.taken < len(content) / 2, "the file was read before the first record"
            assert 1 + sum(1 for _ in records) == len(texts)

    def test_a_damaged_file_gives_records_or_document_errors(self, tmp_path: Path) -> None:
        sound = self.make_file(list(WORDS))
        with self._started(tmp_path) as handler:
            before = self._records(handler, sound)
            require_document_errors(
                lambda content: self._records(handler, content, bad_rows=True), sound
            )
            assert self._records(handler, sound) == before

    def _started(self, folder: Path) -> AbstractContextManager[Handler]:
        with relative_to(folder):
            return started(self.make_handler(folder), folder)

    def _records(
        self, handler: Handler, content: bytes, *, bad_rows: bool = False
    ) -> list[dict[str, Any]]:
        stream = (
            io.BytesIO(content) if self.needs_seeking else io.BufferedReader(_Download(content))
        )
        with stream:
            return [
                as_stored(found)
                for found in handler.read(stream, self.file_name)
                if not (bad_rows and isinstance(found, DocumentError))
            ]
