"""Time and peak memory of syncing a table into `jsonl`, with and without a cursor.

    bench_sql.py [--rows N] [--url postgresql://user:password@127.0.0.1:15432/postgres]

Without --url the table is in a SQLite file. It fails if a coordinator or a worker passes 300 MB.
"""

import argparse
import json
import tempfile
import uuid
from pathlib import Path

from memory import measure

from docweir.clients.sql import Session
from docweir.sources.sql import Sql


def execute(url, *statements):
    session = Session(Sql(url=url, query="SELECT 1", id_field="id", timeout="1h"))
    with session.transaction(read_only=False):
        for statement in statements:
            session.execute(statement)
    session.close()


def measure_runs(folder, url, table):
    for way, options in (("by hash", {}), ("by cursor", {"cursor_field": "changed"})):
        source = {"url": url, "query": f"SELECT * FROM {table}", "id_field": "id", **options}
        config = {"sources": [{"sql": source}], "sink": {"jsonl": {"path": f"{way}.jsonl"}}}
        (folder / "docweir.yaml").write_text(json.dumps({**config, "state": way}))
        measure(folder, f"{way}, first run")
        measure(folder, f"{way}, no change")
        (folder / f"{way}.jsonl").unlink()


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--url")
    arguments = parser.parse_args()
    table = f"bench_{uuid.uuid4().hex[:12]}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rows.db").touch()
        url = arguments.url or f"sqlite:///{folder / 'rows.db'}"
        execute(
            url,
            f"CREATE TABLE {table} (id integer PRIMARY KEY, name text, price decimal(9,2),"
            " text text, changed timestamp)",
            "WITH RECURSIVE s(n) AS"
            f" (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {arguments.rows})"
            f" INSERT INTO {table} SELECT n, 'Lamp ' || n, 19.90, '{'word ' * 40}',"
            " '2024-03-01 10:00:00' FROM s",
        )
        try:
            measure_runs(folder, url, table)
        finally:
            execute(url, f"DROP TABLE {table}")


if __name__ == "__main__":
    main()
