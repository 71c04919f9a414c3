"""Jayway's JSONPath, as far as it differs from RFC 9535."""

import re
import statistics
from collections.abc import Callable
from typing import Any

from docweir.core.errors import DocumentError
from docweir.core.values import MISSING
from docweir.stages.json_fields import json_path

_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "length": len,
    "size": len,
    "keys": lambda value: list(value.keys()),
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "min": lambda values: float(min(values)),
    "max": lambda values: float(max(values)),
    "sum": lambda values: float(sum(values)),
    "avg": statistics.fmean,
    "stddev": statistics.pstdev,
}
_FUNCTION = re.compile(rf"(.+?)\.({'|'.join(_FUNCTIONS)})\(\)")
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SEVERAL_NAMES = re.compile(rf"(.+)\[\s*((?:{_TEXT})(?:\s*,\s*(?:{_TEXT}))+)\s*\]")
_OWN = r"@[^\s()!=<>&|]*"
_REWRITES = {
    rf"({_OWN})\.(?:length|size)\(\)": r"length(\1)",
    rf"({_OWN}) size ": r"length(\1) == ",
    rf"({_OWN}) empty true": r"length(\1) == 0",
    rf"({_OWN}) empty false": r"length(\1) > 0",
    rf"({_OWN}) nin (\[[^\]]*\])": r"!(\1 in \2)",
    rf"({_OWN}) anyof (\[[^\]]*\])": r"\1[?(@ in \2)]",
    rf"({_OWN}) noneof (\[[^\]]*\])": r"(\1 && !\1[?(@ in \2)])",
    rf"({_OWN}) subsetof (\[[^\]]*\])": r"(\1 && !\1[?(!(@ in \2))])",
    r"(?<!\.)\.\[": "[",
    r"(?<!\.)\.([^\s.\[\]()*'\"=<>!&|,]*[@:$#][^\s.\[\]()=<>!&|]*)": r"['\1']",
}


def selector(written: str) -> Callable[[Any], Any]:
    """It gives MISSING for a value that is not there."""
    if called := _FUNCTION.fullmatch(written.strip()):
        return _applying(called[2], selector(called[1]))
    if several := _SEVERAL_NAMES.fullmatch(written):
        return _picking(
            [name[1:-1] for name in re.findall(_TEXT, several[2])], selector(several[1])
        )
    path = written if written.startswith("$") else f"$.{written}"
    for pattern, standard in _REWRITES.items():
        path = re.sub(
            f"{pattern}|{_TEXT}",
            lambda found, to=standard: found[0] if found[0][0] in "'\"" else found.expand(to),  # type: ignore[misc]
            path,
        )
    return json_path(path)


def _applying(name: str, select: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        if not isinstance(found := select(value), list | dict):
            return MISSING
        try:
            return _FUNCTIONS[name](found)
        except (TypeError, ValueError, LookupError, AttributeError):
            raise DocumentError(f"the JSONPath function {name}() does not fit its value") from None

    return apply


def _picking(names: list[str], select: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def picked(value: Any) -> Any:
        if isinstance(value, list):
            return [picked(one) for one in value if isinstance(one, dict)]
        return {n: value[n] for n in names if n in value} if isinstance(value, dict) else MISSING

    return lambda value: picked(select(value))
