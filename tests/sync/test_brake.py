"""Not seen is not gone, and too much gone at once is held."""

import pytest

from projects import CHUNKED, counts

PLAIN = "sources: [files: {paths: [docs, more]}]\n"


@pytest.fixture
def share(project):
    for number in range(60):
        project.write(f"docs/{number}.txt", "word")
    project.write("more/one.txt", "word")
    project.configure(PLAIN).sync()
    return project


def remove(project, numbers):
    for number in numbers:
        project.remove(f"docs/{number}.txt")


@pytest.mark.parametrize(("gone", "held"), [(30, 0), (31, 31), (60, 60)])
def test_more_than_half_is_held_and_the_rest_is_done(share, gone, held):
    remove(share, range(gone))
    share.write("more/one.txt", "edited")
    summary = share.sync()
    assert (summary.held, summary.deleted, summary.written) == (held, gone - held, 1)
    assert summary.status == ("partial" if held else "ok")
    assert bool(held) == any(
        f"{held} records" in w and "--allow-mass-delete" in w for w in summary.warnings
    )


def test_a_few_may_go_even_if_they_are_most(project):
    for number in range(21):
        project.write(f"docs/{number}.txt", "word")
    project.configure(CHUNKED).sync()
    remove(project, range(20))
    assert counts(project.sync()) == {"unchanged": 1, "deleted": 20}


def test_one_entry_of_paths_is_guarded_by_itself(share):
    share.remove("more/one.txt")
    remove(share, [0])
    assert counts(share.sync()) == {"unchanged": 59, "deleted": 1, "held": 1}


def test_the_only_file_may_be_renamed(share):
    (share.folder / "more/one.txt").rename(share.folder / "more/two.txt")
    assert counts(share.sync()) == {"processed": 1, "unchanged": 60, "written": 1, "deleted": 1}


def test_a_hold_outlasts_new_files_and_ends_when_allowed(share):
    remove(share, range(40))
    assert share.sync().held == 40
    for number in range(100):
        share.write(f"docs/new{number}.txt", "word")
    assert [share.sync().held for _ in range(2)] == [40, 40]
    assert counts(share.sync(allow_mass_delete=True)) == {"unchanged": 121, "deleted": 40}


def test_a_hold_ends_when_the_records_return(share):
    (share.folder / "docs").rename(share.folder / "unmounted")
    (share.folder / "docs").mkdir()
    assert share.cli("run").returncode == 3
    (share.folder / "docs").rmdir()
    (share.folder / "unmounted").rename(share.folder / "docs")
    assert counts(share.sync(allow_mass_delete=True)) == {"unchanged": 61}


def test_a_pipeline_that_drops_everything_is_held(share):
    assert counts(share.configure(PLAIN + "pipeline: [drop]").sync()) == {
        "processed": 61,
        "dropped": 61,
        "held": 61,
    }
    assert counts(share.sync()) == {"unchanged": 61, "held": 61}
    assert counts(share.configure(PLAIN).sync()) == {"processed": 61}


def test_a_table_cut_short_is_held(project):
    project.write("docs/t.csv", "sku,n\n" + "".join(f"{n},{n}\n" for n in range(50)))
    project.configure(CHUNKED).sync()
    project.write("docs/t.csv", "sku,n\n1,1\n")
    assert counts(project.sync()) == counts(project.sync()) == {"unchanged": 1, "held": 49}


def test_what_came_and_went_within_a_run_is_no_loss(project):
    project.feed(("add", "a"), ("update", "a", {"draft": True}))
    project.configure(
        "sources: [changes: {path: feed.jsonl}]\npipeline: [{drop: {}, when: {has: draft}}]"
    )
    assert (project.sync().status, project.index()) == ("ok", {})


def test_the_brake_can_be_set(share):
    remove(share, range(3))
    assert share.configure(PLAIN + "brake: {share: 0.01, count: 2}").sync().held == 3


def test_a_source_that_has_left_the_config_is_reported_and_can_be_purged(share):
    share.write("other/x.txt", "word")
    summary = share.configure("sources: [{name: new, files: {paths: other}}]").sync()
    assert (summary.held, "has left the config" in summary.warnings[0]) == (61, True)
    assert share.sync(allow_mass_delete=True).deleted == 61
    assert list(share.sync().sources) == ["new"]


def test_a_renamed_source_loses_nothing(share):
    summary = share.configure("sources: [{name: new, files: {paths: [docs, more]}}]").sync()
    assert counts(summary) == {"processed": 61, "written": 61}
    assert {doc["docweir_source"] for doc in share.index().values()} == {"docweir/new"}


def test_one_stray_file_in_an_empty_mount_does_not_release_the_brake(project):
    for number in range(5):
        project.write(f"docs/{number}.txt", "word")
    project.configure(CHUNKED).sync()
    remove(project, range(5))
    project.write("docs/NOT_MOUNTED.txt", "word")
    assert project.sync().held == 5


LISTED = """
class Listed(Source):
    def items(self):
        for name in (self.context.folder / "listing").read_text().split():
            if name == "503":
                raise TransientError(name)
            yield Gap(name[1:], "unreadable") if name[0] == "!" else Item(name, "1", group=name[0])

    def read(self, item):
        yield Document(item.id[1:])
"""


def listing(project, *parts):
    project.code(LISTED)
    names = (
        part if isinstance(part, str) else " ".join(f"{part[0]}{n}" for n in part[1])
        for part in parts
    )
    project.write("listing", " ".join(names))
    return project.configure("sources: [mine.py:Listed]").sync()


def test_what_a_broken_off_run_added_does_not_outweigh_the_losses(project):
    listing(project, ("a", range(30)))
    assert listing(project, ("a", range(30, 60)), "503").status == "failed"
    assert listing(project, ("a", range(30, 60))).held == 30


def test_heirs_that_cannot_be_redone_do_not_release_the_brake(project):
    listing(project, ("a", range(50)), ("b", range(50)))
    assert listing(project, "!b").held == 50
    assert len(project.index()) == 50
    assert counts(listing(project, ("b", range(50)))) == {"processed": 50, "written": 50}


def test_a_stream_that_is_held_keeps_the_records_that_give_nothing(project):
    feed = "sources: [changes: {path: feed.jsonl}]\npipeline: [{drop: {}, when: {has: draft}}]"
    project.feed(("add", "a"), ("add", "b", {"draft": True}))
    project.write("other", "")
    project.configure(feed).sync()
    assert project.configure("sources: [files: {paths: other}]").sync().held == 1
    project.feed(("update", "b", {"draft": None}))
    assert project.configure(feed).sync(allow_mass_delete=True).status == "ok"
    assert list(project.index()) == ["a", "b"]
