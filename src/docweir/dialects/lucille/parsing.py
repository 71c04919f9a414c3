"""Lucille's stages that read JSON, base64 and paths."""

import math
import os
import posixpath
import re
from itertools import accumulate
from typing import Any, Literal

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.json_values import parsed_json
from docweir.core.kinds import Stage
from docweir.core.options import option
from docweir.core.values import MISSING, copy_value
from docweir.dialects.java.strings import float_of
from docweir.dialects.lucille import jayway
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.field_options import name_map, unless_replace
from docweir.dialects.lucille.habits import LucilleRewritesFirst
from docweir.dialects.lucille.index_body import as_sent
from docweir.dialects.lucille.paths import NestedPath
from docweir.dialects.lucille.values import (
    RESERVED,
    add,
    as_json,
    first_text,
    first_text_or_null,
    has,
    remove,
    update,
    value_of,
)
from docweir.dialects.translation import Entry, entry
from docweir.stages.each_value import Writes
from docweir.stages.encodings import from_base64
from docweir.stages.json_fields import Jsonata

_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/_-]")


@LUCILLE.offers("parse_json")
class LucilleParseJson(Writes):
    """Read JSON, and update a field with each of its members, or with each result of a path."""

    field: str = option(..., "Its very name.")
    base64: bool = option(False, "The JSON is in base64.")
    paths: dict[str, str] = option({}, "Fields, each with a JSONPath as Jayway reads it.")

    def check(self) -> None:
        self._paths = {name: jayway.selector(written) for name, written in self.paths.items()}

    def process(self, doc: Document) -> None:
        if not has(doc, self.field):
            return
        text = first_text(doc, self.field)
        text = _decoded(text).decode(errors="replace") if self.base64 else text
        whole = as_sent(parsed_json(text))
        for name, select in self._paths.items():
            if (found := select(whole)) is not MISSING and found is not None:
                update(doc, name, self.if_exists, [copy_value(found)])
        if not (self.paths or isinstance(whole, dict)):
            raise DocumentError(f"the JSON in '{self.field}' is not an object")
        for name, value in () if self.paths else whole.items():
            update(doc, name, self.if_exists, [value])


@LUCILLE.translates(
    "stage",
    "ParseJson",
    differs="Of Jayway's functions those with arguments are refused.",
)
def _parse_json(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.parse_json",
        field=options.text("src"),
        base64=options.flag("sourceIsBase64", False) or None,
        paths=options.maybe("jsonFieldPaths", name_map),
        if_exists=unless_replace(options.if_exists()),
    )


@LUCILLE.offers("parse_floats")
class LucilleParseFloats(Stage):
    """Read a JSON list as 32-bit floats. Any other text changes nothing."""

    field: str = option(..., "Its very name.")
    into: str | None = option(None, "The field for the result. Default: where it was read.")

    def process(self, doc: Document) -> None:
        if (floats := _floats(first_text_or_null(doc, self.field) or "")) is not None:
            remove(doc, self.into or self.field)
            add(doc, self.into or self.field, floats)


def _floats(text: str) -> list[float] | None:
    try:
        listed = parsed_json(text)
        if not isinstance(listed, list) or any(isinstance(one, bool) for one in listed):
            return None
        floats = [float(one) for one in listed]
        return list(map(float_of, floats)) if all(map(math.isfinite, floats)) else None
    except (DocumentError, TypeError, ValueError, OverflowError):
        return None


@LUCILLE.translates("stage", "ParseFloats")
def _parse_floats(options: LucilleOptions) -> Entry:
    name, into = options.text("field"), options.maybe_text("dest")
    return entry("lucille.parse_floats", field=name, into=into)


@LUCILLE.offers("decode_base64")
class LucilleDecodeBase64(LucilleRewritesFirst):
    """Decode the first text to bytes. Characters that are not base64 are passed over."""

    def _change(self, text: str) -> bytes:
        return _decoded(text)


