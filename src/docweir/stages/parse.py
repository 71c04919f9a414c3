"""The stage that turns a file's bytes into text, fields and child documents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

from docweir.core import registry, sniff
from docweir.core.blob import Blob
from docweir.core.component import Example
from docweir.core.document import Document
from docweir.core.errors import (
    ConfigError,
    DocumentError,
    TransientError,
    UnsupportedError,
    describe,
)
from docweir.core.identity import digest, identity
from docweir.core.kinds import Parsed, Parser, Stage
from docweir.core.options import option
from docweir.stages.parse_memo import remembered_parse

MAX_DEPTH = 8
MAX_ATTACHMENTS = 1000
MAX_ATTACHED_BYTES = 1 << 30

_BUILT_IN = {
    sniff.PDF: "pdf",
    **dict.fromkeys(sniff.WORD.values(), "docx"),
    **dict.fromkeys(sniff.EXCEL.values(), "xlsx"),
    **dict.fromkeys(sniff.POWERPOINT.values(), "pptx"),
    # Any of the three Office parsers reports the encryption.
    sniff.ENCRYPTED_OFFICE: "docx",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "application/xml": "xml",
    "text/xml": "xml",
    "application/json": "text",
    "application/x-ndjson": "text",
    "application/yaml": "text",
    "text/rtf": None,
    "text/*": "text",
}


@dataclass
class _Family:
    """What the files embedded in one record share, at all depths."""

    path: Any
    count: int = 0
    size: int = 0
    full: bool = False

    def admit(self, blob: Blob, depth: int) -> None:
        self.count += 1
        self.full = self.count > MAX_ATTACHMENTS
        if self.full:
            raise DocumentError(f"more than {MAX_ATTACHMENTS:,} embedded files; the rest is unread")
        if depth > MAX_DEPTH:
            raise DocumentError(f"embedded more than {MAX_DEPTH} levels deep")
        self.size += blob.size
        self.full = self.size > MAX_ATTACHED_BYTES
        if self.full:
            limit = MAX_ATTACHED_BYTES >> 20
            raise DocumentError(f"more than {limit:,} MiB of embedded files; the rest is unread")


class Parse(Stage):
    """Read a file's text into `text`, with its `title`, `author`, `created` and `pages`.

    Reads PDF, DOCX, XLSX, PPTX, HTML, XML, Markdown and text, telling them apart by content.
    A field that the document already has is kept, except `text`. Embedded files become documents
    of their own, already parsed. A file that is encrypted or of another type is dropped, a
    corrupt one fails, and a document without a file passes unchanged.
    """

    # The fingerprint does not see the built-in parsers, so raise this when one of them changes.
    revision = 1

    parsers: dict[str, Parser] = option(
        {},
        "Parsers by content type, such as `application/pdf` or `image/*`. "
        "They take the place of the built-in ones.",
    )

    _examples = (
        Example(
            config="parse",
            given={"id": "leave.html"},
            content="<title>Leave</title><h1>Holidays</h1><p>You have <b>25</b> days.</p>",
            gives=[
                {
                    "id": "leave.html",
                    "content_type": "text/html",
                    "title": "Leave",
                    "text": "Holidays\n\nYou have 25 days.",
                }
            ],
        ),
        Example(
            config="parse: {parsers: {text/html: text}}",
            given={"id": "snippet.html"},
            content="<p>The markup is kept.</p>",
            gives=[
                {
                    "id": "snippet.html",
                    "content_type": "text/html",
                    "text": "<p>The markup is kept.</p>",
                }
            ],
        ),
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._chosen: dict[str, Parser | None] = {}
        self._identities: dict[Parser, bytes] = {}

    def check(self) -> None:
        for key in self.parsers:
            if "/" not in key:
                raise ConfigError(
                    f"'{key}' is not a content type. Write one such as application/pdf or image/*.",
                    option="parsers",
                )

    def process(self, doc: Document) -> Iterable[Document] | None:
        if doc.blob is None:
            return None
        attachments = self._read(doc, doc.blob)
        if not attachments:
            return None
        return self._children(doc.id, attachments, _Family(doc.get("path")), depth=1)

    def _read(self, doc: Document, blob: Blob) -> Iterable[Blob]:
        """Write the text and fields, or drop the document. Returns the embedded files."""
        fields = doc.fields
        content_type = fields.get("content_type")
        if not content_type or not isinstance(content_type, str):
            content_type = sniff.content_type(blob, blob.name or doc.id)
            fields.setdefault("content_type", content_type)
        if content_type not in self._chosen:
            self._chosen[content_type] = self._choose(content_type)
        parser = self._chosen[content_type]
        if parser is None:
            doc.drop(f"unsupported type {content_type}")
            return ()
        try:
            parsed = self._parse(parser, doc, blob, content_type)
        except UnsupportedError as error:
            doc.drop(describe(error))
            return ()
        except (Exception, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as panic:  # what a library written in Rust raises
            raise DocumentError(f"the parser crashed: {describe(panic)}") from panic
        for name, value in parsed.fields.items():
            # An inherited field says who may read; that is not for the file itself to say.
            if fields.get(name) is None and name not in self.context._inherit:
                fields[name] = value
        if parsed.text and not parsed.text.isspace():
            fields["text"] = parsed.text
        else:
            fields["text"] = ""
            doc.note("no text layer" if content_type == sniff.PDF else "no text")
        return parsed.attachments

    def _parse(self, parser: Parser, doc: Document, blob: Blob, content_type: str) -> Parsed:
        memo = self.context._memo
        if memo is None or not parser.memoize:
            return parser.parse(doc)
        if parser not in self._identities:
            self._identities[parser] = identity(parser)
        key = digest(self.revision, self._identities[parser], content_type, blob.digest())
        return remembered_parse(memo, key, parser, doc, self._label)

    def _choose(self, content_type: str) -> Parser | None:
        exact = content_type.partition(";")[0].strip().lower()
        keys = (exact, f"{exact.partition('/')[0]}/*", "*/*")
        given = {key.lower(): parser for key, parser in self.parsers.items()}
        for key in keys:
            if key in given:
                return given[key]
        name = next((_BUILT_IN[key] for key in keys if key in _BUILT_IN), None)
        return cast(Parser, registry.build("parser", name)) if name else None

    def _children(
        self, parent_id: str, attachments: Iterable[Blob], family: _Family, depth: int
    ) -> Iterator[Document]:
        taken: set[str] = set()
        for blob in _to_first_fault(attachments):
            name = _unused_name(blob.name if isinstance(blob, Blob) else None, taken)
            child_id = f"{parent_id}!{name}"
            child = Document(child_id, {"parent_id": parent_id})
            if family.path is not None:
                child["path"] = family.path
            inner: Iterable[Blob] = ()
            try:
                if isinstance(blob, Exception):
                    raise blob
                family.admit(blob, depth)
                child.blob = blob
                inner = self._read(child, blob)
            except TransientError:
                raise
            except Exception as error:
                child.fail(describe(error))
            yield child
            yield from self._children(child_id, inner, family, depth + 1)
            if family.full:
                return


def _to_first_fault(attachments: Iterable[Blob]) -> Iterator[Blob | Exception]:
    """The embedded files, and then the fault, if there is one, that ended a lazy list of them."""
    try:
        yield from attachments
    except Exception as error:
        yield error


def _unused_name(name: str | None, taken: set[str]) -> str:
    # A "!" in a name could give a child the id of its sibling's child.
    plain = (name or "").replace("\\", "/").replace("!", "%21") or "attachment"
    unused, repeat = plain, 1
    while unused in taken:
        repeat += 1
        unused = f"{plain}#{repeat}"
    taken.add(unused)
    return unused
