"""One long item, shared between real workers."""

import json
import zipfile

import pytest

from docweir.sync.keyset import KeySet
from projects import counts

ROWS = 900
STAGES = """
class Slow(Stage):
    def process(self, doc):
        doc["pid"] = os.getpid()
        time.sleep(0.002)
        word = doc.body
        mark = Path(__file__).with_name(f"died-{doc.id}")
        if word == "die" or (word == "die once" and not mark.exists()):
            mark.touch()
            os._exit(7)
        elif word == "hang":
            time.sleep(600)
        elif word == "drop":
            doc.drop("asked for")
        elif word == "down":
            raise TransientError("a service is down")
        elif word == "split":
            return (Document(f"{doc.id}/{n}") for n in range(2500))

class SlowOnMany(Slow):
    def process_batch(self, docs):
        for doc in docs:
            self.process(doc)

class Odd(Source):
    def read(self, item):
        for n in range(900):
            doc = Document(str(n), {"text": "plain"})
            if n % 300 == 7:
                doc["call"] = type("Text", (str,), {})("cannot be pickled")
            elif n % 50 == 3:
                doc.attach(Document(f"{n}c", {"n": n}))
            yield doc

class Code(str):
    def __new__(cls, kind, number):
        return super().__new__(cls, f"{kind}-{number}")

class Coded(Source):
    def read(self, item):
        return (Document(str(n), {"text": "plain", "code": Code("a", n)}) for n in range(900))
"""


def prepare(project, special=(), *, stage="Slow", source=(), **more):
    lines = {n: f"{n},plain" for n in range(ROWS)} | dict(special)
    project.write("docs/t.csv", "n,text\n" + "\n".join(lines.values()) + "\n")
    project.code(STAGES)
    files = {"files": {"paths": "docs", "handlers": {"csv": {"id_field": "n"}}}, **dict(source)}
    sink = {"jsonl": {"path": "out.jsonl"}}
    project.configure({"sources": [files], "pipeline": [f"mine.py:{stage}"], "sink": sink} | more)


def written(project):
    return [json.loads(line) for line in project.lines("out.jsonl")]


def ids(project):
    return [doc["id"] for doc in written(project)]


def all_but(*missing):
    return [str(n) for n in range(ROWS) if n not in missing]


def workers_used(project):
    return len({doc["pid"] for doc in written(project) if "pid" in doc})


@pytest.mark.parametrize("stage", ["Slow", "SlowOnMany"])
@pytest.mark.parametrize("source", [{}, {"pass_through": True, "deletes": False}])
def test_rows_are_shared_and_come_out_in_order(project, stage, source):
    prepare(project, {500: "500,drop", 600: ",no id", 700: "700,down"}, stage=stage, source=source)
    summary = project.sync(workers=3)
    assert counts(summary) == {"processed": 899, "written": 897, "dropped": 1, "failed": 2}
    assert ids(project) == all_but(500, 600, 700)
    assert workers_used(project) > 1


def test_the_first_of_two_rows_with_one_id_wins_wherever_it_was_processed(project):
    prepare(project, {n: f"{n - 40},later" for n in range(400, ROWS, 97)})
    summary = project.sync(workers=2)
    assert {doc["text"] for doc in written(project)} == {"plain"}
    assert len(summary.conflicts) == 6


def test_a_changed_file_is_shared_too_and_loses_what_has_vanished(project):
    prepare(project)
    project.sync(workers=2)
    project.remove("out.jsonl")
    project.write("out.jsonl", "{}\n")
    prepare(project, {n: f"{n},other" for n in range(1, ROWS)} | {450: ""})
    summary = project.sync(workers=2)
    assert counts(summary) == {"processed": 898, "unchanged": 1, "written": 898, "deleted": 1}
    assert workers_used(project) == 2


@pytest.mark.parametrize("stage", ["Slow", "SlowOnMany"])
def test_a_row_that_kills_its_worker_fails_alone_whoever_has_it(project, stage):
    once = {n: f"{n},die once" for n in (330, 510, 720)}
    fatal = {n: f"{n},die" for n in (400, 640)} | {800: "800,hang"}
    prepare(project, once | fatal, stage=stage, limits={"record_seconds": 2})
    summary = project.sync(workers=2)
    assert sorted(failure.id for failure in summary.failures) == ["400", "640", "800"]
    assert ids(project) == all_but(*fatal)
    assert counts(project.sync(workers=2)) == {"unchanged": ROWS}


@pytest.mark.parametrize("workers", [1, 2])
def test_repeated_ids_are_not_taken_for_another_order_when_a_worker_dies(project, workers):
    prepare(project)
    project.sync()
    changed = {n: f"{n},other" for n in range(ROWS)}
    prepare(project, changed | {20: "10,later", 500: "500,die once", 800: "700,later"})
    summary = project.sync(workers=workers)
    assert counts(summary) == {"processed": 898, "written": 898, "deleted": 2}
    assert len(summary.conflicts) == 2


def test_results_that_wait_may_do_so_on_disk(project, monkeypatch):
    monkeypatch.setattr("docweir.sync.loans.MOST_HELD_BYTES", 5000)
    prepare(project, {n: f"{n},split" for n in (450, 520)})
    project.sync(workers=2)
    assert [one for one in ids(project) if "/" not in one] == all_but()
    assert ids(project)[450:2951] == [*(f"450/{n}" for n in range(2500)), "450"]
    assert workers_used(project) == 2


def test_the_members_of_an_archive_are_shared(project):
    prepare(project, sources=[{"files": {"paths": "a.zip", "archives": True}}])
    with zipfile.ZipFile(project.folder / "a.zip", "w") as archive:
        for number in range(ROWS):
            archive.writestr(f"{number}.txt", "plain")
    project.sync(workers=2)
    assert ids(project) == [f"a.zip!{number}.txt" for number in range(ROWS)]
    assert workers_used(project) == 2


def test_children_travel_with_their_record_and_what_cannot_travel_stays(project):
    prepare(project, sources=["mine.py:Odd"])
    project.sync(workers=2)
    assert ids(project) == all_but()
    assert sum("children" in doc for doc in written(project)) == 18
    assert sum("call" in doc for doc in written(project)) == 3


def test_a_value_that_can_be_pickled_but_not_unpickled_stays(project):
    prepare(project, sources=["mine.py:Coded"])
    assert counts(project.sync(workers=2)) == {"processed": ROWS, "written": ROWS}
    assert [doc["code"] for doc in written(project)] == [f"a-{n}" for n in range(ROWS)]


@pytest.mark.parametrize("keys", [range(0), range(3, 9), range(250, 256), range(255, 1030)])
def test_a_run_of_keys(keys):
    found = KeySet()
    found.add_all(keys)
    assert [key for key in range(1300) if key in found] == list(keys)
