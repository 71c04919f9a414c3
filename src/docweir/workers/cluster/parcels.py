"""Sending files in pieces, and putting them together on the other machine."""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from docweir.workers import frames

_FRAME_BYTES = 2 << 20


class _Piece(msgspec.Struct, array_like=True):
    name: bytes
    data: bytes
    modified: int
    mode: int


class Parcels:
    """Small files travel together, and large ones in several frames."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._pieces: list[_Piece] = []
        self._bytes = 0

    def add(self, file: Path, name: str) -> None:
        with file.open("rb") as stream:
            status, is_first = os.fstat(stream.fileno()), True
            while (data := stream.read(_FRAME_BYTES)) or is_first:
                piece = _Piece(os.fsencode(name), data, status.st_mtime_ns, status.st_mode)
                self._pieces.append(piece)
                self._bytes, is_first = self._bytes + len(data), False
                if self._bytes >= _FRAME_BYTES:
                    self.flush()

    def flush(self) -> None:
        if self._pieces:
            self._send(frames.FILES + msgspec.msgpack.encode(self._pieces))
            self._pieces, self._bytes = [], 0


def unpack_into(folder: Path, content: bytes | memoryview) -> None:
    for piece in msgspec.msgpack.decode(content, type=list[_Piece]):
        file = folder / os.fsdecode(piece.name)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as stream:
            stream.write(piece.data)
        file.chmod(0o600 | piece.mode & 0o100)
        os.utime(file, ns=(piece.modified, piece.modified))
