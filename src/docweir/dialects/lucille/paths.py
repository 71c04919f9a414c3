"""Lucille's paths into nested values, such as `a.b[2].c`."""

import re
from typing import Any

from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError
from docweir.core.values import MISSING
from docweir.dialects.lucille.values import value_of, writable

_PATH = re.compile(r"[^\s.\[\]]+(?:\[[0-9]{1,9}\]|\.[^\s.\[\]]+)*")
_STEP = re.compile(r"\[([0-9]+)\]|([^.\[]+)")


class NestedPath:
    def __init__(self, written: str) -> None:
        if not _PATH.fullmatch(written):
            raise ConfigError(f"'{written}' is not a path such as a.b[2].c.")
        self._written = written
        self._steps: list[Any] = [name or int(index) for index, name in _STEP.findall(written)]

    def read(self, doc: Document) -> Any:
        """The value, or MISSING."""
        value = value_of(doc, self._steps[0])
        for step in self._steps[1:]:
            if isinstance(value, list) and isinstance(step, str):
                raise DocumentError(f"in the path {self._written}, '{step}' is asked of a list")
            value = _below(value, step)
        return value

    def write(self, doc: Document, value: Any) -> None:
        writable(self._steps[0])
        self.write_into(doc.fields, value)

    def write_into(self, holder: Any, value: Any) -> None:
        for step, following in zip(self._steps, self._steps[1:], strict=False):
            if (inner := _below(holder, step)) is MISSING or inner is None:
                self._put(holder, step, inner := [] if isinstance(following, int) else {})
            holder = inner
        self._put(holder, self._steps[-1], value)

    def _put(self, holder: Any, step: Any, value: Any) -> None:
        if isinstance(holder, dict) and isinstance(step, str):
            holder[step] = value
        elif isinstance(holder, list) and isinstance(step, int) and step <= len(holder):
            holder[step : step + 1] = [value]
        else:
            raise DocumentError(f"the path {self._written} cannot be written, at its step {step}")


def _below(value: Any, step: Any) -> Any:
    if isinstance(value, list) and isinstance(step, int):
        return value[step] if step < len(value) else MISSING
    return value.get(step, MISSING) if isinstance(value, dict) else MISSING
