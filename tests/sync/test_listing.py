"""What the engine offers a source that fetches while it lists, or waits for its records."""

import json
import signal

import pytest

from projects import counts, wait_until

SOURCES = """
import json
from docweir.core.kinds import LULL, Stream

class Rows(Source):
    '''Lists rows.json, and notes in the file `fetched` the rows that it is told are due.'''

    def items(self):
        rows = json.loads((self.context.folder / "rows.json").read_text())
        due = self._due(dict(rows))
        (self.context.folder / "fetched").write_text("\\n".join(sorted(due)))
        for key, text in rows:
            yield LULL
            yield Item(key, text, text if key in due else None)

    def read(self, item):
        yield Document(item.id, {"text": item.data})

class Heavy(Source):
    def items(self):
        for number in range(100):
            done = self.context.folder / "read"
            ahead = number - (done.stat().st_size if done.exists() else 0)
            with open(self.context.folder / "ahead", "a") as log:
                print(ahead, file=log)
            yield Item(str(number), "1", bytes(2 << 20))

    def read(self, item):
        with open(self.context.folder / "read", "a") as log:
            log.write("x")
        yield Document(item.id)

class Topic(Stream):
    '''Gives the lines of the file `topic`, and notes what it may release.'''

    _lingers = True

    def changes(self, position):
        position = position or 0
        while True:
            for word in (self.context.folder / "topic").read_text().split()[position:]:
                position += 1
                if word == "!" and (self.context.folder / "down").exists():
                    raise TransientError("the broker is gone")
                yield Document(word.strip("-"), action="delete" if "-" in word else "add"), position
            if not self.context._watching or (self.context.folder / "brief").exists():
                return
            time.sleep(0.02)
            yield LULL

    def _release(self, position):
        import sqlite3
        from docweir.core.values import unpack

        ledger = sqlite3.connect(self.context.state_folder / "ledger.db")
        (durable,) = ledger.execute("SELECT max(position) FROM sources").fetchone()
        ledger.close()
        with open(self.context.folder / "released", "a") as log:
            print(position, unpack(durable), file=log)
"""


@pytest.fixture
def project(project):
    project.code(SOURCES)
    return project


def test_a_source_is_told_which_items_would_be_read(project):
    def fetched(rows, **options):
        project.write("rows.json", json.dumps(list(rows.items())))
        assert project.sync(**options).status == "ok"
        assert {key: doc["text"] for key, doc in project.index().items()} == rows
        return project.lines("fetched")

    project.configure("sources: [mine.py:Rows]")
    assert fetched({"a": "1", "b": "2"}) == ["a", "b"]
    assert fetched({"a": "1", "b": "2"}) == []
    assert fetched({"a": "1", "b": "3", "c": "4"}) == ["b", "c"]
    assert fetched({"a": "1", "b": "3", "c": "4"}, full=True) == ["a", "b", "c"]
    project.configure("sources: [mine.py:Rows]\npipeline: [{set: {fields: {x: 1}}}]")
    assert fetched({"a": "1", "b": "3", "c": "4"}) == ["a", "b", "c"]


def test_an_id_that_is_listed_twice_is_a_conflict_while_that_lasts(project):
    project.configure("sources: [{name: rows, mine.py:Rows: {}}]")
    project.write("rows.json", '[["a", "1"], ["a", "2"]]')
    for _ in range(2):
        assert project.sync().conflicts == [
            "The id 'a' is claimed by two items of the source 'rows'. The first wins."
        ]
    assert project.index()["a"]["text"] == "1"
    project.write("rows.json", '[["a", "1"]]')
    assert project.sync().conflicts == []


def test_a_listing_with_bulky_items_stays_close_to_the_workers(project):
    assert counts(project.configure("sources: [mine.py:Heavy]").sync(workers=1))["written"] == 100
    assert max(map(int, project.lines("ahead"))) < 40


def test_a_position_is_released_once_it_is_durable_and_never_by_a_plan(project):
    project.configure("sources: [mine.py:Topic]").write("topic", "a b c")
    assert project.cli("plan").returncode == 0
    assert project.lines("released") == []
    project.sync()
    assert project.lines("released") == ["3 3"]


def test_a_watch_follows_a_stream_that_waits_and_ends_its_run_cleanly(project):
    project.configure("sources: [mine.py:Topic]").write("topic", "a ")
    with project.spawn("run", "--watch", "--json") as process:
        try:
            wait_until(lambda: project.lines("released"))
            with (project.folder / "topic").open("a") as topic:
                topic.write("b ")
            wait_until(lambda: "b" in project.index())
            process.send_signal(signal.SIGTERM)
            out, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    summary = json.loads(out)
    assert (process.returncode, summary["status"], summary["written"]) == (0, "ok", 2)


def test_history_that_breaks_off_is_held_back_until_it_has_been_read_to_its_end(project):
    project.configure("sources: [mine.py:Topic]").write("topic", "gone kept ! -gone")
    project.sync()
    project.remove(".docweir/docweir/ledger.db")
    project.write("down", "")
    for _ in range(2):
        assert "the broker is gone" in project.sync().error
        assert sorted(project.index()) == ["!", "kept"]
    project.remove("down")
    assert project.sync().status == "ok"
    assert sorted(project.index()) == ["!", "kept"]


def test_a_followed_stream_does_not_hurry_the_other_sources(project):
    project.configure("sources: [mine.py:Rows, mine.py:Topic]\nwatch: {poll: 1h, rescan: 1h}")
    project.write("rows.json", '[["row", "1"]]')
    project.write("brief", "")
    project.write("topic", "a")
    with project.spawn("run", "--watch", "--workers", "0") as process:
        try:
            wait_until(lambda: project.lines("released"))
            project.remove("fetched")
            project.write("topic", "a b")
            wait_until(lambda: "b" in project.index())
        finally:
            process.kill()
    assert not (project.folder / "fetched").exists()
