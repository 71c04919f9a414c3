"""The blocks `opensearch`, `elasticsearch` and `solr`, of indexers, connectors and stages."""

from typing import Any
from urllib.parse import unquote, urlsplit

from docweir.clients.search_server import ServerOptions
from docweir.core.errors import ConfigError
from docweir.core.secrets import remember
from docweir.dialects.lucille.base import LucilleOptions
from docweir.dialects.lucille.field_options import one_or_more

_JAVA_STORES = ("keyStore", "keyStorePassword", "trustStore", "trustStorePassword")


def search_server(block: LucilleOptions) -> dict[str, Any]:
    """The URL stays whole, as it may come from a variable. The component takes it apart."""
    block.meaningless("useCompression")
    return {
        "url": block.text("url"),
        "index": block.text("index"),
        "verify_tls": not block.flag("acceptInvalidCert", False),
    }


def bare_server(url: str, options: ServerOptions) -> str:
    """The URL without its path. Its user and password go to the options."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise ConfigError("'url' should be like https://host:port.", option="url") from None
    if parts.username:
        options.username, options.password = unquote(parts.username), unquote(parts.password or "")
        remember([parts.password, options.password])
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def solr_server(block: LucilleOptions) -> dict[str, Any]:
    urls = block.get("url", one_or_more, [])  # older releases took one URL
    collection, has_zookeeper = block.maybe_text("defaultCollection"), block.has("zkHosts")
    if not urls:
        why = ": ZooKeeper is not asked for the nodes" if has_zookeeper else ""
        raise block.error(f"'url' is required{why}. Give that of any node of Solr.", "zkHosts")
    if len(urls) > 1:
        block.warn("only the first URL is used. That node forwards to the others.", "url")
    block.flag("useCloudClient", False)
    block.meaningless("zkHosts", "zkChroot")
    for name in ("javax", *(f"javax.net.ssl.{store}" for store in _JAVA_STORES)):
        block.refuse(
            name,
            "Java's key stores are not read. Remove it, run `docweir convert`, and give PEM files "
            "as `ca_file`, `client_cert` and `client_key`",
        )
    url = urls[0].rstrip("/")
    is_whole = not collection or (url.endswith(f"/{collection}") and collection != "solr")
    return {
        "url": url if is_whole else f"{url}/{collection}",
        "username": block.maybe_text("userName"),
        "password": block.maybe_text("password"),
        "verify_tls": not block.flag("acceptInvalidCert", False),
    }
