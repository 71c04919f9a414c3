import json
import shutil
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from docweir import ConfigError, DocweirError, TransientError
from docweir.core import registry
from docweir.core.component import bind
from docweir.core.kinds import LULL
from docweir.sources import kafka_reader
from docweir.testing.harness import started
from projects import Project, counts, wait_until
from servers import dead_port
from stores import topic  # noqa: F401
from topics import committed, members, send

# ruff: noqa: F811

# A compacted topic takes no message without a key.
UNCOMPACTED = {"cleanup.policy": "delete"}
GATE = """
class Gate(Stage):
    def process(self, doc):
        while doc.id == "slow" and not (self.context.folder / "go").exists():
            (self.context.folder / "inside").touch()
            time.sleep(0.02)
"""


def reading(project, topic, pipeline=(), **more):
    options = topic.options(**{"group": topic.name} | more)
    return project.configure({"sources": [{"kafka": options}], "pipeline": pipeline})


def indexed(project):
    own = ("id", "record_id", "docweir_source")
    return {i: {k: v for k, v in d.items() if k not in own} for i, d in project.index().items()}


def empty(ids, partition=0):
    return [(one, {}, partition) for one in ids]


@contextmanager
def source_of(folder, topic, **more):
    source = registry.build("source", "kafka", topic.options(group=topic.name, **more))
    with started(source, folder), closing(source):
        yield source


def records(changes):
    return (found for found in changes if found is not LULL and found[0] is not LULL)


