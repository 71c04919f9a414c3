"""Worker processes on this machine."""

from docweir.workers.messages import Limits, Recipe
from docweir.workers.relays import RelayPool, Worker


class LocalPool(RelayPool):
    def __init__(self, recipe: Recipe, size: int, limits: Limits) -> None:
        super().__init__(size)
        self._recipe, self._limits = recipe, limits

    def _launch(self) -> Worker:
        from docweir.workers.process import WorkerProcess

        return WorkerProcess(self._recipe, self._limits)
