from facegate.signing import site_key
from tests.support.command import Facegate

SECRET = "plum kettle under snow"


def test_saving_and_recovering_the_signing_key_are_logged(roster, tmp_path):
    command, file = Facegate(roster.state), tmp_path / "recovery"
    site_key(tmp_path / "key")
    command.ok("key", "save-recovery", file, "--key", tmp_path / "key", stdin=SECRET)
    command.ok("key", "recover", file, "--key", tmp_path / "again", stdin=SECRET)
    events = [entry["event"] for entry in command.log()]
    assert events == ["signing_key_saved", "signing_key_recovered"]
