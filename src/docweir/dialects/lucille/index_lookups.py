"""ElasticsearchLookup and QueryOpensearch."""

import json
import re
from typing import Any, Literal

from docweir.clients.index_lookup import Answer, OpenSearchLookup
from docweir.core.document import Document
from docweir.core.errors import ConfigError
from docweir.core.options import TextList, option
from docweir.dialects import scalars
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.index_body import as_sent
from docweir.dialects.lucille.servers import bare_server, search_server
from docweir.dialects.lucille.values import has, put, text_of, update, value_of
from docweir.dialects.translation import Entry, entry
from docweir.stages.query_index import QueryIndex

_POSITION = re.compile("0|[1-9][0-9]{0,8}")


class _LucilleQueryIndex(QueryIndex):
    server: Literal["opensearch", "elasticsearch"] = option("opensearch", "The kind of server.")
    url: str = option(..., "The server. It may hold a user and a password. Its path is ignored.")

    def check(self) -> None:
        self.url = bare_server(self.url, self)
        super().check()


@LUCILLE.offers("get_indexed")
class GetIndexed(_LucilleQueryIndex):
    """Copy fields, as text, from the indexed document that has the same id."""

    if_exists: Literal["replace", "append", "keep"] = option(
        "replace", "What to do if the document has the field."
    )

    def process_batch(self, docs: list[Document]) -> None:
        for doc, found in zip(docs, self._answers([doc.id for doc in docs]), strict=True):
            for name, target in self._targets.items():
                if name in found:
                    text = text_of(found[name])
                    update(doc, target, self.if_exists, ["null" if text is None else text])

    def _ask(self, questions: list[Any]) -> list[Answer]:
        assert isinstance(self._lookup, OpenSearchLookup)
        return self._lookup.by_ids(questions, [*self._targets])


@LUCILLE.offers("search_template")
class SearchTemplate(_LucilleQueryIndex):
    """Run a search template, and put parts of the server's whole answer into fields."""

    fields: dict[str, str] = option(
        ..., "The field for each JSON Pointer into the answer. An empty pointer is all of it."
    )
    required: TextList = option([], "Further `parameters`, without which there is no search.")

    def check(self) -> None:
        super().check()
        if not self._template:
            raise ConfigError("give either `template` or `template_id`.")
        if any(pointer[:1] not in ("", "/") for pointer in self.fields):
            raise ConfigError("a JSON Pointer starts with /.", option="fields")

    def process_batch(self, docs: list[Document]) -> None:
        complete = []
        for doc in docs:
            if all(has(doc, name) for name in self.required):
                complete.append(doc)
            else:
                put(doc, "queryOpensearchError", "A requiredField was missing.")
        super().process_batch(complete)

    def _params_of(self, doc: Document) -> dict[str, Any]:
        names = (*self.required, *self.parameters)
        return {name: as_sent(value_of(doc, name)) for name in names if has(doc, name)}

    def _copy(self, doc: Document, answer: Answer) -> None:
        answer.pop("status", None)  # only the answers to several searches at once have it
        for pointer, target in self._targets.items():
            put(doc, target, _pointed_at(answer, pointer))


def _pointed_at(value: Any, pointer: str) -> Any:
    for step in pointer.split("/")[1:]:
        if isinstance(value, dict):
            value = value.get(step.replace("~1", "/").replace("~0", "~"))
        elif isinstance(value, list) and _POSITION.fullmatch(step) and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def _server(options: LucilleOptions, name: str) -> dict[str, Any]:
    """The block is often the indexer's own, with options that only that needs."""
    block = options.section(name, required=True)
    for of_the_indexer in ("update", "childDocumentsField", "parentName", "join"):
        block.raw(of_the_indexer)
    return {"server": name, **search_server(block)}


@LUCILLE.translates("stage", "ElasticsearchLookup", differs="An outage holds the record back.")
def _elasticsearch_lookup(options: LucilleOptions) -> list[Entry]:
    sources, targets = options.texts("source"), options.texts("dest")
    if not sources or len(sources) != len(targets):
        raise options.error("'dest' should have as many names as 'source'.", "dest")
    common = _server(options, "elasticsearch") | {"if_exists": options.if_exists()}
    groups: list[dict[str, str]] = [{}]
    for source, target in zip(sources, targets, strict=True):
        if source in groups[-1]:
            groups.append({})
        groups[-1][source] = target
    return [entry("lucille.get_indexed", **common, fields=fields) for fields in groups]


@LUCILLE.translates("stage", "QueryOpensearch", differs="An outage holds the record back.")
def _query_opensearch(options: LucilleOptions) -> Entry:
    name, request = options.maybe_text("templateName"), options.maybe("searchTemplate", _request)
    if (name is None) == (request is None):
        raise options.error("give exactly one of 'templateName' and 'searchTemplate'.")
    request = request or {}
    if others := request.keys() - {"source", "id", "params"}:
        options.warn(f"'{min(others)}' beside `source` is not sent.", "searchTemplate")
    pointer = options.text("opensearchResponsePath", "")
    return entry(
        "lucille.search_template",
        **_server(options, "opensearch"),
        template=request.get("source"),
        template_id=name or request.get("id"),
        required=options.texts("requiredParamNames", []) or None,
        parameters=options.texts("optionalParamNames", []) or None,
        fields={pointer: options.text("destinationField", "response")},
    )


def _request(value: Any) -> dict[str, Any]:
    try:
        found = json.loads(scalars.text(value))
    except (ValueError, RecursionError):
        found = None
    if not (isinstance(found, dict) and found.keys() & {"source", "id"}):
        raise ValueError('JSON text, such as {"source": {"query": ...}}')
    return found


LUCILLE.refuses(
    "stage", "EmitDocsToDeleteByPrefix", "it asks Pinecone, for which docweir has no component."
)
