"""The life cycle of sources, and runs beside each other."""

import sqlite3
from contextlib import closing

import pytest

import docweir
from docweir.sync.lock import run_lock
from projects import CHUNKED, counts

LIFE = """
def tell(event):
    with open(Path(__file__).with_name("events"), "a") as events:
        print(event, file=events)

class Life(Source):
    tag: str
    fails_in: str = option("", fingerprint=False)

    def step(self, name):
        tell(f"{self.tag} {name}")
        if name == self.fails_in:
            raise RuntimeError("broken")

    def before_run(self, run_id):
        assert run_id == self.context.run_id
        self.step("before_run")

    def read(self, item):
        self.step("read")
        yield Document(self.tag)

    def after_run(self, run_id):
        self.step("after_run")

    def close(self):
        self.step("close")

class Watch(Stage):
    broken: bool = False

    def start(self):
        tell("start")
        if self.broken:
            raise RuntimeError("no model")

    def process(self, doc):
        pass

class Told(Sink):
    def write(self, entries):
        tell("write")

    def delete(self, entries):
        tell("delete")
"""


def live(project, workers, fails_in="", broken=False):
    project.code(LIFE)
    project.configure(
        {
            "sources": [
                {"name": "a", "mine.py:Life": {"tag": "a", "fails_in": fails_in}},
                {"name": "b", "mine.py:Life": {"tag": "b"}},
            ],
            "pipeline": [{"mine.py:Watch": {"broken": broken}}],
            "sink": "mine.py:Told",
        }
    )
    return project.sync(workers), project.lines("events")


@pytest.mark.parametrize("workers", [0, 1])
def test_sources_run_one_after_another(project, workers):
    summary, events = live(project, workers)
    steps = ["start", "{} before_run", "{} read", "write", "{} after_run", "{} close"]
    assert events == [step.format(tag) for tag in "ab" for step in steps]
    assert [source.written for source in summary.sources.values()] == [1, 1]


@pytest.mark.parametrize(
    ("step", "between"),
    [("before_run", []), ("read", ["a read"]), ("after_run", ["a read", "write", "a after_run"])],
)
def test_a_failed_source_is_closed_and_stops_those_after_it(project, step, between):
    summary, events = live(project, 0, fails_in=step)
    assert events == ["start", "a before_run", *between, "a close"]
    assert [source.status for source in summary.sources.values()] == ["failed", "skipped"]
    assert summary.status == "failed"
    assert "'a' failed" in summary.error
    assert "RuntimeError: broken (mine.py, line" in summary.error


@pytest.mark.parametrize("workers", [0, 2])
def test_a_failing_start_fails_the_run_before_anything_happens(project, workers):
    summary, events = live(project, workers, broken=True)
    assert events == ["start", "a close"]
    assert "'Watch' could not start: RuntimeError: no model" in summary.error


def test_a_listing_that_breaks_off_lands_what_it_saw_and_deletes_nothing(project):
    project.code("""
        class Pages(Source):
            def items(self):
                for name in (self.context.folder / "listing").read_text().split():
                    if name == "503":
                        raise TransientError("page 2 answered 503")
                    yield Item(name, version="1")

            def read(self, item):
                yield Document(item.id)
    """)
    project.write("listing", "a b c")
    project.configure("sources: [mine.py:Pages]").sync()
    project.write("listing", "a new 503")
    assert "page 2 answered 503" in project.sync().error
    assert list(project.index()) == ["a", "b", "c", "new"]


def test_one_source_can_be_run_alone(project):
    project.write("a/1", "x")
    project.write("b/2", "x")
    project.configure("sources: [{name: a, files: {paths: a}}, {name: b, files: {paths: b}}]")
    assert counts(project.sync(sources=["b"])) == {"processed": 1, "written": 1}
    assert counts(project.sync(sources=["a"])) == {"processed": 1, "written": 1}
    with pytest.raises(docweir.ConfigError, match="unknown source 'c'"):
        project.sync(sources=["c"])


def test_a_second_run_of_a_config_is_refused_and_another_config_is_not(project):
    project.write("docs/a.txt", "x")
    project.configure(CHUNKED)
    with run_lock(project.folder / ".docweir/docweir", "the-first"):
        assert "run the-first" in project.sync().error
        assert docweir.run(project.write("other.yaml", CHUNKED), workers=0).written == 1
    assert project.sync().written == 1


def test_two_configs_cannot_share_a_state_folder(project):
    project.write("docs/a.txt", "x")
    project.configure(CHUNKED).sync()
    twin = project.write("docweir.yml", CHUNKED)
    assert "belongs to the config" in docweir.run(twin, workers=0).error
    project.remove("docweir.yaml")
    assert docweir.run(twin, workers=0).unchanged == 1


def test_a_newer_ledger_is_refused_untouched(project):
    project.write("docs/a.txt", "x")
    project.configure(CHUNKED).sync()
    file = project.folder / ".docweir/docweir/ledger.db"
    with closing(sqlite3.connect(file)) as ledger:
        ledger.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    assert "newer docweir" in project.sync().error
    assert file.read_bytes() == before
