import json
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from docweir.core.component import Context, start_on
from docweir.core.document import Document
from docweir.core.kinds import Entry
from docweir.index.search import search
from docweir.index.store import documents
from docweir.sinks.embedded import Embedded


class Index:
    """The embedded sink, fed as a run feeds it. An id's record is its part before `#`."""

    def __init__(self, sink, file):
        self.sink, self.file = sink, file

    def write(self, docs, source="job/files"):
        """`docs` maps each id to its fields, or just to its text."""
        entries = []
        for doc_id, fields in docs.items():
            record_id = doc_id.partition("#")[0]
            own = {"text": fields} if isinstance(fields, str) else fields
            doc = Document(doc_id, {**own, "record_id": record_id, "docweir_source": source})
            entries.append(Entry(doc_id, "", record_id, source, self.sink.encode(doc)))
        self.sink.write(entries)

    def delete(self, *ids):
        self.sink.delete([Entry(doc_id, "", doc_id, "job/files") for doc_id in ids])

    def search(self, query, **options):
        return search(self.file, query, **options)

    def ids(self, query, **options):
        return [hit.id for hit in self.search(query, **options)]

    def highlighted(self, query):
        hit = self.search(query)[0]
        return [hit.snippet[start:end] for start, end in hit.highlights]

    def export(self):
        return [json.loads(line) for line in documents(self.file)]


@pytest.fixture(scope="session")
def new_index():
    @contextmanager
    def new():
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            sink = Embedded()
            start_on(stack, sink, Context(state_folder=folder))
            yield Index(sink, sink.file(folder))

    return new


@pytest.fixture
def index(new_index):
    with new_index() as made:
        yield made
