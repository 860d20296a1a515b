"""What the real daemon asks of a person reaches the kiosk's screen."""

from concurrent.futures import ThreadPoolExecutor

from facegate.access.rules import Rules
from facegate.matching.bundle import Bundle
from facegate.operations.auth import kiosk
from tests.support.command import Facegate
from tests.support.door import Stage
from tests.support.state import new_roster
from tests.support.waiting import wait_until
from tests.support.web import Console, running_door


def test_a_head_turn_is_asked_for_on_the_screen(tmp_path, bundle_path, faces):
    state, stage = tmp_path / "state", Stage(tmp_path)
    with new_roster(state, Bundle.read(bundle_path)) as roster:
        Facegate(state).ok("enrol", "Ada Sample", *faces[1][:3], "--card", "101")
        console, token = Console(roster), kiosk.add(roster, "canteen", actor="test")
        rules, screen = Rules(challenge=True, face_seconds=30), console.client.get
        with running_door(state, stage.camera, rules=rules), ThreadPoolExecutor() as pool:
            stage.show(faces[1][3], console.site.door)
            asked = pool.submit(
                console.stranger().post,
                "/api/v1/checks",
                json={"card": "101", "nonce": "0123456789abcdef"},
                headers={"Authorization": f"Bearer {token}"},
            )
            wait_until(lambda: "Turn your head" in screen("/kiosk/scene").json["message"])
            assert asked.result().json["reason"] == "challenge_failed"  # A photo cannot turn.
