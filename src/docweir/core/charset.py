"""Decoding text whose encoding nobody has stated."""


def decode(data: bytes, declared: str | None = None) -> str:
    """Text from bytes, by byte-order mark, strict UTF-8, the declared charset, then detection."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        import chardet

        return data.decode(declared or chardet.detect(data)["encoding"] or "cp1252", "replace")
