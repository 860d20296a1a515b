"""Taking away goes ahead of long jobs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from facegate.matching.verifier import Verifier
from facegate.operations import bundles, people
from facegate.operations.recovery import backup
from facegate.records import Roster
from tests.support.state import new_roster, on_disk

ME = {"actor": "test"}
PASSPHRASE = "a long enough passphrase"


class Stall:
    """Keeps a job busy with the vault on its first run, for as long as it is allowed to."""

    def __init__(self, roster):
        self.roster, self.begun, self.runs = roster, threading.Event(), 0

    def __call__(self):
        self.runs += 1
        self.begun.set()
        deadline = time.monotonic() + 20
        while self.runs == 1:
            assert len(self.roster)
            assert time.monotonic() < deadline, "the job was never interrupted"
            time.sleep(0.01)


@pytest.fixture
def roster(tmp_path):
    with new_roster(tmp_path / "state") as roster:
        roster.add({"name": "Ann", "cards": ["1001"]}, **ME)
        yield roster


def beside(job, stall, change):
    """Make a change from a vault of its own, once the job is under way."""
    with ThreadPoolExecutor() as pool, Roster.open(stall.roster.state) as other:
        running = pool.submit(job)
        assert stall.begun.wait(30)
        change(other, other.named("Ann").id)
        return running.result()


def revoke(roster, person_id):
    people.revoke_card(roster, person_id, "1001", **ME)


def test_a_long_change_is_undone_and_run_again_after_a_revocation(roster):
    stall = Stall(roster)

    def job():
        roster.add({"name": "Bo"}, **ME)
        stall()
        return roster.named("Ann").cards

    assert beside(lambda: roster.vault.run_long(job), stall, revoke) == ()
    assert stall.runs == 2
    assert [entry.event for entry in roster.vault.log.entries()].count("person_added") == 2


def test_a_card_is_revoked_during_a_bundle_install(roster, bundle_path, monkeypatch):
    stall, put = Stall(roster), roster.bundles.put
    monkeypatch.setattr(roster.bundles, "put", lambda bundle: (stall(), put(bundle)))
    beside(lambda: bundles.install(roster, bundle_path.read_bytes(), **ME), stall, revoke)
    assert roster.bundles.current_id == Verifier.load(bundle_path).bundle.id
    assert roster.by_card("1001") is None


def test_an_erasure_during_a_backup_is_wiped_and_left_out(roster, tmp_path, monkeypatch):
    stall, files = Stall(roster), roster.bundles.files
    roster.add({"name": "Bo"}, **ME)
    monkeypatch.setattr(roster.bundles, "files", lambda: (stall(), files())[1])
    sealed = roster.vault.people_database.value(
        "SELECT sealed FROM records WHERE name = ?", roster.named("Ann").id
    )
    assert sealed[:16] in on_disk(roster.state)

    def erase(other, person_id):
        with other.vault.urgently():
            other.remove(person_id, **ME)
        assert sealed[:16] not in on_disk(roster.state)

    path = tmp_path / "backup"
    assert beside(lambda: backup.back_up(roster, path, PASSPHRASE, **ME), stall, erase).people == 1
