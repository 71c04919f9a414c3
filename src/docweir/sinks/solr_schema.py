"""A Solr schema: what it allows, and the fields that docweir adds to it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from docweir.clients.solr_api import ORIGINALS, Api, RefusedError
from docweir.core.errors import DocweirError, TransientError
from docweir.core.values import to_json

CATCH_ALL = "_text_"

Definition = dict[str, Any]

_KEYWORD = {"indexed": True, "stored": True, "docValues": True, "multiValued": False}
_STORED_ONLY = {"indexed": False, "stored": True, "docValues": False, "multiValued": False}
_INTERNAL = ("_version_", "_root_", "_nest_path_", "_nest_parent_")
_WITH_DERIVED_FIELDS = ("BBoxField", "CurrencyFieldType", "PointType", "LatLonType")
_DATES = ("DatePointField", "TrieDateField")


def guessed_name(name: str) -> str:
    """The name that a schemaless config gives a field."""
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)


class Schema:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._read()

    def _read(self) -> None:
        whole = self._api.get("schema")["schema"]
        self.unique_key: str = whole.get("uniqueKey", "")
        self._classes = {
            one["name"]: one["class"].rpartition(".")[2] for one in whole["fieldTypes"]
        }
        self._copy_targets = {one["dest"] for one in whole.get("copyFields", ())}
        # Only these two tell what a field takes from its type.
        fields = self._api.get("schema/fields", showDefaults="true")["fields"]
        patterns = self._api.get("schema/dynamicfields", showDefaults="true")["dynamicFields"]
        self._fields = {one["name"]: one for one in fields}
        self._patterns = sorted(patterns, key=lambda one: -len(one["name"]))

    def field(self, name: str) -> Definition | None:
        fitting = (one for one in self._patterns if _fits(name, one["name"]))
        return self._fields.get(name) or next(fitting, None)

    def is_date(self, name: str) -> bool:
        return self._class_of(name) in _DATES

    def is_text(self, name: str) -> bool:
        return self._class_of(name) in ("TextField", "SortableTextField")

    def has_derived_fields(self, name: str) -> bool:
        return self._class_of(name) in _WITH_DERIVED_FIELDS

    def _class_of(self, name: str) -> str | None:
        field = self.field(name)
        return self._classes.get(field["type"]) if field else None

    @property
    def nests(self) -> bool:
        return "_root_" in self._fields and "_nest_path_" in self._fields

    @property
    def catch_all_may_be_lost(self) -> bool:
        """`_default` has this field, unstored and unused. It is lost only if someone fills it."""
        return CATCH_ALL in self._fields and not self._survives(self._fields[CATCH_ALL])

    @property
    def is_safe_to_patch(self) -> bool:
        """An atomic update makes the document anew from what Solr can read back of it."""
        return all(
            field["name"] in (*_INTERNAL, CATCH_ALL) or self._survives(field)
            for field in (*self._fields.values(), *self._patterns)
        )

    def _survives(self, field: Definition) -> bool:
        kind = self._classes.get(field["type"])
        if field["name"] in self._copy_targets:
            return not field.get("stored")
        is_readable = field.get("stored") or field.get("docValues")
        return bool(is_readable or not field.get("indexed") or kind == "RandomSortField")

    def require_key(self) -> None:
        if not self.unique_key:
            raise DocweirError(
                f"the schema of {self._api.url} has no uniqueKey, so documents cannot be replaced "
                "or deleted. Give it one."
            )

    def require_own_fields(self, *, must_exist: bool, why_not: str = "") -> None:
        """Without them docweir cannot tell its documents from others'."""
        source, record = self.field("docweir_source"), self.field("record_id")
        is_exact = self._class_of("docweir_source") == "StrField" and source and source["indexed"]
        faults = [
            name
            for name, field, fits in (
                ("docweir_source", source, is_exact and _is_returned(source)),
                ("record_id", record, _is_returned(record)),
            )
            if not fits and (field or must_exist)
        ]
        if faults:
            lines = " ".join(
                f'<field name="{name}" type="string" indexed="true" stored="true"/>'
                for name in faults
            )
            cause = f", and docweir could not change it ({why_not})" if why_not else ""
            raise DocweirError(
                f"the schema of {self._api.url} lacks {' and '.join(faults)} as exact, stored "
                f"strings{cause}. Define {lines}, and reload it."
            )

    def add_usual_fields(self, inherit: Iterable[str], *, own_fields: bool) -> str:
        """Add those that a schemaless config would guess wrong. Returns why it could not."""
        string = "string" if self._classes.get("string") == "StrField" else "docweir_string"
        own = ("docweir_source", "record_id") if own_fields else ()
        keywords = (*own, "parent_id", "path", "content_type")
        wanted = {name: {"type": string, **_KEYWORD} for name in keywords}
        wanted |= {name: {"type": string, **_STORED_ONLY} for name in ORIGINALS.values()}
        for name in map(guessed_name, inherit):
            wanted.setdefault(name, {"type": string, **_KEYWORD, "multiValued": True})
        if "text_general" in self._classes:
            # After a first title such as "1984", a guessed field would take only numbers.
            prose = {"type": "text_general", "indexed": True, "stored": True, "multiValued": True}
            wanted = dict.fromkeys(("text", "title", "subject"), prose) | wanted
        return self._add(wanted, {"name": string, "class": "solr.StrField"})

    def keep_as_text(self, names: Iterable[str]) -> None:
        """Define them as `_default` would have for a word, before it takes 01234 for a number."""
        if "text_general" in self._classes and self.field("any_str"):
            wanted = {guessed_name(name): {"type": "text_general"} for name in names}
            self._add(wanted, {"name": "text_general"}, copy=True)

    def add_vector(self, size: int) -> str:
        kind = {
            "name": f"docweir_vector_{size}",
            "class": "solr.DenseVectorField",
            "vectorDimension": size,
            "similarityFunction": "cosine",
        }
        return self._add({"vector": {"type": kind["name"], "indexed": True, "stored": True}}, kind)

    def _add(
        self, wanted: Mapping[str, Definition], kind: Definition, *, copy: bool = False
    ) -> str:
        refusal = ""
        # Another job may add one of them at the same moment, which fails the whole request.
        for _ in range(2):
            missing = [{"name": n, **one} for n, one in wanted.items() if not self.field(n)]
            if not missing:
                return ""
            commands = {} if kind["name"] in self._classes else {"add-field-type": [kind]}
            commands["add-field"] = missing
            if copy:
                commands["add-copy-field"] = [
                    {"source": one["name"], "dest": f"{one['name']}_str", "maxChars": 256}
                    for one in missing
                ]
            try:
                self._api.post("schema", to_json(commands))
            except TransientError:
                raise
            except DocweirError as error:
                refusal = error.reason if isinstance(error, RefusedError) else str(error)
                if "already exists" not in refusal:
                    break
            self._read()
        return refusal if any(not self.field(name) for name in wanted) else ""


def _fits(name: str, pattern: str) -> bool:
    return name.endswith(pattern[1:]) if pattern[0] == "*" else name.startswith(pattern[:-1])


def _is_returned(field: Definition | None) -> bool:
    return bool(field and (field.get("stored") or field.get("docValues")))
