"""Deleting every document that has a value."""

from collections.abc import Mapping
from typing import Any

from docweir.clients.opensearch_api import Api, RefusedError, path_of, reason_of
from docweir.core.errors import DocumentError, TransientError
from docweir.sinks.bulk.reading import Reader


def delete_matching(api: Api, reader: Reader, index: str, matching: Mapping[str, Any]) -> None:
    """The server finds them by a search, which without a refresh would miss the latest writes."""
    try:
        reader.refresh(index)
        query = {"query": {"term": {name: {"value": value} for name, value in matching.items()}}}
        reply = api.call("POST", path_of(index, "_delete_by_query"), query)
    except RefusedError as error:
        if error.kind == "index_not_found_exception":
            return
        if error.status == 409:
            raise TransientError(str(error)) from None
        raise (DocumentError(str(error)) if error.status == 400 else error) from None
    if reply.get("timed_out") or reply.get("failures"):
        first: dict[str, Any] = next(iter(reply.get("failures", ())), {})
        cause = reason_of(first.get("cause") or first.get("reason") or "it timed out")
        raise TransientError(f"a delete by field in '{index}' was not complete: {cause}")
