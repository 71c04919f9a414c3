"""Finding the sentences of a text, by rules that suit Western languages."""

import re

_SENTENCE_END = re.compile(r"""(?<![\w.])([\w.]*?)[.!?]++["')\]”’]*+(?=\s++(\S))""")
_ABBREVIATION = re.compile(
    r"mrs?|ms|dr|prof|sr|jr|st|vs|no|fig|inc|corp|co|ltd|gen|gov|sen|rep|mt|e\.g|i\.e", re.I
)


def sentences(text: str) -> list[str]:
    pieces, at = [], 0
    for end in _SENTENCE_END.finditer(text):
        word, is_stop = end[1], text[end.end(1)] == "."
        is_initial = len(word.rpartition(".")[2]) == 1 and word[-1].isupper()
        if not (end[2].islower() or (is_stop and (is_initial or _ABBREVIATION.fullmatch(word)))):
            pieces.append(text[at : end.end()])
            at = end.end()
    return list(filter(None, (piece.strip() for piece in [*pieces, text[at:]])))
