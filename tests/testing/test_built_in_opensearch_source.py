import pytest

from built_in import Sources
from opensearch_server import AsElasticsearch, opensearch  # noqa: F401


class TestOpenSearch(Sources):
    name = "opensearch"

    @pytest.fixture(autouse=True)
    def _index_of_its_own(self, opensearch):  # noqa: F811
        self.server = opensearch
        self.options = {"url": opensearch.url, "index": opensearch.index, "batch_size": 2}

    def put(self, folder, name, text):
        self.server.call("PUT", f"/{self.server.index}/_doc/{name}?refresh=true", {"text": text})

    def remove(self, folder, name):
        self.server.call("DELETE", f"/{self.server.index}/_doc/{name}?refresh=true")

    def cut_off(self, folder):
        self.server.drop()
        self.options["index"] += "*"


class TestElasticsearch(TestOpenSearch):
    name = "elasticsearch"

    @pytest.fixture(autouse=True)
    def _behind_a_stand_in(self, _index_of_its_own):
        with AsElasticsearch(self.server) as front:
            self.options["url"] = front.url
            yield
