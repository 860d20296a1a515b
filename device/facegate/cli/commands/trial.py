"""`facegate trial`: the tester's side of a field trial."""

import argparse
import time
from pathlib import Path
from typing import TYPE_CHECKING

from facegate import site_time
from facegate.cli import shared
from facegate.cli.dispatch import Commands
from facegate.cli.shared import actor, add_actions, open_roster
from facegate.errors import FacegateError, Refusal
from facegate.text import count

if TYPE_CHECKING:
    from facegate.records import Roster
    from facegate.records.door.trial_store import TrialRecord

_KINDS = ("genuine", "impostor", "spoof")
_SAVE_TIMEOUT = 35  # The door's record can wait for a long import.


def register(commands: Commands) -> None:
    trial = commands.add_parser("trial", help="mark and export the attempts of a field trial")
    parsers = add_actions(
        trial,
        ("list", _list, "show the latest attempts"),
        ("attempt", _attempt, "have the running door check a claim, with no reader"),
        ("mark", _mark, "say what attempts really were"),
        ("consent", _consent, "record that someone lets their features be kept"),
        ("export", _export, "write the trial for `facegate-trainer evaluate`"),
        ("clear", _clear, "delete the trial's attempts, features and consents"),
    )
    parsers["list"].add_argument("--all", action="store_true", help="not only the latest 20")
    parsers["list"].add_argument("--json", action="store_true", help="print JSON")
    parsers["attempt"].add_argument("name", metavar="NAME", help="who is claimed")
    parsers["attempt"].add_argument("--kind", choices=_KINDS, default="genuine")
    parsers["mark"].add_argument("kind", choices=_KINDS)
    parsers["mark"].add_argument(
        "numbers", nargs="*", type=int, metavar="NUMBER", help="default: the latest attempt"
    )
    for name in "attempt", "mark":
        parsers[name].add_argument(
            "--by", metavar="NAME", help="who stood there: someone on the roster, or a label"
        )
    parsers["consent"].add_argument("name", metavar="NAME")
    parsers["consent"].add_argument(
        "--withdraw", action="store_true", help="end it, and delete their features"
    )
    export = parsers["export"]
    export.add_argument("file", type=Path, metavar="FILE")
    export.add_argument(
        "--features", action="store_true", help="add the kept features, under a passphrase"
    )
    export.add_argument("--bundle", metavar="ID", help="default: that of the latest attempt")
    shared.add_passphrase_option(export)
    parsers["clear"].add_argument("--yes", action="store_true", help="do not ask")


def _list(args: argparse.Namespace) -> int:
    from facegate.records.door.trial_store import TrialStore

    with open_roster(args, read_only=True) as roster:
        attempts = sorted(TrialStore(roster).attempts(), key=lambda kept: kept.number)
        attempts = attempts if args.all else attempts[-20:]
        if args.json:
            shared.print_json(attempts)
        else:
            _show(roster, attempts)
    return 0


def _attempt(args: argparse.Namespace) -> int:
    from facegate.daemon.client import DoorClient
    from facegate.operations import trial
    from facegate.records.door.trial_store import TrialStore

    door = DoorClient(args.state)
    if door.status().trial is None:
        raise FacegateError("the door is not recording", "run it with --trial or --shadow")
    with open_roster(args) as roster:
        store, person, by = TrialStore(roster), roster.named(args.name), _by(roster, args)
        before, asked = store.latest, site_time.now()
        outcome = shared.follow(door.check(person.id, actor(), staged=True))
        if not (outcome.judged or outcome.reason in tuple(Refusal)):
            raise FacegateError(f"nothing was recorded: {outcome.message}")
        deadline = time.monotonic() + _SAVE_TIMEOUT
        while time.monotonic() < deadline:
            for kept in filter(None, map(store.get, range(before + 1, store.latest + 1))):
                if kept.attempt.claimed == person.id and kept.attempt.time.timestamp() >= asked:
                    _show(roster, trial.mark(roster, [kept.number], args.kind, by, actor=actor()))
                    return 0
            time.sleep(0.05)
    raise FacegateError("the door could not save the attempt", "see `facegate door status`")


def _mark(args: argparse.Namespace) -> int:
    from facegate.operations import trial

    with open_roster(args) as roster:
        _show(roster, trial.mark(roster, args.numbers, args.kind, _by(roster, args), actor=actor()))
    return 0


def _consent(args: argparse.Namespace) -> int:
    from facegate.operations import trial

    with open_roster(args) as roster:
        person = roster.named(args.name)
        trial.consent(roster, person.id, not args.withdraw, actor=actor())
    print(f"{person.name}'s features {'are deleted' if args.withdraw else 'will now be kept'}.")
    return 0


def _export(args: argparse.Namespace) -> int:
    from facegate.operations import trial

    with open_roster(args) as roster:
        passphrase = shared.passphrase(args, new=True) if args.features else None
        export = trial.export(roster, args.file, args.bundle, passphrase, actor=actor())
    attempts = count(export.attempts, "attempt")
    print(f"Wrote {attempts} to {args.file}, {export.with_features:,} with features.")
    if export.left_out:
        print(f"Left out {export.left_out:,}: unknown faces with no mark, or of another bundle.")
    return 0


def _clear(args: argparse.Namespace) -> int:
    from facegate.operations import trial

    with open_roster(args) as roster:
        if not (args.yes or shared.confirmed("Delete every attempt of the trial?")):
            raise FacegateError("nothing was deleted", "answer yes, or use --yes")
        print(f"Deleted {count(trial.clear(roster, actor=actor()), 'attempt')}.")
    return 0


def _by(roster: "Roster", args: argparse.Namespace) -> str | None:
    from facegate.records.person import clean_name

    if args.by is None:
        return None
    person = roster.named(args.by) if args.kind == "genuine" else roster.by_name(args.by)
    return person.id if person else clean_name(args.by, "label")


def _show(roster: "Roster", attempts: "list[TrialRecord]") -> None:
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
