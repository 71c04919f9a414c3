"""Spoiling a sound file as a broken download, a bad disk or a wrong extension does."""

from collections.abc import Callable, Iterator
from random import Random

from docweir.core.errors import DocumentError

_PLACES = 12


def require_document_errors(read: Callable[[bytes], object], sound: bytes) -> None:
    """Each damaged form of the file has to give a result or a DocumentError."""
    for damage, content in _damaged(sound):
        try:
            read(content)
        except DocumentError:
            continue
        except Exception as error:
            raise AssertionError(
                f"{damage} gave {error!r}. Raise a DocumentError that names the cause."
            ) from error


def _damaged(sound: bytes) -> Iterator[tuple[str, bytes]]:
    chance = Random(0)
    yield "an empty file", b""
    yield "a file of random bytes", chance.randbytes(2000)
    yield "a file of zero bytes", bytes(2000)
    yield "a file of other text", b'Not found: <a href="/">{go back\n'
    yield "a file without its last byte", sound[:-1]
    for place in sorted({len(sound) * step // _PLACES for step in range(_PLACES)}):
        yield f"a file cut off at byte {place}", sound[:place]
        noise = chance.randbytes(4)
        yield f"a file with {noise!r} at byte {place}", sound[:place] + noise + sound[place + 4 :]
