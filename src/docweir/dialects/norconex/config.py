"""Translating a Norconex config: its handlers, branches and groups of conditions."""

from typing import Any

from docweir.dialects import scalars
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.reading import checked, is_python_class, python_class, with_pairs_joined
from docweir.dialects.translation import Entry, Translation, entry

_PART = ("pipeline",)
_GROUPS = {"allOf": "all_of", "anyOf": "any_of", "noneOf": "none_of"}
_BRANCHES = {"if": "if", "ifNot": "if_not"}
_DEFAULT_HANDLERS = [{"handler": {"class": "DefaultParser"}}]


def translate(translation: Translation) -> None:
    top = NorconexOptions(with_pairs_joined(translation.root), (), translation)
    stages = [entry("norconex.begin")]
    with checked(top, _PART):
        importer = top
        if "importer" in top.data:
            importer = top.section("importer")
            top.meaningless(*(key for key in top.data if key != "importer"))
        if importer.raw("responseProcessors"):
            importer.refuse("responseProcessors", "they are Java classes")
        importer.meaningless("tempDir", "maxMemoryInstance", "maxMemoryPool")
        stages += _handlers(importer, "handlers", _DEFAULT_HANDLERS)
    # A child starts again at the first handler.
    translation.data = {"pipeline": [{"recurse": stages}] if translation.emits else stages}


def _one_or_list(written: Any) -> list[dict[str, Any]]:
    # Norconex's manual writes a single entry without its list.
    return [written] if isinstance(written, dict) else scalars.mappings(written)


def _handlers(parent: NorconexOptions, key: str, default: list[Any]) -> list[Entry]:
    stages = []
    is_listed = isinstance(parent.raw(key), list)
    for number, data in enumerate(parent.get(key, _one_or_list, default)):
        options = parent.apart(data, key, *[number] * is_listed)
        with checked(options, _PART):
            for name in data:
                if name == "handler":
                    stages += _handler(options.section(name, required=True))
                elif name in _BRANCHES:
                    stages.append(_branch(options.section(name), _BRANCHES[name]))
            for name in ("handler", *_BRANCHES):
                options.raw(name)
    return stages


def _handler(options: NorconexOptions) -> list[Entry]:
    written = options.text("class")
    if is_python_class(written):
        options.translation.emits = True
        return [python_class(written, options)]
    return NORCONEX.translate("handler", written, options)


def _branch(options: NorconexOptions, test: str) -> Entry:
    condition = _condition(options.section("condition"))
    then, otherwise = _handlers(options, "then", []), _handlers(options, "else", [])
    branch = Entry({test: condition, "then": then} | ({"else": otherwise} if otherwise else {}))
    branch.origin = options.path
    return branch


def _condition(options: NorconexOptions) -> dict[str, Any]:
    if options.has("class"):
        return NORCONEX.translate("condition", options.text("class"), options)[0]
    if options.has("condition"):
        return _condition(options.section("condition"))
    groups = [
        {group: list(map(_condition, options.sections(name)))}
        for name, group in _GROUPS.items()
        if options.has(name)
    ]
    if len(groups) > 1:
        raise options.error("these are two groups. Put them in `allOf: [...]`.")
    return groups[0] if groups else {"any_of": []}


@NORCONEX.translates("handler", "Reject")
def _reject(options: NorconexOptions) -> Entry:
    return entry("drop", reason=options.text("message", "rejected"))
