from subprocess import CompletedProcess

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


def test_the_programs_for_camera_key_and_speaker_are_fetched_unless_offline(tmp_path):
    system = Apt(tmp_path)
    packages.add(system, offline=True)
    assert system.installed == {"python3-venv"}
    packages.add(system, offline=False)
    assert system.installed == {
        "python3-venv",
        "python3-picamera2",
        "rpifwcrypto",
        "espeak-ng",
        "alsa-utils",
    }
