"""The real daemon, with its vision process and its sockets."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date

import psutil
import pytest

from facegate import FaceError, read_image
from facegate.cli.main import main
from facegate.daemon.client import DoorClient, DoorError, DoorUnavailable
from facegate.daemon.config import DoorConfig
from facegate.daemon.door.process import DoorProcess
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import Failure, Reply
from facegate.daemon.ipc.server import MAX_CLIENTS
from facegate.daemon.temporary import door_session
from facegate.hardware.clock import SystemClock
from facegate.hardware.events import Input, InputChange
from facegate.hardware.settings import CameraSettings
from facegate.hardware.signals import Signal
from facegate.operations import lockouts
from facegate.records import Roster
from facegate.vault import LogFilter
from facegate.vault.database import Database
from tests.support.door import Stage
from tests.support.waiting import wait_until


def press_exit(rig):
    rig.door.post(InputChange(Input.EXIT, True))
    rig.until("relay_on")
    rig.until("relay_off")


def test_a_lockout_survives_a_restart_until_it_is_cleared(start, roster, cast):
    rig = start("rules.lockout_seconds = 3600")
    rig.show(cast["stranger"][3])
    assert [rig.present("1234") for _ in range(5)] == ["no_match"] * 5
    assert rig.relay.history == []

    rig = start("rules.lockout_seconds = 3600")
    rig.show(cast["alice"][3])
    assert rig.present("1234") == "locked_out"
    lockouts.clear(roster, roster.named("alice").id, actor="test")
    assert rig.present("1234") == "granted"
    rig.stop()

    assert [unlocked for _, unlocked in rig.relay.history] == [True, False]
    signals = [shown for _, shown in rig.reader.history if shown is not Signal.IDLE]
    assert signals == [Signal.LOCKED_OUT, Signal.LOOK, Signal.GRANTED]
    logged = roster.vault.log.entries(LogFilter(events=("granted", "denied", "locked_out")))
    assert [entry.details.get("reason", entry.event) for entry in logged] == [
        *["no_match"] * 5,
        *["locked_out"] * 2,
        "granted",
    ]
    assert roster.vault.lockouts.all() == {}
    assert roster.vault.verify_log() > 8


def test_changes_to_people_show_at_once_even_in_mid_attempt(start, roster, cast):
    rig, bob = start(), roster.named("bob").id
    changes = {
        "suspended": lambda: roster.update(bob, actor="test", suspended=True),
        "revoked": lambda: roster.remove(bob, actor="test"),
    }
    for reason, change in changes.items():
        roster.update(bob, actor="test", suspended=False, cards=["42"])
        rig.show(None)
        rig.reader.present("42")
        rig.until("prompt")
        change()
        rig.show(cast["bob"][3])
        assert rig.until("granted", "denied").reason == reason
    assert (rig.present("42"), rig.relay.history) == ("unknown_card", [])


def test_it_outlives_a_camera_that_hangs_dies_or_is_unplugged(start, cast):
    rig = start("rules.unlock_seconds = 0.5")
    rig.show(cast["alice"][3])
    frames = rig.stage.camera.resolve()
    for fault in signal.SIGSTOP, signal.SIGKILL:
        stricken = rig.door.vision.process
        stricken.send_signal(fault)
        press_exit(rig)
        wait_until(lambda old=stricken: rig.door.vision.process is not old)
        wait_until(lambda: rig.client.status().camera_ok)

    rig.stage.camera.unlink()
    wait_until(lambda: "camera" in rig.client.status().alarms)
    assert rig.present("1234") == "camera_fault"
    with pytest.raises(DoorUnavailable):
        rig.client.preview()
    press_exit(rig)
    rig.stage.camera.symlink_to(frames)
    rig.until("alarm_cleared", reason="camera")
    assert rig.present("1234") == "granted"


def test_a_full_disk_raises_an_alarm_and_the_door_works_on(start, roster, cast, monkeypatch):
    # SQLite's own limit on a file's size fails as a full disk does. It is for each connection.
    full, run = [True], Database.run

    def limited(database, sql, *parameters):
        if sql == "BEGIN IMMEDIATE":
            run(database, f"PRAGMA max_page_count = {1 if full else 2**30}")
        return run(database, sql, *parameters)

    rig = start("rules.unlock_seconds = 0.5", "rules.lockout_after = 1")
    monkeypatch.setattr(Database, "run", limited)
    for _ in range(100):
        rig.present("999")
    wait_until(lambda: "full" in rig.client.status().alarms.get("storage", ""))
    rig.show(cast["alice"][3])
    assert [rig.present(card) for card in ("5678", "5678")] == ["other_person", "locked_out"]
    assert rig.present("1234") == "granted"
    rig.until("relay_off")
    full.clear()
    rig.until("alarm_cleared", reason="storage")
    assert len(list(roster.vault.log.entries(LogFilter(events=("granted", "denied"))))) == 103
    assert len(roster.vault.lockouts.all()) == 1


def test_neither_a_busy_store_nor_clients_hold_up_the_door(start, roster, state, cast):
    rig = start("rules.unlock_seconds = 0.5")
    rig.show(cast["alice"][3])
    with ExitStack() as stack:
        stack.enter_context(roster.vault.people_database.transaction())
        stack.enter_context(roster.vault.log_database.transaction())
        for _ in range(MAX_CLIENTS):
            silent = stack.enter_context(socket.socket(socket.AF_UNIX))
            with framing.address(state / framing.DOOR_SOCKET) as address:
                silent.connect(address)
        assert rig.present("1234") == "granted"
        rig.until("relay_off")
    assert rig.client.running()


def test_door_commands(start, state, roster, capsys):
    def door(*words):
        return main(["--state", str(state), "door", *words]), "".join(capsys.readouterr())

    assert door("status")[0] == 2
    rig = start('name = "Lab"')
    assert door("unlock") == (0, "Unlocked.\n")
    assert door("lockdown")[0] == 0
    assert [unlocked for _, unlocked in rig.relay.history] == [True, False]

    rig = start('name = "Lab"')
    assert "locked, in lockdown" in door("status")[1]
    assert '"name":"Lab"' in door("status", "--json")[1]
    assert (door("unlock")[0], rig.present("1234"), rig.relay.history) == (2, "lockdown", [])
    assert door("release")[0] == 0
    rig.stop()
    actors = {entry.event: entry.actor for entry in roster.vault.log.entries()}
    assert all(actors[each].startswith("cli:") for each in ("unlocked", "lockdown_lifted"))


def test_an_administrator_sets_the_clock(start, state, roster, tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("a workstation's clock is always trusted")
    monkeypatch.setattr("facegate.site_time.kernel_synchronised", lambda: False)
    (tmp_path / "proc").symlink_to("/proc")
    roster.update(roster.named("alice").id, actor="test", valid_until=date(2040, 1, 1))
    rig = start(clock=SystemClock(state, root=tmp_path))
    assert (rig.present("1234"), set(rig.client.status().alarms)) == ("clock_untrusted", {"clock"})
    assert main(["--state", str(state), "door", "trust-clock", "2040-01-02 09:00"]) == 0
    assert (rig.present("1234"), rig.client.status().alarms) == ("expired", {})


def test_the_kiosk_enrolment_and_preview(start, roster, verifier, cast):
    rig, alice = start("rules.lockout_after = 1"), roster.named("alice").id
    with pytest.raises(FaceError, match="no face"):
        list(rig.client.gather(0.1))
    left = rig.client.check(alice, "kiosk")
    assert next(left).guidance == "look at the camera"
    assert list(rig.client.check(alice, "kiosk"))[-1].reason == "busy"
    left.close()
    rig.until("denied", reason="interrupted")

    rig.show(cast["alice"][3])
    assert verifier.sample(read_image(rig.client.preview())).box.side > 100
    assert list(rig.client.check(alice, "kiosk"))[-1].accepted
    failed = list(rig.client.check(roster.named("bob").id, "kiosk"))[-1]
    assert (failed.judged, failed.reason, failed.retry_after) == (
        True,
        "no_match",
        pytest.approx(60),
    )
    assert not list(rig.client.check("nobody", "kiosk"))[-1].judged
    assert rig.relay.history == []


def test_a_card_is_read_for_enrolment(start):
    rig = start()
    with pytest.raises(DoorError, match="no card was presented"):
        rig.client.read_card(0.01)
    with ThreadPoolExecutor() as pool:
        card = pool.submit(rig.client.read_card)
        wait_until(lambda: rig.reader.present("123:10606") or card.done())
    assert card.result() == "8071534"


@pytest.mark.parametrize("request_", [b"\xff\xff\xff\xff", b"\0\0\0\1\xc1", b"\0\0\0\1\x80"])
def test_nonsense_on_the_socket_is_refused(state, request_):
    config = DoorConfig(camera=CameraSettings(source=str(state / "no camera")))
    with DoorProcess(state, config), socket.socket(socket.AF_UNIX) as channel:
        with framing.address(state / framing.DOOR_SOCKET) as address:
            channel.connect(address)
        channel.sendall(request_)
        assert isinstance(framing.receive(channel, Reply), Failure)


def test_a_session_stands_in_for_a_door_however_long_the_path(state, site, tmp_path):
    with Roster.open(state) as roster:
        alice = roster.named("alice").id
    deep = shutil.copytree(state, tmp_path / ("long" * 30))
    config = tmp_path / "camera.toml"
    config.write_text(f'relay = {{}}\ncamera = {{source = "{site}/frames/alice", loop = true}}')
    with door_session(deep, config) as door:
        assert (door.frame().shape, door.status().has_relay) == ((480, 640, 3), False)
        refused = list(door.check(alice, "cli"))[-1]
        assert (refused.reason, "no spoof check" in refused.message) == ("bundle_refused", True)
    assert not door.running()


def test_run_tells_systemd_and_leaves_nothing_behind(state, door_toml, tmp_path):
    Stage(tmp_path)
    command = [sys.executable, "-m", "facegate", "--state", state, "run", "--config", door_toml()]
    client = DoorClient(state)
    with ExitStack() as stack:
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        address = stack.enter_context(framing.address(tmp_path / "notify"))
        systemd.bind(address)
        systemd.settimeout(90)
        for ending in signal.SIGKILL, signal.SIGTERM:
            environment = os.environ | {"NOTIFY_SOCKET": address}
            daemon = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, umask=0o022)
            stack.callback(daemon.kill)
            while systemd.recv(100) != b"READY=1":
                pass
            assert systemd.recv(100) == b"WATCHDOG=1"
            wait_until(lambda: client.status().camera_ok)
            assert {stat.S_IMODE(path.stat().st_mode) for path in state.iterdir()} == {0o600}
            assert not any("numpy" in each for each in mapped(daemon.pid))
            with (
                pytest.raises(DoorError, match="already running"),
                DoorProcess(state, DoorConfig()),
            ):
                pass
            [vision] = psutil.Process(daemon.pid).children()
            daemon.send_signal(ending)
            output = daemon.communicate()[0]  # It ends when both processes have closed it.
            wait_until(lambda vision=vision: gone(vision))
    assert (daemon.returncode, output.split()[0], output.split()[-1]) == (0, b"started", b"stopped")
    assert not list(state.glob("*.sock"))


def test_run_refuses_a_bundle_with_no_spoof_check(state, tmp_path, capsys):
    (tmp_path / "door.toml").write_text("")
    assert main(["--state", str(state), "run", "--config", str(tmp_path / "door.toml")]) == 2
    assert "liveness = false" in capsys.readouterr().err


def mapped(pid):
    return [each.path for each in psutil.Process(pid).memory_maps()] if psutil.LINUX else []


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
