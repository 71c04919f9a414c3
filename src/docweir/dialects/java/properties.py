"""Java's files of properties."""

import re
from collections.abc import Mapping

_LINE = re.compile(
    r"^[ \t\f]*+(?:[#!].*|((?:\\[\s\S]|[^\s=:\\])++)[ \t\f]*[=:]?[ \t\f]*((?:\\[\s\S]|[^\n\\])*+))",
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|\n[ \t\f]*|(.))")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_LETTERS = {control: letter for letter, control in _CONTROLS.items()}


def read(text: str) -> dict[str, str]:
    lines = _LINE.findall(re.sub(r"\r\n?", "\n", text))
    return {_unescaped(key): _unescaped(value) for key, value in lines if key}


def written(values: Mapping[str, str]) -> str:
    return "".join(f"{_escaped(key, ' ')}={_escaped(text, '^ ')}\n" for key, text in values.items())


def _unescaped(text: str) -> str:
    def meant(found: re.Match[str]) -> str:
        return chr(int(found[1], 16)) if found[1] else _CONTROLS.get(found[2], found[2] or "")

    return _ESCAPE.sub(meant, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escaped(text: str, space: str) -> str:
    special = rf"[\\=:#!\t\n\r\f]|{space}"
    return re.sub(special, lambda found: "\\" + _LETTERS.get(found[0], found[0]), text)
