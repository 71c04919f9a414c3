"""Translating FileConnector, and the older connectors of a single file."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from docweir.core.document import Document
from docweir.core.errors import DocumentError
from docweir.core.kinds import Fetcher, Handler, Item
from docweir.core.options import UNIT_SECONDS, TextList, option
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.cloud import access_of
from docweir.dialects.lucille.collapsing import Collapsing
from docweir.dialects.lucille.csv_files import csv_handler
from docweir.dialects.lucille.file_handlers import handlers_of, rows, with_prefix
from docweir.dialects.lucille.files_named import local_path
from docweir.dialects.lucille.uris import bucket_url, file_path
from docweir.dialects.translation import Entry, entry

_OF_THE_DATABASE = (
    *("driver", "connectionString", "jdbcUser", "jdbcPassword"),
    *("tableName", "performDeletions", "pathLength"),
)


@LUCILLE.translates(
    "connector",
    "FileConnector",
    differs="See [Files](#files): the state is docweir's own, a missing path fails the run, and a "
    "vanished file takes its rows and chunks along.",
)
def _files(options: LucilleOptions) -> Entry:
    files, filters = options.section("fileOptions"), options.section("filterOptions")
    paths, moves = _places(options, "paths", options.texts("paths")), _moves(files, is_uri=True)
    if len(paths) > 1 and any(moves.values()):
        raise files.error("files can be moved only if 'paths' has a single entry.")
    max_age = filters.seconds("lastModifiedCutoff", None)
    changes, switches = _changes(options, filters)
    source = entry(
        "lucille.files",
        paths=paths,
        include=filters.texts("includes", []),
        exclude=filters.texts("excludes", []),
        skip_folders=_places(filters, "pathsToSkip", filters.texts("pathsToSkip", [])),
        max_age=None if max_age is None else _duration(max(max_age, 0.001)),
        handlers=handlers_of(options),
        content=files.flag("getFileContent", True),
        archives=files.flag("handleArchivedFiles", False),
        compressed=files.flag("handleCompressedFiles", False),
        file_id_prefix=options.text("docIdPrefix", ""),
        collapse=options.flag("collapse", False),
        **moves,
        **changes,
        **access_of(options),
    )
    source |= switches
    return source


def _changes(
    options: LucilleOptions, filters: LucilleOptions
) -> tuple[dict[str, Any], dict[str, bool]]:
    """The source's own options for `state`, and those that stand beside any source."""
    state = options.section("state")
    state.meaningless(*_OF_THE_DATABASE)
    has_state, runs = options.has("state"), state.whole("runsBeforeExpiration", 1)
    if runs < 1:
        raise state.error("'runsBeforeExpiration' should be 1 or more.", "runsBeforeExpiration")
    has_state &= state.flag("enabled", True)
    tombstones = filters.flag("sendTombstones", False)
    if filters.choice("publishMode", ("full", "incremental"), "full") == "full":
        if tombstones:
            raise filters.error("'sendTombstones' needs incremental mode.", "sendTombstones")
        filters.meaningless("lastPublishedCutoff")
        return {}, {}
    if not has_state:
        raise filters.error("incremental mode needs `state`. `state: {}` will do.", "publishMode")
    pause, deletes = filters.seconds("lastPublishedCutoff", None), _deletes_expired(options)
    name = options.text("name", f"connector_{int(options.path[-1]) + 1}")
    own = {
        "state": name if tombstones or pause else None,
        "republish_after": _duration(pause) if pause else None,
        "expire_after_runs": runs if tombstones else None,
        "tombstones": tombstones and not deletes,
    }
    synced = {"deletes": True, "pass_through": False} if tombstones and deletes else {}
    return own, {"incremental": True, **synced}


