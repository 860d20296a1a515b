"""Mosquitto's files for a site: its settings, access list, passwords and certificates.

The broker's certificate comes from the site's own certificate authority, which is kept beside it.
"""

import base64
import hashlib
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from facegate.certificates import common_name, for_server, host_name, private_pem
from facegate.files import decode_text, write_atomic
from facegate.fleet import FleetError
from facegate.fleet.config import BrokerSettings

HUB, HOME_ASSISTANT = "hub", "homeassistant"  # Accounts. A door's is its ID.
SECRET_FILES = ("broker.key", "passwords", "facegate.acl")  # The broker's user must own these.

_BEGIN = "# facegate rewrites this part. Put your own lines below its end.\n"
_END = "# End of facegate's part.\n"
_ROUNDS = 101  # Mosquitto's own. The passwords are random, so more would add nothing.
# A Pi that starts with no battery clock must still be able to hear of a lockdown.
_START = datetime(1970, 1, 1, tzinfo=UTC)
_LIFE = timedelta(days=7300)
_PEM = serialization.Encoding.PEM
_KEY_USES = (
    *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment"),
    *("key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
)


def write_settings(folder: Path, broker: BrokerSettings) -> None:
    address = f" {broker.host}" if broker.on_loopback else ""
    settings = f"""\
listener {broker.port}{address}
certfile {folder}/broker.crt
keyfile {folder}/broker.key
use_username_as_clientid true
password_file {folder}/passwords
acl_file {folder}/facegate.acl
max_queued_messages 5000
set_tcp_nodelay true
"""
    access = f"""\
pattern read {broker.prefix}/down/%u/#
pattern read {broker.prefix}/bundle/#
pattern write {broker.prefix}/up/%u
pattern write {broker.prefix}/state/%u/#
pattern write homeassistant/device/%u/config
pattern read homeassistant/facegate/%u/command

user {HUB}
topic readwrite {broker.prefix}/#
topic write homeassistant/device/#

user {HOME_ASSISTANT}
topic read {broker.prefix}/state/#
topic readwrite homeassistant/#
"""
    _write_part(folder / "mosquitto.conf", settings, 0o644)
    _write_part(folder / "facegate.acl", access, 0o600)


class Passwords:
    """A password file. The lines of accounts that are not set or dropped stay as they are."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "passwords"
        self._lines = read_text(self._path).splitlines()

    def __contains__(self, user: str) -> bool:
        return any(line.startswith(f"{user}:") for line in self._lines)

    def set(self, user: str, password: str) -> None:
        salt = secrets.token_bytes(12)
        digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
        encoded = b"$".join(map(base64.b64encode, (salt, digest))).decode()
        self.drop(user)
        self._lines.append(f"{user}:$7${_ROUNDS}${encoded}")

    def drop(self, user: str) -> None:
        self._lines = [line for line in self._lines if not line.startswith(f"{user}:")]

    def save(self) -> None:
        write_atomic(self._path, "".join(f"{line}\n" for line in self._lines).encode())


def read_text(path: Path) -> str:
    """A file's text, which is empty if there is no such file."""
    return decode_text(path.read_bytes(), path).replace("\r\n", "\n") if path.exists() else ""


def _write_part(path: Path, part: str, mode: int) -> None:
    before, _, rest = (read_text(path) or _BEGIN + _END).partition(_BEGIN)
    _, found, after = rest.partition(_END)
    if not found:
        raise FleetError(
            f"{path} lacks the comments that mark facegate's part",
            "move it aside, run this again, and add your own lines to the new one",
        )
    write_atomic(path, (before + _BEGIN + part + _END + after).encode(), mode)


def write_certificates(folder: Path, host: str) -> None:
    """Make what is missing. The broker's certificate gains `host`, and keeps its other names."""
    try:
        authority = _authority(folder)
        names, path = [], folder / "broker.crt"
        if path.exists():
            kept = x509.load_pem_x509_certificate(path.read_bytes())
            names = list(kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
            whole = kept.issuer == authority.subject and (folder / "broker.key").exists()
            if whole and host_name(host) in names:
                return
        _issue(folder, authority, list(dict.fromkeys([*names, host_name(host)])))
    except (ValueError, TypeError, x509.ExtensionNotFound):
        raise FleetError(
            f"a certificate or key in {folder} is damaged, or is not facegate's",
            "put back a copy, or name an empty folder",
        ) from None


def _authority(folder: Path) -> x509.Certificate:
    path = folder / "ca.crt"
    if not path.exists():
        key = _key(folder / "ca.key", create=True)
        identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        name = common_name(f"facegate CA {identifier.digest[:4].hex()}")
        usage = x509.KeyUsage(**{use: use == "key_cert_sign" for use in _KEY_USES})
        certificate = (
            _builder(name, name, key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
            .sign(key, hashes.SHA256())
        )
        write_atomic(path, certificate.public_bytes(_PEM), 0o644)
    return x509.load_pem_x509_certificate(path.read_bytes())


def _issue(folder: Path, authority: x509.Certificate, names: list[x509.GeneralName]) -> None:
    signer = _key(folder / "ca.key", create=False)
    key = _key(folder / "broker.key", create=True)
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    builder = _builder(authority.subject, common_name("facegate broker"), key)
    certificate = (
        for_server(builder, x509.SubjectAlternativeName(names))
        .add_extension(issuer, critical=False)
        .sign(signer, hashes.SHA256())
    )
    write_atomic(folder / "broker.crt", certificate.public_bytes(_PEM), 0o644)


def _builder(
    issuer: x509.Name, subject: x509.Name, key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    public = key.public_key()
    return (
        x509.CertificateBuilder(issuer, subject, public, x509.random_serial_number())
        .not_valid_before(_START)
        .not_valid_after(datetime.now(UTC) + _LIFE)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
    )


def _key(path: Path, *, create: bool) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        if not create:
            raise FleetError(f"a new certificate needs {path}", "put it back for this run")
        write_atomic(path, private_pem(ec.generate_private_key(ec.SECP256R1())))
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise TypeError(path)
    return key
