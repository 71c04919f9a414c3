"""Norconex's ImageTransformer."""

from typing import TYPE_CHECKING

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.options import option
from docweir.dialects import scalars
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import content_of
from docweir.dialects.translation import Entry, entry
from docweir.stages.images import ResizeImage, in_full_colour, require_modest

if TYPE_CHECKING:
    from PIL.Image import Image

_USUAL_TYPES = ("image/bmp", "image/x-windows-bmp", "image/gif", "image/jpeg", "image/png")
_FORMATS = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "bmp": "bmp"}


@NORCONEX.offers("resize_image")
class NorconexResizeImage(ResizeImage):
    """Scale a picture, fit it to a size, turn it and crop it, in this order."""

    factor: float | None = option(None, "What to multiply its sides by.", gt=0)
    stretch: bool = option(False, "Fill the size, whatever the picture's shape.")
    rotation: float = option(0, "Degrees, clockwise.")
    crop: tuple[int, int, int, int] | None = option(None, "Left, top, width and height.")
    types: Matcher | None = option(None, "The content types. By default BMP, GIF, JPEG and PNG.")

    def check(self) -> None:
        """It may do no more than change the format."""

    def process(self, doc: Document) -> None:
        content_type = content_of(doc).type
        is_chosen = self.types.matches(content_type) if self.types else content_type in _USUAL_TYPES
        if is_chosen and doc.blob:
            doc.blob = self._converted(doc.blob)

    def _edited(self, image: "Image") -> "Image":
        image = in_full_colour(image)
        if self.factor:
            image = _resized(image, self.factor, self.factor)
        if width := self.max_width or self.max_height:
            across, down = width / image.width, (self.max_height or width) / image.height
            fitting = min(across, down)
            image = (
                _resized(image, across, down) if self.stretch else _resized(image, fitting, fitting)
            )
        image = image.rotate(-self.rotation, expand=True)
        if self.crop:
            left, top, width, height = self.crop
            if left + width > image.width or top + height > image.height:
                raise DocumentError(f"the crop leaves the image of {image.width} by {image.height}")
            image = image.crop((left, top, left + width, top + height))
        return image


def _resized(image: "Image", across: float, down: float) -> "Image":
    size = max(round(image.width * across), 1), max(round(image.height * down), 1)
    require_modest(*size)
    return image.resize(size)


@NORCONEX.translates(
    "handler", "ImageTransformer", differs="Pillow draws it, so pixels differ. WBMP is not read."
)
def _image(options: NorconexOptions) -> Entry:
    scale, crop = options.section("scale"), options.section("crop")
    left, top = crop.whole("x", 0), crop.whole("y", 0)
    width, height = crop.maybe_whole("width"), crop.maybe_whole("height")
    return entry(
        "norconex.resize_image",
        format=_FORMATS[options.choice("targetFormat", _FORMATS, "png")],
        factor=scale.maybe("factor", scalars.number),
        max_width=scale.maybe_whole("width"),
        max_height=scale.maybe_whole("height"),
        stretch=scale.flag("stretch", False),
        rotation=options.maybe("rotation", scalars.number),
        crop=[left, top, width or height, height or width] if width or height else None,
        types=options.matcher("contentTypeMatcher"),
    )
