"""The text files that a stage reads as it starts, such as a dictionary, from a disk or a bucket."""

from pathlib import Path
from typing import Any

from docweir.core.charset import decode
from docweir.core.component import Component
from docweir.core.errors import DocumentError, DocweirError, describe
from docweir.core.kinds import Fetcher
from docweir.core.options import TextList, option
from docweir.dialects import scalars
from docweir.dialects.java.strings import trim
from docweir.dialects.lucille.base import LucilleOptions, shortest
from docweir.dialects.lucille.cloud import FETCHER, fetcher_of
from docweir.dialects.lucille.files_named import local_path
from docweir.dialects.lucille.uris import bucket_url


class ReadsTextFiles(Component):
    uri: TextList = option(
        [], "In place of a local file, what the fetcher is to open. A change to it is not noticed."
    )
    fetcher: Fetcher = option(FETCHER, "What opens `uri`.")

    def _file_texts(self, *files: Path | None) -> list[tuple[str, str]]:
        """The name and the text of each of these, and of `uri`."""
        texts = [(str(one), decode(self._bytes(one))) for one in (*files, *self.uri) if one]
        for name in (name for name, text in texts if not text.strip()):
            self.log.warning("%s is empty", name)
        return texts

    def _file_lines(self, file: Path | None) -> list[str]:
        """Trimmed, and without the blank ones."""
        texts = (text.replace("\r", "\n") for _, text in self._file_texts(file))
        return [line for text in texts for line in map(trim, text.split("\n")) if line]

    def _bytes(self, place: Path | str) -> bytes:
        try:
            with place.open("rb") if isinstance(place, Path) else self.fetcher.open(place) as file:
                return file.read()
        except (OSError, DocumentError) as error:
            cause = getattr(error, "strerror", None) or describe(error)
            raise DocweirError(f"cannot read {place}: {cause}") from None


def text_files(
    options: LucilleOptions, name: str, native: str = "file", stage: LucilleOptions | None = None
) -> dict[str, Any]:
    """The native options for the option `name`, which is a list if `native` is `files`.

    The blocks for the buckets lie in `stage`, if that is not `options` itself.
    """
    several = native == "files"
    written = options.get(name, scalars.texts) if several else [options.text(name)]
    is_remote = any(map(bucket_url, written))
    fetcher = fetcher_of(stage or options) if is_remote or not stage else None
    if is_remote or (fetcher and FETCHER not in fetcher):
        return {"uri": shortest(written)} | ({"fetcher": fetcher} if fetcher else {})
    paths = options.get(name, lambda _: [local_path(options, one) for one in written])
    return {native: paths if several else paths[0]}
