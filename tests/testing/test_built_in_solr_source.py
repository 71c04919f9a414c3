import pytest

from built_in import Sources
from solr_server import solr  # noqa: F401


class TestSolr(Sources):
    name = "solr"

    @pytest.fixture(autouse=True)
    def _index_of_its_own(self, solr):  # noqa: F811
        self.solr, self.options = solr, {"url": solr.url, "batch_size": 2}

    def put(self, folder, name, text):
        self.solr.update([{"id": name, "words_s": text}])

    def remove(self, folder, name):
        self.solr.update({"delete": name})

    def cut_off(self, folder):
        self.options["url"] += "_gone"
