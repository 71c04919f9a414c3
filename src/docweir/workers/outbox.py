"""A task's traffic with the coordinator."""

import threading
import time
from collections.abc import Iterable, Iterator

import msgspec

from docweir.pipeline.passage import FAMILY, STEP, Lookout, Passage
from docweir.workers.messages import (
    POSITION_BITS,
    WAITING,
    Coordinator,
    Question,
    Result,
    Returned,
    Task,
)


class Origin(msgspec.Struct, gc=False):
    """What is known of a record before the pipeline has touched it."""

    question: Question
    inherited: bytes
    """Its `inherit` fields as JSON. Empty if the config names none."""
    seen_before: bool


class Outbox:
    """Sends results many at a time. While the worker waits here, no limit counts against it."""

    MOST_DOCUMENTS = 1000
    MOST_BYTES = 2 << 20
    LONGEST_WAIT = 0.2

    def __init__(self, task: Task, coordinator: Coordinator, lookout: Lookout) -> None:
        self.jobs_kept = len(task.jobs)
        self._task = task
        self._coordinator = coordinator
        self._whereabouts = lookout.whereabouts
        self._lock = threading.RLock()
        self._results: list[Result] = []
        self._documents = self._bytes = 0
        self._send_by = time.monotonic() + self.LONGEST_WAIT
        self._job_begun = 0
        self._family_last_seen = 0

    def wanted(self, passages: list[Passage]) -> list[Passage]:
        """Those of the records that the coordinator wants, and all the notices among them."""
        self._whereabouts[STEP] = WAITING
        with self._lock:
            # Of a job that has been given back, the coordinator must hear no more.
            passages = [p for p in passages if p.family.number >> POSITION_BITS < self.jobs_kept]
            origins = [passage.family.origin for passage in passages]
            questions = [origin.question for origin in origins if isinstance(origin, Origin)]
            answers = iter(self._coordinator.wanted(questions) if questions else ())
        return [p for p in passages if not isinstance(p.family.origin, Origin) or next(answers)]

    def admitted(self, passages: Iterable[Passage]) -> Iterator[Passage]:
        """The passages up to the first job that has been given back."""
        for passage in passages:
            job = passage.family.number >> POSITION_BITS
            if job != self._job_begun:
                self._whereabouts[STEP] = WAITING
                with self._lock:
                    if job >= self.jobs_kept:
                        return
                    self._job_begun = job
            yield passage

    def put(self, result: Result, documents: int, size: int) -> None:
        self._whereabouts[STEP] = WAITING
        with self._lock:
            self._results.append(result)
            self._documents += documents
            self._bytes += size
            if (
                self._documents >= self.MOST_DOCUMENTS
                or self._bytes >= self.MOST_BYTES
                or time.monotonic() >= self._send_by
            ):
                self._send()

    def send(self) -> None:
        self._whereabouts[STEP] = WAITING
        with self._lock:
            self._send()

    def _send(self) -> None:
        results, self._results, self._documents, self._bytes = self._results, [], 0, 0
        if results:
            self._coordinator.take(results)
        self._send_by = time.monotonic() + self.LONGEST_WAIT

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
            self._results += (Returned(job.key) for job in self._task.jobs[kept : self.jobs_kept])
            self.jobs_kept = kept
            self._send()

    def close(self) -> None:
        with self._lock:
            self.jobs_kept = 0
