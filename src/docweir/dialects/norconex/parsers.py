"""Norconex's parsers."""

from collections.abc import Iterator
from mimetypes import guess_extension
from typing import Any

from docweir.core import sniff
from docweir.core.document import Content, Document
from docweir.core.options import option
from docweir.dialects import scalars
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_of, store, values_of
from docweir.dialects.tika.extraction import Extraction, TikaLike, has_tesseract
from docweir.dialects.translation import Entry, entry
from docweir.formats.member_names import MemberNames

_MAKER = "norconex.parse"
_TESSERACT_SETTINGS = """tesseractPath tessdataPath timeoutSeconds minFileSizeToOcr maxFileSizeToOcr
    pageSegMode pageSeparator preserveInterwordSpacing enableImagePreprocessing imageMagickPath
    applyRotation colorSpace density depth filter resize contentTypeMatcher"""
_LAYOUT = (
    "docweir's own parsers read the file. They give Tika's main fields and nearly its layout, "
    "but not every space, rare field or format."
)


@NORCONEX.offers("parse")
class NorconexParse(TikaLike):
    """Replace the content by its text, and add the file's properties under Tika's names."""

    split_types: list[Matcher] = option([], "The types whose embedded files become children.")
    skip_types: list[Matcher] = option([], "The types of embedded files to leave unread.")
    skip_within_types: list[Matcher] = option([], "The types whose embedded files are all unread.")
    embedded_depth: int | None = option(None, "Most levels of embedded files to read.", ge=0)
    aliases: bool = option(True, "Store each `dc:x` as `x` too.")

    def process(self, doc: Document) -> Iterator[Document]:
        content = content_of(doc)
        blob = doc.blob
        assert blob is not None
        found = self._extract(doc, blob, "text/plain" if content.is_parsed else content.type)
        level = content.made_by.count(_MAKER) + 1
        if _any_matches(self.split_types, content.type):
            names: list[str] = []
            yield from self._children(doc, found, level, names)
            content.has_children |= bool(names)
            text = found.text + "".join(f"\n{name}\n\n" for name in names if found.is_archive)
        else:
            text = self._merged(doc, found, self._budget(blob), level)
        doc.body, content.is_parsed = text, True
        for name, values in (found.metadata | {"Content-Length": [str(blob.size)]}).items():
            for one in {name: None, name.removeprefix("dc:" * self.aliases): None}:
                known = set(values_of(doc, one))
                store(doc, one, [v for v in dict.fromkeys(values) if v not in known], "append")

    def _children(
        self, doc: Document, outer: Extraction, level: int, names: list[str]
    ) -> Iterator[Document]:
        assert doc.blob is not None
        budget, unused = self._budget(doc.blob), MemberNames()
        for number, blob in enumerate(outer.embedded, 1):
            budget.spend(files=1, size=blob.size)
            content_type = sniff.content_type(blob, blob.name or "")
            if self._is_skipped(outer.content_type, content_type, level):
                continue
            names.append(blob.name or f"embedded-{number}{guess_extension(content_type) or ''}")
            kind = "package-file" if outer.is_archive else "file-file" if blob.name else "unknown"
            fields = {"document.embedded.reference": [names[-1]], "document.embedded.type": [kind]}
            child = Document(f"{doc.id}!{unused.take(names[-1])}", fields, blob)
            child._content = Content(made_by=(*content_of(doc).made_by, _MAKER))
            yield child

    def _is_skipped(self, container_type: str, content_type: str, depth: int) -> bool:
        return (
            (self.embedded_depth is not None and depth > self.embedded_depth)
            or _any_matches(self.skip_within_types, container_type)
            or _any_matches(self.skip_types, content_type)
        )

    def _adopt(self, outer: Extraction, inner: Extraction) -> None:
        for name, values in inner.metadata.items():
            outer.metadata.setdefault(name, []).extend(values)


def _any_matches(matchers: list[Matcher], content_type: str) -> bool:
    return any(matcher.matches(content_type) for matcher in matchers)


@NORCONEX.translates("handler", "DefaultParser", differs=f"{_LAYOUT} GROBID is refused.")
def _default_parser(options: NorconexOptions) -> Entry:
    embedded, ocr, grobid = map(options.section, ("embedded", "ocr", "grobid"))
    options.meaningless("errorsSaveDir")
    ocr.meaningless(*_TESSERACT_SETTINGS.split())
    grobid.raw("serviceUrl")
    if grobid.flag("enabled", False):
        grobid.refuse("enabled", "docweir has no component for GROBID")
    is_off = any([ocr.flag("disabled", False), ocr.flag("skipOcr", False), not has_tesseract()])
    language, depth = ocr.maybe_text("language"), embedded.whole("maxEmbeddedDepth", -1)
    split_types = _matchers(embedded, "splitContentTypes")
    options.translation.emits |= bool(split_types)
    return entry(
        _MAKER,
        ocr=not is_off,
        ocr_languages=language.split("+") if language and not is_off else None,
        split_types=split_types,
        skip_types=_matchers(embedded, "skipEmbeddedContentTypes"),
        skip_within_types=_matchers(embedded, "skipEmbeddedOfContentTypes"),
        embedded_depth=depth if depth >= 0 else None,
    )


def _matchers(options: NorconexOptions, name: str) -> list[Any]:
    found = []
    for number, written in enumerate(options.get(name, scalars.values, [])):
        alone = options.apart({name: written}, name, number)
        found.append(alone.matcher(name) or {"pattern": "*", "method": "wildcard"})
        alone.finish()
    return found


@NORCONEX.translates("handler", "TikaParser", differs=f"{_LAYOUT} Tika's config is not read.")
def _tika_parser(options: NorconexOptions) -> Entry:
    options.meaningless("tikaConfigFile")
    return entry(_MAKER, ocr=has_tesseract(), aliases=False)
