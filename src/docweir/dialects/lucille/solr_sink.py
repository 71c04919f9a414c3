"""The sink of Lucille's Solr indexer."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from docweir.clients.search_server import check_server
from docweir.clients.solr_api import RefusedError, check_core
from docweir.core.document import Document
from docweir.core.errors import DocumentError, DocweirError
from docweir.core.kinds import Entry
from docweir.core.options import option
from docweir.core.values import as_list, to_json
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.lucille.index_body import LucilleFields
from docweir.sinks.remote import Outcomes
from docweir.sinks.solr import Solr
from docweir.sinks.solr_updates import Updates

_COLLECTION = re.compile(r"\w[\w.-]*", re.ASCII)
_ROOT = "solr"


@LUCILLE.offers("solr")
class LucilleSolr(LucilleFields, Solr):
    """Send each document to Solr as it is, and leave the schema alone."""

    commit: bool = option(
        False,
        "Commit at the end of a run. With `own_fields` that is done anyway, as they are counted.",
        fingerprint=False,
    )

    def check(self) -> None:
        self.commit |= self.own_fields
        LucilleFields.check(self)
        self._check_index_field()
        # Where documents name their collections, there need be no usual one.
        self._has_usual = not (self.index_field and self.url.rstrip("/").endswith(f"/{_ROOT}"))
        (check_core if self._has_usual else check_server)(self.url, self)

    def encode(self, doc: Document) -> bytes:
        body = _without_objects(self._body(doc))
        body.pop(self.index_field or "", None)
        if children := self._children(doc):
            body["_childDocuments_"] = list(map(_without_objects, children))
        return to_json(body)

    def locate(self, doc: Document) -> str:
        name = self._own_index(doc)
        if name is None and not self._has_usual:
            raise DocumentError(f"it has no '{self.index_field}', which names its collection")
        if name is not None and not _COLLECTION.fullmatch(name):
            raise DocumentError(f"{name[:80]!r} cannot be the name of its collection")
        return "" if name is None or (self._has_usual and self._is_usual(name)) else name

    def _is_usual(self, name: str) -> bool:
        return self.url.rstrip("/").endswith(f"/{name}")

    def _open(self) -> None:
        self._by_place: dict[str, Updates | None] = {"": self._updates}
        if self.own_fields:
            super()._open()
        elif self._has_usual:
            if self._updates_for(self._api.name) is None:
                raise DocweirError(f"there is no core or collection at {self._api.url}.")
        else:
            self._api.get("admin/info/system")

    def _updates_for(self, name: str) -> Updates | None:
        """None if there is no such collection, which an update would take for an outage."""
        api = self._api.of(name if self._has_usual else f"{_ROOT}/{name}")
        try:
            api.get("admin/ping")
        except RefusedError as error:
            if error.status == 404:
                return None
        return Updates(api, self.commit_within)

    def write(self, entries: Sequence[Entry]) -> Outcomes:
        return self._in_each_place(entries, lambda to, some: to.add([one.data for one in some]))

    def delete(self, entries: Sequence[Entry]) -> Outcomes:
        return self._in_each_place(entries, lambda to, some: to.delete([one.id for one in some]))

    def _delete_matching(self, entries: Sequence[Entry]) -> Outcomes:
        return self._in_each_place(
            entries, lambda to, some: [to.delete_matching(one.fields or {})[0] for one in some]
        )

    def can_patch(self) -> bool:
        return False

    def after_run(self, run_id: str) -> None:
        for updates in self._by_place.values() if self.commit else ():
            if updates and updates.has_uncommitted:
                self._api.patiently(updates.commit)

    def _in_each_place(
        self, entries: Sequence[Entry], send: Callable[[Updates, Sequence[Entry]], Outcomes]
    ) -> Outcomes:
        positions: dict[str, list[int]] = {}
        for position, entry in enumerate(entries):
            positions.setdefault(entry.place if self.index_field else "", []).append(position)
        outcomes: Outcomes = [None] * len(entries)
        for place, own in positions.items():
            if place not in self._by_place:
                self._by_place[place] = self._updates_for(place)
            found: Outcomes = [DocumentError(f"Solr has no collection '{place}'")] * len(own)
            if updates := self._by_place[place]:
                found = self._in_batches([entries[n] for n in own], partial(send, updates))
            for position, outcome in zip(own, found, strict=True):
                outcomes[position] = outcome
        return outcomes


def _without_objects(body: dict[str, Any]) -> dict[str, Any]:
    """Solr would take one for an atomic update, or for a child."""
    for name, value in body.items():
        if isinstance(value, dict | list) and dict in map(type, as_list(value)):
            raise DocumentError(f"the field '{name}' holds an object, which Solr does not take")
    return body
