"""Nightly backups. A folder in /dev/shm stands for the stick, since it is on another device."""

import errno
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest

from facegate import files
from facegate.errors import FacegateError
from facegate.install.doctor.storage import check_backup
from facegate.operations import set_up
from facegate.operations.recovery import backup, nightly, settings_files
from facegate.records import Roster
from facegate.records.backups import NIGHTLY
from facegate.vault import archive
from tests.support.command import Facegate
from tests.support.state import new_roster
from tests.support.web import PASSWORD, Console, upload

ME = {"actor": "test"}
SECRET = "plum kettle under snow"
DAY = 86_400


@pytest.fixture(autouse=True)
def _quick_hashes(monkeypatch):
    scrypt = archive.hashlib.scrypt
    monkeypatch.setattr(
        archive, "hashlib", mock.Mock(scrypt=lambda text, **how: scrypt(text, **how | {"n": 2}))
    )


@pytest.fixture
def stick(monkeypatch, tmp_path):
    if not Path("/dev/shm").is_dir() or Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        monkeypatch.setattr(nightly, "MOUNTS", (Path(folder), tmp_path))
        yield Path(folder)


@pytest.fixture
def door(tmp_path, stick):
    with new_roster(tmp_path / "old/var/lib/facegate") as roster:
        roster.add({"name": "Ann"}, **ME)
        nightly.turn_on(roster, SECRET, folder=stick, keep=3, **ME)
        yield roster


def numbers(stick):
    return sorted(int(path.name.split("-")[2]) for path in stick.glob("facegate-*"))


def put(root, place, text, mode=0o600):
    (root / place).parent.mkdir(parents=True, exist_ok=True)
    files.write_atomic(root / place, text.encode(), mode)


