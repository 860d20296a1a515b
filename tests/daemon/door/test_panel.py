"""The real daemon, with real faces, in front of libosdp's own controller."""

from contextlib import closing

import pytest

from facegate.daemon.client import DoorClient, DoorError
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess, open_parts
from facegate.daemon.temporary import in_background
from facegate.hardware.readers import wiegand
from tests.support.door import Stage
from tests.support.waiting import wait_until

support = pytest.importorskip("tests.support.osdp")
peripheral = pytest.importorskip("facegate.hardware.osdp_peripheral")

BITS = {"alice": f"0{1234:024b}0", "bob": f"1{5678:024b}1"}


def test_a_card_reaches_the_panel_only_with_its_owners_face(
    state, door_toml, cast, tmp_path, monkeypatch
):
    monkeypatch.setattr(peripheral, "DELIVERY_SECONDS", 20)  # The machine may be busy.
    stage, client = Stage(tmp_path), DoorClient(state)
    with support.SitePanel(tmp_path) as site:
        door = DoorProcess(state, load_config(door_toml(f"panel = {site.toml}")), open_parts)
        site.enter_context(in_background(door))
        events = site.enter_context(closing(client.events()))
        next(events)

        def present(name):
            door.post(wiegand.decode(BITS[name]))
            return next(e for e in events if e and e.event in ("granted", "verified", "denied"))

        stage.show(cast["alice"][3], client)
        assert present("alice").reason == "panel_fault"
        site.start()
        wait_until(lambda: door.parts.panel._linked)
        assert present("bob").reason == "other_person"
        passed = present("alice")
        assert (passed.event, passed.detail["card_passed"]) == ("verified", True)
        assert site.next_card() == BITS["alice"]
        with pytest.raises(DoorError, match="no relay"):
            client.unlock("test")
