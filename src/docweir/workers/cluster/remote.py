"""One worker process on a cluster, as the coordinator holds it."""

import itertools
import logging
import os
import pickle
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from docweir.core.errors import DocweirError, describe
from docweir.core.kinds import Source
from docweir.core.memo import Memo
from docweir.core.pace import Pace
from docweir.workers import frames
from docweir.workers.cluster.channel import Channel
from docweir.workers.cluster.parcels import Parcels
from docweir.workers.messages import CLUSTER, Crash, Limits, Recipe, Task

_PATIENCE_SECONDS = 5.0


@dataclass(frozen=True)
class Setup:
    """What all the workers of a pool are given."""

    recipe: Recipe
    limits: Limits
    source: Source
    kit: list[Path]
    kit_name: str


def _starter() -> Callable[[str, str], None]:
    """A nested function travels whole, so the scheduler need not have docweir."""

    def docweir_worker(name: str, coordinators_version: str) -> None:
        from docweir.workers.cluster.host import serve

        serve(name, coordinators_version)

    return docweir_worker


class RemoteWorker:
    def __init__(self, client: Any, address: str, setup: Setup) -> None:
        self.address, self._setup = address, setup
        self.unheard = False
        self._crash: Crash | None = None
        self._is_cut_off = False
        self._refusal: str | None = None
        self._inbox = ""
        self._answer_due: float | None = time.monotonic() + _PATIENCE_SECONDS
        self._numbers = itertools.count()
        recipe, name = setup.recipe, f"docweir-{uuid.uuid4().hex}"
        self._memo = Memo(recipe.state_folder, recipe.memo_size, read_only=recipe.read_only)
        self._pace = Pace(recipe.state_folder)
        self._channel = Channel(client, f"{name}-answers", f"{name}-orders")
        self._future = client.submit(
            _starter(), name, version("docweir"), key=name, workers=[address], priority=1
        )
        level = logging.getLogger("docweir").getEffectiveLevel()
        self._channel.send(pickle.dumps((recipe, setup.limits, setup.kit_name, level)))

    @property
    def is_gone(self) -> bool:
        return not self._channel.is_open

    @property
    def is_held_up(self) -> bool:
        """Dask has not begun its host, which needs a free thread for a moment."""
        due = self._answer_due
        return due is not None and time.monotonic() > due and not self.is_gone

    @property
    def has_process(self) -> bool:
        return bool(self._inbox)

    def cut_off(self) -> None:
        """Its Dask worker has left the cluster."""
        self._is_cut_off = True
        self._channel.break_off()

    def enforce_limits(self) -> None:
        """Its host does that. Here it is only noticed if there is no host."""
        if self._future.status == "error" and self._channel.is_open:
            with suppress(Exception):
                error = self._future.exception()
                if isinstance(error, ImportError | DocweirError):
                    self._refusal = describe(error)
            self.cut_off()

    def begin_task(self, order: bytes) -> None:
        task, parcels = msgspec.msgpack.decode(order, type=Task), Parcels(self._channel.send)

        def send_file(file: Path) -> str:
            name = f"{next(self._numbers)}/{file.name}"
            parcels.add(file, name)
            return f"{self._inbox}/{name}"

        for job in () if task.records else task.jobs:
            job.item = self._setup.source._for_another_machine(job.item, send_file)
        parcels.flush()
        self._channel.send(frames.TASK + msgspec.msgpack.encode(task))

    def send(self, frame: bytes) -> None:
        self._channel.send(frames.ANSWER + frame)

    def receive(self) -> bytes | None:
        """The process's next frame. Those for the memo, for turns, and the host's own end here."""
        decode = msgspec.msgpack.decode
        while self._crash is None and (frame := self._channel.receive()):
            kind, content = frame[:1], memoryview(frame)[1:]
            if kind == frames.RECALL:
                self.send(msgspec.msgpack.encode(self._memo.get_many(decode(content))))
            elif kind == frames.REMEMBER:
                self._memo.put(decode(content))
            elif kind == frames.TURN:
                self.send(msgspec.msgpack.encode(self._pace.book(*decode(content))))
            elif kind == frames.KIT:
                self._answer_due = None
                if not decode(content):
                    self._send_kit()
            elif kind == frames.INBOX:
                self._inbox = os.fsdecode(bytes(content))
            elif kind == frames.DIED:
                self._crash = decode(content, type=Crash)
            else:
                return frame
        if self._refusal:
            raise DocweirError(
                f"the Dask worker {self.address} cannot work for this run: {self._refusal}. "
                f"Install docweir {version('docweir')} on every worker."
            )
        return None

    def _send_kit(self) -> None:
        parcels = Parcels(self._channel.send)
        for file in self._setup.kit:
            parcels.add(file, "/".join(file.parts[1:]))
        parcels.flush()
        self._channel.send(frames.KIT)

    def mark_ready(self, step_names: list[str]) -> None:
        """Its host has seen to that."""

    def post_mortem(self) -> Crash:
        cause = f"the Dask worker {self.address} has gone"
        return self._crash or Crash(cause, False, CLUSTER, False, None)

    def hang_up(self) -> None:
        self._channel.send(frames.HANG_UP, urgent=True)

    def interrupt(self) -> None:
        self._channel.send(frames.INTERRUPT, urgent=True)

    def kill(self) -> None:
        self._channel.break_off()

    def close(self) -> None:
        self._channel.close(alone=self._is_cut_off)
        self._future.release()
        self._memo.close()
        self._pace.close()
