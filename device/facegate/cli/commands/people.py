"""`facegate people`: list, change, import, export and remove people."""

import io
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Annotated

from facegate.cli.actions import Actions, Json
from facegate.cli.options import add_card_options, add_detail_options, given_cards, given_details
from facegate.cli.people_import import import_answers, import_file
from facegate.cli.shared import note, print_json, print_table
from facegate.errors import FacegateError
from facegate.files import write_atomic
from facegate.formats.fields import Option
from facegate.operations import lockouts, people
from facegate.records import Details, Person, Roster
from facegate.text import count
from facegate.vault import DamagedRecord

Name = Annotated[str, Option("their name or external ID")]


def people_command(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", _list)
    actions.add("show", _show)
    actions.add("access", _access)
    actions.add("denials", _denials)
    add_detail_options(actions.add("add", _add))
    add_detail_options(actions.add("edit", _edit))
    actions.add("rename", _rename)
    actions.add("suspend", people.suspend, then=_note_access)
    actions.add("resume", people.resume, then=_note_access)
    add_card_options(actions.add("replace-card", _replace_card))
    actions.add("revoke-card", _revoke_card)
    actions.add("clear-lockout", _clear_lockout)
    actions.add("remove", _remove, aliases=["erase"])
    actions.add("import", import_file)
    actions.add("import-answers", import_answers)
    actions.add("export", _export)


def _list(
    roster: Roster,
    search: Annotated[str, Option("part of a name, a card or an ID")] = "",
    *,
    group: Annotated[str | None, Option("only the people in this group")] = None,
    json: Json = False,
) -> None:
    """List people."""
    from facegate.operations.access import AccessCheck, label

    if search or group:
        found = roster.search(search, group=group, limit=sys.maxsize).people
    else:
        found = [person for person in roster.all() if not person.visit]
    _note_damage(roster)
    try:
        failures = lockouts.failures(roster)
    except FacegateError as error:
        note(f"Failed attempts are not shown: {error}")
        failures = {}
    access = AccessCheck(roster).of
    if json:
        print_json(
            [
                p.summary() | {"failed_attempts": failures.get(p.id, 0), "access": access(p)}
                for p in found
            ]
        )
    elif found:
        rows = (
            (p.label, ", ".join(p.cards), now, _notes(p, failures.get(p.id, 0), now))
            for p, now in ((p, label(access(p))) for p in found)
        )
        print_table(("NAME", "CARDS", "NOW", "NOTES"), rows)
    else:
        print("Nobody matches." if len(roster) else "Nobody yet: `facegate enrol` adds someone.")


def _note_damage(roster: Roster) -> None:
    from facegate.operations.recovery import damage

    if problem := damage.noticed(roster):
        note(f"Someone may be left out, since there is {problem}")


def _notes(person: Person, failures: int, said: str) -> str:
    notes = (
        person.suspended and "SUSPENDED",
        failures and count(failures, "failed attempt"),
        "face exempt" if person.face_exempt else not person.has_template and "no face",
        person.has_pin and "PIN",
        person.valid_from and f"from {person.valid_from}",
        person.valid_until and f"until {person.valid_until}",
        person.schedule and f"schedule {person.schedule}",
        person.long_unlock and "long unlock",
        person.every_door and "every door, any time",
        person.doors and "some doors by name",
        person.groups and f"in {', '.join(person.groups)}",
        person.owner and "from the site's roster",
    )
    return "; ".join(
        text for text in notes if isinstance(text, str) and text.lower() != said.lower()
    )


def _access(roster: Roster, person_id: str, *, json: Json = False) -> None:
    """Say whether someone can get in now and, if not, why."""
    from facegate.operations.access import AccessCheck, describe, door_label

    access = AccessCheck(roster).of(roster.require(person_id))
    if json:
        print_json(access)
        return
    print(describe(access))
    if len(access.doors) > 1:
        print_table(("DOOR", "NOW"), ((door.door, door_label(door)) for door in access.doors))


def _denials(roster: Roster, person_id: str, actor: str, *, json: Json = False) -> None:
    """Explain why someone was turned away lately, and what would help."""
    from facegate.operations.reports import denials

    found = denials.recent(roster, person_id, actor=actor)
    if json:
        print_json(found)
        return
    for each in found:
        print(*filter(None, (each.time[:19].replace("T", " "), each.door, each.measures)), sep="  ")
        print(f"  {each.cause} {each.remedy}".rstrip())
    if not found:
        print("No door has turned them away in the last 30 days.")


def _note_access(roster: Roster, person: Person) -> None:
    """After a change, say if they are still kept out, or if a door has yet to hear of it."""
    from facegate.operations.access import AccessCheck, Outage, describe

    access = AccessCheck(roster).of(person)
    if access.unheard or access.reason not in (None, Outage.NOT_RUNNING):
        note(describe(access))


def _details(roster: Roster, args: Namespace) -> Details:
    from facegate.operations.groups import doubt_for_person

    details = given_details(args)
    if details.get("groups") and (doubt := doubt_for_person(roster, details["groups"])):
        note(doubt)
    return details


def _show(
    roster: Roster,
    person_id: str,
    *,
    actor: str,
    biometrics: Annotated[bool, Option("include their face template")] = False,
) -> None:
    """Print all that is held on one person, as JSON."""
    from facegate.operations.reports.exports import export_subject

    print(export_subject(roster, person_id, actor=actor, biometrics=biometrics).decode(), end="")


def _add(roster: Roster, name: Name, args: Namespace, actor: str) -> None:
    """Add someone without enrolling a face."""
    person = people.add(roster, _details(roster, args) | {"name": name}, actor=actor)
    print(f"Added {person.name}.")
    _note_access(roster, person)


def _edit(roster: Roster, person_id: str, args: Namespace, since: int, actor: str) -> None:
    """Change someone's cards, PIN, dates, schedule, groups or exemptions."""
    details = _details(roster, args)
    before, after = people.update(roster, person_id, details, since=since, actor=actor)
    withdrawn = args.consent is not None and after.consent is None
    if changed := ", ".join(after.changes_from(before)):
        print(f"Changed {after.name}: {changed}.")
    elif not withdrawn:
        print("Nothing changed.")
    if withdrawn and before.has_template:
        print("With consent withdrawn, their face has been erased.")
    elif withdrawn:
        print("Their consent is withdrawn. No face was held.")
    _note_access(roster, after)


def _rename(roster: Roster, person_id: str, new_name: str, *, actor: str) -> None:
    """Change someone's name."""
    before, after = people.update(roster, person_id, {"name": new_name}, actor=actor)
    print(f"{before.name} is now {after.name}.")


def _replace_card(roster: Roster, person_id: str, args: Namespace, since: int, actor: str) -> None:
    """Revoke someone's cards and give them a new one."""
    if not (new := given_cards(args)):
        raise FacegateError("give the new card with --card NUMBER or --present-card")
    person = people.replace_cards(roster, person_id, new, since=since, actor=actor)
    print(f"{person.name} now has only card {', '.join(person.cards)}.")
    _note_access(roster, person)


def _revoke_card(
    roster: Roster,
    person_id: str,
    actor: str,
    number: Annotated[str | None, Option("default: all of them")] = None,
) -> None:
    """Take a card away from someone."""
    print(people.revoke_card.confirmed(roster, person_id, number, actor=actor)[1])
    _note_access(roster, roster.require(person_id))


def _clear_lockout(roster: Roster, person_id: str, actor: str) -> None:
    """Forget someone's failed attempts."""
    print(lockouts.clear.confirmed(roster, person_id, actor=actor)[1])
    _note_access(roster, roster.require(person_id))


def _remove(roster: Roster, name: Name, actor: str) -> None:
    """Erase someone: face, cards, details, and their name in the log."""
    from facegate.fleet.hub.status import removal_note
    from facegate.operations.recovery import damage

    try:
        person = roster.named(name)
    except DamagedRecord as error:
        damage.remove(roster, f"person/{error.name}", actor=actor)
    else:
        people.remove(roster, person.id, actor=actor)
        name = person.name
    print(f"Erased {name}. Backups made before now still hold them.")
    if pending := removal_note(roster):
        print(pending)


def _export(
    roster: Roster,
    actor: str,
    file: Annotated[Path | None, Option("default: standard output")] = None,
) -> None:
    """Write everyone as CSV, without faces or PINs."""
    from facegate.operations.reports.exports import export_people

    stream = io.StringIO(newline="")
    exported = export_people(roster, stream, actor=actor)
    _note_damage(roster)
    if file:
        # Without the byte-order mark, Excel misreads accents.
        write_atomic(file, stream.getvalue().encode("utf-8-sig"))
        print(f"Wrote {count(exported, 'person', 'people')} to {file}.")
    else:
        sys.stdout.write(stream.getvalue())
