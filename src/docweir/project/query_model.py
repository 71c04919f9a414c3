"""A config's `embed` stages, as the model that a search asks.

Only they are built and started, so that a search needs neither the secrets of the sources and the
other stages, nor the user's own code.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from docweir.config.foreign import ForeignFile, open_config
from docweir.config.reading import ConfigFile
from docweir.core import registry
from docweir.core.component import Context, option_values, start_on
from docweir.core.document import Document
from docweir.core.errors import DocumentError, DocweirError, KeyPath, Problems, describe
from docweir.core.options import relative_to
from docweir.index.provenance import cosine
from docweir.pipeline.tree import BESIDE_A_STAGE

if TYPE_CHECKING:
    from docweir.stages.embed import Embed

# A service's answers to one text differ a little.
_SAME_COSINE = 0.99


class QueryModel:
    """Reads and starts nothing until it is asked. The stages stop when `stack` closes."""

    def __init__(self, config: Path, stack: ExitStack) -> None:
        self._config, self._stack = config, stack

    def is_configured(self) -> bool:
        return bool(self._entries)

    def query_vector(self, text: str) -> list[float]:
        vectors = []
        for stage in self._stages:
            with _blamed():
                vectors.append(stage.query_vector(text))
        first, *others = vectors
        if any(cosine(first, other) < _SAME_COSINE for other in others):
            raise DocweirError(
                "the `embed` stages give different vectors for the query, and those of two models "
                "cannot be compared. Give all the same model and prefixes, or a config each."
            )
        return first

    def document_vectors(self, fields: Mapping[str, Any]) -> list[Sequence[float]]:
        vectors = []
        for stage in self._stages:
            doc = Document(fields["id"], {n: fields[n] for n in stage.memoize if n in fields})
            with _blamed():
                try:
                    stage.process_batch([doc])
                except DocumentError:
                    # A document that the model refuses has its vector from another.
                    doc["vector"] = []
            if "vector" in doc.fields:
                vectors.append(doc["vector"])
        return vectors

    @cached_property
    def _file(self) -> ConfigFile | ForeignFile:
        return open_config(self._config)

    @cached_property
    def _entries(self) -> dict[KeyPath, Any]:
        pipelines = _pipelines_in_use(self._file.data or {})
        return dict(found for path, stages in pipelines for found in _embeds(stages, path))

    @cached_property
    def _stages(self) -> list["Embed"]:
        folder, problems = self._file.path.parent, Problems()
        stages: list[Embed] = []
        for path, entry in self._entries.items():
            problems.found += [p for p in self._file.problems.found if p.path[: len(path)] == path]
            with problems.under(*path), relative_to(folder):
                stage = cast("Embed", registry.build_entry("stage", entry, BESIDE_A_STAGE))
                if option_values(stage) not in map(option_values, stages):
                    stages.append(stage)
        if problems.found:
            raise self._file.error(problems.found)
        for stage in stages:
            start_on(self._stack, stage, Context(folder))
        return stages


@contextmanager
def _blamed() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise DocweirError(f"the stage 'embed' failed: {describe(error)}") from error


def _pipelines_in_use(config: dict[str, Any]) -> Iterator[tuple[KeyPath, Any]]:
    sources, named = config.get("sources"), config.get("pipelines")
    for number, source in enumerate(sources if isinstance(sources, list) else [None]):
        chosen = source.get("pipeline") if isinstance(source, dict) else None
        if chosen is None:
            yield ("pipeline",), config.get("pipeline")
        elif isinstance(chosen, list):
            yield ("sources", number, "pipeline"), chosen
        elif isinstance(named, dict):
            yield ("pipelines", str(chosen)), named.get(str(chosen))


def _embeds(entry: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """The `embed` entries in a list of stages, at any depth of branches."""
    if isinstance(entry, list):
        for number, inner in enumerate(entry):
            yield from _embeds(inner, (*path, number))
    elif entry == "embed" or (isinstance(entry, dict) and "embed" in entry):
        yield path, entry
    elif isinstance(entry, dict):
        for key in ("then", "else", "recurse", "stages"):
            yield from _embeds(entry.get(key), (*path, key))
