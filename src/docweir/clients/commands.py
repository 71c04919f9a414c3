"""Running a user's command on some bytes, never through a shell."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from docweir.core.blob import Blob
from docweir.core.charset import decode
from docweir.core.errors import DocumentError, DocweirError, TransientError
from docweir.core.options import Duration, Size, option, size_text
from docweir.core.spool import spool

_LOOK_EVERY = 0.05
_LAST_WORDS = 300
_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,10}$")


class CommandOptions:
    """Gives a component the options for `piped`."""

    command: list[str] = option(
        ...,
        "The program and its arguments, which no shell reads. `{input}` and `{output}` stand for "
        "files; without them, standard input and output are used.",
        min_length=1,
    )
    environment: dict[str, str] = option({}, "Variables to add to the environment.")
    timeout: Duration = option("2m", "After this the command is killed.", fingerprint=False)
    max_size: Size = option("512MiB", "Most bytes that the command may write.")


@dataclass
class Workplace:
    """The files of one call."""

    folder: Path
    input: Path

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def stdout(self) -> Path:
        return self.folder / "stdout"

    @property
    def stderr(self) -> Path:
        return self.folder / "stderr"


@contextmanager
def workplace(given: Blob) -> Iterator[Workplace]:
    """The input is a copy, which keeps only the extension of its name."""
    with tempfile.TemporaryDirectory(prefix="docweir-") as name:
        suffix = _SUFFIX.search(given.name or "")
        place = Workplace(Path(name), Path(name, f"input{suffix[0] if suffix else ''}"))
        with given.open() as source, place.input.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        yield place


def require_program(program: str, folder: Path) -> None:
    if not shutil.which(folder / program if os.path.dirname(program) else program):
        raise DocweirError(f"there is no program '{program}' that can be run")


def filled(command: Sequence[str], values: Mapping[str, object]) -> list[str]:
    """In one pass, so that a value is never read for placeholders."""
    placeholder = re.compile("|".join(map(re.escape, values)))
    arguments = [placeholder.sub(lambda found: str(values[found[0]]), one) for one in command]
    for written, argument in zip(command, arguments, strict=True):
        if "\0" in argument or (argument.startswith("-") and not written.startswith("-")):
            raise DocumentError(
                f"the argument {argument!r:.60} would not reach the program as text"
            )
    return arguments


def piped(options: CommandOptions, given: Blob, folder: Path, doc_id: str) -> Blob:
    """What the command makes of the bytes."""
    written = " ".join(options.command)
    environment = os.environ | options.environment | {"DOCWEIR_ID": doc_id.replace("\0", "")}
    with workplace(given) as place:
        arguments = filled(options.command, {"{input}": place.input, "{output}": place.output})
        run(options, arguments, place, folder, environment, is_piped="{input}" not in written)
        result = place.output if "{output}" in written else place.stdout
        if not result.is_file():
            raise DocumentError(f"{options.command[0]} has written no file {{output}}")
        with result.open("rb") as stream:
            return spool(stream, "", options.max_size)


def run(
    options: CommandOptions,
    arguments: Sequence[str],
    place: Workplace,
    folder: Path,
    environment: Mapping[str, str],
    *,
    is_piped: bool,
) -> None:
    """Files take the place of pipes, so nothing blocks. The command stays in the worker's process
    group, and ends with it."""
    program, allowance = arguments[0], options.max_size + place.input.stat().st_size
    with (
        open(place.input if is_piped else os.devnull, "rb") as stdin,
        place.stdout.open("wb") as out,
        place.stderr.open("wb") as err,
    ):
        try:
            process = subprocess.Popen(
                arguments, stdin=stdin, stdout=out, stderr=err, cwd=folder, env=environment
            )
        except OSError as error:
            raise TransientError(f"{program} could not be started: {error.strerror}") from None
    deadline = time.monotonic() + options.timeout
    try:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LOOK_EVERY)
            if _size_of(place.folder) > allowance:
                raise DocumentError(
                    f"{program} wrote more than {size_text(options.max_size)} (max_size)"
                )
            if process.returncode is None and time.monotonic() > deadline:
                raise DocumentError(f"{program} took more than {options.timeout:g} s (timeout)")
    finally:
        kill_with_children(process)
    if code := process.returncode:
        how = f"ended with code {code}" if code > 0 else f"was killed by signal {-code}"
        raise DocumentError(f"{program} {how}: {_last_words(place.stderr)}".removesuffix(": "))


def kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    import psutil

    if process.poll() is None:
        children = []
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in children:
            with suppress(psutil.Error):
                child.kill()
        process.wait()


def _size_of(folder: Path) -> int:
    size = 0
    for file in folder.iterdir():
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size


def _last_words(stderr: Path) -> str:
    with stderr.open("rb") as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - _LAST_WORDS, 0))
        return " ".join(decode(stream.read()).split())
