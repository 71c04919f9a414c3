"""The stage `query_index` on real servers."""

import json

import pytest

from docweir import ConfigError
from docweir.core import registry
from opensearch_server import opensearch  # noqa: F401
from projects import counts
from servers import HOST, FaultProxy
from solr_server import solr  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.usefixtures("world", "no_waits")

ODD = '{!lucene}*:* "a, b\\ ${x} $y'
PARTS = [
    {"id": "p1", "name_s": "bolt", "kind_s": "metal", "n_i": 1},
    {"id": "p2", "name_s": "nut", "kind_s": "metal", "n_i": 2},
    {"id": ODD, "name_s": "odd", "kind_s": ODD, "n_i": 3},
]


def looked_up(project, stage, *records):
    project.write("a.jsonl", "".join(f"{json.dumps(record)}\n" for record in records))
    files = {"paths": ["a.jsonl"], "handlers": {"jsonl": {"id_field": "id"}}}
    stage = {"fields": {"name_s": "name"}} | stage
    project.configure({"sources": [{"files": files}], "pipeline": [{"query_index": stage}]})
    summary = project.sync(allow_mass_delete=True)
    return summary, {key: doc.get("name") for key, doc in project.index().items()}


@pytest.fixture
def parts(opensearch):
    exact = {"kind_s": {"type": "keyword"}}
    opensearch.call("PUT", f"/{opensearch.index}", {"mappings": {"properties": exact}})
    lines = (line for part in PARTS for line in ({"index": {"_id": part["id"]}}, part))
    opensearch.http.post(
        f"/{opensearch.index}/_bulk?refresh=true",
        content="".join(f"{json.dumps(line)}\n" for line in lines),
        headers={"Content-Type": "application/x-ndjson"},
    )
    return {"server": "opensearch", "url": opensearch.url, "index": opensearch.index}


def finds_by_id_and_by_value(project, stage, proxy, search):
    ids = [{"id": one} for one in ("p1", ODD, "*", "none")]
    summary, names = looked_up(project, stage, *ids)
    assert (summary.status, proxy.count(search)) == ("ok", 1)
    assert names == {"p1": "bolt", ODD: "odd", "*": None, "none": None}

    by_kind = stage | {"key_field": "key", "match_field": "kind_s", "max_hits": 5}
    keys = {"a": "metal", "b": [ODD, "wood"], "c": "met*", "d": None, "e": "metal"}
    _, names = looked_up(project, by_kind, *({"id": k, "key": v} for k, v in keys.items()))
    both = ["bolt", "nut"]
    assert names == {"a": both, "b": ["odd"], "c": None, "d": None, "e": both}

    by_number = stage | {"key_field": "key", "match_field": "n_i"}
    records = ({"id": "f", "key": 2}, {"id": "g", "key": "many"}, {"id": "h", "key": {"a": 1}})
    summary, names = looked_up(project, by_number, *records)
    assert (summary.failed, names["f"]) == (2, "nut")
    assert not counts(project.sync()).get("failed"), "a bad key is no outage"

    for status in (503, 401):
        proxy.fail(search, status=status)
        assert "p2" not in looked_up(project, stage, {"id": "p2"}, {"id": str(status)})[1]
        proxy.heal()
        project.sync()
        assert project.index()["p2"]["name"] == "nut"
        looked_up(project, stage, {"id": "p1"})


def test_opensearch_by_id_and_by_value(project, opensearch, parts):
    with FaultProxy(opensearch) as proxy:
        finds_by_id_and_by_value(project, parts | {"url": proxy.url}, proxy, "_msearch")


def test_solr_by_id_and_by_value(project, solr):
    solr.update(PARTS)
    with FaultProxy(solr) as proxy:
        stage = {"server": "solr", "url": solr.url_at(proxy.port)}
        finds_by_id_and_by_value(project, stage, proxy, "/select")


def test_a_template_gets_values_as_text(project, opensearch, parts):
    template = {"query": {"term": {"kind_s": "{{kind}}"}}, "sort": [{"n_i": "desc"}]}
    script = {"script": {"lang": "mustache", "source": template}}
    opensearch.call("PUT", f"/_scripts/{opensearch.index}", script)
    records = ({"id": "a", "kind": "metal"}, {"id": "b", "kind": ODD}, {"id": "c"})
    try:
        for given in (
            {"template": template},
            {"template": json.dumps(template)},
            {"template_id": opensearch.index},
        ):
            summary, names = looked_up(project, parts | given | {"parameters": "kind"}, *records)
            assert (summary.status, names) == ("ok", {"a": "nut", "b": "odd", "c": None})
    finally:
        opensearch.call("DELETE", f"/_scripts/{opensearch.index}")


def test_a_value_that_a_template_cannot_take_fails_alone(project, parts):
    stage = parts | {"template": {"query": {"term": {"n_i": "{{n}}"}}}, "parameters": ["n"]}
    summary, names = looked_up(project, stage, {"id": "a", "n": 1}, {"id": "b", "n": "x"})
    assert (summary.failed, names) == (1, {"a": "bolt"})
    assert not counts(project.sync()).get("failed")


@pytest.mark.parametrize("ending", ["-later", "-later*"])
def test_a_missing_index_is_an_outage(project, opensearch, parts, ending):
    summary, names = looked_up(project, parts | {"index": opensearch.index + ending}, {"id": "p1"})
    assert (summary.failed, names) == (1, {})
    opensearch.call("PUT", f"/{opensearch.index}/_alias/{opensearch.index}-later")
    project.sync()
    assert project.index()["p1"]["name"] == "bolt"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"index": None}, "'index' is required"),
        ({"server": "solr"}, "`index` is for OpenSearch and Elasticsearch only"),
        ({"parameters": ["a"]}, "needs a `template`"),
        ({"template_id": "t", "match_field": "a"}, "no `key_field` or `match_field`"),
        ({"fields": []}, "should not be empty"),
    ],
)
def test_wrong_options(options, message):
    sound = {"server": "opensearch", "url": f"http://{HOST}/a", "index": "a", "fields": ["a"]}
    with pytest.raises(ConfigError, match=message):
        registry.build("stage", "query_index", sound | options)
