"""What reading in groups, and ahead of the pipeline, must not change."""

import pytest

from projects import counts

DOWNLOADS = """
import tempfile

class Downloads(Source):
    size: int

    def read(self, item):
        for name in "abc":
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "download")
                file.write_bytes(name.encode() * self.size)
                yield Document(name, {}, file)

class Peek(Stage):
    def process(self, doc):
        doc["first"] = doc.blob.read(1).decode()
"""


@pytest.mark.parametrize("size", [10, 1 << 20, 9 << 20])
def test_a_source_may_remove_the_file_of_a_record_once_it_reads_on(project, size):
    project.code(DOWNLOADS)
    source = {"mine.py:Downloads": {"size": size}}
    project.configure({"sources": [source], "pipeline": ["mine.py:Peek"]})
    assert counts(project.sync()) == {"processed": 3, "written": 3}
    assert counts(project.sync(full=True)) == {"processed": 3}
    assert [doc["first"] for doc in project.index().values()] == ["a", "b", "c"]


def test_rows_that_all_kill_their_workers_stop_the_run_early(project, monkeypatch):
    monkeypatch.setattr("docweir.sync.outages.LIKE_FAILURES", 3)
    project.code("""
        class Die(Stage):
            def process(self, doc):
                os._exit(7)
    """)
    project.write("t.csv", "n\n" + "".join(f"{n}\n" for n in range(10)))
    source = {"files": {"paths": "t.csv", "handlers": {"csv": {"id_field": "n"}}}}
    summary = project.configure({"sources": [source], "pipeline": ["mine.py:Die"]}).sync(workers=1)
    assert ("stopped early" in summary.error, summary.failed) == (True, 3)
