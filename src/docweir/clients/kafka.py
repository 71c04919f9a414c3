"""A Kafka topic, whose faults come out as the exceptions that the engine knows."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from docweir.core.errors import ConfigError, DocumentError, DocweirError, TransientError
from docweir.core.extras import require
from docweir.core.options import Duration, TextList, option

Message = tuple[int, bytes, bytes | None]
"""Its partition, key and value."""

_OWN_SETTINGS = (
    *("bootstrap.servers", "metadata.broker.list", "partitioner", "transactional.id"),
    *("acks", "request.required.acks", "enable.idempotence", "delivery.report.only.error"),
    *("message.timeout.ms", "delivery.timeout.ms"),
)
_TLS_FILES = {
    "ca_file": "ssl.ca.location",
    "client_cert": "ssl.certificate.location",
    "client_key": "ssl.key.location",
}
_TOO_LARGE = ("MSG_SIZE_TOO_LARGE", "RECORD_LIST_TOO_LARGE")
_BAD_MESSAGE = (*_TOO_LARGE, "INVALID_RECORD")
_NO_TOPIC = ("UNKNOWN_TOPIC_OR_PART", "_UNKNOWN_TOPIC")
_FOR_GOOD = ("AUTHENTICATION", "UNSUPPORTED", "TOPIC_EXCEPTION")
# The topic's own limit is to decide. A broker hangs up on a request of over 100 MiB.
_LARGEST_MESSAGE = 64 << 20
# librdkafka writes to stderr unless it has a logger. What matters also reaches `error_cb`.
_SILENCE = logging.Logger("librdkafka", logging.CRITICAL + 1)


class ForbiddenError(DocweirError):
    """The user lacks a permission."""


class KafkaOptions:
    """Gives a component the options for `Topic`. Its `check` calls `_check_access`."""

    brokers: TextList = option(..., "One or more of the cluster's `host:port`.", min_length=1)
    topic: str = option(..., "The topic, which has to exist.")
    username: str | None = option(None, "The user for SASL.", fingerprint=False)
    password: str | None = option(None, "The password for SASL.", secret=True)
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = option(
        "PLAIN", "How `username` and `password` are shown.", fingerprint=False
    )
    tls: bool = option(False, "Connect with TLS.", fingerprint=False)
    ca_file: Path | None = option(
        None, "A PEM file of the authorities to trust instead of the usual ones.", fingerprint=False
    )
    verify_tls: bool = option(True, "With false, any certificate is accepted.", fingerprint=False)
    client_cert: Path | None = option(
        None, "A PEM file of the certificate to show the brokers.", fingerprint=False
    )
    client_key: Path | None = option(
        None, "A PEM file of its key, unless `client_cert` holds it.", fingerprint=False
    )
    timeout: Duration = option(30.0, "How long to wait for silent brokers.", fingerprint=False)
    settings: dict[str, bool | int | float | str] = option(
        {}, "Further settings of librdkafka, such as `compression.type`.", secret=True
    )

    def _check_access(self) -> None:
        if not all(re.fullmatch(r"[\w.:\[\], -]+", broker) for broker in self.brokers):
            raise ConfigError("each of 'brokers' should be host:port.", option="brokers")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", self.topic):
            raise ConfigError(
                "'topic' should be up to 249 of A-Z, a-z, 0-9, '.', '_' and '-'.", option="topic"
            )
        if (self.username is None) != (self.password is None):
            raise ConfigError("'username' and 'password' go together.", option="username")
        if self.client_key and not self.client_cert:
            raise ConfigError("'client_key' needs a 'client_cert'.", option="client_key")
        for name in _TLS_FILES:
            if getattr(self, name) and not self.tls:
                raise ConfigError(f"'{name}' needs `tls: true`.", option=name)
        for name in self.settings:
            if name.removeprefix("topic.") in _OWN_SETTINGS:
                raise ConfigError(f"docweir sets '{name}' itself.", option="settings")


class Topic:
    """Makes its clients as they are needed, and anew after an outage."""

    def __init__(self, options: KafkaOptions) -> None:
        self._kafka: Any = require("confluent_kafka", "kafka")
        self._administration: Any = require("confluent_kafka.admin", "kafka")
        self._options, self._name = options, options.topic
        self._shown = f"Kafka at {','.join(options.brokers)}"
        self._troubles: dict[str, str] = {}
        """The last of each kind that the clients have reported since the cluster answered."""

    def partitions(self) -> int:
        """Asks the cluster. It does not wait out `timeout` when every broker has refused."""
        deadline, wait = time.monotonic() + self._options.timeout, 0.5
        while True:
            try:
                wait = max(0.05, min(wait, deadline - time.monotonic()))
                found = self._admin.list_topics(self._name, timeout=wait).topics[self._name]
                break
            except self._kafka.KafkaException:
                while self._admin.poll(0):
                    pass
            is_down = wait > 0.5 and "_ALL_BROKERS_DOWN" in self._troubles
            if is_down or time.monotonic() >= deadline:
                raise self._unreachable()
            wait *= 2
        self._admin.poll(0)
        self._troubles.clear()
        if found.error:
            raise self.fault(found.error)
        return len(found.partitions)

    def offsets(self, which: Literal["earliest", "latest"], *, settled: bool = False) -> list[int]:
        """Where each partition starts or ends. If `settled`, it ends at an open transaction."""
        spec = getattr(self._administration.OffsetSpec, which)()
        asked = {self._kafka.TopicPartition(self._name, n): spec for n in range(self.partitions())}
        levels = self._kafka.IsolationLevel
        answers = self._admin.list_offsets(
            asked,
            isolation_level=levels.READ_COMMITTED if settled else levels.READ_UNCOMMITTED,
            request_timeout=self._options.timeout,
        )
        return [self._result(answers[partition]).offset for partition in asked]

    def identity(self) -> str:
        """Differs once the topic has been deleted and made again, from Kafka 2.8 on."""
        asked = self._kafka.TopicCollection([self._name])
        answers = self._admin.describe_topics(asked, request_timeout=self._options.timeout)
        return str(self._result(answers[self._name]).topic_id)

    def committed(self, group: str) -> dict[int, int]:
        """The offsets that a group has, by partition. Asking does not join it."""
        asked = [self._kafka.ConsumerGroupTopicPartitions(group)]
        answers = self._admin.list_consumer_group_offsets(
            asked, request_timeout=self._options.timeout
        )
        found = self._result(answers[group]).topic_partitions
        return {p.partition: p.offset for p in found if p.topic == self._name and p.offset >= 0}

    def consumer(self, defaults: dict[str, Any], fixed: dict[str, Any]) -> Any:
        """One that tells of partitions' ends and never commits by itself. The caller closes it."""
        usual = {
            "group.id": "docweir",
            "queued.max.messages.kbytes": 16_384,
            "fetch.wait.max.ms": 50,
            "fetch.queue.backoff.ms": 10,
        }
        always = {"enable.auto.commit": False, "enable.partition.eof": True}
        return self._made(self._kafka.Consumer, usual | defaults, always | fixed)

    def is_only_compacted(self) -> bool:
        topic = self._administration.ConfigResource("topic", self._name)
        answers = self._admin.describe_configs([topic], request_timeout=self._options.timeout)
        return bool(self._result(answers[topic])["cleanup.policy"].value == "compact")

    def send(self, messages: Sequence[Message]) -> list[Exception | None]:
        """An outcome for each. The client holds none of them once this has returned or raised."""
        try:
            errors = self._deliver(messages)
        except BaseException:
            self.close()
            raise
        outcomes = [error and self.fault(error) for error in errors]
        bad = [n for n, outcome in enumerate(outcomes) if isinstance(outcome, DocumentError)]
        others = [one for one in outcomes if one and not isinstance(one, DocumentError)]
        if others:
            self.close()
            lasting = [one for one in others if not isinstance(one, TransientError)]
            if lasting or len(others) == len(messages):
                raise (lasting or others)[0]
        if len(messages) == 1 and bad and errors[0].name() in _TOO_LARGE:
            _, key, value = messages[0]
            size = len(key) + len(value or b"")
            return [DocumentError(f"{outcomes[0]} ({size:,} bytes). See `max.message.bytes`.")]
        if len(messages) > 1:
            # A broker refuses a whole batch for one message, or for their sum.
            for some in filter(None, (bad[: len(bad) // 2], bad[len(bad) // 2 :])):
                for n, outcome in zip(some, self.send([messages[n] for n in some]), strict=True):
                    outcomes[n] = outcome
        return outcomes

    def replay(self) -> Iterator[Message]:
        """All messages with a key, up to the present ends. It joins no group, commits nothing."""
        ends = {number: end for number, end in enumerate(self.offsets("latest")) if end}
        start = self._kafka.OFFSET_BEGINNING
        consumer = self.consumer({}, {"auto.offset.reset": "earliest"})
        try:
            consumer.assign([self._kafka.TopicPartition(self._name, n, start) for n in ends])
            heard = time.monotonic()
            while ends:
                if time.monotonic() - heard > self._options.timeout:
                    raise self._unreachable()
                for message in consumer.consume(1000, 0.05):
                    error, number = message.error(), message.partition()
                    if error is None and number in ends:
                        if message.key() is not None:
                            yield number, message.key(), message.value()
                        if message.offset() + 1 >= ends[number]:
                            del ends[number]
                    elif error and error.name() == "_PARTITION_EOF":
                        ends.pop(number, None)
                    elif error and error.name() != "GROUP_AUTHORIZATION_FAILED":
                        raise self.fault(error)
                    heard = time.monotonic()
        finally:
            consumer.close()

    def close(self) -> None:
        vars(self).pop("_admin", None)
        if (producer := vars(self).pop("_producer", None)) is not None:
            with suppress(self._kafka.KafkaException):
                producer.purge()
                producer.flush(1)
        self._troubles.clear()

    def _deliver(self, messages: Sequence[Message]) -> list[Any]:
        """The error, or None, of each delivery report. `flush` says nothing of refusals."""
        reports: dict[int, Any] = {}

        def report(index: int, error: Any, _: Any) -> None:
            reports[index] = error

        produce = partial(self._producer.produce, self._name)
        for index, (partition, key, value) in enumerate(messages):
            send = partial(produce, value, key, partition, on_delivery=partial(report, index))
            try:
                try:
                    send()
                except BufferError:
                    self._drain()
                    send()
            except BufferError:
                reports[index] = self._kafka.KafkaError(self._kafka.KafkaError.MSG_SIZE_TOO_LARGE)
            except self._kafka.KafkaException as error:
                reports[index] = error.args[0]
        self._drain()
        unanswered = self._kafka.KafkaError(self._kafka.KafkaError._MSG_TIMED_OUT)
        return [reports.get(index, unanswered) for index in range(len(messages))]

    def _drain(self) -> None:
        # The client looks for overdue messages once a second.
        deadline = time.monotonic() + self._options.timeout + 2
        try:
            while self._producer.flush(0.5):
                if time.monotonic() > deadline:
                    raise self._unreachable()
                if "_ALL_BROKERS_DOWN" in self._troubles:
                    self.partitions()
        except self._kafka.KafkaException as error:
            raise self.fault(error.args[0]) from None

    @cached_property
    def _admin(self) -> Any:
        return self._made(self._administration.AdminClient, {}, {})

    @cached_property
    def _producer(self) -> Any:
        milliseconds = min(max(100, round(self._options.timeout * 1000)), 2**31 - 1)
        return self._made(
            self._kafka.Producer,
            {"message.max.bytes": _LARGEST_MESSAGE},
            {"enable.idempotence": True, "acks": "all", "message.timeout.ms": milliseconds},
        )

    def _made(self, kind: Any, defaults: dict[str, Any], fixed: dict[str, Any]) -> Any:
        options, troubles = self._options, self._troubles
        settings = defaults | {
            "bootstrap.servers": ",".join(options.brokers),
            "client.id": "docweir",
            "enable.metrics.push": False,
            "allow.auto.create.topics": False,
            "security.protocol": "ssl" if options.tls else "plaintext",
        }
        if options.username is not None:
            settings["security.protocol"] = f"sasl_{settings['security.protocol']}"
            settings["sasl.mechanism"] = options.sasl_mechanism
            settings |= {"sasl.username": options.username, "sasl.password": options.password}
        if not options.verify_tls:
            settings["enable.ssl.certificate.verification"] = False
            settings["ssl.endpoint.identification.algorithm"] = "none"
        if options.client_cert:
            settings[_TLS_FILES["client_key"]] = str(options.client_cert)
        for name, setting in _TLS_FILES.items():
            if path := getattr(options, name):
                settings[setting] = str(path)

        def note(error: Any) -> None:
            troubles[error.name()] = error.str()

        try:
            return kind(settings | options.settings | fixed | {"error_cb": note}, logger=_SILENCE)
        except self._kafka.KafkaException as error:
            raise DocweirError(f"wrong settings for Kafka: {error.args[0].str()}") from None

    def _result(self, answer: Any) -> Any:
        try:
            return answer.result()
        except self._kafka.KafkaException as error:
            raise self.fault(error.args[0]) from None

    def _unreachable(self) -> DocweirError:
        troubles = {
            kind: re.sub(r"^\S+/\S+: | \(after \d+ms.*", "", text)
            for kind, text in self._troubles.items()
        }
        self.close()
        if cause := troubles.get("_AUTHENTICATION"):
            return DocweirError(f"{self._shown} refused the login: {cause}")
        if "certificate verify failed" in troubles.get("_SSL", ""):
            return DocweirError(
                f"the certificate of {self._shown} is not trusted. See to `ca_file` and the "
                "host's name."
            )
        causes = (troubles[kind] for kind in ("_SSL", "_RESOLVE", "_TRANSPORT") if kind in troubles)
        silence = f"no answer in {self._options.timeout:g} s (timeout)"
        return TransientError(f"cannot reach {self._shown}: {next(causes, silence)}")

    def fault(self, error: Any) -> DocweirError:
        kind = error.name()
        if kind in _BAD_MESSAGE:
            return DocumentError(f"Kafka refused it: {error.str()}")
        if kind in _NO_TOPIC:
            return DocweirError(
                f"{self._shown} has no topic '{self._name}'. Create it, best with "
                "cleanup.policy=compact."
            )
        message = f"{self._shown}, topic '{self._name}': {error.str()}"
        if "AUTHORIZATION" in kind:
            return ForbiddenError(message)
        is_lasting = any(word in kind for word in _FOR_GOOD)
        return DocweirError(message) if is_lasting else TransientError(message)
