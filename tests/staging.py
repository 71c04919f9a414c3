"""Running native stages, written as YAML, on one document."""

import copy
import json

import pytest
import yaml

from docweir import Document, DocweirError, Pipeline
from docweir.core.values import to_json


def result_of(stage, fields, blob=None):
    with Pipeline([yaml.safe_load(stage)]) as pipeline:
        return pipeline.process(Document("a", copy.deepcopy(fields), blob))


def after(stage, fields, blob=None):
    """The fields, as they are written to an index."""
    result = result_of(stage, fields, blob)
    assert [doc.reason for doc in result.failed] == []
    return json.loads(to_json(result.documents[0].fields))


def cause(stage, fields):
    (failed,) = result_of(stage, fields).failed
    return failed.reason


def refusal(stage):
    with pytest.raises(DocweirError) as caught:
        result_of(stage, {})
    return str(caught.value)
