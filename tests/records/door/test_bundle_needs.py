import pytest

from facegate.errors import BundleError
from facegate.fleet.door import bundle_sync
from facegate.matching.bundle import Bundle
from facegate.operations.recovery import backup
from facegate.records.door import bundle_needs
from facegate.records.door.bundle_needs import BundleNeeds
from tests.support.command import Facegate
from tests.support.state import new_roster
from tests.support.web import PASSWORD, Console, upload


def test_no_route_installs_a_bundle_that_the_door_would_refuse(
    tmp_path, bundle_path, live_bundle_path
):
    with new_roster(tmp_path / "state", Bundle.read(bundle_path)) as roster:
        cli, console, weak = Facegate(roster.state), Console(roster), bundle_path.read_bytes()
        (config := tmp_path / "door.toml").write_text("")
        assert "no spoof check" in cli.refused("run", "--config", config)
        cli.ok("backup", tmp_path / "weak", stdin=PASSWORD)
        cli.ok("bundle", "install", live_bundle_path)
        before = roster.revision
        assert "would stop working" in cli.refused("bundle", "install", bundle_path, "--re-enrol")
        assert "would stop working" in cli.refused("bundle", "rollback")
        refusal = console.refusal("/settings/bundle", bundle=upload(weak, "weak.fgm"))
        assert "would stop working" in refusal
        with pytest.raises(BundleError, match="would stop working"):
            bundle_sync.install(roster, weak)
        assert roster.revision == before

    with pytest.raises(BundleError, match="would stop working"):
        backup.restore(tmp_path / "weak", PASSWORD, roster.state, actor="test")
    bundle_needs.note(roster.state, BundleNeeds(False, 0.01))
    cli.ok("bundle", "rollback")


def test_by_face_alone_everyone_enrolled_shares_the_rate(bundle_path):
    bundle = Bundle.read(bundle_path)
    needs = BundleNeeds(False, bundle.calibration.best_rate * 10, face_alone=True)
    needs.check(bundle, 9)
    with pytest.raises(BundleError, match="measured to"):
        needs.check(bundle, 20)
