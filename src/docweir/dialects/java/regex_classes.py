"""The members of Java's named classes of characters, as they would stand within `[...]`."""

_SHORTHANDS = {
    "d": ("0-9", r"\d"),
    "w": ("a-zA-Z0-9_", r"\w"),
    "s": (r"\t-\r\x20", r"\p{White_Space}"),
    "h": (r"\t\u180e\p{Zs}",) * 2,
    "v": (r"\n-\r\x85\u2028\u2029",) * 2,
}
# Each as it is by default, and with the flag U or the prefix `Is`.
_POSIX = {
    "Lower": ("a-z", r"\p{Lowercase}"),
    "Upper": ("A-Z", r"\p{Uppercase}"),
    "ASCII": (r"\x00-\x7f",) * 2,
    "Alpha": ("a-zA-Z", r"\p{Alphabetic}"),
    "Digit": _SHORTHANDS["d"],
    "Alnum": ("a-zA-Z0-9", r"\p{Alphabetic}\d"),
    "Punct": (r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e", r"\p{P}"),
    "Graph": (r"\x21-\x7e", r"\p{Graph}"),
    "Print": (r"\x20-\x7e", r"\p{Print}"),
    "Blank": (r"\t\x20", r"\t\p{Zs}"),
    "Cntrl": (r"\x00-\x1f\x7f", r"\p{Cc}"),
    "XDigit": ("0-9a-fA-F", r"\d\p{Hex_Digit}"),
    "Space": _SHORTHANDS["s"],
}
_OF_JAVA = {
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaTitleCase": r"\p{Lt}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaIdeographic": r"\p{Ideographic}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\d",
    "javaLetterOrDigit": r"\p{L}\d",
    "LD": r"\p{L}\d",
    "L1": r"\x00-\xff",
    "javaDefined": r"\P{Cn}",
    "javaSpaceChar": r"\p{Z}",
    "javaWhitespace": r"\t-\r\x1c-\x1f[\p{Z}--[\xa0\u2007\u202f]]",
    "javaISOControl": r"\p{Cc}",
    "javaMirrored": r"\p{Bidi_Mirrored}",
    "javaJavaIdentifierStart": r"\p{L}\p{Nl}\p{Sc}\p{Pc}",
    "javaJavaIdentifierPart": r"\p{L}\p{Nl}\p{Sc}\p{Pc}\d\p{Mc}\p{Mn}\p{Cf}",
}
_OF_ANY_CASE = {
    **dict.fromkeys(("a-z", "A-Z"), "a-zA-Z"),
    **dict.fromkeys((r"\p{Lu}", r"\p{Ll}", r"\p{Lt}"), r"\p{Lu}\p{Ll}\p{Lt}"),
    **dict.fromkeys((r"\p{Lowercase}", r"\p{Uppercase}"), r"\p{Cased}"),
}


def shorthand_class(letter: str, is_unicode: bool) -> str | None:
    return _SHORTHANDS[letter][is_unicode] if letter in _SHORTHANDS else None


def named_class(name: str, is_unicode: bool, ignores_case: bool) -> str:
    bare = name.removeprefix("Is")
    if bare in _POSIX:
        members = _POSIX[bare][is_unicode or bare != name]
    else:
        members = _OF_JAVA.get(bare, f"\\p{{{bare}}}")
    return _OF_ANY_CASE.get(members, members) if ignores_case else members
