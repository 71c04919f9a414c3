"""A GET through its redirects, within limits of size and time."""

import gzip
import io
import math
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from email.message import Message
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from docweir.clients.hosts import USUAL_PORTS, Host, host_named
from docweir.clients.http import GZIP_ENDINGS, HttpClient, HttpOptions, check_status, shown
from docweir.core.blob import Blob
from docweir.core.errors import DocumentError, TransientError
from docweir.core.options import Duration, option
from docweir.core.spool import TooLargeError, spool
from docweir.core.streams import BlockReader

if TYPE_CHECKING:
    import httpx

_Result = TypeVar("_Result")
StatusCheck = Callable[["httpx.Response"], None]

_MOST_REDIRECTS = 10


class DownloadOptions(HttpOptions):
    """Gives a component the options for a `Downloader` that has a deadline."""

    headers: dict[str, dict[str, str]] = option(
        {},
        "HTTP headers for each site, such as `https://example.com`. No other site gets them.",
        secret=True,
    )
    deadline: Duration = option(
        300.0,
        "The most time for one URL, with all its redirects and retries.",
        fingerprint=False,
    )


class ForeignHostError(DocumentError):
    def __init__(self, first: "httpx.URL", url: "httpx.URL") -> None:
        what = shown(url) if url is first else f"{shown(first)} leads to {shown(url)}, which"
        super().__init__(
            f"{what} is not on a host that documents may name. "
            f"To allow it, add '{url.netloc.decode()}' to `hosts`"
        )


class Download(NamedTuple):
    reply: "httpx.Response"
    """The last one, which is closed."""
    body: Blob
    """Unpacked, and named as the server names it."""

    @property
    def data(self) -> bytes:
        with self.body.open() as stream:
            return stream.read()


class Downloader:
    """Any thread may use it. A body above `limit` bytes is a TooLargeError, unless it `cuts`."""

    def __init__(
        self,
        options: HttpOptions,
        headers: Mapping[str, Mapping[str, str]],
        limit: int,
        deadline: float = math.inf,
        *,
        cuts: bool = False,
    ) -> None:
        self._client = HttpClient(options)
        self._headers = {host_named(site): own for site, own in headers.items()}
        self._limit, self._deadline, self._cuts = limit, deadline, cuts

    def get(
        self,
        address: str,
        *,
        hosts: Sequence[Host] | None = None,
        headers: Mapping[str, str] | None = None,
        check: StatusCheck = check_status,
    ) -> Download:
        """Without `hosts` it may lead anywhere. Every host on the way gets these `headers`."""
        until = time.monotonic() + self._deadline
        follow = partial(self._follow, web_url(address), hosts, headers or {}, check, until)
        if math.isinf(until):
            return follow()
        # No time-out of a socket ends a look-up of a name, or headers that come drop by drop.
        download = in_background(follow)
        wait([download], min(self._deadline, threading.TIMEOUT_MAX))
        if not download.done() or (download.exception() and time.monotonic() >= until):
            raise self._late(address)
        return download.result()

    def close(self) -> None:
        self._client.close()

    def _follow(
        self,
        first: "httpx.URL",
        hosts: Sequence[Host] | None,
        headers: Mapping[str, str],
        check: StatusCheck,
        until: float,
    ) -> Download:
        # The very object that was checked is requested, so no two parsers can disagree on its host.
        url, read = first, partial(self._read, check, until)
        for _ in range(_MOST_REDIRECTS + 1):
            if hosts is not None and not any(host.covers(url) for host in hosts):
                raise ForeignHostError(first, url)
            sent = self._headers_for(url) | dict(headers)
            found = self._client.request("GET", url, read, headers=sent, until=until)
            if isinstance(found, Download):
                return found
            url = web_url(found, url)
        raise DocumentError(f"{shown(first)}: more than {_MOST_REDIRECTS} redirects")

    def _headers_for(self, url: "httpx.URL") -> dict[str, str]:
        headers = {"accept-encoding": "gzip"}
        for host, own in self._headers.items():
            if host.covers(url):
                headers |= {name.lower(): value for name, value in own.items()}
        return headers

    def _read(self, check: StatusCheck, until: float, reply: "httpx.Response") -> Download | str:
        """The file, or where a redirect leads."""
        if time.monotonic() >= until:
            raise self._late(reply.url)
        if reply.has_redirect_location:
            return reply.headers["Location"]
        check(reply)
        name = _file_name(reply)
        # Their headers describe a body that is not sent.
        if reply.status_code in (204, 304):
            return Download(reply, Blob(b"", name))
        length = reply.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > self._limit and not self._cuts:
            raise TooLargeError(self._limit)
        # Unpacked here, because httpx unpacks with no bound and accepts a stream that is cut short.
        body = io.BufferedReader(BlockReader(self._blocks(reply, until)))
        try:
            if self._cuts:
                return Download(
                    reply, Blob(_start_of(unpacked(body, reply, name), self._limit), name)
                )
            return Download(reply, spool(unpacked(body, reply, name), name, self._limit))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DocumentError(f"corrupt gzip encoding of {shown(reply.url)}: {error}") from error

    def _blocks(self, reply: "httpx.Response", until: float) -> Iterator[bytes]:
        for block in reply.iter_raw():
            if time.monotonic() >= until:
                raise self._late(reply.url)
            yield block

    def _late(self, url: object) -> TransientError:
        return TransientError(f"{shown(url)}: not done in {self._deadline:g} s (deadline)")


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Unlike an executor's thread, this one does not keep the process from ending."""
    result: Future[_Result] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def web_url(address: str, base: "httpx.URL | None" = None) -> "httpx.URL":
    import httpx

    try:
        url = (base or httpx.URL()).join(address)
        if url.scheme in USUAL_PORTS and url.host and 0 < (url.port or 1) < 1 << 16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise DocumentError(f"not a valid http or https URL: {shown(address)}")


def unpacked(body: io.BufferedIOBase, reply: "httpx.Response", name: str) -> io.BufferedIOBase:
    encoding = reply.headers.get("Content-Encoding", "").strip().lower()
    if encoding in ("gzip", "x-gzip"):
        return body if name.lower().endswith(GZIP_ENDINGS) else gzip.GzipFile(fileobj=body)
    # Any other word, such as "utf-8", is a mistake of the server that changes no byte.
    if re.search(r"\b(br|compress|deflate|gzip|zstd)\b", encoding):
        raise DocumentError(f"{shown(reply.url)} came in an encoding not asked for: {encoding}")
    return body


def _start_of(stream: io.BufferedIOBase, most: int) -> bytes:
    """In blocks, as one read would reserve all that it may get."""
    start = bytearray()
    while block := stream.read(min(most - len(start), 1 << 20)):
        start += block
    return bytes(start)


def _file_name(reply: "httpx.Response") -> str:
    disposition = Message()
    disposition["Content-Disposition"] = reply.headers.get("Content-Disposition", "")
    name = disposition.get_filename() or reply.url.path
    return re.split(r"[/\\]", name)[-1]
