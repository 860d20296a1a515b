from subprocess import CompletedProcess

import pytest

from facegate.install import packages
from facegate.install.system import TargetSystem


class Apt(TargetSystem):
    def __init__(self, root):
        super().__init__(root)
        self.installed = {"python3-venv"}

    def attempt(self, *command):
        if "install" in command:
            self.installed.add(command[-1])
        return CompletedProcess(command, 0, "installed" * (command[-1] in self.installed), "")


def test_the_camera_and_the_keys_tool_are_fetched_unless_offline(tmp_path):
    system = Apt(tmp_path)
    packages.add(system, offline=True)
    assert system.installed == {"python3-venv"}
    packages.add(system, offline=False)
    assert system.installed == {"python3-venv", "python3-picamera2", "rpifwcrypto"}


@pytest.mark.parametrize(
    ("text", "fetched"), [("[speaker]", True), ("# [speaker]", False), ("[speaker", False)]
)
def test_speech_is_fetched_only_for_a_door_with_a_speaker(tmp_path, text, fetched):
    (tmp_path / "etc/facegate").mkdir(parents=True)
    (tmp_path / "etc/facegate/door.toml").write_text(text)
    packages.add_for_speaker(system := Apt(tmp_path), offline=False)
    assert ({"espeak-ng", "alsa-utils"} <= system.installed) is fetched
