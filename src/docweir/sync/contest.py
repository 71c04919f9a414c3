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
        self,
        output: Output,
        record: int,
        rank: Rank,
        mark: bytes | None,
        given: KeySet,
        rewrite: bool,
    ) -> Claim | None:
        """Make or renew the record's claim. Returns it if the document has to be written."""
        others = self._claims.get(output.id)
        if others is None:
            key = next(self._new_keys)
            new = Claim(
                key,
                record,
                output.id,
                output.place,
                output.hash,
                LIVE,
                output.lineage,
                output.shape,
                mark,
                rank,
                mark,
            )
            self._claims[output.id] = [new]
            self.changed[key] = new
            given.add(key)
            return new

        here = [claim for claim in others if claim.place == output.place]
        own = next((claim for claim in here if claim.record == record), None)
        if own is None:
            key = next(self._new_keys)
            own = Claim(
                key, record, output.id, output.place, None, SHADOWED, None, None, None, rank
            )
            self.changed[key] = own
            others.append(own)
        elif own.key in given:
            raise RepeatedIdError
        given.add(own.key)

        rivals = [claim for claim in here if claim is not own and claim.state != STALE]
        wins = all((rank, record) < (rival.rank, rival.record) for rival in rivals)
        in_index = own.state == LIVE and not rewrite
        written = in_index and own.hash == output.hash
        own.patchable = in_index and output.others is not None and own.shape == output.shape
        own.inherited_before = own.inherited if own.state in (LIVE, DOUBT) else None
        now = (LIVE if wins else SHADOWED, output.hash, output.lineage, output.shape, mark)
        if (own.state, own.hash, own.lineage, own.shape, own.inherited) != now:
            own.state, own.hash, own.lineage, own.shape, own.inherited = now
            self.changed[own.key] = own
        own.rank = rank
        if not wins:
            return None
        for rival in rivals:
            if rival.state != SHADOWED:
                rival.state = SHADOWED
                self.changed[rival.key] = rival
        return None if written else own
