"""The task that runs in a Dask worker: it keeps one worker process, and holds it to the limits."""

import pickle
import shutil
import tempfile
import threading
from contextlib import closing, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from docweir.core.copies import Copies
from docweir.core.errors import DocweirError, describe
from docweir.core.extras import require
from docweir.workers import frames
from docweir.workers.cluster.channel import Channel
from docweir.workers.cluster.parcels import unpack_into
from docweir.workers.messages import Limits, Recipe
from docweir.workers.process import WorkerProcess

_WATCH_SECONDS = 0.05
_REQUESTS = (frames.QUESTIONS, frames.ROOM, frames.RECALL, frames.TURN)


def serve(name: str, coordinators_version: str) -> None:
    distributed = require("distributed", "dask")
    if coordinators_version != version("docweir"):
        raise DocweirError(f"it has docweir {version('docweir')}, not {coordinators_version}")
    dask_worker = distributed.get_worker()
    # The task lasts for the run. Holding a thread, it would keep out every other source and job.
    distributed.secede()
    channel = Channel(distributed.get_client(), f"{name}-orders", f"{name}-answers")
    host = _Host(channel, Path(dask_worker.local_directory).absolute())
    serving = threading.Thread(target=host.serve, name="docweir-host", daemon=True)
    serving.start()
    is_abandoned = False
    while serving.is_alive():
        serving.join(_WATCH_SECONDS)
        host.enforce_limits()
        # The scheduler cancels the tasks of a client that has gone.
        if not is_abandoned and (is_abandoned := not _is_wanted(dask_worker, name)):
            channel.break_off()
    channel.close(alone=is_abandoned)


def _is_wanted(dask_worker: Any, key: str) -> bool:
    task = dask_worker.state.tasks.get(key)
    is_running = task is not None and task.state in ("executing", "long-running")
    return is_running and dask_worker.status.name in ("running", "paused")


class _Host:
    def __init__(self, channel: Channel, scratch: Path) -> None:
        self._channel, self._scratch = channel, scratch
        self._process: WorkerProcess | None = None
        self._lock = threading.Lock()
        self._requests = self._answers = 0
        self._is_sending = False

    def enforce_limits(self) -> None:
        with self._lock:
            if self._process:
                self._process.unheard = self._is_sending or self._requests > self._answers
                self._process.enforce_limits()

    def serve(self) -> None:
        try:
            if setup := self._channel.receive():
                with tempfile.TemporaryDirectory(dir=self._scratch, prefix="docweir-") as own:
                    self._serve_in(Path(own), *pickle.loads(setup))
        except Exception as error:
            cause = f"a Dask worker failed: {describe(error)}"
            self._channel.send(frames.FAILED + msgspec.msgpack.encode(cause))

    def _serve_in(self, own: Path, recipe: Recipe, limits: Limits, kit: str, level: int) -> None:
        assert recipe.copies is not None
        copies = replace(recipe.copies, root=self._scratch / f"docweir-kit-{kit}")
        if not self._has_kit(copies, own / "kit"):
            return
        inbox = own / "inbox"
        folder = copies.of(recipe.folder)
        recipe = replace(recipe, folder=folder, state_folder=own, copies=copies)
        with closing(WorkerProcess(recipe, limits, level)) as process:
            self._process = process
            passing = threading.Thread(target=self._pass_up, args=(process, inbox), daemon=True)
            passing.start()
            try:
                self._channel.send(frames.INBOX + bytes(inbox))
                self._pass_down(process, inbox)
            finally:
                with self._lock:
                    self._process = None
                process.kill()
                passing.join()

    def _has_kit(self, copies: Copies, draft: Path) -> bool:
        """The Dask worker keeps it for its other threads and later runs: a model is large."""
        is_here = copies.root.exists()
        self._channel.send(frames.KIT + msgspec.msgpack.encode(is_here))
        if is_here:
            return True
        replace(copies, root=draft).of(copies.folder).mkdir(parents=True)
        while (frame := self._channel.receive()) and frame.startswith(frames.FILES):
            unpack_into(draft, memoryview(frame)[1:])
        if frame != frames.KIT:
            return False
        with suppress(OSError):  # another thread has been quicker
            draft.rename(copies.root)
        return True

    def _pass_down(self, process: WorkerProcess, inbox: Path) -> None:
        while frame := self._channel.receive():
            kind, content = frame[:1], frame[1:]
            if kind == frames.FILES:
                unpack_into(inbox, content)
            elif kind == frames.TASK:
                process.begin_task(content)
            elif kind == frames.ANSWER:
                self._answers += 1
                process.send(content)
            elif kind == frames.HANG_UP:
                process.hang_up()
            elif kind == frames.INTERRUPT:
                process.interrupt()

    def _pass_up(self, process: WorkerProcess, inbox: Path) -> None:
        while frame := process.receive():
            if frame.startswith(frames.READY):
                process.mark_ready(msgspec.msgpack.decode(frame[1:]))
            elif frame.startswith(frames.DONE):
                shutil.rmtree(inbox, ignore_errors=True)
            self._requests += frame.startswith(_REQUESTS)
            self._is_sending = True
            self._channel.send(frame)
            self._is_sending = False
        self._channel.send(frames.DIED + msgspec.msgpack.encode(process.post_mortem()))
