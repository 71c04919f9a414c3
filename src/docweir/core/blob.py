"""A document's raw bytes."""

import hashlib
import io
import os
from pathlib import Path
from typing import BinaryIO

MOST_HASHED = 512 << 20
_KEEP_IN_MEMORY = 1 << 20


def file_version(status: os.stat_result) -> str:
    # The change time shows an edit whose modification time was put back; the inode, a swap.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


class Blob:
    """Bytes in memory or in a file. A file is read only on use, and can be opened many times."""

    __slots__ = ("_data", "name", "path")

    def __init__(self, content: bytes | os.PathLike[str], name: str | None = None) -> None:
        self._data: bytes | None = None
        self.path: Path | None = None
        if isinstance(content, bytes | bytearray | memoryview):
            self._data = bytes(content)
        elif isinstance(content, os.PathLike):
            self.path = content if isinstance(content, Path) else Path(content)
        else:
            raise TypeError(f"a blob is bytes or a Path, not {type(content).__name__}")
        self.name = name or (self.path.name if self.path else None)

    @property
    def size(self) -> int:
        return len(self._data) if self._data is not None else self._file().stat().st_size

    def open(self) -> BinaryIO:
        """A new seekable stream at the first byte. The caller closes it."""
        return io.BytesIO(self._data) if self._data is not None else self._file().open("rb")

    def read(self, limit: int | None = None) -> bytes:
        """All the bytes, or the first `limit` of them."""
        if self._data is not None:
            return self._data[:limit]
        with self.open() as stream:
            return stream.read(-1 if limit is None else limit)

    def digest(self) -> bytes:
        """The SHA-256 of the bytes. A small file is kept, so that it is read only once.

        A file above 512 MiB is not read: its size, times and place on the disk stand for it.
        """
        if self._data is not None:
            return hashlib.sha256(self._data).digest()
        status = self._file().stat()
        if status.st_size > MOST_HASHED:
            return hashlib.sha256(
                f"{self.path}:{file_version(status)}".encode(errors="replace")
            ).digest()
        with self.open() as stream:
            # A buffer of the full size would cost a small file more than its reading.
            block = stream.read(asked := min(status.st_size + 1, _KEEP_IN_MEMORY))
            if len(block) < asked:
                self._data = block
            digest = hashlib.sha256(block)
            while self._data is None and (block := stream.read(_KEEP_IN_MEMORY)):
                digest.update(block)
        return digest.digest()

    def _file(self) -> Path:
        assert self.path is not None
        return self.path

    def __repr__(self) -> str:
        return f"Blob({self.path!r})" if self.path else f"Blob(<{self.size} bytes>)"
