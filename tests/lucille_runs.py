"""Whole runs of a Lucille config, by the fixture `run`: as it is written, or after `convert`."""

import json
import re

import pytest

import docweir
from docweir.config.converting import converted
from foreign import lucille_config

_CODE = """
import json

class Given(Source):
    def read(self, item):
        for fields in json.loads((self.context.folder / "given.json").read_text("utf-8")):
            yield Document(fields.pop("id"), fields)

class Kept(Sink):
    file: Path

    def encode(self, doc):
        from docweir.dialects.lucille.values import as_json

        return json.dumps(as_json(doc)).encode()

    def write(self, entries):
        with self.file.open("ab") as file:
            file.writelines(entry.data + b"\\n" for entry in entries)

    def delete(self, entries):
        with self.file.open("a") as file:
            file.writelines(json.dumps({"deleted": entry.id}) + "\\n" for entry in entries)
"""
GIVEN = {"class": "mine.py:Given", "pipeline": "main"}
KEPT = {"class": "mine.py:Kept", "file": "kept.jsonl"}


def connector(name, **options):
    return {"class": f"com.kmwllc.lucille.connector.{name}", "pipeline": "main", **options}


def jdbc(run, database):
    """The options that reach a test's database."""
    if database.name == "sqlite":
        url, user = "jdbc:sqlite:shop.db", ""
    else:
        url, user = f"jdbc:postgresql://127.0.0.1:{database.port}/postgres", database.user
        run.password = database.password
    login = {"jdbcUser": user, "jdbcPassword": run.password or ""}
    return {"driver": "any.Driver", "connectionString": url, **login}


class Runs:
    """Without `connectors` it reads the given documents, and without `indexer` it keeps them."""

    def __init__(self, project, monkeypatch, converts):
        self.project, self._monkeypatch, self._converts = project, monkeypatch, converts
        self.password = None
        project.code(_CODE)
        monkeypatch.chdir(project.folder)

    def config(self, stages=(), **top):
        top = {"connectors": [GIVEN], "indexer": KEPT} | top
        config = lucille_config(self.project, list(stages), **top)
        if not self._converts:
            return config
        text = converted(config)
        if self.password:
            assert self.password not in text
            (variable,) = set(re.findall(r"\$\{(\w+)\}", text))
            self._monkeypatch.setenv(variable, self.password)
        return self.project.write("converted.yaml", text)

    def __call__(self, *given, stages=(), **top):
        self.project.write("given.json", json.dumps(given))
        self.project.write("kept.jsonl", "")
        return docweir.run(self.config(stages, **top), workers=0)

    def kept(self, summary):
        """The documents of that run, without its id."""
        assert summary.error is None, summary.error
        docs = list(map(json.loads, self.project.lines("kept.jsonl")))
        assert all(doc.pop("run_id") == summary.run_id for doc in docs if "deleted" not in doc)
        return docs


@pytest.fixture(params=["as written", "converted"])
def run(request, project, monkeypatch):
    return Runs(project, monkeypatch, request.param == "converted")
