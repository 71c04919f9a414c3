"""The sources of Lucille's SolrConnector and KafkaConnector."""

from typing import Any

from docweir.clients.solr_api import Api
from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.values import as_list, as_text
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.lucille.index_body import as_sent
from docweir.dialects.lucille.values import RESERVED, RUN_ID, text_of, update
from docweir.sources.index_pages import id_from
from docweir.sources.kafka import Kafka
from docweir.sources.solr import Solr


@LUCILLE.offers("solr")
class LucilleSolrSource(Solr):
    """Read from Solr with names in small letters and values as text, and commit nothing unasked."""

    _examples = ()

    def _reveal(self, api: Api) -> None:
        """Searches are to see what an action has deleted until the config itself commits."""

    def _refuse_own_index(self, api: Api) -> None:
        if self.deletes:
            super()._refuse_own_index(api)

    def _search(self, api: Api, key: str) -> dict[str, Any]:
        params = {name: list(map(as_text, as_list(value))) for name, value in self.params.items()}
        names = [*self.fields, key, self.id_field or key] if self.fields else ["*"]
        return params | {"q": self.query or "*:*", "fl": names, "rows": self.batch_size}

    def _record(self, found: dict[str, Any], key: str) -> Document:
        doc = Document(id_from(found, [self.id_field or key]))
        for name, value in found.items():
            if (small := name.lower()) not in RESERVED and small != self.id_field:
                update(doc, small, "replace", list(map(text_of, as_list(value))))
        return doc


@LUCILLE.offers("kafka")
class LucilleKafka(Kafka):
    """Read a topic in which every value is one document, whatever its key and its fields."""

    _examples = ()

    def _record(self, key: bytes | None, value: bytes | None) -> Document:
        if value is None:
            raise DocumentError("the message has no value")
        fields = as_sent(self._decode(value))
        name = self.id_field if self.id_field in fields else "id"
        if not (record_id := text_of(fields.get(name))):
            raise DocumentError(f"no id: '{name}' is missing or empty")
        fields.pop("id", None)
        fields.pop(RUN_ID, None)
        return Document(record_id, fields)
