"""Lucille's stages that set, rename, copy and delete fields."""

import re
from typing import Any

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.core.values import MISSING, as_list, copy_value
from docweir.dialects import scalars
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions, shortest
from docweir.dialects.lucille.field_options import are_plain, name_map, unless_replace
from docweir.dialects.lucille.paths import NestedPath
from docweir.dialects.lucille.values import RESERVED, has, remove, texts_or_nulls, update, writable
from docweir.dialects.translation import Entry, entry
from docweir.stages.each_value import Writes
from docweir.stages.fields import Rename, Set

_ODD = re.compile(r"[^A-Za-z0-9_.]")


class LucilleWrites(Writes):
    """Stands before a native stage among the bases. A null is a value, and some names are
    reserved."""

    def _write(self, fields: dict[str, Any], name: str, value: Any) -> None:
        if writable(name) in fields and fields[name] is None and self.if_exists != "replace":
            if self.if_exists == "keep":
                return
            fields[name] = as_list(None)
        super()._write(fields, name, value)

    def _store(self, doc: Document, name: str, value: Any) -> None:
        self._write(doc.fields, name, value)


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
    return [made, entry("lucille.skip")] if options.flag("skipDocument", False) else [made]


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


@LUCILLE.offers("copy")
class LucilleCopy(Writes):
    """Copy the values of fields as texts, one field after another."""

    fields: dict[str, TextList] = option(..., "Each field with the names of its copies.")
    nested: bool = option(
        False, "The names are paths such as `a.b[2]`, and values keep their type."
    )

    def check(self) -> None:
        pairs = [(old, new) for old, names in self.fields.items() for new in names]
        self._paths = [(NestedPath(old), NestedPath(new)) for old, new in pairs if self.nested]

    def process(self, doc: Document) -> None:
        for source, target in self._paths:
            if (value := source.read(doc)) is not MISSING:
                target.write(doc, copy_value(value))
        for old, names in () if self.nested else self.fields.items():
            for new in names if has(doc, old) else ():
                update(doc, new, self.if_exists, texts_or_nulls(doc, old))


@LUCILLE.translates("stage", "CopyFields")
def _copy(options: LucilleOptions) -> Entry:
    names, nested = options.get("fieldMapping", _names_of_copies), options.flag("isNested", False)
    if_exists = unless_replace(options.if_exists())
    return entry("lucille.copy", fields=names, nested=nested or None, if_exists=if_exists)


def _names_of_copies(written: Any) -> dict[str, str | list[str]]:
    lists = {old: new for old, new in scalars.mapping(written).items() if isinstance(new, list)}
    if not written:
        raise ValueError("a map that is not empty")
    singles = name_map({old: new for old, new in written.items() if old not in lists})
    return {
        old: scalars.texts(lists[old]) if old in lists else singles[old]
        for old in written
        if old in lists or old in singles
    }


@LUCILLE.offers("unset")
class LucilleUnset(Stage):
    """Remove the fields of these very names."""

    fields: TextList = option(..., "The names.")

    def process(self, doc: Document) -> None:
        for name in self.fields:
            remove(doc, name)


@LUCILLE.translates("stage", "DeleteFields")
def _delete(options: LucilleOptions) -> Entry:
    if not (names := options.texts("fields")):
        raise options.error("'fields' should not be empty.", "fields")
    return entry("unset" if are_plain(*names) else "lucille.unset", fields=shortest(names))


@LUCILLE.offers("normalize_names")
class LucilleNormalizeNames(Stage):
    """Leave only ASCII letters, digits, `_` and `.` in the names of fields."""

    space: str = option("_", "What a space becomes.")
    other: str = option("", "What any other character becomes.")

    def process(self, doc: Document) -> None:
        for old in [name for name in doc.fields if name not in RESERVED]:
            words = (_ODD.sub(lambda _: self.other, word) for word in old.split(" "))
            if (new := self.space.join(words)) != old:
                doc.fields[writable(new)] = doc.fields.pop(old)


@LUCILLE.translates(
    "stage",
    "NormalizeFieldNames",
    differs="`delimiter` and `nonAlphanumReplacement` are honoured, where Lucille ignores them.",
)
def _normalize_names(options: LucilleOptions) -> Entry:
    space, other = options.maybe_text("delimiter"), options.maybe_text("nonAlphanumReplacement")
    if space not in (None, "_") or other:
        options.warn("Lucille ignores this stage's options. Here they hold, so names may differ.")
    return entry("lucille.normalize_names", space=space, other=other)
