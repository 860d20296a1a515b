import inspect
import re
from datetime import date
from importlib import import_module
from pathlib import Path

import msgspec
import pytest

import facegate
from facegate.operations import faces, people, roles
from facegate.operations.auth import administrators, tokens
from facegate.operations.operation import OPERATIONS, operation
from facegate.operations.roles import ForbiddenError, Role
from facegate.records import Roster
from facegate.records.credentials import CredentialError
from facegate.records.jobs import Jobs
from facegate.vault import Vault, VaultError
from tests.support.command import Facegate
from tests.support.migrations import upgrading
from tests.support.web import PASSWORD

ME = {"actor": "test"}
SOURCE = Path(facegate.__file__).parent


def admin(roster, user, role):
    administrators.set_password(roster, user, PASSWORD, role, **ME)
    return {"actor": administrators.actor_of(user)}


def every_operation():
    for path in SOURCE.rglob("*.py"):
        if re.search(r"^(@|\w+ = )operation\(", path.read_text(), re.M):
            import_module(".".join(path.relative_to(SOURCE.parent).with_suffix("").parts))
    return {name: run for name, run in OPERATIONS.items() if run.__module__.startswith("facegate.")}


@pytest.mark.parametrize("role", Role)
def test_an_operation_does_not_start_for_a_lesser_role(roster, role):
    tokens.add(roster, "app", role, **ME)
    actors = admin(roster, "sam", role)["actor"], "api:app", "api:gone", "console:gone"
    assert len(every_operation()) > 40
    revision, known = roster.revision, {"roster": roster, "state": roster.state}
    for run in every_operation().values():
        arguments = {each: known.get(each) for each in inspect.signature(run).parameters}
        for actor in actors[2:] if roles.allows(role, run.grant) else actors:
            with pytest.raises(ForbiddenError):
                run(**arguments | {"actor": actor})
    assert roster.revision == revision


def test_what_each_role_is_for():
    def changes(role):
        allowed = {name for name, run in every_operation().items() if roles.allows(role, run.grant)}
        reports = {"attendance.read", "attendance.roll_call", "people.denials"}
        return allowed - reports - {"door.status", "door.examine"}  # These only ask.

    assert changes(Role.VIEWER) == {"administrators.change_password"}
    assert {"door.unlock", "faces.enrol"} <= changes(Role.RECEPTION)
    assert not any(re.match("people|cards|schedules", name) for name in changes(Role.RECEPTION))
    assert {"people.remove", "schedules.save"} <= changes(Role.MANAGER)
    powers = "administrators|tokens|kiosk|backup|bundles|keys|alerts|settings"
    assert {n for n in changes(Role.MANAGER) if re.match(powers, n)} == changes(Role.VIEWER)


def test_an_operation_that_is_not_listed_is_denied_even_to_an_owner(roster, monkeypatch):
    monkeypatch.setattr("facegate.operations.operation.OPERATIONS", {})

    @operation("made.up")
    def made_up(roster, *, actor: str):
        return "done"

    with pytest.raises(ForbiddenError, match="no role may"):
        made_up(roster, **admin(roster, "sam", Role.OWNER))
    assert made_up(roster, actor="cli:root") == "done"


def test_the_job_child_enforces_the_table(roster):
    jobs, sam = Jobs(roster.state), admin(roster, "sam", Role.RECEPTION)
    with pytest.raises(ForbiddenError, match="manager role"):
        jobs.run(people.add, {"name": "Ann"}, **sam)
    assert not len(roster)


def test_a_demotion_stops_a_job_that_is_under_way(roster, monkeypatch):
    monkeypatch.setattr("facegate.operations.operation.OPERATIONS", {})
    admin(roster, "kim", Role.OWNER)

    @operation("people.import", Role.MANAGER, locked=False)
    def slow(roster, *, actor: str):
        people.add(roster, {"name": "Ann"}, actor=actor)
        Facegate(roster.state).ok("console", "role", "sam", "viewer")
        people.add(roster, {"name": "Ben"}, actor=actor)

    with pytest.raises(ForbiddenError):
        slow(roster, **admin(roster, "sam", Role.MANAGER))
    assert [person.name for person in roster.all()] == ["Ann"]


