"""Lucille's conditions. Where a native one means the very same, that is taken."""

import re
from pathlib import Path
from typing import Any

from docweir.core.conditions import Check
from docweir.core.document import Document
from docweir.core.options import TextList, option
from docweir.dialects import scalars
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.field_options import are_plain
from docweir.dialects.lucille.text_files import ReadsTextFiles, text_files
from docweir.dialects.lucille.values import has, texts_or_nulls

# No number, list or map reads like this, in Java or here.
_ONLY_A_TEXT = re.compile(r"(?!NaN|Infinity|null)[^\W\d].*", re.DOTALL)


@LUCILLE.offers("has")
class LucilleHas(Check):
    """Each of the fields exists, even if it is null."""

    field: TextList = option(..., "Their very names.")

    def test(self, doc: Document) -> bool:
        return all(has(doc, name) for name in self.field)


@LUCILLE.offers("among")
class LucilleAmong(ReadsTextFiles, Check):
    """Some value of one of the fields, read as Java would write it, is among these."""

    field: TextList = option(..., "Their very names.")
    values: list[str | None] = option([], "The values.")
    values_file: Path | None = option(None, "A file of values, one on each line.")

    def start(self) -> None:
        self._values = {*self.values, *self._file_lines(self.values_file)}

    def test(self, doc: Document) -> bool:
        return not all(self._values.isdisjoint(texts_or_nulls(doc, name)) for name in self.field)


def condition_of(stage: LucilleOptions) -> dict[str, Any] | None:
    """None if the stage always runs."""
    group = {"all": "all_of", "any": "any_of"}[
        stage.choice("conditionPolicy", ("all", "any"), "all")
    ]
    members = [_condition(one, stage) for one in stage.sections("conditions")]
    if len(members) > 1:
        return {group: members}
    return members[0] if members else None


def _condition(options: LucilleOptions, stage: LucilleOptions) -> dict[str, Any]:
    names = options.texts("fields")
    must = options.choice("operator", ("must", "must_not"), "must") == "must"
    values, file = options.maybe("values", _values), None
    if options.has("valuesPath"):
        file = text_files(options, "valuesPath", "values_file", stage)
    if values is not None and file is not None:
        raise options.error("give 'values' or 'valuesPath', not both.", "valuesPath")
    if not names:
        return {"all_of": []}
    if values is None and file is None:
        if must:
            return {"lucille.has": shortest(names)}
        tests = [{"lucille.has": name} for name in names]
        return {"not": tests[0]} if len(tests) == 1 else {"none_of": tests}
    test = _native(names, values) or {
        "lucille.among": {"field": shortest(names)} | (file or {"values": values})
    }
    return test if must else {"not": test}


def _values(written: Any) -> list[str | None]:
    return [None if value is None else scalars.text(value) for value in scalars.values(written)]


def _native(names: list[str], values: list[str | None] | None) -> dict[str, Any] | None:
    if len(names) > 1 or not are_plain(*names) or not values:
        return None
    if not all(value and _ONLY_A_TEXT.fullmatch(value) for value in values):
        return None
    return {"field": names[0]} | ({"equals": values[0]} if len(values) == 1 else {"in": values})
