"""The sinks of Lucille's OpenSearch and Elasticsearch indexers."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from docweir.clients.search_server import patiently
from docweir.core.document import Document
from docweir.core.errors import ConfigError, DocumentError, DocweirError
from docweir.core.kinds import Entry
from docweir.core.options import option
from docweir.core.values import to_json
from docweir.dialects import scalars
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.lucille.index_body import LucilleFields
from docweir.dialects.lucille.servers import bare_server
from docweir.dialects.lucille.values import first_text, first_text_or_null, has
from docweir.sinks.bulk.naming import place_of, valid_index
from docweir.sinks.bulk.sending import Bulk, IndexGoneError, address, delete_line
from docweir.sinks.bulk.sink import BulkSink
from docweir.sinks.elasticsearch import Elasticsearch
from docweir.sinks.opensearch import OpenSearch
from docweir.sinks.remote import Outcomes

_MOST_PINGS_AGAIN = 3


class _LucilleBulk(LucilleFields, BulkSink):
    url: str = option(..., "The server. It may hold a user and a password. Its path is ignored.")
    index: str = option(..., "An index or an alias. It is left to the server to create it.")
    children_field: str | None = option(
        None, "The field for attached children. Without it they are left out."
    )
    update: bool = option(False, "Send partial updates, which fail for an unknown id.")
    version_field: str | None = option(None, "The field with a document's external version.")
    version_type: Literal["external", "external_gte"] = option(
        "external", "Whether a version has to be above the one in the index, or may equal it."
    )

    def check(self) -> None:
        self.url = bare_server(self.url, self)
        super().check()
        self._check_index_field()
        if self._name.varies:
            raise ConfigError("'index' should be one name. Use 'index_field'.", option="index")
        if self.version_field and (self.update or self.own_fields):
            raise ConfigError(
                "an external version goes with neither `update` nor `own_fields`.",
                option="version_field",
            )

    def encode(self, doc: Document) -> bytes:
        body = self._body(doc, self._added(doc))
        if doc.children and not self.children_field:
            self._warn_once("attached children are left out, as no field is named for them.")
        elif self.children_field and (children := self._children(doc)):
            body[self.children_field] = children
        return to_json(body)

    def _added(self, doc: Document) -> dict[str, Any]:
        return {}

    def locate(self, doc: Document) -> str:
        """Its place is all that a delete carries, so the version stands at the end of that."""
        index = self._own_index(doc)
        routing = first_text_or_null(doc, self.routing_field) if self.routing_field else None
        place = place_of("" if index in (None, self.index) else valid_index(index), routing or "")
        if not self.version_field:
            return place
        version = first_text_or_null(doc, self.version_field)
        try:
            return f"{place}/{'' if version is None else scalars.whole(version)}"
        except ValueError:
            raise DocumentError(f"'{self.version_field}' should be a whole number") from None

    def start(self) -> None:
        """A server that is down has to stop the run before a connector's first action."""
        super().start()
        self._bulk = Bulk(self._api, self._target, has_versions=bool(self.version_field))
        try:
            patiently(lambda: self._api.call("GET", "/"), min(self.retries, _MOST_PINGS_AGAIN))
        except BaseException:
            self.stop()
            raise

    def write(self, entries: Sequence[Entry]) -> Outcomes:
        frame = b'{"update":%b}\n{"doc":%b}\n' if self.update else b'{"index":%b}\n%b\n'
        return self._each(entries, lambda one: frame % (to_json(self._address(one)), one.data))

    def delete(self, entries: Sequence[Entry]) -> Outcomes:
        if self.own_fields:
            return super().delete(entries)
        return self._each(entries, lambda entry: delete_line(self._address(entry)))

    def can_patch(self) -> bool:
        return False

    def after_run(self, run_id: str) -> None:
        if self.own_fields:
            super().after_run(run_id)

    def _each(self, entries: Sequence[Entry], lines_of: Callable[[Entry], bytes]) -> Outcomes:
        try:
            return self._in_batches(entries, lambda some: self._bulk.send([*map(lines_of, some)]))
        except IndexGoneError:
            raise DocweirError(
                "an index does not exist, and the server may not create it. Create it first."
            ) from None

    def _address(self, entry: Entry) -> dict[str, Any]:
        if not self.version_field:
            return address(entry)
        place, _, version = entry.place.rpartition("/")
        versioned = {"version": int(version), "version_type": self.version_type} if version else {}
        return address(replace(entry, place=place)) | versioned


@LUCILLE.offers("opensearch")
class LucilleOpenSearch(_LucilleBulk, OpenSearch):
    """Send each document to OpenSearch as it is, with no mapping and no refresh."""


@LUCILLE.offers("elasticsearch")
class LucilleElasticsearch(_LucilleBulk, Elasticsearch):
    """Send each document to Elasticsearch as it is, with no mapping and no refresh."""

    join_field: str | None = option(None, "A field of the type `join` to set.")
    relation: str | None = option(None, "The documents' name in that join.")
    parent_field: str | None = option(None, "For children, the field with the parent's id.")

    def _added(self, doc: Document) -> dict[str, Any]:
        if not self.join_field:
            return {}
        if has(doc, self.join_field):
            raise DocumentError(f"it already has the join field '{self.join_field}'")
        if not self.parent_field:
            return {self.join_field: self.relation}
        parent = first_text(doc, self.parent_field)
        return {self.join_field: {"name": self.relation, "parent": parent}}
