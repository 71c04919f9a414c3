"""The pool: a worker process for each thread of a Dask worker, as many as there are now."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from docweir.core.blob import file_version
from docweir.core.copies import Copies
from docweir.core.errors import DocweirError, describe
from docweir.core.extras import require
from docweir.core.identity import digest
from docweir.core.kinds import Source
from docweir.core.stopwatch import spent_on
from docweir.workers.cluster.remote import RemoteWorker, Setup
from docweir.workers.messages import Cluster, Limits, Owner, Recipe, Task
from docweir.workers.relays import RelayPool

log = logging.getLogger("docweir")

_CONNECT_SECONDS = 15.0
_CENSUS_SECONDS = 0.5
_MOST_CONNECTIONS = 1 << 16
"""Each worker's channel holds one all the time. At the limit, 512 in Dask, every call waits."""


def _is_news(record: logging.LogRecord) -> bool:
    """Dask's client logs a traceback for a lost scheduler, which ends the run with an error."""
    return not record.exc_info or log.isEnabledFor(logging.DEBUG)


def connect(cluster: Cluster) -> Any:
    distributed = require("distributed", "dask")
    logging.getLogger("distributed.client").addFilter(_is_news)
    try:
        return distributed.Client(
            cluster.address,
            timeout=min(cluster.wait, _CONNECT_SECONDS),
            set_as_default=False,
            name="docweir",
            connection_limit=_MOST_CONNECTIONS,
        )
    except Exception as error:
        raise DocweirError(
            f"cannot reach the Dask scheduler at {cluster.address}: {describe(error)}"
        ) from error


class ClusterPool(RelayPool):
    def __init__(
        self, recipe: Recipe, limits: Limits, cluster: Cluster, source: Source, kit: list[Path]
    ) -> None:
        super().__init__(1)
        recipe = replace(recipe, copies=Copies(Path(), recipe.folder, Path.home()))
        name = digest(recipe.folder, [(file, file_version(file.stat())) for file in kit]).hex()
        self._setup, self._cluster = Setup(recipe, limits, source, kit, name), cluster
        self._client: Any = None
        self._threads: dict[str, int] = {}
        """By address, the Dask workers."""
        self._launched: set[RemoteWorker] = set()
        self._launching = threading.Lock()
        self._counted = 0.0
        self._reported: set[str] = set()
        self._empty_since: float | None = None

    def start(self, stop: threading.Event) -> None:
        self._connect()
        super().start(stop)

    def submit(self, task: Task, owner: Owner) -> None:
        self._connect()
        super().submit(task, owner)

    @spent_on("workers")
    def _connect(self) -> None:
        if self._client is None:
            self._client = connect(self._cluster)
            self._count()

    def _watch_once(self) -> None:
        super()._watch_once()
        if self._closing.is_set():
            self._withdraw()
        elif time.monotonic() - self._counted >= _CENSUS_SECONDS:
            self._count()
            self._note_held_up()

    def _withdraw(self) -> None:
        """A worker without a process has no stage to stop, so the run's end need not wait."""
        with self._launching:
            for worker in self._launched:
                if not worker.has_process:
                    worker.kill()

    def _note_held_up(self) -> None:
        with self._launching:
            addresses = [worker.address for worker in self._launched if worker.is_held_up]
        self._held_up = len(addresses)
        for address in set(addresses) - self._reported:
            log.warning("the Dask worker %s has not begun; it may have other tasks", address)
            self._reported.add(address)

    @contextmanager
    def _asking_the_scheduler(self) -> Iterator[None]:
        with self._launching:
            try:
                yield
            except Exception as error:
                # If it has only fallen silent, whatever is sent through it would wait for ever.
                for worker in self._launched:
                    worker.kill()
                raise DocweirError(
                    f"the Dask scheduler at {self._cluster.address} is lost ({describe(error)}). "
                    "The next run goes on from here."
                ) from error

    def _count(self) -> None:
        address = self._cluster.address
        with self._asking_the_scheduler():
            self._threads = self._client.nthreads(callback_timeout=_CONNECT_SECONDS)
            for worker in self._launched:
                if worker.address not in self._threads:
                    worker.cut_off()
        self._counted = now = time.monotonic()
        self.size = max(1, sum(self._threads.values()))
        if self._threads:
            self._empty_since = None
        elif self._empty_since is None:
            log.warning("the Dask cluster at %s has no worker; waiting for one", address)
            self._empty_since = now
        elif now - self._empty_since >= self._cluster.wait:
            raise DocweirError(
                f"the Dask cluster at {address} has had no worker for {self._cluster.wait:g} s "
                "(`wait`). The next run goes on from here."
            )

    def _launch(self) -> RemoteWorker | None:
        while not self._closing.is_set():
            with self._asking_the_scheduler():
                self._launched = {worker for worker in self._launched if not worker.is_gone}
                taken = Counter(worker.address for worker in self._launched)
                if free := Counter(self._threads) - taken:
                    address = min(free, key=taken.__getitem__)
                    self._launched.add(worker := RemoteWorker(self._client, address, self._setup))
                    return worker
            self._closing.wait(_CENSUS_SECONDS)
        return None

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._client:
                self._client.close(timeout=_CONNECT_SECONDS)
