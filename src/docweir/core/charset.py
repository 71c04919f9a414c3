"""Decoding text whose encoding is unstated, or stated wrongly."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from docweir.core.errors import ConfigError

_HEAD_BYTES = 4096
_BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 1 << 14

# UTF-32 first: its little-endian mark starts with that of UTF-16.
_CODEC_OF_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_MARKS = tuple(_CODEC_OF_MARK)

# Programs write the first name and use the characters of the second.
_SUPERSET = {
    "big5": "cp950",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "shift_jis": "cp932",
    "tis-620": "cp874",
}
_LABELS_PYTHON_LACKS = {"cp31j": "cp932", "iso-8859-8-i": "iso8859-8", "mac": "mac-roman"}
_NOT_CHARSETS = {"charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape"}

# Among all that chardet knows, a rare code page often wins a short text by chance.
_COMMON_CODE_PAGES = (
    *(f"cp{number}" for number in (850, 866, 874, 932, 949, *range(1250, 1259))),
    *("big5", "euc-jp", "gb18030", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "mac-roman"),
)
_SURE_OF_A_RARE_CODE_PAGE = 0.25

_WESTERN_ALPHABETS = [
    frozenset(letters)
    for letters in ("àâçéèêëîïôœùû", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åäöæøé")
]
_WESTERN_PUNCTUATION = "\xa0\xad‘’‚“”„–—…«»•·´°®™©"
_WESTERN_SIGNS = frozenset("€£¥¢§¶±×÷¼½¾¹²³µºª¿¡†‡‰")

_CONTROLS = bytes([*range(8), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_ASCII = bytes(range(0x80))
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff](?:[\x00-\x7f]{0,40}[\x80-\xff]){0,200}")
_WORD = re.compile(f"[A-Za-z]*[^\\x00-\\x7f{_WESTERN_PUNCTUATION}][^\\x00-@[-`{{-\\x7f]*")


def decode(data: bytes, declared: str | None = None) -> str:
    """Text from bytes, by byte-order mark, UTF-8, the declared charset, then detection.

    Never raises. A `declared` name that is unknown, or that does not fit the bytes, is ignored.
    """
    codec = _evident_codec(data[:_HEAD_BYTES])
    if codec is None:
        try:
            return data.decode()
        except UnicodeDecodeError:
            codec = _guess_codec(_non_ascii_sample(data), declared)
    return data.decode(codec, _error_handler(codec))


def codec_of(head: bytes) -> str:
    """The codec that `decode` would take for a text that starts with these bytes."""
    sample = _non_ascii_sample(head)
    return _evident_codec(head[:_HEAD_BYTES]) or (_guess_codec(sample) if sample else "utf-8")


def decode_stream(stream: BinaryIO, encoding: str | None = None) -> Iterator[str]:
    """The text of a stream in blocks of bounded size, with line ends as they are.

    Reads forwards only. `encoding` is used unless the stream starts with a byte-order mark.
    """
    block = _read_block(stream)
    known = _marked_codec(block) or encoding or _evident_codec(block[:_HEAD_BYTES])
    codec = known or "utf-8"
    decoder = codecs.getincrementaldecoder(codec)(_error_handler(codec))
    sample = b""
    while block:
        following = _read_block(stream)
        # ASCII reads alike in every candidate, so the choice can wait for the first other byte.
        if not known and len(sample) < _SAMPLE_BYTES and not block.isascii():
            sample += _non_ascii_sample(block)
            if (better := _guess_codec(sample + _non_ascii_sample(following))) != codec:
                codec, block = better, decoder.getstate()[0] + block
                decoder = codecs.getincrementaldecoder(codec)(_error_handler(codec))
        if text := decoder.decode(block, final=not following):
            yield text
        block = following


def looks_like_text(head: bytes) -> bool:
    """Whether the first bytes of a file are text in some encoding. An empty file is text."""
    head = head[:_HEAD_BYTES]
    if _evident_codec(head):
        return True
    head = head.rstrip(b"\0") or head
    controls = _count_controls(head)
    return controls <= 1 < len(head) or controls <= len(head) // 50


def codec_named(label: str) -> str | None:
    """Python's name for a charset as files and servers spell it, or None if it is unknown."""
    label = label.strip("\"' \t;").lower().removeprefix("x-")
    for name in (label, re.sub("^(?:windows|win|cp|ms)-?", "cp", label), label.removeprefix("cs")):
        try:
            codec = codecs.lookup(_LABELS_PYTHON_LACKS.get(name, name)).name
            b"a".decode(codec, "replace")  # refuses the codecs that are not for text
        except (LookupError, ValueError):
            continue
        return None if codec in _NOT_CHARSETS else _SUPERSET.get(codec, codec)
    return None


def _read_block(stream: BinaryIO) -> bytes:
    # A pipe or a socket may give a few bytes at a time, too few to judge by.
    block = bytearray()
    while len(block) < _BLOCK_BYTES and (more := stream.read(_BLOCK_BYTES - len(block))):
        block += more
    return bytes(block)


