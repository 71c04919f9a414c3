"""The hosts that a config allows, and the headers that it gives each."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from docweir.core.errors import ConfigError, Problems

if TYPE_CHECKING:
    import httpx

USUAL_PORTS = {"http": 80, "https": 443}

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:([!-~]([ -~]*[!-~])?)?", re.ASCII)
_HOST = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<any>\*\.)?(?P<name>[\w.-]+|\[[0-9a-f:.]+\])"
    r"(?::(?P<port>[0-9]{1,5}))?/?"
)


class Host(NamedTuple):
    """`example.com` or `*.example.com`, with or without a scheme and a port."""

    scheme: str | None
    name: bytes
    port: int | None
    subdomains: bool

    @classmethod
    def of(cls, text: str) -> "Host | None":
        import httpx

        found = _HOST.fullmatch(text.strip().lower())
        if not found:
            return None
        try:
            name = httpx.URL(f"http://{found['name']}").raw_host
        except (httpx.InvalidURL, UnicodeError):
            return None
        port = int(found["port"]) if found["port"] else None
        return cls(found["scheme"], name, port, bool(found["any"]))

    def covers(self, url: "httpx.URL") -> bool:
        usual = USUAL_PORTS[url.scheme]
        name = url.raw_host
        return (
            self.scheme in (None, url.scheme)
            and (self.port or usual) == (url.port or usual)
            and (name.endswith(b"." + self.name) if self.subdomains else name == self.name)
        )


def host_named(text: str) -> Host:
    if host := Host.of(text):
        return host
    raise ConfigError(
        "expected a host with no path, such as example.com, *.example.com or "
        "https://example.com:8443."
    )


def check_hosts(problems: Problems, hosts: Sequence[str], *, but: str | None = None) -> None:
    """For a component's option `hosts`."""
    for number, host in enumerate(hosts):
        with problems.under("hosts", number):
            if host != but:
                host_named(host)


def check_headers(problems: Problems, headers: Mapping[str, Mapping[str, str]]) -> None:
    """For a component's option `headers`, which has them by site."""
    for site, own in headers.items():
        with problems.under("headers", site):
            # Or else a link could have a secret sent in the clear, by naming the host with http://.
            if host_named(site).scheme is None:
                raise ConfigError(f"write the site with its scheme: https://{site}.")
            for name, value in own.items():
                if not _HEADER.fullmatch(f"{name}:{value}"):
                    raise ConfigError(
                        f"the header '{name}' should be plain ASCII on one line, "
                        "with no space around it.",
                        option=name,
                    )
