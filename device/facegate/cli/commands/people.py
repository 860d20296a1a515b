"""`facegate people`: list, change, import, export and remove people."""

import argparse
import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.cli.options import add_card_options, add_detail_options, given_cards, given_details
from facegate.cli.people_import import add_import_options, import_file
from facegate.cli.shared import actor, add_config_option, note, open_roster, print_json, print_table
from facegate.errors import FacegateError
from facegate.text import count

if TYPE_CHECKING:
    from facegate.records import Details, Person, Roster

Action = Callable[["Roster", argparse.Namespace], None]


def register(commands: Commands) -> None:
    people = commands.add_parser("people", help="list, change, import, export and remove people")
    actions = people.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(
        word: str, action: Action, *aliases: str, named: bool = True
    ) -> argparse.ArgumentParser:
        parser = actions.add_parser(
            word, aliases=aliases, help=action.__doc__, description=action.__doc__
        )
        parser.set_defaults(run=run, action=action)
        if named:
            parser.add_argument("name", help="their name or external ID")
        return parser

    parser = add("list", _list, named=False)
    parser.add_argument("search", nargs="?", default="", help="part of a name, a card or an ID")
    parser.add_argument("--group", help="only the people in this group")
    parser.add_argument("--json", action="store_true", help="print a JSON list")

    parser = add("show", _show)
    parser.add_argument("--biometrics", action="store_true", help="include their face template")

    add("access", _access).add_argument("--json", action="store_true", help="print it as JSON")

    add_detail_options(add("add", _add))
    add_detail_options(add("edit", _edit))
    add("rename", _rename).add_argument("new_name")
    add("suspend", _suspend)
    add("resume", _resume)

    parser = add("replace-card", _replace_card)
    add_card_options(parser)
    add_config_option(parser)
    add("revoke-card", _revoke_card).add_argument("number", nargs="?", help="default: all of them")
    add("clear-lockout", _clear_lockout)
    add("remove", _remove, "erase")

    add_import_options(add("import", import_file, named=False))
    parser = add("export", _export, named=False)
    parser.add_argument("file", nargs="?", type=Path, help="default: standard output")


def run(args: argparse.Namespace) -> int:
    with open_roster(args) as roster:
        args.action(roster, args)
    return 0


def _list(roster: "Roster", args: argparse.Namespace) -> None:
    """list people"""
    from facegate.operations import lockouts
    from facegate.operations.access import AccessCheck
    from facegate.operations.access_text import label

    if args.search or args.group:
        people = roster.search(args.search, group=args.group, limit=sys.maxsize).people
    else:
        people = [person for person in roster.all() if not person.visit]
    _note_damage(roster)
    try:
        failures = lockouts.failures(roster)
    except FacegateError as error:
        note(f"Failed attempts are not shown: {error}")
        failures = {}
    access = AccessCheck(roster).of
    if args.json:
        print_json(
            [
                p.summary() | {"failed_attempts": failures.get(p.id, 0), "access": access(p)}
                for p in people
            ]
        )
    elif people:
        rows = (
            (p.label, ", ".join(p.cards), now, _notes(p, failures.get(p.id, 0), now))
            for p, now in ((p, label(access(p))) for p in people)
        )
        print_table(("NAME", "CARDS", "NOW", "NOTES"), rows)
    else:
        print("Nobody matches." if len(roster) else "Nobody yet: `facegate enrol` adds someone.")


def _note_damage(roster: "Roster") -> None:
    from facegate.operations.recovery import damage

    if problem := damage.noticed(roster):
        note(f"Someone may be left out, since there is {problem}")


def _notes(person: "Person", failures: int, said: str) -> str:
    notes = (
        person.suspended and "SUSPENDED",
        failures and count(failures, "failed attempt"),
        "face exempt" if person.face_exempt else not person.has_template and "no face",
        person.has_pin and "PIN",
        person.valid_from and f"from {person.valid_from}",
        person.valid_until and f"until {person.valid_until}",
        person.schedule and f"schedule {person.schedule}",
        person.long_unlock and "long unlock",
        person.groups and f"in {', '.join(person.groups)}",
        person.owner and "from the site's roster",
    )
    return "; ".join(
        text for text in notes if isinstance(text, str) and text.lower() != said.lower()
    )


def _access(roster: "Roster", args: argparse.Namespace) -> None:
    """say whether someone can get in now and, if not, why"""
    from facegate.operations.access import AccessCheck
    from facegate.operations.access_text import describe, door_label

    access = AccessCheck(roster).of(roster.named(args.name))
    if args.json:
        print_json(access)
        return
    print(describe(access))
    if len(access.doors) > 1:
        print_table(("DOOR", "NOW"), ((door.door, door_label(door)) for door in access.doors))


def _note_access(roster: "Roster", person_id: str) -> None:
    """After a change, say if they are still kept out, or if a door has yet to hear of it."""
    from facegate.operations.access import AccessCheck, Outage
    from facegate.operations.access_text import describe

    access = AccessCheck(roster).of(roster.require(person_id))
    if access.unheard or access.reason not in (None, Outage.NOT_RUNNING):
        note(describe(access))


