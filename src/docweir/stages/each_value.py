"""What the stages share that read fields and write results: `field`, `into` and `if_exists`."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

import pydantic

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Stage
from docweir.core.options import TextList, option
from docweir.core.values import as_list, as_text, matching_names

Slot = tuple[dict[str, Any], str]
"""A map and one of its keys."""

# YAML reads a bare `null` as no value.
_IfInvalid = Annotated[
    Literal["fail", "keep", "null"],
    pydantic.BeforeValidator(
        lambda written: "null" if written is None else written,
        json_schema_input_type=Literal["fail", "keep", "null"] | None,
    ),
]


def slots(fields: dict[str, Any], name: str) -> Iterator[Slot]:
    """Where the values lie of a name, a pattern such as `meta_*`, or a path such as `a.b`."""
    if name in fields:
        yield fields, name
        return
    if "*" in name:
        yield from ((fields, found) for found in matching_names(fields, [name]))
    head, dot, rest = name.partition(".")
    for inner in as_list(fields.get(head)) if dot else ():
        if isinstance(inner, dict):
            yield from slots(inner, rest)


def target(fields: dict[str, Any], name: str) -> Slot:
    """`a.b` is inside `a` if that is a map, and else a field of that very name."""
    head, dot, rest = name.partition(".")
    if dot and name not in fields and isinstance(fields.get(head), dict):
        return target(fields[head], rest)
    return fields, name


class Writes(Stage):
    if_exists: Literal["replace", "keep", "append", "prepend"] = option(
        "replace",
        "What to do when the target field has a value. `append` and `prepend` make it a list.",
    )

    def _write(self, fields: dict[str, Any], name: str, value: Any) -> None:
        if self.if_exists == "replace" or (old := fields.get(name)) is None:
            fields[name] = value
        elif self.if_exists == "append":
            fields[name] = as_list(old) + as_list(value)
        elif self.if_exists == "prepend":
            fields[name] = as_list(value) + as_list(old)

    def _store(self, doc: Document, name: str, value: Any) -> None:
        if self.if_exists == "replace" and "." not in name:
            doc.fields[name] = value
        else:
            self._write(*target(doc.fields, name), value)


class Reads(Stage):
    field: TextList = option(
        [], "The fields to read: names, patterns such as `meta_*`, or `a.b`. Default: the body."
    )

    def _slots(self, doc: Document) -> list[Slot]:
        if len(self.field) == 1 and self.field[0] in doc.fields:
            return [(doc.fields, self.field[0])]
        found = [slot for name in self.field for slot in slots(doc.fields, name)]
        if "id" in self.field and "id" not in doc.fields:
            found.insert(0, ({"id": doc.id}, "id"))
        return list({(id(fields), name): (fields, name) for fields, name in found}.values())

    def _values(self, doc: Document) -> list[Any]:
        """Those of all the fields, less the nulls."""
        if not self.field:
            return [doc.body]
        found = (value for fields, name in self._slots(doc) for value in as_list(fields[name]))
        return [value for value in found if value is not None]

    def _texts(self, doc: Document) -> list[str]:
        return list(map(as_text, self._values(doc)))


class Rewrites(Reads, Writes):
    """Changes each text by itself. A list stays a list, and other values stay as they are."""

    into: str | None = option(None, "The field for the result. Default: where it was read.")

    @cached_property
    def _only_field(self) -> Any:
        """The one field that is changed in place, as most often, or else None."""
        return self.field[0] if len(self.field) == 1 and self.into is None else None

    def _change(self, text: str) -> Any:
        raise NotImplementedError

    def _changed(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._changed, value))
        return self._change(value) if isinstance(value, str) else value

    def process(self, doc: Document) -> None:
        if type(text := doc.fields.get(name := self._only_field)) is str:
            doc.fields[name] = self._change(text)
        elif self.into is not None:
            found = (
                [fields[name] for fields, name in self._slots(doc)] if self.field else [doc.body]
            )
            if found:
                value = found[0] if len(found) == 1 else self._values(doc)
                self._store(doc, self.into, self._changed(value))
        elif self.field:
            for fields, name in self._slots(doc):
                fields[name] = self._changed(fields[name])
        elif (changed := self._change(body := doc.body)) != body:
            doc.body = as_text(changed)


class Converts(Rewrites):
    """Turns each text into a value. `_convert` raises a ValueError that says what is wrong."""

    field: TextList = option(..., "The fields to read: names, patterns such as `x_*`, or `a.b`.")
    if_invalid: _IfInvalid = option(
        "fail", "What a text that cannot be read does: fail the document, stay, or become null."
    )

    def _convert(self, text: str) -> Any:
        raise NotImplementedError

    def _change(self, text: str) -> Any:
        try:
            return self._convert(text.strip()) if text.strip() else None
        except ValueError as error:
            if self.if_invalid == "fail":
                names = " or ".join(f"'{name}'" for name in self.field)
                raise DocumentError(f"{text[:60]!r} in {names} {error}") from None
            return text if self.if_invalid == "keep" else None


class Extracts(Reads, Writes):
    """Finds values in each text. They are written as a list, unless there are none."""

    into: str = option(..., "The field for the result.")

    def _extract(self, text: str) -> Iterable[Any]:
        raise NotImplementedError

    def process(self, doc: Document) -> None:
        if found := [one for text in self._texts(doc) for one in self._extract(text)]:
            self._store(doc, self.into, found)
