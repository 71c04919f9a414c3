"""Norconex's transformers that set, copy, rename and remove fields."""

from typing import Any

from docweir.dialects import scalars
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.translation import Entry, entry


@NORCONEX.translates("handler", "ConstantTransformer")
def _constant(options: NorconexOptions) -> list[Entry]:
    usual = options.if_exists()
    entries: list[Entry] = []
    for constant in options.sections("constants"):
        name, values = constant.text("name"), constant.get("values", _texts, [])
        if_exists = constant.if_exists(usual)
        if values:
            entries.append(entry("set", fields={name: values}, if_exists=if_exists))
        elif if_exists == "replace":
            entries.append(entry("unset", fields=name))
    return entries


def _texts(written: Any) -> list[str]:
    return scalars.texts(["" if value is None else value for value in scalars.values(written)])
