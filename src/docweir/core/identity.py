"""Hashing components by all that shapes their results."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pydantic

from docweir.core.blob import Blob
from docweir.core.component import Component, option_values
from docweir.core.copies import original
from docweir.core.options import declared_options
from docweir.core.usercode import code_files


def identity(component: Component) -> bytes:
    """A hash of a started component's options, revision, code and the files that it reads."""
    return digest(Describer(component.context.folder, code=True, contents=True).plain(component))


def digest(*descriptions: Any) -> bytes:
    return hashlib.sha256(ascii(descriptions).encode()).digest()[:16]


class Describer:
    """Gives values in a form that is the same in every process, wherever the project lies."""

    def __init__(self, folder: Path, *, code: bool, contents: bool) -> None:
        self._folder, self._code, self._contents = folder, code, contents

    def plain(self, value: Any) -> Any:
        if isinstance(value, Component):
            return self._component(value)
        if isinstance(value, Path):
            inside = value.is_relative_to(self._folder)
            name = (value.relative_to(self._folder) if inside else original(value)).as_posix()
            return (name, _content(value)) if self._contents else name
        if isinstance(value, Mapping):
            return [(self.plain(key), self.plain(inner)) for key, inner in value.items()]
        if isinstance(value, list | tuple):
            return [self.plain(inner) for inner in value]
        if isinstance(value, set | frozenset):
            return sorted(ascii(self.plain(inner)) for inner in value)
        if isinstance(value, pydantic.BaseModel):
            return self.plain(dict(value))
        if isinstance(value, re.Pattern):
            return (value.pattern, value.flags)
        if isinstance(value, str | int | float | bytes | None):
            return value
        return re.sub(r" at 0x\w+", "", repr(value))

    def _component(self, component: Component) -> Any:
        cls = type(component)
        declared = declared_options(cls)
        # Defaults are left out, so that a release that adds an option reprocesses nothing.
        options = {
            name: value
            for name, value in sorted(option_values(component).items())
            if declared[name].fingerprint and not _same(value, declared[name].default)
        }
        code = [Blob(file).digest() for file in code_files(cls)] if self._code else []
        return (cls.__name__, cls.revision, self.plain(options), code)


def _same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default and not isinstance(value, Path)


def _content(path: Path) -> Any:
    if path.is_file():
        return Blob(path).digest()
    if not path.is_dir():
        return None
    # A folder may hold a model of gigabytes, so its files count by size and time.
    files = sorted(files_under(path))
    statuses = ((file.relative_to(path).as_posix(), file.stat()) for file in files if file.exists())
    return [(name, status.st_size, status.st_mtime_ns) for name, status in statuses]


def files_under(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, as a stage would follow them, unless they lead back up."""
    with suppress(OSError):
        if path.is_file():
            yield path
        elif path.is_dir():
            real = path.resolve()
            if not any(folder.is_relative_to(real) for folder in above):
                for inner in path.iterdir():
                    yield from files_under(inner, (*above, real))
