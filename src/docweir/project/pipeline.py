"""A pipeline by itself: no sources, sink, ledger or processes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from docweir.core.component import Context
from docweir.core.document import Document
from docweir.core.kinds import Stage
from docweir.pipeline.passage import Family, Lookout, Passage
from docweir.pipeline.trace import Trace
from docweir.pipeline.tree import StageTree


@dataclass
class Result:
    """What one document gave. Each dropped or failed document has its `reason`."""

    documents: list[Document] = field(default_factory=list)
    dropped: list[Document] = field(default_factory=list)
    failed: list[Document] = field(default_factory=list)


class Pipeline:
    """Stages, given as in a config or as objects. Use it in a `with` block, which starts and
    stops them. One pipeline serves one thread at a time."""

    def __init__(self, stages: Sequence[Stage | str | Mapping[str, Any]] = ()) -> None:
        self._tree = StageTree(stages)
        self._folder = Path.cwd()
        self._lookout = Lookout()
        self._started: ExitStack | None = None

    @classmethod
    def load(cls, config: str | os.PathLike[str], name: str | None = None) -> Self:
        """The pipeline of a config file; with `name`, that one of its `pipelines`."""
        from docweir.config.native import Config

        loaded = Config(Path(config))
        return cls._of(loaded.pipeline(name), loaded.path.parent)

    @classmethod
    def _of(cls, tree: StageTree, folder: Path) -> Self:
        pipeline = cls()
        pipeline._tree, pipeline._folder = tree, folder
        return pipeline

    def __enter__(self) -> Self:
        if self._started is None:
            with ExitStack() as stack:
                self._tree.start(stack, Context(self._folder, _activity=self._lookout.activity))
                self._started = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        started, self._started = self._started, None
        if started is not None:
            started.close()

    def process(self, doc: Document) -> Result:
        """Send the document through the stages, which change it in place."""
        return next(self.process_all([doc]))

    def process_all(self, docs: Iterable[Document]) -> Iterator[Result]:
        """A result for each document, lazily and in order. Batch stages get full batches."""
        for family in self._families(docs):
            result = Result()
            for passage in family:
                if passage.fate == "dropped":
                    result.dropped.append(passage.doc)
                elif passage.fate == "failed":
                    result.failed.append(passage.doc)
                elif passage.fate != "replaced":
                    result.documents.append(passage.doc)
            yield result

    def _families(
        self, docs: Iterable[Document], trace: Trace | None = None
    ) -> Iterator[list[Passage]]:
        self.__enter__()
        self._lookout.tracer = trace
        family: list[Passage] = []
        for passage in self._tree.run(map(_as_record, docs), self._lookout):
            family.append(passage)
            if trace:
                trace.forget(passage)
            if passage.parent is None:
                if passage.family.held_back:
                    passage.end("failed", *passage.family.held_back)
                    family = [passage]
                elif passage.doc.action == "delete":
                    family = [passage]
                self._lookout.activity.document = None
                yield family
                family = []


def _as_record(doc: Document) -> Passage:
    if not isinstance(doc, Document):
        raise TypeError(f"a pipeline takes a Document, not a {type(doc).__name__}")
    return Passage(doc, Family(), doc.id)