def _note_groups(roster: "Roster", details: "Details") -> "Details":
    from facegate.fleet.hub.groups import doubt_for_person

    if details.get("groups") and (doubt := doubt_for_person(roster, details["groups"])):
        note(doubt)
    return details


def _show(roster: "Roster", args: argparse.Namespace) -> None:
    """print all that is held on one person, as JSON"""
    from facegate.operations.reports.subject_export import export_subject

    person = roster.named(args.name)
    print(
        export_subject(roster, person.id, actor=actor(), biometrics=args.biometrics).decode(),
        end="",
    )


def _add(roster: "Roster", args: argparse.Namespace) -> None:
    """add someone without enrolling a face"""
    from facegate.operations import people

    person = people.add(
        roster, _note_groups(roster, given_details(args)) | {"name": args.name}, actor=actor()
    )
    print(f"Added {person.name}.")
    _note_access(roster, person.id)


def _edit(roster: "Roster", args: argparse.Namespace) -> None:
    """change someone's cards, PIN, dates, schedule, groups or exemptions"""
    from facegate.operations import people

    since, person = roster.revision, roster.named(args.name)
    details = _note_groups(roster, given_details(args))
    before, after = people.update(roster, person.id, details, since=since, actor=actor())
    withdrawn = args.consent is not None and after.consent is None
    if changed := ", ".join(after.changes_from(before)):
        print(f"Changed {after.name}: {changed}.")
    elif not withdrawn:
        print("Nothing changed.")
    if withdrawn and before.has_template:
        print("With consent withdrawn, their face has been erased.")
    elif withdrawn:
        print("Their consent is withdrawn. No face was held.")
    _note_access(roster, person.id)


def _rename(roster: "Roster", args: argparse.Namespace) -> None:
    """change someone's name"""
    from facegate.operations import people

    person = roster.named(args.name)
    before, after = people.update(roster, person.id, {"name": args.new_name}, actor=actor())
    print(f"{before.name} is now {after.name}.")


def _suspend(roster: "Roster", args: argparse.Namespace) -> None:
    """deny someone entry, and keep their record"""
    from facegate.operations import people

    person = people.suspend(roster, roster.named(args.name).id, actor=actor())
    print(f"Suspended {person.name}.")
    _note_access(roster, person.id)


def _resume(roster: "Roster", args: argparse.Namespace) -> None:
    """end a suspension"""
    from facegate.operations import people

    person = people.resume(roster, roster.named(args.name).id, actor=actor())
    print(f"{person.name} is no longer suspended.")
    _note_access(roster, person.id)


def _replace_card(roster: "Roster", args: argparse.Namespace) -> None:
    """revoke someone's cards and give them a new one"""
    from facegate.operations import cards

    since, person = roster.revision, roster.named(args.name)
    if not (new := given_cards(args)):
        raise FacegateError("give the new card with --card NUMBER or --present-card")
    person = cards.replace(roster, person.id, new, since=since, actor=actor())
    print(f"{person.name} now has only card {', '.join(person.cards)}.")
    _note_access(roster, person.id)


def _revoke_card(roster: "Roster", args: argparse.Namespace) -> None:
    """take a card away from someone"""
    from facegate.operations import cards

    person = roster.named(args.name)
    revoked = cards.revoke(roster, person.id, args.number, actor=actor())
    print(f"Revoked {person.name}'s card {', '.join(revoked)}.")
    _note_access(roster, person.id)


def _clear_lockout(roster: "Roster", args: argparse.Namespace) -> None:
    """forget someone's failed attempts"""
    from facegate.operations import lockouts

    person = roster.named(args.name)
    lockouts.clear(roster, person.id, actor=actor())
    print(f"Forgot {person.name}'s failed attempts.")
    _note_access(roster, person.id)


def _remove(roster: "Roster", args: argparse.Namespace) -> None:
    """erase someone: face, cards, details, and their name in the log"""
    from facegate.fleet.hub.status import removal_note
    from facegate.operations import people
    from facegate.operations.recovery import damage
    from facegate.vault import DamagedRecord

    try:
        person = roster.named(args.name)
    except DamagedRecord as error:
        damage.remove(roster, f"person/{error.name}", actor=actor())
        name = args.name
    else:
        people.remove(roster, person.id, actor=actor())
        name = person.name
    print(f"Erased {name}. Backups made before now still hold them.")
    if pending := removal_note(roster):
        print(pending)


def _export(roster: "Roster", args: argparse.Namespace) -> None:
    """write everyone as CSV, without faces or PINs"""
    from facegate.files import write_atomic
    from facegate.operations.reports.people_export import export_people

    stream = io.StringIO(newline="")
    exported = export_people(roster, stream, actor=actor())
    _note_damage(roster)
    if args.file:
        # Without the byte-order mark, Excel misreads accents.
        write_atomic(args.file, stream.getvalue().encode("utf-8-sig"))
        print(f"Wrote {count(exported, 'person', 'people')} to {args.file}.")
    else:
        sys.stdout.write(stream.getvalue())
