from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from databases import database, only  # noqa: F401
from docweir import Document, Pipeline
from servers import dead_port

# ruff: noqa: F811

BY_SKU = "SELECT name, price FROM goods WHERE sku = :sku ORDER BY name"


@pytest.fixture(autouse=True)
def _goods(database):
    database.run(
        "CREATE TABLE goods (sku text, n integer, name text, price decimal(6,2), day date,"
        " seen timestamp)",
        "INSERT INTO goods VALUES ('a', 1, 'Lamp', 19.90, '2024-03-01', '2024-03-01 10:00:00'),"
        " ('b', 2, 'Desk', NULL, NULL, NULL), ('b', 3, 'Stool', 5, NULL, NULL)",
    )


def stage(database, query=BY_SKU, **options):
    return {"query_database": {"url": database.url(), "query": query, **options}}


@contextmanager
def asking(project, *stages):
    """Gives a function from a document's fields to the fields that it gains, or to its fault."""

    def ask(**fields):
        result = pipeline.process(Document("a", dict(fields)))
        if result.failed:
            return result.failed[0].reason
        return {k: v for k, v in result.documents[0].fields.items() if k not in fields}

    with Pipeline.load(project.configure({"pipeline": list(stages)}).config) as pipeline:
        yield ask


def test_one_row_gives_values_and_several_give_lists(project, database):
    with asking(project, stage(database)) as ask:
        assert ask(sku="a") == {"name": "Lamp", "price": Decimal("19.90")}
        assert ask(sku="b") == {"name": ["Desk", "Stool"], "price": [None, Decimal(5)]}
        assert ask(sku="c") == ask(other="a") == ask(sku=None) == {}


def test_values_are_bound_and_literals_are_left_alone(project, database):
    query = "SELECT ':sku 5% ?' AS odd, n % 2 AS rest FROM goods WHERE sku = :sku; -- :other"
    with asking(project, stage(database, query)) as ask:
        assert ask(sku="a") == {"odd": ":sku 5% ?", "rest": 1}
        assert ask(sku="x' OR '1' = '1") == ask(sku="%s :sku") == {}


def test_parameters_and_columns_can_be_mapped(project, database):
    query = "SELECT * FROM goods WHERE sku = :id OR n IN (:numbers) ORDER BY n"
    mapped = stage(database, query, parameters={"numbers": "order.n"}, fields={"NAME": "goods"})
    with asking(project, mapped) as ask:
        assert ask(order=[{"n": 3}, {"n": 9}]) == {"goods": ["Lamp", "Stool"]}


def test_dates_and_decimals_as_parameters(project, database):
    query = "SELECT seen AS found FROM goods WHERE day = :day AND seen = :seen AND price = :price"
    moment = datetime(2024, 3, 1, 9, tzinfo=UTC)
    with asking(project, stage(database, query, timezone="Europe/Berlin")) as ask:
        assert ask(day=date(2024, 3, 1), seen=moment, price=Decimal("19.90")) == {"found": moment}


def test_a_bad_value_or_too_many_rows_fail_that_document_alone(project, database):
    query = "SELECT name FROM goods WHERE n <= :n"
    project.feed(*(("add", str(n), {"n": n}) for n in (1, 3, 10**30, [1, 2])))
    pipeline = [stage(database, query, max_rows=2)]
    project.configure({"sources": [{"changes": {"path": "feed.jsonl"}}], "pipeline": pipeline})
    assert project.sync().failed == 3
    assert project.index()["1"]["name"] == "Lamp"
    assert project.sync().failed == 0


def test_what_a_missing_table_held_back_is_tried_again(project, database):
    project.feed(("add", "1", {"sku": "a"}))
    pipeline = [stage(database, "SELECT name FROM later WHERE sku = :sku")]
    project.configure({"sources": [{"changes": {"path": "feed.jsonl"}}], "pipeline": pipeline})
    assert project.sync().failed == 1
    database.run("ALTER TABLE goods RENAME TO later")
    project.sync()
    assert project.index()["1"]["name"] == "Lamp"


@only("postgres")
def test_one_connection_is_kept_idle_and_made_again_after_a_break(project, database):
    with asking(project, stage(database, "SELECT name FROM goods WHERE n = :n", retries=0)) as ask:
        assert ask(n=1) == {"name": "Lamp"}
        [(process, _)] = database.sessions()
        assert "refused" in ask(n="one")
        assert ask(n=2) == {"name": "Desk"}
        assert database.sessions() == [(process, "idle")]
        database.hang_up_on_docweir()
        assert ask(n=3) == {"name": "Stool"}


@only("postgres")
def test_an_outage_is_named_without_the_password(project, database):
    with dead_port() as port:
        down = stage(database, url=database.url(port), retries=0)
        with asking(project, down) as ask:
            cause = ask(sku="a")
    assert "cannot reach PostgreSQL" in cause
    assert "s3cret" not in cause