def test_a_blank_machine_gets_the_people_settings_and_keys_back(door, stick, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    places = {
        "etc/facegate/door.toml": 0o644,
        "etc/facegate/osdp.key": 0o640,
        "etc/mosquitto/facegate/machines/hub/fleet.toml": 0o600,
    }
    for place, mode in places.items():
        put(old, place, f"old {place}", mode)
    put(old, "etc/facegate/console.env", "old")
    for place in "etc/facegate/door.toml", "etc/facegate/console.env":
        put(new, place, "as installed")
    assert (door.state / "backup-due").exists()
    Facegate(door.state).ok("nightly", "run")
    [file] = stick.iterdir()
    assert b"osdp" not in file.read_bytes()
    assert NIGHTLY(door).get().key.key not in file.read_bytes()

    cli = Facegate(new / "var/lib/facegate")
    assert "passphrase is wrong" in cli.refused("restore", file, "--yes", stdin="another one")
    assert "Put back /etc/facegate/osdp.key" in cli.ok("restore", file, "--yes", stdin=SECRET).out
    assert list(cli.people()) == ["Ann"]
    for place, mode in places.items():
        assert (new / place).read_text() == f"old {place}"
        assert (new / place).stat().st_mode & 0o777 == mode
    assert (new / "etc/facegate/console.env").read_text() == "as installed"
    assert "within a day" in cli.ok("nightly").out

    put(new, "etc/facegate/door.toml", "rewired")
    cli.ok("restore", file, "--replace", "--yes", stdin=SECRET)
    assert (new / "etc/facegate/door.toml").read_text() == "rewired"


@pytest.mark.parametrize("place", ["etc/cron.d/x", "etc/facegate/../x", "etc/facegate", "{}/x"])
def test_a_backup_can_write_nowhere_else(tmp_path, place):
    file = settings_files.SettingsFile(place.format(tmp_path), b"", 0o644, "root", "root")
    with pytest.raises(FacegateError, match="strange file"):
        settings_files.put_back(tmp_path / "var/lib/facegate", [file])
    assert not list(tmp_path.iterdir())


def test_every_changed_or_missing_byte_of_the_header_is_refused(tmp_path):
    kind, path = archive.ArchiveKind(b"FGBACKUP", "backup", 3), tmp_path / "file"
    archive.write_archive(path, kind, archive.public_key(SECRET), [b"one"])
    assert list(archive.read_archive(path, kind, SECRET)) == [b"one"]
    whole = path.read_bytes()
    for at in range(64):
        for spoilt in whole[:at], whole[:at] + bytes([whole[at] ^ 128]) + whole[at + 1 :]:
            path.write_bytes(spoilt)
            with pytest.raises(FacegateError):
                list(archive.read_archive(path, kind, SECRET))


def test_the_last_few_stay_whatever_the_clock_says_and_so_does_all_else(door, stick):
    with new_roster(door.state.with_name("other")) as other:
        nightly.turn_on(other, SECRET, folder=stick, keep=1, **ME)
        theirs = nightly.run(other, **ME)
    first = nightly.run(door, **ME)
    (copy := first.with_name(first.name + ".keep")).write_text("mine")
    (draft := first.with_name(f".{first.name}.0a.part")).write_text("cut short")
    made = []
    for days in 900, -900, 3, -5:
        with mock.patch("time.time", return_value=time.time() + days * DAY):
            made.append(nightly.run(door, **ME))
    assert set(stick.iterdir()) == {theirs, copy, *made[1:]}
    assert not draft.exists()


def test_a_blank_card_in_the_same_pi_deletes_none_of_the_old_ones(door, stick, monkeypatch):
    monkeypatch.setattr(nightly, "location", lambda state: "this Pi")
    old = nightly.run(door, **ME)
    with new_roster(door.state.with_name("blank")) as blank:
        nightly.turn_on(blank, SECRET, folder=stick, keep=1, **ME)
        nightly.run(blank, **ME)
    assert old.exists()


@pytest.mark.parametrize("there", [True, False])
def test_nothing_is_written_under_an_empty_mount_point(door, tmp_path, there):
    if there:
        (tmp_path / "usb").mkdir()
    nightly.turn_on(door, SECRET, folder=tmp_path / "usb", **ME)
    assert "no disk is mounted" in Facegate(door.state).refused("nightly", "run")
    assert not list(tmp_path.glob("usb/*"))
    assert "no disk is mounted" in check_backup(door).finding
    nightly.turn_off(door, **ME)
    assert check_backup(door).finding == "none has been made"


@pytest.mark.parametrize(("room", "left"), [(3, [2, 3, 4]), (2, [3, 4]), (1, [3])])
def test_a_full_stick_loses_its_oldest_backups_and_never_its_newest(door, stick, room, left):
    for _ in range(3):
        nightly.run(door, **ME)

    def write(path, chunks):
        if len(numbers(stick)) >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        files.write_atomic(path, chunks)

    with mock.patch.object(archive, "write_atomic", write):
        done = Facegate(door.state).run("nightly", "run")
    assert (numbers(stick), done.status) == (left, 0 if room > 1 else 2)


def test_a_stick_that_is_pulled_keeps_what_it_had_and_the_next_night_mends_it(door, stick):
    nightly.run(door, **ME)
    pulled = OSError(errno.EIO, os.strerror(errno.EIO))
    with mock.patch("os.fsync", side_effect=pulled), pytest.raises(FacegateError, match="written"):
        nightly.run(door, **ME)
    assert len(list(stick.iterdir())) == 1
    assert check_backup(door).level == "warning"
    with mock.patch("os.fchmod", side_effect=PermissionError):  # As on FAT.
        assert backup.summarise(nightly.run(door, **ME), SECRET).people == 1
    assert check_backup(door).level == "ok"


@pytest.mark.parametrize(
    ("on", "days", "level"),
    [(1, 1.5, "ok"), (1, 2.5, "warning"), (0, 29, "ok"), (0, 31, "warning"), (1, -9, "warning")],
)
def test_an_old_backup_is_warned_of(door, on, days, level):
    nightly.run(door, **ME)
    if not on:
        nightly.turn_off(door, **ME)
    with mock.patch("time.time", return_value=time.time() + days * DAY):
        assert check_backup(door).level == level


def test_an_owner_turns_them_on_and_off_in_the_console(state):
    with new_roster(state) as roster:
        console, cli, path = Console(roster), Facegate(state), "/settings/backup/nightly"
        assert "None has been made" in console.text("/settings/backup")
        assert cli.run("nightly").status == 1
        form = console.form("/settings/backup", path)
        form |= {"passphrase": SECRET, "again": SECRET, "keep": "5", "current": PASSWORD}
        assert "not under /media" in console.refusal(path, **form, folder="/etc")
        console.post(path, **form)
        console.refusal(path, 409, **form)
        assert "the last 5 are kept in /media/facegate" in cli.ok("nightly").out
        console.post(f"{path}/off")
        assert "are off" in console.refusal(f"{path}/now")
    with Roster.open(state) as roster:
        assert NIGHTLY(roster).get() is None


def test_the_console_hands_root_only_a_sound_backup_and_its_harmless_settings(door, tmp_path):
    for name in "door.toml", "osdp.key", "console.env", "../mosquitto/facegate/ca.crt":
        put(tmp_path / "old", f"etc/facegate/{name}", name)
    whole, path = nightly.run(door, **ME).read_bytes(), "/settings/backup/restore"

    def form(data=whole, **changes):
        fields = {"passphrase": SECRET, "current": PASSWORD, "settings": "on"}
        return fields | {"backup": upload(data, "b.fgbackup")} | changes

    with new_roster(tmp_path / "blank") as roster, mock.patch.object(set_up, "_ask") as ask:
        console, waiting = Console(roster), roster.state / set_up.UPLOAD
        console.site.jobs.run = lambda job, *given, **named: job(roster, *given, **named)
        assert "facegate restore" in console.text(path)
        console.refusal(path, 403, **form(current="guess"))
        assert "passphrase is wrong" in console.send(path, **form(passphrase="x")).json["error"]
        assert "cut short" in console.send(path, **form(whole[:-9])).json["error"]
        assert not ask.called
        assert not waiting.exists()
        console.post(path, **form())
        assert ask.call_args.args[0].files == {"door.toml": b"door.toml", "osdp.key": b"osdp.key"}
        assert waiting.read_bytes() == whole
