"""The goals, and how the medians of a run stand against them."""

import operator
import statistics
from contextlib import suppress
from typing import NamedTuple

from suite import office, peers, rows, search

_RELATIONS = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}
_OF_THE_LOOP = {
    "Lucille config": 1.5,
    "native config": 1.5,
    "unchanged": 0.15,
    "one row edited": 0.8,
}
_AS_FAST_AS_THE_PEER = {"cold": 3, "unchanged": 8, "1% changed": 5}
_TENFOLD = ("R, Lucille config", "R, native config", "F, cold")


class Goal(NamedTuple):
    work: str
    relation: str
    bound: float
    unit: str
    result: float

    @property
    def is_met(self):
        return _RELATIONS[self.relation](self.result, self.bound)


def medians(runs):
    """By work and tool, the median of each measure."""
    return {
        (work, tool): {name: statistics.median(one[name] for one in samples) for name in samples[0]}
        for work, tools in runs.items()
        for tool, samples in tools.items()
    }


def goals(runs):
    """Those for which everything was measured."""
    found, figures = [], medians(runs)
    wall = {key: one["wall"] for key, one in figures.items()}
    memory = {key: one["mb"] for key, one in figures.items()}

    for phase, most in _OF_THE_LOOP.items():
        with suppress(KeyError):
            ratio = wall[f"R, {phase}", "docweir"] / wall["R", rows.LOOP]
            found.append(Goal(f"R, {phase}", "at most", most, "times the loop's time", ratio))
    with suppress(KeyError):
        work = "R, native config"
        found.append(Goal(work, "under", 300, "MB", memory[work, "docweir"]))
    for phase, least in _AS_FAST_AS_THE_PEER.items():
        with suppress(KeyError):
            work = f"F, {phase}"
            ratio = min(wall[work, peer] for peer in peers.SCRIPTS) / wall[work, "docweir"]
            found.append(Goal(work, "at least", least, "times as fast as the faster peer", ratio))
    with suppress(KeyError):
        one, two = (wall[office.WORK, tool] for tool in office.WORKERS)
        work = f"{office.WORK}, two workers"
        found.append(Goal(work, "at least", 1.7, "times as fast as one", one / two))
    for work in _TENFOLD:
        for measure, most, unit in (
            (wall, 12, "times the time"),
            (memory, 1.5, "times the memory"),
        ):
            with suppress(KeyError):
                ratio = measure[f"ten times {work}", "docweir"] / measure[work, "docweir"]
                found.append(Goal(f"ten times {work}", "at most", most, unit, ratio))
    if usual := [wall[key] for key in wall if key[0] == search.WORK and key[1] != search.WORST]:
        found.append(Goal("search, the slowest usual query", "under", 1, "s", max(usual)))
    return found
