"""A process that stays, and answers each line of JSON with one."""

import json
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from docweir.clients.commands import kill_with_children
from docweir.core.errors import DocumentError, DocweirError, TransientError
from docweir.core.values import to_json

_SECONDS_TO_START = 120.0


class Resident:
    """It is sent `greeting` first. Each answer has a `value` or an `error`, and it is to end when
    its input does. After a time-out or a crash, the next request starts another."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], greeting: Any, seconds: float
    ) -> None:
        self._command, self._environment = command, environment
        self._greeting, self._seconds = greeting, seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._open()

    def _open(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, env=self._environment
        )
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        listening = (self._process.stdout, self._answers)
        threading.Thread(target=_listen, args=listening, daemon=True).start()
        try:
            self._ask(self._greeting, _SECONDS_TO_START)
        except DocumentError as error:
            self.close()
            raise DocweirError(str(error)) from None

    def run(self, state: Any) -> Any:
        if self._process is None:
            try:
                self._open()
            except (DocweirError, OSError) as error:
                raise TransientError(f"{self._command[0]} did not start again: {error}") from None
        return self._ask(state, self._seconds)

    def _ask(self, request: Any, seconds: float) -> Any:
        assert self._process is not None
        assert self._process.stdin is not None
        with suppress(OSError):  # it has ended, which the listener tells
            self._process.stdin.write(to_json(request) + b"\n")
            self._process.stdin.flush()
        try:
            line = self._answers.get(timeout=seconds)
        except queue.Empty:
            self.close()
            raise DocumentError(f"the script took more than {seconds:g} s") from None
        if not line:
            self.close()
            raise DocumentError(f"{self._command[0]} ended while it ran the script")
        answer = json.loads(line)
        if "error" in answer:
            raise DocumentError(answer["error"])
        return answer["value"]

    def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            kill_with_children(process)
            with suppress(OSError):
                process.stdin.close()


def _listen(output: IO[bytes], answers: "queue.SimpleQueue[bytes]") -> None:
    with output:
        for line in output:
            # A launcher may print a banner before the program can move such things to stderr.
            if line.startswith(b'{"'):
                answers.put(line)
    answers.put(b"")
