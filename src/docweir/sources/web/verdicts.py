"""The end of a crawl: which URLs are one document, and what may leave the index."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from docweir.clients.http import shown
from docweir.core.kinds import LULL, Gap, Item
from docweir.sources.web.addresses import place_of, site_of
from docweir.sources.web.cache import CRAWLED, PARTIAL, Cache
from docweir.sources.web.frontier import START, UNLINKED, Frontier, Node
from docweir.sources.web.listed import failure, passed_over
from docweir.sources.web.requests import MOST_REDIRECTS
from docweir.sources.web.visits import NOINDEX

_MOST_FORMS_OF_A_PAGE = 5
_MOST_MERGED_PAGES = 2
_LOGIN_PATH = re.compile(r"/(log[-_]?[io]n|sign[-_]?in|sso|saml2?|oauth2?|authorize)\b", re.I)


class Verdicts:
    def __init__(self, frontier: Frontier, cache: Cache) -> None:
        self._frontier, self._cache = frontier, cache
        self._first_doubt = ""
        self._doubts = 0
        self.distrust_absences = False
        """A start URL is missing, so the whole site may be, for now."""

    @property
    def is_complete(self) -> bool:
        return not self._doubts

    def doubt(self, cause: str) -> None:
        """Some pages may not have been found."""
        if cause != self._first_doubt:
            self._first_doubt = self._first_doubt or cause
            self._doubts += 1

    def conclude(self) -> Iterator[Item | Gap]:
        yield from self._judge_copies()
        yield from self._judge_redirects()
        for node in () if self.distrust_absences else self._frontier.all("gone"):
            yield passed_over(node.url, node.detail)
            self._cache.forget(node.url)
        for node in self._frontier.all("moved") if self.is_complete else ():
            yield passed_over(node.url, f"it redirects to {shown(node.target)}")
        for node in self._frontier.all("passed"):
            if node.detail == NOINDEX:
                yield passed_over(node.url, "it says `noindex`", NOINDEX)
            elif self.is_complete:
                yield passed_over(node.url, node.detail)
        if self.is_complete:
            yield from self._forget_what_has_left()
        else:
            more = f" (and {self._doubts - 1:,} more)" * (self._doubts > 1)
            yield Gap("", f"the crawl is incomplete: {self._first_doubt.rstrip('.')}{more}")
        self._cache.mark(CRAWLED)

    def _forget_what_has_left(self) -> Iterator[Item]:
        for number, (url, _) in enumerate(self._cache.urls()):
            node = self._frontier.find(url)
            if node and node.state == "moved" and node.depth != UNLINKED and not node.detail:
                if node.led_elsewhere and node.target:
                    self._cache.keep_redirect(url, node.target)
            elif not (node and (node.state in ("page", "failed") or _gives_links(node))):
                self._cache.forget(url)
            if not number % 2000:
                yield LULL
        self._cache.unmark(PARTIAL)

    def _judge_copies(self) -> Iterator[Item]:
        pages = sum(1 for state in ("page", "copy") for _ in self._frontier.all(state))
        texts_naming = lru_cache(1000)(self._frontier.texts_naming)
        for node in self._frontier.all("copy"):
            named, original = node.target or "", self._end_of(node)
            # A template that names one URL on every page would leave just that one.
            is_credible = original is not None and (
                original.text_hash == node.text_hash
                or not (
                    original.depth == START
                    or named == f"{site_of(named)}/"
                    or texts_naming(named) > min(_MOST_FORMS_OF_A_PAGE, max(pages // 2, 1))
                )
            )
            if original and is_credible and _is_indexed(original):
                reason = f"its canonical URL is {original.url}"
                self._frontier.put(node._replace(state="passed", detail=reason))
            else:
                self._frontier.put(node._replace(state="page"))
                yield Item(node.url, node.detail, self._frontier.body(node.url))

    def _end_of(self, node: Node) -> Node | None:
        """Where redirects and canonical links lead. None for a loop, or if it was not fetched."""
        for _ in range(MOST_REDIRECTS):
            if not (following := self._frontier.find(node.target or "")):
                return None
            is_judged_copy = following.state == "passed" and following.target
            if following.state not in ("moved", "copy") and not is_judged_copy:
                return following
            node = following
        return None

    def _judge_redirects(self) -> Iterator[Item]:
        arrivals: Counter[str] = Counter()
        for node in self._frontier.all("moved"):
            if (node.was_page or self._cache.has(PARTIAL)) and not _keeps_its_path(node):
                arrivals[place_of(node.target)] += 1
        # Many pages that are merged into one look the same as many that are locked away.
        crowds = {place: count for place, count in arrivals.items() if count > 1}
        for node in self._frontier.all("moved"):
            if fault := self._fault_of_redirect(node, crowds.get(place_of(node.target), 1)):
                cause = f"{shown(node.url)} redirects to {shown(node.target)}, {fault}"
                # The links of a page that nothing links to would not count anyway.
                if node.depth != UNLINKED or self._cache.has(PARTIAL):
                    self.doubt(cause)
                self._frontier.put(node._replace(state="failed"))
                yield failure(node.url, cause)

    def _may_be_indexed(self, node: Node) -> bool:
        """Itself, or the pages to which it has led."""
        return (
            node.was_page or node.led_elsewhere or node.depth == START or self._cache.has(PARTIAL)
        )

    def _fault_of_redirect(self, node: Node, crowd: int) -> str | None:
        """Why the page may still be there, behind its redirect."""
        if not self._may_be_indexed(node) and self._cache.has(CRAWLED):
            return None
        last, end = self._last_redirect(node)
        if (end and end.is_login) or (
            _LOGIN_PATH.search(place_of(last.target)) and not _LOGIN_PATH.search(node.url)
        ):
            return "a login page. Has the login expired?"
        if not self._may_be_indexed(node):
            return None
        if end and end.state == "failed":
            return "which has failed"
        if end and (end.state == "gone" or end.text_hash):
            most = _MOST_MERGED_PAGES if node.for_good else 1
            if crowd > most and (node.was_page or not node.for_good):
                return f"as do {crowd - 1:,} other pages. If they are gone, add them to `exclude`"
            return None
        if (end and end.state == "moved") or last.hops >= MOST_REDIRECTS:
            return "and on without end"
        if node.depth == START or not node.for_good or crowd > _MOST_MERGED_PAGES:
            objection = (end.detail if end else last.detail) or "no link leads there"
            return f"which is not crawled: {objection}"
        return None

    def _last_redirect(self, node: Node) -> tuple[Node, Node | None]:
        """The last of a chain, and what it leads to. In a loop, that is a redirect again."""
        for _ in range(MOST_REDIRECTS + 1):
            following = self._frontier.find(node.target or "")
            if not (following and following.state == "moved"):
                break
            node = following
        return node, following


def _is_indexed(node: Node) -> bool:
    return node.state == "page" or (node.state == "failed" and node.was_page)


def _gives_links(node: Node) -> bool:
    """Whether it was fetched as a part of the crawl, though it may give no record."""
    return bool(node.text_hash) and node.depth != UNLINKED


def _keeps_its_path(node: Node) -> bool:
    return place_of(node.url) == place_of(node.target)
