"""The real command, over real sockets on this machine."""

import http.client
import socket
import ssl
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from facegate import certificates
from tests.support.command import Facegate
from tests.support.state import new_roster
from tests.support.web import PASSWORD, console_process


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    state = tmp_path_factory.mktemp("served") / "state"
    with new_roster(state), console_process(state, "--listen", "127.0.0.1:0") as (process, url):
        secure = f"https://127.0.0.1:{urlsplit(process.stdout.readline().split()[-1]).port}"
        yield process, url, secure, state
        process.terminate()
        assert process.wait(60) == 0


def refusal(state, *options):
    """In a process of its own, since the command changes how its process keeps memory."""
    command = [sys.executable, "-m", "facegate", "--state", state, "console", *options]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    return result.stderr


def test_by_default_it_listens_on_loopback_alone(tmp_path):
    with new_roster(tmp_path / "state"), console_process(tmp_path / "state") as (process, url):
        assert requests.get(url).url == f"{url}/set-up"
        sockets = psutil.Process(process.pid).net_connections()
        assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
        assert "facegate console code" in process.stdout.readline()  # And not a code, in a log.
        taken = refusal(tmp_path / "state", "--port", str(urlsplit(url).port))
        assert "in use" in taken


def test_signing_in_over_tls_while_another_client_says_nothing(served):
    process, _, secure, state = served
    certificate = state / "console-tls.pem"
    assert process.stdout.readline().split()[-1] == certificates.fingerprint(certificate)
    assert certificate.stat().st_mode & 0o077 == 0
    code = Facegate(state).ok("console", "code").out
    form = {"user": "admin", "code": code, "password": PASSWORD, "again": PASSWORD}
    with socket.create_connection(("127.0.0.1", urlsplit(secure).port)), requests.Session() as web:
        assert "Sign out" in web.post(f"{secure}/set-up", form, verify=certificate).text
        for page in ("people", "log", "settings", "schedules", "health", "kiosk/"):
            assert web.get(f"{secure}/{page}", verify=certificate).url == f"{secure}/{page}"
    if psutil.LINUX:
        loaded = " ".join(each.path for each in psutil.Process(process.pid).memory_maps())
        assert not any(heavy in loaded for heavy in ("numpy", "cv2", "litert"))


def test_the_network_port_speaks_nothing_but_tls(served):
    with pytest.raises(requests.ConnectionError):
        requests.get(served[2].replace("https", "http"))
    with pytest.raises(requests.exceptions.SSLError):
        requests.get(served[2])


def test_a_strangers_huge_upload_is_refused_unread(served):
    connection = http.client.HTTPConnection(urlsplit(served[1]).netloc, timeout=60)
    connection.request("POST", "/people/import", headers={"Content-Length": str(2**32)})
    response = connection.getresponse()
    assert (response.status, response.headers["Connection"]) == (403, "close")


def test_the_certificate_is_kept_until_its_names_change(tmp_path):
    first = certificates.fingerprint(certificates.own_certificate(tmp_path, ["door.local"]))
    assert certificates.fingerprint(certificates.own_certificate(tmp_path, ["door.local"])) == first
    path = certificates.own_certificate(tmp_path, ["door.local", "192.0.2.7"])
    assert certificates.fingerprint(path) != first
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path)


def test_a_bad_certificate_is_explained(served, tmp_path):
    (tmp_path / "cert.pem").write_text("nothing")
    options = ("--port", "0", "--cert", tmp_path / "cert.pem")
    assert "add --listen" in refusal(served[3], *options)
    assert "PEM certificate" in refusal(served[3], *options, "--listen", "127.0.0.1:0")
