"""Removing whole records, and the brake that holds too many at once."""

from docweir.sync.delivery import Delivery
from docweir.sync.settings import Brake
from docweir.sync.work import SourceWork

_WAY_OUT = "If they should go, run with --allow-mass-delete."


def remove_leaving(
    work: SourceWork, delivery: Delivery, brake: Brake | None, first_new_record: int
) -> None:
    """Delete what the source's leaving records gave, unless the brake holds it.

    Without a brake, earlier holds end too.
    """
    records = work.ledger.records
    records.release(work.key, all_of_them=brake is None)
    if brake and (losses := records.losses(work.key, first_new_record)):
        for group in brake.groups_to_hold(losses, records.census(work.key, first_new_record)):
            records.hold(work.key, group)
    records.condemn(work.key)
    delivery.delete_stale(work)
    records.finish_removals(work.key, work.run)


def remove_leftovers(
    work: SourceWork, delivery: Delivery, brake: Brake | None, first_new_record: int
) -> None:
    """Delete what former winners left under ids whose new winners could not be redone. The brake
    let those records go because their documents had heirs, so it has its say now."""
    losses = work.ledger.claims.owed_losses(work.key)
    if brake and losses:
        census = work.ledger.records.census(work.key, first_new_record)
        left = {
            group: (before, staying - losses.get(group, 0))
            for group, (before, staying) in census.items()
        }
        if brake.groups_to_hold(losses, left):
            work.counts.held += (count := sum(losses.values()))
            work.summary.warnings.append(
                f"The brake holds the old documents under ids that have passed to {count:,} "
                f"records of the source '{work.name}' that could not be redone. {_WAY_OUT}"
            )
            return
    delivery.delete_owed(work)


def report_holds(work: SourceWork, *, in_config: bool) -> None:
    for group, count in work.ledger.records.held(work.key).items():
        work.counts.held += count
        where = f"'{group}' in the source '{work.name}'" if group else f"the source '{work.name}'"
        why = "" if in_config else ", which has left the config"
        work.summary.warnings.append(
            f"The brake holds the removal of {count:,} record{'s' * (count != 1)} of "
            f"{where}{why}. {_WAY_OUT}"
        )
