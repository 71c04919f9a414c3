"""The stage that starts each of Lucille's pipelines."""

from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.dialects.lucille.base import LUCILLE
from docweir.dialects.lucille.values import published


@LUCILLE.offers("publish")
class LucillePublish(Stage):
    """Set `run_id`, and obey `___children`, `___skipped` and `___dropped` in a record."""

    def start(self) -> None:
        self._run_id = self.context.run_id

    def process(self, doc: Document) -> None:
        published(doc, self._run_id)
