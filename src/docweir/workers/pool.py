"""What the coordinator needs of the place where tasks run, and the simplest such place."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Protocol

from docweir.core.stopwatch import spent_on
from docweir.pipeline.passage import Lookout
from docweir.workers.messages import Limits, Lot, Owner, Question, Recipe, Result, Task
from docweir.workers.runner import Runner


class Pool(Protocol):
    """Starts nothing until it is needed. It calls its owner only from within these methods."""

    size: int
    """How many workers it may have now."""

    def start(self, stop: threading.Event) -> None:
        """Return once the stages have started in at least one worker, or `stop` is set."""

    def has_room(self) -> bool: ...

    def submit(self, task: Task, owner: Owner) -> None: ...

    def pump(self, timeout: float) -> None:
        """Hand on what the workers have sent, waiting at most `timeout` for the first of it."""

    def close(self) -> None:
        """Stop the stages and the workers. Unfinished tasks are given up."""


class InlinePool:
    """Runs tasks in this process, where a debugger reaches them and no limit is kept."""

    size = 1

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._stack = ExitStack()
        self._runner: Runner | None = None
        self._next: tuple[Task, Owner] | None = None

    def start(self, stop: threading.Event) -> None:
        self._started()

    def _started(self) -> Runner:
        if self._runner is None:
            self._runner = Runner(self._recipe, Lookout())
            self._runner.start(self._stack)
        return self._runner

    def has_room(self) -> bool:
        return self._next is None

    def submit(self, task: Task, owner: Owner) -> None:
        self._next = (task, owner)

    def pump(self, timeout: float) -> None:
        if self._next is not None:
            (task, owner), self._next = self._next, None
            with spent_on("workers"):
                costs = self._started().run(task, _Direct(owner))
            owner.finished(task, costs)

    def close(self) -> None:
        self._stack.close()


class _Direct:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    def ask(self, questions: Sequence[Question]) -> Callable[[], list[bool]]:
        return self._owner.wanted(questions).copy

    def take(self, results: list[Result]) -> None:
        self._owner.take(results)

    def spare_room(self) -> int:
        return self._owner.spare_room()

    def lend(self, lot: Lot) -> None:
        self._owner.lend(lot)


def make_pool(recipe: Recipe, workers: int, limits: Limits) -> Pool:
    if workers == 0:
        return InlinePool(recipe)
    from docweir.workers.local import LocalPool

    return LocalPool(recipe, workers, limits)