def test_reception_enrols_only_someone_who_awaits_their_first_face(roster):
    sam = admin(roster, "sam", Role.RECEPTION)
    for name in "Ann", "Has", "Deleted", "Withdrew":
        person = people.add(roster, {"name": name}, **ME)
        if name != "Ann":
            roster.set_template(person.id, b"face", bundle_id=roster.bundles.current_id, **ME)
    faces.delete(roster, roster.named("Deleted").id, **ME)
    people.update(roster, roster.named("Withdrew").id, {"consent": None}, **ME)
    people.add(roster, {"name": "Exempt", "face_exempt": True}, **ME)

    allowed = {"name": "Ann", "details": {"consent": date(2027, 1, 1)}}
    faces.enrol.authorise(roster, sam["actor"], **allowed)
    for name, more in (
        *(("Has", {"mode": mode}) for mode in ("new", "add", "replace")),
        *((name, {}) for name in ("Deleted", "Withdrew", "Exempt", "Newcomer")),
        ("Ann", {"details": {"groups": ["lab"]}}),
        ("Ann", {"details": {"consent": None}}),
        ("Ann", {"allow_duplicate": True}),
    ):
        with pytest.raises(ForbiddenError, match="reception role may not"):
            faces.enrol(roster, name, [], **more, **sam)


def test_the_last_owner_cannot_go(roster):
    command = Facegate(roster.state)
    assert "must be an owner" in command.refused("console", "code", "sam", "--role", "viewer")
    kim = admin(roster, "kim", Role.OWNER)
    admin(roster, "sam", Role.MANAGER)
    assert "last owner" in command.refused("console", "remove", "kim")
    with pytest.raises(CredentialError, match="last owner"):
        administrators.set_role(roster, "Kim", Role.MANAGER, **kim)
    command.ok("console", "role", "sam", "owner")
    administrators.set_role(roster, "kim", Role.VIEWER, **kim)
    assert command.ok("console", "admins").out.split()[2:] == ["kim", "viewer", "sam", "owner"]


def test_a_code_gives_a_role_only_to_a_new_administrator(roster):
    admin(roster, "kim", Role.OWNER)
    for offered in Role.RECEPTION, Role.OWNER:
        code = administrators.issue_code(roster, "sam", offered, **ME)
        assert administrators.redeem(roster, "sam", code, PASSWORD, actor="console")
        assert administrators.roles(roster)["sam"] == Role.RECEPTION
    administrators.change_password(roster, PASSWORD * 2, actor="console:sam")
    assert administrators.roles(roster)["sam"] == Role.RECEPTION
    refusal = Facegate(roster.state).refused("console", "code", "Sam", "--role", "owner")
    assert "console role" in refusal


def test_a_demoted_owner_keeps_nothing_through_codes_or_tokens(roster):
    kim, eve = admin(roster, "kim", Role.OWNER), admin(roster, "eve", Role.OWNER)
    code = administrators.issue_code(roster, "kim", **eve)
    for role in Role.OWNER, Role.VIEWER:
        tokens.add(roster, f"eves-{role}", role, **eve)
    tokens.add(roster, "kims", Role.OWNER, **kim)
    assert administrators.set_role(roster, "eve", Role.MANAGER, **kim).theirs == ["eves-owner"]
    assert not administrators.redeem(roster, "kim", code, PASSWORD, actor="console")
    assert administrators.remove(roster, "eve", **kim).theirs == ["eves-viewer"]
    assert [token.name for token in tokens.issued(roster)] == ["kims"]


def test_released_administrators_become_owners_and_no_role_is_stored_beside_them(tmp_path):
    with Roster(Vault.create(tmp_path / "state", format=1)) as roster:
        with upgrading(tmp_path / "root"):
            admin(roster, "kim", Role.OWNER)
            [(_, _, stored)] = roster.vault.records("web-admin").read()
            assert list(msgspec.msgpack.decode(stored.value)) == ["password"]
            for attempt in (
                lambda: admin(roster, "sam", Role.VIEWER),
                lambda: administrators.issue_code(roster, "sam", Role.VIEWER, **ME),
                lambda: tokens.add(roster, "app", Role.OWNER, **ME),
            ):
                with pytest.raises(VaultError, match="previous release"):
                    attempt()
        admin(roster, "sam", Role.VIEWER)
        assert roster.vault.format > 1
        assert administrators.roles(roster)["kim"] == Role.OWNER
