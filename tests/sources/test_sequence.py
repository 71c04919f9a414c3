from itertools import islice

import pytest

from docweir import ConfigError
from docweir.core import registry
from projects import counts


def numbered(project, **options):
    return project.configure({"sources": [{"sequence": options}]})


def test_ids_count_up_from_the_start(project):
    numbered(project, count=4, start_at=-2, id_prefix="n").sync(workers=1)
    assert set(project.index()) == {"n-2", "n-1", "n0", "n1"}
    assert set(project.index()["n0"]) == {"id", "record_id", "docweir_source"}


def test_only_the_difference_is_written_or_deleted(project):
    assert counts(numbered(project, count=100, start_at=950).sync())["written"] == 100
    assert "processed" not in counts(project.sync())
    assert numbered(project, count=105, start_at=950).sync().processed == 5
    summary = numbered(project, count=98, start_at=952).sync()
    assert (summary.written, summary.deleted) == (0, 7)
    assert set(project.index()) == set(map(str, range(952, 1050)))
    numbered(project, count=0).sync(allow_mass_delete=True)
    assert project.index() == {}


def test_it_is_lazy():
    source = registry.build("source", "sequence", {"count": 10**18})
    records = (record.id for item in source.items() for record in source.read(item))
    assert list(islice(records, 999, 1001)) == ["999", "1000"]


def test_a_negative_count_is_refused():
    with pytest.raises(ConfigError, match="'count' should be greater"):
        registry.build("source", "sequence", {"count": -1})
