"""A real Dask cluster on loopback. Each worker has a folder of its own, and neither it nor its
processes can open anything in the tests' projects."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from projects import wait_until

DASK = [sys.executable, "-m", "dask"]
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

FENCE = """
import os, sys

def fence(event, arguments):
    if event in ("open", "os.listdir", "os.scandir", "sqlite3.connect"):
        path = arguments[0]
        if isinstance(path, str | bytes | os.PathLike):
            if os.fsdecode(path).removeprefix("file://").startswith({projects!r}):
                raise RuntimeError(f"a worker has reached for the coordinator's {{path}}")

sys.addaudithook(fence)
"""


class Cluster:
    def __init__(self, folder, projects):
        distributed = pytest.importorskip("distributed")
        self.folder, self.workers, self._started = folder, [], 0
        (folder / "sitecustomize.py").write_text(FENCE.format(projects=str(projects)))
        card = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"), 60)
        self.address = json.loads(card.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def _start(self, *arguments):
        self._started += 1
        home = self.folder / f"machine-{self._started}"
        home.mkdir()
        env = os.environ | {"PYTHONPATH": str(self.folder), "MACHINE": home.name}
        env["DASK_TEMPORARY_DIRECTORY"] = str(home)
        with (home / "log").open("wb") as log:
            process = subprocess.Popen(
                [*DASK, *arguments, *QUIET], cwd=home, env=env, stdout=log, stderr=log
            )
        process.home = home
        return process

    def resize(self, count):
        while len(self.workers) > count:
            self.kill(self.workers[-1])
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, "--nthreads=1", "--no-nanny"))
        wait_until(lambda: len(self.client.nthreads()) == count, 60)

    def kill(self, worker):
        self.workers.remove(worker)
        worker.kill()
        worker.wait()

    def restart(self):
        """The only worker dies, and comes back at the same address."""
        (address,) = self.client.nthreads()
        self.resize(0)
        options = ["--nthreads=1", "--no-nanny", "--worker-port", address.rpartition(":")[2]]
        self.workers.append(self._start("worker", self.address, *options))
        self.resize(1)

    @contextmanager
    def occupying(self, address):
        """Somebody else's task holds this worker's only thread."""
        import distributed

        begun, over = (distributed.Event(client=self.client) for _ in range(2))
        task = self.client.submit(lambda: (begun.set(), over.wait()), workers=[address])
        begun.wait(60)
        try:
            yield
        finally:
            over.set()
            task.result(60)

    def programs(self):
        """What the workers have started."""
        return [child for one in self.workers for child in psutil.Process(one.pid).children()]

    def queues(self):
        return self.client.run_on_scheduler(
            lambda dask_scheduler: list(dask_scheduler.extensions["queues"].queues)
        )

    def close(self):
        with suppress(Exception):
            self.client.close(timeout=2)
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
