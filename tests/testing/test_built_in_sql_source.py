from itertools import count

import pytest

from built_in import Sources
from databases import database  # noqa: F401


class TestSql(Sources):
    name = "sql"
    more = {}

    @pytest.fixture(autouse=True)
    def _table(self, database):  # noqa: F811
        self.database, self.revisions = database, count(1)
        database.run("CREATE TABLE notes (name text PRIMARY KEY, body text, revision integer)")
        url = f"sqlite:///{database.file}" if database.name == "sqlite" else database.url()
        self.options = {"url": url, "query": "SELECT * FROM notes", "id_field": "name", **self.more}

    def put(self, folder, name, text):
        self.remove(folder, name)
        self.database.run(f"INSERT INTO notes VALUES ('{name}', '{text}', {next(self.revisions)})")

    def remove(self, folder, name):
        self.database.run(f"DELETE FROM notes WHERE name = '{name}'")

    def cut_off(self, folder):
        self.database.run("DROP TABLE notes")


class TestSqlWithCursor(TestSql):
    more = {"cursor_field": "revision"}
