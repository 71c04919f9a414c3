"""The catalogue of the Norconex dialect, and its way of reading options."""

from typing import Any

from docweir.core.charset import check_encoding
from docweir.dialects import scalars
from docweir.dialects.catalogue import Catalogue
from docweir.dialects.norconex.matcher import METHODS, Matcher
from docweir.dialects.options import REQUIRED, Options

_IF_EXISTS = {"append": "append", "prepend": "prepend", "replace": "replace", "optional": "keep"}
_MATCHER_FLAGS = {
    "partial": "partial",
    "ignoreCase": "ignore_case",
    "ignoreDiacritic": "ignore_accents",
    "trim": "trim",
    "matchEmpty": "match_empty",
    "negateMatches": "negate",
    "replaceAll": "replace_all",
}


class NorconexOptions(Options):
    def matcher(self, name: str, *, required: bool = False) -> str | dict[str, Any] | None:
        """A TextMatcher, as an option of the type `Matcher` takes it. None if it has no pattern."""
        written = self.raw(name)
        if isinstance(written, dict):
            found = self.section(name)._as_matcher()
        else:
            found = self.maybe_text(name)
        if required and found is None:
            raise self.error(f"the option '{name}' is required, with a pattern.", name)
        return found

    def _as_matcher(self) -> str | dict[str, Any] | None:
        pattern, method = self.maybe_text("pattern"), self.choice("method", METHODS, "basic")
        others: dict[str, Any] = {"method": method} if method != "basic" else {}
        others |= {own: True for name, own in _MATCHER_FLAGS.items() if self.flag(name, False)}
        if pattern is None or not others:
            return pattern
        written = {"pattern": pattern, **others}
        self.get("pattern", lambda _: Matcher(**written).compiled)
        return written

    def if_exists(self, default: str = "append") -> str:
        """`onSet`, by its native name, as is `default`."""
        return _IF_EXISTS[self.choice("onSet", _IF_EXISTS)] if self.has("onSet") else default

    def target(self, default: str | None = REQUIRED, if_exists: str = "append") -> dict[str, Any]:
        """`toField` and `onSet`, as `into` and `if_exists`. A blank name counts as none."""
        into = self.text("toField") if default is REQUIRED else self.maybe_text("toField")
        if default is REQUIRED and not (into and into.strip()):
            raise self.error("'toField' should name a field.", "toField")
        into, if_exists = into if into and into.strip() else default, self.if_exists(if_exists)
        return {"into": into, "if_exists": if_exists if into else None}

    def reading(self) -> dict[str, Any]:
        """`fieldMatcher` and `sourceCharset`, as `field` and `encoding`."""
        self.reads_in_pieces()
        return {"field": self.matcher("fieldMatcher"), "encoding": self.encoding()}

    def encoding(self) -> str | None:
        """`sourceCharset`."""
        return self.maybe("sourceCharset", _encoding)

    def reads_in_pieces(self) -> None:
        """Accept `maxReadSize`. Text is never cut into pieces here."""
        self.maybe_whole("maxReadSize")


def _encoding(written: Any) -> str:
    check_encoding(name := scalars.text(written))
    return name


NORCONEX: Catalogue[NorconexOptions] = Catalogue(
    "norconex", "docweir.dialects.norconex", "com.norconex"
)
