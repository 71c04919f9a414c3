"""Java's rules for text."""

import math
import struct
from decimal import Decimal

HASH_DIGITS = 10
_TRIMMED = "".join(map(chr, range(0x21)))
WHITESPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a"
    "\u2028\u2029\u205f\u3000"
)
"""What `Character.isWhitespace` takes, which is no space that forbids a break."""


def trim(text: str) -> str:
    return text.strip(_TRIMMED)


def is_blank(text: str) -> bool:
    return not text.strip(WHITESPACE)


def length(text: str) -> int:
    """In UTF-16 units, as all of Java's lengths and offsets are."""
    return len(text) if text.isascii() else len(_utf16(text)) // 2


def substring(text: str, begin: int, end: int | None = None) -> str:
    """Half of a character that is cut in two is left out, as it could not be written."""
    if text.isascii():
        return text[begin:end]
    return _utf16(text)[2 * begin : None if end is None else 2 * end].decode("utf-16-le", "ignore")


def units(text: str) -> memoryview:
    return memoryview(text.encode("utf-16", "surrogatepass"))[2:].cast("H")


def hash_code(text: str) -> int:
    code = 0
    for unit in units(text):
        code = (31 * code + unit) & 0xFFFF_FFFF
    return code - (code >> 31 << 32)


def double_text(number: float) -> str:
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    exact = Decimal(repr(number)).normalize()
    digits = "".join(map(str, exact.as_tuple().digits))
    return f"{'-' * (number < 0)}{digits[0]}.{digits[1:] or '0'}E{exact.adjusted()}"


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def shortened_with_hash(text: str, most: int, suffix: str = "") -> str:
    """Its head, the suffix and ten digits for the rest, which together have that length."""
    kept = most - length(suffix) - HASH_DIGITS
    return (
        f"{substring(text, 0, kept)}{suffix}{abs(hash_code(substring(text, kept))):0{HASH_DIGITS}}"
    )


def float_of(number: float) -> float:
    """The nearest of Java's 32-bit floats, as the shortest decimal that names it."""
    packed = struct.pack("f", number)
    shorter = (float(f"{struct.unpack('f', packed)[0]:.{digits}g}") for digits in range(1, 10))
    return next(one for one in shorter if struct.pack("f", one) == packed)
