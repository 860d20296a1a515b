"""A hub's console locks its doors down, through a real Mosquitto."""

from facegate.fleet.hub.status import site_status
from facegate.operations import door as control
from tests.support.broker import Fleet
from tests.support.browser import act, press, shows, visit
from tests.support.site_control import door_daemon
from tests.support.state import new_roster
from tests.support.waiting import wait_until
from tests.support.web import console_process
from tests.system.browser.conftest import PHONE, sign_in


def test_a_lockdown_shows_which_doors_have_confirmed(tmp_path, page, inspect):
    with Fleet(tmp_path, None) as fleet, console_process(fleet.hub.state) as (_, url):
        front, late = fleet.pair(), fleet.pair()
        with door_daemon(front.state, unlock=True, hold_open=True) as daemon:
            fleet.hub.start()
            front.start()
            wait_until(lambda: site_status(fleet.roster).doors[0].lock == "locked")
            sign_in(page, fleet.roster, url)
            press(page, "Lock down all")
            shows(page, "1 of 2 doors confirmed at once")
            assert daemon.status().lockdown
            shows(page, "1 door yet to confirm the lockdown")
            inspect("lockdown-overview")
            with door_daemon(late.state):
                late.start()
                shows(page, "Every door has confirmed")  # With no reload.
            visit(page, "door00")
            act(page, "Lift lockdown")
            shows(page, "door00 has confirmed: released")
            act(page, "Unlock")
            assert daemon.parts.relay.history
            inspect("paired-door")


def test_a_second_tap_on_lock_now_does_not_unlock(tmp_path, page):
    state = tmp_path / "state"
    with (
        new_roster(state) as roster,
        door_daemon(state) as daemon,
        console_process(state) as (_, url),
    ):
        sign_in(page, roster, url)
        phone, questions = page.context.new_page(), []  # Nobody answers its questions with yes.
        phone.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
        phone.set_viewport_size(PHONE)
        control.trust_clock(state, "here", None, actor="test").require()
        control.hold_open(state, "here", 3600, actor="test").require()
        phone.goto(page.url)
        phone.get_by_role("button", name="Lock now").click()
        shows(phone, "has confirmed: locked")
        pulses = len(daemon.parts.relay.history)
        phone.get_by_role("button", name="Unlock", exact=True).dblclick()  # It has taken its place.
        phone.wait_for_timeout(1000)
        assert set(questions) == {"Unlock the door for one person?"}
        assert (daemon.status().unlocked, len(daemon.parts.relay.history)) == (False, pulses)
