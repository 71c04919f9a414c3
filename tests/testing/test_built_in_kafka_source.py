import pytest

from built_in import Sources
from stores import topic  # noqa: F401
from topics import send


class TestKafka(Sources):
    name = "kafka"

    @pytest.fixture(autouse=True)
    def _topic(self, topic):  # noqa: F811
        # One partition, as the suite expects one order.
        self.topic, self.options = topic.create(1), topic.options(group=topic.name)

    def put(self, folder, name, text):
        send(self.topic, (name, {"text": text}))

    def remove(self, folder, name):
        send(self.topic, (name, None))

    def cut_off(self, folder):
        self.topic.destroy()
