"""Counting and listing documents. A partial answer is never taken for the whole."""

from collections.abc import Iterator, Sequence
from typing import Any

from docweir.clients.opensearch_api import Api, kind_of, path_of, reason_of
from docweir.clients.point_in_time import Hit, PointInTime, Snapshot, require_whole
from docweir.core.errors import TransientError
from docweir.sinks.bulk.mapping import SOURCE_FIELD, Index

_PAGE = 500


class Reader:
    def __init__(self, api: Api, point_in_time: PointInTime) -> None:
        self._api, self._point_in_time = api, point_in_time

    def refresh(self, index: str) -> None:
        """Make all confirmed changes searchable."""
        shards = self._api.call("POST", path_of(index, "_refresh")).get("_shards", {})
        # Its `total` includes replicas that have no node, so only `failed` tells.
        if shards.get("failed"):
            raise TransientError(f"some shards of '{index}' could not be refreshed")

    def count(self, index: Index, source: str | None = None, *, as_prefix: bool = False) -> int:
        """The documents of one source, of those that start alike, or all."""
        if source is not None and not index.exact_source_field:
            return sum(1 for _ in self.hits(index, source, [SOURCE_FIELD], as_prefix=as_prefix))
        query = {"query": _query(index, source, as_prefix)}
        reply = self._api.call("POST", path_of(index.name, "_count"), query)
        require_whole(index.name, reply["_shards"])
        return int(reply["count"])

    def hits(
        self, index: Index, source: str, fields: list[str] | bool, *, as_prefix: bool
    ) -> Iterator[Hit]:
        """A snapshot of the documents, with the `fields` of their `_source`."""
        is_filtered = bool(index.exact_source_field)
        snapshot = Snapshot(self._api, self._point_in_time, index.name)
        for page in snapshot.pages(_query(index, source, as_prefix), fields, _PAGE):
            for hit in page:
                owner = source if is_filtered else str(hit.fields().get(SOURCE_FIELD))
                if owner.startswith(source) if as_prefix else owner == source:
                    yield hit

    def still_routed(
        self, index: str | None, targets: Sequence[dict[str, Any]]
    ) -> list[dict[str, Any] | Exception | None]:
        """For each target of a delete: None if nothing is to go, or the target for just that.

        The server finds a document by shard and id. When its routing changes, the old and the new
        may share a shard, and deleting the old would remove the new one.
        """
        path = path_of(index, "_mget") if index else "/_mget"
        # With no stored field asked for, the reply lacks `_routing`.
        params = {"_source": "false", "stored_fields": "_routing"}
        found = self._api.call("POST", path, {"docs": targets}, params)["docs"]
        return [_as_found(target, doc) for target, doc in zip(targets, found, strict=True)]


def _as_found(target: dict[str, Any], doc: dict[str, Any]) -> dict[str, Any] | Exception | None:
    if error := doc.get("error"):
        is_absent = kind_of(error) in ("index_not_found_exception", "routing_missing_exception")
        return None if is_absent else TransientError(reason_of(error))
    if not doc["found"] or doc.get("_routing") != target.get("routing"):
        return None
    return target | {"if_seq_no": doc["_seq_no"], "if_primary_term": doc["_primary_term"]}


def _query(index: Index, source: str | None, as_prefix: bool) -> dict[str, Any]:
    field = index.exact_source_field
    if source is None or field is None:
        return {"match_all": {}}
    return {"prefix" if as_prefix else "term": {field: source}}
