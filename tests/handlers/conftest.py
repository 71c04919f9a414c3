import io

import pytest
from ruamel.yaml import YAML

from docweir.core import registry


@pytest.fixture
def read_example():
    def read(example):
        handler = registry.build_entry("handler", YAML(typ="safe").load(example.config))
        rows = handler.read(io.BytesIO(example.content.encode()), example.given["id"])
        return [row.to_dict() for row in rows]

    return read