def _decoded(text: str) -> bytes:
    letters = _NOT_BASE64.sub("", text.partition("=")[0])
    return from_base64(letters[:-1] if len(letters) % 4 == 1 else letters)


@LUCILLE.translates("stage", "Base64Decode")
def _base64(options: LucilleOptions) -> Entry:
    name, into = options.text("inputField"), options.text("outputField")
    return entry("lucille.decode_base64", field=name, into=into)


@LUCILLE.offers("parse_path")
class LucilleParsePath(Stage):
    """Add a path's parts to the lists `filename`, `folder`, `path`, `file_extension` and
    `file_paths`."""

    field: str = option("file_path", "Its very name.")
    separator: Literal["/", "\\"] | None = option(None, "Between folders. Default: this system's.")
    upper_extension: bool = option(True, "Write the extension in capitals.")
    hierarchy: bool = option(True, "Write `file_paths`, which has each folder above the file.")

    def process(self, doc: Document) -> None:
        if not has(doc, self.field):
            return
        path = posixpath.normpath(first_text(doc, self.field).replace("\\", "/"))
        if path.partition("/")[0] == "..":
            raise DocumentError(f"the path {path[:60]} leads above its start")
        folder, name = posixpath.split(path := "" if path == "." else path)
        extension = name.rpartition(".")[2] if "." in name else ""
        parts = {"filename": [name], "folder": [folder], "path": [path]}
        parts["file_extension"] = [extension.upper() if self.upper_extension else extension]
        if self.hierarchy:
            parts["file_paths"] = list(accumulate(filter(None, folder.split("/")), posixpath.join))
        for into, values in parts.items():
            add(doc, into, [one.replace("/", self.separator or os.sep) for one in values])


@LUCILLE.translates("stage", "ParseFilePath")
def _parse_path(options: LucilleOptions) -> Entry:
    if (separator := options.maybe_text("fileSep")) not in (None, "/", "\\"):
        raise options.error("'fileSep' should be a slash or a backslash.", "fileSep")
    return entry(
        "lucille.parse_path",
        field=options.maybe_text("filePathField"),
        separator=separator,
        upper_extension=options.flag("uppercaseExtension", True) and None,
        hierarchy=options.flag("includeHierarchy", True) and None,
    )


@LUCILLE.offers("apply_jsonata")
class LucilleApplyJsonata(Stage):
    """Apply a JSONata expression to a field or to the whole document. An error is only logged."""

    expression: str = option(..., "The expression.")
    field: str | None = option(None, "Its very name. Without it the result replaces the document.")
    into: str | None = option(None, "A path such as `a.b[2]`. Default: where it was read.")

    def check(self) -> None:
        self._target = NestedPath(self.into) if self.into else None

    def start(self) -> None:
        self._jsonata = Jsonata(self.expression)

    def process(self, doc: Document) -> None:
        given = value_of(doc, self.field) if self.field else as_json(doc)
        try:
            if given is not MISSING and (result := self._jsonata.result(given)) is not None:
                self._take(doc, result)
        except DocumentError as error:
            self.log.warning("%s", error)

    def _take(self, doc: Document, result: Any) -> None:
        if self.field and self._target:
            self._target.write(doc, result)
        elif self.field:
            update(doc, self.field, "replace", [result])
        elif not isinstance(result, dict):
            raise DocumentError("the result is not an object, so it cannot replace the document")
        elif lost := [n for n in sorted(RESERVED) if result.get(n) != as_json(doc).get(n)]:
            raise DocumentError(f"the result would change the reserved field '{lost[0]}'")
        else:
            doc.fields = {n: v for n, v in result.items() if n in doc.fields or n not in RESERVED}


@LUCILLE.translates("stage", "ApplyJSONata")
def _jsonata(options: LucilleOptions) -> Entry:
    return entry(
        "lucille.apply_jsonata",
        expression=options.text("expression"),
        field=options.maybe_text("source"),
        into=options.maybe_text("destination"),
    )
