"""An enrolment code in a real browser."""

from facegate.access.messages import LookUp
from facegate.daemon.door.lookup import look_up
from facegate.operations import bundles
from tests.support.browser import HOSTILE, act, press, shows, visit


def test_a_code_is_made_listed_and_cancelled(office, page, inspect, verifier):
    bundles.install(office.roster, verifier.bundle, actor="test")
    office.roster.add({"name": HOSTILE, "cards": ["77"]}, actor="test")
    visit(page, "People")
    visit(page, HOSTILE)
    visit(page, "Enrol their face")
    page.get_by_text("Let them enrol themselves").click()
    press(page, "Make a code")
    shows(page, "they press 1")
    code = page.locator("#secret code").inner_text()
    assert look_up(office.roster, LookUp(1, card="77", code=code)).pin_right
    inspect("enrolment-code")
    visit(page, "People")
    visit(page, "Invitations")
    inspect("invitations")
    visit(page, HOSTILE)
    shows(page, "Their code works until")
    inspect("invited")
    act(page, f"Cancel the invitation of {HOSTILE}")
    assert not look_up(office.roster, LookUp(1, card="77", code=code)).pin_right