def _deletes_expired(options: LucilleOptions) -> bool:
    """Whether the indexer would do nothing with a tombstone but delete its id. Then the ledger
    deletes in its place, as it also knows the file's rows and chunks."""
    block = options.translation.root.get("indexer")
    indexer = options.apart(block if isinstance(block, dict) else {})
    kind = str(indexer.raw("class") or indexer.raw("type")).rpartition(".")[2]
    return (
        indexer.raw("deletionMarkerField") == "file_expired"
        and indexer.raw("deletionMarkerFieldValue") in ("true", True)
        and kind.lower() not in ("csv", "csvindexer")
        and not indexer.has("deleteByFieldField")
    )


def _duration(seconds: float) -> str:
    unit = next((unit for unit in "dhm" if seconds % UNIT_SECONDS[unit] == 0), "s")
    return f"{seconds / UNIT_SECONDS[unit]:.9f}".rstrip("0").rstrip(".") + unit


def _moves(options: LucilleOptions, *, is_uri: bool) -> dict[str, str | None]:
    names = {"move_processed_to": "moveToAfterProcessing", "move_failed_to": "moveToErrorFolder"}
    return {
        ours: _place(options, theirs, written, is_uri=is_uri)
        for ours, theirs in names.items()
        if (written := options.maybe_text(theirs))
    }


def _places(options: LucilleOptions, name: str, uris: list[str]) -> list[str]:
    return [_place(options, name, uri, is_uri=True) for uri in uris]


def _place(options: LucilleOptions, name: str, written: str, *, is_uri: bool) -> str:
    """With `is_uri`, even a plain path is percent-encoded."""
    if url := bucket_url(written):
        return url
    if (path := file_path(written)) is not None:
        return options.from_here(path)
    if "://" in written:
        raise options.error(
            f"'{name}' should name a local path, or a `file:`, `s3:`, `gs:` or Azure URI.", name
        )
    return local_path(options, unquote(written) if is_uri else written)


def _whole_files(
    options: LucilleOptions, name: str, written: list[str], handler: Entry, **more: Any
) -> Entry:
    return entry(
        "lucille.files",
        paths=[_place(options, name, one, is_uri=False) for one in written],
        handler=with_prefix(handler, options),
        collapse=options.flag("collapse", False),
        **more,
    )


@LUCILLE.translates("connector", "CSVConnector", differs="The file is moved once it is indexed.")
def _csv(options: LucilleOptions) -> Entry:
    path, handler = options.text("path"), csv_handler(options, of_connector=True)
    moves = _moves(options, is_uri=False)
    return _whole_files(options, "path", [path], handler, named_as=path, **moves)


@LUCILLE.translates("connector", "JSONConnector")
def _json(options: LucilleOptions) -> Entry:
    return _whole_files(options, "jsonPath", [options.text("jsonPath")], entry("lucille.jsonl"))


@LUCILLE.translates("connector", "XMLConnector", differs="As for XMLFileHandler.")
def _xml(options: LucilleOptions) -> Entry:
    handler = entry(
        "lucille.xml",
        element=options.text("xmlRootPath"),
        id_path=options.text("xmlIdPath"),
        encoding=options.text("encoding"),
        markup_field=options.text("outputField"),
    )
    paths = options.texts("filePaths", [])
    if options.has("urlFiles"):
        return entry(
            "lucille.urls",
            urls=options.texts("urlFiles"),
            handler=with_prefix(handler, options),
            collapse=options.flag("collapse", False),
        )
    if not paths:
        raise options.error("give 'filePaths' or 'urlFiles'.")
    return _whole_files(options, "filePaths", paths, handler)


@LUCILLE.offers("urls")
class LucilleUrls(Collapsing):
    """Hand the file at each URL to a handler, in every run."""

    urls: TextList = option(..., "HTTP(S) or `file:` URLs.", min_length=1)
    handler: Handler = option(..., "What splits each into records.")
    fetcher: Fetcher = option("default", "What opens them.")

    _may_repeat_items = True

    def items(self) -> list[Item]:
        return [Item(url) for url in self.urls]

    def read(self, item: Item) -> Iterator[Document | DocumentError]:
        with self.fetcher.open(file_path(item.id) or item.id) as stream:
            yield from self._collapsed(rows(self.handler, stream, item.id))
