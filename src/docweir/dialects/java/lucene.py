"""Testing one document against a query in Lucene's classic syntax, with its standard analyser."""

import fnmatch
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import regex

from docweir.core.errors import ConfigError

Words = Mapping[str, Sequence[str]]
"""The words of each field."""
Query = Callable[[Words], bool]

_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Emoji_Presentation}]"
    r"|(?:[\w--\p{Han}--\p{Hiragana}]|(?<=\p{L})[.:'’](?=\p{L})|(?<=\d)[.,;'’](?=\d))+",
    regex.V1,
)
_CHARACTER = r"""(?:\\.|[^\s\\+\-!():^\[\]"{}~/])"""
_TOKEN = re.compile(
    r"""\s*(?:(?P<phrase>"(?:\\.|[^\\"])*")|(?P<regex>/(?:\\.|[^\\/])*/)"""
    r"""|(?P<range>[\[{]\s*"?([^\s"]+)"?\s+TO\s+"?([^\s"\]}]+)"?\s*[\]}])"""
    rf"|(?P<mark>&&|\|\||[-+!()]|(?:AND|OR|NOT)(?![^\s(\"]))"
    rf"|(?P<term>{_CHARACTER}(?:{_CHARACTER}|[-+])*)(?P<colon>\s*:)?)"
    r"(?:\^[\d.]+)?(?:~(?P<near>[\d.]*))?(?:\^[\d.]+)?\s*"
)
_MOST_LEVELS = 50
_MUST, _MAY, _MUST_NOT = "+", "", "-"


def words_of(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text) if word.strip("_")]


def compiled(written: str, default_field: str) -> Query:
    tokens, at = [], 0
    while found := _TOKEN.match(written, at):
        tokens.append(found)
        at = found.end()
    try:
        if at < len(written) or not tokens:
            raise ValueError(f"it cannot be read from character {at + 1} on")
        return _group(tokens[::-1], default_field, 0) or (lambda _: False)
    except (ValueError, re.error) as error:
        raise ConfigError(f"'{written}' is not a valid Lucene query: {error}.") from None


def _group(tokens: list[re.Match[str]], field: str, depth: int) -> Query | None:
    """`AND` and `OR` have no precedence: they only say which clauses are required."""
    clauses: list[tuple[str, Query]] = []
    while tokens and tokens[-1]["mark"] != ")":
        joint = _take(tokens, "AND", "&&", "OR", "||")
        sign = _take(tokens, "+", "-", "!", "NOT")
        is_and = joint in ("AND", "&&")
        if is_and and clauses and clauses[-1][0] == _MAY:
            clauses[-1] = (_MUST, clauses[-1][1])
        if query := _clause(tokens, field, depth):
            need = _MUST_NOT if sign not in ("", "+") else _MUST if sign or is_and else _MAY
            clauses.append((need, query))
    if bool(_take(tokens, ")")) != bool(depth):
        raise ValueError("its brackets do not pair")
    must, may, must_not = (
        [q for n, q in clauses if n == need] for need in (_MUST, _MAY, _MUST_NOT)
    )

    def holds(words: Words) -> bool:
        is_wanted = all(q(words) for q in must) if must else any(q(words) for q in may)
        return is_wanted and not any(q(words) for q in must_not)

    return holds if clauses else None


def _take(tokens: list[re.Match[str]], *marks: str) -> str:
    return tokens.pop()["mark"] if tokens and tokens[-1]["mark"] in marks else ""


def _clause(tokens: list[re.Match[str]], field: str, depth: int) -> Query | None:
    if tokens and tokens[-1]["colon"]:
        field = _unescaped(tokens.pop()["term"])
    if depth < _MOST_LEVELS and _take(tokens, "("):
        return _group(tokens, field, depth + 1)
    if not tokens or tokens[-1]["mark"] or tokens[-1]["colon"]:
        raise ValueError("a term is missing")
    token = tokens.pop()
    if field == "*" and token["term"] == "*":
        return lambda _: True
    if token["phrase"]:
        wanted, slop = words_of(_unescaped(token["phrase"])), int(float(token["near"] or 0))
        return (lambda words: _has_phrase(words.get(field, ()), wanted, slop)) if wanted else None
    fits = _word_test(token)
    return (lambda words: any(map(fits, words.get(field, ())))) if fits else None


def _word_test(token: re.Match[str]) -> Callable[[str], object] | None:
    if token["regex"]:
        return re.compile(token["regex"][1:-1].lower()).fullmatch
    if span := token["range"]:
        low, high = token[4].lower(), token[5].lower()
        return lambda word: (
            (low == "*" or word > low or (word == low and span[0] == "["))
            and (high == "*" or word < high or (word == high and span[-1] == "]"))
        )
    term = token["term"].lower()
    if re.search(r"(?<!\\)[*?]", term):
        return re.compile(fnmatch.translate(re.sub(r"\\(.)", r"[\1]", term))).match
    if token["near"] is not None:
        edits, term = float(token["near"] or 2), _unescaped(term)
        most = min(int((1 - edits) * len(term) if 0 < edits < 1 else edits), 2)
        return lambda word: _is_within(term, word, most)
    wanted = set(words_of(_unescaped(term)))
    return wanted.__contains__ if wanted else None


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _is_within(one: str, other: str, edits: int) -> bool:
    """Swapping two neighbours is one edit."""
    same = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
    if same is None or not edits:
        return same is None and abs(len(one) - len(other)) <= edits
    one, other = one[same:], other[same:]
    steps = [*product((0, 1), repeat=2)][1:] + [(2, 2)] * (one[:2] == other[1::-1])
    return any(_is_within(one[a:], other[b:], edits - 1) for a, b in steps)


def _has_phrase(words: Sequence[str], wanted: list[str], slop: int) -> bool:
    """Whether the words lie within `slop` moves of standing in a row."""

    def fits(start: int) -> bool:
        used: set[int] = set()
        for offset, word in enumerate(wanted, start):
            window = range(max(offset, 0), min(offset + slop + 1, len(words)))
            place = next((n for n in window if words[n] == word and n not in used), None)
            if place is None:
                return False
            used.add(place)
        return True

    return any(map(fits, range(-len(wanted), len(words))))
