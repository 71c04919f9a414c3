"""The options of the source `web`, and their checks."""

import base64
import re
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

import pydantic

from docweir.clients.http import HttpOptions
from docweir.core.errors import Problems
from docweir.core.options import Duration, Size, TextList, option
from docweir.core.secrets import remember, sounds_secret
from docweir.sources.web.addresses import host_of, normal_host, normal_site, normal_url, site_of

_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_VALUE = re.compile(r"([!-~]([ -~]*[!-~])?)?")
_PRIVATE_HEADERS = ("set-cookie", "set-cookie2", "cookie", "authorization", "authentication-info")


def _zero_or_duration(value: Any, duration: pydantic.ValidatorFunctionWrapHandler) -> Any:
    return 0.0 if re.fullmatch(r"0(\.0+)? ?s?", str(value)) else duration(value)


class WebOptions(HttpOptions):
    urls: TextList = option([], "The pages to start from.", fingerprint=False)
    sitemaps: TextList = option(
        [],
        "Sitemaps whose pages are crawled too. A robots.txt stands for those that it names.",
        fingerprint=False,
    )
    hosts: TextList = option(
        [],
        "Hosts to crawl besides those of `urls` and `sitemaps`, such as `files.example.com:8443` "
        "or `*.example.com`.",
        fingerprint=False,
    )
    include: TextList = option(
        [],
        "Fetch only the URLs that fit one of these patterns, such as `/docs/*` or `*.pdf`, in any "
        "letter case. `*` stands for any text. A start URL that does not fit gives only its links.",
        fingerprint=False,
    )
    exclude: TextList = option(
        [], "Pass over the URLs that fit one of these patterns.", fingerprint=False
    )
    max_depth: int = option(
        1000,
        "The most links to follow from a start URL or a sitemap's page. With 0, none.",
        ge=0,
        fingerprint=False,
    )
    max_pages: int = option(
        100_000,
        "Look for no more pages after this many. Such a crawl is incomplete.",
        ge=1,
        fingerprint=False,
    )
    max_size: Size = option("64MiB", "A larger page or file fails.", fingerprint=False)
    delay: Annotated[Duration, pydantic.WrapValidator(_zero_or_duration)] = option(
        0.5,
        "The seconds between two requests to one host, unless its robots.txt asks for more.",
        fingerprint=False,
    )
    concurrency: int = option(
        2, "The most requests in flight to one host.", ge=1, le=32, fingerprint=False
    )
    robots: bool = option(True, "Obey robots.txt, `noindex` and `nofollow`.")
    user_agent: str = option("docweir", "Sent with each request, and looked up in robots.txt.")
    username: str | None = option(
        None, "The user for basic authentication at the site of the first URL.", fingerprint=False
    )
    password: str | None = option(None, "That user's password.", secret=True)
    cookies: dict[str, str] = option({}, "Sent to the site of the first URL alone.", secret=True)
    headers: dict[str, str | dict[str, str]] = option(
        {},
        "Sent to the site of the first URL alone. An entry named after a site, such as "
        "`https://example.com`, holds the headers for that one.",
        secret=True,
    )
    header_fields: dict[str, str] = option(
        {}, "Response headers to keep, each with its field, such as `{Content-Language: language}`."
    )
    main_content: bool = option(
        False, "Keep a page's main content, and leave out its navigation, header and footer."
    )


def check_options(options: WebOptions) -> None:
    problems = Problems()
    if not (options.urls or options.sitemaps):
        problems.add("give `urls` or `sitemaps` to start from.", "urls")
    for name in ("urls", "sitemaps"):
        for place, address in enumerate(getattr(options, name)):
            if fault := _fault_of_start(address):
                problems.add(fault, name, place)
    for place, host in enumerate(options.hosts):
        if not normal_host(host):
            problems.add("should be a host, such as example.com or *.example.com.", "hosts", place)
    for name in ("include", "exclude"):
        for place, pattern in enumerate(getattr(options, name)):
            if not pattern.lower().startswith(("/", "*", "http")):
                message = f"'{pattern}' fits no URL. Start it with `/`, `*` or `https://`."
                problems.add(message, name, place)
    for header, field in options.header_fields.items():
        if header.lower() in _PRIVATE_HEADERS:
            problems.add(f"{header} holds a login, and is never kept.", "header_fields", header)
        elif field in ("", "id", "url", "content_type", "text"):
            problems.add(f"'{field}' cannot be the field of a header.", "header_fields", header)
    _check_what_is_sent(options, problems)
    problems.raise_any()


def _fault_of_start(address: str) -> str | None:
    if not (url := normal_url(address)):
        return "should be a URL such as https://example.com/."
    in_query = any(sounds_secret(name) for name, _ in parse_qsl(urlsplit(url).query))
    if in_query or re.match(r"[^/]*//[^/?#]*@", address):
        return (
            "a URL becomes an id, so it cannot hold a login. "
            "Use `username` and `password`, `headers` or `cookies`."
        )
    return None


def _check_what_is_sent(options: WebOptions, problems: Problems) -> None:
    if options.password is not None and options.username is None:
        problems.add("`password` needs a `username`.", "password")
    if not (options.user_agent and _VALUE.fullmatch(options.user_agent)):
        problems.add("'user_agent' should be a line of ASCII text.", "user_agent")
    for name, value in options.cookies.items():
        if ";" in value or not (_NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            problems.add(f"the cookie {name!r} is not valid in HTTP.", "cookies")
    for key, entry in options.headers.items():
        if isinstance(entry, dict) and not normal_site(key):
            problems.add("a map of headers belongs to a site such as https://host.", "headers")
        for name, value in entry.items() if isinstance(entry, dict) else [(key, entry)]:
            if not (_NAME.fullmatch(name) and _VALUE.fullmatch(value)):
                problems.add(f"the header {name!r} is not valid in HTTP.", "headers")


def normal_urls(addresses: list[str]) -> list[str]:
    return list(filter(None, map(normal_url, addresses)))


def hosts_in_scope(options: WebOptions) -> list[str]:
    starts = normal_urls([*options.urls, *options.sitemaps])
    return [*map(host_of, starts), *filter(None, map(normal_host, options.hosts))]


def headers_by_site(options: WebOptions) -> dict[str, dict[str, str]]:
    """With their names in small letters."""
    first = site_of(normal_urls([*options.urls, *options.sitemaps])[0])
    sites: dict[str, dict[str, str]] = {first: {}}
    if options.username is not None:
        pair = f"{options.username}:{options.password or ''}".encode()
        sites[first]["authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    if options.cookies:
        sites[first]["cookie"] = "; ".join(map("=".join, options.cookies.items()))
    for key, entry in options.headers.items():
        site, own = (normal_site(key), entry) if isinstance(entry, dict) else (first, {key: entry})
        sites.setdefault(site or "", {}).update({name.lower(): own[name] for name in own})
    # A server may quote the token without its scheme.
    remember([own.get("authorization", "").rpartition(" ")[2] for own in sites.values()])
    return sites
