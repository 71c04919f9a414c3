"""Translating a Lucille config: its connectors, pipelines, indexer and settings."""

from collections.abc import Iterator
from typing import Any

from docweir.core.errors import KeyPath, Problem
from docweir.dialects import scalars
from docweir.dialects.lucille.base import LUCILLE, LucilleOptions
from docweir.dialects.lucille.conditions import condition_of
from docweir.dialects.lucille.indexer import indexing
from docweir.dialects.reading import checked, is_python_class, python_class
from docweir.dialects.translation import UNSET_VARIABLE, Entry, Translation

_PART_OF_KEY = {"connectors": "sources", "pipelines": "pipelines"}
_PLAIN_LOADING = {"incremental": False, "deletes": False, "pass_through": True}


def translate(translation: Translation) -> None:
    top = LucilleOptions(translation.root, (), translation)
    # Users keep their own variables among the top-level keys.
    top.meaningless("zookeeper", "kafka", "log")
    sink: Entry | None = None
    last_stages: list[Entry] = []
    for indexer in _blocks(top, "indexer", ("sink",)):
        with checked(indexer, ("sink",)):
            sink, last_stages = indexing(indexer)
    pipelines, threads = _pipelines(top, last_stages)
    translation.data = {
        "sources": _sources(top),
        "pipelines": pipelines,
        **({"sink": sink} if sink else {}),
        **_settings(top, threads),
    }
    for path, name in _unset_variables(translation.root, ()):
        part = (_PART_OF_KEY.get(str(path[0]), "sink"),)
        problem = Problem(f"the environment variable {name} is not set.", path)
        if path[0] == "pipelines":
            translation.unset += [((*part, one), problem) for one in pipelines]
        else:
            translation.unset.append((part, problem))


def _unset_variables(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unset_variables(inner, (*path, step))
    elif isinstance(value, str):
        yield from ((path, name) for name in UNSET_VARIABLE.findall(value))


def _blocks(top: LucilleOptions, name: str, part: KeyPath) -> Iterator[LucilleOptions]:
    """The entries of a required list, or the one map."""
    found: list[LucilleOptions] = []
    with checked(top.apart({}), part):
        if name == "indexer":
            found = [top.apart(top.mapping(name), name)]
        else:
            listed = top.get(name, scalars.mappings)
            found = [top.apart(data, name, number) for number, data in enumerate(listed)]
    return iter(found)


def _sources(top: LucilleOptions) -> list[Entry]:
    sources = []
    for number, options in enumerate(_blocks(top, "connectors", ("sources",)), 1):
        with checked(options, ("sources",)):
            name, written = options.text("name", f"connector_{number}"), options.text("class")
            pipeline: str | list[Entry] = options.maybe_text("pipeline") or []
            if is_python_class(written):
                prefix = options.maybe_text("docIdPrefix")
                made = python_class(written, options)
                made |= {"id_prefix": prefix} if prefix else {}
            else:
                (made,) = LUCILLE.translate("connector", written, options)
            source = Entry({"name": name, **made, "pipeline": pipeline})
            for key, value in _PLAIN_LOADING.items():
                source.setdefault(key, value)
            source.origin = options.path
            sources.append(source)
    return sources


def _pipelines(top: LucilleOptions, last: list[Entry]) -> tuple[dict[str, Any], list[int | None]]:
    pipelines: dict[str, Any] = {}
    threads = []
    for options in _blocks(top, "pipelines", ("pipelines",)):
        with checked(options, ("pipelines",)):
            name = options.text("name")
            if name in pipelines:
                raise options.error(f"two pipelines are named '{name}'. Rename one.", "name")
            stages = pipelines[name] = [Entry({"lucille.publish": {}})]
            taken: set[str] = set()
            for number, data in enumerate(options.get("stages", scalars.mappings)):
                stage = options.apart(data, "stages", number)
                with checked(stage, ("pipelines", name)):
                    stages += stage_entries(stage)
                    _claim_name(stage, taken)
            stages += last
            threads.append(options.maybe_whole("threads"))
            options.rest()
    return pipelines, threads


def _claim_name(stage: LucilleOptions, taken: set[str]) -> None:
    if (name := stage.maybe_text("name")) and stage.flag("enabled", True):
        if name in taken:
            raise stage.error(f"two stages are named '{name}'. Rename one.", "name")
        taken.add(name)


def stage_entries(options: LucilleOptions) -> list[Entry]:
    name, enabled = options.maybe_text("name"), options.flag("enabled", True)
    condition, written = condition_of(options), options.text("class")
    if is_python_class(written):
        entries = [python_class(written, options)]
    else:
        entries = LUCILLE.translate("stage", written, options)
    if not (enabled and entries):
        return []
    if condition and (len(entries) > 1 or "when" in entries[0]):
        # The condition is tested once, before any of them has changed the document.
        entries = [Entry({"if": condition, "then": entries})]
        entries[0].origin = options.path
    elif condition:
        entries[0]["when"] = condition
    if name:
        for one in entries:
            one["name"] = name
    return entries


def _settings(top: LucilleOptions, threads: list[int | None]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    blocks = top.apart({name: top.raw(name) for name in ("worker", "runner", "publisher")})
    with checked(blocks, ("workers",)):
        worker = blocks.section("worker")
        usual = worker.whole("threads", 1)
        settings["workers"] = max([own or usual for own in threads], default=usual)
        settings["limits"] = {"record_seconds": worker.whole("maxProcessingSecs", 600)}
        worker.meaningless("exitOnTimeout", "enableHeartbeat", "pipeline", "maxRetries")
        blocks.section("runner").meaningless("connectorTimeout", "metricsLoggingLevel")
        blocks.section("publisher").meaningless("queueCapacity", "maxPendingDocs")
    return settings
