"""Deciding what a finished document means for the claims to its id. No I/O of its own."""

from collections.abc import Callable, Iterator

from docweir.core.heritage import UNKNOWN
from docweir.sync.keyset import KeySet
from docweir.sync.ledger.claims import Claim, Rank
from docweir.sync.ledger.schema import LIVE, OWED, SHADOWED
from docweir.sync.work import RecordWork
from docweir.workers.messages import Output

_Document = tuple[str, str]
"""Its id and place."""

_Stored = tuple[bytes | None, int, str | None, bytes | None, bytes | None]


class RepeatedIdError(Exception):
    """The record has given this document before."""


class Contests:
    """Each document has at most one holder, and a claim has only that one to beat. If a better
    claim lies shadowed, `Claims.settle_contests` finds it later."""

    def __init__(
        self,
        holders: dict[_Document, Claim],
        find_set_aside: Callable[[int, str, str], Claim | None],
        new_keys: Iterator[int],
        *,
        rewrite: bool,
    ) -> None:
        self._holders = holders
        self._find_set_aside = find_set_aside
        self._new_keys = new_keys
        self._rewrite = rewrite
        self._shadowed: dict[tuple[int, _Document], Claim] = {}
        self.changed: dict[int, Claim] = {}
        """To be written back to the ledger."""

    def enter(
        self, output: Output, record: RecordWork, rank: Rank, mark: bytes | None, given: KeySet
    ) -> Claim | None:
        """Make or renew the record's claim. Returns it if the document has to be written."""
        document = (output.id, output.place)
        holder = self._holders.get(document)
        own = holder if holder and holder.record == record.key else None
        if own is None and (holder or record.known):
            own = self._shadowed.get((record.key, document))
            own = own or self._find_set_aside(record.key, *document)
        wins = holder is None or holder is own or (rank, record.key) < (holder.rank, holder.record)
        now: _Stored = (output.hash, LIVE if wins else SHADOWED, output.lineage, output.shape, mark)

        written = False
        if own is None:
            own = Claim(next(self._new_keys), record.key, output.id, output.place, *now, rank)
            own.inherited_before = UNKNOWN if holder else mark
            self.changed[own.key] = own
        elif own.key in given:
            raise RepeatedIdError
        else:
            in_index = own.state == LIVE and not self._rewrite
            written = in_index and own.hash == output.hash
            own.patchable = in_index and output.others is not None and own.shape == output.shape
            own.inherited_before = own.inherited if holder is own and own.state != OWED else UNKNOWN
            own.rank = rank
            if (own.hash, own.state, own.lineage, own.shape, own.inherited) != now:
                own.hash, own.state, own.lineage, own.shape, own.inherited = now
                self.changed[own.key] = own
        given.add(own.key)

        if holder and holder is not own:
            loser = holder if wins else own
            loser.state = SHADOWED
            self._shadowed[loser.record, document] = self.changed[loser.key] = loser
        if not wins:
            return None
        self._holders[document] = own
        return None if written else own
