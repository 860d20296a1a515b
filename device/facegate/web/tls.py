"""A self-signed certificate, for a site that has none of its own."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from facegate.files import write_atomic

_FILE = "console-tls.pem"
_LIFE = timedelta(days=820)  # Apple's devices refuse more than 825.
_RENEW_WITHIN = timedelta(days=30)


def own_certificate(state: Path, hosts: Iterable[str]) -> Path:
    """A file with a key and its certificate. It is kept while it is valid for these hosts."""
    path, now = state / _FILE, datetime.now(UTC)
    names = x509.SubjectAlternativeName([_general_name(host) for host in sorted(set(hosts))])
    if path.exists():
        kept = x509.load_pem_x509_certificate(path.read_bytes())
        same = kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value == names
        if same and now < kept.not_valid_after_utc - _RENEW_WITHIN:
            return path
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "facegate console")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFE)
        .add_extension(names, critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_atomic(path, certificate.public_bytes(pem) + secret)
    return path


def fingerprint(path: Path) -> str:
    """As a browser shows it."""
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
