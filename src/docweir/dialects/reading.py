"""What the two dialects do alike while they go through a config."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docweir.core.errors import ConfigError, KeyPath, Problem
from docweir.dialects.options import Options
from docweir.dialects.translation import Entry


@contextmanager
def checked(options: Options, part: KeyPath) -> Iterator[None]:
    """Keep the block's faults and the unknown keys, as spoiling that part, and go on after it."""
    try:
        yield
        options.finish()
    except ConfigError as error:
        options.translation.problems += [
            (part, Problem(problem.message, problem.path or options.path))
            for problem in error.problems
        ]


def with_pairs_joined(value: Any) -> Any:
    """JSON may escape an emoji as two UTF-16 units, which the readers leave apart."""
    if isinstance(value, dict):
        return {with_pairs_joined(key): with_pairs_joined(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(with_pairs_joined, value))
    if isinstance(value, str) and not value.isascii():
        return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return value


def is_python_class(written: str) -> bool:
    return ":" in written


def python_class(written: str, options: Options) -> Entry:
    """The user's own component, whose options are the keys that nobody has asked for."""
    where, _, name = written.rpartition(":")
    target = f"{options.from_here(where) if where.endswith('.py') else where}:{name}"
    made = Entry({target: options.rest()})
    made.origin = options.path
    return made
