"""The guided set-up's privileged step, through its socket, with systemd and the door pretended."""

import os
import socket
import threading
from subprocess import CompletedProcess

import pytest
from msgspec.structs import replace

from facegate.access.rules import Mode
from facegate.certificates import own_certificate
from facegate.daemon.client import DoorClient
from facegate.daemon.config import DoorConfig, load_config
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import Status
from facegate.errors import FacegateError
from facegate.formats.toml_io import read_toml
from facegate.install import apply, system_files
from facegate.install.system import TargetSystem
from facegate.operations import set_up
from facegate.operations.recovery.backup import back_up
from facegate.operations.set_up import RestoreRequest, RewireRequest, Wiring
from facegate.records import Roster
from facegate.records.versions import version
from tests.support.state import new_roster

WIEGAND = "Wiegand reader or keypad on GPIO 23 and 24"
FACE = Wiring(Mode.FACE)
FULL = Wiring(Mode.CARD_FACE, 27, "fail-safe", (WIEGAND,), ("exit", "green"), "plughw:0", 90)
BY_HAND = """# Fitted in May.
name = "Shed"
[rules]
mode = "card+face"  # The tenants asked for cards.
[relay]
gpio = 27  # The blue wire.
[inputs]
door = 4  # Moved, since 22 is broken.
[speaker]
device = "default"
[speaker.phrases]
granted = "Hello."
[[readers]]
type = "osdp"  # Outside.
"""


class Pi(TargetSystem):
    """`faults` are those of the door once it has been restarted."""

    def __init__(self, root):
        super().__init__(root)
        system_files.write(self)
        self.door = self.path("/etc/facegate/door.toml")
        self.relay = self.path("/sys/class/leds/facegate-relay-27")
        self.relay.mkdir(parents=True)
        self.commands, self.faults, self.starts = [], {}, True

    def attempt(self, *command):
        self.commands.append(command)
        failed = command == ("systemctl", "restart", "facegate") and not self.starts
        return CompletedProcess(command, int(failed), "facegate: the bundle is too weak\n", "")

    def status(self):
        faults = self.faults if ("systemctl", "restart", "facegate") in self.commands else {}
        return Status(uptime=99, camera_ok=True, faults=faults)

    def ask(self, request):
        """Send a request as the console does, and wait for its outcome."""
        set_up.SOCKET.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            with framing.address(set_up.SOCKET) as name:
                listener.bind(name)
            listener.listen()

            def serve():
                with listener.accept()[0] as channel:
                    apply.serve(self, channel)

            (step := threading.Thread(target=serve)).start()
            try:
                set_up._ask(request)
            finally:
                step.join()
        return set_up.outcome()

    def rewire(self, wiring):
        return self.ask(RewireRequest(wiring, version(read_toml(self.door, DoorConfig))))


@pytest.fixture
def pi(tmp_path, monkeypatch):
    pi = Pi(tmp_path)
    monkeypatch.setattr(set_up, "SOCKET", tmp_path / "socket")
    monkeypatch.setattr(set_up, "OUTCOME", tmp_path / "outcome")
    monkeypatch.setattr(set_up, "speakers_present", lambda: {"plughw:0": "Headphones"})
    monkeypatch.setattr(apply, "_PAGE_SECONDS", 0)
    monkeypatch.setattr(apply, "_restore_state", lambda *_: ("Restored.",))
    monkeypatch.setattr(DoorClient, "status", lambda _: pi.status())
    return pi


def comments(text):
    return {line.rpartition("#")[2] for line in text.splitlines() if "#" in line}


@pytest.mark.parametrize("text", [None, BY_HAND, "\ufeff" + BY_HAND.replace("\n", "\r\n"), ""])
def test_every_choice_can_follow_another_and_no_comment_is_lost(pi, text):
    if text is not None:
        pi.door.write_bytes(text.encode())
    before = comments(pi.door.read_text())
    for wiring in (FACE, FULL, Wiring(None), FULL, FACE):
        assert pi.rewire(wiring).state == "kept"
        assert Wiring.of(load_config(pi.door)) == wiring
        assert before <= comments(pi.door.read_text())
    assert "gpio-led,gpio=27" in pi.path("/boot/firmware/facegate.txt").read_text()


def test_what_was_set_by_hand_stays_as_it_is(pi):
    pi.door.write_text(BY_HAND)
    pi.rewire(replace(Wiring.of(load_config(pi.door)), parts=("door", "exit")))
    assert pi.door.read_text() == BY_HAND.replace("[inputs]\n", "[inputs]\nexit = 17\n")


@pytest.mark.parametrize(
    ("wiring", "words"),
    [
        (Wiring(Mode.CARD_FACE), "choose a card reader"),
        (Wiring(Mode.PIN_FACE), "choose a keypad"),
        (Wiring(Mode.FACE, 4), "GPIO 9 to 27"),
        (Wiring(Mode.FACE, 14), "while the Pi boots"),
        (Wiring(Mode.FACE, 17, parts=("exit",)), "GPIO 17 is both"),
        (Wiring(Mode.FACE, speaker="file:|sh"), "not there"),
        (Wiring(Mode.FACE, readers=("USB keypad /etc/passwd",)), "not there"),
        (Wiring(Mode.FACE, rotation=45), "not valid"),
    ],
)
def test_root_checks_each_choice_itself(pi, wiring, words):
    before = pi.door.read_bytes()
    with pytest.raises(FacegateError, match=words):
        pi.rewire(wiring)
    assert (pi.door.read_bytes(), pi.commands) == (before, [])


