import re

import pytest

from facegate.operations import bundles
from facegate.operations.roles import Role
from tests.support.command import Facegate
from tests.support.invitations import invited
from tests.support.rest import Api
from tests.support.web import Console


@pytest.fixture
def ada(console, verifier):
    if console.roster.bundles.current_id is None:
        bundles.install(console.roster, verifier.bundle, actor="test")
    return f"/people/{console.add('Ada Sample', cards=['7']).id}"


def test_reception_issues_lists_and_cancels_a_code(console, ada):
    sam = Console(console.roster, "sam", Role.RECEPTION)
    assert "paired door" not in sam.text(f"{ada}/face")
    form = sam.form(f"{ada}/face", f"{ada}/invitation")
    [code] = re.findall(r"<code>(\d{8})<", sam.post(f"{ada}/invitation", until="1d", **form).text)
    assert invited(console.roster, "7")
    assert "Invitations" in sam.text("/people")
    for page in sam.text(ada), sam.text("/invitations"):
        assert "Their code works until" in page
        assert code not in page
    sam.post(f"{ada}/invitation/cancel")
    assert invited(console.roster, "7") is None
    assert "Nobody is waiting" in sam.text("/invitations")


def test_a_page_from_before_a_withdrawal_issues_no_code(console, ada):
    form = console.form(f"{ada}/face", f"{ada}/invitation")
    console.roster.update(console.roster.named("Ada Sample").id, actor="test", consent=None)
    console.refusal(f"{ada}/invitation", 409, **form)


def test_a_hub_offers_its_doors_and_says_when_one_does_not_start(console, ada, tmp_path):
    code = Facegate(tmp_path / "door").ok("fleet", "join").out.strip()
    Facegate(console.roster.state).ok("fleet", "pair", "Lab", code, "--everyone")
    assert "At a paired door Lab" in console.text(f"{ada}/face")
    assert "Lab has not confirmed" in console.refusal(f"{ada}/face/door", 503, door="Lab")
    assert "At Lab , not enrolled. The door did not start it" in console.text(ada)


def test_many_are_invited_from_the_console_and_the_api(console, ada):
    for number in range(51):
        console.add(f"Member {number}", groups=["gym"], external_id=f"m{number}")
    sheet = console.post("/invitations", group="gym", until="1d").text
    assert len(re.findall(r"(?:\d{4} ){3}\d{4}", sheet)) == 51
    assert console.text("/invitations").count("Their code works") == 50
    assert console.text("/invitations", start=50).count("Their code works") == 1
    assert "still works" in console.refusal("/invitations", group="gym")
    api = Api(console)
    made, kept = api("POST", "/invitations", {"people": ["m1", "Ada Sample"]}, 201)["people"]
    assert (len(made["code"]), kept["external_id"], kept["code"]) == (16, "m1", None)
    api("POST", "/invitations", {"people": []}, 422)


def test_the_rest_api(console, ada):
    api = Api(console)
    api("GET", f"{ada}/invitation", status=404)
    api("POST", f"{ada}/invitation", {"expires": "2999-01-01T00:00:00Z"}, 422)
    assert api("POST", f"{ada}/invitation", {}, 201)["code"].isdecimal()
    assert [each["state"] for each in api("GET", "/invitations")["invitations"]] == ["waiting"]
    assert api("DELETE", f"{ada}/invitation")["reason"] == "cancelled"
    assert api("GET", "/invitations")["invitations"] == []
    console.roster.update(console.roster.named("Ada Sample").id, actor="test", consent=None)
    api("POST", f"{ada}/invitation", {}, 409)
    api("POST", f"{ada}/invitation", {"reinstate": True}, 201)
    api("POST", f"{ada}/face/door", {"door": "nowhere", "mode": "replace"}, 428)


def test_renewing_many_codes_twice_keeps_the_first_sheet(console, ada):
    stale = console.form("/invitations", "/invitations")
    console.post("/invitations", renew="on", **stale)
    sent = console.roster.named("Ada Sample").invitation
    assert "meanwhile" in console.refusal("/invitations", renew="on", **stale)
    assert console.roster.named("Ada Sample").invitation == sent
    console.post("/invitations", renew="on", **console.form("/invitations", "/invitations"))
    assert console.roster.named("Ada Sample").invitation != sent


def test_a_stale_page_invites_nobody_whose_code_was_cancelled_since(console, ada):
    console.post("/invitations")
    stale = console.form("/invitations", "/invitations")
    console.post(f"{ada}/invitation/cancel")
    console.add("Bo Sample")
    assert console.post("/invitations", **stale).text.count("meanwhile") == 1
    assert console.roster.named("Ada Sample").invitation.ending == "cancelled"
    assert console.roster.named("Bo Sample").invitation
