"""An empty database for a test, on PostgreSQL or in a SQLite file."""

import sqlite3
import uuid

import pytest

from servers import HOST
from stores import Table


class Postgres:
    """A user with a schema of the same name, which is where its tables go."""

    name, port, password, binary = "postgres", Table.port, "s3cret/Pa55", "bytea"

    def __init__(self, folder):
        self.admin = Table()
        self.user = f"user_{uuid.uuid4().hex[:16]}"
        self.admin.sql(
            f"CREATE USER {self.user} PASSWORD '{self.password}';"
            f" CREATE SCHEMA AUTHORIZATION {self.user}"
        )
        self._connection = self.connect()

    def url(self, port=None):
        return f"postgres://{self.user}:s3cret%2FPa55@{HOST}:{port or self.port}/postgres"

    def connect(self):
        import pg8000

        connection = pg8000.connect(self.user, HOST, "postgres", self.port, self.password)
        connection.autocommit = True
        return connection

    def run(self, *statements):
        """The rows of the last statement."""
        cursor = self._connection.cursor()
        for statement in statements:
            cursor.execute(statement)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def bytes(self, data):
        return f"'\\x{data.hex()}'"

    def sessions(self):
        """The process and the state of each of docweir's connections."""
        return self.run(
            "SELECT pid, state FROM pg_stat_activity"
            " WHERE usename = current_user AND application_name = 'docweir'"
        )

    def hang_up_on_docweir(self):
        for pid, _ in self.sessions():
            self.run(f"SELECT pg_terminate_backend({pid}, 10000)")

    def destroy(self):
        self.hang_up_on_docweir()
        self._connection.close()
        self.admin.sql(f"DROP OWNED BY {self.user} CASCADE; DROP USER {self.user}")
        self.admin.destroy()


class Sqlite(Postgres):
    name, binary = "sqlite", "BLOB"

    def __init__(self, folder):
        self.file = folder / "shop.db"
        self._connection = self.connect()
        self.run("PRAGMA synchronous = OFF")

    def url(self):
        return "sqlite:///shop.db"

    def connect(self):
        return sqlite3.connect(self.file, isolation_level=None)

    def bytes(self, data):
        return f"x'{data.hex()}'"

    def destroy(self):
        self._connection.close()


def only(name):
    return pytest.mark.parametrize("database", [name], indirect=True)


def numbers(count):
    """A table expression with the column `n`, from 1 on."""
    return (
        f"(WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {count})"
        " SELECT n FROM s) numbers"
    )


@pytest.fixture(params=["postgres", "sqlite"])
def database(request, project):
    pytest.importorskip("sqlalchemy")
    project.folder.mkdir(exist_ok=True)
    made = {"postgres": Postgres, "sqlite": Sqlite}[request.param](project.folder)
    yield made
    made.destroy()
