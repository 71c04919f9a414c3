"""Putting the index of a rebuild in the place of the old one."""

import time
from typing import Any

from docweir.clients.opensearch_api import Api, path_of
from docweir.core.errors import DocweirError, TransientError
from docweir.sinks.bulk.indexes import look_up, only_index
from docweir.sinks.bulk.mapping import Index
from docweir.sinks.bulk.reading import Reader

GRACE_SECONDS = 1.0
"""For searches that began on the old index, and would fail if it went at once."""


def check_replaceable(
    api: Api, reader: Reader, name: str, job: str, *, has_mapping_file: bool
) -> None:
    index = only_index(api, name)
    if index is None:
        return
    reader.refresh(index.name)
    if foreign := reader.count(index) - reader.count(index, f"{job}/", as_prefix=True):
        raise DocweirError(
            f"the index '{name}' has {foreign:,} documents that are not those of the job '{job}', "
            "and a rebuild would lose them."
        )
    if index.has_custom_mapping and not has_mapping_file:
        raise DocweirError(
            f"the index '{name}' has a mapping of its own, and a rebuild would lose it. Put it "
            "in a file, and give that as `mapping`."
        )


def swap_in(api: Api, reader: Reader, name: str, new: str) -> None:
    # The swap itself marks the old index with this alias, so that it is found after a crash.
    mark = f"{new}-replaced"
    old = only_index(api, name)
    if old is None or old.name != new:
        if not look_up(api, new):
            raise DocweirError(f"the new index '{new}' is gone, so '{name}' stays as it is.")
        reader.refresh(new)
        _acknowledged(api.call("POST", "/_aliases", {"actions": _actions(name, new, old, mark)}))
    for replaced in look_up(api, mark):
        if mark in replaced.aliases:
            time.sleep(GRACE_SECONDS)
            _acknowledged(api.call("DELETE", path_of(replaced.name)))


def discard(api: Api, name: str, new: str) -> None:
    if any(index.name == new and name not in index.aliases for index in look_up(api, new)):
        _acknowledged(api.call("DELETE", path_of(new)))


def _actions(name: str, new: str, old: Index | None, mark: str) -> list[dict[str, Any]]:
    """All aliases of the old index move, with their filters."""
    aliases: dict[str, dict[str, Any]] = {name: {}} | (old.aliases if old else {})
    actions = [{"add": {**how, "index": new, "alias": alias}} for alias, how in aliases.items()]
    if old is None:
        return actions
    if old.name == name:
        return [*actions, {"remove_index": {"index": name}}]
    removals = [{"remove": {"index": old.name, "alias": alias}} for alias in old.aliases]
    return [*actions, *removals, {"add": {"index": old.name, "alias": mark}}]


def _acknowledged(reply: dict[str, Any]) -> None:
    if not reply.get("acknowledged") or reply.get("errors"):
        raise TransientError("the cluster has not confirmed the change of indexes")
