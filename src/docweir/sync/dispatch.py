"""Cutting due items into tasks, and finding the record to blame when a worker is lost."""

import logging
import math
from collections import deque

from docweir.core.errors import DocweirError
from docweir.sync.differences import Differences
from docweir.sync.work import ItemWork
from docweir.workers.messages import Crash, Question, Result, Task, Verdict
from docweir.workers.pool import Pool

log = logging.getLogger("docweir")

_TASK_SECONDS = 0.1
_MOST_JOBS = 250
_MOST_UNEXPLAINED_LOSSES = 10


class Dispatcher:
    def __init__(self, pool: Pool, differences: Differences, workers: int, batch_size: int) -> None:
        self._pool = pool
        self._differences = differences
        self._workers = max(workers, 1)
        self._batch_size = batch_size
        self._waiting: deque[ItemWork] = deque()
        self._again: deque[Task] = deque()
        self._running = 0
        # One at first: nothing is known of the cost, and slow items should spread out.
        self._jobs_per_task = 1
        self._unexplained_losses = 0

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._again or self._running)

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def add(self, items: list[ItemWork]) -> None:
        self._waiting += items

    def hand_out(self) -> None:
        while (self._again or self._waiting) and self._pool.has_room():
            self._running += 1
            self._pool.submit(self._again.popleft() if self._again else self._next_task(), self)

    def _next_task(self) -> Task:
        fair_share = math.ceil(len(self._waiting) / self._workers)
        count = min(max(self._jobs_per_task, self._batch_size), fair_share)
        items = [self._waiting.popleft() for _ in range(count)]
        for item in items:
            self._differences.begin(item)
        return Task([item.job for item in items])

    def wanted(self, questions: list[Question]) -> list[bool]:
        return self._differences.wanted(questions)

    def take(self, results: list[Result]) -> None:
        self._differences.take(results)

    def finished(self, task: Task, seconds: float) -> None:
        self._running -= 1
        self._unexplained_losses = 0
        fitting = int(len(task.jobs) * _TASK_SECONDS / max(seconds, 1e-6))
        self._jobs_per_task = max(1, min(fitting, 4 * self._jobs_per_task, _MOST_JOBS))

    def lost(self, task: Task, crash: Crash) -> None:
        self._running -= 1
        in_hand = self._differences.in_hand
        self._blame(task, crash)
        jobs = [job for job in task.jobs if job.key in in_hand]
        for job in jobs:
            item = in_hand[job.key]
            job.known, item.open_record = True, None
        if jobs:
            # Singly, or a second crash inside a batch could not be told from the first.
            self._again.append(Task(jobs, singly=True))

    def _blame(self, task: Task, crash: Crash) -> None:
        """A time-out is the record's own. A death may be the work of an earlier record's leak, or
        of someone outside, so the record gets one more try in a fresh worker."""
        index, position = crash.record or (len(task.jobs), 0)
        job = task.jobs[index] if index < len(task.jobs) else None
        item = self._differences.in_hand.get(job.key) if job else None
        if item is None or _already_blamed(item, position, crash):
            log.warning("%s; its work is done again", crash.cause)
            self._unexplained_losses += task.singly or crash.stage == "worker"
            if self._unexplained_losses >= _MOST_UNEXPLAINED_LOSSES:
                raise DocweirError(f"workers keep dying with no record to blame: {crash.cause}")
        elif crash.timed_out or position in item.suspects:
            self._unexplained_losses = 0
            item.job.guilty[position] = Verdict(crash.stage, crash.cause, crash.in_reading)
        else:
            log.warning("%s: %s: %s; trying once more", item.job.item.id, crash.stage, crash.cause)
            item.suspects += (position,)


def _already_blamed(item: ItemWork, position: int, crash: Crash) -> bool:
    verdict = item.job.guilty.get(position)
    return verdict is not None and verdict.in_reading >= crash.in_reading
