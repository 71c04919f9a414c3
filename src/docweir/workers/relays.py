"""Keeping worker processes, wherever they run. The death of one costs the others nothing.

Each worker has a thread that feeds it and relays its frames into one bounded queue, so a slow
sink stalls the workers rather than filling memory. One more thread keeps the limits.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

import msgspec

from docweir.core.errors import DocweirError, describe
from docweir.core.stopwatch import spent_on
from docweir.workers import frames
from docweir.workers.messages import CLUSTER, Costs, Crash, Lot, Owner, Question, Result, Task

_QUEUED_MESSAGES = 8
_WATCH_SECONDS = 0.05
_STOP_SECONDS = 60.0
_INTERRUPT_SECONDS = 3.0
_START_ATTEMPTS = 3
_MOST_MACHINES_LOST = 10

_decode_results = msgspec.msgpack.Decoder(list[Result]).decode
_decode_questions = msgspec.msgpack.Decoder(list[Question]).decode


class Worker(Protocol):
    """A WorkerProcess, here or behind a cluster."""

    unheard: bool

    @property
    def is_gone(self) -> bool:
        """It is known to be unable to take a task."""

    def begin_task(self, order: bytes) -> None: ...
    def send(self, frame: bytes) -> None: ...
    def receive(self) -> bytes | None: ...
    def mark_ready(self, step_names: list[str]) -> None: ...
    def enforce_limits(self) -> None: ...
    def post_mortem(self) -> Crash: ...
    def hang_up(self) -> None: ...
    def interrupt(self) -> None: ...
    def kill(self) -> None: ...
    def close(self) -> None: ...


class RelayPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._tasks: queue.SimpleQueue[tuple[Task, bytes, Owner] | None] = queue.SimpleQueue()
        # What the threads want done, as calls for the coordinator's thread to make.
        self._events: queue.Queue[Callable[[], None]] = queue.Queue(_QUEUED_MESSAGES + size)
        self._relays: list[threading.Thread] = []
        self._workers: set[Worker] = set()
        self._workers_lock = threading.Lock()
        self._outstanding = 0
        self._held_up = 0
        """How many relays wait for a machine that is busy with something else."""
        self._ready = False
        self._closing = threading.Event()
        self._closed = threading.Event()
        self._faults: list[str] = []

    def _launch(self) -> Worker | None:
        """None if the pool has closed before there was room for one."""
        raise NotImplementedError

    def start(self, stop: threading.Event) -> None:
        if not self._relays:
            self._add_relay()
        while not (self._ready or stop.is_set()):
            self.pump(_WATCH_SECONDS)

    def has_room(self) -> bool:
        # One task waits for each worker, so that none idles while the coordinator writes.
        return self._outstanding < 2 * self.size

    def submit(self, task: Task, owner: Owner) -> None:
        try:
            frame = msgspec.msgpack.encode(task)
        except (TypeError, ValueError, OverflowError) as error:
            raise DocweirError(f"an item's `data` should be JSON values: {error}") from error
        self._outstanding += 1
        self._tasks.put((task, frame, owner))
        self._grow()

    def _grow(self) -> None:
        while len(self._relays) < min(max(self._outstanding, 1) + self._held_up, self.size):
            self._add_relay()

    def pump(self, timeout: float) -> None:
        self._grow()
        try:
            with spent_on("workers"):
                event = self._events.get(timeout=timeout)
        except queue.Empty:
            return
        event()

    @spent_on("workers")
    def close(self) -> None:
        self._closing.set()
        for _ in self._relays:
            self._tasks.put(None)
        unfinished = self._outstanding > 0 or not self._ready
        try:
            if unfinished:
                self._each_worker(lambda worker: worker.interrupt())
            deadline = time.monotonic() + (_INTERRUPT_SECONDS if unfinished else _STOP_SECONDS)
            for relay in self._relays:
                relay.join(max(0.0, deadline - time.monotonic()))
        finally:
            self._each_worker(lambda worker: worker.kill())
            for relay in self._relays:
                relay.join(_INTERRUPT_SECONDS)
            self._closed.set()
        if self._faults and not unfinished:
            raise DocweirError(self._faults[0])

    def _add_relay(self) -> None:
        if not self._relays:
            threading.Thread(target=self._watch, name="docweir-limits", daemon=True).start()
        self._relays.append(threading.Thread(target=self._relay, name="docweir-relay", daemon=True))
        self._relays[-1].start()

    def _watch(self) -> None:
        try:
            while not self._closed.wait(_WATCH_SECONDS):
                self._watch_once()
        except Exception as error:
            self._fail(error)

    def _watch_once(self) -> None:
        self._each_worker(lambda worker: worker.enforce_limits())

    def _each_worker(self, act: Callable[[Worker], None]) -> None:
        with self._workers_lock:
            for worker in self._workers:
                act(worker)

    def _post(self, event: Callable[[], None]) -> None:
        while not self._closing.is_set():
            with suppress(queue.Full):
                return self._events.put(event, timeout=_WATCH_SECONDS)
        return None

    def _relay(self) -> None:
        worker: Worker | None = None
        try:
            worker = self._start_worker()
            while (order := self._tasks.get()) and not self._closing.is_set():
                if worker is None or worker.is_gone:
                    # Another may take it meanwhile, since a machine can be long in coming.
                    self._tasks.put(order)
                    gone, worker = worker, None
                    self._retire(gone)
                    worker = self._start_worker()
                elif not self._run(worker, *order):
                    self._retire(worker)
                    worker = None
            if worker:
                worker.hang_up()
                self._next_frame(worker)
        except Exception as error:
            self._fail(error)
        finally:
            self._retire(worker)

    def _fail(self, error: Exception) -> None:
        self._faults.append(describe(error))
        self._post(self._raise_fault)

    def _raise_fault(self) -> None:
        raise DocweirError(self._faults[0])

    def _start_worker(self) -> Worker | None:
        deaths = 0
        while not self._closing.is_set() and (worker := self._launch()):
            with self._workers_lock:
                self._workers.add(worker)
            try:
                if frame := self._next_frame(worker):
                    worker.mark_ready(msgspec.msgpack.decode(frame[1:]))
                    self._post(partial(setattr, self, "_ready", True))
                    return worker
                crash = worker.post_mortem()
            except BaseException:
                self._retire(worker)
                raise
            self._retire(worker)
            deaths += 1
            if deaths >= (_MOST_MACHINES_LOST if crash.stage == CLUSTER else _START_ATTEMPTS):
                raise DocweirError(f"{crash.cause} while its stages were starting")
        return None

    def _retire(self, worker: Worker | None) -> None:
        if worker:
            with self._workers_lock:
                self._workers.discard(worker)
            worker.close()

    def _next_frame(self, worker: Worker) -> memoryview | None:
        while frame := worker.receive():
            if frame.startswith(frames.LOG):
                name, level, text = msgspec.msgpack.decode(frame[1:])
                logging.getLogger(name).log(level, "%s", text)
            elif frame.startswith(frames.FAILED):
                raise DocweirError(msgspec.msgpack.decode(frame[1:]))
            else:
                return memoryview(frame)
        return None

    def _run(self, worker: Worker, task: Task, order: bytes, owner: Owner) -> bool:
        """See one task through. Returns whether the worker survived it."""
        worker.begin_task(order)
        while frame := self._next_frame(worker):
            kind, content = frame[:1], frame[1:]
            if kind == frames.RESULTS:
                worker.unheard = True
                self._post(partial(_hand_over, owner, content))
                worker.unheard = False
            elif kind == frames.QUESTIONS:
                worker.unheard = True
                self._answer(worker, owner, content)
                worker.unheard = False
            elif kind == frames.ROOM:
                worker.send(msgspec.msgpack.encode(owner.spare_room()))
            elif kind == frames.LOT:
                self._post(partial(owner.lend, msgspec.msgpack.decode(content, type=Lot)))
            else:
                costs = msgspec.msgpack.decode(content, type=Costs)
                self._post(partial(self._end_task, partial(owner.finished, task, costs)))
                return True
        self._post(partial(self._end_task, partial(owner.lost, task, worker.post_mortem())))
        return False

    def _answer(self, worker: Worker, owner: Owner, content: memoryview) -> None:
        answers: queue.SimpleQueue[list[bool]] = queue.SimpleQueue()
        self._post(lambda: answers.put(owner.wanted(_decode_questions(content))))
        while not self._closing.is_set():
            with suppress(queue.Empty):
                return worker.send(msgspec.msgpack.encode(answers.get(timeout=_WATCH_SECONDS)))
        return worker.hang_up()

    def _end_task(self, tell_owner: Callable[[], None]) -> None:
        self._outstanding -= 1
        tell_owner()


def _hand_over(owner: Owner, content: memoryview) -> None:
    owner.take(_decode_results(content))
