"""The collections of a rebuild in SolrCloud, and the alias that is moved between them."""

from collections import Counter
from time import sleep
from typing import Any

from docweir.clients.solr_api import Api, RefusedError
from docweir.core.errors import DocweirError

DRAIN_SECONDS = 3.0
"""For every node to hear of the moved alias, and for searches of the old collection to end."""

_REPLACED = "docweir.replaced"


class Alias:
    """The configured name, which until the first swap may be that of a plain collection."""

    def __init__(self, api: Api) -> None:
        self._api, self._name = api, api.name

    def collection_of(self, generation: str) -> str:
        return f"{self._name}_{generation}"

    def check(self) -> None:
        try:
            aliases, _ = self._aliases()
        except RefusedError as error:
            if "SolrCloud mode" not in error.reason:
                raise
            raise DocweirError(
                f"{self._api.url} is a core of a single node, and a rebuild needs the aliases of "
                "SolrCloud. Use --full, or point `url` at a new core."
            ) from None
        current = aliases.get(self._name, self._name)
        collections = self._collections()
        if current != self._name and self._name in collections:
            raise DocweirError(
                f"the alias '{self._name}' hides a collection of the same name, which a rebuild "
                "would delete. Delete it yourself first, if it is no longer needed."
            )
        if current not in collections:
            raise DocweirError(
                f"{self._api.url} is neither a collection nor an alias of exactly one, so there "
                "is none for a rebuild to take its settings from."
            )
        others = [name for name, to in aliases.items() if current in to.split(",")]
        if others := sorted(set(others) - {self._name}):
            raise DocweirError(
                f"a rebuild would delete the collection '{current}', which the alias "
                f"'{others[0]}' also names. Remove that alias first."
            )
        if self._state(current)["router"]["name"] != "compositeId":
            raise DocweirError(f"the collection '{current}' is routed by hand, not by compositeId.")

    def create(self, generation: str) -> None:
        """Like the collection that is in use, unless it exists."""
        name = self.collection_of(generation)
        if name in self._collections():
            return
        state = self._state(self._aliases()[0].get(self._name, self._name))
        shards = [shard for shard in state["shards"].values() if shard["state"] == "active"]
        replicas: Counter[str] = Counter()
        for shard in shards:
            replicas |= Counter(replica["type"] for replica in shard["replicas"].values())
        layout = {f"{kind.lower()}Replicas": replicas[kind] for kind in ("NRT", "TLOG", "PULL")}
        routing = {f"router.{key}": value for key, value in state["router"].items() if value}
        config = {"collection.configName": state["configName"], "waitForFinalState": "true"}
        self._do("CREATE", name=name, numShards=len(shards), **layout, **routing, **config)

    def swap_in(self, generation: str) -> None:
        new = self.collection_of(generation)
        aliases, properties = self._aliases()
        replaced = properties.get(self._name, {}).get(_REPLACED)
        if aliases.get(self._name) != new:
            if replaced := aliases.get(self._name):
                # After a crash nothing else would tell which collection is left to delete.
                self._note_replaced(replaced)
            # An alias hides a collection of its own name, so the first swap has no gap either.
            self._do("CREATEALIAS", name=self._name, collections=new)
        if old := self._collections() & {self._name, replaced} - {new}:
            sleep(DRAIN_SECONDS)
            for name in old:
                self._delete(name)
        if replaced:
            self._note_replaced("")

    def discard(self, generation: str) -> None:
        name = self.collection_of(generation)
        if name in self._collections() and self._aliases()[0].get(self._name) != name:
            self._delete(name)

    def _note_replaced(self, collection: str) -> None:
        self._do("ALIASPROP", name=self._name, **{f"property.{_REPLACED}": collection})

    def _delete(self, collection: str) -> None:
        self._do("DELETE", name=collection, followAliases="false")

    def _aliases(self) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
        answer = self._do("LISTALIASES")
        return answer.get("aliases", {}), answer.get("properties", {})

    def _collections(self) -> set[str]:
        return set(self._do("LIST")["collections"])

    def _state(self, collection: str) -> Any:
        cluster = self._do("CLUSTERSTATUS", collection=collection)["cluster"]
        return cluster["collections"][collection]

    def _do(self, action: str, **params: Any) -> Any:
        answer = self._api.admin("collections", {"action": action, **params})
        if failure := answer.get("failure"):
            raise DocweirError(f"{self._api.url}: {action} failed: {failure}")
        return answer
