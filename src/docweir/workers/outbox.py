"""A task's traffic with the coordinator."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from docweir.pipeline.passage import FAMILY, STEP, Lookout, Passage
from docweir.pipeline.steps import Groups, one_by_one
from docweir.workers.messages import (
    POSITION_BITS,
    WAITING,
    Coordinator,
    Lot,
    Origin,
    Result,
    Returned,
    Task,
)


class Outbox:
    """Sends results many at a time. While the worker waits here, no limit counts against it."""

    MOST_DOCUMENTS = 1000
    MOST_BYTES = 2 << 20
    LONGEST_WAIT = 0.2

    def __init__(self, task: Task, coordinator: Coordinator, lookout: Lookout) -> None:
        self.jobs_kept = len(task.jobs)
        self.waited = 0.0
        self._task = task
        self._coordinator = coordinator
        self._whereabouts = lookout.whereabouts
        self._lock = threading.RLock()
        self._results: list[Result] = []
        self._documents = self._bytes = 0
        self._send_by = perf_counter() + self.LONGEST_WAIT
        self._job_begun = 0
        self._family_last_seen = 0

    def pause(self) -> None:
        """What the worker does next is no record's doing."""
        self._whereabouts[STEP] = WAITING

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self.pause()
        began = perf_counter()
        with self._lock:
            yield
        self.waited += perf_counter() - began

    def wanted(self, groups: list[list[Passage]]) -> Groups:
        """Those of the records that the coordinator wants, and all the notices among them.

        It asks at once, and waits for the answer only when the first group is drawn.
        """
        with self._waiting():
            # Of a job that has been given back, the coordinator must hear no more.
            end = self.jobs_kept << POSITION_BITS
            groups = [group for group in groups if group[0].family.number < end]
            origins = (passage.family.origin for passage in one_by_one(groups))
            questions = [origin for origin in origins if type(origin) is Origin]
            answer = self._coordinator.ask(questions) if questions else list
        return self._answered(groups, answer)

    def _answered(self, groups: Groups, answer: Callable[[], list[bool]]) -> Groups:
        with self._waiting():
            answers = iter(answer())
        for group in groups:
            if some := [p for p in group if type(p.family.origin) is not Origin or next(answers)]:
                yield some

    def admits(self, passage: Passage) -> bool:
        """Whether its job has not been given back. From here on it will not be."""
        job = passage.family.number >> POSITION_BITS
        if job != self._job_begun:
            self.pause()
            with self._lock:
                if job >= self.jobs_kept:
                    return False
                self._job_begun = job
        return True

    def spare_room(self) -> int:
        with self._waiting():
            return self._coordinator.spare_room()

    def lend(self, lot: Lot) -> None:
        with self._waiting():
            self._coordinator.lend(lot)

    def put(self, results: list[Result], documents: int, size: int) -> None:
        self._results += results
        self._documents += documents
        self._bytes += size
        if (
            self._documents >= self.MOST_DOCUMENTS
            or self._bytes >= self.MOST_BYTES
            or perf_counter() >= self._send_by
        ):
            self.send()

    def send(self) -> None:
        with self._waiting():
            self._send()

    def _send(self) -> None:
        # `put` takes no lock, and may append between these two lines.
        results = self._results[:]
        del self._results[: len(results)]
        self._documents = self._bytes = 0
        if results:
            self._coordinator.take(results)
        self._send_by = perf_counter() + self.LONGEST_WAIT

    def relieve(self) -> None:
        """If the worker is at the same record as at the last call, send what is finished, and give
        back the jobs that it has not come to."""
        with self._lock:
            family, before = self._whereabouts[FAMILY], self._family_last_seen
            self._family_last_seen = family
            if family != before or self._whereabouts[STEP] == WAITING or not self.jobs_kept:
                return
            # The job being read is kept too, or a slow read would be handed round for ever.
            kept = min(self.jobs_kept, max(self._job_begun, family >> POSITION_BITS) + 1)
            self._results.extend(
                [Returned(job.key) for job in self._task.jobs[kept : self.jobs_kept]]
            )
            self.jobs_kept = kept
            self._send()

    def close(self) -> None:
        with self._lock:
            self.jobs_kept = 0
