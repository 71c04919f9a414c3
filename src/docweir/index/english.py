"""The little English that a search knows. It acts on queries, so the index holds no language."""

STOP_WORDS = frozenset(
    """
    a about am an and any are as at be been but by can could d did do does for from had has have
    how i if in into is it its ll m many me much must my not of on or our re s shall should so t
    than that the their them there these they this those to ve was we were what when where which
    who whom whose why will with would you your
    """.split()  # noqa: SIM905
)
"""Words that hold a question together, and say nothing of its subject."""

_UNRELATED = frozenset({"new", "news", "mean", "means", "good", "goods", "len", "lens"})
_HISSING = ("s", "x", "z", "ch", "sh", "o")


def other_numbers(word: str) -> list[str]:
    """What may be the word's plural or singular. A guess that is no word matches nothing."""
    if not (word.isascii() and word.isalpha()) or len(word) < 3 or word in STOP_WORDS:
        return []
    guesses = []
    if word.endswith("ies"):
        guesses.append(word[:-3] + "y")
    if word.endswith("es") and word[:-2].endswith(_HISSING):
        guesses.append(word[:-2])
    if not word.endswith("s"):
        guesses.append(word + "s")
    elif not word.endswith("ss"):
        guesses.append(word[:-1])
    if word.endswith(_HISSING):
        guesses.append(word + "es")
    if word.endswith("y") and word[-2] not in "aeiou":
        guesses.append(word[:-1] + "ies")
    return [g for g in guesses if len(g) > 2 and g not in STOP_WORDS and g not in _UNRELATED]
