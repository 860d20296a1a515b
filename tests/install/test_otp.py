"""The one-time-programmable key, against a double of rpi-fw-crypto and systemd."""

import json
import os
import shlex
import subprocess
import sys
from subprocess import CompletedProcess

import pytest

from facegate.install import otp, system_files
from facegate.install.system import InstallError, TargetSystem

USAGE = "Commands: get-num-otp-keys get-key-status sign hmac pubkey genkey"


class Pi(TargetSystem):
    def __init__(self, root):
        super().__init__(root)
        self.live, self.key, self.bound, self.commands = True, None, False, []
        self.usage, self.firmware, self.status, self.steady = USAGE, True, "(DEVICE)", True
        self.put("/sys/firmware/devicetree/base/compatible", b"raspberrypi,5\0brcm,bcm2712\0")

    def put(self, name, data):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_bytes(data)

    def attempt(self, *command):
        self.commands.append(command)
        status, output = 0, ""
        match command:
            case ("rpi-fw-crypto", *words):
                status, output = self._tool(*words[:1])
            case ("systemctl", "restart", "facegate-key") if self.key:
                self.put("/run/facegate-key/secret-2", self.key if self.steady else os.urandom(32))
            case ("systemctl", "is-active", service):
                output = "activating" if service == "facegate" else "inactive"
            case (*_, "key", "--json"):
                output = json.dumps({"hardware_bound": self.bound})
            case (*_, "key", "rotate"):
                self.bound = self.path("/run/facegate-key/secret-2").exists()
        return CompletedProcess(command, status, output, self.usage if status == 1 else "")

    def _tool(self, verb="none"):
        assert verb != "hmac" or self.key, "this hangs older firmware"
        if verb not in self.usage.split():
            return 1, ""
        if not self.firmware or (verb == "pubkey" and not self.key):
            return 255, ""
        if verb == "genkey":
            assert not self.key
            self.key = os.urandom(32)
        return 0, self.status


@pytest.fixture
def pi(tmp_path):
    return Pi(tmp_path)


def never_asked():
    raise AssertionError


@pytest.mark.parametrize(("wanted", "confirm"), [(None, lambda: True), (True, never_asked)])
def test_with_consent_the_key_is_programmed_once_and_the_vault_bound(pi, wanted, confirm):
    pi.put("/var/lib/facegate/people.db", b"")
    otp.bind(pi, wanted, confirm)
    assert pi.bound
    assert pi.commands[-1] == ("systemctl", "start", "--no-block", "facegate")
    pi.commands.clear()
    otp.bind(pi, None, never_asked)
    assert not any(command[0] == "systemctl" for command in pi.commands)


def test_with_no_terminal_it_needs_a_flag(pi):
    with pytest.raises(InstallError, match=r"--program-key.*--no-program-key"):
        otp.bind(pi, None, None)
    assert not pi.key


@pytest.mark.parametrize(("wanted", "confirm"), [(None, lambda: False), (False, never_asked)])
def test_a_refusal_stands_until_the_flag_is_given(pi, wanted, confirm):
    otp.bind(pi, wanted, confirm)
    otp.bind(pi, None, never_asked)
    assert not pi.key
    otp.bind(pi, True, None)
    assert pi.key


@pytest.mark.parametrize(
    ("fault", "value"),
    [
        ("usage", ""),
        ("usage", USAGE.replace("pubkey", "")),
        ("usage", USAGE.replace("hmac", "")),
        ("firmware", False),
        ("status", "(DEVICE LOCKED)"),
        ("status", "(DEVICE READ_LOCKED GEN_LOCKED)"),
    ],
)
def test_nothing_is_programmed_through_a_tool_that_would_not_work(pi, fault, value, capsys):
    working = getattr(pi, fault)
    setattr(pi, fault, value)
    with pytest.raises(InstallError, match="nothing was programmed"):
        otp.bind(pi, True, never_asked)
    otp.bind(pi, None, never_asked)
    assert "Binding is unavailable" in "".join(capsys.readouterr())
    assert not pi.key
    setattr(pi, fault, working)
    otp.bind(pi, None, lambda: True)  # That was no refusal, so a later install asks.
    assert pi.key


def test_a_key_that_is_only_locked_against_reading_is_programmed(pi):
    pi.status = "(DEVICE READ_LOCKED)"
    otp.bind(pi, True, None)
    assert pi.key


def test_an_older_pi_and_a_mounted_image_are_not_asked(pi):
    pi.live = False
    otp.bind(pi, None, never_asked)
    pi.live, pi.firmware = True, False
    pi.put("/sys/firmware/devicetree/base/compatible", b"brcm,bcm2837\0")
    otp.bind(pi, None, never_asked)
    assert not pi.key


def test_no_vault_is_bound_to_a_secret_that_changes(pi):
    pi.steady = False
    pi.put("/var/lib/facegate/people.db", b"")
    with pytest.raises(InstallError, match="no steady secret"):
        otp.bind(pi, True, None)
    assert not pi.bound
    assert not pi.path("/run/facegate-key/secret-2").exists()


@pytest.mark.parametrize(
    ("typed", "answer"), [("\n", "True"), ("what\nNo\n", "False"), ("\x04", "no answer")]
)
def test_the_question_defaults_to_yes_and_ignores_what_was_typed_ahead(typed, answer):
    code = "from facegate.cli.commands.install import _confirm_key; print(_confirm_key())"
    far, near = os.openpty()
    os.write(far, b"\n")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-c", code], stdin=near, **pipes) as child:
        assert child.stdout.read(23) == b"Program the key? [Y/n] "
        os.write(far, typed.encode())
        assert answer in child.stdout.read().decode()
    os.close(far)
    os.close(near)


@pytest.mark.parametrize(("shortest", "files"), [(0, {"secret", "secret-2"}), (32, {"secret-2"})])
def test_the_service_works_with_old_tools_and_keeps_the_first_label(tmp_path, shortest, files):
    tool = tmp_path / "rpi-fw-crypto"  # It gives back the message, which must be in a plain file.
    tool.write_text(f"#!/bin/sh\ntest -f $5 && test $(wc -c < $5) -ge {shortest} && cp $5 $7\n")
    tool.chmod(0o755)
    for line in (system_files.SHIPPED / "systemd/facegate-key.service").read_text().splitlines():
        if (command := line.removeprefix("ExecStart=")) != line:
            words, path = shlex.split(command.lstrip("-")), f"{tmp_path}:{os.defpath}"
            subprocess.run(words, cwd=tmp_path, env={"PATH": path}, check=command[0] != "-")
    labels = {"secret": "facegate-vault-1", "secret-2": "facegate-vault-2-derived-from-the-otp-key"}
    made = {file.name: file.read_text() for file in tmp_path.glob("secret*")}
    assert made == {name: labels[name] for name in files}
