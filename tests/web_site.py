"""A web site for tests of the source `web`."""

import zlib

import pytest

from docweir.project.why import why
from servers import Reply, Site

HTML = {"Content-Type": "text/html"}


def html(text="", *links, head=""):
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    return f"<html><head>{head}</head><body><p>{text}</p>{anchors}</body></html>"


def moved(target, status=301):
    return Reply(status=status, headers={"Location": target})


class WebSite(Site):
    """Its pages have ETags. `statuses` holds the path and status of each reply."""

    def __init__(self):
        super().__init__()
        self.statuses = []

    def page(self, path, text="", *links, head="", headers=None):
        body = html(text or path, *links, head=head).encode()
        tag = {"ETag": f'"{zlib.crc32(body)}"'}
        self.pages[path] = Reply(body, headers=HTML | tag | (headers or {}))

    def answer(self, request):
        reply = self.pages.get(request.path) if "?" in request.path else None
        reply = reply or super().answer(request)
        if request.headers.get("If-None-Match", "none") == reply.headers.get("ETag"):
            reply = Reply(status=304, headers=reply.headers)
        self.statuses.append((request.path, reply.status))
        return reply

    def asked(self):
        """The paths since the last call, without robots.txt."""
        found, self.statuses = self.statuses, []
        return {path: status for path, status in found if path != "/robots.txt"}


class CrawledSite(WebSite):
    """With a project that crawls it. Options stay until they are given again."""

    def __init__(self, project):
        super().__init__()
        self.project = project
        # Loading the certificates would take most of a small crawl's time.
        self._options = {"urls": self.url, "delay": 0, "retries": 0, "verify_tls": False}

    def configure(self, **options):
        self._options |= options
        self.project.configure({"sources": [{"web": self._options}], "pipeline": ["parse"]})

    def sync(self, full=False, allow_mass_delete=False, **options):
        self.configure(**options)
        summary = self.project.sync(full=full, allow_mass_delete=allow_mass_delete)
        assert summary.error is None
        return summary

    def document(self, path):
        return self.project.index()[self.url + path]

    def texts(self):
        return {
            url.removeprefix(self.url): doc["text"] for url, doc in self.project.index().items()
        }

    def paths(self):
        return set(self.texts())

    def why(self, path):
        return " ".join(one.message for one in why(self.project.config, self.url + path).findings)


@pytest.fixture(name="web")
def crawled_site(project):
    with CrawledSite(project) as site:
        yield site
