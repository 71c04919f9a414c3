"""Posting to a service that runs a model, and telling whose fault a refusal is."""

import re
from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from docweir.clients.http import BusyError, HttpClient, HttpOptions, StatusError, check_status
from docweir.core import secrets
from docweir.core.component import Context
from docweir.core.errors import ConfigError, DocumentError, TransientError
from docweir.core.options import option
from docweir.core.pace import Pace
from docweir.core.values import to_json

if TYPE_CHECKING:
    import httpx

_Reply = TypeVar("_Reply")

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]*")
_INPUT_AT_FAULT = (400, 413, 422)
_SERVICE_DOWN = (502, 503)
_LONGEST_REASON = 300


class OutageError(TransientError):
    """A fault that any other input would meet too."""


class EndpointOptions(HttpOptions):
    """Gives a stage the options for `Endpoint`."""

    api_key: str | None = option(None, "Sent as a bearer token.", secret=True)
    headers: dict[str, str] = option({}, "Sent with every request.", secret=True)
    concurrency: int = option(
        4, "Most requests in flight from each worker.", ge=1, le=256, fingerprint=False
    )
    requests_per_minute: float | None = option(
        None, "Most requests a minute, from all workers of a run.", gt=0, fingerprint=False
    )
    tokens_per_minute: float | None = option(
        None, "Most input tokens a minute, from all workers of a run.", gt=0, fingerprint=False
    )


class Address(NamedTuple):
    base: str
    """Without credentials and query, so fit for messages and for the fingerprint."""
    query: str
    headers: dict[str, str]


def checked_address(url: str, options: EndpointOptions) -> Address:
    """Raises ConfigError, which quotes neither the URL nor a header."""
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").encode("idna")
        sound = parts.scheme in ("http", "https") and bool(host) and parts.port != 0
    except ValueError:
        sound = False
    # An `@` after the host is the end of a password with an unescaped `/`, `?` or `#`.
    if not sound or "@" in parts.path + parts.query + parts.fragment:
        raise ConfigError(
            "'url' should be like https://host/v1, with any password percent-encoded.", option="url"
        )
    headers = {"content-type": "application/json"}
    if parts.username or parts.password:
        if options.api_key:
            raise ConfigError("give 'api_key' or a password in 'url', not both.", option="api_key")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        token = b64encode(f"{user}:{password}".encode()).decode()
        secrets.remember([password or user, parts.password, token])
        headers["authorization"] = f"Basic {token}"
    if key := (options.api_key or "").strip():
        if not _HEADER_VALUE.fullmatch(key):
            raise ConfigError("'api_key' should be one line of ASCII.", option="api_key")
        secrets.remember(key)
        headers["authorization"] = f"Bearer {key}"
    for name, value in options.headers.items():
        if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value.strip())):
            raise ConfigError("each header should be one line of ASCII.", option="headers")
        secrets.remember(value.split()[-1:])  # the key in "Bearer KEY"
        headers[name.lower()] = value.strip()
    secrets.remember([value for _, value in parse_qsl(parts.query)])
    base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return Address(base, parts.query, headers)


class Endpoint:
    """Opens nothing until the first request. Several threads may post at once."""

    def __init__(
        self, address: Address, path: str, model: str, options: EndpointOptions, context: Context
    ) -> None:
        self.url = address.base.removesuffix(path) + path
        self._address, self._model, self._options = address, model, options
        self._http = HttpClient(options)
        self._pace = context._pace or Pace(context.state_folder)
        # By run, so that none waits for the turns that a killed one had booked.
        self._queue = ascii((context.run_id, self.url, model))

    def post(self, request: dict[str, Any], tokens: int, shape: type[_Reply]) -> _Reply:
        """Raises DocumentError only if the input is at fault, and else TransientError."""
        content = to_json({"model": self._model, **request})
        status, reason = 0, ""

        def body() -> BytesIO:
            # Called for each attempt, so retries keep the pace too.
            self._pace.take_turn(self._queue, self._seconds_for(tokens))
            return BytesIO(content)

        def read(reply: "httpx.Response") -> bytes:
            nonlocal status, reason
            told = reply.read()
            status, reason = reply.status_code, "" if reply.is_success else _reason(told)
            check_status(reply)
            return told

        query, headers = self._address.query, self._address.headers
        url = f"{self.url}?{query}" if query else self.url
        try:
            reply = self._http.request("POST", url, read, headers=headers, body=body)
        except StatusError as error:
            raise self._refusal(error, reason) from None
        except BusyError as busy:
            # A 500, or a 429 that names no wait, may be about the size or content of one input.
            general = status in _SERVICE_DOWN or busy.wait > 0
            raise (OutageError if general else TransientError)(f"{busy}{reason}") from None
        except TransientError as error:
            if str(error).endswith("(timeout)"):
                raise
            raise OutageError(str(error)) from None
        except DocumentError as error:
            raise TransientError(str(error)) from None
        try:
            return msgspec.json.decode(reply, type=shape)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise TransientError(f"{self.url}: the reply is not this API's ({error})") from None

    def close(self) -> None:
        self._http.close()
        self._pace.close()

    def _seconds_for(self, tokens: int) -> float:
        requests, allowed = self._options.requests_per_minute, self._options.tokens_per_minute
        return 60 * max(1 / requests if requests else 0, tokens / allowed if allowed else 0)

    def _refusal(self, error: StatusError, reason: str) -> Exception:
        if error.status in _INPUT_AT_FAULT:
            return DocumentError(f"{error}{reason}")
        # The reason for these two is left out, as services quote parts of the key in it.
        if error.status == 401:
            return OutageError(f"{error}. Check `api_key`")
        if error.status == 403:  # a firewall may also object to one text
            return TransientError(f"{error}. Check that `api_key` may use '{self._model}'")
        return OutageError(f"{error}{reason}. Check `url` and `model`")


def excerpt(text: str) -> str:
    """A service's words, fit for a message."""
    line = " ".join(secrets.masked(text).split())
    return "".join(filter(str.isprintable, line[:_LONGEST_REASON])).rstrip(".")


def _reason(content: bytes) -> str:
    try:
        told = msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeError):
        told = "" if content.lstrip().startswith(b"<") else content.decode(errors="replace")
    for key in ("error", "detail", "message"):
        if isinstance(told, dict):
            told = told.get(key, told)
    return f": {excerpt(str(told))}" if told else ""
