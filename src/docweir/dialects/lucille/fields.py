"""Lucille's stages that set, rename, copy and delete fields."""

from typing import Any

from docweir.core.document import Document
from docweir.core.options import option
from docweir.core.values import as_list
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.field_options import are_plain, name_map, unless_replace
from docweir.dialects.lucille.values import has, writable
from docweir.dialects.translation import Entry, entry
from docweir.stages.each_value import Writes
from docweir.stages.fields import Rename, Set


class LucilleWrites(Writes):
    """Stands before a native stage among the bases. A null is a value, and some names are
    reserved."""

    def _write(self, fields: dict[str, Any], name: str, value: Any) -> None:
        if writable(name) in fields and fields[name] is None and self.if_exists != "replace":
            if self.if_exists == "keep":
                return
            fields[name] = as_list(None)
        super()._write(fields, name, value)


@LUCILLE.offers("set")
class LucilleSet(LucilleWrites, Set):
    """Give fields fixed values. A field that is null has a value."""


@LUCILLE.translates(
    "stage", "SetStaticValues", differs="A list, an object or a null is set, and fails nothing."
)
def _set(options: LucilleOptions) -> list[Entry]:
    values, if_exists = options.mapping("staticValues"), unless_replace(options.if_exists())
    name = "lucille.set" if if_exists or not are_plain(*values) else "set"
    made = entry(name, fields=values, if_exists=if_exists)
    return [made, entry("skip")] if options.flag("skipDocument", False) else [made]


@LUCILLE.offers("rename")
class LucilleRename(LucilleWrites, Rename):
    """Rename fields one after another."""

    children: bool = option(False, "Also those of the attached children, and of theirs.")

    def check(self) -> None:
        """Two fields may get one name, and the later wins."""

    def process(self, doc: Document) -> None:
        for old, new in self.fields.items():
            if has(doc, old):
                self._write(doc.fields, new, doc.fields.pop(writable(old)))
        for child in doc.children if self.children else ():
            self.process(child)


@LUCILLE.translates("stage", "RenameFields")
def _rename(options: LucilleOptions) -> Entry:
    names, if_exists = options.get("fieldMapping", name_map), unless_replace(options.if_exists())
    children = options.flag("applyToChildren", False) or None
    if not names:
        raise options.error("'fieldMapping' should not be empty.", "fieldMapping")
    every = [*names, *names.values()]
    is_native = len(set(every)) == len(every) and are_plain(*every) and not (if_exists or children)
    name = "rename" if is_native else "lucille.rename"
    return entry(name, fields=names, if_exists=if_exists, children=children)