def test_a_stale_page_a_layout_past_editing_and_an_upgrade_change_nothing(pi):
    with pytest.raises(FacegateError, match="meanwhile"):
        pi.ask(RewireRequest(FACE, "an older version"))
    with pi.exclusive(), pytest.raises(FacegateError, match="under way"):
        pi.rewire(FACE)
    pi.door.write_text('[relay]\nlock = """\nfail-safe"""\n')
    with pytest.raises(FacegateError, match="by hand"):
        pi.rewire(Wiring(None))
    assert pi.commands == []


@pytest.mark.parametrize("fault", ["reader", "fire", None])
def test_the_old_settings_come_back_if_the_door_fails(pi, fault):
    before = pi.door.read_bytes()
    pi.faults, pi.starts = {fault: ("it is silent", "mend it")}, bool(fault)
    outcome = pi.rewire(FULL)
    assert (outcome.state, pi.door.read_bytes()) == ("failed", before)
    assert ("it is silent" if fault else "too weak") in outcome.notes[-1]
    assert not pi.path("/etc/systemd/system/facegate.service.d/speaker.conf").exists()
    assert pi.commands[-1] == ("systemctl", "start", "facegate")


@pytest.mark.parametrize("works", [True, False])
def test_a_new_relay_is_judged_after_the_reboot(pi, works):
    before = pi.door.read_bytes()
    pi.relay.rmdir()
    assert pi.rewire(FACE).state == "rebooting"
    pi.starts = works
    if works:
        pi.relay.mkdir()
    for _ in range(2):
        apply.resume(pi)
        assert set_up.outcome().state == ("kept" if works else "failed")
    assert (pi.door.read_bytes() != before) is works
    assert pi.commands.count(("systemctl", "reboot")) == 1


@pytest.mark.parametrize(("step", "state"), [("write_atomic", "failed"), ("_put", "kept")])
def test_after_a_power_cut_the_outcome_is_what_door_toml_says(pi, monkeypatch, step, state):
    def cut(*arguments):
        if arguments[0] != set_up.OUTCOME:
            raise KeyboardInterrupt
        real(*arguments)

    real, (ours, theirs) = getattr(apply, step), socket.socketpair()
    with ours, theirs, monkeypatch.context() as patch:
        patch.setattr(apply, step, cut)
        framing.send(theirs, RewireRequest(FACE, version(load_config(pi.door))))
        with pytest.raises(KeyboardInterrupt):
            apply.serve(pi, ours)
    apply.resume(pi)
    assert set_up.outcome().state == state
    assert bool(load_config(pi.door).relay) is (state == "kept")


def test_a_request_that_the_console_gave_up_on_is_dropped(pi):
    before, (ours, theirs) = pi.door.read_bytes(), socket.socketpair()
    with ours:
        with theirs:
            framing.send(theirs, RewireRequest(FACE, version(load_config(pi.door))))
        apply.serve(pi, ours)
    assert pi.door.read_bytes() == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a command as another user")
def test_the_state_is_restored_by_the_command_and_the_services_come_back(tmp_path):
    pi, state = Pi(tmp_path), tmp_path / "var/lib/facegate"
    pi.running = lambda: ["facegate-console"]
    state.parent.mkdir(parents=True)
    with new_roster(tmp_path / "old") as old, new_roster(state):
        old.add({"name": "Ada"}, actor="test")
        back_up(old, state / set_up.UPLOAD, "a long enough passphrasé", actor="test")
    assert "1 person" in apply._restore_state(pi, "a long enough passphrasé")[0]
    with Roster.open(state) as restored:
        assert len(restored) == 1
    with pytest.raises(FacegateError, match=r"nothing was restored: .*restore.fgbackup"):
        apply._restore_state(pi, "the upload has been deleted")
    assert pi.commands[-1][1::3] == ("start", "facegate-console")


def test_restored_settings_are_put_in_place_or_taken_out_again(pi, tmp_path):
    files = {"door.toml": BY_HAND.encode(), "osdp.key": b"ab" * 16 + b"\n"}
    files["ca.crt"] = own_certificate(tmp_path, ["hub"]).read_bytes()
    key = pi.door.with_name("osdp.key")
    pi.starts = False
    assert pi.ask(RestoreRequest("passphrase", files)).notes[0] == "Restored."
    assert not key.exists()
    pi.starts = True
    assert pi.ask(RestoreRequest("passphrase", files)).state == "kept"
    assert (pi.door.read_text(), key.stat().st_mode & 0o777) == (BY_HAND, 0o640)
    assert "PRIVATE" not in key.with_name("ca.crt").read_text()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("console.env", "A=1"),
        ("../osdp.key", "ab" * 16),
        ("osdp.key", "not a key"),
        ("ca.crt", "not a certificate"),
        ("fleet.toml", "unknown = 1"),
        ("door.toml", "[relay]\ngpio = 4"),
        ("door.toml", '[[readers]]\ntype = "osdp"\nkey_file = "/etc/hosts"'),
    ],
)
def test_nothing_but_checked_settings_is_restored(pi, name, data):
    with pytest.raises(FacegateError):
        pi.ask(RestoreRequest("passphrase", {name: data.encode()}))
    assert (set_up.outcome(), pi.commands) == (None, [])
