"""The end of a first install, on a pretended system. tests/system makes a real one."""

from subprocess import CompletedProcess

import pytest

from facegate.install import first_run
from facegate.install.system import InstallError, TargetSystem

LISTED = "lib/python3.13/site-packages/facegate/install/shipped/firmware_config"


class Blank(TargetSystem):
    def __init__(self, root):
        super().__init__(root)
        self.live, self.online, self.commands = True, True, []
        for name in ("etc/facegate", "var/lib/facegate", f"opt/facegate/releases/one/{LISTED}"):
            (root / name).mkdir(parents=True)
        (root / "opt/facegate/current").symlink_to("releases/one")
        (root / "opt/facegate/current" / LISTED / "bundle-libraries.txt").touch()
        self.options = root / "etc/facegate/console.env"

    def attempt(self, *command):
        self.commands.append(" ".join(command))
        if "build" in command and self.online:
            self.path(command[-1]).touch()
        output = "fe80::1 192.168.1.20 10.0.0.2" if "hostname" in command else ""
        return CompletedProcess(command, int("build" in command and not self.online), output, "")


def test_with_no_connection_no_port_opens_and_a_second_run_finishes(tmp_path):
    pi = Blank(tmp_path)
    pi.online = False
    with pytest.raises(InstallError, match="--bundle FILE"):
        first_run.run(pi, None)
    assert first_run.is_due(pi)
    assert not pi.options.exists()
    pi.online = True
    first_run.run(pi, None)
    assert "--listen 0.0.0.0" in pi.options.read_text()
    assert pi.commands[-1].endswith("console code --link 192.168.1.20")
    assert {each.name for each in pi.path("/opt/facegate").iterdir()} == {"current", "releases"}


def test_a_sites_own_bundle_and_console_options_are_used(tmp_path):
    pi = Blank(tmp_path)
    pi.options.write_text("")
    (tmp_path / "site.fgm").touch()
    first_run.run(pi, tmp_path / "site.fgm")
    assert not [command for command in pi.commands if "pip" in command]
    assert pi.options.read_text() == ""
    assert pi.commands[-1].endswith("console code")


def test_a_pi_that_has_records_is_not_set_up_again(tmp_path):
    pi = Blank(tmp_path)
    pi.path("/var/lib/facegate/people.db").touch()
    assert not first_run.is_due(pi)
