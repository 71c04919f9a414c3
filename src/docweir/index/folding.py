"""How text becomes the tokens of the index.

SQLite's `ascii` tokenizer does the last step: it lowers ASCII letters, splits at every other
ASCII character but digits, and takes all the rest as parts of words. That needs no Unicode
tables, so it is the same in every release. All that does need them is done here.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

BREAK = "。"
"""A token that no phrase runs across: between two values, or at Chinese and Japanese stops."""

HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
HIRAGANA = "\u3041-\u309f"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff"
HANGUL = "\uac00-\ud7a3"
THAI_AND_NEIGHBOURS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
"""Thai, Lao, Burmese and Khmer."""

_UNSPACED = HAN + HIRAGANA + KATAKANA + HANGUL + THAI_AND_NEIGHBOURS + "\u3100-\u312f"
_EMOJI = "\U0001f000-\U0001faff"


def _among(*ranges: str) -> Callable[[str], bool]:
    """A test for a character, from ranges as in a regular expression, which is slow to compile."""
    bounds = re.findall("(.)(?:-(.))?", "".join(ranges))
    return lambda char: any(low <= char <= (high or low) for low, high in bounds)


is_unspaced = _among(_UNSPACED)
"""Whether the character's script sets no spaces around words, or glues particles to them."""

_is_emoji = _among(_EMOJI)
_is_ornament = _among("\u2500-\u259f\ufffc\ufffd\u02b9-\u02bf")
# Marks that people leave out when they type. Those of Indic scripts, Thai and kana are spelling.
_is_optional = _among(
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f\u0483-\u0489",  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7",  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed",  # Arabic vowels, and the stretcher
    "\ufe00-\ufe0f\U000e0100-\U000e01ef\U0001f3fb-\U0001f3ff",  # variants and skin tones
)
# The vowels and finals of decomposed Hangul, and the voicing marks of decomposed kana.
_composes = _among("\u1160-\u11ff\u3099\u309a")

# What Unicode does not decompose, though people type one for the other.
_ALIKE = (
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "ı": "i"}
    | {"\u0671": "\u0627", "\u0649": "\u064a", "\u06cc": "\u064a"}  # alef, yeh
    | {"\u06a9": "\u0643", "\u0629": "\u0647"}  # kaf, teh marbuta
    | {"’": "'", "\u2010": "-", "\u200b": " ", "，": "、"}
)


class _Table(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = replacement = self._rule(chr(code))
        return replacement


def _fold_character(char: str) -> str:
    if char in _ALIKE:
        return _ALIKE[char]
    category = unicodedata.category(char)
    if category == "Cf":
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(char))
    bare = "".join(part for part in unicodedata.normalize("NFKD", char) if not _is_optional(part))
    folded = "".join(_ALIKE.get(part, part) for part in bare.casefold())
    # The letters of ™ and the digit of a footnote are no part of the word before. H₂O's digit is.
    is_sign = category in ("So", "No") and not "₀" <= char <= "₉"
    return f" {folded} " if is_sign and folded not in ("", char) else folded


def _space_character(char: str) -> str:
    if char.isascii():
        return char
    if char in "。、":
        return f" {BREAK} "
    category = unicodedata.category(char)
    if category[0] in "PZ" or category in ("Cc", "Co", "Cs", "Sk") or _is_ornament(char):
        return " "
    return f" {char} " if category[0] == "S" or is_unspaced(char) or _is_emoji(char) else char


_FOLDED = _Table(_fold_character)
_SPACED = _Table(_space_character)


def fold(text: str) -> str:
    """The text without its differences of case, accent and width."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_FOLDED))


def _spaced(text: str) -> str:
    """The text folded, with nothing but ASCII between its tokens."""
    return fold(text).translate(_SPACED)


# Most text is nearly all ASCII, and the same few accents and quotes come again and again.
_short_spaced = lru_cache(maxsize=4096)(_spaced)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")

# The signs of C++ and C# become tokens, in the full-width forms that folding has just freed.
_SIGN = r"\+\+(?<=[A-Za-z]\+\+)|#(?<=[A-Za-z]#)(?<![A-Za-z0-9]{2}#)(?![A-Za-z0-9])"
_SIGNS = re.compile(_SIGN)
_SIGN_TOKENS = {"++": "＋", "#": "＃"}
SIGN_TOKENS = frozenset(_SIGN_TOKENS.values())

_TOKEN = re.compile(rf"[^\x00-/:-@\[-`{{-\x7f]+|{_SIGN}")


def _spaced_run(run: re.Match[str]) -> str:
    return _short_spaced(run[0]) if len(run[0]) < 16 else _spaced(run[0])


def indexable(text: str) -> str:
    """What to give SQLite's tokenizer. Plain ASCII comes back as it is."""
    if not text.isascii():
        text = _BEYOND_ASCII.sub(_spaced_run, text)
    if "#" in text or "+" in text:
        text = _SIGNS.sub(lambda sign: f" {_SIGN_TOKENS[sign[0]]} ", text)
    return text


def tokens(text: str) -> list[str]:
    """The tokens that the index holds for this text."""
    return [_SIGN_TOKENS.get(token, token) for token in _TOKEN.findall(_spaced(text))]


def located_tokens(text: str) -> Iterator[tuple[str, int, int]]:
    """The same tokens, each with its start and end in the text. Slow: for snippets."""
    starts = [at for at, char in enumerate(text) if not (at and _leans_back(char))]
    pieces, origins = [], []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        pieces.append(_short_spaced(text[start:end]))
        origins += [(start, end)] * len(pieces[-1])
    for token in _TOKEN.finditer("".join(pieces)):
        start, end = origins[token.start()][0], origins[token.end() - 1][1]
        yield _SIGN_TOKENS.get(token[0], token[0]), start, end


@lru_cache(maxsize=4096)
def _leans_back(char: str) -> bool:
    """Whether the character folds to nothing, or together with the one before it."""
    folded = _FOLDED[ord(char)]
    return not folded or unicodedata.category(folded[0])[0] == "M" or _composes(folded[0])
