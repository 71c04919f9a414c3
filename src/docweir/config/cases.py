"""The section `tests`: inputs, each with what the pipeline should make of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docweir.config.foreign import ForeignFile
from docweir.config.reading import ConfigFile
from docweir.core.errors import ConfigError, KeyPath, Problems, unknown
from docweir.core.options import option, relative_to, validate_options

_INLINE = ("id", "fields", "content")


class CaseKeys:
    name: str = option(..., "What the test shows.", min_length=1)
    file: Path | None = option(None, "The input, read as `docweir try` reads it.")
    id: str = option("test", "The id of an input that is written here.", min_length=1)
    fields: dict[str, Any] = option({}, "Its fields.")
    content: str | None = option(None, "Its blob, as text.")
    source: str | None = option(None, "Use this source's handlers and pipeline.")
    pipeline: str | None = option(None, "Use this one of `pipelines`.")
    expect: dict[str, Any] | None = option(None, "What should come out.")


class Expectation:
    documents: list[dict[str, Any]] | None = option(
        None,
        "Some fields of some documents, in any order. null says that a field is absent, and "
        "`{contains: words}` that its text has those words.",
    )
    count: int | None = option(None, "How many documents come out.", ge=0)
    dropped: bool | str | None = option(
        None, "Whether a document is dropped, or words of the reason."
    )
    failed: bool | str = option(False, "Whether a document fails, or words of the cause.")
    deleted: bool | None = option(None, "Whether a record is turned into a delete.")

    def __init__(self, given: dict[str, Any]) -> None:
        vars(self).update(validate_options(Expectation, given))


@dataclass(frozen=True)
class Case:
    name: str
    path: KeyPath
    line: int
    file: Path | None
    id: str
    fields: dict[str, Any]
    content: str | None
    source: str | None
    pipeline: str | None
    expect: Expectation
    needs_sources: bool
    """If not, the test runs though a source lacks its password."""


def read_cases(config: ConfigFile | ForeignFile, problems: Problems) -> list[Case]:
    """The tests that are sound. The faults of the others go to `problems`."""
    data: dict[str, Any] = config.data or {}
    entries = data.get("tests") or []
    if not isinstance(entries, list):
        problems.add("'tests' should be a list, each entry starting with `- name:`.", "tests")
        return []
    cases: dict[str, Case] = {}
    for number, entry in enumerate(entries):
        path = ("tests", number)
        with problems.under(*path), relative_to(config.path.parent):
            case = _case(entry, data, path, config.line(path))
            if cases.setdefault(case.name, case) is not case:
                raise ConfigError(f"two tests are named '{case.name}'. Rename one.", option="name")
    return list(cases.values())


def refuse_unknown_sources(cases: list[Case], names: list[str], problems: Problems) -> None:
    for case in cases:
        if case.source is not None and case.source not in names:
            problems.add(unknown("source", case.source, names), *case.path, "source")


def _case(entry: Any, data: dict[str, Any], path: KeyPath, line: int) -> Case:
    if not isinstance(entry, dict):
        raise ConfigError("a test should be a map with a `name`, an input and `expect`.")
    problems = Problems()
    with problems.under():
        keys = validate_options(CaseKeys, entry)
    if isinstance(entry.get("expect"), dict | None):
        with problems.under("expect"):
            expect = _expectation(entry.get("expect") or {})
    _check_input(entry, problems)
    _check_route(entry, data, problems)
    problems.raise_any()
    has_own_pipeline = "pipeline" in data or bool(data.get("pipelines"))
    needs_sources = bool(keys["file"]) or keys["source"] is not None or not has_own_pipeline
    del keys["expect"]
    return Case(**keys, expect=expect, path=path, line=line, needs_sources=needs_sources)


def _expectation(given: dict[str, Any]) -> Expectation:
    expect = Expectation(given)
    if all(value is None for value in given.values()):
        raise ConfigError(
            "this test expects nothing. Give `expect` one of documents, count, dropped, failed "
            "or deleted."
        )
    documents, count = expect.documents, expect.count
    if documents is not None and not (documents and all(documents)):
        raise ConfigError(
            "'documents' should list at least one field for each document. For their number "
            "alone, write `count`.",
            option="documents",
        )
    if documents and count is not None and count < len(documents):
        raise ConfigError(f"'count' is below the {len(documents)} of 'documents'.", option="count")
    for name, words in (("dropped", expect.dropped), ("failed", expect.failed)):
        if isinstance(words, str) and not words.strip():
            raise ConfigError(f"'{name}' should be true, false or some words.", option=name)
    return expect


def _check_input(entry: dict[str, Any], problems: Problems) -> None:
    inline = [key for key in _INLINE if entry.get(key) is not None]
    if entry.get("file") is None and not inline:
        problems.add("this test has no input. Give it a `file`, or `fields` or `content`.")
    elif entry.get("file") is not None and inline:
        problems.add(f"a test has a `file` or `{inline[0]}`, not both. Keep one.", inline[0])


def _check_route(entry: dict[str, Any], data: dict[str, Any], problems: Problems) -> None:
    named = list(data["pipelines"]) if isinstance(data.get("pipelines"), dict) else []
    chosen = entry.get("pipeline")
    if chosen is not None:
        if isinstance(chosen, str | int) and str(chosen) not in named:
            problems.add(unknown("pipeline", chosen, named), "pipeline")
    elif len(named) > 1 and "pipeline" not in data:
        has_source = entry.get("source") or (entry.get("file") and data.get("sources"))
        if not has_source:
            problems.add(f"this test needs a `source`, or a `pipeline`: {', '.join(named)}.")
