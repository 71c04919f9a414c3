"""Adds, updates and deletes, in order."""

import json

import pytest

from docweir import TransientError
from projects import counts, wait_until

FEED = "sources: [changes: {path: feed.jsonl}]\n"
TO_FILE = "sink: {jsonl: {path: out.jsonl}}\n"
SLOW = """
class Slow(Stage):
    def process(self, doc):
        time.sleep(doc.get("pause", 0))
        while doc.get("wait") and not Path(__file__ + ".go").exists():
            time.sleep(0.01)
        for number in range(doc.get("children", 0)):
            yield Document(f"{doc.id}#{number}", {"v": doc["v"]})
"""


def written(project):
    return [
        (line["action"], line["id"], line.get("v"))
        for line in map(json.loads, project.lines("out.jsonl"))
    ]


def own_fields(project):
    return {
        doc.pop("id"): {k: v for k, v in doc.items() if k not in ("record_id", "docweir_source")}
        for doc in project.index().values()
    }


@pytest.mark.parametrize("workers", [0, 4])
def test_changes_to_a_record_and_its_children_keep_their_order(project, workers):
    project.code(SLOW)
    project.feed(
        ("ADD", "a", {"v": 1, "pause": 0.5, "children": 2}),
        ("add", "b", {"v": 1, "pause": 0.3}),
        ("Remove", "a"),
        ("delete", "b"),
        ("add", "a", {"v": 2, "children": 1}),
    )
    assert (
        project.configure(FEED + TO_FILE + "pipeline: [mine.py:Slow]").sync(workers).status == "ok"
    )
    for doc_id, expected in {
        "a": [1, None, 2],
        "a#0": [1, None, 2],
        "a#1": [1, None],
        "b": [1, None],
    }.items():
        assert [v for _, found, v in written(project) if found == doc_id] == expected


def test_other_records_do_not_wait_for_a_slow_one(project):
    project.code(SLOW)
    project.feed(*(("add", f"r{n}", {"v": 1, "wait": n == 1500}) for n in range(3000)))
    project.feed(("update", "r1500", {"v": 2}), ("update", "r1501", {"v": 2}))
    project.configure(FEED + TO_FILE + "pipeline: [mine.py:Slow]")
    with project.spawn("run", "--workers", "2") as run:
        try:
            wait_until(lambda: len(project.lines("out.jsonl")) == 3000)
        finally:
            project.write("mine.py.go", "")
            run.communicate()
    assert run.returncode == 0
    assert written(project)[3000:] == [("add", "r1500", 1), ("add", "r1500", 2)]


def test_order_holds_through_sink_retries(project, world):
    refusals = [TransientError("429")] * 2
    world.refuse = lambda action, entry: refusals.pop() if refusals and entry.id == "a" else None
    project.feed(("add", "a", {"text": "1"}), ("delete", "a"), ("add", "a", {"text": "2"}))
    assert project.configure(FEED + "sink: fakes:Memory").sync().status == "ok"
    assert [action for action, _ in world.calls] == ["write"] * 3 + ["delete", "write"]
    assert world.indexes["main"]["a"]["text"] == "2"


def test_an_update_merges_fields_and_runs_the_pipeline_again(project):
    project.feed(("add", "a", {"title": "Draft", "tag": "old", "n": 1}))
    project.configure(FEED + "pipeline: [copy: {fields: {title: heading}}]").sync()
    project.feed(("update", "a", {"title": "Final", "tag": None}))
    assert counts(project.sync()) == {"processed": 1, "written": 1}
    assert own_fields(project) == {"a": {"title": "Final", "n": 1, "heading": "Final"}}
    assert counts(project.sync()) == {}


def test_a_change_that_changes_nothing_costs_nothing(project):
    project.feed(("add", "a", {"n": 1}), ("add", "a", {"n": 1}), ("update", "a", {"n": 1}))
    assert counts(project.configure(FEED).sync()) == {"processed": 1, "unchanged": 2, "written": 1}


def test_an_unknown_id_fails_an_update_and_ignores_a_delete(project):
    project.feed(
        ("update", "a", {"n": 1}), ("delete", "b"), ("add", "c"), ("delete", "c"), ("update", "c")
    )
    summary = project.configure(FEED + TO_FILE).sync()
    assert [failure.id for failure in summary.failures] == ["a", "c"]
    assert written(project) == [("add", "c", None), ("delete", "c", None)]


def test_pass_unknown_sends_them_straight_to_the_sink(project):
    project.feed(("update", "a", {"v": 1}), ("delete", "a"), ("add", "a", {"v": 2}))
    config = FEED.replace("}", ", pass_unknown: true, id_prefix: x-}") + TO_FILE
    assert project.configure(config).sync().status == "ok"
    assert written(project) == [("update", "x-a", 1), ("delete", "x-a", None), ("add", "x-a", 2)]


