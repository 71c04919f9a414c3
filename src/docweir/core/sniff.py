"""Telling a file's type by its content."""

from docweir.core.blob import Blob


def content_type(blob: Blob, name: str) -> str:
    """The media type of `blob`. `name` only settles what the bytes leave open."""
    head = blob.read(4096)
    if head.startswith(b"%PDF-"):
        return "application/pdf"
    return "application/octet-stream" if b"\0" in head else "text/plain"
