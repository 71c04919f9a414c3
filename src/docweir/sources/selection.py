"""Which files count, by their names alone: the same on a disk, in a bucket and in an archive."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

Rule = Literal[
    "exclude",
    "include",
    "unhandled",
    "hidden",
    "temporary",
    "own",
    "moved",
    "loop",
    "dangling",
    "special",
    "linked",
    "skipped",
]
"""Why a file or folder is passed over."""

_LITTER_PREFIXES = ("~$", ".~lock.", ".#")
_LITTER_NAMES = ("thumbs.db", "desktop.ini", ".ds_store")


class Exclusion(NamedTuple):
    rule: Rule
    at: str
    """The id of what the rule applies to, which may be a folder above. A folder's ends in `/`."""
    patterns: tuple[str, ...]
    """Those of `exclude` that fit, or those of `include`, of which none does."""


class Selection:
    """`relative` is always the path below the entry of `paths`, with `/` between its steps."""

    def __init__(
        self,
        include: Sequence[str],
        exclude: Sequence[str],
        *,
        hidden: bool,
        is_opened: Callable[[str], bool],
        is_wanted: Callable[[str], bool] | None,
    ) -> None:
        """`is_opened` tells the archives, whose members are chosen in their place."""
        self._include, self._exclude = include, exclude
        self._included = _matcher(include) if include else None
        self._excluded = _matcher(exclude) if exclude else None
        self._is_opened, self._is_wanted = is_opened, is_wanted
        self.hidden = hidden

    def rule_for_name(self, name: str) -> Rule | None:
        if name == ".docweir":
            return "own"
        if name.startswith(_LITTER_PREFIXES) or name.lower() in _LITTER_NAMES:
            return "temporary"
        if name.startswith("~") and name.lower().endswith(".tmp"):
            return "temporary"
        return "hidden" if name.startswith(".") and not self.hidden else None

    def rule_for_folder(self, relative: str, folder_id: str) -> Rule | None:
        excluded = self._excluded and self._excluded(relative + "/", folder_id + "/")
        return "exclude" if excluded else None

    def rule_for_file(self, relative: str, file_id: str) -> Rule | None:
        if self._excluded and self._excluded(relative, file_id):
            return "exclude"
        if self._included and not self._included(relative, file_id):
            return None if self._is_opened(relative) else "include"
        if self._is_wanted and not self._is_wanted(relative):
            return None if self._is_opened(relative) else "unhandled"
        return None

    def rule_for_path(self, below: str, relative: str, file_id: str) -> Rule | None:
        """For a file that is not reached folder by folder. `below` is its unchecked steps."""
        rules = map(self.rule_for_name, below.split("/"))
        return next(filter(None, rules), None) or self.rule_for_file(relative, file_id)

    def exclusion(self, rule: Rule, relative: str, entry_id: str) -> Exclusion:
        fitting = (pattern for pattern in self._exclude if _matcher([pattern])(relative, entry_id))
        patterns = {"include": self._include, "exclude": fitting}.get(rule, ())
        return Exclusion(rule, entry_id, tuple(patterns))


def _matcher(patterns: Sequence[str]) -> Callable[[str, str], bool]:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX

    def compiled(some: list[str]) -> Callable[[str], bool]:
        # A pattern that fits a folder takes in all that is below it.
        whole = [form for p in some for form in (p, p.rstrip("/") + "/**/*")]
        return glob.compile(whole, flags=flags).match if whole else lambda path: False

    plain = [pattern.removeprefix("./") for pattern in patterns]
    below = compiled([p if "/" in p.rstrip("/") else f"**/{p}" for p in plain])
    # Folders above the root are not the source's: `**/drafts/**` must not fit `/drafts/docs/a`.
    by_id = compiled([p for p in plain if "/" in p.rstrip("/") and not p.startswith("*")])
    return lambda relative, whole_id: below(relative) or by_id(whole_id)
