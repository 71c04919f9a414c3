"""The suite for parsers."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar

from docweir.core import sniff
from docweir.core.blob import Blob
from docweir.core.document import Document
from docweir.core.kinds import Parsed, Parser
from docweir.core.options import relative_to
from docweir.core.values import pack, to_json, unpack
from docweir.testing.damage import require_document_errors
from docweir.testing.harness import WORDS, as_stored, missing_hook, started, words_in


class ParserContract:
    """What every parser has to do. Define `make_parser` and `make_file`."""

    file_name: ClassVar[str] = "sample"
    """The name that the files go by. With their bytes, it gives the field `content_type`."""

    def make_parser(self, folder: Path) -> Parser:
        """A new parser, not started. Each check has an empty `folder` of its own."""
        raise missing_hook(self, "make_parser")

    def make_file(self, text: str) -> bytes:
        """A sound file that holds the text, which is one word in small letters."""
        raise missing_hook(self, "make_file")

    def test_each_file_gives_its_own_text(self, tmp_path: Path) -> None:
        with self._started(tmp_path) as parser:
            for word in WORDS[:2]:
                found = _result(parser, self._document(self.make_file(word)))
                assert words_in([found]) == [word]

    def test_the_same_bytes_give_the_same_result(self, tmp_path: Path) -> None:
        content, results = self.make_file(WORDS[0]), []
        for _ in range(2):
            with self._started(tmp_path) as parser:
                results += [_result(parser, self._document(content)) for _ in range(2)]
        assert results[1:] == results[:-1]

    def test_a_file_on_disk_reads_like_bytes_in_memory(self, tmp_path: Path) -> None:
        content, file = self.make_file(WORDS[0]), tmp_path / self.file_name
        file.write_bytes(content)
        in_memory, on_disk = self._document(content), self._document(content)
        on_disk.blob = Blob(file)
        with self._started(tmp_path) as parser:
            assert _result(parser, on_disk) == _result(parser, in_memory)

    def test_a_memoized_result_owes_nothing_to_the_name_or_fields(self, tmp_path: Path) -> None:
        content = self.make_file(WORDS[0])
        renamed = self._document(content)
        renamed.id, renamed.blob = "moved/renamed", Blob(content, "renamed")
        renamed["path"] = renamed.id
        with self._started(tmp_path) as parser:
            alike = _result(parser, renamed) == _result(parser, self._document(content))
        assert alike or not parser.memoize, "a renamed file gave another result. Unset `memoize`."

    def test_the_document_is_left_alone(self, tmp_path: Path) -> None:
        doc = self._document(self.make_file(WORDS[0]))
        before = as_stored(doc)
        with self._started(tmp_path) as parser:
            _result(parser, doc)
        assert as_stored(doc) == before

    def test_a_damaged_file_gives_a_result_or_a_document_error(self, tmp_path: Path) -> None:
        sound = self.make_file(WORDS[0])
        with self._started(tmp_path) as parser:
            before = _result(parser, self._document(sound))
            require_document_errors(
                lambda content: _result(parser, self._document(content, like=sound)), sound
            )
            assert _result(parser, self._document(sound)) == before

    def _started(self, folder: Path) -> AbstractContextManager[Parser]:
        with relative_to(folder):
            return started(self.make_parser(folder), folder)

    def _document(self, content: bytes, like: bytes | None = None) -> Document:
        name = self.file_name
        content_type = sniff.content_type(Blob(like or content, name), name)
        return Document(name, {"path": name, "content_type": content_type}, Blob(content, name))


def _result(parser: Parser, doc: Document) -> dict[str, Any]:
    """All that the parser finds, as plain values. Fails for what the engine would refuse."""
    parsed = parser.parse(doc)
    assert isinstance(parsed, Parsed), f"`parse` should return a Parsed, not {parsed!r:.80}"
    assert isinstance(parsed.text, str), "the text should be a str"
    to_json(parsed.fields)
    attachments = []
    for blob in parsed.attachments:
        assert isinstance(blob, Blob), f"an attachment should be a Blob, not {blob!r:.80}"
        attachments.append((blob.name, blob.read()))
    return {"text": parsed.text, "fields": unpack(pack(parsed.fields)), "attachments": attachments}
