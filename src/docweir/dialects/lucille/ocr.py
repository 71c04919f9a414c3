"""Lucille's ApplyOCR."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import pydantic

from docweir.clients import tesseract
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, describe
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects import scalars
from docweir.dialects.lucille import values
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.translation import Entry, entry

# The regions of a PDF's page are pixels at this resolution.
_DPI = 300


class Region(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", defer_build=True)

    x: pydantic.NonNegativeInt
    y: pydantic.NonNegativeInt
    width: pydantic.PositiveInt
    height: pydantic.PositiveInt
    into: str


@LUCILLE.offers("ocr")
class LucilleOcr(Stage):
    """Read the image or PDF that a field names with Tesseract: whole, or by regions."""

    path_field: str = option(..., "The field with the file's path.")
    language: str = option(..., "Such as `eng` or `eng+deu`.")
    into: str | None = option(None, "The field for all text, with a value for each page.")
    templates: dict[str, list[Region]] = option({}, "Regions, by the name of their template.")
    pages: dict[int, str] = option({}, "Each page, from 0, with its template.")
    pages_field: str | None = option(None, "A field with the same as JSON, which wins.")

    def check(self) -> None:
        if unknown := set(self.pages.values()) - self.templates.keys():
            raise ConfigError(f"there is no template '{min(unknown)}'.", option="pages")

    def start(self) -> None:
        tesseract.check([self.language])

    def process(self, doc: Document) -> None:
        import pypdfium2
        from PIL import Image

        if not (path := values.first_text_or_null(doc, self.path_field)):
            return
        pages, texts = self._pages_of(doc), []
        try:
            for number, image in _images(Path(path), None if self.into else pages):
                if self.into:
                    texts.append(self._read(image))
                for one in self.templates.get(pages.pop(number, ""), ()):
                    region = image.crop((one.x, one.y, one.x + one.width, one.y + one.height))
                    values.update(doc, one.into, "append", [self._read(region)])
        except (OSError, pypdfium2.PdfiumError, Image.DecompressionBombError) as error:
            doc.note(f"no OCR of {path}: {describe(error)}")
            return
        if self.into:
            values.update(doc, self.into, "replace", texts)
        if pages:
            doc.note(f"{path} has no page {min(pages)}")

    def _pages_of(self, doc: Document) -> dict[int, str]:
        written = self.pages_field and values.first_text_or_null(doc, self.pages_field)
        if not written:
            return dict(self.pages)
        try:
            return msgspec.json.decode(written, type=dict[int, str])
        except msgspec.DecodeError as error:
            raise DocumentError(f"'{self.pages_field}' is no map of pages: {error}") from None

    def _read(self, image: Any) -> str:
        if tesseract.fitting_scale(*image.size) < 1:
            raise DocumentError(f"too large for OCR: {image.width:,} by {image.height:,} pixels")
        text = tesseract.recognise(image, [self.language])
        return text and f"{text}\n"


def _images(path: Path, wanted: dict[int, str] | None) -> Iterator[tuple[int, Any]]:
    """The pages in grey, or only the wanted ones."""
    import pypdfium2
    from PIL import Image

    if path.suffix.lower() != ".pdf":
        with Image.open(path) as image:
            yield 0, image.convert("L")
        return
    with path.open("rb") as stream, closing(pypdfium2.PdfDocument(stream)) as pdf:
        for number in range(len(pdf)):
            if wanted is None or number in wanted:
                page = pdf[number]
                scale = min(_DPI / 72, 0.99 * tesseract.fitting_scale(*page.get_size()))
                yield number, page.render(scale=scale, grayscale=True).to_pil().convert("L")


@LUCILLE.translates(
    "stage",
    "ApplyOCR",
    differs="It runs the program `tesseract` with its languages, not those in `./TesseractOcr`.",
)
def _apply_ocr(options: LucilleOptions) -> Entry:
    templates = {
        template.text("name"): [
            {name: region.whole(name) for name in ("x", "y", "width", "height")}
            | {"into": region.text("dest")}
            for region in template.sections("regions", required=True)
        ]
        for template in options.sections("extractionTemplates")
    }
    return entry(
        "lucille.ocr",
        path_field=options.text("pathField"),
        language=options.text("lang"),
        into=options.maybe_text("extractAllDest"),
        templates=templates,
        pages=options.get("pages", scalars.mapping, {}),
        pages_field=options.maybe_text("pagesField"),
    )