def test_the_ledger_serves_a_new_pipeline_when_the_feed_has_gone(project):
    project.feed(("add", "a", {"n": 1}), ("add", "b", {"n": 2}), ("delete", "b"))
    project.configure(FEED).sync()
    project.write("feed.jsonl", "")
    assert counts(project.sync()) == {}
    project.configure(FEED + "pipeline: [rename: {fields: {n: m}}]").sync()
    assert own_fields(project) == {"a": {"m": 1}}
    project.remove(".docweir/docweir/index.db")
    project.sync()
    assert own_fields(project) == {"a": {"m": 1}}


def test_a_change_held_back_is_done_by_the_next_run(project, world):
    project.feed(("add", "a", {"text": "one"}), ("add", "a", {"text": "two"}))
    world.broken = {"two": "down"}
    assert project.configure(FEED + "pipeline: [fakes:Fragile]").sync().failed == 1
    assert project.leading_words() == ["one"]
    world.broken = {}
    assert counts(project.sync()) == {"processed": 1, "written": 1}
    assert project.leading_words() == ["two"]


def test_a_change_that_kills_its_worker_ends_and_lets_the_next_go(project):
    project.code("class Die(Stage):\n    def process(self, doc): doc['v'] == 1 and os._exit(1)")
    project.feed(("add", "a", {"v": 1}), ("add", "b", {"v": 2}), ("update", "a", {"v": 3}))
    summary = project.configure(FEED + "pipeline: [mine.py:Die]").sync(2)
    assert [failure.id for failure in summary.failures] == ["a"]
    assert own_fields(project) == {"a": {"v": 3}, "b": {"v": 2}}
    assert project.sync().older_failures == 0


def test_a_bad_line_fails_alone(project):
    project.write(
        "feed.jsonl", '{"id": "a"}\nnonsense\n{"id": "b", "action": "upsert"}\n{"id": "c"}\n'
    )
    summary = project.configure(FEED).sync()
    assert ["line 2" in summary.failures[0].cause, "line 3" in summary.failures[1].cause] == [
        True
    ] * 2
    assert list(project.index()) == ["a", "c"]
    assert counts(project.sync()) == {}


def test_explicit_deletes_are_never_braked(project):
    project.feed(*(("add", str(n)) for n in range(30)))
    project.configure(FEED + "pipeline: [{tombstone: {}, when: {has: gone}}]").sync()
    project.feed(*(("delete", str(n)) for n in range(5)))
    project.feed(*(("update", str(n), {"gone": True}) for n in range(5, 30)))
    assert counts(project.sync()) == {"processed": 30, "deleted": 30}


def test_a_tombstone_removes_the_whole_family_of_a_row(project):
    project.configure("""
        sources: [files: {paths: t.csv, handlers: {csv: {id_field: sku}}}]
        pipeline:
          - chunk: {size: 4, keep_parent: true}
          - {tombstone: {}, when: {all_of: [{id: "1"}, {field: gone, equals: "yes"}]}}
    """)
    for gone, documents in (("no", 3), ("yes", 0), ("no", 3)):
        project.write("t.csv", f"sku,text,gone\n1,one two,{gone}\n")
        assert project.sync().status == "ok"
        assert len(project.index()) == documents


def test_any_source_can_give_a_delete(project):
    project.code("""
        class Told(Source):
            def read(self, item):
                yield Document("a", action=(self.context.folder / "action").read_text())
    """)
    project.configure("sources: [mine.py:Told]")
    for action, status, ids in (
        ("add", "ok", ["a"]),
        ("update", "partial", ["a"]),
        ("REMOVE", "ok", []),
    ):
        project.write("action", action)
        assert (project.sync().status, list(project.index())) == (status, ids)


def test_a_drop_stands_though_the_next_change_fails(project, world):
    project.feed(("add", "a", {"text": "one"}), ("add", "b", {"text": "two"}))
    project.configure(FEED + "pipeline: [fakes:Fragile, {drop: {}, when: {has: hidden}}]").sync()
    world.broken = {"three": "bad"}
    project.feed(("update", "a", {"hidden": True}), ("update", "a", {"text": "three"}))
    assert project.sync().failed == 1
    assert list(project.index()) == ["b"]


def test_a_corrected_feed_does_not_replay_its_history(project):
    project.feed(("add", "a", {"v": "all"}), ("add", "secret"), ("update", "a", {"v": "hr"}))
    project.feed(("delete", "secret"), ("ad", "b"))
    assert project.configure(FEED + TO_FILE).sync().failed == 1
    before = len(written(project))
    project.write("feed.jsonl", "\n".join(project.lines("feed.jsonl")).replace('"ad"', '"add"'))
    assert project.sync().older_failures == 0
    assert written(project)[before:] == [("add", "b", None)]


def test_why_knows_a_feed_by_its_path_and_a_tombstone_by_its_stage(project):
    project.feed(("add", "a"), ("ad", "b"))
    project.configure(FEED + "pipeline: [tombstone]").sync()
    assert "line 2" in project.cli("why", "feed.jsonl").stdout
    assert "tombstone" in project.cli("why", "a").stdout
