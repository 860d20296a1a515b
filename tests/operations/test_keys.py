import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

from facegate.operations import keys
from facegate.signing import site_key
from facegate.vault import Vault, folder
from tests.support.command import Facegate
from tests.support.state import new_roster

SECRET = "plum kettle under snow"


def test_saving_and_recovering_the_signing_key_are_logged(roster, tmp_path):
    command, file = Facegate(roster.state), tmp_path / "recovery"
    site_key(tmp_path / "key")
    command.ok("key", "save-recovery", file, "--key", tmp_path / "key", stdin=SECRET)
    command.ok("key", "recover", file, "--key", tmp_path / "again", stdin=SECRET)
    events = [entry["event"] for entry in command.log()]
    assert events == ["signing_key_saved", "signing_key_recovered"]


def test_doctor_notices_a_copy_until_it_has_its_own_keys(state):
    with new_roster(state):
        pass
    copy = Facegate(shutil.copytree(state, state.with_name("copy")))
    assert "was copied from" in copy.run("doctor").out
    copy.ok("key", "rotate")
    assert "was copied from" not in copy.run("doctor").out


def test_a_suspension_outwaits_a_key_rotation(state, monkeypatch):
    with new_roster(state) as roster:
        roster.add({"name": "Ann"}, actor="test")
    command, rotate_key, begun = Facegate(state), Vault.rotate_key, threading.Event()

    def slow(vault, *, actor):
        begun.set()
        threading.Event().wait(0.5)
        rotate_key(vault, actor=actor)

    monkeypatch.setattr(Vault, "rotate_key", slow)
    monkeypatch.setattr(folder, "_COMMIT_TIMEOUT", 0)
    with ThreadPoolExecutor() as pool:
        rotation = pool.submit(keys.rotate, state, actor="test")
        assert begun.wait(30)
        command.ok("people", "suspend", "Ann")
        rotation.result()
    assert command.people()["Ann"]["suspended"]
