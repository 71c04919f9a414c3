"""Which files Lucille's FileConnector takes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from docweir.clients.buckets import locate
from docweir.dialects.java.patterns import compiled
from docweir.sources.local_files import located
from docweir.sources.selection import Exclusion, Rule, Selection


class LucilleSelection(Selection):
    """Patterns fit the whole of a file's name, of an object's key, or of an entry's path."""

    def __init__(
        self,
        include: Sequence[str],
        exclude: Sequence[str],
        skipped_folders: Sequence[str],
        config_folder: Path,
        *,
        hidden: bool,
        is_wanted: Callable[[str], bool] | None,
        on_unwanted: Callable[[str], None],
    ) -> None:
        """`on_unwanted` is told of each file that is there, but whose name rules it out."""
        super().__init__((), (), hidden=hidden, is_opened=lambda _: False, is_wanted=is_wanted)
        self._include, self._exclude, self._config_folder = include, exclude, config_folder
        self._skipped_urls = tuple(f"{one.rstrip('/')}/" for one in skipped_folders if locate(one))
        self._skipped = {self._real(one) for one in skipped_folders if not locate(one)}
        self._on_unwanted = on_unwanted

    def rule_for_name(self, name: str) -> Rule | None:
        return super().rule_for_name(name) if name == ".docweir" or not self.hidden else None

    def rule_for_folder(self, relative: str, folder_id: str) -> Rule | None:
        if located(folder_id, self._config_folder).is_symlink():
            return "linked"
        return "skipped" if self.skips(folder_id) else None

    def rule_for_file(self, relative: str, file_id: str) -> Rule | None:
        if file_id.startswith(self._skipped_urls):
            return "skipped"
        if rule := self.rule_for_entry(_name_of(file_id)):
            self._on_unwanted(file_id)
        return rule

    def rule_for_entry(self, name: str) -> Rule | None:
        if any(compiled(pattern).fullmatch(name) for pattern in self._exclude):
            return "exclude"
        if self._include and not any(compiled(one).fullmatch(name) for one in self._include):
            return "include"
        return "unhandled" if self._is_wanted and not self._is_wanted(name) else None

    def skips(self, folder_id: str) -> bool:
        return bool(self._skipped) and self._real(folder_id) in self._skipped

    def exclusion(self, rule: Rule, relative: str, entry_id: str) -> Exclusion:
        fitting = (one for one in self._exclude if compiled(one).fullmatch(_name_of(entry_id)))
        patterns = {"include": self._include, "exclude": fitting}.get(rule, ())
        return Exclusion(rule, entry_id, tuple(patterns))

    def _real(self, folder: str) -> str:
        return os.path.realpath(located(folder, self._config_folder))


def _name_of(file_id: str) -> str:
    return place.key if (place := locate(file_id)) else file_id.rpartition("/")[2]
