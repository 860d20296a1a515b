"""The real daemon and camera process, keeping pictures."""

import cv2
import numpy as np

from facegate.hardware.events import Input, InputChange
from facegate.operations import settings
from facegate.operations.pictures import view
from facegate.records.pictures import PICTURES
from facegate.vault import LogFilter
from tests.support.waiting import wait_until

ME = {"actor": "test"}


def test_denials_and_alarms_get_one_each_and_the_door_does_not_wait_for_it(start, roster, cast):
    settings.change(roster, {"pictures": True}, **ME)
    rig = start("")
    rig.show(cast["stranger"][3])
    with roster.vault.transaction():  # As an import would, this keeps any picture from the disk.
        assert rig.present("1234") == "no_match"
        rig.door.post(InputChange(Input.TAMPER, True))
        rig.until("alarm")
        rig.show(cast["alice"][3])
        assert rig.present("1234") == "granted"

    def named():
        entries = roster.vault.log.entries(LogFilter(events=("denied", "alarm", "granted")))
        return {e.details.get("reason", e.event): e.details.get("picture_id") for e in entries}

    wait_until(
        lambda: all(named().get(why, "") in PICTURES(roster) for why in ("no_match", "tamper"))
    )
    wait_until(lambda: "granted" in named())
    assert named()["granted"] is None
    jpeg = np.frombuffer(view(roster, named()["no_match"], **ME), np.uint8)
    assert 100 < max(cv2.imdecode(jpeg, cv2.IMREAD_COLOR).shape) <= 480