@contextmanager
def running(project, *args):
    with (
        (project.folder / "log").open("w") as log,
        project.spawn("run", "--workers", "0", *args, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def test_adds_updates_and_deletes_are_read_once_and_committed(project, topic):
    reading(project, topic.create(3, **UNCOMPACTED))
    send(topic, ("a", {"n": 1, "old": 1}), ("b", {"n": 2}), (None, {"id": 7}, 1), ("c", {"id": 8}))
    assert counts(project.sync())["written"] == 4
    assert indexed(project) == {
        "a": {"n": 1, "old": 1},
        "b": {"n": 2},
        "7": {},
        "c": {"source_id": 8},
    }
    assert (committed(topic), members(topic)) == ({0: 3, 1: 1, 2: 0}, [])
    update, delete = {"action": "update", "old": None, "new": 2}, {"action": "delete", "id": 7}
    send(topic, ("a", update), ("b", None), (None, delete, 1), ("c", None), ("never", None))
    project.sync(workers=1)
    assert indexed(project) == {"a": {"n": 1, "new": 2}}
    assert counts(project.sync()) == {}
    assert committed(topic) == {0: 7, 1: 2, 2: 0}


def test_a_bad_message_fails_alone_with_its_place(project, topic):
    bad = [b"{", b"", b"[1]", b"\xff", {"action": "click"}]
    topic.create(2, **UNCOMPACTED)
    send(topic, *(("k", value, 1) for value in bad), (None, None, 1), (None, {}, 1))
    send(topic, (b"\xff", {}, 1), ("good", {}, 1))
    causes = sorted(failure.cause for failure in reading(project, topic).sync().failures)
    words = ["not valid JSON", "not valid JSON", "expected an object", "the value is not UTF-8"]
    words += ["unknown action 'click'", "no id: the key", "no id: there is no", "the key is not"]
    for offset, (cause, expected) in enumerate(zip(causes, words, strict=True)):
        assert cause.startswith(f"topic '{topic.name}', partition 1, offset {offset}: {expected}")
    assert list(project.index()) == ["good"]
    assert committed(topic)[1] == 9


def test_ids_from_a_field(project, topic, caplog):
    reading(project, topic.create(1, **UNCOMPACTED), id_field="sku", action_field=None)
    send(topic, ("1", {"sku": 1}), ('{"sku": 2}', {"sku": 2}), (None, {"sku": 3, "action": "buy"}))
    assert counts(project.sync())["written"] == 3
    assert "tombstone" not in caplog.text
    send(topic, ("1", None), ('{"sku": 2}', None), ("other", {"sku": 4}), ("5", {"SKU": 5}))
    assert "no key 'sku'. The nearest is 'SKU'" in project.sync().failures[0].cause
    assert indexed(project) == {"3": {"sku": 3, "action": "buy"}, "4": {"sku": 4}}
    assert "the key of the record '4' is not its id" in caplog.text


def test_it_reads_what_the_sink_wrote(project, topic):
    writer = Project(project.folder / "writer")
    sources = [{"files": {"paths": ["docs"], "handlers": {"csv": {"id_field": "sku"}}}}]
    writer.configure({"job": "j", "sources": sources, "sink": {"kafka": topic.create().options()}})
    for rows, ids in (("a,delete\nb,sell", "ab"), ("a,delete", "a")):
        writer.write("docs/t.csv", f"sku,action\n{rows}\n")
        writer.sync(allow_mass_delete=True)
        assert reading(project, topic).sync().status == "ok"
        assert set(project.index()) == set(ids)
    assert indexed(project)["a"] == {"sku": "a", "action": "delete", "path": "docs/t.csv"}


def test_a_lost_ledger_starts_over_unless_it_follows_the_group(project, topic):
    send(topic.create(1), *empty("ab"))
    reading(project, topic).sync()
    shutil.rmtree(project.folder / ".docweir")
    assert project.sync().written == 2
    other = reading(Project(project.folder / "other"), topic, start_at="committed")
    for job, name in ((other, "c"), (project, "d"), (other, "e")):
        send(topic, (name, {}))
        reading(job, topic, start_at="committed").sync()
    assert (set(project.index()), set(other.index())) == (set("abd"), set("ce"))


def test_latest_misses_nothing_after_the_first_run(project, topic):
    send(topic.create(2), *empty("a"))
    assert counts(reading(project, topic, start_at="latest", group=None).sync()) == {}
    topic.grow(3)
    send(topic, *empty("b"), *empty("c", 1), *empty("d", 2))
    project.sync()
    assert set(project.index()) == set("bcd")
    assert committed(topic) == {}


def test_chosen_offsets_and_a_limit(project, topic):
    send(topic.create(1), *empty("abcdef"))
    assert "ends at offset 6, before 7" in reading(project, topic, offsets={0: 7}).sync().error
    assert "has no partition 1" in reading(project, topic, offsets={1: 0}).sync().error
    reading(project, topic, offsets={0: 2}, max_messages=3).sync()
    assert (set(project.index()), committed(topic)) == (set("cde"), {0: 5})
    assert project.sync().written == 1


def test_a_pass_stops_at_the_ends_as_they_were_and_commits_only_what_is_released(tmp_path, topic):
    send(topic.create(2), *empty("abc"))
    with source_of(tmp_path, topic) as source:
        changes = source.changes(None)
        next(changes)
        send(topic, *empty("d"), *empty("e", 1))
        found = list(records(changes))
        assert [record.id for record, _ in found] == list("abc")
        assert committed(topic) == {}
        source._release(found[1][1])
    assert committed(topic)[0] == 2


def test_transactions_count_once_they_are_committed(project, topic):
    producer = topic.kafka.Producer(topic.create(1).access | {"transactional.id": topic.name})
    broker = topic.tools.ConfigResource("broker", "1")
    settings = topic.admin.describe_configs([broker])[broker].result()
    if settings["transaction.state.log.replication.factor"].value != "1":
        pytest.skip("this broker is not set up for transactions. Restart it: scripts/servers.py")
    producer.init_transactions(60)
    for name, end in (("kept", producer.commit_transaction), ("void", producer.abort_transaction)):
        producer.begin_transaction()
        send(topic, (name, {}), producer=producer)
        end()
    producer.begin_transaction()
    send(topic, ("open", {}), producer=producer)
    assert reading(project, topic).sync().status == "ok"
    assert (list(project.index()), committed(topic)) == (["kept"], {0: 4})
    producer.commit_transaction()
    wait_until(lambda: project.sync().written)
    assert (set(project.index()), committed(topic)) == ({"kept", "open"}, {0: 6})


def test_what_retention_took_is_named_once(project, topic):
    send(topic.create(1, **UNCOMPACTED), *empty("a"))
    reading(project, topic).sync()
    send(topic, *empty("bcd"))
    [cut] = topic.admin.delete_records([topic.kafka.TopicPartition(topic.name, 0, 3)]).values()
    cut.result()
    assert "partition 0, offsets 1 to 2: the topic dropped" in project.sync().failures[0].cause
    assert set(project.index()) == set("ad")
    assert counts(project.sync()) == {}


def test_a_topic_that_was_made_again_is_read_from_its_start(project, topic):
    send(topic.create(1), *empty("ab"))
    reading(project, topic, start_at="committed").sync()
    topic.destroy()
    assert f"has no topic '{topic.name}'" in project.sync().error
    send(topic.create(1), *empty("cde"))
    project.sync()
    assert set(project.index()) == set("abcde")


def test_a_topic_that_goes_away_in_a_pass_fails_it(tmp_path, topic, monkeypatch):
    monkeypatch.setattr(kafka_reader, "_MOST_BYTES", -1)
    send(topic.create(1), *empty("a"))
    with source_of(tmp_path, topic) as source:
        changes = source.changes(None)
        next(changes)
        topic.destroy()
        monkeypatch.undo()
        with pytest.raises(DocweirError, match=topic.name):
            list(changes)


def test_a_broker_that_goes_away_fails_the_pass(tmp_path, monkeypatch):
    # librdkafka's own cluster, on loopback, lasts as long as this client. It can't describe topics.
    monkeypatch.setattr("docweir.clients.kafka.Topic.identity", lambda _: "id")
    owner = pytest.importorskip("confluent_kafka").Producer({"test.mock.num.brokers": 1})
    owner.produce("t", b"{}", b"a")
    owner.flush(30)
    [broker] = owner.list_topics(timeout=30).brokers.values()
    options = {"brokers": f"{broker.host}:{broker.port}", "topic": "t"}
    source = registry.build("source", "kafka", options)
    with started(source, tmp_path), closing(source):
        [*_, (_, position)] = source.changes(None)
        bind(source, replace(source.context, _watching=True))
        changes = source.changes(position)
        next(changes)
        del owner
        with pytest.raises(TransientError, match="cannot reach Kafka"):
            list(changes)


def test_a_plan_and_a_rebuild_leave_the_group_alone(project, topic):
    send(topic.create(1), *empty("a"))
    reading(project, topic, group=None).sync()
    send(topic, *empty("b"))
    reading(project, topic)
    assert json.loads(project.cli("plan", "--json").stdout)
    assert list(project.index()) == ["a"]
    assert project.cli("run", "--rebuild", "--workers", "0").returncode == 0
    assert set(project.index()) == set("ab")
    groups = topic.admin.list_consumer_groups().result().valid
    assert topic.name not in [group.group_id for group in groups]


def test_partitions_of_other_members_are_left_to_them(project, topic, caplog):
    send(topic.create(2), *empty("a"), *empty("b", 1))
    with source_of(project.folder, topic) as other:
        list(other.changes(None))
        assert counts(reading(project, topic).sync())["written"] == 1
    assert "other members of the group" in caplog.text
    project.sync()
    assert set(project.index()) == set("ab")


def test_a_stalled_run_keeps_its_partition_and_holds_little(tmp_path, topic, monkeypatch):
    monkeypatch.setattr(kafka_reader, "_MOST_BYTES", 1000)
    ids = [str(n) for n in range(3000)]
    send(topic.create(1), *empty(ids))
    with source_of(tmp_path, topic, settings={"max.poll.interval.ms": 6000}) as source:
        changes = records(source.changes(None))
        found, before = [next(changes)], members(topic)
        time.sleep(8)
        assert members(topic) == before != []
        assert source._reader._batches.qsize() <= 4
        found += changes
        source._release(found[-1][1])
    assert [record.id for record, _ in found] == ids
    assert committed(topic) == {0: 3000}


def test_a_kill_in_mid_run_loses_nothing(project, topic):
    # More than a batch comes before the slow one, so that some offsets are committed.
    ids = [*map(str, range(6000)), "slow", *map(str, range(6000, 7000))]
    send(topic.create(1), *empty(ids))
    project.code(GATE)
    with running(reading(project, topic, ["mine.py:Gate"])):
        wait_until((project.folder / "inside").exists)
        wait_until(lambda: committed(topic))
    assert "slow" not in project.index()
    send(topic, ("0", None))
    project.write("go", "")
    assert project.sync().status == "ok"
    assert set(project.index()) == set(ids[1:])
    assert committed(topic) == {0: len(ids) + 1}


def test_a_watch_takes_messages_as_they_come_and_stops_cleanly(project, topic):
    send(topic.create(2), *empty("a"))
    with running(reading(project, topic), "--watch") as process:
        wait_until(lambda: committed(topic).get(0) == 1 and members(topic))
        for message, offsets in ((("b", {}, 1), {0: 1, 1: 1}), (("a", None), {0: 2, 1: 1})):
            send(topic, message)
            wait_until(lambda offsets=offsets: committed(topic) == offsets, 20)
        wait_until(lambda: list(project.index()) == ["b"], 20)
        process.terminate()
        assert process.wait(20) == 0, project.lines("log")
    assert members(topic) == []
    assert counts(project.sync()) == {}


def test_a_dead_broker_or_a_refused_login_gives_one_message(project, topic, capfd):
    with dead_port() as port:
        assert "cannot reach Kafka" in reading(project, topic, port=port).sync().error
    error = reading(project, topic, username="app", password="s3cret-one").sync().error
    assert "refused the login" in error
    state = b"".join(p.read_bytes() for p in project.folder.glob(".docweir/**/*") if p.is_file())
    assert "s3cret" not in f"{error}{state}"
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"start_at": "committed"}, "needs a 'group'"),
        ({"offsets": {0: -1}}, "greater than or equal to 0"),
        ({"settings": {"enable.auto.commit": True}}, "sets 'enable.auto.commit' itself"),
    ],
)
def test_wrong_options_are_refused(options, words):
    with pytest.raises(ConfigError, match=words):
        registry.build("source", "kafka", {"brokers": "localhost:9092", "topic": "t"} | options)
