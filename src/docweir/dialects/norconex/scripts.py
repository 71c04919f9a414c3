"""Norconex's ScriptTransformer and ScriptCondition."""

from collections.abc import Callable
from typing import Any

from docweir.clients.scripts.python import PythonScript
from docweir.core.conditions import Check
from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.core.values import as_list
from docweir.dialects.norconex.base import NORCONEX, NorconexOptions
from docweir.dialects.norconex.habits import NorconexReads
from docweir.dialects.norconex.metadata import content_of, store, text_of, values_of
from docweir.dialects.translation import Entry, entry
from docweir.stages.script import Scripted

_ENGINES = {
    **dict.fromkeys(("javascript", "js", "graal.js", "ecmascript"), "javascript"),
    **dict.fromkeys(("python", "jython"), "python"),
    "groovy": "groovy",
}
_JAVASCRIPT = """({fields, variables}, evaluate) => {
    const map = new Map(Object.entries(fields));
    const methods = {
        size() { return this.length }, get(index) { return this[index] },
        isEmpty() { return !this.length }, contains(value) { return this.includes(value) },
        add(value) { return this.push(value) > 0 }, set(index, value) { this[index] = value },
        toString() { return `[${this.join(", ")}]` },
    };
    Object.setPrototypeOf(methods, Array.prototype);
    const list = values => Object.setPrototypeOf(values, methods);
    const first = convert => (name, other = null) =>
        map.get(name)?.length ? convert(map.get(name)[0]) : other;
    const texts = values => values.flat().map(value => String(value ?? ""));
    const set = (name, ...values) => {
        values.flat().length ? map.set(name, texts(values)) : map.delete(name)
    };
    const add = (name, ...values) => set(name, map.get(name) ?? [], ...values);
    const own = {
        getString: first(String), getBoolean: first(text => text.toLowerCase() == "true"),
        getInteger: first(Number), getLong: first(Number),
        getDouble: first(Number), getFloat: first(Number),
        getStrings: name => list([...(map.get(name) ?? [])]),
        get: name => map.has(name) ? list(map.get(name)) : null,
        add, addList: add, set, setList: set, put: set,
        remove(name) { const old = own.get(name); map.delete(name); return old },
        containsKey: name => map.has(name), keySet: () => list([...map.keys()]),
        size: () => map.size, isEmpty: () => !map.size, clear: () => map.clear(),
    };
    const metadata = new Proxy(own, {get: (_, name) => own[name] ?? own.get(name) ?? undefined});
    const scope = {...variables, metadata, returnValue: undefined, print() {}};
    const value = evaluate(scope), result = scope.returnValue ?? value;
    return {fields: Object.fromEntries(map), result: result == null ? null : String(result)};
}"""
_GROOVY = """
class Metadata extends LinkedHashMap {
    def first(name, other, convert) { get(name) ? convert(get(name)[0]) : other }
    def getString(name, other = null) { first(name, other) { it } }
    def getInteger(name, other = null) { first(name, other) { it as Integer } }
    def getLong(name, other = null) { first(name, other) { it as Long } }
    def getDouble(name, other = null) { first(name, other) { it as Double } }
    def getBoolean(name, other = null) { first(name, other) { it.toBoolean() } }
    def getStrings(name) { [] + (get(name) ?: []) }
    void setList(name, values) {
        def texts = values.collect { it == null ? '' : it.toString() }
        texts ? put(name.toString(), texts) : remove(name)
    }
    void addList(name, values) { setList(name, getStrings(name) + values) }
    void set(String name, Object... values) { setList(name, values as List) }
    void add(name, Object... values) { addList(name, values as List) }
}
return { state, evaluate ->
    def metadata = new Metadata()
    metadata.putAll(state.fields)
    def scope = state.variables + [metadata: metadata, returnValue: null]
    def value = evaluate(scope)
    def result = scope.returnValue != null ? scope.returnValue : value
    [fields: metadata, result: result?.toString()]
}"""


