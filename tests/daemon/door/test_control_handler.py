"""A command to the door is carried out at once or never."""

import signal
import subprocess
import sys
import time

import pytest

from facegate.daemon import client as door_client
from facegate.daemon.client import DoorClient, DoorUnavailable
from facegate.vault import LogFilter
from tests.support.door import Stage
from tests.support.waiting import wait_until

DOOR = """
import signal, sys
from pathlib import Path
from facegate.daemon.config import load_config
from facegate.daemon.door.process import DoorProcess
from facegate.simulation.hardware import simulated_parts

with DoorProcess(Path(sys.argv[1]), load_config(Path(sys.argv[2])), simulated_parts) as door:
    signal.signal(signal.SIGTERM, lambda *_: door.stop())
    door.run()
"""


def test_commands_to_a_stopped_door_are_not_carried_out_when_it_wakes(
    state, roster, door_toml, tmp_path, monkeypatch
):
    Stage(tmp_path)
    client = DoorClient(state)
    with subprocess.Popen([sys.executable, "-c", DOOR, state, door_toml()]) as door:
        try:
            wait_until(client.running)
            client.lockdown(True, "in time")
            door.send_signal(signal.SIGSTOP)
            with monkeypatch.context() as patch:
                patch.setattr(door_client, "COMMAND_SECONDS", 0.1)
                patch.setattr(door_client, "_ANSWER_SECONDS", 0.1)
                for late in (
                    lambda: client.lockdown(False, "late"),
                    lambda: client.unlock("late"),
                    lambda: client.trust_clock("late"),
                ):
                    with pytest.raises(DoorUnavailable, match="will not carry that out later"):
                        late()
            door.send_signal(signal.SIGCONT)
            assert client.status().lockdown
            client.lockdown(False, "in time")
            client.unlock("in time")
        finally:
            door.send_signal(signal.SIGCONT)
            door.terminate()
    assert {entry.actor for entry in roster.vault.log.entries()} & {"late", "in time"} == {
        "in time"
    }
    assert len(list(roster.vault.log.entries(LogFilter(events=("unlocked",))))) == 1


def test_an_unlock_that_waits_behind_a_held_up_door_is_dropped(start, monkeypatch):
    rig = start()
    step, held = rig.door._controller.step, []

    def slow(*args):
        if not held:
            held.append(True)
            time.sleep(1)
        step(*args)

    monkeypatch.setattr(door_client, "COMMAND_SECONDS", 0.1)
    monkeypatch.setattr(rig.door._controller, "step", slow)
    wait_until(lambda: held)
    with pytest.raises(DoorUnavailable, match="not carr"):
        rig.client.unlock("late")
    rig.stop()
    assert rig.relay.history == []
