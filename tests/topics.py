"""What other programs do with a `stores.Topic`."""

import json


def send(topic, *messages, producer=None):
    """Each is a key, a value and perhaps a partition (else 0). Bytes and None go as they are."""
    producer = producer or topic.kafka.Producer(topic.access | {"log_level": 0})
    refusals = []
    for key, value, *partition in messages:
        data = value if value is None or isinstance(value, bytes) else json.dumps(value)
        producer.produce(
            topic.name, data, key, *partition or [0], on_delivery=lambda e, _: refusals.append(e)
        )
    assert producer.flush(30) == 0
    assert not any(refusals)


def committed(topic):
    """The offsets of the group that has the topic's name."""
    asked = [topic.kafka.ConsumerGroupTopicPartitions(topic.name)]
    found = topic.admin.list_consumer_group_offsets(asked)[topic.name].result()
    return {one.partition: one.offset for one in found.topic_partitions}


def members(topic):
    found = topic.admin.describe_consumer_groups([topic.name])[topic.name].result()
    return [member.member_id for member in found.members]
