"""Kill real runs at random moments, and check that nothing is lost, stale or doubled.

    soak.py [--kills N] [--seed N]

Files, table rows and a feed change before every run, and are sometimes put back after a kill.
Every text has a marker of its own, so the index is checked against the sources, not against
another run. A kill is "in mid-write" if the ledger shows that the run had committed its first
intent and not its last commit. Some runs also lose a worker first.
"""

import argparse
import itertools
import json
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

DOCWEIR = [sys.executable, "-m", "docweir"]
CONFIG = """
sources:
  - {name: files, files: {paths: [docs]}}
  - {name: rows, files: {paths: [tables], handlers: {csv: {id_field: sku}}}}
  - {name: feed, changes: {path: feed.jsonl}}
pipeline: [parse, chunk: {size: 120}]
workers: 2
"""
MARKER = re.compile(r"\bm\d+\b")


class Sources:
    def __init__(self, folder, rng):
        self.folder, self.rng = folder, rng
        self.numbers = itertools.count()
        self.files, self.rows, self.fed = {}, {}, {}
        (folder / "docs").mkdir()
        (folder / "tables").mkdir()
        (folder / "docweir.yaml").write_text(CONFIG)
        self.change(300)

    def text(self, paragraphs=1):
        return "\n\n".join(f"m{next(self.numbers)} {'word ' * 15}" for _ in range(paragraphs))

    def change(self, count):
        rng, files, rows = self.rng, dict(self.files), dict(self.rows)
        for _ in range(count):
            name, sku = f"{rng.randrange(400)}.txt", f"sku{rng.randrange(1500)}"
            old = files.pop(name, "").split("\n\n")
            if rng.random() < 0.85:
                kept = [paragraph for paragraph in old if paragraph and rng.random() < 0.6]
                files[name] = "\n\n".join([*kept, self.text(rng.randint(1, 8))])
            # A row may keep its text and move to the other table.
            _, text = rows.pop(sku, (None, None))
            if rng.random() < 0.85:
                rows[sku] = (rng.choice("ab"), text if text and rng.random() < 0.5 else self.text())
        self.put(files, rows)
        self.feed(count)

    def put(self, files, rows):
        for name in self.files.keys() - files.keys():
            (self.folder / "docs" / name).unlink()
        for name, text in files.items() - self.files.items():
            (self.folder / "docs" / name).write_text(text)
        for table in "ab":
            lines = [f"{sku},{text}\n" for sku, (where, text) in rows.items() if where == table]
            (self.folder / f"tables/{table}.csv").write_text("".join(["sku,text\n", *lines]))
        self.files, self.rows = files, rows

    def feed(self, count):
        with (self.folder / "feed.jsonl").open("a") as feed:
            for _ in range(count):
                record = f"fed{self.rng.randrange(30)}"
                action = (
                    self.rng.choice(["add", "update", "delete"]) if record in self.fed else "add"
                )
                self.fed[record] = self.text(self.rng.randint(1, 3))
                print(
                    json.dumps({"action": action, "id": record, "text": self.fed[record]}),
                    file=feed,
                )
                if action == "delete":
                    del self.fed[record]

    def markers(self):
        texts = [
            *self.files.values(),
            *(text for _, text in self.rows.values()),
            *self.fed.values(),
        ]
        return Counter(MARKER.findall(" ".join(texts)))


def last_run(folder):
    """The newest run's key, whether it has committed an intent, and whether it has ended."""
    with closing(sqlite3.connect(folder / ".docweir/docweir/ledger.db", timeout=30)) as ledger:
        return ledger.execute(
            "SELECT key, EXISTS (SELECT 1 FROM records WHERE run = runs.key), summary NOTNULL"
            " FROM runs ORDER BY key DESC LIMIT 1"
        ).fetchone()


def watch_until_writing(folder, run, before):
    while run.poll() is None:
        key, wrote, _ = last_run(folder)
        if key > before and wrote:
            return
        time.sleep(0.003)


def start(folder):
    command = [*DOCWEIR, "run", "--allow-mass-delete"]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_one_run(folder, rng, writing_seconds, tally):
    before = last_run(folder)[0]
    with start(folder) as run:
        if rng.random() < 0.85:
            watch_until_writing(folder, run, before)
        pause = rng.uniform(0, writing_seconds)
        workers = []
        with suppress(psutil.NoSuchProcess):
            if rng.random() < 0.25 and (workers := psutil.Process(run.pid).children()):
                rng.choice(workers).kill()
                tally["workers killed"] += 1
            time.sleep(pause)
            workers += psutil.Process(run.pid).children(recursive=True)
        if run.poll() is not None:
            return
        run.kill()
    key, wrote, ended = last_run(folder)
    tally["kills"] += 1
    tally["in mid-write"] += key > before and wrote and not ended
    deadline = time.monotonic() + 10
    while any(map(is_alive, workers)):
        if time.monotonic() > deadline:
            sys.exit("a worker has outlived its coordinator")
        time.sleep(0.01)


def check(folder, sources, tally):
    if code := start(folder).wait():
        sys.exit(f"the run after a kill ended with exit code {code}")
    export = subprocess.run([*DOCWEIR, "export"], cwd=folder, check=True, capture_output=True)
    texts = (json.loads(line)["text"] for line in export.stdout.splitlines())
    found, expected = Counter(MARKER.findall(" ".join(texts))), sources.markers()
    tally["checks"] += 1
    tally["lost"] += len(expected.keys() - found.keys())
    tally["stale"] += len(found.keys() - expected.keys())
    tally["doubled"] += sum(count > 1 for count in found.values())


def time_of_writing(folder, sources):
    sources.change(60)
    before = last_run(folder)[0]
    with start(folder) as run:
        watch_until_writing(folder, run, before)
        began = time.monotonic()
    return time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, tally = random.Random(options.seed), Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = Sources(folder, rng)
        check(folder, sources, tally)
        writing_seconds = time_of_writing(folder, sources)
        while tally["kills"] < options.kills:
            earlier = (sources.files, sources.rows)
            sources.change(60)
            kill_one_run(folder, rng, writing_seconds, tally)
            if rng.random() < 0.3:
                sources.put(*earlier)
            if rng.random() < 0.5 or tally["kills"] == options.kills:
                check(folder, sources, tally)
    names = ("kills", "in mid-write", "workers killed", "checks", "lost", "stale", "doubled")
    print(", ".join(f"{tally[name]} {name}" for name in names))
    if tally["lost"] or tally["stale"] or tally["doubled"]:
        sys.exit("the index was wrong")
    if tally["in mid-write"] < 0.75 * tally["kills"]:
        sys.exit("too few kills fell in mid-write to show anything")


if __name__ == "__main__":
    main()
