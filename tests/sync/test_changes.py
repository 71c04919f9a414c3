"""A run does only the work that the differences need."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from projects import CHUNKED, counts, paragraphs


@pytest.fixture
def synced(project):
    project.write("docs/guide.md", paragraphs("one", "two", "three", "four", "five"))
    project.write("docs/other.txt", "other")
    project.write("docs/t.csv", "sku,name\n1,pen\n2,ink\n3,pad\n")
    assert counts(project.configure(CHUNKED).sync()) == {"processed": 5, "written": 9}
    return project


def test_a_second_run_does_nothing(synced):
    assert counts(synced.sync()) == {"unchanged": 5}


def test_a_file_that_shrinks_loses_its_surplus_chunks(synced):
    synced.write("docs/guide.md", paragraphs("one", "two"))
    assert synced.sync().deleted == 3
    assert synced.leading_words() == ["one", "other", "two"]
    synced.write("docs/guide.md", "")
    assert counts(synced.sync()) == {"processed": 1, "unchanged": 4, "deleted": 2}
    assert counts(synced.sync()) == {"unchanged": 5}


def test_a_deleted_file_leaves_the_index_and_the_ledger(synced):
    synced.remove("docs/guide.md")
    assert counts(synced.sync()) == {"unchanged": 4, "deleted": 5}
    with closing(sqlite3.connect(synced.folder / ".docweir/docweir/ledger.db")) as ledger:
        tables = {line.split()[2] for line in ledger.iterdump() if "guide" in line}
    assert tables == {'"departures"'}


def test_one_changed_row_costs_one_document(synced):
    synced.write("docs/t.csv", "sku,name\n3,pad\n1,pen\n2,red ink\n")
    assert counts(synced.sync()) == {"processed": 1, "unchanged": 4, "written": 1}
    synced.write("docs/t.csv", "sku,name\n3,pad\n2,red ink\n")
    assert counts(synced.sync()) == {"unchanged": 4, "deleted": 1}


def test_a_bad_row_is_named_and_protects_the_rows_that_are_missing(synced):
    synced.write("docs/t.csv", "sku,name\n1,new pen\n2,ink,extra\n4,clip\n")
    [failure] = synced.sync().failures
    assert (failure.id, failure.cause[:7]) == ("docs/t.csv", "line 3:")
    rows = {doc_id: doc["name"] for doc_id, doc in synced.index().items() if "sku" in doc}
    assert rows == {"1": "new pen", "2": "ink", "3": "pad", "4": "clip"}
    again = synced.sync()
    assert (again.status, again.failed, again.older_failures) == ("ok", 0, 1)


def test_a_corrupt_file_fails_and_keeps_its_last_good_documents(synced):
    synced.write("docs/guide.md", b"%PDF-1.4\nnothing more")
    synced.write("docs/other.txt", "edited")
    [failure] = synced.sync().failures
    assert (failure.id, failure.stage) == ("docs/guide.md", "parse")
    assert synced.leading_words() == ["edited", "five", "four", "one", "three", "two"]


def test_a_new_pipeline_reprocesses_and_writes_only_what_differs(synced):
    tag = ', {set: {fields: {low: true}}, when: {id: "2"}}]\n'
    synced.configure(CHUNKED.removesuffix("]\n") + tag)
    assert counts(synced.sync()) == {"processed": 5, "written": 1}


def test_what_shapes_no_document_reprocesses_nothing(synced):
    quiet = CHUNKED.replace("paths: [docs]", "paths: [docs], exclude: [x]")
    quiet = quiet.replace("{size: 60}", "{overlap: 0, size: 60}, name: cut")
    synced.configure(f"# a comment\nworkers: 7\nlimits: {{record_seconds: 9}}\n{quiet}")
    assert counts(synced.sync()) == {"unchanged": 5}


def test_the_users_code_and_the_files_it_reads_are_in_the_fingerprint(project):
    code = """
        import words_helper

        class Look(Stage):
            table: Path
            key: str = option("", "The password.", secret=True)

            def process(self, doc):
                doc["found"] = self.table.read_text() + "{}"
    """
    config = (
        "sources: [{files: {paths: docs}}]\npipeline: [{mine.py:Look: {table: t.txt, key: %s}}]"
    )
    project.write("docs/a.txt", "a")
    project.write("t.txt", "1")
    project.write("words_helper.py", "")
    project.code(code.format("x"))
    project.configure(config % "first").sync()
    assert project.configure(config % "hunter2").sync().processed == 0
    project.write("t.txt", "2")
    assert project.sync().written == 1
    project.code(code.format("y"))
    assert project.sync().written == 1
    assert project.index()["docs/a.txt"]["found"] == "2y"
    project.write("words_helper.py", "LIMIT = 1")
    assert counts(project.sync()) == {"processed": 1}
    assert not any(b"hunter2" in file.read_bytes() for file in project.folder.glob(".docweir/*/*"))


def test_full_processes_everything_and_writes_what_differs(synced):
    assert counts(synced.sync(full=True)) == {"processed": 5}


def test_a_source_can_write_everything_or_delete_nothing(synced):
    synced.configure(CHUNKED.replace("paths:", "incremental: false, deletes: false, paths:"))
    synced.remove("docs/other.txt")
    synced.write("docs/t.csv", "sku,name\n1,pen\n")
    for _ in range(2):
        assert counts(synced.sync()) == {"processed": 2, "written": 6}
    assert len(synced.index()) == 9


def test_a_record_tested_against_the_clock_is_tested_each_run(synced):
    synced.configure(
        CHUNKED.replace(
            "[parse,",
            """[
        {if: {id: {glob: "*.txt"}}, then: [{drop: {}, when: {field: modified, lt: now-1d}}]},
        parse,""",
        )
    )
    synced.sync()
    assert counts(synced.sync()) == {"processed": 1, "unchanged": 4}


def test_a_lost_index_is_filled_again(synced):
    before = synced.index()
    synced.remove(".docweir/docweir/index.db")
    summary = synced.sync()
    assert (summary.written, synced.index()) == (9, before)
    assert "(0 of 9)" in summary.warnings[0]


def test_another_sink_gets_everything_and_then_a_feed_of_differences(synced):
    synced.configure(CHUNKED + "sink: {jsonl: {path: out/feed.jsonl}}")
    assert synced.sync().written == 9
    synced.write("docs/t.csv", "sku,name\n1,pen\n2,red\n")
    synced.sync()
    feed = [json.loads(line) for line in synced.lines("out/feed.jsonl")[9:]]
    assert [(line["action"], line["id"]) for line in feed] == [("add", "2"), ("delete", "3")]
    shutil.rmtree(synced.folder / "out")
    assert synced.sync().written == 8


def test_new_documents_are_written_before_the_old_are_deleted(project, world):
    project.configure(
        "{sources: [files: {paths: docs}], pipeline: [fakes:Words], sink: fakes:Memory}"
    )
    project.write("docs/a", "old")
    project.sync()
    project.write("docs/a", "new")
    project.sync()
    assert world.calls[1:] == [("write", ["docs/a#new"]), ("delete", ["docs/a#old"])]


def test_a_document_that_changes_place_leaves_the_old_one(project, world):
    project.configure("""
        sources: [files: {paths: docs, handlers: {csv: {id_field: sku}}}]
        sink: {fakes:Memory: {place_field: shop}}
    """)
    for shop in ("north", "south"):
        project.write("docs/t.csv", f"sku,shop\n1,{shop}\n")
        project.sync()
        assert list(world.indexes["main"]) == [f"{shop}1"]


def test_the_places_of_an_earlier_sink_cost_the_next_one_no_document(project, world):
    project.write("docs/a.csv", "sku,shop\n1,north\n2,south\n")
    source = {"files": {"paths": ["docs"], "handlers": {"csv": {"id_field": "sku"}}}}
    project.configure({"sources": [source], "sink": {"fakes:Memory": {"place_field": "shop"}}})
    assert project.sync().written == 2
    assert project.configure({"sources": [source]}).sync().status == "ok"
    assert sorted(project.index()) == ["1", "2"]
