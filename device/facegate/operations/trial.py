"""A tester's operations on a field trial."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from facegate.formats.fields import Option
from facegate.operations.operation import operation
from facegate.records import Roster
from facegate.records.door.trial_store import Export, Kind, TrialRecord, TrialStore
from facegate.trial_format import write_export


@operation("trial.mark")
def mark(
    roster: Roster, numbers: Sequence[int], kind: Kind, by: str | None, *, actor: str
) -> list[TrialRecord]:
    """Say what attempts really were: these, or else the latest."""
    store = TrialStore(roster)
    return [store.mark(number, kind, by, actor=actor) for number in numbers or [store.latest]]


@operation("trial.consent", says="{person.name}'s features {result}.")
def consent(
    roster: Roster,
    person_id: str,
    *,
    actor: str,
    withdraw: Annotated[bool, Option("end it, and delete their features")] = False,
) -> str:
    """Record that someone lets their features be kept."""
    TrialStore(roster).consent(person_id, not withdraw, actor=actor)
    return "are deleted" if withdraw else "will now be kept"


@operation("trial.export", locked=False)
def export(
    roster: Roster, path: Path, bundle: str | None, passphrase: str | None, *, actor: str
) -> Export:
    """Write one bundle's attempts. Their features are included only under a passphrase."""
    chosen = TrialStore(roster).export(bundle, features=passphrase is not None)
    write_export(path, chosen.header, chosen.records, passphrase)
    roster.vault.audit("trial_exported", actor=actor, features=chosen.with_features)
    return chosen


@operation("trial.clear")
def clear(roster: Roster, *, actor: str) -> int:
    return TrialStore(roster).clear(actor=actor)
