"""Norconex's CharacterCaseTransformer."""

import re
from collections.abc import Callable
from typing import Literal

from docweir.core.document import Document
from docweir.core.errors import ConfigError, unknown
from docweir.core.options import option
from docweir.dialects.java.strings import WHITESPACE
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexRewrites
from docweir.dialects.norconex.metadata import names_matching
from docweir.dialects.translation import Entry, entry

_SPACE, _NO_SPACE = f"[{WHITESPACE}]", f"[^{WHITESPACE}]"
_STARTS = {
    "words": f"(\\A|{_SPACE})({_NO_SPACE})",
    "string": r"\A([\W_]*+)([^\W_])",
    "sentences": f"((?:\\A|(?<=[.!?]){_SPACE})[.!?{WHITESPACE}]*+)({_NO_SPACE}?)",
}


def _single(changed: str, character: str) -> str:
    """Java changes a character only into one character."""
    return changed if len(changed) == 1 else character


def _raising(start: str, *, fully: bool) -> Callable[[str], str]:
    pattern = re.compile(start)
    return lambda text: pattern.sub(
        lambda found: found[1] + _single(found[2].title(), found[2]),
        text.lower() if fully else text,
    )


_CASES: dict[str, Callable[[str], str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "swap": lambda text: "".join(_single(one.swapcase(), one) for one in text),
    **{name: _raising(start, fully=False) for name, start in _STARTS.items()},
    **{f"{name}Fully": _raising(start, fully=True) for name, start in _STARTS.items()},
}
_TARGETS = {"value": "values", "field": "names", "both": "both"}


@NORCONEX.offers("change_case")
class NorconexChangeCase(NorconexRewrites):
    """Change the case of texts, or of the fields' names."""

    case: str = option(..., f"One of {', '.join(_CASES)}.")
    of: Literal["values", "names", "both"] = option("values", "What is changed of a field.")

    def check(self) -> None:
        if self.case not in _CASES:
            raise ConfigError(unknown("case", self.case, _CASES), option="case")

    def process(self, doc: Document) -> None:
        if self.field is None or self.of != "names":
            super().process(doc)
        if self.field is not None and self.of != "values":
            for name in names_matching(doc, self.field):
                if (new := self._change(name)) != name:
                    doc[new] = doc.fields.pop(name)

    def _change(self, text: str) -> str:
        return _CASES[self.case](text)


@NORCONEX.translates("handler", "CharacterCaseTransformer")
def _character_case(options: NorconexOptions) -> list[Entry]:
    reading, case = options.reading(), options.text("caseType", "")
    target = options.text("applyTo", "value").lower() or "value"
    if case not in _CASES:
        options.warn(f"{unknown('caseType', case, _CASES)} The handler does nothing.", "caseType")
    elif target not in _TARGETS and reading["field"] is not None:
        options.warn(f"{unknown('applyTo', target, _TARGETS)} The handler does nothing.", "applyTo")
    else:
        return [entry("norconex.change_case", **reading, case=case, of=_TARGETS.get(target))]
    return []
