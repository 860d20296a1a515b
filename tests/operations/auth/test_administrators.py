import time

import msgspec
import pytest

from facegate.operations.auth import administrators, kiosk, tokens
from facegate.operations.roles import ForbiddenError
from facegate.records.credentials import Role, digest
from tests.support.command import Facegate
from tests.support.web import PASSWORD, Console

ME = {"actor": "test"}


def test_codes_die_with_the_administrator_who_made_them(roster):
    eve = {"actor": administrators.actor_of("eve")}
    administrators.set_password(roster, "eve", PASSWORD, **ME)
    codes = {user: administrators.issue_code(roster, user, **eve) for user in ("owner", "ally")}
    kept = administrators.issue_code(roster, "sam", **ME)
    administrators.set_password(roster, "kim", PASSWORD, **ME)
    administrators.remove(roster, "eve", **ME)
    for user, code in codes.items():
        assert not administrators.redeem(roster, user, code, PASSWORD, **ME)
    assert administrators.redeem(roster, "sam", kept, PASSWORD, **ME)

    # Her requests that were already under way.
    with pytest.raises(ForbiddenError, match="no longer"):
        administrators.issue_code(roster, "ally", **eve)
    with pytest.raises(ForbiddenError, match="no longer"):
        administrators.change_password(roster, PASSWORD, **eve)
    assert administrators.names(roster) == ["kim", "sam"]


def test_pending_codes_are_listed_and_cancelled_by_command_and_page(roster):
    command, console = Facegate(roster.state), Console(roster)
    codes = {user: command.ok("console", "code", user).out for user in ("sam", "kim")}
    assert "sam" in command.ok("console", "codes").out
    assert "For kim, made by" in console.text("/settings/administrators")
    command.ok("console", "code", "Sam", "--cancel")
    console.post("/settings/administrators/cancel-code", user="kim")
    assert "No code" in command.ok("console", "codes").out
    assert "no code waiting" in command.refused("console", "code", "sam", "--cancel")
    for user, code in codes.items():
        assert not administrators.redeem(roster, user, code, PASSWORD, **ME)


@pytest.mark.parametrize("command", [["remove", "eve"], ["role", "eve", "manager"]])
def test_kiosk_tokens_go_with_the_owner_who_made_them(roster, command):
    for user in "maria", "eve":
        administrators.set_password(roster, user, PASSWORD, **ME)
    makers = {"till": "console:eve", "clock": "console:maria", "older": "test"}
    made = [kiosk.add(roster, name, actor=maker) for name, maker in makers.items()]
    record = msgspec.msgpack.encode({"name": "older"})  # As release 0.1.0 stored it.
    roster.vault.records("web-application").put("older", record, [digest(made[2])])
    link = kiosk.screen_link(roster, None, actor="console:eve").partition("=")[2]
    said = Facegate(roster.state).ok("console", *command).out
    assert "no longer work: till (kiosk), the kiosk's screen link." in said
    assert "still work: older." in said
    assert [kiosk.application(roster, token) for token in made] == [None, "clock", "older"]
    assert kiosk.screen(roster, link) is None


def test_credentials_as_earlier_releases_stored_them_still_work(roster):
    def store(space, name, record, *secrets):
        encoded = msgspec.msgpack.encode(record)
        roster.vault.records(space).put(name, encoded, [digest(each) for each in secrets])

    store("api-token", "hr", {"name": "hr", "role": "manager", "maker": "x", "made": 5.0}, "one")
    store("web-application", "clock", {"name": "clock"}, "two")
    store("web-kiosk", "screen", {"digest": digest("three"), "page": None, "origin": None})
    store("web-code", "sam", {"digest": digest("ABCD"), "issued": time.time(), "role": "owner"})

    assert tokens.find(roster, "one").role == Role.MANAGER
    assert kiosk.application(roster, "two") == "clock"
    assert not kiosk.may_enrol(roster, "clock")
    assert kiosk.screen(roster, "three")
    assert (tokens.find(roster, "two"), kiosk.application(roster, "one")) == (None, None)
    assert administrators.redeem(roster, "sam", "abcd", PASSWORD, **ME)
    assert administrators.roles(roster)["sam"] == Role.OWNER
