"""`facegate trial`: the tester's side of a field trial."""

import time
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from facegate import site_time
from facegate.cli import shared
from facegate.cli.actions import Actions, AskPassphrase, Json
from facegate.errors import FacegateError, Refusal
from facegate.formats.fields import Option
from facegate.operations import trial
from facegate.records import Roster
from facegate.records.door.trial_store import Kind, TrialRecord, TrialStore
from facegate.records.person import clean_name
from facegate.text import count

By = Annotated[str | None, Option("who stood there: someone on the roster, or a label", "NAME")]
_SAVE_TIMEOUT = 35  # The door's record can wait for a long import.


def trial_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list)
    actions.add("attempt", _attempt)
    actions.add("mark", _mark)
    actions.add("consent", trial.consent)
    actions.add("export", _export)
    actions.add("clear", _clear)


def _list(
    state: Path,
    *,
    all: Annotated[bool, Option("not only the latest 20")] = False,
    json: Json = False,
) -> None:
    """Show the latest attempts."""
    with Roster.open(state, read_only=True, wait=True) as roster:
        attempts = sorted(TrialStore(roster).attempts(), key=lambda kept: kept.number)
        attempts = attempts if all else attempts[-20:]
        if json:
            shared.print_json(attempts)
        else:
            _show(roster, attempts)


def _attempt(
    roster: Roster, person_id: str, *, actor: str, kind: Kind = "genuine", by: By = None
) -> None:
    """Have the running door check a claim on someone, with no reader."""
    from facegate.daemon.client import DoorClient

    door, store, by = DoorClient(roster.state), TrialStore(roster), _who(roster, by, kind)
    if door.status().trial is None:
        raise FacegateError("the door is not recording", "run it with --trial or --shadow")
    before, asked = store.latest, site_time.now()
    outcome = shared.follow(door.check(person_id, actor, staged=True))
    if not (outcome.judged or outcome.reason in tuple(Refusal)):
        raise FacegateError(f"nothing was recorded: {outcome.message}")
    deadline = time.monotonic() + _SAVE_TIMEOUT
    while time.monotonic() < deadline:
        for kept in filter(None, map(store.get, range(before + 1, store.latest + 1))):
            if kept.attempt.claimed == person_id and kept.attempt.time.timestamp() >= asked:
                _show(roster, trial.mark(roster, [kept.number], kind, by, actor=actor))
                return
        time.sleep(0.05)
    raise FacegateError("the door could not save the attempt", "see `facegate door status`")


def _mark(
    roster: Roster,
    kind: Kind,
    numbers: Annotated[Sequence[int], Option("default: the latest attempt", "NUMBER")] = (),
    *,
    actor: str,
    by: By = None,
) -> None:
    """Say what attempts really were."""
    _show(roster, trial.mark(roster, numbers, kind, _who(roster, by, kind), actor=actor))


def _export(
    roster: Roster,
    file: Path,
    *,
    ask_passphrase: AskPassphrase,
    actor: str,
    features: Annotated[bool, Option("add the kept features, under a passphrase")] = False,
    bundle: Annotated[str | None, Option("default: that of the latest attempt", "ID")] = None,
) -> None:
    """Write the trial for `facegate-trainer evaluate`."""
    passphrase = ask_passphrase(new=True) if features else None
    export = trial.export(roster, file, bundle, passphrase, actor=actor)
    attempts = count(export.attempts, "attempt")
    print(f"Wrote {attempts} to {file}, {export.with_features:,} with features.")
    if export.left_out:
        print(f"Left out {export.left_out:,}: unknown faces with no mark, or of another bundle.")


def _clear(
    roster: Roster, *, actor: str, yes: Annotated[bool, Option("do not ask")] = False
) -> None:
    """Delete the trial's attempts, features and consents."""
    if not (yes or shared.confirmed("Delete every attempt of the trial?")):
        raise FacegateError("nothing was deleted", "answer yes, or use --yes")
    print(f"Deleted {count(trial.clear(roster, actor=actor), 'attempt')}.")


def _who(roster: Roster, by: str | None, kind: Kind) -> str | None:
    if by is None:
        return None
    person = roster.named(by) if kind == "genuine" else roster.by_name(by)
    return person.id if person else clean_name(by, "label")


def _show(roster: Roster, attempts: list[TrialRecord]) -> None:
    def name(who: str | None) -> str:
        person = roster.get(who) if who else None
        return person.name if person else who or ""

    rows = [
        (
            str(kept.number),
            f"{attempt.time:%Y-%m-%d %H:%M:%S}",
            name(attempt.claimed),
            attempt.kind,
            name(attempt.actor),
            attempt.reason or attempt.outcome,
            "" if attempt.score is None else f"{attempt.score:.3f}",
            f"{attempt.seconds:.2f}",
            "kept" if kept.expires else "",
        )
        for kept in attempts
        for attempt in [kept.attempt]
    ]
    header = ("NUMBER", "TIME", "CLAIMED", "KIND", "BY", "OUTCOME", "SCORE", "SECONDS", "FEATURES")
    shared.print_table(header, rows)
