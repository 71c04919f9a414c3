"""The JSON Schema of a config, made from the components' own declarations."""

import inspect
from typing import Any, get_args

from pydantic.json_schema import GenerateJsonSchema

from docweir.config.cases import CaseKeys, Expectation
from docweir.config.sections import SECTIONS, DaskSection, Top
from docweir.core import registry
from docweir.core.builtin import DIALECTS
from docweir.core.comparisons import ORDERINGS
from docweir.core.conditions import GROUPS
from docweir.core.kinds import Source
from docweir.core.options import options_model
from docweir.pipeline.steps import OnError

Schema = dict[str, Any]

_OF_A_DIALECT = rf"^({'|'.join(DIALECTS)})\."
_OTHER_NAME = f":|{_OF_A_DIALECT}"
_TEXT: Schema = {"type": "string"}
_VARIABLE: Schema = {"type": "string", "pattern": r"\$\{"}


class _Lenient(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def options_schema(cls: type, defs: Schema) -> Schema:
    """The options of `cls`. Definitions that they refer to are added to `defs`."""
    schema = options_model(cls).model_json_schema(schema_generator=_Lenient)
    defs.update(schema.pop("$defs", {}))
    return schema


def config_schema() -> Schema:
    defs: Schema = {}
    catalogue = registry.catalogue()
    stages = _list_of("stage")
    schema = _with_variables(options_schema(Top, defs))
    for name, section in SECTIONS.items():
        schema["properties"][name] = _described(
            _with_variables(options_schema(section, defs)), schema["properties"][name]
        )
    dask = {"dask": _with_variables(options_schema(DaskSection, defs))}
    cluster = {"properties": dask, "required": ["dask"], "additionalProperties": False}
    schema["properties"]["workers"] |= {"if": {"type": "object"}, "then": cluster}
    guard = {"name": _TEXT, "when": _ref("condition")}
    beside = {
        "source": {
            "name": _TEXT,
            "pipeline": {"anyOf": [_TEXT, stages]},
            "brake": schema["properties"]["brake"],
            **_with_variables(options_schema(Source, defs))["properties"],
        },
        "stage": guard | {"on_error": {"enum": list(get_args(OnError))}, "error_field": _TEXT},
        "sink": {},
    }
    for kind, keys in beside.items():
        defs[kind] = {"anyOf": _entries(catalogue[kind], keys, defs)}
    branches = guard | {"then": stages, "else": stages}
    recursion = _map({"stages": stages, "max_depth": {"type": "integer", "minimum": 0}}, "stages")
    defs["stage"]["anyOf"] += [
        _map(branches | {"if": _ref("condition")}, "if"),
        _map(branches | {"if_not": _ref("condition")}, "if_not"),
        _map(guard | {"recurse": {"anyOf": [stages, recursion]}}, "recurse"),
    ]
    defs["condition"] = _condition()
    case = options_schema(CaseKeys, defs)
    expectation = options_schema(Expectation, defs) | {"minProperties": 1}
    case["properties"]["expect"] = _described(expectation, case["properties"]["expect"])
    case["required"].append("expect")
    for name, shape in {
        "sources": _list_of("source") | {"type": "array", "minItems": 1},
        "pipeline": stages,
        "pipelines": {"type": "object", "additionalProperties": stages},
        "sink": _ref("sink"),
        "tests": {"type": ["array", "null"], "items": case},
    }.items():
        schema["properties"][name] = _described(shape, schema["properties"][name])
    return schema | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "docweir config",
        "required": ["sources"],
        "$defs": defs,
    }


def _entries(classes: dict[str, Any], beside: Schema, defs: Schema) -> list[Schema]:
    """Each way to write a component: its bare name, a map of its options, or a user's class."""
    entries = []
    for name, cls in classes.items():
        options = _with_variables(options_schema(cls, defs))
        options["description"] = inspect.cleandoc(cls.__doc__ or "")
        if not options.get("required"):
            entries.append({"const": name, "description": options["description"]})
            options["type"] = ["object", "null"]
        entries.append(_map(beside | {name: options}, name))
    own_class = {
        "patternProperties": {_OTHER_NAME: {"type": ["object", "null"]}},
        "not": {"propertyNames": {"not": {"pattern": _OTHER_NAME}}},
    }
    return [*entries, {"type": "string", "pattern": _OTHER_NAME}, _map(beside) | own_class]


def _condition() -> Schema:
    texts = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}
    comparison = {
        "equals": {"not": {"type": ["array", "object"]}},
        "in": {"type": "array"},
        "matches": texts,
        "glob": texts,
        **{name: {"type": ["number", "string"]} for name in ORDERINGS},
        "blank": {"type": "boolean"},
        "ignore_case": {"type": "boolean"},
    }
    compared = {"anyOf": [{"type": ["string", "number"]}, _map(comparison)]}
    alone = {
        "has": texts,
        "id": compared,
        "body": compared,
        "css": _TEXT,
        "script": {"type": ["string", "object"]},
        "not": _ref("condition"),
        **{group: _list_of("condition") for group in GROUPS},
    }
    field = _map({"field": _TEXT} | comparison, "field") | {"minProperties": 2}
    of_a_dialect = _map({}) | {"patternProperties": {_OF_A_DIALECT: {}}, "minProperties": 1}
    return {
        "anyOf": [field, of_a_dialect, *(_map({key: shape}, key) for key, shape in alone.items())]
    }


def _with_variables(options: Schema) -> Schema:
    """An editor sees `${WORKERS}` where a run will see a number."""
    options["properties"] = {
        name: shape
        if shape.get("type") == "string"
        else _described({"anyOf": [shape, _VARIABLE]}, shape)
        for name, shape in options["properties"].items()
    }
    return options


def _described(shape: Schema, like: Schema) -> Schema:
    return shape | {
        key: like[key] for key in ("description", "default") if like.get(key) is not None
    }


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _list_of(name: str) -> Schema:
    return {"type": ["array", "null"], "items": _ref(name)}


def _map(properties: Schema, *required: str) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }
