"""Requests to one core or collection of Solr, and what its faults mean."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode

import msgspec

from docweir.clients.search_server import Server, ServerOptions, check_server, excerpt, patiently
from docweir.core.errors import ConfigError, DocweirError, TransientError
from docweir.core.secrets import masked
from docweir.core.values import as_list

if TYPE_CHECKING:
    import httpx

_Result = TypeVar("_Result")

FAMILY = "solr"
ORIGINALS = {"id": "docweir_id", "record_id": "docweir_record_id"}
"""Where the original of a mapped id is kept."""

_URL = re.compile(r"(https?://[^/]+(?:/.*)?)/(?!solr/*$)([\w.-]+)/*", re.ASCII | re.IGNORECASE)
_XML = {"Content-Type": "application/xml; charset=utf-8"}
_JSON = {"Content-Type": "application/json"}
_FORM = {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"}
# Neither a user's text nor the defaults of a handler may change what a query means.
_PLAIN_QUERY = {
    "wt": "json",
    "expandMacros": "false",
    "omitHeader": "false",
    "echoParams": "none",
    "q": "*:*",
    "defType": "lucene",
    "group": "false",
    "facet": "false",
    "hl": "false",
    "shards.tolerant": "false",
    "shards.preference": "replica.leader:true",
}
_LONGEST_REASON = 400
_PAGE = 1000


class RefusedError(DocweirError):
    """A request that Solr would refuse again."""

    def __init__(self, url: str, status: int, reason: str) -> None:
        super().__init__(f"{url}: HTTP {status}: {reason}")
        self.status, self.reason = status, reason


def check_core(url: str, options: ServerOptions) -> None:
    check_server(url, options)
    if not _URL.fullmatch(url):
        raise ConfigError(
            "'url' should end in the name of a core or a collection, as in "
            "http://localhost:8983/solr/docs.",
            option="url",
        )


def connect(url: str, options: ServerOptions, retries: int) -> "Api":
    root, _, name = url.rstrip("/").rpartition("/")
    return Api(Server(root, options), name, retries)


class Api:
    def __init__(self, server: Server, name: str, retries: int) -> None:
        self._server, self.name, self._retries = server, name, retries
        self.url = f"{server.url}/{name}"

    def close(self) -> None:
        self._server.close()

    def of(self, name: str) -> "Api":
        return Api(self._server, name, self._retries)

    def get(self, handler: str, **params: str) -> Any:
        return self._call("GET", f"/{self.name}/{handler}", params)

    def post(self, handler: str, body: bytes, **params: str) -> Any:
        return self._call("POST", f"/{self.name}/{handler}", params, body, _JSON)

    def post_xml(self, handler: str, body: bytes) -> Any:
        return self._call("POST", f"/{self.name}/{handler}", {}, body, _XML)

    def query(self, handler: str, /, **params: Any) -> Any:
        """Sent as a form, as ids and cursors can be too long for a URL."""
        form = urlencode(_PLAIN_QUERY | params, doseq=True).encode()
        return self._call("POST", f"/{self.name}/{handler}", {}, form, _FORM)

    def count(self, *filters: str) -> int:
        return int(self.query("select", fq=filters, rows=0)["response"]["numFound"])

    def listing(self, selection: str, key: str, names: list[str]) -> Iterator[dict[str, Any]]:
        for page in self.pages(key, {"fq": selection, "fl": ",".join(names), "rows": _PAGE}):
            yield from page

    def pages(
        self, key: str, params: Mapping[str, Any]
    ) -> Generator[list[dict[str, Any]], None, None]:
        """A cursor is no snapshot, but in the order of the key it misses no document that stays."""
        last, cursor = None, "*"
        while cursor != last:
            asked = {**params, "sort": f"{key} asc", "start": 0, "cursorMark": cursor}
            page = self.patiently(partial(self.query, "select", **asked))
            yield page["response"]["docs"]
            last, cursor = cursor, page["nextCursorMark"]

    def unique_key(self) -> str:
        """Credentials that may only search get the usual name."""
        return str((self.if_allowed(lambda: self.get("schema/uniquekey"))).get("uniqueKey", "id"))

    def marks(self) -> set[str]:
        """What tells these cores from all others, by whatever alias or host they are reached."""
        asked = {"action": "CLUSTERSTATUS", "collection": self.name}
        cluster = self.if_allowed(lambda: self.admin("collections", asked)).get("cluster", {})
        replicas = {
            f"{replica.get('base_url')}/{replica['core']} {collection.get('creationTimeMillis')}"
            for collection in cluster.get("collections", {}).values()
            for shard in collection["shards"].values()
            for replica in shard["replicas"].values()
        }
        asked = {"action": "STATUS", "core": self.name, "indexInfo": "false"}
        cores = self.if_allowed(lambda: self.admin("cores", asked)).get("status", {}).values()
        return {self.url, *replicas, *(f"{c['instanceDir']} {c['startTime']}" for c in cores if c)}

    def if_allowed(self, step: Callable[[], Any]) -> Any:
        """The answer, or an empty one if Solr refuses the request. An outage is still raised."""
        try:
            return self.patiently(step)
        except TransientError:
            raise
        except DocweirError:
            return {}

    def admin(self, handler: str, params: Mapping[str, Any]) -> Any:
        return self._call("GET", f"/admin/{handler}", params)

    def patiently(self, step: Callable[[], _Result]) -> _Result:
        """For the steps that the engine does not try again."""
        return patiently(step, self._retries)

    def _call(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        reply = self._server.request(
            method, path, params={"wt": "json", **params}, content=body, headers=headers
        )
        url, status, answer = self._server.url + path, reply.status_code, _answer(reply)
        if status == 200 and "error" not in answer and "errors" not in answer:
            if not answer:
                raise DocweirError(f"{url} does not answer as Solr does. Check `url`.")
            if answer.get("responseHeader", {}).get("partialResults"):
                raise TransientError(f"{url}: the results are partial")
            return answer
        reason = _reason(answer) or (excerpt(reply) if status != 404 else "") or reply.reason_phrase
        # A value that does not fit its field, such as a short vector, may come as a 500.
        if status in (408, 425, 429) or (status >= 500 and "[doc=" not in str(answer.get("error"))):
            raise TransientError(f"{url}: HTTP {status}: {reason}")
        raise RefusedError(url, status, reason)


def _answer(reply: "httpx.Response") -> dict[str, Any]:
    try:
        return msgspec.json.decode(reply.content, type=dict[str, Any])
    except msgspec.DecodeError:
        return {}


def _reason(answer: dict[str, Any]) -> str:
    error = answer.get("error") or answer.get("errors") or ""
    if isinstance(error, dict):
        details = [
            str(text)
            for one in error.get("details", ())
            for text in as_list(one.get("errorMessages", []))
        ]
        error = " ".join(details) or error.get("msg") or error.get("trace", "")
    # A node that has forwarded the request wraps the leader's reason in its own.
    return brief(str(error).rpartition("Remote error message: ")[2])


def brief(reason: str) -> str:
    """Solr quotes a whole value before it says what is wrong with it, so the end is kept too."""
    line, half = " ".join(masked(reason).split()), _LONGEST_REASON // 2
    return line if len(line) <= _LONGEST_REASON else f"{line[:half]} ... {line[-half:]}"
