"""Doing a task: from the reading of its items, through the pipeline, to its results."""

import time
from contextlib import ExitStack, closing
from typing import cast

from docweir.core import registry
from docweir.core.component import Context, bind, start_on
from docweir.core.kinds import Sink, Source
from docweir.core.memo import Memo
from docweir.core.options import relative_to
from docweir.core.pace import Pace
from docweir.pipeline.passage import Lookout
from docweir.pipeline.tree import StageTree
from docweir.workers.lending import Lender, borrowed
from docweir.workers.messages import Coordinator, Costs, Recipe, Task
from docweir.workers.outbox import Outbox
from docweir.workers.packing import Packer
from docweir.workers.reading import Reader


class Runner:
    def __init__(
        self, recipe: Recipe, lookout: Lookout, memo: Memo | None = None, pace: Pace | None = None
    ) -> None:
        self._recipe, self._pace = recipe, pace
        self._lookout = lookout
        with relative_to(recipe.folder):
            self._source = cast(Source, registry.build_entry("source", recipe.source))
            self._sink = cast(Sink, registry.build_entry("sink", recipe.sink))
            self.tree = StageTree(recipe.pipeline, recipe.inherit)
        self._memo = memo or Memo(recipe.state_folder, recipe.memo_size, read_only=recipe.read_only)
        self._reader = Reader(self._source, recipe, lookout)
        self._outbox: Outbox | None = None

    def start(self, stack: ExitStack) -> None:
        recipe = self._recipe
        context = Context(
            recipe.folder,
            recipe.run_id,
            recipe.state_folder,
            recipe.read_only,
            _memo=stack.enter_context(closing(self._memo)),
            _pace=self._pace,
            _inherit=recipe.inherit,
            _activity=self._lookout.activity,
        )
        bind(self._sink, context)
        start_on(stack, self._source, context)
        self.tree.start(stack, context)

    def run(self, task: Task, coordinator: Coordinator) -> Costs:
        began, lookout = time.perf_counter(), self._lookout
        lookout.singly = task.singly
        with closing(Outbox(task, coordinator, lookout)) as outbox:
            self._outbox = outbox
            lender = Lender(outbox, 1 if task.singly else self.tree.batch_size)
            records = (
                (borrowed(group, task.jobs[0]) for group in task.records)
                if task.records
                else lender.kept(self._reader.changed(task, outbox))
            )
            with closing(Packer(self._sink, self._recipe, outbox, lookout)) as packer:
                for group in self.tree.run_groups(records, lookout):
                    packer.add(group)
            outbox.send()
        lookout.activity.document = None
        misses = self._memo.misses
        stages = [(*cost, misses.pop(cost[0], 0)) for cost in self.tree.take_costs()]
        return Costs(time.perf_counter() - began, lender.reading_seconds, outbox.waited, stages)

    def relieve(self) -> None:
        """Called now and then from another thread, so that a slow record delays no other."""
        if outbox := self._outbox:
            outbox.relieve()
