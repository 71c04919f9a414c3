import pytest

from built_in import Sources
from servers import Reply
from web_site import WebSite


class TestWeb(Sources):
    name = "web"

    @pytest.fixture(autouse=True)
    def _site(self):
        with WebSite() as self.site:
            self.site.page("/hub", "hub", "a", "b", "c", "d")
            hub = f"{self.site.url}/hub"
            self.options = {"urls": hub, "exclude": "/hub", "delay": 0, "retries": 0}
            yield

    def put(self, folder, name, text):
        self.site.page(f"/{name}", text)

    def remove(self, folder, name):
        del self.site.pages[f"/{name}"]

    def cut_off(self, folder):
        self.site.pages = dict.fromkeys(self.site.pages, Reply(status=503))