class _Values(list[str]):
    size, get, add = list.__len__, list.__getitem__, list.append
    contains = list.__contains__


class _Metadata(dict[str, _Values]):
    """`metadata` for a script in Python, with Java's names."""

    def __init__(self, fields: dict[str, list[str]]) -> None:
        super().__init__({name: _Values(texts) for name, texts in fields.items()})

        def first(convert: Callable[[str], Any]) -> Callable[..., Any]:
            return lambda name, other=None: convert(self[name][0]) if self.get(name) else other

        vars(self).update(
            getString=first(str),
            getInteger=first(int),
            getLong=first(int),
            getDouble=first(float),
            getBoolean=first(lambda text: text.lower() == "true"),
            getStrings=lambda name: _Values(self.get(name, ())),
            setList=lambda name, values: self.set(name, *values),
            addList=lambda name, values: self.add(name, *values),
            remove=lambda name: self.pop(name, None),
            containsKey=self.__contains__,
            keySet=lambda: _Values(self),
        )

    def set(self, name: str, *values: Any) -> None:
        self[name] = _Values(map(text_of, values))

    def add(self, name: str, *values: Any) -> None:
        self.set(name, *self.get(name, ()), *values)


class _NorconexScripted(NorconexReads, Scripted):
    _harnesses = {"javascript": _JAVASCRIPT, "groovy": _GROOVY}

    def _result(self, doc: Document, text: str, index: int) -> str | None:
        """Run the script, which may change the fields."""
        fields = {name: values_of(doc, name) for name in doc.fields}
        variables = {"reference": doc.id, "content": text, "parsed": content_of(doc).is_parsed}
        variables |= {"chunkIndex": 0, "sectionIndex": 0, "fieldValueIndex": index}
        after: dict[str, Any]
        if isinstance(self._engine, PythonScript):
            scope = variables | {"metadata": (metadata := _Metadata(fields))}
            self._engine.run(scope)
            after = {"fields": metadata, "result": scope.get("returnValue")}
        else:
            after = self._engine.run({"fields": fields, "variables": variables})
        doc.fields = {}
        for name, written in after["fields"].items():
            store(doc, name, list(map(text_of, as_list(written))))
        return None if after["result"] is None else text_of(after["result"])


@NORCONEX.offers("script")
class NorconexScript(_NorconexScripted, Stage):
    """Run a script on the content, or on each value of the matching fields, and write its result
    back. No result changes nothing."""

    def process(self, doc: Document) -> None:
        for name, texts in self._each(doc):
            results = [self._result(doc, text, index) for index, text in enumerate(texts)]
            changed = [old if new is None else new for old, new in zip(texts, results, strict=True)]
            if changed != texts and name is None:
                doc.body = changed[0]
            elif changed != texts and name is not None:
                store(doc, name, changed)


@NORCONEX.offers("script")
class NorconexScriptCondition(_NorconexScripted, Check):
    """A script gives `true` for the content, or for some value of the matching fields."""

    def test(self, doc: Document) -> bool:
        values = (one for _, texts in self._each(doc) for one in enumerate(texts))
        results = (self._result(doc, text, index) for index, text in values)
        return any((result or "").lower() == "true" for result in results)


_DIFFERS = (
    "QuickJS, Python 3 or Groovy runs it, and only Groovy has Java's classes. `lua` and `velocity` "
    "are refused, as their engines are Java classes."
)


@NORCONEX.translates("handler", "ScriptTransformer", differs=_DIFFERS)
@NORCONEX.translates("condition", "ScriptCondition", differs=_DIFFERS)
def _script(options: NorconexOptions) -> Entry:
    if options.text("engineName", "").lower() in ("lua", "velocity"):
        options.refuse(
            "engineName", "this engine is a Java class. Use JavaScript, python or groovy"
        )
    return entry(
        "norconex.script",
        language=_ENGINES[options.choice("engineName", _ENGINES, "javascript")],
        **options.reading(),
        code=options.text("script"),
    )
