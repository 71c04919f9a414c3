"""Norconex's transformers that set, copy, rename and remove fields."""

import re
from typing import Any, Literal

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.dialects import scalars
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexReads, NorconexWrites
from docweir.dialects.norconex.matcher import Matcher
from docweir.dialects.norconex.metadata import names_matching, store, values_of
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


def _plain_names(matcher: str | dict[str, Any]) -> list[str] | None:
    """The names for a native stage, if they can say the same as the matcher."""
    written = {"pattern": matcher} if isinstance(matcher, str) else matcher
    pattern, method = written["pattern"], written.get("method")
    if written.keys() - {"pattern", "method"} or method == "regex" or not pattern.strip("*"):
        return None
    if ("?" if method == "wildcard" else "*") in pattern:
        return None
    return list(filter(None, re.split(r"\s*,\s*", pattern))) if method == "csv" else [pattern]


@NORCONEX.offers("copy")
class NorconexCopy(NorconexReads, NorconexWrites):
    """Write the values of all matching fields, or else the content, to one field."""

    def process(self, doc: Document) -> None:
        store(doc, self.into, self._all_texts(doc), self.if_exists)


@NORCONEX.translates("handler", "CopyTransformer")
def _copy(options: NorconexOptions) -> list[Entry]:
    usual = options.if_exists()
    return [
        entry("norconex.copy", field=one.matcher("fieldMatcher"), **one.target(if_exists=usual))
        for one in options.sections("operations")
    ]


@NORCONEX.offers("rename")
class NorconexRename(NorconexWrites):
    """Rename each matching field. `into` replaces what has matched in its name."""

    field: Matcher = option(..., "The fields' names.")

    def process(self, doc: Document) -> None:
        for name in names_matching(doc, self.field):
            if (new := self.field.replaced(name, self.into)) != name:
                store(doc, new, values_of(doc, name), self.if_exists)
                del doc.fields[name]


@NORCONEX.translates("handler", "RenameTransformer")
def _rename(options: NorconexOptions) -> list[Entry]:
    entries = []
    for one in options.sections("operations"):
        matcher, into, if_exists = one.matcher("fieldMatcher"), one.text("toField"), one.if_exists()
        if isinstance(matcher, str):
            entries.append(entry("rename", fields={matcher: into}, if_exists=if_exists))
        elif matcher is not None:
            entries.append(entry("norconex.rename", field=matcher, into=into, if_exists=if_exists))
    return entries


@NORCONEX.offers("unset")
class NorconexUnset(Stage):
    """Remove the matching fields, or else the content."""

    field: Matcher | None = option(None, "The fields' names. Without it, the content.")

    def process(self, doc: Document) -> None:
        if self.field is None:
            doc.body = ""
        else:
            for name in names_matching(doc, self.field):
                del doc.fields[name]


@NORCONEX.translates("handler", "DeleteTransformer")
def _delete(options: NorconexOptions) -> Entry:
    matcher = options.matcher("fieldMatcher")
    if matcher is not None and (names := _plain_names(matcher)):
        return entry("unset", fields=names)
    return entry("norconex.unset", field=matcher)


@NORCONEX.translates("handler", "KeepOnlyTransformer")
def _keep_only(options: NorconexOptions) -> list[Entry]:
    if (matcher := options.matcher("fieldMatcher")) is None:
        return []
    if names := _plain_names(matcher):
        return [entry("keep", fields=names)]
    written = {"pattern": matcher} if isinstance(matcher, str) else matcher
    return [entry("norconex.unset", field=written | {"negate": not written.get("negate")})]


@NORCONEX.offers("merge")
class NorconexMerge(Stage):
    """Overwrite a field with the values of all matching fields, in the order of their making."""

    field: Matcher | None = option(None, "The fields' names. Without it, all.")
    into: str = option(..., "The field for the result.")
    separator: str | None = option(None, "Join the values with this between them.")
    keep_sources: bool = option(True, "With false, the fields that were read are removed.")

    def process(self, doc: Document) -> None:
        names = names_matching(doc, self.field)
        values = [text for name in names for text in values_of(doc, name)]
        for name in () if self.keep_sources else names:
            del doc.fields[name]
        doc[self.into] = values if self.separator is None else [self.separator.join(values)]


@NORCONEX.translates(
    "handler", "MergeTransformer", differs="Fields are read in the order in which they were made."
)
def _merge(options: NorconexOptions) -> list[Entry]:
    def merge(one: NorconexOptions) -> Entry:
        separator = one.text("singleValueSeparator", "")
        return entry(
            "norconex.merge",
            field=one.matcher("fieldMatcher"),
            into=one.text("toField"),
            separator=separator if one.flag("singleValue", False) else None,
            keep_sources=not one.flag("deleteFromFields", False),
        )

    return list(map(merge, options.sections("operations")))


@NORCONEX.offers("make_single")
class NorconexMakeSingle(Stage):
    """Leave each matching field with one value."""

    field: Matcher | None = option(None, "The fields' names. Without it, all.")
    take: Literal["first", "last", "all"] = option("all", "Which of its values.")
    separator: str = option(",", "Stands between them.")

    def process(self, doc: Document) -> None:
        for name in names_matching(doc, self.field):
            if values := values_of(doc, name):
                taken = {"first": values[:1], "last": values[-1:], "all": values}[self.take]
                doc[name] = [self.separator.join(taken)]


@NORCONEX.translates("handler", "ForceSingleValueTransformer")
def _force_single_value(options: NorconexOptions) -> list[Entry]:
    field, action = options.matcher("fieldMatcher"), options.text("action", "")
    word, colon, separator = action.partition(":")
    take = {"keepfirst": "first", "keeplast": "last"}.get(action.strip().lower())
    joins = bool(colon) and word.strip().lower() == "mergewith"
    made = entry(
        "norconex.make_single", field=field, take=take, separator=separator if joins else None
    )
    return [made] if action.strip() else []
