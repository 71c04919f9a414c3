"""The source `rss` passes the contract suite."""

# ruff: noqa: F811 (fixtures are imported)
import pytest

from built_in import Sources
from servers import Reply, site  # noqa: F401


class TestRss(Sources):
    name = "rss"
    shows_removals = False

    @pytest.fixture(autouse=True)
    def _served(self, site):
        self.site, self.texts = site, {}
        self.options = {"urls": f"{site.url}/feed", "retries": 0}
        site.pages["/feed"] = self._feed

    def _feed(self, _request):
        items = "".join(
            f"<item><guid>{name}</guid><description>{text}</description></item>"
            for name, text in self.texts.items()
        )
        return Reply(f'<rss version="2.0"><channel>{items}</channel></rss>'.encode())

    def put(self, folder, name, text):
        self.texts[name] = text

    def remove(self, folder, name):
        del self.texts[name]

    def cut_off(self, folder):
        self.site.pages["/feed"] = Reply(status=503)
