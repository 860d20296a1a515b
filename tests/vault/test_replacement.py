import os
import shutil
from itertools import count

from facegate.operations.recovery import backup
from facegate.records import Roster
from facegate.vault import archive, folder
from facegate.vault.sealing import Sealer
from tests.support.state import new_roster

SECRET = "plum kettle under snow"


def restore_until(step, path, state):
    """Restore in a child that dies at its nth change to a file name. False if it got to the end."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    steps, commit = count(), folder.commit_replacement

    def dying(call):
        return lambda *args, **kw: os._exit(9) if next(steps) == step else call(*args, **kw)

    def doomed(*args):
        for name in "rename", "replace", "unlink", "link", "rmdir":
            setattr(os, name, dying(getattr(os, name)))
        commit(*args)

    folder.commit_replacement = doomed
    try:
        backup.restore(path, SECRET, state, actor="test")
    finally:
        os._exit(0)


def test_a_restore_killed_at_any_step_leaves_the_old_folder_or_the_new(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_sealer", lambda *_: Sealer(bytes(32)))
    with new_roster(tmp_path / "state") as roster:
        roster.add({"name": "Ann"}, actor="test")
        backup.back_up(roster, tmp_path / "backup", SECRET, actor="test")
        roster.add({"name": "Bo"}, actor="test")
    found = []
    for step in count():
        state = shutil.copytree(tmp_path / "state", tmp_path / str(step))
        killed = restore_until(step, tmp_path / "backup", state)
        with Roster.open(state) as roster:
            found.append(len(roster.all()))
            roster.vault.verify_log()
        assert not any(path.is_dir() for path in state.iterdir())
        if not killed:
            break
    assert len(found) > 8
    assert found == [2] + [1] * (len(found) - 1)
