"""Running the real engine on a source that a suite makes, into the embedded index."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from docweir.core.document import Document
from docweir.core.kinds import Item, Source, Stage
from docweir.core.options import config_folder
from docweir.project.running import Summary, run
from docweir.project.searching import export

_makers: dict[Path, Callable[[], Source]] = {}


class Supplied(Source):
    """Lets a config name a source that only a function can make, such as one of a local class."""

    def __new__(cls) -> Any:
        return _makers[config_folder().resolve()]()

    def read(self, item: Item) -> list[Document]:
        raise AssertionError("the registry asks for this method, but no instance is ever made")


class KeepBody(Stage):
    """Put the blob where the index keeps it."""

    def process(self, doc: Document) -> None:
        doc["text"] = doc.body


def sync(folder: Path, make_source: Callable[[], Source]) -> tuple[Summary, list[dict[str, Any]]]:
    """The summary of a run, and all that is then in the index."""
    key, config = folder.resolve(), folder / ".contract.yaml"
    settings = {
        "sources": [f"{__name__}:{Supplied.__name__}"],
        "pipeline": [f"{__name__}:{KeepBody.__name__}"],
    }
    config.write_text(json.dumps(settings), "utf-8")
    _makers[key] = make_source
    try:
        # Inline, since a function cannot be sent to another process.
        summary = run(config, workers=0)
    finally:
        del _makers[key]
    assert summary.status == "ok", f"the run went wrong: {summary.error or summary.failures}"
    return summary, [json.loads(line) for line in export(config)]
