"""Workload F on LlamaIndex: `peer_llamaindex.py FOLDER STATE`. Each call syncs once.

It is set up to be quick: no cache, no metadata, no text index, and a splitter that counts
characters and needs no model. The chunks go to the table `chunks` of STATE/index.db.
"""

import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from llama_index.core import MockEmbedding, SimpleDirectoryReader
from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores.types import BasePydanticVectorStore

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS chunks (id TEXT PRIMARY KEY, file TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS chunks_by_file ON chunks (file);
"""


class SqliteChunks(BasePydanticVectorStore):
    """The store that comes with the core package would not keep the text."""

    db: Any
    stores_text: bool = True

    @property
    def client(self):
        return self.db

    def add(self, nodes, **options):
        self.db.executemany(
            "REPLACE INTO chunks VALUES (?, ?, ?)",
            ((node.node_id, node.ref_doc_id, node.text) for node in nodes),
        )
        return [node.node_id for node in nodes]

    def delete(self, ref_doc_id, **options):
        self.db.execute("DELETE FROM chunks WHERE file = ?", [ref_doc_id])

    def query(self, query, **options):
        raise NotImplementedError("the benchmark only writes")


def steps():
    yield SentenceSplitter(
        chunk_size=800,
        chunk_overlap=0,
        paragraph_separator="\n\n",
        tokenizer=list,
        chunking_tokenizer_fn=re.compile(r"(?<=\. )").split,
        include_metadata=False,
        include_prev_next_rel=False,
    )
    # A node without a vector would never reach the store.
    yield MockEmbedding(embed_dim=1, embed_batch_size=2048)


def sync(folder, state):
    state.mkdir(exist_ok=True)
    memory = state / "docstore.json"
    known = SimpleDocumentStore()
    if memory.exists():
        known = SimpleDocumentStore.from_persist_path(str(memory))
    files = SimpleDirectoryReader(
        folder,
        recursive=True,
        exclude_hidden=False,
        filename_as_id=True,
        file_metadata=lambda path: {},
    )
    with closing(sqlite3.connect(state / "index.db")) as db, db:
        db.executescript(SCHEMA)
        pipeline = IngestionPipeline(
            transformations=list(steps()),
            vector_store=SqliteChunks(db=db),
            docstore=known,
            docstore_strategy=DocstoreStrategy.UPSERTS_AND_DELETE,
            disable_cache=True,
        )
        pipeline.run(documents=files.load_data())
    known.persist(str(memory))


if __name__ == "__main__":
    sync(*(Path(argument).resolve() for argument in sys.argv[1:]))
