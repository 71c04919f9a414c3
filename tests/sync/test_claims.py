"""Several records that give one id."""

import pytest

from projects import CHUNKED, counts


def names(project):
    return {doc_id: doc["name"] for doc_id, doc in project.index().items()}


@pytest.mark.parametrize("slow", ["a", "b"])
def test_the_least_claim_wins_and_not_the_fastest(project, slow):
    project.code(
        f"class Slow(Stage):\n  def process(self, doc): time.sleep(0.4 * (doc['name'] == {slow!r}))"
    )
    for name in "ab":
        project.write(f"docs/{name}.csv", f"sku,name\n7,{name}\n")
    summary = project.configure(CHUNKED.replace("parse", "mine.py:Slow")).sync(2)
    assert names(project) == {"7": "a"}
    [conflict] = summary.conflicts
    assert conflict.index("docs/a.csv") < conflict.index("docs/b.csv")


def test_when_the_winner_goes_the_next_is_redone_in_that_run(project, world):
    for name in "abc":
        project.write(f"docs/{name}.csv", f"sku,name\n7,{name}\n")
    project.configure(CHUNKED + "sink: fakes:Memory").sync()
    project.remove("docs/a.csv")
    project.sync()
    assert world.indexes["main"]["7"]["name"] == "b"
    assert "delete" not in [action for action, _ in world.calls]


def test_if_the_next_cannot_be_redone_the_old_winners_document_goes(project, world):
    for name in "ab":
        project.write(f"docs/{name}.csv", f"sku,text\n7,{name}\n")
    project.write("docs/c.csv", "sku,name\n8,x\n")
    project.configure(CHUNKED.replace("parse, {chunk: {size: 60}}", "fakes:Fragile")).sync()
    project.remove("docs/a.csv")
    world.broken = {"b": "down"}
    assert project.sync().deleted == 1
    world.broken = {}
    project.sync()
    assert project.leading_words() == ["b"]


@pytest.mark.parametrize("new_name", ["a", "z"])
def test_a_whole_table_can_be_renamed(project, new_name):
    table = project.write("docs/m.csv", "sku,name\n" + "".join(f"{n},x\n" for n in range(50)))
    project.configure(CHUNKED).sync()
    table.rename(table.with_stem(new_name))
    summary = project.sync()
    assert (counts(summary), summary.conflicts) == ({"processed": 50, "written": 50}, [])
    assert {doc["path"] for doc in project.index().values()} == {f"docs/{new_name}.csv"}


def test_of_two_rows_with_one_id_the_first_wins(project):
    project.configure(CHUNKED)
    for rows, winner in (("7,one\n8,x\n7,two", "one"), ("7,two\n7,one\n8,x", "two")):
        project.write("docs/t.csv", f"sku,name\n{rows}\n")
        [conflict] = project.sync().conflicts
        assert "records 1 and" in conflict
        assert names(project)["7"] == winner


def test_an_id_that_a_stage_sets_goes_when_it_is_no_longer_given(project):
    project.code("""
        class Name(Stage):
            def process(self, doc):
                doc.id = doc.body
                if doc.body == "drop":
                    doc.drop()
    """)
    config = "sources: [files: {paths: docs, exclude: [%s]}]\npipeline: [mine.py:Name]"
    project.write("docs/other", "other")
    for body, exclude, ids in [
        ("sku-7", "", ["sku-7"]),
        ("sku-8", "", ["sku-8"]),
        ("drop", "", []),
        ("sku-7", "", ["sku-7"]),
        ("sku-7", "a", []),
    ]:
        project.write("docs/a", body)
        project.configure(config % exclude).sync()
        assert list(project.index()) == ["other", *ids]


def test_an_explicit_delete_is_not_swallowed_by_a_shadowed_claim(project):
    project.feed(("add", "7", {"name": "fed"}))
    project.write("t.csv", "sku,name\n7,row\n")
    project.configure(
        "sources:\n- changes: {path: feed.jsonl}\n"
        "- files: {paths: t.csv, handlers: {csv: {id_field: sku}}}"
    ).sync()
    project.feed(("delete", "7"))
    project.sync(sources=["changes"])
    assert names(project) == {}
    project.sync()
    assert names(project) == {"7": "row"}


def test_thousands_of_claims_to_one_id_give_one_short_report(project):
    project.code("class Same(Stage):\n    def process(self, doc): doc.id = 'x'")
    project.write("docs/t.csv", "sku,name\n" + "".join(f"{n},{n}\n" for n in range(5000)))
    [conflict] = project.configure(CHUNKED.replace("parse", "mine.py:Same")).sync().conflicts
    assert ("4,995 more" in conflict, names(project)) == (True, {"x": "0"})
