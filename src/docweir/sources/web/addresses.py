"""One spelling for each URL, and which URLs belong to a crawl."""

import fnmatch
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from urllib.parse import quote, unquote, urljoin, urlsplit

from docweir.clients.hosts import USUAL_PORTS

_LONGEST_URL = 2000
_MOST_STEPS = 40
_MOST_REPEATS = 3

_BLANKS = "".join(map(chr, range(33)))
_HOST_NAME = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]")
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})?")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
_OF_THE_VISITOR = re.compile(
    r"(utm_\w+|gclid|fbclid|msclkid|jsessionid|phpsessid|aspsessionid\w*)=", re.IGNORECASE
)


def normal_url(address: str, base: str = "") -> str | None:
    """The URL that a link leads to, or None if that is no sound http or https URL."""
    path, mark, query = address.strip(_BLANKS).partition("#")[0].partition("?")
    try:
        return _normal(urljoin(base, path.replace("\\", "/") + mark + query))
    except ValueError:
        return None


@lru_cache(maxsize=2048)
def _normal(url: str) -> str | None:
    parts = urlsplit(url)
    if parts.scheme not in USUAL_PORTS or not (host := _ascii_host(parts.hostname or "")):
        return None
    port = "" if parts.port in (None, USUAL_PORTS[parts.scheme]) else f":{parts.port}"
    path = _without_dots(_escaped(_SESSION_IN_PATH.sub("", parts.path)))
    query = "&".join(p for p in _escaped(parts.query).split("&") if not _OF_THE_VISITOR.match(p))
    return f"{parts.scheme}://{host}{port}{path}{'?' * bool(query)}{query}"


def _ascii_host(name: str) -> str | None:
    name = f"[{name}]" if ":" in name else unquote(name).lower()
    if not name.isascii():
        import httpx

        try:
            name = httpx.URL(scheme="http", host=name).raw_host.decode()
        except httpx.InvalidURL:
            return None
    return name if _HOST_NAME.fullmatch(name) else None


def _escaped(text: str) -> str:
    def usual(escape: re.Match[str]) -> str:
        if not escape[1]:
            return "%25"
        char = chr(int(escape[1], 16))
        return char if _UNRESERVED.match(char) else escape[0].upper()

    return quote(_ESCAPE.sub(usual, text), safe="%/?:@!$&'()*+,;=", errors="replace")


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for step in path.split("/")[1:]:
        if step == "..":
            del kept[-1:]
        elif step != ".":
            kept.append(step)
    return "/" + "/".join([*kept, ""] if path.endswith(("/.", "/..")) else kept)


def place_of(url: str | None) -> str:
    """Without its query, in which a login page is told where to return to."""
    return (url or "").partition("?")[0]


def site_of(url: str) -> str:
    """The scheme, host and port of a normal URL."""
    return url[: url.index("/", len("https://"))]


def normal_site(text: str) -> str | None:
    """The site that a config names, such as `https://example.com`. None if it says more."""
    url = normal_url(text)
    return site_of(url) if url and url == f"{site_of(url)}/" and "@" not in text else None


def host_of(url: str) -> str:
    """With any port but the usual one, so that http and https are the same host."""
    return site_of(url).partition("://")[2]


def normal_host(text: str) -> str | None:
    """An entry of `hosts`, which may start with `*.`."""
    name = text.removeprefix("*.")
    site = normal_site(name if "://" in name else f"https://{name}")
    return site and "*." * (name != text) + site.partition("://")[2]


class Scope:
    """Takes normal URLs."""

    def __init__(
        self, hosts: Iterable[str], include: Sequence[str], exclude: Sequence[str]
    ) -> None:
        self._hosts = set(hosts)
        self._endings = tuple(host[1:] for host in self._hosts if host.startswith("*."))
        self._included = _matcher(include or ["*"])
        self._excluded = _matcher(exclude)

    def has_host(self, url: str) -> bool:
        return (host := host_of(url)) in self._hosts or host.endswith(self._endings)

    def follow_start(self, start: str, target: str) -> None:
        """A site that sends its visitors to or from `www.` is the same site."""
        if host_of(start).removeprefix("www.") == host_of(target).removeprefix("www."):
            self._hosts.add(host_of(target))

    def objection(self, url: str) -> str | None:
        """Why the URL is not part of the crawl."""
        if not self.has_host(url):
            return "its host is not among `hosts`"
        if self._excluded(url):
            return "it fits `exclude`"
        if not self._included(url):
            return "it does not fit `include`"
        return "it looks like one of an endless series of URLs" if _is_trap(url) else None


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    # In a URL, `?` and `[` stand for themselves.
    plain = (re.sub(r"[?\[]", r"[\g<0>]", pattern) for pattern in patterns)
    match = re.compile("|".join(map(fnmatch.translate, plain)) or "(?!)", re.IGNORECASE).match

    def fits(url: str) -> bool:
        path = url.removeprefix(site_of(url))
        return any(map(match, (url, path, unquote(url), unquote(path))))

    return fits


def _is_trap(url: str) -> bool:
    """A relative link on a page that is served under any path gives `/a/b/a/b/...` for ever."""
    path, _, query = url.removeprefix(site_of(url)).partition("?")
    steps = [step for step in path.split("/") if step and not step.isdecimal()]
    repeats = Counter([*steps, *filter(None, query.split("&"))])
    return (
        len(url) > _LONGEST_URL
        or path.count("/") > _MOST_STEPS
        or max(repeats.values(), default=0) > _MOST_REPEATS
    )
