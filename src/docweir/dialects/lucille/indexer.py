"""Translating the block `indexer`, and the block of its backend."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docweir.dialects import scalars
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.servers import search_server, solr_server
from docweir.dialects.reading import is_python_class, python_class
from docweir.dialects.translation import Entry, entry

_TYPES = ("Solr", "OpenSearch", "Elasticsearch", "CSV")
_VERSION_TYPES = {"Internal": None, "External": "external", "ExternalGte": "external_gte"}
_OF_RETRIES = (
    *("retryWaitDurationMs", "retryMaxWaitDurationMs"),
    *("retryRandomizationFactor", "retryableStatusCodes"),
)
_OF_SERVERS = (
    *("whitelist", "blacklist", "ignoreFields", "indexOverrideField"),
    *("routingField", "versionType", "versionField"),
)
_OF_THE_LAST_STAGE = ("idOverrideField", "deletionMarkerField", "deleteByFieldField")
_NO_LIMIT = 1_000_000
_SENT_IN_ORDER = (
    "Changes keep their order, only what was refused is sent again, and a server that stays down "
    "fails the run."
)


def indexing(options: LucilleOptions) -> tuple[Entry, list[Entry]]:
    """The sink, and the stages that end every pipeline."""
    written = options.maybe_text("class")
    if written is None and not options.has("type"):
        raise options.error("the indexer needs a 'type' or a 'class'.")
    options.raw("type")
    written = written or f"{options.choice('type', _TYPES)}Indexer"
    last, retries, sends = (
        _last_stages(options),
        _retries(options),
        options.flag("sendEnabled", True),
    )
    options.meaningless("batchTimeout", "logRate")
    if is_python_class(written):
        options.meaningless("batchSize", "batchByteSize")
        sink = python_class(written, options)
    else:
        (sink,) = LUCILLE.translate("indexer", written, options)
    if "lucille.csv" in sink:
        last = []
    elif not sends:
        sink = entry("lucille.discard")
    (given,) = sink.values()
    given.setdefault("own_fields", False)
    given |= {"retries": retries} if retries else {}
    return sink, last


def _retries(options: LucilleOptions) -> int | None:
    retries = options.bounded("maxRetries", 1, default=None)
    for name in _OF_RETRIES:
        if options.has(name) and retries is None:
            raise options.error(f"'{name}' needs 'maxRetries'.", name)
    options.meaningless(*_OF_RETRIES)
    return retries


def _last_stages(options: LucilleOptions) -> list[Entry]:
    id_field = options.maybe_text("idOverrideField")
    marker, value = _both(options, "deletionMarkerField", "deletionMarkerFieldValue")
    name_field, value_field = _both(options, "deleteByFieldField", "deleteByFieldValue")
    if not (id_field or marker):
        return []
    if marker and name_field and _has_threads(options.translation.root):
        options.warn(
            "with more than one thread, a delete by field can overtake the documents of an earlier "
            "file, or remove those of a later one. Set `threads` to 1 if that matters.",
            "deleteByFieldField",
        )
    stage = entry(
        "lucille.index_as",
        id_field=id_field,
        marker_field=marker,
        marker_value=value,
        match_name_field=name_field,
        match_value_field=value_field,
    )
    stage.origin = options.path
    return [stage]


def _both(options: LucilleOptions, one: str, other: str) -> tuple[str | None, str | None]:
    if options.has(one) != options.has(other):
        given = one if options.has(one) else other
        raise options.error(f"'{one}' and '{other}' go together.", given)
    return options.maybe_text(one), options.maybe_text(other)


def _has_threads(root: dict[str, Any]) -> bool:
    pipelines = root.get("pipelines")
    blocks = [root.get("worker"), *(pipelines if isinstance(pipelines, list) else ())]
    return any(str(one.get("threads") or 1) != "1" for one in blocks if isinstance(one, dict))


@contextmanager
def _backend(options: LucilleOptions, name: str) -> Iterator[LucilleOptions]:
    top = options.top()
    if not top.has(name):
        raise options.error(f"this indexer needs a block `{name}` at the top of the config.")
    yield (block := top.section(name))
    block.finish()


def _sending(options: LucilleOptions) -> dict[str, Any]:
    """The options that all three servers take."""
    size, most_bytes = (
        options.bounded(name, 1, default=None) for name in ("batchSize", "batchByteSize")
    )
    # `ignoreFields` is the older name.
    left_out = [*options.texts("blacklist", []), *options.texts("ignoreFields", [])]
    return {
        "fields": options.texts("whitelist", []) or None,
        "exclude_fields": left_out or None,
        "index_field": options.maybe_text("indexOverrideField"),
        "batch_size": _NO_LIMIT if most_bytes and size is None else size,
        "batch_bytes": most_bytes,
    }


def _bulk(options: LucilleOptions, block: LucilleOptions) -> dict[str, Any]:
    return {
        **search_server(block),
        **_sending(options),
        "routing_field": options.maybe_text("routingField"),
        "children_field": block.maybe_text("childDocumentsField"),
        "update": block.flag("update", False),
    }


def _version_type(options: LucilleOptions, *, has_field: bool) -> str | None:
    kind = _VERSION_TYPES[options.choice("versionType", _VERSION_TYPES, "Internal")]
    if kind and not has_field:
        options.warn(
            "no version is sent: Lucille takes it from the offset in its own Kafka topics, which "
            "are not used here. Changes are sent in their order.",
            "versionType",
        )
    return kind if has_field else None


@LUCILLE.translates("indexer", "NopIndexer")
def _nop(options: LucilleOptions) -> Entry:
    for name in (*_OF_SERVERS, "batchSize", "batchByteSize"):
        options.raw(name)
    return entry("lucille.discard")


@LUCILLE.translates(
    "indexer",
    "CSVIndexer",
    differs="The file is begun once in a run, not by each connector, and never by a check.",
)
def _csv(options: LucilleOptions) -> Entry:
    options.refuse("indexOverrideField", "the CSV indexer has one file")
    options.meaningless(*_OF_SERVERS, *_OF_THE_LAST_STAGE, "batchSize", "batchByteSize")
    with _backend(options, "csv") as block:
        return entry(
            "lucille.csv",
            path=block.from_here(block.text("path")),
            columns=block.get("columns", scalars.texts),
            header=block.flag("includeHeader", True),
            append=block.flag("append", False),
        )


@LUCILLE.translates(
    "indexer",
    "OpenSearchIndexer",
    differs=f"{_SENT_IN_ORDER} Deletes carry routing and version; a version needs `versionField`.",
)
def _opensearch(options: LucilleOptions) -> Entry:
    field = options.maybe_text("versionField")
    if field and not options.has("versionType"):
        raise options.error("'versionField' needs a 'versionType'.", "versionField")
    kind = _version_type(options, has_field=bool(field))
    with _backend(options, "opensearch") as block:
        versions = {"version_field": field, "version_type": kind} if kind else {}
        return entry("lucille.opensearch", **_bulk(options, block), **versions)


@LUCILLE.translates(
    "indexer",
    "ElasticsearchIndexer",
    differs=f"{_SENT_IN_ORDER} Deletes carry routing, and no Kafka offset is sent as a version.",
)
def _elasticsearch(options: LucilleOptions) -> Entry:
    options.refuse("indexOverrideField", "Lucille's Elasticsearch indexer has one index")
    options.meaningless("versionField")
    _version_type(options, has_field=False)
    with _backend(options, "elasticsearch") as block:
        block.meaningless("parentName")
        join = _join(block.section("join")) if block.has("join") else {}
        return entry("lucille.elasticsearch", **_bulk(options, block), **join)


def _join(join: LucilleOptions) -> dict[str, Any]:
    field, is_child = join.text("joinFieldName"), join.flag("isChild", False)
    for name in ("parentName", "childName", "parentDocumentIdSource"):
        join.raw(name)
    return {
        "join_field": field,
        "relation": join.text("childName" if is_child else "parentName"),
        "parent_field": join.text("parentDocumentIdSource") if is_child else None,
    }


@LUCILLE.translates(
    "indexer",
    "SolrIndexer",
    differs="It needs a `url`, as ZooKeeper is not asked, and reads no Java key store. A bad "
    "document fails alone, and a server that stays down fails the run.",
)
def _solr(options: LucilleOptions) -> Entry:
    options.meaningless("routingField", "versionType", "versionField")
    with _backend(options, "solr") as block:
        return entry("lucille.solr", **solr_server(block), **_sending(options))


for _service in ("Pinecone", "Weaviate"):
    LUCILLE.refuses(
        "indexer",
        f"{_service}Indexer",
        f"docweir has no sink for {_service}. `class` may name a Python Sink instead.",
    )
