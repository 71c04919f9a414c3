"""What became of a path or an id: choosing what the name means, and gathering its story."""

import os
from pathlib import Path

from docweir.config.native import Config
from docweir.core.component import Context, bind
from docweir.core.errors import ConfigError
from docweir.core.kinds import Stream
from docweir.project.findings import MOST_FINDINGS, Finding, Story
from docweir.project.state import State, look_at
from docweir.project.why_disk import tell_change, tell_obstacle, tell_unread
from docweir.project.why_ledger import Teller, run_advice, tell_departures, tell_gap
from docweir.sources.files import Files
from docweir.sources.local_files import Sighting
from docweir.sources.selection import Exclusion
from docweir.sources.walk import prefix_of, printable
from docweir.sources.web.addresses import normal_url
from docweir.sync.ledger.history import History
from docweir.sync.ledger.inquiry import KnownItem
from docweir.sync.ledger.scopes import Scope, Scopes

__all__ = ["Finding", "Story", "why"]


def why(config_file: Path, name: str) -> Story:
    config = Config(config_file)
    context = Context(config.path.parent, _own_paths=_own_paths(config))
    sources = config.sources()
    readers = {s.name: s.source for s in sources if isinstance(s.source, Files)}
    for reader in readers.values():
        bind(reader, context)
    feeds = {
        os.path.realpath(path): source.name
        for source in sources
        if isinstance(source.source, Stream)
        for path in source.source._watched_paths()
    }
    name = feeds.get(os.path.realpath(name)) or feeds.get(
        os.path.realpath(context.folder / name), name
    )
    with look_at(config.state_folder()) as state:
        return _Question(state, readers, context.folder).answer(name)


def _own_paths(config: Config) -> tuple[Path, ...]:
    try:
        return config.settings().own_paths
    except ConfigError:  # such as a sink's password that is not set
        return (config.state_folder(), config.path)


