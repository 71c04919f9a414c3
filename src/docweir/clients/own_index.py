"""Which index the sink of a config writes to, so that a source can refuse to read it.

An index is known by marks that its server gives, as aliases and hosts have many names.
"""

from collections.abc import Callable
from dataclasses import dataclass

from docweir.core.component import Component, Context


@dataclass(frozen=True)
class OwnIndex:
    context: Context
    marks: Callable[[], set[str]]
    written_as: str
    """The name that writes go to. In a rebuild it is that of the new index."""


_of_started_sinks: dict[Component, tuple[str, OwnIndex]] = {}


def announce(sink: Component, family: str, marks: Callable[[], set[str]], written_as: str) -> None:
    _of_started_sinks[sink] = family, OwnIndex(sink.context, marks, written_as)


def withdraw(sink: Component) -> None:
    _of_started_sinks.pop(sink, None)


def own_index(context: Context, family: str, marks: Callable[[], set[str]]) -> OwnIndex | None:
    """The sink's index, if it is among those of the `marks`. Other configs' sinks do not count."""
    for its_family, index in list(_of_started_sinks.values()):
        its = index.context
        is_ours = (its.state_folder, its._generation) == (context.state_folder, context._generation)
        if is_ours and context.state_folder and its_family == family and index.marks() & marks():
            return index
    return None
