"""Workload R: the rows of a CSV file are tidied in four steps, and a fifth drops one in ten."""

import csv
import random
import sys
import time

import msgspec

from suite.measuring import BENCHMARKS, DOCWEIR, BenchError, remove, use_config
from suite.prose import vocabulary

LOOP = "plain loop"

_KEPT = ("Lamps", "CHAIRS", "rugs", "Tables", "Beds", "SHELVES", "desks", "Sofas", "Mirrors")
_DROPPED = ("ARCHIVED", "archived", "Archived")
_FIELDS = ("name", "body", "category", "price", "created")
_LUCILLE = {"ROWS_CSV": "rows.csv", "ROWS_OUT": "lucille.csv", "ROWS_THREADS": "2"}


def write(file, count):
    """Rows of about 330 bytes. The body has a comma, and so is quoted."""
    chance = random.Random(0)
    stock = chance.choices([word[: chance.choice((4, 6))] for word in vocabulary()], k=1_000_000)
    stock += stock[:100]
    with file.open("w") as out:
        out.write("id,title,body,category,price,created,tags\n")
        for number in range(1, count + 1):
            at = chance.randrange(1_000_000)
            words = stock[at : at + 43 + at % 11]
            title, tags = " ".join(words[:4]).title(), "|".join(words[4:7])
            body = f"{' '.join(words[7:20])}, {' '.join(words[20:])}."
            category = _KEPT[at % 9] if number % 10 else _DROPPED[at % 3]
            price = f"{1 + at % 999}.{at % 97:02}"
            created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_600_000_000 + 149 * at))
            out.write(f'r{number:07},  {title} ,"{body}",{category},{price},{created},{tags}\n')


def edit_one(file):
    """Change the case of a letter in a row that is kept, halfway down. A second call undoes it."""
    with file.open("r+b") as table:
        table.seek(file.stat().st_size // 2)
        table.readline()
        while b",archived," in (line := table.readline()).lower():
            pass
        table.seek(line.index(b'"') + 1 - len(line), 1)
        table.write(line.partition(b'"')[2][:1].swapcase())


def in_jsonl(file):
    """A hash for each id. A later line replaces an earlier one."""
    with file.open("rb") as lines:
        rows = map(msgspec.json.decode, lines)
        return {row["id"]: hash((*map(row.get, _FIELDS), *row.get("tags", ()))) for row in rows}


def in_lucille_csv(file):
    with file.open(newline="") as lines:
        hashes = {}
        for row in csv.DictReader(lines):
            if row["id"] in hashes:
                raise BenchError(f"{file.name} has the row {row['id']} twice")
            # Lucille writes a list as Java prints one.
            tags = row["tags"].strip("[]").split(", ")
            hashes[row["id"]] = hash((*map(row.get, _FIELDS), *tags))
        return hashes


def check(what, found, expected):
    if found != expected:
        wrong = sum(found.get(row) != expected.get(row) for row in found.keys() | expected.keys())
        raise BenchError(f"{what}: {wrong:,} rows are missing, extra or unlike the loop's")


def _loop(recorder, work, folder, count):
    command = [sys.executable, BENCHMARKS / "peer_loop.py", "rows.csv", "loop.jsonl"]
    recorder.measure(work, LOOP, folder, command)
    expected = in_jsonl(folder / "loop.jsonl")
    if len(expected) != count - count // 10:
        raise BenchError(f"{work}: the loop kept {len(expected):,} of {count:,} rows")
    return expected


def _native(recorder, work, folder, expected):
    recorder.measure(work, "docweir", folder, [*DOCWEIR, "run"])
    check(work, in_jsonl(folder / "native.jsonl"), expected)


def _first_runs(recorder, name, folder, count):
    lucille, native = f"{name}, Lucille config", f"{name}, native config"
    expected = _loop(recorder, name, folder, count)
    remove(folder, ".docweir", "lucille.csv", "native.jsonl")
    command = [*DOCWEIR, "run", "-c", use_config("rows.conf", folder)]
    recorder.measure(lucille, "docweir", folder, command, _LUCILLE)
    check(lucille, in_lucille_csv(folder / "lucille.csv"), expected)
    remove(folder, ".docweir", "lucille.csv")
    use_config("rows.yaml", folder)
    _native(recorder, native, folder, expected)
    return expected


def run(recorder, folder, options):
    write(folder / "rows.csv", options.rows)
    for _ in range(options.rounds):
        expected = _first_runs(recorder, "R", folder, options.rows)
        _native(recorder, "R, unchanged", folder, expected)
        edit_one(folder / "rows.csv")
        expected = _loop(recorder, "R", folder, options.rows)
        _native(recorder, "R, one row edited", folder, expected)


def run_tenfold(recorder, folder, options):
    write(folder / "rows.csv", 10 * options.rows)
    for _ in range(options.large_rounds):
        _first_runs(recorder, "ten times R", folder, 10 * options.rows)
