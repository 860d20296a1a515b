"""A hub's console locks its doors down, through a real Mosquitto."""

from facegate.fleet.hub.status import site_status
from tests.support.broker import Fleet
from tests.support.browser import act, press, shows, visit
from tests.support.site_control import door_daemon
from tests.support.waiting import wait_until
from tests.support.web import console_process
from tests.system.browser.conftest import sign_in


def test_a_lockdown_shows_which_doors_have_confirmed(tmp_path, page, inspect):
    with Fleet(tmp_path, None) as fleet, console_process(fleet.hub.state) as (_, url):
        front, _ = fleet.pair(), fleet.pair()
        with door_daemon(front.state, unlock=True, hold_open=True) as daemon:
            fleet.hub.start()
            front.start()
            wait_until(lambda: site_status(fleet.roster).doors[0].lock == "locked")
            sign_in(page, fleet.roster, url)
            press(page, "Lock down all")
            shows(page, "1 of 2 doors confirmed")
            assert daemon.status().lockdown
            inspect("lockdown-confirmations")

            visit(page, "Overview")
            shows(page, "1 door yet to confirm the lockdown")
            inspect("lockdown-overview")
            visit(page, "door00")
            act(page, "Lift lockdown")
            shows(page, "door00 has confirmed: released")
            act(page, "Unlock")
            assert daemon.parts.relay.history
            inspect("paired-door")
