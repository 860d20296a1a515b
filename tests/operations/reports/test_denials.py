"""Explaining denials from the log. tests/daemon/door/test_denials.py has real faces."""

import json
import time

import pytest

from facegate.access.reasons import Denial
from facegate.errors import Refusal
from facegate.operations import people
from facegate.operations.reports.denials import in_trouble, recent
from facegate.records.retention import DAY
from facegate.vault import LogEntry
from tests.support.command import Facegate
from tests.support.rest import Api
from tests.support.web import Console

ME = {"actor": "test"}
CLOSE = {"reason": "no_match", "score": 0.41, "threshold": 0.48, "brightness": 120}
STRANGER = CLOSE | {"score": 0.02, "unlike": True}
DARK = CLOSE | {"picture": "too_dark", "brightness": 18}


@pytest.mark.parametrize(
    ("details", "who", "words"),
    [
        (CLOSE, "them", "add photos"),
        (DARK, "them", "Add light"),
        (CLOSE | {"picture": "too_far"}, "them", "arm's length"),
        (CLOSE | {"score": 0.5, "outmatched": True}, "unknown", "another enrolled person's better"),
        (STRANGER, "someone_else", "lent or lost"),
        (STRANGER | {"picture": "too_dark"}, "someone_else", "lent or lost"),
        (STRANGER | {"picture": "eyes_hidden"}, "unknown", "Take off dark glasses"),
        ({"reason": "other_person"}, "someone_else", "lent or lost"),
        ({"reason": "not_live"}, "unknown", "a photo or a screen"),
        ({"reason": "not_live", "doubt": True}, "unknown", "could not tell"),
        ({"reason": "no_match", "score": 0.02}, "unknown", "not recognised"),  # From release 0.2.0.
        ({"reason": "too_far"}, "unknown", "arm's length"),
        ({"reason": "outside_schedule"}, "unknown", "Change their hours"),
    ],
)
def test_a_denial_has_its_cause_and_remedy(roster, details, who, words):
    bob = roster.add({"name": "Bob"}, **ME)
    roster.vault.log.append("denied", person=bob.id, **details)
    [found] = recent(roster, bob.id, **ME)
    assert (found.who, found.add_photos) == (who, details == CLOSE)
    assert words in f"{found.cause} {found.remedy}"


def test_every_reason_is_explained_and_so_is_one_from_a_newer_door(roster):
    bob = roster.add({"name": "Bob"}, **ME)
    for reason in (*Denial, *Refusal, "newfangled"):
        roster.vault.log.append("denied", person=bob.id, reason=reason, score="high")
        found = recent(roster, bob.id, **ME)[0]
        assert (found.reason, found.measures) == (reason, "")
        assert "_" not in found.cause
        assert found.remedy != "."


def test_the_console_the_command_and_the_api_explain_alike(roster):
    bob = roster.add({"name": "Bob", "cards": ["71"]}, **ME)
    people.revoke_card(roster, bob.id, "71", **ME)
    roster.vault.log.extend(
        [
            LogEntry("denied", bob.id, details=STRANGER, time=time.time() - 31 * DAY),
            LogEntry("denied", details={"reason": "unknown_card", "card": "71"}),
            LogEntry("denied", details={"reason": "unknown_card", "card": "72"}),
            LogEntry("denied", bob.id, details=DARK),
        ]
    )
    console, command = Console(roster), Facegate(roster.state)
    listed = Api(console)("GET", f"/people/{bob.id}/denials")["denials"]
    assert listed == json.loads(command.ok("people", "denials", "Bob", "--json").out)
    assert [each["reason"] for each in listed] == ["no_match", "unknown_card"]
    for shown in console.text(f"/people/{bob.id}"), command.ok("people", "denials", "Bob").out:
        assert "the face was too dark. Add light" in shown
        assert "score 0.41, needed 0.48, brightness 18 of 255" in shown
        assert "Card 71 had been revoked" in shown


def test_health_advises_photos_only_for_those_whose_own_face_fails_more_often(roster):
    histories = {
        "Rising": "." * 40 + "..x." * 5,
        "In the dark": "." * 40 + "..d." * 4,
        "Card stolen": "..s." * 15,
        "Always poor": "..x." * 15,
        "Recovered": "..x." * 10 + "." * 20,
        "Out of hours": "." * 40 + "..h." * 5,
        "Enrolled again": "." * 40 + "xxxxxr..",
    }
    denials = {"x": CLOSE, "d": DARK, "s": STRANGER, "h": {"reason": "outside_schedule"}}
    events = {".": "granted", "r": "reenrolled"}
    for name, history in histories.items():
        person = roster.add({"name": name}, **ME)
        roster.vault.log.extend(
            LogEntry(events.get(k, "denied"), person.id, details=denials.get(k, {}))
            for k in history
        )
    found = in_trouble(roster, time.time())
    assert {t.person.name: (t.denials, t.typical.who, t.typical.add_photos) for t in found} == {
        "Rising": (5, "them", True),
        "In the dark": (4, "them", False),
        "Card stolen": (5, "someone_else", False),
    }
    assert in_trouble(roster, time.time() + 31 * DAY) == []
    page = Console(roster).text("/health/denials")
    assert "Card stolen 5 of the last 20 The face was no more like theirs" in page