def _marked_codec(head: bytes) -> str | None:
    if not head.startswith(_MARKS):
        return None
    return next(codec for mark, codec in _CODEC_OF_MARK.items() if head.startswith(mark))


def _evident_codec(head: bytes) -> str | None:
    """The encodings that show in the first bytes, some of which would pass for UTF-8."""
    if codec := _marked_codec(head):
        return codec
    if 0 in head:
        return _wide_codec(head)
    if 0x1B in head and head.isascii() and (b"\x1b$B" in head or b"\x1b$@" in head):
        return "iso2022_jp_ext"
    return None


def _count_controls(head: bytes) -> int:
    return len(head) - len(head.translate(None, _CONTROLS))


def _wide_codec(head: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark: no text byte by byte, but good text unit by unit."""
    zeros = head.count(0)
    # Latin letters leave many zeros. Other scripts leave few, among other control bytes.
    if zeros < max(2, len(head) // 10) and _count_controls(head) - zeros <= len(head) // 100 + 1:
        return None
    best, most_ascii = None, 0
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = codecs.getincrementaldecoder(codec)().decode(head)
        except UnicodeDecodeError:
            continue
        words = text.split()
        unprintable = sum(not char.isprintable() for char in "".join(words))
        plain = len(text.encode("ascii", "ignore"))
        spaced_or_latin = " " in text or "\n" in text or plain > len(text) // 2
        if unprintable <= len(text) // 50 and spaced_or_latin and plain > most_ascii:
            best, most_ascii = codec, plain
    return best


def _non_ascii_sample(data: bytes) -> bytes:
    """The passages that tell encodings apart, however far into the data they lie."""
    if data.isascii():
        return b""
    sample = bytearray()
    done = 0
    for run in _NON_ASCII_RUN.finditer(data):
        if run.end() <= done:
            continue
        start = max(done, run.start() - 20)
        done = run.end() + 20
        sample += data[start:done]
        # Stopping after an ASCII byte leaves no character cut in two.
        if len(sample) >= _SAMPLE_BYTES * (1 if sample[-1] < 0x80 else 2):
            break
    return bytes(sample)


def _guess_codec(sample: bytes, declared: str | None = None) -> str:
    if _is_mostly_utf8(sample):
        return "utf-8"
    stated = codec_named(declared) if declared else None
    if stated and not stated.startswith(("utf", "ascii")):
        unreadable = sample.decode(stated, "replace").count("\ufffd")
        if unreadable <= len(sample.translate(None, _ASCII)) // 10:
            return stated
    return "cp1252" if _reads_as_western(sample) else _detect(sample)


def _is_mostly_utf8(sample: bytes) -> bool:
    text = sample.decode(errors="ignore")
    stray_bytes = len(sample) - len(text.encode())
    sound_characters = len(text) - len(text.encode("ascii", "ignore"))
    return sound_characters >= stray_bytes


def _reads_as_western(sample: bytes) -> bool:
    """Statistics fail on a few accented words, so ask whether they are spelt like Western ones."""
    words = _WORD.findall(sample.decode("cp1252", "replace"))
    odd = sum(not _is_western_word(word) for word in words)
    return odd <= len(words) // 10


def _is_western_word(word: str) -> bool:
    special = {char for char in word.lower() if char > "\x7f" and char not in _WESTERN_PUNCTUATION}
    if special <= _WESTERN_SIGNS:
        return len(word) <= 2
    special -= {"¿", "¡"} if word[0] in "¿¡" else set()
    # A capital inside a small word is what a letter of another code page often turns into.
    inner_capital = (
        any(char > "\x7f" and char.isupper() for char in word[1:]) and not word.isupper()
    )
    return not inner_capital and any(special <= alphabet for alphabet in _WESTERN_ALPHABETS)


def _detect(sample: bytes) -> str:
    import chardet

    found = chardet.detect(sample, prefer_superset=True)
    if found["confidence"] < _SURE_OF_A_RARE_CODE_PAGE:
        found = chardet.detect(sample, prefer_superset=True, include_encodings=_COMMON_CODE_PAGES)
    codec = codec_named(found["encoding"] or "")
    # The sample is cut from the middle of the data, where wide encodings were ruled out.
    return codec if codec and not codec.startswith(("utf-16", "utf-32", "ascii")) else "cp1252"


def _stray_byte_as_cp1252(error: UnicodeError) -> tuple[str, int]:
    # Strays in UTF-8 mostly come from a line that a Windows program has added.
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("docweir-stray-byte", _stray_byte_as_cp1252)


def _error_handler(codec: str) -> str:
    return "docweir-stray-byte" if codec.startswith("utf-8") else "replace"


def check_encoding(name: str | None) -> None:
    """For a component's option `encoding`."""
    if name is not None and codec_named(name) is None:
        raise ConfigError(
            f"unknown encoding '{name}'. Use a name such as utf-8 or windows-1252.",
            option="encoding",
        )
