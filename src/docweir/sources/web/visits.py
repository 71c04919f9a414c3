"""Fetching one URL, and what came of it."""

import hashlib
import re
from email.message import Message
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from docweir.clients.http import StatusError, check_status, conditions_for, shown
from docweir.core import sniff
from docweir.core.blob import Blob
from docweir.core.charset import decode
from docweir.core.errors import DocumentError, TransientError, describe
from docweir.core.secrets import masked
from docweir.core.values import pack, to_json
from docweir.formats.html import declared_charset
from docweir.sources.web.addresses import normal_url
from docweir.sources.web.markup import robot_rules, scan
from docweir.sources.web.options import WebOptions
from docweir.sources.web.requests import Requests, SiteDownError, body_of, redirect_target

if TYPE_CHECKING:
    import httpx

HTML = ("text/html", "application/xhtml+xml")
NOINDEX = "noindex"
"""The version of a page that asks not to be indexed."""

_TEXT_TYPES = ("text/", "message/", "application/xml", "application/xhtml", "application/json")
_CANONICAL = re.compile(r"""<([^<>]*)>[^<]*?\brel\s*=\s*"?canonical\b""", re.IGNORECASE)
# These differ from one request to the next, or from one server of a farm to another.
_VOLATILE = re.compile(
    r"date|age|expires|last-modified|etag|via|connection|keep-alive|content-length|server-timing"
    r"|cf-.*|x-(amz-|cache|served|timer|runtime|varnish).*|.*(request|trace|correlation)-?id"
    r"|.*(rate-?limit|response-time).*"
)


class Page(msgspec.Struct):
    """What is remembered of a page, so that a 304 says all."""

    version: str
    is_html: bool = False
    links: list[str] = []
    canonical: str | None = None
    text_hash: str = ""
    asks_for_login: bool = False
    conditions: dict[str, str] = {}
    """The headers that ask whether it has changed."""
    headers: dict[str, str] = {}
    """The response headers that shape its record."""
    says_nofollow: bool = False
    moved_to: str | None = None
    """It is no page but a redirect, through which pages were found."""


class Fetched(NamedTuple):
    page: Page
    fields: dict[str, str]
    body: Blob | None
    """None after a 304."""

    def packed(self) -> bytes | None:
        return pack({"fields": self.fields, "body": self.body.read()}) if self.body else None


class Moved(NamedTuple):
    target: str
    for_good: bool


class Absent(NamedTuple):
    reason: str
    is_gone: bool
    """The server says so. Otherwise it was not asked."""


class Failed(NamedTuple):
    cause: str
    is_transient: bool = False
    may_be_html: bool = True
    is_site_down: bool = False


Visit = Fetched | Moved | Absent | Failed


class Visitor:
    """Safe to share between threads."""

    def __init__(self, options: WebOptions, requests: Requests) -> None:
        self._options, self._requests = options, requests
        self._agent = requests.agent if options.robots else None
        kept = (name.lower() for name in options.header_fields)
        self._shaping = ["x-robots-tag", *(name for name in kept if not _VOLATILE.fullmatch(name))]

    def visit(self, url: str, unless: Page | None) -> Visit:
        """`unless` is the page as the index has it, which need not be sent again."""
        try:
            if not self._requests.allows(url):
                return Absent("robots.txt forbids it", is_gone=False)
            conditions = unless.conditions if unless else None
            found = self._requests.get(url, lambda r: self._read(url, r, unless), conditions)
            return found or self.visit(url, None)
        except Exception as error:  # whatever a reply provokes, it fails alone
            if isinstance(error, StatusError) and error.status in (404, 410):
                return Absent(f"the server answers HTTP {error.status}", is_gone=True)
            return Failed(
                describe(error),
                isinstance(error, TransientError),
                not _is_named_as_file(url),
                isinstance(error, SiteDownError),
            )

    def _read(self, url: str, reply: "httpx.Response", unless: Page | None) -> Visit | None:
        """None if the page has to be asked for again, without conditions."""
        headers = reply.headers
        shaping = {name: masked(headers[name]) for name in self._shaping if name in headers}
        if reply.status_code == 304 and unless:
            reply.read()  # or the connection would not be used again
            return Fetched(unless, {}, None) if shaping.items() <= unless.headers.items() else None
        if reply.has_redirect_location:
            return Moved(redirect_target(reply), reply.status_code in (301, 308))
        check_status(reply)
        if reply.status_code not in (200, 203):
            # Such as the 202 with which a firewall puts a puzzle in the page's place.
            raise StatusError(reply)
        stated = Message()
        for name in ("Content-Type", "Content-Disposition"):
            stated[name] = headers.get(name, sniff.UNKNOWN)
        try:
            body = body_of(reply, self._options.max_size)
        except DocumentError as error:
            return Failed(describe(error), may_be_html=_may_be_html(stated, url))
        try:
            return self._fetched(url, headers, stated, body, shaping)
        except DocumentError as error:
            return Failed(f"{shown(url)}: {describe(error)}")

    def _fetched(
        self,
        url: str,
        headers: "httpx.Headers",
        stated: Message,
        body: Blob,
        shaping: dict[str, str],
    ) -> Visit:
        kind = _content_type(body, stated, stated.get_filename() or url.partition("?")[0])
        charset = stated.get_content_charset()
        page = Page("", kind in HTML, conditions=conditions_for(headers), headers=shaping)
        rules = robot_rules(headers.get_list("X-Robots-Tag"), self._agent)
        if named := _CANONICAL.search(headers.get("Link", "")):
            page.canonical = normal_url(named[1], url)
        # Parsers try UTF-8 first, so in that form the text needs no header beside it.
        if page.is_html:
            data = body.read()
            html = decode(data, charset or declared_charset(data))
            body = Blob(html.encode(errors="replace"))
            markup = scan(html, url, self._agent)
            if markup.refresh:
                return Moved(markup.refresh, for_good=True)
            rules |= markup.rules
            page.says_nofollow = "nofollow" in rules
            page.links = [] if page.says_nofollow else markup.links
            page.canonical = markup.canonical or page.canonical
            page.text_hash, page.asks_for_login = markup.text_hash, markup.asks_for_login
        elif charset and kind.startswith("text/") and kind != "text/xml":
            body = Blob(decode(body.read(), charset).encode(errors="replace"))
        digest = hashlib.sha256(body.digest() + to_json([kind, shaping])).hexdigest()[:32]
        page.version = NOINDEX if "noindex" in rules else digest
        page.text_hash = page.text_hash or digest
        kept = self._options.header_fields.items()
        fields = {field: masked(headers[name]) for name, field in kept if name in headers}
        return Fetched(page, {"url": url, "content_type": kind, **fields}, body)


def _may_be_html(stated: Message, url: str) -> bool:
    kind = stated.get_content_type()
    return kind in HTML or (kind == sniff.UNKNOWN and not _is_named_as_file(url))


def _is_named_as_file(url: str) -> bool:
    # Bytes that say nothing get the type that their name claims.
    return sniff.content_type(Blob(bytes(range(8))), url.partition("?")[0]) != sniff.UNKNOWN


def _content_type(body: Blob, stated: Message, name: str) -> str:
    """Servers are often wrong about files, and know best which kind of text they send."""
    kind = stated.get_content_type()
    is_text = sniff.content_type(body, "").startswith(_TEXT_TYPES)
    if is_text and (kind in HTML or (kind.startswith("text/") and kind != "text/plain")):
        return kind
    found = sniff.content_type(body, name)
    is_vague = found == sniff.UNKNOWN or (found == "text/plain" and kind.endswith(("json", "xml")))
    return kind if is_vague else found
