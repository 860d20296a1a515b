"""Each release's fleet service against today's, through a real Mosquitto."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.broker import Mosquitto
from tests.support.command import Facegate
from tests.support.releases import RELEASES, ReleasedFacegate
from tests.support.waiting import wait_until


@pytest.mark.parametrize("release", RELEASES, ids=str)
@pytest.mark.parametrize("released", ["hub", "door"])
def test_a_half_upgraded_site_keeps_in_step(release, released, models, tmp_path):
    written = shutil.copytree(release.site(), tmp_path / "written")
    machines = {name: Facegate(written / name) for name in ("hub", "door")}
    machines[released] = ReleasedFacegate(written / released, release)
    hub, door = machines.values()

    def status():
        return hub.ok("fleet", "status", "--json").json["site"]["doors"][0]

    with ExitStack() as stack:
        broker, config = stack.enter_context(Mosquitto(tmp_path)), tmp_path / "fleet.toml"
        config.write_text(f'[broker]\nhost = "localhost"\nport = {broker.port}\n')
        run = "fleet", "run", "--config", config
        today = (
            sys.executable,
            "-m",
            "facegate",
            "--state",
            (door if released == "hub" else hub).state,
        )
        for service in machines[released].start(*run), subprocess.Popen([*today, *run]):
            stack.enter_context(service)
            stack.callback(service.terminate)

        hub.ok("people", "remove", "Bob")
        hub.ok("people", "add", "Eve", "--groups", "staff")
        wait_until(lambda: status()["current"], every=0.5)
        added = {"Eve"} if released == "hub" else set()
        assert set(door.people()) == {"Alice", "Chloé", "Dev", *added}
        if (released, release.version) == ("door", "0.1.0"):
            result = hub.run("fleet", "lockdown", "--all")
            assert (result.status, "upgrade it" in result.out) == (1, True)
            hub.ok("people", "suspend", "Alice")  # A header with an order in it still syncs.
            wait_until(lambda: "Alice" not in door.people(), every=0.5)
            assert (status()["outdated"], status()["lockdown_pending"]) == (True, True)