class _Question:
    def __init__(self, state: State, readers: dict[str, Files], folder: Path) -> None:
        self._state, self._readers, self._folder = state, readers, folder
        self._scopes, self._history = Scopes(state.db), History(state.db)
        self._advice = run_advice(state)

    def answer(self, name: str) -> Story:
        """The first meaning that anything is known of: a path from the working folder, a path
        from the config's, or an id."""
        given = os.path.expanduser(name)
        paths = list(
            dict.fromkeys(Path(os.path.abspath(top / given)) for top in (Path(), self._folder))
        )
        for path in paths:
            if (story := self._of_path(path)).findings:
                return story
        ids = [*filter(None, [normal_url(name)]), printable(name)]
        for path in paths:
            # The file may be gone, and is then known by its id alone.
            ids += filter(None, (reader._local.id_of(path) for reader in self._readers.values()))
            if path.is_relative_to(self._folder) and path != self._folder:
                ids.append(printable(path.relative_to(self._folder).as_posix()))
        for one in dict.fromkeys(ids):
            if (story := self._of_id(one)).findings:
                return story
        for path in paths:
            if (story := self._of_path(path, even_if_absent=True)).findings:
                return story
        return self._of_stranger(name, paths)

    def _of_path(self, path: Path, *, even_if_absent: bool = False) -> Story:
        """Without `even_if_absent`, a path that may not exist must be known to the ledger."""
        sightings = {
            source: sighting
            for source, reader in self._readers.items()
            if (sighting := reader._local.sight(path))
        }
        story = Story(next((one.id for one in sightings.values()), printable(str(path))))
        passed_over = []
        for source, reader in self._readers.items():
            sighting = sightings.get(source)
            if sighting is None:
                self._tell_roots(story, source, reader._local.roots_under(path))
            elif self._tell_known(story, source, sighting):
                story.id = sighting.id
            elif isinstance(sighting.outcome, Exclusion):
                passed_over.append((source, sighting))
            elif sighting.version or (sighting.outcome and even_if_absent):
                self._tell_unknown(story, source, sighting)
        # That one source passes it over says nothing, where another reads it.
        if not story.findings and os.path.lexists(path):
            for source, sighting in passed_over:
                self._tell_unknown(story, source, sighting)
        return story

    def _tell_roots(self, story: Story, source: str, roots: list[str]) -> None:
        """For a folder above entries of `paths`."""
        prefixes = [prefix_of(root) if self._is_folder(root) else root for root in roots]
        if prefixes and (scope := self._scopes.under(prefixes, source)):
            Teller(story, self._state, scope).tell()
            self._tell_gaps(story, source, None, prefixes)

    def _is_folder(self, root: str) -> bool:
        return not (self._folder / os.path.expanduser(root)).is_file()

    def _tell_known(self, story: Story, source: str, sighting: Sighting) -> bool:
        if scope := self._scopes.item(sighting.id, source):
            self._tell_scope(story, scope)
        elif scope := self._scopes.under([prefix_of(sighting.id)], source):
            Teller(story, self._state, scope).tell()
            self._tell_gaps(story, source, prefix_of(sighting.id), [prefix_of(sighting.id)])
            if not sighting.is_folder:
                folder = KnownItem(source, sighting.id, None, 0)
                self._tell_disk(story, folder, sighting)
        return scope is not None

    def _tell_unknown(self, story: Story, source: str, sighting: Sighting) -> None:
        prefix = prefix_of(sighting.id)
        excluded = isinstance(sighting.outcome, Exclusion)
        if not excluded and self._tell_gaps(story, source, prefix, [prefix]):
            return
        last_run = next((run.started for run in self._history.runs()), None)
        obstacle = tell_obstacle(source, sighting, to_be_removed=False)
        story.add(obstacle or tell_unread(source, sighting, last_run, self._advice))
        self._tell_departures(story, sighting.id)

    def _of_id(self, name: str) -> Story:
        story, scopes = Story(name), self._scopes
        scope = scopes.item(name) or scopes.record(name) or scopes.document(name)
        if scope := scope or scopes.under([prefix_of(name)]):
            self._tell_scope(story, scope)
        else:
            self._tell_gaps(story, None, name, [])
            self._tell_departures(story, name)
        return story

    def _tell_scope(self, story: Story, scope: Scope) -> None:
        teller = Teller(story, self._state, scope)
        teller.tell()
        for item in teller.inquiry.items().first if scope.kind != "items" else ():
            self._tell_gaps(story, item.source, item.id, [])
            reader = self._readers.get(item.source)
            if reader and (sighting := reader._local.sight_id(item.id)):
                self._tell_disk(story, item, sighting)

    def _tell_disk(self, story: Story, item: KnownItem, sighting: Sighting) -> None:
        deletes = self._readers[item.source].deletes
        to_be_removed = deletes and story.document_count > 0
        finding = tell_obstacle(item.source, sighting, to_be_removed=to_be_removed)
        if finding is None and not (sighting.outcome is None and story.counts["held"]):
            finding = tell_change(item, sighting, self._advice, deletes)
        if finding and not (finding.status == "unreachable" and story.counts["unreachable"]):
            story.add(finding)

    def _tell_gaps(
        self, story: Story, source: str | None, name: str | None, prefixes: list[str]
    ) -> bool:
        """The gaps that cover the name, and those under the prefixes. Whether there were any."""
        findings = []
        for gap in self._history.gaps():
            covers = name is not None and name.startswith(gap.prefix)
            if source in (None, gap.source) and (covers or gap.prefix.startswith(tuple(prefixes))):
                findings.append(tell_gap(gap, self._history, whole=covers))
        story.add(*findings[:MOST_FINDINGS], total=len(findings))
        return bool(findings)

    def _tell_departures(self, story: Story, name: str) -> None:
        departures = self._history.departures(name, MOST_FINDINGS, under=name.rstrip("/") + "/")
        tell_departures(story, departures, self._history)

    def _of_stranger(self, name: str, paths: list[Path]) -> Story:
        story = Story(printable(name))
        if path := next((path for path in paths if os.path.lexists(path)), None):
            if any(reader._local.roots_under(path) for reader in self._readers.values()):
                message = "Never seen: no run has read a file in this folder."
                story.add(Finding("new", story.id, message, self._advice))
            else:
                entries = ", ".join(e for reader in self._readers.values() for e in reader.paths)
                where = f" ({entries})" if entries else ""
                message = f"Never seen: it is outside the `paths` of every source{where}."
                advice = "To index it, add it or its folder to a source's `paths`."
                story.add(Finding("outside", story.id, message, advice))
            return story
        message = "Never seen: there is no such file, and no item, record or document has this id."
        advice = "Check the spelling. For a row that could not be read, ask about its file."
        for parent in _parents(story.id):
            if self._of_id(parent).findings:
                message = f"No document has this id now. It would be a part of '{parent}'."
                advice = f"Ask about '{parent}' to see what became of that."
                break
        story.add(Finding("missing", story.id, message, advice))
        return story


def _parents(name: str) -> list[str]:
    """The ids that a part's id may be built on, the nearest first."""
    return [name[:end] for end in range(len(name) - 1, 0, -1) if name[end] in "#!"][:3]
