"""Frames both ways between the coordinator and a Dask worker, over two of the scheduler's queues.

Neither side has to reach the other. Each tells how much it has taken, and sends only while little
is on its way, so that the scheduler holds little.
"""

import logging
import queue
import threading
from contextlib import suppress
from typing import Any

from docweir.core.extras import require

log = logging.getLogger("docweir")

_MOST_ON_THE_WAY = 8 << 20
_TOLD_EVERY = 2 << 20
_LAST_WORD_SECONDS = 5
_GREETING = "hello"


class Channel:
    def __init__(self, client: Any, incoming: str, outgoing: str) -> None:
        self._client, shared = client, require("distributed", "dask").Queue
        self._incoming, self._outgoing = shared(incoming, client), shared(outgoing, client)
        self._arrived: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._room = threading.Condition()
        self._on_the_way = self._untold = 0
        self._greetings = 0
        self.is_open = True
        self._put(_GREETING)
        threading.Thread(target=self._listen, name="docweir-channel", daemon=True).start()

    def _listen(self) -> None:
        """A message is a frame, a number of bytes taken, a greeting, or None for the end."""
        try:
            while (message := self._incoming.get()) is not None:
                if isinstance(message, int):
                    with self._room:
                        self._on_the_way -= message
                        self._room.notify_all()
                elif message == _GREETING:
                    self._greetings += 1
                    if self._is_replaced:
                        break
                else:
                    self._arrived.put(bytes(message))
        except BaseException as error:  # also a cancellation, when the client closes
            log.debug("the scheduler does not answer", exc_info=error)
        self.break_off()

    @property
    def _is_replaced(self) -> bool:
        """Dask runs a dead worker's task again if another comes up at the same address."""
        return self._greetings > 1

    def break_off(self) -> None:
        """Let go of whoever waits. What has arrived can still be received."""
        with self._room:
            self.is_open = False
            self._room.notify_all()
        self._arrived.put(None)

    def send(self, frame: bytes, *, urgent: bool = False) -> None:
        """If the other side has gone, that shows at the next `receive`."""
        with self._room:
            if not urgent:
                self._room.wait_for(lambda: self._on_the_way < _MOST_ON_THE_WAY or not self.is_open)
            self._on_the_way += len(frame)
        self._put(frame)

    def _put(self, message: bytes | int | str) -> None:
        try:
            if self.is_open:
                self._outgoing.put(message)
        except Exception as error:
            log.debug("the scheduler does not answer", exc_info=error)
            self.break_off()

    def receive(self) -> bytes | None:
        if (frame := self._arrived.get()) is None:
            self._arrived.put(None)
            return None
        self._untold += len(frame)
        if self._untold >= _TOLD_EVERY:
            self._put(self._untold)
            self._untold = 0
        return frame

    def close(self, *, alone: bool) -> None:
        """`alone` says that the other side is dead, and cannot give up its hold on the queues."""
        self.break_off()
        for one in (self._outgoing, self._incoming) if self._client.status == "running" else ():
            with suppress(Exception):
                one.put(None, callback_timeout=_LAST_WORD_SECONDS)
                for _ in range(1 + (alone or self._is_replaced)):
                    one.close()
