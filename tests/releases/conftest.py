"""What each release wrote, and a door to try it at."""

import json
import shutil

import pytest

from tests.support.faces import write_frames
from tests.support.releases import RELEASES

DOOR_TOML = "face.liveness = false\nrules = {lockout_after = 2, lockout_seconds = 3600}"


@pytest.fixture(scope="session", params=RELEASES, ids=str)
def release(request, models):
    return request.param


@pytest.fixture
def written(release, tmp_path):
    """A copy of the folder that the release filled."""
    return shutil.copytree(release.site(), tmp_path / "written")


@pytest.fixture
def facts(written):
    return json.loads((written / "facts.json").read_text())


@pytest.fixture(scope="session")
def photos(faces):
    """Alice and Bob were enrolled from their first three."""
    return {"Alice": faces[2], "Bob": faces[1], "stranger": faces[12]}


@pytest.fixture
def present(photos, tmp_path):
    """Plays visits at a simulated door, and returns "granted" or the reason for each denial.

    A visit is a card, and then either a name in `photos` or a PIN.
    """

    def present(command, *visits, start="2027-01-04T09:00:00"):
        lines = [f"start = {start}"]
        for number, (card, proof) in enumerate(visits):
            lines += ["[[step]]", f"at = {20 * number}", f'card = "{card}"']
            if proof in photos:
                write_frames(tmp_path / proof, photos[proof][3:4], 12)
            lines.append(f'{"camera" if proof in photos else "pin"} = "{proof}"')
        scenario, config = tmp_path / "scenario.toml", tmp_path / "door.toml"
        scenario.write_text("\n".join(lines))
        config.write_text(DOOR_TOML)
        said = command.ok("simulate", scenario, "--config", config, "--json").out
        decisions = {}
        for event in map(json.loads, said.splitlines()):
            if event["event"] in ("granted", "denied"):
                decisions.setdefault(event["t"] // 20, event.get("reason", "granted"))
        return list(decisions.values())

    return present
