"""Sentences as Java's BreakIterator finds them."""

import regex

_MARKS = r"\p{Mn}\p{Me}\p{Cf}"
_UNSEEN, _SEEN = regex.compile(f"[{_MARKS}]"), regex.compile(f"[^{_MARKS}]")
_SPACE = r"[\t\r\f\n\u2028\p{Zs}]"
_CLOSING = r"""\p{Pe}\p{Pf}"'"""
_PERIODS, _TERMINATORS = r".\uff0e", r"!?\u3002\uff01\uff1f"
_OPENING = (
    rf"(?:[\"']|[^\p{{L}}\p{{N}}\t\r\f\n\u2028\p{{Zs}}{_CLOSING}{_PERIODS}{_TERMINATORS},\u2029])"
)
_END = regex.compile(
    rf"[{_TERMINATORS}][{_TERMINATORS}{_PERIODS}{_CLOSING}]*+{_SPACE}*+\u2029?"
    rf"|[\u0964\u0965]{_SPACE}*+|\u2029"
    rf"|[{_PERIODS}][{_PERIODS}{_CLOSING}]*+(?:(?![{_TERMINATORS}])(?:{_SPACE}{{2,}}+(?=\p{{L}})"
    rf"|(?<=[\"'])(?=\p{{L}})|{_SPACE}++(?=[\p{{L}}--\p{{Ll}}])|{_SPACE}*+(?={_OPENING}++\p{{L}}))|(*SKIP)(*FAIL))",
    regex.V1,
)


def sentences(text: str) -> list[str]:
    """Each with the space after it."""
    ends = [found.end() for found in _END.finditer(_UNSEEN.sub("", text))]
    if _UNSEEN.search(text):
        places = [*(found.start() for found in _SEEN.finditer(text)), len(text)]
        ends = [places[end] for end in ends]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return list(filter(None, pieces))
