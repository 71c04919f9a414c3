"""Running foreign configs in tests, each directly and again after `convert`."""

import copy
import json
from contextlib import chdir
from dataclasses import dataclass

import pytest

from docweir import ConfigError, Document, Pipeline
from docweir.config.converting import converted
from docweir.core.values import to_json
from docweir.dialects.lucille.values import as_json


def both_ways(config, use, *, compare=True):
    """What `use` gives for the config, which is also what it gives for the converted one."""
    with chdir(config.parent):
        native = config.with_name("converted.yaml")
        native.write_text(converted(config), "utf-8")
        direct = use(config)
        assert use(native) == direct or not compare, native.read_text("utf-8")
    return direct


def stage(name, **options):
    """A stage of a Lucille config."""
    return {"class": f"com.kmwllc.lucille.stage.{name}", **options}


def lucille_config(project, stages, **top):
    config = {
        "connectors": [
            {
                "class": "com.kmwllc.lucille.connector.SequenceConnector",
                "numDocs": 1,
                "pipeline": "main",
            }
        ],
        "pipelines": [{"name": "main", "stages": stages}],
        "indexer": {"class": "com.kmwllc.lucille.indexer.NopIndexer"},
    }
    return project.write("lucille.conf", json.dumps(config | top, indent=1))


@dataclass
class Indexed:
    documents: list
    """In Lucille's JSON form."""
    dropped: int
    failed: list
    """The causes."""


def lucille(project, stages, *inputs, compare=True):
    """What reaches the indexer of these documents, which are in Lucille's JSON form."""

    def use(config):
        indexed = Indexed([], 0, [])
        with Pipeline.load(config) as pipeline:
            for fields in copy.deepcopy(inputs):
                result = pipeline.process(Document(fields.pop("id"), fields))
                indexed.documents += json.loads(to_json(list(map(as_json, result.documents))))
                indexed.dropped += len(result.dropped)
                indexed.failed += [doc.reason for doc in result.failed]
        return indexed

    return both_ways(lucille_config(project, stages), use, compare=compare)


def lucille_fields(project, stage, /, **fields):
    """The fields of one document after one stage that does not fail."""
    indexed = lucille(project, [stage], {"id": "a", **fields})
    assert not indexed.failed
    (doc,) = indexed.documents
    return {name: value for name, value in doc.items() if name != "id"}


def handler(name, **options):
    """A handler of a Norconex config."""
    return {"handler": {"class": name, **options}}


def norconex_config(project, handlers):
    return project.write("importer.json", json.dumps({"handlers": handlers}, indent=1))


@dataclass
class Imported:
    status: str
    """success, rejected or error."""
    content: str
    metadata: dict
    reason: str


def norconex(project, handlers, content="", metadata=None, reference="a.txt", *, compare=True):
    """By reference, what became of a document and of its descendants."""

    def use(config):
        blob = content if isinstance(content, bytes) else content.encode()
        with Pipeline.load(config) as pipeline:
            result = pipeline.process(Document(reference, copy.deepcopy(metadata), blob))
        fates = {"success": result.documents, "rejected": result.dropped, "error": result.failed}
        return {
            doc.id: Imported(status, doc.body, doc.fields, doc.reason)
            for status, docs in fates.items()
            for doc in docs
        }

    return both_ways(norconex_config(project, handlers), use, compare=compare)


def refusal(config):
    """The message of a config that does not load."""
    with chdir(config.parent), pytest.raises(ConfigError) as caught:
        converted(config)
    return str(caught.value)
