"""`fleet broker`. tests/system/test_fleet.py runs Mosquitto on what it writes."""

import pytest
from cryptography import x509

from facegate.fleet.config import load_config
from tests.support.command import Facegate


@pytest.fixture
def folder(site, tmp_path):
    site.pair("Front / ../door")
    return tmp_path / "broker"


@pytest.fixture
def write(site, folder):
    def write(*arguments, host="hub.local", how="ok"):
        run = getattr(Facegate(site.hub.state), how)
        return run("fleet", "broker", host, "--folder", folder, *arguments)

    return write


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def front(folder):
    [path] = folder.glob("machines/front-door-*/fleet.toml")
    return path


def accounts(folder):
    return dict(line.split(":") for line in (folder / "passwords").read_text().splitlines())


def test_it_keeps_secrets_private_and_changes_nothing_when_run_again(write, folder):
    assert "For Front / ../door" in write("--port", "9000", "--home-assistant").out
    assert load_config(front(folder)).broker.address == ("hub.local", 9000)
    public = {path.name for path in contents(folder) if path.stat().st_mode & 0o077}
    assert public == {"ca.crt", "broker.crt", "mosquitto.conf"}
    before = contents(folder)
    assert write().out == ""
    assert contents(folder) == before


def test_a_new_host_and_new_doors_lose_nothing_that_was_added_by_hand(site, write, folder):
    write()
    added = {
        folder / "passwords": "sensor:$7$101$a$b\n",
        folder / "facegate.acl": "user sensor\ntopic write sensors/#\n",
        folder / "mosquitto.conf": "log_type all\n",
        front(folder): "# Ours\n[home_assistant]\nnames = true\n",
    }
    for path, text in added.items():
        path.write_text(path.read_text() + text)
    before, authority = accounts(folder), (folder / "ca.crt").read_bytes()
    password = load_config(front(folder)).broker.password
    site.pair("Back")
    write(host="192.0.2.7")
    assert all(text in path.read_text() for path, text in added.items())
    assert before.items() < accounts(folder).items()
    assert (folder / "ca.crt").read_bytes() == authority
    broker = load_config(front(folder)).broker
    assert (broker.host, broker.password) == ("192.0.2.7", password)
    certificate = x509.load_pem_x509_certificate((folder / "broker.crt").read_bytes())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [str(name.value) for name in names] == ["hub.local", "192.0.2.7"]


def test_an_account_outlasts_its_files_until_it_is_reset_or_unpaired(site, write, folder):
    write()
    before, path = accounts(folder), front(folder)
    path.unlink()
    (folder / "ca.key").unlink()
    write()
    assert (accounts(folder), path.exists()) == (before, False)
    assert "put it back" in write(host="other.local", how="refused")

    write("--reset", "front / ../door")
    door = load_config(path).broker.username
    assert {user for user, line in accounts(folder).items() if line != before[user]} == {door}
    site.registry.unpair("Front / ../door", actor="test")
    assert "Dropped" in write().out
    assert (list(accounts(folder)), path.exists()) == (["hub"], False)


@pytest.mark.parametrize("host", ["hub.local:8883", "mqtt://hub", "a\nlistener 1", "", "hüb"])
def test_a_mistaken_host_writes_nothing(write, folder, host):
    assert "not a host's name" in write(host=host, how="refused")
    assert not folder.exists()


@pytest.mark.parametrize("name", ["ca.crt", "broker.crt", "facegate.acl", "mosquitto.conf"])
def test_a_file_that_is_not_its_own_is_left_alone(write, folder, name):
    write()
    (folder / name).write_text("something else\n")
    before = contents(folder)
    assert str(folder) in write(how="refused")
    assert contents(folder) == before
