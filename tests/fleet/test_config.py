import pytest

from facegate.errors import FacegateError
from facegate.fleet.config import load_config

ACCOUNT = 'username = "door"\npassword = "secret"'


@pytest.fixture
def load(tmp_path):
    def load(*lines, mode=0o640):
        path = tmp_path / "fleet.toml"
        path.write_text("\n".join(["[broker]", *lines]))
        path.chmod(mode)
        return load_config(path)

    return load


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "::1"])
def test_loopback_needs_nothing_but_its_name(load, host):
    config = load(f'host = "{host}"')
    assert (config.broker.uses_tls, config.broker.address) == (False, (host, 1883))
    assert config.home_assistant is None


@pytest.mark.parametrize("host", ["hub.example", "192.0.2.1", "127.0.0.1.example"])
def test_any_other_host_gets_tls_and_needs_an_account(load, host):
    with pytest.raises(FacegateError, match="needs `username` and `password`"):
        load(f'host = "{host}"')
    broker = load(f'host = "{host}"', ACCOUNT).broker
    assert (broker.uses_tls, broker.address) == (True, (host, 8883))
    assert not load(f'host = "{host}"', "tls = false", "anonymous = true").broker.uses_tls


def test_the_certificate_is_found_beside_the_file_and_names_are_off(load, tmp_path):
    config = load('host = "localhost"', 'ca_file = "ca.crt"', "[home_assistant]")
    assert (config.broker.ca_file, config.broker.uses_tls) == (str(tmp_path / "ca.crt"), True)
    assert not config.home_assistant.names


@pytest.mark.parametrize(
    ("lines", "remedy"),
    [
        (['host = "mqtts://hub.example"'], "a name or an address alone"),
        (['host = "hub.example:8883"'], "put the port in `port`"),
        (['host = "localhost"', 'pasword = "x"'], "did you mean `password`"),
        (['host = "localhost"', 'password = "x"'], "needs a `username`"),
        (['host = "localhost"', 'prefix = "a/#"'], "cannot begin a topic"),
        (['host = "localhost"', "[home_assistant]", "unlock = true"], "needs a `username`"),
        (['host = "localhost"', "names = true"], r"belongs under \[home_assistant\]"),
        (['host = "localhost"', 'ca_file = "a"', "tls = false"], "delete one of them"),
    ],
)
def test_a_mistake_is_named(load, lines, remedy):
    with pytest.raises(FacegateError, match=remedy):
        load(*lines)


def test_a_password_that_everyone_can_read_is_refused(load):
    with pytest.raises(FacegateError, match="chmod o-r"):
        load('host = "localhost"', ACCOUNT, mode=0o644)
