"""Deciding what a finished document means for the claims to its id. No I/O."""

from collections.abc import Iterator

from docweir.sync.keyset import KeySet
from docweir.sync.ledger.claims import Claim, Rank
from docweir.sync.ledger.schema import DOUBT, LIVE, SHADOWED, STALE
from docweir.workers.messages import Output


class RepeatedIdError(Exception):
    """The record has given this document before."""


class Contests:
    """The claims to some ids, read from the ledger, and the changes to write back to it."""

    def __init__(self, claims: dict[str, list[Claim]], new_keys: Iterator[int]) -> None:
        self._claims = claims
        self._new_keys = new_keys
        self.changed: dict[int, Claim] = {}

    def enter(
        self, output: Output, record: int, rank: Rank, given: KeySet, rewrite: bool
    ) -> Claim | None:
        """Make or renew the record's claim. Returns it if the document has to be written."""
        others = self._claims.get(output.id)
        if others is None:
            key = next(self._new_keys)
            new = Claim(
                key, record, output.id, output.place, output.hash, LIVE, output.lineage, rank
            )
            self._claims[output.id] = [new]
            self.changed[key] = new
            given.add(key)
            return new

        here = [claim for claim in others if claim.place == output.place]
        own = next((claim for claim in here if claim.record == record), None)
        if own is None:
            own = Claim(
                next(self._new_keys), record, output.id, output.place, None, DOUBT, None, rank
            )
            others.append(own)
        elif own.key in given:
            raise RepeatedIdError
        given.add(own.key)
        own.rank = rank

        rivals = [claim for claim in here if claim is not own and claim.state != STALE]
        wins = all((rank, record) < (rival.rank, rival.record) for rival in rivals)
        written = own.state == LIVE and own.hash == output.hash
        state = LIVE if wins else SHADOWED
        if (own.state, own.hash, own.lineage) != (state, output.hash, output.lineage):
            own.state, own.hash, own.lineage = state, output.hash, output.lineage
            self.changed[own.key] = own
        if not wins:
            return None
        for rival in rivals:
            if rival.state != SHADOWED:
                rival.state = SHADOWED
                self.changed[rival.key] = rival
        return own if rewrite or not written else None
